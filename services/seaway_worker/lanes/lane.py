"""A lane, as the driver sees it: pipelines wait here until a task of the streaming query takes them along."""

import asyncio
import contextlib
import itertools
import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

from pyspark.errors import PySparkException

from seaway.errors import Transient
from seaway.model.progress import Cursor
from seaway.settings import Settings
from seaway_worker.engine.desk import open_desk
from seaway_worker.engine.session import Spark
from seaway_worker.lanes.query import LaneQuery
from seaway_worker.lanes.seating import Feed, Outcome, Seat
from seaway_worker.lanes.task import STEPS_AT_ONCE, Briefing, Offer

MISSED_AFTER_S = 1
_WATCH_INTERVAL_S = 2
_HELD_UP_AFTER_S = 2
_HAND_OVER_S = 10
_LONGEST_STEP_S = 300
_DOZE_AFTER_S = 20
_BUSY_BATCHES, _BUSY_WITHIN_S = 4, 3
_CROWD = 100  # So many pipelines need the time that frequent batches would take.
_numbers = itertools.count(1)
_log = logging.getLogger(__name__)


@dataclass
class _Run:
    """One query's life."""

    topic_ids: dict[str, str]
    dozes: bool
    query: LaneQuery | None = None
    has_begun: asyncio.Event = field(default_factory=asyncio.Event)
    riding: set[asyncio.Future[Outcome]] = field(default_factory=set)
    is_closed: bool = False


