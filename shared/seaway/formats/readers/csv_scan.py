"""Finds where CSV records and fields end, by the same rules as Arrow's parser, without a step per byte."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from seaway.changes.arrays import Indices, Mask

_LF, _CR = 10, 13
_TAIL_BYTES = 16 << 10


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str

    def cut(self, data: bytes) -> int:
        """Where the last whole record ends."""
        # The last byte may be half of a CRLF.
        last = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        if not last or not self.quote or self.quote.encode() not in data:
            return last
        tail = max(last - _TAIL_BYTES, 0)
        for start in dict.fromkeys((tail, 0)):
            scan = Scan(data[start:last], self)
            ends = scan.ends[scan.ends > (scan.first_certain if start else 0)]
            if len(ends):
                return start + int(ends[-1])
        return 0


class Scan:
    """A quote opens only at the start of a field, and inside one a doubled quote stands for itself.

    So a run of an even number of quotes changes nothing. An odd run at a field's start flips the state, and an odd
    run elsewhere leaves it outside, whatever it was.
    """

    def __init__(self, data: bytes, dialect: Dialect) -> None:
        self.data, self._bytes, self._delimiter = data, np.frombuffer(data, np.uint8), ord(dialect.delimiter)
        quoted = dialect.quote and dialect.quote.encode() in data
        quotes = np.flatnonzero(self._bytes == ord(dialect.quote)) if quoted else np.zeros(0, np.int64)
        apart = np.diff(quotes, prepend=-2, append=len(data) + 2) > 1
        self._starts, stops = quotes[apart[:-1]], quotes[apart[1:]] + 1
        is_edge = np.zeros(256, bool)
        is_edge[[_LF, _CR, self._delimiter]] = True
        odd, opens = (stops - self._starts & 1).astype(bool), is_edge[self._bytes[self._starts - 1]]
        opens[:1] |= self._starts[:1] == 0
        self._resets, flips = odd & ~opens, np.cumsum(odd & opens, dtype=np.int32)
        inside = (flips - np.maximum.accumulate(flips * self._resets) & 1).astype(bool)
        self._inside = np.concatenate([[False], inside])  # Before each run, and after the last.
        closes = ~inside & (self._inside[:-1] | opens)
        goes_on = ~is_edge[self._bytes.take(stops, mode="clip")] & (stops < len(data))
        # Where a closing quote has more text after it, or none comes.
        self.broken_quotes: Indices = self._starts[closes & goes_on]
        if self._inside[-1]:
            self.broken_quotes = np.append(self.broken_quotes, len(data) - 1)

    @property
    def first_certain(self) -> int:
        """From where the scan is right even if it began in the middle of a record."""
        resets = self._starts[1:][self._resets[1:]]
        return int(resets[0]) if len(resets) else len(self.data)

    @functools.cached_property
    def ends(self) -> Any:
        """Just after each line break outside quotes."""
        breaks = self._bytes == _LF
        if b"\r" in self.data:
            breaks |= (self._bytes == _CR) & ~np.append(breaks[1:], False)
        return self._outside(breaks) + 1

    @functools.cached_property
    def bounds(self) -> Indices:
        """Of all records, also a last one without a line break."""
        bounds = np.concatenate([[0], self.ends])
        return bounds if bounds[-1] == len(self.data) else np.append(bounds, len(self.data))

    def field_counts(self) -> Indices:
        return np.diff(np.searchsorted(self._outside(self._bytes == self._delimiter), self.bounds)) + 1

    def line_offsets(self, newline: bytes) -> Indices:
        return np.searchsorted(np.flatnonzero(self._bytes == newline[0]), self.bounds)

    def record(self, number: int) -> bytes:
        return self.data[self.bounds[number] : self.bounds[number + 1]].rstrip(b"\r\n")

    def fields(self, count: int) -> list[list[bytes]]:
        """Of the first records, still with their quotes."""
        bounds = self.bounds[: count + 1]
        cuts = self._outside(self._bytes[: bounds[-1]] == self._delimiter)
        rows = []
        for number, inner in enumerate(np.split(cuts, np.searchsorted(cuts, bounds[1:-1]))[: len(bounds) - 1]):
            edges = [bounds[number] - 1, *inner.tolist(), bounds[number] + len(self.record(number))]
            rows.append([self.data[edges[n] + 1 : edges[n + 1]] for n in range(len(edges) - 1)])
        return rows

    def _outside(self, marked: Mask) -> Any:
        places = np.flatnonzero(marked)
        return places[~self._inside[np.searchsorted(self._starts, places)]]
