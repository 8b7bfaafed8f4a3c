"""For `verify`, a table's topic is read from its start, as a new consumer would read it."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from seaway.changes.arrays import Text
from seaway.connectors.kafka.brokers import Brokers
from seaway.connectors.kafka.formats.debezium.columns import encoding_of, is_from_mysql
from seaway.connectors.kafka.formats.debezium.fields import column_of, read_described
from seaway.connectors.kafka.options import COMPATIBLE, ENVELOPES, KafkaSinkOptions, MessageFormat, TopicBlock
from seaway.connectors.kafka.positions import Position, Survey
from seaway.connectors.kafka.reading import MessageRows
from seaway.connectors.kafka.tables import Reading
from seaway.connectors.kafka.topics import topic_column, topic_of
from seaway.connectors.lakes.replica import replayed
from seaway.connectors.lakes.scanned import ScannedSide, plain_columns, plain_text
from seaway.connectors.protocols import Writer
from seaway.errors import TableFault
from seaway.jobs.schema_block import SchemaBlock
from seaway.model.tables import TableSchema
from seaway.rows.text_form import as_text
from seaway.settings import Settings
from seaway.values.columns import lengths, only
from seaway.values.json_index import JsonIndex
from seaway.verify.protocols import Comparable


def comparable(
    brokers: Brokers, options: KafkaSinkOptions, settings: Settings, writer: Writer, given: TableSchema
) -> Comparable:
    is_compatible, is_mysql = options.format == COMPATIBLE, is_from_mysql(given)
    is_shared = writer.table_count > 1 and options.topic and "${table_" not in options.topic
    if is_shared or topic_column(options, given) or (is_compatible and not options.include_schema):
        raise TableFault(
            f"{given.full_name} cannot be verified, because it has no topic of its own, or its messages no schema.",
            "Name the other tables with --tables.",
        )
    encodings = {column.name: encoding_of(column, given) for column in given.carried} if is_compatible else {}
    described = tuple(column_of(found.schema | {"field": name}, is_mysql) for name, found in encodings.items())
    table = given.but(columns=described or plain_columns(given), reading=Reading(place=0).model_dump_json())
    told = {name: getattr(options, name) for name in MessageFormat.model_fields}
    told |= {"topics": topic_of(options, given), "block": SchemaBlock.model_validate({"fields": {"any": "int"}})}
    block = TopicBlock.model_construct(**told, tombstones_delete=given.changelog and options.format not in ENVELOPES)

    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        bounds = json.dumps([Survey(brokers, block).after(Position()), ""])
        rows = MessageRows(brokers, f"{options.transaction_prefix}-verify", block, table, bounds, settings)
        return replayed(rows.changes(), table, names)

    def stored(name: str, values: Any) -> Text:
        if encoding := encodings.get(name):
            index = JsonIndex(encoding.encode(values))
            return as_text(read_described(index, index.roots, encoding.schema, is_mysql).values)
        texts = plain_text(values, given.column(name), given)
        return only(texts, lengths(texts) > 0) if options.format == "text" else texts

    names = {column.name: column.name for column in table.columns}
    return Comparable(ScannedSide(table, read), names, not given.changelog, False, stored, None, given.changelog)
