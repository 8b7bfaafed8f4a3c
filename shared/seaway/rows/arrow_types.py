"""Between Seaway's types and Arrow's."""

from typing import Any

import pyarrow as pa

from seaway.errors import BadInput
from seaway.model.datatypes import MAX_DECIMAL_DIGITS, DataType, Kind
from seaway.model.tables import Column, TableSchema, path_parts

_SIMPLE: dict[Kind, Any] = {
    Kind.NULL: pa.null(),
    Kind.BOOLEAN: pa.bool_(),
    Kind.INT8: pa.int8(),
    Kind.INT16: pa.int16(),
    Kind.INT32: pa.int32(),
    Kind.INT64: pa.int64(),
    Kind.FLOAT32: pa.float32(),
    Kind.FLOAT64: pa.float64(),
    Kind.DATE: pa.date32(),
    Kind.TIME: pa.time64("us"),
    Kind.TIMESTAMP: pa.timestamp("us"),
    Kind.INSTANT: pa.timestamp("us", "UTC"),
    Kind.BYTES: pa.binary(),
    Kind.TEXT: pa.string(),
}
_KINDS = {arrow: kind for kind, arrow in _SIMPLE.items()} | {
    pa.uint8(): Kind.INT16,
    pa.uint16(): Kind.INT32,
    pa.uint32(): Kind.INT64,
    pa.float16(): Kind.FLOAT32,
    pa.date64(): Kind.DATE,
    pa.large_string(): Kind.TEXT,
    pa.string_view(): Kind.TEXT,
    pa.large_binary(): Kind.BYTES,
    pa.binary_view(): Kind.BYTES,
}


def arrow_type(data_type: DataType) -> Any:
    items = [arrow_type(item) for item in data_type.items]
    match data_type.kind:
        case Kind.DECIMAL:
            return pa.decimal128(data_type.precision, data_type.scale)
        case Kind.ARRAY:
            return pa.list_(items[0])
        case Kind.MAP:
            return pa.map_(items[0], items[1])
        case Kind.ROW:
            return pa.struct(list(zip(data_type.names, items, strict=True)))
    return _SIMPLE[data_type.kind]


def data_type_of(arrow: Any) -> DataType:
    """The type to cast such an array to."""
    if arrow in _KINDS:
        return DataType(_KINDS[arrow])
    if arrow == pa.uint64():
        return DataType(Kind.DECIMAL, 20, 0)
    if pa.types.is_decimal(arrow):
        fits = 0 <= arrow.scale <= arrow.precision <= MAX_DECIMAL_DIGITS
        return DataType(Kind.DECIMAL, arrow.precision, arrow.scale) if fits else DataType(Kind.TEXT)
    if pa.types.is_timestamp(arrow):
        return DataType(Kind.INSTANT if arrow.tz else Kind.TIMESTAMP)
    if pa.types.is_time(arrow):
        return DataType(Kind.TIME)
    if pa.types.is_fixed_size_binary(arrow):
        return DataType(Kind.BYTES)
    if pa.types.is_dictionary(arrow):
        return data_type_of(arrow.value_type)
    if pa.types.is_map(arrow):
        return DataType(Kind.MAP, items=(data_type_of(arrow.key_type), data_type_of(arrow.item_type)))
    if pa.types.is_list(arrow) or pa.types.is_large_list(arrow) or pa.types.is_fixed_size_list(arrow):
        return DataType(Kind.ARRAY, items=(data_type_of(arrow.value_type),))
    if pa.types.is_struct(arrow):
        return DataType(Kind.ROW, items=tuple(data_type_of(f.type) for f in arrow), names=tuple(f.name for f in arrow))
    raise BadInput(f"Seaway has no type for Arrow's {arrow}.", "Leave the column out.")


def table_from_arrow(path: str, schema: pa.Schema, key: tuple[str, ...] = ()) -> TableSchema:
    columns = tuple(Column(name=field.name, type=str(data_type_of(field.type))) for field in schema)
    return TableSchema.model_validate(
        {"id": path, "columns": columns, "key": key, "primary_key": key, **path_parts(path)}
    )
