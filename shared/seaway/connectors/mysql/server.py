"""Where a MySQL or MariaDB server is and how to log in to it."""

from __future__ import annotations

import getpass
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING
from urllib.parse import unquote

from seaway.connectors.mysql.tls import Tls, plain_word
from seaway.connectors.pool import database_pool
from seaway.errors import BadInput
from seaway.jobs.options import Options, named
from seaway.jobs.sealing import is_driver_url
from seaway.model.base import digest
from seaway.secrets import resolve
from seaway.settings import Settings
from seaway.urls import MYSQL_SCHEMES, parse_url, scheme_of

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection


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
        self.host = resolve(url.host or "localhost", settings)
        self.port = url.port or 3306
        self.user = resolve(given["user"] or getpass.getuser(), settings)
        self.database = url.database  # Empty if the URL names none.
        self._session_database = "" if whole else url.database
        self.endpoint = f"mysql://{self.user}@{self.host}:{self.port}/{self._session_database}".removesuffix("/")
        self.capped_endpoint = f"{role} {self.host}:{self.port}"
        self.credentials = digest(self.endpoint, self._password, repr(self._tls))
        if "\0" in self.endpoint + self.database:
            raise BadInput(f"The {role} URL holds a NUL character.", "Remove it.")

    def connect(self) -> Connection:
        """The password is resolved at each call, so that a rotated one in a file is picked up."""
        from seaway.connectors.mysql.connection import Connection, Login

        password = resolve(self._password, self._settings)
        password = unquote(password) if self._is_encoded else password
        # A sink may have to create its database first.
        database = self._session_database if self.role == "source" else ""
        return Connection(Login(self.host, self.port, self.user, password, database, self._tls), self.role)

    def borrow(self) -> AbstractContextManager[Connection]:
        return database_pool.borrow(self.capped_endpoint, self.credentials, self.connect)
