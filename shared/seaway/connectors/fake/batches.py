"""The rows of one of FakeSource's splits."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import take
from seaway.changes.changelog import KindedRows, record_batch
from seaway.connectors.fake.options import FakeTable, FixedRow
from seaway.connectors.fake.random_values import RandomValues
from seaway.connectors.fake.sizes import vectors_of
from seaway.errors import BadInput
from seaway.model.datatypes import Kind
from seaway.model.tables import Column, TableSchema
from seaway.rows.kinds import RowKind

_NOW = ("CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP")


def random_batches(
    table: TableSchema, options: FakeTable, sizes: Iterator[int], seed: Sequence[int], now: datetime
) -> Iterator[pa.RecordBatch]:
    random, vectors, defaults = RandomValues(options, seed, now.year), vectors_of(options), default_values(table, now)

    def values(column: Column, count: int) -> Any:
        if column.name in defaults:
            return take(defaults[column.name], np.zeros(count, np.int64))
        if column.name in vectors:
            return random.vectors(vectors[column.name], count)
        return random.array(column.data_type, count, column.length)

    names = [column.name for column in table.columns]
    for count in sizes:
        yield pa.RecordBatch.from_arrays([values(column, count) for column in table.columns], names)


def fixed_batch(table: TableSchema, rows: Sequence[FixedRow], now: datetime) -> pa.RecordBatch:
    columns = {
        column.name: _constants([row.fields[place] if place < len(row.fields) else None for row in rows], column, now)
        for place, column in enumerate(table.columns)
    }
    kinds = np.array([RowKind[row.kind] for row in rows], np.uint8)
    return record_batch(KindedRows(columns, kinds, np.arange(len(rows))), table.changelog)


def default_values(table: TableSchema, now: datetime) -> dict[str, Any]:
    return {
        column.name: _constants([json.loads(column.default)], column, now, "defaultValue")
        for column in table.columns
        if column.default is not None
    }


def _constants(values: list[Any], column: Column, now: datetime, what: str = "") -> Any:
    from seaway.values.errors import Misfit
    from seaway.values.json_read import from_python

    current = {
        Kind.DATE: now.date().isoformat(),
        Kind.TIME: now.time().isoformat(),
        Kind.TIMESTAMP: now.replace(tzinfo=None).isoformat(),
        Kind.INSTANT: now.astimezone(UTC).isoformat(),
    }.get(column.data_type.kind)
    if current is not None:
        values = [current if str(value).upper() in _NOW else value for value in values]
    try:
        return from_python(values, column.data_type)
    except Misfit as misfit:
        raise BadInput(
            f"FakeSource, column {column.name!r}, {what or f'row {misfit.row + 1}'}: {misfit.reason}.",
            "Correct the value or the type.",
        ) from None
