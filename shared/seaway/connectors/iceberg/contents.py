"""The files of one snapshot, and their rows. Edits are made here, and become a snapshot later."""

import threading
import uuid
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io import FileIO
from pyiceberg.io.pyarrow import _read_deletes, _task_to_record_batches
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestEntry, ManifestFile
from pyiceberg.schema import Schema
from pyiceberg.table import FileScanTask, Table
from pyiceberg.table.delete_file_index import DeleteFileIndex
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.types import NestedField, UUIDType

from seaway.changes.arrays import Indices, arrow_mask
from seaway.connectors.iceberg.schemas import type_of
from seaway.errors import TableFault
from seaway.rows.arrow_types import arrow_type

_KEPT_ENTRIES = 20_000
_lock = threading.Lock()
_entries: OrderedDict[str, list[ManifestEntry]] = OrderedDict()  # A manifest never changes.


@dataclass(frozen=True)
class Live:
    file: DataFile
    deletes: tuple[DataFile, ...] = ()

    @property
    def delete_paths(self) -> list[str]:
        return sorted(file.file_path for file in self.deletes)


class Contents:
    """Rows are read by `schema`, in Seaway's Arrow types."""

    def __init__(self, table: Table, snapshot: Snapshot | None, schema: Schema | None = None) -> None:
        self.table, self.snapshot, self.schema = table, snapshot, schema or table.schema()
        self.manifests = [(m, entries_of(m, table.io)) for m in (snapshot.manifests(table.io) if snapshot else ())]
        entries, index = [entry for _, found in self.manifests for entry in found], DeleteFileIndex()
        for entry in entries:
            if entry.data_file.content == DataFileContent.EQUALITY_DELETES:
                raise TableFault(
                    f"The Iceberg table {'.'.join(table.name())} has equality deletes, which Seaway cannot apply.",
                    "Compact it with the engine that wrote them.",
                )
            if entry.data_file.content == DataFileContent.POSITION_DELETES:
                index.add_delete_file(entry, entry.data_file.partition)
        self.files = {
            file.file_path: Live(file, tuple(index.for_data_file(entry.sequence_number or 0, file, file.partition)))
            for entry in entries
            if (file := entry.data_file).content == DataFileContent.DATA
        }

    def add(self, files: Sequence[Live]) -> None:
        self.files |= {live.file.file_path: live for live in files}

    def everything(self) -> dict[str, DataFile]:
        """Delete files too."""
        return {file.file_path: file for live in self.files.values() for file in (live.file, *live.deletes)}

    def deleted(self, live: Live) -> Indices:
        found = (_read_deletes(self.table.io, file).get(live.file.file_path) for file in live.deletes)
        return np.unique(np.concatenate([np.empty(0, np.int64), *(part.to_numpy() for part in found if part)]))

    def rows(self, live: Live, fields: Sequence[NestedField]) -> Iterator[pa.RecordBatch]:
        return self.chosen_rows(live, fields, self.deleted(live), wanted=False)

    def chosen_rows(
        self, live: Live, fields: Sequence[NestedField], positions: Indices, wanted: bool
    ) -> Iterator[pa.RecordBatch]:
        """Those at these ascending positions, or all others."""
        for start, batch in self.stored_rows(live, fields):
            first, end = np.searchsorted(positions, [start, start + len(batch)])
            kept = np.full(len(batch), not wanted)
            kept[positions[first:end] - start] = wanted
            if kept.any():
                yield batch if kept.all() else batch.filter(arrow_mask(kept))

    def stored_rows(self, live: Live, fields: Sequence[NestedField]) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Deleted ones too. Each batch comes with its first position."""
        if live.file.file_format not in (FileFormat.PARQUET, FileFormat.ORC):
            raise TableFault(f"{live.file.file_path} is neither Parquet nor ORC.", "Rewrite the table as Parquet.")
        table, wanted, start = self.table, Schema(*fields), 0
        batches = _task_to_record_batches(
            table.io,
            FileScanTask(live.file),
            AlwaysTrue(),
            wanted,
            self.schema,
            {number for number in wanted.field_ids if wanted.find_type(number).is_primitive},
            positional_deletes=None,
            case_sensitive=True,
            name_mapping=table.name_mapping(),
            partition_spec=table.specs()[live.file.spec_id],
        )
        for batch in batches:
            columns = [_plain(values, field) for values, field in zip(batch.columns, fields, strict=True)]
            yield start, pa.RecordBatch.from_arrays(columns, [field.name for field in fields])
            start += len(batch)


def entries_of(manifest: ManifestFile, io: FileIO) -> list[ManifestEntry]:
    with _lock:
        found = _entries.pop(manifest.manifest_path, None)
    found = manifest.fetch_manifest_entry(io) if found is None else found
    with _lock:
        _entries[manifest.manifest_path] = found
        room = _KEPT_ENTRIES
        for path in reversed(list(_entries)):
            if (room := room - len(_entries[path]) - 10) < 0:
                del _entries[path]
    return found


def _plain(values: Any, field: NestedField) -> Any:
    if isinstance(field.field_type, UUIDType):
        raw = getattr(values, "storage", values).to_pylist()
        return pa.array([value and str(uuid.UUID(bytes=value)) for value in raw], pa.string())
    return values.cast(arrow_type(type_of(field.field_type)))
