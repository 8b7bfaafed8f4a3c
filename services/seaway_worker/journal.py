"""Keeps a pipeline's state where its sink's truth is: in the target, or in the checkpoint service's manifests."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from asyncio import to_thread
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from seaway.connectors.lakes.protocols import ReshapingSink, StagesByTable
from seaway.connectors.protocols import EvolvingSink, StagedSink, TellsCursor, TransactionalSink, Written
from seaway.errors import TableFault, Transient
from seaway.model.progress import Cursor, Manifest, Phase, PipelineState, Split, StagedFile, StagedLoad, TableState
from seaway.model.tables import TableSchema
from seaway.planner.binding import Binding, Target
from seaway.planner.evolution import Evolved
from seaway_worker.checkpoint_client import CheckpointClient
from seaway_worker.streams.standing import Step

T = TypeVar("T")


class Journal(ABC):
    """Of one sink."""

    def __init__(self, binding: Binding, place: int, epoch: int, checkpoints: CheckpointClient) -> None:
        self._plan, self._targets, self._checkpoints = binding.plan, binding.targets[place], checkpoints
        self.writer = binding.writer(place, epoch)
        self.cursor: Cursor | None = None
        self.tables: dict[str, TableState] = {}
        self.stored_tables: dict[str, TableState] = {}  # As they were found, also those that the plan does not have.
        self._calls: set[asyncio.Future[Any]] = set()

    @abstractmethod
    async def open(self, topic_id: str | None) -> None:
        """Shuts out earlier epochs, and reads the state."""

    @abstractmethod
    async def start_at(self, cursor: Cursor) -> None: ...

    @abstractmethod
    async def save_tables(self, states: Mapping[str, TableState]) -> None: ...

    @abstractmethod
    async def begin_load(self, table: TableSchema, state: TableState, splits: Sequence[Split]) -> None: ...

    @abstractmethod
    async def unfinished_splits(self, table: TableSchema) -> list[Split] | None:
        """None if finished splits are not kept."""

    @abstractmethod
    async def finish_load(self, table: TableSchema, state: TableState) -> None: ...

    @abstractmethod
    async def record(self, step: Step) -> None:
        """Returns once what the step wrote is visible."""

    @abstractmethod
    async def release(self) -> None: ...

    @abstractmethod
    async def alter(self, evolved: Evolved, state: TableState) -> None:
        """Changes the target, and stores its state. The caller moves that state to the table's new id."""

    def split_done(self, table: TableSchema, split: Split, written: Written) -> None:
        state = self.tables[table.id]
        self.tables[table.id] = state.but(
            rows_copied=state.rows_copied + written.rows, replaced=state.replaced + written.replaced.get(table.id, 0)
        )

    @abstractmethod
    async def keep_progress(self) -> None:
        """Makes the splits that are done outlast a crash."""

    async def save_table(self, table: TableSchema, state: TableState) -> None:
        await self.save_tables({table.id: state})

    async def has_gone_back(self) -> bool:
        """Whether the sink has lost writes since `open`, as a target has that was restored from a backup."""
        return False

    def choose(self, targets: Mapping[str, Target]) -> None:
        """Takes the stored states that belong to these targets' generations."""
        generations = {table_id: target.generation for table_id, target in targets.items()}
        current = {t: found for t, found in self.stored_tables.items() if found.generation == generations.get(t)}
        self.tables = {t: current.get(t) or TableState(generation=number) for t, number in generations.items()}

    async def call(self, work: Callable[..., T], *arguments: object) -> T:
        """On the sink. A thread cannot be cancelled, so `come_to_rest` knows of it."""
        call = asyncio.ensure_future(to_thread(work, *arguments))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        return await asyncio.shield(call)

    async def come_to_rest(self) -> None:
        """Before another attempt of the same epoch, which nothing would shield from a late write of this one."""
        await asyncio.gather(*self._calls, return_exceptions=True)

    def _load(self, state: PipelineState) -> None:
        self.cursor, self.stored_tables = state.cursor, state.tables
        self.choose(self._targets)

    def _note(self, states: Mapping[str, TableState]) -> None:
        self.tables |= {table_id: state for table_id, state in states.items() if table_id in self.tables}


