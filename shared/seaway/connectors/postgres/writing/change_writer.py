"""One target transaction: the changes between two cursors, and the new cursor."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from seaway.connectors.postgres.writing import dead_letters
from seaway.connectors.postgres.writing.attempts import all_or_nothing
from seaway.connectors.postgres.writing.ledger import Ledger
from seaway.connectors.protocols import DeadLetter, FewChanges, Written
from seaway.errors import TableFault
from seaway.failpoints import Point
from seaway.model.progress import Cursor, TableState
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    from seaway.changes.batch import ChangeBatch
    from seaway.connectors.postgres.writing.statement_route import StatementRoute
    from seaway.connectors.postgres.writing.table_route import TableRoute

_LONGEST_LOCK_WAIT_S = 10


class PostgresChangeWriter:
    def __init__(
        self,
        ledger: Ledger,
        stored: Cursor,
        patience_s: float,
        route: TableRoute | StatementRoute,
        settings: str,
    ) -> None:
        self._connection, self._ledger = ledger.connection, ledger
        self._stored, self._patience_s, self._route = stored, patience_s, route
        self._replaced: Counter[str] = Counter()
        self._output: list[str] = []
        lock_wait_ms = int(1000 * min(patience_s / 2, _LONGEST_LOCK_WAIT_S))
        self._opening = ledger.opening(f"SET LOCAL lock_timeout = {lock_wait_ms}; {settings}")
        self._has_begun = False

    def write_together(self, writes: Sequence[FewChanges]) -> bool:
        """The first write shares its round trip with BEGIN, and needs no savepoint."""
        connection = self._connection
        try:
            with connection.deadline(self._patience_s), connection.blaming("One of the tables"):
                if (statements := self._route.statements(connection, writes)) is None:
                    return False
                if self._has_begun:
                    with all_or_nothing(connection):
                        connection.run(b"; ".join(statements))
                else:
                    self._begin_with(b"; ".join(statements))
        except TableFault:
            return False
        return True

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        with self._transaction(), self._connection.blaming(table.full_name):
            written = self._route.apply(self._connection, table, state, changes)
        self._replaced.update(written.replaced)
        self._output += written.output

    def set_aside(self, table: TableSchema, letters: Sequence[DeadLetter]) -> None:
        with self._transaction():
            dead_letters.store(self._ledger, table.id, self._route.label(table), letters)

    def forget(self, table: TableSchema, numbers: Sequence[int]) -> None:
        with self._transaction():
            dead_letters.forget(self._ledger, table.id, numbers)

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> Written:
        with self._transaction():
            self._ledger.save_tables(tables)
            self._ledger.commit(Point.POSTGRES_CHANGES, cursor, expected=self._stored)
        return Written(0, output=self._output, replaced=dict(self._replaced))

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._connection.deadline(self._patience_s):
            if not self._has_begun:
                self._begin_with(b"")
            yield

    def _begin_with(self, statements: bytes) -> None:
        try:
            self._connection.run(self._opening.encode() + statements)
        except TableFault:
            self._connection.run("ROLLBACK")
            raise
        self._has_begun = True
