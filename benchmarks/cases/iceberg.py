"""A first load into Iceberg, against Spark's JDBC read and append; and changes merged into a large table."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyiceberg.table import StaticTable

from benchmarks.cases.followers import SEAWAY_SLOT
from benchmarks.data.backlogs import repeat
from benchmarks.data.tables import ORDERS, filled
from benchmarks.harness.draining import frozen_sender
from benchmarks.harness.figures import Result, result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Failed, Rig
from benchmarks.harness.turns import SEAWAY, compared, in_turns, of_runs
from benchmarks.peers import spark
from seaway.jobs.from_urls import sync_job
from tests.support.peers import peer_jars

LOADED_ROWS, TABLE_ROWS, CHANGES = 4_000_000, 5_000_000, 450_000
_TRANSACTION_ROWS = 100
_PEER = "Spark's JDBC and append"


def measure_load(rig: Rig, rounds: int, scale: float) -> list[Result]:
    rows = int(LOADED_ROWS * scale)
    with rig.scratch() as folder, filled(rig, [ORDERS], rows) as source:
        catalog = {
            "": "org.apache.iceberg.spark.SparkCatalog",
            ".type": "hadoop",
            ".warehouse": f"file://{folder}/spark",
        }
        options = {f"spark.sql.catalog.lake{name}": value for name, value in catalog.items()}
        with spark.session(rig.settings, peer_jars("iceberg-spark"), options) as (session, jvm):

            def append() -> None:
                spark.read_postgres(session, source, rows).writeTo("lake.public.orders").using("iceberg").create()

            def one_round() -> dict[str, Run]:
                session.sql("DROP TABLE IF EXISTS lake.public.orders")
                shutil.rmtree(folder / "seaway", ignore_errors=True)
                runs = {
                    SEAWAY: rig.measure(lambda: rig.seaway("sync", source.url, f"iceberg:{folder}/seaway")),
                    _PEER: rig.measure_peer(append, jvm),
                }
                mine, wanted = _rows(folder / "seaway"), _rows(folder / "spark")
                if not mine.equals(wanted.cast(mine.schema)):
                    raise Failed("The two Iceberg tables differ.")
                return runs

            return [compared("PostgreSQL to Iceberg", rows, "rows", in_turns(rounds, one_round), {_PEER: 2})]


def measure_merge(rig: Rig, rounds: int, scale: float) -> list[Result]:
    rows, steps = int(TABLE_ROWS * scale), int(CHANGES * scale) // (6 * _TRANSACTION_ROWS)
    with rig.scratch() as folder, filled(rig, [ORDERS], rows) as source:
        with rig.streaming(sync_job(source.url, f"iceberg:{folder}", follow=True)) as name:

            def drain(thaw: Callable[[], None]) -> None:
                thaw()
                rig.seaway("wait", name)

            def merge(turn: int) -> Run:
                with frozen_sender(source, SEAWAY_SLOT) as thaw:
                    repeat(source, steps, _step(rows, steps, turn))
                    return rig.measure(partial(drain, thaw))

            runs = [merge(turn) for turn in range(rounds)]
            rig.seaway("verify", name)
        if len(_rows(folder)) != source.run("SELECT count(*) FROM orders"):
            raise Failed("PyIceberg does not find the source's rows.")
    changes = steps * 6 * _TRANSACTION_ROWS
    rate = of_runs(SEAWAY, "changes/s", [changes / run.seconds for run in runs], runs, at_least=20_000)
    return [result(f"{changes:,} changes into {rows:,} Iceberg rows", rate)]


def _step(rows: int, steps: int, turn: int) -> list[str]:
    """Updates, deletes and inserts, 4 to 1 to 1. The first two are spread evenly over the table's files."""
    size = _TRANSACTION_ROWS
    place = f"({turn * steps} + step) * {5 * size}"

    def spread(first: int, count: int) -> str:
        return f"ARRAY(SELECT ({place} + {first} + n)::bigint * 7919 % {rows} + 1 FROM generate_series(1, {count}) n)"

    updates = (f"UPDATE orders SET quantity = quantity + 1 WHERE id = ANY({spread(n * size, size)})" for n in range(4))
    new = f"{rows} + ({turn * steps} + step) * {size}"
    return [
        *updates,
        f"DELETE FROM orders WHERE id = ANY({spread(4 * size, size)})",
        ORDERS.insert(f"{new} + 1", f"{new} + {size}"),
    ]


def _rows(warehouse: Path) -> pa.Table:
    return StaticTable.from_metadata(f"file://{warehouse}/public/orders").scan().to_arrow().sort_by("id")
