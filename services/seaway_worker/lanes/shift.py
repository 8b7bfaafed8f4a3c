"""The life of one of a lane's tasks, as the driver sees it. It all runs on the event loop."""

import asyncio
import contextlib
import itertools
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection

from seaway.errors import Transient
from seaway_worker.lanes.seating import Outcome, Platform, Seat
from seaway_worker.lanes.task import STEPS_AT_ONCE, Signal, Trip

_HELD_UP_AFTER_S = 2
_LONGEST_STEP_S = 300
_FAREWELL_S = 1


class Shift:
    def __init__(self, topic_ids: dict[str, str], on_obstacle: Callable[["Shift", list[Seat]], None]) -> None:
        """`on_obstacle` is called, again and again, with the seats whose steps take too long."""
        self.topic_ids, self._on_obstacle = topic_ids, on_obstacle
        self.since = self.heard_at = time.monotonic()
        self.is_closed = self.has_failed = False
        self._line: Connection | None = None
        self._sender = ThreadPoolExecutor(1, "lane")  # A frozen task would block the event loop.
        self._queue: deque[tuple[Platform, Seat]] = deque()
        self._riding: dict[int, tuple[Seat, float]] = {}
        self._tickets = itertools.count()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def has_begun(self) -> bool:
        return self._line is not None

    def begin(self, line: Connection) -> None:
        self._line, self.since, self.heard_at = line, time.monotonic(), time.monotonic()
        self._go_on()

    def take_along(self, platform: Platform, seat: Seat) -> None:
        self._queue.append((platform, seat))
        self._go_on()

    def arrive(self, ticket: int, outcome: Outcome) -> None:
        if ride := self._riding.pop(ticket, None):
            ride[0].end(outcome)
        self._go_on()

    def ask_for_news(self) -> None:
        if not self.is_closed:
            self._send(Signal.MORE_NEWS)

    def close(self) -> None:
        """Steps that are under way go on. Those that are not go to tasks of their own."""
        if not self.is_closed:
            self.is_closed = True
            while self._queue:
                self._queue.popleft()[1].send_ahead()
            self._go_on()

    def lose(self) -> None:
        """Steps that were under way may or may not have committed; their sinks know."""
        self.has_failed |= not self.is_closed
        riding, self._riding = self._riding, {}
        for seat, _ in riding.values():
            seat.end(Transient("A Spark task was lost."))
        self.close()

    async def retire(self, job: "asyncio.Task[None]") -> None:
        """Lets the task end by itself if it can, since Spark ends the process of one that it interrupts."""
        self.close()
        if awaited := [seat.outcome for seat, _ in self._riding.values()]:
            await asyncio.wait(awaited, timeout=_LONGEST_STEP_S)
        await asyncio.wait([job], timeout=_FAREWELL_S)
        job.cancel()
        self.lose()  # A frozen executor never answers.

    def _go_on(self) -> None:
        while self._line and self._queue and len(self._riding) < STEPS_AT_ONCE:
            platform, seat = self._queue.popleft()
            if not seat.outcome.done():
                self._riding[ticket := next(self._tickets)] = seat, time.monotonic()
                self._send(Trip(ticket, platform.topic, platform.until(seat), seat.boarding()))
        if self.is_closed and not self._riding:
            self._send(Signal.END)
        elif self._riding and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_HELD_UP_AFTER_S / 4, self._look_for_obstacles)

    def _look_for_obstacles(self) -> None:
        self._timer = None
        if not self.is_closed:
            if late := [seat for seat, since in self._riding.values() if time.monotonic() - since > _HELD_UP_AFTER_S]:
                self._on_obstacle(self, late)
            self._go_on()

    def _send(self, order: Trip | Signal) -> None:
        def send(line: Connection) -> None:
            with contextlib.suppress(OSError):  # The line's reader finds out too.
                line.send(order)

        if self._line:
            self._sender.submit(send, self._line)
