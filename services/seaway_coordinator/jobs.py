"""The machine that owns jobs: it routes commands and reports to a job, and sends out what follows."""

import logging
import math
import operator
from collections.abc import Callable, Mapping

from seaway.bus.topics import Topic
from seaway.control.machine import Decision, Machine
from seaway.errors import BadInput
from seaway.model.base import Message
from seaway.model.members import StatusInDoubt
from seaway.model.messages import (
    BarrierRequest,
    CacheReport,
    KeyedCommand,
    PipelineReport,
    SavepointStored,
    SourceReport,
    TablesFound,
    Unplaced,
)
from seaway.model.public import CommandType, Event, EventType, JobState
from seaway.settings import Settings
from seaway_coordinator import commands, errands, lifecycle, reviving, savepoints
from seaway_coordinator.history import events_between
from seaway_coordinator.state import Job, JobRecord, Pipeline, SavedJob, Stage

REMEMBERED_REPLIES = 256
_ASK_AGAIN_AFTER_S, _SLOWEST_AFTER_REPEATS = 5, 3
_AWAITING_AN_ANSWER = (Stage.LOOKUP, Stage.CHECK, Stage.JOIN, Stage.STOP, Stage.RELEASE, Stage.LEAVE)
_LONG_LOAD_S = 5
_log = logging.getLogger(__name__)


