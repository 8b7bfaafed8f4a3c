"""What a connector implements. Each ability is its own protocol; retries and batching belong to the runtime.

A connector class has an `options_model` and is built from its options and the settings, without connecting.
Rows are Arrow batches, as `seaway.rows` describes them. `plain` has base classes that need only a few methods.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, BinaryIO, Literal, Protocol, runtime_checkable

from seaway.errors import NeedsOperator, TableFault
from seaway.model.evolution import SchemaChange
from seaway.model.frames import Frame, LogPosition
from seaway.model.progress import Cursor, PipelineState, Split, StagedFile, TableState
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    import pyarrow as pa

    from seaway.changes.batch import ChangeBatch


class LogLost(NeedsOperator):
    """Some changes can no longer be read, so only a new copy makes the target right."""

    def __init__(self, cause: str, fix: str = "Run `seaway resync` on the job to copy its tables again.") -> None:
        super().__init__(cause, fix)


class NeedsEngine(Exception):
    """Only a worker can do this, since it takes Spark's JVM."""


class SchemaChanged(TableFault):
    """A job that follows schema changes copies the table again. Any other pauses it."""


def schema_changed(table: TableSchema, how: str) -> SchemaChanged:
    return SchemaChanged(
        f"{table.full_name} is paused, because its schema changed on the source: {how}.",
        "Run `seaway resync` on the job to copy the table again as it is now.",
    )


@dataclass(frozen=True)
class Condition:
    """Numbers compare exactly, and strings by code point. A null meets only `!=` and `is null`."""

    column: str
    operator: Literal["=", "!=", "<", "<=", ">", ">=", "in", "is null", "is not null"]
    values: tuple[str, ...] = ()  # In their text form.


@dataclass(frozen=True)
class Selection:
    """What is wanted of a table."""

    columns: tuple[str, ...]  # At least one. A source may give more, except in a COPY stream.
    conditions: tuple[Condition, ...] = ()  # Only those that the source has said it can apply.


class Rows(Protocol):
    """One split's rows. They can be read once."""

    def batches(self) -> Iterator[pa.RecordBatch]: ...


@runtime_checkable
class RowsWithNotes(Rows, Protocol):
    notes: list[str]  # What the user should know once they are read, such as that records were set aside.


@runtime_checkable
class CopyRows(Rows, Protocol):
    """Rows that can skip Arrow, in PostgreSQL's COPY format."""

    def copy_stream(self, binary: bool) -> AbstractContextManager[BinaryIO]: ...


@runtime_checkable
class RowsWithCut(Rows, Protocol):
    """The only split of a table, from a log source whose tasks cannot share a snapshot."""

    cut: str  # Once they are read: exactly the logged transactions that they hold.


class Snapshot(Protocol):
    """One consistent view of a source, which tasks can share for as long as it is open.

    Without a token, each split is read at a moment of its own, and holds at least the transactions of the cut.
    """

    token: str
    cut: str

    def storage(self, table: TableSchema) -> str:
        """Raises TableFault if the table is no longer as described."""

    def has_stable_splits(self, table: TableSchema) -> bool:
        """Whether the table's splits stay valid under a later snapshot."""

    def splits(self, table: TableSchema, whole: bool) -> list[Split]: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Increment:
    splits: list[Split]  # They stay valid under a later snapshot, as far as `has_stable_splits` says.
    cursor: str  # The next run's `since`.


@runtime_checkable
class IncrementalSnapshot(Snapshot, Protocol):
    def increment(self, table: TableSchema, whole: bool, since: str | None, upserts: bool) -> Increment | None:
        """None for a table without a cursor column. Only if the target `upserts` may a row be read again."""


@runtime_checkable
class SnapshotWithHorizon(Snapshot, Protocol):
    def horizon(self) -> str:
        """As its source's, but only from the server that the splits were read on."""


class Source(Protocol):
    endpoint: str  # Says which server, database and user, or which files; holds no secret.
    is_local: bool  # `tables` needs no server.
    idles: bool  # In a streaming job it keeps running after its last row.

    def tables(self) -> list[TableSchema]:
        """The tables that the options ask for."""

    def check(self, tables: Sequence[TableSchema], source_id: str | None) -> set[str]:
        """Changes nothing. Returns marks of what it reads, by which a sink can tell that it would write there."""

    def snapshot(self) -> Snapshot: ...

    def read_split(self, table: TableSchema, split: Split, token: str, storage: str, selection: Selection) -> Rows: ...


@runtime_checkable
class CataloguedSource(Source, Protocol):
    """One lookup of its endpoint can serve many jobs."""

    catalogued: bool  # False if these options need more than `select`.
    credentials: str  # Equal for two sources that would log in the same way; holds no secret.

    def discover(self) -> list[TableSchema]:
        """Every table at the endpoint."""

    def select(self, tables: Sequence[TableSchema]) -> list[TableSchema]:
        """The tables that the options ask for. Does no I/O."""


def capped_endpoint_of(connector: object) -> str:
    """Set for a source or sink whose connections come from the capped pool."""
    return getattr(connector, "capped_endpoint", "")


