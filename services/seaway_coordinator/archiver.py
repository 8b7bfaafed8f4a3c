"""Saves jobs and their history to the checkpoint storage, in the background and many at a time.

It follows the two topics and passes their bytes on, so it saves only what is committed, and holds up no decision.
"""

import contextlib
import logging
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, KafkaError, TopicPartition

from seaway.bus import codec
from seaway.bus.admin import Admin, kafka_errors
from seaway.bus.clients import new_consumer
from seaway.bus.publisher import Publisher
from seaway.bus.topics import Topic
from seaway.errors import Transient
from seaway.model.archive import Archived, Segment
from seaway.model.messages import SavepointStored
from seaway.model.public import Event, EventType, SavepointStage
from seaway.process import patiently
from seaway.settings import Settings
from seaway.storage.archive import KEPT_PER_KEY, Archive, present_life
from seaway.storage.stores import FIX
from seaway_coordinator.state import JobRecord

# A change is saved almost at once. Under lasting load, each round of writes waits for more.
_GATHER_S, _BUSY_GATHER_S, _BUSY_ROUNDS, _BUSY_WITHIN_S = 0.15, 2, 12, 36
_MOST_FILES, _FEWEST_BYTES = 200, 16 << 20  # After which a new whole copy replaces the changes.
_GROUP = {"session.timeout.ms": 6000, "heartbeat.interval.ms": 2000, "fetch.wait.max.ms": 2000}
_log = logging.getLogger(__name__)


class Backlog:
    """What one partition has that the storage lacks. A new one starts at the beginning, for a whole copy."""

    def __init__(self, topic: Topic) -> None:
        self.topic = topic
        self.base: int | None = None  # The end of the whole copy, once that is written.
        self.has_reached_end = False
        self._held: dict[str, list[tuple[int, bytes | None]]] = {}
        self._start = self._end = self._files = self._whole_bytes = self._later_bytes = 0

    @property
    def is_worth_writing(self) -> bool:
        return self.has_reached_end and self._end > 0 if self.base is None else bool(self._held)

    @property
    def is_long(self) -> bool:
        return self._files > _MOST_FILES or self._later_bytes > max(2 * self._whole_bytes, _FEWEST_BYTES)

    def add(self, offset: int, key: str, value: bytes | None) -> None:
        self._end = offset + 1
        kind = _event_type(value) if self.topic is Topic.EVENTS else None
        if not key or key.startswith("\0") or kind == EventType.OUTPUT:  # No job's, or rows that a Console printed.
            return
        if value is not None and kind != EventType.EXPIRED:
            held = self._held.setdefault(key, [])
            held.append((offset, value))
            del held[: -KEPT_PER_KEY[self.topic]]
        elif self.base is None:
            self._held.pop(key, None)
        else:
            self._held[key] = [(offset, None)]

    def segment(self, cluster_id: str) -> Segment:
        entries = (Archived(offset=at, key=key, value=value) for key, held in self._held.items() for at, value in held)
        start = None if self.base is None else self._start
        return Segment(cluster_id=cluster_id, start=start, end=self._end, entries=tuple(entries))

    def written(self, segment: Segment) -> None:
        size = sum(len(entry.value or b"") for entry in segment.entries)
        if self.base is None:
            self.base, self._whole_bytes = segment.end, size
        else:
            self._files, self._later_bytes = self._files + 1, self._later_bytes + size
        self._held, self._start = {}, segment.end


