"""Decides, for each target, whether its copy resumes or starts over, and which splits it needs."""

import json
import uuid
from asyncio import to_thread

from seaway.connectors.protocols import IncrementalSnapshot, LogSource, Snapshot, TargetTraits
from seaway.errors import TableFault
from seaway.model.base import digest
from seaway.model.progress import Cursor, Phase, Split, TableState
from seaway.planner.binding import Target
from seaway.planner.flows import Flow
from seaway_worker.context import Attempt
from seaway_worker.loads.copying import Delivery, Piece

_SourceTable = tuple[int, str]


class LoadPlan:
    """A target's split is a source's split, marked with the flow that it belongs to."""

    def __init__(self, attempt: Attempt, snapshots: dict[int, Snapshot], start: Cursor | None) -> None:
        self._attempt, self._snapshots, self._start = attempt, snapshots, start
        self._altered = {entry.identity: entry for entry in attempt.binding.plan.tables if entry.alterations}
        self._storages: dict[_SourceTable, str] = {}
        # Targets of the same source table get the same splits, so that they can share the reads.
        self._cuts: dict[tuple[_SourceTable, bool, str | None, bool], tuple[list[Split], str | None]] = {}
        self._pieces: dict[tuple[_SourceTable, str, int], Piece] = {}

    @property
    def pieces(self) -> list[Piece]:
        return list(self._pieces.values())

    async def add(self, sink: int, target: Target) -> int:
        """Returns how many splits the target waits for."""
        splits = await self._splits(sink, target)
        state = self._attempt.journals[sink].tables[target.table.id]
        for split in splits:
            place, number, bounds = json.loads(split.bounds)
            table = _source_table(target.flows[place])
            piece = Piece(split.but(number=number, bounds=bounds), self._storages[table], [])
            piece = self._pieces.setdefault((table, bounds, number), piece)
            piece.deliveries.append(Delivery(sink, target.table.id, place, state, split))
        return len(splits)

    async def _splits(self, sink: int, target: Target) -> list[Split]:
        journal, table = self._attempt.journals[sink], target.table
        state, cut = journal.tables[table.id], self._snapshots[target.flows[0].source].cut
        storage = digest([await self._storage(flow) for flow in target.flows])
        traits = await journal.call(self._attempt.binding.sinks[sink].prepare, journal.writer, table, state.generation)
        by_key = all(self._snapshots[flow.source].has_stable_splits(flow.origin) for flow in target.flows)
        if journal.writer.follows:
            # Only rows that keep their keys can have the log replayed over a copy from several moments.
            first = target.flows[0]
            same_rows = target.mirrors and first.keeps_key and (first.origin.full_images or not first.stages)
            by_key = by_key and traits.resumable and same_rows
            if by_key and traits.whole_below_bytes and not state.rows_copied:
                parts, _ = await self._cut(target, traits, whole=False)
                by_key = sum(part.estimated_bytes for part in parts) >= traits.whole_below_bytes
        else:
            by_key = by_key and (traits.resumable or not traits.emptiable)
        source = self._attempt.binding.sources[0]
        only_changes = isinstance(source, LogSource) and not source.copies_first and state.generation == 1
        # What a fault stopped is tried again from the start, unless its rows cannot be taken back.
        under_way = state.phase is Phase.COPYING or (state.load_id and not traits.emptiable and state.rows_copied)
        splits = await journal.unfinished_splits(table) if under_way else None
        # Without a shared snapshot, only a table's one split tells its cut, and that was not stored.
        is_shared = not journal.writer.follows or bool(self._snapshots[0].token)
        lost_cut = not is_shared and not by_key
        # Another server has taken over, and may lack transactions that the splits so far have seen.
        is_foreign = splits is not None and not is_shared and state.storage != storage and not only_changes
        must_resume = bool((splits or lost_cut or is_foreign) and state.rows_copied and not traits.emptiable)
        if must_resume and journal.writer.follows and (not by_key or is_foreign):
            raise TableFault(
                f"The copy into {table.full_name} was interrupted, and can neither go on nor take back its rows.",
                "Remove its rows from the target, and run `seaway resync` on the job.",
            )
        may_resume = by_key and state.rows_copied and state.storage == storage
        if splits is not None and ((not splits and not lost_cut and not is_foreign) or must_resume or may_resume):
            # The oldest cut stays, since the log must bring all that any split lacks.
            resumed = state.but(phase=Phase.COPYING, problem=None, storage=storage, exact=state.exact and not splits)
            await journal.save_table(table, resumed)
            return splits
        whole = not by_key and not (traits.emptiable and is_shared)
        splits, cursors = ([], {}) if only_changes else await self._cut(target, traits, whole)
        fresh = TableState(
            generation=state.generation,
            phase=Phase.COPYING,
            load_id=uuid.uuid4().hex,
            storage=storage,
            cut="" if only_changes else cut,
            exact=is_shared or not by_key or only_changes,
            cursor=self._start,
            origin=self._altered.get(target.flows[0].identity),
            recipe=target.recipe,
            lacks_rows=only_changes,
            horizon=json.dumps(cursors) if cursors else "",
        )
        await journal.begin_load(table, fresh, splits)
        return splits

    async def _cut(self, target: Target, traits: TargetTraits, whole: bool) -> tuple[list[Split], dict[str, str]]:
        splits: list[Split] = []
        cursors: dict[str, str] = {}
        earlier = json.loads(traits.cursor or "{}")
        for place, flow in enumerate(target.flows):
            name = digest(self._attempt.binding.sources[flow.source].endpoint, flow.origin.path)
            key = _source_table(flow), whole, earlier.get(name), traits.upserts
            if key not in self._cuts:
                self._cuts[key] = await to_thread(self._ask_source, flow, *key[1:])
            found, cursor = self._cuts[key]
            cursors |= {} if cursor is None else {name: cursor}
            for split in found:
                splits.append(split.but(number=len(splits), bounds=json.dumps([place, split.number, split.bounds])))
        return splits, cursors

    def _ask_source(self, flow: Flow, whole: bool, since: str | None, upserts: bool) -> tuple[list[Split], str | None]:
        snapshot = self._snapshots[flow.source]
        if isinstance(snapshot, IncrementalSnapshot) and (
            new := snapshot.increment(flow.origin, whole, since, upserts)
        ):
            return new.splits, new.cursor
        return snapshot.splits(flow.origin, whole), None

    async def _storage(self, flow: Flow) -> str:
        if (table := _source_table(flow)) not in self._storages:
            self._storages[table] = await to_thread(self._snapshots[flow.source].storage, flow.origin)
        return self._storages[table]


def _source_table(flow: Flow) -> _SourceTable:
    return flow.source, flow.origin.id
