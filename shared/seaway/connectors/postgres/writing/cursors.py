"""How far each job has read by its cursor column. Kept beside the rows, and forgotten with them."""

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.writing.ledger import Ledger
from seaway.model.tables import TableSchema

NO_TABLE = 0  # In place of an oid, for rows that go to a statement.


def stored_cursor(ledger: Ledger, table: TableSchema, target_oid: int) -> str | None:
    found: str | None = ledger.connection.value(
        "SELECT cursor FROM _seaway.cursors"
        f" WHERE (target, job, writer, table_id) = ({_key(ledger, table, target_oid)})"
    )
    return found


def store_cursor(ledger: Ledger, table: TableSchema, target_oid: int, cursor: str) -> None:
    key = _key(ledger, table, target_oid)
    ledger.connection.run(f"DELETE FROM _seaway.cursors WHERE (target, job, writer, table_id) = ({key})")
    if cursor:
        ledger.connection.run(f"INSERT INTO _seaway.cursors VALUES ({key}, {sql.literal(cursor)})")


def forget_cursors(connection: Connection, target_oid: int) -> None:
    connection.run(f"DELETE FROM _seaway.cursors WHERE target = {target_oid}::oid")


def _key(ledger: Ledger, table: TableSchema, target_oid: int) -> str:
    """Each run has a new job id, but the same numbers after it."""
    writer = ledger.writer
    return f"{target_oid}::oid, {sql.literals((writer.job_name, writer.pipeline.rpartition('-')[2], table.id))}"
