"""Fixtures for the servers of streams and lakes, which all tests share. Each test gets names of its own there."""

import uuid

import pytest

from seaway.settings import Settings
from tests.support.brokers import ThrowawayKafka
from tests.support.iceberg import Lake, hadoop_lake, rest_server
from tests.support.messages import Topics
from tests.support.metastore import Hive, Metastore
from tests.support.stores import mini_hdfs, seaweed


@pytest.fixture(scope="session")
def users_kafka(tmp_path_factory):
    with ThrowawayKafka(tmp_path_factory.mktemp("kafka"), brokers=1) as kafka:
        yield kafka.servers()


@pytest.fixture
def topics(users_kafka):
    return Topics(users_kafka)


@pytest.fixture(scope="session")
def s3_storage(tmp_path_factory):
    with seaweed(Settings.load(), tmp_path_factory.mktemp("s3")) as storage:
        yield storage


@pytest.fixture(scope="session")
def hdfs_storage(tmp_path_factory):
    with mini_hdfs(Settings.load(), tmp_path_factory.mktemp("hdfs")) as storage:
        yield storage


@pytest.fixture
def s3_block(s3_storage):
    keys = dict(s3_storage["checkpoint_storage_options"])
    block = {"plugin_name": "S3File", "bucket": "s3a://pail", "fs.s3a.endpoint": keys.pop("endpoint")}
    return block | keys | {"path": f"/{_unique()}"}


@pytest.fixture
def hdfs_block(hdfs_storage):
    server, properties = (
        hdfs_storage["checkpoint_storage"].rpartition("/")[0],
        hdfs_storage["checkpoint_storage_options"],
    )
    return {"plugin_name": "HdfsFile", "fs.defaultFS": server, "hadoop_conf": properties, "path": f"/{_unique()}"}


@pytest.fixture(scope="session")
def metastore(tmp_path_factory):
    with Metastore(tmp_path_factory.mktemp("metastore")) as server:
        yield server


@pytest.fixture
def hive(metastore):
    return Hive(metastore, _unique())


@pytest.fixture(scope="session")
def rest_catalog(tmp_path_factory):
    with rest_server(tmp_path_factory.mktemp("rest")) as url:
        yield url


@pytest.fixture
def lake(request, tmp_path):
    """Its parameter names the catalog: hadoop, s3, hive or rest."""
    kind = getattr(request, "param", "hadoop")
    if kind == "hadoop":
        return hadoop_lake(tmp_path / "warehouse")
    if kind == "s3":
        block = request.getfixturevalue("s3_block")
        keys = {"s3.access-key-id": block["access_key"], "s3.secret-access-key": block["secret_key"]}
        keys |= {"s3.endpoint": block["fs.s3a.endpoint"], "s3.region": "us-east-1"}
        return Lake({"type": "hadoop", "warehouse": f"s3://pail{block['path']}"} | keys)
    uri = request.getfixturevalue("metastore").uri if kind == "hive" else request.getfixturevalue("rest_catalog")
    return Lake({"type": kind, "uri": uri}, _unique())


def _unique():
    return f"t{uuid.uuid4().hex[:10]}"
