"""What the checkpoint service knows, under which keys, and what it has done outside Kafka's topics."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from seaway.model.base import Message, Record
from seaway.model.parts import Part, assembled
from seaway.model.progress import Manifest


class Pin(Message):
    """Keeps a pipeline's unread part of the cache from being trimmed."""

    source_id: str
    job_id: str = ""
    epoch: int = -1
    serial: int = -1  # The epoch's highest so far.
    topic_id: str | None = None  # None for a batch pipeline.
    offset: int = 0
    interval_s: float = 10
    awaits_barriers: bool = True  # False once its sink is known to hold its own state.
    heard_at: float = 0
    retained: int | None = None
    head: Manifest | None = None  # The last manifest, without its parts.


class Released(Message):
    """Takes a pin's place for a while, so that a late message cannot bring it back."""

    at: float
    job_id: str = ""  # Empty if there was no pin. Then this is not stored.


class Contents(Message):
    """Never stored: a pipeline's parts, each of which is stored under a key of its own."""

    parts: dict[str, Part] = {}


class Passed(Record):
    """Every reader had passed this offset at this time."""

    offset: int
    time: float


class Cache(Message):
    topic_id: str | None = None
    barrier: int = 0
    triggered_at: float = 0
    flushes: dict[str, int] = {}  # Asked for too soon after the last ones.
    flushes_from: float = 0
    trimmed: int = 0
    passed: tuple[Passed, ...] = ()


class Agenda(Message):
    """Never stored: it spares a tick from looking at the rest."""

    readers: dict[str, tuple[str, ...]] = {}  # By source.
    due_at: dict[str, float] = {}  # By source.
    sweep_at: float = 0


State = Pin | Released | Part | Contents | Cache | Agenda
AGENDA = "agenda"

S = TypeVar("S", bound=Message)


def found(states: Mapping[str, State], key: str, default: S) -> S:
    state = states.get(key, default)
    assert isinstance(state, type(default))
    return state


def pin_key(pipeline: str) -> str:
    return f"pin/{pipeline}"


def part_key(pipeline: str, name: str) -> str:
    return f"part/{pipeline}/{name}"


def contents_key(pipeline: str) -> str:
    return f"contents/{pipeline}"


def cache_key(source_id: str) -> str:
    return f"cache/{source_id}"


def whole_manifest(head: Manifest, contents: Contents) -> Manifest:
    return head.but(state=assembled(head.state.cursor, contents.parts))


@dataclass(frozen=True)
class StoreManifest:
    head: Manifest
    contents: Contents
    changed_parts: int | None = None  # None if it was completed before a restart.
    retained: int | None = None  # None for the cluster's setting.


@dataclass(frozen=True)
class RemoveManifests:
    job_id: str
    pipeline: str


@dataclass(frozen=True)
class Trim:
    source_id: str
    topic_id: str
    keep_from: int
