"""What the sink refuses before anything is written."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from seaway.connectors.localfile.writing import named_file, publishing
from seaway.connectors.localfile.writing.layout import CHANGE_COLUMNS, Layout, staging_path
from seaway.disks.listing import is_read_with
from seaway.errors import BadInput
from seaway.formats.options import XML_NAME
from seaway.formats.request import BINARY_COLUMNS


def check_layouts(layouts: Sequence[Layout], origins: Collection[str]) -> None:
    options, writer, disk = layouts[0].options, layouts[0].writer, layouts[0].disk
    if writer.follows and (options.assembles or options.file_format == "binary"):
        raise BadInput(
            "A stream cannot go to a single file or to binary files.", "Give it a folder, and parquet or csv."
        )
    shares_file = bool(options.file_name) and len(layouts) > 1 and "${" not in options.path
    if shares_file and options.file_format != "excel":
        names = ", ".join(layout.table.full_name for layout in layouts[:5])
        raise BadInput(
            f"{options.file_name} can hold one table, not {len(layouts)} ({names}).",
            "Choose one with --tables, or write a folder or an .xlsx file.",
        )
    folders = Counter(layout.folder for layout in layouts)
    if not shares_file and (twice := [folder for folder, count in folders.items() if count > 1]):
        raise BadInput(f"Several tables would go to {twice[0]}.", "Use ${table_full_name} in `path`.")
    for folder in (staging_path(options, writer).parent.parent, *folders):
        disk.check_writable(folder)
    read = [Path(origin.removeprefix(disk.origin)) for origin in origins if origin.startswith(f"{disk.origin}/")]
    for layout in layouts:
        _check_columns(layout)
        _check_apart(layout, read)
        _check_save_modes(layout, [other.table.full_name for other in (layouts if shares_file else [layout])])


def _check_columns(layout: Layout) -> None:
    options, table, keys = layout.options, layout.table, layout.partition_keys
    for key in keys:
        table.column(key)
    if not (names := [column.name for column in layout.columns]):
        raise BadInput(f"The partitions leave no column of {table.full_name}.", "Set is_partition_field_write_in_file.")
    known = {f"${{{part}{place}}}" for part in "kv" for place in range(len(keys))}
    if keys and (unknown := set(re.findall(r"\$\{[^}]*\}", layout.partition_expression)) - known):
        raise BadInput(f"partition_dir_expression has no {min(unknown)}.", f"Use {', '.join(sorted(known))}.")
    if layout.has_changes and (taken := [name for name in names if name in CHANGE_COLUMNS]):
        raise BadInput(
            f"{table.full_name} has a column {taken[0]}, which Seaway adds to each change.",
            "Rename the column, or leave the table out.",
        )
    if options.file_format == "xml" and (odd := [name for name in names if not XML_NAME.fullmatch(name)]):
        raise BadInput(f"XML cannot have a field named {odd[0]!r}.", "Rename the column with FieldMapper.")
    if options.file_format == "binary" and not {(c.name, c.type) for c in BINARY_COLUMNS} <= {
        (c.name, c.type) for c in table.columns
    }:
        raise BadInput(
            "Binary files are written from the columns data, relativePath and partIndex.",
            'Read them with file_format_type = "binary".',
        )
    layout.custom_stem("", "")


def _check_apart(layout: Layout, read: list[Path]) -> None:
    options, disk = layout.options, layout.disk
    target = layout.folder / options.file_name
    overwrites = options.drops_data or options.file_format == "binary"
    for path in read:
        if is_read_with(disk, target, path) or (overwrites and is_read_with(disk, path, target)):
            raise BadInput(
                f"The job would write to {disk.url(target)}, but it reads {disk.url(path)}.", "Write to another folder."
            )


def _check_save_modes(layout: Layout, table_names: list[str]) -> None:
    options, folder = layout.options, layout.folder
    if options.schema_save_mode == "ERROR_WHEN_SCHEMA_NOT_EXIST" and layout.disk.kind(folder) != "folder":
        raise BadInput(f"The folder {layout.url} does not exist.", "Create it, or change schema_save_mode.")
    if options.file_name:
        owner = named_file.owner_of(layout.writer.endpoint, table_names)
        named_file.check_named_file(layout, owner, publishing.stored_cursor(layout) is not None)
    elif options.data_save_mode == "ERROR_WHEN_DATA_EXISTS":
        files = layout.disk.data_files(folder)
        if any(not (layout.is_of_this_job(file) or publishing.is_replaced(layout, file)) for file in files):
            raise BadInput(f"The folder {layout.url} already holds other files.", "Empty it, or choose another one.")
