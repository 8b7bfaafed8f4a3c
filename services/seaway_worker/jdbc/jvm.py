"""The `Jdbc` connector's engine, over py4j."""

import contextlib
import dataclasses
import functools
import logging
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import DataFrame, SparkSession

from seaway.connectors.jdbc.engine import Login, Read
from seaway.plugins.cache import plugin_cache
from seaway.settings import Settings
from seaway_worker.jdbc.connection import JvmConnection, call, login_json
from seaway_worker.jdbc.java_sources import compiled_jar

_SPARK_JDBC = "org.apache.spark.sql.execution.datasources.jdbc"
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class _Jars:
    """The JVM loads them with the first connection."""

    release: Callable[[], object]

    def attach(self) -> None:
        return

    def detach(self) -> None:
        self.release()


class JvmEngine:
    def __init__(self, context: SparkContext, settings: Settings) -> None:
        self._context: Any = context
        self._jvm: Any = self._context._jvm
        self._folder = settings.home / "jdbc"
        self._loading = threading.Lock()
        self._loader: Any = None
        self._shipped: set[str] = set()
        self._settings = settings
        self._releases = ThreadPoolExecutor(1, "jdbc-release")

    def connect(self, login: Login) -> JvmConnection:
        constructor = self._classes().loadClass("seaway.Session").getConstructors()[0]
        jars = _Jars(functools.partial(self._releases.submit, self._release, login.fingerprint))
        with contextlib.ExitStack() as reference:
            reference.enter_context(plugin_cache.using(login.fingerprint, jars, self._settings))
            session = call(login, constructor.newInstance, self._array("Object", login_json(login)))
            return JvmConnection(session, login, reference.pop_all())

    def frame(self, session: SparkSession, read: Read) -> DataFrame:
        """Spark is told the columns' types. Asked to find them, it would refuse some and round others."""
        jvm, spark = self._jvm, session._jsparkSession
        settings = {
            # All that the URL does is tell Spark how to quote names.
            "url": "jdbc:mysql:seaway-bridge" if read.quote == "`" else "jdbc:any:seaway-bridge",
            "driver": "seaway.Bridge",
            "dbtable": f"({read.sql}) seaway_split",
            "fetchsize": str(read.fetch_size),
            "password": login_json(read.login),
        }
        self._classes()
        options = getattr(jvm, f"{_SPARK_JDBC}.JDBCOptions")(jvm.PythonUtils.toScalaMap(settings))
        whole = self._context._gateway.new_array(getattr(jvm, "org.apache.spark.Partition"), 1)
        whole[0] = getattr(jvm, f"{_SPARK_JDBC}.JDBCPartition")(None, 0)
        columns = ", ".join(f"C{place} {spelling}" for place, spelling in enumerate(read.types))
        schema = getattr(jvm, "org.apache.spark.sql.types.StructType").fromDDL(columns)
        no_metrics = jvm.PythonUtils.toScalaMap({})
        relation = getattr(jvm, f"{_SPARK_JDBC}.JDBCRelation")(schema, whole, options, no_metrics, spark)
        return DataFrame(spark.baseRelationToDataFrame(relation), session)

    def with_shipped_jars(self, read: Read, scratch: Path) -> Read:
        """Spark puts them into each executor's working folder as plain files, so off its class path."""
        names = tuple(f"driver-{read.login.fingerprint}-{place}.jar" for place in range(len(read.login.jars)))
        with self._loading:
            for name, jar in zip(names, read.login.jars, strict=True):
                if name not in self._shipped:
                    self._context.addFile(Path(shutil.copyfile(jar, scratch / name)).as_uri())
                    self._shipped.add(name)
        return dataclasses.replace(read, login=dataclasses.replace(read.login, jars=names))

    def _release(self, fingerprint: str) -> None:
        try:
            text = self._array("Class", self._loader.loadClass("java.lang.String"))
            release = self._loader.loadClass("seaway.DriverLoader").getMethod("release", text)
            release.invoke(None, self._array("Object", fingerprint))
        except Exception:
            _log.exception("A JDBC driver could not be released.")

    def _array(self, kind: str, item: object) -> Any:
        array = self._context._gateway.new_array(getattr(self._jvm.java.lang, kind), 1)
        array[0] = item
        return array

    def _classes(self) -> Any:
        """Also lets this thread's Spark calls find them."""
        with self._loading:
            if self._loader is None:
                jar = compiled_jar(self._jvm, Path(__file__).parent, self._folder)
                self._context._jsc.addJar(jar.as_uri())
                urls = self._context._gateway.new_array(self._jvm.java.net.URL, 1)
                urls[0] = self._jvm.java.net.URL(jar.as_uri())
                self._loader = self._jvm.java.net.URLClassLoader(urls, self._thread().getContextClassLoader())
        self._thread().setContextClassLoader(self._loader)
        return self._loader

    def _thread(self) -> Any:
        return self._jvm.java.lang.Thread.currentThread()
