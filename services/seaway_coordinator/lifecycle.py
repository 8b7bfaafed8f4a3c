"""A pipeline's way through its stages. Every function maps a pipeline to the next one."""

from seaway.bus.publisher import Send
from seaway.bus.topics import Topic
from seaway.model.base import Problem
from seaway.model.messages import (
    CacheReport,
    Membership,
    PinRelease,
    PipelineReport,
    Placement,
    Result,
    SourceReport,
    TableLookup,
    TablesFound,
    Unplaced,
)
from seaway.model.plans import Action, Errand, ErrandKind, Interest, Reader, TablePlan
from seaway.model.public import NO_TRAFFIC, ErrandStatus, JobState, TableStatus
from seaway_coordinator.state import ENDING, STARTING, Pipeline, Stage

_ACTIONS = {Stage.CHECK: Action.CHECK, Stage.RUN: Action.RUN, Stage.STOP: Action.STOP, Stage.RELEASE: Action.RELEASE}
_INTERESTS = {Stage.JOIN: Interest.JOINING, Stage.RUN: Interest.READING, Stage.LEAVE: Interest.LEAVING}
_PROOF = Errand(number=0, kind=ErrandKind.VERIFY, repair=True)  # Of a restored stream, for the changes that were lost.


def enter(pipeline: Pipeline, stage: Stage) -> Pipeline:
    """Each stage gets a new revision, so that an answer to an earlier one is recognised."""
    action = Action.LOOKUP if stage is Stage.LOOKUP else _ACTIONS.get(stage, Action.STOP)
    if stage is Stage.ENDED and pipeline.plan.errand:
        action = Action.ERRAND
    plan = pipeline.plan.but(revision=pipeline.plan.revision + 1, action=action)
    if stage is Stage.RUN and plan.unproven and plan.source_id and not plan.errand:
        plan = plan.but(errand=_PROOF)
        pipeline = pipeline.but(errand=ErrandStatus(number=_PROOF.number, kind=_PROOF.kind))
    pipeline = pipeline.but(stage=stage, plan=plan, lag_ms=None, waiting="", lane=None, repeats=0)
    if _interest(pipeline):
        pipeline = pipeline.but(reader_revision=plan.revision, has_dead_log=stage is Stage.HELD)
    if stage in (Stage.LOOKUP, Stage.JOIN, Stage.RUN):
        pipeline = pipeline.but(resume_at=stage, outcome=None, problem=None, source_problem=None)
    if stage is Stage.ENDED:
        pipeline = pipeline.but(retained_bytes=None, source_problem=None, cache_warning=None)
    return pipeline.but(has_run=True) if stage is Stage.RUN else pipeline


def requests(pipeline: Pipeline) -> list[Send]:
    """What the pipeline's stage asks of other services. Sending it again changes nothing."""
    plan, stage = pipeline.plan, pipeline.stage
    needs_worker = stage in _ACTIONS or plan.action is Action.ERRAND or (stage is Stage.LOOKUP and not plan.catalogued)
    placement = Placement(pipeline=plan.id, revision=plan.revision, plan=plan if needs_worker else None)
    placement = placement.but(is_new=pipeline.epoch < 0 and stage in (Stage.LOOKUP, Stage.CHECK, Stage.RUN))
    # While new tables are published, a worker that has the last revision goes on with the others.
    sends = [] if stage is Stage.JOIN and pipeline.has_run else [Send(Topic.SCHEDULER_INBOX, plan.id, placement)]
    if stage is Stage.LOOKUP and plan.catalogued:
        lookup = TableLookup(job_name=plan.job_name, pipeline=plan.id, revision=plan.revision, source=plan.sources[0])
        sends.append(Send(Topic.CATALOG_REQUESTS, plan.endpoint, lookup))
    if plan.source_id and ((interest := _interest(pipeline)) or stage is Stage.ENDED):
        reader = None
        if interest:
            reader = Reader(
                pipeline=plan.id,
                job_name=plan.job_name,
                revision=plan.revision,
                interest=interest,
                source=plan.sources[0],
                tables=tuple(entry for entry in plan.tables if not entry.problem),
            )
        membership = Membership(source_id=plan.source_id, pipeline=plan.id, revision=plan.revision, reader=reader)
        sends.append(Send(Topic.SCHEDULER_INBOX, plan.source_id, membership))
    if stage in (Stage.LEAVE, Stage.ENDED) and pipeline.has_run and pipeline.may_have_pins:
        releases = (PinRelease(pipeline=plan.writer_id(sink)) for sink in range(len(plan.sinks)))
        sends += [Send(Topic.CHECKPOINT_INBOX, plan.checkpoint_key, release) for release in releases]
    return sends


