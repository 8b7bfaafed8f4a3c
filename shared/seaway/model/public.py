"""The messages that users' programs write and read."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from seaway.errors import BadInput
from seaway.model.base import Message, Problem, Record
from seaway.model.plans import ErrandKind
from seaway.model.progress import Phase

MAX_NAME_LENGTH = 200
_MOST_URGENT_FIRST = (Phase.PAUSED, Phase.COPYING, Phase.ALTERING, Phase.STALE, Phase.CATCHING_UP, Phase.WAITING)


def check_job_name(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        raise BadInput("The job's name is missing or not valid.", f"Give up to {MAX_NAME_LENGTH} printable characters.")
    return name


def moment(time_ms: int) -> str:
    """In local time."""
    return f"{datetime.fromtimestamp(time_ms / 1000):%Y-%m-%d %H:%M:%S}"


class CommandType(StrEnum):
    SUBMIT = "submit"
    PAUSE = "pause"
    RESUME = "resume"
    CANCEL = "cancel"
    DELETE = "delete"
    RESYNC = "resync"
    FLUSH = "flush"
    UPDATE = "update"
    VERIFY = "verify"
    CUTOVER = "cutover"
    REPLAY = "replay"
    REFRESH = "refresh"
    SAVEPOINT = "savepoint"
    RESTORE = "restore"


class Amendment(Record):
    """Changes to a job's stored definition."""

    tables: tuple[str, ...] = Field((), description="Patterns that replace those of its log sources.")
    add_tables: tuple[str, ...] = ()
    remove_tables: tuple[str, ...] = ()
    add_sinks: tuple[str, ...] = Field((), description="Each a sink's block in JSON.")
    remove_sinks: tuple[str, ...] = Field((), description="Each a block in JSON with a sink's url or path.")
    env: dict[str, str] = {}


class Command(Message):
    id: str = Field(min_length=1, max_length=MAX_NAME_LENGTH, description="A repeated id acts once.")
    type: CommandType
    name: str = Field("", max_length=MAX_NAME_LENGTH, description="The job. A submit may give env.job.name instead.")
    job: str | None = Field(None, description="For submit and update: the job in SeaTunnel's JSON form.")
    tables: tuple[str, ...] = Field((), description="For resync, verify and replay: patterns of tables. Default: all.")
    force: bool = Field(False, description="For cancel and delete: do not wait for the source's slot to be dropped.")
    repair: bool = Field(False, description="For verify and cutover: make the rows that differ equal.")
    amendment: Amendment | None = Field(None, description="For update, in place of a job.")
    url: str = Field("", description="For refresh, in place of a name: the database whose tables are read anew.")
    password: str = Field("", description="For refresh: overrides the URL's password.")


class JobState(StrEnum):
    CREATED = "CREATED"
    RUNNING = "RUNNING"
    PAUSING = "PAUSING"
    PAUSED = "PAUSED"
    CANCELING = "CANCELING"
    CANCELED = "CANCELED"
    FINISHED = "FINISHED"
    FAILED = "FAILED"


