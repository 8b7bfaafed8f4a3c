"""Compares tables' descriptions with Assert's rules."""

import json
from collections.abc import Iterator, Sequence

from seaway.connectors.assertion.options import CatalogRule, ColumnRule, Rules
from seaway.jobs.coercion import as_string
from seaway.model.datatypes import parse_type
from seaway.model.tables import Column, TableSchema

_Comparison = tuple[str, object, object]  # What it is, its value, and the rule's value, or None if any will do.


def differences(rules: Rules, tables: Sequence[TableSchema]) -> Iterator[str]:
    paths = sorted({table.path for table in tables})
    if rules.paths and set(rules.paths) != set(paths):
        yield f"the tables are {_short(paths)}, but table-names expects {_short(sorted(rules.paths))}"
    for entry in rules.tables:
        if entry.path not in paths:
            yield f"tables_configs has rules for {entry.path!r}, but the tables are {_short(paths)}"
    for table in tables:
        for catalog in filter(None, (entry.catalog for entry in rules.for_table(table.path))):
            for what, found, expected in _of_table(catalog, table):
                if expected is not None and found != expected:
                    yield f"{table.path} has {what} {_short(found)}, but catalog_table_rule expects {_short(expected)}"


def _of_table(rule: CatalogRule, table: TableSchema) -> Iterator[_Comparison]:
    if rule.identifier:
        yield "the path", table.path, rule.identifier.path
    if key := rule.primary_key:
        yield "the primary key", sorted(table.primary_key), None if key.columns is None else sorted(key.columns)
        yield "a primary key named", table.primary_key_name, key.name
    if rule.constraints:
        found = [
            (c.name, c.type, sorted((name, "DESC" if name in c.descending else "ASC") for name in c.columns))
            for c in table.constraints
        ]
        expected = [(c.name, c.type, sorted((part.name, part.order) for part in c.columns)) for c in rule.constraints]
        yield "the constraints", sorted(found), sorted(expected)
    if rule.columns:
        columns = {column.name: column for column in table.columns}
        yield "the columns", sorted(columns), sorted(column.name for column in rule.columns)
        for column_rule in rule.columns:
            if column := columns.get(column_rule.name):
                yield from _of_column(column_rule, column)


def _of_column(rule: ColumnRule, column: Column) -> Iterator[_Comparison]:
    whose = f"a column {column.name!r} with"
    yield f"{whose} type", str(column.data_type), None if rule.type is None else str(parse_type(rule.type))
    yield f"{whose} column_length", column.length, rule.length
    yield f"{whose} nullable", column.nullable, rule.nullable
    yield f"{whose} default_value", column.default and as_string(json.loads(column.default)), rule.default
    yield f"{whose} comment", column.comment, rule.comment


def _short(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 500 else f"{text[:500]}..."
