"""A whole `seaway verify`, against the `seaway sync` whose copy it checks."""

import uuid

from benchmarks import orders
from benchmarks.comparing import in_turns, seconds
from benchmarks.figures import Figure
from benchmarks.rig import Rig, new_database

ROWS = 4_000_000


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    rows = int(ROWS * scale)
    with new_database(rig.source_server) as source:
        source.run(orders.CREATE, orders.insert(1, rows), "VACUUM (FREEZE, ANALYZE) orders", "CHECKPOINT")

        def one_round() -> tuple[float, float]:
            name = f"bench-{uuid.uuid4().hex[:8]}"
            with new_database(rig.target_server) as target:
                target.run("CHECKPOINT")
                copying = seconds(lambda: rig.seaway("sync", source.url, target.url, "--name", name))
                return seconds(lambda: rig.seaway("verify", name)), copying

        return in_turns("Verify", "the copy that it checks", rows, rounds, one_round, at_least=1)
