"""A feed's pipeline on the driver. Each target keeps its position in each source table in its state's `cuts`."""

import asyncio
import functools
import logging
import uuid
from asyncio import to_thread
from dataclasses import replace
from typing import NoReturn

from seaway.connectors.feeds import AcknowledgedSource, FeedSource
from seaway.errors import BadInput, NeedsOperator, SeawayError, TableFault
from seaway.jobs.newcomers import bind_what_fits
from seaway.model.base import Problem
from seaway.model.evolution import SchemaChange
from seaway.model.progress import FEED, Cursor, Phase, TableState
from seaway.model.public import EventType
from seaway.model.tables import TableSchema
from seaway.planner.binding import Target
from seaway.planner.evolution import evolve, with_origins
from seaway_worker.context import Attempt
from seaway_worker.feeds.task import Fed, Refused, Serving, feed_sink
from seaway_worker.journal import ManifestJournal
from seaway_worker.rejoining import check_saved_checkpoints

_PORTIONS_PER_STEP = 64
_BYTES_PER_STEP = 128 << 20
_log = logging.getLogger(__name__)


async def feed(attempt: Attempt) -> NoReturn:
    if attempt.binding.plan.unproven:
        await check_saved_checkpoints(attempt)
    try:
        with attempt.worker.checkpoints.flushes_of(attempt.binding.plan) as flushes:
            pipeline = _Feed(attempt)
            await pipeline.open()
            await attempt.make_way()
            while True:
                flush = flushes.take()  # Only a round that begins after a flush can fulfil it.
                if not await pipeline.take_round():
                    attempt.reporter.flushed(flush)
                    await flushes.wait(pipeline.rest_s)
    except SeawayError:
        await attempt.journals[0].come_to_rest()
        raise


