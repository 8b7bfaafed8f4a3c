"""Tells whether a description of all of a database's tables still holds."""

import contextlib

from seaway.connectors.postgres import catalog, catalog_queries
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.details import Evidence
from seaway.connectors.protocols import CatalogVersion
from seaway.errors import NeedsOperator
from seaway.model.base import digest
from seaway.model.tables import TableSchema

_PROBE_TIMEOUT_S = 30
# A standby's snapshot does not list open transactions, so one may end without changing it.
_SNAPSHOT = "SELECT CASE WHEN NOT pg_is_in_recovery() THEN pg_current_snapshot()::text END"


def probe(connection: Connection, last: CatalogVersion) -> CatalogVersion | None:
    with connection.deadline(_PROBE_TIMEOUT_S), contextlib.suppress(NeedsOperator):
        return _version(connection, last)
    return None


def describe(connection: Connection) -> tuple[list[TableSchema], CatalogVersion | None]:
    """Under one snapshot: a table that came and went between two would be kept under a version that lacks it."""
    connection.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    try:
        version, tables = _version(connection), catalog.describe(connection)
    except NeedsOperator:  # Something was dropped meanwhile, or the user may not read all that the version needs.
        connection.run("ROLLBACK")
        return catalog.describe(connection), None
    connection.run("COMMIT")
    is_whole = not any(Evidence.of(table.details).lacks_indexes for table in tables)
    return tables, version if is_whole else None


def _version(connection: Connection, last: CatalogVersion | None = None) -> CatalogVersion:
    snapshot, mark = connection.value(_SNAPSHOT), catalog.database_mark(connection)
    hint = f"{mark} {snapshot}" if snapshot else ""
    if last and hint and hint == last.hint:  # No transaction has ended since.
        return last
    rest = connection.row(catalog_queries.VERSION_OF_THE_REST)
    return CatalogVersion(digest(mark, catalog.version(connection), *rest), hint)
