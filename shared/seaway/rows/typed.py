"""Turns a column's text into Arrow's own type for it, exactly or not at all."""

from typing import Any

import pyarrow as pa

from seaway.changes.arrays import Text, text_between
from seaway.errors import BadValue
from seaway.model.datatypes import Kind
from seaway.model.tables import Column, TableSchema
from seaway.rows.arrow_types import arrow_type
from seaway.rows.text_form import array_items
from seaway.values.columns import constant, contents, only, pc, valid
from seaway.values.errors import Misfit
from seaway.values.from_text import from_text


def typed(values: Any, column: Column, table: TableSchema) -> Any:
    data_type = column.data_type
    if values.type != pa.string() or data_type.kind is Kind.TEXT:
        return values
    if data_type.kind is Kind.BYTES:
        return _from_hex(values)
    wanted = arrow_type(data_type)
    try:
        # Arrow's own cast wraps a number around that has too many digits.
        if data_type.kind is Kind.DECIMAL:
            return from_text(values, data_type).or_misfit(values)
        return _cast(values, wanted)
    except (pa.ArrowInvalid, Misfit) as error:
        misfit = error.value if isinstance(error, Misfit) else _first_misfit(values, wanted)
        raise BadValue(
            f"{table.full_name}.{column.name} holds {misfit[:200]!r}, which a {data_type} cannot hold.",
            "Correct the value, or pass the column on untouched to a database, or to files with values_as_text.",
        ) from None


def typed_batch(batch: pa.RecordBatch, table: TableSchema) -> pa.RecordBatch:
    columns = {column.name: column for column in table.columns}
    arrays = [
        typed(batch[name], columns[name], table) if name in columns else batch[name] for name in batch.schema.names
    ]
    return pa.RecordBatch.from_arrays(arrays, batch.schema.names)


def _cast(values: Text, wanted: Any) -> Any:
    if pa.types.is_boolean(wanted):
        return pc.starts_with(values, "t")
    if pa.types.is_list(wanted):
        items = array_items(values)
        elements = _cast(items.values, wanted.value_type)
        return pa.Array.from_buffers(wanted, len(items), items.buffers()[:2], offset=items.offset, children=[elements])
    if pa.types.is_time(wanted):  # Arrow reads a time only as part of a timestamp.
        return pc.utf8_replace_slice(values, 0, 0, "1970-01-01 ").cast(pa.timestamp("us")).cast(wanted)
    return values.cast(wanted)


def _from_hex(values: Text) -> Any:
    digits, offsets = contents(pc.coalesce(pc.utf8_slice_codeunits(values, 2), constant("")))
    decoded = text_between(bytes.fromhex(str(digits.data, "utf-8")), offsets // 2)
    return only(decoded.view(pa.binary()), valid(values))


def _first_misfit(values: Text, wanted: Any) -> str:
    while len(values) > 1:
        half = len(values) // 2
        try:
            _cast(values[:half], wanted)
            values = values[half:]
        except pa.ArrowInvalid:
            values = values[:half]
    return str(values[0].as_py())
