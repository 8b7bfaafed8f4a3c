"""PostgreSQL's text formats for COPY and arrays, written a column at a time."""

from collections.abc import Sequence

import pyarrow.compute as pc

from seaway.changes.arrays import Text, text_bytes
from seaway.rows.text_form import constant

_COPY_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_ARRAY_ESCAPES = {"\\": "\\\\", '"': '\\"', "'": "''"}
_NEED_NO_QUOTES = b"0123456789abcdeft+-.: "

_COMMA = constant(",")
_NULL_IN_COPY, _NULL_IN_ARRAY = constant("\\N"), constant("NULL,")
_NOTHING, _TAB, _NEWLINE, _QUOTE, _QUOTE_AND_COMMA = map(constant, ("", "\t", "\n", '"', '",'))


def copy_text(columns: Sequence[Text]) -> bytes:
    fields = [pc.coalesce(_escaped(column, _COPY_ESCAPES), _NULL_IN_COPY) for column in columns]
    fields[-1] = pc.binary_join_element_wise(fields[-1], _NEWLINE, _NOTHING)
    return text_bytes(pc.binary_join_element_wise(*fields, _TAB))


def array_literal(column: Text) -> bytes:
    """A quoted SQL literal for a `text[]`."""
    if len(column) == 1 and column.null_count == 0:  # Usual among many quiet tables, and far quicker.
        value = text_bytes(column)
        for old, new in _ARRAY_ESCAPES.items():
            value = value.replace(old.encode(), new.encode())
        return b"'{\"" + value + b"\"}'"
    quoted = pc.binary_join_element_wise(_QUOTE, _escaped(column, _ARRAY_ESCAPES), _QUOTE_AND_COMMA, _NOTHING)
    return b"'{" + text_bytes(pc.coalesce(quoted, _NULL_IN_ARRAY))[:-1] + b"}'"


def bare_array_literal(column: Text) -> bytes:
    """For an array of numbers, times or the like. The server reads items faster if they need no quotes."""
    if len(column) < 2 or text_bytes(column).translate(None, _NEED_NO_QUOTES):
        return array_literal(column)
    items = pc.binary_join_element_wise(column, _COMMA, _NOTHING)
    return b"'{" + text_bytes(pc.coalesce(items, _NULL_IN_ARRAY))[:-1] + b"}'"


def _escaped(column: Text, escapes: dict[str, str]) -> Text:
    contents = text_bytes(column)
    for old, new in escapes.items():
        if old.encode() in contents:
            column = pc.replace_substring(column, old, new)
    return column
