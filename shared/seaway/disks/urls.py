"""Finds the disk of a URL, as a lake's metadata gives them, with Hadoop's or Iceberg's names for its settings."""

import re
from collections.abc import Mapping

from seaway.disks.base import Disk
from seaway.disks.hdfs import LOGIN_OPTIONS, HdfsDisk
from seaway.disks.local import LOCAL
from seaway.disks.s3 import S3Disk
from seaway.errors import BadInput
from seaway.settings import Settings

_URL = re.compile(r"(?:([a-zA-Z][a-zA-Z0-9]*):(?://([^/]*))?)?(/.*)?", re.DOTALL)
_S3_SCHEMES = ("s3", "s3a", "s3n")
_S3_NAMES = {
    "access_key": ("access_key", "fs.s3a.access.key", "s3.access-key-id"),
    "secret_key": ("secret_key", "fs.s3a.secret.key", "s3.secret-access-key"),
    "session_token": ("session_token", "fs.s3a.session.token", "s3.session-token"),
    "endpoint": ("endpoint", "fs.s3a.endpoint", "s3.endpoint"),
    "region": ("region", "fs.s3a.endpoint.region", "s3.region", "client.region"),
}
_HADOOPS_OWN = ("dfs.", "ipc.", "hadoop.", "fs.hdfs.", "fs.permissions.")


def locate(url: str, properties: Mapping[str, str], settings: Settings) -> tuple[Disk, str]:
    """The disk, and the path on it. Connects to nothing."""
    match = _URL.fullmatch(url)
    scheme, server, path = match.groups("") if match else ("?", "", "")
    scheme, path = scheme.lower(), path or "/"
    if scheme in ("", "file"):
        return LOCAL, path
    if scheme in _S3_SCHEMES and re.fullmatch(r"[\w.-]+", server):
        options = {own: properties[name] for own, names in _S3_NAMES.items() for name in names if properties.get(name)}
        if ("access_key" in options) != ("secret_key" in options):
            raise BadInput("Only one of S3's access key and secret key is given.", "Give both.")
        return S3Disk(server, options, settings), path
    if scheme == "hdfs" and server and "@" not in server:
        options = {n: v for n, v in properties.items() if v and (n in LOGIN_OPTIONS or n.startswith(_HADOOPS_OWN))}
        return HdfsDisk(f"hdfs://{server}", options, settings), path
    shown = url.rpartition("@")[2][:200]
    raise BadInput(f"Seaway cannot reach {shown!r}.", "Give an absolute path, s3a://bucket/ or hdfs://host:port/.")
