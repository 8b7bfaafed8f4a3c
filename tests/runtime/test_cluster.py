import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from seaway.errors import BadInput, NeedsOperator
from seaway.runtime import logs, processes
from seaway.runtime.cluster import LOCAL_SERVICES, LocalCluster
from seaway.settings import Settings
from tests.support.processes import listeners, survivors, tree
from tests.support.waiting import wait_for

STAND_IN = [sys.executable, str(Path(__file__).with_name("stand_in.py"))]
SERVICES = {"worker": STAND_IN}
NEVER_READY = {"worker": [sys.executable, "-c", "import signal; signal.pause()"]}

OWNER = """
import json, signal, sys
from seaway.runtime.cluster import LocalCluster
from seaway.settings import Settings
signal.signal(signal.SIGINT, signal.default_int_handler)
LocalCluster(Settings.load(), json.loads(sys.argv[1])).start(detached=sys.argv[2] == "True")
print("ready", flush=True)
sys.stdin.read()
"""


def settings_in(folder):
    return Settings.load().model_copy(update={"home": folder / "a home, here", "kafka": None})


@pytest.fixture
def settings(tmp_path):
    settings = settings_in(tmp_path)
    yield settings
    LocalCluster(settings).stop()


@pytest.fixture(scope="module")
def shared_settings(tmp_path_factory):
    settings = settings_in(tmp_path_factory.mktemp("shared"))
    yield settings
    LocalCluster(settings).stop()


@pytest.fixture
def shared(shared_settings):
    return started(shared_settings)


@pytest.fixture
def start_owner(settings):
    with ExitStack() as stack:

        def start(services, detached):
            command = [sys.executable, "-c", OWNER, json.dumps(services), str(detached)]
            environment = os.environ | settings.environment()
            owner = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            stack.enter_context(owner)
            stack.callback(owner.kill)
            return owner

        yield start


def started(settings, services=SERVICES):
    cluster = LocalCluster(settings, services)
    cluster.start(detached=False)
    return cluster


def kill_and_wait(cluster, name):
    old = cluster.pids()[name]
    os.kill(old, signal.SIGKILL)
    wait_for(lambda: cluster.pids().get(name, old) != old)
    cluster.start(detached=False)


def write(settings, topic, value, on_commit=lambda: None):
    config = {"bootstrap.servers": settings.bootstrap_servers()}
    admin = AdminClient(config)
    admin.create_topics([NewTopic(topic, 1)])[topic].result(30)
    producer = Producer(config | {"transactional.id": topic})
    producer.init_transactions(30)
    producer.begin_transaction()
    producer.produce(topic, value)
    producer.commit_transaction(30)
    on_commit()


def cluster_id(settings):
    return AdminClient({"bootstrap.servers": settings.bootstrap_servers()}).list_topics(timeout=30).cluster_id


def read(settings, topic):
    consumer = Consumer({"bootstrap.servers": settings.bootstrap_servers(), "group.id": topic})
    try:
        consumer.assign([TopicPartition(topic, 0, 0)])
        return consumer.poll(30).value()
    finally:
        consumer.close()


def test_cluster_listens_on_two_loopback_ports_only(shared):
    assert [host for host, _ in listeners(tree(shared.pids()["supervisor"]))] == ["127.0.0.1"] * 2


def test_home_is_private(shared, shared_settings):
    assert shared_settings.home.stat().st_mode & 0o777 == 0o700


def test_second_start_changes_nothing(shared, shared_settings):
    before = shared.pids()
    assert started(shared_settings).pids() == before
    assert set(before) == {"supervisor", "broker", "worker"}
    assert not shared.is_detached()


def test_killed_service_is_restarted_without_what_it_left_behind(shared):
    old = tree(shared.pids()["worker"])
    kill_and_wait(shared, "worker")
    assert len(old) == 2
    assert not survivors(old)
    assert "worker was ended by signal 9" in shared.log_file("worker").read_text()


def test_killed_broker_comes_back_at_its_address_with_its_data(shared, shared_settings):
    address = shared_settings.bootstrap_servers()
    write(shared_settings, "kept", b"value")
    kill_and_wait(shared, "broker")
    assert shared_settings.bootstrap_servers() == address
    assert read(shared_settings, "kept") == b"value"


def test_full_log_is_rotated(shared):
    log = shared.log_file("worker")
    with log.open("ab") as file:
        file.write(b"x" * (logs.MAX_BYTES + 1))
    wait_for(log.with_name("worker.log.1").exists)
    assert log.stat().st_size < 1000


def test_running_cluster_is_not_erased(shared):
    with pytest.raises(BadInput, match="seaway down"):
        shared.erase()


def test_start_after_a_killed_supervisor_runs_no_doubles(shared, shared_settings):
    address = shared_settings.bootstrap_servers()
    old = tree(shared.pids()["supervisor"])
    old[0].kill()
    wait_for(lambda: not shared.is_running())
    shared.start(detached=False)
    assert not survivors(old)
    assert shared_settings.bootstrap_servers() == address