class Lane:
    """Apart from `_serve`, everything runs on the event loop."""

    def __init__(self, spark: Spark, settings: Settings, evict: Callable[[str], None]) -> None:
        self._spark, self._settings, self._evict = spark, settings, evict
        self._loop = asyncio.get_running_loop()
        self._desk = open_desk(spark.driver_host, self._serve)
        self._feeds: dict[str, Feed] = {}
        self._runs: dict[int, _Run] = {}
        self._boardings = deque([time.monotonic()], _BUSY_BATCHES)
        self._changed = asyncio.Event()

    @property
    def members(self) -> int:
        return sum(len(feed.members) for feed in self._feeds.values())

    def join(self, topic: str, member: tuple[str, int], cursor: Cursor) -> Feed:
        feed = old = self._feeds.get(topic)
        if feed is None or feed.topic_id != cursor.topic_id:
            feed = self._feeds[topic] = Feed(cursor)
            self._boardings.append(time.monotonic())
            self._changed.set()
            if old:
                feed.members = old.members
                old.abandon()
        feed.members.add(member)
        return feed

    def leave(self, topic: str, member: tuple[str, int]) -> None:
        if feed := self._feeds.get(topic):
            feed.members.discard(member)
            if not feed.members:
                del self._feeds[topic]
                self._changed.set()

    async def keep_running(self) -> None:
        """Never returns. Starts a new query when the caches or the pace change, or the last has failed or is stuck."""
        run = _Run({}, dozes=False)
        async with asyncio.TaskGroup() as retirements:
            while True:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), _WATCH_INTERVAL_S if self._feeds else None)
                self._changed.clear()
                if run.query and (failure := await asyncio.to_thread(run.query.failure)):
                    _log.warning("A lane's query failed and starts again: %s", str(failure)[:1000])
                    run.is_closed = True
                    for feed in self._feeds.values():
                        feed.abandon()
                topic_ids = {topic: feed.topic_id for topic, feed in self._feeds.items()}
                dozes = self._is_quiet(run.dozes) or self.members > _CROWD // (1 + run.dozes)
                if run.is_closed or (run.topic_ids, run.dozes) != (topic_ids, dozes):
                    last, run = run, await self._start(_Run(topic_ids, dozes))
                    retirements.create_task(self._retire(last, run))

    def _is_quiet(self, was_quiet: bool) -> bool:
        if not was_quiet:
            return time.monotonic() - self._boardings[-1] > _DOZE_AFTER_S
        return len(self._boardings) < _BUSY_BATCHES or time.monotonic() - self._boardings[0] > _BUSY_WITHIN_S

    async def _start(self, run: _Run) -> _Run:
        # From a frame that is there, so that the first batch comes at once.
        if starts := {topic: feed.last_boundary for topic, feed in self._feeds.items()}:
            self._runs[number := next(_numbers)] = run
            briefing = Briefing(self._settings, self._spark.principal, self._desk, number)
            try:
                run.query = await asyncio.to_thread(LaneQuery, self._spark, briefing, starts, run.dozes)
            except PySparkException as error:
                _log.warning("A lane's query did not start: %s", error)
                run.is_closed = True
        return run

    async def _retire(self, run: _Run, successor: _Run) -> None:
        """It serves until its successor does, and is stopped between batches."""
        if successor.topic_ids:
            try:
                await asyncio.wait_for(successor.has_begun.wait(), _HAND_OVER_S)
            except TimeoutError:
                if all(other is successor or other is run for other in self._runs.values() if not other.is_closed):
                    for feed in self._feeds.values():
                        feed.abandon()
        run.is_closed = True
        deadline = time.monotonic() + _LONGEST_STEP_S
        while run.query and run.riding and time.monotonic() < deadline:
            if await asyncio.to_thread(run.query.failure):
                break
            if riding := set(run.riding):
                await asyncio.wait(riding, timeout=_WATCH_INTERVAL_S)
        if run.query:
            await asyncio.to_thread(run.query.stop)
        for outcome in [outcome for outcome in run.riding if not outcome.done()]:  # A frozen executor never answers.
            outcome.set_result(Transient("A Spark task was lost."))
        self._runs = {number: other for number, other in self._runs.items() if other is not run}

    def _serve(self, task: Connection) -> None:
        number, offer = task.recv()
        seats = deque(asyncio.run_coroutine_threadsafe(self._board(number, offer), self._loop).result())
        riding: dict[int, tuple[Seat, float]] = {}  # The oldest first.
        try:
            while seats or riding:
                while seats and len(riding) < STEPS_AT_ONCE:
                    if not (seat := seats.popleft()).outcome.done():
                        riding[id(seat)] = seat, time.monotonic()
                        task.send((id(seat), seat.boarding()))
                if riding and task.poll(_HELD_UP_AFTER_S / 4):
                    ticket, outcome = task.recv()
                    self._loop.call_soon_threadsafe(riding.pop(ticket)[0].end, outcome)
                if late := [seat for seat, since in riding.values() if time.monotonic() - since > _HELD_UP_AFTER_S]:
                    self._loop.call_soon_threadsafe(self._go_round, number, late, list(seats))
                    seats.clear()
            task.send(None)
        finally:
            if lost := [seat for seat, _ in riding.values()]:  # They may or may not have committed; their sinks know.
                self._loop.call_soon_threadsafe(self._go_round, number, lost, list(seats))
                for seat in lost:
                    self._loop.call_soon_threadsafe(seat.end, Transient("A Spark task was lost."))

    def _go_round(self, number: int, obstacles: list[Seat], others: list[Seat]) -> None:
        """They keep the query that they have blocked, until their steps end. The others get a new one."""
        for seat in others:
            seat.send_ahead()
        run, awaited = self._runs.get(number), [seat for seat in obstacles if not seat.outcome.done()]
        if run and not run.is_closed and (self.members > 1 or not awaited):
            run.is_closed = True
            self._changed.set()
            for seat in awaited:
                self._evict(seat.wishes.pipeline)

    async def _board(self, number: int, offer: Offer) -> list[Seat]:
        run, feed = self._runs.get(number), self._feeds.get(offer.topic)
        if not run or run.is_closed or not feed or run.topic_ids.get(offer.topic) != feed.topic_id:
            return []
        run.has_begun.set()
        seats = feed.board(offer)
        for seat in seats:
            run.riding.add(seat.outcome)
            seat.outcome.add_done_callback(run.riding.discard)
        if seats:
            self._boardings.append(time.monotonic())
            if run.dozes:
                self._changed.set()
        return seats
