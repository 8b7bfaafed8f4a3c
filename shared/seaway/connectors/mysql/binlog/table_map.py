"""Reads a TABLE_MAP event: how the columns of the rows that follow it are stored."""

from dataclasses import dataclass
from enum import IntEnum

from seaway.connectors.mysql.binlog.log_bytes import packed_number
from seaway.errors import TableFault
from seaway.model.tables import TableSchema


class Stored(IntEnum):
    TINY = 1
    SHORT = 2
    LONG = 3
    FLOAT = 4
    DOUBLE = 5
    OLD_TIMESTAMP = 7
    LONGLONG = 8
    INT24 = 9
    DATE = 10
    OLD_TIME = 11
    OLD_DATETIME = 12
    YEAR = 13
    VARCHAR = 15
    BIT = 16
    TIMESTAMP = 17
    DATETIME = 18
    TIME = 19
    COMPRESSED_BLOB = 140
    COMPRESSED_VARCHAR = 141
    VECTOR = 242
    JSON = 245
    DECIMAL = 246
    ENUM = 247
    SET = 248
    BLOB = 252
    CHAR = 254
    GEOMETRY = 255


INTEGER_WIDTHS = {Stored.TINY: 1, Stored.SHORT: 2, Stored.INT24: 3, Stored.LONG: 4, Stored.LONGLONG: 8}
BLOBS = {Stored.BLOB, Stored.COMPRESSED_BLOB, Stored.VECTOR, Stored.JSON, Stored.GEOMETRY}
_ONE_BYTE = {Stored.FLOAT, Stored.DOUBLE, Stored.TIMESTAMP, Stored.DATETIME, Stored.TIME, *BLOBS}
_TWO_BYTES = {Stored.VARCHAR, Stored.COMPRESSED_VARCHAR, Stored.BIT, Stored.DECIMAL, Stored.CHAR}
_SIGNS, _NAMES, _SET_LABELS, _ENUM_LABELS = 1, 4, 5, 6


class Mismatch(TableFault):
    """The table was not as it is described when these rows were written."""

    def __init__(self, cause: str, fix: str = "", reason: str = "") -> None:
        super().__init__(cause, fix)
        self.reason = reason


def mismatch(table: TableSchema, reason: str) -> Mismatch:
    return Mismatch(f"The log's rows do not fit {table.full_name}: {reason}.", "Copy the table again.", reason)


@dataclass(frozen=True)
class Mapped:
    stored: Stored
    size: int = 0  # Bytes of a string or of a blob's length, bits of a BIT, digits of a DECIMAL or of a fraction.
    scale: int = 0


@dataclass(frozen=True)
class TableMap:
    columns: list[Mapped]
    # The rest is empty unless the server's binlog_row_metadata asks for it.
    signs: bytes  # A bit for each numeric column, set if it is unsigned.
    names: list[str]
    label_counts: dict[Stored, list[int]]


def read_table_map(body: bytes, table: TableSchema) -> TableMap:
    at = 8
    for _ in ("database", "table"):
        at += body[at] + 2
    count, at = packed_number(body, at)
    codes = body[at : at + count]
    size, at = packed_number(body, at + count)
    extras = _extras(body, at + size + (count + 7) // 8)
    columns = []
    for number, code in enumerate(codes, 1):
        try:
            stored = Stored(code)
        except ValueError:
            raise TableFault(
                f"The log holds column {number} of {table.full_name} in a form that Seaway does not know ({code}).",
                "Upgrade Seaway, or leave the table out.",
            ) from None
        size = 2 if stored in _TWO_BYTES else int(stored in _ONE_BYTE)
        columns.append(_mapped(stored, *body[at : at + size]))
        at += size
    names, at, listed = [], 0, extras.get(_NAMES, b"")
    while at < len(listed):
        size, at = packed_number(listed, at)
        names.append(listed[at : at + size].decode())
        at += size
    labelled = {Stored.SET: _SET_LABELS, Stored.ENUM: _ENUM_LABELS}
    counts = {stored: _label_counts(extras[code]) for stored, code in labelled.items() if code in extras}
    return TableMap(columns, extras.get(_SIGNS, b""), names, counts)


def _mapped(stored: Stored, first: int = 0, second: int = 0) -> Mapped:
    if stored is Stored.CHAR:  # Also stands for ENUM and SET. Two bits of the real type hold a long length's.
        return Mapped(Stored(first | 0x30), second | (~first & 0x30) << 4)
    if stored is Stored.DECIMAL:
        return Mapped(stored, first, second)
    return Mapped(stored, first + second * (8 if stored is Stored.BIT else 256))


def _extras(body: bytes, at: int) -> dict[int, bytes]:
    extras = {}
    while at < len(body):
        size, start = packed_number(body, at + 1)
        extras[body[at]], at = body[start : start + size], start + size
    return extras


def _label_counts(listed: bytes) -> list[int]:
    counts, at = [], 0
    while at < len(listed):
        count, at = packed_number(listed, at)
        counts.append(count)
        for _ in range(count):
            at = sum(packed_number(listed, at))
    return counts
