"""Gives values the text that their target column takes. Refuses those that the server would change without a word."""

import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Mask, Text, text_bytes
from seaway.connectors.mysql import column_kinds
from seaway.connectors.mysql.writing.column_types import POSTGRESQL, is_native, plain_type
from seaway.connectors.mysql.writing.layout import HOLDS_BYTES
from seaway.connectors.mysql.writing.refusals import refusal, shown
from seaway.connectors.mysql.writing.target import Target, TargetColumn
from seaway.model.datatypes import FLOATS, INTEGERS, NESTED, Kind
from seaway.model.tables import Column, TableSchema
from seaway.rows.text_form import as_text, constant
from seaway.rows.typed import typed
from seaway.values.columns import holds, lengths, matches, numbers, valid

_WHOLE = (*column_kinds.INTEGERS, "bit", "year")
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?"
_DATE, _MIDNIGHT = r"\d{4}-\d\d?-\d\d?", r"([ T]00:00(:00(\.0*)?)?)?"
_LONG_NUMBER = r"[1-9](\.?\d){%d,}\.?[1-9]"
_SURE_DIGITS, _MOST_DIGITS = 15, 17  # Of a double.


class _Unfit(Exception):
    def __init__(self, row: int, value: str | None, reason: str) -> None:
        self.row, self.value, self.reason = row, value, reason


def fitted_rows(
    rows: Mapping[str, Any], table: TableSchema, target: Target, keys: Mapping[str, Any]
) -> dict[str, Text]:
    """`keys` name a row in a message."""
    columns, found = {column.name: column for column in table.columns}, {}
    for name, values in rows.items():
        try:
            found[name] = _fitted(values, columns[name], table, target)
        except _Unfit as unfit:
            raise refusal(table, target, keys, unfit.row, name, unfit.reason, shown(unfit.value)) from None
    return found


def _fitted(values: Any, column: Column, table: TableSchema, target: Target) -> Text:
    """`column` has the target's name. Bytes stay in their text form."""
    found, kind = target.columns[column.name], column.data_type.kind
    texts, base = _spelled(values, column, table, found), found.base
    if base == "json":
        # What MySQL itself prints with 17 digits is a double already.
        digits = _MOST_DIGITS if column.native_type == "json" and is_native(column) else _SURE_DIGITS
        if not target.is_mariadb:
            _refuse_some(texts, _LONG_NUMBER % (digits - 1), _rounds_in_json, "MySQL's JSON would round a number in it")
        return texts
    if base in ("date", "datetime", "timestamp") and kind is Kind.INSTANT and is_native(column):
        texts = (
            pc.binary_slice(texts.view(pa.binary()), 0, -len("+00")).view(pa.string()) if _has_zone(texts) else texts
        )
    if is_native(column) and plain_type(column.native_type) == plain_type(found.full_type):
        return texts
    if base in HOLDS_BYTES:
        return _as_bytes(texts, kind, found)
    if base in _WHOLE:
        return _as_whole(texts, column, found)
    if base in ("decimal", "float", "double"):
        return _as_fraction(texts, column, found)
    if base in ("date", "datetime", "timestamp", "time"):
        return _as_time(texts, kind, found)
    return _as_words(texts, column, found)


def _spelled(values: Any, column: Column, table: TableSchema, found: TargetColumn) -> Text:
    kind = column.data_type.kind
    if kind is Kind.ARRAY and (found.base == "json" or column.dialect != POSTGRESQL):
        from seaway.values.json_write import to_json

        is_flat = column.data_type.items[0].kind not in NESTED
        return to_json(typed(values, column, table)) if is_flat else as_text(values)
    if kind is Kind.BOOLEAN:
        yes, no = ("true", "false") if found.base in (*column_kinds.TEXTS, "json") else ("1", "0")
        return pc.if_else(typed(values, column, table).cast(pa.bool_()), constant(yes), constant(no))
    return as_text(values)


def _has_zone(texts: Text) -> bool:
    return bool(pc.all(pc.ends_with(texts, "+00")).as_py())


def _as_bytes(texts: Text, kind: Kind, found: TargetColumn) -> Text:
    texts = texts if kind is Kind.BYTES else as_text(texts.cast(pa.binary()))
    if found.base == "binary":
        _refuse(texts, lengths(texts) != 2 + 2 * found.sizes[0], f"a {found.full_type} has one length")
    return texts


def _as_whole(texts: Text, column: Column, found: TargetColumn) -> Text:
    if column.dialect == POSTGRESQL and column.native_type.startswith("bit"):
        _require(texts, "0*[01]", f"a {found.full_type} would read its digits as a decimal number")
    if column.data_type.kind not in (*INTEGERS, Kind.BOOLEAN):
        texts = pc.replace_substring_regex(texts, r"^\s*([+-]?\d+)(?:\.0*)?\s*$", r"\1")
        _require(texts, r"[+-]?\d+", "it is not a whole number")
    if found.base in ("bit", "year"):
        _require(
            texts, r"\d+" if found.base == "bit" else r"0+|\d{4}", f"it is out of the range of a {found.full_type}"
        )
    if found.full_type == "bit(64)":  # The server refuses what a narrower one cannot hold.
        _refuse_some(texts, r"\d{20}", lambda text: int(text) >> 64 > 0, "it has more than 64 bits")
    return texts


