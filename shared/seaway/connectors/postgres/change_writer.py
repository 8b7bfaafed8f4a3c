"""One target transaction: the changes between two cursors, and the new cursor."""

from collections.abc import Callable, Mapping

from seaway.changes.batch import ChangeBatch
from seaway.connectors.postgres.apply import TableApplier
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.ledger import Ledger
from seaway.connectors.postgres.target import Target
from seaway.connectors.protocols import Writer, Written
from seaway.errors import TableFault
from seaway.model.progress import Cursor, TableState
from seaway.model.tables import TableSchema

_LONGEST_LOCK_WAIT_S = 10


class PostgresChangeWriter:
    def __init__(
        self,
        connection: Connection,
        writer: Writer,
        stored: Cursor,
        patience_s: float,
        target_of: Callable[[Connection, TableSchema], Target],
    ) -> None:
        self._connection, self._ledger = connection, Ledger(connection, writer)
        self._stored, self._patience_s, self._target_of = stored, patience_s, target_of
        lock_wait_ms = int(1000 * min(patience_s / 2, _LONGEST_LOCK_WAIT_S))
        with connection.deadline(patience_s):
            self._ledger.begin(f"SET LOCAL lock_timeout = {lock_wait_ms}")

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        connection = self._connection
        with connection.deadline(self._patience_s):
            connection.run("SAVEPOINT one_table")
            try:
                with connection.blaming(table.full_name):
                    TableApplier(connection, table, self._target_of(connection, table)).apply(changes, state.exact)
            except TableFault:
                connection.run("ROLLBACK TO one_table; RELEASE one_table")
                raise
            connection.run("RELEASE one_table")

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> Written:
        with self._connection.deadline(self._patience_s):
            self._ledger.save_tables(tables)
            self._ledger.commit(cursor, expected=self._stored)
        return Written(0)
