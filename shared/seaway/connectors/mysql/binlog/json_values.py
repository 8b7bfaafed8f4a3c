"""Prints MySQL's binary JSON as SELECT does: all values of one depth, in all documents, at a time."""

import base64
from collections.abc import Callable
from decimal import Decimal
from functools import partial

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, Text, take
from seaway.connectors.mysql.binlog import time_values
from seaway.connectors.mysql.binlog.charsets import checked
from seaway.connectors.mysql.binlog.log_bytes import LogBytes, Unreadable
from seaway.connectors.mysql.binlog.number_values import decimals, float_array, integers
from seaway.connectors.mysql.binlog.table_map import Stored
from seaway.values.columns import (
    choose,
    constant,
    constants,
    holds,
    joined,
    lists,
    numbers,
    offsets_of,
    patched,
    pc,
    ranges,
)
from seaway.values.json_write import to_json

_OBJECT, _LARGE_OBJECT, _ARRAY, _LARGE_ARRAY, _LITERAL, _INT16, _UINT16, _INT32, _UINT32, _INT64, _UINT64 = range(11)
_DOUBLE, _STRING, _OPAQUE = 11, 12, 15
_LITERALS = constants("null", "true", "false")
_INTEGERS = {_INT16: 2, _UINT16: 2, _INT32: 4, _UINT32: 4, _INT64: 8, _UINT64: 8}
_VAR_STRING = 253
_MOST_PLAIN_DIGITS = 15  # Before the point, or zeros after it, in a double without an exponent.


def documents(log: LogBytes, starts: Indices, ends: Indices) -> Text:
    """An empty value, which a NOT NULL column gets for want of a default, reads as JSON's null."""
    is_empty = starts == ends
    at = np.where(is_empty, len(log.data) - 16, starts + 1)  # The padding's zeros.
    try:
        return checked(_values(log, np.where(is_empty, _LITERAL, log.little(starts, 1)), at))
    except RecursionError:
        raise Unreadable("is not well-formed JSON") from None


def _by_kind(kinds: Indices, texts_of: Callable[[int, Indices], Text]) -> Text:
    """Calls `texts_of` for each kind with the rows that have it, and puts the texts in the order of the rows."""
    if (kinds == kinds[0]).all():
        return texts_of(int(kinds[0]), np.arange(len(kinds)))
    parts, order, done = [], np.empty(len(kinds), np.int64), 0
    for kind in np.flatnonzero(np.bincount(kinds)).tolist():
        rows = np.flatnonzero(kinds == kind)
        parts.append(texts_of(kind, rows))
        order[rows] = np.arange(done, done + len(rows))
        done += len(rows)
    return take(pa.concat_arrays(parts), order)


def _values(log: LogBytes, types: Indices, at: Indices) -> Text:
    def texts_of(kind: int, rows: Indices) -> Text:
        if kind == _OBJECT:
            return _containers(log, types[rows], at[rows])
        if kind in _INTEGERS:
            return integers(_INTEGERS[kind], kind in (_UINT16, _UINT32, _UINT64), log, at[rows])
        if kind == _LITERAL:
            return take(_LITERALS, log.little(at[rows], 1))
        if kind == _DOUBLE:
            return _doubles(log, at[rows])
        if kind == _STRING:
            return to_json(log.strings(*_counted(log, at[rows])))
        if kind == _OPAQUE:
            starts, ends = _counted(log, at[rows] + 1)
            return _by_kind(log.little(at[rows], 1), partial(_opaque, log, starts, ends))
        raise Unreadable(f"holds JSON with a value of an unknown type ({kind})")

    return _by_kind(np.where(types <= _LARGE_ARRAY, _OBJECT, types), texts_of)


