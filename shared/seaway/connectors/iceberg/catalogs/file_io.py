"""PyIceberg's way to files, over Seaway's disks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyiceberg.io import FileIO, InputFile, OutputFile

from seaway.disks.base import Disk, FinishedOnClose
from seaway.disks.urls import locate
from seaway.settings import Settings


class DiskIO(FileIO):
    def __init__(self, properties: Mapping[str, str], settings: Settings) -> None:
        super().__init__(dict(properties))
        self._settings = settings

    def locate(self, location: str) -> tuple[Disk, str]:
        return locate(location, self.properties, self._settings)

    def new_input(self, location: str) -> "DiskFile":
        return DiskFile(location, *self.locate(location))

    new_output = new_input

    def delete(self, location: str | InputFile | OutputFile) -> None:
        disk, path = self.locate(location if isinstance(location, str) else location.location)
        disk.remove(path)


class DiskFile(InputFile, OutputFile):
    def __init__(self, location: str, disk: Disk, path: str) -> None:
        self._location, self._disk, self._path = location, disk, path

    def __len__(self) -> int:
        return self._disk.status(self._path).size

    def exists(self) -> bool:
        return self._disk.kind(self._path) is not None

    def open(self, seekable: bool = True) -> Any:
        return self._disk.open(self._path)

    def create(self, overwrite: bool = False) -> Any:
        """Every name is new, so nothing is ever overwritten. The name too is durable once the file is closed."""
        stream = self._disk.create(self._path)
        assert isinstance(stream, FinishedOnClose)
        stream.afterwards = lambda: self._disk.sync(Path(self._path).parent)
        return stream

    def to_input_file(self) -> InputFile:
        return self
