"""The `Hive` sink: a completed checkpoint moves staged files into the table, and registers their partitions."""

from __future__ import annotations

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from seaway.connectors.hive.options import HiveSinkOptions, split_name
from seaway.connectors.hive.places import Destination, cursor_url, staging_url
from seaway.connectors.hive.tables import HiveTable
from seaway.connectors.lakes.staging_folder import StagingFolder, move_into_place
from seaway.connectors.protocols import Alteration, ChangeWriter, Rows, TargetTraits, Writer, Written, schema_changed
from seaway.disks.base import Disk
from seaway.disks.errors import writing_errors
from seaway.errors import BadInput, TableFault
from seaway.failpoints import Point, failpoint
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.progress import Cursor, Split, StagedFile, TableState
from seaway.model.tables import TableSchema
from seaway.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

    from seaway.changes.batch import ChangeBatch
    from seaway.connectors.hive.fit import Fit
    from seaway.connectors.hive.metastore import Metastore
    from seaway.connectors.hive.staging import Staging
    from seaway.verify.protocols import Comparable


class HiveSink:
    options_model = HiveSinkOptions
    dialect = ""

    def __init__(self, options: HiveSinkOptions, settings: Settings) -> None:
        self._options, self._settings = options, settings

    def destination(self, table: TableSchema) -> str:
        return ".".join(split_name(fill_placeholders(self._options.table_name, table)))

    def key_for(self, table: TableSchema) -> tuple[str, ...]:
        return table.key

    def check(self, writer: Writer, tables: Sequence[TableSchema], origins: Collection[str]) -> None:
        for table in tables:
            if table.changelog:
                raise BadInput(
                    f"{table.full_name} has updates or deletes, and a Hive table can only be added to.",
                    "Write to Iceberg, or make every change an insert with RowKindExtractor.",
                )
            if f"{self._options.uri}/{self.destination(table)}" in origins:
                raise BadInput(f"The job would write to {self.destination(table)}, which it reads.", "Choose another.")
            disk, folder = self._locate(self._fit(table).table.storage.location)
            with writing_errors():
                disk.check_writable(folder)

    def prepare(self, writer: Writer, table: TableSchema, generation: int) -> TargetTraits:
        disk, file = self._locate(cursor_url(self._table(table), writer))
        with writing_errors():
            cursor = disk.read(file).decode() if not writer.follows and disk.kind(file) else None
        return TargetTraits(emptiable=True, resumable=not writer.follows, cursor=cursor)

    def load_split(
        self, writer: Writer, table: TableSchema, state: TableState, split: Split, rows: Rows, start: Cursor | None
    ) -> Written:
        count = 0
        with writing_errors(), self._staging(writer, table) as staging:
            for batch in rows.batches():
                count += batch.num_rows
                staging.add(dict(zip(batch.schema.names, batch.columns, strict=True)))
            return Written(count, staging.close())

    def finish_load(
        self, writer: Writer, table: TableSchema, state: TableState, files: Sequence[StagedFile]
    ) -> Sequence[StagedFile]:
        if writer.follows or not state.horizon:
            return files
        target = self._table(table)
        disk, file = self._locate(staged := f"{staging_url(target, writer)}/{writer.epoch}-cursor.staged")
        with writing_errors():
            disk.write(file, state.horizon.encode())
        return [*files, Destination(self.destination(table), None, cursor_url(target, writer)).of(staged)]

    @contextlib.contextmanager
    def open_changes(self, writer: Writer, stored: Cursor, patience_s: float) -> Iterator[ChangeWriter]:
        with writing_errors(), contextlib.ExitStack() as cleanup:
            yield _Changes(lambda table: cleanup.enter_context(self._staging(writer, table)))

    def commit(self, writer: Writer, checkpoint: int, files: Sequence[StagedFile]) -> None:
        by_table = defaultdict(list)
        for file in files:
            by_table[Destination.read(file).table].append(file)
        for name, found in by_table.items():
            disk, first = self._locate(found[0].staged)
            with writing_errors():
                if (staging := StagingFolder(disk, first.parent)).last_published() < checkpoint:
                    self._publish(writer, name, disk, found)
                    with failpoint(Point.HIVE_RECEIPT, writer.job_name):
                        staging.add_receipt(checkpoint)

    def has_published_after(self, writer: Writer, checkpoint: int, undone: Sequence[TableSchema]) -> bool:
        with writing_errors():
            return any(self._staging_folder(writer, table).last_published() > checkpoint for table in undone)

    def abort(self, writer: Writer, keep: Collection[StagedFile]) -> None:
        """See `abort_table`."""

    def abort_table(self, writer: Writer, table: TableSchema, keep: Collection[StagedFile]) -> None:
        staging = self._staging_folder(writer, table)
        with writing_errors():
            staging.discard(writer.epoch, (self._locate(file.staged)[1] for file in keep))

    def release_table(self, writer: Writer, table: TableSchema) -> None:
        staging = self._staging_folder(writer, table)
        with writing_errors():
            staging.disk.remove_tree(staging.path)

    def reshape(self, writer: Writer, alteration: Alteration, number: int) -> None:
        """A column that has gone is null from now on."""
        from seaway.connectors.hive.fit import Fit

        after, name = alteration.after, self.destination(alteration.after)
        is_renamed = alteration.before.id != after.id or any(new != old for new, old in alteration.kept.items())
        if is_renamed or any(fill is not None for fill in alteration.fills.values()):
            cause = schema_changed(alteration.before, "Hive's old files cannot take a new name or a default").cause
            raise TableFault(cause, "Alter the Hive table, and run `seaway resync`, which adds every row again.")
        table = self._metastore.table(name)
        if added := [c for c in after.carried if c.name.lower() not in [k.name for k in (*table.columns, *table.keys)]]:
            with failpoint(Point.HIVE_ALTER, writer.job_name):
                self._metastore.add_columns(name, added)
        Fit(self._metastore.table(name), after)

    def comparable(self, writer: Writer, table: TableSchema) -> Comparable:
        from seaway.connectors.hive.reading import TableFiles
        from seaway.connectors.lakes.scanned import ScannedSide
        from seaway.rows.text_form import as_text
        from seaway.verify.protocols import Comparable

        fit = self._fit(table)

        def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
            files = TableFiles(self._table(table), self._options, self._settings)
            return (batch for split in files.splits(whole=True) for batch in files.rows(split.bounds, names))

        return Comparable(
            side=ScannedSide(table.but(columns=tuple(fit.columns.values())), read),
            names={column.name: name for name, column in fit.fillers.items()},
            shared=True,
            created=False,
            stored=lambda name, values: as_text(fit.values(table.column(name), values)),
            apply=None,
            is_mendable=False,
        )

    def release(self, writer: Writer) -> None:
        """See `release_table`."""

    @functools.cached_property
    def _metastore(self) -> Metastore:
        from seaway.connectors.hive.metastore import Metastore

        return Metastore(self._options)

    def _fit(self, table: TableSchema) -> Fit:
        from seaway.connectors.hive.fit import Fit

        return Fit(self._table(table), table)

    def _staging(self, writer: Writer, table: TableSchema) -> Staging:
        from seaway.connectors.hive.staging import Staging

        return Staging(self._fit(table), self._options, writer, self._settings)

    def _staging_folder(self, writer: Writer, table: TableSchema) -> StagingFolder:
        return StagingFolder(*self._locate(staging_url(self._table(table), writer)))

    def _publish(self, writer: Writer, name: str, disk: Disk, files: Sequence[StagedFile]) -> None:
        destinations, folders = [Destination.read(file) for file in files], set()
        for file, destination in zip(files, destinations, strict=True):
            published = self._locate(destination.url)[1]
            folders.add(published.parent)
            with failpoint(Point.HIVE_PUBLISH, writer.job_name):
                move_into_place(disk, self._locate(file.staged)[1], published)
        for folder in folders:
            disk.sync(folder)
        with failpoint(Point.HIVE_REGISTER, writer.job_name):
            self._metastore.register(name, {found.partition for found in destinations if found.partition})

    def _table(self, table: TableSchema) -> HiveTable:
        return self._metastore.known_table(self.destination(table))

    def _locate(self, url: str) -> tuple[Disk, Path]:
        return self._options.locate(url, self._settings)


class _Changes:
    def __init__(self, open_staging: Callable[[TableSchema], Staging]) -> None:
        self._open_staging = open_staging
        self._open: dict[str, Staging] = {}

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        if changes.ops.any():
            raise TableFault(
                f"{table.full_name} has a change that is no insert.", "Set schema-changes.ignore-truncate."
            )
        if table.id not in self._open:
            self._open[table.id] = self._open_staging(table)
        self._open[table.id].add(changes.after, rehearses=True)

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> Written:
        return Written(0, [file for staging in self._open.values() for file in staging.close()])
