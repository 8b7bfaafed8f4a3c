"""A whole `seaway verify`, against the `seaway sync` whose copy it checks."""

import uuid

from benchmarks import mysql_orders, orders
from benchmarks.comparing import in_turns, seconds
from benchmarks.figures import Figure
from benchmarks.rig import Rig, new_database
from tests.support.mysql import MySqlDatabase

ROWS, MYSQL_ROWS = 4_000_000, 1_000_000
_PEER = "the copy that it checks"


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    return _on_postgres(rig, rounds, int(ROWS * scale)) + _on_mysql(rig, rounds, int(MYSQL_ROWS * scale))


def _on_postgres(rig: Rig, rounds: int, rows: int) -> list[Figure]:
    with new_database(rig.source_server) as source:
        source.run(orders.CREATE, orders.insert(1, rows), "VACUUM (FREEZE, ANALYZE) orders", "CHECKPOINT")

        def one_round() -> tuple[float, float]:
            with new_database(rig.target_server) as target:
                target.run("CHECKPOINT")
                return _verify_and_copy(rig, source.url, target.url)

        return in_turns("Verify on PostgreSQL", _PEER, rows, rounds, one_round, at_least=1)


def _on_mysql(rig: Rig, rounds: int, rows: int) -> list[Figure]:
    with mysql_orders.servers(rig) as (source_server, target_server):
        source = MySqlDatabase(source_server)
        source.run(mysql_orders.CREATE, mysql_orders.insert(1, rows), "ANALYZE TABLE orders")

        def one_round() -> tuple[float, float]:
            target = MySqlDatabase(target_server)
            with target.server_settings(local_infile=1):
                timings = _verify_and_copy(rig, source.url, target.url)
            target.on_server(f"DROP DATABASE {target.name}")
            return timings

        return in_turns("Verify on MySQL", _PEER, rows, rounds, one_round, at_least=1)


def _verify_and_copy(rig: Rig, source: str, target: str) -> tuple[float, float]:
    """A difference makes the command fail, and so the benchmark."""
    name = f"bench-{uuid.uuid4().hex[:8]}"
    copying = seconds(lambda: rig.seaway("sync", source, target, "--name", name))
    return seconds(lambda: rig.seaway("verify", name)), copying
