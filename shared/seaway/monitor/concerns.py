"""What needs an operator's attention, and why."""

from collections.abc import Iterator, Mapping

from seaway.members import SERVICES
from seaway.model.public import JobState, JobStatus
from seaway.monitor.reports import Concern, Lag

BEHIND_S = 60


def cluster_concerns(services: Mapping[str, int]) -> Iterator[Concern]:
    if not any(services.values()):
        cause = "No service has been heard for a minute, so what is shown may be out of date."
        yield Concern(level="error", cause=cause, fix="Check that Kafka and the services are up.")
        return
    for name in SERVICES:
        if not services.get(name):
            yield Concern(level="error", cause=f"No {name} is running.", fix=f"Start `seaway service {name}`.")


def job_concerns(status: JobStatus, lag: Lag) -> list[Concern]:
    """The worst first."""
    found = sorted(_concerns(status, lag), key=lambda concern: concern.level != "error")
    return [concern.model_copy(update={"job": status.name, "job_id": status.id}) for concern in found]


def _concerns(status: JobStatus, lag: Lag) -> Iterator[Concern]:
    if not status.unfinished and status.state is not JobState.FAILED:
        return
    for problem in status.problems:
        is_retried = problem.transient and status.state is not JobState.FAILED
        yield Concern(level="warning" if is_retried else "error", cause=problem.cause, fix=problem.fix)
    for warning in status.warnings:
        yield Concern(level="warning", cause=warning.cause, fix=warning.fix)
    for reason in dict.fromkeys(pipeline.waiting for pipeline in status.pipelines if pipeline.waiting):
        yield Concern(level="warning", cause=reason, fix="Start a worker that can take it, or wait for a free slot.")
    if (lag.seconds or 0) > BEHIND_S:
        yield _behind(status, lag)
    if count := sum(table.set_aside for table in status.tables):
        cause = f"{count:,} {'row is' if count == 1 else 'rows are'} set aside, because the target refused them."
        yield Concern(level="warning", cause=cause, fix="Correct the rows or the target, then replay them.")


def _behind(status: JobStatus, lag: Lag) -> Concern:
    seconds = lag.seconds or 0
    behind = f"{seconds / 60:,.0f} min behind" if seconds < 7200 else f"{seconds / 3600:,.0f} h behind"
    if status.state is JobState.PAUSED:
        return Concern(level="warning", cause=f"It is paused, and {behind}.", fix="Resume it.")
    if (lag.capture_s or 0) > seconds / 2:
        fix = "Check the source's load and its link to the capture service."
        return Concern(level="warning", cause=f"Reading the source's log is {behind}.", fix=fix)
    fix = "The changes are safe in the cache. Check the target's load and locks, and the job's read limit."
    return Concern(level="warning", cause=f"Writing to the target is {behind}.", fix=fix)
