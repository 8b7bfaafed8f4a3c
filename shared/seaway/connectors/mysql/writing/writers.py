"""One target transaction each: the changes between two cursors, or one split."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from seaway.connectors.mysql.writing import dead_letters
from seaway.connectors.mysql.writing.ledger import Ledger
from seaway.connectors.protocols import DeadLetter, Rows, Written
from seaway.errors import TableFault
from seaway.failpoints import Point
from seaway.model.progress import Cursor, Split, TableState
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    from seaway.changes.batch import ChangeBatch
    from seaway.connectors.mysql.connection import Connection


@contextlib.contextmanager
def _all_or_nothing(connection: Connection) -> Iterator[None]:
    connection.run("SAVEPOINT one_write")
    try:
        yield
    except TableFault:
        connection.run("ROLLBACK TO one_write")
        raise


class MySqlChangeWriter:
    def __init__(
        self,
        ledger: Ledger,
        stored: Cursor,
        patience_s: float,
        apply: Callable[[Connection, TableSchema, TableState, ChangeBatch], None],
    ) -> None:
        self._connection, self._ledger = ledger.connection, ledger
        self._stored, self._patience_s, self._apply = stored, patience_s, apply

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        connection = self._connection
        with connection.deadline(self._patience_s), _all_or_nothing(connection), connection.blaming(table.full_name):
            self._apply(connection, table, state, changes)

    def set_aside(self, table: TableSchema, letters: Sequence[DeadLetter]) -> None:
        with self._connection.deadline(self._patience_s):
            dead_letters.set_aside(self._ledger, table.id, letters)

    def forget(self, table: TableSchema, numbers: Sequence[int]) -> None:
        with self._connection.deadline(self._patience_s):
            dead_letters.forget(self._ledger, table.id, numbers)

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> Written:
        with self._connection.deadline(self._patience_s):
            self._ledger.save_tables(tables)
            self._ledger.commit(Point.MYSQL_CHANGES, cursor, expected=self._stored)
        return Written(0)


class MySqlSplitWriter:
    """Writes nothing if another attempt has loaded the split already."""

    def __init__(
        self,
        ledger: Ledger,
        table: TableSchema,
        state: TableState,
        split: Split,
        load: Callable[[], Callable[[Rows], int]],
    ) -> None:
        self._ledger, self._table, self._split = ledger, table, split
        loaded = ledger.lock_split(table.id, state.load_id, split)
        self._count, self._load = loaded or 0, load() if loaded is None else None

    def write(self, rows: Rows) -> None:
        if self._load:
            with _all_or_nothing(self._ledger.connection):
                self._count += self._load(rows)

    def set_aside(self, letters: Sequence[DeadLetter]) -> None:
        if self._load:
            dead_letters.set_aside(self._ledger, self._table.id, letters)

    def finish(self) -> Written:
        self._ledger.commit_split(self._table.id, self._split, self._count)
        return Written(self._count)
