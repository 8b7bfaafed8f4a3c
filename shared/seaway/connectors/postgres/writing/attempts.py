"""Runs statements that may fail without harm to the transaction around them."""

import contextlib
import logging
from collections.abc import Iterator

from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.failures import Rejected
from seaway.errors import TableFault

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def all_or_nothing(connection: Connection) -> Iterator[None]:
    connection.run("SAVEPOINT attempt")
    try:
        yield
    except TableFault:
        connection.run("ROLLBACK TO attempt; RELEASE attempt")
        raise
    connection.run("RELEASE attempt")


@contextlib.contextmanager
def on_trial(connection: Connection) -> Iterator[None]:
    """Takes everything back, also if it succeeds."""
    with all_or_nothing(connection):
        yield
        connection.run("ROLLBACK TO attempt")


def refusal_of(connection: Connection, statements: str) -> Rejected | None:
    """None if they have run. For use inside `blaming`."""
    try:
        connection.run(f"SAVEPOINT attempt; {statements}; RELEASE attempt")
    except Rejected as error:
        connection.run("ROLLBACK TO attempt; RELEASE attempt")
        return error
    return None


def if_possible(connection: Connection, statements: str, what: str) -> bool:
    """For what the rows can do without."""
    if error := refusal_of(connection, statements):
        _log.warning("The target goes without %s. %s", what, error.cause)
    return error is None
