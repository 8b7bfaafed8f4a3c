"""A connection whose values read the same everywhere, and whose errors are Seaway's."""

import contextlib
import itertools
import os
import select
import socket
from collections.abc import Callable, Iterator, Mapping
from typing import Any, BinaryIO, Self

import psycopg2
from psycopg2.extensions import TRANSACTION_STATUS_IDLE

from seaway.connectors.deadlines import deadline
from seaway.connectors.postgres import sql
from seaway.connectors.postgres.failures import CopyPlace, Rejected, connection_failure, statement_failure
from seaway.connectors.primaries import Sighting

# The copy, the log and the target must agree on the text form of every value, whatever the servers' defaults.
SESSION_SETTINGS = """
    SET DateStyle = 'ISO, YMD'; SET IntervalStyle = postgres; SET TimeZone = UTC; SET extra_float_digits = 3;
    SET bytea_output = hex; SET lc_monetary = 'C'; SET xmloption = content; SET array_nulls = on;
    SET standard_conforming_strings = on; SET row_security = off; SET jit = off;
    SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET lock_timeout = '10s';
    SET default_transaction_isolation = 'read committed';
    SELECT pg_catalog.set_config(name, '0', false) FROM pg_catalog.pg_settings WHERE name = 'transaction_timeout';
"""
# With no search path, the catalog spells every type with its schema.
QUALIFIED_NAMES = "SET search_path = '';"
_ROLE_SETTINGS = {
    "source": QUALIFIED_NAMES + "SET max_parallel_workers_per_gather = 0;",
    # The cache is trimmed behind what the target has committed, so a commit must survive the target's crash.
    # And as in PostgreSQL's own replication, the source has already run the triggers and checked the foreign keys.
    "target": """
        SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
        DO 'BEGIN SET session_replication_role = replica; EXCEPTION WHEN insufficient_privilege THEN END';
    """,
}
AS_ORIGIN = """SELECT set_config('session_replication_role', 'origin', true)
    WHERE current_setting('session_replication_role') = 'replica';"""
_REPLICATION_ROLE = "SHOW session_replication_role"
_COPY_BLOCK_BYTES = 1 << 20
_HANG_UP_S = 0.2
_PLANS_LAST_EXECUTIONS = 500  # A plan that was made for a small catalog scans it, however large it grows.


def hang_up(descriptor: int, close: Callable[[], None]) -> None:
    """Waits a moment for the server to close its end, since until then the connection counts against its limits."""
    with contextlib.suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as twin:
        close()
        twin.settimeout(_HANG_UP_S)
        while twin.recv(4096):
            pass


def sever(descriptor: int) -> None:
    with contextlib.suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as twin:
        twin.shutdown(socket.SHUT_RDWR)


class Connection:
    """Transactions are explicit, so that BEGIN can share a round trip with the statement after it."""

    def __init__(self, parameters: Mapping[str, str], role: str) -> None:
        self._role = role
        self._table: str | None = None
        self._prepared: dict[str, str] = {}
        self._executions = itertools.count(1)
        self.sighting: Sighting | None = None
        try:
            self._raw = psycopg2.connect(**parameters)  # type: ignore[call-overload]
        except psycopg2.Error as error:
            raise connection_failure(error, parameters, role) from None
        self._raw.autocommit = True
        self._cursor = self._raw.cursor()
        self.version: int = self._raw.server_version
        self.database = parameters["dbname"]
        self.is_utf8 = self._raw.info.parameter_status("server_encoding") == "UTF8"
        self.is_replica = self.value(SESSION_SETTINGS + _ROLE_SETTINGS[role] + _REPLICATION_ROLE) == "replica"

    def run(self, statements: str | bytes) -> int:
        """Returns how many rows the last statement touched."""
        with self._translated():
            self._cursor.execute(statements)
        return int(self._cursor.rowcount)

    def run_as_user(self, statements: str) -> None:
        """Inside a transaction. Triggers fire, and what the statements set does not outlast them."""
        self.run(AS_ORIGIN + statements)
        self._prepared.clear()
        self.is_replica = False
        self.run(f"DEALLOCATE ALL; RESET search_path; RESET ROLE; {SESSION_SETTINGS}")

    def rows(self, statements: str | bytes) -> list[Any]:
        self.run(statements)
        return list(self._cursor.fetchall())

    def row(self, statements: str) -> Any:
        return next(iter(self.rows(statements)), None)

    def value(self, statements: str | bytes) -> Any:
        return next(iter(self.rows(statements)), (None,))[0]

    def prepared(self, query: str, *values: str | int) -> str:
        """The statement that runs it with these values for $1 and so on. For a query that is slow to plan."""
        if next(self._executions) % _PLANS_LAST_EXECUTIONS == 0:
            self.run("DISCARD PLANS")
        if query not in self._prepared:
            self.run(f"PREPARE seaway_{len(self._prepared)} AS {query}")
            self._prepared[query] = f"EXECUTE seaway_{len(self._prepared)}"
        return f"{self._prepared[query]}({sql.literals(values)})"

    def fields(self, query: str) -> list[Any]:
        """Describes a query's result, without running it."""
        self.run(f"{query} LIMIT 0")
        return list(self._cursor.description or ())

    def copy(self, statement: str, file: BinaryIO) -> int:
        with self._translated():
            self._cursor.copy_expert(statement, file, _COPY_BLOCK_BYTES)
        return int(self._cursor.rowcount)

    @contextlib.contextmanager
    def blaming(self, table: str) -> Iterator[None]:
        """Inside, an error that will not pass by itself pauses this table instead of failing the pipeline."""
        outer, self._table = self._table, table
        try:
            yield
        finally:
            self._table = outer

    def deadline(self, seconds: float) -> contextlib.AbstractContextManager[None]:
        """Breaks the connection when the time is up. A frozen server cannot enforce a timeout of its own."""
        return deadline(seconds, self.sever)

    def sever(self) -> None:
        """Makes a call that is blocked in another thread fail."""
        with contextlib.suppress(psycopg2.Error):
            sever(self._raw.fileno())

    def is_reusable(self) -> bool:
        if self._raw.closed or self._raw.info.transaction_status != TRANSACTION_STATUS_IDLE:
            return False
        # An idle connection has something to read only when the server has hung up.
        poller = select.poll()
        poller.register(self._raw.fileno(), select.POLLIN)
        return not poller.poll(0)

    def close(self) -> None:
        if self.is_reusable():
            hang_up(self._raw.fileno(), self._raw.close)
        else:
            self._raw.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except psycopg2.Error as error:
            detail = error.diag.message_primary or str(error).split("\n")[0]
            detail += f" ({error.diag.message_detail})" if error.diag.message_detail else ""
            place = CopyPlace.of(error.diag.context, error.diag.column_name)
            failure, said = statement_failure(error.pgcode, detail, self._role, self._table, place), error.diag
            if isinstance(failure, Rejected):
                failure.message, failure.table = said.message_primary or "", said.table_name or ""
                failure.column, failure.constraint = said.column_name or "", said.constraint_name or ""
            raise failure from None
