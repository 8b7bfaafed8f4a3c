"""A streaming pipeline's life: where in the cache it starts, and what runs side by side from there."""

import asyncio
import time
from asyncio import to_thread
from collections.abc import Awaitable, Set
from dataclasses import replace
from typing import NoReturn

from seaway.bus.topics import cache_topic
from seaway.cache.frames import CacheGap
from seaway.connectors.protocols import LogLost, LogSource
from seaway.errors import NeedsOperator, SeawayError, Transient
from seaway.jobs.newcomers import bind_what_fits
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Cursor, Phase, PipelineState, TableState
from seaway.planner.binding import Target
from seaway.planner.evolution import with_origins
from seaway.settings import Settings
from seaway_worker.context import Attempt
from seaway_worker.rejoining import leave_lost_cache
from seaway_worker.streams.altering import alter_tables
from seaway_worker.streams.gaps import WITHOUT_PLACE, check_first_start, give_up_what_is_lost, gone_back, watch_target
from seaway_worker.streams.scout import Scout
from seaway_worker.streams.stream import Stream
from seaway_worker.tasks import cache_of

_BOUNDARY_TIMEOUT_S = 10
_TRIM_S = 0.1


async def follow(attempt: Attempt) -> None:
    """Returns only for a source that stops at some position."""
    gap: CacheGap | None = None
    just_copied: Set[str] = set()
    while True:
        stream = Stream(await _opened(attempt, gap, just_copied))
        scout = Scout(stream, attempt.binding.plan.edition)
        try:
            return await _side_by_side(
                _report_flushes(stream, scout) if stream.source.stops_at is None else _reach_stop(stream, scout),
                stream.load(),
                stream.keep_up(),
                alter_tables(stream),
                scout.keep_watch(),
                watch_target(stream.journal, attempt.worker.settings.cache_grace_s),
                _do_errand(stream),
            )
        except (Transient, CacheGap) as error:
            await stream.journal.come_to_rest()
            if isinstance(error, Transient):
                raise
            gap, just_copied = error, stream.just_copied


async def _opened(attempt: Attempt, gap: CacheGap | None, just_copied: Set[str]) -> Attempt:
    """`gap` has ended the last stream."""
    worker, plan, journal = attempt.worker, attempt.binding.plan, attempt.journals[0]
    assert plan.source_id
    topic = cache_topic(worker.settings, plan.source_id).name
    topic_id = await to_thread(worker.admin.topic_id, topic)
    try:
        await journal.open(topic_id)
    except SeawayError:
        if topic_id and not attempt.reporter.failures:  # A cache without a pin would have no cap.
            worker.checkpoints.hold_soon(plan, journal.writer, topic_id, None)
        raise
    followed = with_origins(plan, (state.origin for state in journal.stored_tables.values()))
    if followed.edition != plan.edition:
        attempt = replace(attempt, binding=await to_thread(bind_what_fits, followed, worker.settings))
        journal.choose(attempt.binding.targets[0])
    await _retire_outdated(attempt)
    attempt.reporter.watch(attempt.binding, attempt.journals)
    if topic_id is None:
        raise LogLost(f"The cache {topic} was deleted, and with it changes may be lost.")
    if is_cut_off := plan.unproven and journal.cursor and journal.cursor.topic_id != topic_id:
        await leave_lost_cache(attempt)
    # A copy would find its gap only at its end.
    is_copying = any(state.phase in (Phase.WAITING, Phase.COPYING) for state in journal.tables.values())
    if journal.cursor and journal.cursor.topic_id == topic_id and (gap or is_copying):
        await give_up_what_is_lost(attempt, topic_id, gap, just_copied)
    if is_cut_off or journal.cursor is None or all(state.phase in WITHOUT_PLACE for state in journal.tables.values()):
        await _start_anew(attempt, topic_id)
    elif journal.cursor.topic_id != topic_id:
        raise LogLost(f"The cache {topic} was deleted and created anew, so changes are missing.")
    elif oldest := PipelineState(cursor=journal.cursor, tables=journal.tables).oldest_cursor:
        worker.checkpoints.hold_soon(plan, journal.writer, topic_id, oldest.offset)  # Back, for a restored target.
    return attempt


