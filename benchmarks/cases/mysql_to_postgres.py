"""A whole `seaway sync` from MySQL to PostgreSQL, against Spark's JDBC and dlt, both tuned and warm."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.cases.bulk_copy import sync
from benchmarks.data import mysql_orders
from benchmarks.data.tables import ORDERS, fingerprint
from benchmarks.harness.database import Database, new_database
from benchmarks.harness.figures import Result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Failed, Rig
from benchmarks.harness.turns import SEAWAY, Runs, compared, in_turns
from benchmarks.peers import dlt_process, spark

_SIZES = 1_000_000, 4_000_000
_WARM_UP_ROWS = 250_000
# Each side chooses types of its own.
_AS_ON_POSTGRES = """SELECT id, customer, quantity, price, weight, paid::int::boolean, placed::timestamptz, due,
    reference::uuid, note FROM orders"""


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    with (
        mysql_orders.source_server(rig) as (rig, server),
        spark.session(rig.settings) as (session, jvm),
        dlt_process.running() as dlt,
    ):

        def with_spark(source: Any, rows: int, target: Database) -> None:
            spark.write_postgres(spark.read_mysql(session, source, rows), target)

        def runs(rounds: int, rows: int) -> Runs:
            with mysql_orders.filled(server, rows) as source:
                sides: dict[str, Callable[[Database], Run]] = {
                    SEAWAY: partial(sync, rig, source.url),
                    spark.JDBC: partial(_keyed, rig, jvm, partial(with_spark, source, rows)),
                    dlt_process.NAME: partial(_keyed, rig, dlt.pid, lambda target: dlt.copy(source.url, target.url)),
                }
                with new_database(rig.source_server) as oracle:
                    expected = fingerprint(oracle, ORDERS.select(1, rows))
                return in_turns(rounds, lambda: {n: _copied(rig, expected, copy) for n, copy in sides.items()}, False)

        runs(1, int(_WARM_UP_ROWS * scale))
        targets, sizes = {spark.JDBC: 3, dlt_process.NAME: 1}, [int(rows * scale) for rows in _SIZES]
        return [compared("MySQL to PostgreSQL", rows, "rows", runs(rounds, rows), targets) for rows in sizes]


def _keyed(rig: Rig, pid: int, load: Callable[[Database], None], target: Database) -> Run:
    """A peer gets its key after the load, which is the faster order, and Seaway's."""

    def work() -> None:
        load(target)
        target.run(ORDERS.add_key())

    return rig.measure_peer(work, pid)


def _copied(rig: Rig, expected: str, copy: Callable[[Database], Run]) -> Run:
    with new_database(rig.target_server) as target:
        target.run("CHECKPOINT")
        run = copy(target)
        if fingerprint(target, _AS_ON_POSTGRES) != expected:
            raise Failed("The table orders differs between the source and the target.")
    return run
