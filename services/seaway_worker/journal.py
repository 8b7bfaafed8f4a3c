"""Keeps a pipeline's state where its sink's truth is: in the target, or in the checkpoint service's manifests."""

import asyncio
from abc import ABC, abstractmethod
from asyncio import to_thread
from collections.abc import Mapping, Sequence

from seaway.connectors.protocols import Sink, StagedSink, TransactionalSink, Writer
from seaway.errors import Transient
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Cursor, PipelineState, Split, StagedFile, TableState
from seaway.model.tables import TableSchema
from seaway_worker.advance import Step
from seaway_worker.checkpoint_client import CheckpointClient


class Journal(ABC):
    def __init__(self, plan: PipelinePlan, epoch: int, checkpoints: CheckpointClient) -> None:
        self._plan, self._checkpoints = plan, checkpoints
        self.writer = Writer.of(plan, epoch)
        self.cursor: Cursor | None = None
        self.tables: dict[str, TableState] = {}

    @abstractmethod
    async def open(self, topic_id: str | None) -> None:
        """Shuts out earlier epochs, and reads the state."""

    @abstractmethod
    async def start_at(self, cursor: Cursor) -> None: ...

    @abstractmethod
    async def save_table(self, table: TableSchema, state: TableState) -> None: ...

    @abstractmethod
    async def begin_load(self, table: TableSchema, state: TableState, splits: Sequence[Split]) -> None: ...

    @abstractmethod
    async def unfinished_splits(self, table: TableSchema) -> list[Split] | None:
        """None if finished splits are not kept."""

    @abstractmethod
    async def finish_load(self, table: TableSchema, state: TableState, files: Sequence[StagedFile]) -> None: ...

    @abstractmethod
    async def record(self, step: Step) -> None:
        """Returns once what the step wrote is visible."""

    @abstractmethod
    async def release(self) -> None: ...

    def _load(self, state: PipelineState) -> None:
        generations = {entry.table.id: entry.generation for entry in self._plan.tables}
        current = {t: found for t, found in state.tables.items() if found.generation == generations.get(t)}
        self.cursor = state.cursor
        self.tables = {t: current.get(t) or TableState(generation=number) for t, number in generations.items()}


def journal_for(sink: Sink, plan: PipelinePlan, epoch: int, checkpoints: CheckpointClient) -> Journal:
    if isinstance(sink, TransactionalSink):
        return TargetJournal(sink, plan, epoch, checkpoints)
    assert isinstance(sink, StagedSink)
    return ManifestJournal(sink, plan, epoch, checkpoints)


class TargetJournal(Journal):
    def __init__(self, sink: TransactionalSink, plan: PipelinePlan, epoch: int, checkpoints: CheckpointClient) -> None:
        super().__init__(plan, epoch, checkpoints)
        self._sink = sink
        self._acknowledged: Cursor | None = None

    async def open(self, topic_id: str | None) -> None:
        self._load(await to_thread(self._sink.claim, self.writer))

    async def start_at(self, cursor: Cursor) -> None:
        await to_thread(self._sink.save, self.writer, cursor, {})
        self.cursor = cursor

    async def save_table(self, table: TableSchema, state: TableState) -> None:
        await to_thread(self._sink.save, self.writer, None, {table.id: state})
        self.tables[table.id] = state

    async def begin_load(self, table: TableSchema, state: TableState, splits: Sequence[Split]) -> None:
        await to_thread(self._sink.begin_load, self.writer, table, state, splits)
        self.tables[table.id] = state

    async def unfinished_splits(self, table: TableSchema) -> list[Split]:
        return await to_thread(self._sink.unfinished_splits, self.writer, table)

    async def finish_load(self, table: TableSchema, state: TableState, files: Sequence[StagedFile]) -> None:
        await to_thread(self._sink.finish_load, self.writer, table, state)
        self.tables[table.id] = state

    async def record(self, step: Step) -> None:
        if step.stored:
            self.cursor = step.cursor
            self.tables |= step.tables
        if step.at_barrier and self.cursor != self._acknowledged:
            state = PipelineState(cursor=self.cursor, tables=self.tables)
            self._checkpoints.acknowledge(self._plan, self.writer.epoch, state)
            self._acknowledged = self.cursor

    async def release(self) -> None:
        await to_thread(self._sink.release, self.writer)


class ManifestJournal(Journal):
    """A table's files are published only when all of it is staged, so a copy never resumes: it starts over."""

    def __init__(self, sink: StagedSink, plan: PipelinePlan, epoch: int, checkpoints: CheckpointClient) -> None:
        super().__init__(plan, epoch, checkpoints)
        self._sink = sink
        # A manifest replaces the last one, so that one's files must be published first.
        self._one_checkpoint = asyncio.Lock()
        self._unpublished = False

    async def open(self, topic_id: str | None) -> None:
        manifest = await self._checkpoints.pin(self._plan, self.writer.epoch, topic_id)
        if manifest:
            await to_thread(self._sink.commit, self.writer, manifest.checkpoint, manifest.files)
        await to_thread(self._sink.abort, self.writer)
        self._load(manifest.state if manifest else PipelineState())

    async def start_at(self, cursor: Cursor) -> None:
        self.cursor = cursor

    async def save_table(self, table: TableSchema, state: TableState) -> None:
        await self._checkpoint(self.cursor, {table.id: state}, ())

    async def begin_load(self, table: TableSchema, state: TableState, splits: Sequence[Split]) -> None:
        self.tables[table.id] = state

    async def unfinished_splits(self, table: TableSchema) -> None:
        return None

    async def finish_load(self, table: TableSchema, state: TableState, files: Sequence[StagedFile]) -> None:
        await self._checkpoint(self.cursor, {table.id: state}, files)

    async def record(self, step: Step) -> None:
        if step.stored:
            await self._checkpoint(step.cursor, step.tables, step.files)

    async def release(self) -> None:
        await self.open(None)
        await to_thread(self._sink.release, self.writer)

    async def _checkpoint(
        self, cursor: Cursor | None, tables: Mapping[str, TableState], files: Sequence[StagedFile]
    ) -> None:
        async with self._one_checkpoint:
            if self._unpublished:
                raise Transient("The last checkpoint's files are not published yet.")
            self._unpublished = True
            state = PipelineState(cursor=cursor, tables=self.tables | dict(tables))
            number = await self._checkpoints.complete(self._plan, self.writer.epoch, state, files)
            await to_thread(self._sink.commit, self.writer, number, files)
            self._unpublished = False
            self.cursor = cursor
            self.tables |= tables
