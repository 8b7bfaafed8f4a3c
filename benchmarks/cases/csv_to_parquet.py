"""A CSV file through a Sql transform into Parquet, against the same job written by hand in PySpark."""

import shutil
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from benchmarks.data.tables import ORDERS
from benchmarks.harness.database import new_database
from benchmarks.harness.figures import Result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Failed, Rig
from benchmarks.harness.turns import SEAWAY, compared, in_turns
from benchmarks.peers import spark

ROWS = 4_000_000
_PEER = "PySpark by hand"
_TYPES = {
    "id": "bigint",
    "customer": "int",
    "quantity": "smallint",
    "price": "decimal(12,2)",
    "weight": "double",
    "paid": "boolean",
    "placed": "timestamp",
    "due": "date",
    "reference": "string",
    "note": "string",
}
_QUERY = """select id, customer, price, weight * quantity as mass, placed, year(due) as due_year,
    case when paid then 'paid' else 'open' end as state, concat(reference, '/', upper(note)) as label
    from orders where quantity >= 10"""


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    rows = int(ROWS * scale)
    with rig.scratch() as folder, spark.session(rig.settings) as (session, jvm):
        file, ours, theirs = write_csv(rig, folder, rows), folder / "seaway", folder / "spark"

        def one_round() -> dict[str, Run]:
            runs = {
                SEAWAY: rig.measure(lambda: rig.run(job(file, ours))),
                _PEER: rig.measure_peer(lambda: _by_hand(session, file, theirs), jvm),
            }
            check_same_files(ours, theirs)
            for written in (ours, theirs):
                shutil.rmtree(written)
            return runs

        return [compared("CSV to Parquet", rows, "rows", in_turns(rounds, one_round), {_PEER: 0.9})]


def write_csv(rig: Rig, folder: Path, rows: int) -> Path:
    file = folder / f"orders-{rows}.csv"
    columns = ", ".join(_TYPES).replace("paid", "paid::text").replace("placed", "placed AT TIME ZONE 'UTC' placed")
    with new_database(rig.source_server) as database:
        database.run(f"CREATE UNLOGGED TABLE orders (id bigint, {ORDERS.columns})", ORDERS.insert(1, rows))
        database.export(f"COPY (SELECT {columns} FROM orders) TO STDOUT (FORMAT csv, HEADER)", file)
    return file


def job(file: Path, folder: Path) -> dict[str, Any]:
    reading = {"file_format_type": "csv", "skip_header_row_number": 1, "schema": {"fields": _TYPES}}
    return {
        "source": [{"plugin_name": "LocalFile", "path": str(file), **reading}],
        "transform": [{"plugin_name": "Sql", "query": _QUERY}],
        "sink": [{"plugin_name": "LocalFile", "path": str(folder), "file_format_type": "parquet"}],
    }


def check_same_files(one: Path, other: Path) -> None:
    first, second = (pq.read_table(folder).sort_by("id") for folder in (one, other))
    if not first.num_rows or not first.equals(second.cast(first.schema)):
        raise Failed("The Parquet files of Seaway and of Spark differ.")


def _by_hand(session: SparkSession, file: Path, folder: Path) -> None:
    schema = ", ".join(f"{name} {kind}" for name, kind in _TYPES.items())
    session.read.csv(str(file), schema, header=True).where(F.col("quantity") >= 10).select(
        "id",
        "customer",
        "price",
        (F.col("weight") * F.col("quantity")).alias("mass"),
        "placed",
        F.year("due").alias("due_year"),
        F.when(F.col("paid"), "paid").otherwise("open").alias("state"),
        F.concat("reference", F.lit("/"), F.upper("note")).alias("label"),
    ).write.parquet(str(folder))
