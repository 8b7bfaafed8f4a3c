"""Following a control topic without a consumer group."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from confluent_kafka import OFFSET_BEGINNING, KafkaError, TopicPartition, murmur2

from seaway.bus.access import require_access
from seaway.bus.admin import forbidden, kafka_errors
from seaway.bus.clients import new_consumer
from seaway.bus.topics import Topic
from seaway.errors import Transient
from seaway.settings import Settings

_TIMEOUT_S = 5


@dataclass(frozen=True)
class Entry:
    key: str
    value: bytes | None
    offset: int


class TopicReader:
    def __init__(
        self,
        settings: Settings,
        topic: Topic,
        *,
        from_now: bool = False,
        partition: int | None = None,
        key: str = "",
        for_ever: bool = False,
    ) -> None:
        """With a `key`, it reads only the partition that holds it."""
        name = topic.of(settings)
        require_access(settings)
        # Closing a consumer waits for its last fetch, but short fetches keep an idle broker busy.
        # A partition whose start must be looked up waits for one too.
        wait_ms = (5000 if from_now else 2000) if for_ever else 100
        self._consumer = new_consumer(settings, {"fetch.wait.max.ms": wait_ms})
        try:
            with kafka_errors():
                metadata = self._consumer.list_topics(name, timeout=_TIMEOUT_S).topics[name]
                if metadata.error and metadata.error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                    raise forbidden(name)
                if metadata.error or not metadata.partitions:
                    raise Transient(f"The topic {name} does not exist.", "Start the services; they create it.")
                if key:
                    partition = murmur2(key.encode(errors="replace"), len(metadata.partitions))
                numbers = list(metadata.partitions) if partition is None else [partition]
                # -1 asks for the end. It is resolved now, so nothing sent after this call is missed.
                ends = self._consumer.offsets_for_times([TopicPartition(name, n, -1) for n in numbers], _TIMEOUT_S)
            if any(end.error or end.offset < 0 for end in ends):
                raise Transient(f"The topic {name} has no leader.", "Check that the brokers are up.")
        except BaseException:
            self.close()
            raise
        self._unread = {} if from_now else {end.partition: end.offset for end in ends if end.offset > 0}
        self._next = {end.partition: 0 if end.partition in self._unread else end.offset for end in ends}
        self._consumer.assign(
            [
                TopicPartition(name, e.partition, OFFSET_BEGINNING if e.partition in self._unread else e.offset)
                for e in ends
            ]
        )

    def arrived(self, timeout_s: float) -> Iterator[Entry]:
        """Yields what has been sent by now and is still unread."""
        with kafka_errors():
            partitions = [TopicPartition(p.topic, p.partition, -1) for p in self._consumer.assignment()]
            ends = self._consumer.offsets_for_times(partitions, _TIMEOUT_S)
        self._unread = {end.partition: end.offset for end in ends if end.offset > self._next[end.partition]}
        return self.existing(timeout_s)

    def existing(self, timeout_s: float = float("inf")) -> Iterator[Entry]:
        """Yields what the topic held when this reader was made. The timeout applies to a silence."""
        heard = time.monotonic()
        while self._unread:
            if entry := self.poll(0.2):
                heard = time.monotonic()
                yield entry
            elif time.monotonic() - heard > timeout_s:
                raise Transient("Kafka did not answer in time.", "Check that the brokers are up.")

    def poll(self, timeout_s: float) -> Entry | None:
        message = self._consumer.poll(timeout_s)
        if message is None:
            return None
        partition, offset, error = message.partition() or 0, message.offset() or 0, message.error()
        if error and error.code() != KafkaError._PARTITION_EOF:
            return None  # librdkafka reconnects by itself.
        self._next[partition] = offset if error else offset + 1
        if self._unread.get(partition, 0) <= self._next[partition]:
            self._unread.pop(partition, None)
        return None if error else Entry((message.key() or b"").decode(errors="replace"), message.value(), offset)

    def close(self) -> None:
        self._consumer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
