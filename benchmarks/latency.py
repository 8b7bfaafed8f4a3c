"""From a commit on the source until a query of the target shows it, at a steady rate of inserts."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import quantiles

from benchmarks import followers, orders
from benchmarks.figures import Figure
from benchmarks.rig import Database, Rig, wait_until

PER_SECOND = 1000
_WARM_UP_S, _MEASURED_S = 10, 20
_POLL_S = 0.005


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    def percentiles(follower: followers.Follower) -> list[float]:
        with followers.followed(rig, follower, rows=1) as (source, target):
            return quantiles(_delays_ms(source, target), n=100)

    pairs = [(percentiles(followers.seaway), percentiles(followers.subscription)) for _ in range(rounds)]
    return [
        Figure(f"Latency at {PER_SECOND:,} changes/s: Seaway, p50", "ms", [ours[49] for ours, _ in pairs], at_most=200),
        Figure("  p99", "ms", [ours[98] for ours, _ in pairs], at_most=450),
        Figure("  native subscription, p50", "ms", [native[49] for _, native in pairs]),
        Figure("  native subscription, p99", "ms", [native[98] for _, native in pairs]),
    ]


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
    source.run(f"PREPARE rows (bigint, bigint) AS {orders.insert('$1', '$2')}")
    started = time.monotonic()
    committed: list[float] = []
    while (done := len(committed)) < count:
        time.sleep(max(0, started + done / PER_SECOND - time.monotonic()))
        due = min(max(int((time.monotonic() - started) * PER_SECOND), done + 1), count)
        source.run(f"EXECUTE rows ({done + 2}, {due + 1})")
        committed += [time.monotonic()] * (due - done)
    return committed
