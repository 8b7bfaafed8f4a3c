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

from hive_metastore import ttypes
from py4j.protocol import Py4JError

from seaway.connectors.hive.thrift_client import connected
from seaway.disks.hadoop_jvm import HadoopJvm
from seaway.runtime.ports import LOOPBACK, free_port
from seaway.settings import Settings
from tests.support.peers import peer_jars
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
    "hive.metastore.transactional.event.listeners": "org.apache.hive.hcatalog.listener.DbNotificationListener",
}
# For the columns of `EVERY_TYPE` that Hive has a type for.
EVERY_COLUMN = {"id": "int", "big": "bigint", "ok": "boolean", "ratio": "double", "price": "decimal(30,2)"}
EVERY_COLUMN |= {"text": "varchar(20)", "raw": "binary", "day": "date", "at": "timestamp", "tags": "array<bigint>"}
EVERY_COLUMN |= {"attrs": "map<string,string>", "inner": "struct<n:bigint,words:array<string>>"}
_FORMATS = {
    "text": (
        "serde2.lazy.LazySimpleSerDe",
        "org.apache.hadoop.mapred.TextInputFormat",
        "ql.io.HiveIgnoreKeyTextOutputFormat",
    ),
    "orc": ("ql.io.orc.OrcSerde", "ql.io.orc.OrcInputFormat", "ql.io.orc.OrcOutputFormat"),
    "parquet": (
        "ql.io.parquet.serde.ParquetHiveSerDe",
        "ql.io.parquet.MapredParquetInputFormat",
        "ql.io.parquet.MapredParquetOutputFormat",
    ),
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
        self.jvm = HadoopJvm(Settings.load(), [_JARS / "*", *peer_jars("hive-notifications"), *self._jars], options)
        try:
            self._serve()
        except BaseException:
            self.jvm.close()
            raise
        return self

    def __exit__(self, *_):
        self._server.stop()
        self._serving.join(5)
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
        arguments.stopTimeoutVal(0)
        server = self._server = thrift.server.TThreadPoolServer(arguments)

        def serve():
            with contextlib.suppress(Py4JError):  # It ends with the JVM.
                server.serve()

        self._serving = threading.Thread(target=serve, daemon=True)
        self._serving.start()
        wait_for(server.isServing)


class Hive:
    """A new database in a metastore."""

    def __init__(self, metastore, name):
        self.metastore, self.name = metastore, name
        self.call("create_database", ttypes.Database(name))

    def call(self, method, *arguments):
        with connected(self.metastore.uri) as client:
            return getattr(client, method)(*arguments)

    def create(self, name, columns, keys=None, stored_as="parquet", parameters=None, location=None):
        """Returns a job's block for it."""
        fields, parts = ([ttypes.FieldSchema(*pair) for pair in (given or {}).items()] for given in (columns, keys))
        serde, reader, writer = (
            n if n.startswith("org.") else f"org.apache.hadoop.hive.{n}" for n in _FORMATS[stored_as]
        )
        place = ttypes.StorageDescriptor(fields, location, reader, writer, serdeInfo=ttypes.SerDeInfo(None, serde, {}))
        table = ttypes.Table(name, self.name, sd=place, partitionKeys=parts, tableType="MANAGED_TABLE")
        table.parameters = parameters or {}
        self.call("create_table", table)
        return {"plugin_name": "Hive", "metastore_uri": self.metastore.uri, "table_name": f"{self.name}.{name}"}

    def folder(self, name):
        return self.metastore.warehouse / f"{self.name}.db" / name

    def partitions(self, name):
        return self.call("get_partition_names", self.name, name, -1)
