"""How much of the log a stream takes in one step: as much as its sink, and its read limit, manage in a few seconds."""

import asyncio
import time

from seaway_worker.streams.standing import Step
from seaway_worker.throttle import Throttle

_SHORTEST_BYTES, _LONGEST_BYTES = 64 << 10, 32 << 20
_STEP_S, _THROTTLED_STEP_S = 8, 1
_LOOK_AGAIN_S = 0.2


class Pace:
    def __init__(self, throttle: Throttle) -> None:
        self._throttle, self._stretch_bytes = throttle, _LONGEST_BYTES
        self._row_bytes = self._rests_until = 0.0

    @property
    def stretch_bytes(self) -> int:
        if not self._throttle.is_on:
            return self._stretch_bytes
        byte_s = self._throttle.seconds_for(1 / (self._row_bytes or 1), 1)
        return max(min(self._stretch_bytes, int(_THROTTLED_STEP_S / byte_s)), _SHORTEST_BYTES)

    def learn(self, step: Step, taken_s: float) -> None:
        if step.read_rows:
            self._row_bytes = step.read_bytes / step.read_rows
            self._rests_until = time.monotonic() + self._throttle.book(step.read_rows, step.read_bytes)
        if step.behind and step.read_bytes:  # A step that was not full says little about the sink.
            wanted = min(int(self._stretch_bytes * _STEP_S / taken_s), 2 * self._stretch_bytes)
            self._stretch_bytes = min(max(wanted, _SHORTEST_BYTES), _LONGEST_BYTES)

    async def rest(self) -> None:
        """In short naps, since the limit may be changed meanwhile."""
        limit = self._throttle.limit
        while (left_s := self._rests_until - time.monotonic()) > 0 and self._throttle.limit == limit:
            await asyncio.sleep(min(left_s, _LOOK_AGAIN_S))
        self._rests_until = 0
