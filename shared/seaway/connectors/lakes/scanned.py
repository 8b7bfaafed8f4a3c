"""A target that `verify` can only read from end to end."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from seaway.changes.arrays import Text
from seaway.connectors.protocols import Selection
from seaway.model.datatypes import INTEGERS, Kind
from seaway.model.tables import Column, TableSchema
from seaway.rows.text_form import as_text
from seaway.rows.typed import typed
from seaway.verify.protocols import Counter, Family, Scope

_FAMILIES = dict.fromkeys(INTEGERS, Family.INTEGER) | {Kind.TEXT: Family.TEXT, Kind.BYTES: Family.BYTES}
_FAMILIES |= {Kind.TIME: Family.TIME}


class ScannedSide:
    """Its table has no key and no native types, so nobody asks for ranges or checksums."""

    def __init__(self, table: TableSchema, read: Callable[[Sequence[str]], Iterator[pa.RecordBatch]]) -> None:
        self.table, self._read = table.but(key=()), read

    def family(self, column: Column) -> Family:
        return _FAMILIES.get(column.data_type.kind, Family.OTHER)

    def order(self, column: Column) -> str:
        return "unsorted"

    def size_bytes(self) -> int:
        return 0

    def cuts(self, column: str, parts: int) -> list[str]:
        return []

    def checksum(self, selection: Selection, scope: Scope) -> tuple[int, int]:
        raise NotImplementedError

    def read(self, selection: Selection, scope: Scope) -> Iterator[pa.RecordBatch]:
        return self._read(selection.columns)

    def respelled(self, column: Column, texts: Text) -> Text:
        return texts

    def counters(self) -> dict[str, Counter]:
        return {}

    def free_counters(self) -> list[Counter]:
        return []

    def advance(self, column: str, wanted: Counter | None, may_create: bool) -> str | None:
        return None

    def advance_free(self, wanted: Counter) -> str | None:
        return None


def plain_columns(table: TableSchema) -> tuple[Column, ...]:
    """As a target without native types has them."""
    return tuple(Column(name=c.name, type="string" if c.unbounded else c.type) for c in table.carried)


def plain_text(values: Any, column: Column, table: TableSchema) -> Text:
    return as_text(values if column.unbounded else typed(values, column, table))
