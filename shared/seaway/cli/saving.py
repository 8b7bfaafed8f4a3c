"""The commands that stop a job at a savepoint, and bring back a job or a whole cluster."""

from collections.abc import Mapping
from pathlib import Path

from seaway.cli import job_files, operating, updating
from seaway.cli.connecting import is_up, running_cluster
from seaway.cli.printing import plain
from seaway.client import RESTORE_TIMEOUT_S, Client
from seaway.errors import NeedsOperator, Transient
from seaway.model.public import JobStatus, SavepointStage
from seaway.runtime.cluster import LocalCluster
from seaway.settings import Settings
from seaway.storage.stores import FIX

_STORING_TIMEOUT_S = 30


def savepoint(settings: Settings, job: str) -> None:
    client = running_cluster(settings)
    reply = client.savepoint(job)

    def has_left(stage: SavepointStage, timeout_s: float | None) -> JobStatus | None:
        return operating.await_state(client, reply, lambda status: status.savepoint is not stage, timeout_s)

    has_left(SavepointStage.STOPPING, None)
    try:
        status = has_left(SavepointStage.STORING, _STORING_TIMEOUT_S)
    except Transient:
        raise Transient(
            "The job has stopped and can resume, but the checkpoint storage has not taken its savepoint yet.",
            f"{FIX} The coordinator keeps trying, and its log has the cause.",
        ) from None
    if not status or status.savepoint is not SavepointStage.DONE:
        raise NeedsOperator("Another command came before the savepoint was done.", "See `seaway logs`.")
    print(f"{status.name} is {status.state}, with a savepoint.")


def restore(settings: Settings, job: str, file: Path | None, variables: Mapping[str, str]) -> None:
    changed = job_files.load(settings, file, variables, strict=False).job if file else None
    if not is_up(settings):
        LocalCluster(settings).start()
    client = Client(settings)
    is_known = bool(job) and any(job in (status.name, status.id) for status in client.jobs())
    if not is_known:
        for line in Client(settings, RESTORE_TIMEOUT_S).restore(job).message.split("\n"):
            print(plain(line))
    if changed:
        updating.replace_job(settings, job, changed)
    if job and (is_known or changed or client.status(job).savepoint):
        operating.resume(settings, job)
