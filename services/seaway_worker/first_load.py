"""Copies the tables that are not loaded yet, under one snapshot of each source, as waves of Spark tasks."""

import asyncio
import contextlib
import functools
from asyncio import to_thread
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace

from seaway.connectors.protocols import EngineSource, LogSource, Snapshot, Written
from seaway.errors import SeawayError, TableFault, Transient
from seaway.model.base import Problem
from seaway.model.progress import Cursor, Phase
from seaway.model.public import EventType
from seaway.model.tables import TableSchema
from seaway.planner.binding import Target
from seaway.planner.evolution import after_fault
from seaway_worker.context import Attempt
from seaway_worker.copying import Copied, Copy, Delivery, Piece, copy_pieces
from seaway_worker.load_plan import LoadPlan

_BUNDLE_BYTES = 64 << 20
_BUNDLE_SPLITS = 32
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
        await _outwait_writers(attempt, log, [flow.origin for flow in flows])
    async with contextlib.AsyncExitStack() as cleanup:
        snapshots = {}
        for place in sorted({flow.source for flow in flows}):
            snapshots[place] = await to_thread(binding.sources[place].snapshot)
            cleanup.push_async_callback(to_thread, snapshots[place].close)
        await _FirstLoad(attempt, snapshots, start).run(targets)
    await attempt.count_dead_letters()


async def _outwait_writers(attempt: Attempt, source: LogSource, tables: list[TableSchema]) -> None:
    """What they write may be missing from both the cache after the cursor and a snapshot taken now."""
    writers, waited_s = await to_thread(source.writers, tables), 0.0
    while writers := writers and writers & await to_thread(source.writers, tables):
        await asyncio.sleep(_WRITERS_POLL_S)
        waited_s += _WRITERS_POLL_S
        if waited_s > _WRITERS_NOTICE_AFTER_S:
            cause = "The copy waits for transactions that were already writing to its tables."
            attempt.reporter.setback(Problem(cause=cause, fix="Wait, or end the oldest one on the source."))


class _FirstLoad:
    def __init__(self, attempt: Attempt, snapshots: dict[int, Snapshot], start: Cursor | None) -> None:
        self._attempt, self._binding, self._journals = attempt, attempt.binding, attempt.journals
        self._snapshots = snapshots
        tokens, first = {place: snapshot.token for place, snapshot in snapshots.items()}, attempt.journals[0]
        self._copy = Copy(attempt.binding.plan, first.writer.epoch, tokens, start)
        self._left: Counter[tuple[int, str]] = Counter()
        self._error: SeawayError | None = None

    async def run(self, targets: list[tuple[int, Target]]) -> None:
        plan = LoadPlan(self._attempt, self._snapshots, self._copy.start)
        for sink, target in targets:
            try:
                self._left[sink, target.table.id] = await plan.add(sink, target)
                if not self._left[sink, target.table.id]:
                    await self._finish(sink, target.table)
            except TableFault as fault:
                await self._pause(sink, target.table, fault)
        self._attempt.reporter.progress()
        limit = self._attempt.worker.settings.copy_tasks
        width = min(self._binding.plan.parallelism or limit, limit)
        alone = [piece for piece in plan.pieces if self._engine_source(piece)]
        bundles = deque(_bundles([piece for piece in plan.pieces if not self._engine_source(piece)], width))
        bundles += ([piece] for piece in alone)
        async with asyncio.TaskGroup() as wave:
            for _ in range(width):
                wave.create_task(self._copy_bundles(bundles))
        if self._error:
            raise self._error

    async def _copy_bundles(self, bundles: deque[list[Piece]]) -> None:
        """After an error, bundles that are under way still finish: what they copy is kept."""
        try:
            while bundles and not self._error:
                wanted = (
                    replace(p, deliveries=[d for d in p.deliveries if self._is_wanted(d)]) for p in bundles.popleft()
                )
                if bundle := [piece for piece in wanted if piece.deliveries]:
                    worker = self._attempt.worker
                    meter = worker.throttles.meter(self._binding.plan.id)
                    async with worker.throttled_slots if meter else worker.copy_slots:
                        copied = await self._run_task(bundle, replace(self._copy, meter=meter))
                    await self._take_all(bundle, copied)
        except SeawayError as error:
            self._error = self._error or error

    async def _run_task(self, bundle: list[Piece], copy: Copy) -> list[Copied]:
        worker, description = self._attempt.worker, f"copy {self._binding.plan.id}"
        task = functools.partial(copy_pieces, worker.settings, copy, bundle)
        if source := self._engine_source(bundle[0]):
            flow = bundle[0].deliveries[0].flow_in(self._binding)
            read = source.engine_read(flow.origin, bundle[0].split, flow.selection)
            try:
                return await worker.spark.run_over(description, read, task)
            except TableFault as fault:
                return [Copied([fault] * len(bundle[0].deliveries))]
        return await worker.spark.run(description, task)

    async def _take_all(self, bundle: list[Piece], copied: list[Copied]) -> None:
        reporter, touched = self._attempt.reporter, {}
        for piece, outcome in zip(bundle, copied, strict=False):
            reporter.say(EventType.NOTE, outcome.notes)
            for delivery, result in zip(piece.deliveries, outcome.results, strict=True):
                table = delivery.flow_in(self._binding).table
                if isinstance(result, TableFault):
                    await self._pause(delivery.sink, table, result)
                elif not isinstance(result, Written):
                    self._error = self._error or result
                elif self._is_wanted(delivery):
                    self._note_cut(delivery, outcome.cut)
                    self._journals[delivery.sink].split_done(table, delivery.split, result)
                    self._left[delivery.sink, table.id] -= 1
                    reporter.say(EventType.OUTPUT, result.output)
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
        if journal.writer.follows and state.exact and not self._copy.snapshot_tokens[0]:
            if not cut:
                raise Transient(f"The copy of {origin.full_name} has lost its place in the log, and starts over.")
            journal.tables[delivery.target] = state.but(cuts=state.cuts | {origin.id: cut})

    async def _finish(self, sink: int, table: TableSchema) -> None:
        source, journal = self._binding.sources[0], self._journals[sink]
        state = journal.tables[table.id].but(phase=Phase.DONE)
        if isinstance(source, LogSource):
            state = state.but(phase=Phase.CATCHING_UP, horizon=await to_thread(source.horizon))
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

    def _engine_source(self, piece: Piece) -> EngineSource | None:
        source = self._binding.sources[piece.deliveries[0].flow_in(self._binding).source]
        return source if hasattr(source, "engine_read") and isinstance(source, EngineSource) else None


def _bundles(pieces: list[Piece], width: int) -> Iterator[list[Piece]]:
    """Small splits share a task, since each task costs about as much as copying 10 MB."""
    limit_bytes = min(_BUNDLE_BYTES, max(sum(piece.split.estimated_bytes for piece in pieces) // width, 1 << 20))
    bundle: list[Piece] = []
    size = 0
    for piece in pieces:
        if bundle and (size + piece.split.estimated_bytes > limit_bytes or len(bundle) == _BUNDLE_SPLITS):
            yield bundle
            bundle, size = [], 0
        bundle.append(piece)
        size += piece.split.estimated_bytes
    if bundle:
        yield bundle
