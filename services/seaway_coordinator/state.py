"""What the coordinator knows about a job, and the status that users see of it."""

from enum import StrEnum

from seaway.model.base import Message, Problem, Record
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Manifest
from seaway.model.public import (
    ErrandStatus,
    Event,
    JobState,
    JobStatus,
    LaneKind,
    PipelineStatus,
    SavepointStage,
    TableStatus,
    Traffic,
)
from seaway_coordinator import outline


class Stage(StrEnum):
    """What a pipeline waits for. A batch pipeline skips JOIN and LEAVE."""

    LOOKUP = "lookup"  # The catalog or a worker, to name its tables.
    CHECK = "check"  # A worker's pre-flight check.
    CHECKED = "checked"  # The job's other pipelines, to pass theirs.
    JOIN = "join"  # Capture, to publish its tables.
    RUN = "run"
    STOP = "stop"  # The worker, to stop writing.
    HELD = "held"  # A user: it is paused or has failed, and keeps its place in the cache.
    RELEASE = "release"  # The worker, to give up the target's tables.
    LEAVE = "leave"  # Capture, to clean up the source.
    ENDED = "ended"


STARTING = (Stage.LOOKUP, Stage.CHECK, Stage.CHECKED, Stage.JOIN)
ENDING = (Stage.RELEASE, Stage.LEAVE, Stage.ENDED)


class Pipeline(Record):
    plan: PipelinePlan
    stage: Stage = Stage.LOOKUP
    asked_at: float = 0
    repeats: int = 0  # Of this stage's request.
    resume_at: Stage = Stage.LOOKUP
    outcome: JobState | None = None  # Why it is held, or ending.
    has_run: bool = False
    may_have_pins: bool = True
    reader_revision: int | None = None  # Set while it has a share in a source.
    generation: int = 1
    reload: tuple[str, ...] | None = None  # The tables that the next lookup replaces; None for all.
    epoch: int = -1
    tables: tuple[TableStatus, ...] = ()
    earlier_changes: dict[str, int] = {}  # By table, under earlier epochs.
    lag_ms: int | None = None
    retained_bytes: int | None = None
    flushed: int = 0
    problem: Problem | None = None
    source_problem: Problem | None = None
    waiting: str = ""  # Why no worker has it.
    errand: ErrandStatus | None = None
    lane: LaneKind | None = None
    removed: bool = False  # By an update. It is forgotten once it has ended.
    cache_warning: Problem | None = None
    cache_report: int = 0  # The number of the last one.
    has_dead_log: bool = False  # Restored, and not yet joined: its old slot keeps a log that nothing can use.
    earlier_traffic: dict[str, Traffic] = {}  # As `earlier_changes`.

    @property
    def state(self) -> JobState:
        match self.stage:
            case Stage.HELD | Stage.ENDED:
                assert self.outcome
                return self.outcome
            case Stage.STOP:
                return JobState.PAUSING
            case Stage.RELEASE | Stage.LEAVE if self.outcome is JobState.CANCELED:
                return JobState.CANCELING
        return JobState.RUNNING if self.has_run else JobState.CREATED

    def status(self) -> PipelineStatus:
        return PipelineStatus(
            id=self.plan.id,
            state=self.state,
            starting=self.stage in STARTING,
            source_id=self.plan.source_id,
            tables=self.tables,
            lag_ms=self.lag_ms,
            retained_bytes=self.retained_bytes,
            flushed=self.flushed,
            problem=self.problem or self.source_problem,
            waiting=self.waiting,
            errand=self.errand,
            lane=self.lane,
            cache_warning=self.cache_warning,
            nodes=outline.nodes_of(self.plan),
        )


# A job is in the first of these states that any of its pipelines is in.
_PRECEDENCE = (
    JobState.CANCELING,
    JobState.PAUSING,
    JobState.RUNNING,
    JobState.CREATED,
    JobState.CANCELED,
    JobState.PAUSED,
    JobState.FAILED,
    JobState.FINISHED,
)


class Savepoint(Record):
    number: int  # The version in the reply to its command.
    drains_until: float
    stage: SavepointStage = SavepointStage.STOPPING


class Job(Record):
    id: str
    fingerprint: str
    submitted_ms: int
    pipelines: tuple[Pipeline, ...]
    flush: int = 0
    deleting: bool = False
    definition: str = ""  # For updates. Its secrets are sealed.
    pipelines_made: int = 0  # So that an update never gives out a removed pipeline's id.
    savepoint: Savepoint | None = None  # Until it goes on.
    cluster_id: str = ""  # Of the lost cluster that it was restored from. Its slots are named after that.

    @property
    def state(self) -> JobState:
        pipelines = [pipeline for pipeline in self.pipelines if not pipeline.removed]
        if any(pipeline.outcome is JobState.CANCELED for pipeline in pipelines):  # Others may have ended otherwise.
            return JobState.CANCELED if all(p.stage is Stage.ENDED for p in pipelines) else JobState.CANCELING
        return min((pipeline.state for pipeline in pipelines), key=_PRECEDENCE.index)

    @property
    def unfinished(self) -> bool:
        return any(pipeline.stage is not Stage.ENDED for pipeline in self.pipelines)

    @property
    def streaming(self) -> bool:
        return any(pipeline.plan.source_id or pipeline.plan.idles for pipeline in self.pipelines)

    def status(self, name: str, version: int, now: float) -> JobStatus:
        return JobStatus(
            id=self.id,
            name=name,
            state=self.state,
            version=version,
            streaming=self.streaming,
            unfinished=self.unfinished,
            submitted_ms=self.submitted_ms,
            updated_ms=int(now * 1000),
            pipelines=tuple(pipeline.status() for pipeline in self.pipelines if not pipeline.removed),
            savepoint=self.savepoint.stage if self.savepoint else None,
            env=outline.env_of(self.definition),
        )


class JobRecord(Message):
    """All that is stored under one job name. It outlives a deleted job, to recognise repeated commands."""

    version: int = 0
    changed_at: float = 0
    job: Job | None = None
    replies: tuple[Event, ...] = ()


class SavedJob(Message):
    """All that a lost cluster left in the checkpoint storage under one job name."""

    command_id: str = ""
    record: JobRecord
    cluster_id: str
    is_doubtful: bool = False  # A damaged file may have had a newer record.
    history: tuple[Event, ...] = ()
    manifests: tuple[Manifest, ...] = ()  # The last good ones of its copies.
