"""A streaming pipeline's life: where in the cache it starts, and how it keeps up."""

import functools
import time
from asyncio import to_thread
from typing import NoReturn

from seaway.bus.topics import cache_topic
from seaway.cache.reader import CacheReader
from seaway.connectors.protocols import LogLost
from seaway.errors import SeawayError, Transient
from seaway.model.progress import Cursor, Phase
from seaway.settings import Settings
from seaway_worker.advance import Standing
from seaway_worker.context import Attempt
from seaway_worker.first_load import load_tables
from seaway_worker.journal import ManifestJournal
from seaway_worker.tasks import catch_up

_STORE_IDLE_CURSOR_AFTER_S = 60
_BOUNDARY_TIMEOUT_S = 10


async def follow(attempt: Attempt) -> NoReturn:
    worker, plan, journal = attempt.worker, attempt.binding.plan, attempt.journals[0]
    assert plan.source_id
    topic = cache_topic(worker.settings, plan.source_id).name
    topic_id = await to_thread(worker.admin.topic_id, topic)
    await journal.open(topic_id)
    attempt.reporter.watch(attempt.binding, attempt.journals)
    if topic_id is None:
        raise LogLost(f"The cache {topic} was deleted, and with it changes may be lost.")
    if journal.cursor is None or all(state.phase in (Phase.WAITING, Phase.PAUSED) for state in journal.tables.values()):
        await worker.checkpoints.pin(plan, journal.writer, topic_id)
        await journal.start_at(await to_thread(_present_boundary, worker.settings, plan.source_id))
    assert journal.cursor
    if journal.cursor.topic_id != topic_id:
        raise LogLost(f"The cache {topic} was deleted and created anew, so changes are missing.")
    await load_tables(attempt)
    await _keep_up(attempt, journal.cursor)


async def _keep_up(attempt: Attempt, cursor: Cursor) -> NoReturn:
    """In the lane while it can; in tasks of its own at the start, and whenever it has fallen behind."""
    worker, plan, journal = attempt.worker, attempt.binding.plan, attempt.journals[0]
    staged, behind, stored_at = isinstance(journal, ManifestJournal), True, time.monotonic()
    while True:
        assert journal.cursor
        overdue = time.monotonic() - stored_at > _STORE_IDLE_CURSOR_AFTER_S
        standing = Standing(plan, journal.writer.epoch, journal.cursor, cursor, dict(journal.tables), overdue, staged)
        if behind:
            async with worker.catch_up_slots:
                step = await worker.spark.run(
                    f"catch up {plan.id}", functools.partial(catch_up, worker.settings, standing)
                )
        else:
            worker.lane.join(plan, cursor)
            step = await worker.lane.ride(standing)
        if isinstance(step, SeawayError):
            raise step
        await journal.record(step)
        attempt.reporter.step(step)
        cursor, behind = step.cursor, step.behind
        stored_at = time.monotonic() if step.stored else stored_at


def _present_boundary(settings: Settings, source_id: str) -> Cursor:
    """The cache's end, or the commit of the transaction that is arriving now."""
    with CacheReader(settings, source_id) as cache:
        stored, heard = cache.last(), time.monotonic()
        if stored is None:
            raise LogLost("The cache was emptied.")
        while not stored.frame.at_boundary:
            for stored in cache.after(stored.offset):  # noqa: B020
                heard = time.monotonic()
                if stored.frame.at_boundary:
                    break
            if time.monotonic() - heard > _BOUNDARY_TIMEOUT_S:
                raise Transient("The cache ends inside a transaction.", "Check that the capture service is up.")
        return stored.cursor()
