"""How large a cache is. Kafka counts only records, so each record's key says how many bytes were written up to it."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

_KEY_BYTES = 8
_RECORD_OVERHEAD_BYTES = 160  # Its key, the header of its batch, and the marker of its transaction.


class Mark(NamedTuple):
    offset: int
    written_bytes: int

    @classmethod
    def of(cls, offset: int, key: bytes | None) -> "Mark":
        """Records from before there were such keys count nothing."""
        return cls(offset, int.from_bytes(key) if key and len(key) == _KEY_BYTES else 0)


class Tally:
    """Gives a writer its keys."""

    def __init__(self, last: Mark | None = None) -> None:
        self._written_bytes = last.written_bytes if last else 0

    def key_for(self, record: bytes) -> bytes:
        self._written_bytes += len(record) + _RECORD_OVERHEAD_BYTES
        return self._written_bytes.to_bytes(_KEY_BYTES)


def bytes_after(marks: Sequence[Mark], offset: int) -> int:
    """Never too much: it counts from the first mark that is not before the offset."""
    place = bisect_left(marks, offset, key=lambda mark: mark.offset)
    return marks[-1].written_bytes - marks[place].written_bytes if place < len(marks) else 0


def refined(
    known: Sequence[Mark], first: Mark, last: Mark, step_bytes: int, reach_bytes: int, find: Callable[[int], Mark]
) -> tuple[Mark, ...]:
    """Marks from `first` to `last`, a step or one record apart within reach of the end.

    `find` gives the first record at or after an offset. It is asked only where the `known` marks are too far apart.
    """
    marks = [first]
    ahead = [last, *(mark for mark in reversed(known) if first.offset < mark.offset < last.offset)]
    while ahead and last.offset > first.offset:
        here, there = marks[-1], ahead[-1]
        is_wanted = last.written_bytes - there.written_bytes <= reach_bytes
        is_far = there.written_bytes - here.written_bytes > step_bytes
        if is_wanted and is_far and (between := _between(here, there, find)):
            ahead.append(between)
        elif len(marks) > 1 and there.written_bytes - marks[-2].written_bytes <= step_bytes:
            marks[-1] = ahead.pop()
        else:
            marks.append(ahead.pop())
    return tuple(marks)


def _between(here: Mark, there: Mark, find: Callable[[int], Mark]) -> Mark | None:
    """Not every offset has a record: some went to the markers of transactions, or were aborted."""
    distance = there.offset - here.offset
    while distance := distance // 2:
        if here.offset < (found := find(here.offset + distance)).offset < there.offset:
            return found
    return None