async def _start_anew(attempt: Attempt, topic_id: str) -> None:
    worker, plan, journal = attempt.worker, attempt.binding.plan, attempt.journals[0]
    source, is_first = attempt.binding.sources[0], all(entry.generation == 1 for entry in plan.tables)
    from_start = isinstance(source, LogSource) and not source.copies_first and is_first
    while True:
        start = await to_thread(_start, worker.settings, plan, topic_id, from_start)
        grant = await worker.checkpoints.hold(plan, journal.writer, topic_id, start.offset)
        if grant.kept_from <= start.offset:
            break
        await asyncio.sleep(_TRIM_S)
    if from_start and journal.cursor is None:
        check_first_start(start, grant)
    await journal.start_at(start)


async def _retire_outdated(attempt: Attempt) -> None:
    """Stored before the cursor moves, so that a table which misses changes can never be taken for current."""
    journal, targets = attempt.journals[0], attempt.binding.targets[0]
    asked = {entry.identity for entry in attempt.binding.plan.tables if entry.outdated}
    alterations = {entry.identity: entry.alterations for entry in attempt.binding.plan.tables}
    outdated = {table_id: state for table_id, state in journal.stored_tables.items() if table_id not in targets}
    for table_id, state in journal.tables.items():
        target = targets[table_id]
        if (
            state.recipe not in ("", target.recipe)
            or any(flow.identity in asked for flow in target.flows)
            or (state.phase not in WITHOUT_PLACE and _has_older_schema(target, state, alterations))
        ):
            outdated[table_id] = state
    if stale := {table_id: state.stale() for table_id, state in outdated.items() if state.phase is not Phase.STALE}:
        await journal.save_tables(stale)


def _has_older_schema(target: Target, state: TableState, alterations: dict[str, int]) -> bool:
    """As in a backup from before a change. Nothing has kept the schema by which the log up to that could be read."""
    if state.phase in WITHOUT_PLACE or len(target.flows) > 1:
        return False
    return alterations[target.flows[0].identity] > (state.origin.alterations if state.origin else 0)


async def _side_by_side(main: Awaitable[None], *others: Awaitable[None]) -> None:
    """Until `main` ends, or any fails."""
    tasks = [asyncio.ensure_future(work) for work in (main, *others)]
    try:
        for ended in asyncio.as_completed(tasks):
            await ended
            if tasks[0].done():
                return tasks[0].result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _report_flushes(stream: Stream, scout: Scout) -> NoReturn:
    """A flush is done once every table has passed it, also one that only the catalog knows of so far."""
    reported = 0
    while True:
        await stream.until(lambda: stream.flush > reported and stream.is_settled and scout.is_content)
        flush = stream.flush
        if await stream.journal.has_gone_back():
            raise gone_back()
        stream.attempt.reporter.flushed(reported := flush)


async def _reach_stop(stream: Stream, scout: Scout) -> None:
    def has_arrived() -> bool:
        stop = stream.source.stops_at
        return not stop or stream.source.has_reached(stream.cursor.position, stop)

    await stream.until(lambda: stream.is_settled and scout.is_content and has_arrived())
    async with stream.held():
        problems = [state.problem for state in stream.states.values()] + [e.problem for e in stream.binding.plan.tables]
        if problem := next(filter(None, problems), None):
            raise NeedsOperator(problem.cause, problem.fix)


async def _do_errand(stream: Stream) -> None:
    if errand := stream.binding.plan.errand:
        from seaway_worker.errands import run_errand

        await stream.until(lambda: stream.is_settled and not stream.has_stale_tables)
        status = await run_errand(stream.attempt.worker, errand, stream.binding, stream)
        if not stream.has_stale_tables:  # Otherwise the plan's next revision starts it over.
            stream.attempt.reporter.errand_done(status)


def _start(settings: Settings, plan: PipelinePlan, topic_id: str, from_start: bool) -> Cursor:
    """The cache's start or end, or the commit of the transaction that is arriving now."""
    with cache_of(settings, plan, topic_id) as cache:
        if from_start and (first := next(cache.after(-1), None)) and first.frame.previous is None:
            return first.cursor()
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
