"""Cuts a text file into blocks of whole records, and those into ranges that tasks can read apart."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seaway.formats import limits
from seaway.formats.readers.encodings import open_as_utf8
from seaway.formats.request import Input, Range

_WHOLE_SAMPLE_BYTES = 4 << 20
_WINDOWS, _WINDOW_BYTES = 16, 64 << 10


class Block(NamedTuple):
    data: bytes
    start: int
    line: int


@dataclass(frozen=True)
class Body:
    """The part of a file that holds records."""

    file: Input
    encoding: str
    start: int
    line: int
    cut: Callable[[bytes], int]  # Where the last whole record ends, in bytes that begin with a record.
    newline: bytes = b"\n"

    def blocks(self, part: Range | None = None) -> Iterator[Block]:
        start, line, left = (part.start, part.line, part.end - part.start) if part else (self.start, self.line, 1 << 62)
        with open_as_utf8(self.file, self.encoding) as stream:
            if self._seekable:
                stream.seek(start)
            else:
                for skipped in range(0, start, limits.BATCH_BYTES):
                    stream.read(min(limits.BATCH_BYTES, start - skipped))
            data = b""
            while True:
                # Reading no further than the limit keeps a longer record from slipping through.
                size = min(max(limits.BATCH_BYTES, len(data)), limits.MAX_RECORD_BYTES + 2 - len(data))
                if size <= 0:
                    raise limits.record_too_large(self.file.name, line)
                more = stream.read(min(size, left))
                data, left = data + more, left - len(more)
                if end := self.cut(data) if more else len(data):
                    block, data = Block(data[:end], start, line), data[end:]
                    yield block
                    start, line = start + end, line + self._lines_in(block.data)
                if not more:
                    return

    def ranges(self) -> list[Range]:
        """Empty if it must be read whole. Only a scan from the start can tell a quoted line break from another."""
        if not self._seekable:
            return []
        starts = [(self.start, self.line)]
        for block in self.blocks():
            if min(block.start - starts[-1][0], 4 * (self.file.size - block.start)) >= limits.SPLIT_BYTES:
                starts.append((block.start, block.line))
        ends = [start for start, _ in starts[1:]] + [self.file.size]
        return [Range(start, end, line, end - start) for (start, line), end in zip(starts, ends, strict=True)]

    def samples(self, share: int) -> Iterator[Block]:
        """All of a small file, else its start and windows across it. `share` files are sampled in all."""
        budget = _WHOLE_SAMPLE_BYTES // share
        spread = self._seekable and self.file.size > budget + _WINDOW_BYTES
        left = budget // 4 if spread else budget + _WINDOW_BYTES
        for block in self.blocks():
            if len(block.data) > left:
                yield block._replace(data=block.data[: self.cut(block.data[:left]) or None])
                break
            yield block
            left -= len(block.data)
        if spread:
            with self.file.open() as stream:
                for start in np.linspace(self.file.size - _WINDOW_BYTES, 0, max(_WINDOWS // share, 1), endpoint=False):
                    stream.seek(max(int(start), self.start))
                    data = stream.read(_WINDOW_BYTES).partition(self.newline)[2]
                    if data := data if stream.tell() == self.file.size else data[: self.cut(data)]:
                        yield Block(data, int(start), 0)

    @property
    def _seekable(self) -> bool:
        return self.file.seekable and self.encoding == "utf-8"

    def _lines_in(self, data: bytes) -> int:
        if len(self.newline) > 1:
            return data.count(self.newline)
        return int(np.count_nonzero(np.frombuffer(data, np.uint8) == self.newline[0]))


def head_of(file: Input, encoding: str, size: int) -> bytes:
    with open_as_utf8(file, encoding) as stream:
        return stream.read(size)


def newline_of(head: bytes) -> bytes:
    return b"\r" if b"\n" not in head and b"\r" in head else b"\n"
