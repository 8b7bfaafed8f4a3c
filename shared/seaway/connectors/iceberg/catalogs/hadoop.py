"""Iceberg's Hadoop catalog, which PyIceberg lacks: a table is a folder, and its highest `v<n>.metadata.json` counts."""

import gzip
import re
from typing import Any

from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.exceptions import CommitFailedException, NoSuchTableError, TableAlreadyExistsError
from pyiceberg.table import CommitTableResponse, Table
from pyiceberg.table.metadata import TableMetadata, TableMetadataUtil, new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER
from pyiceberg.table.update import update_table_metadata

from seaway.connectors.iceberg.catalogs.file_io import DiskIO
from seaway.errors import Transient

_VERSION = re.compile(r"v(\d+)(\.gz)?\.metadata\.json(\.gz)?")


class HadoopCatalog(NoopCatalog):
    def __init__(self, warehouse: str, io: DiskIO) -> None:
        super().__init__("hadoop")
        self._warehouse, self._io = warehouse.rstrip("/"), io

    def location(self, identifier: tuple[str, ...]) -> str:
        """A name cannot leave its folder, or hold what a reader would take for a part of a URL."""
        names = (re.sub(r"^\.|[/\\%?#:\x00-\x1f]", lambda match: f"_x{ord(match[0]):X}", name) for name in identifier)
        return "/".join([self._warehouse, *names])

    def create_namespace(self, namespace: Any, properties: Any = None) -> None:
        """Its first table makes its folder."""

    def create_table(self, identifier: Any, schema: Any, partition_spec: Any, properties: Any) -> Table:  # type: ignore[override]
        metadata = new_table_metadata(
            schema, partition_spec, UNSORTED_SORT_ORDER, self.location(identifier), properties
        )
        try:
            self._write(identifier, 1, metadata)
        except CommitFailedException:
            raise TableAlreadyExistsError from None
        return self.load_table(identifier)

    def load_table(self, identifier: Any) -> Table:
        if not (versions := self._versions(identifier)):
            raise NoSuchTableError
        disk, path = self._io.locate(location := versions[max(versions)])
        text = gzip.decompress(disk.read(path)) if ".gz" in location[-20:] else disk.read(path)
        return Table(identifier, TableMetadataUtil.parse_raw(text.decode()), location, self._io, self)

    def commit_table(self, table: Table, requirements: Any, updates: Any) -> CommitTableResponse:
        """`table` must be the newest version, so it needs no check of the requirements."""
        metadata = update_table_metadata(table.metadata, updates, metadata_location=table.metadata_location)
        version = _VERSION.fullmatch(table.metadata_location.rpartition("/")[2])
        assert version
        location = self._write(table.name(), int(version[1]) + 1, metadata)
        return CommitTableResponse(metadata=metadata, metadata_location=location)

    def _versions(self, identifier: tuple[str, ...]) -> dict[int, str]:
        disk, path = self._io.locate(folder := f"{self.location(identifier)}/metadata")
        return {
            int(match[1]): f"{folder}/{name}" for name in disk.names_in(path) if (match := _VERSION.fullmatch(name))
        }

    def _write(self, identifier: tuple[str, ...], version: int, metadata: TableMetadata) -> str:
        disk, path = self._io.locate(folder := f"{self.location(identifier)}/metadata")
        name = f"v{version}.metadata.json"
        if max(self._versions(identifier), default=0) != version - 1:
            raise CommitFailedException
        try:
            disk.write(f"{path}/{name}", metadata.model_dump_json(exclude_none=True).encode(), may_replace=False)
        except FileExistsError:
            raise CommitFailedException from None
        # After a long stall, the name may have been free only because that version has been removed since.
        if max(self._versions(identifier)) != version:
            raise Transient(f"Another commit to {'.'.join(identifier)} has overtaken this one.")
        disk.remove(f"{path}/.version-hint.text.crc")  # Hadoop's local file system would find the new text corrupt.
        disk.write(f"{path}/version-hint.text", b"%d" % version)
        return f"{folder}/{name}"
