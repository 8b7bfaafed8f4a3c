"""The work that the coordinator hands to workers and captures."""

from enum import StrEnum

from seaway.model.base import Problem, Record
from seaway.model.tables import TableSchema


class Connector(Record):
    plugin: str
    options: str  # JSON, with every secret sealed or given by reference.
    folder: str = ""  # Where its relative paths start.
    plugin_path: tuple[str, ...] = ()  # The job's own packages; once it is planned, the one that declares the plug-in.
    fingerprint: str = ""  # Of that package's contents.


class Node(Record):
    """A transform or a sink."""

    connector: Connector
    inputs: tuple[int, ...]  # Places among the pipeline's sources, followed by its transforms.


class TablePlan(Record):
    table: TableSchema
    generation: int = 1
    source: int = 0
    lineage: str = ""  # Its `identity` before its schema changed.
    alterations: int = 0  # How often it has.
    outdated: bool = False  # A user has asked for a new copy.
    problem: Problem | None = None  # Why a table that was found while the job ran cannot be followed.

    @property
    def identity(self) -> str:
        """Lasts through changes of name and columns, until the table is copied again."""
        return self.lineage or f"{self.table.id}@{self.generation}"


class Evolution(StrEnum):
    """What a change of a source table's schema leads to."""

    EVOLVE = "evolve"
    ADD_ONLY = "add_only"
    PAUSE = "pause"


class ErrandKind(StrEnum):
    VERIFY = "verify"
    CUTOVER = "cutover"
    REPLAY = "replay"


class Errand(Record):
    """Work that a command asks for beside a pipeline's own."""

    number: int
    kind: ErrandKind
    tables: tuple[str, ...] = ()  # Patterns of source tables. Empty: all.
    repair: bool = False


class ReadLimit(Record):
    """For all of a pipeline's readers together. Zero is no limit."""

    rows_per_s: int = 0
    bytes_per_s: int = 0


class Action(StrEnum):
    LOOKUP = "lookup"
    CHECK = "check"
    RUN = "run"
    STOP = "stop"
    RELEASE = "release"
    ERRAND = "errand"  # For a pipeline that has ended. One that runs does its errand on the side.


class PipelinePlan(Record):
    id: str
    job_id: str
    job_name: str
    revision: int = 0
    action: Action = Action.CHECK
    sources: tuple[Connector, ...]
    transforms: tuple[Node, ...] = ()  # Each comes after its inputs.
    sinks: tuple[Node, ...]  # A pipeline that follows a log has one source and one sink.
    endpoint: str  # The sources' servers, databases and users.
    capped_endpoints: tuple[str, ...] = ()  # Of its sources and sinks.
    catalogued: bool = False  # The catalog service looks up its tables; otherwise a worker does.
    idles: bool = False  # It keeps running after its last row.
    source_id: str | None = None  # Names the cache and the slot. A batch pipeline has neither.
    tables: tuple[TablePlan, ...] = ()
    parallelism: int | None = None
    checkpoint_interval_s: float = 10
    retry_times: int | None = None
    retry_interval_s: float = 3
    evolution: Evolution = Evolution.PAUSE
    drops_tables: bool = False
    ignores_truncates: bool = False
    sets_rows_aside: bool = False
    read_limit: ReadLimit = ReadLimit()
    tags: dict[str, str] = {}  # Its worker must have them all.
    errand: Errand | None = None
    checkpoint_timeout_s: float | None = None
    checkpoints_retained: int | None = None  # None for the cluster's setting.
    epoch_base: int = 0  # After a restore, its epochs and checkpoints count from here, above all earlier ones.
    unproven: bool = False  # After a restore, its target is not known to be where it says.
    nonce: str = ""  # A worker changes it so that its tasks forget what they have learnt about the target.

    @property
    def edition(self) -> int:
        """Rises whenever a worker follows a change of schema, which takes no new revision."""
        return sum(entry.alterations for entry in self.tables)

    @property
    def checkpoint_key(self) -> str:
        return self.source_id or self.job_id

    def writer_id(self, sink: int) -> str:
        """Each sink keeps its own progress."""
        return f"{self.id}.{sink + 1}" if len(self.sinks) > 1 else self.id


class Interest(StrEnum):
    JOINING = "joining"
    READING = "reading"
    LEAVING = "leaving"


class Reader(Record):
    """A pipeline's share in a source's log."""

    pipeline: str
    job_name: str
    revision: int
    interest: Interest
    source: Connector
    tables: tuple[TablePlan, ...]


class CapturePlan(Record):
    source_id: str
    readers: tuple[Reader, ...]  # The one that changed last is last.
