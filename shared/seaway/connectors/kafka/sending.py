"""Sends one table's rows and changes: to which topic and partition, under which key, and with tombstones."""

import re
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from confluent_kafka import Producer

from seaway.changes.arrays import Mask, distinct_codes
from seaway.changes.batch import ChangeBatch, Op
from seaway.changes.from_rows import changes_of
from seaway.connectors.bad_rows import with_key
from seaway.connectors.kafka.formats import encoders
from seaway.connectors.kafka.formats.events import Encoded, Encoder, Events, events_of, present_row
from seaway.connectors.kafka.options import COMPATIBLE, DEBEZIUM, KafkaSinkOptions
from seaway.connectors.kafka.producing import send
from seaway.connectors.kafka.topics import Topic, Topics, topic_column, topic_of
from seaway.errors import BadValue, TableFault
from seaway.model.progress import Cursor
from seaway.model.tables import TableSchema
from seaway.rows.text_form import as_text
from seaway.settings import Settings
from seaway.values.columns import lengths

_OVERHEAD_BYTES = 200  # Of a record, its batch and its headers.
_ANY_PARTITION = -1
_LSN = re.compile(r"([0-9A-F]+)/([0-9A-F]+)")  # How PostgreSQL's positions start.
_AT_ONCE = 1024  # Messages as Python's bytes, each with its own copy of the schema.
_PLAIN = {
    "json": encoders.JsonEncoder,
    "text": encoders.TextEncoder,
    "debezium_json": encoders.DebeziumEncoder,
    "canal_json": encoders.CanalEncoder,
    "maxwell_json": encoders.MaxwellEncoder,
}


