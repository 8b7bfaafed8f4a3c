"""A stream's new rows as COPY data: binary where that is sure to mean the same, since the server reads it faster."""

from dataclasses import dataclass

from seaway.changes.fold import RowSet
from seaway.connectors.postgres.text_format import copy_text
from seaway.connectors.postgres.writing.binary_write import copy_binary
from seaway.connectors.postgres.writing.column_types import is_usual_type
from seaway.connectors.postgres.writing.target import Target
from seaway.errors import BadValue
from seaway.model.tables import TableSchema
from seaway.rows.typed import typed

MANY_ROWS = 1000  # For fewer, reading the texts here costs more than it saves there.


@dataclass(frozen=True)
class CopyData:
    contents: bytes
    is_binary: bool


def copy_data(rows: RowSet, table: TableSchema, target: Target) -> CopyData:
    """The rows are text, under the target's names."""
    binary = _as_binary(rows, table, target) if len(rows) >= MANY_ROWS else None
    return CopyData(binary or copy_text(list(rows.columns.values())), binary is not None)


def _as_binary(rows: RowSet, table: TableSchema, target: Target) -> bytes | None:
    types = [target.columns[name].base_type for name in rows.columns]
    try:
        values = [
            typed(texts, column, table) if is_usual_type(column := table.column(name), spelling) else texts
            for (name, texts), spelling in zip(rows.columns.items(), types, strict=True)
        ]
    except BadValue:  # Such as infinity, which only the server's type has.
        return None
    return copy_binary(values, types)
