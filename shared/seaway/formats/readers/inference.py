"""Chooses each column's type from samples of its text. In doubt it stays text, which loses nothing."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Mask, Text
from seaway.formats.options import ReadFormat
from seaway.formats.readers.spellings import (
    Ambiguous,
    all_match,
    date_spelling,
    number_spelling,
    plain_dates,
    plain_numbers,
)
from seaway.formats.request import Findings, Spelling, shown
from seaway.formats.texts import first_bytes, null_where
from seaway.model.datatypes import MAX_DECIMAL_DIGITS, DataType, Kind
from seaway.model.tables import Column
from seaway.values.columns import holds, lengths, matches, picked
from seaway.values.from_text import Layouts, from_text

_SAFE_DIGITS = 15  # A double holds any such number exactly, and a longer run of digits is more likely a code.
_TEXT = DataType(Kind.TEXT), Spelling()
_DAY = r"^\d{4}-\d\d-\d\d"
_CLOCK = r"\d\d:\d\d:\d\d(\.\d{1,6})?"
_TEMPORAL = {
    Kind.DATE: _DAY + "$",
    Kind.TIMESTAMP: rf"{_DAY}[ T]{_CLOCK}$",
    Kind.INSTANT: rf"{_DAY}[ T]{_CLOCK}(Z|[-+]\d\d(:?\d\d)?)$",
    Kind.TIME: f"^{_CLOCK}$",
}


def infer_columns(samples: Mapping[str, Text], options: ReadFormat) -> Findings:
    values = {name: present(texts, options) for name, texts in samples.items()}
    found, notes = {}, {}
    for commas_nearby in (False, True):
        for name, texts in values.items():
            try:
                found[name] = _column_type(texts, options, commas_nearby)
            except Ambiguous as doubt:
                found[name], notes[name] = _TEXT, f"The column {name!r} stays text: {doubt}."
        if not any(spelling.numbers == "comma" for _, spelling in found.values()):
            break
    for name, texts in values.items():
        if found[name] == _TEXT and name not in notes and (odd := _odd_one_out(texts)):
            notes[name] = f"The column {name!r} stays text: among its numbers or dates is {shown(odd)}."
    return Findings(
        columns=tuple(Column(name=name, type=str(data_type)) for name, (data_type, _) in found.items()),
        spellings={name: spelling for name, (_, spelling) in found.items() if spelling != Spelling()},
        notes=tuple(notes.values()),
    )


def present(texts: Text, options: ReadFormat) -> Text:
    """The values that say something, trimmed."""
    texts = pc.utf8_trim_whitespace(without_null_marks(texts, options).drop_null())
    return picked(texts, lengths(texts) > 0)


def without_null_marks(texts: Text, options: ReadFormat) -> Text:
    if options.null_format is None:
        return texts
    as_long = lengths(texts) == len(options.null_format.encode())
    return null_where(texts, as_long & holds(pc.starts_with(texts, options.null_format)))


def layouts_of(options: ReadFormat) -> Layouts:
    return Layouts(date=options.date_format, time=options.time_format, timestamp=options.datetime_format)


def looks_like_code(texts: Text) -> Mask:
    """Leading zeros and plus signs, which a number would lose."""
    first, second = first_bytes(texts), first_bytes(texts, 1)
    codes: Mask = (first == ord("+")) | (first == ord("0")) & (second >= ord("0")) & (second <= ord("9"))
    return codes


def lost_in_double(texts: Text) -> Mask:
    """For plain numbers. Seventeen digits are how programs print doubles, unless they read back as others."""
    lost: Mask = lengths(texts) > _SAFE_DIGITS + 1
    if lost.any():
        long = picked(texts, lost)
        doubles = from_text(long, DataType(Kind.FLOAT64)).values
        digits, printed = _significant(long), _significant(doubles.cast(pa.string()))
        same_start = pc.equal(*(pc.utf8_slice_codeunits(t, 0, _SAFE_DIGITS + 2) for t in (digits, printed)))
        counts = lengths(digits)
        lost[lost] = (counts > _SAFE_DIGITS) & ~(holds(same_start) & (counts <= _SAFE_DIGITS + 2))
    return lost


def fraction_type(texts: Text) -> DataType:
    if not lost_in_double(texts).any():
        return DataType(Kind.FLOAT64)
    whole, scale = (
        int(lengths(pc.replace_substring_regex(texts, rest, "")).max()) for rest in (r"^-|\..*", r"^[^.]*\.?")
    )
    if whole + scale > MAX_DECIMAL_DIGITS or matches(texts, "[eE]").any():
        return DataType(Kind.TEXT)
    return DataType(Kind.DECIMAL, MAX_DECIMAL_DIGITS, scale)


def iso_type(texts: Text) -> DataType | None:
    kinds = (DataType(kind) for kind, pattern in _TEMPORAL.items() if all_match(texts, pattern))
    return next((data_type for data_type in kinds if not from_text(texts, data_type).bad), None)


def _column_type(texts: Text, options: ReadFormat, commas_nearby: bool) -> tuple[DataType, Spelling]:
    if not len(texts):
        return _TEXT
    if all_match(texts, "(?i)^(true|false)$"):
        return DataType(Kind.BOOLEAN), Spelling()
    patterns = {Kind.DATE: options.date_format, Kind.TIMESTAMP: options.datetime_format, Kind.TIME: options.time_format}
    for data_type in (DataType(kind) for kind, pattern in patterns.items() if pattern):
        if not any(from_text(some, data_type, layouts_of(options)).bad for some in (texts[:8], texts)):
            return data_type, Spelling()
    if all_match(texts, r"^-?\d+$"):
        is_code = looks_like_code(texts).any() or matches(texts, rf"^-0\d|\d{{{_SAFE_DIGITS + 1}}}").any()
        return _TEXT if is_code else (DataType(Kind.INT64), Spelling(numbers="comma" if commas_nearby else ""))
    if spelling := number_spelling(texts, options.decimal_comma, commas_nearby):
        plain = plain_numbers(texts, spelling)[0] if spelling.numbers else texts
        if looks_like_code(plain).any() or all_match(texts, r"^\d+( \d+)*$|^\d+[eE]\d+$|^\d+(\.\d+){3}$"):
            return _TEXT  # Also telephone numbers, part numbers and addresses.
        whole = all_match(plain, rf"^-?\d{{1,{_SAFE_DIGITS}}}$")
        data_type = DataType(Kind.INT64) if whole else fraction_type(plain)
        return _TEXT if data_type.kind is Kind.TEXT else (data_type, spelling)
    if plain_type := iso_type(texts):
        return plain_type, Spelling()
    if not (spelling := date_spelling(texts)):
        return _TEXT
    plain_type = iso_type(plain_dates(texts, spelling, with_time=bool(matches(texts, ":").any())))
    return (plain_type, spelling) if plain_type else _TEXT


def _odd_one_out(texts: Text) -> str | None:
    """Such as `n/a`, or the label of a row of totals."""
    pattern = r"^-?\d[\d.,:/ T-]*$"
    if len(texts) < 2 or matches(texts[:100], pattern).mean() < 0.5:
        return None
    plain = matches(texts, pattern)
    return None if plain.all() else str(texts[int(plain.argmin())].as_py())


def _significant(texts: Text) -> Text:
    return pc.utf8_trim(pc.replace_substring_regex(texts, r"[eE].*|\D", ""), "0")
