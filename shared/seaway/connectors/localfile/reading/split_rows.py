"""One split's rows, with the columns that its path gives. Bad records fail it, or are set aside."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from seaway.connectors.localfile.reading.bad_records import BadRecords
from seaway.disks.base import Disk, Listed
from seaway.disks.errors import reading_errors
from seaway.disks.listing import as_input
from seaway.errors import TableFault
from seaway.formats import partitions, reading
from seaway.formats.readers.cells import misfit_reason
from seaway.formats.request import Range, Request
from seaway.formats.texts import texts_from
from seaway.model.base import digest
from seaway.model.tables import Column
from seaway.rows.arrow_types import arrow_type
from seaway.values.from_text import from_text


class SplitRows:
    def __init__(
        self,
        disk: Disk,
        root: str,
        bounds: str,
        request: Request,
        columns: list[Column],
        aside: Path | None,
        table_id: str,
    ) -> None:
        self._root, self._request, self._columns, self._aside, self._table_id = root, request, columns, aside, table_id
        self._disk, self._path, self._planned, self._part = disk, bounds, None, None
        if not bounds.startswith("/"):
            found = json.loads(bounds)
            self._path, self._planned, self._part = (
                found[0],
                Listed(*found[:3]),
                Range(*found[3:]) if found[3:] else None,
            )
        self.notes = request.notes

    def batches(self) -> Iterator[pa.RecordBatch]:
        with reading_errors(self._disk), self._setting_aside():
            file, from_path = self._unchanged(self._planned), self._from_path()
            for batch in reading.rows(as_input(self._disk, file, self._root), self._request, self._part):
                arrays = [self._values(batch, column, from_path) for column in self._columns]
                yield pa.RecordBatch.from_arrays(arrays, [column.name for column in self._columns])
            self._unchanged(file)

    def _unchanged(self, before: Listed | None) -> Listed:
        now = self._disk.status(self._path)
        if before and now != before:
            raise TableFault(
                f"{self._disk.url(self._path)} has changed while it was being copied.",
                "Once it is complete, delete the job and the rows that it has loaded, and run it again.",
            )
        return now

    def _from_path(self) -> dict[str, Any]:
        texts, found = partitions.values_in(self._path), {}
        for column in self._columns:
            if column.name in texts and column.name in self._request.optional:
                converted = from_text(texts_from([texts[column.name]]), column.data_type)
                if converted.bad:
                    reason = misfit_reason(column, texts[column.name], converted.bad[0])
                    raise TableFault(f"In the path {self._path}, {reason}.", "Correct the folder's name or the schema.")
                found[column.name] = converted.values[0]
        return found

    @staticmethod
    def _values(batch: pa.RecordBatch, column: Column, from_path: dict[str, Any]) -> Any:
        if column.name in batch.schema.names:
            values = batch[column.name]
        else:
            values = pa.nulls(batch.num_rows, arrow_type(column.data_type))
        return pc.coalesce(values, from_path[column.name]) if column.name in from_path else values

    @contextlib.contextmanager
    def _setting_aside(self) -> Iterator[None]:
        """The split's file has the same name each time."""
        if not self._aside:
            yield
            return
        unique = digest(self._table_id, os.fsencode(self._path), self._part.start if self._part else 0)
        with BadRecords(path := self._aside / f"{Path(self._path).name[:50]}-{unique}.jsonl") as bad:
            self._request.reject = bad.add
            yield
            bad.publish()
        if bad.count:
            self._request.note(f"{bad.count:,} bad record(s) of {self._path} are set aside in {path}.")
