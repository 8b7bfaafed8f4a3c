"""Log files that processes append to directly, so that none ever waits for the supervisor."""

import os
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 10_000_000


def rotate_if_full(log: Path) -> None:
    """Moves the content to `NAME.log.1`. Lines written during the move can be lost."""
    with suppress(OSError):
        if log.stat().st_size > MAX_BYTES:
            content = _last_bytes(log, MAX_BYTES)
            os.truncate(log, 0)
            log.with_name(log.name + ".1").write_bytes(content)


def tail(log: Path, lines: int = 20) -> str:
    try:
        return "\n".join(_last_bytes(log, 8000).decode(errors="replace").splitlines()[-lines:])
    except OSError:
        return ""


def _last_bytes(log: Path, size: int) -> bytes:
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - size))
        return file.read(size)
