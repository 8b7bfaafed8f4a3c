"""Which of a source's indexes a created table gets, and in what form. `table` has the target's names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from seaway.connectors.mysql.column_kinds import details_of
from seaway.connectors.postgres import sql
from seaway.connectors.postgres.details import NATIVE_INDEX, IndexDetails
from seaway.connectors.postgres.writing.column_types import is_native
from seaway.connectors.postgres.writing.mysql_types import is_from_mysql
from seaway.connectors.postgres.writing.target import Target
from seaway.connectors.relational.uniqueness import is_declared, still_holds
from seaway.model.base import digest
from seaway.model.datatypes import Kind
from seaway.model.tables import Column, Constraint, TableSchema

_LONGEST_ENTRY_BYTES = 2600  # A B-tree refuses a row whose entry is much longer.
_FIXED_BYTES = 40
_WORD = re.compile(r'"((?:[^"]|"")*)"|(\w+)')
_INDEXES = ("UNIQUE_KEY", "INDEX_KEY", NATIVE_INDEX)


@dataclass(frozen=True)
class IndexPlan:
    names: tuple[str, ...]  # The best first.
    body: str  # What follows the table's name, or ADD for a constraint.
    mark: str  # Lasts through a change of names.
    unique: bool = False
    columns: tuple[str, ...] = ()  # Of a plain B-tree.
    is_constraint: bool = False
    extensions: tuple[str, ...] = ()
    is_demanded: bool = False  # The job has declared it, so rows that break it are an error.


def key_plan(target: Target, table: TableSchema, primary: bool) -> IndexPlan:
    key = table.primary_key if primary else table.key
    mark = digest("key", primary, table.key == table.primary_key, _numbers(target, key))[:8]
    if primary:
        given = table.primary_key_name if is_native(table.column(key[0])) else ""
        return IndexPlan((given, f"{target.name.name}_pkey"), f"({sql.names(key)})", mark, True, key)
    own = next((c for c in table.constraints if c.type == "UNIQUE_KEY" and c.columns == key), None)
    return IndexPlan(_names(target, table, own) if own else (), f"({sql.names(key)})", mark, True, key)


def plan_indexes(target: Target, table: TableSchema) -> list[IndexPlan]:
    """Without those that the keys make needless."""
    return list({plan.mark: plan for plan in _plans(target, table)}.values())


def _plans(target: Target, table: TableSchema) -> Iterator[IndexPlan]:
    for index in table.constraints:
        if index.type not in _INDEXES or not target.columns.keys() >= set(index.columns):
            continue
        columns, names = [table.column(name) for name in index.columns], _names(target, table, index)
        is_true = still_holds(table, index)
        unique = index.type == "UNIQUE_KEY" and is_true
        if index.details and all(map(is_native, columns)) and not any(map(is_from_mysql, table.columns)):
            details = IndexDetails.of(index.details)
            if _is_named_as_on_source(index, details) and (is_true or not details.constraint):
                body, unique = (
                    details.constraint or details.definition,
                    is_true and (details.unique or bool(details.constraint)),
                )
                yield IndexPlan(
                    names, body, digest(unique, body)[:8], unique, (), bool(details.constraint), details.extensions
                )
                continue
        is_special = index.type == NATIVE_INDEX or details_of(index).get("kind", "") not in ("", "hash")
        if is_special or not columns or index.columns in (table.key, table.primary_key):
            continue
        numbers = _numbers(target, index.columns)
        if sum(map(_most_bytes, columns)) > _LONGEST_ENTRY_BYTES:
            yield IndexPlan(names, f"USING hash ({sql.name(index.columns[0])})", digest("hash", numbers[0])[:8])
            continue
        body = f"({', '.join(sql.name(name) + ' DESC' * (name in index.descending) for name in index.columns)})"
        mark = digest(unique, numbers, _numbers(target, index.descending))[:8]
        yield IndexPlan(names, body, mark, unique, index.columns, is_demanded=is_declared(table))


def _is_named_as_on_source(index: Constraint, details: IndexDetails) -> bool:
    """A transform does not rename columns inside a definition."""
    words = {
        word.replace('""', '"') for pair in _WORD.findall(details.constraint or details.definition) for word in pair
    }
    return words.issuperset(index.columns)


def _names(target: Target, table: TableSchema, index: Constraint) -> tuple[str, ...]:
    """Only in PostgreSQL is a name unique in its whole schema."""
    prefixed = f"{target.name.name}_{index.name}"
    return (index.name, prefixed) if any(map(is_native, table.columns)) else (prefixed,)


def _numbers(target: Target, columns: Sequence[str]) -> list[int]:
    return [target.columns[name].number for name in columns]


def _most_bytes(column: Column) -> int:
    """Of a value that another kind of database has indexed."""
    if is_native(column) or not column.dialect or column.data_type.kind not in (Kind.TEXT, Kind.BYTES):
        return _FIXED_BYTES
    if column.length:
        return column.length * (4 if column.data_type.kind is Kind.TEXT else 1)
    if column.native_type.startswith(("text", "blob", "medium", "long", "json")):
        return _LONGEST_ENTRY_BYTES + 1
    return 4 * 255 if column.native_type.startswith(("tiny", "enum", "set")) else _FIXED_BYTES
