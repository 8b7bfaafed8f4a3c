"""The worker's Spark session, and one-task jobs on it."""

import asyncio
import contextlib
import functools
import logging
import os
import pickle
import re
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import pyarrow as pa
from py4j.protocol import Py4JError, Py4JJavaError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from seaway.errors import BadInput, Transient
from seaway.process import start_vital_thread
from seaway.runtime.java import java_home
from seaway.runtime.ports import LOOPBACK
from seaway.settings import Settings
from seaway_worker import jdbc
from seaway_worker.engine.lending import Permits, borrow_from
from seaway_worker.engine.principal import Principal, answer_tasks
from seaway_worker.engine.settings import SparkSetup, sharing_classes, spark_setup, wanted_slots
from seaway_worker.engine.shipping import CODE_FOLDER, pack_code
from seaway_worker.engine.task_slots import Stay, TaskSlots

_COUNT_SLOTS_S = 1
_NO_EXECUTOR_NOTICE_S = 30
_JVM_END_S = 10
_SPARK_ERRORS = (Py4JError, PySparkException, OSError, EOFError)  # The last two when the JVM dies.
_log = logging.getLogger(__name__)

T = TypeVar("T")


class Spark:
    def __init__(self, settings: Settings) -> None:
        # Nothing in here is ever the truth, so each start begins with an empty folder.
        self.scratch = settings.home / "spark" / (settings.instance or uuid.uuid4().hex)
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(mode=0o700, parents=True)
        setup = spark_setup(settings, self.scratch, sharing_classes(settings))
        self.is_cluster, self.context = setup.is_cluster, _start_context(setup, settings)
        self.driver_host = str(self.context.getConf().get("spark.driver.host"))
        self.permits = Permits(self.driver_host)
        borrow_from(self.permits.desk)
        self.principal = Principal(answer_tasks(self.driver_host, settings), self.permits.desk, self.is_cluster)
        self.slots = TaskSlots(wanted_slots(settings))
        self.slots.total = self._count_slots()
        self._threads = ThreadPoolExecutor(wanted_slots(settings), "spark-job")
        start_vital_thread("jvm", self._watch_jvm)
        if self.is_cluster:
            start_vital_thread("executors", self._watch_executors)
            self._equip_executors(setup)

    async def run(self, description: str, task: Callable[[], T], stay: Stay = Stay.LONG) -> T:
        """Runs `task` on an executor, at most once. Cancelling this kills it."""
        return await self._submit(description, stay, lambda: self._run_now(task))

    async def run_over(self, description: str, read: object, task: Callable[[Iterator[Any]], T], stay: Stay) -> T:
        """Runs `task` on the Arrow batches that Spark's JDBC source reads."""
        principal = self.principal

        def answer(batches: Iterable[Any]) -> Iterator[Any]:
            principal.adopt_once()
            yield pa.record_batch({"result": [pickle.dumps(task(iter(batches)))]})

        def job() -> T:
            try:
                rows = jdbc.frame(self._session, self._within_reach(read)).mapInArrow(answer, "result binary").collect()
            except (Py4JJavaError, PySparkException) as error:
                raise jdbc.failure(error, read) or error from None
            result: T = pickle.loads(rows[0][0])
            return result

        return await self._submit(description, stay, job)

    async def wait_if_dying(self) -> None:
        """Calls into a JVM that was killed fail a moment before its end is seen, which then ends this process."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_JVM_END_S):
                try:
                    await asyncio.to_thread(lambda: self.context.version)
                except _SPARK_ERRORS:
                    await asyncio.Event().wait()

    @functools.cached_property
    def _session(self) -> SparkSession:
        """Only Spark's JDBC source needs SQL, which takes seconds to start."""
        return SparkSession.builder.getOrCreate()

    def _within_reach(self, read: object) -> object:
        return jdbc.with_shipped_jars(read, self.scratch) if self.is_cluster else read

    def _run_now(self, task: Callable[[], T]) -> T:
        principal = self.principal

        def answer(_: int) -> T:
            principal.adopt_once()
            return task()

        return self.context.parallelize([0], 1).map(answer).collect()[0]

    async def _submit(self, description: str, stay: Stay, job: Callable[[], T]) -> T:
        context, group = self.context, uuid.uuid4().hex

        def submit() -> T:
            context.setJobGroup(group, description, interruptOnCancel=True)
            return job()

        try:
            async with self.slots.take(stay):
                return await asyncio.get_running_loop().run_in_executor(self._threads, submit)
        except asyncio.CancelledError:
            with contextlib.suppress(*_SPARK_ERRORS):
                await asyncio.to_thread(lambda: context._jsc.sc().cancelJobGroupAndFutureJobs(group))
            raise
        except _SPARK_ERRORS as error:
            _log.error("%s failed: %s", description, error)
            raise Transient("A Spark task failed.", "If it lasts, see the worker's log.") from None

    def _equip_executors(self, setup: SparkSetup) -> None:
        """Returns once one has run a task, so that a worker takes no work that it cannot do."""
        pack_code(archive := self.scratch / f"{CODE_FOLDER}.zip")
        self.context.addArchive(f"{archive.as_uri()}#{CODE_FOLDER}")
        try:
            self._run_now(int)
        except (Py4JJavaError, PySparkException) as error:
            _log.error("A first task failed: %s", error)
            raise BadInput(
                f"Spark's executors cannot run Seaway's tasks: {_gist(error)}.",
                f"They need Python {sys.version_info.major}.{sys.version_info.minor} with Seaway's dependencies at "
                f"{setup.python} or at spark.pyspark.python, and must reach {self.driver_host} on any port.",
            ) from None

    def _count_slots(self) -> int:
        context = self.context._jsc.sc()
        return int(context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile()))

    def _watch_executors(self) -> None:
        context, quiet_since = self.context._jsc.sc(), time.monotonic()
        while not context.isStopped():
            self.slots.total = self._count_slots()
            if self.slots.total:
                quiet_since = time.monotonic()
            elif time.monotonic() - quiet_since > _NO_EXECUTOR_NOTICE_S:
                quiet_since = time.monotonic()
                _log.warning("Spark has no executor for this worker. Check the cluster's free cores and memory.")
            time.sleep(_COUNT_SLOTS_S)
        raise RuntimeError("Spark's cluster has ended this worker's application")

    def _watch_jvm(self) -> None:
        gateway = self.context._gateway
        assert gateway
        raise RuntimeError(f"Spark's JVM ended with status {gateway.proc.wait()}")


