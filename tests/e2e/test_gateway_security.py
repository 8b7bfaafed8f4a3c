"""Who may use a gateway, what a job sent to it may use, and what it never shows."""

import http.client
import json
import os

import pytest
import requests

from seaway.runtime.cluster import LocalCluster
from seaway.runtime.ports import LOOPBACK, free_port
from seaway_gateway.guard import MAX_BODY_BYTES
from tests.support.certificates import Authority
from tests.support.gateway import ADMIN_TOKEN, READ_TOKEN, TOKENS, Gateway, another_gateway, beside, fake_job
from tests.support.lab import seaway, settings_in
from tests.support.processes import listeners, tree
from tests.support.tables import BINS
from tests.support.waiting import wait_for

slow = pytest.mark.slow


def test_the_local_gateway_listens_only_on_loopback(cluster, gateway):
    assert listeners(tree(cluster.pids()["gateway"])) == {(LOOPBACK, int(gateway.url.rpartition(":")[2]))}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.example"},
        {"Host": "other.example:80", "Origin": "http://other.example:80"},
        {"Host": "127.0.0.1.other.example"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_another_site_can_neither_submit_nor_read(gateway, headers):
    wait_for(lambda: not gateway.ask("GET", "/api/v1/jobs").json()["total"])  # It hears of deletions a moment later.
    gateway.ask("POST", "/submit-job", 403, headers | {"Content-Type": "text/plain"}, data=json.dumps(fake_job()))
    assert "Access-Control-Allow-Origin" not in gateway.ask("GET", "/api/v1/jobs", 403, headers).headers
    assert gateway.ask("GET", "/api/v1/jobs", headers={"Origin": gateway.url}).json()["total"] == 0


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_large_request_is_refused_before_its_end(gateway, is_chunked):
    connection = http.client.HTTPConnection(gateway.url.removeprefix("http://"), timeout=10)
    connection.putrequest("POST", "/submit-job")
    connection.putheader(*(("Transfer-Encoding", "chunked") if is_chunked else ("Content-Length", 10**12)))
    connection.endheaders(b"%x\r\n%s" % (10**9, b"x" * (MAX_BODY_BYTES + 1)) if is_chunked else None)
    with connection.getresponse() as reply:
        assert reply.status == 413 and b"2 MiB" in reply.read()


def test_a_job_over_http_sees_neither_the_gateways_variables_nor_its_files(gateway, tmp_path):
    (tmp_path / "other.conf").write_text("env { job.name = leaked }")
    refusal = gateway.post("/api/v1/check", {"job": f'include "{tmp_path}/other.conf"'}, 400)
    assert "cannot include" in refusal["cause"]
    assert "'PATH' is not set" in gateway.post("/api/v1/check", {"job": "env { job.name = ${PATH} }"}, 400)["cause"]
    assert "absolute" in gateway.post("/api/v1/sync", {"source": "key", "target": str(tmp_path)}, 400)["cause"]


@slow
def test_no_reply_shows_a_password(lab, gateway):
    lab.source.run(BINS)
    passwords = lab.source.server.password, lab.target.server.password, "wrong-7q2x", "sealed1"
    wrong = lab.job(env={"spark.token": passwords[2]}) | {
        "sink": [{"plugin_name": "Jdbc", "url": lab.target.url.replace(passwords[1], passwords[2])}]
    }
    numbers = [
        gateway.post("/submit-job", job, jobName=name)["jobId"]
        for name, job in {"good": lab.job(), "bad": wrong}.items()
    ]
    lab.settle("good")
    lab.failure("bad")
    routes = ["/metrics", "/running-jobs", "/finished-jobs", "/thread-dump", "/system-monitoring-information"]
    routes += [f"/api/v1/{route}" for route in ("overview", "jobs", "members", "samples")]
    routes += [f"/api/v1/jobs/{name}{part}" for name in ("good", "bad") for part in ("", "/view", "/events")]
    texts = [gateway.ask("GET", route).text for route in (*routes, *(f"/logs/job-{n}.log" for n in numbers))]
    texts += [gateway.ask("POST", "/api/v1/check", 400, json={"job": wrong, "connect": True}).text]
    texts += [gateway.ask("POST", "/api/v1/check", json={"job": lab.job(), "connect": True, "name": "good"}).text]
    texts += [gateway.ask("POST", "/api/v1/sync", 400, json={"source": [lab.source.url]}).text]
    texts += [lab.cluster.log_file("gateway").read_text()]
    assert f"{lab.source.server.port}/{lab.source.name}" in "".join(texts)
    assert [text for text in texts for password in passwords if password in text] == []


@slow
def test_tokens_tls_and_a_context_path(lab, tmp_path):
    authority = Authority(tmp_path)
    identity = authority.issue("gateway", LOOPBACK)
    (tmp_path / "token").write_text(f"{ADMIN_TOKEN}\n")
    variables = TOKENS | {"SEAWAY_HTTP_ADMIN_TOKEN": f"${{file:{tmp_path}/token}}", "SEAWAY_HTTP_CONTEXT_PATH": "/zeta"}
    variables |= {"SEAWAY_HTTP_CERTIFICATE": str(identity.certificate), "SEAWAY_HTTP_KEY": str(identity.key)}
    with another_gateway(lab.settings, **variables) as (address, _):
        nobody, stranger, reader, admin = (
            Gateway(f"https://{address}/zeta", token, str(authority.file))
            for token in (None, ADMIN_TOKEN[:-1], READ_TOKEN, ADMIN_TOKEN)
        )
        for route in ("/api/v1/jobs", "/api/v1/openapi.json", "/metrics", "/overview", "/console/%2e%2e/guard.py"):
            nobody.ask("GET", route, 401)
            stranger.ask("GET", route, 401)
        for route in ("/", "", "/console/main.js", "/health", "/ready"):
            nobody.ask("GET", route)
        nobody.ask("GET", "/running-jobs", auth=("anyone", READ_TOKEN))
        assert reader.get("/api/v1/caller") == {"admin": False}
        assert "only look" in reader.post("/submit-job", fake_job(), 403)["message"]
        admin.post("/api/v1/jobs", {"job": fake_job(), "name": lab.name})
        reader.ask("DELETE", f"/api/v1/jobs/{lab.name}", 403)
        lab.settle()
        with pytest.raises(requests.ConnectionError):
            requests.get(f"http://{address}/health", timeout=10)


@slow
@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"SEAWAY_HTTP_HOST": "0.0.0.0"}, "with no token"),
        ({"SEAWAY_HTTP_ADMIN_TOKEN": "short"}, "too short"),
        ({"SEAWAY_HTTP_CERTIFICATE": os.devnull}, "certificate or key cannot be used"),
        ({"SEAWAY_WEBHOOK_URL": "ftp://x/token-9z"}, "webhook_url"),
        ({"SEAWAY_HTTP_PORT": None}, "cannot listen on port"),
    ],
)
def test_an_unsafe_or_unusable_gateway_does_not_start(settings, gateway, variables, cause):
    variables = {name: value or gateway.url.rpartition(":")[2] for name, value in variables.items()}
    output = seaway(beside(settings), "service", "gateway", env=variables, code=2)
    assert cause in output and "token-9z" not in output


