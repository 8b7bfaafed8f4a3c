"""Describes a source's tables from its system catalogs: one query for all of them, and one for their types."""

import contextlib
from collections.abc import Sequence
from typing import Any

from seaway.connectors.postgres import catalog_queries, sql
from seaway.connectors.postgres.catalog_queries import IS_BUILT_IN
from seaway.connectors.postgres.catalog_queries import LEAVES as LEAVES
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.descriptions import DIALECT as DIALECT
from seaway.connectors.postgres.descriptions import column_of, roots_of, table_from
from seaway.connectors.postgres.user_types import UserTypes
from seaway.errors import NeedsOperator
from seaway.model.base import digest
from seaway.model.tables import Column, TableSchema

_NUMERIC, _VARCHAR, _CHAR = 1700, 1043, 1042
_RETRIES = 2


def describe(connection: Connection, only: Sequence[TableSchema] | None = None) -> list[TableSchema]:
    query = catalog_queries.tables(connection.version, "true" if only is None else f"c.oid = ANY ({oids(only)})")
    query += " ORDER BY n.nspname, c.relname"
    for _ in range(_RETRIES if connection.is_reusable() else 0):
        with contextlib.suppress(NeedsOperator):  # Printing an expression fails if what it names was just dropped.
            return _tables(connection, query)
    return _tables(connection, query)


def describe_one(connection: Connection, table: TableSchema) -> TableSchema | None:
    """Inside a transaction."""
    describe = connection.prepared(catalog_queries.tables(connection.version, "c.oid = $1"), table.id)
    query = f"SET LOCAL plan_cache_mode = force_generic_plan; {describe}"
    return next(iter(_tables(connection, query)), None)


def _tables(connection: Connection, query: str) -> list[TableSchema]:
    entries = [entry for _, entry in connection.rows(query)]
    roots = {root for entry in entries for column in entry["columns"] or () for root in roots_of(column)}
    types = UserTypes.read(connection, roots)
    return [table_from(entry, types) for entry in entries]


def present(connection: Connection, table: TableSchema) -> TableSchema | None:
    return next(iter(describe(connection, [table])), None)


def version(connection: Connection) -> str:
    return digest(*connection.row(catalog_queries.VERSION))


def has_same_columns(connection: Connection, table: TableSchema) -> bool:
    """Whether its names mean what they did, now, whatever the transaction's snapshot. It stays locked."""
    if not connection.value(f"SELECT to_regclass({sql.literal(sql.name(table.namespace, table.name))})"):
        return False
    fields = connection.fields(f"SELECT * FROM {sql.own_rows(table)}")
    found = {(str(field.table_oid), field.table_column, field.name): str(field.type_code) for field in fields}
    return all(
        (type_code := found.get((table.id, column.id, column.name)))
        and (not column.built_in or column.log_type.startswith(f"{type_code}:"))
        for column in table.columns
    )


def result_columns(connection: Connection, fields: Sequence[Any]) -> list[Column]:
    """Of a query. Their `log_type` is the type that the server names in its description of the result."""
    if not fields:
        return []
    described = ", ".join(
        f"({place}, {f.type_code}, {_modifier(f)}, {f.table_oid or 0}, {f.table_column or 0})"
        for place, f in enumerate(fields)
    )
    # A column of a table keeps its domain and its length. A type such as `record` can only be read as text.
    rows = connection.rows(
        f"""SELECT CASE WHEN t.typtype = 'p' THEN 'text' ELSE format_type(t.oid, coalesce(a.atttypmod, modifier)) END,
            {IS_BUILT_IN}, coalesce(a.attndims, 0)
        FROM (VALUES {described}) f(place, type, modifier, relation, number)
        LEFT JOIN pg_attribute a ON a.attrelid = relation::oid AND a.attnum = number
        JOIN pg_type t ON t.oid = coalesce(a.atttypid, type::oid) ORDER BY place"""
    )
    return [
        column_of(native_type, str(field.type_code), built_in, dimensions).but(name=field.name)
        for field, (native_type, built_in, dimensions) in zip(fields, rows, strict=True)
    ]


def _modifier(field: Any) -> int:
    if field.type_code == _NUMERIC and 0 < (field.precision or 0) <= 1000:
        return int(field.precision << 16 | field.scale) + 4
    return int(field.internal_size) + 4 if field.type_code in (_VARCHAR, _CHAR) and field.internal_size > 0 else -1


def oids(tables: Sequence[TableSchema]) -> str:
    return "'{" + ",".join(str(int(table.id)) for table in tables) + "}'::oid[]"


def database_mark(connection: Connection) -> str:
    """Equal only on the same database of the same running server, by whatever address it is reached."""
    mark: str = connection.value(
        "SELECT pg_postmaster_start_time() || '/' || oid FROM pg_database WHERE datname = current_database()"
    )
    return mark
