"""Reads a field's values by its schema in Kafka Connect, or by a declared type. The reverse of `columns`."""

import base64
import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices
from seaway.connectors.kafka.formats.debezium.spellings import EXACT, duration_text
from seaway.connectors.kafka.options import TopicBlock
from seaway.model.datatypes import MAX_DECIMAL_DIGITS, DataType, Kind
from seaway.model.tables import Column
from seaway.rows.arrow_types import arrow_type
from seaway.rows.text_form import FIRST_DAY, LAST_DAY, as_text
from seaway.values.clock import DAY_US
from seaway.values.columns import choose, from_numbers, lists, matches, numbers, offsets_of, valid
from seaway.values.errors import Converted
from seaway.values.from_text import from_text
from seaway.values.json_index import ABSENT, ARRAY, STRING, WORD, JsonIndex
from seaway.values.json_read import read_nodes

Field = Mapping[str, Any]
_PLAIN = {"int8": Kind.INT8, "int16": Kind.INT16, "int32": Kind.INT32, "int64": Kind.INT64, "boolean": Kind.BOOLEAN}
_PLAIN |= {"float": Kind.FLOAT32, "float32": Kind.FLOAT32, "double": Kind.FLOAT64, "float64": Kind.FLOAT64}
_PLAIN |= {"bytes": Kind.BYTES}
# With the nanoseconds of one tick.
_COUNTED = {"Date": (Kind.DATE, 1000)} | {
    prefix + name: (kind, tick_ns)
    for name, kind in (("Time", Kind.TIME), ("Timestamp", Kind.TIMESTAMP))
    for prefix, tick_ns in (("", 10**6), ("Micro", 1000), ("Nano", 1))
}
_ENDLESS = 9_223_372_036_000_000_000  # Debezium's marks for infinity lie beyond this.


def column_of(field: Field, is_mysql: bool) -> Column:
    name, parameters = _name(field), field.get("parameters", {})
    column = Column(name=field.get("field", ""), type=str(_PLAIN.get(field["type"], Kind.TEXT)))
    if name in ("Decimal", "VariableScaleDecimal"):
        precision, scale = int(parameters.get("connect.decimal.precision", 38)), int(parameters.get("scale", -1))
        fits = 0 <= scale <= precision <= MAX_DECIMAL_DIGITS
        return column.but(type=f"decimal({precision},{scale})" if fits else "decimal(38,18)", unbounded=not fits)
    if name == "MicroDuration" or (is_mysql and name == "MicroTime"):
        return column.but(type="string")
    if name in _COUNTED or name == "ZonedTimestamp":
        return column.but(type=str(_COUNTED[name][0] if name in _COUNTED else Kind.INSTANT))
    if field["type"] == "array" and field["items"]["type"] not in ("array", "map"):
        item = column_of(field["items"], is_mysql)
        return column.but(type=f"array<{'string' if item.unbounded else item.type}>")
    return column


def read_described(index: JsonIndex, nodes: Indices, field: Field, is_mysql: bool) -> Converted:
    """In either form of `column_of` that field."""
    name, data_type = _name(field), column_of(field, is_mysql).data_type
    if name in ("Decimal", "VariableScaleDecimal"):
        return _each(index, nodes, lambda value: _decimal_text(value, int(field.get("parameters", {}).get("scale", 0))))
    if name in ("MicroDuration", "MicroTime") and data_type.kind is Kind.TEXT:
        return _each(index, nodes, duration_text)
    if name in _COUNTED:
        return _counted(index, nodes, data_type, _COUNTED[name][1])
    if name == "ZonedTimestamp" and (endless := matches(texts := index.text(nodes), "^-?infinity$")).any():
        values, bad = read_nodes(index, np.where(endless, ABSENT, nodes), data_type)
        return Converted(choose(endless, texts, as_text(values)), bad)
    if data_type.kind is not Kind.ARRAY:
        return read_nodes(index, nodes, data_type)
    is_array = index.kinds[nodes] == ARRAY
    counts, members = index.children(np.where(is_array, nodes, ABSENT))
    items, failed = read_described(index, members, field["items"], is_mysql)
    owners = np.repeat(np.arange(len(nodes)), counts)
    bad = dict.fromkeys(np.flatnonzero(~is_array & ~index.is_null(nodes)).tolist(), "it is not an array")
    arrays = lists(offsets_of(counts), items, is_array)
    is_typed = arrays.type == arrow_type(data_type)
    return Converted(arrays if is_typed else as_text(arrays), bad | {int(owners[n]): why for n, why in failed.items()})


