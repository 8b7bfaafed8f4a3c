"""A connection whose values read the same everywhere, and whose errors are Seaway's."""

import contextlib
import functools
import os
import re
import select
import socket
import ssl
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import pymysql
from pymysql.constants import CLIENT, COMMAND, FIELD_TYPE, SERVER_STATUS
from pymysql.protocol import OKPacketWrapper

from seaway.connectors.deadlines import deadline
from seaway.connectors.mysql.failures import connection_failure, statement_failure
from seaway.connectors.mysql.tls import Tls
from seaway.connectors.primaries import Sighting
from seaway.errors import SeawayError

# The copy, the log and the target must agree on the text form of every value, whatever the servers' defaults.
_SETTINGS = """time_zone = '+00:00', autocommit = 1, completion_type = 0, sql_select_limit = 18446744073709551615,
    sql_big_selects = 1, sql_safe_updates = 0, sql_auto_is_null = 0, sql_quote_show_create = 1, lc_messages = 'en_US',
    group_concat_max_len = 1073741824, lock_wait_timeout = 10, innodb_lock_wait_timeout = 10, wait_timeout = 2147483,
    net_read_timeout = 3600, net_write_timeout = 3600"""
_MARIADB_SETTINGS = "max_statement_time = 0, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0"
_MYSQL_SETTINGS = "max_execution_time = 0 /*!80030 , show_gipk_in_create_table_and_information_schema = 1 */"
SQL_MODES = {
    "source": "ALLOW_INVALID_DATES",
    "target": "STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION",
}
_ISOLATION = {"source": "REPEATABLE READ", "target": "READ COMMITTED"}
_CONNECT_TIMEOUT_S = 5
_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 4}
_INTEGERS = (FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.LONGLONG)
_LOAD_PACKET_BYTES = 1 << 19


@dataclass(frozen=True)
class Login:
    host: str
    port: int
    user: str
    password: str = field(repr=False)
    database: str
    tls: Tls


class _Driver(pymysql.Connection):
    server_version: str
    _read_timeout: float | None

    def _create_ssl_ctx(self, given: Any) -> ssl.SSLContext:
        """The driver would load every authority of the system for each connection, and then check none."""
        return given or Tls().context()


