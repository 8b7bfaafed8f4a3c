"""The formats json, text and avro, as they are read: a message is a row, and a tombstone may delete one."""

import base64
import datetime
import io
import json
import math
from collections.abc import Sequence
from typing import Any

import fastavro
import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Text
from seaway.changes.batch import Op
from seaway.connectors.kafka.formats.avro_schemas import BARE_NAME, avro_name, row_type, schema_of
from seaway.connectors.kafka.formats.decoding import Bad, Decoded, as_texts, change_batch, times_of
from seaway.connectors.kafka.formats.registry import HEADER_BYTES, Registry, id_in
from seaway.connectors.kafka.options import TopicBlock
from seaway.errors import SeawayError
from seaway.formats.nested_text import SEPARATORS, read_nested
from seaway.formats.readers.cells import HEX_BYTES
from seaway.formats.texts import bytes_from_hex
from seaway.model.datatypes import NESTED, DataType, Kind
from seaway.model.tables import TableSchema
from seaway.settings import Settings
from seaway.values.columns import choose, lengths, matches, numbers, only, pc, valid
from seaway.values.from_text import from_text
from seaway.values.json_read import read_json

Values = Sequence[bytes | None]


class JsonDecoder:
    def __init__(self, block: TopicBlock, table: TableSchema) -> None:
        self._block, self._table = block, table

    def decode(self, messages: Sequence[Any]) -> Decoded:
        table, values, bad = self._table, [message.value() for message in messages], Bad()
        names, is_row = [column.name for column in table.columns], np.array([value is not None for value in values])
        after = dict(zip(names, self._columns(values, row_type(table.columns), bad), strict=True))
        before = {name: pa.nulls(len(values), found.type) for name, found in after.items()}
        if self._block.tombstones_delete and not is_row.all():
            keys = [None if row else message.key() or b"" for row, message in zip(is_row, messages, strict=True)]
            before |= zip(
                table.key, self._columns(keys, row_type(list(map(table.column, table.key))), bad), strict=True
            )
        for name in table.key:
            lacks = np.where(is_row, ~valid(after[name]), self._block.tombstones_delete & ~valid(before[name]))
            bad = dict.fromkeys(np.flatnonzero(lacks).tolist(), f"it has no value for the key {name}") | bad
        ops = np.where(is_row, Op.INSERT, Op.DELETE)
        changes = change_batch(ops, before, after, times_of(messages), whole_old_rows=not table.changelog)
        return Decoded([changes if table.changelog else changes.rows(np.flatnonzero(is_row))], bad)

    def _columns(self, values: Values, wanted: DataType, bad: Bad) -> list[Any]:
        return self._from_json(as_texts(values, bad), wanted, bad)

    def _from_json(self, texts: Text, wanted: DataType, bad: Bad) -> list[Any]:
        rows, failed = read_json(texts, wanted)
        bad |= (
            dict.fromkeys(np.flatnonzero(valid(texts) & ~matches(texts, r"^\s*\{")).tolist(), "it is not a JSON object")
            | failed
        )
        return list(rows.flatten())


class ContentDecoder(JsonDecoder):
    def _columns(self, values: Values, wanted: DataType, bad: Bad) -> list[Any]:
        return [as_texts(values, bad)]


class TextDecoder(JsonDecoder):
    def _columns(self, values: Values, wanted: DataType, bad: Bad) -> list[Any]:
        texts, count, columns = as_texts(values, bad), len(wanted.items), []
        fields = pc.split_pattern(texts, self._block.delimiter, max_splits=None if count > 1 else 0)
        is_whole = numbers(pc.list_value_length(fields)) == count
        bad |= dict.fromkeys(np.flatnonzero(valid(texts) & ~is_whole).tolist(), f"it does not have {count} fields")
        for place, (name, item) in enumerate(zip(wanted.names, wanted.items, strict=True)):
            cells = pc.list_element(only(fields, is_whole), place)
            found, failed = _cell(only(cells, lengths(cells) > 0), item)
            bad |= {row: f"{name}: {why}" for row, why in failed.items()}
            columns.append(found)
        return columns


class AvroDecoder(JsonDecoder):
    def __init__(self, block: TopicBlock, table: TableSchema, settings: Settings) -> None:
        super().__init__(block, table)
        self._registry = Registry(block.registry, settings) if block.registry else None
        self._schemas: dict[object, Any] = {}

    def _columns(self, values: Values, wanted: DataType, bad: Bad) -> list[Any]:
        texts: list[str | None] = [None] * len(values)
        for place, value in enumerate(values):
            try:
                texts[place] = None if value is None else json.dumps(_spelt(self._record(value, wanted), wanted))
            except SeawayError:
                raise
            except Exception as error:  # Wrong bytes can lead fastavro to any error.
                bad[place] = f"it is not Avro of the expected schema ({str(error)[:100] or type(error).__name__})"
        return self._from_json(pa.array(texts, pa.string()), wanted, bad)

    def _record(self, value: bytes, wanted: DataType) -> Any:
        key = id_in(value) if self._registry else wanted
        if key not in self._schemas:
            self._schemas[key] = fastavro.parse_schema(
                self._registry.schema(id_in(value))
                if self._registry
                else schema_of(wanted, BARE_NAME, self._block.avro_nullable, in_millis=True)
            )
        (stream := io.BytesIO(value)).seek(HEADER_BYTES if self._registry else 0)
        record = fastavro.schemaless_reader(stream, self._schemas[key], None)
        if stream.read(1):
            raise ValueError("bytes are left over")
        return record if isinstance(record, dict) else {avro_name(wanted.names[0]): record}  # As a key may be.


def _spelt(value: Any, wanted: DataType | None) -> Any:
    """For JSON."""
    item = wanted.items[-1] if wanted and wanted.items else None
    if isinstance(value, dict) and wanted and wanted.kind is Kind.ROW:
        return {n: _spelt(value.get(avro_name(n)), inner) for n, inner in zip(wanted.names, wanted.items, strict=True)}
    if isinstance(value, dict):
        return {name: _spelt(inner, item) for name, inner in value.items()}
    if isinstance(value, list):
        return [_spelt(inner, item) for inner in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value if isinstance(value, bool | int | float | str | None) else str(value)


def _cell(texts: Text, data_type: DataType) -> tuple[Any, Bad]:
    if data_type.kind in NESTED:
        return read_nested(texts, data_type, _cell, tuple(SEPARATORS))
    if data_type.kind is Kind.BYTES:
        is_hex = matches(texts, HEX_BYTES)
        return choose(is_hex, bytes_from_hex(only(texts, is_hex)), texts.cast(pa.binary())), {}
    return from_text(texts, data_type)
