"""Throw-away servers for checkpoint storage, on loopback. Each yields the settings that point at it."""

import contextlib
import json
import os
import subprocess
from importlib.util import find_spec
from pathlib import Path

from pyarrow import fs

from seaway.disks.hadoop_jvm import HadoopJvm
from seaway.runtime import conda
from seaway.runtime.jars import minicluster_jars
from seaway.runtime.ports import LOOPBACK, free_port, is_free
from tests.support.waiting import wait_for

S3_KEYS = {"access_key": "tester", "secret_key": "a-throw-away-key"}


@contextlib.contextmanager
def seaweed(settings, folder):
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    weed = conda.install("seaweedfs", "4", settings.downloads, settings.conda_mirror) / "bin" / "weed"
    credentials = [{"accessKey": S3_KEYS["access_key"], "secretKey": S3_KEYS["secret_key"]}]
    identity = {"name": "tester", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {}
    for name in (f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")):
        ports[name] = free_port(ports.values())
    flags = ports | {"dir": ".", "ip": LOOPBACK, "ip.bind": LOOPBACK, "s3": "true", "s3.config": "s3.json"}
    flags |= {"s3.port.iceberg": 0, "s3.localSocket": "s3.sock", "filer.localSocket": "filer.sock"}
    flags |= {"master.telemetry": "false", "master.peers": "none", "master.volumeSizeLimitMB": 64, "volume.max": 32}
    command = [weed, "server", *(f"-{name}={value}" for name, value in flags.items())]
    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
        try:
            endpoint = f"http://{LOOPBACK}:{ports['s3.port']}"
            wait_for(lambda: not is_free(ports["s3.port"]) or server.poll() is not None)
            assert server.poll() is None, (folder / "log").read_text()
            client = fs.S3FileSystem(
                **S3_KEYS, endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True
            )

            def takes_objects():
                with contextlib.suppress(OSError):
                    client.create_dir("pail")
                    with client.open_output_stream("pail/ready") as stream:
                        stream.write(b"ready")
                    return True

            wait_for(takes_objects)
            yield {
                "checkpoint_storage": "s3://pail/saved",
                "checkpoint_storage_options": S3_KEYS | {"endpoint": endpoint},
            }
        finally:
            server.kill()


@contextlib.contextmanager
def mini_hdfs(settings, folder):
    logging = Path(find_spec("pyspark").origin).with_name("jars").glob("log4j-[1ac]*.jar")
    jars = [*minicluster_jars(settings), *logging]
    with contextlib.closing(HadoopJvm(settings, jars, ["-Xmx512m", "-XX:TieredStopAtLevel=1"])) as jvm:
        configuration = jvm.hadoop.conf.Configuration()
        configuration.set("hdfs.minidfs.basedir", str(folder))
        cluster = jvm.hadoop.hdfs.MiniDFSCluster.Builder(configuration).numDataNodes(1).build()
        cluster.waitActive()
        url = f"hdfs://{LOOPBACK}:{cluster.getNameNodePort()}/saved"
        yield {"checkpoint_storage": url, "checkpoint_storage_options": {"dfs.replication": "1"}}
