"""Where pipelines wait for one cache's next frames, and which of them those concern."""

import asyncio
from collections.abc import Callable, Set
from dataclasses import dataclass, field, replace

from seaway.errors import SeawayError
from seaway.model.progress import Cursor
from seaway_worker.lanes.skimming import History
from seaway_worker.lanes.windows import Offer
from seaway_worker.streams.standing import Standing, Step

Outcome = Step | SeawayError


@dataclass(frozen=True)
class Wishes:
    pipeline: str
    tables: Set[str] | None  # Frames without these source tables need no task. None: every frame does.
    catalog: str  # It wants to hear of a barrier with another one, or with a flush for it.
    any_barrier: bool
    any_progress: bool
    timeout_s: float


@dataclass(eq=False)
class Seat:
    standing: Standing
    wishes: Wishes
    skimmed: Step
    is_evicted: bool = False  # It is told of frames, and fetches them itself.
    outcome: asyncio.Future[Outcome] = field(default_factory=lambda: asyncio.get_running_loop().create_future())

    @property
    def has_news(self) -> bool:
        step, wishes = self.skimmed, self.wishes
        is_wanted = wishes.any_barrier or step.flushed or step.catalog != wishes.catalog
        return bool(step.at_barrier and is_wanted) or (wishes.any_progress and step.cursor != self.standing.cursor)

    def boarding(self) -> Standing:
        return replace(self.standing, cursor=self.skimmed.cursor)

    def end(self, outcome: Outcome) -> None:
        if isinstance(outcome, Step) and outcome is not self.skimmed:
            outcome.passed_bytes += self.skimmed.passed_bytes
        if not self.outcome.done():
            self.outcome.set_result(outcome)

    def send_ahead(self) -> None:
        """To go on in a task of its own."""
        self.skimmed.behind = True
        self.end(self.skimmed)


class Platform:
    """One cache in a lane."""

    def __init__(self, topic: str, cursor: Cursor, take_along: Callable[["Platform", Seat], bool]) -> None:
        """`take_along` is false while the lane is between tasks."""
        self.topic, self.topic_id, self._take_along = topic, cursor.topic_id, take_along
        self.last_boundary, self._last_barrier = cursor.offset, -1
        self.members: set[tuple[str, int]] = set()  # By revision too: an old one may leave after the next has joined.
        self._is_served = False  # Until a task has read this cache, pipelines look for themselves.
        self._history = History()
        self._waiting: dict[Seat, None] = {}

    def seat(self, seat: Seat, at_once: bool) -> bool:
        """`at_once` lets it board for frames that came before. Returns whether it may have missed some."""
        self._waiting[seat] = None
        self._attend(seat, may_board=at_once and self._is_served)
        return self._has_missed(seat)

    def unseat(self, seat: Seat) -> None:
        """Unless it has boarded, its step ends where it is, and says whether something was missed."""
        if seat in self._waiting:
            del self._waiting[seat]
            seat.skimmed.behind = self._has_missed(seat) and not (seat.has_news and self._is_served)
            seat.end(seat.skimmed)

    def abandon(self) -> None:
        if self._is_served:
            self._is_served = False
            for seat in list(self._waiting):
                self.unseat(seat)

    def hear(self, offer: Offer) -> None:
        self._is_served, self.last_boundary = True, max(self.last_boundary, offer.last_boundary or 0)
        self._last_barrier = max(self._last_barrier, offer.last_barrier or -1)
        if offer.summary:
            self._history.add(offer.summary)
        for seat in list(self._waiting):
            self._attend(seat, may_board=True)

    def until(self, seat: Seat) -> int:
        return self._last_barrier if seat.standing.waits_for_barriers else self.last_boundary

    def _attend(self, seat: Seat, may_board: bool) -> None:
        if seat.wishes.tables is not None:
            self._history.skim(seat.skimmed, seat.wishes.pipeline, seat.wishes.tables)
        if seat.has_news:
            self.unseat(seat)
        elif may_board and self.until(seat) > seat.skimmed.cursor.offset:
            if seat.is_evicted:
                del self._waiting[seat]
                seat.send_ahead()
            elif self._take_along(self, seat):
                del self._waiting[seat]

    def _has_missed(self, seat: Seat) -> bool:
        missed = not self._is_served or self.last_boundary > seat.skimmed.cursor.offset
        return missed and not seat.standing.waits_for_barriers
