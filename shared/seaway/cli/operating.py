"""The commands that change a job. Each returns once its effect shows."""

import contextlib
from collections.abc import Callable

from seaway.cli.connecting import any_cluster, may_have_jobs, running_cluster
from seaway.cli.outcome import raise_if_failed
from seaway.client import Client
from seaway.errors import BadInput, Transient
from seaway.model.public import Event, JobState, JobStatus, PipelineStatus
from seaway.settings import Settings

_EFFECT_TIMEOUT_S = 60


def pause(settings: Settings, job: str) -> None:
    client = running_cluster(settings)
    _tell(await_state(client, client.pause(job), lambda status: status.state is not JobState.PAUSING))


def resume(settings: Settings, job: str) -> None:
    client = running_cluster(settings)
    _tell(await_start(client, client.resume(job)))


def resync(settings: Settings, job: str, tables: list[str]) -> None:
    client = running_cluster(settings)
    _tell(await_start(client, client.resync(job, tables)))


def end(settings: Settings, job: str, force: bool, delete: bool) -> None:
    """Works without a running cluster too, so that a slot is never hard to get rid of."""
    if not may_have_jobs(settings):
        raise BadInput(f"There is no job named {job!r} in {settings.home}.", "Check the name, and SEAWAY_HOME.")
    with any_cluster(settings) as client:
        reply = (client.delete if delete else client.cancel)(job, force)
        try:
            status = await_state(client, reply, lambda status: not status.unfinished and not delete)
        except Transient:
            problems = "".join(f" {problem.cause}" for problem in client.status(job).problems[:1])
            raise Transient(
                f"The job has not finished cleaning up, and keeps trying.{problems}",
                "Bring the source back, or add --force and drop its slot and publication yourself.",
            ) from None
        print(f"{reply.name} is {status.state if status else 'deleted'}.")


def refresh_catalog(settings: Settings, url: str) -> None:
    from seaway.jobs.from_urls import login_block

    print(running_cluster(settings).refresh_catalog(**login_block(url)).message)


def await_start(client: Client, reply: Event) -> JobStatus | None:
    """Waits for the job's checks, or for a reason why they take long."""
    status = await_state(client, reply, has_started, None)
    if status:
        raise_if_failed(status)
    return status


def has_started(status: JobStatus) -> bool:
    # It stays CREATED while a refused job is cleaning up, or a slot takes long.
    is_decided = status.state is not JobState.CREATED or any(pipeline.waiting for pipeline in status.pipelines)
    return is_decided and all(map(_has_news, status.pipelines))


def await_state(
    client: Client, reply: Event, reached: Callable[[JobStatus], bool], timeout_s: float | None = _EFFECT_TIMEOUT_S
) -> JobStatus | None:
    """None if the job is deleted first."""
    with contextlib.closing(client.watch(reply, timeout_s)) as statuses:
        return next(filter(reached, statuses), None)


def _has_news(pipeline: PipelineStatus) -> bool:
    return not pipeline.starting or bool(pipeline.problem or pipeline.waiting)


def _tell(status: JobStatus | None) -> None:
    print(f"{status.name} is {status.state}." if status else "The job was deleted.")
