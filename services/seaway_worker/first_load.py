"""Copies the tables that are not loaded yet, under one snapshot, as waves of Spark tasks."""

import asyncio
import functools
import uuid
from asyncio import to_thread
from collections import Counter, defaultdict, deque
from collections.abc import Iterator

from seaway.connectors.protocols import LogSource, Snapshot, Written
from seaway.errors import SeawayError, TableFault
from seaway.model.base import Problem
from seaway.model.progress import Phase, Split, StagedFile, TableState
from seaway.model.tables import TableSchema
from seaway_worker.context import Attempt
from seaway_worker.tasks import Copy, Piece, copy_pieces

_BUNDLE_BYTES = 64 << 20
_BUNDLE_SPLITS = 32
_WRITERS_POLL_S = 0.1
_WRITERS_NOTICE_AFTER_S = 5


async def load_tables(attempt: Attempt) -> None:
    states = attempt.journal.tables
    tables = [e.table for e in attempt.plan.tables if states[e.table.id].phase in (Phase.WAITING, Phase.COPYING)]
    if not tables:
        return
    if isinstance(attempt.source, LogSource):
        await _outwait_writers(attempt, attempt.source, tables)
    snapshot = await to_thread(attempt.source.snapshot)
    try:
        await _FirstLoad(attempt, snapshot).run(tables)
    finally:
        await to_thread(snapshot.close)


async def _outwait_writers(attempt: Attempt, source: LogSource, tables: list[TableSchema]) -> None:
    """What they write may be missing from both the cache after the cursor and a snapshot taken now."""
    writers, waited_s = await to_thread(source.writers, tables), 0.0
    while writers := writers and writers & await to_thread(source.writers, tables):
        await asyncio.sleep(_WRITERS_POLL_S)
        waited_s += _WRITERS_POLL_S
        if waited_s > _WRITERS_NOTICE_AFTER_S:
            cause = "The copy waits for transactions that were already writing to its tables."
            attempt.reporter.setback(Problem(cause=cause, fix="Wait, or end the oldest one in pg_stat_activity."))


class _FirstLoad:
    def __init__(self, attempt: Attempt, snapshot: Snapshot) -> None:
        self._attempt, self._journal, self._snapshot = attempt, attempt.journal, snapshot
        plan = attempt.plan
        self._copy = Copy(plan.source, plan.sink, self._journal.writer, snapshot.token, self._journal.cursor)
        self._left: Counter[str] = Counter()
        self._files: dict[str, list[StagedFile]] = defaultdict(list)
        self._error: SeawayError | None = None

    async def run(self, tables: list[TableSchema]) -> None:
        pieces: list[Piece] = []
        for table in tables:
            try:
                splits = await self._plan(table)
                self._left[table.id] = len(splits)
                pieces += [Piece(table, self._journal.tables[table.id], split) for split in splits]
                if not splits:
                    await self._finish(table)
            except TableFault as fault:
                await self._pause(table, fault)
        self._attempt.reporter.tables(self._journal.tables)
        limit = self._attempt.worker.settings.copy_tasks
        width = min(self._attempt.plan.parallelism or limit, limit)
        bundles = deque(_bundles(pieces, width))
        async with asyncio.TaskGroup() as wave:
            for _ in range(width):
                wave.create_task(self._copy_bundles(bundles))
        if self._error:
            raise self._error

    async def _plan(self, table: TableSchema) -> list[Split]:
        """The splits that are left, for a copy that either resumes or starts over."""
        snapshot, state = self._snapshot, self._journal.tables[table.id]
        storage = await to_thread(snapshot.storage, table)
        traits = await to_thread(self._attempt.sink.prepare, self._journal.writer, table, state.generation)
        by_key = traits.resumable and snapshot.has_key_ranges(table)
        splits = await self._journal.unfinished_splits(table) if state.phase is Phase.COPYING else None
        if splits == []:
            return splits
        if splits and (not traits.emptiable or (by_key and state.rows_copied and state.storage == storage)):
            # The oldest cut stays, since the log must bring all that any split lacks. A single split has no older one.
            resumed = state.but(exact=False) if by_key else state.but(cut=snapshot.cut)
            await self._journal.save_table(table, resumed.but(storage=storage))
            return splits
        splits = await to_thread(snapshot.splits, table, not traits.emptiable and not by_key)
        fresh = TableState(
            generation=state.generation,
            phase=Phase.COPYING,
            load_id=uuid.uuid4().hex,
            storage=storage,
            cut=snapshot.cut,
        )
        await self._journal.begin_load(table, fresh, splits)
        return splits

    async def _copy_bundles(self, bundles: deque[list[Piece]]) -> None:
        """After an error, bundles that are under way still finish: what they copy is kept."""
        worker = self._attempt.worker
        try:
            while bundles and not self._error:
                bundle = [piece for piece in bundles.popleft() if not self._is_paused(piece.table)]
                if not bundle:
                    continue
                task = functools.partial(copy_pieces, worker.settings, self._copy, bundle)
                async with worker.copy_slots:
                    results = await worker.spark.run(f"copy {self._attempt.plan.id}", task)
                for piece, result in zip(bundle, results, strict=False):
                    await self._take(piece.table, result)
        except SeawayError as error:
            self._error = self._error or error

    async def _take(self, table: TableSchema, result: Written | SeawayError) -> None:
        try:
            if isinstance(result, SeawayError):
                raise result
            if not self._is_paused(table):
                state = self._journal.tables[table.id]
                self._journal.tables[table.id] = state.but(rows_copied=state.rows_copied + result.rows)
                self._files[table.id] += result.files
                self._left[table.id] -= 1
                self._attempt.reporter.progress()
                if self._left[table.id] == 0:
                    await self._finish(table)
        except TableFault as fault:
            await self._pause(table, fault)

    async def _finish(self, table: TableSchema) -> None:
        source, state = self._attempt.source, self._journal.tables[table.id].but(phase=Phase.DONE)
        if isinstance(source, LogSource):
            state = state.but(phase=Phase.CATCHING_UP, horizon=await to_thread(source.horizon))
        await self._journal.finish_load(table, state, self._files.pop(table.id, []))
        self._attempt.reporter.progress()

    async def _pause(self, table: TableSchema, fault: TableFault) -> None:
        if not self._is_paused(table):
            await self._journal.save_table(table, self._journal.tables[table.id].paused(Problem.of(fault)))
            self._attempt.reporter.progress()

    def _is_paused(self, table: TableSchema) -> bool:
        return self._journal.tables[table.id].phase is Phase.PAUSED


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
