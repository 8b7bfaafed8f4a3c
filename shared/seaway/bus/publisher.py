"""Sending control messages."""

import time
from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException

from seaway.bus import codec
from seaway.bus.clients import new_producer
from seaway.bus.topics import Topic
from seaway.errors import Transient
from seaway.model.base import Message
from seaway.settings import Settings


@dataclass(frozen=True)
class Send:
    topic: Topic
    key: str
    message: Message | None  # None removes the key from a compacted topic.
    as_json: bool = False

    def value(self) -> bytes | None:
        if self.message is None:
            return None
        return self.message.model_dump_json().encode() if self.as_json else codec.encode(self.message)


class Publisher:
    """Delivers in order, and keeps trying for as long as the brokers are away. Safe across threads."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._producer = new_producer(settings, {"message.timeout.ms": 0})
        self._failure: KafkaError | None = None

    def send(self, topic: Topic, key: str, message: Message | None) -> None:
        self.send_bytes(topic, key, Send(topic, key, message).value())

    def send_bytes(self, topic: Topic, key: str, value: bytes | None) -> None:
        """Raises if an earlier message was refused for good: the process must not go on as if it was sent."""
        self._producer.poll(0)
        self._raise_failure()
        self._producer.produce(topic.of(self._settings), value, key.encode(), on_delivery=self._delivered)

    def flush(self, timeout_s: float = float("inf")) -> None:
        deadline = time.monotonic() + timeout_s
        while self._producer.flush(0.2):
            if time.monotonic() > deadline:
                raise Transient("Kafka did not take the message in time.", "Check that the brokers are up.")
        self._raise_failure()

    def _delivered(self, error: KafkaError | None, _message: object) -> None:
        self._failure = self._failure or error

    def _raise_failure(self) -> None:
        if self._failure:
            raise KafkaException(self._failure)
