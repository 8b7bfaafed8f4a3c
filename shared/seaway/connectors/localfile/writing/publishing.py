"""Decides what a finished copy publishes and removes, and does both when its checkpoint is complete."""

import contextlib
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from seaway.connectors.lakes.staging_folder import move_into_place
from seaway.connectors.localfile.writing import named_file
from seaway.connectors.localfile.writing.layout import Layout
from seaway.disks.base import Disk
from seaway.errors import TableFault
from seaway.failpoints import Point, failpoint
from seaway.model.progress import StagedFile, TableState

_REMOVALS = ""  # Stands for the published name of a list of files to remove.


def stored_cursor(layout: Layout) -> str | None:
    options = layout.options
    replaces = options.drops_data or (options.replace_own_files and options.data_save_mode != "APPEND_DATA")
    if replaces or layout.writer.follows or not layout.disk.kind(layout.folder / options.file_name):
        return None
    return layout.disk.read(layout.cursor_file).decode() if layout.disk.kind(layout.cursor_file) else None


def is_replaced(layout: Layout, file: Path) -> bool:
    """A stream's files are never replaced unasked: the source no longer has their history."""
    options = layout.options
    is_own = options.replace_own_files and not layout.writer.follows and file.name.startswith(layout.prefix)
    return (options.drops_data or is_own) and not layout.is_of_this_job(file)


def may_have_published(layout: Layout) -> bool:
    """Judged by the table's folder alone, since a job's receipt is gone once it has ended."""
    options = layout.options
    if options.file_format == "binary":  # These keep their names, so a second copy replaces the first.
        return False
    if options.file_name:
        return layout.disk.kind(layout.folder / options.file_name) is not None
    names_job = not options.name_expression or options.unique_names or "${transactionId}" in options.name_expression
    return any(not names_job or layout.is_of_this_job(file) for file in layout.disk.data_files(layout.folder))


def finished(layout: Layout, state: TableState, staged: Sequence[StagedFile]) -> list[StagedFile]:
    options, writer = layout.options, layout.writer
    cursor = state.horizon if not writer.follows else ""
    goes_on = stored_cursor(layout) is not None
    files = sorted(staged, key=lambda file: Path(file.staged).name.partition("-")[2])
    files = _marker_files(layout, state, wants_file=not files and not goes_on) + files
    if options.file_name and writer.table_count > 1 and "${" not in options.path:
        from seaway.connectors.localfile.writing.assembling import as_sheet

        return as_sheet(layout, files)
    owner = named_file.owner_of(writer.endpoint, [layout.table.full_name])
    appends = bool(options.file_name) and named_file.check_named_file(layout, owner, goes_on)
    removed = [] if goes_on or appends or (writer.follows and state.generation > 1) else _removed(layout)
    if options.assembles and files:
        from seaway.connectors.localfile.writing.assembling import assemble

        files = assemble(layout, files, appends)
    if options.file_name and files:
        mark = named_file.mark(layout.disk, Path(files[0].staged), owner, named_file.shape_of(layout))
        files.append(_small_file(layout, named_file.mark_path(Path(files[0].published)), mark))
    elif options.file_format == "binary":
        _check_distinct(files)
    elif options.name_expression:
        files = _with_free_names(layout.disk, files, set(removed), options.extension, not options.single_file)
    if cursor:
        files.append(_small_file(layout, layout.cursor_file, cursor.encode()))
    if removed := sorted(set(removed) - {file.published for file in files}):
        files.append(_small_file(layout, _REMOVALS, json.dumps([str(layout.folder), removed]).encode()))
    if files:
        layout.disk.sync(Path(files[-1].staged).parent)
    return files


def publish(disk: Disk, files: Sequence[StagedFile]) -> None:
    """New files come first, so that no row is ever missing."""
    for file in files:
        if file.published != _REMOVALS:
            with failpoint(Point.FILES_PUBLISH, file.published):
                move_into_place(disk, file.staged, file.published)
    for folder in {Path(file.published).parent for file in files if file.published != _REMOVALS}:
        disk.sync(folder)
    for file in files:
        if file.published == _REMOVALS and disk.kind(file.staged):
            _remove(disk, *json.loads(disk.read(file.staged)))
            disk.remove(file.staged)


def _marker_files(layout: Layout, state: TableState, wants_file: bool) -> list[StagedFile]:
    truncates = layout.has_changes and state.generation > 1
    if not (truncates or (wants_file and layout.options.create_empty_file)) or layout.options.file_format == "binary":
        return []
    from seaway.connectors.localfile.writing.file_rows import FileRows
    from seaway.connectors.localfile.writing.staging import Staging

    rows = FileRows(layout, state.generation)
    with Staging(layout, f"{state.generation:04}-{0:032}") as staging:
        if truncates:  # Tells a reader to forget the earlier generation, even if the table is empty now.
            staging.add(rows.truncation())
        else:
            staging.add_empty_file(rows.nothing())
        return staging.close()


def _removed(layout: Layout) -> list[str]:
    """With the cursors of those rows, which would no longer be true."""
    options, folder = layout.options, layout.folder
    if not (options.drops_data or options.replace_own_files):
        return []
    if options.file_name:
        files = [file for file in [folder / options.file_name] if layout.disk.kind(file)]
    else:
        files = [file for file in layout.disk.data_files(folder) if is_replaced(layout, file)]
    cursors = layout.cursors_prefix if options.drops_data else layout.cursor_file.name.rpartition("-")[0]
    files += [folder / name for name in layout.disk.names_in(folder) if name.startswith(cursors)]
    return list(map(str, files))


def _with_free_names(
    disk: Disk, files: list[StagedFile], removed: set[str], extension: str, numbered: bool
) -> list[StagedFile]:
    """A name that is taken gets the next free number."""
    named: dict[str, StagedFile] = {}
    numbers: dict[str, Iterator[int]] = {}
    for file in files:
        stem = file.published.removesuffix(extension)
        stem = re.sub(r"_\d+$", "", stem) if numbered else stem
        others = (f"{stem}_{number}{extension}" for number in numbers.setdefault(stem, itertools.count()))
        names = itertools.chain([file.published], others)
        name = next(n for n in names if n not in named and (n in removed or not disk.kind(n)))
        named[name] = file.but(published=name)
    return list(named.values())


def _check_distinct(files: list[StagedFile]) -> None:
    if twice := [name for name, count in Counter(file.published for file in files).items() if count > 1]:
        raise TableFault(f"Two files would both be {twice[0]}.", "Copy them to different folders.")


def _small_file(layout: Layout, published: Path | str, contents: bytes) -> StagedFile:
    file = layout.staged(published)
    layout.disk.write(file.staged, contents)
    return file


def _remove(disk: Disk, root: str, files: list[str]) -> None:
    for file in files:
        with failpoint(Point.FILES_REMOVE, file):
            disk.remove(file)
    for folder in sorted({Path(file).parent for file in files}, reverse=True):
        with contextlib.suppress(OSError):  # It is gone already, or holds other files.
            disk.sync(folder)
            while folder != Path(root):
                disk.remove_empty(folder)
                folder = folder.parent
