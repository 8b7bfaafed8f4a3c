"""Between Seaway's tables and Iceberg's schemas."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
from pyiceberg import types
from pyiceberg.partitioning import PARTITION_FIELD_ID_START, PartitionField, PartitionSpec
from pyiceberg.schema import Schema, sanitize_column_names
from pyiceberg.transforms import parse_transform

from seaway.connectors.type_overrides import overridden
from seaway.errors import BadInput
from seaway.model.datatypes import FLOATS, DataType, Kind, parse_type
from seaway.model.tables import Column, TableSchema
from seaway.rows.arrow_types import arrow_type

_PLAIN: dict[Kind, Any] = {
    Kind.NULL: types.StringType(),
    Kind.INT8: types.IntegerType(),
    Kind.INT16: types.IntegerType(),
    Kind.INT32: types.IntegerType(),
    Kind.INT64: types.LongType(),
    Kind.BOOLEAN: types.BooleanType(),
    Kind.FLOAT32: types.FloatType(),
    Kind.FLOAT64: types.DoubleType(),
    Kind.DATE: types.DateType(),
    Kind.TIME: types.TimeType(),
    Kind.TIMESTAMP: types.TimestampType(),
    Kind.INSTANT: types.TimestamptzType(),
    Kind.BYTES: types.BinaryType(),
    Kind.TEXT: types.StringType(),
}
_KINDS = {type(found): kind for kind, found in _PLAIN.items()} | {
    types.UUIDType: Kind.TEXT,
    types.FixedType: Kind.BYTES,
}
_PARTITION = re.compile(r"\s*(?:(\w+)\s*\(\s*([^,()]+?)\s*(?:,\s*([^,()]+?)\s*)?\)|([^,()]+?))\s*(?:,|$)")


def type_of(found: Any) -> DataType:
    if isinstance(found, types.DecimalType):
        return DataType(Kind.DECIMAL, found.precision, found.scale)
    if parts := _parts(found):
        kind = Kind.ROW if isinstance(found, types.StructType) else Kind.ARRAY if len(parts) == 1 else Kind.MAP
        names = tuple(part.name for part in parts) if kind is Kind.ROW else ()
        return DataType(kind, items=tuple(type_of(part.field_type) for part in parts), names=names)
    if type(found) not in _KINDS:
        raise BadInput(f"Seaway has no type for Iceberg's {found}.", "Leave the column out.")
    return DataType(_KINDS[type(found)])


def column_of(field: types.NestedField) -> Column:
    kind = str(type_of(field.field_type))
    return Column(name=field.name, type=kind, id=field.field_id, nullable=not field.required, comment=field.doc or "")


def wanted_type(column: Column, table: TableSchema, overrides: Mapping[str, str]) -> DataType:
    return parse_type(overridden(overrides, table, column) or ("string" if column.unbounded else column.type))


def new_field(name: str, data_type: DataType, ids: Iterator[int], required: bool = False) -> types.NestedField:
    number, kind = next(ids), data_type.kind
    parts = [new_field(n, item, ids) for n, item in zip(data_type.names or "kv", data_type.items, strict=False)]
    inner = [value for part in parts for value in (part.field_id, part.field_type)]
    if kind is Kind.DECIMAL:
        found: Any = types.DecimalType(data_type.precision, data_type.scale)
    elif kind in (Kind.ARRAY, Kind.MAP):
        found = (types.ListType if kind is Kind.ARRAY else types.MapType)(*inner, False)  # type: ignore[arg-type,call-arg]
    else:
        found = types.StructType(*parts) if kind is Kind.ROW else _PLAIN[kind]
    return types.NestedField(number, name, found, required)


def as_promoted(field: types.NestedField, data_type: DataType) -> types.NestedField | None:
    """The same field, if Iceberg can give it that type without a rewrite."""
    wanted = new_field("", data_type, itertools.count(1)).field_type
    old, new = type_of(field.field_type), type_of(wanted)
    if old == new:
        return field
    grows = old.kind is new.kind is Kind.DECIMAL and old.scale == new.scale and old.precision < new.precision
    is_wider = grows or (old.kind, new.kind) in ((Kind.INT32, Kind.INT64), FLOATS)
    return field.model_copy(update={"field_type": wanted}) if is_wider else None


def schema_of(fields: Sequence[types.NestedField], key: Sequence[str]) -> Schema:
    """Iceberg takes only required values of plain types, and no floats, as identifiers."""
    chosen = [f for name in key for f in fields if f.name == name and f.required and f.field_type.is_primitive]
    is_usable = len(chosen) == len(key) and not any(type_of(f.field_type).kind in FLOATS for f in chosen)
    return Schema(*fields, identifier_field_ids=[f.field_id for f in chosen] if is_usable else [])


def partition_spec(text: str, schema: Schema, label: str) -> PartitionSpec:
    fields, fix = [], "Write keys such as region, days(at), bucket(id, 16) or truncate(code, 2)."
    if "".join(match[0] for match in _PARTITION.finditer(text)).strip() != text.strip():
        raise BadInput("iceberg.table.partition-keys is malformed.", fix)
    for number, (word, first, second, plain) in enumerate(_PARTITION.findall(text), PARTITION_FIELD_ID_START):
        name, width = (second, first) if first.isdigit() else (first or plain, second)
        word, field = (
            word.lower().removesuffix("s") or "identity",
            next((f for f in schema.fields if f.name == name), None),
        )
        if field is None:
            raise BadInput(f"{label} has no column {name!r} to partition by.", fix)
        is_sized = word in ("bucket", "truncate") and width.isdigit() and int(width) > 0
        if not is_sized and (width or word not in ("identity", "year", "month", "day", "hour")):
            raise BadInput(f"There is no partition transform {word}({name}, {width}).", fix)
        if not (transform := parse_transform(f"{word}[{width}]" if width else word)).can_transform(field.field_type):
            raise BadInput(f"{label}.{name} is a {field.field_type}, which {word} does not take.", fix)
        fields.append(PartitionField(field.field_id, number, transform, name if plain else f"{name}_{word}"))
    return PartitionSpec(*fields)


def file_schema(schema: Schema) -> pa.Schema:
    """With the ids by which readers find the columns."""
    return pa.schema(map(_arrow_field, sanitize_column_names(schema).fields))


def _arrow_field(field: types.NestedField) -> Any:
    found, parts = field.field_type, [_arrow_field(part) for part in _parts(field.field_type)]
    if isinstance(found, types.UUIDType | types.FixedType):
        arrow: Any = pa.uuid() if isinstance(found, types.UUIDType) else pa.binary(len(found))
    elif isinstance(found, types.ListType | types.MapType):
        arrow = pa.list_(*parts) if len(parts) == 1 else pa.map_(*parts)
    else:
        arrow = pa.struct(parts) if parts else arrow_type(type_of(found))
    return pa.field(field.name, arrow, not field.required, {"PARQUET:field_id": str(field.field_id)})


def _parts(found: Any) -> Sequence[types.NestedField]:
    if isinstance(found, types.MapType):
        return [found.key_field, found.value_field]
    return [found.element_field] if isinstance(found, types.ListType) else getattr(found, "fields", ())
