"""A plain Spark session with Spark's own defaults, for the hand-written jobs that Seaway is compared with."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pyspark.sql import SparkSession

from seaway.runtime.downloads import Download, fetch
from seaway.runtime.java import java_home
from seaway.runtime.ports import LOOPBACK
from seaway.settings import Settings

_DRIVER = "org/postgresql/postgresql/42.7.15/postgresql-42.7.15.jar"
_DRIVER_BYTES, _DRIVER_SHA256 = 1223422, "9776fca62dfc84f312d5c1aff9791f6f3cf56d518a8eca4a3a8dca7a95ef8881"


@contextlib.contextmanager
def peer_session(
    settings: Settings, jars: Sequence[Path] = (), more: Mapping[str, str] | None = None
) -> Iterator[SparkSession]:
    jar = settings.downloads / "jars" / _DRIVER.rpartition("/")[2]
    download = Download(f"{settings.maven_mirror.rstrip('/')}/{_DRIVER}", jar, _DRIVER_BYTES, _DRIVER_SHA256)
    fetch([download], jar.parent, "PostgreSQL's JDBC driver", "SEAWAY_MAVEN_MIRROR")
    os.environ.update(JAVA_HOME=str(java_home(settings)), SPARK_LOCAL_IP=LOOPBACK)
    options = {
        "spark.master": f"local[{settings.copy_tasks}]",
        "spark.driver.memory": "2g",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, [jar, *jars])),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    with SparkSession.builder.config(map={**options, **(more or {})}).getOrCreate() as session:
        yield session
