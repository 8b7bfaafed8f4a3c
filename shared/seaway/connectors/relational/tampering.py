"""The faults of a target table that someone else has changed."""

from collections.abc import Container

from seaway.errors import TableFault
from seaway.model.tables import TableSchema


def lost_table(name: object) -> TableFault:
    return TableFault(f"The target table {name} no longer exists.", "Run `seaway resync` on the job.")


def check_columns(name: object, present: Container[str], table: TableSchema) -> None:
    if missing := [column.name for column in table.carried if column.name not in present]:
        raise TableFault(
            f"The target table {name} has lost its column {missing[0]}.",
            "Let only Seaway alter it, and run `seaway resync` on the job.",
        )
