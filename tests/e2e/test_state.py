"""What the services store follows what is live, and a job's history lasts until it expires."""

import contextlib
import itertools

import pytest
from confluent_kafka.admin import AdminClient, ConfigResource

from seaway.bus import codec
from seaway.bus.admin import Admin
from seaway.bus.clients import client_config
from seaway.bus.reader import TopicReader
from seaway.bus.topics import Topic, control_topics
from seaway.client import Client
from seaway.control.store import PartitionMark
from seaway.model.progress import Manifest
from seaway.model.public import JobState
from seaway.runtime.cluster import LocalCluster
from seaway_checkpoint.checkpoints import Checkpoints
from seaway_checkpoint.state import Released
from tests.support import lake
from tests.support.background import repeating
from tests.support.lab import TIMEOUT_S, seaway
from tests.support.tables import BINS
from tests.support.topics import records
from tests.support.waiting import wait_for

TABLES = 6


def live(settings, topic, word):
    """The newest value of each key that has the word, as a restart would read them."""
    with TopicReader(settings, topic) as reader:
        latest = {entry.key: entry.value for entry in reader.existing(TIMEOUT_S)}
    return {key: value for key, value in latest.items() if value and word in key}


def newest_manifest(folder):
    with contextlib.suppress(FileNotFoundError, ValueError):
        file = max(folder.rglob("manifest.avro"), key=lambda file: int(file.parent.name))
        return codec.decode(file.read_bytes(), Manifest)


def inserting(lab, table):
    numbers = itertools.count(100)
    return repeating(lambda: lab.source.run(f"INSERT INTO {table} VALUES ({next(numbers)}, 'new')"), 0.03)


@contextlib.contextmanager
def segments_of(lab, milliseconds):
    admin, name = Admin(lab.settings), Topic.CHECKPOINT_STATE.of(lab.settings)
    (usual,) = [spec.config["segment.ms"] for spec in control_topics(lab.settings) if spec.name == name]
    admin.configure(name, {"segment.ms": str(milliseconds or usual)})
    try:
        yield
    finally:
        admin.configure(name, {"segment.ms": usual})


@pytest.mark.parametrize("segment_ms", [300, None], ids=["hurried", "as set"])
@pytest.mark.slow
def test_many_checkpoints_leave_small_state_and_few_files_and_a_restart_goes_on(lab, tmp_path, segment_ms):
    tables = [f"bins{n}" for n in range(TABLES)]
    lab.source.run(*(BINS.replace("bins", table) for table in tables))
    job_id = lab.start(target=tmp_path, env={"checkpoint.interval": 100}).id
    folder, state = lab.settings.home / "checkpoints" / job_id, Topic.CHECKPOINT_STATE.of(lab.settings)
    first = wait_for(lambda: newest_manifest(folder)).checkpoint

    def made():
        return wait_for(lambda: newest_manifest(folder)).checkpoint - first

    def is_compacted():
        stored = [codec.decode(v, PartitionMark, *Checkpoints.state_types) for v in records(lab.settings, state)]
        kept = [pin for pin in stored if getattr(pin, "head", None) and pin.job_id == job_id]
        return len(kept) < made() / 3

    settled = live(lab.settings, Topic.CHECKPOINT_STATE, job_id)
    with segments_of(lab, segment_ms), inserting(lab, "bins0"):
        wait_for(lambda: made() >= 12)
        wait_for(is_compacted)  # It also shows that the state holds nothing else, such as metrics.
        busy = live(lab.settings, Topic.CHECKPOINT_STATE, job_id)
        assert (len(busy), busy.keys()) == (TABLES + 1, settled.keys())
        assert [key for key in busy if busy[key] != settled[key]] == [f"pin/{job_id}-1"]
        assert lab.gauge("checkpoint_parts_written_total") and lab.gauge("checkpoints_completed_total") >= 10
        lab.kill("checkpoint")
    lab.settle()
    for table in tables:
        assert lake.replay(tmp_path, table) == lab.source.rows(f"SELECT * FROM {table} ORDER BY id")
    wait_for(lambda: len([entry for pipeline in folder.iterdir() for entry in pipeline.iterdir()]) == 3)
    assert len(newest_manifest(folder).state.tables) == TABLES


