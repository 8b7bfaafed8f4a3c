"""The format compatible_debezium_json: Debezium's keys, envelopes and headers."""

import json
import re
import time
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Mask, Text, take
from seaway.changes.batch import Op
from seaway.connectors.kafka.formats.debezium.columns import encoding_of, is_from_mysql
from seaway.connectors.kafka.formats.debezium.spellings import UNAVAILABLE, UNAVAILABLE_BYTES
from seaway.connectors.kafka.formats.events import Columns, Encoded, Events, json_fields, number_text, present_row
from seaway.connectors.kafka.options import KafkaSinkOptions
from seaway.errors import TableFault
from seaway.model.tables import TableSchema
from seaway.values.columns import choose, constant, joined, pc, picked, spread

_SNAPSHOT_MARKS = "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"
# A `?` marks what is optional.
_SOURCE = "version:string connector:string name:string ts_ms:int64 snapshot:string? db:string sequence:string? ts_us:int64? ts_ns:int64?"  # noqa: E501
_SOURCES = {
    "postgresql": "schema:string table:string txId:int64? lsn:int64? xmin:int64? origin:string? origin_lsn:int64?",
    "mysql": "table:string? server_id:int64 gtid:string? file:string pos:int64 row:int32 thread:int64? query:string?",
}


class CompatibleEncoder:
    tells_deletes = True

    def __init__(self, options: KafkaSinkOptions, table: TableSchema) -> None:
        self._options, self._table = options, table
        self._encodings = {column.name: encoding_of(column, table) for column in table.carried}
        self._connector = "mysql" if is_from_mysql(table) else "postgresql"
        self._name = options.topic_prefix or options.topic.partition(".")[0]
        self._heads: dict[tuple[str, bool], bytes] = {}
        self._version = f"seaway-{version('seaway')}"

    def keys(self, columns: Columns, topic: str) -> Encoded:
        return self._wrapped(self._key(columns), topic, is_key=True)

    def values(self, events: Events, topic: str) -> Encoded:
        changes, table, now_ns = events.changes, self._table, time.time_ns()
        ops, has_after = changes.ops, changes.ops <= Op.UPDATE
        after, replaced = self._row(changes.after, has_after, changes.unchanged)
        has_before = (ops == Op.DELETE) | (ops == Op.UPDATE) & table.full_images
        old = {name: values for name, values in changes.before.items() if table.full_images or name in table.key}
        op = events.debezium_ops()
        times = f'","ts_ms":{now_ns // 10**6},"ts_us":{now_ns // 1000},"ts_ns":{now_ns}}}'
        parts = '{"before":', *self._row(old, has_before, {})[0], ',"after":', *after, *self._source(events)
        encoded = self._wrapped(joined(*parts, ',"transaction":null,"op":"', op, times), topic, is_key=False)
        encoded.replaced = replaced
        if events.moved.any() and table.key:
            rows = np.flatnonzero(events.moved)
            keys = self._key(present_row(changes.rows(rows), table.key)).to_pylist()
            for place, row in enumerate(rows.tolist()):
                name, other = ("newkey", place + 1) if ops[row] == Op.DELETE else ("oldkey", place - 1)
                encoded.headers[row] = [(f"__debezium.{name}", keys[other % len(keys)].encode())]
        return encoded

    def _key(self, columns: Columns) -> Text:
        texts = {name: self._encodings[name].encode(values) for name, values in columns.items()}
        return joined(*_object({name: pc.coalesce(text, constant("null")) for name, text in texts.items()}))

    def _row(self, values: Columns, present: Mask, unchanged: dict[str, Mask]) -> tuple[list[Any], int]:
        """Its parts, and the number of values that have none in Debezium's encoding, such as MySQL's zero dates."""
        if not present.any():
            return ["null"], 0
        cells, replaced = {}, 0
        for column in self._table.carried:
            encoding, given = self._encodings[column.name], values.get(column.name)
            text: Any = "null" if column.nullable and column.name not in self._table.primary_key else encoding.zero
            if given is not None and (given := picked(given, present)).null_count < len(given):
                found = encoding.encode(given)
                replaced += found.null_count - given.null_count
                text = pc.coalesce(found, constant(text)) if found.null_count else found
            if (left_out := unchanged.get(column.name)) is not None:
                text = choose(left_out[present], self._unavailable(column.name), text)
            cells[column.name] = text
        if present.all():
            return _object(cells), replaced
        rows = joined(pa.repeat(constant(""), int(present.sum())), *_object(cells))
        return [pc.coalesce(spread(rows, present), constant("null"))], replaced

    def _unavailable(self, name: str) -> str:
        schema = self._encodings[name].schema
        item = schema.get("items", schema)
        if item["type"] == "string" or (item["type"] == "bytes" and "name" not in item):
            mark = UNAVAILABLE if item["type"] == "string" else UNAVAILABLE_BYTES
            return json.dumps(mark if item is schema else [mark])
        if item is not schema and item["type"] in ("int16", "int32", "int64") and "name" not in item:
            return json.dumps(list(UNAVAILABLE.encode()))
        raise TableFault(
            f"An update of {self._table.full_name} left out {name}, and Debezium has no mark for that in its type.",
            "Make the source log whole rows, and run `seaway resync` on the table.",
        )

    def _source(self, events: Events) -> list[Any]:
        """All but a change's ordinal is spelt once for its transaction."""
        changes, table = events.changes, self._table
        times_us = events.times_us()
        shared = np.stack([changes.commits, changes.transactions, times_us])
        is_first = np.append(True, np.diff(shared).any(axis=0))
        commits, transactions, micros = map(number_text, shared[:, is_first])
        first = json_fields(version=self._version, connector=self._connector, name=self._name)
        second = json_fields(snapshot=json.dumps(events.is_snapshot), db=table.database)
        millis = number_text(times_us[is_first] // 1000)
        head = [f',"source":{{{first},"ts_ms":', millis, f',{second},"sequence":"[\\"', commits, '\\",\\"']
        tail = ['\\"]","ts_us":', micros, ',"ts_ns":', micros, "000,"]
        if self._connector == "mysql":
            tail += [json_fields(table=table.name, server_id=0, gtid=None, file=""), ',"pos":', commits]
            tail += [',"row":0,"thread":null,"query":null}']
        else:
            tail += [json_fields(schema=table.namespace, table=table.name), ',"txId":']
            tail += ["null" if events.is_snapshot else transactions, ',"lsn":', commits]
            tail += [',"xmin":null,"origin":null,"origin_lsn":null}']
        owners = np.cumsum(is_first) - 1
        return [take(joined(*head), owners), number_text(changes.ordinals), take(joined(*tail), owners)]

    def _wrapped(self, payloads: Text, topic: str, is_key: bool) -> Encoded:
        if not self._options.include_schema:
            return Encoded(payloads)
        if (topic, is_key) not in self._heads:
            schema = self._struct(self._table.key, False, f"{topic}.Key") if is_key else self._envelope(topic)
            self._heads[topic, is_key] = f'{{{json_fields(schema=_ordered(schema))},"payload":'.encode()
        return Encoded(payloads, self._heads[topic, is_key], b"}")

    def _struct(self, names: Sequence[str], optional: bool, name: str) -> dict[str, Any]:
        table = self._table
        fields = [
            self._encodings[n].schema
            | {"optional": table.column(n).nullable and n not in table.primary_key, "field": n}
            for n in names
        ]
        return {"type": "struct", "fields": fields, "optional": optional, "name": name}

    def _envelope(self, topic: str) -> dict[str, Any]:
        row = self._struct(list(self._encodings), True, f"{topic}.Value")
        source = _listed(f"{_SOURCE} {_SOURCES[self._connector]}")
        source[4] |= {"name": "io.debezium.data.Enum", "version": 1, "parameters": {"allowed": _SNAPSHOT_MARKS}}
        source[4] |= {"default": "false"}
        blocks = [
            ("source", source, False, f"io.debezium.connector.{self._connector}.Source"),
            ("transaction", _listed("id:string total_order:int64 data_collection_order:int64"), True, "event.block"),
        ]
        fields = [row | {"field": "before"}, row | {"field": "after"}]
        for field, inner, optional, name in blocks:
            fields += [
                {"type": "struct", "fields": inner, "optional": optional, "name": name, "version": 1, "field": field}
            ]
        fields += _listed("op:string ts_ms:int64? ts_us:int64? ts_ns:int64?")
        return {"type": "struct", "fields": fields, "optional": False, "name": f"{topic}.Envelope", "version": 2}


def _listed(fields: str) -> list[dict[str, Any]]:
    found = re.findall(r"(\w+):(\w+)(\??)", fields)
    return [{"type": kind, "optional": bool(mark), "field": name} for name, kind, mark in found]


def _ordered(schema: dict[str, Any]) -> dict[str, Any]:
    """A key must have the very bytes that Debezium gives it, or it would hash to another partition."""
    order = "type", "items", "keys", "values", "fields", "optional", "name", "version", "doc", "parameters", "default"
    inner = {"fields": list(map(_ordered, schema["fields"]))} if "fields" in schema else {}
    inner |= {"items": _ordered(schema["items"])} if "items" in schema else {}  # type: ignore[dict-item]
    return {key: (schema | inner)[key] for key in (*order, "field") if key in schema}


def _object(cells: dict[str, Any]) -> list[Any]:
    marks = [("," if place else "{") + json.dumps(name, ensure_ascii=False) + ":" for place, name in enumerate(cells)]
    return [*(part for pair in zip(marks, cells.values(), strict=True) for part in pair), "}"]
