"""Storage in a bucket of S3, or of a server that speaks its protocol."""

from collections.abc import Mapping
from pathlib import Path

from seaway.disks.s3 import OPTIONS, S3Disk
from seaway.errors import BadInput
from seaway.settings import Settings
from seaway.storage.on_disk import DiskStore
from seaway.storage.stores import refuse_unknown


class S3Store(DiskStore):
    def __init__(self, url: str, options: Mapping[str, str], settings: Settings) -> None:
        refuse_unknown(options, *OPTIONS)
        bucket, _, folder = url.partition("://")[2].lstrip("/").partition("/")
        if not bucket or set(bucket) & set("@:?"):
            raise BadInput(
                "checkpoint_storage names no bucket.",
                "Write s3://bucket/folder, and give the keys and the endpoint in checkpoint_storage_options.",
            )
        if ("access_key" in options) != ("secret_key" in options):
            raise BadInput("The checkpoint storage has only one of access_key and secret_key.", "Give both.")
        super().__init__(S3Disk(bucket, options, settings), Path("/", folder.lstrip("/")))
