"""Changes from PostgreSQL to Kafka as Debezium's JSON, against a tuned and warm Debezium."""

import contextlib
import io
import json
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.json
from confluent_kafka import Consumer, KafkaError, TopicPartition

from benchmarks.cases import backlog, followers
from benchmarks.data.backlogs import Backlog
from benchmarks.harness.database import Database
from benchmarks.harness.draining import frozen_sender, until
from benchmarks.harness.figures import TIMES, Result, figure
from benchmarks.harness.meter import Run, child_pids
from benchmarks.harness.rig import Failed, Rig, wait_until
from benchmarks.harness.turns import SEAWAY, compared, in_turns
from seaway.jobs.from_urls import sync_job
from tests.support.brokers import ThrowawayKafka
from tests.support.debezium import Debezium
from tests.support.messages import Topics

_PEER = "Debezium"
_CONNECT = {"producer.compression.type": "lz4", "producer.linger.ms": 20, "producer.batch.size": 512 << 10}
_CONNECT |= {f"{part}.converter.schemas.enable": "false" for part in ("key", "value")}
_CONNECTOR = {"max.batch.size": 8192, "max.queue.size": 32_768, "poll.interval.ms": 10}

_Drain = Iterator[Callable[[], Run]]


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    changes, earlier = Backlog().scaled(scale), child_pids()
    with rig.scratch() as folder, ThrowawayKafka(folder, brokers=1) as kafka:
        rig = rig.also_counting(*child_pids() - earlier)
        with Debezium(folder, kafka.servers(), java_options=("-XX:+UseParallelGC",), **_CONNECT) as debezium:
            runs = in_turns(rounds, lambda: _one_round(rig, kafka.servers(), debezium, changes))
    found = compared("To Kafka as Debezium's JSON", changes.changes, "changes", runs, {_PEER: 2})
    shares = (ours.cost.cpu_s / theirs.cost.cpu_s for ours, theirs in zip(runs[SEAWAY], runs[_PEER], strict=True))
    found.figures.append(figure("CPU per change, against Debezium", TIMES, *shares, at_most=0.5))
    return [found]


def _one_round(rig: Rig, servers: str, debezium: Any, changes: Backlog) -> dict[str, Run]:
    count = changes.rows + changes.changes
    with contextlib.closing(_Topic(servers)) as ours, contextlib.closing(_Topic(servers)) as theirs:

        @contextlib.contextmanager
        def seaway(rig: Rig, source: Database, changes: Backlog) -> _Drain:
            target = f"kafka://{servers}/{ours.prefix}?debezium_record_include_schema=false"
            with (
                rig.streaming(sync_job(source.url, target, follow=True)),
                frozen_sender(source, followers.SEAWAY_SLOT) as thaw,
            ):
                yield lambda: rig.measure(until(thaw, lambda: ours.ends_with(changes.last_id, count)))

        @contextlib.contextmanager
        def peer(rig: Rig, source: Database, changes: Backlog) -> _Drain:
            with debezium.following(source.url, theirs.prefix, **_CONNECTOR) as slot:
                wait_until(lambda: theirs.ends_with(changes.rows, changes.rows), 0.1)
                # Debezium connects anew at its first change, so that must not be on the clock.
                source.run(f"UPDATE orders SET paid = paid WHERE id = {changes.rows}")
                wait_until(lambda: theirs.ends_with(changes.rows, changes.rows + 1), 0.1)
                with frozen_sender(source, slot) as thaw:
                    work = until(thaw, lambda: theirs.ends_with(changes.last_id, count + 1))
                    yield lambda: rig.measure_peer(work, debezium.process.pid)
            wait_until(lambda: not source.run(f"SELECT active FROM pg_replication_slots WHERE slot_name = '{slot}'"))

        runs = backlog.one_round(rig, changes, {SEAWAY: seaway, _PEER: peer})
        sent, wanted = ours.events(), theirs.events(without_offset=changes.rows)
    if len(sent) != count or not sent.equals(wanted):
        raise Failed("Seaway and Debezium sent different rows.")
    return runs


class _Topic:
    def __init__(self, servers: str) -> None:
        topics = Topics(servers)
        self.prefix, self._name = topics.prefix, topics.create("public.orders")
        config = {"bootstrap.servers": servers, "group.id": "bench", "fetch.wait.max.ms": 10}
        self._consumer = Consumer(config | {"enable.partition.eof": True, "fetch.queue.backoff.ms": 10})

    def ends_with(self, key: int, count: int) -> bool:
        """Whether so many events are committed. Reading them all would take time from the follower."""
        end = self._consumer.get_watermark_offsets(TopicPartition(self._name, 0), 10)[1]
        if end < count:
            return False
        self._consumer.assign([TopicPartition(self._name, 0, end - 3)])
        messages = self._consumer.consume(3, 0.05)
        self._consumer.unassign()
        return any(json.loads(message.key() or "{}") == {"id": key} for message in messages if not message.error())

    def events(self, without_offset: int | None = None) -> pa.Table:
        """Each one's operation and new row, sorted."""
        self._consumer.assign([TopicPartition(self._name, 0, 0)])
        lines, has_ended = io.BytesIO(), False
        while not has_ended:
            for message in self._consumer.consume(10_000, 0.1):
                if error := message.error():
                    has_ended = error.code() == KafkaError._PARTITION_EOF
                elif message.offset() != without_offset:
                    lines.write((message.value() or b"") + b"\n")
        lines.seek(0)
        events = pyarrow.json.read_json(lines).select(["op", "after"]).flatten()
        return events.sort_by([("after.id", "ascending"), ("op", "ascending")])

    def close(self) -> None:
        self._consumer.close()
