"""Rows that their tables could not take, kept in `_seaway.dead_letters` for users to read and Seaway to replay."""

from collections.abc import Sequence

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.writing.ledger import Ledger, ledger_exists
from seaway.connectors.protocols import DeadLetter


def store(ledger: Ledger, table_id: str, target: str, letters: Sequence[DeadLetter]) -> None:
    if not letters:
        return
    common = (ledger.writer.pipeline, table_id, ledger.writer.job_name, target)
    rows = (
        sql.literals(
            (*common, letter.origin, letter.operation, letter.key, letter.row, letter.reason.replace("\0", "\\0"))
        )
        for letter in letters
    )
    ledger.connection.run(
        "INSERT INTO _seaway.dead_letters (pipeline, table_id, job, target_table, source_table, operation, key, data,"
        f" reason) VALUES ({'), ('.join(rows)})"
    )


def forget(ledger: Ledger, table_id: str, numbers: Sequence[int]) -> None:
    if numbers:
        listed = sql.literals(map(int, numbers))
        ledger.connection.run(f"DELETE FROM _seaway.dead_letters WHERE {ledger.key(table_id)} AND number IN ({listed})")


def clear(ledger: Ledger, table_id: str) -> None:
    ledger.connection.run(f"DELETE FROM _seaway.dead_letters WHERE {ledger.key(table_id)}")


def move(ledger: Ledger, old_id: str, new_id: str, target: str) -> None:
    clear(ledger, new_id)
    ledger.connection.run(
        f"UPDATE _seaway.dead_letters SET (table_id, target_table) = ({sql.literals((new_id, target))})"
        f" WHERE {ledger.key(old_id)}"
    )


def read(ledger: Ledger, table_id: str, after: int, limit: int) -> list[DeadLetter]:
    if not ledger_exists(ledger.connection):
        return []
    rows = ledger.connection.rows(
        "SELECT source_table, operation, key::text, data::text, reason, number FROM _seaway.dead_letters"
        f" WHERE {ledger.key(table_id)} AND number > {after:d} ORDER BY number LIMIT {limit:d}"
    )
    return [DeadLetter(*row) for row in rows]


def counts(ledger: Ledger) -> dict[str, int]:
    if not ledger_exists(ledger.connection):
        return {}
    mine = f"pipeline = {sql.literal(ledger.writer.pipeline)}"
    return dict(ledger.connection.rows(f"SELECT table_id, count(*) FROM _seaway.dead_letters WHERE {mine} GROUP BY 1"))
