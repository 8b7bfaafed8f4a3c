"""Writes numbers into texts of one width."""

import numpy as np

from seaway.changes.arrays import Indices, Text, text_between
from seaway.values.columns import slices

_DIGITS = (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10 + ord("0")).astype(np.uint8)
_TABLES = {width: _DIGITS[: 10**width, -width:].copy().view(f"<u{width}").ravel() for width in (1, 2, 4)}


class Digits:
    """Copies of a template, of which there is at least one."""

    def __init__(self, template: str, count: int) -> None:
        self._data = bytearray(template.encode()) * count
        self._count, self._width = count, len(template)

    def put(self, start: int, width: int, numbers: Indices) -> None:
        """Raises IndexError for a number with more digits than that."""
        while width:
            step = 4 if width >= 4 else min(width, 2)
            width, last = width - step, numbers
            if width:
                numbers = numbers // 10**step
                last = last - numbers * 10**step
            places = np.ndarray(self._count, f"<u{step}", self._data, start + width, (self._width,))
            places[:] = _TABLES[step].take(last)

    def texts(self) -> Text:
        return text_between(self._data, np.arange(0, len(self._data) + 1, self._width))

    def signed(self, negative: Indices, idle: int) -> Text:
        """Without the first character, which is room for a sign, and up to `idle` zeros after it."""
        data = np.frombuffer(self._data, np.uint8)
        rows = np.arange(0, len(data), self._width)
        starts, is_idle = rows + 1, np.ones(self._count, bool)
        for place in range(1, idle + 1):
            is_idle &= data[place :: self._width] == ord("0")
            if not is_idle.any():
                break
            starts += is_idle
        starts -= negative
        data[starts[negative != 0]] = ord("-")
        return slices(data, starts, rows + self._width)
