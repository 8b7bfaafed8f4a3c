"""Storage in a local or mounted folder."""

import contextlib
import shutil
from collections.abc import Mapping
from pathlib import Path

from seaway import durable_files
from seaway.errors import BadInput
from seaway.settings import Settings
from seaway.storage.stores import refuse_unknown

_ABSENT = (FileNotFoundError, NotADirectoryError)


class FolderStore:
    def __init__(self, url: str, options: Mapping[str, str], settings: Settings | None = None) -> None:
        refuse_unknown(options)
        self._root = Path(url.removeprefix("file://"))
        if not self._root.is_absolute():  # Each service has a working folder of its own.
            raise BadInput("checkpoint_storage is neither a URL nor an absolute path.", "Start a path with /.")

    def write(self, path: str, contents: bytes) -> None:
        durable_files.write_atomically(self._root / path, contents)

    def read(self, path: str) -> bytes | None:
        with contextlib.suppress(*_ABSENT):
            return (self._root / path).read_bytes()
        return None

    def children(self, folder: str) -> list[str]:
        with contextlib.suppress(*_ABSENT):
            return [entry.name for entry in (self._root / folder).iterdir() if not entry.name.startswith(".")]
        return []

    def remove(self, folder: str) -> None:
        with contextlib.suppress(*_ABSENT):
            shutil.rmtree(self._root / folder)
