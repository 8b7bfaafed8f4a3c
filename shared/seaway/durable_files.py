"""File operations that survive a power cut."""

import os
import uuid
from pathlib import Path


def sync(path: Path) -> None:
    """Flushes a file's contents, or a folder's list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


def write_atomically(path: Path, contents: bytes, may_replace: bool = True) -> None:
    """Raises FileExistsError for a name that is taken, unless it `may_replace` the file."""
    make_folder(path.parent)
    draft = path.with_name(f".{uuid.uuid4().hex}")  # Threads share a process id, and so do containers.
    try:
        draft.write_bytes(contents)
        sync(draft)
        if may_replace:
            draft.replace(path)
        else:
            path.hardlink_to(draft)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)
