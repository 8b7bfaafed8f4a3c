"""Seaway on a standalone master with two one-core workers, and on a broker that asks for TLS and SASL."""

import contextlib
import datetime
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pyarrow.dataset
import pytest

from seaway.bus.security import security_of
from seaway.model.progress import Phase
from seaway.model.public import JobState
from tests.connectors.jdbc.databases import Sqlite
from tests.spark.sites import drivers_folders, event_log, running
from tests.support.brokers import KEY_PASSWORD, PASSWORD_MARK, ThrowawayKafka
from tests.support.database import Database
from tests.support.files import block
from tests.support.lab import seaway
from tests.support.plugins import acme_files, acme_rows, write_h2, write_plugin
from tests.support.processes import tree
from tests.support.spark_clusters import RPC_SECRET, StandaloneSpark
from tests.support.tables import BINS, PINGS
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

USERS_PASSWORD = "its-own-secret"
KEY = "one key for all 61xq"
MANY_BINS = "INSERT INTO bins SELECT n, repeat('b', 200) FROM generate_series(3, 50000) n"
EMPTY_BINS = "CREATE TABLE bins (id int PRIMARY KEY, tag text)"
CALENDAR = {"plugin_name": "Calendar", "first_year": 2030, "last_year": 2031}
# What a site may well have set, and what must then do no harm.
EAGER = {
    "spark.task.maxFailures": "4",
    "spark.speculation": "true",
    "spark.speculation.task.duration.threshold": "100ms",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory, example_plugin):
    private = tmp_path_factory.mktemp("private")
    (private / "kafka").mkdir()
    spark = StandaloneSpark(tmp_path_factory.mktemp("spark"), hidden=drivers_folders(private))
    kafka = ThrowawayKafka(private / "kafka", brokers=1, secured=True)
    with contextlib.ExitStack() as servers, pytest.MonkeyPatch.context() as patch:
        with ThreadPoolExecutor() as threads:
            list(threads.map(servers.enter_context, (spark, kafka)))
        patch.setenv("SEAWAY_KEY", KEY)
        patch.setenv("USERS_PASSWORD", USERS_PASSWORD)
        values = spark.settings(**event_log(private), **EAGER, **{"spark.sql.ui.explainMode": "extended"})
        settings = kafka.settings(private / "home", "SASL_SSL", copy_tasks=2, partitions=1, **values)
        with running(spark, settings, private) as site:
            yield site


def finished(lab, source, sink, **env):
    status = lab.run(source, sink, env=env)
    assert (status.state, list(status.problems)) == (JobState.FINISHED, [])


def rows_in(folder, kind="parquet"):
    return pyarrow.dataset.dataset(folder, format=kind).to_table().to_pylist()


def kill_all_executors(site):
    for executor in site.spark.executors():
        site.spark.kill_executor(executor)


def test_executors_have_neither_seaway_nor_the_worker_s_folders_and_variables(site, lab):
    for module in ("seaway.settings", "seaway_worker.engine.daemon", "calendar_source"):
        assert "ModuleNotFoundError" in site.spark.run(sys.executable, "-c", f"import {module}").stderr
    for executor in site.spark.executors():
        assert list(site.private.iterdir()) and not list(seen_by(executor, site.private).iterdir())
        assert not {"SEAWAY_KEY", "USERS_PASSWORD"} & executor.environ().keys()


def seen_by(process, path):
    return type(path)(f"/proc/{process.pid}/root{path}")


def test_copy_uses_both_executors_at_once(site, lab):
    lab.source.run(BINS, PINGS, MANY_BINS)
    lab.target.run(EMPTY_BINS)
    with lab.target.gate("bins"):
        lab.submit(follow=False, split_rows=5000)
        wait_for(lambda: len(lab.target.held_at_gate()) == 2)
    lab.assert_replicated()
    pipeline = lab.status().pipelines[0].id
    wait_for(lambda: len({task["Task Info"]["Executor ID"] for task in site.tasks(f"copy {pipeline}")}) == 2)


