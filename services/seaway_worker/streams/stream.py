"""A streaming pipeline on the driver: it takes step after step, and others wait here for their moment."""

import asyncio
import contextlib
import functools
import time
import uuid
from asyncio import to_thread
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NoReturn

from seaway.changes.batch import ChangeBatch
from seaway.connectors.protocols import LogSource
from seaway.errors import SeawayError, TableFault, Transient
from seaway.model.frames import EVERY_TABLE
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Cursor, Phase, TableState
from seaway.planner.binding import Binding, Target
from seaway_worker.context import Attempt
from seaway_worker.engine.parcels import Sender
from seaway_worker.journal import ManifestJournal
from seaway_worker.lanes.seating import Wishes
from seaway_worker.loads.first_load import load_tables
from seaway_worker.streams.pace import Pace
from seaway_worker.streams.standing import FOLLOWING, Detour, Standing, Step
from seaway_worker.tasks import Mending, catch_up, write_in_place

# An idle pipeline stores its cursor only so that the cache can be trimmed, which must be worth a write.
_STORE_IDLE_CURSOR_AFTER_S, _STORE_IDLE_CURSOR_AFTER_BYTES = 60, 1 << 20
_IDLE_AFTER_S = 1
_AT_REST = (Phase.LIVE, Phase.PAUSED, Phase.STALE)


