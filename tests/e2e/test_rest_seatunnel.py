"""SeaTunnel's REST API v2."""

import base64
import json
import re

import pytest

from tests.support.gateway import fake_job
from tests.support.tables import BINS
from tests.support.waiting import wait_for

slow = pytest.mark.slow
HOCON = "source { FakeSource { row.num = 2, schema { fields { id = int } } } }\nsink { Console {} }"
SQL = """CREATE TABLE a WITH ('connector' = 'FakeSource', 'type' = 'source',
    'row.num' = '2', 'schema' = '{fields {n = int}}');
CREATE TABLE b WITH ('connector' = 'Console', 'type' = 'sink'); INSERT INTO b SELECT * FROM a;"""


def info_in(gateway, job_id, state):
    return wait_for(lambda: (info := gateway.get(f"/job-info/{job_id}"))["jobStatus"] == state and info)


def test_a_job_is_submitted_followed_and_listed_with_seatunnels_fields(lab, gateway):
    lab.source.run(BINS)
    job = lab.job(follow=False)
    job["transform"] = [{"plugin_name": "Sql", "query": "select * from bins where id + 0 > 1"}]
    reply = gateway.post("/submit-job", job, jobName="nightly", jobId=9007199254740993)
    assert reply == {"jobId": "9007199254740993", "jobName": "nightly"}

    info = info_in(gateway, reply["jobId"], "FINISHED")
    assert lab.target.rows("SELECT * FROM bins") == [(2, "tan")]
    assert info.keys() == {
        *reply,
        "jobStatus",
        "createTime",
        "finishTime",
        "errorMsg",
        "jobDag",
        "pluginJarsUrls",
        "metrics",
    }
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", info["finishTime"]) and info["errorMsg"] is None
    metrics, dag = info["metrics"], info["jobDag"]
    assert (metrics["SourceReceivedCount"], metrics["SinkWriteCount"]) == ("2", "1")
    assert list(metrics["TableSinkWriteCount"].values()) == ["1"] and len(metrics) == 16
    assert int(metrics["SourceReceivedBytes"]) > int(metrics["SinkWriteBytes"]) > 0 < float(metrics["SinkWriteQPS"])
    assert [vertex["type"] for vertex in dag["vertexInfoMap"]] == ["source", "transform", "sink"]
    assert dag["pipelineEdges"] == {"1": [{"inputVertexId": a, "targetVertexId": b} for a, b in ("12", "23")]}
    assert gateway.get("/finished-jobs/finished") == gateway.get("/finished-jobs") == [info]
    assert gateway.get(f"/hazelcast/rest/maps/running-job/{reply['jobId']}") == info
    assert gateway.get("/finished-jobs/FAILED") == gateway.get("/running-jobs") == []
    assert gateway.get("/job-info/5") == {"jobId": "5"}
    assert gateway.get("/overview").items() >= {"finishedJobs": "1", "workers": "1", "totalSlot": "0"}.items()
    (log,) = gateway.get(f"/logs/{reply['jobId']}", format="json")
    assert log["logLink"] == f"{gateway.url}/logs/job-{reply['jobId']}.log"
    assert "The job is FINISHED." in gateway.ask("GET", f"/logs/{log['logName']}").text
    assert log["logName"] in gateway.ask("GET", "/logs").text
    assert "already been submitted" in gateway.post("/submit-job", job, 400, jobId=reply["jobId"])["message"]


@slow
def test_every_syntax_is_taken_and_each_run_of_a_name_keeps_its_own_id(lab, gateway):
    replies = [
        gateway.ask("POST", "/submit-job?format=hocon", data=HOCON).json(),
        gateway.ask("POST", "/submit-job?format=SQL", data=SQL).json(),
        gateway.ask("POST", "/submit-job/upload", files={"config_file": ("a.conf", HOCON.encode("utf-16"))}).json(),
        *gateway.post("/submit-jobs", [fake_job(2), fake_job(2) | {"params": {"jobId": 7, "jobName": "SeaTunnel"}}]),
    ]
    assert {reply["jobName"] for reply in replies} == {"SeaTunnel"} and replies[-1]["jobId"] == "7"
    for reply in replies:
        assert info_in(gateway, reply["jobId"], "FINISHED")["metrics"]["SinkWriteCount"] == "2"
    assert len({info["jobId"] for info in gateway.get("/finished-jobs")}) == 5