def journals_for(binding: Binding, epoch: int, checkpoints: CheckpointClient) -> list[Journal]:
    return [
        (TargetJournal if isinstance(sink, TransactionalSink) else ManifestJournal)(binding, place, epoch, checkpoints)
        for place, sink in enumerate(binding.sinks)
    ]


class TargetJournal(Journal):
    def __init__(self, binding: Binding, place: int, epoch: int, checkpoints: CheckpointClient) -> None:
        super().__init__(binding, place, epoch, checkpoints)
        sink = binding.sinks[place]
        assert isinstance(sink, TransactionalSink)
        self._sink = sink
        self._acknowledged: Cursor | None = None

    async def open(self, topic_id: str | None) -> None:
        self._load(await self.call(self._sink.claim, self.writer))

    async def start_at(self, cursor: Cursor) -> None:
        await self.call(self._sink.save, self.writer, cursor, {})
        self.cursor = cursor

    async def save_tables(self, states: Mapping[str, TableState]) -> None:
        await self.call(self._sink.save, self.writer, None, states)
        self._note(states)

    async def begin_load(self, table: TableSchema, state: TableState, splits: Sequence[Split]) -> None:
        await self.call(self._sink.begin_load, self.writer, table, state, splits)
        self.tables[table.id] = state

    async def unfinished_splits(self, table: TableSchema) -> list[Split]:
        return await self.call(self._sink.unfinished_splits, self.writer, table)

    async def finish_load(self, table: TableSchema, state: TableState) -> None:
        await self.call(self._sink.finish_load, self.writer, table, state)
        self.tables[table.id] = state

    async def has_gone_back(self) -> bool:
        if not (known := self.cursor) or not isinstance(self._sink, TellsCursor):
            return False
        found = await to_thread(self._sink.stored_cursor, self.writer)
        return not found or found.log_id != known.log_id or (found.sequence, found.turn) < (known.sequence, known.turn)

    async def keep_progress(self) -> None:
        return  # Each split commits with its row in the ledger.

    async def record(self, step: Step) -> None:
        if step.stored:
            self.cursor = step.stored
            self.tables |= step.tables
        if step.at_barrier and self.cursor != self._acknowledged:
            # The target has the rest. The checkpoint service needs only to know how much of the cache to keep.
            behind = {
                t: TableState(generation=s.generation, cursor=s.cursor) for t, s in self.tables.items() if s.cursor
            }
            self._checkpoints.acknowledge(self._plan, self.writer, PipelineState(cursor=self.cursor, tables=behind))
            self._acknowledged = self.cursor

    async def release(self) -> None:
        await self.call(self._sink.release, self.writer)

    async def alter(self, evolved: Evolved, state: TableState) -> None:
        if isinstance(self._sink, EvolvingSink) and evolved.alteration:
            await self.call(self._sink.alter, self.writer, evolved.alteration, state)
        else:
            await self.save_table(evolved.target.table, state)


