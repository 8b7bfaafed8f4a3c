"""The events that tell how a job changed."""

from collections.abc import Iterator

from seaway.model.base import Problem
from seaway.model.progress import Phase
from seaway.model.public import Event, EventType, SavepointStage
from seaway_coordinator.state import Job, Pipeline, Stage


def events_between(before: Job | None, after: Job | None, template: Event) -> Iterator[Event]:
    if after is None:
        if before:
            yield template.but(type=EventType.DELETED, job_id=before.id, message="The job is deleted.")
        return
    earlier = before if before and before.id == after.id else None
    template = template.but(job_id=after.id, state=after.state)
    known = {pipeline.plan.id: pipeline for pipeline in earlier.pipelines} if earlier else {}
    for pipeline in after.pipelines:
        yield from _pipeline_events(known.get(pipeline.plan.id), pipeline, template)
    if earlier is None or earlier.state is not after.state:
        yield template.but(type=EventType.STATE, message=f"The job is {after.state}.")
    savepoint = after.savepoint
    if earlier and savepoint and savepoint != earlier.savepoint and savepoint.stage is SavepointStage.DONE:
        yield template.but(type=EventType.NOTE, message="The savepoint is stored.")


def _pipeline_events(before: Pipeline | None, after: Pipeline, template: Event) -> Iterator[Event]:
    known = (before.problem, before.source_problem, before.cache_warning) if before else ()
    for problem in (after.problem, after.source_problem, after.cache_warning):
        if problem and problem not in known:
            yield _about(problem, template)
    if before and before.cache_warning and not after.cache_warning and after.stage is not Stage.ENDED:
        yield template.but(type=EventType.NOTE, message=f"The pipeline {after.plan.id} no longer holds its cache back.")
    phases = {table.name: table.state for table in before.tables} if before else {}
    for table in after.tables:
        if phases.get(table.name, Phase.WAITING if table.problem else table.state) is not table.state:
            yield template.but(type=EventType.TABLE, message=f"{table.name} is {table.state}.")
            if table.problem:
                yield _about(table.problem, template)


def _about(problem: Problem, template: Event) -> Event:
    return template.but(type=EventType.PROBLEM, message=problem.cause, fix=problem.fix)
