"""From a commit on the source until a query of the target shows it, at a steady rate of inserts."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from statistics import quantiles

from benchmarks.data.tables import ORDERS, check_equal, filled
from benchmarks.harness.database import Database, new_database
from benchmarks.harness.figures import Result, figure, result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig, wait_until
from benchmarks.harness.turns import SEAWAY, in_turns, of_runs
from benchmarks.peers import subscription
from seaway.jobs.from_urls import sync_job

PER_SECOND = 1000
_WARM_UP_S, _MEASURED_S = 3, 10
_POLL_S = 0.005
_TARGETS_MS = {SEAWAY: (100, 250), subscription.NAME: (None, None)}


def measure(rig: Rig, rounds: int, _scale: float) -> list[Result]:
    percentiles: dict[str, list[list[float]]] = {side: [] for side in _TARGETS_MS}

    def turn(side: str) -> Run:
        with (
            filled(rig, [ORDERS], 1) as source,
            new_database(rig.target_server) as target,
            _following(rig, side, source, target),
        ):
            measuring: Callable[[Callable[[], object]], Run] = rig.measure if side == SEAWAY else rig.measure_peer
            run = measuring(lambda: percentiles[side].append(quantiles(_delays_ms(source, target), n=100)))
            check_equal(source, target)
        return run

    turn(SEAWAY)  # Warms the cluster.
    runs, figures = in_turns(rounds, lambda: {side: turn(side) for side in _TARGETS_MS}, warm_up=False), []
    for side, (p50_ms, p99_ms) in _TARGETS_MS.items():
        found = percentiles[side][-rounds:]
        figures.append(of_runs(f"{side}, p50", "ms", [each[49] for each in found], runs[side], at_most=p50_ms))
        figures.append(figure(f"{side}, p99", "ms", *(each[98] for each in found), at_most=p99_ms))
    return [result(f"Commit to visible, at {PER_SECOND:,} changes/s", *figures)]


def _following(rig: Rig, side: str, source: Database, target: Database) -> AbstractContextManager[object]:
    if side == SEAWAY:
        return rig.streaming(sync_job(source.url, target.url, follow=True))
    return subscription.subscribed(source, target, [ORDERS])


def _delays_ms(source: Database, target: Database) -> list[float]:
    count = (_WARM_UP_S + _MEASURED_S) * PER_SECOND
    seen: list[float] = []

    def look() -> bool:
        visible = target.run("SELECT max(id) - 1 FROM orders")
        seen.extend([time.monotonic()] * (visible - len(seen)))
        return len(seen) == count

    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(_write, source, count)
        wait_until(lambda: look() or (writing.done() and writing.exception()), _POLL_S)
        committed = writing.result()
    return [1000 * (shown - commit) for shown, commit in zip(seen, committed, strict=True)][_WARM_UP_S * PER_SECOND :]


def _write(source: Database, count: int) -> list[float]:
    """One row a transaction, except that rows which are overdue share one, so that the rate holds."""
    source.run(f"PREPARE rows (bigint, bigint) AS {ORDERS.insert('$1', '$2')}")
    started = time.monotonic()
    committed: list[float] = []
    while (done := len(committed)) < count:
        time.sleep(max(0, started + done / PER_SECOND - time.monotonic()))
        due = min(max(int((time.monotonic() - started) * PER_SECOND), done + 1), count)
        source.run(f"EXECUTE rows ({done + 2}, {due + 1})")
        committed += [time.monotonic()] * (due - done)
    return committed
