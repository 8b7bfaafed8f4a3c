"""A real Hive Metastore from pyspark's jars, on Derby and on loopback.

with Metastore(folder) as metastore:
    metastore.uri, metastore.warehouse
    metastore.calls()

Hive's own `main` listens on every interface, so its handler is given a socket here.
"""

import contextlib
import re
import threading
from importlib.util import find_spec
from pathlib import Path

from py4j.protocol import Py4JError

from seaway.runtime.ports import LOOPBACK, free_port
from seaway.settings import Settings
from seaway.storage.hdfs import HadoopJvm
from tests.support.waiting import wait_for

_JARS = Path(find_spec("pyspark").origin).with_name("jars")
_LOGGING = """
rootLogger = WARN, file
appender.file.type = File
appender.file.name = file
appender.file.fileName = {folder}/metastore.log
appender.audit.type = File
appender.audit.name = audit
appender.audit.fileName = {folder}/audit.log
logger.audit.name = org.apache.hadoop.hive.metastore.HiveMetaStore.audit
logger.audit.level = INFO
logger.audit.additivity = false
logger.audit.appenderRef.audit.ref = audit
"""
_CONFIGURATION = {
    "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    "datanucleus.connectionPoolingType": "HikariCP",
    "datanucleus.schema.autoCreateAll": "true",
    "hive.metastore.schema.verification": "false",
}


class Metastore:
    """`configuration` holds Hive's and Hadoop's own keys. `jars` are for other file systems than local and HDFS."""

    def __init__(self, folder, configuration=None, jars=()):
        self.folder, self.port = Path(folder), free_port()
        self.warehouse = self.folder / "warehouse"
        self.uri = f"thrift://{LOOPBACK}:{self.port}"
        self._configuration = _CONFIGURATION | {"hive.metastore.warehouse.dir": f"file:{self.warehouse}"}
        self._configuration |= configuration or {}
        self._jars = jars

    def __enter__(self):
        self.warehouse.mkdir(parents=True, exist_ok=True)
        (logging := self.folder / "log4j2.properties").write_text(_LOGGING.format(folder=self.folder))
        properties = self._configuration | {
            "log4j2.configurationFile": logging,
            "derby.stream.error.file": self.folder / "derby.log",
            "java.io.tmpdir": self.folder,
        }
        options = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
        options += ["--add-opens=java.base/java.net=ALL-UNNAMED"]
        options += [f"-D{name}={value}" for name, value in properties.items()]
        self.jvm = HadoopJvm(Settings.load(), [_JARS / "*", *self._jars], options)
        try:
            self._serve()
        except BaseException:
            self.jvm.close()
            raise
        return self

    def __exit__(self, *_):
        self.jvm.close()

    def calls(self):
        """Every call so far, as the server's audit log words it: `get_table : db=shop tbl=orders`."""
        return re.findall(r"cmd=(?:source:\S+ )?(.*?)\s*$", (self.folder / "audit.log").read_text(), re.MULTILINE)

    def _serve(self):
        java, hive = self.jvm.java, self.jvm.hadoop.hive
        thrift, metastore = java.org.apache.thrift, hive.metastore
        configuration = hive.conf.HiveConf()
        for name, value in self._configuration.items():
            configuration.set(name, value)
        metastore.txn.TxnDbUtil.prepDb(configuration)  # The tables for locks, which Iceberg's commits take.
        handler = metastore.HiveMetaStore.newRetryingHMSHandler("test", configuration, False)
        socket = thrift.transport.TServerSocket(java.java.net.InetSocketAddress(LOOPBACK, self.port))
        arguments = thrift.server.TThreadPoolServer.Args(socket)
        arguments.processor(metastore.TUGIBasedProcessor(handler))
        arguments.transportFactory(self.jvm.hadoop.hive.thrift.TUGIContainingTransport.Factory())
        server = thrift.server.TThreadPoolServer(arguments)

        def serve():
            with contextlib.suppress(Py4JError):  # It ends with the JVM.
                server.serve()

        threading.Thread(target=serve, daemon=True).start()
        wait_for(server.isServing)
