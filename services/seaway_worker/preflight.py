"""A pipeline's lookup and check. A plug-in's run in a task, where a crash cannot take the worker along."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from typing import TypeVar

from seaway.connectors.protocols import CataloguedSource, LogSource, NeedsEngine, ReadingSource
from seaway.connectors.registry import open_source
from seaway.errors import BadInput, SeawayError, Transient
from seaway.jobs import preflight
from seaway.jobs.own_plugins import foreign_plugins
from seaway.jobs.patterns import TableIndex
from seaway.model.plans import Connector, PipelinePlan, TablePlan
from seaway.model.tables import TableSchema
from seaway.planner.binding import bind
from seaway.planner.graph import Graph
from seaway.plugins.cache import plugin_cache
from seaway.settings import Settings
from seaway_worker.context import Worker
from seaway_worker.engine.shared_paths import local_paths, require_shared
from seaway_worker.tasks import as_result

T = TypeVar("T")
_Work = Callable[[PipelinePlan, Settings], T]


async def discover(worker: Worker, source: LogSource) -> TableIndex:
    """Through the worker's catalog cache, for which a wait takes no thread."""
    if isinstance(source, CataloguedSource):
        return await asyncio.wrap_future(worker.catalog.tables(source))
    return TableIndex(await asyncio.to_thread(source.discover))


async def look_up(worker: Worker, plan: PipelinePlan) -> tuple[TablePlan, ...]:
    if (found := await _apart(worker, plan, Graph(plan.sources, (), ()), preflight.look_up)) is not None:
        return found
    with preflight.refusing():
        return preflight.entries_for([await _tables_of(worker, connector) for connector in plan.sources])


async def _tables_of(worker: Worker, connector: Connector) -> Sequence[TableSchema]:
    source = await asyncio.to_thread(open_source, connector, worker.settings)
    if isinstance(source, ReadingSource):
        return await asyncio.to_thread(source.tables_among, await asyncio.wrap_future(worker.catalog.tables(source)))
    return await asyncio.to_thread(source.tables)


async def check(worker: Worker, plan: PipelinePlan) -> tuple[str, ...]:
    """Returns notes for the user."""
    notes = await _apart(worker, plan, Graph(plan.sources, plan.transforms, plan.sinks), _check)
    notes = await asyncio.to_thread(_check, plan, worker.settings) if notes is None else notes
    if not worker.spark.is_cluster:
        return notes
    if await asyncio.to_thread(local_paths, plan, worker.settings):
        refusal = await worker.copy_waves.run(functools.partial(as_result, require_shared, plan, worker.settings))
        if refusal:
            raise refusal
    return notes


def _check(plan: PipelinePlan, settings: Settings) -> tuple[str, ...]:
    binding = bind(plan, settings)
    preflight.check_pipeline(binding)
    return binding.notes


async def _apart(worker: Worker, plan: PipelinePlan, involved: Graph, work: _Work[T]) -> T | None:
    """None if the driver is to do it."""
    if not (plugins := foreign_plugins(involved)):
        return None
    try:
        found = await worker.copy_waves.run(functools.partial(as_result, _in_task, work, plan, worker.settings))
    except Transient:
        names = " or ".join(connector.plugin for _, connector in plugins)
        raise BadInput(f"The process that ran the plug-in {names} has ended.", "See the worker's log.") from None
    if isinstance(found, SeawayError):
        raise found
    return found


def _in_task(work: _Work[T], plan: PipelinePlan, settings: Settings) -> T | None:
    try:
        with plugin_cache.holding():
            require_shared(plan, settings)
            return work(plan, settings)
    except NeedsEngine:
        return None
