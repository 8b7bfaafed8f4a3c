"""What the sink writes is read by the source, and by plain clients."""

import io
import json
import time

import avro.io
import avro.schema
import pyarrow as pa
import pytest
from confluent_kafka import TopicPartition

from seaway.connectors.kafka.formats.avro_schemas import BARE_NAME, row_type, schema_of
from seaway.connectors.plain import BatchRows
from seaway.errors import BadInput, BadValue, TableFault
from seaway.model.progress import Cursor, Split
from seaway.model.tables import Column
from seaway.rows.arrow_types import table_from_arrow
from seaway.rows.kinds import RowKind
from tests.support.files import EVERY_TYPE, Read, tuples, write
from tests.support.in_process import run_job
from tests.support.streaming import ITEMS, LEFT_OUT, LIVE, Feed, Stream, random_steps, texts
from tests.support.web import SchemaRegistry, serving

FIELDS = {"id": "bigint", "label": "string", "n": "int"}
KEYED = {"fields": FIELDS, "primaryKey": {"name": "pk", "columnNames": ["id"]}}
NUMBER = {"fields": {"n": "int"}}
TYPES = {column.name: column.type for column in table_from_arrow("t", EVERY_TYPE.schema).columns}


@pytest.fixture
def block(topics):
    own = {
        "ledger_topic_prefix": f"_{topics.prefix}",
        "transaction_prefix": topics.prefix,
        "consumer.group": topics.prefix,
    }
    return {"plugin_name": "Kafka", "bootstrap.servers": topics.servers, "topic": f"{topics.prefix}.topic"} | own


@pytest.fixture
def registry():
    with serving(found := SchemaRegistry()) as found.url:
        yield found


def numbers(*given):
    return [json.dumps({"n": n}) for n in given]


@pytest.mark.parametrize("form", ["json", "text", "avro", "debezium_json", "canal_json", "maxwell_json"])
def test_every_type_comes_back(settings, block, registry, form):
    block |= {"format": form, "field_delimiter": "|"} | (
        {"schema.registry.url": registry.url} if form == "avro" else {}
    )
    write(settings, EVERY_TYPE, block)
    rows = Read(settings, block | {"schema": {"fields": TYPES}}).rows
    assert [row[: len(TYPES)] for row in rows] == tuples(EVERY_TYPE)


@pytest.mark.parametrize(
    "form", ["json", "avro", "debezium_json", "compatible_debezium_json", "canal_json", "maxwell_json"]
)
def test_changes_keep_each_keys_order_over_partitions(settings, topics, block, form):
    first, steps, states = random_steps(2, 3, 40, truncates=False)
    block |= {"format": form, "topic.partitions": 3, "avro_nullable_fields": True}
    stream = Stream(block, settings).copy(first)
    for step in steps:
        stream.step(step)
    rows = {}
    for *row, kind in Feed(block | {"schema": KEYED, "tombstones_delete": "_" not in form}, settings).take():
        rows.pop(row[0], None)
        rows |= {row[0]: tuple(row)} if kind in (RowKind.INSERT, RowKind.UPDATE_AFTER) else {}
    assert sorted(rows.values()) == states[-1]
    messages = topics.read(block["topic"])
    assert len({m.partition() for m in messages}) == 3
    assert len({(m.key(), m.partition()) for m in messages}) == len({m.key() for m in messages})
    compacted = {message.key(): message.value() for message in messages}
    assert sum(value is not None for value in compacted.values()) == len(rows)


def test_avro_is_read_by_the_avro_package_with_and_without_a_registry(settings, topics, block, registry):
    rows = EVERY_TYPE.select(["id", "big", "ok", "ratio", "price", "text", "raw", "day", "instant", "tags", "inner"])
    write(settings, rows, block | {"format": "avro", "schema.registry.url": registry.url})
    write(settings, rows, block | {"format": "avro", "avro_nullable_fields": True}, name="bare")
    bare = json.dumps(schema_of(row_type(table_from_arrow("t", rows.schema).columns), BARE_NAME, True, True))
    values = topics.values(block["topic"])
    assert {value[:5] for value in values[:3]} == {b"\0\0\0\0\1"}
    assert list(registry.subjects) == [f"{block['topic']}-value"]
    for schema, found in ((registry.schemas[0], [value[5:] for value in values[:3]]), (bare, values[3:])):
        reader = avro.io.DatumReader(avro.schema.parse(schema))
        assert [reader.read(avro.io.BinaryDecoder(io.BytesIO(value))) for value in found] == rows.to_pylist()
    registry.is_strict = True
    with pytest.raises(TableFault, match="Relax its compatibility"):
        write(settings, rows.select(["id"]), block | {"format": "avro", "schema.registry.url": registry.url})


