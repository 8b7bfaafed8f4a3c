"""Finds the records of a JSON file: one on each line, the elements of one array, or objects over several lines."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, take, text_between
from seaway.errors import TableFault
from seaway.formats.readers.blocks import Block
from seaway.formats.readers.encodings import readable, repaired
from seaway.formats.readers.lines import Lines, body_of, checked, lines_in
from seaway.formats.request import Input, Range, Request, shown
from seaway.formats.texts import first_bytes
from seaway.values.columns import matches

_STEP = np.zeros(256, np.int8)
_STEP[list(b"[{")], _STEP[list(b"]}")] = 1, -1


class JsonFile:
    def __init__(self, file: Input, request: Request) -> None:
        self._request = request
        self._body, head = body_of(file, request)
        array = re.match(rb"\s*\[(?=\s*(\{|\]\s*$))", head)
        self._in_array = array is not None and not _is_row(head)
        self._by_line = not self._in_array and not re.match(rb'\s*\{[ \t]*[\r\n]+[ \t]*"', head)
        if not self._by_line:
            opening = array[0] if array and self._in_array else b""
            start, line = self._body.start + len(opening), 1 + opening.count(self._body.newline)
            self._body = replace(self._body, start=start, line=line, cut=_cut)

    def ranges(self) -> list[Range]:
        return self._body.ranges() if self._by_line else []

    def records(self, part: Range | None) -> Iterator[Lines]:
        closed = not self._in_array
        for block in self._body.blocks(part):
            yield self._records(block)
            closed = closed or block.data.rstrip().endswith(b"]")
        if not closed:
            raise TableFault(f"{self._body.file.name} ends before its array does.", "Check that the file is whole.")

    def samples(self, share: int) -> Iterator[Lines]:
        return (self._records(block) for block in self._body.samples(share) if self._by_line or block.line)

    def _records(self, block: Block) -> Lines:
        if self._by_line:
            lines = lines_in(block, self._body, self._request)
            return lines if (first_bytes(lines.texts) == ord("{")).all() else lines.picked(matches(lines.texts, r"\S"))
        data, valid = repaired(block.data, self._body.file, self._request)
        edges = np.concatenate([[0], _edges(data), [len(data)]])
        pieces = text_between(data, edges).view(pa.binary())
        numbers = block.line + np.searchsorted(
            np.flatnonzero(np.frombuffer(data, np.uint8) == self._body.newline[0]), edges
        )
        gaps = take(pieces, np.arange(0, len(pieces), 2))
        if (wrong := ~matches(gaps, r"^\s*[,\]]?\s*$" if self._in_array else r"^[\s,]*$")).any():
            gap = gaps[int(wrong.argmax())].as_py()
            line = numbers[2 * wrong.argmax()] + gap.count(
                self._body.newline, 0, len(gap) - len(gap.lstrip(b", \t\r\n"))
            )
            text = shown(readable(gap).strip(", \t\r\n"))
            raise TableFault(
                f"{self._body.file.name}, line {line}: {text} is no whole JSON object.",
                "Correct it. Bad records can be set aside only if each has its own line.",
            )
        rows = np.arange(1, len(pieces), 2)
        return checked(take(pieces, rows), numbers[rows], valid, self._body.file.name)


def _is_row(head: bytes) -> bool:
    """A line such as `[{"a": 1}, 2]` is a row by position."""
    try:
        return not all(isinstance(item, dict) for item in json.loads(head.strip().partition(b"\n")[0]))
    except (ValueError, RecursionError):
        return False


def _edges(data: bytes) -> Indices:
    """The start and the end of each whole value in brackets."""
    plain = np.frombuffer(data.replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
    brackets = np.flatnonzero(_STEP[plain])
    brackets = brackets[np.searchsorted(np.flatnonzero(plain == ord('"')), brackets) % 2 == 0]
    steps = _STEP[plain[brackets]]
    depths = np.cumsum(steps, dtype=np.int64)
    within = np.minimum.accumulate(depths) >= 0
    ends = brackets[within & (depths == 0)] + 1
    starts = brackets[within & (depths == 1) & (steps > 0)][: len(ends)]
    return np.column_stack([starts, ends]).ravel()


def _cut(data: bytes) -> int:
    return int(_edges(data)[-1:].sum())
