"""What all Seaway's processes use, the broker included."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from typing import TypeVar

import psutil

from benchmarks.rig import Database, Rig

T = TypeVar("T")


@dataclass(frozen=True)
class Usage:
    pss_mb: float
    rss_mb: float
    threads: int
    files: int


def usage(rig: Rig) -> Usage:
    each = []
    for process in _processes(rig):
        with contextlib.suppress(psutil.NoSuchProcess):
            size = process.memory_full_info()
            each.append(astuple(Usage(size.pss / 1e6, size.rss / 1e6, process.num_threads(), process.num_fds())))
    return Usage(*map(sum, zip(*each, strict=True)))


def cpu_seconds(rig: Rig) -> dict[int, float]:
    """By process."""
    taken = {}
    for process in _processes(rig):
        with contextlib.suppress(psutil.NoSuchProcess):
            taken[process.pid] = sum(process.cpu_times()[:2])
    return taken


def _processes(rig: Rig) -> list[psutil.Process]:
    supervisor = psutil.Process(rig.cluster.pids()["supervisor"])
    return [supervisor, *supervisor.children(recursive=True)]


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
        watchers = [cleanup.enter_context(contextlib.closing(Database(d.server, "postgres"))) for d in databases]
        query = "SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'seaway%' AND datname = '{}'"

        def look() -> int:
            return max(int(w.run(query.format(d.name))) for w, d in zip(watchers, databases, strict=True))

        yield cleanup.enter_context(sampling(look, 0.2))
