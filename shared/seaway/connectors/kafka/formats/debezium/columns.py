"""Each column's schema in Kafka Connect, and its values as JSON, by Debezium's default modes."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Text
from seaway.connectors.kafka.formats.debezium import spellings
from seaway.errors import BadValue
from seaway.model.datatypes import INTEGERS, Kind
from seaway.model.tables import Column, TableSchema
from seaway.rows.text_form import array_items, as_text
from seaway.rows.typed import typed
from seaway.values.base64_text import to_base64
from seaway.values.clock import padded
from seaway.values.columns import (
    choose,
    constant,
    from_numbers,
    holds,
    joined,
    list_parts,
    lists,
    matches,
    numbers,
    only,
    pc,
    slices,
    valid,
)
from seaway.values.json_write import quoted, to_json

_CONNECT_TYPES = dict(zip(INTEGERS, ("int8", "int16", "int32", "int64"), strict=True))
_CONNECT_TYPES |= {Kind.BOOLEAN: "boolean", Kind.FLOAT32: "float", Kind.FLOAT64: "double", Kind.BYTES: "bytes"}
_NAMED_TEXTS = {"uuid": "Uuid", "json": "Json", "jsonb": "Json", "xml": "Xml", "ltree": "Ltree", "hstore": "Json"}
_ENDS = {1000: ("9223372036825200000", "-9223372036832400000"), 1: (str(2**63 - 1), str(-(2**63)))}
_INVALID_DATE = r"^0000|^\d+-00|^\d+-\d+-00"


@dataclass(frozen=True)
class Encoding:
    schema: dict[str, Any]
    encode: Callable[[Any], Text]  # From either form of a column. Null stays null.

    @property
    def zero(self) -> str:
        """What stands for a required value that the log does not have."""
        name = self.schema.get("name", "").rpartition(".")[2]
        by_name = {"Decimal": '"AA=="', "ZonedTimestamp": '"1970-01-01T00:00:00Z"', "ZonedTime": '"00:00:00Z"'}
        by_name |= {"VariableScaleDecimal": '{"scale":0,"value":"AA=="}', "Point": spellings.point("(0,0)")}
        by_type = {"string": '""', "bytes": '""', "boolean": "false", "array": "[]", "struct": '{"wkb":""}'}
        return by_name.get(name) or by_type.get(self.schema["type"], "0")


def encoding_of(column: Column, table: TableSchema) -> Encoding:
    own = {"postgresql": _of_postgres, "mysql": _of_mysql}.get(column.dialect)
    return (own and column.native_type and own(column, table)) or _of_kind(column, table)


def is_from_mysql(table: TableSchema) -> bool:
    return any(column.dialect == "mysql" for column in table.columns)


def _of_kind(column: Column, table: TableSchema, digits: int = 6) -> Encoding:
    data_type, tick = column.data_type, 1000 if digits <= 3 else 1
    kind, micro = data_type.kind, "Micro" * (tick == 1)

    def own(values: Any) -> Any:
        return typed(values, column, table)

    if kind in INTEGERS:
        return Encoding({"type": _CONNECT_TYPES[kind]}, as_text)
    if kind in _CONNECT_TYPES:
        return Encoding({"type": _CONNECT_TYPES[kind]}, lambda values: to_json(own(values)))
    if kind is Kind.DECIMAL and column.unbounded:
        return _each(spellings.VARIABLE_DECIMAL, spellings.variable_decimal, column, table)
    if kind is Kind.DECIMAL:
        return Encoding(_decimal(data_type.scale, data_type.precision), lambda values: _unscaled(own(values)))
    if kind is Kind.DATE:
        return Encoding(_named("int32", "time.Date"), lambda values: _ticks(own(values), 1))
    if kind is Kind.TIME:
        schema = _named("int64" if micro else "int32", f"time.{micro}Time")
        return Encoding(schema, lambda values: _ticks(own(values), tick))
    if kind is Kind.TIMESTAMP:
        encode = _with_ends(lambda values: _ticks(own(values), tick), *_ENDS[tick])
        return Encoding(_named("int64", f"time.{micro}Timestamp"), encode)
    if kind is Kind.INSTANT:
        encode = _with_ends(lambda values: _zoned(own(values), digits), '"infinity"', '"-infinity"')
        return Encoding(_named("string", "time.ZonedTimestamp"), encode)
    if kind is Kind.ARRAY and data_type.items[0].kind not in (Kind.ARRAY, Kind.MAP, Kind.ROW):
        return _array(_of_kind(column.but(type=str(data_type.items[0])), table), column, table)
    return _text(_named("string", "data.Json") if data_type.items else {"type": "string"})


def _of_postgres(column: Column, table: TableSchema) -> Encoding | None:
    from seaway.connectors.postgres.descriptions import column_of
    from seaway.connectors.postgres.details import ColumnDetails

    def as_type(native_type: str) -> Encoding:
        plain = column_of(native_type, "", True, 1).but(name=column.name, labels=column.labels, details=column.details)
        return encoding_of(plain, table)

    native = column.native_type
    base, sizes = _parts(native)
    if native.endswith("[]"):
        return _array(as_type(native.removesuffix("[]")), column, table)
    for own in ColumnDetails.of(column.details).types:
        if native.replace('"', "") in (own.name, f"{own.namespace}.{own.name}"):
            if own.kind == "domain":
                return as_type(re.sub(r"(?s)^AS | (COLLATE|DEFAULT|NOT NULL).*", "", own.definition))
            if own.kind == "enum":
                return _text(_named("string", "data.Enum", allowed=",".join(own.labels)))
    if base == "numeric" and sizes and column.unbounded:
        return _wide_decimal(sizes, column, table)
    if base in ("bit", "bit varying"):
        return _bits(sizes[0] if sizes else 2**31 - 1, lambda text: int(text or "0", 2), column, table)
    if name := _NAMED_TEXTS.get(base.rpartition(".")[2]):
        schema = _named("string", f"data.{name}")
        return _each(schema, spellings.hstore, column, table) if base.endswith("hstore") else _text(schema)
    by_value: dict[str, tuple[dict[str, Any], Callable[[str], str]]] = {
        "oid": ({"type": "int64"}, str),
        "money": (_decimal(2), spellings.money),
        "time with time zone": (_named("string", "time.ZonedTime"), spellings.zoned_time),
        "point": (spellings.POINT, spellings.point),
        "interval": (_named("int64", "time.MicroDuration"), spellings.interval),
    }
    if found := by_value.get("interval" if base.startswith("interval") else base):
        return _each(*found, column, table)
    return _of_kind(column, table, sizes[0]) if base.startswith("time") and sizes else None


def _of_mysql(column: Column, table: TableSchema) -> Encoding | None:
    from seaway.connectors.mysql.column_kinds import GEOMETRIES, base_type, details_of, sizes

    base, size = base_type(column.native_type), sizes(column.native_type)
    if base in ("date", "datetime", "timestamp"):
        plain = _of_kind(column, table, size[0] if size else 0)
        return replace(plain, encode=lambda values: plain.encode(_without_invalid_dates(values)))
    if base == "decimal" and column.unbounded:
        return _wide_decimal(size, column, table)
    if base == "bit":
        return _bits(size[0], int, column, table, width=(size[0] + 7) // 8)
    if base in ("enum", "set"):
        allowed = ",".join(label.replace(",", "\\,") for label in column.labels)
        return _text(_named("string", "data.Enum" if base == "enum" else "data.EnumSet", allowed=allowed))
    if base == "json" or details_of(column).get("json"):
        return _text(_named("string", "data.Json"))
    if base == "year":
        return Encoding(_named("int32", "time.Year"), as_text)
    if base == "bigint" and column.data_type.kind is Kind.DECIMAL:
        signed = column.but(type="bigint")
        return Encoding({"type": "int64"}, lambda values: as_text(typed(as_text(values), signed, table)))
    if base == "time":
        return _each(_named("int64", "time.MicroTime"), lambda text: str(spellings.duration_us(text)), column, table)
    if base == "point":
        return _each(spellings.POINT, spellings.stored_point, column, table)
    return _each(spellings.GEOMETRY, spellings.geometry, column, table) if base in GEOMETRIES else None


def _parts(native_type: str) -> tuple[str, list[int]]:
    sizes = re.search(r"\(([-\d,]+)\)", native_type)
    return re.sub(r"\([-\d,]+\)", "", native_type), [int(size) for size in sizes[1].split(",")] if sizes else []


def _named(kind: str, name: str, **parameters: str) -> dict[str, Any]:
    return {"type": kind, "name": f"io.debezium.{name}", "version": 1} | (
        {"parameters": parameters} if parameters else {}
    )


def _decimal(scale: int, precision: int = 0) -> dict[str, Any]:
    parameters = {"scale": str(scale)} | ({"connect.decimal.precision": str(precision)} if precision else {})
    return {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "version": 1, "parameters": parameters}


def _text(schema: dict[str, Any]) -> Encoding:
    return Encoding(schema, lambda values: to_json(as_text(values)))


def _each(schema: dict[str, Any], spell: Callable[[str], str], column: Column, table: TableSchema) -> Encoding:
    """For rare types: a call for each distinct value."""

    def spelt(text: str) -> str:
        try:
            return spell(text)
        except (ValueError, ArithmeticError):
            raise _misfit(column, table, text) from None

    def encode(values: Any) -> Text:
        distinct = as_text(values).dictionary_encode()
        return pa.array(list(map(spelt, distinct.dictionary.to_pylist())), pa.string()).take(distinct.indices)

    return Encoding(schema, encode)


def _misfit(column: Column, table: TableSchema, text: str) -> BadValue:
    return BadValue(
        f"{table.full_name}.{column.name} holds {text[:200]!r}, which Debezium's encoding of its type cannot hold.",
        "Correct the value, or cast the column to a string in a transform.",
    )


def _wide_decimal(sizes: list[int], column: Column, table: TableSchema) -> Encoding:
    return _each(_decimal(sizes[1], sizes[0]), lambda text: spellings.unscaled(text, sizes[1]), column, table)


def _bits(length: int, number: Callable[[str], int], column: Column, table: TableSchema, width: int = 0) -> Encoding:
    if length == 1:
        return _each({"type": "boolean"}, lambda text: json.dumps(bool(number(text))), column, table)
    schema = _named("bytes", "data.Bits", length=str(length))
    return _each(schema, lambda text: spellings.bits(number(text), width), column, table)


def _array(item: Encoding, column: Column, table: TableSchema) -> Encoding:
    def encode(values: Any) -> Text:
        try:
            offsets, items = list_parts(array_items(values) if values.type == pa.string() else values)
        except pa.ArrowInvalid:
            raise _misfit(column, table, "an array of several dimensions, or with bounds") from None
        texts = pc.coalesce(item.encode(items), constant("null")) if len(items) else pa.nulls(0, pa.string())
        return joined("[", pc.binary_join(lists(offsets, texts, valid(values)), constant(",")), "]")

    return Encoding({"type": "array", "items": item.schema | {"optional": True}}, encode)


def _ticks(values: Any, tick: int) -> Text:
    return from_numbers(numbers(values) // tick, pa.int64(), valid(values)).cast(pa.string())


def _zoned(values: Any, digits: int) -> Text:
    seconds, rest = np.divmod(numbers(values), 10**6)
    whole = from_numbers(seconds, pa.timestamp("s"), valid(values)).cast(pa.string())
    fraction = [".", padded(rest // 10 ** (6 - digits), digits)] if digits else []
    return joined('"', pc.binary_replace_slice(whole, -9, -8, "T"), *fraction, 'Z"')


def _with_ends(encode: Callable[[Any], Text], last: str, first: str) -> Callable[[Any], Text]:
    def with_ends(values: Any) -> Text:
        if values.type != pa.string() or not (ends := holds(pc.ends_with(values, "infinity"))).any():
            return encode(values)
        return choose(ends, choose(matches(values, "^-"), first, last), encode(only(values, ~ends)))

    return with_ends


def _without_invalid_dates(values: Any) -> Any:
    return only(values, ~matches(values, _INVALID_DATE)) if values.type == pa.string() else values


def _unscaled(values: Any) -> Text:
    """Two's complement, big-endian, in as few bytes as hold the sign."""
    count = len(values)
    halves = np.frombuffer(values.buffers()[1], "<u8", 2 * count, 16 * values.offset).reshape(count, 2)
    data = halves[:, ::-1].astype(">u8", "C").ravel().view(np.int8)
    is_idle = data == np.roll(data, -1) >> 7
    is_idle[15::16] = False
    starts = 16 * np.arange(count)
    skipped = is_idle.reshape(count, 16).argmin(axis=1)
    digits = slices(data.view(np.uint8), starts + skipped, starts + 16, valid(values))
    return quoted(to_base64(digits.view(pa.binary())))
