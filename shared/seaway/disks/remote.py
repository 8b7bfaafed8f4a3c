"""What S3 and HDFS have in common: a file is written to a temporary one here, and sent when it is closed."""

import contextlib
import errno
import io
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from seaway.disks.base import AnyPath, Disk, FinishedOnClose, Listed
from seaway.formats.options import is_hidden


class RemoteDisk(Disk):
    @abstractmethod
    def everything_under(self, folder: AnyPath) -> list[Listed]: ...

    @abstractmethod
    def upload(self, local: Path, file: AnyPath) -> None: ...

    def url(self, path: AnyPath) -> str:
        return f"{self.origin}{path}"

    def files_under(self, root: str) -> list[Listed]:
        if (kind := self.kind(root)) != "folder":
            if kind is None:
                raise missing(root)
            return [self.status(root)]
        found = self.everything_under(root)
        return sorted(file for file in found if not is_hidden(str(Path(file.path).relative_to(root))))

    def data_files(self, folder: Path) -> Iterator[Path]:
        with contextlib.suppress(FileNotFoundError):
            yield from (Path(file.path) for file in self.files_under(str(folder)) if file.path != str(folder))

    def create(self, file: AnyPath, appends: bool = False) -> BinaryIO:
        spool = tempfile.NamedTemporaryFile(prefix="seaway-upload-")  # noqa: SIM115

        def finish() -> None:
            with spool:
                self.upload(Path(spool.name), file)

        stream = FinishedOnClose(io.FileIO(spool.name, "wb"), finish)
        if appends and self.kind(file):
            with self.open(file) as earlier:
                shutil.copyfileobj(earlier, stream)
        return stream


def missing(path: AnyPath) -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, "No such file", str(path))
