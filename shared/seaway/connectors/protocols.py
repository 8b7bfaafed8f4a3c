"""What a connector implements. Each ability is its own protocol; retries and batching belong to the runtime.

A connector class has an `options_model` and is built from its options and the settings, without connecting.
Rows are Arrow batches whose columns hold each value's exact text form.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, BinaryIO, Protocol, runtime_checkable

from seaway.errors import NeedsOperator, TableFault
from seaway.model.frames import Frame, LogPosition
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Cursor, PipelineState, Split, StagedFile, TableState
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    import pyarrow as pa

    from seaway.changes.batch import ChangeBatch


class LogLost(NeedsOperator):
    """Some changes can no longer be read, so only a new copy makes the target right."""

    def __init__(self, cause: str, fix: str = "Run `seaway resync` on the job to copy its tables again.") -> None:
        super().__init__(cause, fix)


def schema_changed(table: TableSchema, how: str) -> TableFault:
    return TableFault(
        f"{table.full_name} is paused, because its schema changed on the source: {how}.",
        "Schema changes are not followed. Run `seaway resync` on the job to copy the table again as it is now.",
    )


class Rows(Protocol):
    def batches(self) -> Iterator[pa.RecordBatch]: ...


@runtime_checkable
class CopyRows(Rows, Protocol):
    """Rows that can skip Arrow, in PostgreSQL's COPY format."""

    def copy_stream(self, binary: bool) -> AbstractContextManager[BinaryIO]: ...


class Snapshot(Protocol):
    """One consistent view of a source, which tasks can share for as long as it is open."""

    token: str
    cut: str

    def storage(self, table: TableSchema) -> str:
        """Raises TableFault if the table is no longer as described."""

    def has_key_ranges(self, table: TableSchema) -> bool:
        """Whether the table's splits stay valid under a later snapshot."""

    def splits(self, table: TableSchema, whole: bool) -> list[Split]: ...

    def close(self) -> None: ...


class Source(Protocol):
    endpoint: str  # Says which server, database and user; holds no secret.
    credentials: str  # Equal for two sources that would log in the same way; holds no secret.

    def discover(self) -> list[TableSchema]:
        """Every table at the endpoint."""

    def select(self, tables: Sequence[TableSchema]) -> list[TableSchema]:
        """The tables that the options ask for. Does no I/O."""

    def check(self, tables: Sequence[TableSchema], source_id: str | None) -> str:
        """Changes nothing. Returns a mark by which a sink can tell that it is the same database."""

    def snapshot(self) -> Snapshot: ...

    def read_split(self, table: TableSchema, split: Split, token: str, storage: str) -> Rows: ...


@dataclass(frozen=True)
class Packet:
    """Raw log messages in source order: whole transactions, or a part of one without its commit."""

    payload: bytes
    schemas: dict[str, bytes]
    position: LogPosition
    commit_time_ms: int


class Log(Protocol):
    """A source's log, as its one capture sees it."""

    def create(self, patience_s: float) -> tuple[str, LogPosition]:
        """Starts to keep the log from now on. Returns the server's id and that position."""

    def publish(self, tables: Sequence[TableSchema]) -> None:
        """Makes the log carry these tables too. Raises TableFault rather than harm one."""

    def keep_only(self, tables: Sequence[TableSchema]) -> None:
        """Takes every other table out of the log, and any that it has begun to harm."""

    def tail(self, server_id: str, after: LogPosition) -> None:
        """Raises LogLost unless all that follows the position can still be read."""

    def poll(self) -> list[Packet]:
        """Returns within a fraction of a second."""

    def idle_position(self) -> LogPosition | None:
        """How far the log has been read, if all of it is in packets and no transaction is open."""

    def acknowledge(self, position: LogPosition) -> None:
        """The source may discard its log up to here. Safe to call from another thread, also as a keep-alive."""

    def changed_tables(self, tables: Sequence[TableSchema]) -> list[str | None]:
        """For each table, what is different now, if anything."""

    def retained_bytes(self) -> int | None: ...

    def drop(self) -> None:
        """Removes all that Seaway keeps on the source."""

    def close(self) -> None: ...


