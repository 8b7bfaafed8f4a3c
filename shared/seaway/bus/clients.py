"""The settings that every Kafka client shares."""

import logging
import time
from typing import Any

from confluent_kafka import Consumer, KafkaError, Producer

from seaway.bus.security import security_of
from seaway.bus.topics import MAX_CONTROL_MESSAGE_BYTES
from seaway.settings import Settings

_log = logging.getLogger("seaway.kafka")
_log.addHandler(logging.NullHandler())

# A frozen or vanished broker closes no connection, so only a timeout moves a client on to the new leader.
SILENT_BROKER_S = 10
_COMPLAIN_EVERY_S = 30
_quiet_until: dict[int, float] = {}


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
    } | _beyond_the_local_broker(settings)


def _beyond_the_local_broker(settings: Settings) -> dict[str, Any]:
    if not settings.kafka:
        return {}
    security = security_of(settings)
    config = {
        "security.protocol": security.protocol,
        "socket.timeout.ms": SILENT_BROKER_S * 1000,
        "socket.connection.setup.timeout.ms": SILENT_BROKER_S * 1000,
        "socket.keepalive.enable": True,
        "error_cb": _complain,
    }
    if login := security.login:
        config |= {"sasl.mechanism": login.mechanism, "sasl.username": login.username, "sasl.password": login.password}
    if tls := security.tls:
        pems = {"ssl.ca.pem": tls.authorities, "ssl.certificate.pem": tls.certificate, "ssl.key.pem": tls.key}
        config |= {name: pem for name, pem in pems.items() if pem}
        config["ssl.endpoint.identification.algorithm"] = "https" if tls.checks_host else "none"
    return config


def _complain(error: KafkaError) -> None:
    """Clients try again for ever, so an expired certificate or a changed password would otherwise go unseen."""
    code, now = error.code(), time.monotonic()
    if code in (KafkaError._AUTHENTICATION, KafkaError._SSL) and now >= _quiet_until.get(code, now):
        _quiet_until[code] = now + _COMPLAIN_EVERY_S
        _log.warning("A connection to Kafka failed. If it lasts, check kafka_security. %s", error.str())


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
