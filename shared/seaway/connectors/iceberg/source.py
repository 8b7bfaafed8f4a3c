"""The `Iceberg` source. A split names its snapshot, so a copy sees one moment. In a streaming job it is a feed."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from seaway.connectors.feeds import Portion
from seaway.connectors.iceberg.options import IcebergSourceOptions
from seaway.connectors.plain import BatchRows, PlainSnapshot
from seaway.connectors.protocols import Rows, Selection, Snapshot
from seaway.errors import BadInput
from seaway.model.progress import Split
from seaway.model.tables import TableSchema
from seaway.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

    from seaway.connectors.iceberg.catalogs.warehouse import Warehouse
    from seaway.connectors.iceberg.reading import TableReader


class IcebergSource:
    options_model = IcebergSourceOptions
    is_local = False
    idles = True

    def __init__(self, options: IcebergSourceOptions, settings: Settings) -> None:
        self._options, self._settings = options, settings
        self.endpoint, self.poll_interval_s = options.endpoint, options.interval_ms / 1000

    def tables(self) -> list[TableSchema]:
        tables = []
        for place in range(len(self._options.blocks)):
            with self._on(place) as reader:
                tables.append(reader.described(place))
        if len({table.id for table in tables}) < len(tables):
            raise BadInput("table_list names a table twice.", "Name each once.")
        return tables

    def check(self, tables: Sequence[TableSchema], source_id: str | None) -> set[str]:
        for table in tables:
            with self._on(int(table.reading)) as reader:
                reader.check()
        return {f"{self.endpoint} {table.id}" for table in tables}

    def snapshot(self) -> Snapshot:
        def splits(table: TableSchema, whole: bool) -> list[Split]:
            with self._on(int(table.reading)) as reader:
                return reader.splits(whole)

        return PlainSnapshot(splits)

    def read_split(self, table: TableSchema, split: Split, token: str, storage: str, selection: Selection) -> Rows:
        def read() -> Iterator[pa.RecordBatch]:
            with self._on(int(table.reading)) as reader:
                yield from reader.rows(table, split.bounds, selection.columns)

        return BatchRows(read)

    def first_position(self, table: TableSchema, anew: bool) -> str:
        with self._on(int(table.reading)) as reader:
            return reader.first_position(anew).model_dump_json()

    def portion_after(self, table: TableSchema, position: str) -> Portion | None:
        from seaway.connectors.iceberg.reading import Position

        with self._on(int(table.reading)) as reader:
            return reader.portion_after(table, Position.model_validate_json(position))

    @functools.cached_property
    def _warehouse(self) -> Warehouse:
        from seaway.connectors.iceberg.catalogs.warehouse import Warehouse

        return Warehouse(self._options, self._settings)

    @contextlib.contextmanager
    def _on(self, place: int) -> Iterator[TableReader]:
        from seaway.connectors.iceberg.reading import TableReader

        block = self._options.blocks[place]
        with self._warehouse.errors(name := (*self._options.namespace.split("."), block.table)):
            yield TableReader(self._warehouse.load(name), block, self._options.case_sensitive)
