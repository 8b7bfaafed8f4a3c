"""Moves one pipeline along its source's cache, by whole source transactions. Runs inside Spark tasks."""

import contextlib
import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from seaway.cache.frames import StoredFrame, chained
from seaway.changes.batch import ChangeBatch, Op
from seaway.changes.reread import completed, moved_partial_rows
from seaway.connectors.protocols import ChangeWriter, LogSource, schema_changed
from seaway.errors import TableFault
from seaway.model.base import Problem
from seaway.model.frames import Barrier, Frame
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Cursor, Phase, StagedFile, TableState
from seaway.planner.binding import Binding
from seaway.planner.flows import Flow
from seaway.transforms.on_changes import changes_through

STRETCH_BYTES = 32 << 20  # Of raw log in one target transaction, unless a single source transaction is larger.
_CHUNK_BYTES = 8 << 20  # Decoded at once.
_FRAME_OVERHEAD_BYTES = 2048  # So that empty frames fill a stretch too.
_FOLLOWING = (Phase.CATCHING_UP, Phase.LIVE)
_Routes = dict[str, list[Flow]]  # By the id of their source table.


@dataclass(frozen=True)
class Standing:
    """Where a pipeline is."""

    plan: PipelinePlan
    epoch: int
    stored: Cursor  # What the sink holds.
    cursor: Cursor  # Ahead of `stored` only by frames that had nothing for this pipeline.
    tables: dict[str, TableState]
    store_if_idle: bool
    waits_for_barriers: bool


@dataclass
class Step:
    """What came of one advance."""

    cursor: Cursor
    behind: bool = False  # The cache holds more that can be applied now.
    stored: bool = False
    at_barrier: bool = False
    flushed: int = 0
    lag_ms: int = 0
    tables: dict[str, TableState] = field(default_factory=dict)  # The states that changed.
    changes: Counter[str] = field(default_factory=Counter)
    files: list[StagedFile] = field(default_factory=list)
    output: list[str] = field(default_factory=list)


class _CommitNotCached(Exception):
    """The cache ends inside the transaction that is being applied."""


def advance(
    standing: Standing, binding: Binding, frames: Iterable[StoredFrame], patience_s: float, alone: bool
) -> Step:
    """Only a pipeline that is `alone` in its task takes on a transaction larger than a stretch."""
    remaining = chained(standing.cursor, frames)
    stretch, is_full = _take(remaining, STRETCH_BYTES)
    whole = max((place for place, stored in enumerate(stretch, 1) if stored.frame.at_boundary), default=0)
    if whole:
        chosen: Iterator[StoredFrame] = iter(stretch[:whole])
    elif is_full and alone:
        chosen = itertools.chain(stretch, _through_commit(remaining))
    else:
        return Step(standing.cursor, behind=is_full)
    try:
        with contextlib.ExitStack() as transaction:
            step = _Advance(standing, binding, patience_s, transaction).over(chosen)
    except _CommitNotCached:
        return Step(standing.cursor)
    step.behind = is_full
    return step


def _take(frames: Iterator[StoredFrame], limit_bytes: int) -> tuple[list[StoredFrame], bool]:
    taken, size = [], 0
    for stored in frames:
        taken.append(stored)
        size += stored.frame.raw_bytes + _FRAME_OVERHEAD_BYTES
        if size >= limit_bytes:
            return taken, True
    return taken, False


def _through_commit(frames: Iterator[StoredFrame]) -> Iterator[StoredFrame]:
    for stored in frames:
        yield stored
        if stored.frame.at_boundary:
            return
    raise _CommitNotCached


