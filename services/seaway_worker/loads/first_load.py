"""Copies the tables that are not loaded yet, under one snapshot of each source."""

import asyncio
import contextlib
from asyncio import to_thread
from collections import Counter, deque

from seaway.connectors.protocols import LogSource, Snapshot, SnapshotWithHorizon
from seaway.errors import SeawayError, TableFault, Transient
from seaway.model.base import Problem
from seaway.model.plans import ReadLimit
from seaway.model.progress import Cursor, Phase
from seaway.model.public import EventType
from seaway.model.tables import TableSchema
from seaway.planner.binding import Target
from seaway.planner.evolution import after_fault
from seaway_worker.context import Attempt
from seaway_worker.loads.copying import Copied, Delivered, Delivery, Piece
from seaway_worker.loads.dispatch import Dispatch
from seaway_worker.loads.load_plan import LoadPlan
from seaway_worker.loads.shared_reads import Order, SharedReads

_MANY_ROWS = 100_000
_WRITERS_POLL_S = 0.1
_WRITERS_NOTICE_AFTER_S = 5


async def load_tables(attempt: Attempt, start: Cursor | None = None) -> None:
    """In a stream, their log is to be replayed from `start`."""
    binding = attempt.binding
    # A stream's paused table has missed changes and waits for a resync. A batch just tries it again.
    due = (Phase.WAITING, Phase.COPYING) if binding.plan.source_id else (Phase.WAITING, Phase.COPYING, Phase.PAUSED)
    targets = [
        (sink, target)
        for sink, journal in enumerate(attempt.journals)
        for target in binding.targets[sink].values()
        if journal.tables[target.table.id].phase in due
    ]
    flows = [flow for _, target in targets for flow in target.flows]
    if flows and isinstance(log := binding.sources[0], LogSource):
        await outwait_writers(attempt, log, [flow.origin for flow in flows], "The copy")
    is_large = sum(flow.origin.estimated_rows for flow in flows) > _MANY_ROWS or binding.plan.read_limit != ReadLimit()
    if is_large:
        await attempt.make_way()
    async with contextlib.AsyncExitStack() as cleanup:
        snapshots, reads = {}, {}
        for place in sorted({flow.source for flow in flows}):
            tables = {flow.origin.id for flow in flows if flow.source == place}
            taking = attempt.worker.snapshots.take(binding.plan, binding.sources[place], tables, is_large)
            snapshots[place], reads[place] = await cleanup.enter_async_context(taking)
        await _FirstLoad(attempt, snapshots, reads.get(0) or SharedReads(), start).run(targets)
    await attempt.count_dead_letters()


async def outwait_writers(attempt: Attempt, source: LogSource, tables: list[TableSchema], who: str) -> None:
    """What they write may be missing from both the cache after the cursor and a snapshot taken now."""
    writers, waited_s = await to_thread(source.writers, tables), 0.0
    while writers := writers and writers & await to_thread(source.writers, tables):
        await attempt.make_way()
        await asyncio.sleep(_WRITERS_POLL_S)
        waited_s += _WRITERS_POLL_S
        if waited_s > _WRITERS_NOTICE_AFTER_S:
            cause = f"{who} waits for transactions that were already writing to its tables."
            attempt.reporter.setback(Problem(cause=cause, fix="Wait, or end the oldest one on the source."))


