"""Between columns and Avro's schemas."""

import re
from collections.abc import Sequence
from typing import Any

from seaway.errors import BadInput
from seaway.model.datatypes import MAX_DECIMAL_DIGITS, DataType, Kind
from seaway.model.tables import Column

BARE_NAME = "SeaTunnelRecord"
_PLAIN = {Kind.NULL: "null", Kind.BOOLEAN: "boolean", Kind.INT8: "int", Kind.INT16: "int", Kind.INT32: "int"}
_PLAIN |= {Kind.INT64: "long", Kind.FLOAT32: "float", Kind.FLOAT64: "double", Kind.BYTES: "bytes", Kind.TEXT: "string"}
_LOGICAL = {"date": Kind.DATE, "time": Kind.TIME, "local-timestamp": Kind.TIMESTAMP, "timestamp": Kind.INSTANT}


def avro_name(name: str) -> str:
    return re.sub(r"^(?=\d)|^$|[^A-Za-z0-9_]", "_", name)


def row_type(columns: Sequence[Column]) -> DataType:
    items = tuple(DataType(Kind.TEXT) if column.unbounded else column.data_type for column in columns)
    return DataType(Kind.ROW, items=items, names=tuple(column.name for column in columns))


def schema_of(data_type: DataType, name: str, nullable: bool, in_millis: bool) -> Any:
    """`in_millis` is for timestamps without a zone, as SeaTunnel has them."""

    def inner(item: DataType, suffix: str) -> Any:
        found = schema_of(item, f"{name}_{suffix}", nullable, in_millis)
        return ["null", found] if nullable and found != "null" else found

    kind = data_type.kind
    if kind is Kind.ROW:
        names = [avro_name(field) for field in data_type.names]
        if twice := [field for field in names if names.count(field) > 1]:
            raise BadInput(f"Two columns would both be {twice[0]} in Avro.", "Rename one with FieldRename.")
        fields = [{"name": n, "type": inner(item, n)} for n, item in zip(names, data_type.items, strict=True)]
        return {"type": "record", "name": name, "fields": [f | ({"default": None} if nullable else {}) for f in fields]}
    if kind is Kind.MAP and data_type.items[0].kind is not Kind.TEXT:
        raise BadInput(f"Avro has no {data_type}: the keys of its maps are strings.", "Use json, or cast the column.")
    if kind in (Kind.ARRAY, Kind.MAP):
        return {"type": str(kind), "items" if kind is Kind.ARRAY else "values": inner(data_type.items[-1], "item")}
    if kind is Kind.DECIMAL:
        return {"type": "bytes", "logicalType": "decimal", "precision": data_type.precision, "scale": data_type.scale}
    if kind is Kind.DATE:
        return {"type": "int", "logicalType": "date"}
    if logical := next((word for word, other in _LOGICAL.items() if other is kind), None):
        return {
            "type": "long",
            "logicalType": f"{logical}-{'millis' if in_millis and kind is Kind.TIMESTAMP else 'micros'}",
        }
    return _PLAIN[kind]


def type_of(schema: Any) -> DataType:
    """What has no type of its own here is text."""
    if isinstance(schema, list):
        choices = [choice for choice in schema if choice != "null"]
        return type_of(choices[0]) if len(choices) == 1 else DataType(Kind.TEXT)
    schema = schema if isinstance(schema, dict) else {"type": schema}
    name, logical = schema["type"], schema.get("logicalType", "")
    if logical == "decimal":
        fits = schema["precision"] <= MAX_DECIMAL_DIGITS
        return DataType(Kind.DECIMAL, schema["precision"], schema.get("scale", 0)) if fits else DataType(Kind.TEXT)
    if kind := _LOGICAL.get(re.sub("-(millis|micros)$", "", logical)):
        return DataType(kind)
    if name == "record":
        fields = schema["fields"]
        return DataType(
            Kind.ROW, items=tuple(type_of(f["type"]) for f in fields), names=tuple(f["name"] for f in fields)
        )
    if name == "array":
        return DataType(Kind.ARRAY, items=(type_of(schema["items"]),))
    if name == "map":
        return DataType(Kind.MAP, items=(DataType(Kind.TEXT), type_of(schema["values"])))
    if not isinstance(name, str):
        return type_of(name)
    return DataType(({word: kind for kind, word in _PLAIN.items()} | {"fixed": Kind.BYTES}).get(name, Kind.TEXT))