class Jobs(Machine[JobRecord]):
    inbox = Topic.COORDINATOR_INBOX
    accepts = (
        KeyedCommand,
        TablesFound,
        PipelineReport,
        SourceReport,
        CacheReport,
        Unplaced,
        SavepointStored,
        SavedJob,
        StatusInDoubt,
    )
    state_topic = Topic.COORDINATOR_STATE
    state_types = (JobRecord,)

    def __init__(self, settings: Settings, cluster_id: str) -> None:
        self._settings, self._cluster_id = settings, cluster_id
        self._due: dict[str, tuple[JobRecord, float]] = {}  # Only remembers `_due_at`.

    def handle(self, states: Mapping[str, JobRecord], key: str, message: Message, now: float) -> Decision[JobRecord]:
        decision: Decision[JobRecord] = Decision()
        record = states.get(key, JobRecord())
        if isinstance(message, KeyedCommand):
            self._command(decision, key, record, message, now, self._is_flooded(states, key, message))
        elif isinstance(message, SavedJob):
            self._restore(decision, key, record, message, now)
        elif isinstance(message, StatusInDoubt):
            status = record.job.status(key, record.version, record.changed_at) if record.job else None
            decision.send(Topic.STATUS, key, status)
        elif record.job:
            job = record.job.but(pipelines=tuple(_on_report(p, message) for p in record.job.pipelines))
            if isinstance(message, Unplaced) and message.refused and job != record.job:
                job = _without_unstarted(job)
            if isinstance(message, PipelineReport) and message.errand and job != record.job:
                job = errands.after_cutover(job)
            if isinstance(message, SavepointStored):
                job = savepoints.on_stored(job, message)
            if job != record.job:
                _change(decision, key, record, job, now, durable=isinstance(message, TablesFound))
        return decision

    def tick(self, states: Mapping[str, JobRecord], now: float) -> Decision[JobRecord]:
        decision: Decision[JobRecord] = Decision()
        for name, record in states.items():
            if (known := self._due.get(name)) is None or known[0] is not record:
                known = self._due[name] = record, self._due_at(record)
            if now <= known[1]:
                continue
            if record.job and record.job.savepoint and savepoints.advanced(record.job, now) != record.job:
                _change(decision, name, record, record.job, now)
            elif record.job and _is_active(record.job):
                _request_barriers(decision, record.job, lambda p: not _is_in_long_load(p, now))
                pipelines = tuple(_ask_again(decision, pipeline, now) for pipeline in record.job.pipelines)
                if any(map(operator.is_not, pipelines, record.job.pipelines)):
                    decision.remember(name, record.but(job=record.job.but(pipelines=pipelines)))
            else:
                del self._due[name]
                decision.store(name, None)
                decision.send(Topic.STATUS, name, None)
                expiry = Event(type=EventType.EXPIRED, time_ms=int(now * 1000), name=name, message="It has expired.")
                decision.send(Topic.EVENTS, name, expiry)
        return decision

    def idle_s(self, states: Mapping[str, JobRecord], now: float) -> float:
        return 0 if states else math.inf

    def _due_at(self, record: JobRecord) -> float:
        if not (job := record.job) or not _is_active(job):
            return record.changed_at + 60 * self._settings.history_job_expire_minutes
        return min(0 if _awaits_flush(job, pipeline) else _overdue_at(pipeline) for pipeline in job.pipelines)

    def _is_flooded(self, states: Mapping[str, JobRecord], name: str, keyed: KeyedCommand) -> bool:
        """Each partition holds its share of the limit."""
        share = math.ceil(self._settings.max_unfinished_jobs / self._settings.partitions)
        if keyed.command.type is not CommandType.SUBMIT or len(states) < share:
            return False
        return sum(other != name and bool(r.job and r.job.unfinished) for other, r in states.items()) >= share

    def _command(
        self,
        decision: Decision[JobRecord],
        name: str,
        record: JobRecord,
        keyed: KeyedCommand,
        now: float,
        is_flooded: bool,
    ) -> None:
        command = keyed.command
        reply = next((reply for reply in record.replies if reply.command_id == command.id), None)
        if reply is None:
            version = record.version + 1
            reply = Event(type=EventType.ACCEPTED, time_ms=int(now * 1000), command_id=command.id, name=name)
            job = record.job
            try:
                if is_flooded:
                    limit = self._settings.max_unfinished_jobs
                    raise BadInput(
                        f"The cluster has as many unfinished jobs as it takes ({limit:,}).",
                        "Submit it again once some have ended, or raise the setting max_unfinished_jobs.",
                    )
                job = self._carry_out(job, keyed, version, now)
                reply = reply.but(job_id=job.id, state=job.state, version=version, message=f"Accepted: {command.type}.")
            except BadInput as error:
                reply = reply.but(type=EventType.REJECTED, message=error.cause, fix=error.fix)
            if command.type is not CommandType.FLUSH:  # Harmless to repeat, and frequent.
                record = record.but(replies=(*record.replies, reply)[-REMEMBERED_REPLIES:])
            if not is_flooded:  # A flood must not grow the state either.
                _change(decision, name, record, job, now, durable=True)
            if job and command.type in (CommandType.FLUSH, CommandType.SAVEPOINT):
                _request_barriers(decision, job)
        decision.send(Topic.EVENTS, name, reply, as_json=keyed.reply_in_json)

    def _restore(
        self, decision: Decision[JobRecord], name: str, record: JobRecord, saved: SavedJob, now: float
    ) -> None:
        job = saved.record.job
        assert job
        reply = Event(type=EventType.ACCEPTED, time_ms=int(now * 1000), command_id=saved.command_id, name=name)
        try:
            if record.job and record.job.id != job.id and job.unfinished:
                raise BadInput("Another job has its name.", "Delete that one, and run `seaway restore` again.")
            if not record.job and not any(event.job_id == job.id for event in record.replies):
                _revive(decision, name, record, saved, self._revived(saved, now), now)
            reply = reply.but(job_id=job.id, message="Accepted: restore.")
        except BadInput as error:
            reply = reply.but(type=EventType.REJECTED, message=error.cause, fix=error.fix)
        decision.send(Topic.EVENTS, name, reply)

    def _revived(self, saved: SavedJob, now: float) -> Job:
        assert saved.record.job
        try:
            return reviving.revived(saved.record.job, saved.cluster_id, saved.is_doubtful, self._settings, now)
        except BadInput:
            raise
        except Exception as error:
            _log.exception("A job could not be restored.")
            raise BadInput(f"It could not be planned ({type(error).__name__}).", "Check its plug-ins.") from None

    def _carry_out(self, job: Job | None, keyed: KeyedCommand, version: int, now: float) -> Job:
        if keyed.command.type not in (CommandType.SUBMIT, CommandType.UPDATE):
            return commands.operate(job, keyed.command, version, now)
        try:
            if keyed.command.type is CommandType.UPDATE:
                return commands.update(job, keyed.command, self._cluster_id, self._settings)
            return commands.submit(job, keyed.command, self._cluster_id, self._settings, now)
        except BadInput:
            raise
        except Exception as error:  # A connector's fault with one job's options must not stop every other job.
            _log.exception("A job could not be planned.")
            raise BadInput(f"The job could not be planned ({type(error).__name__}).", "Check its options.") from None


def _on_report(pipeline: Pipeline, message: Message) -> Pipeline:
    match message:
        case TablesFound() if message.pipeline == pipeline.plan.id:
            return lifecycle.on_tables(pipeline, message)
        case PipelineReport() if message.pipeline == pipeline.plan.id:
            return lifecycle.on_worker_report(pipeline, message)
        case SourceReport() if message.pipeline == pipeline.plan.id:
            return lifecycle.on_source_report(pipeline, message)
        case CacheReport() if message.pipeline == pipeline.plan.id:
            return lifecycle.on_cache_report(pipeline, message)
        case Unplaced() if message.pipeline == pipeline.plan.id:
            return lifecycle.on_unplaced(pipeline, message)
    return pipeline


def _revive(decision: Decision[JobRecord], name: str, record: JobRecord, saved: SavedJob, job: Job, now: float) -> None:
    for event in saved.history:
        decision.send(Topic.EVENTS, name, event)
    record = saved.record.but(version=max(record.version, saved.record.version) + 1)
    if not job.unfinished:  # Only its history is left, and that expires when it would have.
        decision.store(name, record.but(job=job))
        decision.send(Topic.STATUS, name, job.status(name, record.version, record.changed_at))
        return
    for manifest in saved.manifests:
        decision.send(Topic.CHECKPOINT_INBOX, job.id, reviving.acknowledgement(manifest))
    _change(decision, name, record.but(job=None), job, now, durable=True)


