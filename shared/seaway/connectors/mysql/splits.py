"""Has the source cut key ranges of similar size, in its own order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from seaway.connectors.mysql import cells, sql
from seaway.connectors.mysql.collations import charset_of
from seaway.connectors.mysql.column_kinds import INTEGERS, TEXTS, base_type, text_form
from seaway.connectors.mysql.table_kinds import key_index, parts_of
from seaway.model.base import Record
from seaway.model.progress import Split
from seaway.model.tables import Column, TableSchema

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

SPLIT_BYTES = 48 << 20
_MAX_SPLITS = 20_000
_SAMPLED_ROWS = 200
_ROW_OVERHEAD_BYTES = 20
_GUESSED_RESULT_BYTES = 16 << 20
_DENSE_SPAN = 2  # Keys that span at most this many numbers per row are cut by arithmetic, without a scan.

Key = list[str]  # As literals.


class Bounds(Record):
    form: int = 1
    where: str = ""
    exact: bool = False  # The whole table, at a known place in the log.


def has_key_ranges(table: TableSchema) -> bool:
    return key_index(table) is not None and table.key_is_enforced


def whole_split(table: TableSchema, exact: bool) -> Split:
    size = table.estimated_rows * (_ROW_OVERHEAD_BYTES + 16 * len(table.columns))
    guess = _GUESSED_RESULT_BYTES if table.reading else 0
    return Split(number=0, bounds=Bounds(exact=exact).model_dump_json(), estimated_bytes=size or guess)


def key_ranges(connection: Connection, table: TableSchema, split_rows: int | None) -> list[Split]:
    """The first and the last are open, so no row falls outside."""
    index = key_index(table)
    # An index on a prefix has no order of whole keys, and one on a SET serves no range.
    if index is None or index.details or any(base_type(table.column(c).native_type) == "set" for c in table.key):
        return [whole_split(table, exact=False)]
    order = _Order([(table.column(part.column), part.descending) for part in parts_of(index)])
    sampled, row_bytes = _sample(connection, table)
    step = max(split_rows or SPLIT_BYTES // row_bytes, table.estimated_rows // _MAX_SPLITS, 1)
    if sampled < min(_SAMPLED_ROWS, step + 1):
        return [Split(number=0, bounds=Bounds().model_dump_json(), estimated_bytes=sampled * row_bytes)]
    source = f"{sql.table_name(table)} FORCE INDEX ({sql.name(index.name)})"
    cuts = _even_cuts(connection, table, order, step) or _counted_cuts(connection, source, order, step)
    rows = step if cuts else min(max(table.estimated_rows, sampled), step)
    splits = []
    for number, (low, high) in enumerate(zip([None, *cuts], [*cuts, None], strict=True)):
        sides = [order.beyond(key, is_after) for key, is_after in ((low, True), (high, False)) if key]
        bounds = Bounds(where=" AND ".join(sides)).model_dump_json()
        splits.append(Split(number=number, bounds=bounds, estimated_bytes=rows * row_bytes))
    return splits


class _Order:
    def __init__(self, parts: Sequence[tuple[Column, bool]]) -> None:
        self.columns = [column for column, _ in parts]
        self.descending = [descending for _, descending in parts]
        self.clause = ", ".join(sql.name(column.name) + " DESC" * descending for column, descending in parts)

    def cells(self) -> str:
        return ", ".join(map(_bound_cell, self.columns))

    def key_of(self, row: Sequence[str | bytes | int]) -> Key:
        return [_bound(column, value) for column, value in zip(self.columns, row, strict=True)]

    def beyond(self, key: Key, is_after: bool) -> str:
        """From the key on, or else before it. A comparison of rows would not use the index."""
        terms, equal = [], ""
        for column, descending, value in zip(self.columns, self.descending, key, strict=True):
            terms.append(equal + _compared(column, is_after != descending, value))
            equal += f"{sql.name(column.name)} = {value} AND "
        return "(" + " OR ".join([*terms, *[equal.removesuffix(" AND ")] * is_after]) + ")"


def _compared(column: Column, is_greater: bool, value: str) -> str:
    name = sql.name(column.name)
    if base_type(column.native_type) != "enum":
        return f"{name} {'>' if is_greater else '<'} {value}"
    # The index serves only equalities on an ENUM.
    numbers = range(int(value) + 1, len(column.labels) + 1) if is_greater else range(int(value))
    return f"{name} IN ({sql.literals(numbers)})" if numbers else "FALSE"


def _bound_cell(column: Column) -> str:
    base = base_type(column.native_type)
    if base == "enum":  # It is in the order of its numbers.
        return f"CAST({sql.name(column.name)} AS UNSIGNED)"
    return f"HEX({sql.name(column.name)})" if base in TEXTS and column.collation else cells.selected(column)


def _bound(column: Column, value: str | bytes | int) -> str:
    if isinstance(value, int):
        return str(value)
    if base_type(column.native_type) in TEXTS and column.collation:  # Not every character survives UTF-8.
        return f"_{charset_of(column.collation)} X'{value!s}' COLLATE {column.collation}"
    return cells.comparable(column, text_form(column.native_type, value))


def _sample(connection: Connection, table: TableSchema) -> tuple[int, int]:
    """How many rows were measured, and their mean size. The server's statistics may be long out of date."""
    lengths = " + ".join(f"COALESCE(LENGTH({sql.name(column.name)}), 0)" for column in table.carried)
    count, mean = connection.row(
        f"SELECT COUNT(*), AVG(size) FROM (SELECT {lengths} size FROM {sql.table_name(table)} LIMIT {_SAMPLED_ROWS}) s"
    )
    return count, math.ceil(float(mean or 0)) + _ROW_OVERHEAD_BYTES


def _even_cuts(connection: Connection, table: TableSchema, order: _Order, step: int) -> list[Key]:
    column, *others = order.columns
    if others or order.descending[0] or base_type(column.native_type) not in INTEGERS:
        return []
    name = sql.name(column.name)
    low, high = connection.row(f"SELECT MIN({name}), MAX({name}) FROM {sql.table_name(table)}")
    if low is None or high - low > _DENSE_SPAN * table.estimated_rows:
        return []
    count = (high - low) // step + 1
    return [[str(low + (high - low + 1) * number // count)] for number in range(1, count)]


def _counted_cuts(connection: Connection, source: str, order: _Order, step: int) -> list[Key]:
    cuts: list[Key] = []
    while len(cuts) < _MAX_SPLITS:
        where = sql.where(order.beyond(key, True) for key in cuts[-1:])
        row = connection.row(f"SELECT {order.cells()} FROM {source}{where} ORDER BY {order.clause} LIMIT {step}, 1")
        if row is None or order.key_of(row) in cuts[-1:]:
            break
        cuts.append(order.key_of(row))
    return cuts
