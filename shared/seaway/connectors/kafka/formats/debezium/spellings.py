"""Single values of rare types, from their text form to Debezium's JSON. A value that has none raises ValueError."""

import base64
import json
import re
import struct
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from seaway.values.clock import DAY_US

UNAVAILABLE = "__debezium_unavailable_value"
UNAVAILABLE_BYTES = base64.b64encode(UNAVAILABLE.encode()).decode()
EXACT = Context(prec=200_000)
_UNITS_US = {"year": Fraction(1461, 4) * DAY_US, "mon": Fraction(1461, 48) * DAY_US, "day": Fraction(DAY_US)}
_QUOTED = r'"((?:[^"\\]|\\.)*)"'


def _struct(name: str, doc: str, *fields: tuple[str, str, bool], version: int = 1) -> dict[str, Any]:
    listed = [{"type": kind, "optional": optional, "field": field} for field, kind, optional in fields]
    return {"type": "struct", "fields": listed, "name": f"io.debezium.data.{name}", "version": version, "doc": doc}


VARIABLE_DECIMAL = _struct(
    "VariableScaleDecimal", "Variable scaled decimal", ("scale", "int32", False), ("value", "bytes", False)
)
_SRID = ("srid", "int32", True)
POINT = _struct(
    "geometry.Point", "Geometry (POINT)", ("x", "double", False), ("y", "double", False), ("wkb", "bytes", True), _SRID
)
GEOMETRY = _struct(
    "geometry.Geometry", "Geometry", ("wkb", "bytes", False), _SRID, ("extensions", "map", True), version=2
)
GEOMETRY["fields"][-1] |= {side: {"type": "string", "optional": False} for side in ("keys", "values")}


def unscaled(text: str, scale: int) -> str:
    number = int(Decimal(text).scaleb(scale, EXACT))
    return f'"{_base64(number.to_bytes(((number if number >= 0 else ~number).bit_length() + 8) // 8, signed=True))}"'


def variable_decimal(text: str) -> str:
    exponent = Decimal(text).normalize(EXACT).as_tuple().exponent
    if not isinstance(exponent, int):
        raise ValueError(text)
    return f'{{"scale":{max(-exponent, 0)},"value":{unscaled(text, max(-exponent, 0))}}}'


def money(text: str) -> str:
    return unscaled("-" * bool(re.search(r"[-(]", text)) + re.sub(r"\D", "", text), 0)


def bits(number: int, width: int) -> str:
    return f'"{_base64(number.to_bytes(width or (number.bit_length() + 7) // 8, "little"))}"'


def duration_us(text: str) -> int:
    hours, minutes, seconds = [*text.lstrip("+-").split(":"), "0", "0"][:3]
    return (-1 if text.startswith("-") else 1) * int((int(hours) * 3600 + int(minutes) * 60 + Decimal(seconds)) * 10**6)


def duration_text(micros: int) -> str:
    seconds, fraction = divmod(abs(micros), 10**6)
    whole = f"{'-' * (micros < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return whole + f".{fraction:06}".rstrip(".0")


def interval(text: str) -> str:
    """A month is a twelfth of 365.25 days."""
    if "infinity" in text:
        raise ValueError(text)
    days = sum(int(count) * _UNITS_US[unit] for count, unit in re.findall(r"([+-]?\d+) (year|mon|day)", text))
    return str(int(days) + sum(map(duration_us, re.findall(r"[+-]?\d+:\S+", text))))


def zoned_time(text: str) -> str:
    local, offset = re.split("(?=[+-])", text)
    return f'"{duration_text((duration_us(local) - duration_us(offset)) % DAY_US)}Z"'


def hstore(text: str) -> str:
    pairs = re.finditer(rf"(?s){_QUOTED}=>(?:{_QUOTED}|NULL)", text)
    found = {_unescaped(pair[1]): pair[2] and _unescaped(pair[2]) for pair in pairs}
    return json.dumps(_compact(found))


def point(text: str) -> str:
    x, y = map(float, text.strip("()").split(","))
    return _compact({"x": x, "y": y, "wkb": _base64(struct.pack("<BIdd", 1, 1, x, y)), "srid": None})


def stored_point(text: str) -> str:
    """MySQL's: four bytes of SRID, then WKB."""
    x, y = struct.unpack("<dd", bytes.fromhex(text[2:])[9:])
    return _compact({"x": x, "y": y} | _shape(text))


def geometry(text: str) -> str:
    return _compact(_shape(text) | {"extensions": None})


def _shape(text: str) -> dict[str, Any]:
    stored = bytes.fromhex(text[2:])
    return {"wkb": _base64(stored[4:]), "srid": int.from_bytes(stored[:4], "little") or None}


def _unescaped(text: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", text)


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
