"""Words the refusal of a row, with its table, column and key."""

from collections.abc import Mapping
from typing import Any

from seaway.connectors.mysql.writing.target import Target
from seaway.errors import BadValue
from seaway.model.tables import TableSchema
from seaway.rows.text_form import as_text

_FIX = "Correct the value or the column's type, or choose another with `column_types`. Then run `seaway resync`."


def refusal(
    table: TableSchema, target: Target, rows: Mapping[str, Any], row: int, column: str, reason: str, value: str = ""
) -> BadValue:
    def cell(name: str) -> str:
        return shown(as_text(rows[name].slice(row, 1))[0].as_py())

    key = ", ".join(f"{name} = {cell(name)}" for name in table.key or list(rows)[:3] if name in rows)
    what = f"{target.name} cannot take the row"
    if value or column in rows:
        what = f"{target.name}.{column} cannot take the value {value or cell(column)}, in the row"
    return BadValue(f"{what} with {key}: {reason}." if key else f"{what}: {reason}.", _FIX)


def shown(value: str | None) -> str:
    return "NULL" if value is None else repr(value[:200]) + ("..." if len(value) > 200 else "")
