"""Watches a cluster through long work."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import psutil

from benchmarks.harness.database import Database
from benchmarks.harness.meter import pss_bytes
from benchmarks.harness.rig import Rig
from seaway.runtime.layout import SUPERVISOR

T = TypeVar("T")


class Usage(NamedTuple):
    pss_mb: float
    threads: int
    files: int


def usage(rig: Rig) -> Usage:
    """Of all Seaway's processes, the broker included."""
    supervisor, each = psutil.Process(rig.cluster.pids()[SUPERVISOR]), []
    for process in (supervisor, *supervisor.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            each.append(Usage(pss_bytes(process) / 1e6, process.num_threads(), process.num_fds()))
    return Usage(*map(sum, zip(*each, strict=True)))


def gauge(rig: Rig, name: str) -> float:
    return sum(sample.values.get(name, 0) for sample in rig.client.metrics())


@contextlib.contextmanager
def sampling(look: Callable[[], T], interval_s: float) -> Iterator[list[T]]:
    done, samples = threading.Event(), []

    def sample() -> None:
        while not done.wait(interval_s):
            samples.append(look())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


@contextlib.contextmanager
def counting_connections(*databases: Database) -> Iterator[list[int]]:
    """Each sample is the most that Seaway has to any one of them."""
    with contextlib.ExitStack() as cleanup:
        watchers = [cleanup.enter_context(contextlib.closing(Database(d.server))) for d in databases]
        query = "SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'seaway%' AND datname = '{}'"

        def look() -> int:
            return max(int(w.run(query.format(d.name))) for w, d in zip(watchers, databases, strict=True))

        yield cleanup.enter_context(sampling(look, 0.2))
