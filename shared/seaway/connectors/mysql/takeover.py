"""What must hold when a replica takes the place of a source."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from seaway.connectors.mysql import sql, status
from seaway.connectors.mysql.binlog import positions
from seaway.connectors.mysql.binlog.positions import Position
from seaway.connectors.mysql.failures import ACCESS_DENIED, Refused
from seaway.connectors.mysql.server import Server
from seaway.connectors.protocols import LogLost
from seaway.errors import Transient

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

_SETTINGS = {"binlog_format": "ROW", "log_slave_updates": "ON", "log_replica_updates": "ON"}
_APPLIER_IS_RUNNING = 11  # A column of the replica's status.
_ASK_AGAIN_AFTER_S, _ASK_TIMEOUT_S = 1, 5
_REMEMBERED = 10_000

# By endpoint and horizon: when the source was asked, and whether it held the horizon.
_answers: dict[tuple[str, str], tuple[float, bool]] = {}


def is_unpromoted(connection: Connection) -> bool:
    if connection.is_read_only():
        return True
    if connection.is_mariadb:
        return status.is_mariadb_replicating(connection)
    try:
        channels = connection.rows(connection.replica_status)
    except Refused as error:
        if error.code not in ACCESS_DENIED:
            raise
        return False
    return any(channel[_APPLIER_IS_RUNNING] == "Yes" for channel in channels)


def holds(connection: Connection, position: Position) -> bool:
    """Whether this server has every transaction up to a position that has GTIDs."""
    if connection.is_mariadb:
        # After a promotion, the same numbers go to other transactions. Only their servers tell them apart.
        highest = _by_origin(connection.value("SELECT @@gtid_binlog_state"))
        wanted = _by_origin(position.gtids or "") if position.is_mariadb else None
        return wanted is not None and all(highest.get(origin, -1) >= number for origin, number in wanted.items())
    theirs, ours = Position.parse(positions.present(connection)).gtid_state(), position.gtid_state()
    return theirs is not None and ours is not None and theirs.includes(ours)


def check_successor(connection: Connection, read: Position, where: str) -> None:
    """Raises unless another server's log can continue what has been read."""
    settings = status.variables(connection, _SETTINGS)
    if wrong := next((name for name in sorted(settings) if settings[name] != _SETTINGS[name]), None):
        raise LogLost(
            f"Another server now answers at {where}. Its {wrong} is {settings[wrong]}, so its log may lack rows.",
            f"Set {wrong} = {_SETTINGS[wrong]} on it and on every replica. Then run `seaway resync` on the job.",
        )
    if holds(connection, read):
        return
    if is_unpromoted(connection):
        raise Transient(
            f"A replica now answers at {where}, and does not yet have all that has been read from the source.",
            "Let it catch up. If it cannot, promote it, and the job will ask for a new copy.",
        )
    raise LogLost(
        f"The server at {where} lacks transactions that have already been read from the source.",
        "If another server has them, let that one answer there and run `seaway resume`. "
        "Otherwise run `seaway resync` on the job to copy its tables again.",
    )


def check_not_behind(connection: Connection, user: str) -> None:
    """Rows from a replica that is behind the cache would never get the changes in between. Capture accepts none."""
    readers = f"FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%' AND user = {sql.literal(user)}"
    if is_unpromoted(connection) and not connection.rows(f"SELECT 1 {readers}"):
        raise Transient(
            "The source is a replica whose log capture does not read yet, so it may be behind.",
            "Let it catch up, or promote it.",
        )


def has_survived(server: Server, horizon: str) -> bool:
    """For a horizon that one server gave, while another's log is read. Raises if its transactions are gone for good."""
    key, now = (server.endpoint, horizon), time.monotonic()
    if (known := _answers.get(key)) and (known[1] or now - known[0] < _ASK_AGAIN_AFTER_S):
        return known[1]
    try:
        with server.borrow() as connection, connection.deadline(_ASK_TIMEOUT_S):
            may_yet_come, is_held = is_unpromoted(connection), holds(connection, Position.parse(horizon))
    except Transient:
        may_yet_come, is_held = True, False
    if not (is_held or may_yet_come):
        raise LogLost(
            "The server that has taken over lacks transactions that Seaway saw on the one before it, "
            "and a copy may hold their rows."
        )
    if len(_answers) > _REMEMBERED:
        _answers.clear()
    _answers[key] = time.monotonic(), is_held
    return is_held


def _by_origin(gtids: str) -> dict[str, int]:
    entries = (entry.strip().rpartition("-") for entry in gtids.split(",") if entry.strip())
    return {origin: int(number) for origin, _, number in entries}
