"""Files with one record on each line and no quoting: the formats text and JSON."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Indices, Mask, Text, take, text_between
from seaway.formats.readers.blocks import Block, Body, head_of, newline_of
from seaway.formats.readers.cells import Cells
from seaway.formats.readers.encodings import BAD_BYTES_FIX, BOM, encoding_of, is_utf8, readable, repaired
from seaway.formats.request import BadRecord, Input, Range, Request, shown
from seaway.formats.texts import bounds_of
from seaway.values.columns import lengths, matches, picked


@dataclass(frozen=True)
class Lines:
    texts: Text
    numbers: Indices
    bad: list[BadRecord]

    def picked(self, keep: Mask) -> "Lines":
        return replace(self, texts=picked(self.texts, keep), numbers=self.numbers[keep])

    def locate(self, row: int) -> tuple[int, str]:
        return int(self.numbers[row]), self.texts[row].as_py()


def body_of(file: Input, request: Request) -> tuple[Body, bytes]:
    """Also gives its first bytes."""
    encoding, delimiter = encoding_of(file, request.options.encoding), request.options.row_delimiter
    head = head_of(file, encoding, 64 << 10)
    newline = delimiter.encode() if delimiter.strip("\r\n") else newline_of(head)

    def cut(data: bytes) -> int:
        # From the left, so that a delimiter which can overlap itself is found where a split finds it.
        return len(data) - len(data.split(newline)[-1]) if len(newline) > 1 else data.rfind(newline) + 1

    return Body(file, encoding, len(BOM) * head.startswith(BOM), 1, cut, newline), head.removeprefix(BOM)


def lines_in(block: Block, body: Body, request: Request) -> Lines:
    data, valid = repaired(block.data, body.file, request)
    if body.newline == b"\n" and b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    data = data.removesuffix(body.newline)
    texts = pc.split_pattern(text_between(data, np.array([0, len(data)])).view(pa.binary()), body.newline).values  # type: ignore[call-overload]
    lines = checked(texts, block.line + np.arange(len(texts)), valid, body.file.name)
    skip = request.options.skip_rows
    if 0 < block.line <= skip:
        return replace(lines.picked(lines.numbers > skip), bad=[bad for bad in lines.bad if bad.line > skip])
    return lines


def checked(records: Any, numbers: Indices, valid: bool, name: str) -> Lines:
    """From bytes, without the records that are not UTF-8."""
    keep, bad = np.ones(len(records), bool), []
    for row in () if valid else np.flatnonzero(matches(records, r"[\x80-\xff]")).tolist():
        if not is_utf8(record := records[row].as_py()):
            reason = f"the record {shown(readable(record))} has bytes that its encoding lacks"
            keep[row] = False
            bad.append(BadRecord(name, int(numbers[row]), reason, readable(record), BAD_BYTES_FIX))
    return Lines(picked(records, keep).view(pa.string()), numbers[keep], bad)


def text_cells(file: Input, request: Request, part: Range | None) -> Iterator[Cells]:
    body, _ = body_of(file, request)
    names = [column.name for column in request.columns]
    for block in body.blocks(part):
        lines = lines_in(block, body, request)
        if request.inferred:
            yield Cells({names[0]: lines.texts}, len(lines.texts), lines.locate, lines.bad)
        else:
            yield _fields(lines.picked((lengths(lines.texts) > 0) | (len(names) == 1)), names, file, request)


def _fields(lines: Lines, names: list[str], file: Input, request: Request) -> Cells:
    delimiter = request.options.field_delimiter or "\x01"
    fields = pc.split_pattern(lines.texts, delimiter)
    starts, counts = bounds_of(fields)[:-1], np.diff(bounds_of(fields))
    if not (counts == len(names)).any():
        names = [name for name in names if name not in request.optional]
    whole, bad = counts == len(names), list(lines.bad)
    for row in np.flatnonzero(~whole).tolist():
        line, record = lines.locate(row)
        reason = f"the record {shown(record)} has {counts[row]} field(s), not {len(names)}"
        bad.append(BadRecord(file.name, line, reason, record, f"Correct it or field_delimiter, which is {delimiter!r}"))
    filled, wanted = lengths(fields.values) > 0, {column.name for column in request.wanted}
    places = {name: starts[whole] + place for place, name in enumerate(names) if name in wanted}
    columns = {name: take(fields.values, at, filled[at]) for name, at in places.items()}
    return Cells(columns, int(whole.sum()), lines.picked(whole).locate, bad)
