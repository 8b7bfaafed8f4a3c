"""A single-node Apache Kafka in KRaft mode, on loopback."""

import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

from seaway.durable_files import write_atomically
from seaway.errors import NeedsOperator
from seaway.model.base import digest
from seaway.runtime import logs, processes
from seaway.runtime.broker_launch import NODE_ID
from seaway.runtime.broker_storage import create_storage
from seaway.runtime.class_data import sharing_options
from seaway.runtime.java import environment_without_options
from seaway.runtime.layout import BROKER, Layout
from seaway.runtime.ports import LOOPBACK, free_port, is_free
from seaway.runtime.supervisor import Program
from seaway.settings import Settings

JVM_OPTIONS = (
    "-Xms48m",
    "-Xmx256m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:GuaranteedSafepointInterval=0",
    "-Djava.awt.headless=true",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss",
)

_LOADED_BY_A_COMMIT = "org.apache.kafka.common.requests.EndTxnRequest"

_NODE_PROPERTIES = """\
# Written anew at every start.
node.id={node_id}
controller.listener.names=CONTROLLER
# A static quorum keeps the controller's port out of the data.
controller.quorum.voters={node_id}@{controller}
log.dirs={data}
# Spares an idle node two fsyncs a second.
metadata.max.idle.interval.ms=0
# Nothing reads them, and JMX registers each one anew.
metric.reporters=
"""

_CONTROLLER_PROPERTIES = """\
process.roles=controller
listeners=CONTROLLER://{controller}
"""

_SERVER_PROPERTIES = """\
process.roles=broker,controller
listeners=PLAINTEXT://{client},CONTROLLER://{controller}
advertised.listeners=PLAINTEXT://{client}
auto.create.topics.enable=false

# With no replica, only the disk makes an acknowledged write durable.
log.flush.interval.messages=1
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
offsets.topic.segment.bytes=8388608
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
transaction.state.log.segment.bytes=8388608
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
share.coordinator.state.topic.num.partitions=1

# Trimming frees whole segments only.
log.segment.bytes=67108864
log.index.size.max.bytes=1048576
log.retention.check.interval.ms=30000

group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000

# A live broker must never lose its partitions, or it can drop commit markers: see broker_launch.py.
broker.session.timeout.ms=2000000000
controlled.shutdown.enable=false

log.cleaner.dedupe.buffer.size=8388608
num.network.threads=2
num.io.threads=4
background.threads=2
group.coordinator.threads=1
"""


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._layout = Layout(settings.home)
        self._folder = self._layout.broker
        self._address_file = settings.local_broker_file

    def prepare(self, java_home: Path, jars: list[Path]) -> Program:
        """Settles the ports and formats the storage if it is new. The broker must not be running."""
        self._folder.mkdir(exist_ok=True)
        client_port, controller_port = self._choose_ports()
        client, controller = f"{LOOPBACK}:{client_port}", f"{LOOPBACK}:{controller_port}"
        sharing = sharing_options(self._settings, BROKER, java_home, jars, _LOADED_BY_A_COMMIT)
        java = [str(java_home / "bin" / "java"), *JVM_OPTIONS, *sharing]
        environment = environment_without_options()
        environment |= {"CLASSPATH": os.pathsep.join(map(str, jars)), "MALLOC_ARENA_MAX": "2"}

        def configure(name: str, template: str, data: str) -> Path:
            # `data` is relative to the broker's folder: Kafka would split a home with a comma in its name.
            file = self._folder / f"{name}.properties"
            values = {"node_id": NODE_ID, "client": client, "controller": controller, "data": data}
            file.write_text((_NODE_PROPERTIES + template).format_map(values))
            return file

        def format_into(data: Path, cluster_id: str) -> None:
            self._format(java, environment, configure("server", _SERVER_PROPERTIES, data.name), cluster_id)

        if not (self._folder / "data").exists():
            edition = digest(_NODE_PROPERTIES, _SERVER_PROPERTIES, *(jar.name for jar in jars))
            create_storage(self._folder / "data", self._settings.downloads / "broker-storage" / edition, format_into)
        configure("server", _SERVER_PROPERTIES, "data")
        configure("controller", _CONTROLLER_PROPERTIES, "data")
        write_atomically(self._address_file, f"{client}\n".encode())
        command = [sys.executable, "-P", "-m", "seaway.runtime.broker_launch", str(controller_port), *java]
        return Program(BROKER, command, str(self._folder), environment)

    def answers(self) -> bool:
        """Kafka serves its first request only once it has recovered its logs and registered."""
        api_versions = struct.pack(">ihhih", 10, 18, 0, 1, 0)
        try:
            port = int(self._address_file.read_text().rpartition(":")[2])
            with socket.create_connection((LOOPBACK, port), timeout=1) as connection:
                connection.sendall(api_versions)
                return connection.recv(1 << 16)[4:10] == struct.pack(">ih", 1, 0)
        except (OSError, ValueError):
            return False

    def _choose_ports(self) -> list[int]:
        file = self._folder / "ports"
        try:
            client, controller = map(int, file.read_text().split())
        except (FileNotFoundError, ValueError):
            client = controller = 0
        if not (client and is_free(client)):
            client = free_port(besides=[controller])
        if not (controller and is_free(controller)):
            controller = free_port(besides=[client])
        write_atomically(file, f"{client} {controller}\n".encode())
        return [client, controller]

    def _format(self, java: list[str], environment: dict[str, str], properties: Path, cluster_id: str) -> None:
        log = self._layout.log(BROKER)
        with log.open("ab") as output:
            tool = subprocess.run(
                [*java, "kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "-c", properties.name],
                cwd=self._folder,
                env=os.environ | environment | processes.mark(self._layout.home, BROKER),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        if tool.returncode:
            raise NeedsOperator(
                f"Kafka could not format its storage. Its log ends:\n{logs.tail(log)}\n", f"See {log} for the cause."
            )
