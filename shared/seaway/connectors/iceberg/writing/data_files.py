"""Writes Parquet files into a table's folder. Nobody sees one until a snapshot lists it."""

import contextlib
import functools
import itertools
import uuid
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.io.pyarrow import (
    compute_statistics_plan,
    data_file_statistics_from_parquet_metadata,
    parquet_path_to_id_mapping,
)
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.schema import Schema, sanitize_column_names
from pyiceberg.table import Table
from pyiceberg.typedef import Record
from pyiceberg.types import UUIDType

from seaway.changes.arrays import Indices, arrow_numbers
from seaway.connectors.iceberg.contents import Live
from seaway.connectors.iceberg.schemas import file_schema
from seaway.connectors.lakes.partitioned_files import ANY_NUMBER, PartitionedFiles
from seaway.formats.writing import DICTIONARY_BYTES

_TARGET_BYTES = 128 << 20
_PATH_ID, _POSITION_ID = 2147483546, 2147483545
_DELETES = pa.schema(
    pa.field(name, kind, False, {"PARQUET:field_id": str(number)})
    for name, kind, number in (
        ("file_path", pa.dictionary(pa.int32(), pa.string()), _PATH_ID),
        ("pos", pa.int64(), _POSITION_ID),
    )
)


def data_folder(table: Table) -> str:
    return table.properties.get("write.data.path", f"{table.location()}/data").rstrip("/")


class NewFiles(PartitionedFiles[tuple[Any, ...]]):
    """Each file's name starts with `stem`."""

    def __init__(self, table: Table, schema: Schema, overrides: Mapping[str, str], stem: str) -> None:
        super().__init__()
        self._table, self._schema, self._stem = table, schema, stem
        self._properties = table.properties | dict(overrides)
        self.target_bytes = int(self._properties.get("write.target-file-size-bytes", _TARGET_BYTES))
        self._arrow, self._numbers = file_schema(schema), itertools.count()
        self._done: list[Live] = []
        self.paths: list[str] = []

    def add(self, columns: Mapping[str, Any]) -> None:
        """Every field's values, in Seaway's Arrow types."""
        pairs = zip(self._schema.fields, self._arrow, strict=True)
        arrays = [stored(columns[field.name], field.field_type, arrow.type) for field, arrow in pairs]
        self._hold(pa.RecordBatch.from_arrays(arrays, schema=self._arrow))

    def close_files(self) -> list[Live]:
        """Returns those since the last call."""
        self._close_all()
        done, self._done = self._done, []
        return done

    def abandon(self) -> None:
        self._abandon_all()
        for path in self.paths:
            with contextlib.suppress(OSError):  # The next attempt removes it.
                self._table.io.delete(path)

    def write_deletes(self, target: DataFile, positions: Indices) -> DataFile:
        """Equal bounds tell a reader that they are all of one file."""
        path, bounds = self._new_path("-deletes"), {_PATH_ID: target.file_path.encode()}
        names = pa.DictionaryArray.from_arrays(np.zeros(len(positions), np.int32), pa.array([target.file_path]))
        rows = pa.Table.from_arrays([names, arrow_numbers(positions)], schema=_DELETES)
        with self._table.io.new_output(path).create() as stream:
            options: Any = {"use_dictionary": ["file_path"], "column_encoding": {"pos": "PLAIN"}, "store_schema": False}
            pq.write_table(rows, stream, compression="zstd", **options)  # type: ignore[arg-type]
            size = stream.tell()
        fields = {"record_count": len(positions), "lower_bounds": bounds, "upper_bounds": bounds}
        return data_file(DataFileContent.POSITION_DELETES, path, size, target.spec_id, target.partition, fields)

    def _new_path(self, suffix: str = "") -> str:
        self.paths.append(f"{data_folder(self._table)}/{self._stem}-{next(self._numbers):05}{suffix}.parquet")
        return self.paths[-1]

    def _keys(self, rows: pa.RecordBatch) -> list[Any]:
        """As a manifest has them."""
        found = []
        for part in self._table.spec().fields:
            place = [field.field_id for field in self._schema.fields].index(part.source_id)
            transform = part.transform.pyarrow_transform(self._schema.fields[place].field_type)
            values: Any = transform(rows.column(place))
            values = getattr(values, "storage", values)
            is_moment = pa.types.is_temporal(values.type)
            found.append(
                values.view(pa.int32() if values.type.bit_width == 32 else pa.int64()) if is_moment else values
            )
        return found

    def _partition(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return values

    def _open_file(self, partition: tuple[Any, ...], schema: pa.Schema) -> "_File":
        stream = self._table.io.new_output(path := self._new_path()).create()
        codec = self._properties.get("write.parquet.compression-codec", "zstd").replace("uncompressed", "none")
        return _File(stream, schema, codec, self.target_bytes, functools.partial(self._note_closed, path, partition))

    def _note_closed(self, path: str, partition: tuple[Any, ...], size: int, metadata: Any) -> None:
        schema = sanitize_column_names(self._schema)
        fields = {"record_count": metadata.num_rows}
        with contextlib.suppress(OverflowError, ValueError):  # Bounds are optional, and Python's dates end in 9999.
            plan, ids = compute_statistics_plan(schema, self._properties), parquet_path_to_id_mapping(schema)
            fields = data_file_statistics_from_parquet_metadata(metadata, plan, ids).to_serialized_dict()
        spec = self._table.metadata.default_spec_id
        self._done.append(Live(data_file(DataFileContent.DATA, path, size, spec, Record(*partition), fields)))


class _File:
    """`on_close` is told its size and its Parquet metadata."""

    def __init__(
        self, stream: Any, schema: pa.Schema, codec: Any, target_bytes: int, on_close: Callable[[int, Any], None]
    ) -> None:
        self._stream, self._target_bytes, self._on_close, self.room = stream, target_bytes, on_close, ANY_NUMBER
        options: Any = {"store_decimal_as_integer": True, "store_schema": False}
        self._writer: Any = pq.ParquetWriter(
            stream, schema, compression=codec, dictionary_pagesize_limit=DICTIONARY_BYTES, **options
        )

    def write(self, rows: pa.RecordBatch) -> None:
        self._writer.write_batch(rows)
        if self._stream.tell() >= self._target_bytes:
            self.room = 0

    def close(self) -> None:
        with self._stream:
            self._writer.close()
            size = self._stream.tell()
        self._on_close(size, self._writer.writer.metadata)


def data_file(content: int, path: str, size: int, spec: int, partition: Record, fields: Mapping[str, Any]) -> DataFile:
    place: dict[str, Any] = {
        "file_path": path,
        "file_format": FileFormat.PARQUET,
        "file_size_in_bytes": size,
        "partition": partition,
    }
    file = DataFile.from_args(content=DataFileContent(content), **place, **fields)
    file.spec_id = spec
    return file


def stored(values: Any, field_type: Any, arrow: Any) -> Any:
    """Raises ValueError for a value that is no UUID, or not of a fixed type's length."""
    if isinstance(field_type, UUIDType):
        raw = pa.array([None if text is None else uuid.UUID(text).bytes for text in values.to_pylist()], pa.binary(16))
        return pa.ExtensionArray.from_storage(arrow, raw)
    return values.cast(arrow)
