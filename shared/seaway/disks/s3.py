"""A bucket of S3, or of a server that speaks its protocol."""

from __future__ import annotations

import contextlib
import errno
import functools
import io
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

from seaway.disks.base import AnyPath, Listed
from seaway.disks.remote import RemoteDisk, missing
from seaway.errors import BadInput
from seaway.secrets import resolve
from seaway.settings import Settings

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo, S3FileSystem

OPTIONS = ("access_key", "secret_key", "session_token", "endpoint", "region")
_CONNECT_TIMEOUT_S, _REQUEST_TIMEOUT_S = 5, 30
_REFUSED = re.compile("ACCESS_DENIED|INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH|HTTP status 403")
_BUFFER_BYTES = 1 << 20


class S3Disk(RemoteDisk):
    """`options` are among the `OPTIONS`, and may be references."""

    renames_keep_times = False

    def __init__(self, bucket: str, options: Mapping[str, str], settings: Settings) -> None:
        self._bucket, self._options, self._settings = bucket, options, settings
        self.origin = f"s3://{bucket}"

    def kind(self, path: AnyPath) -> Literal["file", "folder"] | None:
        with self._s3(path) as s3:
            kind = s3.get_file_info(self._at(path)).type.name
            if kind == "NotFound" and s3.get_file_info(self._bucket).type.name == "NotFound":
                raise BadInput(f"The bucket {self._bucket} does not exist.", "Create it, or check the endpoint.")
        return "file" if kind == "File" else "folder" if kind == "Directory" else None

    def status(self, file: AnyPath) -> Listed:
        with self._s3(file) as s3:
            info = s3.get_file_info(self._at(file))
        if not info.is_file:
            raise missing(file)
        return self._listed(info)

    def names_in(self, folder: AnyPath) -> list[str]:
        return [info.base_name for info in self._entries(folder, recursive=False)]

    def everything_under(self, folder: AnyPath) -> list[Listed]:
        return [self._listed(info) for info in self._entries(folder, recursive=True) if info.is_file]

    def open(self, file: AnyPath) -> BinaryIO:
        with self._s3(file) as s3:
            return io.BufferedReader(s3.open_input_file(self._at(file)), _BUFFER_BYTES)

    def upload(self, local: Path, file: AnyPath) -> None:
        with local.open("rb") as contents:
            self._put(file, contents)

    def write(self, file: AnyPath, contents: bytes, may_replace: bool = True) -> None:
        """Two writers can both find that a name is free."""
        if not may_replace and self.kind(file):
            raise FileExistsError(errno.EEXIST, "File exists", str(file))
        self._put(file, io.BytesIO(contents))

    def rename(self, old: AnyPath, new: AnyPath) -> None:
        """The server copies the object."""
        self.status(old)
        with self._s3(new) as s3:
            s3.move(self._at(old), self._at(new))

    def remove(self, file: AnyPath) -> None:
        with contextlib.suppress(FileNotFoundError), self._s3(file) as s3:
            s3.delete_file(self._at(file))

    def remove_tree(self, folder: AnyPath) -> None:
        for entry in self._entries(folder, recursive=False):
            if not entry.is_file:  # Some servers have real folders, and keep one that holds an empty one.
                self.remove_tree(Path(folder, entry.base_name))
        with contextlib.suppress(FileNotFoundError), self._s3(folder) as s3:
            s3.delete_dir(self._at(folder))

    def remove_empty(self, folder: AnyPath) -> None:
        """An empty folder is no more than a marker, and removing one could take a new object with it."""
        raise OSError(errno.ENOTEMPTY, "Folders stay", str(folder))

    def check_writable(self, folder: Path) -> None:
        """Only a write can tell."""
        try:
            nearest = next(path for path in (folder, *folder.parents) if self.kind(path))
            if self.kind(nearest) == "file":
                raise BadInput(f"{self.url(nearest)} is a file.", "Choose another path.")
            self.write(probe := nearest / f".seaway-probe-{uuid.uuid4().hex}", b"")
            self.remove(probe)
        except PermissionError:
            raise BadInput(f"Seaway may not write to {self.url(folder)}.", "Check the keys and the policy.") from None

    def _put(self, file: AnyPath, contents: BinaryIO) -> None:
        with self._s3(file) as s3, s3.open_output_stream(self._at(file), compression=None) as stream:
            shutil.copyfileobj(contents, stream, _BUFFER_BYTES)

    def _entries(self, folder: AnyPath, recursive: bool) -> list[FileInfo]:
        from pyarrow.fs import FileSelector

        with self._s3(folder) as s3:
            return list(s3.get_file_info(FileSelector(self._at(folder), allow_not_found=True, recursive=recursive)))

    def _listed(self, info: FileInfo) -> Listed:
        """A listing may give finer times than a look at one object does."""
        return Listed(info.path.removeprefix(self._bucket), info.size, (info.mtime_ns or 0) // 10**9 * 10**9)

    def _at(self, path: AnyPath) -> str:
        return f"{self._bucket}{Path(path)}".rstrip("/")

    @contextlib.contextmanager
    def _s3(self, path: AnyPath) -> Iterator[Any]:
        """The options are resolved each time, so that a rotated key in a file is picked up."""
        try:
            yield _client(*((name, resolve(value, self._settings)) for name, value in self._options.items()))
        except FileNotFoundError:
            raise missing(path) from None
        except OSError as error:
            if _REFUSED.search(str(error)):
                raise PermissionError(errno.EACCES, "Access denied", str(path)) from None
            raise


@functools.lru_cache(maxsize=8)
def _client(*pairs: tuple[str, str]) -> S3FileSystem:
    from pyarrow.fs import S3FileSystem

    options = dict(pairs)
    endpoint = options.get("endpoint")
    return S3FileSystem(  # type: ignore[call-arg]  # The stubs lack the last argument.
        access_key=options.get("access_key"),
        secret_key=options.get("secret_key"),
        session_token=options.get("session_token"),
        endpoint_override=endpoint,
        region=options.get("region") or ("us-east-1" if endpoint else None),
        connect_timeout=_CONNECT_TIMEOUT_S,
        request_timeout=_REQUEST_TIMEOUT_S,
        background_writes=False,
        allow_delayed_open=True,  # A small object then takes one request, not three.
    )
