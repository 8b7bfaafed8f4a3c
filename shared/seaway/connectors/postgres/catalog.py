"""Describes a source's tables from its system catalogs, all in one query."""

import re
from collections.abc import Sequence
from typing import Any

from seaway.connectors.postgres.connection import Connection
from seaway.model.base import digest
from seaway.model.datatypes import MAX_DECIMAL_DIGITS, Kind
from seaway.model.tables import Column, TableSchema

DIALECT = "postgresql"

_KINDS = {
    "boolean": Kind.BOOLEAN,
    "smallint": Kind.INT16,
    "integer": Kind.INT32,
    "bigint": Kind.INT64,
    "real": Kind.FLOAT32,
    "double precision": Kind.FLOAT64,
    "date": Kind.DATE,
    "time without time zone": Kind.TIME,
    "timestamp without time zone": Kind.TIMESTAMP,
    "timestamp with time zone": Kind.INSTANT,
    "bytea": Kind.BYTES,
}

# The table itself, or each of its partitions that holds rows. Reading pg_inherits takes no lock.
LEAVES = """(
    WITH RECURSIVE tree(id) AS (
        SELECT c.oid UNION ALL SELECT inhrelid FROM pg_inherits, tree WHERE inhparent = id AND c.relkind = 'p'
    ) SELECT l.* FROM tree JOIN pg_class l ON l.oid = id WHERE l.relkind <> 'p'
)"""

_INDEX_COLUMNS = """(
    SELECT array_agg(a.attname::text ORDER BY k.place)
    FROM pg_index i, unnest(i.indkey) WITH ORDINALITY k(attnum, place), pg_attribute a
    WHERE i.indrelid = c.oid AND i.indisvalid AND k.place <= i.indnkeyatts
      AND a.attrelid = c.oid AND a.attnum = k.attnum AND {}
)"""
_IS_IDENTITY = "i.indimmediate AND CASE c.relreplident WHEN 'i' THEN i.indisreplident ELSE i.indisprimary END"

_TABLES = f"""
SELECT c.oid::text, current_database(), n.nspname, c.relname, c.relkind = 'p', c.relreplident,
    (SELECT json_agg(json_build_array(
            a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), a.atttypid || ':' || a.atttypmod,
            t.oid < 10000 AND t.typsend <> 0 AND t.typname !~ '^_?(reg|aclitem)', NOT a.attnotnull,
            CASE WHEN a.attgenerated <> '' THEN pg_get_expr(d.adbin, d.adrelid) END
        ) ORDER BY a.attnum)
     FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
     LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
     WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
    {_INDEX_COLUMNS.format("i.indisprimary")},
    {_INDEX_COLUMNS.format(_IS_IDENTITY)},
    leaves.estimated_rows, CASE WHEN c.relkind = 'p' THEN leaves.files END
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
    LATERAL (
        SELECT coalesce(sum(greatest(l.reltuples, 0)), 0)::bigint estimated_rows,
            string_agg(l.oid || ':' || l.relfilenode || l.relreplident::text, ',' ORDER BY l.oid) files
        FROM {LEAVES} l
    ) leaves
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relpersistence <> 't'
  AND n.nspname NOT IN ('information_schema', '_seaway') AND n.nspname !~ '^pg_'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
"""


def describe(connection: Connection, only: Sequence[TableSchema] | None = None) -> list[TableSchema]:
    restriction = "" if only is None else f"AND c.oid = ANY ({oids(only)})"
    return [_table(*row) for row in connection.rows(f"{_TABLES} {restriction} ORDER BY 3, 4")]


def oids(tables: Sequence[TableSchema]) -> str:
    return "'{" + ",".join(str(int(table.id)) for table in tables) + "}'::oid[]"


def differences(connection: Connection, tables: Sequence[TableSchema]) -> list[str | None]:
    """For each table, what has changed since it was described."""
    current = {table.id: table for table in describe(connection, tables)}
    return [_difference(table, current.get(table.id)) for table in tables]


def _difference(before: TableSchema, now: TableSchema | None) -> str | None:
    if now is None:
        return "it was dropped"
    if now.version == before.version:
        return None
    if now.full_name != before.full_name:
        return f"it was renamed to {now.full_name}"
    old, new = ({(c.id, c.name, c.log_type, c.expression): c.name for c in t.columns} for t in (before, now))
    if changed := sorted({(old | new)[column] for column in old.keys() ^ new.keys()}):
        return f"its columns changed ({', '.join(changed)})"
    if (now.key, now.full_images) != (before.key, before.full_images):
        return "its key or replica identity changed"
    return "a partition was added, removed, truncated or rewritten"


def _table(
    oid: str,
    database: str,
    namespace: str,
    name: str,
    partitioned: bool,
    identity: str,
    raw_columns: list[list[Any]] | None,
    primary_key: list[str] | None,
    key: list[str] | None,
    estimated_rows: int,
    partitions: str | None,
) -> TableSchema:
    columns = tuple(_column(*raw) for raw in raw_columns or ())
    generated = {column.name for column in columns if column.expression}
    usable_key = tuple(key) if key and not generated.intersection(key) else ()
    shape = [(column.id, column.name, column.log_type, column.expression) for column in columns]
    return TableSchema(
        id=oid,
        database=database,
        namespace=namespace,
        name=name,
        columns=columns,
        key=usable_key,
        key_is_enforced=True,
        primary_key=tuple(primary_key or ()),
        full_images=identity == "f",
        partitioned=partitioned,
        # The log does not show what happens to a partition as a whole, so that counts as a change of schema.
        version=digest(namespace, name, shape, usable_key, identity == "f", partitions),
        estimated_rows=estimated_rows,
    )


def _column(
    number: int, name: str, native_type: str, log_type: str, built_in: bool, nullable: bool, expression: str | None
) -> Column:
    decimal = re.fullmatch(r"numeric\((\d+),(\d+)\)", native_type)
    spelling = str(_KINDS.get(re.sub(r"\(\d+\)", "", native_type), Kind.TEXT))
    fits = decimal is not None and int(decimal[2]) <= int(decimal[1]) <= MAX_DECIMAL_DIGITS
    unbounded = not fits and re.fullmatch(r"numeric(\(.*\))?", native_type) is not None
    return Column(
        id=number,
        name=name,
        type=f"decimal({decimal[1]},{decimal[2]})" if decimal and fits else "decimal(38,18)" if unbounded else spelling,
        unbounded=unbounded,
        dialect=DIALECT,
        native_type=native_type,
        log_type=log_type,
        built_in=built_in,
        nullable=nullable,
        expression=expression,
    )


def database_mark(connection: Connection) -> str:
    """Equal only on the same database of the same running server, by whatever address it is reached."""
    mark: str = connection.value(
        "SELECT pg_postmaster_start_time() || '/' || oid FROM pg_database WHERE datname = current_database()"
    )
    return mark
