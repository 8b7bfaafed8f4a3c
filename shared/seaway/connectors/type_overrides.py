"""A job's own choice of types for the columns that a sink creates."""

import re
from collections.abc import Mapping

from seaway.errors import BadInput
from seaway.model.tables import Column, TableSchema

DESCRIPTION = "Types for created columns, by `table.column` or by source type, in place of the usual mapping."
_WORDS = r"[A-Za-z_][\w .]{0,80}"
_TYPE = re.compile(rf"{_WORDS}(\(\s*\d+\s*(,\s*-?\d+\s*)?\)[\w ]{{0,80}})?(\[\])?", re.ASCII)


def check_overrides(overrides: Mapping[str, str]) -> None:
    """They become part of a statement, so they may hold nothing but a type."""
    for spelling in overrides.values():
        if not _TYPE.fullmatch(spelling):
            raise BadInput(f"`column_types` has {spelling[:100]!r}, which is no type.", "Write one like numeric(30,4).")


def overridden(overrides: Mapping[str, str], table: TableSchema, column: Column) -> str | None:
    """The most exact rule wins: the column, then its type in full, then its type without the length."""
    native = column.native_type or column.type
    names = (f"{prefix}.{column.name}" for prefix in (table.path, table.full_name, table.name, "*"))
    by_type = {rule.lower(): spelling for rule, spelling in overrides.items()}
    found = [overrides.get(name) for name in names]
    found += [by_type.get(spelling.lower()) for spelling in (native, re.sub(r"\(.*\)", "", native))]
    return next(filter(None, found), None)
