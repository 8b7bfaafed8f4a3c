"""Fits a running job to a new definition. A pipeline that keeps its source and its target keeps its progress."""

import json
from collections.abc import Callable, Sequence

from seaway.connectors.protocols import LogSource
from seaway.connectors.registry import open_source
from seaway.errors import BadInput
from seaway.jobs.amending import address
from seaway.jobs.sealing import without_secrets
from seaway.model.plans import Connector, PipelinePlan
from seaway.model.public import JobState
from seaway.settings import Settings
from seaway_coordinator import lifecycle
from seaway_coordinator.state import ENDING, Job, Pipeline, Stage

_WIRING = ("plugin_input", "plugin_output", "source_table_name", "result_table_name", "parallelism")
_OWN = {"id", "revision", "action", "tables", "errand", "epoch_base", "unproven"}


def updated(job: Job, plans: Sequence[PipelinePlan], settings: Settings) -> Job:
    if not all(plan.source_id for plan in (*plans, *(pipeline.plan for pipeline in job.pipelines))):
        return _with_limits(job, plans)
    made, pipelines = job.pipelines_made or len(job.pipelines), []
    for pipeline, plan in paired(job, plans):
        if pipeline and pipeline.stage not in ENDING:
            pipelines.append(_changed(pipeline, plan, settings))
        else:
            made += 1
            new = plan.but(id=f"{job.id}-{made}", epoch_base=job.pipelines[0].plan.epoch_base)
            pipelines.append(lifecycle.enter(Pipeline(plan=new), Stage.LOOKUP))
    staying = {pipeline.plan.id for pipeline in pipelines}
    leaving = [lifecycle.end(p, JobState.CANCELED).but(removed=True) for p in job.pipelines if p.plan.id not in staying]
    return job.but(pipelines=(*pipelines, *leaving), pipelines_made=made)


def paired(job: Job, plans: Sequence[PipelinePlan]) -> list[tuple[Pipeline | None, PipelinePlan]]:
    """Each plan with the pipeline that it continues: one with equal sinks, or else with sinks at the same address."""
    free = [pipeline for pipeline in job.pipelines if not pipeline.removed]
    pairs: dict[int, Pipeline] = {}
    for describe in (_in_full, _address):
        for place, plan in enumerate(plans):
            alike = [p for p in free if _ends(p.plan, describe) == _ends(plan, describe)]
            if place not in pairs and alike:
                free.remove(pairs.setdefault(place, alike[0]))
    return [(pairs.get(place), plan) for place, plan in enumerate(plans)]


def _with_limits(job: Job, plans: Sequence[PipelinePlan]) -> Job:
    def rest(plan: PipelinePlan) -> object:
        return plan.model_dump(exclude={*_OWN, "read_limit"})

    if [rest(pipeline.plan) for pipeline in job.pipelines] != list(map(rest, plans)):
        raise BadInput(
            "Unless all of a job's sources follow a log, an update can change only its `read_limit`.",
            "Cancel it, and submit the new one.",
        )
    pipelines = []
    for pipeline, plan in zip(job.pipelines, plans, strict=True):
        limited = pipeline.but(plan=pipeline.plan.but(read_limit=plan.read_limit))
        is_news = pipeline.stage is Stage.RUN and limited != pipeline
        pipelines.append(lifecycle.enter(limited, Stage.RUN) if is_news else limited)
    return job.but(pipelines=tuple(pipelines))


def _changed(pipeline: Pipeline, plan: PipelinePlan, settings: Settings) -> Pipeline:
    """Its worker finds the tables that the new plan adds. A paused pipeline stays paused."""
    old, source = pipeline.plan, open_source(plan.sources[0], settings)
    assert isinstance(source, LogSource)
    wanted = {table.id for table in source.matching([entry.table for entry in old.tables])}
    plan = plan.but(**{name: getattr(old, name) for name in _OWN})
    pipeline = pipeline.but(plan=plan.but(tables=tuple(entry for entry in old.tables if entry.table.id in wanted)))
    if not pipeline.has_run or pipeline.resume_at is Stage.LOOKUP:
        pipeline = pipeline.but(resume_at=Stage.LOOKUP)
    elif _in_full(plan.sources[0]) != _in_full(old.sources[0]) or pipeline.source_problem:
        pipeline = pipeline.but(resume_at=Stage.JOIN)
    is_paused = pipeline.state in (JobState.PAUSED, JobState.PAUSING)
    return pipeline if is_paused else lifecycle.enter(pipeline, pipeline.resume_at)


def _ends(plan: PipelinePlan, describe: Callable[[Connector], object]) -> tuple[object, ...]:
    return plan.endpoint, plan.source_id, [describe(node.connector) for node in plan.sinks]


def _in_full(connector: Connector) -> dict[str, object]:
    options = without_secrets(json.loads(connector.options))
    return {name: value for name, value in options.items() if name not in _WIRING}


def _address(connector: Connector) -> tuple[object, ...]:
    return connector.plugin.lower(), address(json.loads(connector.options))
