"""Turns a column's text into Arrow's own type for it, exactly or not at all."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Text, numpy_mask, take, text_between, text_bytes
from seaway.errors import TableFault
from seaway.model.tables import Column, Kind, TableSchema

_MAX_DECIMAL_DIGITS = 38  # What Spark and most other readers can hold.
_TYPES: dict[Kind, Any] = {
    Kind.INT16: pa.int16(),
    Kind.INT32: pa.int32(),
    Kind.INT64: pa.int64(),
    Kind.FLOAT32: pa.float32(),
    Kind.FLOAT64: pa.float64(),
    Kind.DATE: pa.date32(),
    Kind.TIMESTAMP: pa.timestamp("us"),
    Kind.INSTANT: pa.timestamp("us", "UTC"),
}


def typed(values: Text, column: Column, table: TableSchema) -> Any:
    if column.kind is Kind.BOOLEAN:
        return pc.starts_with(values, "t")
    if column.kind is Kind.BYTES:
        return _from_hex(values)
    arrow_type = _TYPES.get(column.kind)
    if column.kind is Kind.DECIMAL and (column.scale or 0) <= (column.precision or 0) <= _MAX_DECIMAL_DIGITS:
        arrow_type = pa.decimal128(column.precision or 0, column.scale or 0)
    if arrow_type is None:
        return values
    try:
        return values.cast(arrow_type)
    except pa.ArrowInvalid:
        misfit = _first_misfit(values, arrow_type)
        raise TableFault(
            f"{table.full_name}.{column.name} holds {misfit!r}, which a {arrow_type} cannot hold.",
            "Correct the value and run `seaway resync`, or run the job anew with the sink option values_as_text.",
        ) from None


def _from_hex(values: Text) -> Any:
    digits = pc.utf8_slice_codeunits(values, 2).fill_null("")
    offsets = np.frombuffer(digits.buffers()[1], np.int32)[: len(digits) + 1]
    decoded = text_between(bytes.fromhex(text_bytes(digits).decode()), offsets // 2).view(pa.binary())
    return take(decoded, np.arange(len(values)), numpy_mask(values.is_valid()))


def _first_misfit(values: Text, arrow_type: Any) -> str:
    while len(values) > 1:
        half = len(values) // 2
        try:
            values[:half].cast(arrow_type)
            values = values[half:]
        except pa.ArrowInvalid:
            values = values[:half]
    return str(values[0].as_py())
