"""Stages one table's rows as files."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self, cast

import pyarrow as pa

from seaway.connectors.lakes.partitioned_files import ANY_NUMBER, PartitionedFiles
from seaway.connectors.localfile.writing.file_rows import Columns
from seaway.connectors.localfile.writing.layout import CHANGE_COLUMNS, Layout
from seaway.errors import TableFault
from seaway.failpoints import Point, failpoint
from seaway.formats import limits, partitions
from seaway.formats.cell_text import cell_text
from seaway.formats.writing import FileWriter, open_writer
from seaway.model.progress import StagedFile

FILE_FORMAT = "1"
MAX_OPEN_FILES = 32
_HELD_BYTES = 16 << 20


class Staging(PartitionedFiles[str]):
    """What has not been handed over by `close` is removed on the way out."""

    def __init__(self, layout: Layout, order: str) -> None:
        waits = layout.partition_keys or layout.writer.follows or layout.options.file_format == "parquet"
        super().__init__(_HELD_BYTES if waits else 0, MAX_OPEN_FILES)
        self._layout, self._order = layout, order
        self._files: list[StagedFile] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandon_all()
        for file in self._files:
            with contextlib.suppress(OSError):  # The next attempt removes it.
                self._layout.disk.remove(file.staged)

    def add(self, columns: Columns) -> None:
        with self._naming_table():
            self._hold(_batch(columns))

    def rehearse(self, columns: Columns) -> None:
        """Raises now what writing these rows would raise later, when others are mixed with them."""
        options = self._layout.options
        for _, rows in self._spread(_batch(columns)):
            if options.file_format != "parquet":
                stored = rows.select(_stored_names(self._layout))
                with contextlib.closing(open_writer(io.BytesIO(), stored.schema, options)) as writer:
                    writer.write(stored)

    def add_empty_file(self, columns: Columns) -> None:
        self._file_of("", _batch(columns).schema)

    def close(self) -> list[StagedFile]:
        with self._naming_table():
            self._close_all()
        files, self._files = self._files, []
        if files:
            with failpoint(Point.FILES_STAGE, self._layout.writer.job_name):
                self._layout.disk.sync(Path(files[0].staged).parent)
        return files

    def _keys(self, rows: pa.RecordBatch) -> list[Any]:
        return [cell_text(rows[key], self._layout.options) for key in self._layout.partition_keys]

    def _partition(self, values: tuple[Any, ...]) -> str:
        layout = self._layout
        return partitions.folder_for(layout.partition_expression, layout.partition_keys, values) if values else ""

    def _open_file(self, partition: str, schema: pa.Schema) -> "_File":
        self._files.append(self._layout.new_file(partition, self._order, len(self._files)))
        return _File(self._layout, self._files[-1].staged, schema)

    @contextlib.contextmanager
    def _naming_table(self) -> Iterator[None]:
        try:
            yield
        except TableFault as fault:
            raise TableFault(f"{self._layout.table.full_name}: {fault.cause}", fault.fix) from None


class _File:
    """The parts of a single file are kept in Arrow's own format until all are put together."""

    def __init__(self, layout: Layout, path: str, given: pa.Schema) -> None:
        options, self._names = (
            layout.options.model_copy(update={"sheet_name": layout.sheet_name}),
            _stored_names(layout),
        )
        most_rows = min(options.batch_size, limits.MAX_SHEET_ROWS if options.file_format == "excel" else ANY_NUMBER)
        self.room = ANY_NUMBER if options.assembles else most_rows
        schema = pa.schema(map(given.field, self._names), {"seaway.format": FILE_FORMAT})
        self._stream = cast(Any, layout.disk.create(path))
        self._writer: FileWriter = (
            pa.ipc.new_stream(self._stream, schema) if options.assembles else open_writer(self._stream, schema, options)
        )

    def write(self, rows: pa.RecordBatch) -> None:
        self._writer.write(rows.select(self._names))
        self.room -= len(rows)

    def close(self) -> None:
        with self._stream:
            self._writer.close()


def _stored_names(layout: Layout) -> list[str]:
    return [column.name for column in layout.columns] + list(CHANGE_COLUMNS) * layout.has_changes


def _batch(columns: Columns) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
