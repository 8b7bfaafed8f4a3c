"""The commands as a user types them."""

import json
import re
import signal

import pytest

from seaway.model.public import JobState
from seaway.runtime.cluster import LocalCluster
from tests.support.database import Database
from tests.support.lab import command, seaway
from tests.support.processes import listeners, signal_all, survivors, tree
from tests.support.tables import BINS, PINGS
from tests.support.waiting import wait_for


def read_until(process, words):
    output = ""
    while words not in output:
        line = process.stdout.readline()
        assert line, output
        output += line
    return output


def interrupt(process):
    process.send_signal(signal.SIGINT)
    output, _ = process.communicate(timeout=60)
    assert "Traceback" not in output
    return output


def test_detached_job_is_listed_inspected_and_operated(lab):
    lab.source.run(BINS, PINGS)
    arguments = ("sync", lab.source.url, lab.target.url, "--follow", "--detach", "--name", lab.name)
    lab.cli(*arguments)
    assert "is up to date" in lab.cli("wait", lab.name)
    (job,) = json.loads(lab.cli("jobs", "--json"))
    assert (job["name"], job["state"]) == (lab.name, "RUNNING")
    assert re.search(rf"{lab.name} +{job['id']} +RUNNING", lab.cli("jobs"))
    assert re.search(r"public.pings +live +3 ", lab.cli("status", job["id"]))
    assert "A different job is named" in lab.cli(*arguments, "--tables", "bins", code=2)

    assert "is PAUSED" in lab.cli("pause", lab.name)
    assert "seaway resume" in lab.cli("wait", lab.name, code=1)
    lab.source.run("DELETE FROM bins WHERE id = 1")
    assert "is RUNNING" in lab.cli("resume", lab.name)
    lab.assert_replicated()
    assert json.loads(lab.cli("status", lab.name, "--json"))["id"] == job["id"]

    assert "is CANCELED" in lab.cli("cancel", lab.name)
    assert lab.source.traces() == []
    assert re.search(r"public.bins is live.*PAUSED.*RUNNING.*CANCELED", lab.cli("logs", lab.name), re.DOTALL)
    assert "is deleted" in lab.cli("delete", lab.name)
    assert "no jobs" in lab.cli("jobs")


def test_unknown_job_or_service_is_bad_input(lab):
    for verb in ("status", "wait", "logs", "pause", "resume", "cancel", "delete", "resync"):
        assert "no job named 'never-was'" in lab.cli(verb, "never-was", code=2)
    assert "Choose one of: capture, catalog" in lab.cli("service", "gardener", code=2)


def test_wait_times_out_while_the_target_is_down(lab):
    lab.source.run(BINS)
    lab.start()
    lab.target.server.stop()
    lab.source.run("DELETE FROM bins")
    assert "Timed out" in lab.cli("wait", lab.name, "--timeout", 2, code=1)


@pytest.mark.slow
def test_attached_run_shows_progress_and_rides_out_a_brokers_restart(lab):
    lab.source.run(BINS)
    with command(lab.settings, "sync", lab.source.url, lab.target.url, "--follow", "--name", lab.name) as run:
        try:
            read_until(run, "public.bins live")
            lab.kill("broker")
            lab.source.run("INSERT INTO bins VALUES (3, 'new')")
            assert re.search(r"rows/s, lag [\d,]+ ms.*public.bins live, 2 rows", read_until(run, "1 changes"))
        finally:
            output = interrupt(run)
    assert run.returncode == 0
    assert "2 rows copied from 1 table, 1 changes applied" in output
    assert lab.status().state is JobState.PAUSED


@pytest.mark.slow
def test_ctrl_c_leaves_no_process_and_the_same_command_resumes(own_home, source_server, target_server):
    source, target = Database(source_server), Database(target_server)
    source.run(BINS, PINGS)
    arguments = ("sync", source.url, target.url, "--follow", "--name", "once")
    versions = "SELECT xmin::text FROM bins"
    with command(own_home, *arguments) as run:
        try:
            read_until(run, "public.bins live")
            processes = tree(run.pid)
            assert {host.removeprefix("::ffff:") for host, _ in listeners(processes)} == {"127.0.0.1"}
        finally:
            assert "seaway delete once" in interrupt(run)
    assert survivors(processes) == []

    copied = target.rows(versions)
    source.run("INSERT INTO pings VALUES ('while down', 1, NULL)")
    with command(own_home, *arguments) as run:
        try:
            wait_for(lambda: target.contents("pings") == source.contents("pings"))
        finally:
            interrupt(run)
    assert target.rows(versions) == copied

    assert "once is deleted" in seaway(own_home, "delete", "once")
    assert source.traces() == []
    assert not LocalCluster(own_home).is_running()


@pytest.mark.slow
def test_up_resumes_jobs_after_a_crash_beside_another_cluster(lab, own_home):
    lab.source.run(BINS, PINGS)
    lab.start()
    target = Database(lab.target.server)
    assert "seaway up" in seaway(own_home, "jobs", code=2)
    seaway(own_home, "up")
    seaway(own_home, "sync", lab.source.url, target.url, "--follow", "--detach", "--name", lab.name)
    seaway(own_home, "wait", lab.name)

    processes = tree(LocalCluster(own_home).pids()["supervisor"])
    signal_all(processes, signal.SIGKILL)
    wait_for(lambda: not survivors(processes))
    lab.source.run("INSERT INTO pings VALUES ('while down', 1, NULL)")
    seaway(own_home, "up")
    seaway(own_home, "wait", lab.name)
    assert target.contents("bins", "pings") == lab.source.contents("bins", "pings")

    seaway(own_home, "delete", lab.name)
    processes = tree(LocalCluster(own_home).pids()["supervisor"])
    assert "Seaway is down" in seaway(own_home, "down")
    assert survivors(processes) == []
    lab.assert_replicated()


@pytest.mark.slow
def test_demo_recovers_and_compares(own_home):
    output = seaway(own_home, "demo", "--seconds", 3)
    assert re.search(r"Crashing the target.*Recovered.*accounts: 200,000 rows, identical", output, re.DOTALL)
