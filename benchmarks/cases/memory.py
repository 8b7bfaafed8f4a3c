"""The peak memory of all Seaway's processes through some work, and again at ten times the rows."""

from collections.abc import Callable
from functools import partial

from benchmarks.cases import bulk_copy, csv_to_parquet
from benchmarks.cases.followers import SEAWAY_SLOT
from benchmarks.data.backlogs import Backlog
from benchmarks.data.tables import ORDERS, check_equal, filled
from benchmarks.harness.database import Database, new_database
from benchmarks.harness.draining import frozen_sender
from benchmarks.harness.figures import Result, figure, ratio, result
from benchmarks.harness.rig import Rig
from seaway.jobs.from_urls import sync_job

TRANSACTION_ROWS = 5_000_000
_PAUSE_S = 0.2  # Shorter than elsewhere, since nothing is timed.


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    def peaks(rows: int) -> list[float]:
        def write(source: Database) -> None:
            Backlog().scaled(rows / bulk_copy.ROWS).write(source, rows)

        return [_streaming_peak(rig, rows, write) for _ in range(rounds)]

    return [_growth("A copy, then 11% as many changes", int(bulk_copy.ROWS * scale), peaks, at_most=2000)]


def measure_files(rig: Rig, rounds: int, scale: float) -> list[Result]:
    def peaks(rows: int) -> list[float]:
        with rig.scratch() as folder:
            file = csv_to_parquet.write_csv(rig, folder, rows)
            return [_peak(rig, partial(rig.run, csv_to_parquet.job(file, folder / str(n)))) for n in range(rounds)]

    return [_growth("CSV to Parquet", int(csv_to_parquet.ROWS * scale), peaks)]


def measure_transaction(rig: Rig, _rounds: int, scale: float) -> list[Result]:
    def peaks(rows: int) -> list[float]:
        return [_streaming_peak(rig, 1, lambda source: source.run(ORDERS.insert(2, rows + 1)))]

    return [_growth("One transaction", int(TRANSACTION_ROWS * scale), peaks)]


def _growth(title: str, rows: int, peaks: Callable[[int], list[float]], at_most: float | None = None) -> Result:
    small, large = (figure(f"{size:,} rows", "MB", *peaks(size), at_most=at_most) for size in (rows // 10, rows))
    return result(f"{title}: peak memory", small, large, ratio("growth", large, small, at_most=1.1))


def _streaming_peak(rig: Rig, rows: int, write: Callable[[Database], None]) -> float:
    with filled(rig, [ORDERS], rows) as source, new_database(rig.target_server) as target:

        def follow() -> None:
            with rig.streaming(sync_job(source.url, target.url, follow=True)) as name:
                with frozen_sender(source, SEAWAY_SLOT):
                    write(source)
                rig.catch_up(name)

        peak = _peak(rig, follow)
        check_equal(source, target)
    return peak


def _peak(rig: Rig, work: Callable[[], object]) -> float:
    return rig.measure(work, _PAUSE_S).cost.peak_mb
