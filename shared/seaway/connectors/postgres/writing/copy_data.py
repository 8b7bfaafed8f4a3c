"""Rows as COPY data: binary where that is sure to mean the same, since the server reads it faster."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from seaway.connectors.postgres.text_format import copy_text
from seaway.connectors.postgres.writing.binary_write import copy_binary
from seaway.connectors.postgres.writing.column_types import is_usual_type
from seaway.errors import BadValue
from seaway.model.tables import TableSchema
from seaway.rows.text_form import as_text
from seaway.rows.typed import typed

MANY_ROWS = 1000  # For fewer, reading the texts here costs more than it saves there.


@dataclass(frozen=True)
class CopyData:
    contents: bytes
    is_binary: bool


def copy_data(columns: Mapping[str, Any], types: Mapping[str, str], table: TableSchema) -> CopyData:
    """The columns are typed or text, under the target's names. Those that `table` lacks are sent as they are."""
    binary, are_many = None, len(next(iter(columns.values()))) >= MANY_ROWS
    usual = {c.name: c for c in table.carried if are_many and c.name in columns and is_usual_type(c, types[c.name])}
    with contextlib.suppress(BadValue):  # Such as infinity, which only the server's type has.
        arrays = [typed(values, usual[name], table) if name in usual else values for name, values in columns.items()]
        binary = copy_binary(arrays, [types[name] for name in columns])
    return CopyData(binary or copy_text(list(map(as_text, columns.values()))), binary is not None)
