"""Real Spark clusters on loopback: a standalone master with its workers, and Hadoop's YARN minicluster.

with StandaloneSpark(folder) as spark:
    LocalCluster(settings_in(home, **spark.settings())).start(detached=False)
    spark.kill_executor()

With `hidden`, the cluster runs in a mount namespace where those folders are empty, as on another machine. That takes
Linux with user namespaces, but not root.
"""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import urllib.request
from importlib.util import find_spec
from pathlib import Path

import psutil
from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
from py4j.protocol import Py4JJavaError

from seaway.runtime import logs
from seaway.runtime.jars import minicluster_jars
from seaway.runtime.java import java_home
from seaway.runtime.ports import LOOPBACK, free_port
from seaway.settings import Settings
from tests.support.processes import listeners, signal_all, survivors, tree
from tests.support.waiting import wait_for

SPARK_HOME = Path(find_spec("pyspark").origin).parent
RPC_SECRET = "mooring5k83w"
_QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
_ON_LOOPBACK = {
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.driver.extraJavaOptions": _QUICK_JVM,
    "spark.executor.extraJavaOptions": _QUICK_JVM,
    "spark.executor.memory": "512m",
    "spark.executorEnv.SPARK_LOCAL_IP": LOOPBACK,
}
_ENCRYPTED = {"spark.authenticate": "true", "spark.network.crypto.enabled": "true"}
_FOR_CLIENTS = (
    "fs.defaultFS",
    "dfs.replication",
    *(f"yarn.resourcemanager.{part}address" for part in ("", "scheduler.", "webapp.")),
)
_LOG_TO_STDERR = """
rootLogger = INFO, console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
"""


def seaway_folders():
    """Every place from which this Python could import Seaway or read its entry points."""
    names = "seaway", "seaway_*", "seaway-*.dist-info"
    return [found for entry in sys.path if entry for name in names for found in Path(entry).glob(f"{name}/")]


class _Cluster:
    def __init__(self, folder, hidden):
        self.folder, self._processes = folder, {}
        (folder / "tmp").mkdir(parents=True, exist_ok=True)
        self._java_home = java_home(Settings.load())
        innermost_first = sorted(set(map(str, hidden)), reverse=True)
        mounts = "".join(f"mount -t tmpfs none {shlex.quote(path)} && " for path in innermost_first)
        self._apart = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mounts}exec "$@"', "-"] if hidden else []
        # None of the test's own variables.
        self._environment = {
            "PATH": os.defpath,
            "HOME": str(folder),
            "TMPDIR": str(folder / "tmp"),
            "JAVA_HOME": str(self._java_home),
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_LOCAL_IP": LOOPBACK,
        }

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._kill(*self._processes)

    def run(self, *command):
        """As a program on one of the cluster's machines."""
        options = {"cwd": self.folder, "env": self._environment, "capture_output": True, "text": True}
        return subprocess.run([*self._apart, *command], **options)

    def listeners(self):
        return listeners(self._members())

    def executors(self):
        found = []
        for process in self._members():
            with contextlib.suppress(psutil.Error):
                if process.name() == "java" and "CoarseGrainedExecutorBackend" in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def kill_executor(self, executor=None):
        """With its Python processes. The cluster starts another."""
        signal_all(tree((executor or wait_for(self.executors)[0]).pid), signal.SIGKILL)

    def _members(self):
        return survivors([child for parent in self._processes.values() for child in tree(parent.pid)])

    def _kill(self, *names):
        for process in [self._processes.pop(name) for name in names]:
            with contextlib.suppress(psutil.NoSuchProcess):
                signal_all(tree(process.pid), signal.SIGKILL)
            process.wait()


