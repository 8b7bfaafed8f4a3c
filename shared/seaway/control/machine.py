"""What a control service implements. It touches neither Kafka nor the clock."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from seaway.bus.publisher import Send
from seaway.bus.topics import Topic
from seaway.model.base import Message

S = TypeVar("S", bound=Message)


@dataclass
class Decision(Generic[S]):
    """Collects what follows from one message. None as a state removes the key."""

    changes: dict[str, S | None] = field(default_factory=dict)
    durable: set[str] = field(default_factory=set)
    sends: list[Send] = field(default_factory=list)
    effects: list[Any] = field(default_factory=list)

    def store(self, key: str, state: S | None) -> None:
        self.changes[key] = state
        self.durable.add(key)

    def remember(self, key: str, state: S) -> None:
        """For a change that a restart may lose, such as a progress count."""
        self.changes[key] = state

    def send(self, topic: Topic, key: str, message: Message | None, as_json: bool = False) -> None:
        self.sends.append(Send(topic, key, message, as_json))

    def apply_to(self, states: dict[str, S]) -> None:
        for key, state in self.changes.items():
            if state is None:
                states.pop(key, None)
            else:
                states[key] = state


class Machine(Generic[S]):
    """`states` holds every key of one partition; `now` is in seconds."""

    inbox: ClassVar[Topic]
    accepts: ClassVar[tuple[type[Message], ...]] = ()  # Empty: `handle` gets the raw bytes.
    state_topic: ClassVar[Topic | None] = None
    state_types: ClassVar[tuple[type[Message], ...]] = ()
    tick_s: ClassVar[float] = 1.0
    acts_after_storing: ClassVar[bool] = False  # Then `recover` must ask again for effects that a crash may lose.

    def handle(self, states: Mapping[str, S], key: str, message: Any, now: float) -> Decision[S]:
        raise NotImplementedError

    def recover(self, states: Mapping[str, S], now: float) -> Decision[S]:
        """Called when a partition has been loaded."""
        return Decision()

    def tick(self, states: Mapping[str, S], now: float) -> Decision[S]:
        return Decision()

    def idle_s(self, states: Mapping[str, S], now: float) -> float:
        """For how long ticks would decide nothing, unless a message comes."""
        return 0
