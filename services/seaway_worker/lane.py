"""A lane, as the driver sees it: pipelines wait here until a task of the streaming query takes them along."""

import asyncio
import contextlib
import logging
from collections import defaultdict
from dataclasses import dataclass
from multiprocessing.connection import Connection

from pyspark.errors import PySparkException

from seaway.bus.topics import cache_topic
from seaway.errors import SeawayError, Transient
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Cursor
from seaway.settings import Settings
from seaway_worker.desk import Offer, open_desk
from seaway_worker.lane_query import LaneQuery
from seaway_worker.spark import Spark
from seaway_worker.standing import Standing, Step

_IDLE_AFTER_S = 1
_WATCH_INTERVAL_S = 2
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Seat:
    standing: Standing
    outcome: asyncio.Future[Step | SeawayError]


@dataclass
class _Feed:
    """One cache in the query."""

    topic_id: str
    last_boundary: int
    members: set[tuple[str, int]]  # By revision too: an old one may leave after the next has joined.
    is_served: bool = False  # A query takes seconds to start, and pipelines do not wait for that.


class Lane:
    """Apart from `_serve`, everything runs on the event loop."""

    def __init__(self, spark: Spark, settings: Settings) -> None:
        self._spark, self._settings = spark, settings
        self._loop = asyncio.get_running_loop()
        self._desk = open_desk(spark.driver_host, self._serve)
        self._feeds: dict[str, _Feed] = {}
        self._waiting: dict[str, set[_Seat]] = defaultdict(set)
        self._riding: set[asyncio.Future[Step | SeawayError]] = set()
        self._changed = asyncio.Event()
        self._closed = False

    def join(self, plan: PipelinePlan, cursor: Cursor) -> None:
        feed = self._feeds.get(self._topic(plan))
        if feed is None or feed.topic_id != cursor.topic_id:
            feed = _Feed(cursor.topic_id, cursor.offset, feed.members if feed else set())
            self._feeds[self._topic(plan)] = feed
            self._changed.set()
        feed.members.add((plan.id, plan.revision))

    def leave(self, plan: PipelinePlan) -> None:
        if plan.source_id and (feed := self._feeds.get(self._topic(plan))):
            feed.members.discard((plan.id, plan.revision))
            if not feed.members:
                del self._feeds[self._topic(plan)]
                self._waiting.pop(self._topic(plan), None)
                self._changed.set()

    async def ride(self, standing: Standing) -> Step | SeawayError:
        """Waits for a micro-batch. If none comes soon, the step goes nowhere and says whether one was missed."""
        topic, seat = self._topic(standing.plan), _Seat(standing, self._loop.create_future())
        waiting = self._waiting[topic]
        waiting.add(seat)
        try:
            await asyncio.wait([seat.outcome], timeout=_IDLE_AFTER_S)
            if seat in waiting:
                feed = self._feeds[topic]
                missed = not feed.is_served or feed.last_boundary > standing.cursor.offset
                return Step(standing.cursor, behind=missed and not standing.waits_for_barriers)
        finally:
            waiting.discard(seat)
        return await asyncio.shield(seat.outcome)

    async def keep_running(self) -> None:
        """Never returns. Starts the query anew when its caches change, or after it has failed."""
        query: LaneQuery | None = None
        reading: dict[str, str] = {}
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _WATCH_INTERVAL_S)
            self._changed.clear()
            if query and (failure := await asyncio.to_thread(query.failure)):
                _log.warning("The lane's query failed and starts again: %s", str(failure)[:1000])
            elif reading == self._topic_ids():
                continue
            if query:
                await self._stop(query)
            query, reading = None, self._topic_ids()
            for feed in self._feeds.values():
                feed.is_served = False
            starts = {topic: feed.last_boundary + 1 for topic, feed in self._feeds.items()}
            try:
                if starts:
                    query = await asyncio.to_thread(LaneQuery, self._spark, self._settings, self._desk, starts)
            except PySparkException as error:
                _log.warning("The lane's query did not start: %s", error)
                reading = {}

    async def _stop(self, query: LaneQuery) -> None:
        self._closed = True
        if self._riding:
            await asyncio.wait(self._riding)
        await asyncio.to_thread(query.stop)
        self._closed = False

    def _serve(self, task: Connection) -> None:
        seats = asyncio.run_coroutine_threadsafe(self._board(task.recv()), self._loop).result()
        try:
            task.send([seat.standing for seat in seats])
            while seats:
                outcome = task.recv()
                self._loop.call_soon_threadsafe(seats.pop(0).outcome.set_result, outcome)
        finally:
            for seat in seats:  # It may or may not have committed; the sink knows.
                self._loop.call_soon_threadsafe(seat.outcome.set_result, Transient("A Spark task was lost."))

    async def _board(self, offer: Offer) -> list[_Seat]:
        feed = self._feeds.get(offer.topic)
        if self._closed or feed is None:
            return []
        feed.last_boundary, feed.is_served = offer.last_boundary, True
        seats = []
        for seat in list(self._waiting[offer.topic]):
            until = offer.last_barrier if seat.standing.waits_for_barriers else offer.last_boundary
            if until is not None and until > seat.standing.cursor.offset:
                self._waiting[offer.topic].remove(seat)
                self._riding.add(seat.outcome)
                seat.outcome.add_done_callback(self._riding.discard)
                seats.append(seat)
        return seats

    def _topic_ids(self) -> dict[str, str]:
        return {topic: feed.topic_id for topic, feed in self._feeds.items()}

    def _topic(self, plan: PipelinePlan) -> str:
        assert plan.source_id
        return cache_topic(self._settings, plan.source_id).name
