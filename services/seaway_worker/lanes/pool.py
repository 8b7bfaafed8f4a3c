"""A worker's lanes: one that pipelines share, and a few that are lent to busy ones."""

import asyncio
import time
from collections import Counter

from seaway.bus.topics import cache_topic
from seaway.model.plans import PipelinePlan
from seaway.model.public import LaneKind
from seaway.settings import Settings
from seaway_worker.engine.session import Spark
from seaway_worker.lanes.choice import LaneChoice
from seaway_worker.lanes.lane import MISSED_AFTER_S, Lane
from seaway_worker.lanes.seating import Feed, Outcome, Seat, Wishes
from seaway_worker.streams.standing import Standing, Step

_LOOK_AGAIN_S = 1


class Lanes:
    def __init__(self, spark: Spark, settings: Settings) -> None:
        self._settings = settings
        self.shared, *self.spare = (Lane(spark, settings, self._evict) for _ in range(settings.lanes))
        self.moves: Counter[LaneKind] = Counter()
        self._riders: dict[str, Rider] = {}
        spark.slots.lanes_in_use = lambda: sum(bool(lane.members) for lane in (self.shared, *self.spare))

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

    def gauges(self) -> dict[str, float]:
        kinds = Counter(rider.choice.kind for rider in list(self._riders.values()))
        moves = {
            "lane_promotions_total": self.moves[LaneKind.OWN],
            "lane_evictions_total": self.moves[LaneKind.EVICTED],
        }
        return {**moves, **{f"pipelines_{kind}": kinds[kind] for kind in LaneKind}}

    def _evict(self, pipeline: str) -> None:
        if rider := self._riders.get(pipeline):
            rider.evict()


class Rider:
    """One pipeline in the lanes."""

    def __init__(self, lanes: Lanes, topic: str, plan: PipelinePlan) -> None:
        self._lanes, self._topic, self._member = lanes, topic, (plan.id, plan.revision)
        self.choice = LaneChoice()
        self._lane: Lane | None = None
        self._place: tuple[Feed, Seat] | None = None

    async def ride(self, standing: Standing, wishes: Wishes) -> Outcome:
        """Waits for frames that it wishes for. If none come in time, the step says whether some were missed."""
        feed = self._choose_lane().join(self._topic, self._member, standing.cursor)
        seat = Seat(standing, wishes, Step(standing.cursor), self.choice.kind is LaneKind.EVICTED)
        timeout_s = min(wishes.timeout_s, MISSED_AFTER_S) if feed.seat(seat) else wishes.timeout_s
        timeout_s = timeout_s if self.choice.kind is LaneKind.SHARED else min(timeout_s, _LOOK_AGAIN_S)
        self._place, timer = (feed, seat), asyncio.get_running_loop().call_later(timeout_s, feed.unseat, seat)
        try:
            return await seat.outcome
        finally:
            timer.cancel()
            self.rouse()

    def rouse(self) -> None:
        """Ends its wait."""
        if self._place:
            (feed, seat), self._place = self._place, None
            feed.unseat(seat)

    def evict(self) -> None:
        self._lanes.moves[LaneKind.EVICTED] += self.choice.kind is not LaneKind.EVICTED
        self.choice.evict(time.monotonic())

    def move_to(self, lane: Lane | None) -> None:
        if self._lane and self._lane is not lane:
            self._lane.leave(self._topic, self._member)
        self._lane = lane

    def _choose_lane(self) -> Lane:
        lanes, before = self._lanes, self.choice.kind
        free = next((lane for lane in lanes.spare if not lane.members), None)
        has_neighbours = lanes.shared.members > (self._lane is lanes.shared)
        if self.choice.decide(time.monotonic(), has_neighbours, free is not None) is not LaneKind.OWN:
            self.move_to(lanes.shared)
        elif before is not LaneKind.OWN:
            lanes.moves[LaneKind.OWN] += 1
            self.move_to(free)
        assert self._lane
        return self._lane
