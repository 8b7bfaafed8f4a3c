"""Where a PostgreSQL database is and how to log in to it."""

import getpass
import re
import time
from contextlib import AbstractContextManager

from seaway.connectors.pool import database_pool
from seaway.connectors.postgres import timelines
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.primaries import Group, Sighting
from seaway.errors import BadInput, Transient
from seaway.jobs.options import Options, named
from seaway.model.base import digest
from seaway.secrets import resolve, resolve_within
from seaway.settings import Settings
from seaway.urls import Address, addresses, parse_url

_LIBPQ_PARAMETERS = {
    "channel_binding",
    "connect_timeout",
    "host",
    "options",
    "password",
    "port",
    "sslcert",
    "sslcrl",
    "sslkey",
    "sslmode",
    "sslpassword",
    "sslrootcert",
    "user",
}
_DEFAULTS = {
    "application_name": "seaway",
    "client_encoding": "UTF8",
    "connect_timeout": "5",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "4",
}
# Differs between two servers, and after a restart.
IDENTITY = "extract(epoch FROM pg_postmaster_start_time())::text"

# Upstream options of the Jdbc source and sink that mean nothing without a JDBC driver.
JDBC_TUNING = ("driver", "dialect", "compatible_mode", "connection_check_timeout_sec", "jars")


class ServerOptions(Options):
    url: str = named("url", "base-url", description="`jdbc:postgresql://host:port/database`, or a libpq-style URL.")
    user: str = named("user", "username", default="", description="Overrides the URL's user.")
    password: str = named("password", default="", description="Overrides the URL's password.")
    properties: dict[str, str | bool] = named(
        "properties", default={}, description="As the URL's parameters: libpq's, `ssl` and `currentSchema`."
    )

    unsupported = ("use_kerberos",)


class Server:
    def __init__(
        self,
        options: ServerOptions,
        settings: Settings,
        role: str,
        database: str = "",
        default_database: str = "",
        follows: bool = False,
    ) -> None:
        """`role` is "source" or "target", for messages. One that `follows`, or has several hosts, must be a primary."""
        self.role, self._settings = role, settings
        text = resolve(options.url, settings)
        scheme = text.strip().lower().removeprefix("jdbc:").partition(":")[0]
        if scheme not in ("postgresql", "postgres"):
            raise BadInput(
                f"The {role} URL is not a PostgreSQL one.", "Start it with postgresql:// or jdbc:postgresql://."
            )
        url = parse_url(text)
        given = {"host": url.host, "port": str(url.port or ""), "user": url.user, "password": url.password}
        parameters = {name: str(v).lower() if isinstance(v, bool) else v for name, v in options.properties.items()}
        parameters |= url.parameters
        given |= {"sslmode": "verify-full"} if parameters.get("ssl") == "true" else {}
        given |= {name: value for name, value in parameters.items() if name in _LIBPQ_PARAMETERS}
        search_path = parameters.get("currentSchema", "")
        if search_path:
            escaped = re.sub(r"([\\\s])", r"\\\1", search_path)
            given["options"] = f"{given.get('options', '')} -c search_path={escaped}"
        first = search_path.partition(",")[0].strip()
        self.default_schema = first.strip('"') if first.startswith('"') else first.lower() or "public"
        given |= {name: value for name, value in (("user", options.user), ("password", options.password)) if value}
        self._given = {name: value for name, value in given.items() if value}
        self.host = resolve_within(self._given.get("host", "localhost"), settings)
        self.port = self._given.get("port", "5432")
        self.user = resolve(self._given.get("user") or getpass.getuser(), settings)
        self.database = database or url.database or default_database or self.user
        self.endpoint = f"postgresql://{self.user}@{self.host}:{self.port}/{self.database}"
        self.capped_endpoint = f"{role} {self.host}:{self.port}/{self.database}"
        self.credentials = digest(self.endpoint, sorted(self._given.items()))
        if "\0" in self.endpoint:
            raise BadInput(f"The {role} URL holds a NUL character.", "Remove it.")
        self.addresses = addresses(self.host, resolve(self.port, settings))
        self._needs_primary = follows or len(self.addresses) > 1
        self.group = Group(self.endpoint, self.addresses, role, self._reach_primary)

    def parameters(self, address: Address | None = None) -> dict[str, str]:
        """For libpq. Resolved at each call, so that a rotated password in a file is picked up."""
        resolved = {name: resolve(value, self._settings) for name, value in self._given.items()}
        host, port = address or self.addresses[0]
        return _DEFAULTS | resolved | {"host": host, "port": str(port), "user": self.user, "dbname": self.database}

    def connect(self) -> Connection:
        return self.group.connect() if self._needs_primary else Connection(self.parameters(), self.role)

    def borrow(self, for_long: bool = False) -> AbstractContextManager[Connection]:
        def pooled() -> AbstractContextManager[Connection]:
            return database_pool.borrow(self.capped_endpoint, self.credentials, self.connect, for_long)

        return self.group.current(pooled) if self._needs_primary else pooled()

    def _reach_primary(self, address: Address) -> Connection:
        connection = Connection(self.parameters(address), self.role)
        try:
            identity, is_standby = connection.row(f"SELECT {IDENTITY}, pg_is_in_recovery()")
            if is_standby:
                raise Transient(
                    f"The {self.role} at {address} is a standby.", "Promote it, or point the job at the primary."
                )
            connection.sighting = Sighting(address, identity, timelines.present(connection), time.monotonic())
        except BaseException:
            connection.close()
            raise
        return connection