@slow
def test_a_stream_stops_with_a_savepoint_goes_on_under_its_id_and_is_cancelled(lab, gateway):
    lab.source.run(BINS)
    job_id = gateway.post("/submit-job", job := lab.job(), jobName=lab.name)["jobId"]
    lab.assert_replicated()
    (running,) = gateway.get("/running-jobs")
    assert running["envOptions"]["job.mode"] == "STREAMING" and running["isStartWithSavePoint"] is False
    assert "no saved state" in gateway.post("/submit-job", job, 400, jobId=job_id, isStartWithSavePoint=True)["message"]
    assert "neither" in gateway.post("/stop-job", {"jobId": job_id, "isStopWithSavePoint": "ture"}, 400)["message"]

    assert gateway.post("/stop-job", {"jobId": int(job_id), "isStopWithSavePoint": True}) == {"jobId": job_id}
    info_in(gateway, job_id, "SAVEPOINT_DONE")
    gateway.post("/stop-job", {"jobId": job_id})  # It has stopped already, so this must not drop its slot.
    lab.source.run("INSERT INTO bins VALUES (3, 'new')")
    assert gateway.post("/submit-job", job, jobId=job_id, isStartWithSavePoint=True)["jobId"] == job_id
    lab.assert_replicated()
    assert [(table.rows_copied, table.changes) for table in lab.status().tables] == [(2, 1)]
    assert info_in(gateway, job_id, "RUNNING")["isStartWithSavePoint"] is True

    assert gateway.post("/stop-jobs", [{"jobId": job_id}]) == [{"jobId": job_id}]
    info_in(gateway, job_id, "CANCELED")
    assert lab.source.slots() == []


@slow
def test_a_failed_copy_tells_why_and_its_next_run_may_use_its_tables(lab, gateway):
    lab.source.run(BINS)
    lab.target.run("CREATE TABLE bins (id int PRIMARY KEY, tag text CONSTRAINT no_tan CHECK (tag <> 'tan'))")
    first = gateway.post("/submit-job", lab.job(follow=False), jobName="load")["jobId"]
    assert "no_tan" in info_in(gateway, first, "FAILED")["errorMsg"]
    lab.target.run("ALTER TABLE bins DROP CONSTRAINT no_tan")
    info_in(gateway, gateway.post("/submit-job", lab.job(follow=False), jobName="load")["jobId"], "FINISHED")
    assert lab.target.contents("bins") == lab.source.contents("bins")


@slow
def test_tags_are_replaced_and_choose_workers(lab, gateway):
    assert gateway.get("/overview", zone="north")["workers"] == "0"
    try:
        assert gateway.post("/update-tags", {"zone": "north"})["status"] == "success"
        assert gateway.get("/overview", zone="north")["workers"] == "1"
        info_in(gateway, gateway.post("/submit-job", fake_job(tag_filter={"zone": "north"}))["jobId"], "FINISHED")
    finally:
        gateway.post("/update-tags", {})
    info_in(gateway, gateway.post("/submit-job", fake_job(tag_filter={"zone": "north"}))["jobId"], "FAILED")
    assert "local" in gateway.post("/update-tags", {}, 400, worker="other")["message"]


def test_the_routes_about_nodes_answer(gateway):
    nodes = wait_for(lambda: len(found := gateway.get("/system-monitoring-information")) >= 6 and found)
    assert all(int(node["thread.count"]) > 1 and node["physical.memory.total"].endswith("G") for node in nodes)
    assert "statuses" in [thread["threadName"] for thread in gateway.get("/running-threads")]
    assert all(thread["stackTrace"] for thread in gateway.get("/thread-dump"))
    assert gateway.get("/pending-jobs")["queueSummary"] == {"size": 0, "scheduleStrategy": "REJECT"}
    job = {"env": {"shade.identifier": "base64"}, "source": [{"password": "sëcret", "url": "u"}]}
    encoded = {"password": base64.b64encode("sëcret".encode()).decode(), "url": "u"}
    assert gateway.post("/encrypt-config", job) == job | {"source": [encoded]}


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("/submit-job", "{", "not valid JSON"),
        ("/submit-job", "", "not valid JSON"),
        ("/submit-job", '{"source": []}', "no list of sources"),
        ("/submit-job?format=yaml", "a: 1", "no format 'yaml'"),
        ("/submit-job?format=hocon", HOCON.replace("Console", "Consol"), "Did you mean Console"),
        ("/submit-job?jobId=abc", json.dumps(fake_job()), "64-bit"),
        ("/submit-job?isStartWithSavePoint=true", json.dumps(fake_job()), "needs a jobId"),
        ("/submit-job?isStartWithSavePoint=true&jobId=4", json.dumps(fake_job()), "no job with the id 4"),
        ("/submit-job/upload", "", "config_file"),
        ("/submit-jobs", "{}", "array"),
        ("/submit-jobs", json.dumps([fake_job(), fake_job(-1)]), "Job 2: "),
        ("/submit-jobs", json.dumps([fake_job() | {"params": {"jobId": 1}}] * 2), "already been submitted"),
        ("/stop-job", "{}", "jobId is missing"),
    ],
)
def test_a_bad_request_gets_400_and_starts_nothing(gateway, route, body, cause):
    refusal = gateway.ask("POST", route, 400, data=body).json()
    assert refusal["status"] == "fail" and cause in refusal["message"]
    assert gateway.get("/api/v1/jobs")["total"] == 0
