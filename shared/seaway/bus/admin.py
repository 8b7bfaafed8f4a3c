"""Creating, configuring, identifying, trimming and deleting topics."""

import contextlib
import logging
import time
from collections.abc import Iterator, Mapping, Sequence

from confluent_kafka import KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from seaway.bus.access import require_access
from seaway.bus.clients import client_config
from seaway.bus.durability import hazards
from seaway.bus.survey import take_survey
from seaway.bus.topics import Topic, TopicSpec, control_topics, events_retention
from seaway.errors import BadInput, NeedsOperator, Transient
from seaway.settings import Settings

_TIMEOUT_S = 10
_BROKERS_GATHER_S = 10  # Brokers that are started together do not register at the same moment.
_SURVEY_TRIES = 3
_FORBIDDEN = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
)
_UNANSWERED = (KafkaError._TIMED_OUT, KafkaError._TIMED_OUT_QUEUE, KafkaError._TRANSPORT)
_ONLY_FOR_NEW_TOPICS = (KafkaError.INVALID_REPLICATION_FACTOR, KafkaError.POLICY_VIOLATION)
_GRANT = "Let the user do everything on topics, groups and transactional ids that start with the cluster's name."
_log = logging.getLogger(__name__)


@contextlib.contextmanager
def kafka_errors() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        fix = _GRANT if error.args[0].code() in _FORBIDDEN else "Check that the brokers are up."
        raise Transient(f"Kafka: {error.args[0].str().rstrip('.')}.", fix) from error


def forbidden(topic: str) -> BadInput:
    return BadInput(f"Kafka does not let this user use the topic {topic}.", _GRANT)