class Stream:
    """A table that is being copied or altered keeps a cursor of its own, and later catches up by detours."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt, self.binding, self.journal = attempt, attempt.binding, attempt.journals[0]
        self.writer, source = self.journal.writer, attempt.binding.sources[0]
        assert self.journal.cursor and isinstance(source, LogSource)
        self.source: LogSource = source
        self.cursor: Cursor = self.journal.cursor  # Ahead of the journal's only by frames that had nothing for it.
        self.catalog = ""  # As the last barrier has it.
        self.surveys_asked = self.surveys_done = 0
        self.changes_seen = 0
        self.flush = 0  # The last one passed.
        self._loading = {t for t, state in self.states.items() if state.phase in (Phase.WAITING, Phase.COPYING)}
        self.just_copied = set(self._loading)  # Or about to be. Each stays until it has caught up.
        self._store_idle_after_s = min(_STORE_IDLE_CURSOR_AFTER_S, attempt.worker.settings.cache_patience_s / 2)
        self._turn, self._news = asyncio.Lock(), asyncio.Event()
        self._is_behind, self._stored_at = True, time.monotonic()
        self._pace = Pace(attempt.worker.throttles.by_pipeline[attempt.binding.plan.id])
        self._rider = attempt.worker.lanes.rider(attempt.binding.plan)
        self._plans: Sender[PipelinePlan] = Sender(attempt.worker.post)
        self._tables: Sender[dict[str, TableState]] = Sender(attempt.worker.post)
        self._unstored_bytes = self._watchers = 0
        self._owes_acknowledgement, self._has_lag = True, False
        self.rebind(attempt.binding)

    @property
    def states(self) -> dict[str, TableState]:
        return self.journal.tables

    @property
    def is_settled(self) -> bool:
        """No table is on its way to the pipeline's cursor."""
        return not self._loading and all(s.phase in _AT_REST for s in self.states.values()) and not self._behind()

    @property
    def has_stale_tables(self) -> bool:
        return any(state.phase is Phase.STALE for state in self.states.values())

    async def keep_up(self) -> NoReturn:
        """In the lane while it can; in tasks of its own at the start, and whenever it has fallen behind."""
        await self.until(lambda: not self._loading or bool(self._following()))
        while True:
            async with self._turn:
                if behind := self._behind():
                    await self._take_detour(behind)
                await self._step(hurry=bool(behind))
            self.announce()
            await self._pace.rest()

    def load(self) -> "asyncio.Future[None]":
        """Holds the tables' place in the cache at once, before any step can give it up."""
        start = self.journal.cursor
        for table_id in self._loading:
            state = self.states[table_id]
            self.states[table_id] = state.but(cursor=start if state.phase is Phase.WAITING else state.cursor or start)
        return asyncio.ensure_future(self._load(start))

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._news.wait()

    def announce(self) -> None:
        news, self._news = self._news, asyncio.Event()
        news.set()

    def rebind(self, binding: Binding) -> None:
        """After a change of the target's tables."""
        self.binding = replace(binding, plan=binding.plan.but(nonce=uuid.uuid4().hex))
        self._origins = {*binding.flows_by_origin, EVERY_TABLE}
        self.attempt.reporter.watch(self.binding, [self.journal])

    async def reach_present(self) -> None:
        horizon = await to_thread(self.source.horizon)
        with self._watching():
            await self.until(lambda: self.is_settled and self.source.has_reached(self.cursor.position, horizon))

    async def drain(self) -> None:
        """Until every table that is not paused has all that the source has committed now."""
        asked = self.surveys_asked = self.surveys_asked + 1  # For tables that only the catalog knows of so far.
        self.announce()
        await self.reach_present()
        await self.until(lambda: self.surveys_done >= asked and self.is_settled and not self.has_stale_tables)

    @contextlib.asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """No change is applied inside."""
        with self._watching():
            async with self._turn:
                yield

    async def mend(self, target: Target, changes: ChangeBatch, forgotten: Sequence[int] = ()) -> None:
        """Inside `held`. The rows are ahead of the log, so the table is not exact until that has caught up."""
        state, horizon = self.states[target.table.id], await to_thread(self.source.horizon)
        if state.phase not in FOLLOWING or self.binding.targets[0][target.table.id].table != target.table:
            raise TableFault(f"{target.table.full_name} has changed meanwhile.", "Run the command again.")
        state = state.but(phase=Phase.CATCHING_UP, exact=False, horizon=horizon)
        await self.store({target.table.id: state}, Mending(target.table.id, changes, forgotten))
        await self.attempt.count_dead_letters()

    async def copy_again(self, target: Target) -> None:
        async with self.held():
            await self.store({target.table.id: self.states[target.table.id].stale()})

    async def store(self, states: Mapping[str, TableState], mending: Mending | None = None) -> None:
        """Inside `held`."""
        await self._record(await self._run(write_in_place, self._standing(dict(states)), mending))
        self.announce()

    async def _load(self, start: Cursor | None) -> None:
        await load_tables(self.attempt, start)
        await self.attempt.make_way()
        self._loading = set()
        self.announce()

    @contextlib.contextmanager
    def _watching(self) -> Iterator[None]:
        """Inside, a quiet stream does not sleep through its lane's news."""
        self._watchers += 1
        self._rider.rouse()
        try:
            yield
        finally:
            self._watchers -= 1

    def _following(self) -> dict[str, TableState]:
        return {t: state for t, state in self.states.items() if state.phase in FOLLOWING and t not in self._loading}

    def _behind(self) -> dict[str, Cursor]:
        apart = [(t, state) for t, state in self.states.items() if state.cursor and state.phase in FOLLOWING]
        own = {t: state.cursor for t, state in apart if state.cursor and t not in self._loading}
        return {t: cursor for t, cursor in own.items() if cursor.offset < self.cursor.offset}

    async def _take_detour(self, behind: dict[str, Cursor]) -> None:
        cursors = {cursor.offset: cursor for cursor in (self.cursor, *behind.values())}
        last, until = sorted(cursors)[:2]
        tables = {t: self.states[t] for t, cursor in behind.items() if cursor.offset == last}
        standing = replace(self._standing(tables), cursor=cursors[last], detour=Detour(until, self.cursor))
        step = await self._record(await self._run(catch_up, standing))
        if step.cursor.offset == last:
            raise Transient("The cache did not deliver what a table needs to catch up.")

    async def _step(self, hurry: bool) -> None:
        behind, tables = self._behind(), self._following()
        for table_id in behind:
            del tables[table_id]
        standing = self._standing(tables)
        if self._is_behind or (hurry and not standing.waits_for_barriers):
            outcome = await self._run(catch_up, standing)
        else:
            outcome = await self._timed(self._rider.ride(standing, self._wishes(tables, standing)))
        if isinstance(outcome, Transient):
            self._rider.evict()
        self.attempt.reporter.rides(self._rider.choice.kind)
        step = await self._record(outcome)
        self.cursor, self._is_behind, self.flush = step.cursor, step.behind, max(self.flush, step.flushed)
        self.catalog = self.catalog if step.catalog is None else step.catalog

    def _wishes(self, tables: dict[str, TableState], standing: Standing) -> Wishes:
        """Frames of other tables can be skipped unless passing them changes a state."""
        may_skim = not standing.store_if_idle and self.is_settled and not any(s.cursor for s in tables.values())
        is_watched = not may_skim or self._watchers > 0 or self.source.stops_at is not None
        return Wishes(
            pipeline=self.binding.plan.id,
            tables=self._origins if may_skim else None,
            catalog=self.catalog,
            any_barrier=self._owes_acknowledgement,
            any_progress=is_watched,
            timeout_s=_IDLE_AFTER_S if is_watched or self._has_lag else self._store_idle_after_s,
        )

    def _standing(self, tables: dict[str, TableState]) -> Standing:
        assert self.journal.cursor
        is_worth_it = self._unstored_bytes > _STORE_IDLE_CURSOR_AFTER_BYTES
        overdue = is_worth_it and time.monotonic() - self._stored_at > self._store_idle_after_s
        staged, plan = isinstance(self.journal, ManifestJournal), self.binding.plan
        place = self._plans.wrap(plan, len(plan.tables)), self.writer.epoch, self.journal.cursor, self.cursor
        return Standing(*place, self._tables.wrap(tables, len(tables)), overdue, staged, self._pace.stretch_bytes)

    async def _run(self, task: Callable[..., Step | SeawayError], *arguments: object) -> Step | SeawayError:
        worker = self.attempt.worker
        with self.attempt.reporter.falling_behind():
            return await self._timed(worker.catch_up_waves.run(functools.partial(task, worker.settings, *arguments)))

    async def _timed(self, work: Awaitable[Step | SeawayError]) -> Step | SeawayError:
        if isinstance(step := await work, Step) and step.taken_s:
            self._pace.learn(step, step.taken_s)
            self._rider.choice.learn(step.taken_s, bool(step.changes), time.monotonic())
        return step

    async def _record(self, step: Step | SeawayError) -> Step:
        if isinstance(step, SeawayError):
            raise step
        await self.journal.record(step)
        self.just_copied -= {
            table_id for table_id, state in step.tables.items() if state.phase is not Phase.CATCHING_UP
        }
        if step.set_rows_aside:
            await self.attempt.count_dead_letters()
        self.attempt.reporter.step(step)
        self.changes_seen += step.changes.total()
        self._stored_at = time.monotonic() if step.stored else self._stored_at
        self._unstored_bytes = 0 if step.stored else self._unstored_bytes + step.passed_bytes
        self._owes_acknowledgement = (self._owes_acknowledgement or bool(step.stored)) and not step.at_barrier
        self._has_lag = step.lag_ms > 0
        return step
