"""The last checkpoint that a pipeline has published.

Its number is in a file's name, and the highest counts. So a replaced writer that wakes cannot lower it.
"""

from pathlib import Path

from seaway.disks.base import Disk

_NAME = "published"


def last(disk: Disk, staging: Path) -> int:
    return max(_receipts(disk, staging).values(), default=-1)


def add(disk: Disk, staging: Path, checkpoint: int) -> None:
    disk.write(staging / f"{_NAME}.{checkpoint}", b"")
    for path, number in _receipts(disk, staging).items():
        if number < checkpoint:
            disk.remove(path)


def _receipts(disk: Disk, staging: Path) -> dict[Path, int]:
    """An earlier Seaway wrote the number into the file."""
    paths = [staging / name for name in disk.names_in(staging) if name.startswith(_NAME)]
    return {path: int(path.suffix[1:] or disk.read(path)) for path in paths}
