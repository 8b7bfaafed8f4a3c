"""Builds a column from what the catalog or a statement says of it. Does no I/O."""

import json
import re
import struct
from collections.abc import Sequence
from typing import Any

from seaway.connectors.mysql.collations import modern_name
from seaway.model.datatypes import MAX_DECIMAL_DIGITS, Kind
from seaway.model.tables import Column

DIALECT = "mysql"

GEOMETRIES = (
    *("geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon"),
    *("geometrycollection", "geomcollection"),
)
BINARIES = ("binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob")
TEXTS = ("char", "varchar", "tinytext", "text", "mediumtext", "longtext")
LABELLED = ("enum", "set")

_SIGNED_AND_UNSIGNED = {
    "tinyint": (Kind.INT8, Kind.INT16),
    "smallint": (Kind.INT16, Kind.INT32),
    "mediumint": (Kind.INT32, Kind.INT32),
    "int": (Kind.INT32, Kind.INT64),
    "bigint": (Kind.INT64, "decimal(20,0)"),
}
INTEGERS = tuple(_SIGNED_AND_UNSIGNED)
_KINDS = {
    "year": Kind.INT16,
    "float": Kind.FLOAT32,
    "double": Kind.FLOAT64,
    "date": Kind.DATE,
    "datetime": Kind.TIMESTAMP,
    "timestamp": Kind.INSTANT,
    **dict.fromkeys((*BINARIES, *GEOMETRIES, "vector"), Kind.BYTES),
}
_QUOTED = re.compile(r"'((?:[^'\\]|''|\\.)*)'", re.DOTALL)
_UNESCAPED = {"0": "\0", "n": "\n", "r": "\r", "Z": "\x1a"}
_LABEL_ESCAPES = str.maketrans({"\\": "\\\\", "'": "''", "\0": "\\0", "\n": "\\n", "\r": "\\r"})


def base_type(native_type: str) -> str:
    """Such as `int`, for `int(11) unsigned`."""
    return re.split(r"[( ]", native_type, maxsplit=1)[0]


def sizes(native_type: str) -> list[int]:
    """The numbers in its brackets."""
    found = re.match(r"\w+\(([\d,]+)\)", native_type)
    return [int(number) for number in found[1].split(",")] if found else []


def details_of(described: Any) -> dict[str, Any]:
    """Of a column, a constraint or a table."""
    found: dict[str, Any] = json.loads(described.details or "{}")
    return found


def as_details(**details: Any) -> str:
    given = {name: value for name, value in details.items() if value is not None and value is not False and value != ""}
    return json.dumps(given, sort_keys=True, ensure_ascii=False) if given else ""


def unescaped(text: str) -> str:
    """The inside of a string as the catalog quotes it."""
    return re.sub(r"(?s)''|\\(.)", lambda m: _UNESCAPED.get(m[1], m[1]) if m[1] else "'", text)


def labels_in(column_type: str) -> tuple[str, ...]:
    return tuple(map(unescaped, _QUOTED.findall(column_type))) if base_type(column_type) in LABELLED else ()


def make_column(
    name: str,
    column_type: str,
    collation: str = "",
    nullable: bool = True,
    *,
    labels: Sequence[str] | None = None,  # In place of those in `column_type`, which may then be just `enum`.
    default: str | None = None,  # A constant, in its text form.
    default_expression: str = "",
    on_update: str = "",
    auto_increment: bool = False,
    invisible: bool = False,
    expression: str | None = None,
    stored: bool = False,
    srid: int | None = None,
    is_json: bool = False,  # MariaDB's JSON is LONGTEXT with a check.
    comment: str = "",
    unsure_labels: bool = False,  # A `?` in them may stand for a character that the catalog cannot show.
) -> Column:
    base, numbers = base_type(column_type), sizes(column_type)
    labels = labels_in(column_type) if labels is None else tuple(labels)
    if base in LABELLED:
        column_type = base + "(" + ",".join(f"'{label.translate(_LABEL_ESCAPES)}'" for label in labels) + ")"
    unbounded = base == "decimal" and numbers[0] > MAX_DECIMAL_DIGITS
    return Column(
        name=name,
        type=_spelling(base, numbers, "unsigned" in column_type),
        unbounded=unbounded,
        dialect=DIALECT,
        native_type=column_type,
        nullable=nullable,
        expression=expression,
        length=numbers[0] if base in ("char", "varchar", "binary", "varbinary") else 0,
        default=None if default is None else json.dumps(default),
        comment=comment,
        collation="" if collation == "binary" else modern_name(collation),
        labels=labels,
        details=as_details(
            default=_spelt_one_way(default_expression),
            on_update=_spelt_one_way(on_update),
            auto_increment=auto_increment,
            invisible=invisible,
            stored=stored and expression is not None,
            srid=srid,
            json=is_json,
            unsure_labels=unsure_labels,
        ),
    )


def text_form(native_type: str, value: str | bytes) -> str:
    """Of one value as the server prints it in UTC. A BIT is given as its number."""
    base = base_type(native_type)
    if isinstance(value, bytes):
        return "\\x" + value.hex() if _KINDS.get(base) is Kind.BYTES else value.decode()
    if base in (*INTEGERS, "year", "decimal"):
        return re.sub(r"^0+(?=\d)", "", value)
    if base in ("float", "double"):
        return _shortest(float(value), "f" if base == "float" else "d")
    return value + "+00" if base == "timestamp" else value


def _shortest(number: float, code: str) -> str:
    bits = struct.pack(code, number)
    for digits in range(1, 18):
        near = float(f"{struct.unpack(code, bits)[0]:.{digits}g}")
        if (code == "d" or abs(near) < 3.40282356e38) and struct.pack(code, near) == bits:
            break
    return repr(near).removesuffix(".0")


def _spelt_one_way(expression: str) -> str:
    now = re.fullmatch(r"(?i)current_timestamp(?:\(0?\)|(\(\d\)))?", expression)
    return f"CURRENT_TIMESTAMP{now[1] or ''}" if now else expression


def _spelling(base: str, numbers: list[int], unsigned: bool) -> str:
    if base in INTEGERS:
        return str(_SIGNED_AND_UNSIGNED[base][unsigned])
    if base == "bit":
        return "decimal(20,0)" if numbers[0] == 64 else str(Kind.INT64 if numbers[0] > 31 else Kind.INT32)
    if base == "decimal":
        precision, scale = numbers
        fits = precision <= MAX_DECIMAL_DIGITS
        return f"decimal({precision},{scale})" if fits else f"decimal({MAX_DECIMAL_DIGITS},{min(scale, 18)})"
    return str(_KINDS.get(base, Kind.TEXT))
