"""Looks tables up through the worker's catalog cache. Waiting for it takes no thread."""

import asyncio

from seaway.connectors.protocols import CataloguedSource, LogSource, ReadingSource
from seaway.connectors.registry import open_source
from seaway.jobs.patterns import TableIndex
from seaway.jobs.preflight import refusing
from seaway.model.plans import PipelinePlan, TablePlan
from seaway_worker.context import Worker


async def discover(worker: Worker, source: LogSource) -> TableIndex:
    if isinstance(source, CataloguedSource):
        return await asyncio.wrap_future(worker.catalog.tables(source))
    return TableIndex(await asyncio.to_thread(source.discover))


async def look_up(worker: Worker, plan: PipelinePlan) -> tuple[TablePlan, ...]:
    entries: list[TablePlan] = []
    with refusing():
        for place, connector in enumerate(plan.sources):
            source = await asyncio.to_thread(open_source, connector, worker.settings)
            if isinstance(source, ReadingSource):
                known = await asyncio.wrap_future(worker.catalog.tables(source))
                tables = await asyncio.to_thread(source.tables_among, known)
            else:
                tables = await asyncio.to_thread(source.tables)
            entries += (TablePlan(table=table, source=place) for table in tables)
    return tuple(entries)
