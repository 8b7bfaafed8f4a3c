"""A file that the user names. A hidden mark beside it says which copy wrote it, so that no other is overwritten."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path

from seaway.connectors.localfile.writing.layout import Layout
from seaway.disks.base import Disk
from seaway.errors import BadInput
from seaway.model.base import digest

_APPENDABLE = ("csv", "text", "json", "parquet", "orc")


def owner_of(endpoint: str, table_names: Iterable[str]) -> str:
    return digest(endpoint, sorted(table_names))


def shape_of(layout: Layout) -> str:
    """Equal if the rows of one copy can follow those of another."""
    options = layout.options
    form = (options.file_format, options.codec, options.encoding, options.field_delimiter, options.values_as_text)
    return digest([(column.name, column.type, column.unbounded) for column in layout.columns], form)


def mark_path(file: Path) -> Path:
    return file.with_name(f".seaway-wrote-{digest(file.name)}")


def mark(disk: Disk, contents: Path, owner: str, shape: str) -> bytes:
    status = disk.status(contents)
    state = [status.size, status.modified_ns * disk.renames_keep_times]
    return json.dumps({"owner": owner, "shape": shape, "state": state}).encode()


def check_named_file(layout: Layout, owner: str, has_cursor: bool) -> bool:
    """Returns whether the rows will be added to those that it has."""
    options, file = layout.options, layout.folder / layout.options.file_name
    disk, url = layout.disk, layout.disk.url(file)
    if (kind := disk.kind(file)) == "folder":
        raise BadInput(f"{url} is a folder.", "Name a file, or another folder.")
    if options.drops_data or not kind or not disk.status(file).size:
        return False
    written = {}
    with contextlib.suppress(FileNotFoundError, ValueError):
        written = json.loads(disk.read(mark_path(file)))
    now = json.loads(mark(disk, file, owner, shape_of(layout)))
    if any(written.get(part) != now[part] for part in ("owner", "state")):
        raise BadInput(
            f"{url} already exists, and is not as an earlier run of this copy left it.",
            "Remove it, or choose another name.",
        )
    appends = options.data_save_mode == "APPEND_DATA"
    if options.replace_own_files and not (appends and has_cursor):
        return False
    if not appends or options.file_format not in _APPENDABLE or written["shape"] != now["shape"]:
        why = "its columns or its format do not let rows be added" if appends else "data_save_mode forbids that"
        raise BadInput(f"{url} already holds rows, and {why}.", "Remove it, or choose another name.")
    return True