class Archiver:
    """The coordinators share the partitions, as a consumer group."""

    def __init__(self, settings: Settings, admin: Admin, archive: Archive, cluster_id: str) -> None:
        self._settings, self._admin, self._archive, self._cluster_id = settings, admin, archive, cluster_id
        self._topics = {topic.of(settings): topic for topic in KEPT_PER_KEY}
        self._backlogs: dict[tuple[str, int], Backlog] = {}
        self._life = patiently(lambda: present_life(settings, admin))
        self._consumer = new_consumer(settings, _GROUP | {"group.id": f"{settings.cluster}.archive"})
        self._publisher = Publisher(settings)
        self._rounds: deque[float] = deque(maxlen=_BUSY_ROUNDS)
        self._is_failing = self._has_tidied = False

    def run(self) -> None:
        self._consumer.subscribe(list(self._topics), on_assign=self._assigned, on_revoke=self._revoked)
        while True:
            self._gather()
            try:
                self._save()
            except (OSError, Transient) as error:
                if not self._is_failing:
                    said = error if isinstance(error, Transient) else f"{error}. {FIX}"
                    _log.warning("Saving jobs and their history is put off. %s", said)
                self._is_failing = True

    def _gather(self) -> None:
        if (first := self._consumer.poll(_BUSY_GATHER_S)) is None:
            return
        self._take(first)
        self._rounds.append(now := time.monotonic())
        is_busy = len(self._rounds) == _BUSY_ROUNDS and now - self._rounds[0] < _BUSY_WITHIN_S
        due = now + (_BUSY_GATHER_S if is_busy or self._is_failing else _GATHER_S)
        while (left := due - time.monotonic()) > 0:
            for message in self._consumer.consume(1000, left):
                self._take(message)

    def _assigned(self, consumer: Any, partitions: list[TopicPartition]) -> None:
        self._backlogs = {(p.topic, p.partition): Backlog(self._topics[p.topic]) for p in partitions}
        consumer.assign([TopicPartition(p.topic, p.partition, OFFSET_BEGINNING) for p in partitions])

    def _revoked(self, *_: object) -> None:
        self._backlogs = {}

    def _take(self, message: Any) -> None:
        backlog, error = self._backlogs.get((message.topic(), message.partition())), message.error()
        if backlog and not error:
            backlog.add(message.offset(), (message.key() or b"").decode(errors="replace"), message.value())
        elif backlog and error.code() == KafkaError._PARTITION_EOF:
            backlog.has_reached_end = True
        elif error and error.code() != KafkaError._PARTITION_EOF:
            _log.warning("Saving jobs and their history waits for Kafka: %s", error.str())

    def _save(self) -> None:
        if not (due := {place: backlog for place, backlog in self._backlogs.items() if backlog.is_worth_writing}):
            return
        if present_life(self._settings, self._admin) != self._life:
            raise RuntimeError("The cluster's topics were created anew.")
        for (name, partition), backlog in due.items():
            segment = backlog.segment(self._cluster_id)
            self._archive.write(self._life, backlog.topic, partition, backlog.base or segment.end, segment)
            backlog.written(segment)
            if backlog.topic is Topic.COORDINATOR_STATE:
                for job_name, stored in stored_savepoints(segment):
                    self._publisher.send(Topic.COORDINATOR_INBOX, job_name, stored)
            if backlog.is_long:
                with kafka_errors():
                    self._consumer.seek(TopicPartition(name, partition, OFFSET_BEGINNING))
                self._backlogs[name, partition] = Backlog(backlog.topic)
        if not self._has_tidied:
            self._archive.remove_closed()
        if self._is_failing:
            _log.info("Saving jobs and their history works again.")
        self._is_failing, self._has_tidied = False, True


def stored_savepoints(segment: Segment) -> Iterator[tuple[str, SavepointStored]]:
    for entry in segment.entries:
        if entry.value and SavepointStage.STORING.encode() in entry.value:  # Spares decoding all the others.
            job = codec.decode(entry.value, JobRecord).job
            if job and job.savepoint and job.savepoint.stage is SavepointStage.STORING:
                yield entry.key, SavepointStored(number=job.savepoint.number)


def _event_type(value: bytes | None) -> str | None:
    """None for a reply in JSON."""
    with contextlib.suppress(codec.Undecodable):
        if value and value.startswith(codec.MARKER):
            return str(codec.decode_fields(value, Event)[1]["type"])
    return None
