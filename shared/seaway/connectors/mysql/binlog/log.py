"""A server's binary log, as capture reads it. Nothing is created on the server, and it keeps nothing for us."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING

from seaway.connectors.mysql.binlog import events, positions, stream
from seaway.connectors.mysql.binlog.choice import Choice
from seaway.connectors.mysql.binlog.packer import Packer
from seaway.connectors.mysql.binlog.prepared import Prepared
from seaway.connectors.mysql.binlog.progress import Progress, memo, time_of_file
from seaway.connectors.mysql.binlog.reader import Reader
from seaway.connectors.mysql.binlog.transaction import Passage
from seaway.connectors.mysql.ddl.tokens import Session
from seaway.connectors.mysql.server import Server
from seaway.connectors.primaries import Lookout
from seaway.connectors.protocols import LogLost, LogSource, Packet
from seaway.errors import SeawayError
from seaway.model.frames import LogPosition
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

_PACKET_INTERVAL_S = 0.025
# A Kafka transaction costs the broker more than a packet does, so a backlog sends several in each.
_POLL_S, _PACKETS_AT_ONCE = 0.1, 8
_WAIT_S = 0.02
_WAIT_FOR_SIZES_S = _QUIET_AFTER_S = 2
_VERIFY_AFTER_QUIET_S = 5.0
# While events flow, a short sleep gathers many; waking for each costs far more CPU.
_GATHER_S = 0.004


class MySqlLog:
    def __init__(
        self, server: Server, start: Callable[[Connection], str] | None = None, server_id: int | None = None
    ) -> None:
        """`start` gives the position of a new log, by default the present. `server_id` is ours as a replica."""
        self._server, self._start = server, start or positions.present
        # Not from the source's id: two clusters that read one server would throw each other out.
        self._server_id = server_id or 2**30 + secrets.randbelow(2**30)
        self._choice = Choice(server)
        self._prepared = Prepared(server, self._choice)
        self._stream: stream.EventStream | None = None
        self._lookout: Lookout | None = None
        self._packer: Packer | None = None
        self._steps: Generator[None, None, None] | None = None
        self._failure: SeawayError | None = None
        self._progress: Progress | None = None
        self._last_packet = 0.0
        self._read_to = ""

    def create(self, patience_s: float) -> tuple[str, LogPosition]:
        with self._server.connect() as connection, connection.deadline(stream.SILENCE_S):
            at = positions.Position.parse(self._start(connection))
        # Transactions are numbered on from the clock, so that a later log's numbers are higher.
        file_time = time_of_file(self._server.only(at.server), at.file)
        kept = memo(file_time, time.time_ns() // 1000, "", by_gtid=at.gtids is not None)
        return at.server, LogPosition(boundary=str(at), memo=kept)

    def tail(self, server_id: str, after: LogPosition) -> None:
        self.close()
        progress = Progress(after)
        with self._server.connect() as connection, connection.deadline(stream.SILENCE_S):
            server = self._server.only(positions.server_identity(connection))
            start = progress.start(server, connection)
            folds_names = bool(connection.value("SELECT @@lower_case_table_names"))
            self._choice.session = Session(is_mariadb=connection.is_mariadb, folds_names=folds_names)
        self._prepared = Prepared(server, self._choice)
        self._stream = stream.EventStream(server, start, self._server_id)
        self._lookout = Lookout(server.group.identity, progress.server, self._stream.sever)
        self._packer, self._progress, self._failure = Packer(progress, after), progress, None
        self._read_to = after.boundary
        self._steps = self._follow(server, self._stream, self._stream.opening(), progress, self._packer)

    def poll(self) -> list[Packet]:
        steps, packer = self._steps, self._packer
        assert steps and packer
        if self._failure:
            raise self._failure
        deadline = time.monotonic() + _POLL_S
        try:
            while len(packer.ready) < _PACKETS_AT_ONCE and time.monotonic() < deadline:
                next(steps)
                if self._stream and not self._stream.is_drained:
                    continue
                if packer.has_commit and time.monotonic() - self._last_packet >= _PACKET_INTERVAL_S:
                    packer.cut()
                if packer.ready:
                    break
        except SeawayError as error:
            self._failure = error  # What came before it is delivered first.
            if isinstance(error, LogLost):
                packer.give_up(error.cause)
        if self._failure or not packer.ready:
            packer.cut()
        packets, packer.ready = packer.ready, []
        if packets:
            self._last_packet, self._read_to = time.monotonic(), packets[-1].position.boundary
        return packets

    def _follow(
        self, server: Server, source: stream.EventStream, found: list[bytes], progress: Progress, packer: Packer
    ) -> Generator[None, None, None]:
        """Yields whenever `poll` may return."""
        reader, busy_at = Reader(self._choice), time.monotonic()
        while True:
            for item in reader.read(found):
                if isinstance(item, Passage):
                    if progress.is_new_file(item):
                        progress.verify(server, thoroughly=True)
                    progress.pass_over(item)
                    continue
                if item.prepared:
                    self._prepared.hold(item, reader.file)
                    progress.pass_transaction(item)
                    continue
                if item.commits:
                    yield from self._prepared.complete(item, reader.file)
                elif item.abandons:
                    self._prepared.release(item.abandons)
                if not packer.add(item):
                    yield from packer.add_in_parts(item)
            yield
            if any(event[4] != events.HEARTBEAT for event in found):
                busy_at = time.monotonic()
            elif found and time.monotonic() - busy_at > _VERIFY_AFTER_QUIET_S:
                progress.verify(server, thoroughly=False)
                busy_at = time.monotonic()
            if found and source.is_drained:
                time.sleep(_GATHER_S)
            found = source.read(_GATHER_S if packer.has_commit else _WAIT_S)

    def idle_position(self) -> LogPosition | None:
        return self._packer.idle_position() if self._packer else None

    def serve(self, sources: Sequence[LogSource]) -> None:
        self._choice.serve(sources)
        self._prepared.forget_rows()

    def catalog_version(self) -> str:
        return self._progress.catalog if self._progress else ""

    def acknowledge(self, position: LogPosition) -> None:
        return

    def publish(self, tables: Sequence[TableSchema]) -> None:
        return

    def keep_only(self, tables: Sequence[TableSchema]) -> None:
        return

    def changed_tables(self, tables: Sequence[TableSchema]) -> list[str | None]:
        return [None] * len(tables)

    def retained_bytes(self) -> int | None:
        return None

    def unread_bytes(self) -> int | None:
        """A quiet log is not worth a connection."""
        if not self._stream or (self._stream.is_drained and time.monotonic() - self._last_packet > _QUIET_AFTER_S):
            return 0
        at = positions.Position.parse(idle.boundary if (idle := self.idle_position()) else self._read_to)
        try:
            with self._server.only(at.server).connect() as connection, connection.deadline(_WAIT_FOR_SIZES_S):
                sizes = positions.log_files(connection)
        except SeawayError:
            return None
        later = sum(size for file, size in sizes.items() if positions.file_place(file) >= positions.file_place(at.file))
        return max(later - at.offset, 0)

    def drop(self) -> None:
        return

    def close(self) -> None:
        if self._lookout:
            self._lookout.close()
        if self._steps:
            self._steps.close()
        if self._stream:
            self._stream.close()
        self._steps = self._stream = None
