"""Starts and stops jobs by SeaTunnel's rules: each run has its own number, and a name may be used many times."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from seaway.client import Client
from seaway.errors import BadInput
from seaway.jobs.definition import read_job
from seaway.model.public import MAX_NAME_LENGTH, Event, JobState, JobStatus, check_job_name
from seaway.seatunnel.identity import FINAL, NAME, NUMBER, name_of, number_of, state_of

_USUAL_NAME = "SeaTunnel"
_GO_BY_NAME = ('"cursor_column"', '"replace_own_files"')  # These find the last run's work by the job's name.


@dataclass(frozen=True)
class Order:
    job: dict[str, Any]
    title: str = ""  # SeaTunnel's name for it.
    number: int | None = None
    restores: bool = False


@dataclass(frozen=True)
class Submission:
    job: dict[str, Any]
    name: str
    title: str
    number: int


def submissions(orders: Sequence[Order], known: Sequence[JobStatus]) -> list[Submission]:
    by_number = {number_of(status): status for status in known}
    names = {status.name for status in known}
    # Until it is replaced, a failed copy keeps others out of its target tables.
    failed = {name_of(s): s.name for s in known if s.state is JobState.FAILED and s.unfinished and not s.streaming}
    made: list[Submission] = []
    given: set[int | str] = set()
    for order in orders:
        env = read_job(order.job).env
        number = env.number if order.number is None else order.number
        if order.restores:
            submission = _restoring(order, None if number is None else by_number.get(number))
        elif number in by_number:
            raise _taken(number)
        else:
            title, number = check_job_name(order.title or env.name or _USUAL_NAME), _or_new(number)
            name = title
            if not any(option in json.dumps(order.job) for option in _GO_BY_NAME):
                own = f"{title[: MAX_NAME_LENGTH - 20]}-{number}"
                name = failed.pop(title, own if title in names else title)
            submission = Submission(_with_env(order.job, {NUMBER: number, NAME: title}), name, title, number)
        if submission.number in given or submission.name in given:
            raise _taken(submission.number)
        given |= {submission.number, submission.name}
        names.add(submission.name)
        made.append(submission)
    return made


def stop(client: Client, status: JobStatus, saves: bool, force: bool = False) -> Event | None:
    """A job that has stopped stays as it is: cancelling it would take away the place that it can be restored from."""
    if state_of(status) in FINAL:
        return None
    return client.savepoint(status) if saves else client.cancel(status, force)


def unknown(number: int) -> BadInput:
    return BadInput(f"There is no job with the id {number}.", "It may have expired. List the jobs to see the others.")


def _restoring(order: Order, status: JobStatus | None) -> Submission:
    if order.number is None:
        raise BadInput("A start from a savepoint needs a jobId.", "Give the id of the job that was stopped.")
    if status is None:
        raise unknown(order.number)
    if not status.unfinished or status.state not in (JobState.PAUSED, JobState.FAILED):
        raise BadInput(
            f"The job {order.number} is {state_of(status)}, so it has no saved state to go on from.",
            "Stop a job with a savepoint to restore it later, or submit this one as a new job.",
        )
    env = {name: status.env[name] for name in (NUMBER, NAME) if name in status.env}
    marks = env | {NUMBER: order.number, "job.restored": True} if NUMBER in env else {}
    return Submission(_with_env(order.job, marks), status.name, name_of(status), order.number)


def _with_env(job: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    return job | {"env": (job.get("env") or {}) | values}


def _or_new(number: int | None) -> int:
    return 10**17 + secrets.randbelow(9 * 10**17) if number is None else number


def _taken(number: int) -> BadInput:
    return BadInput(
        f"The job id {number} has already been submitted.", "Give another, or start that job from its savepoint."
    )
