"""Checks a column's values against Assert's rules."""

from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import distinct_codes, numpy_mask, take
from seaway.connectors.assertion.options import FieldRule, ValueRule
from seaway.model.datatypes import FLOATS, INTEGERS, NESTED, DataType, Kind, parse_type
from seaway.rows.arrow_types import arrow_type


def broken_rule(field: FieldRule, values: Any, data_type: DataType) -> str | None:
    """Says how the first rule is broken, if any is."""
    present = values.drop_null() if values.null_count < len(values) else values[:0]
    if field.type is not None and len(present) and not _has_type(present, data_type, parse_type(field.type)):
        return f"is of type {data_type}, but field_type is {parse_type(field.type)}"
    for rule in field.rules:
        if rule.type and len(values) and not (passes := _passes(rule, values, data_type)).all():
            bound = "" if rule.bound is None else f" {rule.bound:.15g}"
            return f"holds {_shown(values, int(passes.argmin()))}, which breaks {rule.type}{bound}"
        if rule.equals is not None and len(present) and (row := _first_unequal(present, data_type, rule.equals)) >= 0:
            return f"holds {_shown(present, row)}, but equals_to is {str(rule.equals)[:200]}"
    return None


def _has_type(values: Any, found: DataType, expected: DataType) -> bool:
    if not _same_shape(found, expected):
        return False
    if found.kind is Kind.DECIMAL and found.precision > expected.precision:  # A value has only the digits it needs.
        try:
            values.cast(arrow_type(expected))
        except pa.ArrowInvalid:
            return False
    return True


def _same_shape(found: DataType, expected: DataType) -> bool:
    # SeaTunnel reads a database's instants as timestamps.
    same_kind = found.kind is expected.kind or (found.kind, expected.kind) == (Kind.INSTANT, Kind.TIMESTAMP)
    same_size = (found.scale, len(found.items)) == (expected.scale, len(expected.items))
    return same_kind and same_size and all(map(_same_shape, found.items, expected.items))


def _passes(rule: ValueRule, values: Any, data_type: DataType) -> Any:
    if rule.type in ("NULL", "NOT_NULL"):
        return numpy_mask(values.is_valid()) == (rule.type == "NOT_NULL")
    measures = _numbers(values, data_type) if rule.type in ("MIN", "MAX") else _lengths(values, data_type)
    return measures >= rule.bound if rule.type in ("MIN", "MIN_LENGTH") else measures <= rule.bound


def _numbers(values: Any, data_type: DataType) -> Any:
    """NaN, which meets no bound, for a null and for what is not a number."""
    if data_type.kind is Kind.DECIMAL:
        values = values.cast(pa.string())  # Arrow's own cast may miss the nearest double.
    elif data_type.kind not in (*INTEGERS, *FLOATS):
        return np.full(len(values), np.nan)
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _lengths(values: Any, data_type: DataType) -> Any:
    """As Java counts them: a character beyond U+FFFF is two."""
    from seaway.values.java_text import java_text

    texts = values if data_type.kind is Kind.TEXT else java_text(values)
    lengths = pc.add(pc.utf8_length(texts), pc.count_substring_regex(texts, r"[\x{10000}-\x{10FFFF}]"))
    return np.nan_to_num(lengths.to_numpy(zero_copy_only=False))


def _first_unequal(values: Any, data_type: DataType, expected: Any) -> int:
    """Or -1. Only distinct values are compared, and the first that differs ends it."""
    from seaway.values.errors import Misfit
    from seaway.values.json_read import from_python
    from seaway.values.json_write import to_json

    try:
        wanted = from_python([expected], data_type)
    except Misfit:
        return 0
    if data_type.kind is Kind.DECIMAL and wanted[0].as_py() != Decimal(str(expected).strip()):
        return 0  # It was rounded to the column's scale.
    codes = distinct_codes(to_json(values) if data_type.kind in NESTED else values)
    form = _comparable(wanted[0].as_py(), data_type)
    for row in np.unique(codes, return_index=True)[1]:
        if _comparable(values[int(row)].as_py(), data_type) != form:
            return int(row)
    return -1


def _comparable(value: Any, data_type: DataType) -> Any:
    """A map's order does not count, and NaN equals itself."""
    if value is None:
        return None
    match data_type.kind:
        case Kind.ARRAY:
            return tuple(_comparable(item, data_type.items[0]) for item in value)
        case Kind.MAP:
            return frozenset(tuple(map(_comparable, entry, data_type.items)) for entry in value)
        case Kind.ROW:
            return tuple(map(_comparable, value.values(), data_type.items))
    return repr(value + 0.0) if data_type.kind in FLOATS else value


def _shown(values: Any, row: int) -> str:
    from seaway.values.json_write import to_json

    return str(to_json(take(values, np.array([row])))[0].as_py() or "null")[:200]
