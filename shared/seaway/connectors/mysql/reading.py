"""How a view, a query or a filtered table is read. It travels in `TableSchema.reading`."""

from collections.abc import Sequence

from seaway.connectors.mysql import sql
from seaway.model.base import Record
from seaway.model.tables import TableSchema


class Reading(Record):
    form: int = 1
    query: str = ""  # Empty for the table itself.
    where: str = ""


def reading_of(table: TableSchema) -> Reading:
    return Reading.model_validate_json(table.reading) if table.reading else Reading()


def from_clause(table: TableSchema, conditions: Sequence[str] = ()) -> str:
    reading = reading_of(table)
    source = f"({reading.query}\n) tmp" if reading.query else sql.table_name(table)
    return f"FROM {source}{sql.where([reading.where, *conditions])}"
