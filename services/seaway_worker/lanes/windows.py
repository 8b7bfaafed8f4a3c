"""A lane task's view of its caches: it waits for new frames, and keeps the latest for the steps that want them."""

import itertools
import threading
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from confluent_kafka import KafkaException, TopicPartition

from seaway.bus.clients import new_consumer
from seaway.cache.frames import StoredFrame, assemble, follows, read_record
from seaway.errors import NeedsOperator
from seaway.settings import Settings
from seaway_worker.lanes.skimming import Summary, summarise

_KEPT_BYTES = 12 << 20  # Compressed, over all caches.
_FRAME_BYTES = 4096  # What a frame takes in memory beside its payload.
_RECORDS_AT_ONCE = 600

Record = tuple[int, bytes | None]


@dataclass(frozen=True)
class Offer:
    """What has arrived of one cache. Places are offsets of frames."""

    topic: str
    last_boundary: int | None
    last_barrier: int | None
    summary: Summary | None


@dataclass(frozen=True)
class News:
    offers: list[Offer]
    unreadable: set[str]  # Topics. Their pipelines find out why for themselves.


class Windows:
    """For each cache, its latest frames, with none missing between them."""

    def __init__(self, kept_bytes: int = _KEPT_BYTES) -> None:
        self._frames: dict[str, deque[StoredFrame]] = defaultdict(deque)
        self._sizes: dict[str, int] = defaultdict(int)
        self._kept_bytes, self._lock = kept_bytes, threading.Lock()

    def add(self, topic: str, records: Sequence[Record]) -> Offer:
        try:
            frames, ends = _whole_frames_and_ends(records)
        except NeedsOperator:  # Each pipeline meets the same error in the cache, and reports it as its own.
            self._keep(topic, [], is_unbroken=False)
            return Offer(topic, records[-1][0], records[-1][0], None)
        summary = summarise(ends)
        if ends:
            self._keep(topic, frames if summary else [], is_unbroken=bool(summary) and len(frames) == len(ends))
        boundaries = [stored.offset for stored in ends if stored.frame.at_boundary]
        barriers = [stored.offset for stored in ends if stored.frame.barrier]
        return Offer(topic, max(boundaries, default=None), max(barriers, default=None), summary)

    def between(self, topic: str, after: int, until: int) -> list[StoredFrame]:
        with self._lock:
            later = list(itertools.takewhile(lambda stored: stored.offset > after, reversed(self._frames[topic])))
        return [stored for stored in reversed(later) if stored.offset <= until]

    def _keep(self, topic: str, frames: list[StoredFrame], is_unbroken: bool) -> None:
        with self._lock:
            window = self._frames[topic]
            if window and not (is_unbroken and follows(window[-1].frame, frames[0].frame)):
                window.clear()
                self._sizes[topic] = 0
            window.extend(frames)
            self._sizes[topic] += sum(map(_size, frames))
            while sum(self._sizes.values()) > self._kept_bytes:
                largest = max(self._sizes, key=self._sizes.__getitem__)
                self._sizes[largest] -= _size(self._frames[largest].popleft())


class Watch:
    """Fills windows from Kafka. The broker holds each fetch until there is something to send."""

    def __init__(self, settings: Settings, starts: Mapping[str, int], windows: Windows) -> None:
        self._topics, self._windows = set(starts), windows
        wait_ms = 3000 if len(starts) == 1 else 500  # A cache that missed the start of a fetch waits for its end.
        overrides = {"enable.partition.eof": False, "max.partition.fetch.bytes": 4 << 20, "fetch.wait.max.ms": wait_ms}
        self._consumer = new_consumer(settings, overrides)
        self._consumer.assign([TopicPartition(topic, 0, offset) for topic, offset in starts.items()])

    def wait(self, timeout_s: float) -> News:
        records: dict[str, list[Record]] = defaultdict(list)
        unreadable: set[str] = set()
        if (first := self._consumer.poll(timeout_s)) is not None:
            for message in (first, *self._consumer.consume(_RECORDS_AT_ONCE, 0)):
                topic, error = message.topic() or "", message.error()
                if error is None:
                    records[topic].append((message.offset() or 0, message.value()))
                elif error.fatal():
                    raise KafkaException(error)
                else:
                    unreadable |= {topic} if topic else self._topics
        return News([self._windows.add(topic, found) for topic, found in records.items()], unreadable)

    def close(self) -> None:
        self._consumer.close()


def _whole_frames_and_ends(records: Sequence[Record]) -> tuple[list[StoredFrame], list[StoredFrame]]:
    """The records may begin with the last fragments of a frame, which is then among the ends only."""
    frames = list(assemble(records))
    if frames and frames[0].frame.fragments == 1 and frames[0].offset == records[0][0]:
        return frames, frames
    heads = (StoredFrame(read_record(value), offset) for offset, value in records)
    return frames, [stored for stored in heads if stored.frame.fragment == stored.frame.fragments - 1]


def _size(stored: StoredFrame) -> int:
    return len(stored.frame.payload) + _FRAME_BYTES
