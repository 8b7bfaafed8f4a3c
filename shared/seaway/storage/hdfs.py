"""Storage in HDFS."""

from collections.abc import Mapping
from pathlib import Path

from seaway.disks.hdfs import LOGIN_OPTIONS, HdfsDisk
from seaway.errors import BadInput
from seaway.settings import Settings
from seaway.storage.on_disk import DiskStore


class HdfsStore(DiskStore):
    def __init__(self, url: str, options: Mapping[str, str], settings: Settings) -> None:
        if unknown := [name for name in options if name not in LOGIN_OPTIONS and "." not in name]:
            raise BadInput(
                f"HDFS storage has no option {unknown[0][:80]!r}.",
                f"Give {', '.join(LOGIN_OPTIONS)} or Hadoop's own keys in checkpoint_storage_options.",
            )
        if ("kerberos_principal" in options) != ("kerberos_keytab" in options):
            raise BadInput("HDFS storage has only one of kerberos_principal and kerberos_keytab.", "Give both.")
        server, _, folder = url.partition("://")[2].partition("/")
        super().__init__(HdfsDisk(f"hdfs://{server}", options, settings), Path("/", folder.lstrip("/")))
