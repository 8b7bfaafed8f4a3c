"""Readies the target to take over: drained, verified, and with its sequences advanced."""

import asyncio
import time
from asyncio import to_thread

from seaway.connectors.protocols import LogSource
from seaway.errors import NeedsOperator
from seaway.verify.counters import advance_counters
from seaway.verify.pair import Ends
from seaway_worker.errands.replay import letter_counts
from seaway_worker.errands.scene import Scene
from seaway_worker.errands.verification import verify_tables

_QUIET_S = 2


async def cut_over(scene: Scene) -> None:
    await scene.drain()
    seen, started = scene.stream.changes_seen if scene.stream else 0, time.monotonic()
    await _refuse_gaps(scene)
    await _refuse_writes(scene, seen)
    await verify_tables(scene)
    await asyncio.sleep(started + _QUIET_S - time.monotonic() if scene.stream else 0)
    await _refuse_writes(scene, seen)
    if not all(finding.is_right for finding in scene.findings.values()):
        fix = "Correct what is reported, or add --repair. Then run `seaway cutover` again."
        raise NeedsOperator("The target is not proven equal to the source, so there is no cutover.", fix)
    tables = [await to_thread(Ends, p.binding, p.sink, p.target, scene.writer(p)) for p in scene.places()]
    scene.notes += await to_thread(advance_counters, tables)
    await _refuse_writes(scene, seen)
    await _refuse_gaps(scene)


async def _refuse_gaps(scene: Scene) -> None:
    counts, places = await letter_counts(scene), scene.places()
    for problem in [*(finding.problem for finding in scene.unfollowed()), *map(scene.why_paused, places)]:
        if problem:
            raise NeedsOperator(f"There is no cutover while a table is paused. {problem.cause}", problem.fix)
    for place in places:
        if count := counts.get(place.key):
            raise NeedsOperator(
                f"There is no cutover while {place.label} has rows set aside ({count:,}).",
                "Correct them on the source or the target's columns, and run `seaway replay` on the job.",
            )


async def _refuse_writes(scene: Scene, seen: int) -> None:
    """Open transactions are asked for first, so that one which commits meanwhile shows in the log."""
    source, tables = scene.binding.sources[0], [entry.table for entry in scene.binding.plan.tables]
    writers = await to_thread(source.writers, tables) if isinstance(source, LogSource) else set()
    await scene.drain()
    is_moving = any(finding.undecided for finding in scene.findings.values())
    if writers or is_moving or (scene.stream and scene.stream.changes_seen != seen):
        raise NeedsOperator(
            "The source is still being written, so there is no cutover.",
            "Stop all that writes to the job's tables, end its open transactions, and run `seaway cutover` again.",
        )
