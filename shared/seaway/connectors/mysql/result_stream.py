"""Reads a query's result from the socket in blocks, and cuts them into columns without a Python object per row."""

import select
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pymysql.constants import COMMAND

from seaway.changes.arrays import Indices
from seaway.connectors.mysql.connection import Connection
from seaway.values.columns import Bytes, slices

BLOCK_BYTES = 2 << 20
_READ_BYTES = 1 << 16
_LULL_MS = 20
_HEADER = 4
_FULL_PACKET = 0xFFFFFF  # The next one continues it.
_NULL, _END, _ERROR = 0xFB, 0xFE, 0xFF
_PADDING = 16
# Selected as each row's first cell, so that all rows can be found at once. No UTF-8 text holds these bytes.
_MARK = b"\xfa\xf7\xf9"


def result_blocks(connection: Connection, cells: Sequence[str], rest: str) -> Iterator[list[Any]]:
    """For `SELECT cells rest`, a binary array for each cell. Close the connection unless all blocks were taken."""
    with connection.translated():
        connection.raw._execute_command(COMMAND.COM_QUERY, f"SELECT X'{_MARK.hex()}', {', '.join(cells)} {rest}")
        for _ in range(connection.raw._read_packet().read_length_encoded_integer() + 1):
            connection.raw._read_packet()  # The descriptions of the columns, and their end.
    wire, packet = _Wire(connection), b""
    while True:
        data = wire.block(must_grow=not packet)
        starts, end = _rows_in(data)
        if len(starts):
            yield _columns(data, starts + _HEADER, len(cells))
        wire.keep(data[end:-_PADDING])
        if packet := wire.odd_packet():
            if packet[0] == _END:
                return
            if packet[0] == _ERROR:
                raise connection.failure(int.from_bytes(packet[1:3], "little"), packet[9:].decode(errors="replace"))
            yield _columns(np.frombuffer(packet + bytes(_PADDING), np.uint8), np.zeros(1, np.int64), len(cells))


class _Wire:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._kept = connection, b""
        self._poller = select.poll()
        self._poller.register(connection.socket.fileno(), select.POLLIN)

    def keep(self, unused: Bytes) -> None:
        self._kept = unused.tobytes()

    def block(self, must_grow: bool) -> Bytes:
        """What was kept and, if it must grow, all that follows without a lull. Then padding."""
        data = np.empty(len(self._kept) + BLOCK_BYTES + _PADDING, np.uint8)
        room, filled = data.data[:-_PADDING], len(self._kept)
        room[:filled] = self._kept
        while must_grow:
            filled += self._read_into(room[filled:])
            may_have_ended = filled >= 9 and room[filled - 9] == 5 and room[filled - 5] == _END
            must_grow = filled < len(room) and not may_have_ended and bool(self._poller.poll(_LULL_MS))
        return data[: filled + _PADDING]

    def odd_packet(self) -> bytes:
        """Takes the next packet if it has begun and is not an ordinary row: the end, an error, or a very long row."""
        if len(self._kept) <= _HEADER or (self._kept[_HEADER] == len(_MARK) and self._kept[:3] != b"\xff\xff\xff"):
            return b""
        parts: list[bytes] = []
        while not parts or len(parts[-1]) == _FULL_PACKET:
            parts.append(self._exactly(int.from_bytes(self._exactly(_HEADER)[:3], "little")))
        return b"".join(parts)

    def _exactly(self, count: int) -> bytes:
        had, self._kept = self._kept[:count], self._kept[count:]
        missing = memoryview(bytearray(count - len(had)))
        filled = 0
        while filled < len(missing):
            filled += self._read_into(missing[filled:])
        return had + missing

    def _read_into(self, room: memoryview) -> int:
        try:
            # With bytes in its buffer, `readinto1` would still wait for more.
            arrived = self._connection.raw._rfile.read1(min(len(room), _READ_BYTES))
        except OSError as error:
            raise self._connection.failure(0, str(error)) from None
        if not arrived:
            raise self._connection.failure(0, "it was closed in the middle of a result")
        room[: len(arrived)] = arrived
        return len(arrived)


def _rows_in(data: Bytes) -> tuple[Indices, int]:
    """Where the block's whole, ordinary rows start, and where they end."""
    size = len(data) - _PADDING
    marks = np.flatnonzero(data[_HEADER + 1 : size] == _MARK[0])
    for place, byte in ((0, len(_MARK)), (2, _MARK[1]), (3, _MARK[2])):
        marks = marks[data[marks + _HEADER + place] == byte]
    ends = marks + _HEADER + _numbers(data, marks, 3)
    if not len(marks) or marks[0] != 0:
        return marks[:0], 0
    if not np.array_equal(ends[:-1], marks[1:]):  # A value holds the mark, so follow the chain.
        places, chain = np.searchsorted(marks, ends), [0]
        while (following := places[chain[-1]]) < len(marks) and marks[following] == ends[chain[-1]]:
            chain.append(following)
        marks, ends = marks[chain], ends[chain]
    whole = int(np.argmin(np.append((ends <= size) & (ends - marks - _HEADER < _FULL_PACKET), False)))
    return marks[:whole], int(ends[whole - 1]) if whole else 0


def _columns(data: Bytes, rows: Indices, count: int) -> list[Any]:
    at, columns = rows + 1 + len(_MARK), []
    for _ in range(count):
        first = data[at]
        starts, lengths, valid = at + 1, first.astype(np.int64), None
        if first.max() >= _NULL:
            valid = first != _NULL
            lengths[~valid] = 0
            for lead, width in ((0xFC, 2), (0xFD, 3), (0xFE, 8)):
                long = np.flatnonzero(first == lead)
                lengths[long] = _numbers(data, starts[long], min(width, 4))
                starts[long] += width
        at = starts + lengths
        columns.append(slices(data, starts, at, valid).view(pa.binary()))
    return columns


def _numbers(data: Bytes, places: Indices, width: int) -> Indices:
    found = data[places].astype(np.int64)
    for byte in range(1, width):
        found |= data[places + byte].astype(np.int64) << 8 * byte
    return found
