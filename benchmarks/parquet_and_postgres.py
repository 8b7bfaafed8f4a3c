"""A table to Parquet and back, against Spark's JDBC source and writer, tuned."""

import shutil
from collections.abc import Callable
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from benchmarks import orders
from benchmarks.comparing import in_turns, seconds
from benchmarks.csv_to_parquet import check_same_files
from benchmarks.figures import Figure
from benchmarks.rig import Database, Rig, check_equal, new_database
from benchmarks.spark_peer import peer_session

ROWS = 4_000_000
_PEER = "Spark's JDBC"


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    rows = int(ROWS * scale)
    with rig.scratch() as folder, new_database(rig.source_server) as source, peer_session(rig.settings) as spark:
        source.run(orders.CREATE, orders.insert(1, rows), "VACUUM (FREEZE, ANALYZE) orders", "CHECKPOINT")
        ours, theirs = folder / "seaway", folder / "spark"

        def export() -> tuple[float, float]:
            for written in (ours, theirs):
                shutil.rmtree(written, ignore_errors=True)
            job = {"source": [_jdbc(source) | {"table_path": "orders"}], "sink": [_files(ours)]}
            timings = (
                seconds(lambda: rig.run(job)),
                seconds(lambda: read_in_ranges(spark, source, rows).write.parquet(str(theirs))),
            )
            check_same_files(ours, theirs)
            return timings

        def loading(load: Callable[[Database], object]) -> float:
            with new_database(rig.target_server) as target:
                target.run(orders.CREATE, "CHECKPOINT")
                timing = seconds(lambda: load(target))
                check_equal(source, target, "orders")
            return timing

        def load() -> tuple[float, float]:
            return (
                loading(lambda db: rig.run({"source": [_files(theirs)], "sink": [_jdbc(db) | {"table": "orders"}]})),
                loading(lambda db: _load(spark, theirs, db)),
            )

        return [
            *in_turns("PostgreSQL to Parquet", _PEER, rows, rounds, export, at_least=2),
            *in_turns("Parquet to PostgreSQL", _PEER, rows, rounds, load, at_least=2),
        ]


def _jdbc(database: Database) -> dict[str, str]:
    return {"plugin_name": "Jdbc", "url": database.url}


def _files(folder: Path) -> dict[str, str]:
    return {"plugin_name": "LocalFile", "path": str(folder), "file_format_type": "parquet"}


def _login(database: Database) -> dict[str, str]:
    server, name = database.server, database.url.rpartition("/")[2]
    url = f"jdbc:postgresql://{server.host}:{server.port}/{name}?reWriteBatchedInserts=true&stringtype=unspecified"
    return {"url": url, "user": "postgres", "password": server.password, "dbtable": "orders"}


def read_in_ranges(spark: SparkSession, source: Database, rows: int) -> DataFrame:
    ranges = {"partitionColumn": "id", "lowerBound": "1", "upperBound": str(rows), "fetchsize": "10000"}
    reader = spark.read.format("jdbc").options(**_login(source), **ranges)
    return reader.option("numPartitions", spark.sparkContext.defaultParallelism).load()


def _load(spark: SparkSession, folder: Path, target: Database) -> None:
    spark.read.parquet(str(folder)).write.format("jdbc").options(**_login(target), batchsize=10000).mode(
        "append"
    ).save()
