"""Starts many job files together."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from seaway.cli.attached import check_before_first_start, say_started
from seaway.cli.connecting import any_cluster, keep_running
from seaway.cli.job_files import LoadedJob, checked_by_name, naming
from seaway.cli.operating import has_started
from seaway.cli.outcome import raise_if_failed
from seaway.cli.printing import print_error
from seaway.client import Client
from seaway.errors import BadInput, NeedsOperator, SeawayError
from seaway.model.public import EventType
from seaway.settings import Settings


def submit(settings: Settings, paths: Sequence[Path], variables: Mapping[str, str], strict: bool) -> None:
    jobs = checked_by_name(settings, paths, variables, strict)
    first = next(iter(jobs.values()))
    with naming(first.path):
        check_before_first_start(settings, first.definition, first.name)
    with any_cluster(settings, math.inf) as client:
        failures = list(_start(settings, client, jobs))
    if len(jobs) == 1 and failures:
        raise failures[0]
    for error in failures:
        print_error(error)
    if failures:
        kind = BadInput if all(isinstance(error, BadInput) for error in failures) else NeedsOperator
        raise kind(f"{len(failures)} of {len(jobs)} jobs did not start.", "Correct the errors above, and submit those.")


def _start(settings: Settings, client: Client, jobs: Mapping[str, LoadedJob]) -> Iterator[SeawayError]:
    """Yields why a job did not."""
    accepted, is_detached = [], False
    replies = client.submit_all({name: loaded.job for name, loaded in jobs.items()})
    for loaded, reply in zip(jobs.values(), replies, strict=True):
        if reply.type is EventType.REJECTED:
            yield BadInput(f"{loaded.path}: {reply.message}", reply.fix)
        else:
            accepted.append(reply)
    for reply, status in zip(accepted, client.await_all(accepted, lambda _, status: has_started(status)), strict=True):
        try:
            if status:
                raise_if_failed(status)
        except SeawayError as error:
            yield type(error)(f"{jobs[reply.name].path}: {error.cause}", error.fix)
            continue
        if not is_detached:
            keep_running(settings)
            is_detached = True
        say_started(reply)
