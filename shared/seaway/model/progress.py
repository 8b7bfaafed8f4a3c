"""How far a pipeline has come. A transactional target stores this; for a staged sink the manifest does."""

from enum import StrEnum

from seaway.model.base import Message, Problem, Record
from seaway.model.evolution import SchemaChange
from seaway.model.plans import TablePlan

FEED = "feed"  # The `topic_id` of a cursor that only counts a feed's steps, and is in no cache.


class Cursor(Record):
    """A place in a source's cache. It is always between two source transactions."""

    topic_id: str
    log_id: str
    offset: int
    sequence: int
    position: str
    turn: int = 0  # Counts the writes that left the pipeline's cursor here, so that none of them can commit twice.


class Phase(StrEnum):
    WAITING = "waiting"
    COPYING = "copying"
    CATCHING_UP = "catching up"
    LIVE = "live"
    ALTERING = "altering"
    STALE = "stale"  # It is about to be looked up and copied again.
    DONE = "done"
    PAUSED = "paused"


class TableState(Record):
    generation: int
    phase: Phase = Phase.WAITING
    load_id: str = ""  # New each time the copy starts over, so that a late split of the old one cannot commit.
    storage: str = ""  # Names the source's files; it changes when rows move without being logged.
    cut: str = ""  # Says which logged transactions the copy's oldest snapshot already held.
    exact: bool = True  # False once splits were read under different snapshots.
    horizon: str = ""  # The log position from which the table is live; in a batch, how far its cursor column is read.
    rows_copied: int = 0
    problem: Problem | None = None
    cuts: dict[str, str] = {}  # In place of `cut`, by source table, where each was read under a snapshot of its own.
    cursor: Cursor | None = None  # Its own place in the cache, while that is not the pipeline's.
    pending: SchemaChange | None = None  # What the target is being altered for.
    origin: TablePlan | None = None  # Its source table at its place in the log, once that is not as first planned.
    recipe: str = ""  # Says how its rows were made.
    lacks_rows: bool = False  # It was not copied first.
    replaced: int = 0  # Values that a policy has changed, so that the target can hold them.

    def paused(self, problem: Problem) -> "TableState":
        return self.but(phase=Phase.PAUSED, problem=problem, cursor=None, pending=None)

    def stale(self) -> "TableState":
        return self.but(phase=Phase.STALE, problem=None, cursor=None, pending=None)


class Split(Record):
    number: int
    bounds: str  # Means something to the source alone.
    estimated_bytes: int = 0


class StagedFile(Record):
    staged: str
    published: str


class StagedLoad(Record):
    """A copy into a staged sink, half done."""

    splits: tuple[Split, ...]  # Those that are left.
    files: tuple[StagedFile, ...] = ()


class PipelineState(Record):
    cursor: Cursor | None = None
    tables: dict[str, TableState] = {}
    loads: dict[str, StagedLoad] = {}

    @property
    def oldest_cursor(self) -> Cursor | None:
        """The cache must keep all that follows it."""
        cursors = [self.cursor, *(state.cursor for state in self.tables.values())]
        return min((c for c in cursors if c and c.topic_id != FEED), key=lambda cursor: cursor.offset, default=None)


class Manifest(Message):
    """A completed checkpoint of one pipeline."""

    job_id: str
    pipeline: str
    checkpoint: int
    epoch: int
    serial: int
    state: PipelineState
    files: tuple[StagedFile, ...] = ()
