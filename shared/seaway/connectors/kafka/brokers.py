"""The way to a user's brokers: client settings, questions about topics, and the wording of what goes wrong."""

import contextlib
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicCollection
from confluent_kafka.admin import AdminClient

from seaway.connectors.kafka.options import KafkaAccess
from seaway.connectors.pool import Pool
from seaway.errors import BadInput, NeedsOperator, SeawayError, Transient
from seaway.model.base import digest
from seaway.secrets import resolve, resolve_within
from seaway.settings import Settings

TIMEOUT_S = 30
_FIRST_CONTACT_S = 10
_log = logging.getLogger("seaway.kafka")
_log.addHandler(logging.NullHandler())

_FROM_JAVA = {"max.request.size": "message.max.bytes", "fetch.max.wait.ms": "fetch.wait.max.ms"}
# Exactly once rests on the first row. The others tune Java's client alone.
_LEFT_OUT = re.compile(
    r"acks|retries|enable\.(idempotence|auto\.commit)|transactional\.id|group\.id|auto\.offset\.reset|max\.in\.flight.*"
    r"|(key|value)\.(de)?serializer|buffer\.memory|max\.(block\.ms|poll\.records)|(send|receive)\.buffer\.bytes"
)
_REFUSALS = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
)
_MISTAKES = (
    KafkaError.INVALID_REPLICATION_FACTOR,
    KafkaError.INVALID_PARTITIONS,
    KafkaError.INVALID_CONFIG,
    KafkaError.INVALID_RECORD,
    KafkaError.INVALID_TRANSACTION_TIMEOUT,
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.POLICY_VIOLATION,
    KafkaError.TOPIC_EXCEPTION,
)
clients = Pool()


class Kept:
    """A client in the pool."""

    def __init__(self, client: Any) -> None:
        self.client = client

    def is_reusable(self) -> bool:
        return True

    def close(self) -> None:
        if isinstance(self.client, Consumer):
            self.client.close()


class Brokers:
    def __init__(self, options: KafkaAccess, settings: Settings) -> None:
        self._options, self._settings = options, settings
        self.endpoint, self.login = f"kafka://{options.servers}", digest(sorted(options.config.items()))
        if stores := [name for name in options.config if re.match(r"ssl\.(trust|key)store", name)]:
            raise BadInput(
                f"kafka.config: {stores[0]} is for Java's client.",
                "Give PEM files, as ssl.ca.location, ssl.certificate.location and ssl.key.location.",
            )

    def producer(self, tuning: Mapping[str, Any], fixed: Mapping[str, Any] | None = None) -> Producer:
        """The job's settings override `tuning`."""
        usual = {"partitioner": "murmur2_random", "compression.type": "lz4", "enable.idempotence": True}
        producer: Producer = self._client(Producer, usual | dict(tuning), fixed or {})
        return producer

    def consumer(self, group: str) -> Consumer:
        """For partitions that are assigned by hand."""
        tuning = {"isolation.level": "read_committed", "fetch.wait.max.ms": 50, "fetch.queue.backoff.ms": 5}
        fixed = {"group.id": group, "enable.auto.commit": False, "enable.partition.eof": True}
        tuning |= {"queued.max.messages.kbytes": 16_384, "fetch.error.backoff.ms": 50}
        consumer: Consumer = self._client(Consumer, tuning, fixed | {"auto.offset.reset": "error"})
        return consumer

    @contextlib.contextmanager
    def admin(self, about: str) -> Iterator[Any]:
        with self.errors(about), clients.borrow(f"{self.endpoint} admin", self.login, self._contact) as kept:
            yield kept.client

    def describe(self, topics: Sequence[str], with_rights: bool = False) -> dict[str, Any]:
        """Leaves out those that do not exist."""
        found = {}
        with self.admin("topics") as admin:
            asked = {"include_authorized_operations": with_rights, "request_timeout": TIMEOUT_S}
            answers = admin.describe_topics(TopicCollection(list(topics)), **asked) if topics else {}
            for topic, answer in answers.items():
                if not has_code(answer.exception(), KafkaError.UNKNOWN_TOPIC_OR_PART):
                    with self.errors(f"the topic {topic}"):
                        found[topic] = answer.result()
        return found

    def topic_names(self) -> list[str]:
        with self.admin("topics") as admin:
            return sorted(admin.list_topics(timeout=TIMEOUT_S).topics)

    @contextlib.contextmanager
    def errors(self, about: str) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            raise self._worded(error.args[0], about) from None

    def _worded(self, error: KafkaError, about: str) -> SeawayError:
        if error.code() in _REFUSALS:
            return NeedsOperator(f"Kafka refuses access to {about}: {error.str()}.", "Grant it; see docs/streams.md.")
        if error.code() in _MISTAKES:
            return NeedsOperator(f"Kafka refuses {about}: {error.str()}.", "Change the job's options, or the topic.")
        return Transient(f"{self.endpoint} failed on {about}: {error.str()}.", "If it lasts, check the brokers.")

    def _contact(self) -> Kept:
        """A client tries for ever, and tells only its callback why it fails."""
        reasons: list[KafkaError] = []
        admin = self._client(
            AdminClient, {}, {"error_cb": lambda error: reasons.append(error) if not reasons else None}
        )
        try:
            admin.describe_cluster(request_timeout=_FIRST_CONTACT_S).result()
        except KafkaException as error:
            admin.poll(0)
            reason = (reasons or error.args)[0].str()
            raise Transient(f"{self.endpoint} cannot be reached: {reason}.", "Check it and kafka.config.") from None
        return Kept(admin)

    def _client(self, kind: Any, tuning: Mapping[str, Any], fixed: Mapping[str, Any]) -> Any:
        usual = {"logger": _log, "log_level": 2, "enable.metrics.push": False, "socket.nagle.disable": True}
        usual |= {"retry.backoff.ms": 20, "socket.keepalive.enable": True}
        usual |= {"reconnect.backoff.ms": 20, "reconnect.backoff.max.ms": 1000}  # Also paces the first connections.
        last = {"bootstrap.servers": resolve_within(self._options.servers, self._settings)}
        given = self._given()
        try:
            return kind({**usual, **tuning, **given, **fixed, **last, "allow.auto.create.topics": False})
        except (KafkaException, TypeError, ValueError) as error:
            # Its text may repeat a value.
            name = next((name for name in given if f'"{name}"' in str(error) or f"{name} " in str(error)), "a setting")
            raise BadInput(f"kafka.config: {name} is unknown or not valid.", "Use librdkafka's settings.") from None

    def _given(self) -> dict[str, str]:
        given = {
            _FROM_JAVA.get(name, name): resolve(value, self._settings)
            for name, value in self._options.config.items()
            if not _LEFT_OUT.fullmatch(name)
        }
        login = re.findall(r"""(username|password)\s*=\s*(["'])((?:\\.|.)*?)\2""", given.pop("sasl.jaas.config", ""))
        return {f"sasl.{name}": re.sub(r"\\(.)", r"\1", text) for name, _, text in login} | given


def await_connection(client: Any, topic: str) -> None:
    """Unconnected, a client puts its own questions off for half a second."""
    for _ in range(2):  # The first answer may come over the bootstrap connection, which then closes.
        client.list_topics(topic, TIMEOUT_S)


def require_right(topic: Any, right: Any) -> None:
    """For a topic that was described with its rights."""
    if right not in topic.authorized_operations:
        raise BadInput(f"Seaway may not {right.name.lower()} the topic {topic.name}.", "Grant it that right.")


def has_code(error: BaseException | None, code: int) -> bool:
    return isinstance(error, KafkaException) and error.args[0].code() == code
