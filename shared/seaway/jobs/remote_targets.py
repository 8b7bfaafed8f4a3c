"""The targets of `seaway sync` that are topics, Iceberg catalogs, or folders on S3 and HDFS."""

import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from seaway.errors import BadInput
from seaway.jobs import caller

_URL = re.compile(r"(?i)(kafka|s3a?|hdfs)://([^/?]*)([^?]*)(?:\?(.*))?|iceberg:([^?]*)(?:\?(.*))?", re.DOTALL)
_FOLDERS = {"file_format_type": "parquet", "replace_own_files": True, "create_empty_file_when_no_data": True}
_KAFKA_OPTIONS = (
    "format",
    "topic",
    "topic.partitions",
    "topic.replicas",
    "schema.registry.url",
    "tombstones",
    "debezium_record_include_schema",
    "transaction_prefix",
    "ledger_topic_prefix",
)
# The services do not share this process's environment.
_AWS_VARIABLES = {
    "AWS_ACCESS_KEY_ID": "fs.s3a.access.key",
    "AWS_SECRET_ACCESS_KEY": "fs.s3a.secret.key",
    "AWS_SESSION_TOKEN": "fs.s3a.session.token",
    "AWS_ENDPOINT_URL": "fs.s3a.endpoint",
    "AWS_REGION": "fs.s3a.endpoint.region",
}


class SyncEnd(NamedTuple):
    """A source or a target, with what the job's name is made of."""

    block: dict[str, Any]
    label: str
    identity: str


def remote_target(text: str) -> SyncEnd | None:
    if not (match := _URL.fullmatch(text.strip())):
        return None
    scheme, server, path, query, catalog, properties = match.groups("")
    pairs = (pair.partition("=") for pair in (query or properties).split("&") if pair)
    given, scheme = {unquote(name): unquote(value) for name, _, value in pairs}, scheme.lower()
    if "@" in server or (not server and not catalog):
        raise BadInput("The target's URL has a login, or no server.", "See docs/streams.md and docs/lakes.md.")
    if not scheme:
        return _iceberg(catalog, given)
    if scheme == "kafka":
        return _kafka(server, path.strip("/") or "seaway", given)
    block = _FOLDERS | {"path": f"{path.rstrip('/')}/${{schema_name}}/${{table_name}}"}
    if scheme == "hdfs":
        block |= {"plugin_name": "HdfsFile", "fs.defaultFS": f"hdfs://{server}", "hadoop_conf": given}
    else:
        block |= {"plugin_name": "S3File", "bucket": server, "hadoop_s3_properties": _aws() | given}
    return SyncEnd(block, Path(path).name or server, f"{scheme}://{server}{path}")


def _kafka(servers: str, prefix: str, given: dict[str, str]) -> SyncEnd:
    block = {"plugin_name": "Kafka", "bootstrap.servers": servers, "topic.prefix": prefix}
    block |= {"format": "compatible_debezium_json"} | {n: value for n, value in given.items() if n in _KAFKA_OPTIONS}
    config = {name: value for name, value in given.items() if name not in _KAFKA_OPTIONS}
    return SyncEnd(block | {"kafka.config": config}, prefix, f"kafka://{servers}/{prefix}")


def _iceberg(place: str, given: dict[str, str]) -> SyncEnd:
    scheme = place.partition("://")[0].lower() if "://" in place else ""
    kind = {"http": "rest", "https": "rest", "thrift": "hive"}.get(scheme, "hadoop")
    place = place if scheme else f"file://{Path(place.removeprefix('//')).expanduser().resolve()}"
    block: dict[str, Any] = {"plugin_name": "Iceberg", "namespace": given.pop("namespace", "")}
    block["iceberg.catalog.config"] = {"type": kind, "warehouse" if kind == "hadoop" else "uri": place} | given
    block |= {"hadoop.config": _aws()} if scheme not in ("", "file", "hdfs") else {}
    shown = place.rpartition("@")[2].rstrip("/")
    return SyncEnd(block, shown.rpartition("/")[2], f"iceberg:{shown}/{block['namespace']}")


def _aws() -> dict[str, str]:
    return {key: value for name, key in _AWS_VARIABLES.items() if (value := caller.variables().get(name))}
