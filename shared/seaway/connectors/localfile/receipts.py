"""The last checkpoint that a pipeline has published.

Its number is in a file's name, and the highest counts. So a replaced writer that wakes cannot lower it.
"""

from pathlib import Path

from seaway import durable_files

_NAME = "published"


def last(staging: Path) -> int:
    return max(_receipts(staging).values(), default=-1)


def add(staging: Path, checkpoint: int) -> None:
    durable_files.make_folder(staging)
    (staging / f"{_NAME}.{checkpoint}").touch()
    durable_files.sync(staging)
    for path, number in _receipts(staging).items():
        if number < checkpoint:
            path.unlink(missing_ok=True)


def _receipts(staging: Path) -> dict[Path, int]:
    """An earlier Seaway wrote the number into the file."""
    return {path: int(path.suffix[1:] or path.read_text()) for path in staging.glob(f"{_NAME}*")}