class Admin:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = self._new_client()

    def _new_client(self) -> AdminClient:
        fresh = {"topic.metadata.refresh.interval.ms": _TIMEOUT_S * 1000} if self._settings.kafka else {}
        return AdminClient(client_config(self._settings) | fresh)

    @contextlib.contextmanager
    def _asking(self, unless: int | None = None) -> Iterator[AdminClient]:
        client = self._client
        with kafka_errors():
            try:
                yield client
            except KafkaException as error:
                code = error.args[0].code()
                if self._settings.kafka and code in _UNANSWERED and client is self._client:
                    # librdkafka goes on waiting for the one broker that it took for the controller, though it is dead.
                    self._client = self._new_client()
                if code != unless:
                    raise

    def join_cluster(self) -> str:
        """Waits for the brokers, creates the control topics, and returns an id that no other cluster has."""
        while True:
            try:
                require_access(self._settings)
                self.create(control_topics(self._settings))
                with self._asking() as client:
                    cluster_id = client.list_topics(timeout=_TIMEOUT_S).cluster_id
                break
            except Transient as error:
                _log.warning("Waiting for the cluster. %s", error)
                time.sleep(0.5)
        if self._settings.kafka:
            self._report_hazards()
        return f"{cluster_id}/{self._settings.cluster}"

    def hazards(self) -> list[NeedsOperator]:
        """The settings of brokers and topics that can lose data."""
        with self._asking() as client:
            return hazards(self._settings, take_survey(client, self._settings))

    def _report_hazards(self) -> None:
        """It refuses nothing: what is at risk is safer read than left waiting."""
        for tries_left in reversed(range(_SURVEY_TRIES)):
            try:
                for hazard in self.hazards():
                    _log.warning("Kafka is not safe. %s", hazard)
                return
            except Transient as error:  # A broker may not yet know of a new topic.
                if not tries_left:
                    _log.warning("Kafka's settings could not be checked. %s", error)
                time.sleep(0.5)

    def create(self, specs: Sequence[TopicSpec]) -> None:
        """Returns once every topic exists and has leaders."""
        started = time.monotonic()
        while True:
            with self._asking() as client:
                metadata = client.list_topics(timeout=_TIMEOUT_S)
            known = metadata.topics
            missing = [spec for spec in specs if spec.name not in known]
            if not missing and all(p.leader >= 0 for spec in specs for p in known[spec.name].partitions.values()):
                return
            if time.monotonic() - started > 3 * _TIMEOUT_S:
                raise Transient("Kafka's new topics got no leader.", "Check that the brokers are up.")
            if missing and not self._ask_for(missing):
                if time.monotonic() - started > _BROKERS_GATHER_S:
                    raise _too_few_brokers(self._settings.replicas, len(metadata.brokers))
                time.sleep(0.5)
            time.sleep(0.03)

    def _ask_for(self, specs: Sequence[TopicSpec]) -> bool:
        """False if there are too few brokers."""
        replicas = self._settings.replicas
        clean = {"unclean.leader.election.enable": "false"} if replicas > 1 else {}
        new = [NewTopic(spec.name, spec.partitions, replicas, config=spec.config | clean) for spec in specs]
        with self._asking() as client:
            for name, future in client.create_topics(new, request_timeout=_TIMEOUT_S).items():
                if not (error := future.exception()):
                    continue
                match error.args[0].code():
                    case KafkaError.TOPIC_ALREADY_EXISTS:
                        pass
                    case KafkaError.INVALID_REPLICATION_FACTOR if replicas > 1:
                        return False
                    case KafkaError.TOPIC_AUTHORIZATION_FAILED:
                        raise forbidden(name)
                    case KafkaError.POLICY_VIOLATION | KafkaError.INVALID_CONFIG:
                        cause = f"Kafka refuses to create {name}: {error.args[0].str()}"
                        raise BadInput(cause, "Set `replicas` as the brokers demand, or relax their policy.")
                    case _:
                        raise error
        return True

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
        with self._asking() as client:
            client.incremental_alter_configs([topic], request_timeout=_TIMEOUT_S)[topic].result()

    def topic_id(self, name: str) -> str | None:
        """Differs after a topic is deleted and created again."""
        deadline = time.monotonic() + _TIMEOUT_S
        # One of several brokers may not have heard of the topic, and a cache that seems lost is copied again.
        while (found := self._described_id(name)) is None and self._settings.kafka and self._controller_has(name):
            if time.monotonic() > deadline:
                raise Transient(f"A broker does not yet know the topic {name}.", "Check that the brokers are up.")
            time.sleep(0.05)
        return found

    def _controller_has(self, name: str) -> bool:
        """A dry run of creating it is answered by the controller, which is never behind."""
        trial = [NewTopic(name, 1, self._settings.replicas)]
        with self._asking() as client:
            error = client.create_topics(trial, validate_only=True, request_timeout=_TIMEOUT_S)[name].exception()
            if error is None or error.args[0].code() in _ONLY_FOR_NEW_TOPICS:
                return False
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise error
        return True

    def _described_id(self, name: str) -> str | None:
        with self._asking(unless=KafkaError.UNKNOWN_TOPIC_OR_PART) as client:
            found = client.describe_topics(TopicCollection([name]), request_timeout=_TIMEOUT_S)
            return str(found[name].result().topic_id)
        return None

    def trim(self, name: str, keep_from: int) -> None:
        with self._asking() as client:
            request = [TopicPartition(name, 0, keep_from)]
            for future in client.delete_records(request, request_timeout=_TIMEOUT_S).values():
                future.result()

    def delete(self, name: str) -> None:
        with self._asking(unless=KafkaError.UNKNOWN_TOPIC_OR_PART) as client:
            client.delete_topics([name], request_timeout=_TIMEOUT_S)[name].result()


def _too_few_brokers(replicas: int, brokers: int) -> BadInput:
    return BadInput(
        f"Kafka has too few brokers for {replicas} replicas of each topic (backup-count {replicas - 1}): {brokers} up.",
        "Start more brokers, or lower `replicas` or `backup-count`.",
    )
