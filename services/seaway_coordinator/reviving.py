"""Turns a job that a lost cluster saved into one of this cluster. The saved record may be a little out of date."""

from seaway.connectors.protocols import LogSource, RecordSink, TransactionalSink
from seaway.connectors.registry import open_sink, open_source
from seaway.model.messages import Acknowledgement
from seaway.model.parts import changed_parts
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Manifest, PipelineState
from seaway.model.public import JobState
from seaway.settings import Settings
from seaway_coordinator import lifecycle
from seaway_coordinator.state import ENDING, Job, Pipeline, Stage

# Epochs are offsets of a topic that has started again, and targets remember the old ones.
_EPOCHS_PER_S = 10**6
_SKIPPED_GENERATIONS = 10  # More than the lost cluster can have given out since it saved the record.


def revived(job: Job, cluster_id: str, is_doubtful: bool, settings: Settings, now: float) -> Job:
    """`cluster_id` is the lost one's. A doubtful job may have been changed or cancelled since, and so does not run."""
    base = max(int(now) * _EPOCHS_PER_S, *(pipeline.plan.epoch_base + _EPOCHS_PER_S for pipeline in job.pipelines))
    pipelines = tuple(_revived(pipeline, base, is_doubtful, settings) for pipeline in job.pipelines)
    return job.but(pipelines=pipelines, cluster_id=job.cluster_id or cluster_id, flush=0)


def acknowledgement(manifest: Manifest) -> Acknowledgement:
    """Has the checkpoint service complete the same checkpoint again, under the same number."""
    return Acknowledgement(
        **manifest.model_dump(include={"job_id", "pipeline", "epoch", "serial"}),
        base=manifest.checkpoint - 1,
        parts=changed_parts(PipelineState(), manifest.state),
        files=manifest.files,
        awaited=False,
    )


def _revived(pipeline: Pipeline, epoch_base: int, is_doubtful: bool, settings: Settings) -> Pipeline:
    errand = pipeline.errand if pipeline.errand and pipeline.errand.done else None
    pipeline = pipeline.but(plan=pipeline.plan.but(errand=None, epoch_base=epoch_base), errand=errand, flushed=0)
    pipeline = pipeline.but(cache_warning=None, cache_report=0, retained_bytes=None)
    if pipeline.stage in ENDING:
        return lifecycle.enter(pipeline, pipeline.stage)
    plan, generation = pipeline.plan, pipeline.generation + _SKIPPED_GENERATIONS
    if not plan.source_id:
        pipeline = pipeline.but(plan=plan.but(unproven=True))
    elif _can_be_compared(plan, settings):
        stage = Stage.LOOKUP if pipeline.resume_at is Stage.LOOKUP else Stage.JOIN  # Only a joiner gets a new log.
        pipeline = pipeline.but(plan=plan.but(unproven=True), generation=generation, resume_at=stage)
    else:
        pipeline = pipeline.but(generation=generation, reload=None, resume_at=Stage.LOOKUP)
    pipeline = pipeline.but(has_dead_log=pipeline.reader_revision is not None)
    if pipeline.stage is Stage.HELD:
        return lifecycle.enter(pipeline, Stage.HELD)
    if is_doubtful or pipeline.stage is Stage.STOP:
        return lifecycle.enter(pipeline.but(outcome=JobState.PAUSED, problem=None), Stage.HELD)
    return lifecycle.enter(pipeline, pipeline.resume_at)


def _can_be_compared(plan: PipelinePlan, settings: Settings) -> bool:
    """Otherwise nothing tells which tables the lost changes were for, and all are copied again."""
    from seaway.verify.protocols import ComparableSink

    source, sink = open_source(plan.sources[0], settings), open_sink(plan.sinks[0].connector, settings)
    assert isinstance(source, LogSource)
    is_plain = source.copies_first and not source.starts_earlier and source.stops_at is None
    is_plain &= not isinstance(sink, RecordSink)
    return is_plain and isinstance(sink, TransactionalSink) and isinstance(sink, ComparableSink)
