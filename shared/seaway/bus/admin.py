"""Creating, configuring, identifying, trimming and deleting topics."""

import contextlib
import logging
import time
from collections.abc import Iterator, Mapping, Sequence

from confluent_kafka import KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from seaway.bus.clients import client_config
from seaway.bus.topics import Topic, TopicSpec, control_topics, events_retention
from seaway.errors import Transient
from seaway.settings import Settings

_TIMEOUT_S = 10
_log = logging.getLogger(__name__)


@contextlib.contextmanager
def kafka_errors() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise Transient(f"Kafka: {error.args[0].str()}.", "Check that the brokers are up.") from error


@contextlib.contextmanager
def _unless(code: int) -> Iterator[None]:
    with kafka_errors():
        try:
            yield
        except KafkaException as error:
            if error.args[0].code() != code:
                raise


class Admin:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = AdminClient(client_config(settings))

    def join_cluster(self) -> str:
        """Waits for the brokers, creates the control topics, and returns an id that no other cluster has."""
        while True:
            try:
                self.create(control_topics(self._settings))
                with kafka_errors():
                    return f"{self._client.list_topics(timeout=_TIMEOUT_S).cluster_id}/{self._settings.cluster}"
            except Transient as error:
                _log.warning("Waiting for the cluster. %s", error)
                time.sleep(0.5)

    def create(self, specs: Sequence[TopicSpec]) -> None:
        """Returns once every topic exists and has leaders."""
        deadline = time.monotonic() + 3 * _TIMEOUT_S
        while True:
            with kafka_errors():
                known = self._client.list_topics(timeout=_TIMEOUT_S).topics
            missing = [spec for spec in specs if spec.name not in known]
            if not missing and all(p.leader >= 0 for spec in specs for p in known[spec.name].partitions.values()):
                return
            if time.monotonic() > deadline:
                raise Transient("Kafka's new topics got no leader.", "Check that the brokers are up.")
            if missing:
                new = [NewTopic(s.name, s.partitions, self._settings.replicas, config=s.config) for s in missing]
                for future in self._client.create_topics(new, request_timeout=_TIMEOUT_S).values():
                    with _unless(KafkaError.TOPIC_ALREADY_EXISTS):
                        future.result()
            time.sleep(0.03)

    def fit_events_to_history(self) -> None:
        """The topic may have been created under another `history_job_expire_minutes`."""
        name = Topic.EVENTS.of(self._settings)
        try:
            self.configure(name, events_retention(self._settings))
        except Transient as error:
            _log.warning("%s keeps its retention until the next start. %s", name, error.cause)

    def configure(self, name: str, config: Mapping[str, str]) -> None:
        entries = [
            ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET) for key, value in config.items()
        ]
        topic = ConfigResource(ResourceType.TOPIC, name, incremental_configs=entries)
        with kafka_errors():
            self._client.incremental_alter_configs([topic], request_timeout=_TIMEOUT_S)[topic].result()

    def topic_id(self, name: str) -> str | None:
        """Differs after a topic is deleted and created again."""
        with _unless(KafkaError.UNKNOWN_TOPIC_OR_PART):
            found = self._client.describe_topics(TopicCollection([name]), request_timeout=_TIMEOUT_S)
            return str(found[name].result().topic_id)
        return None

    def trim(self, name: str, keep_from: int) -> None:
        with kafka_errors():
            request = [TopicPartition(name, 0, keep_from)]
            for future in self._client.delete_records(request, request_timeout=_TIMEOUT_S).values():
                future.result()

    def delete(self, name: str) -> None:
        with _unless(KafkaError.UNKNOWN_TOPIC_OR_PART):
            self._client.delete_topics([name], request_timeout=_TIMEOUT_S)[name].result()
