"""The cluster's topics: their names and how each is configured."""

from dataclasses import dataclass, field
from enum import StrEnum

from seaway.settings import Settings

# Plans and states list every column of every table, and are compressed.
MAX_CONTROL_MESSAGE_BYTES = 32 << 20

_MINUTE_MS = 60_000
_HOUR_MS = 60 * _MINUTE_MS
_DAY_MS = 24 * _HOUR_MS
_SEGMENT_BYTES = 64 << 20  # Kafka refuses a message that is larger than a segment.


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
            config |= _compaction(settings, topic)
        elif topic is Topic.METRICS:
            config = {"retention.ms": str(600_000), "segment.ms": str(600_000)}
        elif topic is Topic.EVENTS:
            config |= events_retention(settings)
        else:
            config |= {"retention.ms": str(7 * _DAY_MS), "segment.ms": str(_DAY_MS)}
        specs.append(TopicSpec(topic.of(settings), 1 if topic in _SINGLE_PARTITION else settings.partitions, config))
    return specs


def events_retention(settings: Settings) -> dict[str, str]:
    """A day longer than the history, so that a job which ran for up to a day keeps all its events until it expires."""
    history_ms = min(settings.history_job_expire_minutes * _MINUTE_MS, 36_500 * _DAY_MS)
    return {"retention.ms": str(int(history_ms) + _DAY_MS), "segment.ms": str(_HOUR_MS)}


def cache_topic(settings: Settings, source_id: str) -> TopicSpec:
    """Kafka never trims it by age or size: once the source is acknowledged, this is the only copy."""
    kept = {
        "cleanup.policy": "delete",
        "retention.ms": "-1",
        "retention.bytes": "-1",
        # Trimming frees whole segments only.
        "segment.bytes": str(min(settings.cache_max_bytes // 8 or _SEGMENT_BYTES, _SEGMENT_BYTES)),
    } | ({} if settings.kafka else {"file.delete.delay.ms": "1000"})
    return TopicSpec(f"{settings.cluster}.cache.{source_id}", 1, kept | _durability(settings))


def _compaction(settings: Settings, topic: Topic) -> dict[str, str]:
    """A reader goes through all of a topic at its start, so the size must follow what is live."""
    # Tombstones and the markers of transactions must outlast the absence of a replica, or of a worker that follows
    # its assignments. Other readers need them only for as long as one pass takes.
    has_latecomers = settings.replicas > 1 or topic is Topic.ASSIGNMENTS
    return {
        "cleanup.policy": "compact",
        "segment.ms": str(_MINUTE_MS),  # Only closed segments are compacted.
        "segment.bytes": str(_SEGMENT_BYTES),
        "min.cleanable.dirty.ratio": "0.2",
        "max.compaction.lag.ms": str(10 * _MINUTE_MS),  # A few tombstones would never reach the ratio.
        "delete.retention.ms": str(_DAY_MS if has_latecomers else 10 * _MINUTE_MS),
    }


def _durability(settings: Settings) -> dict[str, str]:
    if settings.replicas < 3:
        return {"flush.messages": "1", "min.insync.replicas": str(settings.replicas)}
    return {"min.insync.replicas": "2"}
