"""One partition of a service's state, written ahead to a compacted topic by a fenced producer."""

from collections.abc import Callable, Mapping, Sequence

from confluent_kafka import KafkaException

from seaway.bus import codec
from seaway.bus.clients import new_producer
from seaway.bus.publisher import Send
from seaway.bus.reader import TopicReader
from seaway.bus.topics import Topic
from seaway.failpoints import Point, failpoint
from seaway.model.base import Message, Record
from seaway.process import patiently
from seaway.settings import Settings

_MARK_KEY = "\0mark"
_TIMEOUT_S = 30


class Outgoing(Record):
    topic: Topic
    key: str
    value: bytes | None


class PartitionMark(Message):
    """Committed with each change of state, so that a crash can neither repeat its input nor lose its output."""

    inbox_offset: int = -1
    outbox: tuple[Outgoing, ...] = ()


class StateStore:
    def __init__(self, settings: Settings, topic: Topic, partition: int) -> None:
        self._settings, self._topic, self._partition = settings, topic, partition
        self._sizes: dict[str, int] = {}
        self.size_bytes = 0  # Of what is live.
        unlimited = {"queue.buffering.max.messages": 0}  # One commit may have more keys than the default allows.
        self._producer = new_producer(settings, {"transactional.id": f"{topic.of(settings)}-{partition}"} | unlimited)

    @property
    def records(self) -> int:
        return len(self._sizes)

    def load(self, types: Sequence[type[Message]]) -> tuple[dict[str, Message], PartitionMark]:
        # Fence first: otherwise the last owner could still write after the read.
        _until_answered(lambda: self._producer.init_transactions(_TIMEOUT_S))
        with patiently(lambda: TopicReader(self._settings, self._topic, partition=self._partition)) as reader:
            latest = {entry.key: entry.value for entry in reader.existing()}
        mark = latest.pop(_MARK_KEY, None)
        states = {key: codec.decode(value, *types) for key, value in latest.items() if value}
        for key in states:
            self._measure(key, latest[key])
        return states, codec.decode(mark, PartitionMark) if mark else PartitionMark()

    def commit(self, changes: Mapping[str, Message | None], mark: PartitionMark, sends: Sequence[Send] = ()) -> None:
        self._producer.begin_transaction()
        for send in sends:
            self._producer.produce(send.topic.of(self._settings), send.value(), send.key.encode())
        for key, state in {**changes, _MARK_KEY: mark}.items():
            value = codec.encode(state) if state else None
            self._measure(key, value)
            self._producer.produce(self._topic.of(self._settings), value, key.encode(), partition=self._partition)
        with failpoint(Point.CONTROL_COMMIT, self._topic, changes.keys()):
            _until_answered(lambda: self._producer.commit_transaction(_TIMEOUT_S))

    def _measure(self, key: str, value: bytes | None) -> None:
        self.size_bytes += len(value or b"") - self._sizes.pop(key, 0)
        if value:
            self._sizes[key] = len(value)


def _until_answered(call: Callable[[], object]) -> None:
    while True:
        try:
            call()
            return
        except KafkaException as error:
            if not error.args[0].retriable():
                raise
