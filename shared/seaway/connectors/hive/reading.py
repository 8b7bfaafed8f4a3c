"""Lists and reads the files of a Hive table."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from seaway.connectors.hive import text_format
from seaway.connectors.hive.options import HiveAccess
from seaway.connectors.hive.tables import HiveTable, partition_values
from seaway.disks.base import Disk, Listed
from seaway.disks.errors import reading_errors
from seaway.disks.listing import as_input
from seaway.errors import TableFault
from seaway.formats import packing, reading
from seaway.formats.limits import USUAL_RATIO
from seaway.formats.options import ReadFormat
from seaway.formats.partitions import NULL
from seaway.formats.request import Input, Range, Request
from seaway.model.progress import Split
from seaway.rows.arrow_types import arrow_type
from seaway.settings import Settings
from seaway.values.from_text import from_text


class TableFiles:
    def __init__(self, table: HiveTable, access: HiveAccess, settings: Settings) -> None:
        self._table, self._access, self._settings = table, access, settings

    def splits(self, whole: bool = False) -> list[Split]:
        found: list[tuple[list[object], int]] = []
        for partition in self._table.partitions if self._table.keys else [""]:
            disk, folder = self._locate(partition)
            is_text = self._table.storage_of(partition).format == "text"
            with reading_errors(disk):
                for file in filter(lambda file: file.size, disk.files_under(folder) if disk.kind(folder) else ()):
                    parts = (
                        []
                        if is_text or whole
                        else reading.ranges(as_input(disk, file, folder), self._request(partition, ()))
                    )
                    size = file.size * (1 if is_text else USUAL_RATIO)
                    found += [([partition, file, part], part.size) for part in parts] or [
                        ([partition, file, None], size)
                    ]
        return [Split(number=n, bounds=json.dumps(b), estimated_bytes=size) for n, (b, size) in enumerate(found)]

    def check(self) -> None:
        disk, folder = self._access.locate(self._table.storage.location, self._settings)
        with reading_errors(disk):
            if disk.kind(folder):
                disk.names_in(folder)

    def rows(self, bounds: str, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        table, (partition, listed, part) = self._table, json.loads(bounds)
        (disk, folder), file = self._locate(partition), Listed(*listed)
        stored = [column.name for column in table.columns if column.name in names] or [table.columns[0].name]
        values = dict(zip((key.name for key in table.keys), partition_values(partition), strict=True))
        columns = {column.name: column for column in (*table.columns, *table.keys)}
        with reading_errors(disk):
            if disk.status(file.path) != file:
                raise TableFault(f"{disk.url(file.path)} changed while it was copied.", "Run the job again.")
            for batch in self._stored_rows(as_input(disk, file, folder), partition, stored, part and Range(*part)):
                found = []
                for name in names:
                    if name in batch.schema.names:
                        found.append(batch[name])
                    elif values.get(name, NULL) == NULL:
                        found.append(pa.nulls(len(batch), arrow_type(columns[name].data_type)))
                    elif (value := from_text(pa.array([values[name]]), columns[name].data_type)).bad:
                        raise TableFault(f"The partition {partition} of {table.name}: {value.bad[0]}.", "Rename it.")
                    else:
                        found.append(pa.repeat(value.values[0], len(batch)))
                yield pa.RecordBatch.from_arrays(found, list(names))

    def _stored_rows(
        self, file: Input, partition: str, names: Sequence[str], part: Range | None
    ) -> Iterator[pa.RecordBatch]:
        storage, request = self._table.storage_of(partition), self._request(partition, names)
        if storage.format == "text":
            for member in packing.contents(file, request.options):
                with member.open() as stream:
                    yield from text_format.rows_in(stream, storage, self._table.columns, names, file.name)
            return
        renamed = _positional_names(file, request) if storage.format == "orc" else {}
        columns, wanted = (
            tuple(column.but(name=renamed.get(column.name, column.name)) for column in some)
            for some in (request.columns, request.wanted)
        )
        back, optional = {new: old for old, new in renamed.items()}, request.optional.union(renamed.values())
        for batch in reading.rows(file, replace(request, columns=columns, wanted=wanted, optional=optional), part):
            yield batch.rename_columns([back.get(name, name) for name in batch.schema.names])

    def _request(self, partition: str, names: Sequence[str]) -> Request:
        """A file may be older than a column."""
        options = ReadFormat.model_validate({"file_format_type": self._table.storage_of(partition).format})
        columns = self._table.columns
        wanted = tuple(column for column in columns if column.name in names)
        return Request(options, columns, wanted, optional=frozenset(column.name for column in columns))

    def _locate(self, partition: str) -> tuple[Disk, str]:
        disk, folder = self._access.locate(self._table.storage_of(partition).location, self._settings)
        return disk, str(folder)


def _positional_names(file: Input, request: Request) -> dict[str, str]:
    """Old versions of Hive named an ORC file's columns by their places."""
    found = reading.infer([file], request.options).columns
    is_positional = all(column.name == f"_col{place}" for place, column in enumerate(found))
    return {column.name: f"_col{place}" for place, column in enumerate(request.columns)} if is_positional else {}
