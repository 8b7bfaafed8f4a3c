"""The kinds of events in a binary log, and the fields that capture reads from them."""

import struct
import uuid
import zlib
from collections.abc import Iterator
from functools import lru_cache

from seaway.errors import NeedsOperator

HEADER_BYTES, CHECKSUM_BYTES = 19, 4
HEADER = struct.Struct("<IBIIIH")  # Time, kind, server, size, the offset of its end, flags.
CHECKED = 0x2144DF1C  # The CRC-32 of any bytes that end with their own.

QUERY, STOP, ROTATE, FORMAT, XID, LOAD_QUERY, TABLE_MAP, INCIDENT = 2, 3, 4, 15, 16, 18, 19, 26
GTID, ANONYMOUS_GTID, PREVIOUS_GTIDS, XA_PREPARE, COMPRESSED_TRANSACTION, TAGGED_GTID = 33, 34, 35, 38, 40, 42
MARIADB_GTID, MARIADB_GTID_LIST, MARIADB_COMPRESSED_QUERY = 162, 163, 165
HEARTBEAT = 27
ROWS = frozenset((23, 24, 25, 30, 31, 32, 39, *range(166, 172)))
QUERIES = frozenset((QUERY, LOAD_QUERY, MARIADB_COMPRESSED_QUERY))
WITHOUT_EFFECT = frozenset(
    (
        STOP,
        *(5, 9, 11, 13, 14, 17),  # Variables and files for the statement that follows.
        *(28, 29, 160),  # Remarks, such as the statement that made the rows.
        *(36, 37),  # Group replication's own.
        41,  # A heartbeat in a form that is sent only on request.
        *(161, 164),  # MariaDB's marks for crash recovery and encryption.
    )
)

_STANDALONE, _GROUP_COMMIT, _XA = 1, 2, 64 | 128
_ALTER_STARTED, _ALTER_ROLLED_BACK = 2, 8
_MYSQL_GTID = struct.Struct("<16sq17xQ")
_MARIADB_GTID = struct.Struct("<IxI10xQIB")
_TIME_BITS = (1 << 55) - 1
_INFLATED_BYTES = 1 << 20


@lru_cache(1024)
def _uuid(raw: bytes) -> str:
    return str(uuid.UUID(bytes=raw))


def mysql_gtid(event: bytes) -> tuple[str, int, int]:
    """Its origin, its number and its commit time. An anonymous one has no origin."""
    if event[4] == TAGGED_GTID:
        return _tagged_gtid(event)
    if len(event) < HEADER_BYTES + 49:
        raise NeedsOperator("The binary log was written by a MySQL before 8.0.", "Start the job at a later position.")
    server, number, time_us = _MYSQL_GTID.unpack_from(event, HEADER_BYTES + 1)
    return _uuid(server) if event[4] == GTID else "", number, time_us & _TIME_BITS


def _tagged_gtid(event: bytes) -> tuple[str, int, int]:
    at = HEADER_BYTES

    def numbers(count: int) -> list[int]:
        nonlocal at
        found = []
        for _ in range(count):
            size = (~event[at] & event[at] + 1).bit_length()  # One more than its low bits that are set.
            found.append(int.from_bytes(event[at : at + size], "little") >> min(size, 8))
            at += size
        return found

    # Three numbers about the message, then fields as their id and value: flags, UUID, number, tag, two clocks, time.
    server = bytes(numbers(22)[6:])
    _, number, _, tag_size = numbers(4)
    tag, at = event[at : at + tag_size].decode(), at + tag_size
    return f"{_uuid(server)}:{tag}" if tag else _uuid(server), number >> 1, numbers(6)[5]


def mariadb_gtid(event: bytes) -> tuple[str, int, int, bool]:
    """As for MySQL, and whether it stands for a BEGIN too."""
    time_s, server, number, domain, flags = _MARIADB_GTID.unpack_from(event)
    return f"{domain}-{server}", number, time_s * 1_000_000, not flags & _STANDALONE


def is_unfinished_alter(gtid: bytes) -> bool:
    """MariaDB can log an ALTER when it starts, and again with its outcome."""
    flags = gtid[HEADER_BYTES + 12]
    extra = gtid[HEADER_BYTES + (21 if flags & _GROUP_COMMIT else 13) :]
    return bool(extra and not flags & _XA and extra[0] & (_ALTER_STARTED | _ALTER_ROLLED_BACK))


def table_name(table_map: bytes) -> tuple[str, str]:
    """From the event's body."""
    middle = 9 + table_map[8]
    return table_map[9:middle].decode(), table_map[middle + 2 : middle + 2 + table_map[middle + 1]].decode()


def xa_name(prepare: bytes) -> bytes:
    """As XA COMMIT and XA ROLLBACK are logged with it, in lower case."""
    format_id, first, second = struct.unpack_from("<III", prepare, HEADER_BYTES + 1)
    parts = prepare[HEADER_BYTES + 13 :]
    return f"x'{parts[:first].hex()}',x'{parts[first : first + second].hex()}',{format_id}".encode()


def query_text(event: bytes) -> bytes:
    """For an event without its checksum."""
    variables = HEADER_BYTES + (26 if event[4] == LOAD_QUERY else 13)
    text = event[variables + event[30] + (event[31] << 8) + event[27] + 1 :]
    return zlib.decompress(text[1 + (text[0] & 7) :]) if event[4] == MARIADB_COMPRESSED_QUERY else text


def inflated(event: bytes) -> Iterator[list[bytes]]:
    """The events of a compressed transaction, some at a time. They have no checksums."""
    import pyarrow as pa

    at, fields = HEADER_BYTES, {}
    while field := event[at]:
        size = event[at + 1]
        fields[field], at = int.from_bytes(event[at + 2 + (size > 1) : at + 2 + size], "little"), at + 2 + size
    if fields.get(2) not in (0, 255):
        raise NeedsOperator("The binary log holds a transaction that is compressed in a new way.", "Upgrade Seaway.")
    packed = pa.BufferReader(event[at + 1 :])
    stream = packed if fields[2] else pa.CompressedInputStream(packed, "zstd")
    data, wanted = b"", _INFLATED_BYTES
    while more := stream.read(wanted):
        data, start, events = data + more, 0, []
        while len(data) - start >= (size := max(HEADER_BYTES, int.from_bytes(data[start + 9 : start + 13], "little"))):
            events.append(data[start : start + size])
            start += size
        data = data[start:]
        wanted = max(_INFLATED_BYTES, size - len(data) if len(data) >= HEADER_BYTES else 0)
        yield events
    if data:
        raise NeedsOperator("A compressed transaction in the binary log is cut short.", "Check the source's disk.")
