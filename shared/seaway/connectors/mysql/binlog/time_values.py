"""Dates and times in row events, as text. `digits` is always that of the fraction of a second."""

from functools import cache

import numpy as np

from seaway.changes.arrays import Indices, Text
from seaway.connectors.mysql.binlog.digits import Digits
from seaway.connectors.mysql.binlog.log_bytes import LogBytes

Parts = tuple[Indices, Indices, Indices]  # Year, month and day, or hour, minute and second.

# By digits, in the formats before MySQL 5.6. Only MariaDB had fractions in them.
OLD_TIME_WIDTHS = (3, 4, 4, 5, 5, 5, 6)
OLD_DATETIME_WIDTHS = (8, 6, 6, 7, 7, 7, 8)
_OLD_TIME_ZERO_S = 839 * 3600


def fraction_width(digits: int) -> int:
    return (digits + 1) // 2


def dates(log: LogBytes, at: Indices) -> Text:
    return date_texts(_day(log.little(at, 3)))


def datetimes(digits: int, log: LogBytes, at: Indices) -> Text:
    packed = log.big(at, 5) & (1 << 39) - 1
    return moment_texts(packed_day(packed), packed_clock(packed & 0x1FFFF), _fractions(digits, log, at + 5), digits)


def timestamps(digits: int, log: LogBytes, at: Indices) -> Text:
    return _since_1970(log.big(at, 4), _fractions(digits, log, at + 4), digits)


def times(digits: int, log: LogBytes, at: Indices) -> Text:
    bits = 8 * fraction_width(digits)
    signed = log.big(at, 3 + bits // 8) - (0x800000 << bits)
    size = np.abs(signed)
    fractions = (size & (1 << bits) - 1) // 10 ** (digits % 2)
    return duration_texts(signed, packed_clock(size >> bits), fractions, digits)


def old_datetimes(digits: int, log: LogBytes, at: Indices) -> Text:
    if not digits:
        day, clock = np.divmod(log.little(at, 8), 10**6)
        return moment_texts(_split(day, 100, 100), _split(clock, 100, 100), clock, 0)
    seconds, fractions = np.divmod(log.big(at, OLD_DATETIME_WIDTHS[digits]), 10**digits)
    day, clock = np.divmod(seconds, 86_400)
    return moment_texts(_split(day, 13, 32), _split(clock, 60, 60), fractions, digits)


def old_timestamps(digits: int, log: LogBytes, at: Indices) -> Text:
    if not digits:
        return _since_1970(log.little(at, 4), np.zeros_like(at), 0)
    return _since_1970(log.big(at, 4), log.big(at + 4, fraction_width(digits)), digits)


def old_times(digits: int, log: LogBytes, at: Indices) -> Text:
    if not digits:
        signed = log.signed(at, 3)
        return duration_texts(signed, _split(np.abs(signed), 100, 100), signed, 0)
    signed = log.big(at, OLD_TIME_WIDTHS[digits]) - _OLD_TIME_ZERO_S * 10**digits
    seconds, fractions = np.divmod(np.abs(signed), 10**digits)
    return duration_texts(signed, _split(seconds, 60, 60), fractions, digits)


def packed_day(packed: Indices) -> Parts:
    return _split(packed >> 17, 13, 32)


def packed_clock(packed: Indices) -> Parts:
    return packed >> 12, packed >> 6 & 63, packed & 63


def date_texts(day: Parts) -> Text:
    texts = Digits("0000-00-00", len(day[0]))
    _put(texts, 0, 4, day)
    return texts.texts()


def moment_texts(day: Parts, clock: Parts, fractions: Indices, digits: int, zone: str = "") -> Text:
    texts = Digits(f"0000-00-00 00:00:00{_point(digits)}{zone}", len(fractions))
    _put(texts, 0, 4, day)
    _put(texts, 11, 2, clock)
    texts.put(20, digits, fractions)
    return texts.texts()


def duration_texts(signs: Indices, clock: Parts, fractions: Indices, digits: int) -> Text:
    texts = Digits(f"-000:00:00{_point(digits)}", len(signs))
    _put(texts, 1, 3, clock)
    texts.put(11, digits, fractions)
    return texts.signed((signs < 0).astype(np.int64), idle=1)


def _point(digits: int) -> str:
    return "." + "0" * digits if digits else ""


def _put(texts: Digits, start: int, first_width: int, parts: Parts) -> None:
    texts.put(start, first_width, parts[0])
    texts.put(start + first_width + 1, 2, parts[1])
    texts.put(start + first_width + 4, 2, parts[2])


def _split(numbers: Indices, middle: int, last: int) -> Parts:
    upper = numbers // last
    first = upper // middle
    return first, upper - first * middle, numbers - upper * last


def _day(packed: Indices) -> Parts:
    return packed >> 9, packed >> 5 & 15, packed & 31


def _fractions(digits: int, log: LogBytes, at: Indices) -> Indices:
    if not digits:
        return np.zeros_like(at)
    stored = log.big(at, fraction_width(digits))
    return stored // 10 if digits % 2 else stored


def _since_1970(seconds: Indices, fractions: Indices, digits: int) -> Text:
    days = seconds // 86_400
    day = _calendar().take(days) * (seconds | fractions != 0)  # The instant 0 stands for the zero date.
    return moment_texts(_day(day), _split(seconds - days * 86_400, 60, 60), fractions, digits, "+00")


@cache
def _calendar() -> Indices:
    """Each day that a TIMESTAMP can fall on, packed as a DATE is."""
    days = np.arange(2**32 // 86_400 + 1).astype("M8[D]")
    months = days.astype("M8[M]")
    year, month = np.divmod(months.astype(np.int64), 12)
    packed: Indices = (year + 1970) << 9 | (month + 1) << 5 | (days - months).astype(np.int64) + 1
    return packed
