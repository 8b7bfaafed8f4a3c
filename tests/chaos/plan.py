"""Which faults a seed brings, and when. They come in rounds, within which they overlap."""

import random
from typing import NamedTuple

from seaway.members import SERVICES
from tests.chaos.stage import SIDES

_NETWORKS = ("kafka", *SIDES)
# For each kind: its share of the faults, what it can strike, and the range of its length in seconds.
# Lengths lie on both sides of the silence after which an instance is replaced.
KINDS = {
    "kill_service": (6, SERVICES, (0, 0)),
    "kill_service_for_long": (3, SERVICES, (8, 14)),
    "freeze_service": (8, SERVICES, (3, 16)),
    "freeze_writer": (2, ["worker"], (13, 17)),
    "kill_executor": (2, ["worker"], (0, 0)),
    "kill_broker": (2, ["kafka"], (0, 10)),
    "freeze_broker": (2, ["kafka"], (3, 14)),
    "crash_database": (2, SIDES, (0, 4)),
    "cut_connections": (6, _NETWORKS, (0, 0)),
    "stall_connections": (5, _NETWORKS, (2, 14)),
    "fill_checkpoint_store": (1, ["store"], (5, 15)),
    "restart_everything": (1, ["everything"], (0, 0)),
}
_MOST_IN_A_ROUND = 5
_SPREAD_S = 6
# These faults talk to the target's server, and the last needs every process at hand.
_NEEDS = {"freeze_writer": {"target"}, "fill_checkpoint_store": {"target"}}
_NEEDS["restart_everything"] = {*SERVICES, *_NETWORKS, "store"}


class Fault(NamedTuple):
    kind: str
    subject: str
    pick: int  # Chooses among the instances, brokers or variants.
    after_s: float
    lasts_s: float

    @property
    def takes(self):
        """No two faults of a round take the same, so a majority of the brokers stays up unless all restart."""
        return {self.subject, *_NEEDS.get(self.kind, ())}

    def __str__(self):
        return f"{self.kind} {self.subject} at {self.after_s} s" + (f" for {self.lasts_s} s" if self.lasts_s else "")


def rounds(seed, count, kinds=tuple(KINDS)):
    """The first faults are one of each kind."""
    choices = random.Random(seed)
    drawn = [*choices.sample(kinds, len(kinds)), *choices.choices(kinds, [KINDS[k][0] for k in kinds], k=count)]
    waiting, planned = [_fault(kind, choices) for kind in drawn[:count]], []
    while waiting:
        size, chosen = choices.randint(2, _MOST_IN_A_ROUND), []
        for fault in list(waiting):
            if len(chosen) < size and all(fault.takes.isdisjoint(other.takes) for other in chosen):
                chosen.append(fault)
                waiting.remove(fault)
        planned.append(sorted(chosen, key=lambda fault: fault.after_s))
    return planned


def _fault(kind, choices):
    _, subjects, lengths = KINDS[kind]
    times = round(choices.uniform(0, _SPREAD_S), 1), round(choices.uniform(*lengths), 1)
    return Fault(kind, choices.choice(subjects), choices.randrange(24), *times)
