import pytest

from seaway.bus.durability import Survey, TopicFacts, hazards, matters
from seaway.bus.topics import cache_topic, control_topics
from seaway.settings import Settings

SETTINGS = Settings(replicas=3)
CACHE = cache_topic(SETTINGS, "shop").name
BROKER = {
    "transaction.state.log.replication.factor": "3",
    "transaction.state.log.min.isr": "2",
    "offsets.topic.replication.factor": "3",
    "min.insync.replicas": "2",
    "unclean.leader.election.enable": "false",
}
INHERITED = {"cleanup.policy": "delete", "retention.ms": "604800000", "retention.bytes": "-1"}


def report(settings=SETTINGS, topics=None, broker=BROKER, brokers=3):
    specs = [
        spec for spec in (*control_topics(settings), cache_topic(settings, "shop")) if matters(settings, spec.name)
    ]
    created = {spec.name: TopicFacts(settings.replicas, settings.replicas, INHERITED | spec.config) for spec in specs}
    return [str(hazard) for hazard in hazards(settings, Survey(brokers, broker, created | (topics or {})))]


def test_what_seaway_creates_on_three_brokers_is_safe():
    assert report() == []


@pytest.mark.parametrize(("replicas", "words"), [(1, "one replica"), (2, "loss of one broker stops all writes")])
def test_too_few_replicas_are_reported_once_for_all_topics(replicas, words):
    (line,) = report(Settings(replicas=replicas))
    assert words in line and "and 12 more" in line and "backup-count 2" in line


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        (CACHE, {"retention.ms": "31536000000"}, "by the clock, read or not. Fix: Set retention.ms to -1"),
        (CACHE, {"retention.bytes": "1000000"}, "by size"),
        (CACHE, {"cleanup.policy": "compact"}, "Compaction drops"),
        (CACHE, {"min.insync.replicas": "1"}, "one broker alone"),
        (CACHE, {"min.insync.replicas": "3"}, "stops all writes"),
        (CACHE, {"unclean.leader.election.enable": "true"}, "unclean"),
        ("seaway.checkpoint.state", {"cleanup.policy": "delete"}, "deletes state"),
        ("seaway.assignments", {"cleanup.policy": "compact,delete"}, "deletes state"),
        ("seaway.coordinator.inbox", {"retention.ms": "60000"}, "by the clock"),
    ],
)
def test_unsafe_setting_of_a_topic_is_reported(name, changes, words):
    (spec,) = [spec for spec in (*control_topics(SETTINGS), cache_topic(SETTINGS, "shop")) if spec.name == name]
    (line,) = report(topics={name: TopicFacts(3, 3, INHERITED | spec.config | changes)})
    assert line.startswith(f"{name}: ") and words in line


def test_replicas_that_are_behind_matter_only_below_the_minimum():
    config = cache_topic(SETTINGS, "shop").config
    assert report(topics={CACHE: TopicFacts(3, 2, config)}) == []
    (line,) = report(topics={CACHE: TopicFacts(3, 1, config)})
    assert "writes wait" in line


def test_kafkas_own_topics_are_judged_as_they_are_or_else_as_they_will_be():
    weak = BROKER | {"transaction.state.log.min.isr": "1"}
    (line,) = report(broker=weak)
    assert line.startswith("__transaction_state: ") and "transaction.state.log.min.isr=2" in line
    assert report(broker=weak, topics={"__transaction_state": TopicFacts(3, 3, {"min.insync.replicas": "2"})}) == []
    lone, unflushed = report(topics={"__consumer_offsets": TopicFacts(1, 1, {})})
    assert lone.startswith("__consumer_offsets: There is one replica") and "power cut" in unflushed
    assert ["may never be created" in line for line in report(brokers=1)] == [True, True]


def test_what_may_not_be_read_is_not_taken_for_safe():
    topic, internal = report(topics={CACHE: None}, broker=None)
    assert "DescribeConfigs on the topic" in topic and "DescribeConfigs on the cluster" in internal


def test_topics_of_others_are_left_alone():
    assert not any(matters(SETTINGS, name) for name in ("seaway-2.commands", "seaway.metrics", "seaway.orders"))
