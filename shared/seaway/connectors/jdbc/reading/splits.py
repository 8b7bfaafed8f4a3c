"""Has the database cut a table into splits of similar size. A split's bounds are a condition in SQL."""

import itertools
import math
from collections.abc import Sequence

from seaway.connectors.jdbc.engine import Connection, SqlError
from seaway.connectors.jdbc.reading.reader import Reader, all_of
from seaway.model.progress import Split

MAX_SPLITS = 1000  # Each checkpoint lists those that are left.
_MAX_LITERAL = 400  # For the same reason.
_BYTES_PER_VALUE = 16

Bound = Sequence[str]  # A literal for each column.


def cut(connection: Connection, reader: Reader, split_rows: int, whole: bool, within: str = "") -> list[Split]:
    """The first and the last range are open-ended, and rows with a NULL in the columns have a split of their own."""
    reading, bounds = reader.reading, []
    columns = [reader.column(name) for name in reading.cut_by]
    nullable = [reader.column(name) for name in reading.cut_by if reader.table.column(name).nullable]
    filled = " AND ".join(f"{column} IS NOT NULL" for column in nullable)
    size = split_rows
    if columns and not whole:
        count = int(connection.query(reader.select(["COUNT(*)"], within, filled))[0][0] or 0)
        size = math.ceil(count / reading.split_count) if reading.split_count else split_rows
        size = max(size, math.ceil(count / MAX_SPLITS), 1)
        bounds = _bounds(connection, reader, size, math.ceil(count / size) - 1, all_of(within, filled))
    conditions = [""]
    if bounds:
        edges = itertools.pairwise([None, *bounds, None])
        conditions = [all_of(filled, between(columns, low, high, reader.dialect.embedded)) for low, high in edges]
        conditions += [" OR ".join(f"{column} IS NULL" for column in nullable)] if nullable else []
    estimate = size * len(reader.table.columns) * _BYTES_PER_VALUE
    return [
        Split(number=number, bounds=all_of(within, condition), estimated_bytes=estimate)
        for number, condition in enumerate(conditions)
    ]


def between(columns: Sequence[str], low: Bound | None, high: Bound | None, row_values: bool) -> str:
    """Above `low` and up to `high`. What they share is an equality, which lets an index reach the next column."""
    if low and high and len(columns) > 1 and low[0] == high[0]:
        return all_of(f"{columns[0]} = {low[0]}", between(columns[1:], low[1:], high[1:], row_values))
    return all_of(
        _beyond(columns, low, ">", ">", row_values) if low else "",
        _beyond(columns, high, "<", "<=", row_values) if high else "",
    )


def _beyond(columns: Sequence[str], bound: Bound, strict: str, last: str, row_values: bool) -> str:
    if len(columns) == 1:
        return f"{columns[0]} {last} {bound[0]}"
    leading = f"{columns[0]} {strict}= {bound[0]}"
    if row_values:
        return f"({', '.join(columns)}) {last} ({', '.join(bound)}) AND {leading}"
    return f"{leading} AND ({columns[0]} {strict} {bound[0]} OR {_beyond(columns[1:], bound[1:], strict, last, False)})"


def _bounds(connection: Connection, reader: Reader, size: int, most: int, within: str) -> list[Bound]:
    names = reader.reading.cut_by
    columns = [reader.column(name) for name in names]
    bounds: list[Bound] = []
    while len(bounds) < most:
        after = between(columns, bounds[-1] if bounds else None, None, reader.dialect.embedded)
        select = reader.select([reader.for_literal(column) for column in columns], within, after)
        try:
            rows = connection.query(
                f"{select} ORDER BY {', '.join(columns)} {reader.dialect.skip_rows.format(size - 1)}"
            )
        except SqlError as error:
            if error.is_transient or reader.dialect.embedded:
                raise
            return []  # It does not understand this SQL, so the table is read in one piece.
        bound = [reader.literal(name, str(text)) for name, text in zip(names, rows[0], strict=True)] if rows else []
        if not bound or bound in bounds[-1:] or not all(map(_is_usable, bound)):
            break
        bounds.append(bound)
    return bounds


def _is_usable(literal: str) -> bool:
    return len(literal) <= _MAX_LITERAL and "\0" not in literal and not literal.endswith(("NaN", "Infinity", "Inf"))