class Connection:
    """Transactions are explicit, and a call may hold several statements.

    Integers come as int, binary strings as bytes, and all else as the server's text.
    """

    def __init__(self, login: Login, role: str) -> None:
        self._role = role
        self._table: str | None = None
        self.warning_count = 0  # Of the last call.
        self.sighting: Sighting | None = None
        try:
            self.raw: Any = _Driver(
                host=login.host,
                port=login.port,
                user=login.user,
                password=login.password.encode(),
                database=login.database or None,
                charset="utf8mb4",
                conv=dict.fromkeys(_INTEGERS, int),
                autocommit=None,
                program_name="seaway",
                connect_timeout=_CONNECT_TIMEOUT_S,
                read_timeout=2 * _CONNECT_TIMEOUT_S,
                ssl_disabled=login.tls.mode == "disabled",
                ssl=None if login.tls == Tls() else login.tls.context(),
                # The driver's own `local_infile` stays off: with it, a server could ask for any file.
                client_flag=CLIENT.MULTI_STATEMENTS | CLIENT.FOUND_ROWS | CLIENT.LOCAL_FILES * (role == "target"),
            )
        except pymysql.Error as error:
            raise connection_failure(*_parts(error), f"{login.host}:{login.port}", login.user, role) from None
        for option, number in _KEEPALIVE.items():
            if hasattr(socket, option):
                self.socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), number)
        self.is_mariadb = "mariadb" in self.raw.server_version.lower()
        self.flavour = "mariadb" if self.is_mariadb else "mysql"
        numbers = re.findall(r"\d+", self.raw.server_version.removeprefix("5.5.5-"))
        self.version = tuple(map(int, numbers[:3]))
        is_renamed = not self.is_mariadb and self.version >= (8, 2)
        self.log_status = "SHOW BINARY LOG STATUS" if is_renamed else "SHOW MASTER STATUS"
        replicas = "ALL SLAVES" if self.is_mariadb else "REPLICA" if self.version >= (8, 0, 22) else "SLAVE"
        self.replica_status = f"SHOW {replicas} STATUS"
        self.run(
            f"""SET {_SETTINGS}, sql_mode = '{SQL_MODES[role]}',
                {_MARIADB_SETTINGS if self.is_mariadb else _MYSQL_SETTINGS};
            SET SESSION TRANSACTION ISOLATION LEVEL {_ISOLATION[role]}"""
        )
        self.raw._read_timeout = None

    @property
    def socket(self) -> socket.socket:
        """Read through `raw._rfile`, which buffers it."""
        found: socket.socket = self.raw._sock
        return found

    @functools.cached_property
    def packet_bytes(self) -> int:
        """A statement must be shorter. A session keeps the limit that it began with."""
        return int(self.value("SELECT @@max_allowed_packet"))

    def run(self, statements: str | bytes) -> int:
        """Returns how many rows the last statement matched."""
        return self.matched(statements)[-1]

    def matched(self, statements: str | bytes) -> list[int]:
        """How many rows each statement matched."""
        return [result.affected_rows for result in self._results(statements)]

    def results(self, statements: str | bytes) -> list[list[Any]]:
        """The rows of each statement that gives any."""
        return [list(result.rows) for result in self._results(statements) if result.rows is not None]

    def rows(self, statements: str | bytes) -> list[Any]:
        """Of the last statement that gives any."""
        return next(reversed(self.results(statements)), [])

    def row(self, statements: str | bytes) -> Any:
        return next(iter(self.rows(statements)), None)

    def value(self, statements: str | bytes) -> Any:
        return next(iter(self.rows(statements)), (None,))[0]

    def is_read_only(self) -> bool:
        return self.value("SELECT @@global.read_only") not in (0, "OFF")

    def load(self, statement: str, blocks: Iterable[bytes | memoryview]) -> int:
        """Runs one LOAD DATA LOCAL on these bytes, whichever file the server asks for. Returns the rows loaded.

        LOCAL turns errors in rows into warnings, so check `warning_count`.
        """
        with self.translated():
            self.raw._execute_command(COMMAND.COM_QUERY, statement)
            answer = self.raw._read_packet()
            if answer.is_load_local_packet():
                self._send(blocks)
                answer = self.raw._read_packet()
        done: Any = OKPacketWrapper(answer)
        self.raw.server_status, self.warning_count = done.server_status, done.warning_count
        return int(done.affected_rows)

    def failure(self, code: int, detail: str) -> SeawayError:
        """What an error or a warning of the server means here."""
        return statement_failure(code, detail, self._role, self._table)

    @contextlib.contextmanager
    def blaming(self, table: str) -> Iterator[None]:
        """Inside, an error that will not pass by itself pauses this table instead of failing the pipeline."""
        outer, self._table = self._table, table
        try:
            yield
        finally:
            self._table = outer

    @contextlib.contextmanager
    def translated(self) -> Iterator[None]:
        """For calls on `raw`."""
        try:
            yield
        except pymysql.Error as error:
            raise self.failure(*_parts(error)) from None

    def deadline(self, seconds: float) -> contextlib.AbstractContextManager[None]:
        """Breaks the connection when the time is up. A frozen server cannot enforce a timeout of its own."""
        return deadline(seconds, self.sever)

    def sever(self) -> None:
        """Makes a call that is blocked in another thread fail."""
        if opened := self.raw._sock:
            with contextlib.suppress(OSError), socket.socket(fileno=os.dup(opened.fileno())) as twin:
                twin.shutdown(socket.SHUT_RDWR)

    def is_reusable(self) -> bool:
        if not self.raw.open or self.raw.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS:
            return False
        # An idle connection has something to read only when the server has hung up.
        poller = select.poll()
        poller.register(self.socket.fileno(), select.POLLIN)
        return not poller.poll(0)

    def close(self) -> None:
        if self.raw.open:
            self.raw.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _results(self, statements: str | bytes) -> list[Any]:
        with self.translated():
            self.raw.query(statements)
            results = [self.raw._result]
            while results[-1].has_next:
                self.raw.next_result()
                results.append(self.raw._result)
        self.warning_count = sum(result.warning_count for result in results)
        return results

    def _send(self, blocks: Iterable[bytes | memoryview]) -> None:
        try:
            for given in blocks:
                block = memoryview(given)
                for start in range(0, len(block), _LOAD_PACKET_BYTES):
                    self.raw.write_packet(block[start : start + _LOAD_PACKET_BYTES])
        except BaseException:
            self.raw._force_close()  # Any more bytes, or their end, would pass for a whole file.
            raise
        self.raw.write_packet(b"")


def _parts(error: pymysql.Error) -> tuple[int, str]:
    code, detail = error.args if len(error.args) == 2 else (0, error)
    return code, str(detail) or "it is closed"