@pytest.mark.slow
def test_topics_and_partitions_are_chosen_by_the_options(settings, topics, block):
    rows = pa.table({"to": [f"{topics.prefix}.a", f"{topics.prefix}.b"], "word": ["left", "right"]})
    write(settings, rows, block | {"topic": "${to}", "topic.partitions": 3, "assign_partitions": ["right", "left"]})
    assert [[m.partition() for m in topics.read(name)] for name in topics.names()] == [[1], [0]]
    write(settings, rows, block | {"partition_key_fields": ["word"]})
    assert [message.key() for message in topics.read(block["topic"])] == [b'{"word":"left"}', b'{"word":"right"}']


def test_each_start_mode(settings, topics, block):
    topics.send(topic := topics.create(), *numbers(1, 2), timestamp=(now := int(time.time() * 1000)))
    topics.send(topic, *numbers(3), timestamp=now + 1000)
    block |= {"schema": NUMBER}
    cases = [
        ({"start_mode": "earliest"}, [1, 2, 3]),
        ({"start_mode": "latest"}, []),
        ({"start_mode": "timestamp", "start_mode.timestamp": now + 1}, [3]),
        ({"start_mode": "earliest", "start_mode.end_timestamp": now + 1}, [1, 2]),
        ({"start_mode": "specific_offsets", "start_mode.offsets": {f"{topic}-0": 1}}, [2, 3]),
    ]
    assert [[n for (n,) in Read(settings, block | options).rows] for options, _ in cases] == [c[1] for c in cases]
    feed = Feed(block, settings)
    assert feed.take() == [(1,), (2,), (3,)]
    feed.source.acknowledge(feed.table, feed.position)
    topics.send(topic, *numbers(4))
    assert Read(settings, block).rows == [(4,)]
    feed.position = feed.source.first_position(feed.table, anew=True)
    assert len(feed.take()) == 4


def test_a_batch_that_runs_again_goes_on_from_what_its_sink_has(settings, topics, block, lake):
    topics.send(topic := topics.create(), *numbers(1, 2))
    for _ in range(2):
        run_job({"source": [block | {"schema": NUMBER}], "sink": [lake.block(table="items")]}, settings)
        topics.send(topic, *numbers(3))
    assert lake.rows() == [(1,), (2,), (3,)]


def test_a_pattern_finds_new_topics_and_partitions(settings, topics, block):
    topics.send(first := topics.create("in.a"), *numbers(1))
    feed = Feed(
        block | {"topic": rf"{topics.prefix}\.in\..*", "pattern": True, "schema": NUMBER, "start_mode": "latest"},
        settings,
    )
    topics.grow(first, 2)
    topics.send(first, *numbers(2), partition=1)
    topics.send(topics.create("in.b"), *numbers(3))
    topics.send(topics.create("other"), *numbers(4))
    assert (sorted(feed.take()), feed.take()) == ([(2,), (3,)], [])


def test_bad_messages_fail_are_skipped_or_are_set_aside(settings, topics, block):
    bad = [b"{", b"\xff", b'{"n": "seven"}', b"[]"]
    topics.send(topics.create(), *numbers(1), *bad, *numbers(2))
    block |= {"schema": NUMBER}
    with pytest.raises(TableFault, match="partition 0, offset 1"):
        Read(settings, block)
    assert (read := Read(settings, block | {"format_error_handle_way": "skip"})).rows == [(1,), (2,)]
    assert read.noted("4 bad message(s) are left out")
    assert Read(settings, block | {"dead_letter_topic": (aside := topics.create("aside"))}).rows == [(1,), (2,)]
    assert [(m.value(), dict(m.headers())["seaway.offset"]) for m in topics.read(aside)] == [
        (value, b"%d" % offset) for offset, value in enumerate(bad, 1)
    ]


