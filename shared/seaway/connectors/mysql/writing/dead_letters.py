"""Rows that the target could not take, kept in the ledger."""

from collections.abc import Sequence

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.writing.ledger import Ledger
from seaway.connectors.protocols import DeadLetter
from seaway.errors import TableFault

_COLUMNS = "origin, operation, row_key, row_values, reason"


def set_aside(ledger: Ledger, table_id: str, letters: Sequence[DeadLetter]) -> None:
    writer, limit = ledger.writer, ledger.connection.packet_bytes
    for letter in letters:
        values = (writer.pipeline, table_id, writer.job_name, letter.origin, letter.operation, letter.key, letter.row)
        statement = f"""INSERT INTO {ledger.part("dead_letters")} (pipeline, table_id, job, {_COLUMNS}, set_aside_at)
            VALUES ({sql.literals((*values, letter.reason[:4000]))}, NOW(6))""".encode()
        if len(statement) >= limit - 1:
            raise TableFault(
                f"The row {letter.key[:200]} of {letter.origin} is too large to be set aside. {letter.reason}",
                f"Run on the target: SET GLOBAL max_allowed_packet = {2 * len(statement)}; then `seaway resync`.",
            )
        ledger.connection.run(statement)


def forget(ledger: Ledger, table_id: str, numbers: Sequence[int] | None = None) -> None:
    """All of them, unless `numbers` are given."""
    letters = ledger.part("dead_letters")
    if numbers is None:  # Found first: a DELETE that scanned would wait for other tables' letters.
        numbers = [
            number for (number,) in ledger.connection.rows(f"SELECT number FROM {letters} WHERE {ledger.key(table_id)}")
        ]
    for start in range(0, len(numbers), 1000):
        listed = sql.literals(numbers[start : start + 1000])
        ledger.connection.run(f"DELETE FROM {letters} WHERE {ledger.key(table_id)} AND number IN ({listed})")


def move(ledger: Ledger, old_id: str, new_id: str) -> None:
    ledger.connection.run(
        f"UPDATE {ledger.part('dead_letters')} SET table_id = {sql.literal(new_id)} WHERE {ledger.key(old_id)}"
    )


def listed(ledger: Ledger, table_id: str, after: int, limit: int) -> list[DeadLetter]:
    query = f"""SELECT {_COLUMNS}, number FROM {ledger.part("dead_letters")}
        WHERE {ledger.key(table_id)} AND number > {after} ORDER BY number LIMIT {limit}"""
    return [DeadLetter(*row) for row in ledger.connection.rows(query)] if ledger.exists() else []


def counts(ledger: Ledger) -> dict[str, int]:
    query = (
        f"SELECT table_id, COUNT(*) FROM {ledger.part('dead_letters')} WHERE pipeline = {ledger.pipeline} GROUP BY 1"
    )
    return dict(ledger.connection.rows(query)) if ledger.exists() else {}
