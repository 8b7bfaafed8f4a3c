"""Chooses the files that a block reads."""

import regex

from seaway.connectors.localfile.source_options import FileTable
from seaway.disks.base import Disk, Listed
from seaway.disks.errors import reading_errors
from seaway.errors import TableFault

_PATTERN_TIMEOUT_S = 1


def files_of(disk: Disk, block: FileTable) -> list[Listed]:
    with reading_errors(disk):
        listed = disk.files_under(block.path)
    pattern = regex.compile(block.name_pattern or "(?s).*")
    try:
        return [
            file
            for file in listed
            if (file.size or block.file_format == "binary")
            and file.path.endswith(block.extension)
            and any(pattern.fullmatch(n, timeout=_PATTERN_TIMEOUT_S) for n in (file.path.rpartition("/")[2], file.path))
        ]
    except TimeoutError:
        raise TableFault("file_filter_pattern takes too long to match.", "Simplify it.") from None
