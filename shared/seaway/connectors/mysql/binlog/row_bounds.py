"""Finds where the rows of events start. A row's length is known only from its nulls and its values' lengths."""

import itertools
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from seaway.changes.arrays import Indices
from seaway.connectors.mysql.binlog.fields import Field
from seaway.connectors.mysql.binlog.log_bytes import LogBytes, Unreadable

_FEWEST_TOGETHER = 24  # With fewer events, a step through all of them costs more than a step through each.
_MOST_PLANS = 256
_NOT_NULL = 1 - (np.arange(256) >> np.arange(8)[:, None] & 1)  # By bit, and by a byte of null flags.
_Plan = tuple[list[tuple[int, int]], int]  # Bytes to skip before each length and its width, then bytes to the end.


class Shape:
    """An old or new row that has these fields: their null flags, then the values that are not null."""

    def __init__(self, fields: Sequence[Field], json_flag_bytes: int | None = None) -> None:
        """`json_flag_bytes` is for rows that start with options, and maybe a flag for each JSON column."""
        self._fields, self._null_bytes = fields, (len(fields) + 7) // 8
        self._json_flag_bytes = json_flag_bytes
        self._plans: dict[bytes, _Plan] = {}

    def end(self, data: bytes, at: int) -> int:
        if self._json_flag_bytes is not None:
            at += 1 + data[at] * self._json_flag_bytes
        nulls = data[at : at + self._null_bytes]
        steps, rest = self._plans.get(nulls) or self._plan(nulls)
        for skipped, width in steps:
            at += skipped
            at += width + (data[at] if width == 1 else int.from_bytes(data[at : at + width], "little"))
        return at + rest

    def ends(self, log: LogBytes, at: Indices) -> Indices:
        if self._json_flag_bytes is not None:
            at = at + 1 + log.little(at, 1) * self._json_flag_bytes
        nulls = [log.little(at + byte, 1) for byte in range(self._null_bytes)]
        at = at + self._null_bytes
        for byte, widths, length_width in self._steps:
            found = widths.take(nulls[byte])
            at += found * (log.little(at, length_width) + length_width) if length_width else found
        return at

    def _plan(self, nulls: bytes) -> _Plan:
        flags, steps, skipped = int.from_bytes(nulls, "little"), [], self._null_bytes
        for bit, field in enumerate(self._fields):
            if flags >> bit & 1:
                continue
            if field.is_counted:
                steps.append((skipped, field.width))
            skipped = 0 if field.is_counted else skipped + field.width
        if len(self._plans) < _MOST_PLANS:
            self._plans[nulls] = steps, skipped
        return steps, skipped

    @cached_property
    def _steps(self) -> list[tuple[int, Indices, int]]:
        """One for each counted field, and for each run of other fields whose null flags share a byte."""
        steps: list[tuple[int, Indices, int]] = []
        for bit, field in enumerate(self._fields):
            byte, not_null = bit // 8, _NOT_NULL[bit % 8]
            if field.is_counted:
                steps.append((byte, not_null, field.width))
            elif steps and (steps[-1][0], steps[-1][2]) == (byte, 0):
                steps[-1] = byte, steps[-1][1] + not_null * field.width, 0
            else:
                steps.append((byte, not_null * field.width, 0))
        return steps


@lru_cache(maxsize=512)
def shape_of(fields: tuple[Field, ...], held: bytes, json_flag_bytes: int | None) -> Shape:
    """`held` has a byte for each field."""
    return Shape(list(itertools.compress(fields, held)), json_flag_bytes)


def row_starts(log: LogBytes, starts: Indices, ends: Indices, shapes: Sequence[Shape]) -> tuple[Indices, Indices]:
    """For events whose rows have one image of each shape: each row's event, and the starts of its images.

    The rows of an event are in order, but not next to each other.
    """
    events = np.flatnonzero(starts < ends)
    at, ends = starts[events], ends[events]
    all_events, all_starts = [], []
    while len(events) >= _FEWEST_TOGETHER:
        images = []
        for shape in shapes:
            images.append(at)
            at = shape.ends(log, at)
        all_events.append(events)
        all_starts.append(images)
        if not (goes_on := at < ends).all():
            if (at > ends).any():
                raise Unreadable("runs past the end of its event")
            events, at, ends = events[goes_on], at[goes_on], ends[goes_on]
    counts, found, data = [], [], log.data
    for place, end in zip(at.tolist(), ends.tolist(), strict=True):
        while place < end:
            for shape in shapes:
                found.append(place)
                place = shape.end(data, place)
        if place > end:
            raise Unreadable("runs past the end of its event")
        counts.append(len(found) // len(shapes))
    last_events = np.repeat(events, np.diff(np.array([0, *counts])))
    last_starts = np.array(found, np.int64).reshape(-1, len(shapes)).T
    return np.concatenate([*all_events, last_events]), np.concatenate([*all_starts, last_starts], axis=1)
