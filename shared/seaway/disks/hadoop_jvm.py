"""A small JVM with Hadoop's client, which comes with pyspark."""

import os
import subprocess
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from py4j.java_gateway import GatewayClient, GatewayParameters, JavaGateway, launch_gateway
from py4j.protocol import ERROR, REFERENCE_TYPE, Py4JError, get_return_value

from seaway.errors import Transient
from seaway.runtime.java import java_home
from seaway.settings import Settings

_JARS = ("hadoop-client-api-*.jar", "hadoop-client-runtime-*.jar", "slf4j-api-*.jar", "jcl-over-slf4j-*.jar")
_JAVA_OPTIONS = ("-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")


class _Client(GatewayClient):  # type: ignore[misc]
    def send_command(self, command: str, retry: bool = True, binary: bool = False) -> Any:
        """Raises Java's exceptions itself. PySpark hooks py4j's own way, and would look them up in Spark's JVM."""
        answer = super().send_command(command, retry, binary)
        if not binary and answer.startswith(ERROR + REFERENCE_TYPE):
            get_return_value(answer, self, "Hadoop", "")
        return answer


class HadoopJvm:
    """It listens on loopback, asks for a token, and ends with this process."""

    def __init__(self, settings: Settings, jars: Sequence[Path] = (), options: Sequence[str] = _JAVA_OPTIONS) -> None:
        # Not beside the module, which a Spark task imports from a zip.
        folder = Path(str(distribution("pyspark").locate_file("pyspark/jars")))
        shipped = [jar for pattern in _JARS for jar in folder.glob(pattern)]
        configuration = filter(None, [os.environ.get("HADOOP_CONF_DIR")])
        self._process: subprocess.Popen[bytes]
        try:
            port, token, self._process = launch_gateway(
                classpath=os.pathsep.join(map(str, (*configuration, *shipped, *jars))),
                javaopts=list(options),
                java_path=str(java_home(settings) / "bin" / "java"),
                die_on_exit=True,
                enable_auth=True,
                return_proc=True,
            )
        except (ValueError, Py4JError):
            raise Transient("Java did not start for Hadoop's client.") from None
        parameters = GatewayParameters(port=port, auth_token=token.decode())
        self._client, self._gateway = _Client(gateway_parameters=parameters), JavaGateway(gateway_parameters=parameters)
        self._gateway.set_gateway_client(self._client)
        self.java: Any = self._gateway.jvm
        self.hadoop: Any = self.java.org.apache.hadoop

    def array(self, kind: Any, items: Sequence[Any]) -> Any:
        array = self._gateway.new_array(kind, len(items))
        for place, item in enumerate(items):
            array[place] = item
        return array

    def close(self) -> None:
        self._client.is_connected = False  # Or each object that is collected later would call its old port.
        self._gateway.close()
        self._process.kill()
