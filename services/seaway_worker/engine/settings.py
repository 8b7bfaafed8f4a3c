"""Spark's configuration: Seaway's defaults for the master, and the user's settings over them."""

import logging
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import distribution
from pathlib import Path

from seaway.errors import BadInput
from seaway.runtime.class_data import sharing_options
from seaway.runtime.java import java_home
from seaway.runtime.ports import LOOPBACK
from seaway.secrets import is_reference, resolve
from seaway.settings import Settings
from seaway_worker.engine.shipping import CODE_FOLDER

THROTTLED_TASKS = 4  # They mostly wait, so they take no slot from other copies.
SPARE_COPY_TASKS = 2  # For other jobs, while long splits hold all of `copy_tasks`.
USUAL_WAVES, MOST_WAVES = 2, 5  # Of small copies, and as many of streams that catch up.
# Spark does not pre-empt a task, so these slots are kept free. A lane's task that is replaced may keep its own a while.
_TASKS_PER_LANE = 4

_PYTHON_PATH = "spark.executorEnv.PYTHONPATH"
_TUNING = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.ui.retainedJobs": "20",
    "spark.ui.retainedStages": "20",
    "spark.sql.ui.retainedExecutions": "20",
    "spark.log.level": "ERROR",
    "spark.python.daemon.module": "seaway_worker.engine.daemon",
    "spark.python.unix.domain.socket.enabled": "true",
    # Only Spark's JDBC source has a plan, which is trivial, and made anew for each split.
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.execution.arrow.maxBytesPerBatch": "8m",
    "spark.broadcast.blockSize": "128k",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
    "spark.executorEnv.ARROW_DEFAULT_MEMORY_POOL": "system",
}
_ON_A_CLUSTER = {
    "spark.task.maxFailures": "1",  # A pipeline tries again by itself, from what its target has.
    _PYTHON_PATH: CODE_FOLDER,
    "spark.python.unix.domain.socket.dir": "/tmp",  # A YARN container's own folder is too long for a socket's path.
    "spark.executorEnv.MALLOC_ARENA_MAX": "2",
    "spark.executor.memoryOverhead": "1g",  # Rows are in Python's processes, not in the JVM.
    "spark.dynamicAllocation.enabled": "false",
}
_FIXED = {
    "spark.speculation": ("false", "a second copy of a task would write the same rows"),
    "spark.sql.artifact.isolation.enabled": ("false", "tasks find Seaway's files in the executor's own folder"),
    "spark.submit.deployMode": ("client", "the worker is Spark's driver"),
}
# The JVM only passes bytes along, so the optimising compiler would cost more than it saves.
_LOCAL_JVM = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=128m -XX:+UseSerialGC -Xms64m -XX:-UsePerfData"
_LOADED_BY_A_TASK = "org.apache.spark.scheduler.DirectTaskResult"
_ADDRESS = r"[^\s,/]+:\d{1,5}"
_LOCAL = re.compile(r"local(\[(\*|\d+)(, *\d+)?\])?")
_CLUSTER = re.compile(rf"spark://{_ADDRESS}(,{_ADDRESS})*|yarn|k8s://\S+")
_IMAGES = ("container.image", "executor.container.image", "executor.podTemplateFile")
_REDACTED = "(?i)secret|password|token|access[.]?key"  # Spark's own default.
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SparkSetup:
    values: dict[str, str]
    secrets: dict[str, str] = field(repr=False)  # They stay off the JVM's command line.
    python: str  # The program that executors run.
    is_cluster: bool


@dataclass(frozen=True)
class SharedClasses:
    class_path: Sequence[Path] = ()
    jvm_options: Sequence[str] = ()


def wanted_slots(settings: Settings) -> int:
    copies = settings.copy_tasks + SPARE_COPY_TASKS + THROTTLED_TASKS
    return copies + 2 * MOST_WAVES + settings.lanes * _TASKS_PER_LANE


def sharing_classes(settings: Settings) -> SharedClasses:
    """For the Spark that comes with pyspark, in local mode."""
    if settings.spark_master or "spark.master" in settings.spark or os.environ.get("SPARK_HOME"):
        return SharedClasses()
    jars = sorted(Path(str(distribution("pyspark").locate_file("pyspark/jars"))).glob("*.jar"))
    return SharedClasses(jars, sharing_options(settings, "worker", java_home(settings), jars, _LOADED_BY_A_TASK))


