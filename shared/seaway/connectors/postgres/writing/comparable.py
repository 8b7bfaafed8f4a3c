"""What a comparison needs of a target table: how to read it, how values are stored in it, and how to repair it."""

from collections.abc import Sequence
from typing import Any

from seaway.changes.arrays import Text
from seaway.changes.batch import ChangeBatch
from seaway.connectors.postgres.comparing import PostgresSide
from seaway.connectors.postgres.server import Server
from seaway.connectors.postgres.sink_options import JdbcSinkOptions
from seaway.connectors.postgres.writing import dead_letters
from seaway.connectors.postgres.writing.fitting import Fitter
from seaway.connectors.postgres.writing.ledger import Ledger, ledger_exists
from seaway.connectors.postgres.writing.table_route import TableRoute
from seaway.connectors.postgres.writing.tenancy import find_tenancy
from seaway.connectors.protocols import Writer
from seaway.failpoints import Point, failpoint
from seaway.model.progress import Phase, TableState
from seaway.model.tables import TableSchema
from seaway.rows.text_form import as_text
from seaway.verify.protocols import Comparable

_INEXACT = TableState(generation=0, phase=Phase.LIVE, exact=False)


def comparable(
    route: TableRoute, options: JdbcSinkOptions, server: Server, writer: Writer, given: TableSchema
) -> Comparable:
    with server.borrow() as connection, connection.blaming(route.label(given)):
        target, table = route.describe(connection, given)
        has_ledger = ledger_exists(connection)
        tenancy = find_tenancy(Ledger(connection, writer), given.id) if has_ledger else None
    columns = {own.name: column for own, column in zip(given.carried, table.carried, strict=True)}

    def stored(name: str, values: Any) -> Text:
        return as_text(Fitter(options, table, target).fitted(columns[name], values))

    def apply(changes: ChangeBatch, forgotten: Sequence[int]) -> None:
        with server.borrow() as connection, connection.blaming(route.label(given)):
            (ledger := Ledger(connection, writer)).begin()
            if len(changes):
                route.apply(connection, given, _INEXACT, changes)
            dead_letters.forget(ledger, given.id, forgotten)
            if has_ledger:
                ledger.note_write()
            with failpoint(Point.POSTGRES_REPAIR, writer.job_name):
                connection.run("COMMIT")

    return Comparable(
        side=PostgresSide.of(server, target.oid),
        names={name: column.name for name, column in columns.items()},
        shared=tenancy is None or tenancy.appending,
        created=tenancy is not None and tenancy.created_columns is not None,
        stored=stored,
        apply=apply,
    )
