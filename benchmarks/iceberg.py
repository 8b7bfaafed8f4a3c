"""A first load into Iceberg, against Spark's JDBC read and append; and changes merged into a large table."""

import shutil
import time
from pathlib import Path

import psutil
import pyarrow as pa
from pyiceberg.table import StaticTable
from pyspark.sql import SparkSession

from benchmarks import orders
from benchmarks.comparing import in_turns, seconds
from benchmarks.figures import Figure
from benchmarks.parquet_and_postgres import read_in_ranges
from benchmarks.rig import Database, Rig, new_database
from benchmarks.spark_peer import peer_session
from tests.support.peers import peer_jars

LOADED_ROWS, TABLE_ROWS, CHANGES = 4_000_000, 5_000_000, 450_000
_TRANSACTION_ROWS = 100


def measure_load(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    rows = int(LOADED_ROWS * scale)
    with rig.scratch() as folder, new_database(rig.source_server) as source:
        catalog = {
            "": "org.apache.iceberg.spark.SparkCatalog",
            ".type": "hadoop",
            ".warehouse": f"file://{folder}/spark",
        }
        options = {f"spark.sql.catalog.lake{name}": value for name, value in catalog.items()}
        source.run(orders.CREATE, orders.insert(1, rows), "VACUUM (FREEZE, ANALYZE) orders", "CHECKPOINT")
        with peer_session(rig.settings, peer_jars("iceberg-spark"), options) as spark:

            def load() -> tuple[float, float]:
                spark.sql("DROP TABLE IF EXISTS lake.public.orders")
                shutil.rmtree(folder / "seaway", ignore_errors=True)
                ours = seconds(lambda: rig.seaway("sync", source.url, f"iceberg:{folder}/seaway"))
                theirs = seconds(lambda: _append(spark, source, rows))
                mine, wanted = _rows(folder / "seaway"), _rows(folder / "spark")
                if not mine.equals(wanted.cast(mine.schema)):
                    raise SystemExit("The two Iceberg tables differ.")
                return ours, theirs

            return in_turns("PostgreSQL to Iceberg", "Spark's JDBC and append", rows, rounds, load, at_least=2)


def measure_merge(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    rows, changes = int(TABLE_ROWS * scale), int(CHANGES * scale)
    with rig.scratch() as folder, new_database(rig.source_server) as source:
        source.run(orders.CREATE, orders.insert(1, rows), "VACUUM (FREEZE, ANALYZE) orders")
        rig.seaway("sync", source.url, f"iceberg:{folder}", "--follow", "--detach", "--name", "bench")
        rig.seaway("wait", "bench")
        rates = [_merge(rig, source, rows, changes, turn) for turn in range(rounds)]
        rig.seaway("verify", "bench")
        rig.seaway("delete", "bench")
        if len(_rows(folder)) != source.run("SELECT count(*) FROM orders"):
            raise SystemExit("PyIceberg does not find the source's rows.")
    return [Figure(f"{changes:,} changes into {rows:,} Iceberg rows", "changes/s", rates, at_least=20_000)]


def _merge(rig: Rig, source: Database, rows: int, changes: int, turn: int) -> float:
    """Updates, deletes and inserts, 4 to 1 to 1. The first two are spread evenly over the table's files."""
    size, steps = _TRANSACTION_ROWS, changes // (6 * _TRANSACTION_ROWS)
    place = f"({turn * steps} + step) * {5 * size}"

    def spread(first: int, count: int) -> str:
        return f"ARRAY(SELECT ({place} + {first} + n)::bigint * 7919 % {rows} + 1 FROM generate_series(1, {count}) n)"

    updates = (f"UPDATE orders SET quantity = quantity + 1 WHERE id = ANY({spread(n * size, size)})" for n in range(4))
    new = f"{rows} + ({turn * steps} + step) * {size}"
    writes = [
        *updates,
        f"DELETE FROM orders WHERE id = ANY({spread(4 * size, size)})",
        orders.insert(f"{new} + 1", f"{new} + {size}"),
    ]
    sender = psutil.Process(source.run("SELECT active_pid FROM pg_replication_slots WHERE active"))
    sender.suspend()
    try:
        source.run(f"DO $$ BEGIN FOR step IN 0..{steps - 1} LOOP {'; COMMIT; '.join(writes)}; COMMIT; END LOOP; END $$")
    finally:
        started = time.monotonic()
        sender.resume()
    rig.seaway("wait", "bench")
    return steps * 6 * size / (time.monotonic() - started)


def _append(spark: SparkSession, source: Database, rows: int) -> None:
    read_in_ranges(spark, source, rows).writeTo("lake.public.orders").using("iceberg").create()


def _rows(warehouse: Path) -> pa.Table:
    return StaticTable.from_metadata(f"file://{warehouse}/public/orders").scan().to_arrow().sort_by("id")
