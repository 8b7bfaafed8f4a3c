"""The `Jdbc` connector's engine, over py4j."""

import contextlib
import dataclasses
import functools
import json
import logging
import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark import SparkContext
from pyspark.errors.exceptions.captured import CapturedException
from pyspark.sql import DataFrame, SparkSession

from seaway.connectors.jdbc.engine import Described, Facts, Login, Metadata, Read, Row, SqlError, Step
from seaway.errors import NeedsOperator
from seaway.plugins.cache import plugin_cache
from seaway.settings import Settings
from seaway_worker.engine.java_sources import compiled_jar

_MAX_CAUSES = 16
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

    def connect(self, login: Login) -> "JvmConnection":
        constructor = self._classes().loadClass("seaway.Session").getConstructors()[0]
        jars = _Jars(functools.partial(self._releases.submit, self._release, login.fingerprint))
        with contextlib.ExitStack() as reference:
            reference.enter_context(plugin_cache.using(login.fingerprint, jars, self._settings))
            session = _call(login, constructor.newInstance, self._array("Object", _as_json(login)))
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
            "password": _as_json(read.login),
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


class JvmConnection:
    def __init__(self, session: Any, login: Login, reference: contextlib.ExitStack) -> None:
        self._session, self._call, self._reference = session, functools.partial(_call, login), reference

    @functools.cached_property
    def facts(self) -> Facts:
        return Facts(**json.loads(self._call(self._session.facts)))

    def query(self, sql: str, *values: str | int, limit: int = 0) -> list[Row]:
        rows: list[Row] = json.loads(self._call(self._session.query, sql, json.dumps(values), limit))
        return rows

    def update(self, sql: str, *values: str | int) -> int:
        return int(self._call(self._session.update, sql, json.dumps(values)))

    def script(self, sql: str, as_update: bool = False) -> None:
        self._call(self._session.script, sql, as_update)

    def describe(self, sql: str) -> list[Described]:
        return [Described(*column) for column in json.loads(self._call(self._session.describe, sql))]

    def metadata(self, what: Metadata, catalog: str = "", schema: str = "", table: str = "") -> list[Row]:
        rows: list[Row] = json.loads(self._call(self._session.metadata, what, catalog or None, schema or None, table))
        return rows

    def load(self, file: Path, steps: Sequence[Step], as_text: bool) -> None:
        self._call(self._session.loader(as_text).load, str(file), json.dumps(list(map(dataclasses.asdict, steps))))

    def begin(self) -> None:
        self._call(self._session.begin)

    def commit(self) -> None:
        self._call(self._session.commit)

    def close(self) -> None:
        with self._reference:
            self._call(self._session.close)


def sql_error(error: Exception, login: Login) -> SqlError | None:
    """The outermost SQLException among the causes."""
    for cause in _causes(error):
        if "getSQLState" in dir(cause):
            return SqlError(login.hiding(str(cause.getMessage())), cause.getSQLState() or "")
    return None


def _causes(error: Exception) -> list[Any]:
    cause = error._origin if isinstance(error, CapturedException) else getattr(error, "java_exception", None)
    causes: list[Any] = []
    while cause is not None and len(causes) < _MAX_CAUSES:
        causes.append(cause)
        cause = cause.getCause()
    return causes


def _call(login: Login, method: Any, *arguments: object) -> Any:
    try:
        return method(*arguments)
    except (Py4JJavaError, CapturedException) as error:
        if found := sql_error(error, login):
            raise found from None
        cause = login.hiding(str(_causes(error)[-1].toString()))
        raise NeedsOperator(f"The JDBC driver {login.driver} failed: {cause}.", "Try another version of it.") from None


def _as_json(login: Login) -> str:
    return json.dumps(dataclasses.asdict(login))
