import json

import pytest

from seaway.errors import BadInput
from seaway.jobs.from_urls import sync_job
from seaway.jobs.sealing import seal_job
from seaway.settings import Settings

SOURCE = "postgresql://app@db/shop"


def sink(target):
    return sync_job(SOURCE, target)["sink"][0]


@pytest.mark.parametrize(
    ("target", "catalog"),
    [
        ("iceberg:/lake", {"type": "hadoop", "warehouse": "file:///lake"}),
        ("iceberg:///lake", {"type": "hadoop", "warehouse": "file:///lake"}),
        ("ICEBERG:s3://pail/lake?namespace=all", {"type": "hadoop", "warehouse": "s3://pail/lake"}),
        ("iceberg:thrift://hive:9083", {"type": "hive", "uri": "thrift://hive:9083"}),
        ("iceberg:https://rest/api?warehouse=a%20b", {"type": "rest", "uri": "https://rest/api", "warehouse": "a b"}),
    ],
)
def test_an_iceberg_target_names_its_catalog(target, catalog):
    assert sink(target)["iceberg.catalog.config"] == catalog


def test_a_query_holds_options_and_client_settings():
    block = sink("kafka://a:1,b:2/shop?format=json&security.protocol=SSL")
    assert (block["bootstrap.servers"], block["topic.prefix"], block["format"]) == ("a:1,b:2", "shop", "json")
    assert block["kafka.config"] == {"security.protocol": "SSL"}


@pytest.mark.parametrize(
    "target", ["kafka://a/b?sasl.password=hush", "iceberg:https://rest?token=hush", "s3://pail/lake"]
)
def test_secrets_are_sealed_and_stay_out_of_the_name(target, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hush")
    job = sync_job(SOURCE, target)
    assert "hush" in json.dumps(job)
    assert "hush" not in json.dumps(seal_job(job, Settings(home=tmp_path)))


@pytest.mark.parametrize("target", ["kafka://me:hush@broker/shop", "s3:///lake", "iceberg:"])
def test_a_malformed_target_is_refused(target):
    with pytest.raises(BadInput, match="a login, or no server") as caught:
        sink(target)
    assert "hush" not in str(caught.value)
