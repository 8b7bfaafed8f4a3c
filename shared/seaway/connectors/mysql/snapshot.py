"""What is planned for a copy. Sessions cannot share a snapshot, so each split is read at a moment of its own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from seaway.connectors.mysql import catalog, cuts, queries, splits
from seaway.connectors.mysql.binlog.positions import cut_at
from seaway.connectors.mysql.reading import reading_of
from seaway.connectors.mysql.server import Server
from seaway.connectors.protocols import schema_changed
from seaway.model.progress import Split
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection


class MySqlSnapshot:
    """It holds no connection, transaction or lock."""

    token = ""

    def __init__(self, server: Server, split_rows: int | None, follows: bool) -> None:
        self._server, self._split_rows, self._follows = server, split_rows, follows
        self.cut = ""
        if follows:
            with server.borrow() as connection:
                self.cut = cut_at(cuts.visible_position(connection))

    def storage(self, table: TableSchema) -> str:
        """A table that is the same before the cut and after it has that schema at the cut."""
        with self._server.borrow() as connection:
            check_unchanged(connection, table)
        return ""

    def has_stable_splits(self, table: TableSchema) -> bool:
        return splits.has_key_ranges(table) and not reading_of(table).query

    def splits(self, table: TableSchema, whole: bool) -> list[Split]:
        if whole or not self.has_stable_splits(table):
            return [splits.whole_split(table, exact=self._follows)]
        with self._server.borrow() as connection, queries.blaming(connection, table):
            return splits.key_ranges(connection, table, self._split_rows)

    def close(self) -> None:
        pass


def check_unchanged(connection: Connection, table: TableSchema) -> None:
    if query := reading_of(table).query:
        with queries.blaming(connection, table):
            now = queries.result_columns(connection, query)
        how = None if queries.shape(now) == table.version else "its columns changed"
    else:
        how = _how_changed(table, next(iter(catalog.describe(connection, [table])), None))
    if how:
        raise schema_changed(table, how)


def _how_changed(before: TableSchema, now: TableSchema | None) -> str | None:
    """Why rows can no longer be read as `before` says, if so."""
    if now is None:
        return "it was dropped"
    if now.version == before.version:
        return None
    old, new = ({(c.name, c.native_type, c.collation, c.nullable) for c in t.columns} for t in (before, now))
    changed = sorted({column[0] for column in old ^ new})
    return f"its columns changed ({', '.join(changed)})" if changed else "its key or the order of its columns changed"
