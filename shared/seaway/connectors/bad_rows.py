"""Finds the row that a write fails on, and names it by its key."""

from collections.abc import Callable, Mapping
from typing import Any

from seaway.errors import BadValue

_SHOWN_CHARACTERS = 200


def first_failing(count: int, attempt: Callable[[int, int], object]) -> tuple[int, BadValue] | None:
    """`attempt` takes the rows from a start to a stop, all or none, in their order. None if no row fails alone."""
    start, stop = 0, count
    while start < stop:
        middle = (start + stop + 1) // 2
        try:
            attempt(start, middle)
        except BadValue as error:
            if middle - start == 1:
                return start, error
            stop = middle
        else:
            start = middle
    return None


def shown(value: str | None) -> str:
    return "NULL" if value is None else repr(value[:_SHOWN_CHARACTERS]) + "..." * (len(value) > _SHOWN_CHARACTERS)


def with_key(error: BadValue, key: Mapping[str, Any], row: int) -> BadValue:
    """`key` has the values of each of its columns, and is empty for a keyless table."""
    from seaway.rows.text_form import as_text

    parts = ", ".join(f"{name} = {shown(as_text(values.slice(row, 1))[0].as_py())}" for name, values in key.items())
    return BadValue(f"{error.cause} The row's key is {parts}." if key else error.cause, error.fix)
