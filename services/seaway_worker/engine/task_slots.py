"""Spark does not pre-empt a task, so long ones wait here while they would take the slots that streams need."""

import contextlib
import sys
from collections.abc import AsyncIterator
from enum import Enum, auto

from seaway_worker.turns import Turns

_LOOK_AGAIN_S = 1
_MOST_KEPT = 4  # One slot in so many.


class Stay(Enum):
    BRIEF = auto()  # Or it makes way when another waits.
    LONG = auto()
    THROTTLED = auto()


class TaskSlots:
    def __init__(self, wanted: int) -> None:
        """With as many as `wanted`, no task ever waits for another."""
        self.total = self._wanted = wanted
        self._tasks = self._brief = 0  # Those that run, or wait in Spark's queue.
        self._long = Turns(sys.maxsize, self._most_long, _LOOK_AGAIN_S)
        self._throttled = Turns(sys.maxsize, lambda: max(self._most_long() - 1, 1), _LOOK_AGAIN_S)

    @property
    def are_scarce(self) -> bool:
        return self.total < self._wanted

    @property
    def are_overbooked(self) -> bool:
        return self._tasks > self.total

    @property
    def most_kept(self) -> int:
        """For brief tasks, while long ones want all."""
        return max(self.total // _MOST_KEPT, 1)

    @contextlib.asynccontextmanager
    async def take(self, stay: Stay) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as turns:
            if stay is Stay.THROTTLED:
                await turns.enter_async_context(self._throttled.take(""))
            if stay is not Stay.BRIEF:
                await turns.enter_async_context(self._long.take(""))
            self._tasks += 1
            self._brief += stay is Stay.BRIEF
            try:
                yield
            finally:
                self._tasks -= 1
                self._brief -= stay is Stay.BRIEF

    def gauges(self) -> dict[str, float]:
        return {"spark_slots": self.total}

    def _most_long(self) -> int:
        return max(self.total - min(self._brief, self.most_kept), 1)
