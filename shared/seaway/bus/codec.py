"""Avro single-object encoding: two marker bytes, the writer schema's fingerprint, the body."""

import functools
import io
import json
from collections.abc import Iterator
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any, TypeVar

import fastavro
from fastavro.schema import fingerprint, to_parsing_canonical_form

from seaway.bus.avro_schemas import avro_schema
from seaway.bus.union_hints import hinter
from seaway.model.base import Message

MARKER = b"\xc3\x01"
_HEADER_BYTES = 10

M = TypeVar("M", bound=Message)


class Undecodable(ValueError):
    """The bytes are not one of the expected messages."""


def encode(message: Message) -> bytes:
    header, schema = _current(type(message))
    out = io.BytesIO()
    out.write(header)
    fields, hint = message.model_dump(), hinter(type(message))
    fastavro.schemaless_writer(out, schema, hint(fields) if hint else fields)
    return out.getvalue()


def decode(data: bytes, *expected: type[M]) -> M:
    kind, fields = decode_fields(data, *expected)
    return kind.model_validate(fields)


def decode_fields(data: bytes, *expected: type[M]) -> tuple[type[M], dict[str, Any]]:
    """Says which message this is and what it holds, without validating the values."""
    header = bytes(data[:_HEADER_BYTES])
    for kind in expected:
        if header == _current(kind)[0]:
            return kind, _read(data, kind, _current(kind)[1])
    if writer := _published().get(header):
        for kind in expected:
            if writer["name"] == _current(kind)[1]["name"]:
                return kind, _read(data, kind, writer)
    names = " or ".join(kind.__name__ for kind in expected)
    raise Undecodable(f"its header is not that of a published {names} schema")


def _read(data: bytes, kind: type[Message], writer: Any) -> Any:
    body = io.BytesIO(data)
    body.seek(_HEADER_BYTES)
    try:
        return fastavro.schemaless_reader(body, writer, None)
    except Exception as error:  # Broken bytes make fastavro raise nearly anything.
        raise Undecodable(f"its body does not fit the {kind.__name__} schema") from error


def _header(schema: Any) -> bytes:
    return MARKER + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))


@functools.cache
def _current(kind: type[Message]) -> tuple[bytes, Any]:
    schema = avro_schema(kind)
    return _header(schema), fastavro.parse_schema(schema)


@functools.cache
def _published() -> dict[bytes, Any]:
    """Every schema that was ever released: superseded ones stay in subfolders of `schemas/`."""
    schemas = [json.loads(file.read_text()) for file in _schema_files(resources.files("seaway_schemas"))]
    return {_header(schema): fastavro.parse_schema(schema) for schema in schemas}


def _schema_files(folder: Traversable) -> Iterator[Traversable]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _schema_files(entry)
        elif entry.name.endswith(".avsc"):
            yield entry
