"""Hive's plain text. Its nulls have a mark, so an empty field is an empty string."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Text, arrow_mask, take, text_bytes
from seaway.connectors.hive.tables import Storage
from seaway.errors import BadValue, TableFault
from seaway.formats.cell_text import literal
from seaway.model.datatypes import NESTED, DataType, Kind
from seaway.model.tables import Column
from seaway.rows.text_form import as_text
from seaway.values.base64_text import from_base64, to_base64
from seaway.values.columns import (
    choose,
    constant,
    holds,
    joined,
    lengths,
    list_parts,
    lists,
    maps,
    matches,
    only,
    pc,
    valid,
)
from seaway.values.errors import Misfit
from seaway.values.from_text import from_text
from seaway.values.java_text import java_text

_BLOCK_BYTES = 4 << 20
_MAX_LINE_BYTES = 64 << 20


def lines_of(batch: pa.RecordBatch, storage: Storage, label: str) -> bytes:
    cells = [_cell(batch[name], storage, 1, f"{label}.{name}") for name in batch.schema.names]
    return text_bytes(joined(pc.binary_join_element_wise(*cells, constant(storage.separators[0])), "\n"))


def rows_in(
    stream: BinaryIO, storage: Storage, columns: Sequence[Column], wanted: Sequence[str], label: str
) -> Iterator[pa.RecordBatch]:
    """As in Hive, fields that a line lacks are null, and those that the table lacks are left out."""
    to_skip = storage.header_lines
    for block in _blocks(stream, label):
        try:
            lines = pc.split_pattern_regex(pa.array([block], pa.binary()).cast(pa.string()), r"\r\n|\n|\r").values
        except pa.ArrowInvalid:
            raise TableFault(f"{label} is not UTF-8.", "Convert the file.") from None
        lines, to_skip = lines[to_skip : len(lines) - block.endswith((b"\n", b"\r"))], max(to_skip - len(lines) + 1, 0)
        fields, found = pc.split_pattern(lines, storage.separators[0]), {}
        for place, column in enumerate(columns):
            if column.name in wanted:
                try:
                    found[column.name] = _values(_part(fields, place), column.data_type, storage, 1)
                except Misfit as misfit:
                    raise TableFault(f"{label}, column {column.name}: {misfit}.", "Correct the file.") from None
        if len(lines):
            yield pa.record_batch(found)


def _blocks(stream: BinaryIO, label: str) -> Iterator[bytes]:
    """Of whole lines."""
    rest = b""
    for block in iter(functools.partial(stream.read, _BLOCK_BYTES), b""):
        whole, newline, rest = (rest + block).rpartition(b"\n")
        if len(rest) > _MAX_LINE_BYTES:
            raise TableFault(
                f"{label} has a line of more than {_MAX_LINE_BYTES >> 20} MiB.", "Check the table's format."
            )
        yield from [whole + newline] if newline else []
    yield from [rest] if rest else []


def _cell(values: Any, storage: Storage, level: int, label: str) -> Text:
    kind, marks = values.type, storage.separators
    fix = "Store the table as Parquet or ORC."
    if not pa.types.is_nested(kind):
        texts = _plain_text(values)
        clashes = matches(texts, f"[\\r\\n{literal(marks[:level])}]|^{literal(storage.null)}$")
        if clashes.any():
            shown = texts[int(clashes.argmax())].as_py()[:100]
            raise BadValue(f"{label} holds {shown!r}, which the table's text would read as something else.", fix)
    elif level + 2 > len(marks):
        raise BadValue(f"{label} is nested too deep for text.", fix)
    elif pa.types.is_struct(kind):
        parts = [_cell(part, storage, level + 1, label) for part in values.flatten()]
        texts = only(pc.binary_join_element_wise(*parts, constant(marks[level])), valid(values))
    else:
        offsets, items = list_parts(values)
        if pa.types.is_map(kind):
            keys, found = (_cell(items.field(place), storage, level + 2, label) for place in (0, 1))
            parts = joined(keys, marks[level + 1], found)
        else:
            parts = _cell(items, storage, level + 1, label)
        texts = pc.binary_join(lists(offsets, parts, valid(values)), constant(marks[level]))
        if (valid(texts) & (lengths(texts) == 0) & (np.diff(offsets) > 0)).any():
            raise BadValue(f"{label} holds an array of one empty value, which text would read as empty.", fix)
    return texts.fill_null(constant(storage.null))


def _plain_text(values: Any) -> Text:
    if pa.types.is_binary(values.type):
        return to_base64(values)
    if pa.types.is_floating(values.type):
        return java_text(values)
    return values.cast(pa.string()) if pa.types.is_boolean(values.type) else as_text(values)


def _values(texts: Text, data_type: DataType, storage: Storage, level: int) -> Any:
    kind, marks = data_type.kind, storage.separators
    texts = only(texts, ~holds(pc.equal(texts, constant(storage.null))))
    if kind is Kind.BYTES:  # Hive takes what is not base64 as it is.
        return choose(valid(decoded := from_base64(texts)), decoded, texts.cast(pa.binary()))
    if kind not in NESTED:
        return from_text(texts, data_type).or_misfit(texts)
    mask = arrow_mask(~valid(texts))
    if kind is Kind.ROW:
        parts = pc.split_pattern(texts, marks[level])
        fields = [_values(_part(parts, n), item, storage, level + 1) for n, item in enumerate(data_type.items)]
        return pa.StructArray.from_arrays(fields, list(data_type.names), mask=mask)
    offsets, items = list_parts(pc.split_pattern(only(texts, lengths(texts) > 0), marks[level]))
    if kind is Kind.ARRAY:
        return lists(offsets, _values(items, data_type.items[0], storage, level + 1), valid(texts))
    pairs = pc.split_pattern(items, marks[level + 1], max_splits=1)
    keys, found = (_values(_part(pairs, n), item, storage, level + 2) for n, item in enumerate(data_type.items))
    if keys.null_count:
        raise Misfit(0, "", "a map has a null key")
    return maps(offsets, keys, found, valid(texts))


def _part(parts: Any, place: int) -> Text:
    offsets, items = list_parts(parts)
    return take(items, offsets[:-1] + place, np.diff(offsets) > place)
