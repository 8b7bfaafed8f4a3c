"""Feeds: sources that never end, and are not a database's log. A topic, a folder that fills, a polled URL.

A feed can be read again from any position, so it needs no cache. The worker asks for the portion that follows each
table's position, reads it in a task, and has the sink commit the rows together with the new position.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from seaway.connectors.protocols import Rows, Source
from seaway.model.evolution import SchemaChange
from seaway.model.progress import Split
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    from seaway.changes.batch import ChangeBatch

MAX_POSITION_BYTES = 512 << 10  # A checkpoint must fit in a Kafka message.


@dataclass(frozen=True)
class Portion:
    """One task reads its splits in their order, for one transaction of the sink. Aim at 64 MB or less."""

    splits: Sequence[Split]  # With none, only the position moves.
    position: str  # What follows them. Means something to the source alone, and should carry a format version.
    has_more: bool = False  # It ends before the present, so the next one is asked for at once.
    change: SchemaChange | None = None  # The table changes at `position`. Told again until it has been followed.


@runtime_checkable
class FeedSource(Source, Protocol):
    """It is a feed only in a streaming job, and while `idles` is set. Its `snapshot` is then never taken."""

    poll_interval_s: float

    def first_position(self, table: TableSchema, anew: bool) -> str:
        """Stored before any row is read. A resync asks `anew`, for all that is left, since it empties the target."""

    def portion_after(self, table: TableSchema, position: str) -> Portion | None:
        """None if nothing is new. Runs on the driver, so it reads no rows. Keep no state: a position may come again.

        The splits go to `read_split`, with an empty token and storage. A TableFault, here or there, pauses the table
        at its position.
        """


@runtime_checkable
class AcknowledgedSource(Source, Protocol):
    def acknowledge(self, table: TableSchema, position: str) -> None:
        """The sink has all up to here. In a batch, the position is an `Increment`'s cursor."""


@runtime_checkable
class RowsWithEnd(Rows, Protocol):
    """For a feed that learns only by reading where a portion ends."""

    end: Portion | None  # Once they are read. It replaces the portion, whose other splits are then left unread.


@runtime_checkable
class ChangeRows(Rows, Protocol):
    """For a feed that knows more than row kinds: truncates, commit times, or values that an update left out."""

    def changes(self) -> Iterator[ChangeBatch]:
        """In place of `batches`. `before` and `after` both have every selected column, with one Arrow type."""


def is_feed(source: Source) -> bool:
    return source.idles and isinstance(source, FeedSource)
