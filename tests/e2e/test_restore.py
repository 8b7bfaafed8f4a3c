"""A cluster whose Kafka is lost is rebuilt from its checkpoint storage."""

import itertools
import shutil

import pyarrow.parquet as pq
import pytest

from seaway.client import Client
from seaway.model.public import Amendment, JobState, SavepointStage
from seaway.runtime.cluster import LocalCluster
from seaway.runtime.layout import Layout
from seaway.storage.manifests import checkpoint_numbers, last_good, manifest_path
from seaway.storage.stores import open_store
from tests.connectors.jdbc.databases import Sqlite
from tests.support import lake
from tests.support.background import repeating
from tests.support.database import Database
from tests.support.lab import TIMEOUT_S, Lab, seaway, settings_in
from tests.support.stores import seaweed
from tests.support.tables import BINS, MANUALS, PINGS
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow
ALL_BINS = "SELECT * FROM bins ORDER BY id"


@pytest.fixture
def started(tmp_path, source_server, target_server):
    labs = []

    def start(**values):
        settings = settings_in(tmp_path / "home", **values)
        labs.append(cluster := LocalCluster(settings))
        cluster.start(detached=False)
        return Lab(settings, cluster, source_server, target_server)

    yield start
    for cluster in labs:
        cluster.stop()


def lose_kafka(lab):
    lab.cluster.stop()
    shutil.rmtree(Layout(lab.settings.home).broker)


def stop_at_savepoints(lab, *names):
    for name in names:
        lab.client.savepoint(name)
    for name in names:
        lab.until(lambda status: status.savepoint is SavepointStage.DONE, name)


def test_streams_and_history_come_back_from_s3_and_only_what_must_be_is_copied_again(started, tmp_path):
    (tmp_path / "s3").mkdir()
    with seaweed(settings_in(tmp_path), tmp_path / "s3") as storage:
        lab = started(**storage)
        source, target, copy = lab.source, lab.target, Database(lab.target.server)
        source.run(BINS, MANUALS, PINGS, BINS.replace("bins", "quiet"), PINGS.replace("pings", "quiet_pings"))
        lab.submit("files", target=tmp_path / "lake", tables=["bins"])
        lab.submit("done", target=copy.url, tables=["bins"], follow=False)
        lab.submit("gone", target=copy.url, tables=["quiet"], follow=False)
        job_id = lab.start().id
        for name in ("files", "done", "gone"):
            lab.settle(name)
        lab.client.delete("gone")
        stop_at_savepoints(lab, "files")
        files_id, store = lab.status("files").id, open_store(lab.settings)
        wait_for(lambda: last_good(store, files_id, f"{files_id}-1")[0])
        copied, slots, history = copy.contents("bins"), source.slots(), lab.cli("logs", "done")
        kept = "SELECT xmin::text FROM {} ORDER BY 1".format
        before = {table: target.rows(kept(table)) for table in ("quiet", "quiet_pings", "bins WHERE id = 1")}

        with lab.frozen("worker"):  # So these are acknowledged, and only the cache has them.
            source.run("INSERT INTO bins VALUES (3, 'cached'), (4, 'cached')", "DELETE FROM bins WHERE id = 2")
            source.run("UPDATE manuals SET body = repeat('n', 9000)", "INSERT INTO pings VALUES ('h2', 1, '{}')")
            lab.await_cached()
            lose_kafka(lab)
        assert target.rows(ALL_BINS) == [(1, "red"), (2, "tan")]
        source.run("INSERT INTO bins VALUES (5, 'while down')")

        numbers = itertools.count()
        busy = (
            "UPDATE bins SET tag = '{0}' WHERE id = 3; UPDATE manuals SET rev = {0};INSERT INTO bins VALUES (9 + {0})"
        )
        lab.cluster.start(detached=False)
        lab.client = Client(lab.settings)  # The new broker has another port.
        with repeating(lambda: source.run(busy.format(next(numbers))), 0.5):
            assert "2 unfinished, 1 ended" in lab.cli("restore")
            wait_for(lambda: target.value("SELECT count(*) FROM bins WHERE id > 8"))
        lab.assert_replicated()
        assert {table: target.rows(kept(table)) for table in before} == before
        states = {status.name: status.state for status in lab.client.jobs()}
        assert states == {lab.name: JobState.RUNNING, "files": JobState.PAUSED, "done": JobState.FINISHED}
        assert (lab.status().id, source.slots(), copy.contents("bins")) == (job_id, slots, copied)
        assert lab.cli("logs", "done").startswith(history)

        lab.cli("restore", "files")
        lab.settle("files")
        source.run("UPDATE bins SET tag = 'at last' WHERE id = 4")
        lab.settle("files")
        assert lake.replay(tmp_path / "lake", "bins") == source.rows(ALL_BINS)
        lab.assert_replicated()
        lab.close()
        assert "no lost cluster's jobs" in lab.cli("restore")
        assert (lab.client.jobs(), source.traces()) == ([], [])