def test_messages_that_retention_took_stop_the_table(settings, topics, block):
    topic = topics.create()
    feed = Feed(block | {"schema": NUMBER}, settings)
    topics.send(topic, *numbers(1, 2, 3))
    next(iter(topics.admin.delete_records([TopicPartition(topic, 0, 2)]).values())).result()
    with pytest.raises(TableFault, match="no longer has the messages"):
        feed.take()


def test_a_debezium_topic_tells_its_columns_and_their_changes(settings, block):
    stream = Stream(block := block | {"format": "compatible_debezium_json"}, settings).copy([(1, "a", 0)])
    feed = Feed(block, settings)
    assert (feed.table.full_name, feed.table.key, feed.take()) == ("shop.items", ("id",), [(1, "a", 0, 0)])
    stream.table = ITEMS.but(columns=(*ITEMS.columns, Column(name="more", type="int")), version="2")
    stream.step([(None, (2, "b", 1, 7))])
    assert (feed.take(), feed.changes[0].fills) == ([(2, "b", 1, 7, 0)], {"more": None})


@pytest.mark.parametrize(("position", "lsn"), [("1/A@2", 2**32 + 10), ("binlog.000007:1234@1/0-1-5", 0)])
def test_a_copy_starts_at_any_position_of_a_log(settings, topics, block, position, lsn):
    stream = Stream(block | {"format": "compatible_debezium_json"}, settings)
    sink, writer, split = stream.sink, stream.writer, Split(number=0, bounds="")
    sink.begin_load(writer, ITEMS, LIVE, [split])
    rows = BatchRows(lambda: [pa.record_batch(texts([(1, "a", 0)], ITEMS))])
    start = Cursor(topic_id="topic", log_id="log", offset=1, sequence=1, position=position)
    sink.load_split(writer, ITEMS, LIVE, split, rows, start)
    (told,) = (json.loads(value)["payload"] for value in topics.values(block["topic"]))
    assert (told["op"], told["after"], told["source"]["lsn"]) == ("r", {"id": 1, "label": "a", "n": 0}, lsn)


def test_a_full_queue_makes_room_though_no_batch_is_full(settings, topics, block):
    config = {"queue.buffering.max.messages": 300, "linger.ms": 50_000}
    stream = Stream(block | {"format": "compatible_debezium_json", "kafka.config": config}, settings).copy([])
    rows = [(n, f"label {n}", n) for n in range(1100)]
    stream.step([*((None, row) for row in rows), (rows[0], (1100, "moved", 0))])
    *inserted, deleted, tombstone, moved = topics.read(block["topic"])
    assert [tuple(json.loads(message.value())["payload"]["after"].values()) for message in inserted] == rows
    assert [message.headers() for message in (inserted[-1], deleted, tombstone, moved)] == [
        None,
        *[[("__debezium.newkey", b'{"id":1100}')]] * 2,
        [("__debezium.oldkey", b'{"id":0}')],
    ]


def test_what_a_message_cannot_hold_is_named(settings, topics, block):
    topics.create(**{"max.message.bytes": "2000"})
    stream = Stream(block, settings).copy([])
    with pytest.raises(BadValue, match=r"larger than the 2,000 bytes.*id = '1'"):
        stream.step([(None, (1, "x" * 3000, 0))])
    with pytest.raises(TableFault, match="left out label"):
        stream.step([((1, None, 0), (1, LEFT_OUT, 1))])
    with pytest.raises(TableFault, match="was truncated"):
        stream.step([(None, (1, "x", 0)), (None, None)])
    assert topics.values(block["topic"]) == []


def test_a_missing_topic_and_other_mistakes_are_named(settings, topics, block):
    with pytest.raises(TableFault, match=f"The topic {block['topic']} does not exist"):
        Read(settings, block)
    for options, message in (
        ({"schema_save_mode": "ERROR_WHEN_SCHEMA_NOT_EXIST"}, f"{block['topic']} does not exist"),
        ({"topic": "no spaces"}, "is not a topic's name"),
        ({"topic.replicas": 3}, "refuses the new topic"),
        ({"kafka.config": {"sasl.nonsense": "hush"}}, "sasl.nonsense is unknown"),
    ):
        with pytest.raises(BadInput, match=message):
            write(settings, EVERY_TYPE, block | options)
    assert topics.names() == []
