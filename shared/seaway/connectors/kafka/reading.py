"""One split's messages as rows or changes. Bad ones fail it, are left out, or go to another topic."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from confluent_kafka import KafkaException

from seaway.changes.batch import ChangeBatch
from seaway.changes.changelog import as_changelog
from seaway.connectors.feeds import Portion
from seaway.connectors.kafka.brokers import TIMEOUT_S, Brokers
from seaway.connectors.kafka.consuming import consume
from seaway.connectors.kafka.formats.decoding import Decoded, Decoder
from seaway.connectors.kafka.formats.overlay_decoder import OverlayDecoder
from seaway.connectors.kafka.formats.row_decoders import AvroDecoder, ContentDecoder, JsonDecoder, TextDecoder
from seaway.connectors.kafka.options import DEBEZIUM, TopicBlock
from seaway.connectors.kafka.positions import Position, Stretch
from seaway.connectors.kafka.producing import MAX_MESSAGE_BYTES, send
from seaway.connectors.kafka.tables import Reading
from seaway.errors import TableFault
from seaway.model.evolution import SchemaChange
from seaway.model.tables import TableSchema
from seaway.settings import Settings

_PORTION_BYTES = 64 << 20


class MessageRows:
    def __init__(
        self, brokers: Brokers, group: str, block: TopicBlock, table: TableSchema, bounds: str, settings: Settings
    ) -> None:
        self._brokers, self._group, self._block, self._table = brokers, group, block, table
        stretches, position = json.loads(bounds)
        self._stretches = [Stretch(*stretch) for stretch in stretches]
        self._position = Position.model_validate_json(position) if position else None  # Only in a stream.
        self._decoder = self._decoder_for(settings)
        self._bad_count, self._first_bad = 0, ""
        self.notes: list[str] = []
        self.end: Portion | None = None

    def batches(self) -> Iterator[pa.RecordBatch]:
        for changes in self.changes():
            if changes.unchanged:
                raise TableFault(
                    f"A message of {self._table.full_name} leaves out {next(iter(changes.unchanged))}.",
                    "Read the topic in a streaming job, whose sink keeps the value that it has.",
                )
            yield as_changelog(changes, self._table)

    def changes(self) -> Iterator[ChangeBatch]:
        reached, size = dict[tuple[str, int], int](), 0
        with contextlib.closing(consume(self._brokers, self._group, self._stretches)) as chunks:  # type: ignore[type-var]
            for chunk in chunks:
                decoded, count = self._sifted(chunk)
                yield from filter(len, decoded.changes)
                if self._position:
                    reached |= {(m.topic(), m.partition()): m.offset() + 1 for m in chunk[:count]}
                    if decoded.stop or (size := size + sum(map(len, chunk))) >= _PORTION_BYTES:
                        self._end_at(self._position.moved(reached), decoded.stop and decoded.stop[1])
                        break
        if self._bad_count:
            fate = f"set aside in {self._block.dead_letter_topic}" if self._block.dead_letter_topic else "left out"
            self.notes.append(f"{self._bad_count:,} bad message(s) are {fate}. The first: {self._first_bad}")

    def _end_at(self, position: Position, change: SchemaChange | None) -> None:
        self.end = Portion([], position.model_dump_json(), has_more=True, change=change)

    def _sifted(self, chunk: list[Any]) -> tuple[Decoded, int]:
        """With the number of messages that are done."""
        places, bad = list(range(len(chunk))), dict[int, str]()
        while (decoded := self._decoder.decode([chunk[place] for place in places]) if places else Decoded()).bad:
            bad |= {places[at]: why for at, why in decoded.bad.items()}
            places = [place for place in places if place not in bad]
        if bad:
            self._set_aside([(chunk[place], bad[place]) for place in sorted(bad)])
        return decoded, places[decoded.stop[0]] if decoded.stop else len(chunk)

    def _set_aside(self, bad: list[tuple[Any, str]]) -> None:
        message, why = bad[0]
        cause = f"{message.topic()}, partition {message.partition()}, offset {message.offset()}: {why}."
        topic, reports = self._block.dead_letter_topic, []
        if self._block.on_error == "fail" and not topic:
            raise TableFault(
                f"A message cannot be read. {cause}", "Check the format and schema, or set dead_letter_topic."
            )
        self._bad_count, self._first_bad = self._bad_count + len(bad), self._first_bad or cause
        if topic:
            with self._brokers.errors(f"the topic {topic}"):
                tuning = {"message.timeout.ms": TIMEOUT_S * 1000, "message.max.bytes": MAX_MESSAGE_BYTES}
                producer = self._brokers.producer(tuning, {"on_delivery": lambda error, _: reports.append(error)})
                for message, why in bad:
                    origin = {"topic": message.topic(), "partition": message.partition(), "offset": message.offset()}
                    headers = [(f"seaway.{name}", str(value)) for name, value in (origin | {"reason": why}).items()]
                    send(producer, topic, message.value(), message.key(), headers=(message.headers() or []) + headers)
                producer.flush()
                if error := next(filter(None, reports), None):
                    raise KafkaException(error)

    def _decoder_for(self, settings: Settings) -> Decoder:
        block, table = self._block, self._table
        if block.format in DEBEZIUM:
            from seaway.connectors.kafka.formats.debezium.decoder import DebeziumDecoder

            described_at_ms = Reading.model_validate_json(table.reading).described_at_ms
            return DebeziumDecoder(block, table, described_at_ms if self._position else None)
        if block.format in ("canal_json", "maxwell_json"):
            return OverlayDecoder(table)
        if block.format == "avro":
            return AvroDecoder(block, table, settings)
        if not block.declares_columns:
            return ContentDecoder(block, table)
        return JsonDecoder(block, table) if block.format == "json" else TextDecoder(block, table)
