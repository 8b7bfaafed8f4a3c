"""The command that changes a running job."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seaway.cli import job_files
from seaway.cli.connecting import running_cluster
from seaway.cli.operating import await_start, await_state
from seaway.client import Client
from seaway.errors import BadInput, Transient
from seaway.jobs.preflight import check_update
from seaway.model.public import Amendment, Event, JobState, JobStatus
from seaway.settings import Settings

_NEWCOMERS_TIMEOUT_S = 10


def update(settings: Settings, name: str, file: Path | None, variables: Mapping[str, str], wanted: Amendment) -> None:
    if (file is None) == (wanted == Amendment()):
        raise BadInput("An update needs either a job file or options.", "Give one of them: see `seaway update --help`.")
    if file:
        replace_job(settings, name, job_files.load(settings, file, variables, strict=False).job)
    else:
        client = running_cluster(settings)
        before, reply = {table.name for table in client.status(name).tables}, client.amend(name, wanted)
        _tell(client, reply)
        if wanted.add_tables:
            _await_newcomers(client, reply, before)


def replace_job(settings: Settings, name: str, job: dict[str, Any]) -> None:
    if not name:
        raise BadInput("--update needs the job's name.", "Add --name.")
    client = running_cluster(settings)
    status = client.status(name)
    check_update(job, status.name, settings)
    _tell(client, client.update(status, job))


def _await_newcomers(client: Client, reply: Event, before: set[str]) -> None:
    """A pattern may be meant for tables to come, so one that matches nothing is not refused."""

    def has_news(status: JobStatus) -> bool:
        return status.state is not JobState.RUNNING or any(table.name not in before for table in status.tables)

    try:
        await_state(client, reply, has_news, _NEWCOMERS_TIMEOUT_S)
    except Transient:
        print("Warning: No table has joined so far. Check the pattern, and see `seaway status`.", file=sys.stderr)


def _tell(client: Client, reply: Event) -> None:
    status = await_start(client, reply)
    print(f"{reply.name} is updated, and {status.state}." if status else "The job was deleted.")
