"""Submits a job and stays with it."""

import contextlib
import math
import shlex
import sys
from typing import Any

from seaway.bus.events import News
from seaway.cli.connecting import any_cluster, console_url, is_up, keep_running, may_have_jobs
from seaway.cli.operating import await_start, await_state
from seaway.cli.outcome import raise_unless_complete
from seaway.client import Client
from seaway.errors import BadInput, NeedsOperator, Transient
from seaway.jobs.definition import JobDefinition, read_job
from seaway.model.public import Event, JobState, JobStatus, check_job_name
from seaway.runtime.borrowing import is_temporary
from seaway.settings import Settings

_PAUSE_TIMEOUT_S = 10
_MOVING = (JobState.CREATED, JobState.RUNNING, JobState.PAUSING, JobState.CANCELING)


def run_job(settings: Settings, job: dict[str, Any], name: str, detach: bool, verifies: bool = False) -> None:
    definition = read_job(job)
    name = check_job_name(name or definition.env.name)
    check_before_first_start(settings, definition, name)
    with any_cluster(settings, math.inf) as client, contextlib.closing(client.news(name)) as news:
        reply = client.submit(job, name)
        if detach:
            await_start(client, reply)
            keep_running(settings)
            say_started(reply)
            return
        if not settings.kafka and definition.env.mode == "STREAMING":
            print(f"Console: {console_url(settings)}", file=sys.stderr)
        try:
            status = stay_with(client, reply, news, settings)
        except KeyboardInterrupt:
            _leave(settings, name, streaming=definition.env.mode == "STREAMING")
            if definition.env.mode == "STREAMING":
                return  # That is how a stream is meant to end.
            raise
        raise_unless_complete(status)
        if verifies:
            from seaway.cli.verifying import verify

            verify(settings, name, [], repair=False, as_json=False)


def check_before_first_start(settings: Settings, definition: JobDefinition, name: str) -> None:
    """A job that cannot run is not worth starting a cluster for."""
    if not may_have_jobs(settings):
        from seaway.jobs.preflight import check_job

        check_job(definition, name, settings)


def say_started(reply: Event) -> None:
    print(f"Started {reply.name} ({reply.job_id}). See `seaway status {shlex.quote(reply.name)}`.")


def stay_with(client: Client, reply: Event, news: News, settings: Settings, until_paused: bool = False) -> JobStatus:
    from seaway.cli.display import ProgressDisplay  # Slow to import, and by now the job is under way.

    display, started = ProgressDisplay(), False
    try:
        with display, contextlib.closing(client.watch(reply)) as statuses:
            for status in statuses:
                started = started or status.state in (JobState.RUNNING, JobState.FINISHED)
                may_resume = status.streaming and status.state is JobState.PAUSED and not until_paused
                ended = status.state not in _MOVING and not may_resume
                display.relay(news.all_so_far() if ended else news.at_hand())
                display.show(status)
                if ended:
                    return status
                if not is_up(settings):
                    raise NeedsOperator("The local cluster has stopped.", "Run this again to resume the job.")
    finally:
        if started:
            display.summarise()
    raise NeedsOperator(f"The job {reply.name!r} was deleted.")


def _leave(settings: Settings, name: str, streaming: bool) -> None:
    if not is_temporary(settings):
        with contextlib.suppress(Transient, BadInput):
            client = Client(settings, _PAUSE_TIMEOUT_S)
            await_state(client, client.pause(name), lambda status: status.state not in _MOVING, _PAUSE_TIMEOUT_S)
    print("Stopped. Run the same command to resume.", file=sys.stderr)
    if streaming:
        print(
            f"Until then the source's changes pile up. To end the job and free them: seaway delete {shlex.quote(name)}",
            file=sys.stderr,
        )