class _Feed:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._binding, self._journal = attempt, attempt.binding, attempt.journals[0]
        self._reporter, self._worker, source = attempt.reporter, attempt.worker, attempt.binding.sources[0]
        assert isinstance(source, FeedSource)
        self._source = source
        self.rest_s = source.poll_interval_s

    async def open(self) -> None:
        journal, plan = self._journal, self._binding.plan
        await journal.open(None)
        followed = with_origins(plan, (state.origin for state in journal.stored_tables.values()))
        # The nonce makes tasks forget what they have learnt about the target in an earlier attempt.
        followed = followed.but(nonce=uuid.uuid4().hex)
        self._binding = await to_thread(bind_what_fits, followed, self._worker.settings)
        journal.choose(self._binding.targets[0])
        self._reporter.watch(self._binding, [journal])
        if journal.cursor is None:
            await journal.start_at(Cursor(topic_id=FEED, log_id=FEED, offset=0, sequence=0, position="0/0"))
        for target in self._binding.targets[0].values():
            try:
                await self._make_live(target)
            except (TableFault, BadInput) as fault:
                await self._pause(target.table, fault)
        await self._attempt.count_dead_letters()

    async def take_round(self) -> bool:
        """Gives every table its next portion. Returns whether there is more to take at once."""
        servings = await self._ask_source()
        has_more, was_fed = False, bool(servings)
        while servings:
            outcome = await self._run(_first_step(servings))
            if isinstance(outcome, Refused):
                await self._pause(self._binding.targets[0][outcome.target].table, outcome.fault)
                servings = [serving for serving in servings if serving.target != outcome.target]
            else:
                has_more |= await self._record(outcome)
                servings = [s for s in servings[len(outcome.servings) :] if self._is_live(s.target)]
        if not was_fed and self._reporter.failures:
            self._reporter.progress()
        # A staged sink makes files in every step.
        is_staged = was_fed and isinstance(self._journal, ManifestJournal)
        self.rest_s = max(self._source.poll_interval_s, self._binding.plan.checkpoint_interval_s * is_staged)
        return has_more

    async def _make_live(self, target: Target) -> None:
        journal, table, state = self._journal, target.table, self._journal.tables[target.table.id]
        if state.phase is Phase.PAUSED and state.cuts:  # It has missed nothing, so it just tries again.
            await journal.save_table(table, state.but(phase=Phase.LIVE, problem=None))
        elif state.phase is not Phase.LIVE:
            origins = {flow.origin.id: flow.origin for flow in target.flows}
            anew = state.generation > 1
            cuts = {key: await to_thread(self._source.first_position, origin, anew) for key, origin in origins.items()}
            await journal.call(self._binding.sinks[0].prepare, journal.writer, table, state.generation)
            fresh = TableState(
                generation=state.generation, phase=Phase.COPYING, load_id=uuid.uuid4().hex, recipe=target.recipe
            )
            await journal.begin_load(table, fresh, [])
            await journal.finish_load(table, fresh.but(phase=Phase.LIVE, cuts=cuts))

    async def _ask_source(self) -> list[Serving]:
        servings: list[Serving] = []
        for table_id, target in self._binding.targets[0].items():
            if self._is_live(table_id):
                try:
                    servings += await to_thread(self._servings, target, self._journal.tables[table_id])
                except (TableFault, BadInput) as fault:
                    await self._pause(target.table, fault)
        return servings

    def _servings(self, target: Target, state: TableState) -> list[Serving]:
        origins = {flow.origin.id: flow.origin for flow in target.flows}
        found = {key: self._source.portion_after(origin, state.cuts[key]) for key, origin in origins.items()}
        portions = [(place, found[flow.origin.id]) for place, flow in enumerate(target.flows)]
        return [Serving(target.table.id, place, portion) for place, portion in portions if portion]

    async def _run(self, servings: list[Serving]) -> Fed | Refused:
        journal, worker = self._journal, self._worker
        assert journal.cursor
        tables = {serving.target: journal.tables[serving.target] for serving in servings}
        place = self._binding.plan, journal.writer.epoch, journal.cursor
        outcome = await worker.catch_up_waves.run(
            functools.partial(feed_sink, worker.settings, *place, tables, servings)
        )
        if isinstance(outcome, SeawayError):
            raise outcome
        return outcome

    async def _record(self, fed: Fed) -> bool:
        step = fed.step
        await self._journal.record(step)
        if step.set_rows_aside:
            await self._attempt.count_dead_letters()
        self._reporter.say(EventType.NOTE, fed.notes)
        self._reporter.step(step)
        for serving in fed.servings:
            if self._is_live(serving.target):
                target = self._binding.targets[0][serving.target]
                await acknowledge(self._source, target.flows[serving.flow].origin, serving.portion.position)
                if serving.portion.change:
                    await self._follow(target, serving.portion.change)
        throttle = self._worker.throttles.by_pipeline[self._binding.plan.id]
        await asyncio.sleep(throttle.book(step.read_rows, step.read_bytes))
        return any(serving.portion.has_more or serving.portion.change for serving in fed.servings)

    async def _follow(self, target: Target, change: SchemaChange) -> None:
        """Nothing is stored before the sink has been altered: after a crash, the feed tells of the change again."""
        journal, table = self._journal, target.table
        self._reporter.schema_changed(target, change)
        try:
            evolved = await to_thread(evolve, self._binding, target, change, self._worker.settings)
            state = journal.tables[table.id].but(origin=evolved.origin, recipe=evolved.target.recipe)
            await journal.alter(evolved, state)
        except TableFault as fault:
            return await self._pause(table, fault)
        del journal.tables[table.id]
        journal.tables[evolved.target.table.id] = state
        self._binding = replace(evolved.binding, plan=evolved.binding.plan.but(nonce=uuid.uuid4().hex))
        return self._reporter.watch(self._binding, [journal])

    async def _pause(self, table: TableSchema, fault: SeawayError) -> None:
        """With no table left, the pipeline fails, so that `seaway resume` tries again."""
        journal = self._journal
        await journal.save_table(table, journal.tables[table.id].paused(Problem(cause=fault.cause, fix=fault.fix)))
        self._reporter.progress()
        if all(state.phase is Phase.PAUSED for state in journal.tables.values()):
            raise NeedsOperator(fault.cause, fault.fix)

    def _is_live(self, table_id: str) -> bool:
        return table_id in self._journal.tables and self._journal.tables[table_id].phase is Phase.LIVE


async def acknowledge(source: object, table: TableSchema, position: str) -> None:
    """The sink has the truth, so a failure here loses nothing."""
    if hasattr(source, "acknowledge") and isinstance(source, AcknowledgedSource):
        try:
            await to_thread(source.acknowledge, table, position)
        except SeawayError as error:
            _log.warning("The source of %s was not told how far it is read. %s", table.full_name, error)


def _first_step(servings: list[Serving]) -> list[Serving]:
    """A target's servings stay together, since its flows may share a position."""
    size_bytes = 0
    for count, serving in enumerate(servings):
        is_full = count >= _PORTIONS_PER_STEP or size_bytes >= _BYTES_PER_STEP
        if is_full and serving.target != servings[count - 1].target:
            return servings[:count]
        size_bytes += sum(split.estimated_bytes for split in serving.portion.splits)
    return servings