class Sender:
    def __init__(self, options: KafkaSinkOptions, settings: Settings, topics: Topics, table: TableSchema) -> None:
        self._options, self._topics, self.table = options, topics, table
        self._topic_column, self._is_compatible = topic_column(options, table), options.format == COMPATIBLE
        self._key = table.key if options.key_fields or table.changelog or self._is_compatible else ()
        self._encoder: Encoder
        if options.format == "avro":
            from seaway.connectors.kafka.formats.avro_encoder import AvroEncoder

            self._encoder = AvroEncoder(options, settings, table)
        elif self._is_compatible:
            from seaway.connectors.kafka.formats.debezium.envelope import CompatibleEncoder

            self._encoder = CompatibleEncoder(options, table)
        else:
            self._encoder = _PLAIN[options.format](options, table)

    def check(self) -> None:
        if check := getattr(self._encoder, "check", None):
            check()

    def send_rows(self, producer: Producer, batch: pa.RecordBatch, start: Cursor | None) -> int:
        """This and `send_changes` return how many values were replaced."""
        changes = changes_of(batch, [column.name for column in self.table.carried])
        if start and (lsn := _LSN.match(start.position)):
            changes = replace(changes, commits=changes.commits + (int(lsn[1], 16) << 32 | int(lsn[2], 16)))
        return self._send(producer, changes, is_snapshot=start is not None or self._is_compatible)

    def send_changes(self, producer: Producer, changes: ChangeBatch) -> int:
        if changes.unchanged and not self._is_compatible:
            raise TableFault(
                f"An update of {self.table.full_name} left out {next(iter(changes.unchanged))}, which a message needs.",
                "Make the source log whole rows, and run `seaway resync` on the table.",
            )
        if (changes.ops == Op.TRUNCATE).any() and not self._tells_truncates():
            raise TableFault(
                f"{self.table.full_name} was truncated, which only Debezium's formats can tell, in one partition.",
                "Empty what consumers have made of it, and run `seaway resync` on the table.",
            )
        return self._send(producer, changes, is_snapshot=False)

    def start_over(self, producer: Producer) -> None:
        """A new copy does not tell of the rows that are gone."""
        if self.table.changelog and self._tells_truncates():
            nulls, zero = {c.name: pa.nulls(1, pa.string()) for c in self.table.carried}, np.zeros(1, np.int64)
            ops = np.array([Op.TRUNCATE], np.uint8)
            self.send_changes(producer, ChangeBatch(ops, zero, zero, zero, zero, nulls, nulls, {}))

    def _tells_truncates(self) -> bool:
        if self._options.format not in DEBEZIUM or self._topic_column:
            return False
        is_one = self._topics.ready(topic_of(self._options, self.table)).partitions == 1
        return is_one or self._options.partition is not None or not self._key

    def _send(self, producer: Producer, changes: ChangeBatch, is_snapshot: bool) -> int:
        """All is encoded and checked before any is sent."""
        if not len(changes):
            return 0
        has_old_topic = self._topic_column in changes.before and self.table.full_images
        events = events_of(changes, [*self._key, *[str(self._topic_column)] * has_old_topic], is_snapshot)
        parts = [(topic, part, *self._encoded(topic, part)) for topic, part in self._by_topic(events)]
        for topic, part, keys, values in parts:
            for start in range(0, len(part.changes), _AT_ONCE):
                self._produce(producer, topic, part.changes.ops, keys, values, slice(start, start + _AT_ONCE))
        return sum(values.replaced for *_, values in parts)

    def _by_topic(self, events: Events) -> list[tuple[Topic, Events]]:
        if not self._topic_column:
            return [(self._topics.ready(topic_of(self._options, self.table)), events)]
        names = as_text(present_row(events.changes, [self._topic_column])[self._topic_column])
        if names.null_count:
            raise TableFault(
                f"A row of {self.table.full_name} has no {self._topic_column}, which names its topic.",
                "Give it one in a transform. For deletes, the source must log whole rows.",
            )
        codes = distinct_codes(names)
        return [
            (
                self._topics.ready(names[int(r[0])].as_py()),
                Events(events.changes.rows(r), events.moved[r], events.is_snapshot),
            )
            for r in (np.flatnonzero(codes == code) for code in range(codes.max() + 1))
        ]

    def _encoded(self, topic: Topic, events: Events) -> tuple[Encoded | None, Encoded]:
        key = present_row(events.changes, self._key)
        keys, values = self._encoder.keys(key, topic.name) if key else None, self._encoder.values(events, topic.name)
        sizes = sum(lengths(part.contents) + len(part.head + part.tail) for part in (keys, values) if part)
        too_large: Mask = np.asarray(sizes) + _OVERHEAD_BYTES > topic.max_message_bytes
        if too_large.any():
            error = BadValue(
                f"A message of {self.table.full_name} is larger than the {topic.max_message_bytes:,} bytes "
                f"that the topic {topic.name} takes.",
                "Raise the topic's max.message.bytes, or leave the large column out.",
            )
            raise with_key(error, present_row(events.changes, self.table.key), int(too_large.argmax()))
        return keys, values

    def _produce(
        self, producer: Producer, topic: Topic, ops: Any, keys: Encoded | None, values: Encoded, rows: slice
    ) -> None:
        ops = ops[rows]
        key_list, value_list = _as_list(keys, rows) if keys else [None] * len(ops), _as_list(values, rows)
        for row in np.flatnonzero(ops == Op.TRUNCATE).tolist():
            key_list[row] = None
        name, headers, produce = topic.name, values.headers, producer.produce
        tells_deletes, has_tombstones = self._encoder.tells_deletes, bool(keys) and self._options.tombstones
        deletes, partitions = (ops == Op.DELETE).tolist(), self._partitions(topic, value_list)
        for row, (value, key, partition, is_delete) in enumerate(
            zip(value_list, key_list, partitions, deletes, strict=True), rows.start
        ):
            if not is_delete and row not in headers:
                try:
                    produce(name, value, key, partition)
                except BufferError:
                    send(producer, name, value, key, partition)
                continue
            if tells_deletes or not is_delete:
                send(producer, name, value, key, partition, headers=headers.get(row))
            if is_delete and has_tombstones:
                send(producer, name, None, key, partition, headers=headers.get(row))

    def _partitions(self, topic: Topic, values: list[Any]) -> list[int]:
        if self._options.partition is not None:
            return [self._options.partition] * len(values)
        if marks := [mark.encode() for mark in self._options.assign_partitions]:
            rest = topic.partitions - len(marks)
            found = (next((n for n, mark in enumerate(marks) if mark in value), None) for value in values)
            return [len(marks) + zlib.crc32(v) % rest if n is None else n for n, v in zip(found, values, strict=True)]
        # Without a key, only a single partition keeps a row's changes in order.
        return [0 if self.table.changelog and not self._key else _ANY_PARTITION] * len(values)


def _as_list(encoded: Encoded, rows: slice) -> list[Any]:
    found: list[Any] = encoded.contents[rows].view(pa.binary()).to_numpy(zero_copy_only=False).tolist()
    if head := encoded.head:
        return [b"".join((head, contents, encoded.tail)) for contents in found]
    return found
