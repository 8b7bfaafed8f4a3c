"""Metrics, lag, `seaway top`, probes, logs and the webhook."""

import json
import os
import pty
import re
import select
import subprocess
import sys

import pytest
import requests
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from seaway.runtime.ports import LOOPBACK, free_port
from tests.support.checkout import CHECKOUT
from tests.support.gateway import MARKUP, another_gateway, fake_job
from tests.support.tables import BINS
from tests.support.waiting import wait_for
from tests.support.web import serving

slow = pytest.mark.slow
ODD_TABLE = '<b>"x"\\\n</b>'
ODD_SQL = '"<b>""x""\\\n</b>"'


def test_rows_and_bytes_are_counted_by_job_and_table_across_a_pause(lab, gateway):
    lab.source.run(f"CREATE TABLE {ODD_SQL} (id int PRIMARY KEY); INSERT INTO {ODD_SQL} VALUES (1), (2)")
    before = gateway.metric("seaway_rows_written_total")
    lab.start(MARKUP)
    lab.source.run(f"INSERT INTO {ODD_SQL} VALUES (3)")
    lab.settle(MARKUP)
    lab.pause(MARKUP)
    lab.source.run(f"DELETE FROM {ODD_SQL}")
    lab.client.resume(MARKUP)
    lab.settle(MARKUP)

    labels = {"job_name": MARKUP, "table": f"public.{ODD_TABLE}"}
    wait_for(lambda: gateway.metric("seaway_table_rows_written_total", **labels) == 6)
    for name in ("seaway_job_rows_read_total", "SourceReceivedCount", "SinkWriteCount"):
        assert gateway.metric(name, job_name=MARKUP) == 6
    assert gateway.metric("seaway_rows_written_total") == before + 6
    assert (
        gateway.metric("seaway_table_bytes_read_total", **labels) > 0 < gateway.metric("seaway_job_bytes_written_total")
    )
    assert gateway.metric("job_count", type="running", cluster="seaway") == 1
    assert "seaway_jobs" in [f.name for f in text_string_to_metric_families(gateway.ask("GET", "/openmetrics").text)]


@slow
def test_a_paused_job_shows_its_backlog_and_every_metric_of_the_dashboard_and_the_alerts_exists(lab, gateway):
    lab.source.run(BINS)
    lab.start()
    lab.await_barrier()
    lab.pause()
    lab.source.run("INSERT INTO bins SELECT n, md5(n::text) FROM generate_series(3, 20000) n")
    apply, capture = ({"job_name": lab.name, "half": half} for half in ("apply", "capture"))
    wait_for(lambda: (gateway.metric("seaway_job_lag_bytes", **apply) or 0) > 300_000)
    wait_for(lambda: gateway.metric("seaway_job_lag_seconds", **apply) > 3)
    wait_for(lambda: gateway.metric("seaway_job_lag_seconds", **capture) == 0)
    assert gateway.metric("seaway_source_cache_bytes") > 300_000
    assert gateway.get(f"/api/v1/jobs/{lab.name}/view")["pipelines"][0]["checkpoints"]

    lab.client.resume(lab.name)
    lab.assert_replicated()
    wait_for(
        lambda: (
            gateway.metric("seaway_job_lag_seconds", **apply) == gateway.metric("seaway_job_lag_bytes", **apply) == 0
        )
    )
    files = [CHECKOUT / name for name in ("deploy/dashboard.json", "deploy/alerts.yml", "docs/monitoring.md")]
    named = {name for file in files for name in re.findall(r"\bseaway_[a-z_]+[a-z](?![_{]?[*<])\b", file.read_text())}
    assert len(named) > 40
    wait_for(lambda: gateway.metric("seaway_source_retained_bytes") is not None)
    assert named - {sample.name for sample in gateway.scrape()} == set()


