"""Brings an option's value into the shape that its annotation asks for, as SeaTunnel does."""

import json
import types
from collections.abc import Mapping, Sequence
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

_LISTS = (tuple, list, set, frozenset, Sequence)


def coerce(value: Any, annotation: Any) -> Any:
    """What does not fit is returned as it is, for pydantic to refuse."""
    wanted = bare(annotation)
    origin, arguments = get_origin(wanted) or wanted, get_args(wanted)
    if value is None:
        return None
    if wanted is str:
        return as_string(value)
    if wanted in (int, float) and isinstance(value, bool):
        return as_string(value)  # pydantic would take it for 0 or 1.
    if wanted is bool and isinstance(value, str):
        return value.strip()
    if origin is Literal or _is_a(origin, Enum):
        choices = arguments or [member.value for member in origin]
        return next((c for c in choices if as_string(c).lower() == str(as_string(value)).strip().lower()), value)
    if origin in _LISTS and (len(arguments) < 2 or arguments[1] is ...):
        items = as_list(value)
        return [coerce(item, arguments[0]) for item in items] if arguments and isinstance(items, list) else items
    if origin in (dict, Mapping) or _is_a(origin, BaseModel):
        block = _from_json(value, dict)
        if arguments and isinstance(block, dict):
            return {name: coerce(item, arguments[1]) for name, item in block.items()}
        return block
    return value


def bare(annotation: Any) -> Any:
    """Without `Annotated` and `| None`."""
    if get_origin(annotation) is Annotated:
        return bare(get_args(annotation)[0])
    if get_origin(annotation) in (Union, types.UnionType):
        choices = [choice for choice in get_args(annotation) if choice is not types.NoneType]
        return bare(choices[0]) if len(choices) == 1 else annotation
    return annotation


def as_string(value: Any) -> Any:
    if isinstance(value, bool | int | float | list | dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return value


def as_list(value: Any) -> Any:
    value = _from_json(value, list)
    if isinstance(value, str):
        text = value.strip()
        if text.startswith("[") and text.find("]") == len(text) - 1:  # As in `-i names=[a,b]`.
            text = text[1:-1]
        return [item.strip() for item in text.split(",") if item.strip()]
    return [value] if isinstance(value, bool | int | float | dict) else value


def exact_number(text: str) -> int | float | str:
    """Stays text where a number would lose digits on its way through JSON. Every reader of numbers takes text."""
    if len(text) > 100:
        return text
    if text.lstrip("-").isdigit():
        return int(text) if str(int(text)) == text else text
    try:
        return float(text) if Decimal(repr(float(text))) == Decimal(text) else text
    except ArithmeticError:
        return text


def _from_json(value: Any, shape: type) -> Any:
    if not isinstance(value, str):
        return value
    try:
        found = json.loads(value, parse_float=exact_number, parse_int=exact_number)
    except (ValueError, RecursionError):
        return value
    return found if isinstance(found, shape) else value


def _is_a(annotation: Any, base: type) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, base)
