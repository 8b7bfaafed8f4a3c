"""Draining changes that wait in the source's log, against a native subscription."""

import time
from collections.abc import Callable

import psutil

from benchmarks import followers, orders
from benchmarks.figures import Figure, ratios
from benchmarks.rig import Database, Rig, wait_until

CHANGES = 450_000
_TRANSACTION_ROWS = 100


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    changes = int(CHANGES * scale)

    def rate(follower: followers.Follower) -> float:
        with followers.followed(rig, follower, changes // 3) as (source, target):
            return drain_into(source, target, changes // 3, changes)

    rate(followers.seaway)  # Warms the cluster.
    pairs = [(rate(followers.seaway), rate(followers.subscription)) for _ in range(rounds)]
    ours, native = map(list, zip(*pairs, strict=True))
    return [
        Figure(f"Drain {changes:,} changes: Seaway", "changes/s", ours),
        Figure("  native subscription", "changes/s", native),
        Figure("  against the subscription", "", ratios(ours, native), at_least=0.5),
    ]


def drain_into(source: Database, target: Database, rows: int, changes: int) -> float:
    return drain(source, rows, changes, lambda last: target.run(f"SELECT 1 FROM orders WHERE id = {last}"), target)


def drain(
    source: Database, rows: int, changes: int, has_row: Callable[[int], object], target: Database | None = None
) -> float:
    """Changes a second. A third are updates of the table's `rows`, and the rest inserts."""
    steps, size = changes // (3 * _TRANSACTION_ROWS), _TRANSACTION_ROWS
    first = f"{rows} + step * {2 * size} + 1"
    # With its sender held still, neither follower can read ahead while the backlog is written.
    sender = psutil.Process(source.run("SELECT active_pid FROM pg_replication_slots WHERE active"))
    sender.suspend()
    try:
        source.run(
            f"""DO $$ BEGIN FOR step IN 0..{steps - 1} LOOP
                {orders.update(f"step * {size} + 1", f"step * {size} + {size}")}; COMMIT;
                {orders.insert(first, f"{first} + {size - 1}")}; COMMIT;
                {orders.insert(f"{first} + {size}", f"{first} + {2 * size - 1}")}; COMMIT;
            END LOOP; END $$""",
            "CHECKPOINT",
        )
        if target:
            target.run("CHECKPOINT")
    finally:
        started = time.monotonic()
        sender.resume()
    wait_until(lambda: has_row(rows + steps * 2 * size))
    return steps * 3 * size / (time.monotonic() - started)
