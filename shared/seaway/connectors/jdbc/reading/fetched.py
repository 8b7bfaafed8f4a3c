"""From what Spark has read to a table's own types, exactly or not at all."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from seaway.connectors.jdbc.types import TEMPORAL
from seaway.errors import TableFault
from seaway.model.datatypes import INTEGERS, Kind
from seaway.model.tables import Column, TableSchema
from seaway.rows.arrow_types import arrow_type
from seaway.rows.typed import typed

_FIX = "Correct the value, or convert the column in a `query`, for example to text."


def converted(table: TableSchema, names: Sequence[str], batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    columns = [table.column(name) for name in names]
    for batch in batches:
        if batch.num_columns > len(columns) and len(misfits := batch.column(len(columns)).drop_null()):
            place, _, value = misfits[0].as_py().partition(" ")
            column = table.columns[int(place)]
            raise TableFault(f"{table.full_name}.{column.name} holds {value}, which is no {column.type}.", _FIX)
        arrays = [_converted(batch.column(place), column, table) for place, column in enumerate(columns)]
        yield pa.RecordBatch.from_arrays(arrays, list(names))


def _converted(values: Any, column: Column, table: TableSchema) -> Any:
    kind = column.data_type.kind
    if kind in INTEGERS:
        return values.cast(arrow_type(column.data_type))
    if column.unbounded or kind not in (*TEMPORAL, Kind.DECIMAL):
        return values
    with contextlib.suppress(TableFault):
        return typed(values, column, table)
    try:
        return typed(_respelt(values, kind), column, table)
    except TableFault as fault:
        raise TableFault(fault.cause, _FIX) from None


def _respelt(values: Any, kind: Kind) -> Any:
    """Drops what Arrow does not read and what says nothing: zeros after the microseconds, or a date's midnight."""
    if kind is Kind.DATE:
        return pc.replace_substring_regex(values, r"[ T]00:00(:00(\.0*)?)?$", "")
    return pc.replace_substring_regex(values, r"(:\d\d\.\d{6})0+\b| ([+-]\d\d:\d\d)$", r"\1\2")
