"""What each command does to a job. A refusal raises BadInput and changes nothing."""

import json
from collections.abc import Callable

from seaway.errors import BadInput
from seaway.jobs.amending import amended
from seaway.jobs.definition import load_json, read_job
from seaway.jobs.patterns import select_tables
from seaway.model.base import digest
from seaway.model.plans import PipelinePlan
from seaway.model.public import Command, CommandType, JobState, SavepointStage
from seaway.settings import Settings
from seaway_coordinator import errands, lifecycle, savepoints, updating
from seaway_coordinator.state import ENDING, Job, Pipeline, Stage


def submit(job: Job | None, command: Command, cluster_id: str, settings: Settings, now: float) -> Job:
    definition = read_job(json.loads(command.job or "{}"))
    if job and job.unfinished:
        if job.fingerprint == definition.fingerprint and not _failed_with_nothing_done(job):
            _refuse_if_ending(job, command)
            plans = definition.pipelines(job.id, command.name, job.cluster_id or cluster_id, settings)
            given = {pipeline.plan.id: plan for pipeline, plan in updating.paired(job, plans) if pipeline}
            job = job.but(definition=command.job, savepoint=None)
            return _each(job, lambda p: _run_again(p, given[p.plan.id]) if p.plan.id in given else p)
        if job.savepoint and (job.streaming or job.state is not JobState.FAILED):
            changed = update(job, command.but(amendment=None), cluster_id, settings)
            return _each(changed.but(savepoint=None), lifecycle.resume)
        if job.streaming or job.state is not JobState.FAILED:
            raise BadInput(
                f"A different job is named {command.name!r}, and is {job.state}.",
                "Choose another name, change that job with `seaway update`, or delete it first.",
            )
    job_id = digest(cluster_id, command.name, command.id, now)
    plans = definition.pipelines(job_id, command.name, cluster_id, settings)
    pipelines = tuple(lifecycle.enter(Pipeline(plan=plan), Stage.LOOKUP) for plan in plans)
    job = Job(id=job_id, fingerprint=definition.fingerprint, submitted_ms=int(now * 1000), pipelines=pipelines)
    return job.but(definition=command.job)


def update(job: Job | None, command: Command, cluster_id: str, settings: Settings) -> Job:
    job = _existing(job, command)
    _refuse_if_ending(job, command)
    text = command.job or "{}"
    if command.amendment:
        if removed := command.amendment.remove_tables:
            select_tables([entry.table for pipeline in job.pipelines for entry in pipeline.plan.tables], removed)
        text = json.dumps(amended(json.loads(job.definition), command.amendment))
    definition = read_job(load_json(text, "job"))
    plans = definition.pipelines(job.id, command.name, job.cluster_id or cluster_id, settings)
    if job.savepoint:  # Its new pipelines wait too, and the storage takes the new definition.
        job = job.but(savepoint=job.savepoint.but(stage=SavepointStage.STOPPING))
    return updating.updated(job, plans, settings).but(fingerprint=definition.fingerprint, definition=text)


def operate(job: Job | None, command: Command, version: int, now: float = 0) -> Job:
    job = _existing(job, command)
    if command.type in (CommandType.RESUME, CommandType.RESYNC, CommandType.CANCEL, CommandType.DELETE):
        job = job.but(savepoint=None)
    match command.type:
        case CommandType.DELETE:
            return _cancel(job, command).but(deleting=True)
        case CommandType.CANCEL:
            if job.state is not JobState.CANCELED and not job.unfinished:
                _refuse_if_ending(job, command)
            return _cancel(job, command)
        case CommandType.FLUSH:
            return job.but(flush=version)
        case CommandType.VERIFY | CommandType.CUTOVER | CommandType.REPLAY:
            return errands.begin(job, command, version)
    _refuse_if_ending(job, command)
    if command.type is CommandType.SAVEPOINT:
        return savepoints.begin(job, version, now)
    if command.type is CommandType.RESYNC:
        return _resync(job, command.tables)
    return _each(job, lifecycle.pause if command.type is CommandType.PAUSE else lifecycle.resume)


def _existing(job: Job | None, command: Command) -> Job:
    if job is None:
        raise BadInput(f"There is no job named {command.name!r}.", "`seaway jobs` lists them.")
    return job


def _failed_with_nothing_done(job: Job) -> bool:
    """Such a batch starts anew, and so sees its tables and files as they have been corrected."""
    certain = all(p.problem and not p.problem.transient and p.stage is Stage.HELD for p in job.pipelines)
    return not job.streaming and certain and not any(t.rows_copied for p in job.pipelines for t in p.tables)


def _run_again(pipeline: Pipeline, plan: PipelinePlan) -> Pipeline:
    """Takes over new passwords, unless the old ones are working."""
    changed = (plan.sources, plan.sinks) != (pipeline.plan.sources, pipeline.plan.sinks)
    if changed and (pipeline.stage is Stage.HELD or pipeline.problem or pipeline.source_problem):
        pipeline = pipeline.but(plan=pipeline.plan.but(sources=plan.sources, sinks=plan.sinks))
        if pipeline.stage not in ENDING:
            return lifecycle.enter(pipeline, pipeline.resume_at)
    return lifecycle.resume(pipeline)


def _cancel(job: Job, command: Command) -> Job:
    return _each(job, lambda pipeline: lifecycle.end(pipeline, JobState.CANCELED, command.force))


def _resync(job: Job, patterns: tuple[str, ...]) -> Job:
    if not patterns:
        return _each(job, lambda pipeline: lifecycle.resync(pipeline, None))
    known = [entry.table for pipeline in job.pipelines for entry in pipeline.plan.tables]
    names = {table.full_name for table in select_tables(known, patterns)}
    return _each(
        job,
        lambda p: lifecycle.resync(p, tuple(e.table.full_name for e in p.plan.tables if e.table.full_name in names)),
    )


def _refuse_if_ending(job: Job, command: Command) -> None:
    if all(pipeline.stage in ENDING for pipeline in job.pipelines):
        if job.unfinished:
            raise BadInput(f"The job {command.name!r} is ending.", "Wait until it has ended, then submit it again.")
        raise BadInput(f"The job {command.name!r} has ended as {job.state}.", "Submit it again to run it anew.")


def _each(job: Job, step: Callable[[Pipeline], Pipeline]) -> Job:
    return job.but(pipelines=tuple(map(step, job.pipelines)))
