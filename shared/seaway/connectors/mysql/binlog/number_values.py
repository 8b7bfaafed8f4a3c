"""Numbers in row events, and the labels that numbers stand for, as text."""

from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, Text, take
from seaway.connectors.mysql.binlog.digits import Digits
from seaway.connectors.mysql.binlog.log_bytes import LogBytes, Unreadable
from seaway.rows.text_form import as_text
from seaway.values.columns import constants, from_numbers

_GROUP_WIDTHS = (0, 1, 1, 2, 2, 3, 3, 4, 4, 4)  # The bytes that hold so many digits of a DECIMAL.


class UnknownLabel(Unreadable):
    pass


def number_texts(numbers: Indices, unsigned: bool = False) -> Text:
    return from_numbers(numbers, pa.uint64() if unsigned else pa.int64()).cast(pa.string())


def integers(width: int, unsigned: bool, log: LogBytes, at: Indices) -> Text:
    return number_texts(log.little(at, width) if unsigned else log.signed(at, width), unsigned)


def bits(width: int, log: LogBytes, at: Indices) -> Text:
    return number_texts(log.big(at, width), unsigned=True)


def years(digits: int, log: LogBytes, at: Indices) -> Text:
    stored = log.little(at, 1)
    return number_texts(np.where(stored, stored + 1900, 0) % 10**digits)


def floats(width: int, log: LogBytes, at: Indices) -> Text:
    return as_text(float_array(width, log, at))


def float_array(width: int, log: LogBytes, at: Indices) -> Any:
    return from_numbers(log.view(f"<i{width}")[at], pa.float32() if width == 4 else pa.float64())


def decimal_width(precision: int, scale: int) -> int:
    return sum(_GROUP_WIDTHS[digits] for digits in _groups(precision - scale) + _groups(scale))


def decimals(precision: int, scale: int, log: LogBytes, at: Indices) -> Text:
    """Groups of nine digits lie on both sides of the point. A negative number has all its bits inverted."""
    whole = max(precision - scale, 1)
    texts = Digits("-" + "0" * whole + ("." + "0" * scale if scale else ""), len(at))
    negative = 1 - (log.little(at, 1) >> 7)
    inverted, offset, any_digit = -negative, 0, np.zeros_like(at)
    for place, groups in ((1, _groups(precision - scale)[::-1]), (whole + 2, _groups(scale))):
        for digits in groups:
            width = _GROUP_WIDTHS[digits]
            group = (log.big(at + offset, width) ^ inverted) & (1 << 8 * width - (offset == 0)) - 1
            texts.put(place, digits, group)
            any_digit |= group
            place, offset = place + digits, offset + width
    return texts.signed(negative * (any_digit != 0), idle=whole - 1)


def enums(labels: Text, width: int, log: LogBytes, at: Indices) -> Text:
    """The first label is the empty one that stands for a wrong value."""
    numbers = log.little(at, width)
    if numbers.max() >= len(labels):
        raise UnknownLabel("has more labels in the log")
    return take(labels, numbers)


def sets(labels: tuple[str, ...], width: int, log: LogBytes, at: Indices) -> Text:
    distinct, rows = np.unique(log.little(at, width).view(np.uint64), return_inverse=True)
    if int(distinct[-1]) >> len(labels):
        raise UnknownLabel("has more labels in the log")
    texts = (",".join(label for bit, label in enumerate(labels) if chosen >> bit & 1) for chosen in distinct.tolist())
    return take(constants(*texts), rows)


def _groups(digits: int) -> list[int]:
    return [9] * (digits // 9) + [digits % 9] * (digits % 9 > 0)
