"""Finds the cluster's members and what each owns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from seaway.bus import codec
from seaway.bus.admin import kafka_errors
from seaway.bus.clients import client_config
from seaway.bus.reader import TopicReader
from seaway.bus.topics import Topic
from seaway.model.members import Member, Unit
from seaway.model.messages import Role
from seaway.process import patiently
from seaway.settings import Settings

_CONTROL_SERVICES = ("coordinator", "catalog", "checkpoint")
SERVICES = (*_CONTROL_SERVICES, Role.CAPTURE.value, Role.WORKER.value)


@dataclass(frozen=True)
class ClusterMember:
    service: str
    instance: str
    host: str
    owns: tuple[str, ...]  # Partitions as `topic/number`, sources as their ids, pipelines as `job/pipeline`.
    slots: int | None = None
    tags: dict[str, str] = field(default_factory=dict)


def cluster_members(settings: Settings, timeout_s: float) -> list[ClusterMember]:
    """Workers and captures are as the scheduler last stored them; the other services as Kafka's groups have them."""
    members = patiently(lambda: [*_scheduled(settings, timeout_s), *_grouped(settings, timeout_s)], timeout_s)
    return sorted(members, key=lambda member: (SERVICES.index(member.service), member.instance))


def _scheduled(settings: Settings, timeout_s: float) -> Iterator[ClusterMember]:
    with TopicReader(settings, Topic.SCHEDULER_STATE) as reader:
        latest = {entry.key: entry.value for entry in reader.existing(timeout_s)}
    owned: dict[str | None, list[str]] = defaultdict(list)
    for unit in (codec.decode(value, Unit) for key, value in latest.items() if value and _is_unit(key)):
        if unit.pipeline:
            owned[unit.owner].append(f"{unit.pipeline.job_name}/{unit.pipeline.id}")
        elif unit.capture:
            owned[unit.owner].append(unit.capture.source_id)
    for key, value in latest.items():
        if value and key.startswith("member/"):
            beat = codec.decode(value, Member).heartbeat
            host = beat.process.rsplit("-", 2)[0]
            owns = tuple(sorted(owned[beat.process]))
            yield ClusterMember(beat.role.value, beat.instance, host, owns, beat.slots, beat.tags)


def _is_unit(key: str) -> bool:
    return key.startswith(("pipeline/", "capture/"))


def _grouped(settings: Settings, timeout_s: float) -> Iterator[ClusterMember]:
    prefix, admin = f"{settings.cluster}.", AdminClient(client_config(settings))
    groups = admin.describe_consumer_groups([prefix + name for name in _CONTROL_SERVICES], request_timeout=timeout_s)
    for service in _CONTROL_SERVICES:
        with kafka_errors():
            try:
                members = groups[prefix + service].result().members
            except KafkaException as error:
                if error.args[0].code() != KafkaError.GROUP_ID_NOT_FOUND:
                    raise
                members = []
        for member in members:
            instance = (member.group_instance_id or member.member_id).removeprefix(f"{service}-")
            partitions = sorted((p.topic.removeprefix(prefix), p.partition) for p in member.assignment.topic_partitions)
            owns = tuple(f"{topic}/{number}" for topic, number in partitions)
            yield ClusterMember(service, instance, member.host.removeprefix("/"), owns)
