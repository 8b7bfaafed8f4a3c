"""Turns an entry of the options into a table with a `Reading`, by asking the server about its query."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from seaway.connectors.postgres import catalog, sql, user_sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.reading import Reading
from seaway.connectors.postgres.source_options import TableEntry
from seaway.errors import BadInput, NeedsOperator
from seaway.model.base import digest
from seaway.model.datatypes import FLOATS, INTEGERS, Kind
from seaway.model.tables import Column, TableSchema

_NUMBERS = (*INTEGERS, *FLOATS, Kind.DECIMAL)
_MOMENTS = (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT)
_NUMBER = r"-?\d+(\.\d+)?([eE][+-]?\d{1,3})?"


@contextlib.contextmanager
def trying(connection: Connection, reading: Reading, what: str) -> Iterator[None]:
    """A read-only transaction in which the server's objections are the user's mistakes."""
    connection.run(f"BEGIN READ ONLY; {reading.settings}")
    try:
        yield
    except NeedsOperator as error:
        raise BadInput(f"{what} cannot be read. {error.cause}", "Correct the SQL, or grant what it needs.") from None
    connection.run("ROLLBACK")


def described(
    connection: Connection, entry: TableEntry, where: str, named: TableSchema | None, known: Sequence[TableSchema]
) -> TableSchema:
    """`named` is the table that `table_path` gives, and `known` every table of the database."""
    query = user_sql.one_statement(entry.query) if entry.query else _whole(named)
    where = user_sql.one_statement(where, "where_condition") if where.strip() else ""
    if where and not user_sql.is_only_a_filter(where):
        query, where = f"SELECT * FROM ({query}) tmp {where}", ""
    filters = (where[len("where") :],) if where else ()
    reading = Reading(head=query, filters=filters, row_security=bool(entry.query or (named and named.reading)))
    with trying(connection, reading, named.full_name if named else "The query"):
        fields = connection.fields(reading.statement("*"))
        select, base = _plain_select(connection, query, known)
        connection.run("SET LOCAL search_path = ''")
        columns = catalog.result_columns(connection, fields)
    if twice := [c.name for place, c in enumerate(columns) if any(c.name == d.name for d in columns[:place])]:
        raise BadInput(f"The query has two columns named {twice[0]!r}.", "Name them apart with AS.")
    if not columns:
        raise BadInput("The query has no column.", "Select at least one.")
    origins = {field.table_oid for field in fields}
    owner = named or base or next((t for f in fields for t in known if t.id == str(f.table_oid)), None)
    table = TableSchema(id="", name="default", columns=tuple(columns), database=connection.database)
    table = table.but(**owner.model_dump(include={"namespace", "name", "comment"})) if owner else table
    outputs: dict[str, str] = {}
    if select and base and origins <= {None, int(base.id)}:
        outputs = {c.name: f.name for f in reversed(fields) for c in base.columns if c.id == f.table_column}
        required = {outputs.get(column.name) for column in base.columns if not column.nullable}
        table = _with_keys(table, base, outputs).but(
            columns=tuple(column.but(nullable=column.name not in required) for column in columns),
            estimated_rows=base.estimated_rows,
            key_is_enforced=True,
        )
        reading = reading.but(head=select.head, where=select.where, order=select.order, base=base)
    if named and named.key and not (base and base.id == named.id and table.key):
        declared = _with_keys(table, named, {column.name: column.name for column in columns})
        table = declared.but(key_is_enforced=False) if declared.key else table
    reading = _with_cursor(_with_partitions(reading, entry, table), entry.cursor_column, table, outputs)
    version = digest(reading.model_dump_json(exclude={"base"}), base and base.version, shape(columns))
    return table.but(id="q" + digest(table.path), version=version, reading=_slim(reading).model_dump_json())


def shape(columns: Sequence[Column]) -> list[tuple[str, str]]:
    return [(column.name, column.native_type) for column in columns]


def describes(fields: Sequence[Any], table: TableSchema) -> bool:
    """Whether a result still has the built-in types, which are read in their binary form."""
    return len(fields) == len(table.columns) and all(
        str(field.type_code) == column.log_type.partition(":")[0]
        for field, column in zip(fields, table.columns, strict=True)
        if column.built_in
    )


def relations_in_use(connection: Connection, condition: str = "true") -> list[str]:
    """The tables, `pg_class c`, that this transaction has read or planned to."""
    rows = connection.rows(
        f"""SELECT DISTINCT n.nspname || '.' || c.relname
        FROM pg_catalog.pg_locks l, pg_catalog.pg_class c, pg_catalog.pg_namespace n
        WHERE l.pid = pg_backend_pid() AND c.oid = l.relation AND n.oid = c.relnamespace
          AND c.relkind IN ('r', 'p', 'm') AND n.nspname <> 'pg_catalog' AND {condition}"""
    )
    return [name for (name,) in rows]


def _whole(table: TableSchema | None) -> str:
    assert table
    source = sql.name(table.namespace, table.name) if table.reading else sql.own_rows(table)
    return f"SELECT {sql.names(column.name for column in table.columns)} FROM {source}"


def _plain_select(
    connection: Connection, query: str, known: Sequence[TableSchema]
) -> tuple[user_sql.OneTableSelect | None, TableSchema | None]:
    """Only if each row of the result is made from one row of one table."""
    if not (select := user_sql.one_table_select(query)):
        return None, None
    connection.run("SAVEPOINT plain")
    try:
        # Only such a query can lock its rows. Preparing it locks none.
        oid = connection.value(
            f"""PREPARE seaway_plain AS {query}\nFOR KEY SHARE; DEALLOCATE seaway_plain;
            SELECT oid::text FROM pg_catalog.pg_class WHERE oid = to_regclass({sql.literal(select.table)})
              AND has_table_privilege(oid, 'SELECT')
              AND CASE relkind WHEN 'p' THEN {not select.only} WHEN 'r' THEN {select.only} OR NOT relhassubclass END"""
        )
    except NeedsOperator:
        oid = None
    connection.run("ROLLBACK TO plain")
    return select, next((table for table in known if table.id == oid), None)


def _with_keys(table: TableSchema, origin: TableSchema, outputs: dict[str, str]) -> TableSchema:
    def mapped(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(outputs[name] for name in names) if outputs.keys() >= set(names) else ()

    return table.but(
        key=mapped(origin.key),
        primary_key=mapped(origin.primary_key),
        constraints=tuple(c.but(columns=names) for c in origin.constraints if (names := mapped(c.columns))),
    )


def _with_partitions(reading: Reading, entry: TableEntry, table: TableSchema) -> Reading:
    if not entry.partition_column:
        return reading
    column = _ordered(_find(table, entry.partition_column), "partition_column")
    kind, filters = column.data_type.kind, list(reading.filters)
    for sign, bound in ((">=", entry.lower_bound.strip()), ("<=", entry.upper_bound.strip())):
        is_number = re.fullmatch(_NUMBER, bound) is not None
        if bound and kind in _NUMBERS and not is_number:
            raise BadInput(f"The partition bound {bound[:80]!r} is not a number.", f"Give a value of {column.name}.")
        if bound and kind in (*_NUMBERS, *_MOMENTS):
            moment = f"to_timestamp({bound} / 1000.0)" if is_number else sql.literal(bound)
            filters.append(f"{sql.name(column.name)} {sign} {bound if kind in _NUMBERS else moment}")
    return reading.but(partition_column=column.name, partition_count=entry.partition_num, filters=tuple(filters))


def _with_cursor(reading: Reading, name: str, table: TableSchema, outputs: dict[str, str]) -> Reading:
    if not name:
        return reading
    stored = {output: column for column, output in outputs.items()}
    in_result = any(column.name in (name, name.lower()) for column in table.columns)
    column = _ordered(_find(reading.base if reading.base and not in_result else table, name), "cursor_column")
    if reading.base and in_result and column.name not in stored:  # It is computed, so only the result has it.
        whole = f"{reading.head}{sql.where([reading.where])} {reading.order}"
        return reading.but(head=whole, where="", order="", base=None, cursor=column.name)
    return reading.but(cursor=stored.get(column.name, column.name) if in_result else column.name)


def _find(table: TableSchema, name: str) -> Column:
    """As in SQL, a name that is not quoted may be written in capitals."""
    names = {column.name for column in table.columns}
    return table.column(next((n for n in (name, name.strip('"'), name.lower()) if n in names), name))


def _ordered(column: Column, option: str) -> Column:
    is_text = re.match(r"(text|character|bpchar|uuid)[^[]*$", column.native_type)
    if not is_text and column.data_type.kind not in (*_NUMBERS, *_MOMENTS):
        raise BadInput(
            f"The {option} {column.name} is of type {column.native_type}.", "Choose a number, text, date or timestamp."
        )
    return column


def _slim(reading: Reading) -> Reading:
    if (base := reading.base) is None:
        return reading
    kept = tuple(column for column in base.columns if column.name in (*base.key, reading.cursor))
    return reading.but(base=base.but(columns=kept, constraints=(), comment="", details=""))
