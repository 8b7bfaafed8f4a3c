"""When a job can be verified, cut over or have its dead letters replayed, and what a cut-over leads to."""

from seaway.errors import BadInput
from seaway.jobs.patterns import select_tables
from seaway.model.plans import Errand, ErrandKind
from seaway.model.public import Command, JobState
from seaway_coordinator import lifecycle
from seaway_coordinator.state import Job, Stage


def begin(job: Job, command: Command, number: int) -> Job:
    pipelines = [pipeline for pipeline in job.pipelines if not pipeline.removed]
    for pipeline in pipelines:
        flows = pipeline.plan.source_id and pipeline.state is JobState.RUNNING and pipeline.outcome is None
        if not flows and not (pipeline.stage is Stage.ENDED and pipeline.outcome is JobState.FINISHED):
            raise BadInput(
                f"The job {command.name!r} is {pipeline.state}, and a {command.type} needs a running stream or a "
                "finished job.",
                "Resume it, or wait for it.",
            )
        if pipeline.plan.errand:
            raise BadInput(f"A {pipeline.plan.errand.kind} of {command.name!r} is under way.", "Wait for it to end.")
    if command.tables:
        select_tables([entry.table for pipeline in pipelines for entry in pipeline.plan.tables], command.tables)
    kind = ErrandKind(command.type)
    errand = Errand(
        number=number, kind=kind, tables=command.tables * (kind is not ErrandKind.CUTOVER), repair=command.repair
    )
    return job.but(pipelines=tuple(p if p.removed else lifecycle.send_on(p, errand) for p in job.pipelines))


def after_cutover(job: Job) -> Job:
    """The job ends only if every one of its targets is ready."""
    errands = [pipeline.errand for pipeline in job.pipelines if not pipeline.removed]
    if all(errand and errand.kind is ErrandKind.CUTOVER and errand.succeeded for errand in errands):
        return job.but(pipelines=tuple(lifecycle.end(pipeline, JobState.FINISHED) for pipeline in job.pipelines))
    return job
