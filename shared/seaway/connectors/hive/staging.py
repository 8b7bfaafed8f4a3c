"""Stages rows as files in a Hive table's own format, in a folder of the table that Hive does not read."""

import contextlib
import io
import uuid
from collections.abc import Mapping
from typing import Any, BinaryIO, Self

import pyarrow as pa

from seaway.connectors.hive import text_format
from seaway.connectors.hive.fit import Fit
from seaway.connectors.hive.options import HiveSinkOptions
from seaway.connectors.hive.places import Destination, staging_url
from seaway.connectors.hive.tables import HiveTable, partition_name
from seaway.connectors.lakes.partitioned_files import ANY_NUMBER, PartitionedFiles
from seaway.connectors.protocols import Writer
from seaway.errors import TableFault
from seaway.failpoints import Point, failpoint
from seaway.formats.options import WriteFormat
from seaway.formats.writing import open_writer
from seaway.model.progress import StagedFile
from seaway.rows.text_form import as_text
from seaway.settings import Settings


class Staging(PartitionedFiles[str]):
    """What has not been handed over by `close` is removed on the way out."""

    def __init__(self, fit: Fit, options: HiveSinkOptions, writer: Writer, settings: Settings) -> None:
        super().__init__()
        self._fit, self._table, self._options, self._writer = fit, fit.table, options, writer
        self._settings, self._url = settings, staging_url(fit.table, writer)
        self._disk, self._folder = options.locate(self._url, settings)
        self._files: dict[str, StagedFile] = {}  # By name.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandon_all()
        with contextlib.suppress(OSError):  # The next attempt removes the rest.
            for name in self._files:
                self._disk.remove(self._folder / name)

    def add(self, given: Mapping[str, Any], rehearses: bool = False) -> None:
        """`rehearses` raises now what writing these rows would raise later, when others are mixed with them."""
        rows = self._fit.rows(given)
        for partition, part in self._spread(rows) if rehearses else ():
            if self._table.storage_of(partition).format != "parquet":
                with contextlib.closing(self._file(io.BytesIO(), partition, part.schema)) as file:
                    file.write(part)
        self._hold(rows)

    def close(self) -> list[StagedFile]:
        self._close_all()
        with failpoint(Point.HIVE_STAGE, self._writer.job_name):
            if self._files:
                self._disk.sync(self._folder)
        files, self._files = self._files, {}
        return list(files.values())

    def _keys(self, rows: pa.RecordBatch) -> list[Any]:
        keys = (rows[key.name] for key in self._table.keys)
        return [values.cast(pa.string()) if values.type == pa.bool_() else as_text(values) for values in keys]

    def _partition(self, values: tuple[Any, ...]) -> str:
        name = partition_name(self._table.keys, list(values))
        if self._options.locate(self._table.storage_of(name).location, self._settings)[0].origin != self._disk.origin:
            raise TableFault(f"The partition {name} of {self._table.name} is on another file system.", "Move it.")
        return name

    def _open_file(self, partition: str, schema: pa.Schema) -> "_File":
        storage, stem = self._table.storage_of(partition), uuid.uuid4().hex
        name = f"{self._writer.epoch}-{stem}.staged"
        published = f"{storage.location}/part-{stem}.{'txt' if storage.format == 'text' else storage.format}"
        self._files[name] = Destination(self._table.name, partition, published).of(f"{self._url}/{name}")
        return self._file(self._disk.create(self._folder / name), partition, schema)

    def _file(self, stream: BinaryIO, partition: str, schema: pa.Schema) -> "_File":
        return _File(stream, self._table, partition, schema, self._options.codec)


class _File:
    """It lacks the columns that its partition's name has."""

    room = ANY_NUMBER

    def __init__(self, stream: BinaryIO, table: HiveTable, partition: str, given: pa.Schema, codec: str) -> None:
        self._stream, self._storage, self._label = stream, table.storage_of(partition), table.name
        self._names, self._writer = [column.name for column in table.columns], None
        if (file_format := self._storage.format) != "text":
            options = {
                "file_format_type": file_format,
                "compress_codec": "zlib" if (codec, file_format) == ("gzip", "orc") else codec,
                "parquet_avro_write_timestamp_as_int96": True,
            }
            schema = pa.schema(map(given.field, self._names))
            self._writer = open_writer(stream, schema, WriteFormat.model_validate(options))

    def write(self, rows: pa.RecordBatch) -> None:
        if self._writer:
            self._writer.write(rows.select(self._names))
        else:
            self._stream.write(text_format.lines_of(rows.select(self._names), self._storage, self._label))

    def close(self) -> None:
        with self._stream:
            if self._writer:
                self._writer.close()
