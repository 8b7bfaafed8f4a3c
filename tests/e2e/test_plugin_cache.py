"""Jobs that bring their own Python plug-ins and jars."""

import time

import pyarrow.dataset
import pytest

from seaway.client import Client
from seaway.errors import STILL_LOADING, BadInput
from seaway.model.public import JobState
from seaway.runtime.cluster import LocalCluster
from tests.connectors.jdbc.databases import Sqlite, job
from tests.support.checkout import CHECKOUT
from tests.support.plugins import acme_files, acme_rows, write_h2, write_plugin
from tests.support.tables import small_tables
from tests.support.waiting import wait_for

LOADED = "active_classloader_count"


def feather(folder):
    return {"plugin_name": "Feather", "path": str(folder)}


def rows_in(folder):
    return pyarrow.dataset.dataset(folder, format="arrow").to_table().to_pylist()


def acme_job(plugin, folder, **options):
    return job({"plugin_name": "Acme"} | options, feather(folder), plugin_path=str(plugin))


@pytest.mark.slow
def test_two_versions_of_a_python_plug_in_run_at_once_and_are_released(lab, tmp_path):
    wheel, gate, editions = tmp_path / "acme.whl", tmp_path / "gate", {"a": "one", "b": "two", "c": "two"}
    wait_for(lambda: lab.gauge(LOADED) == 0)
    for name, edition in editions.items():
        write_plugin(wheel, acme_files(edition))
        lab.client.submit(acme_job(wheel, tmp_path / name, gate=str(gate)), name)
    wheel.unlink()
    for name in editions:
        lab.until(lambda status: status.state is JobState.RUNNING, name)
    wait_for(lambda: lab.gauge(LOADED) == 2)
    gate.touch()
    for name, edition in editions.items():
        lab.settle(name)
        assert rows_in(tmp_path / name) == acme_rows(edition)
    lab.client.submit(acme_job(write_plugin(wheel, acme_files("two")), tmp_path / "d", refuses=True), lab.name)
    assert "Edition two refuses" in lab.failure()
    wait_for(lambda: lab.gauge(LOADED) == 0)


@pytest.mark.slow
def test_two_versions_of_a_jdbc_driver_run_at_once_and_are_released(lab, tmp_path):
    jar, versions = tmp_path / "h2.jar", {}
    query = "SELECT X n, H2VERSION() v FROM SYSTEM_RANGE(1, 500)"

    def definition(name, rows_per_s):
        source = {"plugin_name": "Jdbc", "url": "jdbc:h2:mem:", "query": query}
        return job(source, feather(tmp_path / name), jars=str(jar), **{"read_limit.rows_per_second": rows_per_s})

    wait_for(lambda: lab.gauge(LOADED) == 0)
    for name, build in (("a", 901), ("b", 902)):
        versions[name] = write_h2(jar, lab.settings, build)
        lab.client.submit(definition(name, 1), name)
        lab.until(lambda status: any(table.state == "copying" for table in status.tables), name)
    wait_for(lambda: lab.gauge(LOADED) == 2)
    assert {lab.status(name).state for name in versions} == {JobState.RUNNING}
    for name in versions:
        lab.client.update(name, definition(name, 0))
    for name, version in versions.items():
        lab.settle(name)
        assert rows_in(tmp_path / name) == [{"N": n, "V": version} for n in range(1, 501)]
    wait_for(lambda: lab.gauge(LOADED) == 0)


def test_a_job_file_names_a_plug_in_in_its_folder(lab, tmp_path):
    write_plugin(tmp_path / "acme", acme_files("file"))
    text = """
        env { plugin_path = "acme;%s" }
        source { Acme { gate = "/" } }
        sink { Feather { path = "out" } }"""
    lab.run_file(tmp_path, text % (CHECKOUT / "examples" / "plugin"), "--strict")
    assert rows_in(tmp_path / "out") == acme_rows("file")
    write_plugin(tmp_path / "acme", acme_files("file", "import os; os._exit(0)"))
    assert "job.conf:3" in (output := lab.cli("check", "job.conf", cwd=tmp_path, code=2))
    assert "ends its process, with exit code 0" in output


