"""What the scheduler knows: processes, units of work, and a summary by which it need not look at them all."""

from seaway.model.base import Message
from seaway.model.messages import Heartbeat, Role
from seaway.model.plans import Action, CapturePlan, PipelinePlan


class Member(Message):
    heartbeat: Heartbeat
    heard_at: float


class Unit(Message):
    """Without a plan it only remembers revisions, so that a late message cannot bring the work back."""

    role: Role
    revisions: dict[str, int] = {}
    pipeline: PipelinePlan | None = None
    capture: CapturePlan | None = None
    owner: str | None = None
    changed_at: float = 0

    @property
    def wanted(self) -> bool:
        return self.pipeline is not None or self.capture is not None

    @property
    def takes_slot(self) -> bool:
        return self.pipeline is not None and self.pipeline.action is Action.RUN


class Roster(Message):
    """Never stored: it follows from the rest."""

    members: tuple[str, ...] = ()  # Their keys.
    units: dict[str, int] = {}  # By process.
    slots_taken: dict[str, int] = {}  # By process, and by job.
    users: dict[str, dict[str, int]] = {}  # For each capped endpoint, units by process.
    waiting: tuple[str, ...] = ()  # The keys of units without an owner, the oldest first.


State = Member | Unit | Roster
