"""SeaTunnel's table placeholders in a sink's options."""

import re
from collections.abc import Callable, Sequence

from seaway.errors import BadInput, did_you_mean
from seaway.model.tables import TableSchema

_TABLE_PARTS = ("database_name", "schema_name", "table_name", "schema_full_name", "table_full_name")
_COLUMN_LISTS = ("primary_key", "unique_key", "field_names")
PLACEHOLDERS = (*_TABLE_PARTS, *_COLUMN_LISTS)


def fill_placeholders(
    template: str, table: TableSchema, escape: Callable[[str], str] = str, others_stay: bool = False
) -> str:
    """`others_stay` is for text that has placeholders of its own kind, or may hold `${` by chance."""
    schema = ".".join(part for part in (table.database, table.namespace) if part)
    values = dict(zip(_TABLE_PARTS, (table.database, table.namespace, table.name, schema, table.path), strict=True))
    values |= {name: ",".join(columns) for name, columns in _column_lists(table).items()}

    def value(match: re.Match[str]) -> str:
        name, default = match.groups()
        if name in values:
            return escape(values[name]) if values[name] else (default or "").strip()
        if others_stay:
            return match[0]
        raise BadInput(
            f"There is no placeholder or variable {match[0]}.",
            f"{did_you_mean(name, PLACEHOLDERS)}Give it with -i, or use one of: {', '.join(PLACEHOLDERS)}.",
        )

    return re.sub(r"\$\{([^}:]*)(?::([^}]*))?\}", value, template)


def fill_columns(names: Sequence[str], table: TableSchema) -> tuple[str, ...]:
    """A list of columns, where `${primary_key}`, `${unique_key}` and `${field_names}` stand for several."""
    lists = {f"${{{name}}}": columns for name, columns in _column_lists(table).items()}
    return tuple(column for name in names for column in lists.get(name, (name,)))


def _column_lists(table: TableSchema) -> dict[str, tuple[str, ...]]:
    every = tuple(column.name for column in table.columns)
    return dict(zip(_COLUMN_LISTS, (table.primary_key or table.key, table.unique_key, every), strict=True))
