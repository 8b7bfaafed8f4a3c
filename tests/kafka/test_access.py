"""TLS, SASL and durability on three real brokers, without a cluster of services."""

import asyncio
import contextlib
import logging

import pytest
from aiokafka import AIOKafkaConsumer
from confluent_kafka.admin import NewTopic
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth

from seaway.bus.access import require_access
from seaway.bus.admin import Admin
from seaway.bus.clients import new_producer
from seaway.bus.publisher import Publisher
from seaway.bus.reader import TopicReader
from seaway.bus.security import security_of
from seaway.bus.topics import Topic, cache_topic
from seaway.cache.reader import CacheReader
from seaway.client import Client
from seaway.control.host import credentials
from seaway.errors import BadInput, Transient
from seaway.model.frames import LogPosition
from seaway.runtime.ports import LOOPBACK, free_port
from seaway_capture.cache_writer import CacheWriter
from seaway_worker.lanes.windows import Watch, Windows
from tests.support.brokers import PASSWORD_MARK, ThrowawayKafka
from tests.support.certificates import Authority
from tests.support.lab import seaway
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

NO_CERTIFICATE = {"ssl.certificate.location": "", "ssl.key.location": "", "ssl.key.password": ""}


@pytest.fixture(scope="module")
def cluster_name(kafka, tmp_path_factory):
    settings = kafka.settings(tmp_path_factory.mktemp("home"), partitions=1)
    Admin(settings).join_cluster()
    return settings.cluster


@pytest.mark.parametrize(
    ("protocol", "mechanism"),
    [("SSL", ""), ("SASL_PLAINTEXT", "SCRAM-SHA-256"), ("SASL_SSL", "PLAIN"), ("SASL_SSL", "SCRAM-SHA-512")],
)
def test_message_reaches_both_python_clients(kafka, cluster_name, tmp_path, protocol, mechanism):
    security = kafka.security(protocol, mechanism)
    settings, value = kafka.settings(tmp_path, protocol, cluster=cluster_name, kafka_security=security), tmp_path.name
    with TopicReader(settings, Topic.COMMANDS, from_now=True) as reader:
        publisher = Publisher(settings)
        publisher.send_bytes(Topic.COMMANDS, "key", value.encode())
        publisher.flush(30)
        assert [entry.value for entry in reader.arrived(30)] == [value.encode()]

    async def read_as_faust_does():
        access = credentials_to_aiokafka_auth(credentials(security_of(settings)))
        options = {"bootstrap_servers": settings.kafka.split(","), "auto_offset_reset": "earliest"}
        async with AIOKafkaConsumer(Topic.COMMANDS.of(settings), **options, **access) as consumer:
            while (await consumer.getone()).value != value.encode():
                pass

    asyncio.run(asyncio.wait_for(read_as_faust_does(), 30))


@pytest.mark.parametrize(
    ("listener", "protocol", "changes", "words"),
    [
        ("SASL_SSL", "SASL_SSL", {"sasl.password": PASSWORD_MARK}, "refused the user 'porter'"),
        ("SASL_SSL", "SASL_SSL", {"sasl.mechanism": "PLAIN", "sasl.username": "nobody"}, "refused the user 'nobody'"),
        ("SASL_SSL", "SASL_SSL", {"sasl.mechanism": "SCRAM-SHA-256"}, "that it does: PLAIN, SCRAM-SHA-512"),
        ("SSL", "SSL", {"ssl.ca.location": ""}, "is not trusted"),
        ("SSL", "SSL", NO_CERTIFICATE, "asks for a client certificate"),
        ("SSL", "PLAINTEXT", {}, "speaks SSL or SASL_SSL, not PLAINTEXT"),
        ("SASL_SSL", "SASL_PLAINTEXT", {}, "speaks SASL_SSL, not SASL_PLAINTEXT"),
        ("SASL_SSL", "SSL", {}, "speaks SASL_SSL, not SSL"),
        ("SSL", "SASL_SSL", {}, "speaks SSL, not SASL_SSL"),
        ("PLAINTEXT", "SASL_SSL", {}, "speaks PLAINTEXT, not SASL_SSL"),
        ("SASL_PLAINTEXT", "PLAINTEXT", {}, "speaks SASL_PLAINTEXT, not PLAINTEXT"),
    ],
)
def test_client_is_told_why_it_is_kept_out(kafka, tmp_path, listener, protocol, changes, words):
    settings = kafka.settings(tmp_path, listener, kafka_security=kafka.security(protocol) | changes)
    with pytest.raises(BadInput, match=words) as refusal:
        Client(settings, 20).jobs()
    assert PASSWORD_MARK not in str(refusal.value)