@pytest.mark.slow
def test_unwritable_checkpoint_folder_holds_up_nothing_and_is_caught_up_after_a_restart(lab, tmp_path):
    lab.source.run(BINS)
    with lab.frozen("checkpoint"):
        folder = lab.settings.home / "checkpoints" / lab.submit(target=tmp_path).job_id
        folder.parent.mkdir(exist_ok=True)
        folder.write_text("a file where the folder belongs")
    lab.settle()
    lab.source.run("INSERT INTO bins VALUES (3, 'no manifest file')")
    lab.settle()
    assert lake.replay(tmp_path, "bins") == lab.source.rows("SELECT * FROM bins ORDER BY id")
    wait_for(lambda: lab.gauge("checkpoint_executor_queue_size") == 1)
    assert "checkpoint_path" in lab.cluster.log_file("checkpoint").read_text()

    lab.pause()
    lab.kill("checkpoint")
    folder.unlink()
    pin = codec.decode(
        *live(lab.settings, Topic.CHECKPOINT_STATE, f"pin/{folder.name}").values(), *Checkpoints.state_types
    )
    assert wait_for(lambda: newest_manifest(folder)).files == pin.head.files != ()
    wait_for(lambda: lab.gauge("checkpoint_executor_queue_size") == 0)
    lab.client.delete(lab.name)
    wait_for(lambda: not folder.exists())


def test_history_survives_a_kill_of_the_coordinator(lab):
    lab.source.run(BINS)
    lab.start(follow=False)
    before = lab.until(lambda status: not status.unfinished)
    history = lab.cli("logs", lab.name)
    assert "FINISHED" in history
    lab.kill("coordinator")
    after = lab.client.wait(lab.name, TIMEOUT_S)  # A command, so the status comes from what the coordinator recovered.
    assert after.version > before.version
    assert after.but(version=before.version, updated_ms=before.updated_ms) == before
    assert lab.cli("logs", lab.name).startswith(history)


@pytest.mark.slow
def test_expiry_removes_status_state_checkpoints_and_logs(own_home, tmp_path):
    settings = own_home.model_copy(update={"history_job_expire_minutes": 0.05})
    LocalCluster(settings).start(detached=False)
    client, schema = Client(settings), {"fields": {"id": "int"}}
    job = {
        "env": {"job.mode": "STREAMING"},
        "source": [{"plugin_name": "FakeSource", "row.num": 3, "schema": schema}],
        "sink": [{"plugin_name": "LocalFile", "path": str(tmp_path / "out"), "file_format_type": "parquet"}],
    }
    client.submit(job, "stays")
    job_id = client.submit(job | {"sink": [job["sink"][0] | {"path": str(tmp_path / "brief")}]}, "brief").job_id
    folder = settings.home / "checkpoints" / job_id
    wait_for(lambda: newest_manifest(folder))
    assert list(client.events("brief")) and live(settings, Topic.COORDINATOR_STATE, "brief")

    client.cancel("brief")
    wait_for(lambda: [(status.name, status.state) for status in client.jobs()] == [("stays", JobState.RUNNING)])
    wait_for(lambda: not list(client.events("brief")) and not folder.exists())
    assert live(settings, Topic.COORDINATOR_STATE, "brief") == {}
    (mark,) = live(settings, Topic.CHECKPOINT_STATE, job_id).values()
    assert codec.decode(mark, Released).job_id == job_id
    assert "no job named" in seaway(settings, "logs", "brief", code=2)
    assert list(client.events("stays"))

    def retention_ms():
        admin, events = AdminClient(client_config(settings)), ConfigResource("topic", Topic.EVENTS.of(settings))
        return int(admin.describe_configs([events])[events].result()["retention.ms"].value) - 86_400_000

    assert retention_ms() == 3000
    Admin(own_home).fit_events_to_history()
    wait_for(lambda: retention_ms() == 86_400_000)