@pytest.mark.slow
def test_a_bad_plug_in_is_refused_and_holds_up_no_other_job(lab, tmp_path):
    before = lab.cluster.pids()
    (tmp_path / "text.whl").write_text("text")
    refusals = {tmp_path / "absent.whl": "No such file", tmp_path / "text.whl": "is not a plug-in"}
    for code, words in {
        "import absent": "No module named 'absent'",
        "raise SystemExit": "cannot be loaded: SystemExit",
        "import os; os._exit(7)": "ends its process, with exit code 7",
    }.items():
        refusals[write_plugin(tmp_path / f"{len(refusals)}.whl", acme_files("bad", code))] = words
    for plugin, words in refusals.items():
        with pytest.raises(BadInput, match=words):
            lab.client.submit(acme_job(plugin, tmp_path / "out"), lab.name)

    gate = tmp_path / "gate"
    waiting = f"while not pathlib.Path({str(gate)!r}).exists(): time.sleep(0.02)"
    hanging = acme_job(write_plugin(tmp_path / "hanging.whl", acme_files("slow", waiting)), tmp_path / "slow")
    with pytest.raises(BadInput, match=STILL_LOADING):
        Client(lab.settings, timeout_s=6).submit(hanging, lab.name)
    began = time.monotonic()
    lab.client.submit(
        job({"plugin_name": "FakeSource", "schema": {"fields": {"n": "int"}}}, feather(tmp_path)), "other"
    )
    assert time.monotonic() - began < 2.5
    lab.settle("other")
    gate.touch()
    lab.client.submit(hanging, lab.name)
    lab.settle()
    assert rows_in(tmp_path / "slow") == acme_rows("slow")
    assert lab.cluster.pids() == before


def test_a_plug_in_that_hangs_or_crashes_in_a_task_takes_no_other_job_along(lab, tmp_path):
    wheel, tables = write_plugin(tmp_path / "acme.whl", acme_files("one")), small_tables(lab.source, 10)
    crashing = acme_job(wheel, tmp_path / "never", crashes=True)
    crashing["env"]["job.retry.interval.seconds"] = 0
    lab.client.submit(acme_job(wheel, tmp_path / "late", gate=str(tmp_path / "gate")), "hangs")
    lab.client.submit(crashing, "crashes")
    lab.client.submit(acme_job(wheel, tmp_path / "never", gate="crash"), "crashes in its lookup")
    lab.submit_each(tables, follow=False, env={"job.retry.times": 0})
    lab.await_jobs(tables, JobState.FINISHED)
    assert lab.target.contents(*tables) == lab.source.contents(*tables)
    assert "Spark task" in lab.failure("crashes")
    assert "plug-in Acme has ended" in lab.failure("crashes in its lookup")
    (tmp_path / "gate").touch()
    lab.settle("hangs")
    assert rows_in(tmp_path / "late") == acme_rows("one")


def run_jdbc_jobs(client, folder, numbers):
    """Each copies ten rows to a database of its own."""
    source = Sqlite(folder / f"source-{numbers.start}.db")
    source.run("CREATE TABLE t(n INTEGER PRIMARY KEY);" + "".join(f"INSERT INTO t VALUES ({n});" for n in range(10)))
    targets = {f"copy-{number}": Sqlite(folder / f"{number}.db") for number in numbers}
    for name, target in targets.items():
        client.submit(job(source.block(), target.block()), name)
    for name, target in targets.items():
        assert client.wait(name, 120).state is JobState.FINISHED
        assert target.rows("SELECT n FROM t ORDER BY n") == [(n,) for n in range(10)]


def gauges_after_rounds(client, folder, rounds):
    """The worker's, after each round of three jobs has released its driver."""
    found = []
    for first in range(0, 3 * rounds, 3):
        run_jdbc_jobs(client, folder, range(first, first + 3))
        found += wait_for(lambda: [sample.values for sample in client.metrics() if sample.values.get(LOADED) == 0])
    return found


@pytest.mark.slow
def test_repeated_jdbc_jobs_load_no_more_classes(lab, tmp_path):
    warm, after = (gauges["jvm_loaded_classes"] for gauges in gauges_after_rounds(lab.client, tmp_path, 2))
    assert 5000 < after < warm + 300


@pytest.mark.slow
def test_without_the_cache_mode_all_is_released_with_its_job(own_home, example_plugin, tmp_path):
    settings = own_home.model_copy(update={"classloader_cache_mode": False, "classloader_idle_s": 3600})
    LocalCluster(settings).start(detached=False)
    client, gate = Client(settings), tmp_path / "gate"
    wheel = write_plugin(tmp_path / "acme.whl", acme_files("one"))
    client.submit(acme_job(wheel, tmp_path / "out", gate=str(gate)), "acme")
    wait_for(lambda: [sample for sample in client.metrics() if sample.values.get(LOADED) == 1])
    gate.touch()
    assert client.wait("acme", 120).state is JobState.FINISHED
    assert rows_in(tmp_path / "out") == acme_rows("one")
    first, *_, last = gauges_after_rounds(client, tmp_path, 8)
    assert 5000 < last["jvm_loaded_classes"] < first["jvm_loaded_classes"] + 300
    # Spark's pools grow to their limits under any load, and shrink after a minute.
    wait_for(lambda: [s for s in client.metrics() if 0 < s.values.get("jvm_threads", 0) < first["jvm_threads"] + 20])
