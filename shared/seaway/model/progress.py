"""How far a pipeline has come. A transactional target stores this; for a staged sink the manifest does."""

from enum import StrEnum

from seaway.model.base import Message, Problem, Record


class Cursor(Record):
    """A place in a source's cache. It is always between two source transactions."""

    topic_id: str
    log_id: str
    offset: int
    sequence: int
    position: str


class Phase(StrEnum):
    WAITING = "waiting"
    COPYING = "copying"
    CATCHING_UP = "catching up"
    LIVE = "live"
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

    def paused(self, problem: Problem) -> "TableState":
        return self.but(phase=Phase.PAUSED, problem=problem)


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


class Manifest(Message):
    """A completed checkpoint of one pipeline."""

    job_id: str
    pipeline: str
    checkpoint: int
    epoch: int
    serial: int
    state: PipelineState
    files: tuple[StagedFile, ...] = ()
