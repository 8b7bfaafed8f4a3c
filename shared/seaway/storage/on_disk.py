"""Storage in a folder of any disk, with a file for each object."""

import contextlib
from pathlib import Path

from seaway.disks.base import Disk
from seaway.storage.stores import as_transient


class DiskStore:
    def __init__(self, disk: Disk, root: Path) -> None:
        self._disk, self._root = disk, root

    def write(self, path: str, contents: bytes) -> None:
        with as_transient():
            self._disk.write(self._root / path, contents)

    def read(self, path: str) -> bytes | None:
        with as_transient(), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return self._disk.read(self._root / path)
        return None

    def children(self, folder: str) -> list[str]:
        with as_transient():
            return [name for name in self._disk.names_in(self._root / folder) if not name.startswith(".")]

    def remove(self, folder: str) -> None:
        with as_transient():
            self._disk.remove_tree(self._root / folder)
