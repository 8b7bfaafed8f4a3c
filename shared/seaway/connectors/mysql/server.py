"""Where a MySQL or MariaDB server is and how to log in to it."""

from __future__ import annotations

import contextlib
import copy
import getpass
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote

from seaway.connectors.mysql.binlog.positions import server_identity
from seaway.connectors.mysql.tls import Tls, plain_word
from seaway.connectors.pool import database_pool
from seaway.connectors.primaries import Group, Sighting
from seaway.errors import BadInput, Transient
from seaway.jobs.options import Options, named
from seaway.jobs.sealing import is_driver_url
from seaway.model.base import digest
from seaway.secrets import resolve, resolve_within
from seaway.settings import Settings
from seaway.urls import MYSQL_SCHEMES, Address, addresses, parse_url, scheme_of

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

DRIVER_TUNING = ("driver", "dialect", "compatible_mode", "connection_check_timeout_sec", "jars")
_ANSWER_TIMEOUT_S = 10


class ServerOptions(Options):
    url: str = named("url", "base-url", description="`jdbc:mysql://host:port/database`, `mysql://` or `mariadb://`.")
    user: str = named("user", "username", default="", description="Overrides the URL's user.")
    password: str = named("password", default="", description="Overrides the URL's password.")
    properties: dict[str, str | bool | int] = named(
        "properties", default={}, description="As the URL's parameters: `ssl-mode`, `ssl-ca`, `ssl-cert`, `ssl-key`."
    )

    unsupported = ("use_kerberos",)


class Server:
    def __init__(self, options: ServerOptions, settings: Settings, role: str, whole: bool = False) -> None:
        """`role` is "source" or "target". With `whole`, neither the endpoint nor a session has the URL's database."""
        self.role, self._settings = role, settings
        text = resolve(options.url, settings)
        if scheme_of(text) not in MYSQL_SCHEMES:
            raise BadInput(
                f"The {role} URL is not a MySQL one.", "Start it with mysql://, mariadb:// or jdbc:mysql://."
            )
        url = parse_url(text)
        given = {"user": url.user, "password": url.password}
        given |= {plain_word(name): str(value) for name, value in (options.properties | url.parameters).items()}
        given |= {name: value for name, value in (("user", options.user), ("password", options.password)) if value}
        self._password, self._tls = given["password"], Tls.of(given)
        # In a driver's URL, a password is sealed as it was written.
        is_sealed_in_url = self._password.startswith("${sealed") and self._password in text
        self._is_encoded = is_sealed_in_url and is_driver_url(text)
        self.host = resolve_within(url.host or "localhost", settings)
        self.port = url.port or 3306
        self.user = resolve(given["user"] or getpass.getuser(), settings)
        self.database = url.database  # Empty if the URL names none.
        self._session_database = "" if whole else url.database
        self.endpoint = f"mysql://{self.user}@{self.host}:{self.port}/{self._session_database}".removesuffix("/")
        self.capped_endpoint = f"{role} {self.host}:{self.port}"
        self.credentials = digest(self.endpoint, self._password, repr(self._tls))
        if "\0" in self.endpoint + self.database:
            raise BadInput(f"The {role} URL holds a NUL character.", "Remove it.")
        self.addresses = addresses(self.host, str(self.port))
        self.group = Group(self.endpoint, self.addresses, role, self._reach)
        self._may_move = whole or len(self.addresses) > 1
        self._only = ""

    def only(self, identity: str) -> Server:
        """The same, for as long as this one server answers. Files and offsets mean nothing on another."""
        pinned = copy.copy(self)
        pinned._only = identity
        return pinned

    def connect(self) -> Connection:
        return self._if_expected(self._connect())

    @contextlib.contextmanager
    def borrow(self) -> Iterator[Connection]:
        def pooled() -> contextlib.AbstractContextManager[Connection]:
            return database_pool.borrow(self.capped_endpoint, self.credentials, self._connect)

        with self.group.current(pooled) if self._may_move else pooled() as connection:
            yield self._if_expected(connection)

    def _if_expected(self, connection: Connection) -> Connection:
        if self._only and (seen := connection.sighting) and seen.identity != self._only:
            connection.close()
            raise Transient(f"Another server now answers at {seen.address}.")
        return connection

    def _connect(self) -> Connection:
        return self.group.connect() if self._may_move else self._log_in(self.addresses[0])

    def _reach(self, address: Address) -> Connection:
        """A URL with one host may name a replica."""
        connection = self._log_in(address)
        try:
            with connection.deadline(_ANSWER_TIMEOUT_S):
                identity = server_identity(connection)
                if len(self.addresses) > 1 and connection.is_read_only():
                    raise Transient(f"The {self.role} at {address} is read-only.", "Promote one of the hosts.")
        except BaseException:
            connection.close()
            raise
        connection.sighting = Sighting(address, identity, 0, time.monotonic())
        return connection

    def _log_in(self, address: Address) -> Connection:
        """The password is resolved at each call, so that a rotated one in a file is picked up."""
        from seaway.connectors.mysql.connection import Connection, Login

        password = resolve(self._password, self._settings)
        password = unquote(password) if self._is_encoded else password
        # A sink may have to create its database first.
        database = self._session_database if self.role == "source" else ""
        return Connection(Login(*address, self.user, password, database, self._tls), self.role)
