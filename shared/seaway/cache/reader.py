"""Reads a cache directly, for what a lane's micro-batch does not bring."""

import threading
import time
from collections.abc import Iterator
from typing import Self

from confluent_kafka import KafkaError, TopicPartition

from seaway.bus.admin import kafka_errors
from seaway.bus.clients import new_consumer
from seaway.bus.topics import cache_topic
from seaway.cache.frames import StoredFrame, assemble, read_record
from seaway.errors import Transient
from seaway.settings import Settings

_TIMEOUT_S = 10
_EOF = KafkaError._PARTITION_EOF


class CacheReader:
    def __init__(self, settings: Settings, source_id: str) -> None:
        self._topic = cache_topic(settings, source_id).name
        self._consumer = new_consumer(settings, {"fetch.wait.max.ms": 10, "fetch.max.bytes": 32 << 20})
        self._is_assigned, self._leader_can_change = False, bool(settings.kafka)

    def after(self, offset: int) -> Iterator[StoredFrame]:
        """Ends at the cache's end."""
        return assemble(self._records(offset + 1, self._bounds()[1] if self._leader_can_change else 0))

    def last(self) -> StoredFrame | None:
        """The last committed frame, without its payload."""
        low, high = self._bounds()
        window = 4
        while high > low:
            start, found = max(low, high - window), None
            for record in self._records(start, high):
                found = record
                if record[0] >= high and _ends_frame(record[1]):
                    break
            if found:
                return StoredFrame(read_record(found[1]).but(payload=b""), found[0])
            if start == low:
                break
            window *= 4
        return None

    def _bounds(self) -> tuple[int, int]:
        with kafka_errors():
            return self._consumer.get_watermark_offsets(TopicPartition(self._topic, 0), _TIMEOUT_S)

    def _records(self, offset: int, end: int) -> Iterator[tuple[int, bytes | None]]:
        """A new leader shows an earlier end until its followers have reported, so none before `end` counts."""
        self._consumer.assign([TopicPartition(self._topic, 0, offset)])
        self._is_assigned, heard = True, time.monotonic()
        while True:
            message = self._consumer.poll(0.5)
            error = message.error() if message is not None else None
            if message is not None and error is None:
                yield message.offset() or 0, message.value()
                heard = time.monotonic()
            elif message is not None and error and error.code() == _EOF and (message.offset() or 0) >= end:
                return
            elif time.monotonic() - heard > _TIMEOUT_S:
                raise Transient(f"Kafka did not deliver {self._topic} in time.", "Check that the brokers are up.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def is_reusable(self) -> bool:
        if self._is_assigned:
            self._consumer.unassign()  # Or it would go on fetching.
        self._is_assigned = False
        return True

    def close(self) -> None:
        # Closing takes longer than a whole micro-batch.
        threading.Thread(target=self._consumer.close, daemon=True).start()


def _ends_frame(value: bytes | None) -> bool:
    frame = read_record(value)
    return frame.fragment == frame.fragments - 1
