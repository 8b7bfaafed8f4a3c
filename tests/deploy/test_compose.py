"""Runs the Dockerfile's build steps, and then docker-compose.yml's commands and settings, as plain processes.

Only what a container would have to itself is replaced: host names, ports and absolute paths.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import psycopg2
import pytest

from seaway.demo.bank import fingerprint
from seaway.demo.postgres import ThrowawayPostgres
from seaway.runtime.broker import JVM_OPTIONS
from seaway.runtime.cluster import LOCAL_SERVICES
from seaway.runtime.jars import kafka_jars
from seaway.runtime.java import java_home
from seaway.runtime.ports import LOOPBACK, free_port
from seaway.settings import Settings
from tests.deploy.tools import run
from tests.support.checkout import CHECKOUT, uv_program
from tests.support.gateway import ADMIN_TOKEN, READ_TOKEN, TOKENS, Gateway
from tests.support.processes import signal_all, tree
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow
SECRETS = TOKENS | {"SEAWAY_KEY": "k" * 32}
DOCKERFILE = (CHECKOUT / "deploy" / "Dockerfile").read_text()
COMPOSE = "docker-compose", "--file", CHECKOUT / "docker-compose.yml", "--env-file", os.devnull, "--profile", "demo"


def built(folder):
    """The first stage, in a context of only what it copies and .dockerignore lets through."""
    context, prefix = folder / "build", folder / "opt"
    context.mkdir()
    variables = {"UV_PROJECT_ENVIRONMENT": str(prefix), "UV_PYTHON": sys.executable}
    for verb, words in re.findall("^(COPY|RUN) (?!--from)(.*)", DOCKERFILE.split("\nFROM ")[1], re.MULTILINE):
        if verb == "RUN":
            program, *arguments = shlex.split(words.replace("/opt/seaway", str(prefix)))
            run(uv_program() if program == "uv" else program, *arguments, cwd=context, env=variables)
            continue
        for name in words.split()[:-1]:
            assert f"!{name}\n" in (CHECKOUT / ".dockerignore").read_text()
            (shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy)(CHECKOUT / name, context / name)
    shutil.rmtree(context)
    return prefix / "bin"


class Project:
    def __init__(self, folder, stack):
        self._folder, self._stack, self._programs = folder, stack, built(folder)
        self.services = json.loads(run(*COMPOSE, "config", "--format", "json", env=SECRETS))["services"]
        self.processes, self._shared = {}, {"9092": free_port(), "9093": free_port(), "postgres": {}}

    def start_kafka(self):
        settings, file = Settings.load(), self._folder / "kafka.properties"
        given = self.services["kafka"]["environment"]
        file.write_text("".join(f"{n[6:].lower().replace('_', '.')}={self._here(v, {})}\n" for n, v in given.items()))
        java = [
            java_home(settings) / "bin" / "java",
            *JVM_OPTIONS,
            "-cp",
            os.pathsep.join(map(str, kafka_jars(settings))),
        ]
        run(*java, "kafka.tools.StorageTool", "format", "--cluster-id=c2Vhd2F5LWNvbXBvc2UtMQ", "-c", file)
        self._spawn("kafka", [*java, "kafka.Kafka", file], {})
        wait_for(lambda: self._is_healthy("kafka", {}))

    def start_postgres(self, name):
        flags = (self.services[name]["command"] or ["postgres"])[2::2]
        config = {"wal_level": "replica"} | dict(flag.split("=") for flag in flags)
        server = self._stack.enter_context(ThrowawayPostgres(Settings.load(), config))
        password = self.services[name]["environment"]["POSTGRES_PASSWORD"]
        self._shared["postgres"][f"postgresql://postgres:{password}@{name}:5432/postgres"] = server.url()
        return server.url()

    def start(self, name, replica=1):
        """Returns its own ports."""
        service, ports = self.services[name], {"8080": free_port(), "8081": free_port()}
        variables = {key: self._here(value, ports) for key, value in service["environment"].items()}
        variables["SEAWAY_HOME"] = str(self._folder / f"{name}-{replica}")
        self._spawn(f"{name}-{replica}", [self._here(word, ports) for word in service["command"]], variables)
        return ports

    def await_health(self, name, ports):
        wait_for(lambda: self._is_healthy(name, ports), 240)

    def log(self, name):
        return (self._folder / f"{name}.log").read_text()

    def _is_healthy(self, name, ports):
        ended = [other for other, process in self.processes.items() if process.poll()]
        assert not ended, self.log(ended[0])
        test = [self._here(word, ports) for word in self.services[name]["healthcheck"]["test"][1:]]
        return subprocess.run(test, env=self._environment({}), capture_output=True, check=False).returncode == 0

    def _here(self, text, ports):
        if text.startswith("postgresql:"):
            return self._shared["postgres"][text]
        text = re.sub(r"0\.0\.0\.0|localhost|kafka(?=:)", LOOPBACK, text)
        text = re.sub(r"\b(909[23]|808[01])\b", lambda match: str((self._shared | ports)[match[0]]), text)
        return str(self._folder) + text if text.startswith("/") else text

    def _environment(self, variables):
        return os.environ | {"PATH": f"{self._programs}{os.pathsep}{os.environ['PATH']}"} | variables

    def _spawn(self, name, command, variables):
        with (self._folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                command, cwd=self._folder, env=self._environment(variables), stdout=log, stderr=log
            )
        self.processes[name] = self._stack.enter_context(process)
        self._stack.callback(lambda: process.poll() is None and signal_all(tree(process.pid), signal.SIGKILL))


def test_compose_refuses_to_start_without_its_secrets_and_the_image_is_not_root():
    assert "set it in .env" in run(*COMPOSE, "config", code=1, env={"SEAWAY_KEY": ""})
    assert re.findall("^USER (.*)", DOCKERFILE, re.MULTILINE) == ["10001:10001"]


@pytest.mark.timeout(900)
def test_the_demo_profile_replicates_with_two_workers_and_two_gateways(tmp_path):
    with contextlib.ExitStack() as stack:
        project = Project(tmp_path, stack)
        assert project.services.keys() == {*LOCAL_SERVICES, "kafka", "demo", "demo-source", "demo-target"}
        assert not any("container_name" in service for service in project.services.values())
        project.start_kafka()
        source, target = project.start_postgres("demo-source"), project.start_postgres("demo-target")
        replicas = [(name, 1) for name in LOCAL_SERVICES] + [("worker", 2), ("gateway", 2)]
        ports = {replica: project.start(*replica) for replica in replicas}
        for (name, _), own in ports.items():
            project.await_health(name, own)
        project.start("demo")

        first, second = (f"http://{LOOPBACK}:{ports['gateway', number]['8080']}" for number in (1, 2))
        admin, reader = Gateway(first, ADMIN_TOKEN), Gateway(second, READ_TOKEN)
        Gateway(first).get("/api/v1/jobs", 401)
        wait_for(lambda: (reader.metric("seaway_table_rows_written_total", table="public.transfers") or 0) > 50, 240)
        assert reader.metric("seaway_members", service="worker") == 2
        project.processes.pop("demo-1").kill()
        with contextlib.closing(psycopg2.connect(source)) as connection, connection.cursor() as cursor:
            cursor.execute("LOCK accounts")  # Until the demo's last transfer has ended.
        assert not admin.post("/api/v1/jobs/demo/wait", {"timeout_s": 100})["timed_out"]
        for table in ("accounts", "transfers"):
            assert fingerprint(target, table) == fingerprint(source, table)
        assert "allowed_paths" in admin.post("/api/v1/sync", {"source": source, "target": "/srv/lake"}, 400)["fix"]
        for name in LOCAL_SERVICES:
            lines = [json.loads(line) for line in project.log(f"{name}-1").splitlines() if line.startswith("{")]
            assert (name, "Ready.") in [(line["service"], line["message"]) for line in lines]
