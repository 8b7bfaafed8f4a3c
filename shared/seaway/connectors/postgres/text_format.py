"""PostgreSQL's text formats for COPY and arrays, written and read a column at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Text, numpy_mask, take, text_between, text_bytes

_COPY_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_COPY_READ_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t", "\\b": "\b", "\\f": "\f", "\\v": "\v"}
_ARRAY_ESCAPES = {"\\": "\\\\", '"': '\\"', "'": "''"}
_READ_BYTES = 8 << 20


def _constant(text: str) -> Any:
    encoded = text.encode()
    return text_between(encoded, np.array([0, len(encoded)]))[0]


_NULL_IN_COPY, _NULL_IN_ARRAY = _constant("\\N"), _constant("NULL,")
_NOTHING, _TAB, _NEWLINE, _QUOTE, _QUOTE_AND_COMMA = map(_constant, ("", "\t", "\n", '"', '",'))


def copy_text(columns: Sequence[Text]) -> bytes:
    fields = [pc.coalesce(_escaped(column, _COPY_ESCAPES), _NULL_IN_COPY) for column in columns]
    fields[-1] = pc.binary_join_element_wise(fields[-1], _NEWLINE, _NOTHING)
    return text_bytes(pc.binary_join_element_wise(*fields, _TAB))


def array_literal(column: Text) -> bytes:
    """A quoted SQL literal for a `text[]`."""
    quoted = pc.binary_join_element_wise(_QUOTE, _escaped(column, _ARRAY_ESCAPES), _QUOTE_AND_COMMA, _NOTHING)
    return b"'{" + text_bytes(pc.coalesce(quoted, _NULL_IN_ARRAY))[:-1] + b"}'"


def read_copy_text(stream: BinaryIO, names: list[str]) -> Iterator[pa.RecordBatch]:
    pending = bytearray()
    while block := stream.read(_READ_BYTES):
        pending += block
        if len(pending) >= _READ_BYTES and (tail := block.rfind(b"\n")) >= 0:
            end = len(pending) - len(block) + tail + 1
            yield _parse_lines(bytes(pending[:end]), names)
            del pending[:end]
    if end := pending.rfind(b"\n") + 1:
        yield _parse_lines(bytes(pending[:end]), names)


def _parse_lines(data: bytes, names: list[str]) -> pa.RecordBatch:
    raw = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero((raw == ord("\t")) | (raw == ord("\n")))
    # Even values are fields, odd ones the separators after them.
    pieces = text_between(data, np.concatenate([[0], np.column_stack([ends, ends + 1]).ravel()]))
    columns = []
    for index in range(len(names)):
        column = take(pieces, np.arange(2 * index, len(pieces), 2 * len(names)))
        column = take(column, np.arange(len(column)), ~numpy_mask(pc.equal(column, _NULL_IN_COPY)))
        if b"\\" in text_bytes(column):
            # Text cannot hold NUL, so it can stand for a backslash while the other escapes are undone.
            for old, new in [("\\\\", "\0"), *_COPY_READ_ESCAPES.items(), ("\0", "\\")]:
                column = pc.replace_substring(column, old, new)
        columns.append(column)
    return pa.RecordBatch.from_arrays(columns, names)


def _escaped(column: Text, escapes: dict[str, str]) -> Text:
    contents = text_bytes(column)
    for old, new in escapes.items():
        if old.encode() in contents:
            column = pc.replace_substring(column, old, new)
    return column
