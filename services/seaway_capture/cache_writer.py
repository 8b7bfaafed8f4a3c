"""Appends frames to a source's cache, in Kafka transactions under the source's id."""

import uuid
from collections.abc import Sequence
from typing import Any

from seaway.bus.admin import Admin, kafka_errors
from seaway.bus.clients import new_producer
from seaway.bus.topics import cache_topic
from seaway.cache.frames import to_records
from seaway.cache.marks import Tally
from seaway.cache.reader import CacheReader
from seaway.connectors.protocols import LogLost, Packet
from seaway.failpoints import Point, failpoint
from seaway.model.frames import Barrier, Frame, FrameKind, LogPosition
from seaway.settings import Settings

_TIMEOUT_S = 30


class CacheWriter:
    """After any error, make a new one: only reading the cache tells whether a commit went through."""

    def __init__(self, settings: Settings, admin: Admin, source_id: str) -> None:
        self._settings, self._admin, self._source_id = settings, admin, source_id
        self._topic = cache_topic(settings, source_id)
        # Frames are compressed already, and a batch must stay within the broker's default message size.
        overrides = {"transactional.id": self._topic.name, "compression.type": "none", "batch.size": 900_000}
        self._producer = new_producer(settings, overrides | {"linger.ms": 0})
        self._last: Frame | None = None
        self._tally = Tally()
        with kafka_errors():
            self._producer.init_transactions(_TIMEOUT_S)  # Fences the last owner, before anything is read.

    @property
    def last(self) -> Frame:
        assert self._last
        return self._last

    def resume(self) -> Frame:
        topic_id = self._admin.topic_id(self._topic.name)
        if topic_id:
            with CacheReader(self._settings, self._source_id) as reader:
                stored, self._tally = reader.last(), Tally(reader.last_mark())
            self._last = stored.frame if stored else None
        if self._last is None or self._last.topic_id != topic_id:
            raise LogLost(f"The cache {self._topic.name} was deleted or emptied, and with it changes may be lost.")
        return self._last

    def start_chain(self, server_id: str, position: LogPosition) -> None:
        with failpoint(Point.CACHE_CREATE, self._source_id):
            self._admin.create([self._topic])
        first = Frame(
            kind=FrameKind.HEARTBEAT,
            topic_id=self._admin.topic_id(self._topic.name) or "",
            log_id=uuid.uuid4().hex[:16],
            server_id=server_id,
            sequence=0,
            previous=None,
            position=position,
        )
        self._commit(Point.CACHE_START, [(first, b"")])

    def append(self, packets: Sequence[Packet]) -> None:
        frames, last = [], self.last
        for packet in packets:
            last = _following(
                last, FrameKind.DATA, packet.position, schemas=packet.schemas, commit_time_ms=packet.commit_time_ms
            )
            frames.append((last, packet.payload))
        self._commit(Point.CACHE_APPEND, frames)

    def mark(self, position: LogPosition, barrier: Barrier | None = None) -> None:
        kind = FrameKind.BARRIER if barrier else FrameKind.HEARTBEAT
        self._commit(Point.CACHE_MARK, [(_following(self.last, kind, position, barrier=barrier), b"")])

    def verify_topic(self) -> None:
        if self._admin.topic_id(self._topic.name) != self.last.topic_id:
            raise LogLost(f"The cache {self._topic.name} was deleted, and with it changes may be lost.")

    def delete_topic(self) -> None:
        with failpoint(Point.CACHE_DELETE, self._source_id):
            self._admin.delete(self._topic.name)

    def close(self) -> None:
        self._producer.purge()

    def _commit(self, point: Point, frames: Sequence[tuple[Frame, bytes]]) -> None:
        with kafka_errors():
            self._producer.begin_transaction()
            for frame, payload in frames:
                for record in to_records(frame, payload):
                    self._producer.produce(self._topic.name, record, self._tally.key_for(record), partition=0)
            with failpoint(point, self._source_id):
                self._producer.commit_transaction(_TIMEOUT_S)
        self._last = frames[-1][0]


def _following(last: Frame, kind: FrameKind, position: LogPosition, **contents: Any) -> Frame:
    return Frame(
        kind=kind,
        topic_id=last.topic_id,
        log_id=last.log_id,
        server_id=last.server_id,
        sequence=last.sequence + 1,
        previous=last.position,
        position=position,
        **contents,
    )