def snapshot_key_of(source: Source) -> str:
    """Equal for sources that can use each other's snapshots. Empty for one that cannot."""
    return getattr(source, "snapshot_key", "")


@dataclass(frozen=True)
class CatalogVersion:
    """Equal only if `discover` would give the same tables, but for their estimated rows."""

    value: str
    hint: str = field(default="", compare=False)  # Lets its source see more cheaply that nothing has happened since.


@runtime_checkable
class VersionedCatalog(Protocol):
    """A catalogued source whose tables may be cached."""

    def versioned(self) -> tuple[list[TableSchema], CatalogVersion | None]:
        """As `discover`, with the version of that very moment. None if these tables must not be kept."""

    def catalog_version(self, last: CatalogVersion) -> CatalogVersion | None:
        """Much cheaper than `discover`. None if it cannot be told."""


@runtime_checkable
class ReadingSource(CataloguedSource, Protocol):
    def tables_among(self, known: Sequence[TableSchema]) -> list[TableSchema]:
        """As `tables`, with what `discover` gave. For options that need more than `select`."""


@runtime_checkable
class FilteringSource(Source, Protocol):
    def can_apply(self, table: TableSchema, condition: Condition) -> bool: ...


@runtime_checkable
class EngineSource(Source, Protocol):
    """Spark's own JDBC source reads its splits, so `read_split` is never called."""

    def engine_read(self, table: TableSchema, split: Split, selection: Selection) -> object:
        """What `seaway_worker.jdbc.frame` needs."""

    def rows_from(self, table: TableSchema, selection: Selection, batches: Iterator[pa.RecordBatch]) -> Rows:
        """Runs in the task, on what Spark has read."""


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
        """Makes the log carry these tables too, but for any that is gone or that it would harm."""

    def serve(self, sources: Sequence[LogSource]) -> None:
        """Names the readers' sources, for a log that picks tables by name. Called before `poll`, and on a change."""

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
        """For each table that still exists, why the log does not carry it any more, if so."""

    def catalog_version(self) -> str:
        """Cheap. Differs from its last value whenever a table may have appeared, changed or gone."""

    def retained_bytes(self) -> int | None: ...

    def drop(self) -> None:
        """Removes all that Seaway keeps on the source."""

    def close(self) -> None: ...


@runtime_checkable
class LogWithHorizon(Log, Protocol):
    def horizon(self) -> str:
        """As its source's, but on a connection that the log holds anyway."""


@runtime_checkable
class LogWithBacklog(Log, Protocol):
    def unread_bytes(self) -> int | None:
        """Of the server's log, after the place that has been read. None if that cannot be told now."""


@runtime_checkable
class LogSource(Source, Protocol):
    copies_first: bool  # Otherwise the job's first tables get only changes.
    starts_earlier: bool  # Its log is created before the present, so the pipeline has a capture of its own.
    stops_at: str | None  # A horizon, past which `decode` gives nothing. Empty: as soon as all tables are live.

    def discover(self) -> list[TableSchema]: ...

    def matching(self, tables: Sequence[TableSchema]) -> list[TableSchema]:
        """As `select`, but a name or a pattern may match nothing. Does no I/O."""

    def difference(self, known: TableSchema, found: TableSchema) -> SchemaChange | None:
        """What the log has not shown. It has been read past the moment at which `discover` gave `found`."""

    def open_log(self, source_id: str) -> Log: ...

    def full_images_fix(self, table: TableSchema) -> str:
        """How a user makes the log carry the table's whole old rows."""

    def writers(self, tables: Sequence[TableSchema]) -> set[str]:
        """The transactions that are writing to these tables now."""

    def horizon(self) -> str:
        """A position after all that is committed now, which the log is sure to reach."""

    def has_reached(self, position: str, horizon: str) -> bool:
        """Any position can serve as a horizon."""

    def decode(
        self, frames: Sequence[Frame], tables: Mapping[str, TableSchema], cuts: Mapping[str, str]
    ) -> Iterator[tuple[str, ChangeBatch | SchemaChange | TableFault]]:
        """Yields each table's changes in order, without those that its cut already held.

        A change of schema is the last item for its table. The same frames then come again, with the new table and cut.
        """

    def reread(self, table: TableSchema, changes: ChangeBatch) -> list[tuple[str | None, ...] | None]:
        """For each change, the row that has its new key now. Raises Transient until the changes can be seen."""


@dataclass(frozen=True)
class Writer:
    """Who writes. A sink refuses a writer once it has seen a higher epoch of the same pipeline."""

    pipeline: str  # `<job id>-<number>`, and `.<number>` if the pipeline has several sinks.
    job_name: str
    epoch: int
    endpoint: str
    follows: bool
    table_count: int


@dataclass(frozen=True)
class TargetTraits:
    emptiable: bool  # It holds this pipeline's rows alone, so a copy can start over.
    resumable: bool  # It can take key ranges from different snapshots, and have the log replayed over them.
    upserts: bool = False  # A row that comes again replaces the one with its key.
    cursor: str | None = None  # The `horizon` of the last finished batch of this job, unless its rows are gone.
    whole_below_bytes: int = 0  # A stream's smaller table is one split, so that no change overlaps its copy.