class _Advance:
    def __init__(
        self, standing: Standing, binding: Binding, patience_s: float, transaction: contextlib.ExitStack
    ) -> None:
        source = binding.sources[0]
        assert isinstance(source, LogSource)
        self._standing, self._binding, self._source = standing, binding, source
        self._patience_s, self._transaction = patience_s, transaction
        self._targets = binding.targets[0]
        self._tables = dict(standing.tables)
        self._step = Step(standing.cursor)
        self._writer: ChangeWriter | None = None

    def over(self, frames: Iterator[StoredFrame]) -> Step:
        step, commit_time_ms = self._step, None
        barriers: list[Barrier] = []
        while chunk := _take(frames, _CHUNK_BYTES)[0]:
            for cut, routes in self._routes().items():
                if wanted := [stored.frame for stored in chunk if not routes.keys().isdisjoint(stored.frame.schemas)]:
                    self._apply(wanted, cut, routes)
                    commit_time_ms = wanted[-1].commit_time_ms
            barriers += [stored.frame.barrier for stored in chunk if stored.frame.barrier]
            last = chunk[-1]
        step.cursor = last.cursor()
        self._go_live(step.cursor)
        for barrier in barriers:
            self._pass(barrier)
        step.tables = {t: state for t, state in self._tables.items() if state != self._standing.tables[t]}
        if self._writer or step.tables or self._standing.store_if_idle:
            written = self._open().finish(step.cursor, step.tables)
            step.files, step.output, step.stored = written.files, written.output, True
        if commit_time_ms:
            step.lag_ms = max(0, time.time_ns() // 1_000_000 - commit_time_ms)
        return step

    def _routes(self) -> dict[str, _Routes]:
        """By the cut of their copies, which a decoding is for."""
        routes: dict[str, _Routes] = defaultdict(dict)
        for table_id, state in self._tables.items():
            for flow in self._targets[table_id].flows if state.phase in _FOLLOWING else ():
                routes[state.cut].setdefault(flow.origin.id, []).append(flow)
        return routes

    def _apply(self, frames: list[Frame], cut: str, routes: _Routes) -> None:
        origins = {origin_id: flows[0].origin for origin_id, flows in routes.items()}
        for origin_id, changes in self._source.decode(frames, origins, dict.fromkeys(routes, cut) if cut else {}):
            for flow in routes[origin_id]:
                if self._tables[flow.table.id].phase is Phase.PAUSED:
                    continue
                try:
                    if isinstance(changes, TableFault):
                        raise changes
                    self._write(flow, changes)
                except TableFault as fault:
                    self._pause(flow.table.id, fault)

    def _write(self, flow: Flow, changes: ChangeBatch) -> None:
        target = self._targets[flow.table.id]
        changes = changes_through(flow, self._with_moved_rows_whole(flow, changes))
        if len(target.flows) > 1 and (changes.ops == Op.TRUNCATE).any():
            raise TableFault(
                f"{flow.origin.full_name} was truncated, and is merged with other tables in {flow.table.full_name}.",
                "Run `seaway resync` on the job.",
            )
        if len(changes):
            state = self._tables[flow.table.id]
            self._open().write(flow.table, state if target.mirrors else state.but(exact=False), changes)
            self._step.changes[flow.table.id] += len(changes)

    def _with_moved_rows_whole(self, flow: Flow, changes: ChangeBatch) -> ChangeBatch:
        state = self._tables[flow.table.id]
        if state.exact or not len(rows := moved_partial_rows(changes, flow.origin.key)):
            return changes
        changes = completed(changes, rows, self._source.reread(flow.origin, changes.rows(rows)))
        # The values just read may be ahead of the log.
        self._tables[flow.table.id] = state.but(horizon=self._source.horizon())
        return changes

    def _go_live(self, cursor: Cursor) -> None:
        for table_id, state in self._tables.items():
            if state.phase is Phase.CATCHING_UP and self._source.has_reached(cursor.position, state.horizon):
                self._tables[table_id] = state.but(phase=Phase.LIVE, cut="", exact=True)

    def _pass(self, barrier: Barrier) -> None:
        pipeline = self._standing.plan.id
        causes = {(c.table_id, c.generation): c.cause for c in barrier.changes if c.pipeline == pipeline}
        for table_id, target in self._targets.items() if causes else ():
            for flow in target.flows:
                cause = causes.get((flow.origin.id, flow.generation))
                if cause and self._tables[table_id].phase in _FOLLOWING:
                    self._pause(table_id, schema_changed(flow.origin, cause))
        self._step.at_barrier = True
        if all(state.phase is not Phase.CATCHING_UP for state in self._tables.values()):
            self._step.flushed = max(self._step.flushed, barrier.flushes.get(pipeline, 0))

    def _pause(self, table_id: str, fault: TableFault) -> None:
        self._tables[table_id] = self._tables[table_id].paused(Problem.of(fault))

    def _open(self) -> ChangeWriter:
        if self._writer is None:
            standing = self._standing
            changes = self._binding.sinks[0].open_changes(
                self._binding.writer(0, standing.epoch), standing.stored, self._patience_s
            )
            self._writer = self._transaction.enter_context(changes)
        return self._writer
