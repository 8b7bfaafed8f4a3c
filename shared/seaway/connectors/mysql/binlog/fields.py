"""Fits a table map to the table's description, which has what the log lacks: names, signs, labels, character sets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from seaway.changes.arrays import Indices, Text
from seaway.connectors.mysql.binlog import number_values, string_values, time_values
from seaway.connectors.mysql.binlog.charsets import MOST_BYTES, to_utf8
from seaway.connectors.mysql.binlog.json_values import documents
from seaway.connectors.mysql.binlog.log_bytes import LogBytes
from seaway.connectors.mysql.binlog.table_map import (
    BLOBS,
    INTEGER_WIDTHS,
    Mapped,
    Stored,
    TableMap,
    mismatch,
    read_table_map,
)
from seaway.connectors.mysql.collations import charset_of
from seaway.connectors.mysql.column_kinds import GEOMETRIES, INTEGERS, base_type, details_of, sizes
from seaway.errors import TableFault
from seaway.model.tables import Column, TableSchema
from seaway.values.columns import constants

_INTEGERS = dict(zip(INTEGERS, INTEGER_WIDTHS, strict=True))
_BLOB_SIZES = {
    size + kind: width for width, size in enumerate(("tiny", "", "medium", "long"), 1) for kind in ("blob", "text")
}
_ADDRESSES = {"uuid": (16, string_values.uuids), "inet6": (16, string_values.inet6), "inet4": (4, string_values.inet4)}
_TIMES = {
    Stored.TIME: ("time", 3, time_values.times),
    Stored.DATETIME: ("datetime", 5, time_values.datetimes),
    Stored.TIMESTAMP: ("timestamp", 4, time_values.timestamps),
}
_OLD_TIMES = {
    Stored.OLD_TIME: ("time", time_values.OLD_TIME_WIDTHS, time_values.old_times),
    Stored.OLD_DATETIME: ("datetime", time_values.OLD_DATETIME_WIDTHS, time_values.old_datetimes),
    Stored.OLD_TIMESTAMP: ("timestamp", (4, 5, 5, 6, 6, 7, 7), time_values.old_timestamps),
}
_NUMERIC = {*INTEGER_WIDTHS, Stored.FLOAT, Stored.DOUBLE, Stored.DECIMAL}


@dataclass(frozen=True, eq=False)
class Field:
    width: int  # Of the value, or of its length if `is_counted`.
    texts: Callable[..., Text]  # From the log, the starts of one or more values, and their ends if `is_counted`.
    is_counted: bool = False
    is_json: bool = False
    column: Column | None = None  # None unless it is carried.


@lru_cache(maxsize=4096)
def fields_of(table_map: bytes, table: TableSchema) -> tuple[Field, ...]:
    details = details_of(table)
    if details.get("system_versioned"):
        raise TableFault(
            f"{table.full_name} is system-versioned, so its log mixes old versions of rows with the present ones.",
            "Leave the table out, or run ALTER TABLE ... DROP SYSTEM VERSIONING.",
        )
    found = read_table_map(table_map, table)
    count, hidden = len(table.columns), found.columns[len(table.columns) :]
    # MariaDB keeps a long unique key as a hash, in a last column that its catalog does not list.
    hashes = sum(key.type == "UNIQUE_KEY" for key in table.constraints) if details.get("flavour") == "mariadb" else 0
    if len(found.columns) < count or len(hidden) > hashes or set(hidden) - {Mapped(Stored.LONGLONG)}:
        raise mismatch(table, f"it has {len(found.columns)} columns in the log, not {count}")
    fields = []
    for column, mapped in zip(table.columns, found.columns, strict=False):
        field = _field(column, mapped, table)
        if field is None:
            raise mismatch(table, f"its column {column.name} is no {column.native_type[:200]} in the log")
        fields.append(replace(field, column=column) if column.expression is None else field)
    _check_extras(found, table)
    return (*fields, *(Field(8, partial(number_values.bits, 8)) for _ in hidden))


def _field(column: Column, mapped: Mapped, table: TableSchema) -> Field | None:
    """None if the column's values cannot be stored so."""
    name, (length, scale, *_) = base_type(column.native_type), [*sizes(column.native_type), 0, 0]
    stored, size = mapped.stored, mapped.size
    if stored is _INTEGERS.get(name):
        width = INTEGER_WIDTHS[stored]
        return Field(width, partial(number_values.integers, width, _is_unsigned(column)))
    if (name, stored) in (("float", Stored.FLOAT), ("double", Stored.DOUBLE)):
        return Field(size, partial(number_values.floats, size))
    if name == "decimal" and mapped == Mapped(Stored.DECIMAL, length, scale):
        return Field(
            number_values.decimal_width(size, mapped.scale), partial(number_values.decimals, size, mapped.scale)
        )
    if name == "bit" and mapped == Mapped(Stored.BIT, length):
        return Field((size + 7) // 8, partial(number_values.bits, (size + 7) // 8))
    if (name, stored) == ("year", Stored.YEAR):
        return Field(1, partial(number_values.years, length or 4))
    if (name, stored) == ("date", Stored.DATE):
        return Field(3, time_values.dates)
    if stored in _TIMES and (name, length) == (_TIMES[stored][0], size):
        return Field(_TIMES[stored][1] + time_values.fraction_width(size), partial(_TIMES[stored][2], size))
    if stored in _OLD_TIMES and name == _OLD_TIMES[stored][0]:
        return Field(_OLD_TIMES[stored][1][length], partial(_OLD_TIMES[stored][2], length))
    if (name, stored) == ("enum", Stored.ENUM):
        return Field(size, partial(number_values.enums, constants("", *column.labels), size))
    if (name, stored) == ("set", Stored.SET):
        return Field(size, partial(number_values.sets, column.labels, size))
    if (name, stored) == ("json", Stored.JSON):
        return Field(size, documents, is_counted=True, is_json=True)
    convert = _conversion(name, length, column, mapped, table)
    if convert is None:
        return None
    is_compressed = stored in (Stored.COMPRESSED_BLOB, Stored.COMPRESSED_VARCHAR)

    def texts(log: LogBytes, starts: Indices, ends: Indices) -> Text:
        values = log.strings(starts, ends)
        return convert(string_values.inflated(values) if is_compressed else values)

    return Field(size if stored in BLOBS else 1 + (size > 255), texts, is_counted=True)


def _conversion(
    name: str, length: int, column: Column, mapped: Mapped, table: TableSchema
) -> Callable[[Text], Text] | None:
    charset = charset_of(column.collation)
    if charset not in MOST_BYTES:
        raise TableFault(
            f"{table.full_name}.{column.name} has the character set {charset}, which Seaway cannot read from the log.",
            "Convert the column to utf8mb4, or leave the table out.",
        )
    size = length * MOST_BYTES[charset]
    if name in _ADDRESSES:
        return _ADDRESSES[name][1] if mapped == Mapped(Stored.CHAR, _ADDRESSES[name][0]) else None
    if name in ("char", "binary"):
        fits = mapped == Mapped(Stored.CHAR, size)
        if fits and charset == "binary":
            return partial(string_values.padded_hexadecimal, size)
    elif name in ("varchar", "varbinary"):
        fits = mapped in (Mapped(Stored.VARCHAR, size), Mapped(Stored.COMPRESSED_VARCHAR, size + 1))
    elif name in _BLOB_SIZES:
        fits = mapped.stored in (Stored.BLOB, Stored.COMPRESSED_BLOB) and mapped.size == _BLOB_SIZES[name]
    elif name == "vector":
        fits = mapped.stored in (Stored.VECTOR, Stored.VARCHAR)
    else:
        fits = mapped.stored is Stored.GEOMETRY and name in GEOMETRIES
    if not fits:
        return None
    return string_values.hexadecimal if charset == "binary" else partial(to_utf8, charset)


def _is_unsigned(column: Column) -> bool:
    return "unsigned" in column.native_type or "zerofill" in column.native_type


def _check_extras(found: TableMap, table: TableSchema) -> None:
    pairs = list(zip(table.columns, (mapped.stored for mapped in found.columns), strict=False))
    for column, name in zip(table.columns, found.names, strict=False):
        if column.name.lower() != name.lower():
            raise mismatch(table, f"its column {column.name} is named {name} in the log")
    for labelled, counts in found.label_counts.items():
        for column, count in zip((column for column, stored in pairs if stored is labelled), counts, strict=False):
            if count != len(column.labels):
                raise mismatch(table, f"its column {column.name} has {count} labels in the log")
    if found.signs:
        signs = [bool(byte << bit & 0x80) for byte in found.signs for bit in range(8)]
        wrong = []
        for numeric in (_NUMERIC, _NUMERIC | {Stored.YEAR}):  # Only some versions give a YEAR a sign.
            signed = zip((pair for pair in pairs if pair[1] in numeric), signs, strict=False)
            wrong.append(
                [c.name for (c, stored), sign in signed if stored in INTEGER_WIDTHS and sign != _is_unsigned(c)]
            )
        if all(wrong):
            raise mismatch(table, f"its column {wrong[-1][0]} has another sign in the log")
