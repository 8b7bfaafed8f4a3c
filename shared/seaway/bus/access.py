"""A process's first contact with brokers that are not the local one."""

import time

from confluent_kafka import KafkaError, KafkaException, Producer

from seaway.bus.clients import client_config
from seaway.bus.greeting import mismatch
from seaway.bus.security import security_of
from seaway.errors import BadInput, Transient
from seaway.settings import Settings

_LOOK_S, _TIMEOUT_S = 1, 5

_admitted: set[object] = set()


def require_access(settings: Settings) -> None:
    """Raises BadInput if the brokers and `kafka_security` disagree, and Transient if none answers.

    Once they have let this process in, it does nothing: a later refusal may pass, and must not end running work.
    """
    key = settings.kafka, frozenset(settings.kafka_security.items())
    if not settings.kafka or key in _admitted:
        return
    security = security_of(settings)
    errors: list[KafkaError] = []
    client = Producer(client_config(settings) | {"error_cb": errors.append})
    unasked, deadline = settings.kafka.split(","), time.monotonic() + _TIMEOUT_S
    while not _answers(client):
        if unasked and (refusal := mismatch(unasked.pop(0).strip(), security)):
            raise refusal
        # A broker that goes down in the middle of a login gives the same code.
        if security.login and any(_is_refused_login(error) for error in errors):
            raise BadInput(
                f"Kafka refused the user {security.login.username!r} with this password ({security.login.mechanism}).",
                "Correct sasl.username and sasl.password in kafka_security.",
            )
        if time.monotonic() > deadline:
            reasons = [error.str() for error in errors if error.code() != KafkaError._ALL_BROKERS_DOWN]
            raise Transient(
                f"Kafka at {settings.kafka} does not answer{': ' + reasons[-1] if reasons else ''}.",
                "Check that the brokers are up, and the setting `kafka`.",
            )
    _admitted.add(key)


def _answers(client: Producer) -> bool:
    try:
        client.list_topics(timeout=_LOOK_S)
    except KafkaException:
        while client.poll(0):
            pass
        return False
    return True


def _is_refused_login(error: KafkaError) -> bool:
    return error.code() == KafkaError._AUTHENTICATION and "Authentication failed" in error.str()
