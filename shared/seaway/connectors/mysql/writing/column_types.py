"""The MySQL type for a column, and whether a target's column tells all its values apart."""

import re
from collections.abc import Mapping

from seaway.connectors.mysql.column_kinds import DIALECT, LABELLED, TEXTS, base_type, details_of, sizes
from seaway.connectors.mysql.writing.target import Flavour, TargetColumn
from seaway.connectors.type_overrides import overridden
from seaway.model.datatypes import NESTED, Kind
from seaway.model.tables import Column, TableSchema

POSTGRESQL = "postgresql"
_LONGEST_VARCHAR = 16_383
_MOST_DIGITS, _MOST_DECIMALS = 65, 30
_LONGEST_LABEL = 63
_TYPES = {
    Kind.BOOLEAN: "tinyint(1)",
    Kind.INT8: "tinyint",
    Kind.INT16: "smallint",
    Kind.INT32: "int",
    Kind.INT64: "bigint",
    Kind.FLOAT32: "float",
    Kind.FLOAT64: "double",
    Kind.DATE: "date",
    Kind.BYTES: "longblob",
}
# TIMESTAMP ends in 2038, so an instant is a DATETIME in UTC.
_TIMES = {Kind.TIME: "time", Kind.TIMESTAMP: "datetime", Kind.INSTANT: "datetime"}
# PostgreSQL's types whose text has a known greatest length.
_SHORT_TEXTS = {
    **dict.fromkeys(("oid", "xid", "cid"), "int unsigned"),
    "xid8": "bigint unsigned",
    "uuid": "char(36)",
    "name": "varchar(63)",
    **dict.fromkeys(("money", "time with time zone", "macaddr", "macaddr8", "pg_lsn", "tid", '"char"'), "varchar(32)"),
    **dict.fromkeys(("inet", "cidr"), "varchar(49)"),
    "interval": "varchar(100)",
}
_ONLY_MARIADB = {"uuid": "char(36)", "inet4": "varchar(15)", "inet6": "varchar(45)"}


def is_native(column: Column) -> bool:
    return column.dialect == DIALECT and bool(column.native_type)


def column_for(overrides: Mapping[str, str], table: TableSchema, column: Column, flavour: Flavour) -> TargetColumn:
    spelling = overridden(overrides, table, column)
    spelling = spelling.lower() if spelling else _kept(column, flavour) if is_native(column) else _mapped(column)
    collation = ""
    if base_type(spelling) in (*TEXTS, *LABELLED) and not re.search(
        r"\)? (collate|char\w* set|charset) ", _bare(spelling)
    ):
        collation = _collation(table, column, flavour)
    return TargetColumn(spelling, collation, column.nullable)


def plain_type(spelling: str) -> str:
    """Without what only says how to display it, and differs between servers."""
    return re.sub(r"^(\w*int|year)\(\d+\)", r"\1", spelling)


def tells_apart(found: TargetColumn, column: Column) -> bool:
    """Whether two values that differ on the source differ in this column too."""
    if found.base not in TEXTS or column.data_type.kind is not Kind.TEXT:
        return True
    if found.collation.endswith(("nopad_bin", "0900_bin")) or (
        is_native(column) and found.collation == column.collation
    ):
        return True
    if column.native_type in ("uuid", "inet", "cidr", "macaddr", *_ONLY_MARIADB):
        return True  # Each value has one spelling.
    source_pads = is_native(column) and not re.search("nopad|0900", column.collation)
    return found.collation.endswith("_bin") and (source_pads or column.native_type.startswith("character("))


def _bare(spelling: str) -> str:
    return base_type(spelling) if base_type(spelling) in LABELLED else spelling


def _kept(column: Column, flavour: Flavour) -> str:
    base = base_type(column.native_type)
    if base in LABELLED:
        return column.native_type
    if flavour.is_mariadb and details_of(column).get("json"):
        return "json"
    if not flavour.is_mariadb and base in _ONLY_MARIADB:
        return _ONLY_MARIADB[base]
    if base == "vector" and flavour.version < ((11, 7) if flavour.is_mariadb else (9,)):
        return "longblob"
    if base == "decimal" and sizes(column.native_type)[1] > _MOST_DECIMALS and not flavour.is_mariadb:
        return f"varchar({_MOST_DIGITS + 3})"
    spelling = re.sub(r"\s*/\*.*?\*/", "", column.native_type)
    return {"geomcollection": "geometrycollection", "year": "year"}.get(base, spelling)


def _mapped(column: Column) -> str:
    own = column.data_type
    native = column.native_type if column.dialect == POSTGRESQL else ""
    numbers = [int(number) for number in re.findall(r"-?\d+(?=[,)])", native)]
    if own.kind is Kind.DECIMAL:
        digits, scale = (own.precision, own.scale) if not column.unbounded else (*numbers, 0, 0)[:2]
        digits, scale = max(digits - min(scale, 0), scale), max(scale, 0)
        return f"decimal({digits},{scale})" if 0 < digits <= _MOST_DIGITS and scale <= _MOST_DECIMALS else "longtext"
    if own.kind in _TIMES:
        digits = numbers[0] if numbers else 6
        return _TIMES[own.kind] + f"({digits})" * bool(digits)
    if own.kind in NESTED:  # JSON would round a long decimal, and lose the bounds of PostgreSQL's arrays.
        return "longtext" if native or "decimal" in column.type else "json"
    if column.unbounded or own.kind is not Kind.TEXT:
        return "longtext" if column.unbounded else _TYPES.get(own.kind, "longtext")
    if bits := re.fullmatch(r"bit(?: varying)?\((\d+)\)", native):
        return _text(int(bits[1]))
    if native and not native.endswith("[]"):
        bare = re.sub(r"\(\d+\)|(?<=^interval) .*", "", native)
        if bare in _SHORT_TEXTS or column.labels:
            return _SHORT_TEXTS.get(bare) or _text(_LONGEST_LABEL)
    return _text(column.length)


def _text(length: int) -> str:
    return f"varchar({length})" if 0 < length <= _LONGEST_VARCHAR else "longtext"


def _collation(table: TableSchema, column: Column, flavour: Flavour) -> str:
    if not is_native(column):
        return flavour.exact_collation
    if not column.collation:
        return "binary" if base_type(column.native_type) in LABELLED else flavour.exact_collation
    if column.collation in flavour.collations:
        return column.collation
    # No other collation is sure to tell apart all that this one does.
    unique = (table.key, table.primary_key, *(c.columns for c in table.constraints if c.type == "UNIQUE_KEY"))
    if not column.collation.endswith("_ci") or column.labels or any(column.name in names for names in unique):
        return flavour.exact_collation
    return "utf8mb4_unicode_520_nopad_ci" if flavour.is_mariadb else "utf8mb4_0900_ai_ci"
