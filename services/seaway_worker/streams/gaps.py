"""What a stream does when the cache no longer has its next changes, or its target has gone back in time."""

import asyncio
import contextlib
from collections.abc import Set
from typing import NoReturn

from seaway.cache.frames import CacheGap
from seaway.connectors.protocols import LogLost
from seaway.errors import SeawayError, TableFault, Transient
from seaway.model.base import Problem
from seaway.model.messages import PinGrant
from seaway.model.progress import Cursor, Phase, TableState
from seaway.model.public import EventType
from seaway.planner.binding import Target
from seaway_worker.context import Attempt
from seaway_worker.journal import Journal

WITHOUT_PLACE = (Phase.WAITING, Phase.PAUSED, Phase.STALE)
_LOOK_AT_TARGET_EVERY_S = 60
_LOOKS_PER_GRACE, _SHORTEST_REST_S = 10, 2


async def give_up_what_is_lost(attempt: Attempt, topic_id: str, gap: CacheGap | None, just_copied: Set[str]) -> None:
    """Only what the cap took is copied again unasked. Any other gap has a cause that someone should see."""
    journal, targets = attempt.journals[0], attempt.binding.targets[0]
    grant = await attempt.worker.checkpoints.hold(attempt.binding.plan, journal.writer, topic_id)
    assert journal.cursor
    is_all_lost = journal.cursor.offset < grant.lost_before
    lost = [
        table_id
        for table_id, state in journal.tables.items()
        if state.phase not in WITHOUT_PLACE
        and (is_all_lost or (state.cursor or journal.cursor).offset < grant.lost_before)
    ]
    if gap and not lost and not all(state.phase in WITHOUT_PLACE for state in journal.tables.values()):
        raise _explained(gap, journal.cursor, grant, attempt.worker.settings.cache_grace_s)
    states = {t: await _after_loss(attempt, targets[t], journal.tables[t], t in just_copied) for t in lost}
    if states:
        await journal.save_tables(states)
    note = "{} is copied again, because the cache's cap removed changes that it had not applied."
    stale = [targets[t].table.full_name for t, state in states.items() if state.phase is Phase.STALE]
    attempt.reporter.say(EventType.NOTE, list(map(note.format, stale)))


def check_first_start(start: Cursor, grant: PinGrant) -> None:
    """For a stream that does not copy first, and whose target says that it has never run."""
    if grant.manifest and grant.manifest.state.cursor and start.sequence > 0:
        raise LogLost(
            "The target has lost the job's position, as after a restore from a backup that is older than the job, "
            "and the cache no longer holds the job's first changes."
        )


async def watch_target(journal: Journal, grace_s: float) -> NoReturn:
    """A write would notice a restored target, but a quiet stream may not write before the grace window is over."""
    rest_s = min(max(grace_s / _LOOKS_PER_GRACE, _SHORTEST_REST_S), _LOOK_AT_TARGET_EVERY_S)
    while True:
        await asyncio.sleep(rest_s if grace_s else _LOOK_AT_TARGET_EVERY_S)
        has_gone_back = False
        with contextlib.suppress(SeawayError):  # A target that is down does not trouble a stream with nothing to write.
            has_gone_back = await journal.has_gone_back()
        if has_gone_back:
            raise gone_back()


def gone_back() -> Transient:
    return Transient("The target has gone back to an earlier position, so the job goes on from there.")


def _explained(gap: CacheGap, cursor: Cursor, grant: PinGrant, grace_s: float) -> LogLost:
    known = grant.manifest and grant.manifest.state.cursor
    if not known or known.offset <= cursor.offset:
        return gap
    return LogLost(
        f"{gap.cause} The target has gone back there from {known.position}, as after a restore from a backup. "
        f"Applied changes are kept for cache_grace_s ({grace_s:g} s), or for less at the cache's cap.",
        "Restore a newer backup and run `seaway resume`, or run `seaway resync` on the job to copy its tables again.",
    )


async def _after_loss(attempt: Attempt, target: Target, state: TableState, is_just_copied: bool) -> TableState:
    journal, name = attempt.journals[0], target.table.full_name
    if is_just_copied:  # Another copy would end the same way.
        cause = f"{name} is paused, because the source wrote more than the cache's cap before its copy had caught up."
        return state.paused(Problem(cause=cause, fix="Raise the setting cache_max_bytes, then run `seaway resync`."))
    with contextlib.suppress(TableFault):  # The new copy meets it again.
        traits = await journal.call(attempt.binding.sinks[0].prepare, journal.writer, target.table, state.generation)
        if not traits.emptiable:
            cause = f"{name} is paused, because the cache's cap removed changes that it had not applied."
            fix = "Seaway cannot empty its target. Remove its rows there, and run `seaway resync` on the job."
            return state.paused(Problem(cause=cause, fix=fix))
    return state.stale()
