"""How far capture has read, and whether a server can go on from there."""

from __future__ import annotations

import contextlib
import json
from typing import TYPE_CHECKING

from seaway.connectors.mysql import takeover
from seaway.connectors.mysql.binlog import events, positions, stream
from seaway.connectors.mysql.binlog.gtids import Gtids, MariaDbGtids, MySqlGtids
from seaway.connectors.mysql.binlog.positions import Position, file_place
from seaway.connectors.mysql.binlog.transaction import Passage, Transaction
from seaway.connectors.mysql.server import Server
from seaway.connectors.protocols import LogLost
from seaway.errors import NeedsOperator, Transient
from seaway.model.frames import LogPosition

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

_MEMO_FORMAT = 1


def memo(file_time: int, commit: int, catalog: str, by_gtid: bool, loss: str = "") -> str:
    return json.dumps([_MEMO_FORMAT, file_time, commit, catalog, by_gtid, loss], separators=(",", ":"))


def time_of_file(server: Server, file: str) -> int:
    with contextlib.closing(stream.EventStream(server, (file, positions.FIRST_OFFSET))) as source:
        return next(int.from_bytes(event[:4], "little") for event in source.opening() if event[4] == events.FORMAT)


class Progress:
    def __init__(self, after: LogPosition) -> None:
        at, (version, *fields) = Position.parse(after.boundary), json.loads(after.memo)
        if version != _MEMO_FORMAT:
            raise NeedsOperator(f"The cache holds a position of format {version}.", "Upgrade this service.")
        self.server, self._file, self._offset, self._gtids = at.server, at.file, at.offset, at.gtid_state()
        self._file_place = file_place(at.file)
        self._file_time: int = fields[0]
        self.commit: int = fields[1]  # The number of the last transaction in the cache.
        self.catalog: str = fields[2]
        # Until this place, the GTIDs and the offset may disagree about what has been read, and the GTIDs are right.
        self._agree_at = at.place if fields[3] else 0
        self.loss: str = fields[4]  # Why nothing more can be read, so that a new copy starts a new log.
        self._is_open = after.open_transaction is not None
        self._sent_file = self._sent = 0  # Places. Asked by GTID, a server starts before what has been read.
        self._earlier_gtids: Gtids | None = None
        self._gtid_mode = False

    def position(self, open_transaction: str | None = None, ordinal: int = 0) -> LogPosition:
        at = Position(self._file, self._offset, self.server, None if self._gtids is None else str(self._gtids))
        kept = memo(self._file_time, self.commit, self.catalog, self._sent < self._agree_at, self.loss)
        return LogPosition(boundary=str(at), open_transaction=open_transaction, ordinal=ordinal, memo=kept)

    def start(self, server: Server, connection: Connection) -> tuple[str, int] | Gtids:
        """Where to ask this server to start. Raises LogLost unless it has all that follows."""
        if self.loss:
            raise LogLost(self.loss)
        now, files = Position.parse(positions.present(connection)), positions.log_files(connection)
        where = str(connection.sighting.address) if connection.sighting else f"{server.host}:{server.port}"
        theirs = now.gtid_state()
        self._gtid_mode = theirs is not None
        if theirs is None:
            self._gtids = None
        if now.server != self.server:
            if not (theirs and self._gtids):
                raise LogLost(
                    f"Another server now answers at {where}, and without GTIDs its log cannot be matched.",
                    "Run `seaway resync` on the job to copy its tables again. "
                    "For the next failover, set gtid_mode = ON on the source and its replicas.",
                )
            takeover.check_successor(connection, Position.parse(self.position().boundary), where)
            if self._is_open:
                raise LogLost(f"Another server took over at {where} while a large transaction was half read.")
            self.server, self._file, self._offset, self._file_place = now.server, "", 0, -1
        elif self._was_reset(files, server):
            raise self._reset()
        elif self._file in files and self._offset < 2**32 and not (self._agree_at and self._gtids):
            self._agree_at = 0
            return self._file, self._offset
        if not (theirs and self._gtids):
            why = "cannot be read from so high an offset" if self._file in files else "has been purged"
            raise LogLost(f"The source's binary log {self._file} {why}, and was read only up to {self._offset}.")
        if not theirs.includes(self._gtids):
            raise LogLost(f"The server at {where} lacks transactions that have already been read from the source.")
        self._agree_at = now.place
        return self._gtids

    def verify(self, server: Server, thoroughly: bool) -> None:
        """After a reset, a server may send only heartbeats, or go on with the new file of the next name."""
        with server.borrow() as connection, connection.deadline(stream.SILENCE_S):
            identity, files = positions.server_identity(connection), positions.log_files(connection)
        if identity != self.server:
            raise Transient(f"Another server now answers at {server.host}:{server.port}.")
        if self._was_reset(files, server if thoroughly else None):
            raise self._reset()

    def is_new_file(self, passage: Passage) -> bool:
        return self._file not in ("", passage.file)

    def pass_over(self, passage: Passage) -> None:
        place = file_place(passage.file)
        if place > self._file_place:
            self._file, self._offset, self._file_time, self._file_place = passage.file, 0, passage.file_time, place
        elif passage.file_time != self._file_time if place == self._file_place else self._sent >= self._agree_at:
            raise self._reset()
        self._sent_file, self._sent = place, place + passage.offset
        if place == self._file_place:
            self._offset = max(self._offset, passage.offset)
        if passage.earlier_gtids is None:
            return
        if isinstance(self._gtids, MySqlGtids):
            self._gtids.add_encoded(passage.earlier_gtids)
        elif self._gtids is None and self._gtid_mode:
            self._earlier_gtids = MariaDbGtids() if self.server.isdigit() else MySqlGtids()
            self._earlier_gtids.add_encoded(passage.earlier_gtids)

    def place_of(self, transaction: Transaction) -> int:
        return self._sent_file + transaction.end

    def pass_transaction(self, transaction: Transaction) -> None:
        self._sent = self._sent_file + transaction.end
        if self._sent > self._file_place + self._offset:
            self._offset = transaction.end
        if not transaction.origin:
            self._gtids = self._earlier_gtids = None
        elif gtids := self._gtids or self._earlier_gtids:
            gtids.add(transaction.origin, transaction.number)
            self._gtids = gtids
        if transaction.alters:
            self.catalog = f"{self._file}:{transaction.end}@{self.server}"

    def _was_reset(self, files: dict[str, int], server: Server | None) -> bool:
        if self._file not in files:
            return self._file_place > max(map(file_place, files))
        if files[self._file] < self._offset:
            return True
        try:
            return server is not None and time_of_file(server, self._file) != self._file_time
        except LogLost:  # It has been purged since it was listed.
            return False

    def _reset(self) -> LogLost:
        return LogLost(f"The source's binary log was reset or replaced after {self._file}:{self._offset} was read.")
