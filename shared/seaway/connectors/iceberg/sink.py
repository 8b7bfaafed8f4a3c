"""The `Iceberg` sink: tasks write files, and a completed checkpoint commits them. Only workers need PyIceberg."""

from __future__ import annotations

import contextlib
import functools
import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from seaway.connectors.iceberg.options import IcebergSinkOptions
from seaway.connectors.protocols import Alteration, ChangeWriter, Rows, TargetTraits, Writer, Written
from seaway.errors import BadInput
from seaway.jobs.placeholders import fill_columns, fill_placeholders
from seaway.model.progress import Cursor, Split, StagedFile, TableState
from seaway.model.tables import TableSchema
from seaway.settings import Settings

if TYPE_CHECKING:
    from seaway.connectors.iceberg.catalogs.warehouse import Name, Warehouse
    from seaway.connectors.iceberg.writing.table_writer import TableWriter
    from seaway.verify.protocols import Comparable


class IcebergSink:
    options_model = IcebergSinkOptions
    dialect = ""

    def __init__(self, options: IcebergSinkOptions, settings: Settings) -> None:
        self._options, self._settings = options, settings

    def destination(self, table: TableSchema) -> str:
        return json.dumps(self._name(table))

    def key_for(self, table: TableSchema) -> tuple[str, ...]:
        return (
            fill_columns([name.strip() for name in self._options.keys.split(",") if name.strip()], table) or table.key
        )

    def check(self, writer: Writer, tables: Sequence[TableSchema], origins: Collection[str]) -> None:
        for table in tables:
            if f"{self._options.endpoint} {(label := '.'.join(self._name(table)))}" in origins:
                raise BadInput(f"The job would write to {label}, which it reads.", "Choose another table.")
            with self._on(writer, table) as table_writer:
                table_writer.check(table)

    def prepare(self, writer: Writer, table: TableSchema, generation: int) -> TargetTraits:
        with self._on(writer, table) as table_writer:
            return table_writer.prepare(table)

    def load_split(
        self, writer: Writer, table: TableSchema, state: TableState, split: Split, rows: Rows, start: Cursor | None
    ) -> Written:
        with self._on(writer, table) as table_writer:
            return table_writer.load_split(table, split, rows)

    def finish_load(
        self, writer: Writer, table: TableSchema, state: TableState, files: Sequence[StagedFile]
    ) -> Sequence[StagedFile]:
        with self._on(writer, table) as table_writer:
            return [table_writer.finish_load(table, state), *files]

    @contextlib.contextmanager
    def open_changes(self, writer: Writer, stored: Cursor, patience_s: float) -> Iterator[ChangeWriter]:
        from seaway.connectors.iceberg.writing.change_writer import IcebergChanges

        with contextlib.ExitStack() as cleanup:
            yield IcebergChanges(lambda table: self._table_writer(writer, self._name(table)), cleanup)

    def commit(self, writer: Writer, checkpoint: int, files: Sequence[StagedFile]) -> None:
        by_table = defaultdict(list)
        for file in files:
            by_table[tuple(json.loads(file.published))].append(file.staged)
        for name, paths in by_table.items():
            with (table_writer := self._table_writer(writer, name)).errors():
                table_writer.commit(checkpoint, paths)

    def has_published_after(self, writer: Writer, checkpoint: int, undone: Sequence[TableSchema]) -> bool:
        return any(self._table_writer(writer, self._name(table)).has_published_after(checkpoint) for table in undone)

    def abort(self, writer: Writer, keep: Collection[StagedFile]) -> None:
        """See `abort_table`."""

    def abort_table(self, writer: Writer, table: TableSchema, keep: Collection[StagedFile]) -> None:
        with self._on(writer, table) as table_writer:
            table_writer.abort({file.staged for file in keep})

    def release_table(self, writer: Writer, table: TableSchema) -> None:
        self.abort_table(writer, table, ())

    def reshape(self, writer: Writer, alteration: Alteration, number: int) -> None:
        with self._on(writer, alteration.before) as table_writer:
            table_writer.reshape(alteration, number)

    def comparable(self, writer: Writer, table: TableSchema) -> Comparable:
        with self._on(writer, table) as table_writer:
            return table_writer.comparable(table)

    def release(self, writer: Writer) -> None:
        """The receipts stay, for the job's next run."""

    def _name(self, table: TableSchema) -> Name:
        levels = [fill_placeholders(level, table) for level in self._options.namespace.split(".")]
        namespace = [level for level in levels if level] or [table.namespace or table.database or "default"]
        name = (*namespace, fill_placeholders(self._options.table, table))
        return tuple(part.lower() for part in name) if self._options.kind == "hive" else name

    @functools.cached_property
    def _warehouse(self) -> Warehouse:
        from seaway.connectors.iceberg.catalogs.warehouse import Warehouse

        return Warehouse(self._options, self._settings)

    def _table_writer(self, writer: Writer, name: Name) -> TableWriter:
        from seaway.connectors.iceberg.writing.table_writer import TableWriter

        return TableWriter(self._warehouse, self._options, writer, name)

    @contextlib.contextmanager
    def _on(self, writer: Writer, table: TableSchema) -> Iterator[TableWriter]:
        with (table_writer := self._table_writer(writer, self._name(table))).errors():
            yield table_writer
