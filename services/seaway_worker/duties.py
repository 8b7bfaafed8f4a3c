"""Runs a worker's assignments. A unit's next one ends its last, and starts when that has stopped."""

import asyncio

from seaway.model.plans import Action, PipelinePlan
from seaway.plugins.cache import plugin_cache
from seaway_worker.context import Worker
from seaway_worker.pipeline import carry_out
from seaway_worker.reporter import Reporter
from seaway_worker.throttle import Throttle


class Duties:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._under_way: dict[str, Reporter] = {}

    def assign(self, unit: str, plan: PipelinePlan | None, epoch: int) -> None:
        epoch += plan.epoch_base if plan else 0
        reporter = self._under_way.get(unit)
        if plan and reporter and _changes_only_limit(reporter.plan, plan):
            # The old epoch stays good, since nothing claims the target under the new one.
            self._worker.throttles.by_pipeline[plan.id].change(plan.read_limit)
            reporter.go_on_as(plan)
            return
        self._under_way.pop(unit, None)
        if previous := self._tasks.get(unit):
            previous.cancel()
        task = self._tasks[unit] = asyncio.create_task(self._succeed(previous, unit, plan, epoch))
        task.add_done_callback(lambda _: self._tasks.pop(unit) if self._tasks.get(unit) is task else None)

    async def _succeed(
        self, previous: asyncio.Task[None] | None, unit: str, plan: PipelinePlan | None, epoch: int
    ) -> None:
        if previous:
            await asyncio.wait([previous])
        if plan:
            throttles, throttle = self._worker.throttles.by_pipeline, Throttle(plan.read_limit)
            reporter = self._under_way[unit] = Reporter(self._worker.publisher, plan, epoch)
            throttles[plan.id] = throttle
            try:
                with plugin_cache.holding():
                    await carry_out(self._worker, plan, epoch, reporter)
            finally:
                if self._under_way.get(unit) is reporter:
                    del self._under_way[unit]
                if throttles.get(plan.id) is throttle:
                    del throttles[plan.id]


def _changes_only_limit(old: PipelinePlan, new: PipelinePlan) -> bool:
    is_next = new.action is Action.RUN and new.revision == old.revision + 1 and new.read_limit != old.read_limit
    return is_next and new == old.but(revision=new.revision, read_limit=new.read_limit)
