"""A plain Spark session, for the hand-written jobs that Seaway is compared with, and its JDBC tuned."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import DataFrame, SparkSession

from benchmarks.harness.database import Database
from seaway.runtime.java import java_home
from seaway.runtime.ports import LOOPBACK
from seaway.settings import Settings
from tests.support.peers import peer_jars

JDBC = "Spark's JDBC"
_DRIVERS = "postgresql-", "mysql-connector-j-"


@contextlib.contextmanager
def session(
    settings: Settings, jars: Sequence[Path] = (), more: Mapping[str, str] | None = None
) -> Iterator[tuple[SparkSession, int]]:
    """With the id of its JVM, which ends with the block."""
    drivers = [jar for jar in peer_jars("debezium") if jar.name.startswith(_DRIVERS)]
    os.environ.update(JAVA_HOME=str(java_home(settings)), SPARK_LOCAL_IP=LOOPBACK)
    options = {
        "spark.master": f"local[{settings.copy_tasks}]",
        "spark.driver.memory": "2g",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, [*drivers, *jars])),
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -Duser.timezone=UTC",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    spark = SparkSession.builder.config(map={**options, **(more or {})}).getOrCreate()
    gateway: Any = SparkContext._gateway
    try:
        with spark:
            yield spark, gateway.proc.pid
    finally:
        # PySpark would keep the JVM, and the next session would have this one's class path and heap.
        gateway.shutdown()
        gateway.proc.communicate()
        SparkContext._gateway = SparkContext._jvm = None


def read_postgres(spark: SparkSession, source: Database, rows: int) -> DataFrame:
    return _read(spark, _login(source) | {"fetchsize": "10000"}, rows, spark.sparkContext.defaultParallelism)


def read_mysql(spark: SparkSession, source: Any, rows: int) -> DataFrame:
    """In ranges that fit in memory, since a cursor would make the server store each result first."""
    server = source.server
    url = f"jdbc:mysql://{server.host}:{server.port}/{source.name}?sslMode=DISABLED&allowPublicKeyRetrieval=true"
    login = {"url": url, "user": "root", "password": server.password, "dbtable": "orders"}
    return _read(spark, login, rows, 4 * spark.sparkContext.defaultParallelism)


def write_postgres(rows: DataFrame, target: Database) -> None:
    """Creates the table, without a key, if it is missing."""
    rows.write.format("jdbc").options(**_login(target), batchsize=10000).mode("append").save()


def _read(spark: SparkSession, options: Mapping[str, str], rows: int, partitions: int) -> DataFrame:
    ranges = {"partitionColumn": "id", "lowerBound": "1", "upperBound": str(rows), "numPartitions": str(partitions)}
    return spark.read.format("jdbc").options(**options, **ranges).load()


def _login(database: Database) -> dict[str, str]:
    server, tuning = database.server, "reWriteBatchedInserts=true&stringtype=unspecified"
    url = f"jdbc:postgresql://{server.host}:{server.port}/{database.name}?{tuning}"
    return {"url": url, "user": "postgres", "password": server.password, "dbtable": "orders"}