def start(pipeline: Pipeline) -> Pipeline:
    return enter(pipeline, Stage.JOIN if pipeline.plan.source_id else Stage.RUN)


def pause(pipeline: Pipeline) -> Pipeline:
    if pipeline.plan.errand and pipeline.stage not in ENDING:
        pipeline = _without_errand(pipeline, Problem(cause="The job was paused before it was done."))
    if pipeline.stage is Stage.RUN:
        return enter(pipeline, Stage.STOP)
    return enter(pipeline.but(outcome=JobState.PAUSED), Stage.HELD) if pipeline.stage in STARTING else pipeline


def resume(pipeline: Pipeline) -> Pipeline:
    return enter(pipeline, pipeline.resume_at) if pipeline.stage in (Stage.HELD, Stage.STOP) else pipeline


def resync(pipeline: Pipeline, tables: tuple[str, ...] | None) -> Pipeline:
    if pipeline.stage in ENDING or tables == ():
        return pipeline
    if pipeline.plan.source_id and pipeline.has_run and pipeline.resume_at is not Stage.LOOKUP and tables is not None:
        # Its worker looks them up and checks them, while the other tables flow.
        entries = tuple(e.but(outdated=True) if e.table.full_name in tables else e for e in pipeline.plan.tables)
        stage = Stage.RUN if pipeline.stage is Stage.RUN else Stage.JOIN  # A lost log starts anew only for a joiner.
        return enter(pipeline.but(plan=pipeline.plan.but(tables=entries)), stage)
    if pipeline.resume_at is Stage.LOOKUP and tables is not None:
        # An earlier request has not been carried out yet.
        tables = None if pipeline.reload is None else (*pipeline.reload, *tables)
    return enter(pipeline.but(generation=pipeline.generation + 1, reload=tables), Stage.LOOKUP)


def end(pipeline: Pipeline, outcome: JobState, force: bool = False) -> Pipeline:
    if pipeline.plan.errand:
        pipeline = _without_errand(pipeline, Problem(cause="The job has ended before it was done."))
        pipeline = enter(pipeline, Stage.ENDED) if pipeline.stage is Stage.ENDED else pipeline
    if pipeline.stage is Stage.ENDED:
        return pipeline
    if pipeline.stage not in ENDING:
        pipeline = pipeline.but(outcome=outcome, problem=pipeline.problem if outcome is JobState.FAILED else None)
        pipeline = enter(pipeline, Stage.RELEASE) if pipeline.has_run else _leave(pipeline)
    return enter(pipeline, Stage.ENDED) if force else pipeline


def send_on(pipeline: Pipeline, errand: Errand) -> Pipeline:
    status = ErrandStatus(number=errand.number, kind=errand.kind)
    pipeline = pipeline.but(plan=pipeline.plan.but(errand=errand), errand=status)
    return enter(pipeline, pipeline.stage) if pipeline.stage in (Stage.RUN, Stage.ENDED) else pipeline


