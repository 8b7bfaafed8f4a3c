"""The peak memory of all Seaway's processes through some work, and again at ten times the rows."""

import contextlib
import threading
from collections.abc import Iterator

import psutil

from benchmarks import backlog, bulk_copy, csv_to_parquet, followers
from benchmarks.figures import Figure, ratios
from benchmarks.rig import Rig

_SAMPLE_INTERVAL_S = 0.2


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    def peak(share: float) -> tuple[float, float]:
        rows, changes = int(bulk_copy.ROWS * scale * share), int(backlog.CHANGES * scale * share)
        with _sampling(rig) as samples, followers.followed(rig, followers.seaway, rows) as (source, target):
            backlog.drain(source, target, rows, changes)
        return max(pss for pss, _ in samples) / 1e6, max(rss for _, rss in samples) / 1e6

    small, large = ([peak(share) for _ in range(rounds)] for share in (0.1, 1))
    rows, small_pss, large_pss = int(bulk_copy.ROWS * scale), [pss for pss, _ in small], [pss for pss, _ in large]
    return [
        Figure(f"Peak memory (PSS), {rows // 10:,} rows", "MB", small_pss, at_most=2000),
        Figure(f"  {rows:,} rows", "MB", large_pss, at_most=2000),
        Figure("  growth", "", ratios(large_pss, small_pss), at_most=1.1),
        Figure("  as a sum of RSS, which counts shared pages again", "MB", [rss for _, rss in large]),
    ]


def measure_files(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    def peaks(rows: int) -> list[float]:
        found = []
        with rig.scratch() as folder:
            file = csv_to_parquet.write_csv(rig, folder, rows)
            for number in range(rounds):
                with _sampling(rig) as samples:
                    rig.run(csv_to_parquet.job(file, folder / str(number)))
                found.append(max(pss for pss, _ in samples) / 1e6)
        return found

    rows = int(csv_to_parquet.ROWS * scale)
    small, large = peaks(rows // 10), peaks(rows)
    return [
        Figure(f"Peak memory (PSS), CSV of {rows // 10:,} rows", "MB", small),
        Figure(f"  {rows:,} rows", "MB", large),
        Figure("  growth", "", ratios(large, small), at_most=1.1),
    ]


@contextlib.contextmanager
def _sampling(rig: Rig) -> Iterator[list[tuple[int, int]]]:
    supervisor, done = psutil.Process(rig.cluster.pids()["supervisor"]), threading.Event()
    samples: list[tuple[int, int]] = []

    def sample() -> None:
        while not done.wait(_SAMPLE_INTERVAL_S):
            sizes = []
            for process in (supervisor, *supervisor.children(recursive=True)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    sizes.append(process.memory_full_info())
            samples.append((sum(size.pss for size in sizes), sum(size.rss for size in sizes)))

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()
