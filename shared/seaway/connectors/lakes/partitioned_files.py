"""Spreads rows over the files of their partitions, with a bound on memory and on open files."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import take
from seaway.changes.fold import row_codes

ANY_NUMBER = 1 << 62
Partition = TypeVar("Partition", bound=Hashable)


class OpenFile(Protocol):
    @property
    def room(self) -> int:
        """How many more rows it takes."""

    def write(self, rows: pa.RecordBatch) -> None: ...

    def close(self) -> None: ...


class PartitionedFiles(ABC, Generic[Partition]):
    """Rows wait until there are `held_bytes` of them, which makes row groups and partitions' files larger."""

    def __init__(self, held_bytes: int = 32 << 20, max_open_files: int = 64) -> None:
        self._most_held_bytes, self._max_open_files = held_bytes, max_open_files
        self._held: list[pa.RecordBatch] = []
        self._held_bytes = 0
        self._open: dict[Partition, OpenFile] = {}

    @abstractmethod
    def _keys(self, rows: pa.RecordBatch) -> Sequence[Any]:
        """An array for each level of the partitions."""

    @abstractmethod
    def _partition(self, values: tuple[Any, ...]) -> Partition: ...

    @abstractmethod
    def _open_file(self, partition: Partition, schema: pa.Schema) -> OpenFile: ...

    def _hold(self, rows: pa.RecordBatch) -> None:
        if len(rows):
            self._held.append(rows)
            self._held_bytes += rows.nbytes
        if self._held_bytes >= self._most_held_bytes:
            self._flush()

    def _flush(self) -> None:
        held, self._held, self._held_bytes = self._held, [], 0
        if not held:
            return
        for partition, rows in self._spread(pa.concat_batches(held) if len(held) > 1 else held[0]):  # type: ignore[attr-defined]
            while len(rows):
                file = self._file_of(partition, rows.schema)
                count = min(file.room, len(rows))
                file.write(rows.slice(0, count))
                rows = rows.slice(count)
                if not file.room:
                    self._open.pop(partition).close()

    def _spread(self, rows: pa.RecordBatch) -> Iterator[tuple[Partition, pa.RecordBatch]]:
        """Each partition's rows keep their order. Those with an open file come first, before any is closed for room."""
        if not len(rows):
            return
        if not (keys := self._keys(rows)):
            yield self._partition(()), rows
            return
        codes = row_codes(list(keys))
        order, bounds = np.argsort(codes, kind="stable"), np.concatenate([[0], np.cumsum(np.bincount(codes))])
        firsts = zip(*(take(values, order[bounds[:-1]]).to_pylist() for values in keys), strict=True)
        partitions = [self._partition(values) for values in firsts]
        for code in sorted(range(len(partitions)), key=lambda code: partitions[code] not in self._open):
            yield partitions[code], take(rows, order[bounds[code] : bounds[code + 1]])

    def _file_of(self, partition: Partition, schema: pa.Schema) -> OpenFile:
        if partition not in self._open:
            if len(self._open) == self._max_open_files:
                self._open.popitem()[1].close()  # The newest, so that the others go on growing.
            self._open[partition] = self._open_file(partition, schema)
        return self._open[partition]

    def _close_all(self) -> None:
        self._flush()
        for partition in list(self._open):
            self._open.pop(partition).close()

    def _abandon_all(self) -> None:
        while self._open:
            with contextlib.suppress(OSError, pa.ArrowException):
                self._open.popitem()[1].close()
