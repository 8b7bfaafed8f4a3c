"""Changes from PostgreSQL to Kafka as Debezium's JSON, against a tuned and warm Debezium."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Iterator
from typing import Any

from confluent_kafka import Consumer, TopicPartition

from benchmarks import orders
from benchmarks.backlog import CHANGES, drain
from benchmarks.figures import Figure, ratios
from benchmarks.rig import Database, Rig, new_database, wait_until
from tests.support.brokers import ThrowawayKafka
from tests.support.debezium import Debezium
from tests.support.messages import Topics

_CONNECT = {"producer.compression.type": "lz4", "producer.linger.ms": 20, "producer.batch.size": 512 << 10}
_CONNECT |= {f"{part}.converter.schemas.enable": "false" for part in ("key", "value")}
_CONNECTOR = {"max.batch.size": 8192, "max.queue.size": 32_768, "poll.interval.ms": 10}
_Follower = Callable[[Database, str], contextlib.AbstractContextManager[object]]


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    changes = int(CHANGES * scale)
    with (
        rig.scratch() as folder,
        ThrowawayKafka(folder, brokers=1) as kafka,
        Debezium(folder, kafka.servers(), java_options=("-XX:+UseParallelGC",), **_CONNECT) as debezium,
    ):

        @contextlib.contextmanager
        def seaway(source: Database, prefix: str) -> Iterator[None]:
            target = f"kafka://{kafka.servers()}/{prefix}?debezium_record_include_schema=false"
            rig.seaway("sync", source.url, target, "--follow", "--detach", "--name", "bench")
            rig.seaway("wait", "bench")
            yield
            rig.seaway("delete", "bench")

        def peer(source: Database, prefix: str) -> Any:
            return debezium.following(source.url, prefix, **_CONNECTOR)

        found = [[_run(rig, Topics(kafka.servers()), f, changes) for f in (seaway, peer)] for _ in range(rounds + 1)]
    if len({digest for both in found for _, digest in both}) > 1:
        raise SystemExit("Seaway and Debezium sent different rows.")
    ours, theirs = ([both[side][0] for both in found[1:]] for side in (0, 1))  # The first round warms both.
    return [
        Figure(f"{changes:,} changes to Kafka: Seaway", "changes/s", ours),
        Figure("  Debezium", "changes/s", theirs),
        Figure("  ratio", "", ratios(ours, theirs), at_least=1.3),
    ]


def _run(rig: Rig, topics: Any, follower: _Follower, changes: int) -> tuple[float, str]:
    topic, rows = topics.create("public.orders"), changes // 3
    config = {"bootstrap.servers": topics.servers, "group.id": "bench", "fetch.wait.max.ms": 10}
    with new_database(rig.source_server) as source, contextlib.closing(Consumer(config)) as consumer:

        def ends_with(number: int) -> bool:
            """Reading every message would take time from the follower."""
            end = consumer.get_watermark_offsets(TopicPartition(topic, 0), 10)[1]
            if end < number:
                return False
            consumer.assign([TopicPartition(topic, 0, end - 3)])
            return any(json.loads(m.key() or "{}") == {"id": number} for m in consumer.consume(3, 0.05))

        source.run(orders.CREATE, orders.insert(1, rows), "VACUUM ANALYZE orders")
        with follower(source, topics.prefix):
            wait_until(lambda: source.run("SELECT bool_or(active) FROM pg_replication_slots"))
            source.run(orders.insert(rows + 1, rows + 1))
            wait_until(lambda: ends_with(rows + 1), 0.2)
            rate = drain(source, rows + 1, changes, ends_with)
    told = (json.loads(value) for value in topics.values(topic))
    return rate, hashlib.sha256("".join(sorted(json.dumps([m["op"], m["after"]]) for m in told)).encode()).hexdigest()