def _without_unstarted(job: Job) -> Job:
    """A job is refused as a whole, but for pipelines that ran before an update."""
    return job.but(pipelines=tuple(lifecycle.end(p, JobState.FAILED) if p.epoch < 0 else p for p in job.pipelines))


def _start_together(job: Job) -> Job:
    """No pipeline of a new job touches anything until all have passed their checks."""
    pipelines = job.pipelines
    if not any(p.has_run for p in pipelines) and any(p.outcome is JobState.FAILED for p in pipelines):
        return job.but(pipelines=tuple(lifecycle.end(p, JobState.FAILED) for p in pipelines))
    if any(p.stage in (Stage.LOOKUP, Stage.CHECK) and not p.has_run for p in pipelines):
        return job
    return job.but(pipelines=tuple(lifecycle.start(p) if p.stage is Stage.CHECKED else p for p in pipelines))


def _change(
    decision: Decision[JobRecord], name: str, record: JobRecord, job: Job | None, now: float, durable: bool = False
) -> None:
    before, version = record.job, record.version + 1
    if job:
        job = _start_together(savepoints.advanced(job, now))
        if before and before.id != job.id:
            for replaced in before.pipelines:
                if replaced.stage is not Stage.ENDED or replaced.plan.errand:
                    _ask(decision, lifecycle.end(replaced, JobState.FAILED, force=True), now)
        known = {(p.plan.id, p.plan.revision) for p in before.pipelines} if before else set()
        durable = durable or any((p.plan.id, p.plan.revision) not in known for p in job.pipelines)
        asked = (p if (p.plan.id, p.plan.revision) in known else _ask(decision, p, now) for p in job.pipelines)
        job = job.but(pipelines=tuple(p for p in asked if not (p.removed and p.stage is Stage.ENDED)))
        if job.deleting and not job.unfinished:
            job = None
    template = Event(type=EventType.STATE, time_ms=int(now * 1000), name=name, version=version)
    for event in events_between(before, job, template):
        decision.send(Topic.EVENTS, name, event)
        durable = True
    if job and before and _said_once(job) != _said_once(before):
        durable = True
    # Progress alone is not stored, and so must not use up a version.
    record = record.but(job=job, changed_at=now, version=version if durable else record.version)
    if job or before:
        decision.send(Topic.STATUS, name, job.status(name, record.version, now) if job else None)
    (decision.store if durable else decision.remember)(name, record)


def _said_once(job: Job) -> list[object]:
    """What no later report would repeat if a restart lost it."""
    return [job.savepoint, *((p.flushed, p.problem, p.source_problem, p.epoch, p.cache_report) for p in job.pipelines)]


def _ask(decision: Decision[JobRecord], pipeline: Pipeline, now: float) -> Pipeline:
    decision.sends += lifecycle.requests(pipeline)
    return pipeline.but(asked_at=now)


def _ask_again(decision: Decision[JobRecord], pipeline: Pipeline, now: float) -> Pipeline:
    if now <= _overdue_at(pipeline):
        return pipeline
    return _ask(decision, pipeline.but(repeats=min(pipeline.repeats + 1, _SLOWEST_AFTER_REPEATS)), now)


def _overdue_at(pipeline: Pipeline) -> float:
    """Ever later, since in a flood an answer may just be queued."""
    if pipeline.stage not in _AWAITING_AN_ANSWER:
        return math.inf
    return float(pipeline.asked_at + _ASK_AGAIN_AFTER_S * 3**pipeline.repeats)


def _is_active(job: Job) -> bool:
    return job.unfinished or any(pipeline.plan.errand for pipeline in job.pipelines)


def _awaits_flush(job: Job, pipeline: Pipeline) -> bool:
    is_ready = pipeline.stage is Stage.RUN and not pipeline.problem and not pipeline.source_problem
    is_stream = not pipeline.plan.unproven if pipeline.plan.source_id else pipeline.plan.idles
    return is_ready and is_stream and pipeline.flushed < job.flush


def _is_in_long_load(pipeline: Pipeline, now: float) -> bool:
    is_late = now - pipeline.asked_at > _LONG_LOAD_S
    return is_late and any(table.is_loading for table in pipeline.tables)


def _request_barriers(
    decision: Decision[JobRecord], job: Job, is_due: Callable[[Pipeline], bool] = lambda _: True
) -> None:
    """Repeated until it has worked, since a pipeline may start after the barrier."""
    for pipeline in job.pipelines:
        if _awaits_flush(job, pipeline) and is_due(pipeline):
            request = BarrierRequest(pipeline=pipeline.plan.id, flush=job.flush)
            decision.send(Topic.CHECKPOINT_INBOX, pipeline.plan.checkpoint_key, request)
