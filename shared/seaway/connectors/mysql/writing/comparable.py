"""A target table, as `seaway verify` needs it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from seaway.changes.arrays import Text
from seaway.changes.batch import ChangeBatch
from seaway.connectors.mysql.comparing import MySqlSide
from seaway.connectors.mysql.server import Server
from seaway.connectors.mysql.writing import dead_letters, tenancy
from seaway.connectors.mysql.writing.apply import INEXACT, TableApplier
from seaway.connectors.mysql.writing.fitting import fitted_rows
from seaway.connectors.mysql.writing.housing import Housing
from seaway.connectors.mysql.writing.ledger import Ledger
from seaway.connectors.mysql.writing.row_writer import RowWriter
from seaway.failpoints import Point, failpoint
from seaway.model.tables import TableSchema
from seaway.verify.protocols import Comparable


def comparable(
    server: Server, housing: Housing, given: TableSchema, session: Callable[[], AbstractContextManager[Ledger]]
) -> Comparable:
    with session() as ledger:
        target, table = housing.describe(ledger.connection, given)
        held = tenancy.find_tenancy(ledger, given.id) if ledger.exists() else None
        name = target.name.compared(ledger.connection)
    names = {old.name: new.name for old, new in zip(given.carried, table.carried, strict=True)}

    def stored(column: str, values: Any) -> Text:
        return fitted_rows({names[column]: values}, table, target, {})[names[column]]

    def apply(changes: ChangeBatch, forgotten: Sequence[int]) -> None:
        with session() as ledger:
            ledger.begin()
            TableApplier(RowWriter(ledger.connection, table, target), INEXACT).apply(given, changes)
            dead_letters.forget(ledger, given.id, forgotten)
            with failpoint(Point.MYSQL_REPAIR, ledger.writer.job_name):
                ledger.connection.run("COMMIT")

    return Comparable(
        side=MySqlSide.of(server, name.database, name.name),
        names=names,
        shared=held is None or held.appending,
        created=held is not None and held.created_columns is not None,
        stored=stored,
        apply=apply,
    )
