"""Followers of one source are held still while a backlog is written once, and then drain it one after the other."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager

import psutil

from benchmarks.harness.database import Database
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import wait_until

_TIMEOUT_S = 600

# Is live and held still when its block begins. Gives a function that drains, and checks what has arrived.
Follower = AbstractContextManager[Callable[[], Run]]


def drained(write: Callable[[], object], followers: Mapping[str, Follower]) -> dict[str, Run]:
    """The first follower is the last to start and the first to drain, and is gone before the next one's turn."""
    if not followers:
        write()
        return {}
    *others, (name, follower) = followers.items()
    with follower as drain:
        return drained(write, dict(others)) | {name: drain()}


def until(release: Callable[[], object], has_all: Callable[[], object]) -> Callable[[], None]:
    """The work that is timed."""

    def work() -> None:
        release()
        wait_until(has_all, timeout_s=_TIMEOUT_S)

    return work


@contextlib.contextmanager
def frozen(pid: int) -> Iterator[Callable[[], None]]:
    """Yields the function that thaws it."""
    process = psutil.Process(pid)
    process.suspend()
    try:
        yield process.resume
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.resume()


def frozen_sender(source: Database, slot_prefix: str) -> AbstractContextManager[Callable[[], None]]:
    """With PostgreSQL's sender held still, a follower stays connected but cannot read ahead."""
    query = f"""SELECT pid FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
        WHERE database = current_database() AND slot_name ^@ '{slot_prefix}' AND state = 'streaming'"""
    wait_until(lambda: source.run(query), timeout_s=_TIMEOUT_S)
    return frozen(source.run(query))
