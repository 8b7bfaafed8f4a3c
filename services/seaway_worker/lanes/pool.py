"""A worker's lanes: one that pipelines share, and a few that are lent to busy ones."""

import asyncio
import time
from collections import Counter

from seaway.bus.topics import cache_topic
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Cursor
from seaway.model.public import LaneKind
from seaway.settings import Settings
from seaway_worker.engine.session import Spark
from seaway_worker.lanes.choice import LaneChoice
from seaway_worker.lanes.lane import Lane
from seaway_worker.lanes.seating import Outcome, Platform, Seat, Wishes
from seaway_worker.streams.standing import Standing, Step

_LOOK_AGAIN_S = 1


class Lanes:
    def __init__(self, spark: Spark, settings: Settings) -> None:
        self._settings, self._slots = settings, spark.slots
        self.shared, *self.spare = (Lane(spark, settings, self._evict) for _ in range(settings.lanes))
        self.moves: Counter[LaneKind] = Counter()
        self._riders: dict[str, Rider] = {}

    async def keep_running(self) -> None:
        await asyncio.gather(*(lane.keep_running() for lane in (self.shared, *self.spare)))

    def rider(self, plan: PipelinePlan) -> "Rider":
        """The same through all the attempts of one revision."""
        assert plan.source_id
        if plan.id not in self._riders:
            self._riders[plan.id] = Rider(self, cache_topic(self._settings, plan.source_id).name, plan)
        return self._riders[plan.id]

    def leave(self, plan: PipelinePlan) -> None:
        if rider := self._riders.pop(plan.id, None):
            rider.move_to(None)

    def free_lane(self) -> Lane | None:
        """Each lane in use holds one of Spark's slots."""
        free = [lane for lane in self.spare if not lane.members]
        return free[0] if free and 1 + len(self.spare) - len(free) < self._slots.most_kept else None

    def gauges(self) -> dict[str, float]:
        kinds = Counter(rider.choice.kind for rider in list(self._riders.values()))
        lanes = self.shared, *self.spare
        totals = {
            "lanes_in_use": sum(bool(lane.members) for lane in lanes),
            "lane_steps_total": sum(lane.steps for lane in lanes),
            "lane_promotions_total": self.moves[LaneKind.OWN],
            "lane_evictions_total": self.moves[LaneKind.EVICTED],
        }
        return {**totals, **{f"pipelines_{kind}": kinds[kind] for kind in LaneKind}}

    def _evict(self, pipeline: str) -> None:
        if rider := self._riders.get(pipeline):
            rider.evict()


class Rider:
    """One pipeline in the lanes."""

    def __init__(self, lanes: Lanes, topic: str, plan: PipelinePlan) -> None:
        self._lanes, self._topic, self._member = lanes, topic, (plan.id, plan.revision)
        self.choice = LaneChoice()
        self._lane: Lane | None = None
        self._place: tuple[Platform, Seat] | None = None
        self._last_start: Cursor | None = None

    async def ride(self, standing: Standing, wishes: Wishes) -> Outcome:
        """Waits for frames that it wishes for. If none come in time, the step says whether some were missed."""
        platform = self._choose_lane().join(self._topic, self._member, standing.cursor)
        seat = Seat(standing, wishes, Step(standing.cursor), self.choice.kind is LaneKind.EVICTED)
        # After a step that went nowhere it waits for news, or it would spin.
        has_moved, self._last_start = standing.cursor != self._last_start, standing.cursor
        looks_again = platform.seat(seat, at_once=has_moved) or self.choice.kind is not LaneKind.SHARED
        timeout_s = min(wishes.timeout_s, _LOOK_AGAIN_S) if looks_again else wishes.timeout_s
        self._place, timer = (platform, seat), asyncio.get_running_loop().call_later(timeout_s, platform.unseat, seat)
        try:
            return await seat.outcome
        finally:
            timer.cancel()
            self.rouse()

    def rouse(self) -> None:
        """Ends its wait."""
        if self._place:
            (platform, seat), self._place = self._place, None
            platform.unseat(seat)

    def evict(self) -> None:
        self._lanes.moves[LaneKind.EVICTED] += self.choice.kind is not LaneKind.EVICTED
        self.choice.evict(time.monotonic())

    def move_to(self, lane: Lane | None) -> None:
        if self._lane and self._lane is not lane:
            self._lane.leave(self._topic, self._member)
        self._lane = lane

    def _choose_lane(self) -> Lane:
        lanes, before = self._lanes, self.choice.kind
        free = lanes.free_lane()
        has_neighbours = lanes.shared.members > (self._lane is lanes.shared)
        if self.choice.decide(time.monotonic(), has_neighbours, free is not None) is not LaneKind.OWN:
            self.move_to(lanes.shared)
        elif before is not LaneKind.OWN:
            lanes.moves[LaneKind.OWN] += 1
            self.move_to(free)
        assert self._lane
        return self._lane