def test_stream_logs_in_with_secrets_that_show_nowhere(site, lab):
    lab.source.run(BINS, PINGS)
    _, source_url = lab.source.new_user("SUPERUSER")
    _, target_url = lab.target.new_user("SUPERUSER")
    (site.private / "password").write_text(USERS_PASSWORD)
    job = lab.job()
    job["source"][0] |= {"url": source_url.replace(f":{USERS_PASSWORD}", ""), "password": "${env:USERS_PASSWORD}"}
    in_file = f"${{file:{site.private / 'password'}}}"
    job["sink"][0] |= {"url": target_url.replace(f":{USERS_PASSWORD}", ""), "password": in_file}
    lab.client.submit(job, lab.name)
    lab.settle()
    site.await_lane(lab)
    lab.source.run("UPDATE bins SET tag = 'blue' WHERE id = 1", "INSERT INTO pings SELECT * FROM pings")
    lab.assert_replicated()

    folders = site.spark.folder, site.private / "events", site.settings.home / "logs", site.settings.home / "spark"
    shown = {"settings": pickle.dumps(site.settings), "master": str(site.spark.state()).encode()}
    for file in (file for folder in folders for file in folder.rglob("*") if file.name != "spark.conf"):
        with contextlib.suppress(OSError):
            shown[file] = file.read_bytes()
    for process in [*tree(lab.pid("worker")), *site.spark.executors()]:
        with contextlib.suppress(psutil.NoSuchProcess):
            shown[process] = " ".join(process.cmdline()).encode()
    tls_key = security_of(site.settings).tls.key.splitlines()[1]
    secrets = USERS_PASSWORD, PASSWORD_MARK, KEY_PASSWORD, KEY, RPC_SECRET, tls_key
    assert any(b"Running task" in text for text in shown.values())
    assert [(place, s) for place, text in shown.items() for s in secrets if s.encode() in text] == []


def test_installed_plug_ins_run_and_write_to_a_shared_folder(lab, tmp_path):
    finished(lab, CALENDAR, {"plugin_name": "Feather", "path": str(tmp_path)})
    days = [datetime.date(2030, 1, 1) + datetime.timedelta(n) for n in range(730)]
    assert sorted(row["day"] for row in rows_in(tmp_path, "arrow")) == days


def test_a_job_s_own_plug_in_reaches_executors(site, lab, tmp_path):
    wheel = write_plugin(site.private / "acme.whl", acme_files("one"))
    finished(lab, {"plugin_name": "Acme"}, block(tmp_path, "parquet"), plugin_path=str(wheel))
    assert rows_in(tmp_path) == acme_rows("one")


def test_driver_jar_reaches_executors_and_staged_rows_reach_the_worker(site, lab):
    version = write_h2(site.private / "h2.jar", site.settings, 777)
    query = 'SELECT X AS "n", H2VERSION() AS "version" FROM SYSTEM_RANGE(1, 3000)'
    source = {
        "plugin_name": "Jdbc",
        "url": "jdbc:h2:mem:;DB_CLOSE_DELAY=-1",
        "query": query,
        "jars": [str(site.private / "h2.jar")],
    }
    target = Sqlite(site.private / "target.db")
    finished(lab, source, target.block(table="versions"))
    assert target.rows("SELECT * FROM versions ORDER BY n") == [(n, version) for n in range(1, 3001)]


