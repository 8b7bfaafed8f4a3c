"""This machine's folders."""

import contextlib
import io
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal

from seaway import durable_files
from seaway.disks.base import AnyPath, Disk, FinishedOnClose, Listed
from seaway.errors import BadInput, TableFault
from seaway.formats.options import is_hidden


class LocalDisk(Disk):
    origin = "file:"

    def url(self, path: AnyPath) -> str:
        return str(path)

    def kind(self, path: AnyPath) -> Literal["file", "folder"] | None:
        return "folder" if os.path.isdir(path) else "file" if os.path.lexists(path) else None  # noqa: PTH112

    def status(self, file: AnyPath) -> Listed:
        status = Path(file).stat()
        return Listed(str(file), status.st_size, status.st_mtime_ns)

    def names_in(self, folder: AnyPath) -> list[str]:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return [path.name for path in Path(folder).iterdir()]
        return []

    def files_under(self, root: str) -> list[Listed]:
        """Links are followed, to each folder once."""
        mode = Path(root).stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            raise TableFault(f"{root} is neither a file nor a folder.", "Save its contents to a file first.")
        found, seen, folders = [root] * stat.S_ISREG(mode), set(), [root] * stat.S_ISDIR(mode)
        while folders:
            folder = folders.pop()
            if (real := os.path.realpath(folder)) not in seen:
                seen.add(real)
                with os.scandir(folder) as entries:
                    for entry in sorted((e for e in entries if not is_hidden(e.name)), key=lambda e: e.name):
                        if stat.S_ISDIR(mode := entry.stat().st_mode):
                            folders.append(entry.path)
                        elif stat.S_ISREG(mode):
                            found.append(entry.path)
        return [self.status(path) for path in sorted(found)]

    def data_files(self, folder: Path) -> Iterator[Path]:
        for parent, folders, names in os.walk(folder):
            folders[:] = [name for name in folders if not is_hidden(name)]
            yield from (Path(parent, name) for name in names if not is_hidden(name))

    def open(self, file: AnyPath) -> BinaryIO:
        return Path(file).open("rb")

    def create(self, file: AnyPath, appends: bool = False) -> BinaryIO:
        durable_files.make_folder(Path(file).parent)
        raw = io.FileIO(file, "ab" if appends else "wb")
        return FinishedOnClose(raw, lambda: os.fsync(raw.fileno()))

    def write(self, file: AnyPath, contents: bytes, may_replace: bool = True) -> None:
        durable_files.write_atomically(Path(file), contents, may_replace)

    def rename(self, old: AnyPath, new: AnyPath) -> None:
        durable_files.make_folder(Path(new).parent)
        Path(old).replace(new)

    def remove(self, file: AnyPath) -> None:
        Path(file).unlink(missing_ok=True)

    def remove_tree(self, folder: AnyPath) -> None:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            shutil.rmtree(folder)

    def remove_empty(self, folder: AnyPath) -> None:
        Path(folder).rmdir()

    def check_writable(self, folder: Path) -> None:
        nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise BadInput(f"{nearest} is not a folder that Seaway may write to.", "Choose another path.")

    def sync(self, folder: AnyPath) -> None:
        durable_files.sync(Path(folder))

    def real(self, path: AnyPath) -> Path:
        return Path(path).resolve()


LOCAL = LocalDisk()
