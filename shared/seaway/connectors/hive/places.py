"""Where the sink keeps its own files in a table's folder, and where a staged one goes."""

import json
from typing import NamedTuple

from seaway.connectors.hive.tables import HiveTable
from seaway.connectors.lakes.staging_folder import STAGING_FOLDER
from seaway.connectors.protocols import Writer
from seaway.model.base import digest
from seaway.model.progress import StagedFile


class Destination(NamedTuple):
    table: str
    partition: str | None
    url: str

    @classmethod
    def read(cls, file: StagedFile) -> "Destination":
        return cls(*json.loads(file.published))

    def of(self, staged: str) -> StagedFile:
        return StagedFile(staged=staged, published=json.dumps(self))


def staging_url(table: HiveTable, writer: Writer) -> str:
    return f"{table.storage.location}/{STAGING_FOLDER}/{writer.pipeline}"


def cursor_url(table: HiveTable, writer: Writer) -> str:
    """It outlasts the pipeline."""
    return f"{table.storage.location}/{STAGING_FOLDER}/cursor-{digest(writer.job_name, writer.endpoint)}"
