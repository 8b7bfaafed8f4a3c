"""The scheduler's summary of its processes and units of work, by which it need not look at them all."""

from seaway.model.base import Message
from seaway.model.members import Member, Unit


class Roster(Message):
    """Never stored: it follows from the rest."""

    members: tuple[str, ...] = ()  # Their keys.
    units: dict[str, int] = {}  # By process.
    slots_taken: dict[str, int] = {}  # By process, and by job.
    users: dict[str, dict[str, int]] = {}  # For each capped endpoint, units by process.
    waiting: tuple[str, ...] = ()  # The keys of units without an owner, the oldest first.
    rebalance_at: float | None = None


State = Member | Unit | Roster
