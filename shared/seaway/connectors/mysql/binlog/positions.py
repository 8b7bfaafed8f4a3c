"""Positions in a binary log, and cuts, which say what a copy already holds.

A position reads `binlog.000007:1234@server`, followed by `/` and the GTIDs so far if the server has them.
The server is MySQL's UUID or MariaDB's number. Files and offsets compare only on one server.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from seaway.connectors.mysql.binlog.gtids import Gtids, MariaDbGtids, MySqlGtids
from seaway.errors import BadInput, NeedsOperator

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

FIRST_OFFSET = 4
ANY_SERVER = "-"  # In a position that a job names.
_OFFSET_BITS = 38
_POSITION = re.compile(r"(.*):(\d+)@([0-9a-f-]+)(?:/(.*))?")


@dataclass(frozen=True)
class Position:
    file: str
    offset: int
    server: str
    gtids: str | None = None

    @classmethod
    def parse(cls, text: str) -> Position:
        match = _POSITION.fullmatch(text)
        if not match:
            raise NeedsOperator(f"{text[:200]!r} is not a position in a binary log.", "Upgrade Seaway.")
        return cls(match[1], int(match[2]), match[3], match[4])

    def __str__(self) -> str:
        return f"{self.file}:{self.offset}@{self.server}" + ("" if self.gtids is None else f"/{self.gtids}")

    @property
    def place(self) -> int:
        """The file and the offset as one rising number."""
        return file_place(self.file) + self.offset

    @property
    def is_mariadb(self) -> bool:
        return self.server.isdigit()

    def is_on(self, server: str) -> bool:
        return self.server == server or ANY_SERVER in (self.server, server)

    def gtid_state(self) -> Gtids | None:
        if self.gtids is None:
            return None
        return MariaDbGtids(self.gtids) if self.is_mariadb else MySqlGtids(self.gtids)


@dataclass(frozen=True)
class Cut:
    position: Position | None = None
    commit: int = 0  # It also holds the transactions that capture has numbered up to this.

    @classmethod
    def parse(cls, text: str) -> Cut:
        commit, _, position = text.partition("#")
        return cls(Position.parse(position) if position else None, int(commit or 0))

    def __str__(self) -> str:
        return f"{self.commit}#{self.position or ''}"


def file_place(file: str) -> int:
    return int(file.rpartition(".")[2]) << _OFFSET_BITS


def server_identity(connection: Connection) -> str:
    return str(connection.value("SELECT @@server_id" if connection.is_mariadb else "SELECT @@server_uuid"))


def log_files(connection: Connection) -> dict[str, int]:
    """The size of each, oldest first."""
    return {str(row[0]): int(row[1]) for row in connection.rows("SHOW BINARY LOGS")}


def present(connection: Connection) -> str:
    """After all that is committed. The last transactions before it may be logged and not yet visible."""
    gtids = "@@gtid_binlog_pos" if connection.is_mariadb else "IF(@@gtid_mode = 'ON', @@global.gtid_executed, NULL)"
    ((executed,),), status = connection.results(f"SELECT {gtids}; {connection.log_status}")
    if not status:
        raise NeedsOperator("The source keeps no binary log.", "Start it with log_bin and binlog_format=ROW.")
    state = None if executed is None else "".join(str(executed).split())
    return str(Position(str(status[0][0]), int(status[0][1]), server_identity(connection), state))


def position_at(connection: Connection, file: str, offset: int) -> str:
    """MariaDB reads the file up to the offset, to find its GTIDs."""
    files = log_files(connection)
    if not FIRST_OFFSET <= offset <= files.get(file, 0):
        oldest, newest = min(files, key=file_place), max(files, key=file_place)
        raise BadInput(
            f"The source's binary log has no position {file[:200]}:{offset}.",
            f"Name one between {oldest}:{FIRST_OFFSET} and {newest}:{files[newest]}.",
        )
    gtids = None
    if connection.is_mariadb:
        gtids = connection.value(f"SELECT BINLOG_GTID_POS(X'{file.encode().hex()}', {offset})")
    return str(Position(file, offset, server_identity(connection), gtids))


def earliest(connection: Connection) -> str:
    return position_at(connection, next(iter(log_files(connection))), FIRST_OFFSET)


def has_reached(position: str, horizon: str) -> bool:
    here, there = Position.parse(position), Position.parse(horizon)
    if here.is_on(there.server):
        return here.place >= there.place
    done, wanted = here.gtid_state(), there.gtid_state()
    return done is not None and wanted is not None and done.includes(wanted)


def cut_at(position: str) -> str:
    """Holds every transaction up to the position: by its GTIDs on MySQL if it has them, else by its offset."""
    return str(Cut(Position.parse(position)))
