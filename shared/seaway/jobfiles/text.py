"""A file's bytes as text, however it was saved."""

import re
from pathlib import Path

from seaway.errors import BadInput
from seaway.formats.byte_order import marked_encoding
from seaway.jobfiles.nodes import Position
from seaway.jobs.definition import MAX_JOB_BYTES

TYPOGRAPHIC_QUOTES = "\u201c\u201d\u201e\u2018\u2019\u00ab\u00bb\uff02"
_UNDECODED = re.compile("[\ud800-\udfff]")
_SAVE = "Save the file as plain text in UTF-8."


def read_text(path: Path, limit_bytes: int = MAX_JOB_BYTES) -> str:
    """Bytes that are not UTF-8 become surrogates, which only a comment may hold: see `require_decoded`."""
    try:
        with path.open("rb") as file:
            data = file.read(max(limit_bytes, 0) + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "its name is not valid"
        raise BadInput(f"{path}: The job file cannot be read: {reason}.", "Give the path of a job file.") from None
    return decoded(data, path, limit_bytes)


def decoded(data: bytes, path: Path, limit_bytes: int = MAX_JOB_BYTES) -> str:
    if len(data) > limit_bytes:
        raise BadInput(
            f"{path}: The job, with what it includes, is larger than {MAX_JOB_BYTES >> 10} KiB.",
            "Name tables by pattern, or split it into several jobs.",
        )
    not_text = BadInput(f"{path}: The file is not text.", _SAVE)
    try:
        text = data.decode(_encoding(data), "surrogateescape")
    except UnicodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def require_decoded(text: str, start: Position) -> None:
    if found := _UNDECODED.search(text):
        raise start.after(text[: found.start()]).error("This character is not valid in the UTF-8 encoding.", _SAVE)


def typographic_quote(position: Position) -> BadInput:
    return position.error("This is a typographic (smart) quote.", "Use straight quotes, and a plain text editor.")


def _encoding(data: bytes) -> str:
    if marked := marked_encoding(data):
        return marked
    if data[:2].count(0) == 1:
        return "utf-16-le" if data[0] else "utf-16-be"
    return "utf-8"
