"""Storage in a local or mounted folder."""

from collections.abc import Mapping
from pathlib import Path

from seaway.disks.local import LOCAL
from seaway.errors import BadInput
from seaway.settings import Settings
from seaway.storage.on_disk import DiskStore
from seaway.storage.stores import refuse_unknown


class FolderStore(DiskStore):
    def __init__(self, url: str, options: Mapping[str, str], settings: Settings | None = None) -> None:
        refuse_unknown(options)
        if not (root := Path(url.removeprefix("file://"))).is_absolute():  # Each service has its own working folder.
            raise BadInput("checkpoint_storage is neither a URL nor an absolute path.", "Start a path with /.")
        super().__init__(LOCAL, root)