def _start_context(setup: SparkSetup, settings: Settings) -> SparkContext:
    os.environ["JAVA_HOME"] = str(java_home(settings))
    os.environ["PYSPARK_DRIVER_PYTHON"] = sys.executable  # Spark's scripts run it to find themselves.
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")
    if not setup.is_cluster:
        os.environ["SPARK_LOCAL_IP"] = LOOPBACK
    try:
        SparkContext._ensure_initialized(conf=SparkConf().setAll(list(setup.values.items())))
        context = SparkContext(conf=SparkConf().setAll([*setup.values.items(), *setup.secrets.items()]))
    except (Py4JError, PySparkException) as error:
        if not (setup.is_cluster or settings.spark):
            raise
        raise BadInput(
            f"Spark did not start on {setup.values.get('spark.master', 'its master')}: {_gist(error)}.",
            "Check that the master is up, and the setting `spark`. Spark's own log has more.",
        ) from None
    context.pythonExec = setup.python
    return context


def _gist(error: Exception) -> str:
    """Python's own last word if there is one, else Java's."""
    found = re.findall(r"\b\w+Error: .+", str(error)) or re.findall(r"\w+Exception: (.+)", str(error))
    return str(found[-1] if found else str(error).strip().partition("\n")[0])[:300].rstrip(". ")
