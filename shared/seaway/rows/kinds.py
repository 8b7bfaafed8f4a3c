"""What a row does to its table."""

from enum import IntEnum

# The last column of a changelog table's batches, of type uint8.
ROW_KIND = "_seaway_row_kind"


class RowKind(IntEnum):
    INSERT = 0
    UPDATE_BEFORE = 1
    UPDATE_AFTER = 2
    DELETE = 3

    @property
    def short(self) -> str:
        return ("+I", "-U", "+U", "-D")[self]
