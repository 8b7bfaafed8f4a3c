"""The values that PostgreSQL has no form for: MySQL's invalid dates, and NUL characters."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Mask, Text, numpy_mask, text_bytes
from seaway.rows.text_form import DAY_US, FIRST_DAY, as_text

REPLACEMENT = "\ufffd"
# PostgreSQL has no year 0.
_INVALID_DATE = r"^(0000|\d{4}-(00|\d\d-00|02-3|(04|06|09|11)-31))| BC$"
_LEAP_YEAR = r"^(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
_ESCAPED_NUL, _ESCAPED_BACKSLASH = "\\u0000", "\\\\"
_HIDDEN = "\0"  # No JSON has it unescaped.


def invalid_dates(values: Any) -> Mask | None:
    """None if there are none."""
    if _are_surely_valid(values):
        return None
    texts = as_text(values)
    found = _matching(texts, _INVALID_DATE)
    if b"-02-29" in text_bytes(texts):
        found |= _matching(texts, r"^\d{4}-02-29") & ~_matching(texts, _LEAP_YEAR)
    return found if found.any() else None


def with_nul(texts: Text, is_jsonb: bool) -> Mask | None:
    """None if there are none."""
    contents = text_bytes(texts)
    if b"\0" not in contents and not (is_jsonb and _ESCAPED_NUL.encode() in contents):
        return None
    found = _matching(texts, r"\x00|(^|[^\\])(\\\\)*\\u0000" if is_jsonb else r"\x00")
    return found if found.any() else None


def without_nul(texts: Text, is_jsonb: bool, replacement: str) -> Text:
    texts = pc.replace_substring(texts, "\0", replacement)
    if is_jsonb:
        for old, new in ((_ESCAPED_BACKSLASH, _HIDDEN), (_ESCAPED_NUL, replacement), (_HIDDEN, _ESCAPED_BACKSLASH)):
            texts = pc.replace_substring(texts, old, new)
    return texts


def _are_surely_valid(values: Any) -> bool:
    """Reading the dates is several times quicker than matching them."""
    if values.type == pa.string():
        if b"B" in text_bytes(values):
            return False
        try:
            values = pc.binary_slice(values.view(pa.binary()), 0, len("2000-01-01")).view(pa.string()).cast(pa.date32())
        except pa.ArrowInvalid:
            return False
    is_date = pa.types.is_date(values.type)
    earliest: int = pc.min(values.view(pa.int32() if is_date else pa.int64())).as_py() or 0
    return earliest >= FIRST_DAY * (1 if is_date else DAY_US)


def _matching(texts: Text, pattern: str) -> Mask:
    return numpy_mask(pc.and_kleene(texts.is_valid(), pc.match_substring_regex(texts, pattern)))
