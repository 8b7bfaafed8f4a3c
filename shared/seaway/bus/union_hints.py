"""Names the branch of each optional record for fastavro, which would otherwise validate all that lies below it."""

import functools
import types
import typing
from collections.abc import Callable
from typing import Any

from seaway.model.base import Record

Hinter = Callable[[Any], Any]


def hinter(annotation: Any) -> Hinter | None:
    """For a dumped value of this type, which it may change. None if there is nothing to name in it."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return _of_optional(next(argument for argument in arguments if argument is not type(None)))
    if origin is tuple:
        each = hinter(arguments[0])
        return each and (lambda values: [each(value) for value in values])
    if origin is dict:
        every = hinter(arguments[1])
        return every and (lambda values: {key: every(value) for key, value in values.items()})
    return _of_record(annotation) if issubclass(annotation, Record) else None


def _of_optional(annotation: Any) -> Hinter | None:
    if origin := typing.get_origin(annotation):
        branch = "array" if origin is tuple else "map"
    elif issubclass(annotation, Record):
        branch = f"seaway.{annotation.__name__}"
    else:
        return None
    inner = hinter(annotation)
    return lambda value: None if value is None else (branch, inner(value) if inner else value)


@functools.cache
def _of_record(record: Any) -> Hinter | None:
    fields = {name: found for name, info in record.model_fields.items() if (found := hinter(info.annotation))}

    def hint(values: dict[str, Any]) -> dict[str, Any]:
        for name, field_hinter in fields.items():
            values[name] = field_hinter(values[name])
        return values

    return hint if fields else None
