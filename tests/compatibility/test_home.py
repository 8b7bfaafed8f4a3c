"""SEAWAY_HOME: its key, what plain sinks keep there, and a whole local cluster with its broker's topics."""

import contextlib
import os
import shutil

import pyarrow.dataset

from seaway.client import Client
from seaway.model.progress import Phase
from seaway.model.public import JobState
from seaway.runtime.cluster import LocalCluster
from seaway.secrets import resolve, seal
from tests.compatibility.pipelines import COPYING, Run
from tests.compatibility.stored import PLACE, each, pack, unpack, writes
from tests.support.files import block, tuples
from tests.support.lab import TIMEOUT_S
from tests.support.waiting import wait_for

PASSWORD, SEALED = "pass wörd}", PLACE / "sealed"
CONSOLE = {"plugin_name": "Console"}
FIELDS = {"id": "bigint", "label": "string"}


@writes("homes/files.tar.xz")
def write_files(draft, settings, monkeypatch):
    monkeypatch.delenv("SEAWAY_KEY", raising=False)
    SEALED.write_text(seal(PASSWORD, settings))
    run = Run(CONSOLE, settings, "copy")
    run.sink.finish_load(run.writer, run.tables["items"], COPYING.but(phase=Phase.DONE, horizon="mark"), [])
    pack(draft)


@each("homes/files*")
def test_a_stored_key_opens_its_password_also_as_a_variable(sample, settings, monkeypatch):
    unpack(sample)
    monkeypatch.delenv("SEAWAY_KEY", raising=False)
    assert resolve(SEALED.read_text(), settings) == PASSWORD
    monkeypatch.setenv("SEAWAY_KEY", (settings.home / "key").read_text())
    shutil.rmtree(settings.home)
    assert resolve(SEALED.read_text(), settings) == PASSWORD


@each("homes/files*")
def test_a_plain_sink_finds_its_stored_cursor(sample, settings):
    unpack(sample)
    assert Run(CONSOLE, settings, "copy", number=2).prepare().cursor == "mark"


def job(name, **reading):
    env = {"job.mode": "STREAMING" if reading else "BATCH", "checkpoint.interval": 500}
    source = block(PLACE / "arrivals", "csv", FIELDS, **reading)
    return {"env": env, "source": [source], "sink": [block(PLACE / name, "parquet")]}


def arrive(number):
    (PLACE / "arrivals").mkdir(exist_ok=True)
    (draft := PLACE / "arriving").write_text(f"{number},é{number}\n", "utf-8")
    os.utime(draft, (10**9, 10**9))
    draft.rename(PLACE / "arrivals" / f"{number}.csv")


def rows(name):
    files = sorted((PLACE / name).glob("*.parquet"))
    return sorted(tuples(pyarrow.dataset.dataset(files).to_table(["id", "label"]))) if files else []


@contextlib.contextmanager
def running(settings):
    """Ended jobs stay, however old the sample is."""
    settings = settings.model_copy(update={"history_job_expire_minutes": 10**8, "partitions": 2})
    cluster = LocalCluster(settings)
    try:
        cluster.start(detached=False)
        yield Client(settings)
    finally:
        cluster.stop()


@writes("homes/cluster.tar.xz")
def write_cluster(draft, settings):
    arrive(1)
    with running(settings) as client:
        client.submit(job("finished"), "finished")
        for name in ("running", "paused"):
            client.submit(job(name, discovery_mode="continuous"), name)
        client.wait("finished", TIMEOUT_S)
        wait_for(lambda: rows("running") and rows("paused"))
        client.pause("paused")
        wait_for(lambda: client.status("paused").state is JobState.PAUSED)
    pack(draft, leave_out=[f"home/{name}" for name in ("logs", "run", "spark", "faust", "jdbc")])


@each("homes/cluster*")
def test_a_stored_cluster_starts_and_its_jobs_go_on_where_they_were(sample, settings):
    unpack(sample)
    arrive(2)
    both = [(1, "é1"), (2, "é2")]
    with running(settings) as client:
        wait_for(lambda: len(rows("running")) > 1)
        states = {status.name: status.state for status in client.jobs()}
        assert states == {"finished": JobState.FINISHED, "running": JobState.RUNNING, "paused": JobState.PAUSED}
        client.resume("paused")
        wait_for(lambda: len(rows("paused")) > 1)
    assert (rows("finished"), rows("running"), rows("paused")) == (both[:1], both, both)
