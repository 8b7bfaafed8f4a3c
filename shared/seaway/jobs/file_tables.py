"""The tables in a file or a folder that `seaway sync` is given, as blocks of the LocalFile source."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from seaway.errors import BadInput, TableFault
from seaway.formats.options import CODEC_EXTENSIONS, is_hidden
from seaway.jobs.patterns import select_tables
from seaway.model.tables import TableSchema

FORMATS = {
    **dict.fromkeys(("csv", "tsv", "txt"), "csv"),
    **dict.fromkeys(("json", "jsonl", "ndjson"), "json"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("xlsx", "xlsm", "xls"), "excel"),
    "orc": "orc",
    "xml": "xml",
}
_PACKINGS = "|".join(("tar.gz", "tar", "tgz", "zip", *CODEC_EXTENSIONS.values()))
_NAME = re.compile(rf"(?is)(?P<stem>.+?)(\.(?P<extension>{'|'.join(FORMATS)}))?(\.(?P<packing>{_PACKINGS}))?")
# How Seaway, SeaTunnel, Spark and Hive name the files of one table.
_PART = re.compile(r"(copy|changes)-[0-9a-f]{8}-|T_\w+|part[-_.]?\d|\d{6}_\d")
_KNOWN = f"Seaway knows {', '.join('.' + extension for extension in FORMATS)}; a job file can name any other's format."

Block = dict[str, Any]


def name_parts(name: str) -> tuple[str, str, str]:
    """The stem, the extension that names a format, and the one that names a codec or an archive."""
    match = _NAME.fullmatch(name)
    return (match["stem"], (match["extension"] or "").lower(), (match["packing"] or "").lower()) if match else ("",) * 3


def file_tables(path: Path, patterns: Sequence[str]) -> list[Block]:
    try:
        blocks = list(_in_folder(path) if path.is_dir() else _in_file(path))
    except OSError as error:
        raise BadInput(f"The source {error.filename or path} cannot be read: {error.strerror}.", "Check it.") from None
    except TableFault as fault:
        raise BadInput(fault.cause, fault.fix) from None
    if not blocks:
        raise BadInput(
            f"The source {path} {'holds no' if path.is_dir() else 'is not a'} file of a known format.", _KNOWN
        )
    tables = [
        TableSchema(id=str(place), namespace=block["schema_name"], name=block["table_name"], columns=())
        for place, block in enumerate(blocks)
    ]
    chosen = select_tables(tables, patterns)
    if twice := [name for name, count in Counter(table.full_name for table in chosen).items() if count > 1]:
        raise BadInput(f"Several files in {path} would be the table {twice[0]}.", "Rename one, or name it alone.")
    if mixed := [blocks[int(table.id)]["path"] for table in chosen if not blocks[int(table.id)]["file_format_type"]]:
        raise BadInput(f"The folder {mixed[0]} holds files of several formats.", "Keep one in each table's folder.")
    return [blocks[int(table.id)] for table in chosen]


def _in_folder(folder: Path) -> Iterator[Block]:
    entries = _entries(folder)
    files = [entry for entry in entries if entry.is_file() and _format(entry)]
    if any(map(_is_partition, entries)) or (files and all(_PART.match(file.name) for file in files)):
        yield from _as_table(folder, "")
        return
    for file in files:
        yield from _in_file(file)
    for inner in filter(Path.is_dir, entries):
        below = _entries(inner)
        if any(_is_partition(entry) or (entry.is_file() and _format(entry)) for entry in below):
            yield from _as_table(inner, "")
        else:
            for table in filter(Path.is_dir, below):
                yield from _as_table(table, unquote(inner.name))


def _in_file(file: Path) -> Iterator[Block]:
    if found := _format(file):
        stem, _, packing = name_parts(file.name)
        block = _block(file, found, "", stem) | {"parse_partition_from_path": False}
        sheets = _sheets(file) if found == "excel" and not packing else []
        for sheet in sheets or [""]:
            yield block | ({"sheet_name": sheet, "table_name": sheet if len(sheets) > 1 else stem} if sheet else {})


def _as_table(folder: Path, schema: str) -> Iterator[Block]:
    files = (file for file in folder.rglob("*") if not is_hidden(str(file.relative_to(folder))) and file.is_file())
    found = {file.name: _format(file) for file in files}
    if formats := set(found.values()) - {""}:
        block = _block(folder, formats.pop() if len(formats) == 1 else "", schema, unquote(folder.name))
        others = "|".join(sorted({re.escape(name) for name, kind in found.items() if not kind}))
        yield block | ({"file_filter_pattern": f"(?s)(?!(?:{others})$)[^/]*"} if others else {})


def _block(path: Path, file_format: str, schema: str, name: str) -> Block:
    return {"path": str(path), "file_format_type": file_format, "schema_name": schema, "table_name": name}


def _format(file: Path) -> str:
    _, extension, packing = name_parts(file.name)
    if extension or packing not in ("zip", "tar", "tar.gz", "tgz"):
        return FORMATS.get(extension, "")
    import tarfile

    try:
        if packing == "zip":
            with zipfile.ZipFile(file) as archive:
                names = archive.namelist()
        else:
            with tarfile.open(file, "r|*") as stream:
                names = [next((e.name for e in stream if e.isfile() and not is_hidden(e.name)), "")]
    except (zipfile.BadZipFile, tarfile.TarError, EOFError):
        raise BadInput(f"{file} cannot be read as an archive.", "Check that it is whole.") from None
    return next(filter(None, (FORMATS.get(name_parts(name)[1]) for name in names if not is_hidden(name))), "")


def _sheets(file: Path) -> list[str]:
    from seaway.formats.readers.excel import sheet_names
    from seaway.formats.request import Input

    return sheet_names(Input(str(file), file.name, lambda: file.open("rb"), file.stat().st_size))


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not is_hidden(entry.name))


def _is_partition(entry: Path) -> bool:
    return "=" in entry.name and entry.is_dir()
