"""What a database says about its tables."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from seaway.connectors.jdbc.dialects import Dialect
from seaway.connectors.jdbc.engine import Connection, Described

_TABLE_TYPES = ("TABLE", "BASE TABLE")
_SYSTEM_SCHEMAS = ("information_schema", "pg_catalog", "sys")


class Name(NamedTuple):
    catalog: str  # Empty for an embedded database, whose URL says it.
    schema: str
    table: str

    def __str__(self) -> str:
        return ".".join(part for part in self if part)


@dataclass(frozen=True)
class Keys:
    primary: tuple[str, ...] = ()
    unique: tuple[tuple[str, ...], ...] = ()  # Without the primary key.
    not_null: frozenset[str] = frozenset()


def quoted(name: str, mark: str) -> str:
    return mark + name.replace(mark, mark * 2) + mark if mark else name


def find(wanted: str, names: Iterable[str]) -> str | None:
    """As it is written, or else in the one other case that exists."""
    near = {name for name in names if name.lower() == wanted.lower()}
    return wanted if wanted in near else near.pop() if len(near) == 1 else None


class Catalog:
    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        self.connection, self.dialect, self.facts = connection, dialect, connection.facts
        self.own_catalog = self.facts.catalog if self.facts.has_catalogs and not dialect.embedded else ""

    def quote(self, name: str) -> str:
        return quoted(name, self.facts.quote)

    def qualified(self, name: Name) -> str:
        return ".".join(self.quote(part) for part in name if part)

    def catalogs(self) -> list[str]:
        if self.dialect.embedded or not self.facts.has_catalogs:
            return []
        return [str(row[0]) for row in self.connection.metadata("catalogs")]

    def schemas(self) -> list[str]:
        return [str(row[0]) for row in self.connection.metadata("schemas")] if self.facts.has_schemas else []

    def tables(self, catalog: str = "", schema: str = "") -> dict[Name, bool]:
        """With whether each is a plain table of a user's, and no view."""
        found = {}
        for _, owner, table, kind, *_ in self.connection.metadata("tables", catalog or self.own_catalog, schema):
            name = Name(catalog or self.own_catalog, (owner or "") if self.facts.has_schemas else "", str(table))
            if "INDEX" not in str(kind) and schema in ("", name.schema):
                internal = name.schema.lower() in _SYSTEM_SCHEMAS or name.table.lower().startswith("_seaway")
                found[name] = kind in _TABLE_TYPES and not internal
        return found

    def columns(self, relation: str) -> list[Described]:
        return self.connection.describe(f"SELECT * FROM {relation} q WHERE 1 = 0")

    def has_rows(self, name: Name) -> bool:
        return bool(self.connection.query(f"SELECT 1 FROM {self.qualified(name)}", limit=1))

    def keys(self, name: Name) -> Keys:
        if self.dialect.name == "sqlite":
            return self._sqlite_keys(name.table)
        metadata = self.connection.metadata
        primary = tuple(str(r[3]) for r in sorted(metadata("primary key", *name), key=lambda r: int(r[4] or 0)))
        indexes: dict[str | None, list[str | None]] = defaultdict(list)
        for row in sorted(metadata("unique indexes", *name), key=lambda row: int(row[7] or 0)):
            indexes[row[5]].append(None if row[12] else row[8])  # A filtered index leaves other rows free.
        columns = [r for r in metadata("columns", *name) if r[2] == name.table and name.schema in ("", r[1])]
        return _keys(primary, indexes.values(), [str(row[3]) for row in columns if row[10] == "0"] + list(primary))

    def _sqlite_keys(self, table: str) -> Keys:
        """Its driver guesses keys from the text of CREATE TABLE."""
        query = self.connection.query
        columns = query('SELECT name, pk, "notnull" FROM pragma_table_xinfo(?) ORDER BY pk', table)
        primary = tuple(str(name) for name, place, _ in columns if place != "0")
        listed = query('SELECT name, origin FROM pragma_index_list(?) WHERE "unique" AND NOT partial', table)
        indexes = [
            [row[0] for row in query("SELECT name FROM pragma_index_info(?) ORDER BY seqno", str(index))]
            for index, _ in reversed(listed)
        ]
        # A primary key may hold NULL, unless it is the row id, which needs no index.
        row_id = () if any(origin == "pk" for _, origin in listed) else primary
        return _keys(primary, indexes, [*(str(name) for name, _, not_null in columns if not_null == "1"), *row_id])


def _keys(primary: tuple[str, ...], indexes: Iterable[list[str | None]], not_null: Iterable[str]) -> Keys:
    unique = [tuple(map(str, columns)) for columns in indexes if all(columns) and set(columns) != set(primary)]
    return Keys(primary, tuple(dict.fromkeys(unique)), frozenset(not_null))
