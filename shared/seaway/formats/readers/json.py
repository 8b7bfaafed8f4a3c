"""Reads JSON records into rows, and infers their columns."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from seaway.changes.arrays import Text, text_bytes
from seaway.errors import TableFault
from seaway.formats import limits
from seaway.formats.readers import inference
from seaway.formats.readers.cells import batch_of
from seaway.formats.readers.json_documents import JsonFile
from seaway.formats.readers.lines import Lines
from seaway.formats.request import BadRecord, Findings, Input, Range, Request, shown
from seaway.formats.texts import texts_from
from seaway.model.datatypes import MAX_DECIMAL_DIGITS, DataType, Kind
from seaway.model.tables import Column
from seaway.values.columns import joined, matches, valid
from seaway.values.json_read import read_json

_MAX_DEPTH, _MAX_FIELDS = 8, 200  # An object beyond these stays JSON text.
_TEXT = DataType(Kind.TEXT)


class _Number(str):
    """As it is written, so that no digit is lost."""


_decode = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number).decode


def json_rows(file: Input, request: Request, part: Range | None) -> Iterator[pa.RecordBatch]:
    layouts, every = inference.layouts_of(request.options), _row_type(request.columns)
    for lines in JsonFile(file, request).records(part):
        by_position = matches(lines.texts, r"^\s*\[").any()
        row_type = every if by_position or not request.wanted else _row_type(request.wanted)
        converted = read_json(lines.texts, row_type, layouts)
        failed = dict.fromkeys(np.flatnonzero(~valid(converted.values)).tolist(), "it is not an object")
        failed |= (_unknown_fields(lines.texts, every) if request.inferred else {}) | converted.bad
        keep, bad = np.ones(len(lines.texts), bool), list(lines.bad)
        fix = "Correct it, or give a schema in place of the inferred one" if request.inferred else "Correct the record"
        for row, why in failed.items():
            keep[row], (line, record) = False, lines.locate(row)
            bad.append(BadRecord(file.name, line, f"{why.rstrip('.')}, in the record {shown(record)}", record, fix))
        for found in sorted(bad, key=lambda found: found.line):
            request.reject(found)
        fields = dict(zip(row_type.names, converted.values.flatten(), strict=True))
        if keep.any():
            if unseen := [c.name for c in request.wanted if fields[c.name].null_count == len(keep)]:
                _note_other_case(lines, unseen, file, request)
            yield batch_of({column.name: fields[column.name] for column in request.wanted}, keep)


def infer_json(samples: Iterable[Lines]) -> Findings:
    objects: list[dict[str, Any]] = []
    first: tuple[int, str] | None = None
    for lines in samples:
        objects += filter(None, map(_object, lines.texts.to_pylist()))
        first = first or (lines.locate(0) if len(lines.texts) else None)
    if first and not objects:
        raise TableFault(
            f"No record is a JSON object with fields; line {first[0]} is {shown(first[1])}.",
            "Keep one object on each line, or one array of objects, and nothing else.",
        )
    fields = _fields(objects, limits.MAX_COLUMNS) or {}
    return Findings(columns=tuple(Column(name=name, type=str(_type(values, 0))) for name, values in fields.items()))


def _object(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(found := _decode(text), dict):
            return found
    return {}


def _fields(objects: list[dict[str, Any]], most: int) -> dict[str, list[Any]] | None:
    fields: dict[str, list[Any]] = {}
    for found in objects:
        for name, value in found.items():
            fields.setdefault(name if name.isascii() else name.encode(errors="replace").decode(), []).append(value)
    return fields if len(fields) <= most else None


def _type(values: list[Any], depth: int) -> DataType:
    values = [value for value in values if value is not None]
    kinds = set(map(type, values))
    if kinds == {bool}:
        return DataType(Kind.BOOLEAN)
    if kinds == {str}:
        return inference.iso_type(texts_from(values)) or _TEXT
    if kinds == {_Number}:
        texts = texts_from(values)
        if not matches(texts, r"^-?\d+$").all():
            return inference.fraction_type(texts)
        longest = max(values, key=lambda value: abs(int(value[: MAX_DECIMAL_DIGITS + 2])))
        if len(longest) > MAX_DECIMAL_DIGITS:
            return _TEXT
        return DataType(Kind.INT64) if abs(int(longest)) < 2**63 else DataType(Kind.DECIMAL, MAX_DECIMAL_DIGITS)
    if kinds == {list} and depth < _MAX_DEPTH:
        return DataType(Kind.ARRAY, items=(_type([item for items in values for item in items], depth + 1),))
    if kinds == {dict} and depth < _MAX_DEPTH and (fields := _fields(values, _MAX_FIELDS)) and all(fields):
        return DataType(Kind.ROW, items=tuple(_type(v, depth + 1) for v in fields.values()), names=tuple(fields))
    return _TEXT


def _row_type(columns: tuple[Column, ...]) -> DataType:
    return DataType(Kind.ROW, items=tuple(c.data_type for c in columns), names=tuple(c.name for c in columns))


def _unknown_fields(texts: Text, row_type: DataType) -> dict[int, str]:
    """A field that the samples lacked must not vanish. Only a batch that may have one is looked at row by row."""
    data = text_bytes(joined(texts, "\n"))
    # Arrow's parser recurses, so it is kept from anything that could be nested deeply.
    brackets: Any = pc.add(pc.count_substring(texts, "["), pc.count_substring(texts, "{"))
    if data and pc.max(brackets).as_py() < 1000:
        with contextlib.suppress(pa.ArrowException):
            schema = pyarrow.json.read_json(
                cast(Any, pa.BufferReader(data)), pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
            ).schema
            if _covers(row_type, pa.struct(list(schema))):
                return {}
    found = ((row, _unknown(_object(text), row_type)) for row, text in enumerate(texts.to_pylist()))
    return {row: f"the field {shown(name)} is not among the columns" for row, name in found if name is not None}


def _covers(known: DataType, arrow: Any) -> bool:
    if known.kind is Kind.ARRAY and pa.types.is_list(arrow):
        return _covers(known.items[0], arrow.value_type)
    if known.kind is Kind.ROW and pa.types.is_struct(arrow):
        items = dict(zip(known.names, known.items, strict=True))
        return all(field.name in items and _covers(items[field.name], field.type) for field in arrow)
    return True


def _unknown(value: Any, known: DataType) -> str | None:
    inner: Iterable[str | None] = ()
    if known.kind is Kind.ARRAY and isinstance(value, list):
        inner = (_unknown(item, known.items[0]) for item in value)
    elif known.kind is Kind.ROW and isinstance(value, dict):
        items = dict(zip(known.names, known.items, strict=True))
        inner = (_unknown(v, items[n]) if n in items else n for n, v in value.items() if v is not None)
    return next((name for name in inner if name is not None), None)


def _note_other_case(lines: Lines, unseen: list[str], file: Input, request: Request) -> None:
    names = {column.name for column in request.columns}
    spelt = {name.casefold(): name for name in _object(lines.locate(0)[1]) if name not in names}
    for name in unseen:
        if other := spelt.get(name.casefold()):
            request.note(f"{file.name}: the column {name!r} is null, since the file spells its field {other!r}.")
