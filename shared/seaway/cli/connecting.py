"""How a command reaches a cluster."""

import contextlib
import sys
from collections.abc import Iterator

from seaway.client import Client
from seaway.errors import BadInput, Transient
from seaway.runtime.borrowing import borrowed_cluster
from seaway.runtime.cluster import LocalCluster
from seaway.settings import Settings
from seaway.storage.closing import close_archive

_LAST_LOOK_TIMEOUT_S = 5


def is_up(settings: Settings) -> bool:
    return bool(settings.kafka) or LocalCluster(settings).is_running()


def has_stored_jobs(settings: Settings) -> bool:
    return settings.local_broker_file.exists()


def console_url(settings: Settings) -> str:
    """Of the local cluster."""
    try:
        return settings.local_gateway_file.read_text()
    except FileNotFoundError:
        return "none until the cluster is started again"


def running_cluster(settings: Settings) -> Client:
    if not is_up(settings):
        raise BadInput(
            f"No cluster is running in {settings.home}.", "Run `seaway up`, or set SEAWAY_KAFKA to your brokers."
        )
    return Client(settings)


@contextlib.contextmanager
def any_cluster(settings: Settings) -> Iterator[Client]:
    """Starts a local cluster for the time being, if none is running."""

    def has_unfinished_jobs() -> bool:
        try:
            if any(job.unfinished for job in Client(settings, _LAST_LOOK_TIMEOUT_S).jobs()):
                return True
        except Transient:
            return True
        close_archive(settings)
        return False

    if not is_up(settings):
        print("Starting a local cluster.", file=sys.stderr)
    with borrowed_cluster(settings, has_unfinished_jobs):
        yield Client(settings)
