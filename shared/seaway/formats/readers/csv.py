"""Reads CSV: finds the dialect and the header in a file's first bytes, and parses the rest block by block."""

import functools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.csv

from seaway.changes.arrays import Indices, Mask, text_between, text_bytes
from seaway.errors import TableFault
from seaway.formats import limits
from seaway.formats.formulas import unguarded
from seaway.formats.readers.blocks import Block, Body, head_of, newline_of
from seaway.formats.readers.cells import Cells
from seaway.formats.readers.csv_scan import Dialect, Scan
from seaway.formats.readers.encodings import BAD_BYTES_FIX, BOM, encoding_of, is_utf8, readable, repaired
from seaway.formats.readers.headings import HEAD_ROWS, find_heading
from seaway.formats.request import BadRecord, Input, Range, Request, shown
from seaway.formats.texts import texts_from
from seaway.values.columns import matches, picked

_DELIMITERS = "\t\x01;,|"  # The earlier wins a tie, since values hold it less often.
_SEP_LINE = re.compile(rb'(?i)"?sep=([\x01-\x7f])"?[,;\t]*(\r\n|\n|\r)')
_HEAD_BYTES = 64 << 10


class CsvFile:
    def __init__(self, file: Input, request: Request) -> None:
        self._file, self._request, options = file, request, request.options
        encoding, size = encoding_of(file, options.encoding), _HEAD_BYTES
        while True:
            head = head_of(file, encoding, size)
            start = len(BOM) if head.startswith(BOM) else 0
            sep = _SEP_LINE.match(head, start)
            start, whole = sep.end() if sep else start, len(head) < size
            self._dialect = _dialect(head[start:], sep[1].decode() if sep else options.field_delimiter, request)
            scan = Scan(head[start:] if whole else head[start:][: self._dialect.cut(head[start:])], self._dialect)
            if whole or len(scan.bounds) > options.skip_rows + (HEAD_ROWS if size < limits.BATCH_BYTES else 2):
                break
            if size > limits.MAX_RECORD_BYTES:
                raise limits.record_too_large(file.name, head.count(b"\n", 0, start + len(scan.data)) + 1)
            size = min(size * 8, limits.MAX_RECORD_BYTES + 1)
        self.heading = find_heading(self._head_rows(scan), file.name, request)
        skipped = min(self.heading.first_row, len(scan.bounds) - 1)
        if self.heading.has_header and skipped:
            self._check_header(scan, skipped - 1)
        start, newline = start + int(scan.bounds[skipped]), newline_of(head)
        self.body = Body(file, encoding, start, 1 + head.count(newline, 0, start), self._dialect.cut, newline)
        skips = (
            request.inferred or request.needs_a_value if options.skip_empty_rows is None else options.skip_empty_rows
        )
        self._skips_empty, self._empty_rows = skips, 0
        # With one column, an empty line is how a null is written.
        self._keeps_blank_lines = self.heading.width == 1

    def cells(self, part: Range | None) -> Iterator[Cells]:
        places = self.heading.places
        wanted = {column.name: places[column.name] for column in self._request.wanted if column.name in places}
        yield from (self._cells(block, wanted) for block in self.body.blocks(part))
        if self._empty_rows:
            done = "are skipped" if self._skips_empty else "are read as nulls"
            self._request.note(f"{self._file.name}: {self._empty_rows:,} empty row(s) {done}; see skip_empty_rows.")

    def samples(self, share: int) -> Iterator[Cells]:
        return (self._cells(block, self.heading.places) for block in self.body.samples(share))

    def _head_rows(self, scan: Scan) -> list[list[str]]:
        quote, rows = self._dialect.quote, []
        for fields in scan.fields(self._request.options.skip_rows + HEAD_ROWS):
            cells = [
                readable(cell if cell.isascii() else repaired(cell, self._file, self._request)[0]) for cell in fields
            ]
            rows.append([c[1:-1].replace(quote * 2, quote) if quote and c.startswith(quote) else c for c in cells])
            if self._request.options.escape_formulas and any(cell.startswith("'") for cell in rows[-1]):
                rows[-1] = unguarded(texts_from(rows[-1])).to_pylist()
        return rows

    def _check_header(self, scan: Scan, number: int) -> None:
        header, where = (
            scan.record(number),
            f"{self._file.name}, line {scan.line_offsets(newline_of(scan.data))[number] + 1}",
        )
        if self._request.inferred and not repaired(header, self._file, self._request)[1]:
            raise TableFault(f"{where}: the header has bytes that are not valid in its encoding.", f"{BAD_BYTES_FIX}.")
        if len(scan.broken_quotes) and scan.broken_quotes[0] < scan.bounds[number + 1] and b"\n" in header:
            raise TableFault(f"{where}: a quote is not closed where its field ends.", "Correct the header.")

    def _cells(self, block: Block, wanted: dict[str, int]) -> Cells:
        data, valid = repaired(block.data, self._file, self._request)
        records = _Records(Scan(data, self._dialect), block.line, self.body.newline)
        places = sorted({*wanted.values(), *self.heading.spare} or {0})
        bad: list[BadRecord] = []
        columns = self._parse(data, places) if valid and not len(records.scan.broken_quotes) else None
        if columns is None:
            bad = self._sort_out(records, valid)
            columns = self._parse(records.kept_bytes(), places)
            assert columns is not None
        count = len(columns[places[0]])
        locate = functools.partial(records.locate, keep_blank=self._keeps_blank_lines)
        dropped = np.zeros(count, bool)
        if all(values.null_count for values in columns.values()):
            empty = records.without_values(self._dialect.delimiter)[records.parsed(self._keeps_blank_lines)]
            self._empty_rows += int(empty.sum())
            dropped = empty & self._skips_empty
        for place in self.heading.spare:
            for row in np.flatnonzero(matches(columns[place], r"\S") & ~dropped).tolist():
                dropped[row], (line, record) = True, locate(row)
                reason = f"field {place + 1} holds {shown(columns[place][row].as_py())}, but belongs to no column"
                bad.append(BadRecord(self._file.name, line, reason, record))
        if self._request.options.escape_formulas and b"'" in data:
            columns = {place: unguarded(values) for place, values in columns.items()}
        return Cells({name: columns[place] for name, place in wanted.items()}, count, locate, bad, dropped)

    def _parse(self, data: bytes, places: list[int]) -> dict[int, Any] | None:
        names, quote = [str(place) for place in places], self._dialect.quote
        if not data:
            return {place: pa.nulls(0, pa.string()) for place in places}
        try:
            table = pyarrow.csv.read_csv(
                # Arrow would drop a mark at the start of any block, where it is data.
                cast(Any, pa.BufferReader(BOM + data if data.startswith(BOM) else data)),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 4, column_names=list(map(str, range(self.heading.width)))
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._dialect.delimiter,
                    quote_char=quote or False,
                    newlines_in_values=bool(quote),
                    ignore_empty_lines=not self._keeps_blank_lines,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=names,
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        return {
            p: c.chunk(0) if c.num_chunks == 1 else c.combine_chunks()
            for p, c in zip(places, table.columns, strict=True)
        }

    def _sort_out(self, records: "_Records", valid: bool) -> list[BadRecord]:
        scan, width = records.scan, self.heading.width
        counts, found = scan.field_counts(), {}
        unlike = counts != width
        for number in np.flatnonzero(unlike & ~records.without_values(self._dialect.delimiter + r" \t\x1a")).tolist():
            reason = f"the record {shown(readable(scan.record(number)))} has {counts[number]} field(s), not {width}"
            found[number] = reason, f"Correct it or field_delimiter, which is {self._dialect.delimiter!r}"
        for number in (np.searchsorted(scan.bounds, scan.broken_quotes, "right") - 1).tolist():
            reason = f"in the record {shown(readable(scan.record(number)))}, a quote is not closed where its field ends"
            found[number] = reason, 'Double the quotes inside a field, or set quote_char = "" if none is quoted'
        for number in () if valid else np.flatnonzero(matches(records.texts, r"[\x80-\xff]")).tolist():
            if not is_utf8(scan.record(number)):
                reason = f"the record {shown(readable(scan.record(number)))} has bytes that its encoding lacks"
                found[number] = reason, BAD_BYTES_FIX
        records.kept = ~unlike
        records.kept[list(found)] = False
        return [
            BadRecord(self._file.name, records.line(number), reason, readable(scan.record(number)), fix)
            for number, (reason, fix) in found.items()
        ]


class _Records:
    """A block's records as they stand in the file. They are only looked for if something is amiss."""

    def __init__(self, scan: Scan, line: int, newline: bytes) -> None:
        self.scan, self._line, self._newline = scan, line, newline
        self.kept: Mask | None = None
        self._parsed: Indices | None = None

    @functools.cached_property
    def texts(self) -> Any:
        return text_between(self.scan.data, self.scan.bounds).view(pa.binary())

    @functools.cached_property
    def _lines(self) -> Indices:
        return self._line + self.scan.line_offsets(self._newline)

    def line(self, number: int) -> int:
        return int(self._lines[number])

    def kept_bytes(self) -> bytes:
        assert self.kept is not None
        return text_bytes(picked(self.texts, self.kept))

    def without_values(self, fillers: str) -> Mask:
        return matches(self.texts, rf"^[\x{ord(fillers[0]):02x}{fillers[1:]}\r\n]*$")

    def parsed(self, keep_blank: bool) -> Indices:
        """The record of each row that Arrow gives."""
        if self._parsed is None:
            rows = np.full(len(self.texts), keep_blank) | ~matches(self.texts, r"^[\r\n]*$")
            self._parsed = np.flatnonzero(rows if self.kept is None else rows & self.kept)
        return self._parsed

    def locate(self, row: int, keep_blank: bool) -> tuple[int, str]:
        number = int(self.parsed(keep_blank)[row])
        return self.line(number), readable(self.scan.record(number))


def _dialect(head: bytes, delimiter: str | None, request: Request) -> Dialect:
    """The delimiter that cuts most records into the same number of fields."""
    quote, expected = request.options.quote, 0 if request.inferred else len(request.columns)
    by_position = expected and request.options.use_header is not True

    def merit(candidate: str) -> tuple[bool, float, bool]:
        scan = Scan(head, Dialect(candidate, quote))
        filled = matches(text_between(head, scan.bounds).view(pa.binary()), r"[^\r\n]")
        skip = request.options.skip_rows if filled[request.options.skip_rows :].any() else 0
        counts = Counter(scan.field_counts()[skip:][filled[skip:]][:HEAD_ROWS].tolist())
        usual = max(counts, key=lambda count: (counts[count], count), default=1)
        share = counts[usual] / counts.total() if usual > 1 else 0
        broken = int((scan.broken_quotes < len(head) - 1).sum())
        return bool(usual == expected), share / (1 + broken), bool(by_position and candidate == ",")

    if delimiter or (expected == 1 and by_position):
        return Dialect(delimiter or ",", quote)
    merits = {candidate: merit(candidate) for candidate in _DELIMITERS if candidate.encode() in head}
    best = max(merits, key=merits.__getitem__, default=",")
    return Dialect(best if merits and merits[best][1] else ",", quote)
