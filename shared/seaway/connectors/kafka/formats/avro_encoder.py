"""The format avro, as it is written: one bare datum, or one behind the Schema Registry's header."""

import io
from collections.abc import Sequence
from typing import Any

import fastavro
import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Mask
from seaway.changes.batch import Op
from seaway.connectors.kafka.formats.avro_schemas import BARE_NAME, avro_name, row_type, schema_of
from seaway.connectors.kafka.formats.events import Columns, Encoded, Events, typed_struct
from seaway.connectors.kafka.formats.registry import Registry, header
from seaway.connectors.kafka.options import KafkaSinkOptions
from seaway.errors import BadValue
from seaway.model.tables import Column, TableSchema
from seaway.settings import Settings
from seaway.values.columns import list_parts, lists, maps, picked, spread, valid


class AvroEncoder:
    tells_deletes = False

    def __init__(self, options: KafkaSinkOptions, settings: Settings, table: TableSchema) -> None:
        self._table, self._nullable = table, options.avro_nullable or bool(options.registry)
        self._registry = Registry(options.registry, settings) if options.registry else None
        self._headers: dict[str, bytes] = {}

    def check(self) -> None:
        self._schema(self._table.carried, "")
        if self._registry:
            self._registry.check()

    def keys(self, columns: Columns, topic: str) -> Encoded:
        every = np.ones(len(next(iter(columns.values()))), bool)
        return self._encoded(columns, [self._table.column(name) for name in columns], every, topic, "key")

    def values(self, events: Events, topic: str) -> Encoded:
        return self._encoded(events.changes.after, self._table.carried, events.changes.ops != Op.DELETE, topic, "value")

    def _schema(self, columns: Sequence[Column], part: str) -> Any:
        name = f"{avro_name(self._table.name)}_{part}" if self._registry else BARE_NAME
        return schema_of(row_type(columns), name, self._nullable, in_millis=not self._registry)

    def _encoded(self, values: Columns, columns: Sequence[Column], present: Mask, topic: str, part: str) -> Encoded:
        schema, subject = self._schema(columns, part), f"{topic}-{part}"
        if self._registry and subject not in self._headers:
            self._headers[subject] = header(self._registry.register(subject, schema))
        rows = picked(typed_struct(values, columns, self._table), present)
        fields = [self._plain(found, column) for found, column in zip(rows.flatten(), columns, strict=True)]
        parsed, data = fastavro.parse_schema(schema), []
        records: Any = pa.StructArray.from_arrays(fields, [avro_name(column.name) for column in columns])
        for row in records.to_pylist(maps_as_pydicts="strict"):
            fastavro.schemaless_writer(buffer := io.BytesIO(), parsed, row)
            data.append(self._headers.get(subject, b"") + buffer.getvalue())
        return Encoded(spread(pa.array(data, pa.binary()), present))

    def _plain(self, values: Any, column: Column) -> Any:
        """Moments become numbers, since Python's own reach only the years 1 to 9999."""
        kind, name = values.type, f"{self._table.full_name}.{column.name}"
        if values.null_count and not self._nullable and kind != pa.null():
            raise BadValue(f"{name} holds a null.", "Set avro_nullable_fields, or use a Schema Registry.")
        if pa.types.is_timestamp(kind) and not kind.tz and not self._registry:
            try:
                return values.cast(pa.timestamp("ms")).view(pa.int64())
            except pa.ArrowInvalid:
                raise BadValue(f"{name} has fractions of a millisecond.", "Use a Schema Registry, or json.") from None
        if pa.types.is_temporal(kind):
            return values.view(pa.int32() if kind.bit_width == 32 else pa.int64())
        if not pa.types.is_nested(kind):
            return values
        if pa.types.is_struct(kind):
            fields = [spread(self._plain(f, column), valid(values)) for f in values.drop_null().flatten()]
            return pa.StructArray.from_arrays(fields, [avro_name(f.name) for f in kind], mask=values.is_null())
        offsets, items = list_parts(values)
        if pa.types.is_map(kind):
            return maps(offsets, items.field(0), self._plain(items.field(1), column), valid(values))
        return lists(offsets, self._plain(items, column), valid(values))
