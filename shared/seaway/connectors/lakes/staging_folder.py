"""A pipeline's folder of staged files, which a completed checkpoint renames into place.

A staged file's name starts with its writer's epoch. A receipt's name has the last checkpoint that is published, and the
highest counts. So a replaced writer that wakes cannot lower it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from seaway.disks.base import AnyPath, Disk
from seaway.errors import NeedsOperator

STAGING_FOLDER = "_seaway"  # No reader looks there.
_RECEIPT = "published"


@dataclass(frozen=True)
class StagingFolder:
    disk: Disk
    path: Path

    def last_published(self) -> int:
        return max(self._receipts().values(), default=-1)

    def add_receipt(self, checkpoint: int) -> None:
        self.disk.write(self.path / f"{_RECEIPT}.{checkpoint}", b"")
        for path, number in self._receipts().items():
            if number < checkpoint:
                self.disk.remove(path)

    def discard(self, epoch: int, keep: Iterable[Path]) -> None:
        """Removes all else that this epoch and earlier ones have staged."""
        kept = set(keep)
        for name in self.disk.names_in(self.path):
            if name.endswith(".staged") and int(name.partition("-")[0]) <= epoch and self.path / name not in kept:
                self.disk.remove(self.path / name)

    def _receipts(self) -> dict[Path, int]:
        """An earlier Seaway wrote the number into the file."""
        paths = [self.path / name for name in self.disk.names_in(self.path) if name.startswith(_RECEIPT)]
        return {path: int(path.suffix[1:] or self.disk.read(path)) for path in paths}


def move_into_place(disk: Disk, staged: AnyPath, published: AnyPath) -> None:
    """May be repeated."""
    try:
        disk.rename(staged, published)
    except FileNotFoundError:
        if not disk.kind(published):
            raise NeedsOperator(
                f"The staged file {disk.url(staged)} is gone, and its rows with it.",
                "Delete the job, and run it again into an empty folder.",
            ) from None