@slow
def test_the_allow_list_holds_for_every_way_in(source_server, tmp_path, monkeypatch):
    monkeypatch.setenv("JOB_PASSWORD", source_server.password)
    (allowed := tmp_path / "allowed").mkdir()
    (allowed / "in.csv").write_text("n\n1\n")
    limits = {"allowed_paths": [str(allowed)], "allowed_secrets": ["env:JOB_*"], "http_port": free_port()}
    settings = settings_in(tmp_path / "home", **limits)
    try:
        assert f"Console: http://{LOOPBACK}:{settings.http_port}" in seaway(settings, "up")
        gateway = Gateway(f"http://{LOOPBACK}:{settings.http_port}")
        outside = fake_job() | {"sink": [{"plugin_name": "LocalFile", "path": str(tmp_path / "out")}]}
        assert "allowed_paths" in gateway.post("/submit-job", outside, 400)["message"]
        assert (
            "allowed_paths"
            in gateway.post("/api/v1/sync", {"source": str(tmp_path), "target": str(allowed)}, 400)["fix"]
        )
        unlimited = settings_in(settings.home)  # The coordinator refuses what a client lets through.
        assert "allowed_paths" in seaway(unlimited, "sync", allowed / "in.csv", tmp_path / "out", code=2)
        url = source_server.url().replace(source_server.password, "${env:%s}")
        assert "allowed_secrets" in gateway.post("/api/v1/catalog/refresh", {"url": url % "SEAWAY_HOME"}, 400)["fix"]
        gateway.post("/api/v1/catalog/refresh", {"url": url % "JOB_PASSWORD"})
        gateway.post("/api/v1/sync", {"source": str(allowed / "in.csv"), "target": str(allowed / "out.csv")})
        wait_for(lambda: gateway.get("/finished-jobs/FINISHED"))
        assert (allowed / "out.csv").read_text() == "n\n1\n" and not (tmp_path / "out").exists()
    finally:
        LocalCluster(settings).stop()