def _as_fraction(texts: Text, column: Column, found: TargetColumn) -> Text:
    own, rounds = column.data_type, f"a {found.full_type} would round it"
    texts = pc.ascii_trim_whitespace(texts) if own.kind is Kind.TEXT else texts
    is_exact = own.kind in (*INTEGERS, Kind.BOOLEAN, Kind.DECIMAL) and not column.unbounded
    if own.kind is Kind.TEXT or any(letter in text_bytes(texts) for letter in (b"N", b"I")):
        _require(texts, _NUMBER, "MySQL holds only finite numbers")
    if len(found.sizes) == 2 and not (is_exact and own.scale <= found.sizes[1]):
        scale = found.sizes[1]
        _refuse_some(texts, rf"\.\d{{{scale}}}\d*[1-9]|[eE]", lambda text: _decimals(text) > scale, rounds)
        texts = pc.replace_substring_regex(texts, rf"(\.\d{{{scale}}})0+$", r"\1")
    if found.base != "decimal" and own.kind not in (*FLOATS, Kind.TEXT, Kind.INT32):
        _refuse_some(texts, _LONG_NUMBER % (_SURE_DIGITS - 1), _rounds, rounds)
    if found.base == "float" and own.kind is not Kind.FLOAT32:
        # A float holds a number if that is its exact value, or its shortest spelling.
        exact = texts.cast(pa.float64())
        near = exact.cast(pa.float32(), safe=False)
        spellings = (pc.not_equal(exact, spelling.cast(pa.float64())) for spelling in (near, near.cast(pa.string())))
        _refuse(texts, holds(pc.and_(*spellings)), rounds)
    return texts


def _as_time(texts: Text, kind: Kind, found: TargetColumn) -> Text:
    digits = found.sizes[0] if found.sizes else 0
    clock = rf":\d\d(:\d\d(\.\d{{0,{digits}}}0*)?)?"
    if kind in (Kind.INSTANT, Kind.TEXT):
        texts = pc.replace_substring_regex(texts, r"(:\d\d(?:\.\d*)?)(?:Z|\+00(?::?00)?)$", r"\1")
    shapes = {"date": _DATE + _MIDNIGHT, "time": rf"-?\d{{1,3}}{clock}"}
    shape = shapes.get(found.base, rf"{_DATE}([ T]\d\d?{clock})?")
    _require(texts, shape, f"a {found.full_type} cannot hold it exactly")
    if kind is not Kind.DATE and found.base == "date":
        return pc.replace_substring_regex(texts, "[ T].*", "")
    return pc.replace_substring_regex(texts, r"(\.\d{6})0+$", r"\1") if kind is Kind.TEXT else texts


def _as_words(texts: Text, column: Column, found: TargetColumn) -> Text:
    if found.base == "char" and column.native_type.startswith("character("):
        texts = pc.utf8_rtrim(texts, " ")
    elif found.base == "char":
        _refuse(texts, holds(pc.ends_with(texts, " ")), f"a {found.full_type} would drop the spaces at its end")
    if found.base in ("char", "varchar"):
        _refuse(texts, numbers(pc.utf8_length(texts)) > found.sizes[0], f"it is too long for a {found.full_type}")
    if found.base in column_kinds.LABELLED and not any("?" in label for label in found.labels):
        # The server would take a number for a label's place, and a label in another letter case for that label.
        known = {*found.labels, *[""] * (found.base == "set" or is_native(column))}
        _refuse_some(
            texts,
            "",
            lambda text: not known.issuperset(text.split(",") if found.base == "set" else [text]),
            f"the {found.base} has no such label",
        )
    return texts


def _decimals(text: str) -> int:
    _, digits, exponent = Decimal(text).as_tuple()
    spelled = "".join(map(str, digits))
    return -int(exponent) - (len(spelled) - len(spelled.rstrip("0"))) if any(digits) else 0


def _rounds(text: str) -> bool:
    return Decimal(text) not in (Decimal(repr(float(text))), Decimal(float(text)))


def _rounds_in_json(document: str) -> bool:
    found: list[str] = []

    def whole(text: str) -> None:
        found.extend([text] * (not -(2**63) <= Decimal(text) < 2**64))

    try:
        json.loads(document, parse_float=found.append, parse_int=whole)
    except (ValueError, RecursionError):
        return False  # The server refuses it.
    return any(map(_rounds, found))


def _require(texts: Text, pattern: str, reason: str) -> None:
    _refuse(texts, ~matches(texts, f"^(?:{pattern})$"), reason)


def _refuse_some(texts: Text, suspect: str, is_unfit: Callable[[str], bool], reason: str) -> None:
    """Only the distinct suspects are looked at one by one."""
    suspects = texts.filter(pc.match_substring_regex(texts, suspect)).unique().to_pylist()
    if (first := next(filter(is_unfit, suspects), None)) is not None:
        _refuse(texts, holds(pc.equal(texts, constant(first))), reason)


def _refuse(texts: Text, unfit: Mask, reason: str) -> None:
    if unfit.any() and len(rows := np.flatnonzero(unfit & valid(texts))):
        raise _Unfit(int(rows[0]), texts[rows[0]].as_py(), reason)