def test_a_paused_stream_keeps_no_log_on_its_source_after_a_restore(started):
    lab = started()
    lab.source.run(BINS, PINGS)
    lab.start()
    stop_at_savepoints(lab, lab.name)
    lose_kafka(lab)
    assert lab.source.slots()
    lab.cli("restore")
    lab.client = Client(lab.settings)
    wait_for(lambda: lab.source.traces() == [])
    assert lab.status().state is JobState.PAUSED
    lab.source.run("UPDATE bins SET id = 3 WHERE id = 2", "INSERT INTO pings VALUES ('h2', 1, '{}')")
    lab.client.resume(lab.name)
    lab.assert_replicated()
    lab.source.run("DELETE FROM bins WHERE id = 1")
    lab.assert_replicated()
    lab.close()


def test_copies_go_on_from_the_last_good_checkpoint_unless_that_could_double_rows(
    started, target_server, mysql_server, tmp_path
):
    lab = started(checkpoint_storage=Database(target_server).url)
    store, ids = open_store(lab.settings), {}
    lab.source.run(BINS, "INSERT INTO bins SELECT n, md5(n::text) FROM generate_series(3, 4000) n", "ANALYZE")
    mysql = Lab(lab.settings, lab.cluster, mysql_server, mysql_server)
    mysql.source.run(
        "CREATE TABLE bins (id int PRIMARY KEY, tag text)", "INSERT INTO bins VALUES (1, 'red'), (2, 'tan')"
    )
    mysql.submit()
    fake = {"plugin_name": "FakeSource", "row.num": 5, "schema": {"fields": {"id": "int"}}}
    sqlite = Sqlite(tmp_path / "target.db")
    sinks = {name: {"plugin_name": "LocalFile", "path": str(tmp_path / name)} for name in ("intact", "ruined")}
    sinks = {name: sink | {"file_format_type": "parquet"} for name, sink in sinks.items()}
    sinks |= {name: sqlite.block(table=name) for name in ("intact_table", "ruined_table")}
    for name, sink in sinks.items():
        ids[name] = lab.client.submit({"env": {"job.mode": "STREAMING"}, "source": [fake], "sink": [sink]}, name).job_id

    def manifests(name):
        job_id = ids[name]
        return [manifest_path(job_id, f"{job_id}-1", n) for n in checkpoint_numbers(store, job_id, f"{job_id}-1")]

    list(lab.client.wait_all([*sinks, mysql.name], TIMEOUT_S))
    slow = {"follow": False, "split_rows": 10, "env": {"read_limit.rows_per_second": 100}}
    ids["half"] = lab.submit("half", target=tmp_path / "half", **slow).job_id
    lab.submit("database", **slow)
    wait_for(lambda: all(map(manifests, sinks)) and len(manifests("half")) > 1)
    lab.until(lambda status: status.tables[0].rows_copied, "database")
    stop_at_savepoints(lab, "half", "database")
    assert 0 < lab.target.value("SELECT count(*) FROM bins") < 4000 and not lake.files(tmp_path / "half")
    lose_kafka(lab)
    mysql.source.run("UPDATE bins SET id = 3 WHERE id = 2")
    staged = {file.stat().st_ino for file in lake.staged(tmp_path / "half")}
    first_rows = lab.target.rows("SELECT id, xmin::text FROM bins")
    torn = [manifests("half")[0], *manifests("ruined"), *manifests("ruined_table")]
    for path in torn:
        store.write(path, store.read(path)[:-9])

    said = seaway(lab.settings, "restore")  # It starts the cluster.
    mysql.client = lab.client = Client(lab.settings)
    assert "7 unfinished" in said and all(f"{path} is damaged" in said for path in torn)
    for name in ("half", "database"):
        lab.client.amend(name, Amendment(env={"read_limit.rows_per_second": "0"}))
        lab.client.resume(name)
    lab.settle("half")
    assert sorted(tuple(row.values()) for row in lake.read(tmp_path / "half", "bins")) == lab.source.rows(ALL_BINS)
    assert staged & {file.stat().st_ino for file in lake.files(tmp_path / "half")}
    lab.assert_replicated(name="database")
    assert set(first_rows) < set(lab.target.rows("SELECT id, xmin::text FROM bins"))
    mysql.assert_replicated()
    mysql.source.run("DELETE FROM bins WHERE id = 3")
    mysql.assert_replicated()
    for name in ("intact", "intact_table"):
        assert lab.client.wait(name, TIMEOUT_S).state is JobState.RUNNING
    for name in ("ruined", "ruined_table"):
        assert "could double them" in lab.failure(name)
    for name in ("intact", "ruined"):
        assert pq.read_table(lake.files(tmp_path / name)).num_rows == 5
        assert len(sqlite.rows(f"SELECT * FROM {name}_table")) == 5
