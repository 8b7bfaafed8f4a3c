"""A lane, as the driver sees it: it keeps one task running over the caches of all its pipelines."""

import asyncio
import contextlib
import functools
import itertools
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

from seaway.errors import Transient
from seaway.model.progress import Cursor
from seaway.settings import Settings
from seaway_worker.engine.desk import open_desk
from seaway_worker.engine.session import Spark
from seaway_worker.engine.task_slots import Stay
from seaway_worker.lanes.seating import Platform, Seat
from seaway_worker.lanes.shift import Shift
from seaway_worker.lanes.task import SIGN_OF_LIFE_S, serve_lane
from seaway_worker.lanes.windows import News

_WATCH_INTERVAL_S, _WATCH_INTERVAL_AMONG_FEW_S = 2, 0.2
_SILENCE_LIMIT_S = 3 * SIGN_OF_LIFE_S
_SHORTEST_SHIFT_S = 1
# News makes the driver look at every pipeline, so the more there are, the longer it is gathered.
_GATHER_S_PER_MEMBER, _LONGEST_GATHER_S = 0.001, 0.25


class Lane:
    """Apart from `_listen`, everything runs on the event loop."""

    def __init__(self, spark: Spark, settings: Settings, evict: Callable[[str], None]) -> None:
        self._spark, self._settings, self._evict = spark, settings, evict
        self._loop = asyncio.get_running_loop()
        self._desk = open_desk(spark.driver_host, self._listen)
        self._platforms: dict[str, Platform] = {}
        self._shifts: dict[int, Shift] = {}  # The present one, and those that are still ending.
        self._present: Shift | None = None
        self._changed = asyncio.Event()
        self.steps = 0

    @property
    def members(self) -> int:
        return sum(len(platform.members) for platform in list(self._platforms.values()))

    def join(self, topic: str, member: tuple[str, int], cursor: Cursor) -> Platform:
        platform = old = self._platforms.get(topic)
        if platform is None or platform.topic_id != cursor.topic_id:
            platform = self._platforms[topic] = Platform(topic, cursor, self._take_along)
            self._end_shift()
            if old:
                platform.members = old.members
                old.abandon()
        platform.members.add(member)
        return platform

    def leave(self, topic: str, member: tuple[str, int]) -> None:
        if platform := self._platforms.get(topic):
            platform.members.discard(member)
            if not platform.members:
                del self._platforms[topic]
                self._end_shift()

    async def keep_running(self) -> None:
        """Never returns. Starts a new task when the caches change, or the last has failed, is stuck or has made way."""
        async with asyncio.TaskGroup() as retirements:
            for number in itertools.count():
                while not self._platforms:
                    self._changed.clear()
                    await self._changed.wait()
                topic_ids = {topic: platform.topic_id for topic, platform in self._platforms.items()}
                shift = self._present = self._shifts[number] = Shift(topic_ids, self._go_round)
                job = asyncio.create_task(self._work(number, shift))
                await self._watch(shift)
                retirements.create_task(shift.retire(job))
                if shift.has_failed:  # Until a task lasts, pipelines go on in waves, which report what is wrong.
                    self._abandon()
                    await asyncio.sleep(shift.since + _SHORTEST_SHIFT_S - time.monotonic())

    async def _work(self, number: int, shift: Shift) -> None:
        # From a frame that is there, so that the first news comes at once.
        starts = {topic: platform.last_boundary for topic, platform in self._platforms.items()}
        task = functools.partial(serve_lane, self._settings, self._desk, number, starts)
        try:
            await self._spark.run(f"lane {number}", task, Stay.BRIEF)
        except Transient:
            pass  # Logged, and the next shift tries again.
        finally:
            del self._shifts[number]
            self._lose(shift)

    async def _watch(self, shift: Shift) -> None:
        slots = self._spark.slots
        while not shift.is_closed:
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_WATCH_INTERVAL_AMONG_FEW_S if slots.are_scarce else _WATCH_INTERVAL_S):
                    await self._changed.wait()
            if is_silent := time.monotonic() - shift.heard_at > _SILENCE_LIMIT_S:
                self._abandon()
            # Spark does not pre-empt a task, so this one takes its turn again behind those that wait for a slot.
            is_in_the_way = slots.are_overbooked and time.monotonic() - shift.since > _SHORTEST_SHIFT_S
            if shift.has_begun and (is_silent or is_in_the_way):
                shift.close()

    def _end_shift(self) -> None:
        if self._present:
            self._present.close()
        self._changed.set()

    def _lose(self, shift: Shift) -> None:
        shift.lose()
        self._changed.set()

    def _abandon(self) -> None:
        for platform in self._platforms.values():
            platform.abandon()

    def _take_along(self, platform: Platform, seat: Seat) -> bool:
        shift = self._present
        if not shift or shift.is_closed or shift.topic_ids.get(platform.topic) != platform.topic_id:
            return False
        shift.take_along(platform, seat)
        return True

    def _go_round(self, shift: Shift, obstacles: list[Seat]) -> None:
        """They keep the task that they have blocked, until their steps end. The others get a new one."""
        awaited = [seat for seat in obstacles if not seat.outcome.done()]
        if self.members > 1 or not awaited:
            shift.close()
            self._changed.set()
            for seat in awaited:
                self._evict(seat.wishes.pipeline)

    def _listen(self, task: Connection) -> None:
        if (shift := self._shifts.get(task.recv())) is None:
            return
        call = self._loop.call_soon_threadsafe
        call(shift.begin, task)
        try:
            while True:
                if isinstance(message := task.recv(), News):
                    call(self._hear, shift, message)
                else:
                    self.steps += 1
                    call(shift.arrive, *message)
        finally:
            call(self._lose, shift)

    def _hear(self, shift: Shift, news: News) -> None:
        if shift.is_closed:
            return
        shift.heard_at = time.monotonic()
        for offer in news.offers:
            self._platforms[offer.topic].hear(offer)
        for topic in news.unreadable:
            self._platforms[topic].abandon()
        self._loop.call_later(min(self.members * _GATHER_S_PER_MEMBER, _LONGEST_GATHER_S), shift.ask_for_news)
