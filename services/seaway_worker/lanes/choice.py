"""Which lane suits a pipeline, by how much of the time its steps take."""

import math

from seaway.model.public import LaneKind

_MEMORY_S = 5
_BUSY, _QUIET = 0.3, 0.05
_QUICK_STEP_S = 1
_EXILE_S = 5


class LaneChoice:
    def __init__(self) -> None:
        self.kind = LaneKind.SHARED
        self._load = self._measured_at = self._evicted_at = 0.0
        self._has_recovered = False

    def learn(self, taken_s: float, has_written: bool, now: float) -> None:
        self._load, self._measured_at = self._load_at(now) + 1 - math.exp(-taken_s / _MEMORY_S), now
        if has_written:
            self._has_recovered = taken_s < _QUICK_STEP_S

    def evict(self, now: float) -> None:
        self.kind, self._evicted_at, self._has_recovered = LaneKind.EVICTED, now, False

    def decide(self, now: float, has_neighbours: bool, is_lane_free: bool) -> LaneKind:
        load = self._load_at(now)
        match self.kind:
            case LaneKind.SHARED if load > _BUSY and has_neighbours and is_lane_free:
                self.kind = LaneKind.OWN
            case LaneKind.OWN if load < _QUIET:
                self.kind = LaneKind.SHARED
            case LaneKind.EVICTED if self._has_recovered and now - self._evicted_at > _EXILE_S:
                self.kind = LaneKind.SHARED
        return self.kind

    def _load_at(self, now: float) -> float:
        return min(self._load, 1) * math.exp((self._measured_at - now) / _MEMORY_S)
