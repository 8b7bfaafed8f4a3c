"""Fitted values as SQL and as input for LOAD DATA, written a column at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Text, text_bytes
from seaway.connectors.mysql.column_kinds import INTEGERS
from seaway.connectors.mysql.writing.layout import HOLDS_BYTES
from seaway.connectors.mysql.writing.target import TargetColumn
from seaway.rows.text_form import constant, joined
from seaway.values.columns import contents

Piece = Any  # Text that is the same in every row, or an array with each row's.
_NULL = constant("NULL")


def field(texts: Text, column: TargetColumn) -> Text:
    """As the server must read it, to store exactly that value."""
    if column.base in HOLDS_BYTES:
        return pc.binary_slice(texts.view(pa.binary()), len("\\x"), 2**31).view(pa.string())
    if column.base == "float":  # It is read, and compared, as a double.
        return texts.cast(pa.float32()).cast(pa.float64()).cast(pa.string())
    return pc.ascii_lpad(texts, 4, "0") if column.base == "year" else texts  # '0' is the year 2000.


def literal(texts: Text, column: TargetColumn, compared: bool = False) -> list[Piece]:
    """A number that is `compared` must not be quoted, or both sides may be taken as doubles."""
    texts = escaped(field(texts, column))
    if column.base == "bit" or (compared and column.base in (*INTEGERS, "decimal")):
        is_number = pc.match_substring_regex(texts, r"^[+-]?\d+(\.\d*)?([eE][+-]?\d+)?$")
        return [pc.coalesce(pc.if_else(is_number, texts, joined("'", texts, "'")), _NULL)]
    pieces = ["X'" if column.base in HOLDS_BYTES else "'", texts, "'"]
    return [pc.coalesce(joined(*pieces), _NULL)] if texts.null_count else pieces


def escaped(texts: Text) -> Text:
    data = text_bytes(texts)
    for mark in ("\\", "'"):
        if mark.encode() in data:
            texts = pc.replace_substring(texts, mark, 2 * mark)
    return texts


def listed(items: Sequence[Sequence[Piece]], separator: str = ",") -> list[Piece]:
    return [piece for item in items for piece in (separator, *item)][1:]


def each_row(*pieces: Piece) -> Text:
    merged: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, str) and merged and isinstance(merged[-1], str):
            merged[-1] += piece
        else:
            merged.append(piece)
    return joined(*merged)


def stretches(rows: Text, limit_bytes: int, limit_rows: int = 2**31) -> Iterator[tuple[int, int]]:
    """Where each starts and ends. One that is over the limit has a single row."""
    offsets = contents(rows)[1]
    start = 0
    while start < len(rows):
        fitting = int(np.searchsorted(offsets, offsets[start] + limit_bytes, side="right")) - 1
        end = min(max(fitting, start + 1), start + limit_rows)
        yield start, end
        start = end
