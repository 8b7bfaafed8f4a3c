"""Writes to topics, Iceberg tables and Hive tables are stopped half-way."""

import json

import pytest

from seaway.connectors.protocols import Alteration
from seaway.failpoints import Mode, Point
from seaway.model.tables import Column
from tests.support.failpoints import FENCED, breaking, carry_through, child, exit_code, named
from tests.support.files import Read, visible
from tests.support.streaming import ITEMS, KEYLESS, Stream, follow, random_steps

FIRST, STEPS, STATES = random_steps(1, 3, 10, KEYLESS, truncates=False)
APPENDED = KEYLESS.but(changelog=False)
INSERTS = [[(None, (100 + n, "new", n))] for n in range(3)]
WIDER = APPENDED.but(columns=(*ITEMS.columns, Column(name="extra")), version="2")


def kafka_block(topics):
    return {
        "plugin_name": "Kafka",
        "bootstrap.servers": topics.servers,
        "topic": topics.create(),
        "format": "debezium_json",
    } | {"ledger_topic_prefix": topics.prefix, "transaction_prefix": topics.prefix}


def assert_told_once(topics, block):
    messages = [json.loads(value) for value in topics.values(block["topic"])]
    told = [
        tuple(message[side] and tuple(message[side].values()) for side in ("before", "after")) for message in messages
    ]
    assert sorted(told[: len(FIRST)]) == [(None, row) for row in FIRST]
    assert told[len(FIRST) :] == [change for step in STEPS for change in step]


@pytest.mark.slow
@breaking(named("kafka"))
def test_a_topic_tells_of_each_change_once_and_in_order(failpoints, points, mode, settings, topics):
    failpoints.arm_all(points, mode)
    carry_through(follow, block := kafka_block(topics), settings, KEYLESS, FIRST, STEPS)
    assert_told_once(topics, block)


@pytest.mark.slow
@breaking((Point.KAFKA_SPLIT,), (Point.KAFKA_CHANGES,), modes=[Mode.HOLD])
def test_a_writer_that_wakes_after_its_successor_sends_nothing(failpoints, points, mode, settings, topics):
    failpoints.arm(*points, mode)
    with child(follow, 1, *(work := (block := kafka_block(topics), settings, KEYLESS, FIRST, STEPS))) as replaced:
        failpoints.await_fired(*points)
        carry_through(follow, *work, first_epoch=2)
        assert failpoints.release(*points).startswith("refused")
        assert exit_code(replaced) == FENCED
    assert_told_once(topics, block)


@pytest.mark.parametrize(
    "lake", ["hadoop", *(pytest.param(k, marks=pytest.mark.slow) for k in ("hive", "rest", "s3"))], indirect=True
)
@breaking(named("iceberg", Point.ICEBERG_ALTER))
def test_an_iceberg_table_takes_each_change_once(failpoints, points, mode, settings, lake):
    failpoints.arm_all(points, mode)
    carry_through(follow, lake.block(), settings, KEYLESS, FIRST, STEPS)
    assert lake.states() == [FIRST, *STATES]


@breaking((Point.ICEBERG_STAGE,), modes=[Mode.BEFORE])
def test_the_files_of_a_killed_task_are_removed(failpoints, points, mode, settings, lake):
    failpoints.arm_all(points, mode)
    carry_through(follow, lake.block(), settings, ITEMS, FIRST, [])
    listed = {task.file.file_path for task in lake.table().scan().plan_files()}
    assert {f"file://{path}" for path in lake.files() if path.parent.name != "metadata"} == listed


@pytest.mark.parametrize(
    "lake", ["hadoop", *(pytest.param(k, marks=pytest.mark.slow) for k in ("hive", "rest"))], indirect=True
)
@breaking((Point.ICEBERG_COMMIT,), modes=[Mode.HOLD])
def test_a_commit_that_wakes_after_its_successor_adds_nothing(failpoints, points, mode, settings, lake):
    failpoints.arm(*points, mode)
    with child(follow, 1, lake.block(), settings, KEYLESS, FIRST, []) as replaced:
        failpoints.await_fired(*points)
        carry_through(follow, lake.block(), settings, KEYLESS, FIRST, STEPS, first_epoch=2)
        assert failpoints.release(*points).startswith("refused")
        assert exit_code(replaced) == 0
    assert lake.states() == [FIRST, *STATES]


def widen(epoch, block, settings):
    stream = Stream(block, settings, APPENDED, epoch)
    stream.sink.reshape(
        stream.writer, Alteration(APPENDED, WIDER, {n: n for n in ("id", "label", "n")}, {"extra": None}), 1
    )


@breaking((Point.ICEBERG_ALTER,))
def test_an_iceberg_table_is_altered_once(failpoints, points, mode, settings, lake):
    follow(1, lake.block(), settings, APPENDED, FIRST, [])
    failpoints.arm_all(points, mode)
    carry_through(widen, lake.block(), settings)
    assert (lake.rows(), len(lake.table().schemas())) == ([(*row, None) for row in FIRST], 2)


@breaking(named("hive"))
def test_a_hive_table_gets_each_row_once_in_a_registered_partition(failpoints, points, mode, settings, hive):
    block = hive.create("items", {"id": "bigint", "label": "string"}, {"n": "int"})
    failpoints.arm_all(points, mode)
    carry_through(follow, block, settings, APPENDED, FIRST, INSERTS)
    carry_through(widen, block, settings, first_epoch=10)
    rows = [*FIRST, *(step[0][1] for step in INSERTS)]
    assert sorted(Read(settings, block).rows) == [(number, label, None, n) for number, label, n in rows]
    assert hive.partitions("items") == ["n=0", "n=1", "n=2"]
    assert (len(visible(hive.folder("items"))), list(hive.folder("items").rglob("*.staged"))) == (9, [])
