"""What a connector implements, so that its tables can be verified, repaired and cut over."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from seaway.connectors.protocols import Selection, Writer
from seaway.model.tables import Column, TableSchema

if TYPE_CHECKING:
    import pyarrow as pa

    from seaway.changes.arrays import Text
    from seaway.changes.batch import ChangeBatch


@dataclass(frozen=True)
class Range:
    """In the server's own order. None is an open end."""

    column: str
    start: str | None
    below: str | None


@dataclass(frozen=True)
class Among:
    """The rows that have one of these tuples of text. The server may find more, such as in another letter case."""

    columns: tuple[str, ...]
    values: Sequence[tuple[str, ...]]


Scope = Range | Among | None


class Family(StrEnum):
    """Types of one family take each other's values in a condition."""

    INTEGER = "integer"
    TEXT = "text"
    PADDED = "padded"  # Text whose trailing spaces mean nothing.
    UUID = "uuid"
    BYTES = "bytes"
    TIME = "time"  # Of day, or a duration.
    SORTED = "sorted"  # Any other that can be searched, but only for values of the very same type.
    OTHER = "other"


_FORMS = {
    Family.INTEGER: re.compile(r"-?[0-9]+|NaN"),
    Family.UUID: re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"),
}


def could_be(family: Family, text: str) -> bool:
    """A value of the other side may be none of this one's."""
    return family not in _FORMS or _FORMS[family].fullmatch(text) is not None


@dataclass(frozen=True)
class Counter:
    """A sequence, or a table's AUTO_INCREMENT."""

    upcoming: int  # The next value that it gives.
    step: int = 1
    name: tuple[str, str] | None = None  # With its schema, if no column owns it.


class Side(Protocol):
    """One table on one server. Each call sees it as it is then."""

    table: TableSchema

    def family(self, column: Column) -> Family: ...

    def order(self, column: Column) -> str:
        """Equal on two sides that sort the column's values alike."""

    def size_bytes(self) -> int: ...

    def cuts(self, column: str, parts: int) -> list[str]:
        """Ascending values of its key's first column, which cut it into about so many parts."""

    def checksum(self, selection: Selection, scope: Scope) -> tuple[int, int]:
        """The number of rows, and the sum of their hashes. Comparable between columns of the same native types."""

    def read(self, selection: Selection, scope: Scope) -> Iterator[pa.RecordBatch]: ...

    def respelled(self, column: Column, texts: Text) -> Text:
        """As the server would give them back from that column. Raises TableFault if it would refuse one."""

    def counters(self) -> dict[str, Counter]:
        """By the column that each fills."""

    def free_counters(self) -> list[Counter]:
        """Its database's sequences that no column owns."""

    def advance(self, column: str, wanted: Counter | None, may_create: bool) -> str | None:
        """Moves the column's counter past its values and up to `wanted`, never back. Returns a note on what it did."""

    def advance_free(self, wanted: Counter) -> str | None:
        """The same for the sequence of that name, if there is one."""


@dataclass(frozen=True)
class Comparable:
    """A target table. Names of columns are those of the table that the sink was given."""

    side: Side
    names: Mapping[str, str]  # Each carried column's name on the target.
    shared: bool  # It may hold rows that are not this pipeline's.
    created: bool  # By Seaway.
    # A column's values as the sink stores them, after its policies, in their text form. Raises BadValue.
    stored: Callable[[str, Any], Text]
    # For a pipeline that has ended: in one transaction, applies inexact changes and removes these dead letters.
    apply: Callable[[ChangeBatch, Sequence[int]], None] | None
    is_mendable: bool = True  # By a running stream.


@runtime_checkable
class ComparableSource(Protocol):
    def side(self, table: TableSchema) -> Side:
        """Does no I/O."""


@runtime_checkable
class ComparableSink(Protocol):
    def comparable(self, writer: Writer, table: TableSchema) -> Comparable:
        """As the table is now. Changes nothing, and works after `release`. Raises TableFault if it cannot be read."""
