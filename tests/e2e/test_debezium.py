"""Real Debezium follows the same changes, and its messages are compared with Seaway's, field by field."""

import datetime
import json

import pytest

from tests.support import debezium_values as values
from tests.support.debezium import Debezium
from tests.support.errands import verified
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow
# These say who read the change, when, and from where in the log.
OWN_SOURCE_FIELDS = ("version", "name", "snapshot", "sequence", "ts_ms", "ts_us", "ts_ns", "txId", "lsn")
OWN_SOURCE_FIELDS += ("server_id", "gtid", "file", "pos", "row", "thread")
KEEP_NULLS = {f"{part}.converter": "org.apache.kafka.connect.json.JsonConverter" for part in ("key", "value")}
KEEP_NULLS |= {f"{part}.converter.replace.null.with.default": False for part in ("key", "value")}


@pytest.fixture(scope="module")
def debezium(tmp_path_factory, users_kafka):
    with Debezium(tmp_path_factory.mktemp("debezium"), users_kafka) as server:
        yield server


def without_defaults(schema):
    """Seaway leaves out a column's default, which the converter would put in the place of a null."""
    inner = {"fields": list(map(without_defaults, schema["fields"]))} if "fields" in schema else {}
    return {name: value for name, value in schema.items() if name != "default"} | inner


def comparable(message, prefix, loose):
    key, value = (
        text and json.loads(text.replace(prefix.encode(), b"PREFIX")) for text in (message.key(), message.value())
    )
    found = {"key": key, "moves": [name for name, _ in message.headers() or () if name.endswith("key")]}
    if value:
        payload = value["payload"]
        found |= {"schema": without_defaults(value["schema"]), "fields": list(payload), "op": payload["op"]}
        found |= {
            f"source.{k}": v is None or k in OWN_SOURCE_FIELDS or v
            for k, v in payload["source"].items()
            if k not in OWN_SOURCE_FIELDS
        }
        found |= {"source": list(payload["source"])}
        for side in ("before", "after"):
            found |= {f"{side}.{name}": loose.get(name, lambda v: v)(v) for name, v in (payload[side] or {}).items()}
    return found


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_keys_schemas_and_values_are_debeziums(lab_for, topics, debezium, kind):
    lab, types = lab_for(kind, "postgresql"), values.POSTGRES if kind == "postgresql" else values.MYSQL
    lab.source.run(*[values.POSTGRES_TYPES] * (kind == "postgresql"), values.create(types), *values.inserts(types, 1))
    lab.source.run(*["ALTER TABLE kinds REPLICA IDENTITY FULL"] * (kind == "postgresql"))
    ours, theirs = f"{topics.prefix}.ours", f"{topics.prefix}.theirs"
    table = "public.kinds" if kind == "postgresql" else f"{lab.source.name}.kinds"

    def await_theirs(count):
        wait_for(lambda: f"{theirs}.{table}" in topics.names() and len(topics.read(f"{theirs}.{table}")) >= count, 180)

    with debezium.following(lab.source.url, theirs, **KEEP_NULLS):
        lab.start(target=f"kafka://{topics.servers}/{ours}")
        await_theirs(3)
        changes = [
            "UPDATE kinds SET c1 = 3 WHERE id < 4",
            "UPDATE kinds SET id = 20 WHERE id = 1",
            "DELETE FROM kinds WHERE id = 2",
        ]
        lab.source.run(*values.inserts(types, 11), *changes)
        lab.settle()
        await_theirs(14)
    # Debezium's own snapshot and log disagree on the spaces in MySQL's JSON, and on a fraction's last zeros.
    spellings = {
        "json": lambda v: v and json.loads(v),
        "timestamp(3) NULL": lambda v: v and datetime.datetime.fromisoformat(v),
    }
    loose = {f"c{n}": spellings[name] for n, name in enumerate(types) if name in spellings and kind == "mysql"}
    mine, wanted = (
        [comparable(m, prefix, loose) for m in topics.read(f"{prefix}.{table}")] for prefix in (ours, theirs)
    )
    assert [[(k, v, b.get(k)) for k, v in a.items() if b.get(k) != v] for a, b in zip(mine, wanted, strict=True)] == [
        []
    ] * 14
    assert mine == wanted
    keys = [
        [m.key().replace(prefix.encode(), b"") for m in topics.read(f"{prefix}.{table}")] for prefix in (ours, theirs)
    ]
    assert keys[0] == keys[1]
    assert verified(lab) == {"kinds": (0, 0, 0, 0)}


def test_a_topic_of_real_debezium_feeds_a_database(lab, topics, debezium):
    lab.source.run(
        "CREATE TABLE orders (id int PRIMARY KEY, price numeric(9,2), day date, at timestamp, note text, raw bytea)",
        r"INSERT INTO orders VALUES (1, -1.5, '2031-02-03', '2031-02-03 04:05:06.789012', 'é', '\x00ff')",
        "INSERT INTO orders (id) VALUES (2)",
    )
    with debezium.following(lab.source.url, topics.prefix):
        wait_for(lambda: topics.names() and topics.values(topics.names()[0]), 180)
        source = {
            "plugin_name": "Kafka",
            "bootstrap.servers": topics.servers,
            "topic": topics.names()[0],
            "format": "debezium_json",
        }
        job = {"env": {"job.mode": "STREAMING", "schema-changes.policy": "evolve"}, "source": [source]}
        lab.client.submit(job | {"sink": [{"plugin_name": "Jdbc", "url": lab.target.url}]}, lab.name)
        lab.settle()
        lab.source.run(
            "UPDATE orders SET id = 3 WHERE id = 1; DELETE FROM orders WHERE id = 2", "ALTER TABLE orders ADD n int"
        )
        lab.source.run("INSERT INTO orders (id, n) VALUES (4, 4)")
        wait_for(lambda: len(topics.values(topics.names()[0])) == 8)
        lab.assert_replicated("orders")
