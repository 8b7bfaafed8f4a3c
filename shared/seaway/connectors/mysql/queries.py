"""Describes a view or a user's query by its result."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.column_kinds import TEXTS, as_details, base_type, make_column
from seaway.connectors.mysql.failures import AFTER_DDL, Refused, Rejected
from seaway.connectors.mysql.reading import Reading
from seaway.connectors.mysql.table_kinds import table_id
from seaway.connectors.protocols import schema_changed
from seaway.errors import BadInput
from seaway.model.base import digest
from seaway.model.tables import Column, TableSchema

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

# By the protocol's numbers for types.
_INTEGERS = {1: "tinyint", 2: "smallint", 9: "mediumint", 3: "int", 8: "bigint"}
_TIMES = {7: "timestamp", 11: "time", 12: "datetime"}
_PLAIN = {4: "float", 5: "double", 10: "date", 13: "year", 14: "date", 245: "json", 255: "geometry"}
_DECIMALS, _NULL, _BIT = (0, 246), 6, 16
_UNSIGNED, _BINARY_CHARSET = 32, 63
_LONGEST_SHORT_STRING = 255
_LIMIT = re.compile(r"(?i)\blimit\s+\d+(\s*(,|offset)\s*\d+)?$")


@contextlib.contextmanager
def blaming(connection: Connection, table: TableSchema) -> Iterator[None]:
    """Inside, an error concerns this table, and one that comes of DDL says so."""
    try:
        with connection.blaming(table.full_name):
            yield
    except Rejected as error:
        if error.code in AFTER_DDL:
            raise schema_changed(table, error.detail) from None
        raise


@contextlib.contextmanager
def trying(subject: str) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise BadInput(f"{subject} cannot be read: {error.detail}.", "Correct the SQL, or grant the right.") from None


def bare(text: str) -> str:
    """A user's SQL, fit to stand inside another statement."""
    return text.strip().rstrip("; \t\r\n")


def view_named(connection: Connection, path: str, home: str) -> TableSchema | None:
    """Without its columns."""
    database, name = path.split(".", 1) if "." in path else (home, path)
    found = name and connection.rows(
        f"SELECT 1 FROM information_schema.tables WHERE {sql.about(database, name)} AND table_type = 'VIEW'"
    )
    return TableSchema(id=table_id(database, name), database=database, name=name, columns=()) if found else None


def described(connection: Connection, query: str, named: TableSchema | None, home: str) -> TableSchema:
    """Unless `named` gives its name and key, it is called after the first table that it selects from."""
    with trying(named.full_name if named else "The query"):
        columns = result_columns(connection, query)
    database, name = (named.database, named.name) if named else _origin(connection, query) or (home, "default")
    key = named.key if named and {column.name for column in columns}.issuperset(named.key) else ()
    return TableSchema(
        id=table_id(database, name),
        database=database,
        name=name,
        columns=tuple(column.but(nullable=column.name not in key) for column in columns),
        key=key,
        primary_key=key,
        version=shape(columns),
        reading=Reading(query=query).model_dump_json(),
        details=as_details(flavour=connection.flavour),
    )


def _origin(connection: Connection, query: str) -> tuple[str, str] | None:
    """Inside brackets, a query would no longer tell."""
    try:
        connection.run(_LIMIT.sub("", query) + "\nLIMIT 0")
    except Refused:
        return None
    fields = connection.raw._result.fields
    return next(((field.db.decode(), field.org_table) for field in fields if field.db and field.org_table), None)


def result_columns(connection: Connection, query: str) -> list[Column]:
    connection.run(f"SELECT * FROM ({query}\n) tmp LIMIT 0")
    types = [(field.name, _native_type(field)) for field in connection.raw._result.fields]
    return [make_column(name, kind, "utf8mb4_bin" if base_type(kind) in TEXTS else "") for name, kind in types]


def shape(columns: Sequence[Column]) -> str:
    return digest([(column.name, column.native_type) for column in columns])


def _native_type(field: Any) -> str:
    code, unsigned = field.type_code, bool(field.flags & _UNSIGNED)
    if code in _INTEGERS:
        return _INTEGERS[code] + " unsigned" * unsigned
    if code in _TIMES:
        return f"{_TIMES[code]}({min(field.scale, 6)})" if field.scale else _TIMES[code]
    if code in _DECIMALS:
        digits = field.length - bool(field.scale) - (not unsigned)
        return f"decimal({min(max(digits, field.scale, 1), 65)},{field.scale})"
    if code == _BIT:
        return f"bit({field.length})"
    if code in _PLAIN:
        return _PLAIN[code]
    if field.charsetnr == _BINARY_CHARSET and code != _NULL:
        return f"varbinary({field.length or 1})" if field.length <= _LONGEST_SHORT_STRING else "longblob"
    return f"varchar({field.length // 4 or 1})" if field.length // 4 <= _LONGEST_SHORT_STRING else "longtext"