class EventType(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    STATE = "state"
    TABLE = "table"
    PROBLEM = "problem"
    NOTE = "note"
    OUTPUT = "output"
    DELETED = "deleted"
    EXPIRED = "expired"


class Event(Message):
    type: EventType
    time_ms: int
    command_id: str | None = Field(None, description="Set on a reply.")
    name: str = ""
    job_id: str | None = None
    state: JobState | None = None
    message: str = ""
    fix: str = ""
    version: int = Field(0, description="A status with this version or a higher one shows the event's effect.")
    changed_table: str = Field("", description="Set on a note that tells of a change of this source table's schema.")

    @property
    def is_routine(self) -> bool:
        """Every `wait` sends a flush."""
        return self.type is EventType.ACCEPTED and self.message.endswith(": flush.")


class Traffic(Record):
    """Counts from the job's start, also across re-syncs. What a worker did just before it crashed may be missing."""

    rows_read: int = 0
    bytes_read: int = 0
    rows_written: int = 0
    bytes_written: int = 0

    def __add__(self, other: "Traffic") -> "Traffic":
        return Traffic(
            rows_read=self.rows_read + other.rows_read,
            bytes_read=self.bytes_read + other.bytes_read,
            rows_written=self.rows_written + other.rows_written,
            bytes_written=self.bytes_written + other.bytes_written,
        )

    def since(self, earlier: "Traffic") -> "Traffic":
        """Never negative, though a table that leaves a job takes its counts along."""
        return Traffic(**{name: max(count - getattr(earlier, name), 0) for name, count in self})


NO_TRAFFIC = Traffic()


class Letter(Record):
    """A row in the dead-letter table, without its values."""

    operation: str
    key: str
    reason: str


class TableStatus(Record):
    name: str
    state: Phase = Phase.WAITING
    rows_copied: int = 0
    estimated_rows: int = 0
    changes: int = 0
    problem: Problem | None = None
    set_aside: int = Field(0, description="Rows in the dead-letter table.")
    replaced: int = Field(0, description="Values that a policy has changed, so that the target can hold them.")
    traffic: Traffic = NO_TRAFFIC
    letters: tuple[Letter, ...] = Field((), description="The first of the rows that are set aside.")

    @property
    def is_loading(self) -> bool:
        return self.state in (Phase.WAITING, Phase.COPYING)

    @property
    def urgency(self) -> int:
        """Its place in a list, where the most urgent comes first."""
        if self.state in _MOST_URGENT_FIRST:
            return _MOST_URGENT_FIRST.index(self.state)
        return len(_MOST_URGENT_FIRST) + (not self.set_aside)


class Finding(Record):
    """What a verify, a cutover or a replay found in one table."""

    table: str
    rows: int = Field(0, description="Compared, or for a replay taken from the dead letters.")
    missing: int = Field(0, description="Rows that only the source has.")
    surplus: int = Field(0, description="Rows that only the target has.")
    different: int = 0
    repaired: int = Field(0, description="Of those three, the rows that are equal now.")
    undecided: int = Field(0, description="Rows that kept changing while they were compared.")
    examples: tuple[str, ...] = Field((), description="The first keys that differ, each with how.")
    problem: Problem | None = None

    @property
    def still_wrong(self) -> int:
        return self.missing + self.surplus + self.different - self.repaired

    @property
    def is_right(self) -> bool:
        return not self.problem and not self.still_wrong


class ErrandStatus(Record):
    number: int = Field(description="The version in the reply to its command.")
    kind: ErrandKind
    done: bool = False
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    problem: Problem | None = None

    @property
    def succeeded(self) -> bool:
        return self.done and not self.problem and all(finding.is_right for finding in self.findings)


class LaneKind(StrEnum):
    SHARED = "shared"
    OWN = "own"
    EVICTED = "evicted"


class NodeStatus(Record):
    role: str = Field(description="`source`, `transform` or `sink`.")
    plugin: str
    address: str = Field("", description="Its server or path, without a login.")
    inputs: tuple[int, ...] = Field((), description="Places among the pipeline's nodes.")


class PipelineStatus(Record):
    id: str
    state: JobState
    starting: bool = Field(False, description="Its tables are being looked up, checked or published.")
    source_id: str | None = None
    tables: tuple[TableStatus, ...] = ()
    lag_ms: int | None = Field(None, description="From commit to apply, for the last changes applied; 0 when idle.")
    retained_bytes: int | None = Field(None, description="Log that the source keeps for its slot.")
    flushed: int = Field(0, description="The version of the last flush whose changes are all in the target.")
    problem: Problem | None = None
    waiting: str = Field("", description="Why no worker has it yet.")
    errand: ErrandStatus | None = Field(None, description="The last verify, cutover or replay.")
    lane: LaneKind | None = Field(None, description="How a running stream's changes are applied.")
    cache_warning: Problem | None = Field(None, description="It holds back much of its cache, or has lost its place.")
    nodes: tuple[NodeStatus, ...] = ()


class SavepointStage(StrEnum):
    STOPPING = "stopping"
    STORING = "awaiting storage"
    DONE = "done"


class JobStatus(Message):
    id: str
    name: str
    state: JobState
    version: int
    streaming: bool
    unfinished: bool = Field(description="The job runs, can resume, or still has something to clean up.")
    submitted_ms: int
    updated_ms: int
    pipelines: tuple[PipelineStatus, ...] = ()
    savepoint: SavepointStage | None = Field(None, description="`stopping`, `awaiting storage` or `done`.")
    env: dict[str, str] = Field({}, description="The options that its `env` sets, of those that Seaway knows.")

    @property
    def tables(self) -> list[TableStatus]:
        return [table for pipeline in self.pipelines for table in pipeline.tables]

    @property
    def problems(self) -> list[Problem]:
        found = [pipeline.problem for pipeline in self.pipelines] + [table.problem for table in self.tables]
        return list(dict.fromkeys(problem for problem in found if problem))

    @property
    def warnings(self) -> list[Problem]:
        return [pipeline.cache_warning for pipeline in self.pipelines if pipeline.cache_warning]


class Sample(Message):
    """One process's gauges. Those whose names end in `_total` count from its start."""

    service: str
    instance: str
    time_ms: int
    values: dict[str, float]
    subjects: dict[str, dict[str, float]] = Field({}, description="Gauges of single sources and pipelines, by id.")
