"""Quoting. Every name and value that reaches a statement goes through here."""

from collections.abc import Iterable

from seaway.model.tables import TableSchema

Value = str | bytes | int | None

_ESCAPES = str.maketrans({"\\": "\\\\", "'": "''", "\0": "\\0", "\n": "\\n", "\r": "\\r", "\x1a": "\\Z"})


def name(*parts: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def names(columns: Iterable[str]) -> str:
    return ", ".join(map(name, columns))


def table_name(table: TableSchema) -> str:
    return name(table.database, table.name)


def literal(value: Value) -> str:
    """Relies on the `sql_mode` that every connection sets."""
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return f"_binary X'{value.hex()}'"
    return "'" + value.translate(_ESCAPES) + "'" if isinstance(value, str) else str(value)


def literals(values: Iterable[Value]) -> str:
    return ", ".join(map(literal, values))


def about(database: str, table: str) -> str:
    """A condition for information_schema."""
    return f"table_schema = {literal(database)} AND table_name = {literal(table)}"


def where(conditions: Iterable[str]) -> str:
    """Each ends its line, because a user's may end in a comment."""
    joined = " AND ".join(f"({condition}\n)" for condition in conditions if condition)
    return f" WHERE {joined}" if joined else ""
