"""Counts the rows and bytes that pass through a copy."""

import contextlib
from collections.abc import Iterator
from typing import BinaryIO, cast

import pyarrow as pa

from seaway.connectors.protocols import CopyRows, Rows


class CountedRows:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self.count: int | None = 0  # None if they passed as bytes, which nobody parses.
        self.size_bytes = 0

    def batches(self) -> Iterator[pa.RecordBatch]:
        for batch in self._rows.batches():
            self.count, self.size_bytes = (self.count or 0) + batch.num_rows, self.size_bytes + batch.nbytes
            yield batch


def counted(rows: Rows) -> CountedRows:
    return _CountedCopyRows(rows) if isinstance(rows, CopyRows) else CountedRows(rows)


class _CountedCopyRows(CountedRows):
    @contextlib.contextmanager
    def copy_stream(self, binary: bool) -> Iterator[BinaryIO]:
        assert isinstance(self._rows, CopyRows)
        self.count = None
        with self._rows.copy_stream(binary) as stream:
            yield cast(BinaryIO, _CountedStream(stream, self))


class _CountedStream:
    def __init__(self, stream: BinaryIO, rows: CountedRows) -> None:
        self._stream, self._rows = stream, rows

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self._rows.size_bytes += len(data)
        return data

    def readline(self, size: int = -1) -> bytes:
        data = self._stream.readline(size)
        self._rows.size_bytes += len(data)
        return data
