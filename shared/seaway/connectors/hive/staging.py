"""Stages rows as files in a Hive table's own format, in a folder of the table that Hive does not read."""

import contextlib
import functools
import json
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from seaway.changes.arrays import take
from seaway.connectors.hive import text_format
from seaway.connectors.hive.options import HiveSinkOptions
from seaway.connectors.hive.tables import HiveTable, Storage, partition_name
from seaway.connectors.lakes.fitting import can_fit, fitted
from seaway.connectors.lakes.partitioning import groups
from seaway.connectors.protocols import Writer
from seaway.disks.base import Disk
from seaway.disks.urls import locate
from seaway.errors import BadValue, TableFault
from seaway.failpoints import Point, failpoint
from seaway.formats.options import WriteFormat
from seaway.formats.partitions import NULL
from seaway.formats.writing import open_writer
from seaway.model.progress import StagedFile
from seaway.model.tables import Column, TableSchema
from seaway.rows.arrow_types import arrow_type
from seaway.rows.text_form import as_text
from seaway.settings import Settings
from seaway.values.columns import matches, numbers, pc

_HELD_BYTES = 32 << 20
_MAX_OPEN_FILES = 64
_FIX = "Correct the value, or give the Hive table a wider column."


def staging_url(location: str, writer: Writer) -> str:
    return f"{location}/_seaway/{writer.pipeline}"


class Fit:
    """Which given column fills each of the table's. Raises TableFault unless all fit."""

    def __init__(self, table: HiveTable, given: TableSchema) -> None:
        self.table, self._given = table, given
        self.columns = {column.name: column for column in (*table.columns, *table.keys)}
        self.fillers = {column.name.lower(): column for column in given.carried}
        if table.is_bucketed or table.storage.header_lines:
            raise TableFault(f"{table.name} has buckets or header lines.", "Write to a table without them.")
        if len(self.fillers) < len(given.carried):
            raise TableFault(f"Two columns of {given.full_name} differ only in case.", "Rename one with FieldRename.")
        for name, column in self.fillers.items():
            if name not in self.columns:
                raise TableFault(f"The Hive table {table.name} has no column {name}.", "Add it, or leave it out.")
            if not can_fit(column.data_type, self.columns[name].data_type):
                raise TableFault(
                    f"{table.name}.{name} is a {self.columns[name].type}, which cannot take a {column.type}.",
                    "Change its type, or cast the column in a transform.",
                )
        if lacking := [key.name for key in table.keys if key.name not in self.fillers]:
            raise TableFault(
                f"{given.full_name} has no {lacking[0]}, which partitions {table.name}.", "Add it with Sql."
            )

    def values(self, given: Column, values: Any) -> Any:
        column = self.columns[given.name.lower()]
        values = fitted(values, given, column.data_type, self._given, _FIX)
        if column.length and (numbers(pc.utf8_length(values)) > column.length).any():
            raise BadValue(
                f"A value of {self.table.name}.{column.name} has more than {column.length} characters.", _FIX
            )
        if column in self.table.keys and matches(as_text(values), f"^(|{NULL}|(?s:.){{200,}})$").any():
            raise BadValue(
                f"A value of {self.table.name}.{column.name} is empty or too long, so it cannot name a partition.",
                "Replace it in a transform.",
            )
        return values

    def rows(self, given: Mapping[str, Any]) -> pa.RecordBatch:
        found = {name: self.values(column, given[column.name]) for name, column in self.fillers.items()}
        count = len(next(iter(found.values())))
        nulls = {
            name: pa.nulls(count, arrow_type(c.data_type)) for name, c in self.columns.items() if name not in found
        }
        return pa.record_batch(found | nulls).select(list(self.columns))


class Staging:
    """What has not been handed over by `close` is removed on the way out."""

    def __init__(self, fit: Fit, options: HiveSinkOptions, writer: Writer, settings: Settings) -> None:
        self._fit, self._table, self._options, self._writer = fit, fit.table, options, writer
        self._locate = functools.partial(locate, properties=options.hadoop | options.login, settings=settings)
        self._held: list[pa.RecordBatch] = []
        self._open: dict[str, tuple[Any, Any]] = {}
        self._files: list[StagedFile] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError, pa.ArrowException):  # The next attempt removes the rest.
            while self._open:
                self._close(next(iter(self._open)))
            for disk, path in (self._locate(file.staged) for file in self._files):
                disk.remove(path)

    def add(self, given: Mapping[str, Any], rehearses: bool = False) -> None:
        """`rehearses` raises now what writing these rows would raise later."""
        rows, storage = self._fit.rows(given), self._table.storage
        if rehearses and storage.format == "text":
            text_format.lines_of(rows.select(range(len(self._table.columns))), storage, self._table.name)
        self._held += [rows] if len(rows) else []
        if sum(batch.nbytes for batch in self._held) >= _HELD_BYTES:
            self._flush()

    def close(self) -> list[StagedFile]:
        self._flush()
        while self._open:
            self._close(next(iter(self._open)))
        with failpoint(Point.HIVE_STAGE, self._writer.job_name):
            for disk, path in (self._locate(file.staged) for file in self._files[:1]):
                disk.sync(Path(path).parent)
        files, self._files = self._files, []
        return files

    def _flush(self) -> None:
        if not self._held:
            return
        rows, self._held, table = pa.concat_batches(self._held), [], self._table  # type: ignore[attr-defined]
        stored, keys = rows.select(range(len(table.columns))), [_key_text(rows[key.name]) for key in table.keys]
        if not keys:
            self._write("", stored)
        for found in groups(keys) if keys else ():
            self._write(partition_name(table.keys, [v[int(found[0])].as_py() for v in keys]), take(stored, found))

    def _write(self, partition: str, rows: pa.RecordBatch) -> None:
        storage = self._table.storage_of(partition)
        if partition not in self._open:
            if len(self._open) == _MAX_OPEN_FILES:
                self._close(next(iter(self._open)))
            disk, path = self._new_file(partition, storage)
            stream, codec = disk.create(path), self._options.codec
            options: dict[str, Any] = {
                "file_format_type": storage.format,
                "parquet_avro_write_timestamp_as_int96": True,
            }
            options |= {"compress_codec": "zlib" if (codec, storage.format) == ("gzip", "orc") else codec}
            is_text = storage.format == "text"
            self._open[partition] = (
                stream,
                None if is_text else open_writer(stream, rows.schema, WriteFormat.model_validate(options)),
            )
        stream, writer = self._open[partition]
        writer.write(rows) if writer else stream.write(text_format.lines_of(rows, storage, self._table.name))

    def _new_file(self, partition: str, storage: Storage) -> tuple[Disk, str]:
        table, stem = self._table, uuid.uuid4().hex
        staged = f"{staging_url(table.storage.location, self._writer)}/{self._writer.epoch}-{stem}.staged"
        published = f"{storage.location}/part-{stem}.{'txt' if storage.format == 'text' else storage.format}"
        if self._locate(published)[0].origin != self._locate(staged)[0].origin:
            raise TableFault(f"The partition {partition} of {table.name} is on another file system.", "Move it.")
        self._files.append(StagedFile(staged=staged, published=json.dumps([table.name, partition, published])))
        return self._locate(staged)

    def _close(self, partition: str) -> None:
        stream, writer = self._open.pop(partition)
        with stream:
            if writer:
                writer.close()


def _key_text(values: Any) -> Any:
    return values.cast(pa.string()) if values.type == pa.bool_() else as_text(values)
