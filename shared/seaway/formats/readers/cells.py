"""Turns cells of text into typed rows, and names the records that do not fit."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Mask, Text, text_bytes
from seaway.formats.nested_text import SEPARATORS, Failures, read_nested
from seaway.formats.readers import inference, spellings
from seaway.formats.request import BadRecord, Request, Spelling, shown
from seaway.formats.texts import bytes_from_hex, either, first_bytes, null_where
from seaway.model.datatypes import FLOATS, INTEGERS, NESTED, DataType, Kind
from seaway.model.tables import Column
from seaway.values.columns import holds, lengths, matches, picked, valid
from seaway.values.from_text import from_text
from seaway.values.json_read import read_json

HEX_BYTES = r"^\\x([0-9a-f][0-9a-f])*$"
_NUMBERS = (*INTEGERS, *FLOATS, Kind.DECIMAL)
_DATES = (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT)
_PLAIN = Spelling()
_SPACE = np.isin(np.arange(256), list(b" \t\r\n"))


@dataclass
class Cells:
    columns: dict[str, Text]  # Only those that the file has.
    count: int
    locate: Callable[[int], tuple[int, str]]  # A row's line, and its record as text.
    bad: list[BadRecord] = field(default_factory=list)  # Records that could not be cut into cells.
    dropped: Mask | None = None


def typed_rows(cells: Iterable[Cells], name: str, request: Request, unit: str = "line") -> Iterator[pa.RecordBatch]:
    readers = [_ColumnReader(column, name, request) for column in request.wanted]
    for some in cells:
        keep = np.ones(some.count, bool) if some.dropped is None else ~some.dropped
        columns, bad = {}, list(some.bad)
        for reader in readers:
            if (texts := some.columns.get(reader.column.name)) is None:
                continue
            columns[reader.column.name], failed = reader.read(null_where(texts, ~keep))
            for row, why in failed.items():
                keep[row], (line, record) = False, some.locate(row)
                reason = misfit_reason(reader.column, texts[row].as_py(), why)
                bad.append(BadRecord(name, line, reason, record, reader.fix, unit))
        for record_found in sorted(bad, key=lambda found: found.line):
            request.reject(record_found)
        if keep.any():
            yield batch_of(columns, keep)


def batch_of(columns: dict[str, Any], keep: Mask) -> pa.RecordBatch:
    """It has its rows even without a column."""
    columns = columns or {"": pa.nulls(len(keep))}
    return pa.RecordBatch.from_arrays([picked(values, keep) for values in columns.values()], list(columns))


def misfit_reason(column: Column, value: object, why: str) -> str:
    reason = f"the column {column.name!r} holds {shown(value)}, which does not fit {column.type}"
    return reason if why.endswith(f"is not a valid {column.type}") else f"{reason} ({why.rstrip('.')})"


class _ColumnReader:
    def __init__(self, column: Column, file: str, request: Request) -> None:
        self.column, self._file, self._request, self._options = column, file, request, request.options
        self._layouts = inference.layouts_of(request.options)
        self._spelling = request.findings.spellings.get(column.name, Spelling()) if request.findings else Spelling()
        if request.options.decimal_comma:
            self._spelling = self._spelling.but(numbers="comma")
        self.fix = "The type was inferred from samples, so give a schema" if request.inferred else "Correct the value"

    def read(self, texts: Text) -> tuple[Any, Failures]:
        data_type, texts = self.column.data_type, inference.without_null_marks(texts, self._options)
        values, failed = self._cell(texts, data_type)
        if failed and not self._request.inferred and self._spelling == _PLAIN and self._learn(texts):
            return self._cell(texts, data_type)
        return values, failed

    def _learn(self, texts: Text) -> bool:
        """A schema gives the type but not the spelling, which is taken from the column only beyond doubt."""
        kind, values, options = self.column.data_type.kind, inference.present(texts, self._options), self._options
        try:
            if kind in _NUMBERS:
                found = spellings.number_spelling(values, options.decimal_comma)
                if not found and options.decimal_comma is None and matches(values, r"\d,\d").any():
                    self.fix = "Correct the value, or set decimal_comma"
            elif kind in _DATES and not (options.date_format if kind is Kind.DATE else options.datetime_format):
                found, self.fix = (
                    spellings.date_spelling(values),
                    "Correct the value, or set date_format or datetime_format",
                )
            else:
                return False
        except spellings.Ambiguous as doubt:
            self.fix = str(doubt)
            return False
        if found and (found.numbers or found.dates in ("dmy", "mdy")):
            how = {"comma": "decimal commas", "grouped": "thousands grouped", "dmy": "the day first"}
            spelt = how.get(found.numbers or found.dates, "the month first")
            self._request.note(f"{self._file}: the column {self.column.name!r} is read with {spelt}.")
        self._spelling = found or self._spelling
        return self._spelling != _PLAIN

    def _cell(self, texts: Text, data_type: DataType) -> tuple[Any, Failures]:
        kind, spelling = data_type.kind, self._spelling
        if kind is Kind.TEXT:
            return texts, {}
        if kind is Kind.BYTES:
            is_hex = matches(texts, HEX_BYTES)
            return either(is_hex, bytes_from_hex(null_where(texts, ~is_hex)), texts.cast(pa.binary())), {}
        if kind in NESTED:
            return self._nested(texts, data_type)
        if kind is Kind.NULL:
            return pa.nulls(len(texts)), {}
        failed: Failures = {}
        if spelling != _PLAIN or (self._request.inferred and _SPACE[first_bytes(texts)].any()):
            texts = pc.utf8_trim_whitespace(texts)
            texts = null_where(texts, lengths(texts) == 0)
        if kind in _NUMBERS and spelling.numbers:
            texts, others = spellings.plain_numbers(texts, spelling)
            failed = _failures(holds(others), "it is not spelt like the column's other numbers")
        elif kind in _DATES and spelling.dates:
            texts = spellings.plain_dates(texts, spelling, with_time=kind is not Kind.DATE)
        elif kind in INTEGERS and self._options.decimal_comma is None and b".000" in text_bytes(texts):
            doubtful = matches(texts, r"^\s*-?[1-9]\d{0,2}\.000\s*$")
            failed = _failures(doubtful, "its point may set off thousands, which decimal_comma settles")
        if kind in _NUMBERS and self._request.inferred:
            failed |= _failures(inference.looks_like_code(texts), "its leading zero or sign would be lost")
            if kind in FLOATS:
                failed |= _failures(inference.lost_in_double(texts), "some of its digits would be lost")
        converted = from_text(texts, data_type, self._layouts)
        if converted.bad and self._options.file_format == "excel" and kind in (*_DATES, Kind.TIME):
            converted = self._excel_dates(texts, data_type, converted)
        return converted.values, failed | converted.bad

    def _excel_dates(self, texts: Text, data_type: DataType, converted: Any) -> Any:
        """A cell that is a real date comes in the plain form, whatever the options say of those that are text."""
        plain = from_text(spellings.plain_dates(texts, Spelling(), data_type.kind is not Kind.DATE), data_type)
        values = either(valid(converted.values), converted.values, plain.values)
        return type(converted)(values, {row: why for row, why in converted.bad.items() if row in plain.bad})

    def _nested(self, texts: Text, data_type: DataType) -> tuple[Any, Failures]:
        options = self._options
        if options.file_format == "text":
            return read_nested(texts, data_type, self._cell, tuple(SEPARATORS))
        is_json = matches(texts, r"^\s*[\[{]")
        by_delimiter = options.file_format == "excel" and options.field_delimiter and data_type.kind is Kind.ROW
        separators = (str(options.field_delimiter),) if by_delimiter else tuple(SEPARATORS)
        # A row's first field may be JSON of its own.
        split, split_failed = read_nested(
            texts if by_delimiter else null_where(texts, is_json), data_type, self._cell, separators
        )
        parsed = read_json(null_where(texts, ~is_json), data_type, self._layouts)
        if by_delimiter:
            is_json[list(parsed.bad)] = False
        failed = {row: why for row, why in split_failed.items() if not is_json[row]}
        return either(is_json, parsed.values, split), failed | {r: why for r, why in parsed.bad.items() if is_json[r]}


def _failures(rows: Mask, reason: str) -> Failures:
    return dict.fromkeys(np.flatnonzero(rows).tolist(), reason)
