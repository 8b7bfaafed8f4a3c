"""Values in row events that are stored as strings of bytes, as text."""

import zlib

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from seaway.changes.arrays import Indices, Text, take, text_between
from seaway.connectors.mysql.binlog.log_bytes import Unreadable
from seaway.connectors.mysql.binlog.number_values import number_texts
from seaway.rows.text_form import as_text
from seaway.values.columns import choose, constant, contents, joined, lists, offsets_of, pc, ranges

_HEX = np.frombuffer(bytes(range(256)).hex().encode(), "<u2")
_UUID_DIGITS = [place for place in range(36) if place not in (8, 13, 18, 23)]
_MOST_TEXT_BYTES = 2**31 - 1


def hexadecimal(values: Text) -> Text:
    if 2 * (values.nbytes + len(values)) > _MOST_TEXT_BYTES:
        raise Unreadable("holds 1 GB or more in one batch", fix="Leave the table out.")
    return as_text(values.view(pa.binary()))


def padded_hexadecimal(width: int, values: Text) -> Text:
    return pc.ascii_rpad(hexadecimal(values), 2 + 2 * width, "0")


def inflated(values: Text) -> Text:
    """Of MariaDB's COMPRESSED columns. The first byte says whether and how a value is compressed."""
    plain = [inflate(value) if value and value[0] else value[1:] for value in values.view(pa.binary()).to_pylist()]
    return text_between(b"".join(plain), offsets_of(np.array([len(value) for value in plain])))


def inflate(value: bytes) -> bytes:
    if value[0] >> 4 != 8:
        raise Unreadable("is compressed by an unknown method")
    return zlib.decompress(value[1 + (value[0] & 7) :], -zlib.MAX_WBITS if value[0] & 8 else zlib.MAX_WBITS)


def uuids(values: Text) -> Text:
    texts = np.full((len(values), 36), ord("-"), np.uint8)
    texts[:, _UUID_DIGITS] = _HEX[_padded(values, 16)].view(np.uint8)
    return text_between(texts.ravel().data, 36 * np.arange(len(values) + 1))


def inet4(values: Text) -> Text:
    return _dotted(_padded(values, 4))


def inet6(values: Text) -> Text:
    """The first of the longest runs of zero groups is left out, even if it is one group long."""
    octets = _padded(values, 16)
    groups, count = octets.view(">u2"), len(values)
    run, longest, end = np.zeros((3, count), np.int64)
    for place in range(8):
        run = (run + 1) * (groups[:, place] == 0)
        longest, end = np.maximum(run, longest), np.where(run > longest, place + 1, end)
    digits = text_between(_HEX[octets].ravel().data, 4 * np.arange(8 * count + 1))
    digits = pc.ascii_lpad(pc.ascii_ltrim(digits, "0"), 1, "0")

    def between(starts: Indices, ends: Indices) -> Text:
        chosen = take(digits, ranges(8 * np.arange(count) + starts, ends - starts))
        return pc.binary_join(lists(offsets_of(ends - starts), chosen), constant(":"))

    texts = joined(between(0 * end, end - longest), choose(longest > 0, "::", ""), between(end, np.full(count, 8)))
    holds_inet4 = (end == longest) & ((longest == 6) | (longest == 5) & (groups[:, 5] == 0xFFFF))
    return choose(holds_inet4, joined(choose(longest == 6, "::", "::ffff:"), _dotted(octets[:, 12:])), texts)


def _dotted(octets: npt.NDArray[np.uint8]) -> Text:
    parts = (number_texts(octets[:, place].astype(np.int64)) for place in range(4))
    return pc.binary_join_element_wise(*parts, constant("."))


def _padded(values: Text, width: int) -> npt.NDArray[np.uint8]:
    """A row for each value, with the zeros that the log leaves off its end."""
    data, offsets = contents(values)
    rows = np.zeros((len(values), width), np.uint8)
    rows[np.arange(width) < np.diff(offsets)[:, None]] = data
    return rows
