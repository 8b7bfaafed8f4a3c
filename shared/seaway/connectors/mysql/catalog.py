"""Describes a server's tables from information_schema, all in one round trip."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.catalog_gaps import Gaps, mysql_expression
from seaway.connectors.mysql.column_kinds import make_column, text_form, unescaped
from seaway.connectors.mysql.table_kinds import Part, id_parts, make_foreign_key, make_index, make_table, table_id
from seaway.errors import Transient
from seaway.model.tables import Column, Constraint, TableSchema

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

SYSTEM_DATABASES = ("mysql", "information_schema", "performance_schema", "sys", "_seaway")
_STORED = ("BASE TABLE", "SYSTEM VERSIONED")
_ATTEMPTS = 5
_SKIPPED_FOR_DDL = 1684
_CONSTANT = re.compile(r"(?s)'((?:[^'\\]|''|\\.)*)'|-?[\d.]+(?:e[-+]?\d+)?|[bx]'\w*'")

Rows = list[Any]


def is_own(database: str, name: str) -> bool:
    """Whether the server or Seaway keeps the table for itself."""
    return database in SYSTEM_DATABASES or name.startswith("_seaway")


def describe(
    connection: Connection, only: Sequence[TableSchema] | None = None, databases: Sequence[str] = ()
) -> list[TableSchema]:
    """The tables with the ids of `only`, or else the users' tables in these databases, or else in all. No views."""
    if only is not None:
        return _describe(connection, [id_parts(table.id) for table in only], ()) if only else []
    return [table for table in _describe(connection, (), databases) if not is_own(table.database, table.name)]


def described(connection: Connection, database: str, name: str) -> TableSchema | None:
    return next(iter(_describe(connection, [(database, name)], ())), None)


def _describe(connection: Connection, ids: Sequence[tuple[str, str]], databases: Sequence[str]) -> list[TableSchema]:
    statements = _statements(connection.is_mariadb, sorted({i[0] for i in ids}) or databases, [i[1] for i in ids])
    wanted, odd_before = set(ids), set[tuple[str, str]]()
    for _ in range(_ATTEMPTS):
        results = connection.results("; ".join(f"{statement}; SHOW WARNINGS" for statement in statements))
        # MariaDB leaves out a table that it could not open just then, which must not pass for a dropped one.
        warnings = [(code, text) for rows in results[1::2] for _, code, text in rows]
        if any(code == _SKIPPED_FOR_DDL or isinstance(connection.failure(code, t), Transient) for code, t in warnings):
            continue
        tables, columns, *others = (_by_table(rows, wanted) for rows in results[::2])
        odd = tables.keys() ^ columns.keys()  # Being renamed, unless it lasts: the user may read none of its columns.
        if odd <= odd_before:
            stored = sorted(key for key in columns.keys() - odd if tables[key][0][0] in _STORED)
            return [_table(Gaps(connection, *k), tables[k][0], columns[k], *(o[k] for o in others)) for k in stored]
        odd_before = odd
    raise Transient("Tables were being altered each time that they were looked up.")


def _statements(is_mariadb: bool, databases: Sequence[str], names: Sequence[str]) -> list[str]:
    def of(view: str, columns: str, rest: str = "", schema: str = "table_schema") -> str:
        inside = _among(schema, databases) or f"{schema} NOT IN ({sql.literals(SYSTEM_DATABASES)})"
        where = sql.where([inside, _among("table_name", names)])
        return f"SELECT {schema}, table_name, {columns} FROM information_schema.{view}{where} {rest}"

    column = "column_name, column_type, collation_name, is_nullable, column_default, extra, generation_expression"
    part = "index_name, non_unique, index_type, column_name, sub_part, collation"
    parent = "constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name"
    statements = [
        of("tables", "table_type, engine, table_collation, create_options, table_comment, table_rows"),
        of("columns", f"{column}, column_comment, {'NULL' if is_mariadb else 'srs_id'}", "ORDER BY ordinal_position"),
        of("statistics", f"{part}, {'NULL' if is_mariadb else 'expression'}", "ORDER BY seq_in_index"),
        of("key_column_usage", parent, "AND referenced_table_name IS NOT NULL ORDER BY ordinal_position"),
        of("referential_constraints", "constraint_name, delete_rule, update_rule", schema="constraint_schema"),
    ]
    return statements + [of("check_constraints", "check_clause", schema="constraint_schema")] * is_mariadb


