"""An ability of staged sinks that makes a restore safe."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from seaway.connectors.protocols import Writer
from seaway.model.tables import TableSchema


@runtime_checkable
class KeepsReceipts(Protocol):
    """A sink without it goes on from the last good checkpoint, and may be given some rows again."""

    def has_published_after(self, writer: Writer, checkpoint: int, undone: Sequence[TableSchema]) -> bool:
        """True if in doubt. `undone` are the tables that this checkpoint had not finished."""
