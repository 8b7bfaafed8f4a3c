"""Verifies a pipeline's tables: tasks scan their parts, and the driver looks again at the rows that they name."""

import asyncio
import functools
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from seaway.errors import SeawayError
from seaway.verify.scanning import Part, Scan
from seaway_worker.errands.scanning import bundles, scan_parts
from seaway_worker.errands.scene import Place, Scene
from seaway_worker.errands.table_check import TableCheck

_ATTEMPTS = 5
_RECHECKS_AT_ONCE = 4
_SCHEMA_POLLS, _SCHEMA_POLL_S = 60, 0.5

T = TypeVar("T")
Work = list[tuple[TableCheck, Part]]


async def verify_tables(scene: Scene) -> None:
    settled: set[tuple[int, str]] = set()
    for _ in range(_ATTEMPTS):
        await scene.drain()
        places = {place.key: place for place in scene.places()}
        scene.findings = {key: finding for key, finding in scene.findings.items() if key in places}
        checks = [TableCheck(scene, place) for key, place in places.items() if key not in settled]
        await _run(scene, checks)
        recopied = [c for c in checks if c.wants_new_copy and not c.is_over and c.place.key[1] not in scene.put_right]
        for check in checks:
            _record(scene, check, check in recopied)
        settled |= {check.place.key for check in checks if not check.is_void and check not in recopied}
        if settled.issuperset(places):
            return
        if recopied and (stream := scene.stream):
            async with stream.held():  # All at once, because the first new copy starts the errand over.
                await stream.store({c.place.key[1]: stream.states[c.place.key[1]].stale() for c in recopied})
        await _await_schemas(scene, [check.place.key for check in checks if check.is_void])


async def _run(scene: Scene, checks: list[TableCheck]) -> None:
    limit, work = scene.worker.settings.copy_tasks, []
    width = min(scene.binding.plan.parallelism or limit, limit)

    async def plan(check: TableCheck) -> None:
        work.extend([(check, part) for part in await check.plan()])

    await _each(checks, plan, width)
    await _each(bundles(work, width), functools.partial(_scan, scene), width)


async def _scan(scene: Scene, bundle: Work) -> None:
    worker = scene.worker
    while bundle := [(check, part) for check, part in bundle if not check.is_over]:
        plan, work = bundle[0][0].place.binding.plan, [(check.place.key, part) for check, part in bundle]
        async with worker.copy_slots.take(plan.job_id):
            task = functools.partial(scan_parts, worker.settings, plan, scene.epoch, work)
            scans = await worker.spark.run(f"verify {plan.id}", task)
        done, bundle = list(zip(bundle, scans, strict=False)), bundle[len(scans) :]
        await _each(done, functools.partial(_take, bundle), _RECHECKS_AT_ONCE)


async def _take(left: Work, done: tuple[tuple[TableCheck, Part], Scan | SeawayError]) -> None:
    (check, part), scan = done
    left.extend([(check, rest) for rest in await check.take(part, scan)])


def _record(scene: Scene, check: TableCheck, is_recopied: bool) -> None:
    """What was put right before the errand started over counts as found and repaired."""
    finding, table_id = check.finding, check.place.key[1]
    if scene.stream and (earlier := scene.put_right.get(table_id)) and finding.is_right:
        counts = ("missing", "surplus", "different", "repaired")
        finding = finding.but(**{name: getattr(finding, name) + getattr(earlier, name) for name in counts})
        finding = finding.but(examples=earlier.examples)
    if is_recopied or (finding.repaired and finding.is_right):
        scene.put_right[table_id] = finding.but(repaired=finding.missing + finding.surplus + finding.different)
    scene.findings[check.place.key] = finding
    scene.notes += check.notes()


async def _await_schemas(scene: Scene, keys: list[tuple[int, str]]) -> None:
    """The stream finds some changes only by looking at the source's catalog now and then."""
    for _ in range(_SCHEMA_POLLS if scene.stream else 0):
        await scene.drain()
        places = [place for place in scene.places() if place.key in keys and not scene.why_paused(place)]
        if not await to_thread(any, map(Place.source_has_changed, places)):
            return
        await asyncio.sleep(_SCHEMA_POLL_S)


async def _each(items: Iterable[T], work: Callable[[T], Awaitable[None]], width: int) -> None:
    """So many at a time. The first error ends the others."""
    left = iter(items)

    async def take_turns() -> None:
        for item in left:
            await work(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(width):
                group.create_task(take_turns())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
