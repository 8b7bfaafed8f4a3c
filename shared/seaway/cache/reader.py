"""Reads a cache directly, for what a lane does not hold."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Self

from confluent_kafka import KafkaError, Message, TopicPartition

from seaway.bus.admin import kafka_errors
from seaway.bus.clients import new_consumer
from seaway.bus.topics import cache_topic
from seaway.cache.frames import StoredFrame, assemble, read_record
from seaway.cache.marks import Mark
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
        records = self._records(offset + 1, self._bounds()[1] if self._leader_can_change else 0)
        return assemble((record.offset() or 0, record.value()) for record in records)

    def last(self) -> StoredFrame | None:
        """The last committed frame, without its payload."""
        found = self._last(_ends_frame)
        if found is None:
            return None
        return StoredFrame(read_record(found.value()).but(payload=b""), found.offset() or 0)

    def last_mark(self) -> Mark | None:
        found = self._last(lambda _: True)
        return None if found is None else Mark.of(found.offset() or 0, found.key())

    def mark_at(self, offset: int) -> Mark:
        """Of the first record at or after the offset, which must not be past the last."""
        low, high = self._bounds()
        for record in self._records(max(offset, low), high):
            return Mark.of(record.offset() or 0, record.key())
        raise Transient(f"{self._topic} has been emptied.")

    def _last(self, may_stop_at: Callable[[bytes | None], bool]) -> Message | None:
        """Under a busy writer, it stops at a record that came after the call."""
        low, high = self._bounds()
        window = 4
        while high > low:
            start, found = max(low, high - window), None
            for record in self._records(start, high):
                found = record
                if (record.offset() or 0) >= high and may_stop_at(record.value()):
                    break
            if found is not None:
                return found
            if start == low:
                break
            window *= 4
        return None

    def _bounds(self) -> tuple[int, int]:
        with kafka_errors():
            return self._consumer.get_watermark_offsets(TopicPartition(self._topic, 0), _TIMEOUT_S)

    def _records(self, offset: int, end: int) -> Iterator[Message]:
        """A new leader shows an earlier end until its followers have reported, so none before `end` counts."""
        self._consumer.assign([TopicPartition(self._topic, 0, offset)])
        self._is_assigned, heard = True, time.monotonic()
        while True:
            message = self._consumer.poll(0.5)
            error = message.error() if message is not None else None
            if message is not None and error is None:
                yield message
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
        # Closing takes longer than a small step.
        threading.Thread(target=self._consumer.close, daemon=True).start()


def _ends_frame(value: bytes | None) -> bool:
    frame = read_record(value)
    return frame.fragment == frame.fragments - 1
