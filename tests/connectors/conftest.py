import os

import pytest
from pyspark import SparkContext
from pyspark.sql import SparkSession

from seaway.connectors.jdbc import engine as engines
from seaway.connectors.jdbc.source import DriverSource
from seaway.runtime.java import java_home
from seaway_worker import jdbc
from tests.support.lab import settings_in


@pytest.fixture
def settings(tmp_path):
    return settings_in(tmp_path / "home")


@pytest.fixture(scope="package")
def engine(tmp_path_factory):
    """A JVM whose zone has a gap, and sources whose `read_split` goes through its Spark, as in a worker."""
    settings = settings_in(tmp_path_factory.mktemp("engine"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_HOME", os.fspath(java_home(settings)))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        java = f"-Duser.timezone=America/New_York -XX:TieredStopAtLevel=1 -Dderby.system.home={settings.home}"
        options = {
            "spark.ui.enabled": "false",
            "spark.log.level": "OFF",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.extraJavaOptions": java,
        }
        options |= {"spark.sql.codegen.wholeStage": "false", "spark.sql.artifact.isolation.enabled": "false"}
        session = SparkSession.builder.master("local[1]").config(map=options).getOrCreate()

        def read_split(source, table, split, token, storage, selection):
            read = source.engine_read(table, split, selection)
            try:
                batches = jdbc.frame(session, read).toArrow().to_batches()
            except Exception as error:
                raise jdbc.failure(error, read) or error from None
            return source.rows_from(table, selection, iter(batches))

        patch.setattr(DriverSource, "read_split", read_split)
        jdbc.install(session.sparkContext, settings)
        yield session
        engines.install(None)
        gateway = SparkContext._gateway
        session.stop()
        gateway.shutdown()
        gateway.proc.stdin.close()
        gateway.proc.wait()
        SparkContext._gateway = SparkContext._jvm = None
