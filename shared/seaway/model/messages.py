"""Messages between services, grouped by the topic that carries them. Any may arrive twice, or late."""

from enum import StrEnum

from seaway.model.base import Message, Problem
from seaway.model.parts import Part
from seaway.model.plans import CapturePlan, Connector, PipelinePlan, Reader, TablePlan
from seaway.model.progress import Cursor, Manifest, StagedFile
from seaway.model.public import Command, ErrandStatus, LaneKind, TableStatus
from seaway.model.tables import TableSchema

# coordinator.inbox, keyed by job name


class KeyedCommand(Message):
    """A well-formed command with its secrets sealed."""

    command: Command
    reply_in_json: bool


class TablesFound(Message):
    """Answers a lookup. From a running pipeline, it is the new list, where a table to be copied has generation 0."""

    pipeline: str
    revision: int
    tables: tuple[TablePlan, ...] = ()
    problem: Problem | None = None


class Result(StrEnum):
    WORKING = "working"
    DONE = "done"
    FAILED = "failed"


class PipelineReport(Message):
    """A worker's word on the action in this revision of a plan."""

    pipeline: str
    revision: int
    epoch: int
    result: Result
    tables: tuple[TableStatus, ...] = ()  # `changes` counts from the start of this epoch.
    lag_ms: int | None = None
    flushed: int = 0
    problem: Problem | None = None
    errand: ErrandStatus | None = None  # Set once it is done.
    lane: LaneKind | None = None
    is_released: bool = False  # A batch that is done has given up its targets too.


class SourceReport(Message):
    """A capture's word on this revision of a reader."""

    source_id: str
    pipeline: str
    revision: int
    result: Result
    retained_bytes: int | None = None
    problem: Problem | None = None


class Unplaced(Message):
    """No worker can take this revision of a pipeline now."""

    pipeline: str
    revision: int
    problem: Problem
    refused: bool  # Otherwise it waits for its turn.


class CacheReport(Message):
    """The checkpoint service's word on how far a pipeline holds its cache back."""

    pipeline: str
    number: int  # Rises with each.
    warning: Problem | None = None


class SavepointStored(Message):
    """The checkpoint storage has the job as it stopped."""

    number: int


# scheduler.inbox


class Role(StrEnum):
    WORKER = "worker"
    CAPTURE = "capture"


class Heartbeat(Message):
    role: Role
    instance: str  # Kept across restarts.
    process: str  # New at every start.
    started_ms: int
    slots: int | None = None  # None for any number.
    tags: dict[str, str] = {}


class Placement(Message):
    """Gives a pipeline to a worker, or without a plan takes it away."""

    pipeline: str
    revision: int
    plan: PipelinePlan | None = None
    is_new: bool = False  # It has done no work yet, so it may be refused.


class Membership(Message):
    """Adds or changes a reader of a source, or without a reader forgets it."""

    source_id: str
    pipeline: str
    revision: int
    reader: Reader | None = None


# assignments, keyed by unit of work


class Assignment(Message):
    """The record's offset is the owner's epoch."""

    owner: str
    pipeline: PipelinePlan | None = None
    capture: CapturePlan | None = None


FEWEST_CONNECTIONS = 3  # Two snapshots, and one to work with.


class ConnectionShare(Message):
    """How many connections each worker may have to one endpoint. Sent whenever workers come or go."""

    connections: int


# catalog.requests and catalog.tables, keyed by endpoint


class TableLookup(Message):
    job_name: str
    pipeline: str
    revision: int
    source: Connector


class CatalogRefresh(Message):
    command_id: str
    reply_in_json: bool
    source: Connector


class CatalogEntry(Message):
    version: int
    table: TableSchema


# checkpoint.inbox, keyed by source, or by job for a batch


class PinRequest(Message):
    """Asks to keep all that the cache holds now, to refuse older epochs, and for the last manifest."""

    job_id: str
    pipeline: str
    epoch: int
    serial: int
    topic_id: str | None
    interval_s: float
    retained: int | None = None
    job_name: str = ""
    offset: int | None = None  # Keep what follows it, instead of what the pin has kept so far.


class Acknowledgement(Message):
    """A pipeline's state at a barrier, with the files that completion is to publish."""

    job_id: str
    pipeline: str
    epoch: int
    serial: int
    cursor: Cursor | None = None
    oldest_cursor: Cursor | None = None  # The cache must keep all that follows it.
    base: int = 0  # The last checkpoint that the sender knows of.
    whole: bool = True  # Otherwise `parts` has only what differs from the base, with None for what is gone.
    parts: dict[str, Part | None] = {}
    files: tuple[StagedFile, ...] = ()
    awaited: bool = True  # Otherwise no completion is sent.


class PinRelease(Message):
    pipeline: str


class BarrierRequest(Message):
    pipeline: str
    flush: int


# checkpoints


class Trigger(Message):
    """Asks capture for a barrier. With flushes, it must follow all that the source has committed."""

    source_id: str
    barrier: int
    flushes: dict[str, int] = {}


class PinGrant(Message):
    pipeline: str
    epoch: int
    serial: int
    manifest: Manifest | None = None
    kept_from: int = 0  # The cache has been trimmed up to this offset, or is about to be.
    lost_before: int = 0  # The cap has taken the pipeline's places before this offset.


class Completion(Message):
    pipeline: str
    epoch: int
    serial: int
    checkpoint: int | None  # None if the base is not the last checkpoint: the whole state is needed.
