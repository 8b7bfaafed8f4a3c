"""The `Jdbc` source, for any database with a driver."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from seaway.connectors.jdbc.catalog import Catalog, quoted
from seaway.connectors.jdbc.database import Database, close
from seaway.connectors.jdbc.engine import Read, SqlError
from seaway.connectors.jdbc.reading import cursor, splits
from seaway.connectors.jdbc.reading.lookup import Lookup, version_of
from seaway.connectors.jdbc.reading.reader import Reader
from seaway.connectors.jdbc.source_options import DriverSourceOptions
from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import Condition, Increment, NeedsEngine, Rows, Selection, schema_changed
from seaway.errors import BadInput
from seaway.model.progress import Split
from seaway.model.tables import TableSchema
from seaway.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa


class DriverSource:
    options_model = DriverSourceOptions
    is_local = idles = False

    def __init__(self, options: DriverSourceOptions, settings: Settings) -> None:
        self._options, self._database = options, Database(options, settings, "source")
        self.endpoint = self._database.endpoint

    def tables(self) -> list[TableSchema]:
        database, file = self._database, self._database.location.file
        database.check_driver()
        if database.starts_empty:
            raise BadInput(f"The source database {file} does not exist.", "Correct the path in `url`.")
        with database.connect(
            "The source's tables cannot be listed", "Check `url` and `user`.", BadInput
        ) as connection:
            catalog = Catalog(connection, database.dialect)
            name = (catalog.facts.catalog or (file.stem if file else "")).replace(".", "_")
            return Lookup(catalog, name, self._options.where_condition).tables(self._options.entries())

    def check(self, tables: Sequence[TableSchema], source_id: str | None) -> set[str]:
        """A mark is the database, then `/` and a table's name, or `?` and a query."""
        identity = self._database.identity
        readings = [self._reader(table).reading for table in tables]
        return {f"{identity}?{r.query}" if r.query else f"{identity}/{r.name}" for r in readings}

    def snapshot(self) -> DriverSnapshot:
        return DriverSnapshot(self._database, self._options.split_rows)

    def can_apply(self, table: TableSchema, condition: Condition) -> bool:
        return self._reader(table).can_apply(condition)

    def engine_read(self, table: TableSchema, split: Split, selection: Selection) -> Read:
        reader = self._reader(table)
        quote = reader.reading.quote
        fetched = reader.fetched(selection.columns, [condition.column for condition in selection.conditions])
        named = [f"{expression} AS {quoted(f'C{place}', quote)}" for place, (expression, _) in enumerate(fetched)]
        return Read(
            login=self._database.login(),
            table=table.full_name,
            sql=reader.select(named, split.bounds, *map(reader.condition, selection.conditions)),
            types=tuple(spelling for _, spelling in fetched),
            quote=quote,
            fetch_size=self._options.fetch_size or self._database.dialect.fetch_size,
        )

    def rows_from(self, table: TableSchema, selection: Selection, batches: Iterator[pa.RecordBatch]) -> Rows:
        from seaway.connectors.jdbc.reading.fetched import converted

        return BatchRows(lambda: converted(table, selection.columns, batches))

    def read_split(self, table: TableSchema, split: Split, token: str, storage: str, selection: Selection) -> Rows:
        raise NeedsEngine

    def _reader(self, table: TableSchema) -> Reader:
        return Reader(table, self._database.dialect)


class DriverSnapshot:
    """JDBC cannot share a snapshot, so each split sees a moment of its own.

    Its connection holds no transaction. It stays open so that H2 does not close its file between two splits.
    """

    token = cut = ""

    def __init__(self, database: Database, split_rows: int) -> None:
        self._dialect, self._split_rows = database.dialect, split_rows
        self._connection, self._in_use = database.open(), threading.Lock()

    def storage(self, table: TableSchema) -> str:
        with self._reading(table) as reader:
            columns = Catalog(self._connection, self._dialect).columns(reader.reading.relation)
        if version_of(columns) != table.version:
            raise schema_changed(table, "its columns are not those that the job began with")
        return table.version

    def has_stable_splits(self, table: TableSchema) -> bool:
        return Reader(table, self._dialect).reading.stable

    def splits(self, table: TableSchema, whole: bool) -> list[Split]:
        with self._reading(table) as reader:
            return splits.cut(self._connection, reader, self._split_rows, whole)

    def increment(self, table: TableSchema, whole: bool, since: str | None, upserts: bool) -> Increment | None:
        with self._reading(table) as reader:
            if not reader.reading.cursor_column:
                return None
            within, following = cursor.increment(self._connection, reader, since, upserts)
            return Increment(splits.cut(self._connection, reader, self._split_rows, whole, within), following)

    def close(self) -> None:
        with self._in_use:
            close(self._connection)

    @contextlib.contextmanager
    def _reading(self, table: TableSchema) -> Iterator[Reader]:
        try:
            with self._in_use:
                yield Reader(table, self._dialect)
        except SqlError as error:
            raise error.blaming(f"{table.full_name} cannot be read", "Correct the table or the query.") from None
