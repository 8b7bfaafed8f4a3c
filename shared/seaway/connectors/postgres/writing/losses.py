"""Finds the values that the server would round or cut without a word."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow.compute as pc

from seaway.changes.arrays import Text
from seaway.connectors.postgres.writing.column_types import without_length
from seaway.model.datatypes import FLOATS, INTEGERS, Kind
from seaway.model.tables import Column
from seaway.rows.text_form import as_text

_SURE_DIGITS = {"real": 6, "double precision": 15}
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?\s*")
_ZONE = r"\d:\d\d(:\d\d(\.\d*)?)?\s*[+-][0:]*[1-9]"
_LONGEST_NAME_BYTES = 63


def first_changed(values: Any, column: Column, wanted: str) -> str | None:
    bare, own = without_length(wanted), column.data_type
    limits = [int(number) for number in re.findall(r"-?\d+(?=[,)])", wanted)]
    if bare == "money" or (bare == "numeric" and limits):
        scale = 2 if bare == "money" else limits[-1]
        if own.kind in (*INTEGERS, Kind.DECIMAL) and not column.unbounded and own.scale <= scale:
            return None
        suspect = rf"\.\d{{{scale}}}\d*[1-9]|\d[eE]" if scale >= 0 else r"\d"
        return _first_number(as_text(values), suspect, lambda number: _decimals(number) > scale)
    if bare in _SURE_DIGITS:
        return _first_rounded(values, own.kind, bare)
    if bare in ("character varying", "character") and limits:
        texts = as_text(values) if bare != "character" else pc.utf8_rtrim(as_text(values), " ")
        return _longer(texts, pc.utf8_length(texts), limits[0])
    if bare in ("name", '"char"'):
        return _longer(texts := as_text(values), pc.binary_length(texts), _LONGEST_NAME_BYTES if bare == "name" else 1)
    lost = _lost_in_time(bare, limits[0] if limits else 6, own.kind)
    return _first(texts := as_text(values), pc.match_substring_regex(texts, "|".join(lost))) if lost else None


def _lost_in_time(bare: str, digits: int, kind: Kind) -> list[str]:
    """Patterns of text that the type would take only a part of."""
    is_text, lost = kind is Kind.TEXT, []
    if bare == "date" and kind is not Kind.DATE:
        lost += [r"[ T][0:.]*[1-9][\d.]*:|[ T]0+:[0:.]*[1-9]"]
    if bare.startswith(("time", "interval")) and (digits < 6 or is_text):
        lost += [rf":\d\d\.\d{{{digits}}}\d*[1-9]"]
    if bare.endswith("without time zone") and is_text:
        lost += [_ZONE]
    if bare.startswith("time with") and kind is not Kind.TIME:
        lost += [r"\d[-/]\d+[-/]\d"]
    return lost


def _first_rounded(values: Any, kind: Kind, bare: str) -> str | None:
    """A float holds a number if that is its shortest spelling. Text is as exact as a double can be."""
    if kind is Kind.FLOAT32 or (bare != "real" and kind in (*FLOATS, Kind.TEXT, Kind.INT16, Kind.INT32)):
        return None
    nearest = np.float32 if bare == "real" else np.float64
    with np.errstate(over="ignore"):
        return _first_number(
            as_text(values),
            rf"[1-9](\.?\d){{{_SURE_DIGITS[bare] - 1},}}\.?[1-9]",
            lambda number: number not in (Decimal(str(found := nearest(str(number)))), Decimal(float(found))),
        )


def _first_number(texts: Text, suspect: str, changes: Callable[[Decimal], bool]) -> str | None:
    """Only the suspects are looked at one by one. What is no number is left for the server to refuse."""
    suspects: list[str] = texts.filter(pc.match_substring_regex(texts, suspect)).unique().to_pylist()
    return next((text for text in suspects if _NUMBER.fullmatch(text) and changes(Decimal(text))), None)


def _decimals(number: Decimal) -> float:
    _, digits, exponent = number.as_tuple()
    spelled = "".join(map(str, digits))
    return -int(exponent) - (len(spelled) - len(spelled.rstrip("0"))) if number else -float("inf")


def _longer(texts: Text, lengths: Any, limit: int) -> str | None:
    return _first(texts, pc.equal(lengths, longest)) if ((longest := pc.max(lengths)).as_py() or 0) > limit else None


def _first(texts: Text, chosen: Any) -> str | None:
    return str(found[0].as_py()) if len(found := texts.filter(chosen)) else None