def test_second_home_starts_once_and_stops_without_a_trace_or_harm_to_the_first(shared, shared_settings, settings):
    first = shared.pids()
    with ThreadPoolExecutor(2) as pool:
        cluster, _ = pool.map(started, [settings] * 2)
    assert cluster.log_file("worker").read_text() == "instance local\n"
    assert settings.bootstrap_servers() != shared_settings.bootstrap_servers()
    assert cluster_id(settings) != cluster_id(shared_settings)

    running = tree(cluster.pids()["supervisor"])
    assert cluster.stop()
    assert not survivors(running)
    assert (settings.home / "stopped-before-the-broker").exists()
    assert not cluster.stop()
    assert shared.pids() == first


def test_stop_cleans_up_after_a_killed_supervisor(shared):
    running = tree(shared.pids()["supervisor"])
    running[0].kill()
    assert shared.stop()
    assert not survivors(running)


def test_recycled_pid_is_left_alone(settings):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        (settings.home / "run").mkdir(parents=True)
        (settings.home / "run" / "state.json").write_text(json.dumps({"pids": {"supervisor": stranger.pid}}))
        cluster = LocalCluster(settings)
        assert not cluster.is_running()
        assert not cluster.stop()
        assert stranger.poll() is None


def test_erase_keeps_the_logs_and_the_key(settings):
    for name in ("broker", "checkpoints", "logs"):
        (settings.home / name / "content").mkdir(parents=True)
    (settings.home / "key").touch()
    LocalCluster(settings).erase()
    assert {path.name for path in settings.home.iterdir()} - {"cluster.lock"} == {"logs", "key"}


def test_home_that_is_a_file_is_refused(settings):
    settings.home.touch()
    with pytest.raises(BadInput, match="SEAWAY_HOME"):
        started(settings)


def test_failed_start_shows_the_log_and_leaves_no_process(settings):
    with pytest.raises(NeedsOperator, match=r"(?s)The catalog keeps exiting.*out of luck"):
        started(settings, SERVICES | {"catalog": [sys.executable, "-c", "raise SystemExit('out of luck')"]})
    assert not processes.find(settings.home, lambda _: True)


@pytest.mark.parametrize("number", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)])
def test_interrupted_start_leaves_no_process(settings, start_owner, number):
    owner = start_owner(NEVER_READY, detached=True)
    running = tree(wait_for(lambda: LocalCluster(settings).pids().get("supervisor")))
    owner.send_signal(number)
    owner.wait()
    if number == signal.SIGKILL:
        wait_for(lambda: not survivors(running))
    assert not survivors(running)


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere no service starts as a fork.")
def test_forked_services_look_and_restart_like_any_other(settings, start_owner):
    start_owner(None, detached=False)
    cluster = LocalCluster(settings)
    wait_for(lambda: cluster.pids().keys() >= LOCAL_SERVICES.keys())
    services = {name: psutil.Process(pid) for name, pid in cluster.pids().items() if name in LOCAL_SERVICES}
    for name, process in services.items():
        assert process.cmdline()[-3:] == ["seaway", "service", name]
        assert "SEAWAY_READY_FILE" not in process.environ()  # A program that was run would show it.
    (killed := services.pop("catalog")).kill()
    wait_for(lambda: cluster.pids().get("catalog", killed.pid) != killed.pid)
    assert survivors(services.values()) == list(services.values())

    running = tree(cluster.pids()["supervisor"])
    assert processes.shut_down(settings.home, at_once=True)
    assert not survivors(running)


def test_attached_cluster_ends_with_its_killed_owner(settings, start_owner):
    owner = start_owner(SERVICES, detached=False)
    assert owner.stdout.readline() == b"ready\n"
    running = tree(owner.pid)
    owner.kill()
    wait_for(lambda: not survivors(running))


@pytest.mark.slow
def test_cluster_detached_by_another_caller_outlives_its_owner(settings, start_owner):
    owner = start_owner(SERVICES, detached=False)
    assert owner.stdout.readline() == b"ready\n"
    cluster = LocalCluster(settings, SERVICES)
    cluster.start(detached=True)
    supervisor = cluster.pids()["supervisor"]
    owner.kill()
    owner.wait()
    kill_and_wait(cluster, "worker")
    assert cluster.pids()["supervisor"] == supervisor
    assert cluster.is_detached()


@pytest.mark.slow
def test_service_that_ignores_sigterm_is_killed(settings):
    cluster = started(settings, {"worker": [*STAND_IN, "stubborn"]})
    running = tree(cluster.pids()["supervisor"])
    cluster.stop()
    assert not survivors(running)


@pytest.mark.slow
def test_taken_ports_are_replaced_and_the_data_is_kept(settings):
    cluster = started(settings)
    write(settings, "kept", b"value")
    old = listeners(tree(cluster.pids()["broker"]))
    cluster.stop()
    with ExitStack() as stack:
        for address in old:
            stack.enter_context(socket.create_server(address))
        cluster.start(detached=False)
        assert not old & listeners(tree(cluster.pids()["broker"]))
        assert read(settings, "kept") == b"value"


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_commit_acknowledged_just_before_the_broker_dies_is_readable(settings, number):
    cluster = started(settings, {})
    for topic in "abcd":
        pid = cluster.pids()["broker"]
        write(settings, topic, b"value", on_commit=partial(os.kill, pid, number))
        wait_for(lambda old=pid: cluster.pids().get("broker", old) != old)
        cluster.start(detached=False)
        assert read(settings, topic) == b"value"
