"""Storage in a bucket of S3, or of a server that speaks its protocol."""

import contextlib
import functools
from collections.abc import Mapping

from pyarrow import fs

from seaway.errors import BadInput
from seaway.secrets import resolve
from seaway.settings import Settings
from seaway.storage.stores import as_transient, refuse_unknown

_CREDENTIALS = ("access_key", "secret_key", "session_token")
_CONNECT_TIMEOUT_S, _REQUEST_TIMEOUT_S = 5, 30


class S3Store:
    def __init__(self, url: str, options: Mapping[str, str], settings: Settings) -> None:
        refuse_unknown(options, *_CREDENTIALS, "endpoint", "region")
        self._options, self._settings = options, settings
        self._root = "/".join(part for part in url.partition("://")[2].split("/") if part)
        if not self._root or set(self._root.partition("/")[0]) & set("@:?"):
            raise BadInput(
                "checkpoint_storage names no bucket.",
                "Write s3://bucket/folder, and give the keys and the endpoint in checkpoint_storage_options.",
            )
        if ("access_key" in options) != ("secret_key" in options):
            raise BadInput("The checkpoint storage has only one of access_key and secret_key.", "Give both.")

    def write(self, path: str, contents: bytes) -> None:
        with as_transient(), self._s3().open_output_stream(f"{self._root}/{path}", compression=None) as stream:
            stream.write(contents)

    def read(self, path: str) -> bytes | None:
        path = f"{self._root}/{path}"
        with as_transient(), contextlib.suppress(FileNotFoundError), self._s3().open_input_file(path) as stream:
            return bytes(stream.read())
        return None

    def children(self, folder: str) -> list[str]:
        return [entry.base_name for entry in self._entries(folder)]

    def remove(self, folder: str) -> None:
        for entry in self._entries(folder):  # Some servers have real folders, and keep one that holds an empty one.
            if entry.type == fs.FileType.Directory:
                self.remove(f"{folder}/{entry.base_name}")
        with as_transient(), contextlib.suppress(FileNotFoundError):
            self._s3().delete_dir(f"{self._root}/{folder}")

    def _entries(self, folder: str) -> list[fs.FileInfo]:
        with as_transient():
            return self._s3().get_file_info(fs.FileSelector(f"{self._root}/{folder}", allow_not_found=True))

    def _s3(self) -> fs.S3FileSystem:
        """Resolved at each call, so that a rotated key in a file is picked up."""
        return s3_client(*((name, resolve(value, self._settings)) for name, value in self._options.items()))


@functools.lru_cache(maxsize=8)
def s3_client(*pairs: tuple[str, str]) -> fs.S3FileSystem:
    options = dict(pairs)
    endpoint = options.get("endpoint")
    return fs.S3FileSystem(  # type: ignore[call-arg]  # The stubs lack the last argument.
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
