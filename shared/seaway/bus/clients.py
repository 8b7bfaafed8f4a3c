"""The settings that every Kafka client shares."""

import logging
from typing import Any

from confluent_kafka import Consumer, Producer

from seaway.bus.topics import MAX_CONTROL_MESSAGE_BYTES
from seaway.settings import Settings

_log = logging.getLogger("seaway.kafka")
_log.addHandler(logging.NullHandler())


def client_config(settings: Settings) -> dict[str, Any]:
    return {
        "bootstrap.servers": settings.bootstrap_servers(),
        "logger": _log,
        "log_level": 2,
        "reconnect.backoff.max.ms": 500,
        "retry.backoff.ms": 20,
        "retry.backoff.max.ms": 500,
        "socket.nagle.disable": True,
        "enable.metrics.push": False,
        "allow.auto.create.topics": False,
        "message.max.bytes": MAX_CONTROL_MESSAGE_BYTES,
    }


def new_producer(settings: Settings, overrides: dict[str, Any] | None = None) -> Producer:
    defaults = {
        "partitioner": "murmur2_random",  # As faust and the Java client; librdkafka's default differs.
        "enable.idempotence": True,
        "compression.type": "lz4",
        "linger.ms": 1,
    }
    return Producer(client_config(settings) | defaults | (overrides or {}))


def new_consumer(settings: Settings, overrides: dict[str, Any] | None = None) -> Consumer:
    """For partitions assigned by hand: it joins no group and commits nothing."""
    defaults = {
        "group.id": f"{settings.cluster}.reader",
        "enable.auto.commit": False,
        "isolation.level": "read_committed",
        "enable.partition.eof": True,
        "auto.offset.reset": "earliest",
        "queued.max.messages.kbytes": 8192,
        "fetch.queue.backoff.ms": 5,
        "fetch.error.backoff.ms": 50,
    }
    return Consumer(client_config(settings) | defaults | (overrides or {}))