@slow
def test_the_lag_grows_while_the_target_holds_a_step_up(lab, gateway):
    lab.source.run(BINS)
    lab.start()
    with lab.target.session() as holder:
        holder.execute("BEGIN; LOCK bins")
        lab.source.run("INSERT INTO bins VALUES (3, 'late')")
        wait_for(lambda: (gateway.get("/api/v1/overview")["lag_s"] or 0) > 5)
    lab.assert_replicated()
    wait_for(lambda: gateway.get("/api/v1/overview")["lag_s"] == 0)


@slow
def test_top_shows_jobs_and_what_needs_attention(lab):
    lab.client.submit(fake_job(**{"job.mode": "STREAMING"}), "[red]idle")
    lab.client.submit(fake_job(tag_filter={"zone": "none"}), "refused")
    lab.failure("refused")
    lab.client.wait("[red]idle", 120)
    output = lab.cli("top")
    assert re.search(r"\[red\]idle +RUNNING +1 +3 ", output) and "1 running, 1 failed" in output
    assert re.search("refused: .*tag", output)

    screen, terminal = pty.openpty()
    environment, seen = os.environ | lab.settings.environment() | {"TERM": "xterm"}, bytearray()

    def has_drawn_twice():
        seen.extend(os.read(screen, 65536) if select.select([screen], [], [], 0)[0] else b"")
        return seen.count(b"[red]idle") > 1

    with subprocess.Popen([sys.executable, "-m", "seaway", "top"], stdout=terminal, env=environment) as process:
        try:
            wait_for(has_drawn_twice)
        finally:
            process.terminate()
    os.close(screen)
    os.close(terminal)


@slow
def test_a_service_answers_probes_and_logs_json(lab):
    port = free_port()
    variables = {"SEAWAY_HEALTH_PORT": str(port), "SEAWAY_LOG_FORMAT": "json", "SEAWAY_INSTANCE": "west"}
    with another_gateway(lab.settings, **variables) as (_, process):
        statuses = [
            requests.get(f"http://{LOOPBACK}:{port}/{path}", timeout=10).status_code
            for path in ("health", "ready", "x")
        ]
        process.terminate()
        lines = [json.loads(line) for line in process.stdout]
    assert statuses == [200, 200, 404]
    assert lines[-1].items() >= {"level": "INFO", "service": "gateway", "instance": "west", "message": "Ready."}.items()


@slow
def test_a_webhook_gets_every_event_though_it_fails_and_the_gateway_restarts(lab, gateway):
    received, refusals, is_down = [], [], False

    def receive(request):
        assert request.headers["X-Key"] == "k1"
        (refusals if is_down else received).extend(json.loads(request.body))
        return (503 if is_down else 200), {}, b""

    def kinds(items):
        return [item["eventType"] for item in items if item["jobId"] == job_id]

    lab.source.run(BINS)
    with serving(receive) as url:
        variables = {"SEAWAY_WEBHOOK_URL": url, "SEAWAY_WEBHOOK_HEADERS": '{"X-Key": "${env:HOOK}"}', "HOOK": "k1"}
        with another_gateway(lab.settings, **variables):
            job_id = gateway.post("/submit-job", lab.job(), jobName=lab.name)["jobId"]
            lab.settle()
            wait_for(lambda: "LIFECYCLE_READER_OPEN" in kinds(received))
            is_down = True
            lab.source.run("ALTER TABLE bins ADD size int; INSERT INTO bins VALUES (3, 'new', 1)")
            wait_for(lambda: kinds(refusals))
        is_down = False
        lab.settle()
        lab.client.cancel(lab.name)
        with another_gateway(lab.settings, **variables):
            wait_for(lambda: "LIFECYCLE_WRITER_CLOSE" in kinds(received))
    assert all(item in received for item in refusals)
    change = next(item for item in received if item["jobId"] == job_id and "tableIdentifier" in item)
    assert change["tableIdentifier"] == "public.bins" and "size" in change["statement"]
    assert "SEAWAY_OUTPUT" not in {item["eventType"] for item in received}
