"""Gives values their exact text form, which is PostgreSQL's, and reads that form of an array back."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Indices, Mask, Text, arrow_mask, arrow_numbers, numpy_mask, take, text_between

DAY_US = 86_400_000_000
FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # The years 1 and 9999.
_DAYS_IN_400_YEARS = 146_097
_ITEM = r'(?:"(?:[^"\\]|\\.)*"|[^{},"\\]+)'


def as_text(values: Any) -> Text:
    """Maps, rows and arrays of those or of arrays become JSON."""
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    kind: Any = values.type
    if kind == pa.string():
        return values
    if pa.types.is_dictionary(kind):
        return as_text(values.dictionary_decode())
    if pa.types.is_boolean(kind):
        return pc.if_else(values, constant("t"), constant("f"))
    if pa.types.is_floating(kind):
        return _floats(values if kind == pa.float64() else values.cast(pa.float32()))
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return _decimals(values)
    if pa.types.is_date(kind):
        return moments(_numbers(values.cast(pa.date32()).view(pa.int32())), None, numpy_mask(values.is_valid()))
    if pa.types.is_time(kind):
        return _without_idle_zeros(values.cast(pa.string()))
    if pa.types.is_timestamp(kind):
        ticks = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[kind.unit]
        days, rest = np.divmod(_numbers(values.view(pa.int64())), 86_400 * ticks)
        return moments(days, rest * (10**9 // ticks), numpy_mask(values.is_valid()), "+00" if kind.tz else "")
    if kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind):
        return _hex(values.cast(pa.binary()))
    if kind.num_fields or pa.types.is_struct(kind):
        if pa.types.is_map(kind) or pa.types.is_struct(kind) or pa.types.is_nested(kind.value_type):
            from seaway.values.json_write import to_json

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
    offsets = arrow_numbers(_numbers(pieces.offsets) - np.arange(len(texts) + 1)).cast(pa.int32())
    return pa.ListArray.from_arrays(offsets, plain, mask=texts.is_null())


def constant(text: str) -> Any:
    """A string scalar. `pa.scalar` would import pandas."""
    encoded = text.encode()
    return text_between(encoded, np.array([0, len(encoded)]))[0]


def joined(*parts: Any) -> Text:
    return pc.binary_join_element_wise(*(constant(p) if isinstance(p, str) else p for p in parts), constant(""))


def moments(days: Indices, nanoseconds: Indices | None, valid: Mask, zone: str = "") -> Text:
    """Dates of any year, from days since 1970, with their times of day if those are given."""
    is_far = bool(((days < FIRST_DAY) | (days > LAST_DAY))[valid].any())
    cycles = days // _DAYS_IN_400_YEARS if is_far else 0
    dates = arrow_numbers(days - cycles * _DAYS_IN_400_YEARS, valid).cast(pa.int32()).view(pa.date32())
    parts = [dates.cast(pa.string())]
    if nanoseconds is not None:
        parts += [" ", as_text(arrow_numbers(nanoseconds).view(pa.time64("ns"))), zone]
    if is_far:
        years = _numbers(pc.year(dates)) + 400 * cycles
        year = pc.utf8_lpad(arrow_numbers(np.where(years > 0, years, 1 - years)).cast(pa.string()), 4, "0")
        era = pc.if_else(arrow_mask(years > 0), constant(""), constant(" BC"))
        parts = [year, pc.utf8_slice_codeunits(parts[0], 4), *parts[1:], era]
    return joined(*parts) if len(parts) > 1 else parts[0]


def _numbers(integers: Any) -> Indices:
    """What stands for a null is arbitrary."""
    found = np.frombuffer(integers.buffers()[1] or b"", f"i{integers.type.byte_width}")
    return found[integers.offset :][: len(integers)].astype(np.int64)


def _without_idle_zeros(times: Text) -> Text:
    if not pc.any(pc.match_substring(times, ".")).as_py():
        return times
    return pc.ascii_rtrim(pc.ascii_rtrim(times, "0"), ".")


def _floats(values: Any) -> Text:
    """Arrow has the same digits, but other names for what is not finite, and other ranges for exponents."""
    texts = values.cast(pa.string())
    size = np.abs(np.frombuffer(values.buffers()[1] or b"", f"f{values.type.byte_width}")[values.offset :])
    limit = 15 if values.type == pa.float64() else 6
    size = size[: len(values)]
    odd = ~((size == 0) | ((size >= 1.1e-4) & (size < 10 ** min(limit, 10)))) & numpy_mask(values.is_valid())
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


def _decimals(values: Any) -> Text:
    scale, wide = values.type.scale, values.type.byte_width > 16
    if scale <= 6:  # Beyond that, Arrow gives small numbers an exponent.
        return values.cast(pa.string())
    values = values if wide else values.cast(pa.decimal128(38, scale))
    whole = values.view(pa.decimal256(76, 0) if wide else pa.decimal128(38, 0)).cast(pa.string())
    digits = pc.binary_replace_slice(pc.ascii_lpad(pc.ascii_ltrim(whole, "-"), scale + 1, "0"), -scale, -scale, ".")
    return joined(pc.if_else(pc.starts_with(whole, "-"), constant("-"), constant("")), digits)


def _hex(values: Any) -> Text:
    if len(values) == 0:
        return pa.nulls(0, pa.string())
    offsets = np.frombuffer(values.buffers()[1], np.int32)[values.offset :][: len(values) + 1].astype(np.int64)
    contents = memoryview(values.buffers()[2] or b"")[offsets[0] : offsets[-1]]
    digits = text_between(contents.hex().encode(), 2 * (offsets - offsets[0]))
    return joined("\\x", take(digits, np.arange(len(values)), numpy_mask(values.is_valid())))


def _arrays(values: Any) -> Text:
    items = as_text(values.flatten())
    escaped = pc.replace_substring(pc.replace_substring(items, "\\", "\\\\"), '"', '\\"')
    needs_quotes = pc.match_substring_regex(items, r'^$|^[Nn][Uu][Ll][Ll]$|[{},"\\ \t\n\r\v\f]')
    items = pc.coalesce(pc.if_else(needs_quotes, joined('"', escaped, '"'), items), constant("NULL"))
    lengths = _numbers(pc.list_value_length(values)) * numpy_mask(values.is_valid())
    offsets = arrow_numbers(np.concatenate([[0], np.cumsum(lengths)])).cast(pa.int32())
    lists = pa.ListArray.from_arrays(offsets, items, mask=values.is_null())
    return joined("{", pc.binary_join(lists, constant(",")), "}")
