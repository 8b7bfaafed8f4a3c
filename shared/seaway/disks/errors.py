"""Words what goes wrong on a disk, for the job that reads or writes there."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from seaway.disks.base import Disk
from seaway.errors import TableFault, Transient, did_you_mean


@contextlib.contextmanager
def reading_errors(disk: Disk) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        path, beside = Path(error.filename), []
        with contextlib.suppress(OSError):
            beside = [name for name in disk.names_in(path.parent)[:1000] if name != path.name]
        fix = "Name the folder, and set file_filter_pattern." if "*" in str(path) else "Check the path."
        raise TableFault(f"{disk.url(path)} does not exist.", did_you_mean(path.name, beside) + fix) from None
    except PermissionError as error:
        raise TableFault(f"Seaway may not open {disk.url(error.filename)}.", "Change its permissions.") from None
    except OSError as error:
        raise Transient(f"A file cannot be read: {error}.", "Check the path and its disk.") from None


@contextlib.contextmanager
def writing_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Transient(f"The target folder cannot be written: {error}.", "Check its space and permissions.") from None
