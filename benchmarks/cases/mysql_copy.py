"""A whole `seaway sync` between MySQL servers, against `mysqldump | mysql`."""

from collections.abc import Callable
from typing import Any

from benchmarks.data import mysql_orders
from benchmarks.harness.figures import Result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig
from benchmarks.harness.turns import SEAWAY, compared, in_turns
from benchmarks.peers import mysql_tools

ROWS = 1_000_000
_INSERTING = "Seaway, local_infile off"


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    rows = int(ROWS * scale)
    with (
        mysql_orders.servers(rig) as (rig, source_server, target_server),
        mysql_orders.filled(source_server, rows) as source,
    ):
        expected = mysql_orders.fingerprint(source)

        def copied(copy: Callable[[Any], Run], local_infile: bool = False) -> Run:
            with mysql_orders.new_database(target_server) as target:
                with target.server_settings(local_infile=int(local_infile)):
                    run = copy(target)
                mysql_orders.check(target, expected)
            return run

        def sync(target: Any) -> Run:
            return rig.measure(lambda: rig.seaway("sync", source.url, target.url))

        def dump(target: Any) -> Run:
            return rig.measure_peer(lambda: mysql_tools.dump(source, target))

        def one_round() -> dict[str, Run]:
            return {SEAWAY: copied(sync, True), _INSERTING: copied(sync), mysql_tools.DUMP: copied(dump)}

        copied(sync)  # Warms the cluster.
        runs = in_turns(rounds, one_round, warm_up=False)
    return [
        compared("MySQL copy", rows, "rows", {n: runs[n] for n in (side, mysql_tools.DUMP)}, {mysql_tools.DUMP: 1.5})
        for side in (SEAWAY, _INSERTING)
    ]
