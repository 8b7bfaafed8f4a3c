"""Base classes for connectors that need no snapshots, transactions or staging."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seaway import durable_files
from seaway.connectors.protocols import ChangeWriter, Rows, Selection, Snapshot, TargetTraits, Writer, Written
from seaway.failpoints import Point, failpoint
from seaway.model.base import digest
from seaway.model.progress import Cursor, Split, StagedFile, TableState
from seaway.model.tables import TableSchema
from seaway.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

    from seaway.changes.batch import ChangeBatch

_SPLIT_BYTES = 16 << 20  # A guess, so that splits are spread over tasks.


class PlainSource(ABC):
    is_local = False
    idles = False

    def __init__(self, options: Any, settings: Settings) -> None:
        self.options = options
        self.endpoint = type(self).__name__

    @abstractmethod
    def tables(self) -> list[TableSchema]: ...

    def splits(self, table: TableSchema) -> list[str]:
        """Names of parts that can be read apart, in any process, and again after a crash."""
        return [""]

    @abstractmethod
    def read(self, table: TableSchema, split: str) -> Iterable[pa.RecordBatch]: ...

    def split_bytes(self, table: TableSchema, split: str) -> int:
        """Roughly. Small splits share a task."""
        return _SPLIT_BYTES

    def check(self, tables: Sequence[TableSchema], source_id: str | None) -> set[str]:
        return set()

    def snapshot(self) -> Snapshot:
        return PlainSnapshot(self._numbered_splits)

    def read_split(self, table: TableSchema, split: Split, token: str, storage: str, selection: Selection) -> Rows:
        return BatchRows(lambda: self.read(table, split.bounds))

    def _numbered_splits(self, table: TableSchema, _whole: bool) -> list[Split]:
        return [
            Split(number=number, bounds=name, estimated_bytes=self.split_bytes(table, name))
            for number, name in enumerate(self.splits(table))
        ]


class BatchRows:
    def __init__(self, read: Callable[[], Iterable[pa.RecordBatch]]) -> None:
        self._read = read

    def batches(self) -> Iterator[pa.RecordBatch]:
        return iter(self._read())


class PlainSnapshot:
    """Of a source whose splits say all that a task needs."""

    token = cut = ""

    def __init__(self, splits: Callable[[TableSchema, bool], list[Split]]) -> None:
        self._splits = splits

    def storage(self, table: TableSchema) -> str:
        return table.version

    def has_stable_splits(self, table: TableSchema) -> bool:
        return True

    def splits(self, table: TableSchema, whole: bool) -> list[Split]:
        return self._splits(table, whole)

    def close(self) -> None:
        return


class PlainSink(ABC):
    dialect = ""
    takes_text = False  # Whether a column may come in its text form instead of its own Arrow type.

    def __init__(self, options: Any, settings: Settings) -> None:
        self.options = options
        self._cursors = settings.home / "cursors"

    @abstractmethod
    def write(self, table: TableSchema, batches: Iterator[pa.RecordBatch], part: str) -> Iterable[str] | None:
        """Durable on return. After a crash a part may come again, and should replace what it wrote before.

        `part` is safe in a file's name. The result is lines for whoever watches the job.
        """

    def destination(self, table: TableSchema) -> str:
        return table.path

    def key_for(self, table: TableSchema) -> tuple[str, ...]:
        return table.key

    def check(self, writer: Writer, tables: Sequence[TableSchema], origins: Collection[str]) -> None:
        return

    def prepare(self, writer: Writer, table: TableSchema, generation: int) -> TargetTraits:
        cursor = self._cursor_file(writer, table)
        return TargetTraits(emptiable=False, resumable=False, cursor=cursor.read_text() if cursor.exists() else None)

    def load_split(
        self, writer: Writer, table: TableSchema, state: TableState, split: Split, rows: Rows, start: Cursor | None
    ) -> Written:
        return self.write_part(
            table, rows.batches(), f"{writer.pipeline}-{table.id}-{state.generation}-{split.number:05}"
        )

    def write_part(self, table: TableSchema, batches: Iterable[pa.RecordBatch], part: str) -> Written:
        from seaway.rows.typed import typed_batch

        count = 0

        def counted() -> Iterator[pa.RecordBatch]:
            nonlocal count
            for batch in batches:
                count += batch.num_rows
                yield batch if self.takes_text else typed_batch(batch, table)

        with failpoint(Point.PLUGIN_WRITE, part):
            output = list(self.write(table, counted(), part) or ())
        return Written(count, output=output)

    def finish_load(
        self, writer: Writer, table: TableSchema, state: TableState, files: Sequence[StagedFile]
    ) -> Sequence[StagedFile]:
        if state.horizon and not writer.follows:
            with failpoint(Point.PLUGIN_CURSOR, writer.job_name):
                durable_files.write_atomically(self._cursor_file(writer, table), state.horizon.encode())
        return files

    @contextlib.contextmanager
    def open_changes(self, writer: Writer, stored: Cursor, patience_s: float) -> Iterator[ChangeWriter]:
        turn = f".{stored.turn:06}" if stored.turn else ""
        yield _PlainChanges(self, f"{writer.pipeline}-changes-{stored.sequence:012}{turn}")

    def commit(self, writer: Writer, checkpoint: int, files: Sequence[StagedFile]) -> None:
        return

    def abort(self, writer: Writer, keep: Collection[StagedFile]) -> None:
        return

    def release(self, writer: Writer) -> None:
        return

    def _cursor_file(self, writer: Writer, table: TableSchema) -> Path:
        return self._cursors / digest(type(self).__name__, writer.job_name, writer.endpoint, table.id)


class _PlainChanges:
    """Parts are named by the stored cursor, so changes that are applied again replace their first delivery."""

    def __init__(self, sink: PlainSink, prefix: str) -> None:
        self._sink, self._prefix = sink, prefix
        self._parts: dict[str, int] = {}
        self._output: list[str] = []

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        from seaway.changes.changelog import as_changelog

        number = self._parts[table.id] = self._parts.get(table.id, 0) + 1
        part = f"{self._prefix}-{table.id}-{number:05}"
        self._output += self._sink.write_part(table, [as_changelog(changes, table)], part).output

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> Written:
        return Written(0, output=self._output)