@runtime_checkable
class LogSource(Source, Protocol):
    def open_log(self, source_id: str) -> Log: ...

    def writers(self, tables: Sequence[TableSchema]) -> set[str]:
        """The transactions that are writing to these tables now."""

    def horizon(self) -> str:
        """A position after all that is committed now, which the log is sure to reach."""

    def has_reached(self, position: str, horizon: str) -> bool: ...

    def decode(
        self, frames: Sequence[Frame], tables: Mapping[str, TableSchema], cuts: Mapping[str, str]
    ) -> Iterator[tuple[str, ChangeBatch | TableFault]]:
        """Yields each table's changes in order, without the transactions that its cut already held."""

    def reread(self, table: TableSchema, changes: ChangeBatch) -> list[tuple[str | None, ...] | None]:
        """For each change, the row that has its new key now. Raises Transient until the changes can be seen."""


@dataclass(frozen=True)
class Writer:
    """Who writes. A sink refuses a writer once it has seen a higher epoch of the same pipeline."""

    pipeline: str
    job_name: str
    epoch: int
    endpoint: str
    follows: bool
    table_count: int

    @classmethod
    def of(cls, plan: PipelinePlan, epoch: int) -> Writer:
        return cls(plan.id, plan.job_name, epoch, plan.endpoint, plan.source_id is not None, len(plan.tables))


@dataclass(frozen=True)
class TargetTraits:
    emptiable: bool  # It holds this pipeline's rows alone, so a copy can start over.
    resumable: bool  # It can take key ranges from different snapshots, and have the log replayed over them.


@dataclass(frozen=True)
class Written:
    rows: int
    files: list[StagedFile] = field(default_factory=list)


class ChangeWriter(Protocol):
    """Takes the changes between two cursors. Nothing is visible unless `finish` is called."""

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        """Raises TableFault with none of these changes written."""

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> list[StagedFile]:
        """`tables` holds the states that changed on the way."""


class Sink(Protocol):
    def check(self, writer: Writer, tables: Sequence[TableSchema], origin: str) -> None:
        """Changes nothing."""

    def prepare(self, writer: Writer, table: TableSchema, generation: int) -> TargetTraits:
        """Makes sure that the table exists and is this pipeline's. Repeatable."""

    def load_split(
        self, writer: Writer, table: TableSchema, state: TableState, split: Split, rows: Rows, start: Cursor | None
    ) -> Written: ...

    def open_changes(self, writer: Writer, stored: Cursor, patience_s: float) -> AbstractContextManager[ChangeWriter]:
        """No single call on the writer may take longer than `patience_s`."""

    def release(self, writer: Writer) -> None:
        """The pipeline has ended for good; what it delivered stays."""


@runtime_checkable
class TransactionalSink(Sink, Protocol):
    """Stores the pipeline's state in the same transactions as its rows."""

    def claim(self, writer: Writer) -> PipelineState:
        """Shuts out lower epochs and returns the stored state."""

    def save(self, writer: Writer, cursor: Cursor | None, tables: Mapping[str, TableState]) -> None: ...

    def begin_load(self, writer: Writer, table: TableSchema, state: TableState, splits: Sequence[Split]) -> None:
        """Empties the table if it may, and records its state and splits."""

    def unfinished_splits(self, writer: Writer, table: TableSchema) -> list[Split]: ...

    def finish_load(self, writer: Writer, table: TableSchema, state: TableState) -> None: ...


@runtime_checkable
class StagedSink(Sink, Protocol):
    """Writes out of sight; a completed checkpoint publishes."""

    def commit(self, writer: Writer, checkpoint: int, files: Sequence[StagedFile]) -> None:
        """Repeatable, also after a crash half-way."""

    def abort(self, writer: Writer) -> None:
        """Removes what this epoch and earlier ones staged and did not publish."""