def test_lane_hears_of_new_frames(kafka, cluster_name, tmp_path):
    security = kafka.security("SASL_SSL", "PLAIN")
    settings = kafka.settings(tmp_path, "SASL_SSL", kafka_security=security, cluster=cluster_name)
    writer, topic = CacheWriter(settings, Admin(settings), "watched"), cache_topic(settings, "watched").name
    writer.start_chain("server", LogPosition(boundary="0/1"))
    with contextlib.closing(Watch(settings, {topic: 0}, windows := Windows())) as watch:
        wait_for(lambda: watch.wait(1).offers)
        writer.mark(LogPosition(boundary="0/2"))
        (offer,) = wait_for(lambda: watch.wait(1).offers)
    assert [stored.frame.position.boundary for stored in windows.between(topic, -1, offer.last_boundary)] == [
        "0/1",
        "0/2",
    ]


def test_open_transaction_does_not_hold_up_a_reader_of_the_cache(kafka, cluster_name, tmp_path):
    settings = kafka.settings(tmp_path, "SASL_SSL", cluster=cluster_name)
    admin, cache = Admin(settings), cache_topic(settings, "open")
    writer = CacheWriter(settings, admin, "open")
    writer.start_chain("server", LogPosition(boundary="0/1"))
    other = new_producer(settings, {"transactional.id": cache.name})
    other.init_transactions(30)
    other.begin_transaction()
    other.produce(cache.name, b"never committed")
    other.flush(30)
    with CacheReader(settings, "open") as reader:
        assert [stored.frame.log_id for stored in (reader.last(), *reader.after(-1))] == 2 * [writer.last.log_id]
    other.abort_transaction(30)


def test_certificates_of_another_authority_are_refused_in_both_directions(kafka, tmp_path):
    other = Authority(tmp_path, "other")
    stranger = other.issue("porter")
    ours = {"ssl.certificate.location": str(stranger.certificate), "ssl.key.location": str(stranger.key)}
    for changes, words in (({"ssl.ca.location": str(other.file)}, "not trusted"), (ours, "not accept the client cert")):
        with pytest.raises(BadInput, match=words):
            require_access(kafka.settings(tmp_path, "SSL", kafka_security=kafka.security("SSL") | changes))


def test_host_name_is_checked_unless_that_is_switched_off(kafka, tmp_path):
    by_name = kafka.servers("SSL").replace(LOOPBACK, "localhost")
    with pytest.raises(BadInput, match="is for another host"):
        require_access(kafka.settings(tmp_path, "SSL", kafka=by_name))
    unchecked = kafka.security("SSL") | {"ssl.endpoint.identification.algorithm": "none"}
    require_access(kafka.settings(tmp_path, "SSL", kafka=by_name, kafka_security=unchecked))


def test_absent_brokers_are_worth_another_try(kafka, tmp_path):
    with pytest.raises(Transient, match=r"does not answer: .*refused"):
        require_access(kafka.settings(tmp_path, "SASL_SSL", kafka=f"{LOOPBACK}:{free_port()}"))


