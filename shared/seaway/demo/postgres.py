"""A throw-away PostgreSQL, for the demo, the tests and the benchmarks."""

import secrets
import time
from pathlib import Path
from typing import Protocol, Self
from urllib.parse import quote

from seaway.demo import postgres_docker, postgres_native
from seaway.errors import NeedsOperator
from seaway.runtime.ports import LOOPBACK, free_port
from seaway.settings import Settings

VERSION = "18"

_CONFIG = {"wal_level": "logical", "max_replication_slots": "40", "max_wal_senders": "40"}
_INITDB_OPTIONS = (
    "--auth=scram-sha-256",
    "--encoding=UTF8",
    # The same text order on every system, whichever locales it has.
    "--locale=C",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
    "--no-sync",
)
_START_TIMEOUT_S = 120


class _Server(Protocol):
    def start(self) -> None:
        """Creates the data on the first call. May return before connections are accepted."""

    def is_running(self) -> bool: ...
    def stop(self, immediate: bool) -> None: ...
    def remove(self) -> None: ...
    def log_tail(self) -> str: ...


class ThrowawayPostgres:
    """Runs in Docker where that works and `native` is false, else from conda-forge. It ends with this process."""

    def __init__(self, settings: Settings, config: dict[str, str] | None = None, *, native: bool = False) -> None:
        self.host = LOOPBACK
        self.port = free_port()
        self.password = secrets.token_hex(16)
        self._settings = settings
        # Written to postgresql.conf, where ALTER SYSTEM can override them.
        assignments = [f"--set={name}={value}" for name, value in (_CONFIG | (config or {})).items()]
        options = [*_INITDB_OPTIONS, *assignments]
        self._server: _Server
        if not native and postgres_docker.is_available():
            self._server = postgres_docker.DockerServer(VERSION, self.port, self.password, options)
        else:
            self._server = postgres_native.NativeServer(settings, VERSION, self.port, self.password, options)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def url(self, database: str = "postgres", user: str | None = None, password: str | None = None) -> str:
        """The user and the password each default to the superuser's."""
        parts = user or "postgres", self.password if password is None else password, database
        user, password, database = (quote(part, safe="") for part in parts)
        return f"postgresql://{user}:{password}@{self.host}:{self.port}/{database}"

    def program(self, name: str) -> Path:
        """A program such as `psql` or `pgbench`. It comes from conda-forge even if the server is in Docker."""
        return postgres_native.programs(self._settings, VERSION) / name

    def start(self) -> None:
        """Returns once the server accepts connections."""
        import psycopg2

        if not self._server.is_running():
            self._server.start()
        deadline = time.monotonic() + _START_TIMEOUT_S
        while self._server.is_running() and time.monotonic() < deadline:
            try:
                psycopg2.connect(self.url(), connect_timeout=5, sslmode="disable").close()
                return
            except psycopg2.OperationalError:
                time.sleep(0.05)
        raise NeedsOperator(
            f"PostgreSQL did not start. Its log ends:\n{self._server.log_tail()}\n", "Remove that cause and try again."
        )

    def stop(self, immediate: bool = False) -> None:
        """Keeps the data and the port. An immediate stop is a crash: the next start recovers from the log."""
        if self._server.is_running():
            self._server.stop(immediate)

    def close(self) -> None:
        """Stops the server and removes its data."""
        self.stop(immediate=True)
        self._server.remove()
