"""Where a source stands in its topics, and where they begin and end."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import regex
from confluent_kafka import IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from seaway.connectors.kafka.brokers import TIMEOUT_S, Brokers, Kept, clients
from seaway.connectors.kafka.options import TopicBlock
from seaway.errors import BadInput, TableFault, Transient, did_you_mean
from seaway.model.base import Record

Partition = tuple[str, int]
Offsets = dict[Partition, int]
_PATTERN_TIMEOUT_S = 1


class Stretch(NamedTuple):
    topic: str
    partition: int
    start: int
    end: int


class Position(Record):
    """A partition that it lacks is read from its start."""

    format: Literal[1] = 1
    offsets: dict[str, dict[int, int]] = {}
    topic_ids: dict[str, str] = {}

    @property
    def flat(self) -> Offsets:
        return {(topic, number): at for topic, found in self.offsets.items() for number, at in found.items()}

    def moved(self, offsets: Mapping[Partition, int], topic_ids: Mapping[str, str] | None = None) -> "Position":
        nested = {topic: dict(found) for topic, found in self.offsets.items()}
        for (topic, number), at in offsets.items():
            nested.setdefault(topic, {})[number] = at
        return self.but(offsets=nested, topic_ids=self.topic_ids | dict(topic_ids or {}))


class Survey:
    """A table's topics at one moment."""

    def __init__(self, brokers: Brokers, block: TopicBlock, only: str = "") -> None:
        self._brokers, self._block = brokers, block
        names = [only] if only else _matching(brokers, block) if block.is_pattern else block.names
        found = brokers.describe(names)
        if (missing := [name for name in names if name not in found]) and (only or not block.is_pattern):
            fix = did_you_mean(missing[0], brokers.topic_names()) + "Create it, or check the brokers."
            raise TableFault(f"The topic {missing[0]} does not exist.", fix)
        self.topic_ids = {name: str(topic.topic_id) for name, topic in found.items()}
        self.partitions = [(name, partition.id) for name, topic in found.items() for partition in topic.partitions]
        self.ends = self._offsets(self.partitions, OffsetSpec.latest())  # type: ignore[no-untyped-call]

    def beginnings(self, partitions: Iterable[Partition]) -> Offsets:
        return self._offsets(list(partitions), OffsetSpec.earliest())  # type: ignore[no-untyped-call]

    def first_position(self, group: str, anew: bool = False) -> Position:
        block, offsets = self._block, self.beginnings(self.partitions)
        mode = "earliest" if anew else block.start_mode
        if mode == "latest":
            offsets = self.ends
        elif mode == "timestamp":
            offsets = self.at(block.start_ms or 0)
        elif mode == "group_offsets":
            offsets |= self._committed(group) if self.partitions else {}
        elif mode == "specific_offsets":
            for name, at in block.offsets.items():
                topic, _, number = name.rpartition("-")
                if (topic, int(number)) in offsets:
                    offsets[topic, int(number)] = int(at)
                elif topic in self.topic_ids or not (block.is_pattern or topic in block.names):
                    raise BadInput(f"start_mode.offsets names {name}, which is not read.", "Write topic-partition.")
        return Position().moved(offsets, self.topic_ids)

    def at(self, time_ms: int) -> Offsets:
        found = self._offsets(self.partitions, OffsetSpec.for_timestamp(time_ms))
        return {partition: self.ends[partition] if at < 0 else at for partition, at in found.items()}

    def after(self, position: Position, ends: Offsets | None = None) -> list[Stretch]:
        known, fix = position.flat, "Run `seaway resync` on the job to read what the topic holds now."
        for topic, now in self.topic_ids.items():
            if position.topic_ids.get(topic, now) != now:
                raise TableFault(f"The topic {topic} has been deleted and made anew.", fix)
        starts = known | self.beginnings(p for p in self.partitions if p not in known)
        return [Stretch(*p, starts[p], end) for p, end in sorted((ends or self.ends).items()) if starts[p] < end]

    def _offsets(self, partitions: Sequence[Partition], spec: OffsetSpec) -> Offsets:
        if not partitions:
            return {}
        with self._brokers.admin(f"the topic {partitions[0][0]}") as admin:
            asked = {TopicPartition(*partition): spec for partition in partitions}
            answers = admin.list_offsets(
                asked, isolation_level=IsolationLevel.READ_COMMITTED, request_timeout=TIMEOUT_S
            )
            return {(at.topic, at.partition): answer.result().offset for at, answer in answers.items()}

    def _committed(self, group: str) -> Offsets:
        deadline = time.monotonic() + TIMEOUT_S
        while True:
            try:
                with _member(self._brokers, group) as consumer:
                    found = consumer.committed([TopicPartition(*p) for p in self.partitions], TIMEOUT_S)
                    if error := next((at.error for at in found if at.error), None):
                        raise KafkaException(error)
                return {(at.topic, at.partition): at.offset for at in found if at.offset >= 0}
            except Transient:  # The first group of a cluster has no coordinator for a moment.
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)


def tell_group(brokers: Brokers, group: str, position: Position) -> None:
    if offsets := [TopicPartition(*partition, at) for partition, at in position.flat.items()]:
        with _member(brokers, group) as consumer:
            consumer.commit(offsets=offsets, asynchronous=False)


@contextlib.contextmanager
def _member(brokers: Brokers, group: str) -> Iterator[Any]:
    """Not the admin client, which can hang or crash the process while a group's coordinator is being chosen."""
    place = f"{brokers.endpoint} group {group}"
    with (
        brokers.errors(f"the group {group}"),
        clients.borrow(place, brokers.login, lambda: Kept(brokers.consumer(group))) as kept,
    ):
        yield kept.client


def _matching(brokers: Brokers, block: TopicBlock) -> list[str]:
    """Internal topics, and those of Seaway's ledgers, start with an underscore."""
    names = [name for name in brokers.topic_names() if name[0] != "_" and name != block.dead_letter_topic]
    with contextlib.suppress(TimeoutError):
        return [name for name in names if regex.fullmatch(block.topics, name, timeout=_PATTERN_TIMEOUT_S)]
    raise TableFault("The pattern in `topic` takes too long to match.", "Simplify it.")
