"""The worker's Spark session, and one-task jobs on it."""

import asyncio
import contextlib
import logging
import os
import pickle
import shutil
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from seaway.errors import Transient
from seaway.process import start_vital_thread
from seaway.runtime.jars import spark_kafka_jars
from seaway.runtime.java import java_home
from seaway.runtime.ports import LOOPBACK
from seaway.settings import Settings
from seaway_worker import jdbc
from seaway_worker.lending import Permits, borrow_from

THROTTLED_TASKS = 4  # They mostly wait, so they take no slot from other copies.
SPARE_COPY_TASKS = 2  # For other jobs, while long splits hold all of `copy_tasks`.
USUAL_WAVES, MOST_WAVES = 2, 5  # Of small copies, and as many of streams that catch up.
# Spark does not pre-empt a task, so these slots are kept free. A query that is replaced may keep some a while.
_TASKS_PER_LANE = 4

_TUNING = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.ui.retainedJobs": "20",
    "spark.ui.retainedStages": "20",
    "spark.sql.ui.retainedExecutions": "20",
    "spark.log.level": "ERROR",
    "spark.python.daemon.module": "seaway_worker.daemon",
    "spark.python.unix.domain.socket.enabled": "true",
    "spark.sql.streaming.checkpointFileManagerClass": (
        "org.apache.spark.sql.execution.streaming.checkpointing.FileSystemBasedCheckpointFileManager"
    ),
    "spark.sql.streaming.checkpoint.fileChecksum.enabled": "false",
    "spark.sql.streaming.minBatchesToRetain": "2",
    "spark.sql.streaming.numRecentProgressUpdates": "2",
    "spark.sql.artifact.isolation.enabled": "false",
    # Every micro-batch is planned, explained, compiled and broadcast anew, and its plan is trivial.
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.execution.arrow.maxBytesPerBatch": "8m",
    "spark.broadcast.blockSize": "128k",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
    "spark.executorEnv.ARROW_DEFAULT_MEMORY_POOL": "system",
}

_SPARK_ERRORS = (Py4JError, PySparkException, OSError, EOFError)  # The last two when the JVM dies.
_log = logging.getLogger(__name__)

T = TypeVar("T")


class Spark:
    def __init__(self, settings: Settings) -> None:
        # Nothing in here is ever the truth, so each start begins with an empty folder.
        self.scratch = settings.home / "spark" / (settings.instance or uuid.uuid4().hex)
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(parents=True)
        os.environ["JAVA_HOME"] = str(java_home(settings))
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("MALLOC_ARENA_MAX", "2")
        if not settings.spark_master:
            os.environ["SPARK_LOCAL_IP"] = LOOPBACK
        builder = SparkSession.builder.appName(f"{settings.cluster}.worker")
        self.session = builder.config(map={**_configuration(settings, self.scratch), **settings.spark}).getOrCreate()
        self.driver_host = str(self.session.sparkContext.getConf().get("spark.driver.host"))
        self.permits = Permits(self.driver_host)
        borrow_from(self.permits.desk)
        self._threads = ThreadPoolExecutor(_batch_tasks(settings), "spark-job")
        start_vital_thread("jvm", self._watch_jvm)

    async def run(self, description: str, task: Callable[[], T]) -> T:
        """Runs `task` on an executor. Cancelling this kills it."""
        context, permits = self.session.sparkContext, self.permits.desk

        def answer(_: int) -> T:
            borrow_from(permits)
            return task()

        return await self._submit(description, lambda: context.parallelize([0], 1).map(answer).collect()[0])

    async def run_over(self, description: str, read: object, task: Callable[[Iterator[Any]], T]) -> T:
        """Runs `task` on the Arrow batches that Spark's JDBC source reads."""
        permits = self.permits.desk

        def answer(batches: Iterable[Any]) -> Iterator[Any]:
            borrow_from(permits)
            yield pa.record_batch({"result": [pickle.dumps(task(iter(batches)))]})

        def job() -> T:
            try:
                rows = jdbc.frame(self.session, read).mapInArrow(answer, "result binary").collect()
            except (Py4JJavaError, PySparkException) as error:
                raise jdbc.failure(error, read) or error from None
            result: T = pickle.loads(rows[0][0])
            return result

        return await self._submit(description, job)

    async def _submit(self, description: str, job: Callable[[], T]) -> T:
        context, group = self.session.sparkContext, uuid.uuid4().hex

        def submit() -> T:
            context.setJobGroup(group, description, interruptOnCancel=True)
            return job()

        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, submit)
        except asyncio.CancelledError:
            with contextlib.suppress(*_SPARK_ERRORS):
                await asyncio.to_thread(lambda: context._jsc.sc().cancelJobGroupAndFutureJobs(group))
            raise
        except _SPARK_ERRORS as error:
            _log.error("%s failed: %s", description, error)
            raise Transient("A Spark task failed.", "If it lasts, see the worker's log.") from None

    def _watch_jvm(self) -> None:
        gateway = self.session.sparkContext._gateway
        assert gateway
        raise RuntimeError(f"Spark's JVM ended with status {gateway.proc.wait()}")


def _batch_tasks(settings: Settings) -> int:
    return settings.copy_tasks + SPARE_COPY_TASKS + THROTTLED_TASKS + 2 * MOST_WAVES


def _configuration(settings: Settings, scratch: Path) -> dict[str, str]:
    jars = [str(jar) for jar in spark_kafka_jars(settings)]
    if settings.spark_master:
        return _TUNING | {"spark.master": settings.spark_master, "spark.jars": ",".join(jars)}
    return _TUNING | {
        "spark.python.factory.idleWorkerMaxPoolSize": str(settings.copy_tasks + 1),  # Each keeps what it has bound.
        "spark.master": f"local[{_batch_tasks(settings) + settings.lanes * _TASKS_PER_LANE}]",
        # Spark would size these by the slots, which mostly wait.
        **{
            f"spark.{pool}": "2" for pool in ("rpc.netty.dispatcher.numThreads", "rpc.io.threads", "shuffle.io.threads")
        },
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.driver.memory": "512m",
        "spark.driver.extraClassPath": os.pathsep.join(jars),
        # The JVM only passes bytes along, so the optimising compiler would cost more than it saves.
        "spark.driver.extraJavaOptions": (
            "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=128m -XX:+UseSerialGC -Xms64m -XX:-UsePerfData"
        ),
        # Spark would split a path at a comma.
        **({} if "," in str(scratch) else {"spark.local.dir": str(scratch)}),
    }
