"""A savepoint: streams apply what their sources have committed, the job pauses, and the storage takes its record."""

from seaway.model.messages import SavepointStored
from seaway.model.public import SavepointStage
from seaway_coordinator import lifecycle
from seaway_coordinator.state import Job, Pipeline, Savepoint, Stage

_USUAL_TIMEOUT_S = 60


def begin(job: Job, number: int, now: float) -> Job:
    timeout_s = job.pipelines[0].plan.checkpoint_timeout_s or _USUAL_TIMEOUT_S
    return job.but(savepoint=Savepoint(number=number, drains_until=now + timeout_s), flush=number)


def advanced(job: Job, now: float) -> Job:
    if not (savepoint := job.savepoint) or savepoint.stage is not SavepointStage.STOPPING:
        return job
    pipelines = tuple(p if _drains(p, savepoint, now) else lifecycle.pause(p) for p in job.pipelines)
    if all(pipeline.stage in (Stage.HELD, Stage.ENDED) for pipeline in pipelines):
        savepoint = savepoint.but(stage=SavepointStage.STORING)
    return job.but(pipelines=pipelines, savepoint=savepoint)


def on_stored(job: Job, news: SavepointStored) -> Job:
    if (savepoint := job.savepoint) and (savepoint.number, savepoint.stage) == (news.number, SavepointStage.STORING):
        return job.but(savepoint=savepoint.but(stage=SavepointStage.DONE))
    return job


def _drains(pipeline: Pipeline, savepoint: Savepoint, now: float) -> bool:
    """One that is copying or in trouble stops at once. It loses nothing: its target and its pin keep its place."""
    flows = pipeline.plan.source_id and pipeline.stage is Stage.RUN and not pipeline.problem
    is_loading = any(table.is_loading for table in pipeline.tables)
    is_ready = bool(flows) and not pipeline.source_problem and not is_loading and not pipeline.plan.unproven
    return is_ready and pipeline.flushed < savepoint.number and now < savepoint.drains_until
