"""Gives values their exact text form, which is PostgreSQL's, and reads that form of an array back."""

from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, Mask, Text, arrow_mask, arrow_numbers, numpy_mask, take, text_between
from seaway.values.clock import DAY_US as DAY_US
from seaway.values.columns import (
    choose,
    contents,
    from_numbers,
    list_parts,
    lists,
    numbers,
    only,
    pc,
    valid,
    whole,
)
from seaway.values.columns import constant as constant
from seaway.values.columns import joined as joined
from seaway.values.java_text import is_bytes
from seaway.values.json_write import plain_decimals, to_json

FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # The years 1 and 9999.
_DAYS_IN_400_YEARS = 146_097
_ITEM = r'(?:"(?:[^"\\]|\\.)*"|[^{},"\\]+)'


def as_text(values: Any) -> Text:
    """Maps, rows and arrays of those or of arrays become JSON."""
    values = whole(values)
    kind: Any = values.type
    if kind == pa.string():
        return values
    if pa.types.is_boolean(kind):
        return pc.if_else(values, constant("t"), constant("f"))
    if pa.types.is_floating(kind):
        return _floats(values if kind == pa.float64() else values.cast(pa.float32()))
    if pa.types.is_decimal(kind):
        return plain_decimals(values)
    if pa.types.is_date(kind):
        return moments(numbers(values.cast(pa.date32())), None, valid(values))
    if pa.types.is_time(kind):
        return _without_idle_zeros(values.cast(pa.string()))
    if pa.types.is_timestamp(kind):
        ticks = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[kind.unit]
        days, rest = np.divmod(numbers(values), 86_400 * ticks)
        return moments(days, rest * (10**9 // ticks), valid(values), "+00" if kind.tz else "")
    if is_bytes(kind):
        return _hex(values.cast(pa.binary()))
    if kind.num_fields or pa.types.is_struct(kind):
        if pa.types.is_map(kind) or pa.types.is_struct(kind) or pa.types.is_nested(kind.value_type):
            return to_json(values)
        return _arrays(values.cast(pa.list_(kind.value_type)))
    return values.cast(pa.string())


def array_items(texts: Text) -> Any:
    """Lists of their items' text. Raises ArrowInvalid unless each is an array of one dimension that starts at 1."""
    if pc.any(pc.invert(pc.match_substring_regex(texts, rf"(?s)^\{{(?:{_ITEM}(?:,{_ITEM})*)?\}}$"))).as_py():
        raise pa.ArrowInvalid("not an array of one dimension")
    inner = pc.coalesce(pc.binary_slice(texts.view(pa.binary()), 1, -1).view(pa.string()), constant(""))
    # The text form cannot hold NUL, so that can end each item.
    pieces = pc.split_pattern(pc.replace_substring_regex(inner, f"(?s)({_ITEM}),?", "\\1\0"), "\0")
    items = pieces.values.filter(pc.not_equal(pieces.values, constant("")))
    plain = pc.replace_substring_regex(pc.replace_substring_regex(items, r'(?s)^"(.*)"$', r"\1"), r"(?s)\\(.)", r"\1")
    plain = take(plain, np.arange(len(plain)), numpy_mask(pc.not_equal(items, constant("NULL"))))
    return lists(numbers(pieces.offsets) - np.arange(len(texts) + 1), plain, valid(texts))


def moments(days: Indices, nanoseconds: Indices | None, present: Mask, zone: str = "") -> Text:
    """Dates of any year, from days since 1970, with their times of day if those are given."""
    is_far = bool(((days < FIRST_DAY) | (days > LAST_DAY))[present].any())
    cycles = days // _DAYS_IN_400_YEARS if is_far else 0
    dates = from_numbers(days - cycles * _DAYS_IN_400_YEARS, pa.date32(), present)
    parts = [dates.cast(pa.string())]
    if nanoseconds is not None:
        parts += [" ", as_text(arrow_numbers(nanoseconds).view(pa.time64("ns"))), zone]
    if is_far:
        years = numbers(pc.year(dates)) + 400 * cycles
        year = pc.utf8_lpad(arrow_numbers(np.where(years > 0, years, 1 - years)).cast(pa.string()), 4, "0")
        era = choose(years > 0, "", " BC")
        parts = [year, pc.utf8_slice_codeunits(parts[0], 4), *parts[1:], era]
    return joined(*parts) if len(parts) > 1 else parts[0]


def _without_idle_zeros(times: Text) -> Text:
    if not pc.any(pc.match_substring(times, ".")).as_py():
        return times
    return pc.ascii_rtrim(pc.ascii_rtrim(times, "0"), ".")


def _floats(values: Any) -> Text:
    """Arrow has the same digits, but other names for what is not finite, and other ranges for exponents."""
    texts = values.cast(pa.string())
    size, limit = np.abs(numbers(values, f"f{values.type.byte_width}")), 15 if values.type == pa.float64() else 6
    odd = ~((size == 0) | ((size >= 1.1e-4) & (size < 10 ** min(limit, 10))))
    if not odd.any():
        return texts
    found = texts.filter(arrow_mask(odd))
    rules = [("^nan$", "NaN"), ("inf$", "Infinity"), (r"e-(\d)$", r"e-0\1")]
    rules += [(rf"^(-?)0\.0{{{power - 1}}}([1-9])(\d*)$", rf"\1\2.\3e-0{power}") for power in (5, 6)]
    rules += [(rf"^(-?\d)(\d{{{power}}})(?:\.(\d+))?$", rf"\1.\2\3e+0{power}") for power in range(limit, 10)]
    for power in range(10, limit):
        rules += [(rf"^(-?\d)\.?(\d*)e\+{power}$", rf"\1\2{'0' * power}!")]
        rules += [(rf"^(-?\d{{{power + 1}}})(\d*?)0*!$", r"\1.\2")]
    for pattern, replacement in [*rules, (r"(\.\d*?)0+e", r"\1e"), (r"\.(e|$)", r"\1")]:
        found = pc.replace_substring_regex(found, pattern, replacement)
    return pc.replace_with_mask(texts, arrow_mask(odd), found)


def _hex(values: Any) -> Text:
    data, offsets = contents(values)
    return joined("\\x", only(text_between(data.data.hex().encode(), 2 * offsets), valid(values)))


def _arrays(values: Any) -> Text:
    offsets, elements = list_parts(values)
    items = as_text(elements)
    escaped = pc.replace_substring(pc.replace_substring(items, "\\", "\\\\"), '"', '\\"')
    needs_quotes = pc.match_substring_regex(items, r'^$|^[Nn][Uu][Ll][Ll]$|[{},"\\ \t\n\r\v\f]')
    items = pc.coalesce(pc.if_else(needs_quotes, joined('"', escaped, '"'), items), constant("NULL"))
    return joined("{", pc.binary_join(lists(offsets, items, valid(values)), constant(",")), "}")
