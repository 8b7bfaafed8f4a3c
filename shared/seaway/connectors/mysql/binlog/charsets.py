"""Converts text to UTF-8 as the server does, which gives `?` for a character that Unicode lacks.

Each character set is Python's nearest codec, amended by charsets.json. `python -m tests.support.write_charsets`
writes that file from a server's own conversions.
"""

import json
from functools import cache
from importlib import resources

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, Mask, Text, text_between
from seaway.connectors.mysql.binlog.log_bytes import Unreadable
from seaway.connectors.mysql.collations import character_bytes
from seaway.values.columns import Bytes, contents, offsets_of

SINGLE_BYTE = {
    **{name: name for name in ("ascii", "cp1250", "cp1251", "cp1256", "cp1257", "cp850", "cp852", "cp866")},
    "armscii8": "ascii",
    "dec8": "latin_1",
    "geostd8": "cp1252",
    "greek": "iso8859_7",
    "hebrew": "iso8859_8",
    "hp8": "hp_roman8",
    "keybcs2": "cp437",
    "koi8r": "koi8_r",
    "koi8u": "koi8_u",
    "latin1": "cp1252",
    "latin2": "iso8859_2",
    "latin5": "iso8859_9",
    "latin7": "iso8859_13",
    "macce": "mac_latin2",
    "macroman": "mac_roman",
    "swe7": "ascii",
    "tis620": "tis_620",
}
MULTI_BYTE = {
    **{name: name for name in ("big5", "cp932", "gb18030", "gb2312", "gbk")},
    "eucjpms": "euc_jp",
    "euckr": "cp949",
    "sjis": "shift_jis",
    "ujis": "euc_jp",
}
_UNITS = {"ucs2": ">u2", "utf16": ">u2", "utf16le": "<u2", "utf32": ">u4"}
_UTF8 = ("utf8", "utf8mb3", "utf8mb4")
MOST_BYTES = {name: character_bytes(name) for name in (*SINGLE_BYTE, *MULTI_BYTE, *_UNITS, *_UTF8, "binary")}
# A table holds characters of one or two bytes at their value, and longer ones from here on.
_LONG = 0x10000
_EUC_SHIFT = 0x8F
_GB_BASIC, _GB_SUPPLEMENTARY = 39_420, 189_000  # Where those planes end and start among characters of four bytes.
_NOT_UNICODE = "holds text that is not valid Unicode"
_CORRECT_IT = "Correct the value, and copy the table again."


def to_utf8(charset: str, values: Text) -> Text:
    if charset in _UTF8:
        return checked(values)
    data, offsets = contents(values)
    if charset in _UNITS:
        points, starts = _wide(charset, data)
    elif charset != "swe7" and data.max(initial=0) < 0x80 and (charset != "sjis" or _is_ascii(charset)):
        return values
    elif charset in SINGLE_BYTE:
        points, starts = _table(charset).take(data), None
    else:
        points, starts = _multi_byte(charset, data)
    bounds = offsets if starts is None else np.searchsorted(starts, offsets)
    sizes = 1 + (points >= 0x80).view(np.uint8) + (points >= 0x800) + (points >= 0x10000)
    encoded = points.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass").encode("utf-8", "surrogatepass")
    return checked(text_between(encoded, offsets_of(sizes)[bounds]))


def checked(values: Text) -> Text:
    """Servers let half a surrogate pair into some character sets."""
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        for index, value in enumerate(values.view(pa.binary()).to_pylist()):
            if value.decode(errors="ignore").encode() != value:
                raise Unreadable(_NOT_UNICODE, index, _CORRECT_IT) from None
        raise
    return values


