"""Seaway and a native subscription as followers of a PostgreSQL source, each with a target of its own."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.data.backlogs import Backlog
from benchmarks.data.tables import check_equal
from benchmarks.harness.database import Database, new_database
from benchmarks.harness.draining import frozen_sender, until
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig, wait_until
from benchmarks.peers import subscription
from seaway.jobs.from_urls import sync_job
from seaway.model.public import JobState

SEAWAY_SLOT = "seaway_"

_Drain = Iterator[Callable[[], Run]]


@contextlib.contextmanager
def seaway(rig: Rig, source: Database, backlog: Backlog) -> _Drain:
    with (
        new_database(rig.target_server) as target,
        rig.streaming(sync_job(source.url, target.url, follow=True)),
        frozen_sender(source, SEAWAY_SLOT) as thaw,
    ):
        yield partial(drain, rig.measure, thaw, backlog, target)
        check_equal(source, target, backlog.tables)


@contextlib.contextmanager
def paused_seaway(rig: Rig, source: Database, backlog: Backlog) -> _Drain:
    """Its capture goes on, so the cache has the whole backlog before the clock starts."""
    with (
        new_database(rig.target_server) as target,
        rig.streaming(sync_job(source.url, target.url, follow=True)) as name,
    ):
        rig.client.pause(name)
        wait_until(lambda: rig.client.status(name).state is JobState.PAUSED, 0.1)

        def resume() -> Run:
            end = source.run("SELECT pg_current_wal_lsn()")
            is_cached = f"""SELECT confirmed_flush_lsn >= '{end}' FROM pg_replication_slots
                WHERE database = current_database() AND slot_name ^@ '{SEAWAY_SLOT}'"""
            wait_until(lambda: source.run(is_cached), 0.1)
            return drain(rig.measure, lambda: rig.client.resume(name), backlog, target)

        yield resume
        check_equal(source, target, backlog.tables)


@contextlib.contextmanager
def subscriber(rig: Rig, source: Database, backlog: Backlog) -> _Drain:
    with (
        new_database(rig.target_server) as target,
        subscription.subscribed(source, target, backlog.tables),
        frozen_sender(source, subscription.SLOT) as thaw,
    ):
        yield partial(drain, rig.measure_peer, thaw, backlog, target)
        check_equal(source, target, backlog.tables)


@contextlib.contextmanager
def disabled_subscriber(rig: Rig, source: Database, backlog: Backlog) -> _Drain:
    with new_database(rig.target_server) as target, subscription.subscribed(source, target, backlog.tables):
        yield partial(drain, rig.measure_peer, subscription.disable(source, target), backlog, target)
        check_equal(source, target, backlog.tables)


def drain(
    measure: Callable[[Callable[[], object]], Run], release: Callable[[], object], backlog: Backlog, target: Database
) -> Run:
    target.run("CHECKPOINT")
    return measure(until(release, lambda: backlog.has_reached(target)))
