"""A JDBC connection in the JVM, and its errors without their secrets."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors.exceptions.captured import CapturedException

from seaway.connectors.jdbc.engine import Described, Facts, Login, Metadata, Row, SqlError, Step
from seaway.errors import NeedsOperator

_MAX_CAUSES = 16


class JvmConnection:
    def __init__(self, session: Any, login: Login, reference: contextlib.ExitStack) -> None:
        self._session, self._call, self._reference = session, functools.partial(call, login), reference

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


def call(login: Login, method: Any, *arguments: object) -> Any:
    try:
        return method(*arguments)
    except (Py4JJavaError, CapturedException) as error:
        if found := sql_error(error, login):
            raise found from None
        cause = login.hiding(str(_causes(error)[-1].toString()))
        raise NeedsOperator(f"The JDBC driver {login.driver} failed: {cause}.", "Try another version of it.") from None


def login_json(login: Login) -> str:
    return json.dumps(dataclasses.asdict(login))
