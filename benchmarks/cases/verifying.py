"""A whole `seaway verify`, against the `seaway sync` whose copy it checks."""

import uuid

from benchmarks.data import mysql_orders
from benchmarks.data.tables import ORDERS, filled
from benchmarks.harness.database import new_database
from benchmarks.harness.figures import Result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig
from benchmarks.harness.turns import compared, in_turns

ROWS, MYSQL_ROWS = 4_000_000, 1_000_000
_PEER = "the copy that it checks"


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    return [_on_postgres(rig, rounds, int(ROWS * scale)), _on_mysql(rig, rounds, int(MYSQL_ROWS * scale))]


def _on_postgres(rig: Rig, rounds: int, rows: int) -> Result:
    with filled(rig, [ORDERS], rows) as source:

        def one_round() -> dict[str, Run]:
            with new_database(rig.target_server) as target:
                target.run("CHECKPOINT")
                return _verify_and_copy(rig, source.url, target.url)

        return compared("Verify on PostgreSQL", rows, "rows", in_turns(rounds, one_round), {_PEER: 1})


def _on_mysql(rig: Rig, rounds: int, rows: int) -> Result:
    with (
        mysql_orders.servers(rig) as (rig, source_server, target_server),
        mysql_orders.filled(source_server, rows) as source,
    ):

        def one_round() -> dict[str, Run]:
            with mysql_orders.new_database(target_server) as target, target.server_settings(local_infile=1):
                return _verify_and_copy(rig, source.url, target.url)

        return compared("Verify on MySQL", rows, "rows", in_turns(rounds, one_round), {_PEER: 1})


def _verify_and_copy(rig: Rig, source: str, target: str) -> dict[str, Run]:
    """A difference makes the command fail, and so the benchmark."""
    name = f"bench-{uuid.uuid4().hex[:8]}"
    copying = rig.measure(lambda: rig.seaway("sync", source, target, "--name", name))
    return {"seaway verify": rig.measure(lambda: rig.seaway("verify", name)), _PEER: copying}
