"""What Seaway needs of a file system. Every method raises OSError as Python's own functions do."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

AnyPath = str | Path


class Listed(NamedTuple):
    path: str
    size: int
    modified_ns: int


class Disk(ABC):
    origin: str  # Starts the mark of each of its paths. Holds no secret.
    renames_keep_times = True

    @abstractmethod
    def url(self, path: AnyPath) -> str:
        """As a user would write it."""

    @abstractmethod
    def kind(self, path: AnyPath) -> Literal["file", "folder"] | None: ...

    @abstractmethod
    def status(self, file: AnyPath) -> Listed: ...

    @abstractmethod
    def names_in(self, folder: AnyPath) -> list[str]:
        """Hidden ones too. Empty if there is no such folder."""

    @abstractmethod
    def files_under(self, root: str) -> list[Listed]:
        """What a reader takes: in order of their paths, without hidden ones. `root` may be a file."""

    @abstractmethod
    def data_files(self, folder: Path) -> Iterator[Path]:
        """What a writer may remove: neither hidden ones, nor any behind a link."""

    @abstractmethod
    def open(self, file: AnyPath) -> BinaryIO: ...

    @abstractmethod
    def create(self, file: AnyPath, appends: bool = False) -> BinaryIO:
        """Makes its folder too. The contents are durable once it is closed, and its name after `sync`."""

    @abstractmethod
    def write(self, file: AnyPath, contents: bytes, may_replace: bool = True) -> None:
        """Durably, and whole or not at all."""

    @abstractmethod
    def rename(self, old: AnyPath, new: AnyPath) -> None:
        """Replaces `new`, which no reader sees in part."""

    @abstractmethod
    def remove(self, file: AnyPath) -> None:
        """It may be gone already."""

    @abstractmethod
    def remove_tree(self, folder: AnyPath) -> None:
        """It may be gone already."""

    @abstractmethod
    def remove_empty(self, folder: AnyPath) -> None:
        """Raises OSError unless it is empty."""

    @abstractmethod
    def check_writable(self, folder: Path) -> None:
        """Leaves nothing behind. Raises BadInput."""

    def sync(self, folder: AnyPath) -> None:
        return

    def real(self, path: AnyPath) -> Path:
        return Path(path)

    def read(self, file: AnyPath) -> bytes:
        with self.open(file) as stream:
            return stream.read()


class FinishedOnClose(io.BufferedWriter):
    def __init__(self, raw: Any, finish: Callable[[], None]) -> None:
        super().__init__(raw)
        self._finish = finish
        self.afterwards: Callable[[], None] = lambda: None

    def close(self) -> None:
        if not self.closed:
            try:
                self.flush()
                self._finish()
                self.afterwards()
            finally:
                super().close()
