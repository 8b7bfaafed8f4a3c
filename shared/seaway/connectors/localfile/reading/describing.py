"""Finds a block's table, and keeps in it what a task needs to read its files."""

import json
from collections.abc import Sequence

from seaway.connectors.localfile.reading.listing import files_of
from seaway.connectors.localfile.source_options import FileTable, LocalFileSourceOptions
from seaway.disks.base import Disk
from seaway.disks.errors import reading_errors
from seaway.disks.listing import as_input
from seaway.errors import BadInput
from seaway.formats import partitions
from seaway.formats.request import BINARY_COLUMNS, Findings, Request
from seaway.jobs.schema_block import SchemaBlock
from seaway.model.base import Record, digest
from seaway.model.tables import Column, TableSchema


class _Reading(Record):
    place: int  # Of the table's block.
    stored: tuple[tuple[str, str], ...]  # The name and type of each column in the files.
    partitions: tuple[str, ...]
    findings: Findings | None


def described(disk: Disk, place: int, block: FileTable, output: str) -> TableSchema:
    """`output` names a table whose block does not."""
    schema = block.block or SchemaBlock.model_validate({})
    declared = bool(schema.fields or schema.columns) and block.file_format != "binary"
    # A key can be checked only once the columns are known.
    table = (schema if declared else schema.model_copy(update={"primary_key": None})).table(output)
    findings = None if declared else _infer(disk, block)
    stored = findings.columns if findings else table.columns
    if not declared and schema.primary_key:
        key = schema.primary_key
        table = table.but(key=key.columns, primary_key=key.columns, primary_key_name=key.name)
    keys = _partition_keys(disk, block)
    names = {column.name for column in stored}
    table = table.but(columns=(*stored, *(Column(name=key) for key in keys if key not in names)))
    for name in table.key:
        table.column(name)
    if block.read_columns:
        table = _only(table, [*block.read_columns, *(key for key in keys if key not in names)])
    if block.table_name:
        path = {"database": "", "namespace": block.schema_name, "name": block.table_name}
        table = table.but(id=json.dumps([block.schema_name, block.table_name]), **path)
    reading = _Reading(
        place=place,
        stored=tuple((column.name, column.type) for column in stored),
        partitions=keys,
        findings=findings and findings.but(columns=()),
    )
    version = digest([(column.name, column.type) for column in table.columns], table.key)
    return table.but(version=version, reading=reading.model_dump_json())


def request_for(options: LocalFileSourceOptions, table: TableSchema, names: Sequence[str]) -> tuple[FileTable, Request]:
    reading = _Reading.model_validate_json(table.reading)
    block, stored = options.tables[reading.place], tuple(Column(name=n, type=t) for n, t in reading.stored)
    return block, Request(
        block,
        stored,
        tuple(column for column in stored if column.name in names),
        reading.findings,
        frozenset(reading.partitions),
        needs_a_value=bool(table.key) or not all(column.nullable for column in table.columns),
    )


def _partition_keys(disk: Disk, block: FileTable) -> tuple[str, ...]:
    if not block.partitions or block.file_format == "binary":
        return ()
    with reading_errors(disk):
        is_folder = disk.kind(block.path) == "folder"
    paths = [file.path for file in files_of(disk, block)] if is_folder else [block.path]
    return tuple(dict.fromkeys(key for path in paths for key in partitions.values_in(path)))


def _infer(disk: Disk, block: FileTable) -> Findings:
    if block.file_format in ("binary", "text"):
        return Findings(columns=BINARY_COLUMNS if block.file_format == "binary" else (Column(name="content"),))
    from seaway.formats.reading import infer

    with reading_errors(disk):
        findings = infer([as_input(disk, file, block.path) for file in files_of(disk, block)], block)
    if not findings.columns:
        raise BadInput(
            f"{disk.url(block.path)} holds no {block.file_format} records from which columns could be inferred.",
            "Check the path, the format and any filter, or give a schema.",
        )
    return findings


def _only(table: TableSchema, names: list[str]) -> TableSchema:
    key = table.key if set(table.key) <= set(names) else ()
    return table.but(
        columns=tuple(map(table.column, dict.fromkeys(names))),
        key=key,
        primary_key=key,
        constraints=tuple(constraint for constraint in table.constraints if set(constraint.columns) <= set(names)),
    )