def on_tables(pipeline: Pipeline, found: TablesFound) -> Pipeline:
    if pipeline.stage is Stage.RUN and found.revision == pipeline.plan.revision:
        return _replanned(pipeline, found.tables)
    if pipeline.stage is not Stage.LOOKUP or found.revision != pipeline.plan.revision:
        return pipeline
    if found.problem:
        return _fail(pipeline, found.problem)
    reload = pipeline.reload
    kept = [entry for entry in pipeline.plan.tables if reload is not None and entry.table.full_name not in reload]
    kept_ids = {(entry.source, entry.table.id) for entry in kept}
    fresh = [
        entry.but(generation=pipeline.generation)
        for entry in found.tables
        if (reload is None or entry.table.full_name in reload) and (entry.source, entry.table.id) not in kept_ids
    ]
    kept_names = {entry.table.full_name for entry in kept}
    statuses = [status for status in pipeline.tables if status.name in kept_names]
    traffic = {status.name: status.traffic for status in pipeline.tables}
    statuses += [
        TableStatus(name=t.full_name, estimated_rows=t.estimated_rows, traffic=traffic.get(t.full_name, NO_TRAFFIC))
        for t in (entry.table for entry in fresh)
    ]
    plan = pipeline.plan.but(tables=(*kept, *fresh))
    return enter(pipeline.but(plan=plan, tables=tuple(statuses)), Stage.CHECK)


def on_worker_report(pipeline: Pipeline, report: PipelineReport) -> Pipeline:
    if report.revision != pipeline.plan.revision or report.epoch < pipeline.epoch:
        return pipeline
    if pipeline.stage is Stage.RUN:
        pipeline = _with_progress(pipeline, report)
    if pipeline.plan.errand and report.errand and report.result is not Result.FAILED:
        pipeline = _without_errand(pipeline.but(errand=report.errand), report.errand.problem)
        is_proof = pipeline.plan.unproven and pipeline.plan.source_id
        return _after_proof(pipeline, report.errand) if is_proof else enter(pipeline, pipeline.stage)
    if pipeline.plan.action is Action.ERRAND and report.result is Result.FAILED:
        return enter(_without_errand(pipeline, report.problem), Stage.ENDED)
    if pipeline.stage not in _ACTIONS:
        return pipeline
    if report.result is Result.WORKING:
        return pipeline
    match pipeline.stage:
        case Stage.STOP:
            return enter(pipeline.but(outcome=JobState.PAUSED, problem=None), Stage.HELD)
        case Stage.RELEASE:
            return _leave(pipeline)
        case _ if report.result is Result.FAILED:
            return _fail(pipeline, report.problem)
        case Stage.CHECK:
            return enter(pipeline, Stage.CHECKED)
        case _ if report.is_released:
            return end(pipeline.but(may_have_pins=False), JobState.FINISHED, force=True)
        case _:
            return end(pipeline, JobState.FINISHED)


def on_unplaced(pipeline: Pipeline, news: Unplaced) -> Pipeline:
    if news.revision != pipeline.plan.revision:
        return pipeline
    if news.refused:
        return end(pipeline.but(problem=news.problem), JobState.FAILED)
    return pipeline.but(waiting=news.problem.cause)


def on_source_report(pipeline: Pipeline, report: SourceReport) -> Pipeline:
    if report.revision != pipeline.reader_revision or pipeline.stage is Stage.ENDED:
        return pipeline
    if report.result is Result.FAILED and pipeline.stage in (Stage.JOIN, Stage.RUN):
        return _fail(pipeline, report.problem)
    if report.problem and report.problem == pipeline.problem:
        return pipeline
    pipeline = pipeline.but(source_problem=report.problem, retained_bytes=report.retained_bytes)
    if report.result is Result.DONE and pipeline.stage is Stage.JOIN:
        return enter(pipeline, Stage.RUN)
    if report.result is Result.DONE and pipeline.stage is Stage.LEAVE:
        return enter(pipeline, Stage.ENDED)
    return pipeline


