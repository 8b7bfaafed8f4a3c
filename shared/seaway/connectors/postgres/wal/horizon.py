"""The place in the log that everything committed so far comes before."""

from seaway.connectors.postgres.connection import Connection


def flush(connection: Connection) -> None:
    """Log senders stop at what is flushed. An empty message, committed, flushes all before it."""
    connection.run(
        """BEGIN; SET LOCAL synchronous_commit = local;
        SELECT pg_logical_emit_message(true, 'seaway', '')
        WHERE pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn(); COMMIT"""
    )


def read_horizon(connection: Connection) -> str:
    flush(connection)
    position: str = connection.value("SELECT pg_current_wal_flush_lsn()::text")
    timeline = connection.sighting.rank if connection.sighting else 0
    return f"{position}@{timeline}" if timeline else position
