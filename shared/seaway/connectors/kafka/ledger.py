"""A pipeline's state in a compacted topic, which is written in the same transactions as its messages.

Every writer first takes its transactional id, then announces it there, and then reads up to that announcement. A new
owner writes its epoch, and shuts out each id that was announced before. So a writer either sees the new epoch, or is
shut out by the brokers.
"""

import contextlib
import json
import time
from collections.abc import Iterator, Mapping
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, Producer, TopicPartition

from seaway.connectors.kafka.brokers import TIMEOUT_S, Brokers, await_connection
from seaway.connectors.kafka.options import KafkaSinkOptions
from seaway.connectors.kafka.producing import TRANSACTION_TUNING, await_full_batches, send
from seaway.connectors.protocols import Writer
from seaway.errors import Fenced, NeedsOperator, Transient
from seaway.failpoints import Point, failpoint
from seaway.model.base import digest

FORMAT = 1
TOPIC_CONFIG = {"cleanup.policy": "compact", "segment.bytes": str(4 << 20), "max.message.bytes": str(8 << 20)}
_COMMIT_TIMEOUT_S = 150
_BLOCKED_AFTER_S = 1
_ANNOUNCED = "open/"


def ledger_topic(options: KafkaSinkOptions, writer: Writer) -> str:
    """Each run of a job uses the same one."""
    return options.ledger_prefix + digest(writer.job_name, writer.pipeline.rpartition("-")[2])


class Ledger:
    """A key is `<pipeline> <name>`. A value is JSON with the format's version."""

    def __init__(self, brokers: Brokers, options: KafkaSinkOptions, writer: Writer) -> None:
        self._brokers, self._writer, self._topic = brokers, writer, ledger_topic(options, writer)
        self._ids = f"{options.transaction_prefix}-{writer.pipeline}-"
        # A note may be written twice. An idempotent producer can take half a second to get its id.
        fixed = {"linger.ms": 0, "enable.idempotence": False, "acks": "all"}
        self._notes = brokers.producer({"message.timeout.ms": TIMEOUT_S * 1000}, fixed)
        self._consumer = brokers.consumer(f"{options.transaction_prefix}-ledger")
        with brokers.errors(f"the topic {self._topic}"):
            await_connection(self._consumer, self._topic)
        self._consumer.assign([TopicPartition(self._topic, 0, OFFSET_BEGINNING)])
        self._role, self._producer, self._is_open = "", self._notes, False
        self.everyones: dict[str, Any] = {}

    def is_reusable(self) -> bool:
        return True

    def close(self) -> None:
        self._consumer.close()

    def key(self, name: str) -> str:
        return f"{self._writer.pipeline} {name}"

    def get(self, name: str) -> Any:
        return self.everyones.get(self.key(name))

    def under(self, prefix: str) -> dict[str, Any]:
        start = self.key(prefix)
        return {key.removeprefix(start): value for key, value in self.everyones.items() if key.startswith(start)}

    def holds(self, role: str) -> bool:
        """As far as it knows. If another has taken the role, the next commit fails."""
        return self._role == role

    def take(self, role: str) -> None:
        """Shuts out whoever had the role, and reads all that is committed."""
        self._role, self._producer = role, self._transactional(role)
        self._read_through(self._note(_ANNOUNCED + role, True))

    def claim(self) -> None:
        self._read_through(self._note(f"epoch/{self._writer.epoch}", True), unblocks=True)
        self._shut_out_all()
        self.catch_up()
        for older in (epoch for epoch in self.under("epoch/") if int(epoch) < self._writer.epoch):
            self._note(f"epoch/{older}", None)

    def catch_up(self) -> None:
        self._read_through(self._note("mark", True))

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Producer]:
        """Whatever is not committed by its end is taken back."""
        with self._brokers.errors(f"a transaction of {self._ids}{self._role}"):
            self._producer.begin_transaction()
            self._is_open = True
            try:
                yield self._producer
            finally:
                if self._is_open:
                    self._role = ""
                    with contextlib.suppress(KafkaException):  # Then whoever takes the role next does it.
                        self._producer.abort_transaction(TIMEOUT_S)

    def commit(self, point: Point, records: Mapping[str, Any], leaves: bool = False) -> None:
        """By their whole keys. None removes one."""
        records = {**records, self.key(_ANNOUNCED + self._role): None} if leaves else records
        for key, value in records.items():
            send(self._producer, self._topic, _encoded(value), key.encode(), 0)
        await_full_batches(self._producer)
        with failpoint(point, self._writer.job_name):
            self._producer.commit_transaction(_COMMIT_TIMEOUT_S)
            self._is_open = False
        self._role = "" if leaves else self._role
        for key, value in records.items():
            self._set(key, value)

    def _shut_out_all(self) -> None:
        for role in self.under(_ANNOUNCED):
            self._transactional(role)
            self._role = "" if role == self._role else self._role

    def _transactional(self, role: str) -> Producer:
        producer = self._brokers.producer(TRANSACTION_TUNING, {"transactional.id": self._ids + role})
        with self._brokers.errors(f"the transactional id {self._ids}{role}"):
            await_connection(producer, self._topic)
            producer.init_transactions(TIMEOUT_S)
        return producer

    def _note(self, name: str, value: Any) -> int:
        """Outside any transaction. Returns its offset."""
        reports = []
        with self._brokers.errors(f"the topic {self._topic}"):
            self._notes.produce(
                self._topic, _encoded(value), self.key(name), 0, on_delivery=lambda *report: reports.append(report)
            )
            self._notes.flush()
            if error := reports[0][0]:
                raise KafkaException(error)
        return int(reports[0][1].offset())

    def _read_through(self, offset: int, unblocks: bool = False) -> None:
        """A dead writer's open transaction hides all that follows it, but not its own announcement."""
        deadline = time.monotonic() + TIMEOUT_S
        while time.monotonic() < deadline:
            message = self._consumer.poll(_BLOCKED_AFTER_S)
            if message is None:
                self._refuse_older_epoch()
                if unblocks:
                    self._shut_out_all()
            elif (error := message.error()) and error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                with self._brokers.errors(f"the topic {self._topic}"):
                    raise KafkaException(error)
            elif not error:
                self._set((message.key() or b"").decode(), self._decoded(message.value()))
                if (message.offset() or 0) >= offset:
                    return self._refuse_older_epoch()
        raise Transient(f"The topic {self._topic} could not be read to its end.", "If it lasts, check the brokers.")

    def _refuse_older_epoch(self) -> None:
        if any(int(epoch) > self._writer.epoch for epoch in self.under("epoch/")):
            raise Fenced(f"A newer owner writes for pipeline {self._writer.pipeline}.")

    def _set(self, key: str, value: Any) -> None:
        if value is None:
            self.everyones.pop(key, None)
        else:
            self.everyones[key] = value

    def _decoded(self, value: bytes | None) -> Any:
        if value is None:
            return None
        with contextlib.suppress(ValueError, KeyError, TypeError):
            if (record := json.loads(value))["format"] == FORMAT:
                return record["value"]
        raise NeedsOperator(
            f"The topic {self._topic} holds a record that this Seaway cannot read.",
            "Upgrade Seaway. If another program has written there, give the job a new name.",
        )


def _encoded(value: Any) -> bytes | None:
    return None if value is None else json.dumps({"format": FORMAT, "value": value}).encode()
