"""Abilities of staged sinks whose tables have a catalog."""

from collections.abc import Collection
from typing import Protocol, runtime_checkable

from seaway.connectors.protocols import Alteration, Writer
from seaway.model.progress import StagedFile
from seaway.model.tables import TableSchema


@runtime_checkable
class StagesByTable(Protocol):
    def abort_table(self, writer: Writer, table: TableSchema, keep: Collection[StagedFile]) -> None:
        """As `abort`, for a sink that stages beside each table. The table may not exist."""

    def release_table(self, writer: Writer, table: TableSchema) -> None:
        """As `release`."""


@runtime_checkable
class ReshapingSink(Protocol):
    def reshape(self, writer: Writer, alteration: Alteration, number: int) -> None:
        """Changes the table, with nothing of it staged. `number` counts its alterations; the last may be repeated.

        Raises SchemaChanged, with nothing changed, where only a new copy will do.
        """
