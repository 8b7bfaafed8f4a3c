"""Cuts a table's files into splits."""

import json

from seaway.connectors.localfile.reading.describing import request_for
from seaway.connectors.localfile.reading.listing import files_of
from seaway.connectors.localfile.source_options import LocalFileSourceOptions
from seaway.disks.base import Listed
from seaway.disks.errors import reading_errors
from seaway.disks.listing import as_input
from seaway.formats import limits
from seaway.formats.options import archive_named_by, codec_named_by
from seaway.model.base import digest
from seaway.model.progress import Split
from seaway.model.tables import TableSchema
from seaway.settings import Settings


class FilesSnapshot:
    """The files as they were when first asked for."""

    token = cut = ""

    def __init__(self, options: LocalFileSourceOptions, settings: Settings) -> None:
        self._options, self._settings = options, settings
        self._files: dict[str, list[Listed]] = {}

    def storage(self, table: TableSchema) -> str:
        return digest(table.version, self._listed(table))

    def has_stable_splits(self, table: TableSchema) -> bool:
        return True

    def splits(self, table: TableSchema, whole: bool) -> list[Split]:
        block, request = request_for(self._options, table, ())
        found: list[tuple[str, int]] = []
        for file in self._listed(table):
            parts = []
            if not whole and file.size > limits.SPLIT_BYTES // limits.USUAL_RATIO:
                from seaway.formats.reading import ranges

                with reading_errors(disk := block.disk(self._settings)):
                    parts = ranges(as_input(disk, file, block.path), request)
            is_packed = (
                block.file_format in ("parquet", "orc", "excel")
                or codec_named_by(file.path)
                or archive_named_by(file.path)
            )
            found += [(json.dumps([*file, *part]), part.size) for part in parts] or [
                (file.path, file.size * (limits.USUAL_RATIO if is_packed else 1))
            ]
        return [Split(number=n, bounds=bounds, estimated_bytes=size) for n, (bounds, size) in enumerate(found)]

    def close(self) -> None:
        return

    def _listed(self, table: TableSchema) -> list[Listed]:
        if table.id not in self._files:
            block = request_for(self._options, table, ())[0]
            self._files[table.id] = files_of(block.disk(self._settings), block)
        return self._files[table.id]
