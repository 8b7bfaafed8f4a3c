"""One target transaction of a stream: the frames' changes, and the states that its tables are left in."""

import contextlib
import time
from collections import defaultdict

import numpy as np

from seaway.changes.batch import ChangeBatch, Op
from seaway.changes.reread import completed, moved_partial_rows
from seaway.connectors.protocols import (
    ChangeWriter,
    EvolvingSink,
    FewChanges,
    GatheringWriter,
    LogSource,
    SchemaChanged,
    SiftingWriter,
    schema_changed,
)
from seaway.errors import BadValue, TableFault
from seaway.model.evolution import SchemaChange
from seaway.model.frames import EVERY_TABLE, Barrier, Frame
from seaway.model.progress import Cursor, Phase, TableState
from seaway.planner.binding import Binding
from seaway.planner.evolution import after_fault
from seaway.planner.flows import Flow
from seaway.transforms.on_changes import changes_through
from seaway_worker.sifting import sift_changes
from seaway_worker.streams.decoding import Decoded, Decoder, Item, Routes, frames_for
from seaway_worker.streams.standing import FOLLOWING, Standing, Step, next_turn, weight_of

_FEW_CHANGES = 4


class Applier:
    def __init__(
        self, standing: Standing, binding: Binding, patience_s: float, transaction: contextlib.ExitStack
    ) -> None:
        source = binding.sources[0]
        assert isinstance(source, LogSource)
        self._standing, self._binding, self._source = standing, binding, source
        self._patience_s, self._transaction = patience_s, transaction
        self._targets, self._decoder = binding.targets[0], Decoder(source)
        self._tables = dict(standing.tables)
        self._step = Step(standing.cursor)
        self._writer: ChangeWriter | None = None
        self._commit_time_ms: int | None = None

    def apply(self, frames: list[Frame], next_frames: list[Frame]) -> None:
        """`next_frames` are those of the next call, if there is one."""
        self._step.passed_bytes += sum(map(weight_of, frames))
        for routes in (by_cut := self._routes(frames)).values():
            if wanted := frames_for(frames, routes):
                self._commit_time_ms = wanted[-1].commit_time_ms
                self._step.read_bytes += sum(frame.raw_bytes for frame in wanted)
        decoded = self._decoder.decode(frames, by_cut)
        if next_frames:
            decoded = list(decoded)
            self._decoder.decode_ahead(next_frames, self._routes(next_frames))
        self._apply(decoded)

    def finish(self, cursor: Cursor, barriers: list[Barrier]) -> Step:
        standing, step, detour = self._standing, self._step, self._standing.detour
        for barrier in barriers:
            self._pass(barrier)
        step.cursor = cursor
        for table_id, state in self._tables.items():
            before = standing.tables[table_id]
            is_at_rest = state is before and state.phase is Phase.LIVE and not state.cursor and not detour
            if not is_at_rest and (state := self._at(cursor, table_id, state)) != before:
                step.tables[table_id] = state
        if self._writer or step.tables or standing.store_if_idle:
            step.stored = next_turn(standing.stored, detour.pipeline_cursor) if detour else cursor
            written = self._open().finish(step.stored, step.tables)
            step.files, step.output, step.replaced = written.files, written.output, written.replaced
        if self._commit_time_ms:
            step.lag_ms = max(0, time.time_ns() // 1_000_000 - self._commit_time_ms)
        return step

    def _routes(self, frames: list[Frame]) -> dict[str, Routes]:
        """For the source tables that are present, by the cut of their copies."""
        present = {table for frame in frames for table in frame.schemas}
        routes: dict[str, Routes] = defaultdict(dict)
        by_origin = self._binding.flows_by_origin
        for origin_id in by_origin if EVERY_TABLE in present else sorted(present):
            for flow in by_origin.get(origin_id, ()):
                if (state := self._tables.get(flow.table.id)) and state.phase in FOLLOWING:
                    routes[state.cuts.get(origin_id, state.cut)].setdefault(origin_id, []).append(flow)
        return routes

    def _apply(self, decoded: Decoded) -> None:
        gathered: list[tuple[Flow, ChangeBatch]] = []
        for flows, item in decoded:
            if isinstance(item, ChangeBatch):
                self._step.read_rows += len(item)
                self._step.count_read(flows[0].table.id, item)
            for flow in flows:
                if isinstance(item, ChangeBatch) and self._are_few_and_plain(flow, item):
                    gathered.append((flow, item))
                else:
                    self._write_together(gathered)
                    gathered = []
                    self._follow(flow, item)
        self._write_together(gathered)

    def _are_few_and_plain(self, flow: Flow, changes: ChangeBatch) -> bool:
        state, key = self._tables[flow.table.id], flow.origin.key
        if not 0 < len(changes) <= _FEW_CHANGES or state.phase not in FOLLOWING or not self._is_as_expected(flow):
            return False
        is_untouched = flow.keeps_key and not flow.stages and not flow.soft_delete
        return is_untouched and state.exact and Op.TRUNCATE not in changes.ops and not changes.key_changes(key).any()

    def _write_together(self, gathered: list[tuple[Flow, ChangeBatch]]) -> None:
        """With many quiet tables, a round trip for each would be most of a step."""
        if not gathered:
            return
        writes = [FewChanges(flow.table, changes_through(flow, changes)) for flow, changes in gathered]
        if isinstance(writer := self._open(), GatheringWriter) and writer.write_together(writes):
            for write in writes:
                self._step.count_written(write.table.id, write.changes)
        else:
            for flow, changes in gathered:
                self._follow(flow, changes)

    def _follow(self, flow: Flow, item: Item) -> None:
        if self._tables[flow.table.id].phase not in FOLLOWING:
            return
        try:
            if isinstance(item, TableFault):
                raise item
            if isinstance(item, SchemaChange):
                self._stop_at(flow, item)
            else:
                self._take(flow, item)
        except TableFault as fault:
            self._fail(flow.table.id, fault)

    def _stop_at(self, flow: Flow, change: SchemaChange) -> None:
        """Once its target is altered, the table reads these frames again, and its new cut leaves out what it has."""
        self._tables[flow.table.id] = self._tables[flow.table.id].but(
            phase=Phase.ALTERING, pending=change, cut=change.cut, cuts={}, cursor=self._standing.cursor
        )

    def _take(self, flow: Flow, changes: ChangeBatch) -> None:
        plan, table_id = self._standing.plan, flow.table.id
        if (is_truncate := changes.ops == Op.TRUNCATE).any():
            if plan.ignores_truncates:
                changes = changes.rows(np.flatnonzero(~is_truncate))
            elif len(self._targets[table_id].flows) > 1:
                raise SchemaChanged(
                    f"{flow.origin.full_name} was truncated, and is merged with others in {flow.table.full_name}.",
                    "Run `seaway resync` on the job.",
                )
        changes = self._with_moved_rows_whole(flow, changes)
        try:
            self._write(flow, changes)
        except BadValue as fault:
            if not plan.sets_rows_aside or not isinstance(writer := self._open(), SiftingWriter):
                raise
            self._tables[table_id] = self._tables[table_id].but(lacks_rows=True)
            writer.set_aside(flow.table, sift_changes(flow, changes, lambda part: self._write(flow, part), fault))
            self._step.set_rows_aside = True

    def _write(self, flow: Flow, changes: ChangeBatch) -> None:
        if len(changes) and len(changes := changes_through(flow, changes)):
            state = self._tables[flow.table.id]
            self._open().write(flow.table, state if self._is_as_expected(flow) else state.but(exact=False), changes)
            self._step.count_written(flow.table.id, changes)

    def _is_as_expected(self, flow: Flow) -> bool:
        may_differ = self._tables[flow.table.id].lacks_rows or self._standing.plan.unproven
        return self._targets[flow.table.id].mirrors and not may_differ

    def _with_moved_rows_whole(self, flow: Flow, changes: ChangeBatch) -> ChangeBatch:
        state = self._tables[flow.table.id]
        is_exact = state.exact and not self._standing.plan.unproven
        if is_exact or not len(rows := moved_partial_rows(changes, flow.origin.key)):
            return changes
        changes = completed(changes, rows, self._source.reread(flow.origin, changes.rows(rows)))
        # The values just read may be ahead of the log.
        self._tables[flow.table.id] = state.but(horizon=self._source.horizon())
        return changes

    def _at(self, cursor: Cursor, table_id: str, state: TableState) -> TableState:
        """The state in which a table that took part is left."""
        is_past = state.phase is Phase.LIVE or self._is_past_horizon(cursor, state)
        if state.phase is Phase.ALTERING:  # Its cut is needed until it is back here.
            return state.but(horizon=cursor.position) if is_past else state
        if state.phase is Phase.CATCHING_UP and is_past:
            awaits_indexes = not state.exact and self._targets[table_id].table.constraints
            state = state.but(phase=Phase.LIVE, cut="", cuts={}, exact=True)
            if awaits_indexes and isinstance(self._binding.sinks[0], EvolvingSink):
                return state.but(phase=Phase.ALTERING, cursor=cursor)
        own = cursor if self._standing.detour and state.phase in FOLLOWING else None
        return state if state.cursor == own else state.but(cursor=own)

    def _is_past_horizon(self, cursor: Cursor, state: TableState) -> bool:
        return self._source.has_reached(cursor.position, state.horizon)

    def _pass(self, barrier: Barrier) -> None:
        pipeline, step = self._standing.plan.id, self._step
        causes = {(c.table_id, c.generation): c.cause for c in barrier.changes if c.pipeline == pipeline}
        for table_id, state in self._tables.items() if causes else ():
            for flow in self._targets[table_id].flows:
                if (cause := causes.get((flow.origin.id, flow.generation))) and state.phase in FOLLOWING:
                    self._fail(table_id, schema_changed(flow.origin, cause))
        step.pass_barrier(barrier, pipeline)

    def _fail(self, table_id: str, fault: TableFault) -> None:
        self._tables[table_id] = after_fault(self._standing.plan, self._tables[table_id], fault)

    def _open(self) -> ChangeWriter:
        if self._writer is None:
            standing = self._standing
            changes = self._binding.sinks[0].open_changes(
                self._binding.writer(0, standing.epoch), standing.stored, self._patience_s
            )
            self._writer = self._transaction.enter_context(changes)
        return self._writer
