"""Hands messages to librdkafka so that its thread sleeps while it waits for a broker.

It has one batch of a partition in flight at a time, and spins on a core for as long as the next one is overdue: past
its linger, or being flushed. So batches linger long, and are flushed only once the full ones have gone.
"""

from typing import Any

from confluent_kafka import Producer

MAX_MESSAGE_BYTES = 60 << 20
TRANSACTION_TUNING = {
    "transaction.timeout.ms": 900_000,  # The most that brokers allow by default. A whole split must fit in it.
    "message.timeout.ms": 120_000,
    "message.max.bytes": MAX_MESSAGE_BYTES + (1 << 20),
    "queue.buffering.max.kbytes": 64 << 10,
    "batch.size": 512 << 10,
    "linger.ms": 1000,  # No commit waits for it.
    "sticky.partitioning.linger.ms": 40,  # It would follow the linger.
}
_FEW_MESSAGES = 1000
_STALLED_AFTER_S = 0.02


def send(producer: Producer, topic: str, value: bytes | None, key: bytes | None, *more: Any, **named: Any) -> None:
    """Waits for room in the producer's queue."""
    while True:
        try:
            return producer.produce(topic, value, key, *more, **named)
        except BufferError:
            if not producer.poll(_STALLED_AFTER_S):  # Over many partitions, no batch may be full.
                producer.flush(_STALLED_AFTER_S)


def await_full_batches(producer: Producer) -> None:
    while len(producer) > _FEW_MESSAGES and producer.poll(_STALLED_AFTER_S):
        pass
