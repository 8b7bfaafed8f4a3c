"""Iceberg's own REST server, and PyIceberg as a reader that shares no code with Seaway's catalogs or disks."""

import contextlib
from importlib.util import find_spec
from pathlib import Path

from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.table import StaticTable

from seaway.disks.hadoop_jvm import HadoopJvm
from seaway.runtime.ports import LOOPBACK, free_port
from seaway.settings import Settings
from tests.support.files import tuples
from tests.support.peers import peer_jars


@contextlib.contextmanager
def rest_server(folder):
    """Iceberg's servlet over a Hadoop catalog, in the Jetty that Spark brings. Yields its URL."""
    jars = [*peer_jars("iceberg-rest"), Path(find_spec("pyspark").origin).with_name("jars") / "*"]
    options = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    with contextlib.closing(HadoopJvm(Settings.load(), jars, options)) as jvm:
        iceberg, jetty, port = jvm.java.org.apache.iceberg, jvm.java.org.sparkproject.jetty, free_port()
        catalog = iceberg.hadoop.HadoopCatalog(jvm.hadoop.conf.Configuration(), f"file://{folder}")
        servlet = iceberg.rest.RESTCatalogServlet(iceberg.rest.RESTCatalogAdapter(catalog))
        context = jetty.servlet.ServletContextHandler()
        context.addServlet(jetty.servlet.ServletHolder(servlet), "/*")
        server = jetty.server.Server(jvm.java.java.net.InetSocketAddress(LOOPBACK, port))
        server.setHandler(context)
        server.start()
        yield f"http://{LOOPBACK}:{port}"


class Lake:
    """One namespace of a catalog. `config` is a job's `iceberg.catalog.config`."""

    def __init__(self, config, namespace="shop"):
        self.config, self.namespace = config, namespace

    def block(self, **options):
        return {"plugin_name": "Iceberg", "iceberg.catalog.config": self.config, "namespace": self.namespace} | options

    def table(self, name="items"):
        properties = self.config | {"hive.hive2-compatible": "true"}
        if self.config["type"] != "hadoop":
            with contextlib.suppress(NoSuchTableError, NoSuchNamespaceError):
                return load_catalog("reader", **properties).load_table((self.namespace, name))
        else:
            with contextlib.suppress(FileNotFoundError):
                return StaticTable.from_metadata(f"{self.config['warehouse']}/{self.namespace}/{name}", properties)
        return None

    def rows(self, name="items", snapshot=None):
        table = self.table(name)
        return sorted(tuples(table.scan(snapshot_id=snapshot).to_arrow()), key=_nulls_first) if table else []

    def states(self):
        """The rows of each snapshot that is no compaction."""
        return [
            self.rows(snapshot=s.snapshot_id)
            for s in self.table().snapshots()
            if s.summary.operation.value != "replace"
        ]

    def files(self, name="items"):
        """All in a local table's folder."""
        folder = Path(self.table(name).location().removeprefix("file:"))
        return sorted(path for path in folder.rglob("[!.]*") if path.is_file())


def hadoop_lake(folder, namespace="shop"):
    return Lake({"type": "hadoop", "warehouse": f"file://{folder}"}, namespace)


def _nulls_first(row):
    return [(value is not None, repr(value) if isinstance(value, list | dict) else value) for value in row]
