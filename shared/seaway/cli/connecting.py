"""How a command reaches a cluster."""

import contextlib
import sys
from collections.abc import Iterator

from seaway.client import TIMEOUT_S, Client
from seaway.errors import Transient
from seaway.runtime.borrowing import borrowed_cluster
from seaway.runtime.cluster import LocalCluster
from seaway.settings import Settings
from seaway.storage.closing import close_archive

_LAST_LOOK_TIMEOUT_S = 5


def is_up(settings: Settings) -> bool:
    return bool(settings.kafka) or LocalCluster(settings).is_running()


def may_have_jobs(settings: Settings) -> bool:
    """A cluster is running, or a stopped one has left its data."""
    return is_up(settings) or settings.local_broker_file.exists()


def keep_running(settings: Settings) -> None:
    """Lets a cluster that this command has started outlive it."""
    if not settings.kafka:
        LocalCluster(settings).detach()


def console_url(settings: Settings) -> str:
    """Of the local cluster."""
    try:
        return settings.local_gateway_file.read_text()
    except FileNotFoundError:
        return "none until the cluster is started again"


def running_cluster(settings: Settings) -> Client:
    if not is_up(settings):
        raise settings.no_cluster()
    return Client(settings)


@contextlib.contextmanager
def any_cluster(settings: Settings, timeout_s: float = TIMEOUT_S) -> Iterator[Client]:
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
        yield Client(settings, timeout_s)
