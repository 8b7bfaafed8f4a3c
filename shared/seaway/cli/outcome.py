"""Turns a job's status into the error, and so the exit code, that a command ends with."""

import shlex

from seaway.errors import BadInput, NeedsOperator
from seaway.model.base import Problem
from seaway.model.progress import Phase
from seaway.model.public import JobState, JobStatus


def error_of(problem: Problem) -> BadInput | NeedsOperator:
    return (BadInput if problem.bad_input else NeedsOperator)(problem.cause, problem.fix)


def raise_if_failed(status: JobStatus) -> None:
    for pipeline in status.pipelines:
        if pipeline.state is JobState.FAILED and pipeline.problem:
            raise error_of(pipeline.problem)


def raise_unless_complete(status: JobStatus) -> None:
    raise_if_failed(status)
    if status.state not in (JobState.RUNNING, JobState.FINISHED):
        fix = f"Run `seaway resume {shlex.quote(status.name)}`." if status.state is JobState.PAUSED else ""
        raise NeedsOperator(f"The job {status.name!r} is {status.state}.", fix)
    for table in status.tables:
        if table.state is Phase.PAUSED and table.problem:
            raise NeedsOperator(table.problem.cause, table.problem.fix)
