"""Gives loads that begin together on one source a single snapshot, and keeps snapshots within the connections."""

import asyncio
import contextlib
import threading
import time
from asyncio import to_thread
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, field

from seaway.connectors.protocols import Snapshot, Source, capped_endpoint_of, snapshot_key_of
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Split
from seaway.model.tables import TableSchema
from seaway_worker.engine.lending import Permits
from seaway_worker.loads.shared_reads import SharedReads
from seaway_worker.turns import TurnsByKey

_USUAL_SNAPSHOTS = 2
_WORKING_CONNECTIONS = 3
_PATIENCE_S = 3
_EXPECTED_FOR_S, _SMALL_LOAD_WAITS_S = 2, 0.2
_GATHER_S = 0.02


class SharedSnapshot:
    """Its users get the same splits of the same table, and so can share their reads."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.token, self.cut = snapshot.token, snapshot.cut
        self.storage, self.has_stable_splits, self.close = snapshot.storage, snapshot.has_stable_splits, snapshot.close
        self._snapshot = snapshot
        self._splits: dict[tuple[str, str, bool], list[Split]] = {}
        self._lock = threading.Lock()

    def splits(self, table: TableSchema, whole: bool) -> list[Split]:
        key = table.id, table.reading, whole
        found = self._splits.get(key) or self._snapshot.splits(table, whole)
        with self._lock:
            return self._splits.setdefault(key, found)


@dataclass(frozen=True)
class _Kind:
    """What the loads of a group have in common."""

    login: object
    is_large: bool


@dataclass
class _Group:
    snapshot: asyncio.Future[Snapshot]
    members: dict[str, Collection[str]] = field(default_factory=dict)  # With the ids of their tables.
    is_over: asyncio.Event = field(default_factory=asyncio.Event)
    reads: SharedReads = field(default_factory=SharedReads)


class Snapshots:
    def __init__(self, permits: Permits) -> None:
        def most() -> int:
            return max(permits.share - _WORKING_CONNECTIONS, _USUAL_SNAPSHOTS)

        self._turns = TurnsByKey(_USUAL_SNAPSHOTS, most, _PATIENCE_S)
        self._long_turns = TurnsByKey.up_to(lambda: most() - 1)  # One is always left for small loads.
        self._forming: dict[_Kind, _Group] = {}
        self._expected: dict[str, tuple[float, str, set[str]]] = {}
        self._keepers: set[asyncio.Task[None]] = set()

    def expect(self, plan: PipelinePlan) -> None:
        """A batch is about to start, so others that read its tables may wait a moment for it."""
        if plan.source_id:
            return
        now, tables = time.monotonic(), {entry.table.id for entry in plan.tables}
        self._expected.pop(plan.id, None)
        self._expected[plan.id] = now + _EXPECTED_FOR_S, plan.endpoint, tables
        while self._expected[first := next(iter(self._expected))][0] < now:
            del self._expected[first]

    @contextlib.asynccontextmanager
    async def take(
        self, plan: PipelinePlan, source: Source, tables: Collection[str], is_large: bool
    ) -> AsyncIterator[tuple[Snapshot, SharedReads]]:
        """The snapshot is taken after this call has begun."""
        shares = snapshot_key_of(source)
        key = _Kind(shares or id(source), is_large)
        if (group := self._forming.get(key)) is None:
            group = self._forming[key] = _Group(asyncio.get_running_loop().create_future())
            self._keepers.add(keeper := asyncio.create_task(self._keep(key, group, plan, source, bool(shares))))
            keeper.add_done_callback(self._keepers.discard)
        group.members[plan.id] = tables
        self._expected.pop(plan.id, None)
        try:
            with group.reads.reader(plan.id, tables):
                yield await asyncio.shield(group.snapshot), group.reads
        finally:
            group.members.pop(plan.id, None)
            if not group.members:
                group.is_over.set()
                self._close(key, group)

    async def _keep(self, key: _Kind, group: _Group, plan: PipelinePlan, source: Source, shares: bool) -> None:
        async with contextlib.AsyncExitStack() as turns:
            # With several sources, a pipeline that waited while it held a turn could wait for ever.
            if (endpoint := capped_endpoint_of(source)) and len(plan.sources) == 1:
                for queue in (self._long_turns, self._turns) if key.is_large else (self._turns,):
                    await turns.enter_async_context(queue.take(endpoint, plan.id))
            gather_until = time.monotonic() + (_EXPECTED_FOR_S if key.is_large else _SMALL_LOAD_WAITS_S)
            while shares and time.monotonic() < gather_until and self._expects_others(group, plan.endpoint):
                await asyncio.sleep(_GATHER_S)
            self._close(key, group)
            if not group.members:
                return
            try:
                snapshot = await to_thread(source.snapshot)
            except Exception as error:
                group.snapshot.set_exception(error)
                return
            group.snapshot.set_result(SharedSnapshot(snapshot) if shares else snapshot)
            if not snapshot.token:  # It holds no connection.
                await turns.aclose()
            await group.is_over.wait()
            await to_thread(snapshot.close)

    def _close(self, key: _Kind, group: _Group) -> None:
        if self._forming.get(key) is group:
            del self._forming[key]

    def _expects_others(self, group: _Group, endpoint: str) -> bool:
        now, read = time.monotonic(), {table for tables in group.members.values() for table in tables}
        return any(
            now < until and theirs == endpoint and not read.isdisjoint(tables)
            for until, theirs, tables in self._expected.values()
        )
