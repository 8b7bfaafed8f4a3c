"""What a task leaves for the commit: the files that it wrote, and the rows that must go. Each order is a small file."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel, ValidationError
from pyiceberg.conversions import from_bytes, to_bytes
from pyiceberg.manifest import DataFile
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.typedef import Record

from seaway.connectors.iceberg.contents import Live
from seaway.connectors.iceberg.writing.data_files import data_file
from seaway.errors import NeedsOperator

_COUNTS = ("column_sizes", "value_counts", "null_value_counts", "nan_value_counts")
_BOUNDS = ("lower_bounds", "upper_bounds")


class FileEntry(BaseModel):
    """Bytes are in hexadecimal."""

    content: int
    path: str
    size: int
    rows: int
    spec: int
    partition: list[str | None]
    counts: dict[str, dict[int, int]]
    bounds: dict[str, dict[int, str]]
    split_offsets: list[int] | None


class Order(BaseModel):
    format: Literal[1] = 1
    table_uuid: str
    rank: int = 0  # The orders of one commit are carried out by rising rank, and each in the order of its fields.
    new_schema: str = ""
    last_column_id: int = 0  # Of the table that `new_schema` was made for.
    compacted: dict[str, list[str]] = {}  # Data files, with the delete files that they were read with.
    compacted_into: list[list[FileEntry]] = []
    empties: bool = False
    removals: str = ""  # An Arrow stream of keys, or of whole rows, in base64.
    counted: bool = False  # Each removal takes one equal row.
    added: list[list[FileEntry]] = []  # Each data file, with its delete files.
    position: str = ""
    cursor: str | None = None
    alone: bool | None = None

    @classmethod
    def read(cls, text: bytes, path: str) -> "Order":
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            raise NeedsOperator(f"This Seaway cannot read the staged {path}.", "Upgrade Seaway.") from None

    @property
    def paths(self) -> set[str]:
        return {entry.path for entries in (*self.added, *self.compacted_into) for entry in entries}


def packed_rows(batches: Sequence[pa.RecordBatch]) -> str:
    if not batches:
        return ""
    with pa.ipc.new_stream(
        buffer := io.BytesIO(), batches[0].schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
    ) as out:
        out.write_table(pa.Table.from_batches(batches))
    return base64.b64encode(buffer.getvalue()).decode()


def unpacked_rows(text: str) -> Mapping[str, Any]:
    rows = pa.ipc.open_stream(base64.b64decode(text)).read_all()
    return {name: rows[name].combine_chunks() for name in rows.schema.names}


def packed_files(files: Sequence[Live], table: Table, schema: Schema) -> list[list[FileEntry]]:
    def entry(file: DataFile) -> FileEntry:
        values = enumerate(_partition_types(table, schema, file.spec_id))
        return FileEntry(
            content=file.content,
            path=file.file_path,
            size=file.file_size_in_bytes,
            rows=file.record_count,
            spec=file.spec_id,
            partition=[None if (value := file.partition[n]) is None else to_bytes(t, value).hex() for n, t in values],
            counts={name: found for name in _COUNTS if (found := getattr(file, name))},
            bounds={name: {k: v.hex() for k, v in found.items()} for name in _BOUNDS if (found := getattr(file, name))},
            split_offsets=file.split_offsets,
        )

    return [[entry(file) for file in (live.file, *live.deletes)] for live in files]


def unpacked_files(files: Sequence[Sequence[FileEntry]], table: Table, schema: Schema) -> list[Live]:
    def file(entry: FileEntry) -> DataFile:
        values = zip(_partition_types(table, schema, entry.spec), entry.partition, strict=True)
        partition = Record(*(None if text is None else from_bytes(kind, bytes.fromhex(text)) for kind, text in values))
        bounds = {name: {k: bytes.fromhex(v) for k, v in found.items()} for name, found in entry.bounds.items()}
        fields = {"record_count": entry.rows, "split_offsets": entry.split_offsets, **entry.counts, **bounds}
        return data_file(entry.content, entry.path, entry.size, entry.spec, partition, fields)

    return [Live(file(first), tuple(map(file, rest))) for first, *rest in files]


def _partition_types(table: Table, schema: Schema, spec: int) -> list[Any]:
    return [field.field_type for field in table.specs()[spec].partition_type(schema).fields]
