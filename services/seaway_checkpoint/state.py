"""What the checkpoint service knows, under which keys, and what it has done outside Kafka's topics."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from seaway.cache.marks import Mark
from seaway.model.base import Message, Record
from seaway.model.parts import Part, assembled
from seaway.model.progress import Manifest


class Alarm(StrEnum):
    """How much of the cache's cap a reader has yet to read."""

    NONE = "none"
    HALF = "half"
    NEAR = "near"
    OVER = "over"
    CUT_OFF = "cut off"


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
    job_name: str = ""
    lost_before: int = 0  # The cap has taken its places before this offset. Zero again once it has left them.
    alarm: Alarm = Alarm.NONE
    reported: int = 0  # The number of its last CacheReport.

    @property
    def is_cut_off(self) -> bool:
        return self.offset < self.lost_before

    @property
    def place(self) -> int | None:
        """From where it holds the cache. If only a table's own place was lost, the others keep the pipeline's."""
        if not self.is_cut_off:
            return self.offset
        cursor = self.head.state.cursor if self.head else None
        return (
            cursor.offset if cursor and cursor.topic_id == self.topic_id and cursor.offset >= self.lost_before else None
        )

    def moved_to(self, topic_id: str | None, offset: int) -> "Pin":
        stays_cut_off = topic_id == self.topic_id and offset < self.lost_before
        return self.but(topic_id=topic_id, offset=offset, lost_before=self.lost_before if stays_cut_off else 0)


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


class Fill(Message):
    """Never stored: what the last measurement of a cache found. So after a restart, patience starts anew."""

    asked_at: float = 0
    topic_id: str | None = None
    fits_from: int = 0  # What follows this offset is within the cap.
    last: int = 0  # The last record's offset.
    over_since: dict[str, float] = {}  # By pipeline.


class Agenda(Message):
    """Never stored: it spares a tick from looking at the rest."""

    readers: dict[str, tuple[str, ...]] = {}  # By source.
    due_at: dict[str, float] = {}  # By source.
    sweep_at: float = 0


State = Pin | Released | Part | Contents | Cache | Fill | Agenda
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


def fill_key(source_id: str) -> str:
    return f"fill/{source_id}"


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


@dataclass(frozen=True)
class Measure:
    source_id: str


@dataclass(frozen=True)
class Measured:
    """Comes back from a Measure."""

    topic_id: str
    marks: tuple[Mark, ...]  # From the first record to the last.


@dataclass(frozen=True)
class GraceShortened:
    """The cap has trimmed what the grace window would have kept."""

    source_id: str


@dataclass(frozen=True)
class Warn:
    text: str