def spark_setup(settings: Settings, scratch: Path, shared: SharedClasses) -> SparkSetup:
    given = {name: _resolved(name, text, settings) for name, text in settings.spark.items()}
    master = given.pop("spark.master", "") or settings.spark_master or f"local[{wanted_slots(settings)}]"
    if is_cluster := not _LOCAL.fullmatch(master):
        _check_master(master, given)
    ours = _TUNING | (_for_cluster() if is_cluster else _for_local_mode(settings, scratch, shared))
    values = {"spark.app.name": f"{settings.cluster}.worker", "spark.master": master} | ours | given
    if _PYTHON_PATH in ours:
        values[_PYTHON_PATH] = ":".join(filter(None, (ours[_PYTHON_PATH], given.get(_PYTHON_PATH))))
    for name, (value, reason) in _FIXED.items():
        if values.get(name, value).lower() != value:
            _log.warning("The Spark setting %s stays %s, because %s.", name, value, reason)
        values[name] = value
    if referred := [name for name in given if is_reference(settings.spark[name])]:
        patterns = [values.get("spark.redaction.regex", _REDACTED), *(f"^{re.escape(name)}$" for name in referred)]
        values["spark.redaction.regex"] = "|".join(patterns)
    # The JVM's options, memory and class path can be given only on its command line.
    hidden = [name for name in given if name in referred or re.search(_REDACTED, name)]
    secrets = {name: values.pop(name) for name in hidden if not name.startswith("spark.driver.")}
    usual_python = "python3" if master.startswith("k8s:") else sys.executable
    python = given.get("spark.pyspark.python") or os.environ.get("PYSPARK_PYTHON") or usual_python
    return SparkSetup(values, secrets, python, is_cluster)


def _resolved(name: str, text: str, settings: Settings) -> str:
    try:
        return resolve(text, settings)
    except BadInput as error:
        raise BadInput(f"The Spark setting {name}: {error.cause}", error.fix) from None


def _check_master(master: str, given: dict[str, str]) -> None:
    if not _CLUSTER.fullmatch(master):
        raise BadInput(
            f"{master[:80]!r} is not a Spark master.",
            "Set SEAWAY_SPARK_MASTER to spark://HOST:PORT, yarn or k8s://https://HOST:PORT, or unset it.",
        )
    if master == "yarn" and not (os.environ.get("HADOOP_CONF_DIR") or os.environ.get("YARN_CONF_DIR")):
        raise BadInput("The Spark master yarn needs Hadoop's configuration.", "Set HADOOP_CONF_DIR to its folder.")
    has_defaults = os.environ.get("SPARK_CONF_DIR") or os.environ.get("SPARK_HOME")
    if master.startswith("k8s:") and not has_defaults and not any(f"spark.kubernetes.{n}" in given for n in _IMAGES):
        raise BadInput(
            "Executors on Kubernetes need an image.", "Add spark.kubernetes.container.image to the setting `spark`."
        )


def _for_cluster() -> dict[str, str]:
    zone = {"spark.executorEnv.TZ": os.environ["TZ"]} if "TZ" in os.environ else {}
    return _ON_A_CLUSTER | zone


def _for_local_mode(settings: Settings, scratch: Path, shared: SharedClasses) -> dict[str, str]:
    quoted = ['"' + re.sub(r'(["\\])', r"\\\1", option) + '"' for option in shared.jvm_options]
    return {
        "spark.python.factory.idleWorkerMaxPoolSize": str(settings.copy_tasks + 1),  # Each keeps what it has bound.
        # Spark would size these by the slots, which mostly wait.
        **{
            f"spark.{pool}": "2" for pool in ("rpc.netty.dispatcher.numThreads", "rpc.io.threads", "shuffle.io.threads")
        },
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.driver.memory": "512m",
        "spark.driver.extraJavaOptions": " ".join([_LOCAL_JVM, *quoted]),
        **({"spark.driver.extraClassPath": os.pathsep.join(map(str, shared.class_path))} if quoted else {}),
        # Spark would split a path at a comma.
        **({} if "," in str(scratch) else {"spark.local.dir": str(scratch)}),
    }
