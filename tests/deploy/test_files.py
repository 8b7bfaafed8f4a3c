"""The Helm chart, the systemd units, the alert rules and the dashboard, each checked by its own tool."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from seaway.runtime.cluster import LOCAL_SERVICES
from seaway.settings import Settings
from tests.deploy.tools import run
from tests.support.checkout import CHECKOUT

pytestmark = pytest.mark.slow
DEPLOY = CHECKOUT / "deploy"
CHART = DEPLOY / "helm" / "seaway"
VALUES = "--set", "settings.kafka=kafka:9092,settings.checkpoint_storage=s3://b/seaway,gateway.tlsSecret=tls"


def test_the_chart_runs_every_service_with_settings_that_seaway_takes(tmp_path, monkeypatch):
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", CHART, *VALUES)
    assert "Set settings.kafka" in run("helm", "template", "sync", CHART, code=1)
    objects = list(yaml.safe_load_all(run("helm", "template", "sync", CHART, *VALUES)))
    pods = [one["spec"]["template"]["spec"] for one in objects if one["kind"] == "StatefulSet"]
    assert sorted(pod["containers"][0]["args"] for pod in pods) == sorted(
        ["seaway", "service", s] for s in LOCAL_SERVICES
    )
    (config,) = [one["data"]["seaway.yaml"] for one in objects if one["kind"] == "ConfigMap"]
    (tmp_path / "seaway.yaml").write_text(config)
    monkeypatch.chdir(tmp_path)
    settings = Settings.load()
    assert (settings.kafka, settings.replicas, settings.allowed_paths) == ("kafka:9092", 3, ())
    for pod in pods:
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["readinessProbe"]["httpGet"]["port"] == settings.health_port
        assert [mount["name"] for mount in container["volumeMounts"]] == [volume["name"] for volume in pod["volumes"]]
        names = {variable["name"].removeprefix("SEAWAY_").lower() for variable in container["env"]}
        assert names - {"config"} <= Settings.model_fields.keys()
        assert ("http_key" in names) == (container["name"] == "gateway")


def test_systemd_takes_the_units_and_seaway_their_settings(tmp_path, monkeypatch):
    shutil.copy(DEPLOY / "systemd" / "seaway.target", tmp_path)
    unit = (DEPLOY / "systemd" / "seaway@.service").read_text()
    (tmp_path / "seaway@.service").write_text(unit.replace("/opt/seaway/bin", str(Path(sys.executable).parent)))
    units = tmp_path / "seaway@worker.service", tmp_path / "seaway.target"
    assert run("sh", "-c", 'systemd-analyze verify --recursive-errors=no "$@" 2>&1', "-", *units) == ""
    for line in (DEPLOY / "systemd" / "seaway.env").read_text().splitlines():
        if not line.startswith("#"):
            name, _, value = line.partition("=")
            assert name.removeprefix("SEAWAY_").lower() in {*Settings.model_fields, "key"}
            monkeypatch.setenv(name, value)
    assert Settings.load().allowed_secrets == ("env:JOB_*",)


def test_prometheus_takes_the_alerts_and_the_dashboards_queries(tmp_path):
    assert "SUCCESS" in run("promtool", "test", "rules", Path(__file__).with_name("alert_cases.yml"))
    panels = json.loads((DEPLOY / "dashboard.json").read_text())["panels"]
    rules = [{"record": f"panel_{p['id']}_{t['refId']}", "expr": t["expr"]} for p in panels for t in p["targets"]]
    (tmp_path / "panels.yml").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    assert run("promtool", "check", "rules", DEPLOY / "alerts.yml", tmp_path / "panels.yml").count("SUCCESS") == 2
