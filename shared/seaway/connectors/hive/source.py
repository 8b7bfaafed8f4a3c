"""The `Hive` source. Its tables come with their partitions, so the catalog's cache holds both."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from seaway.connectors.hive.options import HiveBlock, HiveSourceOptions, split_name
from seaway.connectors.hive.tables import HiveTable, Storage
from seaway.connectors.plain import BatchRows, PlainSnapshot
from seaway.connectors.protocols import CatalogVersion, Rows, Selection, Snapshot
from seaway.errors import BadInput
from seaway.model.base import digest
from seaway.model.progress import Split
from seaway.model.tables import TableSchema
from seaway.settings import Settings

if TYPE_CHECKING:
    from seaway.connectors.hive.metastore import Metastore
    from seaway.connectors.hive.reading import TableFiles


class HiveSource:
    options_model = HiveSourceOptions
    is_local = idles = False
    catalogued = True

    def __init__(self, options: HiveSourceOptions, settings: Settings) -> None:
        self._access, self._settings = options.access, settings
        self._blocks = {".".join(split_name(block.table_name)): block for block in options.blocks}
        if len(self._blocks) < len(options.blocks):
            raise BadInput("tables_configs names a table twice.", "Name each once.")
        # A metastore may be huge, so an endpoint is only the tables that a job names.
        self.endpoint, self.credentials = f"{self._access.uri}/{','.join(sorted(self._blocks))}", self._access.user

    def tables(self) -> list[TableSchema]:
        return self.select(self.discover())

    def discover(self) -> list[TableSchema]:
        return [_schema_of(self._metastore().table(name)) for name in sorted(self._blocks)]

    def versioned(self) -> tuple[list[TableSchema], CatalogVersion | None]:
        version = self.catalog_version(CatalogVersion(""))
        return self.discover(), version

    def catalog_version(self, last: CatalogVersion) -> CatalogVersion | None:
        return CatalogVersion(str(event)) if (event := self._metastore().last_event()) else None

    def select(self, tables: Sequence[TableSchema]) -> list[TableSchema]:
        found = {table.id: table for table in tables}
        return [_chosen(found[name], block) for name, block in self._blocks.items()]

    def check(self, tables: Sequence[TableSchema], source_id: str | None) -> set[str]:
        for table in tables:
            self._files(table).check()
        return {f"{self._access.uri}/{table.id}" for table in tables}

    def snapshot(self) -> Snapshot:
        return PlainSnapshot(lambda table, whole: self._files(table).splits(whole))

    def read_split(self, table: TableSchema, split: Split, token: str, storage: str, selection: Selection) -> Rows:
        return BatchRows(lambda: self._files(table).rows(split.bounds, selection.columns))

    def _metastore(self) -> Metastore:
        from seaway.connectors.hive.metastore import Metastore

        return Metastore(self._access)

    def _files(self, table: TableSchema) -> TableFiles:
        from seaway.connectors.hive.reading import TableFiles

        return TableFiles(_unpacked(table), self._access, self._settings)


def _schema_of(table: HiveTable) -> TableSchema:
    (database, name), columns = split_name(table.name), (*table.columns, *table.keys)
    reading = base64.b85encode(zlib.compress(table.model_dump_json().encode())).decode()
    version = digest([(column.name, column.type) for column in columns])
    return TableSchema(id=table.name, database=database, name=name, columns=columns, version=version, reading=reading)


def _unpacked(table: TableSchema) -> HiveTable:
    return HiveTable.model_validate_json(zlib.decompress(base64.b85decode(table.reading)))


def _chosen(table: TableSchema, block: HiveBlock) -> TableSchema:
    if block.partitions:
        found, kept = _unpacked(table), dict[str, Storage | None]()
        for wanted in block.partitions:
            parts = set(wanted.strip("/ ").split("/"))
            if not (matching := {name: own for name, own in found.partitions.items() if parts <= set(name.split("/"))}):
                raise BadInput(f"{table.id} has no partition {wanted[:200]}.", "Write partitions as in dt=1/h=2.")
            kept |= matching
        table = _schema_of(found.but(partitions=kept))
    return table.but(columns=tuple(table.column(name.lower()) for name in block.columns) or table.columns)
