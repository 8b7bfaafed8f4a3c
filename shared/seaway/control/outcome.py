"""What a batch of decisions comes to: what is committed, and what is sent after that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from seaway.bus.publisher import Send
from seaway.bus.topics import Topic
from seaway.control.machine import Decision

_ONLY_LATEST = frozenset({Topic.STATUS, Topic.ASSIGNMENTS})
# The later of two assignments wins, so a scheduler that has been replaced must not be able to send one.
_FENCED = frozenset({Topic.ASSIGNMENTS})


@dataclass(frozen=True)
class Outcome:
    changes: dict[str, Any]
    fenced: list[Send]  # Sent in the transaction that stores the changes.
    outbox: list[Send]
    effects: list[Any]

    @classmethod
    def of(cls, decisions: Sequence[Decision[Any]], states: Mapping[str, Any]) -> "Outcome":
        """The decisions have been applied to `states`."""
        sends = _without_outdated([send for decision in decisions for send in decision.sends])
        return cls(
            changes={key: states.get(key) for decision in decisions for key in decision.durable},
            fenced=[send for send in sends if send.topic in _FENCED],
            outbox=[send for send in sends if send.topic not in _FENCED],
            effects=[effect for decision in decisions for effect in decision.effects],
        )

    @property
    def needs_commit(self) -> bool:
        return bool(self.changes or self.fenced)


def _without_outdated(sends: list[Send]) -> list[Send]:
    """Of a status or an assignment only the last counts. So a flood costs less for each message, the larger it is."""
    last = {(send.topic, send.key): send for send in sends if send.topic in _ONLY_LATEST}
    return [send for send in sends if last.get((send.topic, send.key), send) is send]