@dataclass(frozen=True)
class Written:
    rows: int
    files: list[StagedFile] = field(default_factory=list)
    output: list[str] = field(default_factory=list)  # Lines for whoever watches the job.
    replaced: dict[str, int] = field(default_factory=dict)  # By table id: values that a policy has changed.


class ChangeWriter(Protocol):
    """Takes the changes between two cursors. Nothing is visible unless `finish` is called.

    Unless the table's state is `exact`, an insert may meet its key, and an update or a delete may miss its row.
    """

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        """Raises TableFault with none of these changes written."""

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> Written:
        """`tables` holds the states that changed on the way."""


class Sink(Protocol):
    dialect: str  # Whose generated columns it can create; else it gets their values.

    def destination(self, table: TableSchema) -> str:
        """Tables with the same destination are merged into one. Does no I/O."""

    def key_for(self, table: TableSchema) -> tuple[str, ...]:
        """The key that rows are matched by: the table's own, unless the options name another. Does no I/O."""

    def check(self, writer: Writer, tables: Sequence[TableSchema], origins: Collection[str]) -> None:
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
class TellsCursor(TransactionalSink, Protocol):
    def stored_cursor(self, writer: Writer) -> Cursor | None:
        """Of a stream, as `claim` would give it. Changes nothing."""


@runtime_checkable
class StagedSink(Sink, Protocol):
    """Writes out of sight; a completed checkpoint publishes."""

    def finish_load(
        self, writer: Writer, table: TableSchema, state: TableState, files: Sequence[StagedFile]
    ) -> Sequence[StagedFile]:
        """Called with what all the table's splits have staged. Returns what to publish. May be repeated."""

    def commit(self, writer: Writer, checkpoint: int, files: Sequence[StagedFile]) -> None:
        """Repeatable, also after a crash half-way."""

    def abort(self, writer: Writer, keep: Collection[StagedFile]) -> None:
        """Removes all else that this epoch and earlier ones staged and did not publish."""


@dataclass(frozen=True)
class Alteration:
    """A table before and after a change of schema, as the sink is given it. A new destination gives it a new id."""

    before: TableSchema
    after: TableSchema
    kept: Mapping[str, str]  # For each column that stays, its name before. Its values are equal, also in a new type.
    fills: Mapping[str, str | None]  # For each new column that is not generated, the text that old rows get.


@runtime_checkable
class EvolvingSink(TransactionalSink, Protocol):
    """No change of the table is being written meanwhile; those of other tables are."""

    def alter(self, writer: Writer, alteration: Alteration, state: TableState) -> None:
        """Changes the table, stores the state under its new id and forgets the old one. May be repeated.

        A table that Seaway created also gets the indexes that it lacks, and loses those that its source has lost.
        Raises SchemaChanged, with nothing changed, where only a new copy will do.
        """

    def drop(self, writer: Writer, table: TableSchema) -> None:
        """May be repeated."""


@dataclass(frozen=True)
class DeadLetter:
    """A row that its target could not take. Both objects are JSON, by the source's column names, with text values."""

    origin: str  # The source table's full name.
    operation: str  # copy, insert, update or delete.
    key: str
    row: str  # Only the columns that would have arrived untouched.
    reason: str
    number: int = 0  # Given by the sink.


@runtime_checkable
class SiftingWriter(ChangeWriter, Protocol):
    def set_aside(self, table: TableSchema, letters: Sequence[DeadLetter]) -> None: ...

    def forget(self, table: TableSchema, numbers: Sequence[int]) -> None: ...


@dataclass(frozen=True)
class FewChanges:
    """Of a table that is `exact` and has a key. None changes a key or truncates."""

    table: TableSchema
    changes: ChangeBatch


@runtime_checkable
class GatheringWriter(ChangeWriter, Protocol):
    def write_together(self, writes: Sequence[FewChanges]) -> bool:
        """In their order, and quicker than one by one. False, with none written, if any needs the care of `write`."""


class SplitWriter(Protocol):
    """Takes one split's rows in pieces. Nothing is visible unless `finish` is called."""

    def write(self, rows: Rows) -> None:
        """Raises BadValue with none of these rows written."""

    def set_aside(self, letters: Sequence[DeadLetter]) -> None: ...

    def finish(self) -> Written: ...


@runtime_checkable
class RecordSink(Sink, Protocol):
    """Keeps a record of changes. It cannot look up a value that an update left out, nor always be compared."""

    marks_unchanged: bool  # Whether it can say that a value was left out.


@runtime_checkable
class DeadLetterSink(TransactionalSink, Protocol):
    """Its change writers are SiftingWriters. `begin_load` removes the dead letters of a table that it empties."""

    def open_split(
        self, writer: Writer, table: TableSchema, state: TableState, split: Split
    ) -> AbstractContextManager[SplitWriter]:
        """A slower way to `load_split`."""

    def dead_letters(self, writer: Writer, table: TableSchema, after: int, limit: int) -> list[DeadLetter]:
        """In the order of their numbers."""

    def dead_letter_counts(self, writer: Writer) -> dict[str, int]:
        """By table id."""