class StandaloneSpark(_Cluster):
    """Its workers are numbered from 1. Its RPC is authenticated and encrypted."""

    def __init__(self, folder, workers=2, cores=1, hidden=()):
        super().__init__(folder, hidden)
        self.numbers, self._cores = range(1, workers + 1), cores
        self._port = free_port()
        self._web_port = free_port([self._port])
        self.url = f"spark://{LOOPBACK}:{self._port}"

    def settings(self, **spark):
        """Seaway's. Give `spark.cores.max` if several of its workers are to share this cluster."""
        own = _ON_LOOPBACK | _ENCRYPTED | {"spark.authenticate.secret": RPC_SECRET}
        return {"spark_master": self.url, "spark": own | spark}

    def state(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{LOOPBACK}:{self._web_port}/json/", timeout=30) as answer:
            return json.load(answer)

    def start_workers(self, *numbers):
        """Returns once the master has them."""
        for number in numbers:
            resources = "--cores", str(self._cores), "--memory", f"{self._cores}g"
            places = "--webui-port", "0", "--work-dir", str(self.folder / f"worker-{number}")
            self._launch(number, "worker.Worker", *resources, *places, self.url)
        wait_for(self._has_all_workers)

    def kill_workers(self, *numbers):
        """With their executors, as when a machine is lost."""
        self._kill(*numbers)
        wait_for(self._has_all_workers)

    def _start(self):
        values = _ENCRYPTED | {
            "spark.authenticate.secret": RPC_SECRET,
            "spark.master.rest.enabled": "false",
            "spark.deploy.maxExecutorRetries": "-1",
        }
        (self.folder / "spark.conf").write_text("".join(f"{name} {value}\n" for name, value in values.items()))
        self._launch("master", "master.Master", "--port", str(self._port), "--webui-port", str(self._web_port))
        self.start_workers(*self.numbers)

    def _has_all_workers(self):
        for name, process in self._processes.items():
            assert process.poll() is None, logs.tail(self.folder / f"{name}.log")
        with contextlib.suppress(OSError, ValueError):
            return self.state()["aliveworkers"] == len(self._processes) - 1

    def _launch(self, name, program, *arguments):
        command = [SPARK_HOME / "bin" / "spark-class", f"org.apache.spark.deploy.{program}", "--host", LOOPBACK]
        own = {"SPARK_DAEMON_JAVA_OPTS": _QUICK_JVM, "SPARK_DAEMON_MEMORY": "256m"}
        environment = self._environment | own | {"SPARK_LOCAL_DIRS": str(self.folder / "tmp")}
        with (self.folder / f"{name}.log").open("ab") as log:
            self._processes[name] = subprocess.Popen(
                [*self._apart, *command, "--properties-file", "spark.conf", *arguments],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )


class MiniYarn(_Cluster):
    """HDFS and YARN in one JVM. Seaway's worker needs `configuration` as its HADOOP_CONF_DIR."""

    def __init__(self, folder, hidden=()):
        super().__init__(folder, hidden)
        self.configuration = folder / "conf"

    def settings(self, **spark):
        own = {
            "spark.yarn.jars": f"local:{SPARK_HOME}/jars/*",
            "spark.yarn.am.extraJavaOptions": _QUICK_JVM,
            "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": LOOPBACK,
            "spark.executor.instances": "2",
        }
        return {"spark_master": "yarn", "spark": _ON_LOOPBACK | _ENCRYPTED | own | spark}

    def _start(self):
        try:
            self._start_servers(self._launch())
        except Py4JJavaError as error:  # Its text cannot be had once the JVM is gone.
            raise AssertionError(str(error)) from None

    def _start_servers(self, jvm):
        hadoop, configuration = jvm.org.apache.hadoop, jvm.org.apache.hadoop.yarn.conf.YarnConfiguration()
        for name, value in self._properties().items():
            configuration.set(name, value)
        hadoop.hdfs.MiniDFSCluster.Builder(configuration).numDataNodes(1).build().waitActive()
        yarn = hadoop.yarn.server.MiniYARNCluster("seaway", 1, 1, 1)
        yarn.init(configuration)
        yarn.start()
        assert yarn.waitForNodeManagersToConnect(60_000)
        self.configuration.mkdir()
        values = {name: yarn.getConfig().get(name) for name in _FOR_CLIENTS}
        site = "".join(
            f"<property><name>{name}</name><value>{text}</value></property>" for name, text in values.items()
        )
        for name in ("core", "yarn"):
            (self.configuration / f"{name}-site.xml").write_text(f"<configuration>{site}</configuration>")

    def _properties(self):
        return {
            "hdfs.minidfs.basedir": str(self.folder / "hdfs"),
            "dfs.permissions.enabled": "false",
            "dfs.replication": "1",
            "yarn.resourcemanager.hostname": LOOPBACK,
            "yarn.resourcemanager.bind-host": LOOPBACK,
            "yarn.nodemanager.hostname": LOOPBACK,
            "yarn.nodemanager.bind-host": LOOPBACK,
            "yarn.resourcemanager.scheduler.class": (
                "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fifo.FifoScheduler"
            ),
            "yarn.minicluster.yarn.nodemanager.resource.memory-mb": "8192",
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "200",
        }

    def _launch(self):
        own = [shutil.copy(jar, self.folder) for jar in minicluster_jars(Settings.load())]
        patterns = "hadoop-client-*", "slf4j-api-*", "log4j-*", "jcl-over-*", "snappy-java-*"
        shipped = [str(jar) for pattern in patterns for jar in (SPARK_HOME / "jars").glob(f"{pattern}.jar")]
        variables = [f"{name}={value}" for name, value in self._environment.items() if name != "SPARK_HOME"]
        command = shlex.join(["env", "-i", *variables, *self._apart, str(self._java_home / "bin" / "java")])
        (program := self.folder / "java").write_text(f'#!/bin/sh\nexec {command} "$@" 2>yarn.log\n')
        program.chmod(0o700)
        (self.folder / "log4j2.properties").write_text(_LOG_TO_STDERR)
        options = [
            "-Dlog4j2.configurationFile=log4j2.properties",
            *_QUICK_JVM.split(),
            "-Xmx768m",
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
        ]
        port, token, self._processes["yarn"] = launch_gateway(
            classpath=os.pathsep.join([*shipped, *own]),
            javaopts=[*options, f"-Djava.io.tmpdir={self.folder / 'tmp'}"],
            java_path=str(program),
            cwd=self.folder,
            die_on_exit=True,
            enable_auth=True,
            return_proc=True,
        )
        parameters = GatewayParameters(port=port, auth_token=token.decode(), enable_memory_management=False)
        return JavaGateway(gateway_parameters=parameters).jvm