def test_service_and_command_end_over_a_wrong_password(kafka, tmp_path):
    security = kafka.security("SASL_SSL") | {"sasl.password": "${env:WORD}"}
    settings = kafka.settings(tmp_path, "SASL_SSL", kafka_security=security)
    for arguments in (["service", "capture"], ["jobs"]):
        output = seaway(settings, *arguments, code=2, env={"WORD": PASSWORD_MARK})
        assert "Correct sasl.username and sasl.password" in output and PASSWORD_MARK not in output


def test_refusal_that_comes_later_is_logged(kafka, tmp_path, caplog):
    security = kafka.security("SASL_SSL") | {"sasl.password": PASSWORD_MARK}
    producer = new_producer(kafka.settings(tmp_path, "SASL_SSL", kafka_security=security))
    wait_for(lambda: producer.poll(0.1) and "check kafka_security" in caplog.text)
    assert PASSWORD_MARK not in caplog.text


def test_missing_rights_are_named(kafka, tmp_path):
    settings = kafka.settings(tmp_path, "SASL_SSL", cluster="other")
    for attempt in (Admin(settings).join_cluster, Client(settings).jobs):
        with pytest.raises(BadInput, match=r"does not let this user use the topic other\."):
            attempt()


def test_more_backups_than_brokers_are_refused(kafka, tmp_path):
    (tmp_path / "seaway.yaml").write_text("seatunnel:\n  engine:\n    backup-count: 3\n")
    settings = kafka.settings(tmp_path)
    output = seaway(settings, "service", "capture", code=2, cwd=tmp_path, env={"SEAWAY_REPLICAS": ""})
    assert "too few brokers for 4 replicas of each topic (backup-count 3): 3 up" in output


def test_lone_broker_and_its_weak_internal_topics_are_reported_at_start(tmp_path, caplog):
    with ThrowawayKafka(tmp_path, brokers=1, properties={"offsets.topic.replication.factor": 3}) as lone:
        settings = lone.settings(tmp_path, partitions=1)
        Admin(settings).join_cluster()
    for words in (
        "and 11 more: There is one replica",
        "__transaction_state: There is one replica",
        "__transaction_state: There are fewer than three copies and writes are not flushed",
        "__consumer_offsets: offsets.topic.replication.factor is 3 and the brokers up are 1",
    ):
        assert words in caplog.text


def test_topics_are_created_safe_and_what_is_changed_later_is_reported_at_start(kafka, tmp_path, caplog):
    settings = kafka.settings(tmp_path, "SASL_SSL", partitions=1)
    admin, cache = Admin(settings), cache_topic(settings, "shop")
    admin.join_cluster()
    assert admin.topic_id(cache.name) is None
    admin.create([cache])
    assert admin.topic_id(cache.name)
    assert admin.hazards() == [] and "not safe" not in caplog.text
    topics = kafka.admin().list_topics(timeout=10).topics
    assert {len(t.partitions[0].replicas) for name, t in topics.items() if name.startswith(settings.cluster)} == {3}

    admin.configure(cache.name, {"retention.ms": "3600000", "min.insync.replicas": "1"})
    admin.configure(Topic.ASSIGNMENTS.of(settings), {"unclean.leader.election.enable": "true"})
    admin.configure(Topic.COORDINATOR_STATE.of(settings), {"cleanup.policy": "compact,delete"})
    lone, root = cache_topic(settings, "lone"), kafka.admin()
    root.create_topics([NewTopic(lone.name, 1, 1, config=lone.config | {"flush.messages": "1"})])[lone.name].result()
    expected = [
        f"{cache.name}: Messages are deleted by the clock",
        f"{cache.name}: min.insync.replicas is 1",
        "assignments: unclean.leader.election.enable is on",
        "coordinator.state: Retention deletes state",
        f"{lone.name}: There is one replica",
    ]

    def is_reported():
        caplog.clear()
        Admin(settings).join_cluster()
        warnings = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
        return len(warnings) == len(expected) and all(words in "".join(warnings) for words in expected)

    wait_for(is_reported, 20)
