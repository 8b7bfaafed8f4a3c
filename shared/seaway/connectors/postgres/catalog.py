"""Describes a source's tables from its system catalogs, all in one query."""

import re
from collections.abc import Sequence
from typing import Any

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.reading import Reading
from seaway.model.base import digest
from seaway.model.datatypes import FLOATS, INTEGERS, MAX_DECIMAL_DIGITS, Kind
from seaway.model.tables import Column, Constraint, TableSchema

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
_ARRAY_ITEMS = (Kind.BOOLEAN, *INTEGERS, *FLOATS)
_NUMERIC, _VARCHAR, _CHAR = 1700, 1043, 1042
_IS_BUILT_IN = "t.oid < 10000 AND t.typsend <> 0 AND t.typtype <> 'p' AND t.typname !~ '^_?(reg|aclitem)'"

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
SELECT c.oid::text, current_database(), n.nspname, c.relname, c.relkind, c.relreplident,
    (SELECT json_agg(json_build_array(
            a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), a.atttypid || ':' || a.atttypmod,
            {_IS_BUILT_IN}, NOT a.attnotnull,
            CASE WHEN a.attgenerated <> '' THEN pg_get_expr(d.adbin, d.adrelid) END, a.attndims
        ) ORDER BY a.attnum)
     FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
     LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
     WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
    {_INDEX_COLUMNS.format("i.indisprimary")},
    {_INDEX_COLUMNS.format(_IS_IDENTITY)},
    (SELECT json_agg(json_build_array(x.relname, (
            SELECT array_agg(a.attname ORDER BY k.place)
            FROM unnest(i.indkey) WITH ORDINALITY k(attnum, place), pg_attribute a
            WHERE k.place <= i.indnkeyatts AND a.attrelid = c.oid AND a.attnum = k.attnum
        )) ORDER BY x.oid)
     FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid
     WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid AND i.indimmediate AND NOT i.indisprimary
       AND i.indpred IS NULL AND i.indexprs IS NULL),
    leaves.estimated_rows, CASE WHEN c.relkind = 'p' THEN leaves.files END
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
    LATERAL (
        SELECT coalesce(sum(greatest(l.reltuples, 0)), 0)::bigint estimated_rows,
            string_agg(l.oid || ':' || l.relfilenode || l.relreplident::text, ',' ORDER BY l.oid) files
        FROM {LEAVES} l
    ) leaves
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND c.relpersistence <> 't'
  AND n.nspname NOT IN ('information_schema', '_seaway') AND n.nspname !~ '^pg_'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
"""


def describe(connection: Connection, only: Sequence[TableSchema] | None = None) -> list[TableSchema]:
    restriction = "" if only is None else f"AND c.oid = ANY ({oids(only)})"
    return [_table(*row) for row in connection.rows(f"{_TABLES} {restriction} ORDER BY 3, 4")]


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
            {_IS_BUILT_IN}, coalesce(a.attndims, 0)
        FROM (VALUES {described}) f(place, type, modifier, relation, number)
        LEFT JOIN pg_attribute a ON a.attrelid = relation::oid AND a.attnum = number
        JOIN pg_type t ON t.oid = coalesce(a.atttypid, type::oid) ORDER BY place"""
    )
    return [
        _column(0, field.name, native_type, str(field.type_code), built_in, True, None, dimensions)
        for field, (native_type, built_in, dimensions) in zip(fields, rows, strict=True)
    ]


def _modifier(field: Any) -> int:
    if field.type_code == _NUMERIC and 0 < (field.precision or 0) <= 1000:
        return int(field.precision << 16 | field.scale) + 4
    return int(field.internal_size) + 4 if field.type_code in (_VARCHAR, _CHAR) and field.internal_size > 0 else -1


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
    kind: str,
    identity: str,
    raw_columns: list[list[Any]] | None,
    primary_key: list[str] | None,
    key: list[str] | None,
    unique_keys: list[list[Any]] | None,
    estimated_rows: int,
    partitions: str | None,
) -> TableSchema:
    columns = tuple(_column(*raw) for raw in raw_columns or ())
    generated = {column.name for column in columns if column.expression}
    usable_key = tuple(key) if key and not generated.intersection(key) else ()
    shape = [(column.id, column.name, column.log_type, column.expression) for column in columns]
    table = TableSchema(
        id=oid,
        database=database,
        namespace=namespace,
        name=name,
        columns=columns,
        key=usable_key,
        key_is_enforced=True,
        primary_key=tuple(primary_key or ()),
        full_images=identity == "f",
        constraints=tuple(Constraint(name=n, type="UNIQUE_KEY", columns=tuple(c)) for n, c in unique_keys or ()),
        partitioned=kind == "p",
        # The log does not show what happens to a partition as a whole, so that counts as a change of schema.
        version=digest(namespace, name, shape, usable_key, identity == "f", partitions),
        estimated_rows=estimated_rows,
    )
    if kind in ("r", "p"):
        return table
    reading = Reading(head=f"SELECT {sql.names(c.name for c in columns)} FROM {sql.name(namespace, name)}")
    return table.but(reading=reading.model_dump_json())


def _column(
    number: int,
    name: str,
    native_type: str,
    log_type: str,
    built_in: bool,
    nullable: bool,
    expression: str | None,
    dimensions: int,
) -> Column:
    decimal = re.fullmatch(r"numeric\((\d+),(\d+)\)", native_type)
    spelling = str(_KINDS.get(re.sub(r"\(\d+\)", "", native_type), Kind.TEXT))
    item = re.sub(r"\(\d+\)", "", native_type).removesuffix("[]")
    is_plain = _KINDS.get(item) in _ARRAY_ITEMS or item in ("text", "character varying")
    if native_type.endswith("[]") and dimensions <= 1 and is_plain:
        spelling = f"array<{_KINDS.get(item, Kind.TEXT)}>"
    length = re.fullmatch(r"character(?: varying)?\((\d+)\)", native_type)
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
        length=int(length[1]) if length else 0,
    )


def database_mark(connection: Connection) -> str:
    """Equal only on the same database of the same running server, by whatever address it is reached."""
    mark: str = connection.value(
        "SELECT pg_postmaster_start_time() || '/' || oid FROM pg_database WHERE datname = current_database()"
    )
    return mark
