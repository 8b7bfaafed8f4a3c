"""The cluster's topics: their names and how each is configured."""

from dataclasses import dataclass, field
from enum import StrEnum

from seaway.settings import Settings

# Plans and states list every column of every table, and are compressed.
MAX_CONTROL_MESSAGE_BYTES = 32 << 20

_DAY_MS = 24 * 3600 * 1000


class Topic(StrEnum):
    COMMANDS = "commands"
    EVENTS = "events"
    STATUS = "status"
    COORDINATOR_INBOX = "coordinator.inbox"
    COORDINATOR_STATE = "coordinator.state"
    SCHEDULER_INBOX = "scheduler.inbox"
    SCHEDULER_STATE = "scheduler.state"
    ASSIGNMENTS = "assignments"
    CATALOG_REQUESTS = "catalog.requests"
    CATALOG_TABLES = "catalog.tables"
    CATALOG_STATE = "catalog.state"
    CHECKPOINT_INBOX = "checkpoint.inbox"
    CHECKPOINTS = "checkpoints"
    CHECKPOINT_STATE = "checkpoint.state"
    METRICS = "metrics"

    def of(self, settings: Settings) -> str:
        return f"{settings.cluster}.{self}"


_SINGLE_PARTITION = {Topic.SCHEDULER_INBOX, Topic.SCHEDULER_STATE, Topic.ASSIGNMENTS}
_COMPACTED = {Topic.STATUS, Topic.ASSIGNMENTS, Topic.CATALOG_TABLES, Topic.CHECKPOINTS} | {
    topic for topic in Topic if topic.endswith(".state")
}


@dataclass(frozen=True)
class TopicSpec:
    name: str
    partitions: int
    config: dict[str, str] = field(default_factory=dict)


def control_topics(settings: Settings) -> list[TopicSpec]:
    specs = []
    for topic in Topic:
        config = _durability(settings)
        if topic is not Topic.COMMANDS:
            config["max.message.bytes"] = str(MAX_CONTROL_MESSAGE_BYTES)
        if topic in _COMPACTED:
            # Only closed segments are compacted, and readers go through all of them at start.
            config |= {"cleanup.policy": "compact", "segment.ms": str(600_000)}
        elif topic is Topic.METRICS:
            config = {"retention.ms": str(600_000), "segment.ms": str(600_000)}
        else:
            days = 30 if topic is Topic.EVENTS else 7
            config |= {"retention.ms": str(days * _DAY_MS), "segment.ms": str(_DAY_MS)}
        specs.append(TopicSpec(topic.of(settings), 1 if topic in _SINGLE_PARTITION else settings.partitions, config))
    return specs


def cache_topic(settings: Settings, source_id: str) -> TopicSpec:
    """Never trimmed by age or size: once the source is acknowledged, this is the only copy."""
    kept = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "segment.bytes": str(64 << 20)}
    return TopicSpec(f"{settings.cluster}.cache.{source_id}", 1, kept | _durability(settings))


def _durability(settings: Settings) -> dict[str, str]:
    if settings.replicas < 3:
        return {"flush.messages": "1", "min.insync.replicas": str(settings.replicas)}
    return {"min.insync.replicas": "2"}
