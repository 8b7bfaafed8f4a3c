"""Which database a block means, and how to log in to it."""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar
from urllib.parse import unquote

from pydantic import AfterValidator, BeforeValidator, PrivateAttr

from seaway.connectors.jdbc import drivers, engine
from seaway.connectors.jdbc.dialects import dialect_for
from seaway.connectors.jdbc.engine import Connection, Login, SqlError
from seaway.connectors.jdbc.urls import locate
from seaway.errors import BadInput, NeedsOperator, SeawayError, TableFault
from seaway.jobs.options import LocalPath, Options, named
from seaway.jobs.sealing import secrets_in, without_secrets
from seaway.secrets import resolve, resolve_within
from seaway.settings import Settings


def _jar_list(value: Any) -> Any:
    paths = [path.strip() for path in value.split(";") if path.strip()] if isinstance(value, str) else value
    if not isinstance(paths, list):
        return paths
    if any(re.match(r"(?i)(?!file:)\w+://", str(path)) for path in paths):
        raise ValueError("Seaway does not fetch jars from URLs, so download them and give their paths")
    return [unquote(re.sub("(?i)^file:(?!/)", "", p)) if str(p).lower().startswith("file:") else p for p in paths]


def _as_texts(values: dict[str, Any]) -> dict[str, str]:
    return {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in values.items()}


class DatabaseOptions(Options):
    url: str = named("url", "base-url", description="The driver's URL, such as `jdbc:sqlite:shop.db`.")
    driver: str = named("driver", default="", description="The driver's class. H2's and SQLite's are known.")
    user: str = named("user", "username", default="", description="Who logs in.")
    password: str = named("password", default="", description="The user's password.")
    properties: Annotated[dict[str, Any], AfterValidator(_as_texts)] = named(
        "properties", default={}, description="Settings for the driver."
    )
    jars: Annotated[tuple[LocalPath, ...], BeforeValidator(_jar_list)] = named(
        "jars", default=(), description="The driver's jars, separated by `;`. Usually set in `env`."
    )

    _folder: str = PrivateAttr("")

    ignored: ClassVar[tuple[str, ...]] = ("connection_check_timeout_sec", "compatible_mode", "dialect", "krb5_path")
    unsupported = ("use_kerberos",)

    def model_post_init(self, context: Any) -> None:
        self._folder = (context or {}).get("folder", "")


class Database:
    def __init__(self, options: DatabaseOptions, settings: Settings, role: str) -> None:
        """`role` is "source" or "target", for messages."""
        self._options, self._settings, self.role = options, settings, role
        # Passwords go first, since only a worker need be able to resolve them; then those that references brought.
        url = without_secrets(resolve_within(without_secrets(options.url), settings))
        self.location = locate(url, options._folder)
        self.dialect = dialect_for(self.location.scheme)
        self._driver = options.driver.strip() or drivers.PINNED.get(self.location.scheme, "")
        if not self._driver:
            raise BadInput(f"The Jdbc {role} has no `driver`.", "Give the class of the database's JDBC driver.")
        self.endpoint = f"{options.user}@{self.location.url}" if options.user else self.location.url

    @property
    def identity(self) -> str:
        """Equal for URLs that differ only in how they reach a database."""
        file = self.location.file
        return str(file.resolve()) if file else self.location.url.partition("?")[0].rstrip("/").lower()

    @property
    def is_absent(self) -> bool:
        """Connecting would create it."""
        return self.location.file is not None and not self.location.file.exists()

    @property
    def starts_empty(self) -> bool:
        """It is absent, and its URL has no script that would fill it."""
        return self.is_absent and ";INIT=" not in self.location.url.upper()

    def check_driver(self) -> None:
        drivers.check_driver(self._driver, self._options.jars, self._settings)

    @functools.cached_property
    def _class_path(self) -> tuple[tuple[str, ...], str]:
        """Found once, so that a pipeline keeps its driver while it runs."""
        return drivers.find_driver(self._driver, self._options.jars, self._settings)

    def login(self) -> Login:
        """Resolved at each call, so that a rotated password is picked up."""
        options, settings = self._options, self._settings
        url = locate(resolve_within(options.url, settings), options._folder).url
        given = {name: value for name, value in (("user", options.user), ("password", options.password)) if value}
        defaults = {name: value for name, value in self.dialect.properties.items() if name not in url}
        properties = {name: resolve(v, settings) for name, v in (defaults | options.properties | given).items()}
        written = secrets_in([resolve(options.url, settings), url, properties])
        secrets = {resolve_within(text, settings) if text in options.url else text for text in written}
        jars, fingerprint = self._class_path
        return Login(
            self._driver, jars, fingerprint, url, properties, tuple(sorted(filter(None, secrets), key=len)[::-1])
        )

    def open(self) -> Connection:
        try:
            return engine.installed().connect(self.login())
        except SqlError as error:
            fix = "Check `url`, `driver`, `user` and `password`."
            raise error.blaming(f"The {self.role} {self.location.url} cannot be opened", fix, NeedsOperator) from None

    @contextlib.contextmanager
    def connect(self, what: str, fix: str, kind: type[SeawayError] = TableFault) -> Iterator[Connection]:
        """No connection is kept, since an idle one would lock other programs out of an embedded database."""
        connection = self.open()
        try:
            yield connection
        except SqlError as error:
            raise error.blaming(what, fix, kind) from None
        finally:
            close(connection)


def close(connection: Connection) -> None:
    with contextlib.suppress(SqlError):  # It is broken, and so closed.
        connection.close()
