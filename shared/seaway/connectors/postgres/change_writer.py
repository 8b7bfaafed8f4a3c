"""One target transaction: the changes between two cursors, and the new cursor."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.ledger import Ledger
from seaway.connectors.protocols import Written
from seaway.errors import TableFault
from seaway.model.progress import Cursor, TableState
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    from seaway.changes.batch import ChangeBatch

_LONGEST_LOCK_WAIT_S = 10


class PostgresChangeWriter:
    def __init__(
        self,
        ledger: Ledger,
        stored: Cursor,
        patience_s: float,
        apply: Callable[[Connection, TableSchema, TableState, ChangeBatch], None],
        settings: str,
    ) -> None:
        self._connection, self._ledger = ledger.connection, ledger
        self._stored, self._patience_s, self._apply = stored, patience_s, apply
        lock_wait_ms = int(1000 * min(patience_s / 2, _LONGEST_LOCK_WAIT_S))
        with ledger.connection.deadline(patience_s):
            ledger.begin(f"SET LOCAL lock_timeout = {lock_wait_ms}; {settings}")

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        connection = self._connection
        with connection.deadline(self._patience_s):
            connection.run("SAVEPOINT one_table")
            try:
                with connection.blaming(table.full_name):
                    self._apply(connection, table, state, changes)
            except TableFault:
                connection.run("ROLLBACK TO one_table; RELEASE one_table")
                raise
            connection.run("RELEASE one_table")

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> Written:
        with self._connection.deadline(self._patience_s):
            self._ledger.save_tables(tables)
            self._ledger.commit(cursor, expected=self._stored)
        return Written(0)
