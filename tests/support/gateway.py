"""Talks to a gateway, and starts further ones."""

import contextlib
import os
import uuid

import requests
from prometheus_client.parser import text_string_to_metric_families

from seaway.runtime.ports import LOOPBACK, free_port
from tests.support.lab import TIMEOUT_S, command
from tests.support.waiting import wait_for

ADMIN_TOKEN, READ_TOKEN = "admin-" + "a" * 20, "reader-" + "r" * 20
TOKENS = {"SEAWAY_HTTP_ADMIN_TOKEN": ADMIN_TOKEN, "SEAWAY_HTTP_READ_TOKEN": READ_TOKEN}
MARKUP = """<img src=x onerror="top.hacked=1">'\\"""


class Gateway:
    def __init__(self, url, token=None, authority=True):
        self.url, self._authority = url, authority
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def ask(self, method, route, status=200, headers=None, **options):
        headers, common = self._headers | (headers or {}), {"timeout": TIMEOUT_S, "verify": self._authority}
        reply = requests.request(method, self.url + route, headers=headers, **common, **options)
        assert reply.status_code == status, reply.text
        return reply

    def get(self, route, status=200, **query):
        return self.ask("GET", route, status, params=query).json()

    def post(self, route, body=None, status=200, **query):
        return self.ask("POST", route, status, json=body, params=query).json()

    def scrape(self):
        families = text_string_to_metric_families(self.ask("GET", "/metrics").text)
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """Summed over the series that have these labels. None if there is none."""
        found = [s.value for s in self.scrape() if s.name == name and labels.items() <= s.labels.items()]
        return sum(found) if found else None


def fake_job(rows=3, **env):
    source = {"plugin_name": "FakeSource", "row.num": rows, "schema": {"fields": {"id": "int"}}}
    return {"env": env, "source": [source], "sink": [{"plugin_name": "Console"}]}


def beside(settings):
    """Settings for a process that joins the local cluster as it would any other."""
    return settings.model_copy(update={"kafka": settings.bootstrap_servers()})


@contextlib.contextmanager
def another_gateway(settings, **variables):
    """Yields its address, and its process."""
    port, ready = free_port(), settings.home / f"{uuid.uuid4().hex}.ready"
    variables = {"SEAWAY_HTTP_PORT": str(port), "SEAWAY_READY_FILE": os.fspath(ready)} | variables
    with command(beside(settings), "service", "gateway", env=variables) as process:
        try:
            wait_for(lambda: ready.exists() or process.poll() is not None)
            assert ready.exists(), process.stdout.read()
            yield f"{LOOPBACK}:{port}", process
        finally:
            process.kill()