class ManifestJournal(Journal):
    """A table's files are published only when all of it is staged. Until then the manifest lists them."""

    def __init__(self, binding: Binding, place: int, epoch: int, checkpoints: CheckpointClient) -> None:
        super().__init__(binding, place, epoch, checkpoints)
        sink = binding.sinks[place]
        assert isinstance(sink, StagedSink)
        self._sink = sink
        # A manifest replaces the last one, so that one's files must be published first.
        self._one_checkpoint = asyncio.Lock()
        self._one_table = asyncio.Lock()  # A sink may hold a lock from finishing a table until its commit.
        self._unpublished = False
        self._manifest: Manifest | None = None  # The last one, on which the next builds.
        self._loads: dict[str, StagedLoad] = {}

    async def open(self, topic_id: str | None) -> None:
        self._manifest = manifest = await self._checkpoints.pin(self._plan, self.writer, topic_id)
        if manifest:
            await self.call(self._sink.commit, self.writer, manifest.checkpoint, manifest.files)
        state = manifest.state if manifest else PipelineState()
        self._load(state)
        self._loads = {t: load for t, load in state.loads.items() if t in self.tables and self.tables[t].load_id}
        kept = [file for load in self._loads.values() for file in load.files]
        await self.call(self._sink.abort, self.writer, kept)
        if isinstance(sink := self._sink, StagesByTable):
            await self._on_each_table(lambda table: sink.abort_table(self.writer, table, kept))

    async def start_at(self, cursor: Cursor) -> None:
        self.cursor = cursor

    async def save_tables(self, states: Mapping[str, TableState]) -> None:
        await self._checkpoint(None, states, ())

    async def begin_load(self, table: TableSchema, state: TableState, splits: Sequence[Split]) -> None:
        self.tables[table.id], self._loads[table.id] = state, StagedLoad(splits=tuple(splits))

    async def unfinished_splits(self, table: TableSchema) -> list[Split] | None:
        load = self._loads.get(table.id)
        # A stream's cursor is not stored before its first table is, so its copy starts over.
        return list(load.splits) if load and not self.writer.follows else None

    def split_done(self, table: TableSchema, split: Split, written: Written) -> None:
        super().split_done(table, split, written)
        load = self._loads[table.id]
        left = tuple(other for other in load.splits if other.number != split.number)
        self._loads[table.id] = StagedLoad(splits=left, files=(*load.files, *written.files))

    async def keep_progress(self) -> None:
        if not self.writer.follows:
            await self._checkpoint(None, {}, ())

    async def finish_load(self, table: TableSchema, state: TableState) -> None:
        async with self._one_table:
            files = await self.call(self._sink.finish_load, self.writer, table, state, self._loads[table.id].files)
            await self._checkpoint(None, {table.id: state}, files)

    async def record(self, step: Step) -> None:
        if step.stored:
            await self._checkpoint(step.stored, step.tables, step.files)

    async def release(self) -> None:
        await self.open(None)
        await self.call(self._sink.release, self.writer)
        if isinstance(sink := self._sink, StagesByTable):
            await self._on_each_table(lambda table: sink.release_table(self.writer, table))

    async def alter(self, evolved: Evolved, state: TableState) -> None:
        if isinstance(self._sink, ReshapingSink) and evolved.alteration:
            await self.call(self._sink.reshape, self.writer, evolved.alteration, evolved.origin.alterations)
        await self.save_table(evolved.target.table, state)

    async def _on_each_table(self, work: Callable[[TableSchema], None]) -> None:
        for target in self._targets.values():
            with contextlib.suppress(TableFault):  # Its next write meets that too, and pauses it alone.
                await self.call(work, target.table)

    async def _checkpoint(
        self, cursor: Cursor | None, tables: Mapping[str, TableState], files: Sequence[StagedFile]
    ) -> None:
        async with self._one_checkpoint:
            if self._unpublished:
                raise Transient("The last checkpoint's files are not published yet.")
            self._unpublished = True
            for table_id, new in tables.items():
                if new.phase not in (Phase.COPYING, Phase.PAUSED):
                    self._loads.pop(table_id, None)
            self._note(tables)
            cursor = cursor or self.cursor  # Only under the lock, since a step may have moved it meanwhile.
            loads = {} if self.writer.follows else self._loads
            state = PipelineState(cursor=cursor, tables=self.tables, loads=loads)
            self._manifest = await self._checkpoints.complete(self._plan, self.writer, state, files, self._manifest)
            await self.call(self._sink.commit, self.writer, self._manifest.checkpoint, files)
            self._unpublished = False
            self.cursor = cursor
