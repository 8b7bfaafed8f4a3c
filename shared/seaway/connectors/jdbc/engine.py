"""What this connector asks of a JVM. Only a worker's own process has one, and its tasks do not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from seaway.connectors.protocols import NeedsEngine
from seaway.errors import SeawayError, TableFault, Transient

Row = list[str | None]
Metadata = Literal["catalogs", "schemas", "tables", "columns", "primary key", "unique indexes"]

# A lost connection, a deadlock or a time-out; and H2's lost connection and file in use.
_TRANSIENT_STATES = ("08", "40", "HYT", "90067", "90020", "90098")
_MAX_MESSAGE = 600


@dataclass(frozen=True)
class Login:
    driver: str
    jars: tuple[str, ...]
    fingerprint: str  # Logins with the same one share a class loader.
    url: str = field(repr=False)
    properties: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)  # The longest first.

    def hiding(self, text: str) -> str:
        for secret in self.secrets:
            # A password such as `sa` must not take a bite out of other words.
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)" if len(secret) < 6 else re.escape(secret), "***", text)
        return text


class SqlError(Exception):
    def __init__(self, message: str, state: str) -> None:
        # H2 goes on with the whole statement.
        super().__init__(" ".join(message.partition("; SQL statement:")[0].split())[:_MAX_MESSAGE].rstrip("."))
        self.state = state

    @property
    def is_transient(self) -> bool:
        return self.state.startswith(_TRANSIENT_STATES) or str(self).startswith(("[SQLITE_BUSY", "[SQLITE_LOCKED"))

    def blaming(self, what: str, fix: str, kind: type[SeawayError] = TableFault) -> SeawayError:
        if self.is_transient:
            return Transient(f"{what}: {self}.", "Check that the database is up, and that no other program locks it.")
        return kind(f"{what}: {self}.", fix)


@dataclass(frozen=True)
class Facts:
    quote: str
    folds: str  # "upper" or "lower" if the database stores unquoted names so.
    has_schemas: bool
    has_catalogs: bool
    has_transactions: bool
    catalog: str
    schema: str


@dataclass(frozen=True)
class Described:
    """A column of a result."""

    name: str
    jdbc_type: int
    type_name: str
    precision: int
    scale: int
    signed: bool


@dataclass(frozen=True)
class Statement:
    sql: str
    columns: tuple[int, ...]  # Of a staged file, for each `?`.


@dataclass(frozen=True)
class Step:
    """What is done with a staged row."""

    statement: Statement
    otherwise: Statement | None = None  # For a row that the statement did not find.
    key: tuple[int, ...] = ()  # The columns that it is looked for by, if there is an `otherwise`.
    if_missing: str = ""  # Makes such a row an error, with this message.


@dataclass(frozen=True)
class Read:
    """One split, for Spark's JDBC source. The query's columns are named C0, C1 and so on."""

    login: Login
    table: str
    sql: str
    types: tuple[str, ...]  # As Spark spells them.
    quote: str
    fetch_size: int


class Connection(Protocol):
    """Raises SqlError. Any thread may use it, one at a time."""

    @property
    def facts(self) -> Facts: ...

    def query(self, sql: str, *values: str | int, limit: int = 0) -> list[Row]: ...

    def update(self, sql: str, *values: str | int) -> int: ...

    def script(self, sql: str, as_update: bool = False) -> None: ...

    def describe(self, sql: str) -> list[Described]: ...

    def metadata(self, what: Metadata, catalog: str = "", schema: str = "", table: str = "") -> list[Row]:
        """Rows as `java.sql.DatabaseMetaData` lays them out. For some, names are LIKE patterns."""

    def load(self, file: Path, steps: Sequence[Step], as_text: bool) -> None:
        """The file is an Arrow stream, whose last column picks each row's step."""

    def begin(self) -> None: ...

    def commit(self) -> None: ...

    def close(self) -> None:
        """Rolls back what is not committed."""


class Engine(Protocol):
    def connect(self, login: Login) -> Connection: ...


_engine: Engine | None = None


def install(engine: Engine | None) -> None:
    global _engine
    _engine = engine


def installed() -> Engine:
    if _engine is None:
        raise NeedsEngine
    return _engine
