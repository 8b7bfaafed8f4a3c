"""A change of a source table's schema, at its place in the log."""

from enum import StrEnum

from seaway.model.base import Record
from seaway.model.tables import TableSchema


class ChangeKind(StrEnum):
    ALTER = "alter"  # Every value that stays is as it was, and old rows have one known value in each new column.
    RELOAD = "reload"  # Anything else, and anything in doubt: only a new copy is sure to be right.
    DROP = "drop"


class SchemaChange(Record):
    kind: ChangeKind
    cause: str  # Completes "its schema changed on the source: ...", and names the columns.
    after: TableSchema | None = None  # This and the rest are for an ALTER.
    kept: dict[str, str] = {}  # For each column that was there before, its name then.
    fills: dict[str, str | None] = {}  # For each new column that is not generated, the text that old rows have in it.
    cut: str = ""  # From a decoder: the table's cut, extended by all that precedes the change and by the change itself.

    @classmethod
    def reload(cls, cause: str) -> "SchemaChange":
        return cls(kind=ChangeKind.RELOAD, cause=cause)

    @classmethod
    def drop(cls) -> "SchemaChange":
        return cls(kind=ChangeKind.DROP, cause="it was dropped")
