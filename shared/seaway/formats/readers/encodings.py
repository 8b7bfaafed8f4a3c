"""Gives any text file as UTF-8. Bytes that its encoding does not have stay invalid, so their record is found later."""

import codecs
import io
import re
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import text_between
from seaway.errors import TableFault
from seaway.formats.byte_order import marked_encoding
from seaway.formats.request import Input, Request

BOM = codecs.BOM_UTF8
BAD_BYTES_FIX = 'Set `encoding` to the file\'s own, such as "windows-1252" or "GBK"'
_OTHER_KINDS = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\x1f\x8b\x08": "compressed with gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"PAR1\x15": "a Parquet file",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
}
# Other scripts give long runs of high bytes. The rest are UTF-8's own sequences, and bytes that such text lacks.
_NOT_WESTERN = re.compile(
    rb"[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]|[\xe1-\xef][\x80-\xbf]{2}|[\x81\x8d\x8f\x90\x9d\xfe\xff]"
    rb"|[A-Za-z][\xa3\xa5\xb3\xb9\xbe\xbf][a-z]"
)
codecs.register_error("seaway.invalid", lambda error: ("\udcff", error.end))


def encoding_of(file: Input, declared: str | None) -> str:
    with file.open() as stream:
        start = stream.read(512)
    if kind := next((kind for mark, kind in _OTHER_KINDS.items() if start.startswith(mark)), None):
        raise TableFault(
            f"{file.name} is not text, but {kind}.",
            "Correct file_format_type, or set compress_codec or archive_compress_codec.",
        )
    if marked := marked_encoding(start):
        return marked
    if declared not in (None, "utf-16", "utf-32"):
        return "utf-8" if declared == "utf-8-sig" else str(declared)
    even, odd = start[::2].count(0), start[1::2].count(0)
    if declared:
        return declared + ("-le" if odd > even else "-be")
    if max(even, odd) > len(start) / 4 and min(even, odd) <= len(start) / 32:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def open_as_utf8(file: Input, encoding: str) -> BinaryIO:
    """A byte-order mark is kept."""
    return file.open() if encoding == "utf-8" else io.BufferedReader(_Recoded(file.open(), encoding))


def is_utf8(data: bytes) -> bool:
    try:
        data.isascii() or text_between(data, np.array([0, len(data)])).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def repaired(data: bytes, file: Input, request: Request) -> tuple[bytes, bool]:
    """Also says whether it is valid now. Only where all else is inferred may the encoding be guessed."""
    if is_utf8(data):
        return data, True
    if not request.inferred or request.options.encoding or _NOT_WESTERN.search(data):
        return data, False
    request.note(f"{file.name} is not UTF-8, and is read as windows-1252. If it is not that, set `encoding`.")
    return data.decode("cp1252").encode(), True


def readable(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


class _Recoded(io.RawIOBase):
    def __init__(self, stream: BinaryIO, encoding: str) -> None:
        self._stream, self._left = stream, memoryview(b"")
        self._decoder = codecs.getincrementaldecoder(encoding)("seaway.invalid")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._left:
            data = self._stream.read(256 << 10)
            self._left = memoryview(self._decoder.decode(data, not data).encode(errors="surrogatepass"))
            if not data:
                break
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size

    def close(self) -> None:
        self._stream.close()
        super().close()
