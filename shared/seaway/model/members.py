"""Who is in the cluster and what each owns, and the messages by which an owner makes way."""

from seaway.model.base import Message
from seaway.model.messages import Heartbeat, Role
from seaway.model.plans import Action, CapturePlan, PipelinePlan

# scheduler.state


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


# scheduler.inbox


class Farewell(Message):
    """A process is about to stop, and asks that its work be given to others."""

    role: Role
    instance: str
    process: str


# assignments, keyed by instance


class Retagging(Message):
    """Replaces a worker's tags until it restarts."""

    tags: dict[str, str]


# coordinator.inbox, keyed by job name


class StatusInDoubt(Message):
    """A coordinator that has been replaced may have overwritten this job's status with an older one."""

    name: str
