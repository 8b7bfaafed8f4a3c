"""Real Debezium on a standalone Kafka Connect, on loopback."""

import contextlib
import os
import subprocess
import uuid

import requests

from seaway.runtime import logs
from seaway.runtime.java import java_home
from seaway.runtime.ports import LOOPBACK, free_port
from seaway.settings import Settings
from seaway.urls import parse_url
from tests.support.peers import peer_jars
from tests.support.waiting import wait_for

_JSON = "org.apache.kafka.connect.json.JsonConverter"


class Debezium:
    def __init__(self, folder, servers, java_options=("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"), **worker):
        self._folder, self._servers, self._java_options = folder, servers, java_options
        self._url = f"http://{LOOPBACK}:{free_port()}"
        self._worker = worker | {
            "bootstrap.servers": servers,
            "listeners": self._url,
            "key.converter": _JSON,
            "value.converter": _JSON,
            "offset.storage.file.filename": folder / "offsets",
            "plugin.discovery": "service_load",
        }

    def __enter__(self):
        (self._folder / "worker.properties").write_text("".join(f"{k}={v}\n" for k, v in self._worker.items()))
        java = [java_home(Settings.load()) / "bin" / "java", "-Xmx1g", "-Duser.timezone=UTC", *self._java_options]
        command = [*java, "org.apache.kafka.connect.cli.ConnectStandalone", "worker.properties"]
        environment = os.environ | {"CLASSPATH": os.pathsep.join(map(str, peer_jars("debezium")))}
        with (self._folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=self._folder, env=environment, stdout=log, stderr=log)
        try:
            wait_for(lambda: self._ask("connectors") is not None)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @contextlib.contextmanager
    def following(self, database_url, prefix, **config):
        """Yields the connector's name, which is also its slot's."""
        url, name = parse_url(database_url), f"debezium_{uuid.uuid4().hex[:8]}"
        usual = {f"database.{k}": v for k, v in (("hostname", url.host), ("port", url.port), ("user", url.user))}
        usual |= {"database.password": url.password, "topic.prefix": prefix}
        usual |= {"topic.creation.default.partitions": 1, "topic.creation.default.replication.factor": 1}
        if url.scheme.startswith("postgres"):
            usual |= {"connector.class": "io.debezium.connector.postgresql.PostgresConnector", "slot.name": name}
            usual |= {"database.dbname": url.database, "plugin.name": "pgoutput", "slot.drop.on.stop": True}
        else:
            usual |= {"connector.class": "io.debezium.connector.mysql.MySqlConnector", "database.server.id": 184_054}
            usual |= {"database.include.list": url.database, "include.schema.changes": False}
            usual |= {"schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory"}
            usual |= {"schema.history.internal.file.filename": self._folder / name}
        settings = {key: str(v).lower() if isinstance(v, bool) else str(v) for key, v in (usual | config).items()}
        answer = requests.put(f"{self._url}/connectors/{name}/config", json=settings, timeout=120)
        assert answer.ok, answer.text
        try:
            yield name
        finally:
            requests.delete(f"{self._url}/connectors/{name}", timeout=120)

    def tell(self, name, action):
        """`pause` or `resume`."""
        requests.put(f"{self._url}/connectors/{name}/{action}", timeout=60).raise_for_status()
        wanted = "PAUSED" if action == "pause" else "RUNNING"
        wait_for(lambda: [task["state"] for task in self._ask(f"connectors/{name}/status")["tasks"]] == [wanted])

    def _ask(self, path):
        assert self.process.poll() is None, logs.tail(self._folder / "log")
        with contextlib.suppress(requests.RequestException):
            answer = requests.get(f"{self._url}/{path}", timeout=5)
            return answer.json() if answer.ok else None
