"""The tables that a block of options stands for. Where it declares no columns, the newest messages may."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from seaway.connectors.kafka.brokers import Brokers
from seaway.connectors.kafka.consuming import consume
from seaway.connectors.kafka.formats.avro_schemas import type_of
from seaway.connectors.kafka.formats.registry import Registry, id_in
from seaway.connectors.kafka.options import DEBEZIUM, ENVELOPES, TopicBlock
from seaway.connectors.kafka.positions import Stretch, Survey
from seaway.errors import BadInput
from seaway.jobs.schema_block import SchemaBlock
from seaway.model.base import Record, digest
from seaway.model.tables import Column, TableSchema
from seaway.settings import Settings

_SAMPLED_OFFSETS = (16, 4096)


class Reading(Record):
    place: int  # Of the table's block.
    topic: str = ""  # Set if the block has a table for each topic.
    described_at_ms: int | None = None  # The time of the message that gave the columns.


class Describer:
    def __init__(self, brokers: Brokers, group: str, settings: Settings) -> None:
        self._brokers, self._group, self._settings = brokers, group, settings

    def tables(self, place: int, block: TopicBlock, output: str) -> list[TableSchema]:
        schema, reading = block.block or SchemaBlock.model_validate({}), Reading(place=place)
        is_one = len(block.names) == 1 and not block.is_pattern
        table = (schema if block.declares_columns else schema.model_copy(update={"primary_key": None})).table(output)
        if is_one and not schema.path:
            table = table.but(id=block.names[0], database="", namespace="", name=block.names[0])
        if block.format in DEBEZIUM and not table.columns:
            topics = Survey(self._brokers, block).topic_ids
            if found := [t for topic in topics if (t := self._from_debezium(block, reading.but(topic=topic)))]:
                names = table.model_dump(include={"database", "namespace", "name"}) if schema.path else {}
                return [each.but(**names) for each in found]
        if block.format in DEBEZIUM and table.columns and not table.key:
            keys = (_key_names(message) for message in self._newest(block) if message.key())
            key = next(keys, ())
            table = table.but(key=key, primary_key=key) if set(key) <= {c.name for c in table.columns} else table
        if not table.columns:
            table = table.but(columns=self._undeclared(block))
        changes = block.format in ENVELOPES or block.tombstones_delete
        has_whole_rows = block.format in ENVELOPES and (block.format not in DEBEZIUM or not table.key)
        version = digest([(column.name, column.type) for column in table.columns], table.key)
        return [
            table.but(changelog=changes, full_images=has_whole_rows, version=version, reading=reading.model_dump_json())
        ]

    def _undeclared(self, block: TopicBlock) -> tuple[Column, ...]:
        if block.format in ("json", "text"):
            return (Column(name="content"),)
        for message in self._newest(block) if block.registry else ():
            with contextlib.suppress(ValueError):
                if (row := type_of(Registry(block.registry, self._settings).schema(id_in(message.value())))).names:
                    return tuple(Column(name=n, type=str(item)) for n, item in zip(row.names, row.items, strict=True))
        raise BadInput(f"No message in {block.topics} tells its columns.", "Give a `schema`.")

    def _from_debezium(self, block: TopicBlock, reading: Reading) -> TableSchema | None:
        from seaway.connectors.kafka.formats.debezium.shapes import Unwrapper, version_of

        unwrapper = Unwrapper()
        for message in self._newest(block, reading.topic):
            shape = unwrapper.unwrap(message.value())[0]
            with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
                if shape and (payload := json.loads(message.value())["payload"])["op"] != "t":
                    source, key = payload.get("source") or {}, _key_names(message)
                    key = key if set(key) <= set(shape.fields) else ()
                    return TableSchema(
                        id=reading.topic,
                        database=source.get("db") or "",
                        namespace=source.get("schema") or "",
                        name=source.get("table") or reading.topic,
                        columns=tuple(column.but(nullable=column.name not in key) for column in shape.columns),
                        key=key,
                        primary_key=key,
                        changelog=True,
                        full_images=not key,
                        version=version_of(shape.columns),
                        reading=reading.but(described_at_ms=message.timestamp()[1]).model_dump_json(),
                    )
        return None

    def _newest(self, block: TopicBlock, topic: str = "") -> Iterator[Any]:
        """The newest first, without tombstones."""
        survey = Survey(self._brokers, block, topic)
        firsts = survey.beginnings(survey.partitions)
        for reach in _SAMPLED_OFFSETS:
            stretches = [
                Stretch(*p, max(end - reach, firsts[p]), end) for p, end in survey.ends.items() if end > firsts[p]
            ]
            found = [m for chunk in consume(self._brokers, self._group, stretches) for m in chunk if m.value()]
            yield from sorted(found, key=lambda message: (message.timestamp()[1], message.offset()), reverse=True)


def _key_names(message: Any) -> tuple[str, ...]:
    with contextlib.suppress(ValueError, TypeError, AttributeError, RecursionError):
        key = json.loads(message.key())
        return tuple((key["payload"] if key.keys() == {"schema", "payload"} else key).keys())
    return ()
