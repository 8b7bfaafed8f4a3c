"""Which settings of brokers and topics can lose what Kafka has acknowledged."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from seaway.bus.topics import Topic, cache_topic, control_topics
from seaway.errors import NeedsOperator
from seaway.settings import Settings

_SAFE_REPLICAS = 3
_NAMES_SHOWN = 3
# Kafka's own topics, with the brokers' settings that give them their replicas and in-sync replicas.
INTERNAL_TOPICS = {
    "__transaction_state": ("transaction.state.log.replication.factor", "transaction.state.log.min.isr"),
    "__consumer_offsets": ("offsets.topic.replication.factor", "min.insync.replicas"),
}

Hazard = tuple[str, str]  # A cause and a fix.


@dataclass(frozen=True)
class TopicFacts:
    replicas: int  # Of the partition that has the fewest.
    in_sync: int
    config: Mapping[str, str]


@dataclass(frozen=True)
class Survey:
    brokers: int  # Those that are up.
    broker_config: Mapping[str, str] | None  # None if it may not be read.
    topics: Mapping[str, TopicFacts | None]  # None if its settings may not be read.


def matters(settings: Settings, topic: str) -> bool:
    is_ours = topic in {known.of(settings) for known in Topic if known is not Topic.METRICS}
    return is_ours or topic in INTERNAL_TOPICS or topic.startswith(cache_topic(settings, "").name)


def hazards(settings: Settings, survey: Survey) -> list[NeedsOperator]:
    """One for each cause, with the topics that it concerns."""
    wanted = {spec.name: spec.config for spec in control_topics(settings)}
    concerned: dict[Hazard, list[str]] = defaultdict(list)
    for name, facts in sorted(survey.topics.items()):
        if facts is None:
            found = [("The settings could not be checked", "Allow DescribeConfigs on the topic.")]
        elif name in INTERNAL_TOPICS:
            found = list(_replication(facts, "Reassign its partitions to three brokers."))
        else:
            found = list(_replication(facts, _more_replicas(settings)))
            if name != Topic.EVENTS.of(settings):  # The coordinator sets its retention.
                found += _retention(facts.config, wanted.get(name) or cache_topic(settings, "").config)
        for hazard in found:
            concerned[hazard].append(name)
    for name in sorted(INTERNAL_TOPICS.keys() - survey.topics.keys()):  # Not yet created, or hidden from this user.
        for hazard in _as_brokers_would_create(name, survey):
            concerned[hazard].append(name)
    return [NeedsOperator(f"{_some(names)}: {cause}.", fix) for (cause, fix), names in concerned.items()]


def _more_replicas(settings: Settings) -> str:
    setting = "Set replicas to 3 (backup-count 2) for new topics. " if settings.replicas < _SAFE_REPLICAS else ""
    return f"{setting}Reassign the existing partitions to three brokers, then set their min.insync.replicas to 2."


def _as_brokers_would_create(name: str, survey: Survey) -> Iterator[Hazard]:
    config, (replicas_key, in_sync_key) = survey.broker_config or {}, INTERNAL_TOPICS[name]
    if replicas_key not in config:
        yield "The settings could not be checked", "Allow DescribeConfigs on the cluster."
        return
    replicas = int(config[replicas_key])
    if replicas > survey.brokers:
        cause = f"{replicas_key} is {replicas} and the brokers up are {survey.brokers}, so it may never be created"
        yield cause, "Start more brokers, or lower that setting."
    inherited = {
        "min.insync.replicas": config.get(in_sync_key, "1"),
        "unclean.leader.election.enable": config.get("unclean.leader.election.enable", "false"),
        "flush.messages": config.get("log.flush.interval.messages", ""),
    }
    fix = f"Set {replicas_key}=3 and {in_sync_key}=2 on the brokers, and on the topic if it exists."
    for cause, _ in _replication(TopicFacts(replicas, replicas, inherited), fix):
        yield cause, fix if "replica" in cause else f"Change that on the brokers. {fix}"


def _replication(facts: TopicFacts, more_replicas: str) -> Iterator[Hazard]:
    needed = int(facts.config.get("min.insync.replicas", "1"))
    if facts.replicas == 1:
        yield "There is one replica, so the loss of a broker's disk loses data", more_replicas
    elif needed < 2:
        yield (
            "min.insync.replicas is 1, so a write may be acknowledged that one broker alone holds",
            "Set it to 2." if facts.replicas >= _SAFE_REPLICAS else more_replicas,
        )
    elif needed >= facts.replicas:
        yield (
            f"All {facts.replicas} replicas must be in sync, so the loss of one broker stops all writes",
            "Set min.insync.replicas to 2." if facts.replicas >= _SAFE_REPLICAS else more_replicas,
        )
    if facts.replicas < _SAFE_REPLICAS and facts.config.get("flush.messages") != "1":
        yield (
            "There are fewer than three copies and writes are not flushed, so a power cut loses data",
            "Set flush.messages to 1.",
        )
    if facts.replicas > 1 and facts.config.get("unclean.leader.election.enable") == "true":
        yield (
            "unclean.leader.election.enable is on, so a broker that lacks acknowledged writes may take over",
            "Set it to false.",
        )
    if facts.in_sync < min(needed, facts.replicas):
        yield "Fewer replicas are in sync than min.insync.replicas, so writes wait", "Bring the brokers back."


def _retention(config: Mapping[str, str], wanted: Mapping[str, str]) -> Iterator[Hazard]:
    policy = config.get("cleanup.policy", "delete")
    limit_ms, limit_bytes = (int(config.get(key, "-1")) for key in ("retention.ms", "retention.bytes"))
    if wanted.get("cleanup.policy") == "compact":
        if "delete" in policy and max(limit_ms, limit_bytes) >= 0:
            yield "Retention deletes state that is still in use", "Set cleanup.policy to compact."
        return
    if "compact" in policy:
        yield "Compaction drops messages before they are read", "Set cleanup.policy to delete."
    if "delete" not in policy:
        return
    wanted_ms = int(wanted["retention.ms"])
    if limit_ms >= 0 and (wanted_ms < 0 or limit_ms < wanted_ms):
        yield "Messages are deleted by the clock, read or not", f"Set retention.ms to {wanted_ms}."
    if limit_bytes >= 0:
        yield "Messages are deleted by size, read or not", "Set retention.bytes to -1."


def _some(names: list[str]) -> str:
    others = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {others} more" if others > 0 else "")
