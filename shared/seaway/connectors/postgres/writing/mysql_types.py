"""The PostgreSQL type for each type of MySQL and MariaDB."""

from seaway.connectors.mysql.column_kinds import BINARIES, DIALECT, GEOMETRIES, base_type, details_of, sizes
from seaway.model.tables import Column

_SIGNED_AND_UNSIGNED = {
    "tinyint": ("smallint", "smallint"),
    "smallint": ("smallint", "integer"),
    "mediumint": ("integer", "integer"),
    "int": ("integer", "bigint"),
    "bigint": ("bigint", "numeric(20,0)"),
}
_PLAIN = {
    "year": "smallint",
    "float": "real",
    "double": "double precision",
    "date": "date",
    "time": "interval",  # It may be negative, or longer than a day.
    "json": "jsonb",
    "uuid": "uuid",
    "inet4": "inet",
    "inet6": "inet",
    **dict.fromkeys((*BINARIES, *GEOMETRIES, "vector"), "bytea"),
}


def is_from_mysql(column: Column) -> bool:
    return column.dialect == DIALECT and bool(column.native_type)


def mapped_type(column: Column) -> str:
    base, numbers = base_type(column.native_type), sizes(column.native_type)
    size = numbers[0] if numbers else 0
    if base in _SIGNED_AND_UNSIGNED:
        return _SIGNED_AND_UNSIGNED[base]["unsigned" in column.native_type]
    if base == "bit":
        return "integer" if size < 32 else "bigint" if size < 64 else "numeric(20,0)"
    if base == "decimal":
        return f"numeric({size},{numbers[1]})"
    if base in ("datetime", "timestamp"):
        return f"timestamp({size}) {'with' if base == 'timestamp' else 'without'} time zone"
    if base in ("char", "varchar") and size:
        return f"character varying({size})"
    # MariaDB's JSON is text, and keeps its spelling.
    return _PLAIN.get(base, "json" if details_of(column).get("json") else "text")
