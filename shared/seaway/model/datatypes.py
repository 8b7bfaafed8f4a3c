"""The types of values, spelt as in a job's `schema` block."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from seaway.errors import BadInput, did_you_mean

MAX_DECIMAL_DIGITS = 38  # What Spark and most other readers can hold.
_MAX_DEPTH = 32


class Kind(StrEnum):
    """TEXT is the lossless fallback for every other type. Times and timestamps count microseconds."""

    NULL = "null"
    BOOLEAN = "boolean"
    INT8 = "tinyint"
    INT16 = "smallint"
    INT32 = "int"
    INT64 = "bigint"
    FLOAT32 = "float"
    FLOAT64 = "double"
    DECIMAL = "decimal"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    INSTANT = "timestamp_tz"
    BYTES = "bytes"
    TEXT = "string"
    ARRAY = "array"
    MAP = "map"
    ROW = "row"


INTEGERS = (Kind.INT8, Kind.INT16, Kind.INT32, Kind.INT64)
FLOATS = (Kind.FLOAT32, Kind.FLOAT64)
NESTED = (Kind.ARRAY, Kind.MAP, Kind.ROW)


@dataclass(frozen=True)
class DataType:
    kind: Kind
    precision: int = 0
    scale: int = 0
    items: tuple["DataType", ...] = ()  # An array's element, a map's key and value, or a row's fields.
    names: tuple[str, ...] = ()  # Of a row's fields.

    def __str__(self) -> str:
        """`parse_type` reads this back."""
        if self.kind is Kind.DECIMAL:
            return f"decimal({self.precision},{self.scale})"
        if self.kind is Kind.ROW:
            fields = (f"{_quoted(name)}={item}" for name, item in zip(self.names, self.items, strict=True))
            return "{" + ",".join(fields) + "}"
        return f"{self.kind}<{','.join(map(str, self.items))}>" if self.items else str(self.kind)


_ALIASES = {
    "byte": "tinyint",
    "short": "smallint",
    "long": "bigint",
    "binary_vector": "bytes",
    "float16_vector": "bytes",
    "bfloat16_vector": "bytes",
    "float_vector": "array<float>",
    "sparse_float_vector": "map<int,float>",
}
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[<>(){},=:]|[^\s<>(){},=:"]+', re.DOTALL)
_SPELLING = "Write types such as int, decimal(10, 2), array<string>, map<string, int> or {a = int}."


def parse_type(spelling: object) -> DataType:
    """From a type's name, or from a mapping of a row's fields."""
    if isinstance(spelling, Mapping):
        return DataType(Kind.ROW, items=tuple(map(parse_type, spelling.values())), names=tuple(spelling))
    return _parse_text(str(spelling), 0)


@functools.lru_cache(maxsize=4096)
def _parse_text(text: str, depth: int) -> DataType:
    tokens = _TOKEN.findall(text)[::-1]
    try:
        found = _read_type(tokens, depth)
        if not tokens:
            return found
    except (IndexError, ValueError):
        pass
    raise BadInput(f"The type {text[:200]!r} is malformed.", _SPELLING)


def _read_type(tokens: list[str], depth: int) -> DataType:
    if depth > _MAX_DEPTH:
        raise BadInput(f"A type is nested deeper than {_MAX_DEPTH} levels.", "Flatten it.")
    token = tokens.pop()
    name = token.lower()
    if token.startswith('"') or name in _ALIASES:
        return _parse_text(_ALIASES.get(name) or _unquoted(token), depth + 1)
    if token == "{":
        return _read_row(tokens, depth)
    known = [kind.value for kind in Kind if kind is not Kind.ROW]
    if name not in known:
        raise BadInput(f"There is no type {token[:80]!r}.", did_you_mean(name, [*known, *_ALIASES]) + _SPELLING)
    kind = Kind(name)
    if kind is Kind.DECIMAL:
        precision, scale = int(_after(tokens, "(").pop()), int(_after(tokens, ",").pop())
        _after(tokens, ")")
        if not (0 <= scale <= precision <= MAX_DECIMAL_DIGITS and precision):
            raise BadInput(f"decimal({precision}, {scale}) is not possible.", "Use up to 38 digits, or string.")
        return DataType(kind, precision, scale)
    if kind in NESTED:
        items = tuple(_read_type(_after(tokens, mark), depth + 1) for mark in ("<," if kind is Kind.MAP else "<"))
        _after(tokens, ">")
        return DataType(kind, items=items)
    return DataType(kind)


def _read_row(tokens: list[str], depth: int) -> DataType:
    fields = {}
    while (name := tokens.pop()) != "}":
        if name != ",":
            if tokens[-1] in ("=", ":"):
                tokens.pop()
            fields[_unquoted(name)] = _read_type(tokens, depth + 1)
    return DataType(Kind.ROW, items=tuple(fields.values()), names=tuple(fields))


def _after(tokens: list[str], mark: str) -> list[str]:
    if tokens.pop() != mark:
        raise ValueError(mark)
    return tokens


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"\w+", name) else '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'


def _unquoted(token: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", token[1:-1]) if token.startswith('"') else token
