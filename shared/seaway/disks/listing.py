"""A listing's files, as the readers of formats take them."""

from pathlib import Path

from seaway.disks.base import Disk, Listed
from seaway.formats.options import is_hidden
from seaway.formats.request import Input


def as_input(disk: Disk, file: Listed, root: str) -> Input:
    path = Path(file.path)
    relative = path.name if path == Path(root) else str(path.relative_to(root))
    return Input(disk.url(file.path), relative, lambda: disk.open(path), file.size)


def is_read_with(disk: Disk, path: Path, root: Path) -> bool:
    """Whether a listing of `root` would reach `path`."""
    path, root = disk.real(path), disk.real(root)
    return path.is_relative_to(root) and not is_hidden(str(path.relative_to(root)))