def _containers(log: LogBytes, types: Indices, at: Indices) -> Text:
    """Each has a count, a size, its keys' places and lengths, and its values' types and places."""
    is_object, width = types <= _LARGE_OBJECT, 2 + 2 * (types & 1)
    counts = log.little(at, 4) & (1 << 8 * width) - 1
    if counts.sum() > len(log.data):
        raise Unreadable("is not well-formed JSON")
    first_key = at + 2 * width
    first_value = first_key + is_object * counts * (width + 2)
    owners, ordinals = np.repeat(np.arange(len(at)), counts), ranges(np.zeros_like(at), counts)
    items = pa.nulls(0, pa.string())
    if len(owners):
        base, width, has_key = at[owners], width[owners], is_object[owners]
        mask, entries = (1 << 8 * width) - 1, first_value[owners] + ordinals * (width + 1)
        inner = log.little(entries, 1)
        is_inline = (inner >= _LITERAL) & (inner <= np.where(width == 2, _UINT16, _UINT32))
        items = _values(log, inner, np.where(is_inline, entries + 1, base + (log.little(entries + 1, 4) & mask)))
        if has_key.any():
            entries = log.little((first_key[owners] + ordinals * (width + 2)) * has_key, 8) * has_key
            starts = base + (entries & mask)
            keys = log.strings(starts, starts + (entries >> 8 * width & 0xFFFF)).dictionary_encode()
            labels = pa.concat_arrays([constants(""), joined(to_json(keys.dictionary), ": ")])
            items = joined(take(labels, (numbers(keys.indices) + 1) * has_key), items)
    listed = pc.binary_join(lists(offsets_of(counts), items), constant(", "))
    return joined(choose(is_object, "{", "["), listed, choose(is_object, "}", "]"))


def _counted(log: LogBytes, at: Indices) -> tuple[Indices, Indices]:
    """The bounds of bytes that follow their length, which has seven bits to a byte."""
    lengths, goes_on = np.zeros_like(at), np.ones_like(at)
    for shift in range(0, 35, 7):
        byte = log.little(at, 1) * goes_on
        lengths |= (byte & 0x7F) << shift
        at, goes_on = at + goes_on, byte >> 7
        if not goes_on.any():
            break
    return at, at + lengths


def _doubles(log: LogBytes, at: Indices) -> Text:
    values = float_array(8, log, at)
    texts = values.cast(pa.string())
    has_exponent = holds(pc.match_substring(texts, "e"))
    texts = joined(texts, choose(holds(pc.match_substring(texts, ".")), "", ".0"))
    if not has_exponent.any():
        return texts
    return patched(texts, has_exponent, constants(*map(_far_double, numbers(values, "f8")[has_exponent].tolist())))


def _far_double(value: float) -> str:
    number = Decimal(repr(value)).normalize()
    whole_digits, digits = number.adjusted() + 1, len(number.as_tuple().digits)
    if -_MOST_PLAIN_DIGITS < whole_digits <= max(_MOST_PLAIN_DIGITS, digits - 1):
        return f"{number:f}" + (".0" if digits <= whole_digits else "")
    return f"{number:e}".replace("+", "")


def _opaque(log: LogBytes, all_starts: Indices, all_ends: Indices, stored: int, rows: Indices) -> Text:
    """A value that keeps its SQL type."""
    starts, ends = all_starts[rows], all_ends[rows]
    if stored == Stored.DECIMAL:
        return _by_kind(log.big(starts, 2), lambda form, some: decimals(form >> 8, form & 0xFF, log, starts[some] + 2))
    if stored in (Stored.DATE, Stored.OLD_TIME, Stored.OLD_DATETIME, Stored.OLD_TIMESTAMP):
        signed = log.little(starts, 8)
        packed, micros = np.abs(signed) >> 24, np.abs(signed) & 0xFFFFFF
        if stored == Stored.OLD_TIME:
            texts = time_values.duration_texts(signed, time_values.packed_clock(packed), micros, 6)
        elif stored == Stored.DATE:
            texts = time_values.date_texts(time_values.packed_day(packed))
        else:
            clock = time_values.packed_clock(packed & 0x1FFFF)
            texts = time_values.moment_texts(time_values.packed_day(packed), clock, micros, 6)
        return joined('"', texts, '"')
    values = log.strings(starts, ends)
    if stored == _VAR_STRING:
        return to_json(values)
    lines = (base64.encodebytes(value).decode().rstrip() for value in values.view(pa.binary()).to_pylist())
    return to_json(joined(f"base64:type{stored}:", constants(*lines)))
