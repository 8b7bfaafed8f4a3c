"""Fetching files that are pinned by checksum."""

import base64
import hashlib
import os
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

from seaway.errors import NeedsOperator, Transient
from seaway.runtime.locks import locked
from seaway.runtime.progress import download_bar

_PAUSES_S = (0.25, 1, 3)
_TIMEOUT_S = 20
_THREADS = 6


@dataclass(frozen=True)
class Download:
    url: str
    path: Path
    size: int
    sha256: str

    def is_present(self) -> bool:
        # A file gets its name only once it is verified, so it need not be hashed at every start.
        try:
            return self.path.stat().st_size == self.size
        except OSError:
            return False


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def cannot_store(title: str, folder: Path, error: OSError) -> NeedsOperator:
    return NeedsOperator(
        f"Cannot store {title} in {folder}: {error.strerror or error}.",
        "Set SEAWAY_DOWNLOADS to a folder that you can write to and that has room.",
    )


def fetch(downloads: Sequence[Download], folder: Path, title: str, mirror_variable: str) -> None:
    """Fetches what is missing from `folder`. Errors name `mirror_variable` as the way to another server."""
    if all(download.is_present() for download in downloads):
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / ".lock"):
            if missing := [download for download in downloads if not download.is_present()]:
                with download_bar(title, sum(download.size for download in missing)) as advance:
                    _Fetcher(advance, mirror_variable).fetch_all(missing)
    except OSError as error:
        raise cannot_store(title, folder, error) from None


class _Fetcher:
    def __init__(self, advance: Callable[[int], None], mirror_variable: str) -> None:
        self._advance = advance
        self._fix = f"Check the network, or set {mirror_variable} to a mirror that has the original file."
        self._abandoned = threading.Event()

    def fetch_all(self, downloads: Sequence[Download]) -> None:
        from concurrent.futures import ThreadPoolExecutor, as_completed

        largest_first = sorted(downloads, key=lambda download: -download.size)
        with ThreadPoolExecutor(_THREADS) as pool:
            try:
                for future in as_completed([pool.submit(self._fetch, download) for download in largest_first]):
                    future.result()
            finally:
                self._abandoned.set()

    def _fetch(self, download: Download) -> None:
        draft = download.path.with_name(download.path.name + ".part")
        for pause_s in (*_PAUSES_S, None):
            if self._abandoned.is_set():
                return
            try:
                self._receive(download, draft)
                draft.replace(download.path)
                return
            except Transient:
                if pause_s is None:
                    raise
                self._abandoned.wait(pause_s)
            finally:
                if draft.exists():
                    self._advance(-draft.stat().st_size)
                    draft.unlink()

    def _receive(self, download: Download, draft: Path) -> None:
        from http.client import HTTPException, InvalidURL
        from urllib.error import HTTPError, URLError

        url = without_credentials(download.url)
        digest = hashlib.sha256()
        with draft.open("wb") as file:
            try:
                with _open(download.url) as response:
                    while file.tell() <= download.size and (chunk := response.read(1 << 16)):
                        if self._abandoned.is_set():
                            raise Transient(f"Stopped fetching {url}.")
                        digest.update(chunk)
                        self._advance(file.write(chunk))
                    if getattr(response, "length", 0) and file.tell() < download.size:
                        raise HTTPException("the connection closed early")
            except HTTPError as error:
                kind = Transient if error.code >= 500 or error.code in (408, 429) else NeedsOperator
                raise kind(f"Cannot fetch {url}: HTTP {error.code} {error.reason}.", self._fix) from None
            except (ValueError, InvalidURL):
                raise NeedsOperator(f"Cannot fetch {url}: it is not a URL.", self._fix) from None
            except (OSError, HTTPException) as error:
                reason = error.reason if isinstance(error, URLError) else error
                raise Transient(f"Cannot fetch {url}: {reason}.", self._fix) from None
            if digest.hexdigest() != download.sha256:
                raise NeedsOperator(f"{url} does not match its pinned checksum, and was discarded.", self._fix)
            file.flush()
            os.fsync(file.fileno())


def _open(url: str) -> IO[bytes]:
    from urllib.request import Request, urlopen

    request = Request(without_credentials(url), headers={"User-Agent": "seaway"})
    parts = urlsplit(url)
    if parts.username:
        pair = unquote(f"{parts.username}:{parts.password or ''}")
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(pair.encode()).decode()}")
    response: IO[bytes] = urlopen(request, timeout=_TIMEOUT_S)
    return response
