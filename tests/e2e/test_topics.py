"""Users' own topics, as targets and as sources."""

import json

import pytest

from seaway.model.public import JobState
from tests.support.background import repeating
from tests.support.errands import verified
from tests.support.tables import BINS, MANUALS, PINGS
from tests.support.waiting import wait_for

slow = pytest.mark.slow
STREAMING = {"job.mode": "STREAMING", "checkpoint.interval": 500, "job.retry.interval.seconds": 0.5}
RIGHT = (0, 0, 0, 0)


def url_of(topics, query=""):
    return f"kafka://{topics.servers}/{topics.prefix}?topic.partitions=2{query}"


def payloads(topics, table):
    return [value and json.loads(value)["payload"] for value in topics.values(f"{topics.prefix}.public.{table}")]


def reading(topics, **options):
    return {"plugin_name": "Kafka", "bootstrap.servers": topics.servers, "consumer.group": topics.prefix} | options


def test_a_database_goes_through_debeziums_format_to_another_with_its_schema_changes(lab, topics):
    lab.source.run(BINS, MANUALS, PINGS)
    lab.cli("sync", lab.source.url, url_of(topics), "--follow", "--detach", "--name", lab.name)
    lab.settle()
    assert topics.names() == [f"{topics.prefix}.public.{name}" for name in ("bins", "manuals", "pings")]
    source = reading(topics, topic=rf"{topics.prefix}\.public\.(bins|manuals)", pattern=True, format="debezium_json")
    job = {"env": STREAMING | {"schema-changes.policy": "evolve"}, "source": [source]}
    lab.client.submit(job | {"sink": [{"plugin_name": "Jdbc", "url": lab.target.url}]}, "onward")
    lab.assert_replicated("bins", "manuals", name="onward")
    lab.source.run(
        "UPDATE bins SET id = 3 WHERE id = 1; DELETE FROM bins WHERE id = 2; UPDATE manuals SET rev = 1",
        "ALTER TABLE bins ADD size int; INSERT INTO bins VALUES (4, 'new', 7); DELETE FROM pings WHERE ctid = '(0,1)'",
    )
    lab.settle()
    lab.assert_replicated("bins", "manuals", name="onward")
    assert payloads(topics, "manuals")[-1]["after"] == {"id": 1, "rev": 1, "body": "__debezium_unavailable_value"}
    assert verified(lab) == dict.fromkeys(["bins", "manuals", "pings"], RIGHT)


@slow
def test_verify_finds_and_repairs_a_strangers_message(lab, topics):
    lab.source.run(BINS, "ALTER TABLE bins REPLICA IDENTITY FULL")
    lab.start(target=url_of(topics, "&format=json&topic.partitions=1"))
    topics.send(f"{topics.prefix}.public.bins", '{"id":1,"tag":"wrong"}', '{"id":9,"tag":"surplus"}')
    assert verified(lab, repair=True) == {"bins": (0, 1, 1, 2)}
    assert verified(lab) == {"bins": RIGHT}


def test_a_large_value_that_the_sink_cannot_look_up_is_caught_before_the_start(lab, topics):
    lab.source.run(MANUALS)
    output = lab.cli("sync", lab.source.url, url_of(topics, "&format=canal_json"), "--follow", code=2)
    assert "may leave out a large body" in output
    assert "REPLICA IDENTITY FULL" in output
    assert (topics.names(), lab.source.traces()) == ([], [])


@slow
def test_kills_of_the_worker_repeat_no_message(lab, topics):
    lab.source.run(
        "CREATE TABLE counts AS SELECT n id FROM generate_series(1, 60000) n; ALTER TABLE counts ADD PRIMARY KEY (id)"
    )

    def insert():
        lab.source.run("INSERT INTO counts SELECT max(id) + 1 FROM counts")

    with repeating(insert, 0.05):
        lab.submit(target=url_of(topics, "&format=json"), split_rows=5000)
        wait_for(lambda: topics.names() and topics.read(topics.names()[0], "read_uncommitted"))
        lab.kill("jvm")
        lab.settle()
        lab.kill("worker")
    lab.settle()
    sent = sorted((json.loads(value)["id"],) for value in topics.values(topics.names()[0]))
    assert sent == lab.source.rows("SELECT id FROM counts ORDER BY id")


@slow
@pytest.mark.parametrize("sink", ["database", "iceberg"])
def test_a_topic_feeds_a_sink_each_message_once_through_kills(lab, topics, lake, sink):
    topic, sent = topics.create(partitions=2), []

    def send():
        sent.append((len(sent),))
        topics.send(topic, json.dumps({"n": len(sent) - 1}))

    database = {"plugin_name": "Jdbc", "url": lab.target.url, "table": "public.items"}
    source = reading(topics, topic=topic, schema={"fields": {"n": "int"}})
    with repeating(send, 0.05):
        lab.client.submit(
            {
                "env": STREAMING,
                "source": [source],
                "sink": [database if sink == "database" else lake.block(table="items")],
            },
            lab.name,
        )
        lab.settle()
        lab.kill("jvm")
        lab.settle()
        lab.kill("worker")
    lab.settle()
    assert (lab.target.rows("SELECT n FROM items ORDER BY n") if sink == "database" else lake.rows()) == sent


@slow
def test_a_bad_message_stops_its_table_until_it_is_set_aside(lab, topics):
    topics.send(topic := topics.create(), '{"n": 1}', "{", '{"n": 2}')
    source = reading(topics, topic=topic, schema={"fields": {"n": "int"}})
    job = {
        "env": STREAMING,
        "source": [source],
        "sink": [{"plugin_name": "Jdbc", "url": lab.target.url, "table": "public.items"}],
    }
    lab.client.submit(job, lab.name)
    assert "offset 1" in lab.failure()
    lab.client.delete(lab.name)
    wait_for(lambda: not lab.client.jobs())
    lab.client.submit(job | {"source": [source | {"dead_letter_topic": (aside := topics.create("aside"))}]}, lab.name)
    assert lab.settle().state is JobState.RUNNING
    assert (lab.target.rows("SELECT n FROM items ORDER BY n"), topics.values(aside)) == ([(1,), (2,)], [b"{"])


def test_a_missing_topic_fails_the_check_and_the_start(lab, topics, tmp_path):
    text = f'source {{ Kafka {{ bootstrap.servers = "{topics.servers}", topic = "{topics.prefix}" }} }}'
    (tmp_path / "job.conf").write_text(text + "\nsink { Console {} }")
    for command in (["check", "--connect"], ["run"]):
        assert f"The topic {topics.prefix} does not exist" in lab.cli(*command, "job.conf", cwd=tmp_path, code=2)
