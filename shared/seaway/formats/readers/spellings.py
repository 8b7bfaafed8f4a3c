"""Numbers and dates as people write them: finds a column's one spelling, and rewrites it in the plain form."""

import re
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Text
from seaway.formats.request import Spelling, shown
from seaway.formats.texts import either, texts_from
from seaway.values.columns import constant, joined, matches, valid

_SPACES = " \u00a0\u202f'\u2019"
_TAIL = r"([eE][-+]?\d+)?$"
_POINTED = r"^[-+]?(\d+\.?\d*|\.\d+)" + _TAIL
_GROUPED = rf"^[-+]?(\d+|[1-9]\d{{0,2}}([,{_SPACES}]\d{{3}})+)(\.\d+)?" + _TAIL
_WITH_COMMA = rf"^[-+]?(\d+|[1-9]\d{{0,2}}([.{_SPACES}]\d{{3}})+)(,\d+)?" + _TAIL
_TIME = (
    r"(?:(?:T|,? +)(?P<H>\d\d?):(?P<M>\d\d)(?P<S>:\d\d(?:\.\d+)?)?"
    r"[ \x{202f}]?(?P<half>[AaPp][Mm])?(?P<zone>Z|[-+]\d\d(?::?\d\d)?)?)?$"
)
_FIRST_TWO = r"^(?P<{}>\d\d?)[-/.] ?(?P<{}>\d\d?)[-/.] ?(?P<y>\d{{4}})"
_ORDERED = {"dmy": _FIRST_TWO.format("d", "m") + _TIME, "mdy": _FIRST_TWO.format("m", "d") + _TIME}
_UNAMBIGUOUS = (
    r"^(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)" + _TIME,
    r"^(?P<d>\d\d?)\.?[- ](?P<m>[A-Za-z]{3,9})\.?[- ](?P<y>\d{4})" + _TIME,
    r"^(?P<m>[A-Za-z]{3,9})\.? (?P<d>\d\d?),? (?P<y>\d{4})" + _TIME,
)
_MONTHS = "january february march april may june july august september october november december"


class Ambiguous(Exception):
    """Its text says what could be meant, and which option settles it."""


def number_spelling(texts: Text, decimal_comma: bool | None, commas_nearby: bool = False) -> Spelling | None:
    """For trimmed values without nulls. None unless all are numbers."""
    pointed, grouped, comma = (all_match(texts, pattern) for pattern in (_POINTED, _GROUPED, _WITH_COMMA))
    if decimal_comma:
        return Spelling(numbers="comma") if comma else None
    if decimal_comma is None and comma and (grouped or pointed):
        doubtful = matches(texts, "[.,]" if commas_nearby else ",")
        if doubtful.any():
            value = texts[int(doubtful.argmax())].as_py()
            raise Ambiguous(f"{shown(value)} may be a fraction or thousands; set decimal_comma to true or false")
    if pointed or grouped:
        return Spelling(numbers="" if pointed else "grouped")
    return Spelling(numbers="comma") if comma and decimal_comma is None else None


def plain_numbers(texts: Text, spelling: Spelling) -> tuple[Text, Text]:
    """Also gives which values do not have that spelling."""
    comma = spelling.numbers == "comma"
    fits = pc.match_substring_regex(texts, _WITH_COMMA if comma else _GROUPED)
    plain = pc.replace_substring_regex(texts, f"[{'.' if comma else ','}{_SPACES}]", "")
    return pc.replace_substring(plain, ",", ".") if comma else plain, pc.invert(fits)


def date_spelling(texts: Text) -> Spelling | None:
    """For trimmed values without nulls. None unless all look like dates."""
    if all_match(texts, r"^\d\d?[-/]\d\d?[-/]\d\d( |$)|^\d\d\.\d\d\.\d\d( |$)"):
        raise Ambiguous(f"{shown(texts[0].as_py())} has a year of two digits; set date_format or datetime_format")
    if not all_match(texts, re.sub(r"\?P<\w+>", "?:", "|".join((_ORDERED["dmy"], *_UNAMBIGUOUS)))):
        return None
    ordered = cast(Any, pc.extract_regex(texts, _ORDERED["dmy"])).drop_null()
    if not len(ordered):
        return Spelling(dates="other")
    first, second = (ordered.field(name).cast(pa.int8()) for name in "dm")
    day_first, month_first = (pc.max(numbers).as_py() > 12 for numbers in (first, second))
    example = texts[int(matches(texts, _ORDERED["dmy"]).argmax())].as_py()
    is_dotted = "." in example[:3]  # Nobody writes the month first between dots.
    if day_first != month_first or (is_dotted and not month_first):
        return Spelling(dates="mdy" if month_first else "dmy")
    raise Ambiguous(f"{shown(example)} may have the day or the month first; set date_format or datetime_format")


def plain_dates(texts: Text, spelling: Spelling, with_time: bool) -> Text:
    """Leaves a value of no known spelling as it is."""
    plain = texts
    for pattern in (*_UNAMBIGUOUS, *([_ORDERED[spelling.dates]] if spelling.dates in _ORDERED else [])):
        if (found := matches(texts, pattern)).any():
            rewritten = _iso(pc.extract_regex(texts, pattern), with_time)
            plain = either(found & valid(rewritten), rewritten, plain)
    return plain


def all_match(texts: Text, pattern: str) -> bool:
    return bool(matches(texts[:8], pattern).all() and matches(texts, pattern).all())


def _iso(found: Any, with_time: bool) -> Text:
    part = dict(zip((field.name for field in found.type), found.flatten(), strict=True))
    months = {
        spelt: f"{number:02}"
        for number, name in enumerate(_MONTHS.split(), 1)
        for spelt in (name, name[:3], str(number), f"{number:02}")
    } | {"sept": "09"}
    hours = {f"{hour:0{width}}": f"{hour:02}" for hour in range(24) for width in (1, 2)} | {"": "00"}
    for half, shift in (("am", 0), ("pm", 12)):
        hours |= {f"{hour:0{width}}{half}": f"{hour % 12 + shift:02}" for hour in range(1, 13) for width in (1, 2)}
    day = joined(part["y"], "-", _looked_up(part["m"], months), "-", pc.utf8_lpad(part["d"], 2, "0"))
    hour = _looked_up(joined(part["H"], part["half"]), hours)
    seconds = pc.if_else(pc.starts_with(part["S"], ":"), part["S"], constant(":00"))
    moment = joined(day, " ", hour, ":", pc.utf8_lpad(part["M"], 2, "0"), seconds, part["zone"])
    return either(np.full(len(found), with_time) | matches(part["H"], "."), moment, day)


def _looked_up(texts: Text, table: dict[str, str]) -> Text:
    return texts_from(list(table.values())).take(pc.index_in(pc.ascii_lower(texts), texts_from(list(table))))