def _among(column: str, values: Sequence[str]) -> str:
    """Only an equality spares MariaDB a look at every table."""
    if len(values) == 1:
        return f"{column} = {sql.literal(values[0])}"
    return f"{column} IN ({sql.literals(values)})" if values else ""


def _by_table(rows: Rows, wanted: set[tuple[str, str]]) -> dict[tuple[str, str], Rows]:
    found = defaultdict(list)
    for row in rows:
        if not wanted or row[:2] in wanted:
            found[row[:2]].append([cell.decode() if isinstance(cell, bytes) else cell for cell in row[2:]])
    return found


def _by_name(rows: Rows) -> dict[str, Rows]:
    found = defaultdict(list)
    for name, *rest in rows:
        found[name].append(rest)
    return found


def _table(
    gaps: Gaps, row: Rows, columns: Rows, indexes: Rows, references: Rows, rules: Rows, checks: Sequence[Any] = ()
) -> TableSchema:
    kind, engine, collation, options, comment, estimated_rows = row
    constraints = [_index(name, parts, engine) for name, parts in _by_name(indexes).items()]
    known_rules = {name: pair for name, *pair in rules}
    for name, pairs in _by_name(references).items():
        own, databases, tables, theirs = zip(*pairs, strict=True)
        on_delete, on_update = known_rules.get(name) or gaps.rules(name)
        constraints.append(make_foreign_key(name, own, table_id(databases[0], tables[0]), theirs, on_delete, on_update))
    clauses = {clause for (clause,) in checks}
    return make_table(
        gaps.database,
        gaps.name,
        [_column(gaps, clauses, *column) for column in columns],
        constraints,
        flavour=gaps.flavour,
        collation=collation or "",
        engine=engine or "",
        partitioned="partitioned" in (options or ""),
        system_versioned=kind == "SYSTEM VERSIONED",
        comment=comment or "",
        estimated_rows=estimated_rows or 0,
    )


def _index(name: str, rows: Rows, engine: str) -> Constraint:
    non_unique, method = rows[0][:2]
    is_special = method in ("FULLTEXT", "SPATIAL", "VECTOR") or (method == "HASH" and engine != "MEMORY")
    parts = [
        Part(column or "", 0 if is_special else length or 0, order == "D", mysql_expression(expression or ""))
        for _, _, column, length, order, expression in rows
    ]
    return make_index(name, parts, not non_unique, method.lower() if is_special else "")


def _column(gaps: Gaps, checks: set[str], name: str, column_type: str, collation: str | None, *rest: Any) -> Column:
    nullable, default, extra, expression, comment, srid = rest
    if gaps.flavour == "mariadb":
        default = None if default == "NULL" else default
        constant = _CONSTANT.fullmatch(default or "")
        is_constant, computed = bool(constant), "" if constant else gaps.mariadb_expression(name, default or "")
        default = unescaped(constant[1]) if constant and constant[1] is not None else default
        expression = gaps.mariadb_expression(name, expression or "")
    else:
        is_constant = default is not None and "DEFAULT_GENERATED" not in extra
        computed, expression = "" if is_constant else mysql_expression(default or ""), mysql_expression(expression)
    on_update = re.search(r"on update ([^\s,]+)", extra)
    labels = gaps.labels(name, column_type, collation or "")
    return make_column(
        name,
        column_type,
        collation or "",
        nullable == "YES",
        labels=labels,
        unsure_labels=labels is None,
        default=text_form(column_type, gaps.default(name, column_type, default)) if is_constant else None,
        default_expression=computed,
        on_update=on_update[1] if on_update else "",
        auto_increment="auto_increment" in extra,
        invisible="INVISIBLE" in extra,
        expression=expression or None,
        stored="STORED" in extra,
        srid=srid,
        is_json=column_type == "longtext" and f"json_valid({sql.name(name)})" in checks,
        comment=comment,
    )