def characters(charset: str) -> dict[int, bytes]:
    """Whatever may be a character of a set that has a table, by its place there."""
    found = {code: bytes([code]) for code in range(256)}
    if charset in MULTI_BYTE:
        leads = np.flatnonzero(_is_lead(charset, np.arange(256).astype(np.uint8))).tolist()
        found |= {lead << 8 | last: bytes([lead, last]) for lead in leads for last in range(0x40, 0xFF)}
    if MOST_BYTES[charset] == 3:
        found |= {_LONG + code: bytes([_EUC_SHIFT]) + pair for code, pair in found.items() if code > 0xA100}
    if charset == "gb18030":
        for n in range(_GB_BASIC):
            found[_LONG + n] = bytes([0x81 + n // 12_600, 0x30 + n // 1260 % 10, 0x81 + n // 10 % 126, 0x30 + n % 10])
    return found


def python_table(charset: str) -> Indices:
    codec, table = (SINGLE_BYTE | MULTI_BYTE)[charset], np.full(2 * _LONG, ord("?"))
    for place, character in characters(charset).items():
        text = character.decode(codec, "replace")
        if len(text) == 1 and text != "\ufffd":
            table[place] = ord(text)
    return table


@cache
def _table(charset: str) -> Indices:
    table = python_table(charset)
    amendments = json.loads(resources.files(__package__).joinpath("charsets.json").read_text())
    for place, point, count in amendments.get(charset, []):
        table[place : place + count] = point if point == ord("?") else np.arange(point, point + count)
    return table


def _is_ascii(charset: str) -> bool:
    return bool((_table(charset)[:0x80] == np.arange(0x80)).all())


def _wide(charset: str, data: Bytes) -> tuple[Indices, Indices]:
    """Code points, and where each starts."""
    units = data.view(_UNITS[charset])
    points, starts = units.astype(np.int64), np.arange(len(units)) * units.itemsize
    if charset.startswith("utf16"):
        pairs = np.flatnonzero((points[:-1] >> 10 == 0x36) & (points[1:] >> 10 == 0x37))
        points[pairs] = 0x10000 + ((points[pairs] & 0x3FF) << 10) + (points[pairs + 1] & 0x3FF)
        return np.delete(points, pairs + 1), np.delete(starts, pairs + 1)
    return points, starts


def _is_lead(charset: str, data: Bytes) -> Mask:
    if charset in ("sjis", "cp932"):
        return (data > 0x80) & (data < 0xA0) | (data >= 0xE0)
    return (data > 0x80) & (data != _EUC_SHIFT) if MOST_BYTES[charset] == 3 else data > 0x80


def _every_other(flags: Mask) -> Mask:
    """The first, third and so on of each run."""
    places = np.arange(len(flags))
    chosen: Mask = (places - np.maximum.accumulate(np.where(flags, -1, places))) & 1 == 1
    return chosen


def _multi_byte(charset: str, data: Bytes) -> tuple[Indices, Indices]:
    """The server stores only whole characters, so a run of bytes that can lead a pair starts with one that does."""
    leads = _every_other(_is_lead(charset, data))
    if MOST_BYTES[charset] == 3:  # MySQL stores this one pair, but reads it as two wrong bytes.
        leads[:-1] &= (data[:-1] != 0x8E) | (data[1:] != 0xA0)
    starts = np.flatnonzero(np.concatenate([[True], ~leads[:-1]]))
    first = data[starts].astype(np.int64)
    places = np.where(leads[starts], first << 8 | data.take(starts + 1, mode="clip"), first)
    long = np.zeros(0, np.int64)  # Characters that were taken for two so far.
    if MOST_BYTES[charset] == 3:
        long = np.flatnonzero(places == _EUC_SHIFT)
        places[long] = _LONG + places[long + 1]
    elif charset == "gb18030":
        long = np.flatnonzero(_every_other((places > 0xFF) & (places & 0xFF < 0x40)))
        halves = ((places >> 8) - 0x81) * 10 + (places & 0xFF) - 0x30
        places[long] = _LONG + halves[long] * 1260 + halves[long + 1]
    points = _table(charset).take(places, mode="clip")
    beyond = places - _LONG - _GB_SUPPLEMENTARY
    points = np.where((beyond >= 0) & (beyond < 0x100000), beyond + 0x10000, points)
    return np.delete(points, long + 1), np.delete(starts, long + 1)
