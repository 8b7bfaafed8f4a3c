"""Where pipelines wait for one cache's next frames, and which of them a micro-batch concerns."""

import asyncio
from collections.abc import Set
from dataclasses import dataclass, field, replace

from seaway.errors import SeawayError
from seaway.model.progress import Cursor
from seaway_worker.lanes.skimming import History
from seaway_worker.lanes.task import Offer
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


class Feed:
    """One cache in a lane."""

    def __init__(self, cursor: Cursor) -> None:
        self.topic_id, self.last_boundary = cursor.topic_id, cursor.offset
        self.members: set[tuple[str, int]] = set()  # By revision too: an old one may leave after the next has joined.
        self.is_served = False  # A query takes seconds to start, and pipelines do not wait for that.
        self._history = History()
        self._waiting: dict[Seat, None] = {}

    def seat(self, seat: Seat) -> bool:
        """Returns whether the pipeline has missed something."""
        self._skim(seat)
        if seat.has_news:
            seat.end(seat.skimmed)
        else:
            self._waiting[seat] = None
        return self._has_missed(seat)

    def unseat(self, seat: Seat) -> None:
        """Unless it has boarded, its step ends where it is, and says whether something was missed."""
        if seat in self._waiting:
            del self._waiting[seat]
            seat.skimmed.behind = self._has_missed(seat)
            seat.end(seat.skimmed)

    def abandon(self) -> None:
        self.is_served = False
        for seat in list(self._waiting):
            self.unseat(seat)

    def board(self, offer: Offer) -> list[Seat]:
        self.is_served, self.last_boundary = True, max(self.last_boundary, offer.last_boundary or 0)
        if offer.summary:
            self._history.add(offer.summary)
        boarding = []
        for seat in list(self._waiting):
            self._skim(seat)
            until = offer.last_barrier if seat.standing.waits_for_barriers else offer.last_boundary
            is_concerned = until is not None and until > seat.skimmed.cursor.offset
            if seat.has_news:
                self.unseat(seat)
            elif is_concerned:
                del self._waiting[seat]
                if seat.is_evicted:
                    seat.send_ahead()
                else:
                    boarding.append(seat)
        return boarding

    def _skim(self, seat: Seat) -> None:
        if seat.wishes.tables is not None:
            self._history.skim(seat.skimmed, seat.wishes.pipeline, seat.wishes.tables)

    def _has_missed(self, seat: Seat) -> bool:
        missed = not self.is_served or self.last_boundary > seat.skimmed.cursor.offset
        return missed and not seat.standing.waits_for_barriers
