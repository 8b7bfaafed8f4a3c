"""The topics that a sink writes to: their names, their creation, and what they can take."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from confluent_kafka import KafkaError
from confluent_kafka.admin import AclOperation, ConfigResource, NewTopic, ResourceType  # type: ignore[attr-defined]

from seaway.connectors.kafka.brokers import TIMEOUT_S, Brokers, has_code, require_right
from seaway.connectors.kafka.ledger import TOPIC_CONFIG
from seaway.connectors.kafka.options import TOPIC_NAME, KafkaSinkOptions
from seaway.connectors.kafka.producing import MAX_MESSAGE_BYTES
from seaway.errors import BadInput, TableFault, Transient
from seaway.jobs.placeholders import PLACEHOLDERS, fill_placeholders
from seaway.model.tables import TableSchema

_USUAL_MESSAGE_BYTES = 1 << 20
_TRUSTED_S = 60


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int
    max_message_bytes: int
    seen_at: float


def topic_column(options: KafkaSinkOptions, table: TableSchema) -> str | None:
    names = [name for name in re.findall(r"\$\{([^}:]*)\}", options.topic) if name not in PLACEHOLDERS]
    return table.column(names[0]).name if names else None


def topic_of(options: KafkaSinkOptions, table: TableSchema) -> str:
    """Unless a column names it."""
    if options.topic:
        name = fill_placeholders(options.topic, table, _escaped)
    else:
        name = f"{options.topic_prefix}.{_escaped(table.full_name)}"
    if not TOPIC_NAME.fullmatch(name):
        raise BadInput(f"{name[:260]!r} is not a topic's name.", "Use up to 249 letters, digits, dots, - and _.")
    return name


def _escaped(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9._-]", "_", name)


class Topics:
    def __init__(self, brokers: Brokers, options: KafkaSinkOptions) -> None:
        self._brokers, self._options = brokers, options
        self._known: dict[str, Topic] = {}

    def check(self, names: Sequence[str], ledger: str) -> None:
        found = self._brokers.describe([*names, ledger], with_rights=True)
        for name in (*names, ledger):
            if name not in found:
                self._create(name, is_ledger=name == ledger, only_asks=True)
                continue
            require_right(found[name], AclOperation.WRITE)
            if name == ledger:
                require_right(found[name], AclOperation.READ)
            else:
                self._check_partitions(name, len(found[name].partitions))

    def ready(self, name: str, is_ledger: bool = False) -> Topic:
        """Creates it if it may."""
        if (known := self._known.get(name)) and time.monotonic() - known.seen_at < _TRUSTED_S:
            return known
        if not TOPIC_NAME.fullmatch(name):
            raise TableFault(f"{name[:260]!r} is not a topic's name.", "Correct the row, or set it in a transform.")
        try:
            partitions = self._partitions(name, is_ledger)
            if not is_ledger:
                self._check_partitions(name, partitions)
        except BadInput as error:
            raise TableFault(error.cause, error.fix) from None
        self._known[name] = Topic(name, partitions, self._max_message_bytes(name), time.monotonic())
        return self._known[name]

    def _partitions(self, name: str, is_ledger: bool) -> int:
        if not (found := self._brokers.describe([name])):
            self._create(name, is_ledger, only_asks=False)
        deadline = time.monotonic() + TIMEOUT_S
        while not found or any(partition.leader is None for partition in found[name].partitions):
            if time.monotonic() > deadline:
                raise Transient(f"A partition of the topic {name} has no leader.", "Check the brokers.")
            time.sleep(0.02)
            found = self._brokers.describe([name])
        return len(found[name].partitions)

    def _check_partitions(self, name: str, count: int) -> None:
        if (highest := self._options.partition or len(self._options.assign_partitions)) >= count:
            raise BadInput(f"The topic {name} has no partition {highest}.", "Add partitions, or change the options.")

    def _create(self, name: str, is_ledger: bool, only_asks: bool) -> None:
        options = self._options
        if not is_ledger and options.schema_save_mode == "ERROR_WHEN_SCHEMA_NOT_EXIST":
            raise BadInput(f"The topic {name} does not exist.", "Create it, or leave schema_save_mode unset.")
        config: Mapping[str, str] = TOPIC_CONFIG if is_ledger else options.topic_config
        topic = NewTopic(name, 1 if is_ledger else options.partitions, options.replicas, config=dict(config))
        with self._brokers.admin(f"the new topic {name}") as admin:
            answer = admin.create_topics([topic], validate_only=only_asks, request_timeout=TIMEOUT_S)[name]
            if not has_code(answer.exception(), KafkaError.TOPIC_ALREADY_EXISTS):
                answer.result()

    def _max_message_bytes(self, name: str) -> int:
        with self._brokers.admin(f"the topic {name}") as admin:
            resource = ConfigResource(ResourceType.TOPIC, name)
            answer = admin.describe_configs([resource], request_timeout=TIMEOUT_S)[resource]
            if has_code(answer.exception(), KafkaError.TOPIC_AUTHORIZATION_FAILED):
                return _USUAL_MESSAGE_BYTES
            return min(int(answer.result()["max.message.bytes"].value), MAX_MESSAGE_BYTES)
