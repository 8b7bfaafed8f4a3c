"""Which of a folder's files a stream has not taken yet.

Its position has a short hash for each file that it took and that is still there. Times would not do: a file that is
moved in keeps its old one.
"""

import base64
import hashlib
import os
import time
from collections.abc import Sequence

from seaway.connectors.feeds import MAX_POSITION_BYTES
from seaway.disks.base import Disk, Listed
from seaway.errors import TableFault

_VERSION = "1:"
_NAME_BYTES, _STATE_BYTES = 8, 4
MAX_FILES = (MAX_POSITION_BYTES - len(_VERSION)) // ((_NAME_BYTES + _STATE_BYTES) * 5 // 4)
_PORTION_FILES, _PORTION_BYTES = 500, 64 << 20


def position_of(files: Sequence[Listed]) -> str:
    if len(files) > MAX_FILES:
        raise TableFault(
            f"A stream remembers at most {MAX_FILES:,} files.", "Move those that it has read away, and resume the job."
        )
    return _VERSION + base64.b85encode(b"".join(_name(file) + _state(file) for file in files)).decode()


def arrivals(disk: Disk, files: Sequence[Listed], position: str, settle_s: float) -> tuple[list[Listed], str, bool]:
    """The next files to take, the position after them, and whether more are ready."""
    marks, width = base64.b85decode(position.removeprefix(_VERSION)), _NAME_BYTES + _STATE_BYTES
    states = {marks[at : at + _NAME_BYTES]: marks[at + _NAME_BYTES : at + width] for at in range(0, len(marks), width)}
    taken = [file for file in files if _name(file) in states]
    if changed := [file for file in taken if states[_name(file)] != _state(file)]:
        raise TableFault(
            f"{disk.url(changed[0].path)} has changed since it was read.",
            "Rename it to have all of it read again, or move it away. Then resume the job.",
        )
    settled_ns = time.time_ns() - settle_s * 10**9
    ready = [file for file in files if _name(file) not in states and (file.modified_ns <= settled_ns or not settle_s)]
    chosen: list[Listed] = []
    for file in sorted(ready, key=lambda file: (file.modified_ns, file.path))[:_PORTION_FILES]:
        if sum(other.size for other in chosen) < _PORTION_BYTES:
            chosen.append(file)
    return chosen, position_of(sorted(taken + chosen)), len(chosen) < len(ready)


def _name(file: Listed) -> bytes:
    return hashlib.sha256(os.fsencode(file.path)).digest()[:_NAME_BYTES]


def _state(file: Listed) -> bytes:
    return hashlib.sha256(f"{file.size} {file.modified_ns}".encode()).digest()[:_STATE_BYTES]