@pytest.mark.parametrize("case", ["file sink", "plug-in's sink", "file source", "embedded source"])
def test_path_that_executors_do_not_share_is_refused(site, lab, tmp_path, case):
    (tmp_path / "in.csv").write_text("id\n1\n")
    (site.private / "in.csv").write_text("id\n1\n")
    (database := Sqlite(site.private / "in.db")).run("CREATE TABLE IF NOT EXISTS t (id int)")
    source, sink = {
        "file sink": (block(tmp_path / "in.csv", "csv"), block(site.private / "out/${table_name}", "csv")),
        "plug-in's sink": (CALENDAR, {"plugin_name": "Feather", "path": str(site.private / "out")}),
        "file source": (block(site.private / "in.csv", "csv"), block(tmp_path / "out", "csv")),
        "embedded source": (database.block(), block(tmp_path / "out", "csv")),
    }[case]
    (problem,) = lab.run(source, sink).problems
    assert f"{site.private}/" in problem.cause and "is not shared between the worker and Spark's" in problem.cause
    views = [site.private, tmp_path, *(seen_by(executor, site.private) for executor in site.spark.executors())]
    assert not any((folder / "out").exists() for folder in views)


def test_long_copy_leaves_a_slot_to_streams(site, lab):
    lab.source.run(BINS, PINGS, MANY_BINS)
    lab.start(tables=["pings"])
    (slow := Database(lab.target.server)).run(EMPTY_BINS)
    with slow.gate("bins"):
        lab.submit("slow", target=slow.url, tables=["bins"], follow=False, split_rows=5000)
        slow.held_at_gate()
        for _ in range(3):
            lab.source.run("INSERT INTO pings SELECT * FROM pings")
            lab.assert_replicated("pings")
        assert len(slow.held_at_gate()) == 1
    lab.assert_replicated("bins", target=slow, name="slow")


def test_executors_killed_in_a_copy_double_no_keyless_row_in_a_table_or_in_files(site, lab, tmp_path):
    lab.source.run("CREATE TABLE logs AS SELECT n / 2 AS n, repeat('l', 200) AS line FROM generate_series(1, 50000) n")
    lab.target.run("CREATE TABLE logs (n int, line text)")
    job = lab.job(follow=False, split_rows=5000)
    job["sink"].insert(0, block(tmp_path, "parquet"))
    with lab.target.gate("logs", "NEW.n = 20000"):
        lab.client.submit(job, lab.name)
        lab.target.held_at_gate()
        kill_all_executors(site)
    lab.assert_replicated()
    assert sorted(row["n"] for row in rows_in(tmp_path)) == [n // 2 for n in range(1, 50001)]
    pipeline = lab.status().pipelines[0].id
    repeated = wait_for(lambda: [task for task in site.tasks(f"copy {pipeline}") if task["Task Info"]["Attempt"]])
    assert all(task["Task End Reason"]["Reason"] != "Success" for task in repeated)
    assert not any(task["Task Info"]["Speculative"] for task in site.events("TaskStart"))


def test_machines_lost_while_a_stream_commits_double_no_change(site, lab, tmp_path):
    lab.source.run(PINGS)
    lab.start()
    lab.start("files", target=tmp_path)
    with lab.target.gate("pings", deferred=True):
        lab.source.run("INSERT INTO pings SELECT 'h2', n, '{}' FROM generate_series(1, 100) n")
        lab.target.held_at_gate()
        site.spark.kill_workers(1, 2)
        lab.source.run("INSERT INTO pings SELECT 'h3', n, '{}' FROM generate_series(101, 200) n")
    site.spark.start_workers(1, 2)
    lab.assert_replicated()
    assert {table.state for table in lab.settle("files").tables} == {Phase.LIVE}
    assert sorted(row["ms"] or 0 for row in rows_in(tmp_path)) == [0, 0, 0, *range(1, 201)]


def test_worker_ends_with_the_reason_if_executors_cannot_run_its_tasks(site, tmp_path):
    with StandaloneSpark(tmp_path / "spark", workers=1) as spark:
        values = spark.settings(**{"spark.pyspark.python": "/nowhere/python"})
        settings = site.settings.model_copy(update={"home": tmp_path / "home", **values})
        output = seaway(settings, "service", "worker", code=2)
    assert "Spark's executors cannot run Seaway's tasks" in output and "/nowhere/python" in output
