"""What the checkpoint storage holds of a topic."""

from seaway.model.base import Message, Record


class Archived(Record):
    offset: int
    key: str
    value: bytes | None  # None ends all earlier values of the key.


class Segment(Message):
    """What is worth keeping of one partition, from one offset to before another."""

    cluster_id: str
    start: int | None  # None if it has all that is live.
    end: int
    entries: tuple[Archived, ...]
