"""Attached commands use the running cluster, or share one that ends with the last of them."""

import contextlib
import fcntl
from collections.abc import Callable, Iterator

from seaway.runtime.cluster import LocalCluster
from seaway.runtime.layout import Layout
from seaway.settings import Settings


def is_temporary(settings: Settings) -> bool:
    return not settings.kafka and Layout(settings.home).temporary.exists()


@contextlib.contextmanager
def borrowed_cluster(settings: Settings, is_needed: Callable[[], bool]) -> Iterator[None]:
    """`is_needed` says whether a temporary cluster's data must outlive it."""
    if settings.kafka:
        yield
        return
    cluster, layout = LocalCluster(settings), Layout(settings.home)
    cluster.create_home()
    with layout.borrowers.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        if not cluster.is_running():
            cluster.start(detached=False)
            if not cluster.is_detached():
                layout.temporary.touch()
        try:
            yield
        finally:
            if is_temporary(settings):
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    cluster.detach()
                    layout.temporary.touch()
                else:
                    _end(cluster, is_needed)


def _end(cluster: LocalCluster, is_needed: Callable[[], bool]) -> None:
    needed = True
    try:
        needed = not cluster.is_running() or is_needed()
    finally:
        cluster.stop(at_once=not needed)
    if not needed:
        cluster.erase()
