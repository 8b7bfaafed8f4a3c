"""Numbers and strings at many places of one buffer."""

from typing import Any

import numpy as np
import numpy.typing as npt

from seaway.changes.arrays import Indices, Text
from seaway.values.columns import slices

PADDING = bytes(16)  # Lets the widest number be read at any place, before knowing whether there is one.


class Unreadable(ValueError):
    """Says what is wrong with a value, and, where that is known, which of those that were asked for it is."""

    def __init__(self, reason: str, index: int | None = None, fix: str = "") -> None:
        super().__init__(reason)
        self.reason, self.index, self.fix = reason, index, fix


class LogBytes:
    def __init__(self, data: bytes) -> None:
        self.data = data if data.endswith(PADDING) else data + PADDING
        self.bytes = np.frombuffer(self.data, np.uint8)
        self._little, self._big = self.view("<i8"), self.view(">i8")

    def view(self, dtype: str) -> npt.NDArray[Any]:
        """Holds, at every byte offset, the value that starts there."""
        return np.ndarray(len(self.data) - len(PADDING) + 1, dtype, self.data, strides=(1,))

    def little(self, at: Indices, width: int) -> Indices:
        """Unsigned, but for a width of 8."""
        if width == 1:  # Five times as fast as a read that is not aligned.
            return self.bytes.take(at).astype(np.int64)
        found: Indices = self._little[at]
        return found if width == 8 else found & (1 << 8 * width) - 1

    def signed(self, at: Indices, width: int) -> Indices:
        found: Indices = self._little[at] << 64 - 8 * width >> 64 - 8 * width
        return found

    def big(self, at: Indices, width: int) -> Indices:
        """Unsigned, but for a width of 8."""
        found: Indices = self._big[at] >> 64 - 8 * width
        return found if width == 8 else found & (1 << 8 * width) - 1

    def strings(self, starts: Indices, ends: Indices) -> Text:
        """They are not checked to be UTF-8."""
        if len(starts) and (ends.max() > len(self.data) or (starts > ends).any()):
            raise Unreadable("runs past the end of its event")
        return slices(self.bytes, starts, ends)


def packed_number(data: bytes, at: int) -> tuple[int, int]:
    """A number of 1 to 9 bytes, and where it ends."""
    if data[at] < 251:
        return data[at], at + 1
    end = at + {252: 3, 253: 4}.get(data[at], 9)
    return int.from_bytes(data[at + 1 : end], "little"), end