def on_cache_report(pipeline: Pipeline, report: CacheReport) -> Pipeline:
    if report.number <= pipeline.cache_report or pipeline.stage is Stage.ENDED:
        return pipeline
    return pipeline.but(cache_report=report.number, cache_warning=report.warning)


def _interest(pipeline: Pipeline) -> Interest | None:
    """What its stage asks of capture. A leaver's slot is dropped, unless another reader has made a new one of it."""
    if pipeline.stage is Stage.HELD and pipeline.has_dead_log:
        return Interest.LEAVING
    return _INTERESTS.get(pipeline.stage) if pipeline.plan.source_id else None


def _replanned(pipeline: Pipeline, tables: tuple[TablePlan, ...]) -> Pipeline:
    if {entry.identity for entry in tables} == {entry.identity for entry in pipeline.plan.tables}:
        return pipeline.but(plan=pipeline.plan.but(tables=tables))  # Only their schemas have changed.
    generation = pipeline.generation + 1
    entries = tuple(entry if entry.generation else entry.but(generation=generation) for entry in tables)
    return enter(pipeline.but(generation=generation, plan=pipeline.plan.but(tables=entries)), Stage.JOIN)


def _after_proof(pipeline: Pipeline, proof: ErrandStatus) -> Pipeline:
    """Copies again what could not be shown to be right. A paused table waits for its resync, as it did before."""
    pauses = [table.problem for table in pipeline.tables if table.problem]
    labels = [f.table for f in proof.findings if (f.undecided or not f.is_right) and f.problem not in pauses]
    # Shards that share a target are labelled after the first, and are copied together.
    wrong = {*labels, *(label.rpartition(" and ")[0] for label in labels)}
    tables = (e.but(outdated=True) if proof.problem or e.table.full_name in wrong else e for e in pipeline.plan.tables)
    return enter(pipeline.but(plan=pipeline.plan.but(unproven=False, tables=tuple(tables))), pipeline.stage)


def _without_errand(pipeline: Pipeline, problem: Problem | None) -> Pipeline:
    status = pipeline.errand and pipeline.errand.but(done=True, problem=problem)
    return pipeline.but(plan=pipeline.plan.but(errand=None), errand=status)


def _leave(pipeline: Pipeline) -> Pipeline:
    return enter(pipeline, Stage.ENDED if pipeline.reader_revision is None else Stage.LEAVE)


def _fail(pipeline: Pipeline, problem: Problem | None) -> Pipeline:
    """A pipeline that never ran leaves nothing behind; one that did keeps its place, so that it can resume."""
    pipeline = (_without_errand(pipeline, problem) if pipeline.plan.errand else pipeline).but(problem=problem)
    if not pipeline.has_run:
        return end(pipeline, JobState.FAILED)
    return enter(pipeline.but(outcome=JobState.FAILED), Stage.HELD)


def _with_progress(pipeline: Pipeline, report: PipelineReport) -> Pipeline:
    if report.epoch > pipeline.epoch:
        pipeline = pipeline.but(epoch=report.epoch, earlier_changes={t.name: t.changes for t in pipeline.tables})
        pipeline = pipeline.but(earlier_traffic={t.name: t.traffic for t in pipeline.tables if t.traffic != NO_TRAFFIC})
    tables = tuple(_since_the_start(pipeline, table) for table in report.tables)
    return pipeline.but(
        tables=tables or pipeline.tables,
        lag_ms=report.lag_ms,
        lane=report.lane,
        waiting="",
        flushed=0 if pipeline.plan.unproven and pipeline.plan.source_id else max(pipeline.flushed, report.flushed),
        problem=report.problem,
    )


def _since_the_start(pipeline: Pipeline, table: TableStatus) -> TableStatus:
    earlier = pipeline.earlier_traffic.get(table.name)
    changes = table.changes + pipeline.earlier_changes.get(table.name, 0)
    return table.but(changes=changes, traffic=earlier + table.traffic if earlier else table.traffic)
