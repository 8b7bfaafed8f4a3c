"""The native API."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from seaway.cli.main import app
from seaway.model.public import JobState
from tests.support.gateway import fake_job
from tests.support.tables import BINS, MANUALS
from tests.support.waiting import wait_for

slow = pytest.mark.slow
API = "/api/v1"
ON_THIS_MACHINE = {"demo", "up", "down", "service"}
ROUTES = {
    "run": "/jobs",
    "submit": "/jobs",
    "jobs": "/jobs",
    "sync": "/sync",
    "check": "/check",
    "explain": "/check",
    "cluster": "/members",
    "metrics": "/samples",
    "top": "/overview",
    "restore": "/restore",
    **dict.fromkeys(("status", "update", "delete"), "/jobs/{job}"),
    "logs": "/jobs/{job}/events",
}


def errand(gateway, job, command, body=None):
    number = gateway.post(f"{job}/{command}", body)["reply"]["version"]
    return wait_for(lambda: (e := gateway.get(job)["pipelines"][0]["errand"])["number"] == number and e["done"] and e)


def test_every_command_of_the_cli_has_a_route(gateway):
    paths = gateway.get(f"{API}/openapi.json")["paths"]
    names = {command.callback.__name__ for command in app.registered_commands} - ON_THIS_MACHINE
    assert [name for name in names if API + ROUTES.get(name, f"/jobs/{{job}}/{name}") not in paths] == []


def test_a_job_is_checked_submitted_found_and_deleted(lab, gateway):
    text = "source { FakeSource { row.num = ${n}, row.nun = 1, schema { fields { id = int } } } }\nsink { Console {} }"
    form = {"job": text, "variables": {"n": "4"}, "name": "a/b ü"}
    checked = gateway.post(f"{API}/check", form)
    assert "job.conf:1:" in checked["warnings"][0] and "  [2] sink Console <- [1]" in checked["plan"]
    assert "row.nun" in gateway.post(f"{API}/jobs", form | {"strict": True}, 400)["cause"]
    assert "is not set" in gateway.post(f"{API}/check", {"job": text}, 400)["cause"]

    job = f"{API}/jobs/{gateway.post(f'{API}/jobs', form)['reply']['job_id']}"
    assert gateway.post(f"{job}/wait", {"timeout_s": 120})["status"]["state"] == "FINISHED"
    wait_for(lambda: gateway.get(job) == json.loads(lab.status("a/b ü").model_dump_json()))
    assert [event["message"].count("\n") for event in gateway.get(f"{job}/events") if event["type"] == "output"] >= [3]
    (found,) = gateway.get(f"{API}/jobs", search="Ü fakesource", state="FINISHED")["jobs"]
    assert (found["name"], found["rows_copied"], found["traffic"]["rows_read"]) == ("a/b ü", 4, 4)
    assert (
        gateway.get(f"{API}/jobs", search="other")["total"] == gateway.get(f"{API}/jobs", attention=True)["total"] == 0
    )
    assert "has ended" in gateway.post(f"{job}/pause", status=400)["cause"]
    gateway.ask("DELETE", job)
    wait_for(lambda: not gateway.get(f"{API}/jobs")["total"])
    assert "no job named" in gateway.get(job, 404)["cause"]


@slow
def test_a_stream_is_started_changed_verified_and_cut_over(lab, gateway):
    lab.source.run(BINS, MANUALS)
    job, sync = f"{API}/jobs/{lab.name}", {"source": lab.source.url, "target": lab.target.url, "name": lab.name}
    gateway.post(f"{API}/sync", sync := sync | {"follow": True, "tables": ["bins"], "bad_rows": "set-aside"})
    lab.assert_replicated("bins")
    gateway.ask("PATCH", job, json={"add_tables": ["manuals"]})
    lab.until(lambda status: len(status.tables) == 2)
    lab.assert_replicated()
    assert "nope" in gateway.post(f"{API}/sync", sync | {"update": True, "tables": ["nope"]}, 400)["cause"]
    gateway.ask("PUT", job, json={"job": lab.job(env={"bad-rows": "set_aside", "read_limit.rows_per_second": 9999})})
    assert gateway.get(job)["env"]["read_limit.rows_per_second"] == "9999"

    gateway.post(f"{job}/pause")
    assert gateway.get(job)["state"] in ("PAUSING", "PAUSED")
    gateway.post(f"{job}/savepoint")
    wait_for(lambda: gateway.get(job)["savepoint"] == "done")
    gateway.post(f"{job}/resume")
    lab.settle()
    lab.target.run("ALTER TABLE bins ADD CONSTRAINT short CHECK (length(tag) < 5)")
    lab.source.run("INSERT INTO bins VALUES (3, 'too long')")
    (concern,) = wait_for(lambda: [c for c in gateway.get(f"{API}/overview")["concerns"] if "set aside" in c["cause"]])
    (letter,) = gateway.get(f"{job}/view", search="BINS")["tables"][0]["status"]["letters"]
    assert concern["job"] == lab.name and letter["key"] == '{"id": "3"}' and "short" in letter["reason"]
    lab.target.run("ALTER TABLE bins DROP CONSTRAINT short", "UPDATE bins SET tag = 'odd' WHERE id = 1")
    assert errand(gateway, job, "replay")["findings"][0]["repaired"] == 1
    assert [one["different"] for one in errand(gateway, job, "verify", {"tables": ["bins"]})["findings"]] == [1]
    gateway.post(f"{job}/resync", {"tables": ["bins"]})
    lab.assert_replicated()
    assert "2 tables" in gateway.post(f"{API}/catalog/refresh", {"url": lab.source.url})["reply"]["message"]
    errand(gateway, job, "cutover")
    lab.until(lambda status: status.state is JobState.FINISHED)


@slow
def test_wait_gives_up_in_time_and_cancel_ends_a_job(lab, gateway):
    gateway.post(f"{API}/jobs", {"job": fake_job(1000, **{"read_limit.rows_per_second": 1}), "name": "slow"})
    assert gateway.post(f"{API}/jobs/slow/wait", {"timeout_s": 1})["timed_out"]
    gateway.post(f"{API}/jobs/slow/cancel")
    lab.until(lambda status: status.state is JobState.CANCELED, "slow")


@slow
@pytest.mark.timeout(1200)
def test_no_generated_request_gets_a_server_error(lab, gateway, tmp_path):

    lab.client.submit(fake_job(), "known")
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.job" = "known"\n')
    hooks = {"SCHEMATHESIS_HOOKS": "tests.support.fuzzing", "PYTHONPATH": str(Path(__file__).parents[2])}
    checks = "not_a_server_error,response_schema_conformance"
    options = ["--checks", checks, "--max-examples=20", "--seed=1", "--phases=examples,coverage,fuzzing"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{gateway.url}{API}/openapi.json", *options]
    try:
        done = subprocess.run(command, cwd=tmp_path, env=hooks, capture_output=True, text=True, check=False)
    finally:
        gateway.post("/update-tags", {})
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
    assert "Traceback" not in lab.cluster.log_file("gateway").read_text()
