"""Storage in HDFS, through Hadoop's own client. That comes with pyspark, and runs in a small JVM of its own."""

import contextlib
import os
import subprocess
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from py4j.java_gateway import GatewayClient, GatewayParameters, JavaGateway, launch_gateway
from py4j.protocol import ERROR, REFERENCE_TYPE, Py4JError, Py4JJavaError, get_return_value

from seaway.errors import BadInput, Transient
from seaway.runtime.java import java_home
from seaway.secrets import resolve
from seaway.settings import Settings
from seaway.storage.stores import as_transient

_JARS = ("hadoop-client-api-*.jar", "hadoop-client-runtime-*.jar", "slf4j-api-*.jar", "jcl-over-slf4j-*.jar")
_JAVA_OPTIONS = ("-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
_OWN_OPTIONS = ("user", "site_files", "kerberos_principal", "kerberos_keytab")
# The caller tries again, and says meanwhile what is wrong.
_IMPATIENT = {
    "ipc.client.connect.max.retries": "1",
    "ipc.client.connect.max.retries.on.timeouts": "1",
    "ipc.client.rpc-timeout.ms": "60000",
}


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


class HdfsStore:
    def __init__(self, url: str, options: Mapping[str, str], settings: Settings) -> None:
        self._url, self._options, self._settings = url.rstrip("/"), options, settings
        if unknown := [name for name in options if name not in _OWN_OPTIONS and "." not in name]:
            raise BadInput(
                f"HDFS storage has no option {unknown[0][:80]!r}.",
                f"Give {', '.join(_OWN_OPTIONS)} or Hadoop's own keys in checkpoint_storage_options.",
            )
        if ("kerberos_principal" in options) != ("kerberos_keytab" in options):
            raise BadInput("HDFS storage has only one of kerberos_principal and kerberos_keytab.", "Give both.")
        self._lock = threading.Lock()
        self._jvm: HadoopJvm | None = None
        self._files: Any = None
        self._path: Any = None

    def write(self, path: str, contents: bytes) -> None:
        """A new object appears whole. One that is replaced is missing for a moment."""
        with self._connected() as files:
            final = self._at(path)
            draft = self._at(f"{path.rpartition('/')[0]}/.{uuid.uuid4().hex}")
            with contextlib.closing(files.create(draft)) as stream:
                stream.write(contents)
                stream.hsync()
            if not files.rename(draft, final) and not (files.delete(final, False) and files.rename(draft, final)):
                raise Transient(f"HDFS did not rename a file to {path}.")

    def read(self, path: str) -> bytes | None:
        with self._connected() as files:
            if not files.exists(file := self._at(path)):
                return None
            with contextlib.closing(files.open(file)) as stream:
                return bytes(stream.readAllBytes())

    def children(self, folder: str) -> list[str]:
        with self._connected() as files:
            entries = files.listStatus(path) if files.exists(path := self._at(folder)) else ()
            return [name for entry in entries if not (name := entry.getPath().getName()).startswith(".")]

    def remove(self, folder: str) -> None:
        with self._connected() as files:
            files.delete(self._at(folder), True)

    def close(self) -> None:
        if self._jvm:
            self._jvm.close()
        self._jvm = self._files = None

    def _at(self, path: str) -> Any:
        return self._path(f"{self._url}/{path}")

    @contextlib.contextmanager
    def _connected(self) -> Iterator[Any]:
        with self._lock, as_transient():
            try:
                try:
                    self._jvm = self._jvm or HadoopJvm(self._settings)
                    if self._files is None:
                        self._path = self._jvm.hadoop.fs.Path
                        self._files = log_in(self._jvm, self._url, self._options, self._settings)
                    yield self._files
                except Py4JJavaError as error:
                    raise Transient(error.java_exception.toString().partition("\n")[0]) from None
            except Py4JError:
                self.close()
                raise Transient("Hadoop's client has ended, and is started again.") from None


def log_in(jvm: HadoopJvm, url: str, given: Mapping[str, str], settings: Settings) -> Any:
    """Returns Hadoop's file system."""
    options = {name: resolve(value, settings) for name, value in given.items()}
    configuration = jvm.hadoop.conf.Configuration()
    for file in filter(None, options.get("site_files", "").split(",")):
        if not Path(file.strip()).is_file():  # Hadoop would pass over it.
            raise Transient(f"The site file {file} does not exist.")
        configuration.addResource(jvm.hadoop.fs.Path(file.strip()))
    for name, value in (_IMPATIENT | options).items():
        if name not in _OWN_OPTIONS:
            configuration.set(name, value)
    if "user" in options:
        jvm.java.System.setProperty("HADOOP_USER_NAME", options["user"])
    if "kerberos_principal" in options:
        configuration.set("hadoop.security.authentication", "kerberos")
        users = jvm.hadoop.security.UserGroupInformation
        users.setConfiguration(configuration)
        users.loginUserFromKeytab(options["kerberos_principal"], options["kerberos_keytab"])
    return jvm.hadoop.fs.Path(f"{url}/").getFileSystem(configuration)
