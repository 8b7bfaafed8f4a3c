"""Puts the parts that splits have staged together, into one file or one workbook."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from seaway.connectors.localfile.sink_options import LocalFileSinkOptions
from seaway.connectors.localfile.writing.layout import Layout, staging_path
from seaway.connectors.localfile.writing.named_file import mark, mark_path, owner_of
from seaway.connectors.protocols import Writer
from seaway.disks.base import Disk
from seaway.disks.listing import as_input
from seaway.failpoints import Point, failpoint
from seaway.formats.options import LINE_FORMATS, ReadFormat
from seaway.formats.request import Request
from seaway.formats.writing import open_writer
from seaway.model.progress import StagedFile

_SHEETS = "sheets"


def assemble(layout: Layout, parts: Sequence[StagedFile], appends: bool) -> list[StagedFile]:
    """One file for each folder. The parts stay, since this may be asked again."""
    folders: dict[Path, list[StagedFile]] = defaultdict(list)
    for part in parts:
        folders[Path(part.published).parent].append(part)
    options, files = layout.options.model_copy(update={"sheet_name": layout.sheet_name}), []
    disk = layout.disk
    for found in folders.values():
        files.append(file := layout.staged(found[0].published))
        schema, continues = _schema(disk, found[0].staged), appends and options.file_format in LINE_FORMATS
        with disk.create(file.staged) as stream:
            if continues:
                with disk.open(file.published) as earlier:
                    shutil.copyfileobj(earlier, stream)
            writer = open_writer(stream, schema, options, continues)
            try:
                for batch in _earlier_rows(layout, file.published, schema) if appends and not continues else ():
                    writer.write(batch)
                for batch in _batches(disk, (part.staged for part in found)):
                    writer.write(batch)
            finally:
                writer.close()
    return files


def as_sheet(layout: Layout, parts: Sequence[StagedFile]) -> list[StagedFile]:
    """Tables finish one by one, so their rows wait in the staging folder until the workbook can be written."""
    from seaway.formats.excel_write import check_fits

    rows = 0
    for batch in _batches(layout.disk, (part.staged for part in parts)):
        check_fits(batch, rows, layout.options)
        rows += batch.num_rows
    folder = staging_path(layout.options, layout.writer) / _SHEETS
    moved = [part.but(published=str(folder / f"{layout.table.id}-{n}.arrow")) for n, part in enumerate(parts)]
    sheet = layout.staged(folder / f"{layout.table.id}.json")
    entry = [layout.table.full_name, layout.sheet_name, [part.published for part in moved]]
    layout.disk.write(sheet.staged, json.dumps(entry).encode())
    return [*moved, sheet]


def publish_workbook(disk: Disk, options: LocalFileSinkOptions, writer: Writer) -> None:
    """Does nothing until every table has its sheet."""
    from seaway.formats.excel_write import Workbook

    staging = staging_path(options, writer)
    folder = staging / _SHEETS
    sheets = sorted(json.loads(disk.read(folder / name)) for name in disk.names_in(folder) if name.endswith(".json"))
    if len(sheets) < writer.table_count:
        return
    draft, final = staging / f"{writer.epoch}-workbook.staged", Path(options.path, options.file_name)
    with disk.create(draft) as stream:
        workbook = Workbook(stream, options)
        for _, name, parts in sheets:
            if parts:
                workbook.add_sheet(name, _schema(disk, parts[0]).names)
            for batch in _batches(disk, parts):
                workbook.write(batch)
        workbook.close()
    with failpoint(Point.FILES_WORKBOOK, writer.job_name):
        disk.rename(draft, final)
    owner = owner_of(writer.endpoint, (name for name, _, _ in sheets))
    disk.write(mark_path(final), mark(disk, final, owner, ""))


def _schema(disk: Disk, part: str) -> pa.Schema:
    with disk.open(part) as stream:
        return pa.ipc.open_stream(cast(Any, stream)).schema


def _batches(disk: Disk, parts: Iterable[str]) -> Iterator[pa.RecordBatch]:
    for part in parts:
        with disk.open(part) as stream:
            yield from pa.ipc.open_stream(cast(Any, stream))


def _earlier_rows(layout: Layout, path: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    from seaway.formats import reading
    from seaway.rows.arrow_types import table_from_arrow

    columns = table_from_arrow("earlier", schema).columns
    options = ReadFormat.model_validate({"file_format_type": layout.options.file_format})
    return reading.rows(as_input(layout.disk, layout.disk.status(path), path), Request(options, columns, columns))
