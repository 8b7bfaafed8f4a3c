"""Reads the settings that decide whether Kafka keeps what it is given."""

from concurrent.futures import Future
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ConfigResource, ResourceType  # type: ignore[attr-defined]

from seaway.bus.durability import Survey, TopicFacts, matters
from seaway.settings import Settings

_TIMEOUT_S = 10
_FORBIDDEN = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.CLUSTER_AUTHORIZATION_FAILED)


def take_survey(client: AdminClient, settings: Settings) -> Survey:
    metadata = client.list_topics(timeout=_TIMEOUT_S)
    found = {name: topic.partitions.values() for name, topic in metadata.topics.items() if matters(settings, name)}
    asked = [ConfigResource(ResourceType.TOPIC, name) for name, partitions in found.items() if partitions]
    answers = client.describe_configs(asked, request_timeout=_TIMEOUT_S) if asked else {}
    topics: dict[str, TopicFacts | None] = {}
    for resource, answer in answers.items():
        partitions, config = found[resource.name], _values(answer)
        replicas, in_sync = min(len(p.replicas) for p in partitions), min(len(p.isrs) for p in partitions)
        topics[resource.name] = None if config is None else TopicFacts(replicas, in_sync, config)
    # The broker that has just answered is up, unless it was reached as a bootstrap server and has no id.
    number = metadata.orig_broker_id if metadata.orig_broker_id in metadata.brokers else metadata.controller_id
    broker = ConfigResource(ResourceType.BROKER, str(number))
    config = _values(client.describe_configs([broker], request_timeout=_TIMEOUT_S)[broker])
    return Survey(len(metadata.brokers), config, topics)


def _values(answer: Future[Any]) -> dict[str, str] | None:
    try:
        return {name: entry.value for name, entry in answer.result().items() if entry.value is not None}
    except KafkaException as error:
        if error.args[0].code() in _FORBIDDEN:
            return None
        raise