class _FirstLoad:
    def __init__(
        self, attempt: Attempt, snapshots: dict[int, Snapshot], reads: SharedReads, start: Cursor | None
    ) -> None:
        self._attempt, self._binding, self._journals = attempt, attempt.binding, attempt.journals
        self._snapshots = snapshots
        tokens, first = {place: snapshot.token for place, snapshot in snapshots.items()}, attempt.journals[0]
        self._start, self._dispatch = start, Dispatch(attempt, first.writer.epoch, tokens, start, reads)
        self._left: Counter[tuple[int, str]] = Counter()
        self._error: SeawayError | None = None

    async def run(self, targets: list[tuple[int, Target]]) -> None:
        plan = LoadPlan(self._attempt, self._snapshots, self._start)
        for sink, target in targets:
            try:
                self._left[sink, target.table.id] = await plan.add(sink, target)
                if not self._left[sink, target.table.id]:
                    await self._finish(sink, target.table)
            except TableFault as fault:
                await self._pause(sink, target.table, fault)
        self._attempt.reporter.send_soon()  # Not progress: every attempt gets this far.
        bundles, width = await self._dispatch.plan(plan.pieces)
        async with asyncio.TaskGroup() as wave:
            for _ in range(min(width, len(bundles))):
                wave.create_task(self._copy_bundles(bundles))
        if self._error:
            await self._dispatch.come_to_rest()
            raise self._error

    async def _copy_bundles(self, bundles: deque[list[Order]]) -> None:
        """After an error, bundles that are under way still finish: what they copy is kept."""
        try:
            while bundles and not self._error:
                await self._take_all(await self._dispatch.copy(bundles.popleft(), self._is_wanted))
        except SeawayError as error:
            self._error = self._error or error

    async def _take_all(self, copied: list[tuple[Piece, Copied]]) -> None:
        reporter, touched = self._attempt.reporter, {}
        for piece, outcome in copied:
            reporter.say(EventType.NOTE, outcome.notes)
            for delivery, result in zip(piece.deliveries, outcome.results, strict=True):
                table = delivery.flow_in(self._binding).table
                if isinstance(result, TableFault):
                    await self._pause(delivery.sink, table, result)
                elif not isinstance(result, Delivered):
                    self._error = self._error or result
                elif self._is_wanted(delivery):
                    self._note_cut(delivery, outcome.cut)
                    self._journals[delivery.sink].split_done(table, delivery.split, result.written)
                    # Sinks that share a read count it once.
                    is_first = delivery is piece.deliveries[0]
                    traffic = result.traffic if is_first else result.traffic.but(rows_read=0, bytes_read=0)
                    reporter.count(delivery.sink, table.id, traffic)
                    self._left[delivery.sink, table.id] -= 1
                    reporter.say(EventType.OUTPUT, result.written.output)
                    reporter.progress()
                    touched[delivery.sink, table.id] = table
        # Taken out at once, so that no other bundle finishes the same table.
        finished = {
            key: table for key, table in touched.items() if self._left.get(key) == 0 and not self._left.pop(key)
        }
        for (sink, _), table in finished.items():
            try:
                await self._finish(sink, table)
            except TableFault as fault:
                await self._pause(sink, table, fault)
        for sink in {sink for sink, table_id in touched if (sink, table_id) not in finished}:
            await self._journals[sink].keep_progress()

    def _note_cut(self, delivery: Delivery, cut: str | None) -> None:
        journal, origin = self._journals[delivery.sink], delivery.flow_in(self._binding).origin
        state = journal.tables[delivery.target]
        if journal.writer.follows and state.exact and not self._snapshots[0].token:
            if not cut:
                raise Transient(f"The copy of {origin.full_name} has lost its place in the log, and starts over.")
            journal.tables[delivery.target] = state.but(cuts=state.cuts | {origin.id: cut})

    async def _finish(self, sink: int, table: TableSchema) -> None:
        source, journal = self._binding.sources[0], self._journals[sink]
        state = journal.tables[table.id].but(phase=Phase.DONE)
        if isinstance(source, LogSource):
            teller = snapshot if isinstance(snapshot := self._snapshots[0], SnapshotWithHorizon) else source
            state = state.but(phase=Phase.CATCHING_UP, horizon=await to_thread(teller.horizon))
            await self._attempt.count_dead_letters()
            state = state.but(lacks_rows=state.lacks_rows or table.id in self._attempt.reporter.set_aside)
        await journal.finish_load(table, state)
        self._attempt.reporter.progress()

    async def _pause(self, sink: int, table: TableSchema, fault: TableFault) -> None:
        journal = self._journals[sink]
        await journal.save_table(table, after_fault(self._binding.plan, journal.tables[table.id], fault))
        self._attempt.reporter.progress()

    def _is_wanted(self, delivery: Delivery) -> bool:
        return self._journals[delivery.sink].tables[delivery.target].phase is Phase.COPYING
