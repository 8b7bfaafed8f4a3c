"""Reads a file of any format: infers its columns, cuts it into ranges, and gives its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import arrow_numbers, text_between
from seaway.errors import TableFault
from seaway.formats import limits, packing
from seaway.formats.options import ReadFormat
from seaway.formats.readers import columnar as columnar_read
from seaway.formats.readers.cells import typed_rows
from seaway.formats.readers.csv import CsvFile
from seaway.formats.readers.headings import places_of
from seaway.formats.readers.inference import infer_columns
from seaway.formats.readers.json import infer_json, json_rows
from seaway.formats.readers.json_documents import JsonFile
from seaway.formats.readers.lines import body_of, text_cells
from seaway.formats.request import BINARY_COLUMNS, Findings, Input, Range, Request
from seaway.model.datatypes import Kind
from seaway.values.columns import constant

_SAMPLED_FILES = 32
_SMALL_FILES, _SMALL_BYTES = 1000, 4 << 20


def infer(files: Sequence[Input], options: ReadFormat) -> Findings:
    """From all of a few small files, else from samples across them."""
    if len(files) > _SAMPLED_FILES and (len(files) > _SMALL_FILES or sum(f.size for f in files) > _SMALL_BYTES):
        files = [files[round(place)] for place in np.linspace(0, len(files) - 1, _SAMPLED_FILES)]
    share = 1 if sum(file.size for file in files) <= _SMALL_BYTES else len(files)
    request, members = Request(options, findings=Findings()), _sampled_members(files, options)
    if options.file_format in ("parquet", "orc"):
        return columnar_read.columnar_findings((member for member, _ in members), request)
    if options.file_format == "json":
        return infer_json(lines for m, place in members for lines in JsonFile(m, request).samples(share * place))
    return _infer_from_cells(members, request, share)


def ranges(file: Input, request: Request) -> list[Range]:
    """Empty for a file that is read whole."""
    options, found = request.options, []
    if packing.is_packed(file.name, options):
        return []
    if options.file_format in ("parquet", "orc") and file.size > limits.SPLIT_BYTES // limits.USUAL_RATIO:
        found = columnar_read.columnar_ranges(file, request)
    elif file.size < limits.SPLIT_BYTES * 1.25:
        return []
    elif options.file_format == "csv":
        found = CsvFile(file, request).body.ranges()
    elif options.file_format == "json":
        found = JsonFile(file, request).ranges()
    elif options.file_format == "text":
        found = body_of(file, request)[0].ranges()
    return found if len(found) > 1 else []


def rows(file: Input, request: Request, part: Range | None = None) -> Iterator[pa.RecordBatch]:
    """A batch has those of the wanted columns that the file has."""
    for member in packing.contents(file, request.options):
        match request.options.file_format:
            case "parquet" | "orc":
                yield from columnar_read.columnar_rows(member, request, part)
            case "json":
                yield from json_rows(member, request, part)
            case "binary":
                yield from _binary_rows(member, request.options)
            case "text":
                yield from typed_rows(text_cells(member, request, part), member.name, request)
            case other:
                unit = "row" if other == "excel" else "line"
                yield from typed_rows(_cell_file(member, request).cells(part), member.name, request, unit)


def _cell_file(file: Input, request: Request) -> Any:
    if request.options.file_format == "excel":
        from seaway.formats.readers.excel import Sheet

        return Sheet(file, request)
    if request.options.file_format == "xml":
        from seaway.formats.readers.xml import XmlFile

        return XmlFile(file, request)
    return CsvFile(file, request)


def _sampled_members(files: Sequence[Input], options: ReadFormat) -> Iterator[tuple[Input, int]]:
    """With each one's place in its archive, so that later ones get smaller samples."""
    for file in files:
        for place, member in enumerate(packing.contents(file, options), 1):
            yield member, place
            if place * len(files) >= _SAMPLED_FILES:
                break


def _infer_from_cells(members: Iterator[tuple[Input, int]], request: Request, share: int) -> Findings:
    samples: dict[str, list[Any]] = {}
    named: set[str] = set()
    typed_in_excel: set[str] = set()
    header: bool | None = None
    for member, place in members:
        opened = _cell_file(member, replace(request, findings=Findings(header=header)))
        heading = getattr(opened, "heading", None)
        if heading and heading.places and header is None:
            header = heading.has_header
        spare = {name for name, at in heading.places.items() if at in heading.spare} if heading else set()
        if heading:
            opened.heading = replace(heading, spare=())
        batches = [dict.fromkeys(heading.places if heading else (), pa.nulls(0, pa.string()))]
        for columns in batches + [cells.columns for cells in opened.samples(share * place)]:
            found = list(columns)
            known = {found[at]: name for name, at in places_of(samples, found).items()}
            for name, texts in columns.items():
                samples.setdefault(known.get(name, name), []).append(texts)
                if name not in spare or texts.null_count < len(texts):
                    named.add(known.get(name, name))
                if name in getattr(opened, "not_all_text", ()):
                    typed_in_excel.add(known.get(name, name))
    findings = infer_columns(
        {n: pa.concat_arrays(texts) for n, texts in samples.items() if n in named}, request.options
    )
    if request.options.file_format == "excel":
        # Digits that someone took care to enter as text are a code.
        numbers = (Kind.INT64, Kind.FLOAT64, Kind.BOOLEAN)
        columns = (
            c.but(type="string") if c.name not in typed_in_excel and c.data_type.kind in numbers else c
            for c in findings.columns
        )
        findings = findings.but(columns=tuple(columns))
    if header is False and request.options.use_header is None:
        note = "The first row looks like data, so the columns are numbered. If not, set csv_use_header_line."
        findings = findings.but(notes=(note, *findings.notes))
    return findings.but(header=header)


def _binary_rows(file: Input, options: ReadFormat) -> Iterator[pa.RecordBatch]:
    chunk = limits.MAX_RECORD_BYTES if options.binary_whole else options.binary_chunk_bytes
    size, index = chunk * max(min(limits.BATCH_BYTES // chunk, 16_384), 1), 0
    with file.open() as stream:
        while (data := stream.read(size)) or not index:
            if index and options.binary_whole:
                raise TableFault(
                    f"{file.name} is larger than {chunk >> 20} MiB, which one row cannot hold.",
                    "Turn binary_complete_file_mode off.",
                )
            parts = text_between(data, np.append(np.arange(0, len(data) or 1, chunk), len(data))).view(pa.binary())
            names, indices = pa.repeat(constant(file.relative), len(parts)), index + np.arange(len(parts))
            yield pa.RecordBatch.from_arrays([parts, names, arrow_numbers(indices)], [c.name for c in BINARY_COLUMNS])
            index += len(parts)