def read_declared(index: JsonIndex, nodes: Indices, data_type: DataType, block: TopicBlock) -> Converted:
    """Without a schema in the message, only the options say what a number or a string means."""
    kind = data_type.kind
    if kind is Kind.DECIMAL and block.decimals != "string" and (index.kinds[nodes] == STRING).any():
        texts, bad = _each(index, nodes, lambda value: _undescribed_decimal(value, data_type.scale, block))
        values, misfits = from_text(texts, data_type)
        return Converted(values, misfits | bad)
    is_number = (index.kinds[nodes] == WORD) & ~index.is_null(nodes)
    if kind not in (Kind.DATE, Kind.TIME, Kind.TIMESTAMP, Kind.INSTANT) or not is_number.any():
        return read_nodes(index, nodes, data_type)
    in_millis = kind in (Kind.TIMESTAMP, Kind.INSTANT) and block.timestamp_unit == "ms"
    counted, bad = _counted(index, np.where(is_number, nodes, ABSENT), data_type, 10**6 if in_millis else 1000)
    spelt, others = read_nodes(index, np.where(is_number, ABSENT, nodes), data_type)
    return Converted(choose(is_number, counted, spelt if spelt.type == counted.type else as_text(spelt)), bad | others)


def _name(field: Field) -> str:
    name: str = field.get("name", "")
    return name.rpartition(".")[2] if name.startswith(("io.debezium.", "org.apache.kafka.connect.")) else ""


def _counted(index: JsonIndex, nodes: Indices, data_type: DataType, tick_ns: int) -> Converted:
    found, bad = read_nodes(index, nodes, DataType(Kind.INT64))
    ticks, kind = numbers(found), data_type.kind
    endless = ((ticks > _ENDLESS) | (ticks < -_ENDLESS)) & (kind in (Kind.TIMESTAMP, Kind.INSTANT))
    ticks = np.where(endless, 0, ticks)
    first, last = (FIRST_DAY, LAST_DAY) if kind is Kind.DATE else (FIRST_DAY * DAY_US, (LAST_DAY + 1) * DAY_US - 1)
    first, last = (0, DAY_US - 1) if kind is Kind.TIME else (first, last)
    rough = ticks * (tick_ns / 1000)
    misfits = (rough < first) | (rough > last) | (ticks % 1000 != 0) & (tick_ns == 1)
    why = f"is not a valid {data_type}" + ("; check debezium_timestamp_unit" if kind is Kind.TIMESTAMP else "")
    bad |= {row: f"{ticks[row]} {why}" for row in np.flatnonzero(misfits).tolist()}
    counts = ticks // 1000 if tick_ns == 1 else ticks * (tick_ns // 1000)
    values = from_numbers(counts, arrow_type(data_type), valid(found) & ~misfits)
    if endless.any():
        values = choose(endless, choose(numbers(found) > 0, "infinity", "-infinity"), as_text(values))
    return Converted(values, bad)


def _each(index: JsonIndex, nodes: Indices, spell: Callable[[Any], str]) -> Converted:
    texts: list[str | None] = []
    bad = {}
    for row, raw in enumerate(index.raw(np.where(index.is_null(nodes), ABSENT, nodes)).to_pylist()):
        try:
            texts.append(raw and spell(json.loads(raw, parse_float=Decimal)))
        except (ValueError, TypeError, KeyError, ArithmeticError) as error:
            texts.append(None)
            bad[row] = f"{raw[:80]} cannot be read ({error})"
    return Converted(pa.array(texts, pa.string()), bad)


def _decimal_text(value: Any, scale: int) -> str:
    if isinstance(value, dict):
        value, scale = value["value"], value["scale"]
    if isinstance(value, str):
        value = Decimal(int.from_bytes(base64.b64decode(value, validate=True), signed=True)).scaleb(-scale, EXACT)
    if abs(Decimal(value).adjusted()) > EXACT.prec:
        raise ValueError("it is too long")
    return f"{Decimal(value):f}"


def _undescribed_decimal(value: Any, scale: int, block: TopicBlock) -> str:
    if isinstance(value, str) and block.decimals is None:
        if len(value) % 4 or "." in value or "-" in value:
            return value
        if value.lstrip("+").isdigit():
            raise ValueError("it may be a number or base64; set debezium_decimal_handling_mode")
    return _decimal_text(value, scale)
