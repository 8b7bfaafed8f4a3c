"""The text that a column gets from a literal, or from no default at all. None wherever the server might adjust it."""

import re
from decimal import Decimal

from seaway.connectors.mysql.collations import charset_of
from seaway.connectors.mysql.column_kinds import BINARIES, LABELLED, TEXTS, text_form
from seaway.connectors.mysql.ddl.native_types import INTEGER_BITS, NativeType
from seaway.connectors.mysql.ddl.retyping import has_distinct_labels
from seaway.connectors.mysql.ddl.tokens import Sort, Token

_NUMBER = re.compile(r"[-+]?(?=\.?\d)(\d*)(?:\.(\d*))?", re.ASCII)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d:\d\d)(?:\.(\d+))?)?", re.ASCII)
_TIME = re.compile(r"((?:-(?!00:00:00))?[1-7]?\d\d:[0-5]\d:[0-5]\d)(?:\.(\d+))?", re.ASCII)
_ZEROS = {
    **dict.fromkeys((*INTEGER_BITS, "decimal", "float", "double", "bit", "year"), "0"),
    **dict.fromkeys(("date", "datetime", "timestamp"), "0000-00-00"),
    **dict.fromkeys((*TEXTS, *BINARIES, "set"), ""),
    "time": "00:00:00",
}
_NIL_ADDRESSES = {"uuid": "00000000-0000-0000-0000-000000000000", "inet4": "0.0.0.0", "inet6": "::"}


def implicit_text(kind: NativeType) -> str | None:
    """What old rows get in a NOT NULL column without a default."""
    if kind.base == "enum":
        return kind.labels[0]
    if kind.base not in _ZEROS:
        return _NIL_ADDRESSES.get(kind.base)
    return literal_text(Token(Sort.NUMBER if _ZEROS[kind.base] == "0" else Sort.STRING, _ZEROS[kind.base]), kind, "")


def literal_text(literal: Token, kind: NativeType, collation: str) -> str | None:
    sort, text = literal.sort, literal.text
    if kind.base == "bit":
        base = {Sort.BITS: 2, Sort.HEX: 16, Sort.NUMBER: 10}.get(sort)
        return str(int(text, base)) if base and (text.isdigit() or (base == 16 and text)) else None
    if kind.base in BINARIES:
        return _bytes(literal, kind)
    if sort is Sort.BITS and kind.base in INTEGER_BITS and text:
        return _number(str(int(text, 2)), kind)
    if sort not in (Sort.STRING, Sort.NUMBER):
        return None
    if kind.base in (*INTEGER_BITS, "decimal", "float", "double"):
        return _number(text, kind)
    if kind.base == "year":
        return text if re.fullmatch("(19|20|21)[0-9][0-9]", text) or (sort, text) == (Sort.NUMBER, "0") else None
    if kind.base in TEXTS:
        is_as_written = sort is Sort.STRING or re.fullmatch("0|-?[1-9][0-9]*", text)
        if is_as_written and can_hold(collation, text) and (not kind.sizes or len(text) <= kind.size):
            return text.rstrip(" ") if kind.base == "char" else text
    if sort is Sort.STRING:
        return _labels(text, kind) if kind.base in LABELLED else _moment(text, kind)
    return None


def can_hold(collation: str, text: str) -> bool:
    charset = charset_of(collation)
    if charset == "swe7":  # It has letters in the place of some signs.
        return not text
    highest = {"utf8mb4": "\U0010ffff", "utf8mb3": "\uffff"}.get(charset, "\x7f")
    return all(c <= highest or (charset == "latin1" and "\xa0" <= c <= "\xff") for c in text)


def _bytes(literal: Token, kind: NativeType) -> str | None:
    if literal.sort is Sort.STRING and literal.text.isascii():
        digits = literal.text.encode().hex()
    elif literal.sort is Sort.HEX:
        digits = "0" * (len(literal.text) % 2) + literal.text.lower()
    else:
        return None
    return "\\x" + (digits.ljust(2 * kind.size, "0") if kind.base == "binary" else digits)


def _number(text: str, kind: NativeType) -> str | None:
    if not (match := _NUMBER.fullmatch(text)):
        return None
    whole, fraction = int(match[1] or 0), (match[2] or "").rstrip("0")
    sign = "-" if text.startswith("-") else ""
    is_float = kind.base in ("float", "double")
    if (sign and not (whole or fraction)) or (len(fraction) > kind.scale and (kind.sizes or not is_float)):
        return None
    if is_float:
        # With a scale, the server rounds in binary, by steps of its own.
        return None if kind.sizes and Decimal(text) != Decimal(float(text)) else text_form(kind.base, text)
    return f"{sign}{whole}{_fraction(fraction, kind.scale)}"


def _labels(text: str, kind: NativeType) -> str | None:
    chosen = {text} if kind.base == "enum" else set(text.split(",") if text else ())
    if not chosen <= set(kind.labels) or not has_distinct_labels(kind):
        return None
    return ",".join(label for label in kind.labels if label in chosen)


def _moment(text: str, kind: NativeType) -> str | None:
    match = (_TIME if kind.base == "time" else _MOMENT).fullmatch(text)
    if not match or len(fraction := (match.groups()[-1] or "").rstrip("0")) > kind.size:
        return None
    if kind.base == "time":
        return match[1] + _fraction(fraction, kind.size)
    if kind.base == "date":
        return None if match[2] else match[1]
    moment = f"{match[1]} {match[2] or '00:00:00'}{_fraction(fraction, kind.size)}"
    if kind.base == "timestamp":  # Any other moment depends on the session's time zone.
        return None if text.strip("0-:. ") else f"{moment}+00"
    return moment if kind.base == "datetime" else None


def _fraction(digits: str, count: int) -> str:
    return "." + digits.ljust(count, "0") if count else ""
