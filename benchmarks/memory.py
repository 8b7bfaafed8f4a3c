"""The peak memory of all Seaway's processes through some work, and again at ten times the rows."""

from contextlib import AbstractContextManager

from benchmarks import backlog, bulk_copy, csv_to_parquet, followers, orders
from benchmarks.figures import Figure, ratios
from benchmarks.rig import Rig
from benchmarks.sampling import Usage, sampling, usage

TRANSACTION_ROWS = 5_000_000
_SAMPLE_INTERVAL_S = 0.2


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    def peak(share: float) -> tuple[float, float]:
        rows, changes = int(bulk_copy.ROWS * scale * share), int(backlog.CHANGES * scale * share)
        with _sampling(rig) as samples, followers.followed(rig, followers.seaway, rows) as (source, target):
            backlog.drain_into(source, target, rows, changes)
        return max(sample.pss_mb for sample in samples), max(sample.rss_mb for sample in samples)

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
                found.append(max(sample.pss_mb for sample in samples))
        return found

    rows = int(csv_to_parquet.ROWS * scale)
    small, large = peaks(rows // 10), peaks(rows)
    return [
        Figure(f"Peak memory (PSS), CSV of {rows // 10:,} rows", "MB", small),
        Figure(f"  {rows:,} rows", "MB", large),
        Figure("  growth", "", ratios(large, small), at_most=1.1),
    ]


def measure_transaction(rig: Rig, _rounds: int, scale: float) -> list[Figure]:
    def peak(rows: int) -> float:
        with followers.followed(rig, followers.seaway, 1) as (source, _), _sampling(rig) as samples:
            source.run(orders.insert(2, rows + 1))
            rig.seaway("wait", "bench")
        return max(sample.pss_mb for sample in samples)

    rows = int(TRANSACTION_ROWS * scale)
    small, large = peak(rows // 10), peak(rows)
    return [
        Figure(f"Peak memory (PSS), a transaction of {rows // 10:,} rows", "MB", [small]),
        Figure(f"  {rows:,} rows", "MB", [large]),
        Figure("  growth", "", [large / small], at_most=1.1),
    ]


def _sampling(rig: Rig) -> AbstractContextManager[list[Usage]]:
    return sampling(lambda: usage(rig), _SAMPLE_INTERVAL_S)
