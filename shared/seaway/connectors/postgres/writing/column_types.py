"""The PostgreSQL type for a column, and whether another type holds all its values."""

import re

from seaway.connectors.postgres.catalog import DIALECT
from seaway.connectors.postgres.writing.mysql_types import is_from_mysql, mapped_type
from seaway.model.datatypes import NESTED, DataType, Kind
from seaway.model.tables import Column

INTEGER_TYPES = ("smallint", "integer", "bigint")
_LONGEST_VARCHAR = 10_485_760
_TYPES = {
    Kind.NULL: "text",
    Kind.BOOLEAN: "boolean",
    Kind.INT8: "smallint",
    Kind.INT16: "smallint",
    Kind.INT32: "integer",
    Kind.INT64: "bigint",
    Kind.FLOAT32: "real",
    Kind.FLOAT64: "double precision",
    Kind.DATE: "date",
    Kind.TIME: "time without time zone",
    Kind.TIMESTAMP: "timestamp without time zone",
    Kind.INSTANT: "timestamp with time zone",
    Kind.BYTES: "bytea",
    Kind.TEXT: "text",
}
_WITHOUT_INPUT = ("pg_node_tree", "pg_ndistinct", "pg_dependencies", "pg_mcv_list", "gtsvector")
_WIDER = {
    "smallint": ("integer", "bigint", "numeric"),
    "integer": ("bigint", "numeric"),
    "bigint": ("numeric",),
    "text": ("character varying",),
}


def is_native(column: Column) -> bool:
    return column.dialect == DIALECT and bool(column.native_type)


def type_for(column: Column) -> str:
    if is_native(column):
        return "text" if column.native_type in _WITHOUT_INPUT else column.native_type
    if is_from_mysql(column):
        return mapped_type(column)
    kind = column.data_type.kind
    if column.unbounded:
        return "numeric" if kind is Kind.DECIMAL else "text"
    if kind is Kind.TEXT and 0 < column.length <= _LONGEST_VARCHAR:
        return f"character varying({column.length})"
    return _spelled(column.data_type)


def is_usual_type(column: Column, spelling: str) -> bool:
    """Whether it is PostgreSQL's own for the column's Arrow type, so that the two read a text as the same value."""
    kind = column.data_type.kind
    return kind not in (*NESTED, Kind.NULL) and _spelled(column.data_type) == (
        spelling if kind is Kind.DECIMAL else without_length(spelling)
    )


def has_invalid_dates(column: Column) -> bool:
    """Whether it may."""
    return is_from_mysql(column) and column.data_type.kind in (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT)


def without_length(spelling: str) -> str:
    return re.sub(r"\(-?\d+(,-?\d+)?\)", "", spelling)


def holds(target_type: str, source_type: str) -> bool:
    """Every value, unchanged."""
    native = source_type.removeprefix("public.")  # The target names its types by its search path.
    if target_type in ("text", source_type, native, without_length(native), *_WIDER.get(native, ())):
        return True
    lengths = [re.fullmatch(r"character varying\((\d+)\)", t) for t in (target_type, native)]
    return bool(lengths[0] and lengths[1] and int(lengths[0][1]) >= int(lengths[1][1]))


def _spelled(data_type: DataType) -> str:
    if data_type.kind is Kind.DECIMAL:
        return f"numeric({data_type.precision},{data_type.scale})"
    if data_type.kind is Kind.ARRAY and data_type.items[0].kind not in NESTED:
        return _spelled(data_type.items[0]) + "[]"
    return _TYPES.get(data_type.kind, "jsonb")
