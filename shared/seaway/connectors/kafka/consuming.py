"""Reads stretches of partitions, exactly."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicPartition

from seaway.connectors.kafka.brokers import TIMEOUT_S, Brokers, Kept, clients
from seaway.connectors.kafka.positions import Stretch
from seaway.errors import TableFault, Transient

_AT_ONCE = 2000
_CHUNK_BYTES = 4 << 20


def consume(brokers: Brokers, group: str, stretches: Sequence[Stretch]) -> Iterator[list[Any]]:
    """Chunks of messages, each partition's in their order."""
    if not stretches:
        return
    place, about = f"{brokers.endpoint} reader {group}", f"the topic {stretches[0].topic}"
    with brokers.errors(about), clients.borrow(place, brokers.login, lambda: Kept(brokers.consumer(group))) as kept:
        consumer, ends = kept.client, {(s.topic, s.partition): s.end for s in stretches}
        consumer.assign([TopicPartition(s.topic, s.partition, s.start) for s in stretches])
        chunk: list[Any] = []
        size, deadline = 0, time.monotonic() + TIMEOUT_S
        while ends:
            if not (found := consumer.consume(_AT_ONCE, 0) or consumer.consume(1, 1)):
                if time.monotonic() > deadline:
                    raise Transient(f"{brokers.endpoint} gives nothing more of {about}.", "Check the brokers.")
                continue
            for message in found:
                partition, error = (message.topic(), message.partition()), message.error()
                if error and error.code() != KafkaError._PARTITION_EOF:
                    _raise_if_lasting(error, partition, partition in ends)
                elif partition in ends:
                    following = message.offset() + (not error)
                    if not error and following <= ends[partition]:
                        chunk.append(message)
                        size += len(message)
                    if following >= ends[partition]:
                        del ends[partition]
            if size >= _CHUNK_BYTES or len(chunk) >= 10 * _AT_ONCE or (chunk and not ends):
                yield chunk
                chunk, size = [], 0
            deadline = time.monotonic() + TIMEOUT_S
        consumer.unassign()


def _raise_if_lasting(error: KafkaError, partition: tuple[str, int], is_wanted: bool) -> None:
    if error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError.OFFSET_OUT_OF_RANGE) and is_wanted:
        raise TableFault(
            f"Partition {partition[1]} of the topic {partition[0]} no longer has the messages that come next.",
            "Raise its retention, and run `seaway resync` on the job to read what is left.",
        )
    if error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:  # It joins no group.
        raise KafkaException(error)
