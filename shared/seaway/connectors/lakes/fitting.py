"""Brings a column's values to the type that a lake's table has for it, exactly or not at all."""

from typing import Any

import pyarrow as pa

from seaway.errors import BadValue
from seaway.model.datatypes import INTEGERS, DataType, Kind
from seaway.model.tables import Column, TableSchema
from seaway.rows.arrow_types import arrow_type
from seaway.rows.text_form import as_text
from seaway.rows.typed import typed
from seaway.values.columns import list_parts, lists, maps, matches, valid

_EXACT = {*INTEGERS, Kind.DECIMAL}
_WIDENINGS = {(Kind.FLOAT32, Kind.FLOAT64), (Kind.INSTANT, Kind.TIMESTAMP)}  # An instant is kept in UTC.
_WIDEST_DECIMAL = pa.decimal256(76, 38)


def can_fit(given: DataType, wanted: DataType) -> bool:
    """Whether any value may arrive unchanged. `fitted` still refuses one that is too large."""
    if given.kind is Kind.NULL or wanted.kind is Kind.TEXT or {given.kind, wanted.kind} <= _EXACT:
        return True
    if given.kind is wanted.kind and [n.lower() for n in given.names] == [n.lower() for n in wanted.names]:
        return all(can_fit(one, other) for one, other in zip(given.items, wanted.items, strict=True))
    return (given.kind, wanted.kind) in _WIDENINGS


def fitted(values: Any, given: Column, wanted: DataType, table: TableSchema, fix: str) -> Any:
    """Takes either form of the column."""
    if values.null_count == len(values):
        return pa.nulls(len(values), arrow_type(wanted))
    if wanted.kind is Kind.TEXT:
        return as_text(values)
    try:
        if given.unbounded and values.type == pa.string():
            return _exact(values, wanted)
        return _cast(typed(values, given, table), wanted)
    except BadValue as error:
        raise BadValue(error.cause, fix) from None
    except pa.ArrowInvalid:
        if len(values) == 1:
            shown = as_text(values)[0].as_py()[:200]
            raise BadValue(
                f"{table.full_name}.{given.name} holds {shown!r}, which a {wanted} cannot hold.", fix
            ) from None
        for half in (values[: len(values) // 2], values[len(values) // 2 :]):
            fitted(half, given, wanted, table, fix)
        raise


def _exact(texts: Any, wanted: DataType) -> Any:
    """Arrow's cast wraps a number around that has too many digits."""
    if matches(texts, r"\d{39}|[a-zA-Z]").any():
        raise pa.ArrowInvalid
    return texts.cast(_WIDEST_DECIMAL).cast(arrow_type(wanted))


def _cast(values: Any, wanted: DataType) -> Any:
    arrow = arrow_type(wanted)
    if values.type == arrow or values.type == pa.null():
        return values.cast(arrow)
    if wanted.kind is Kind.TEXT:
        return as_text(values)
    if wanted.kind is Kind.DECIMAL and pa.types.is_integer(values.type):
        return values.cast(_WIDEST_DECIMAL).cast(arrow)
    if not wanted.items:
        return values.cast(arrow)
    return _rebuilt(values, arrow, [lambda part, item=item: _cast(part, item) for item in wanted.items])


def _rebuilt(values: Any, arrow: Any, converters: list[Any]) -> Any:
    """A nested array of the type `arrow`, with a converter for each of its parts."""
    if pa.types.is_struct(arrow):
        parts = [convert(part) for convert, part in zip(converters, values.flatten(), strict=True)]
        return pa.StructArray.from_arrays(parts, fields=list(arrow), mask=values.is_null())
    offsets, items = list_parts(values)
    if pa.types.is_map(arrow):
        keys, found = (convert(items.field(place)) for place, convert in enumerate(converters))
        return maps(offsets, keys, found, valid(values))
    return lists(offsets, converters[0](items), valid(values))
