"""Derives Avro schemas from records, so that a message is described once."""

import re
import types
import typing
from enum import StrEnum
from typing import Any

from pydantic_core import to_jsonable_python

from seaway.model.base import Record

_PRIMITIVES = {str: "string", int: "long", float: "double", bool: "boolean", bytes: "bytes", type(None): "null"}


def avro_schema(record: type[Record]) -> dict[str, Any]:
    schema: dict[str, Any] = _avro_type(record, set())
    return schema


def schema_file_name(record: type[Record]) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", record.__name__).lower() + ".avsc"


def _avro_type(annotation: Any, defined: set[type]) -> Any:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        # Null goes first, because a union's default must be of its first type.
        return [_avro_type(a, defined) for a in sorted(arguments, key=lambda a: a is not type(None))]
    if origin is tuple:
        return {"type": "array", "items": _avro_type(arguments[0], defined)}
    if origin is dict:
        return {"type": "map", "values": _avro_type(arguments[1], defined)}
    if issubclass(annotation, StrEnum):
        return "string"  # A new symbol in an Avro enum would break existing readers.
    if issubclass(annotation, Record):
        return _avro_record(annotation, defined)
    return _PRIMITIVES[annotation]


def _avro_record(record: type[Record], defined: set[type]) -> Any:
    name = f"seaway.{record.__name__}"
    if record in defined:
        return name
    defined.add(record)
    fields = []
    for field_name, info in record.model_fields.items():
        field = {"name": field_name, "type": _avro_type(info.annotation, defined)}
        if not info.is_required():
            field["default"] = to_jsonable_python(info.default)
        if isinstance(info.annotation, type) and issubclass(info.annotation, StrEnum):
            field["doc"] = "One of: " + ", ".join(info.annotation) + "."
        elif info.description:
            field["doc"] = info.description
        fields.append(field)
    summary = {"doc": " ".join(record.__doc__.split())} if record.__doc__ else {}
    return {"type": "record", "name": name, **summary, "fields": fields}
