"""A source's write-ahead log, as capture reads it."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from seaway.connectors.postgres import catalog, sql
from seaway.connectors.postgres.server import Server
from seaway.connectors.postgres.timelines import History, lsn_of
from seaway.connectors.postgres.wal import ddl_trigger, standbys
from seaway.connectors.postgres.wal.horizon import read_horizon
from seaway.connectors.postgres.wal.packer import Packer, last_transaction
from seaway.connectors.postgres.wal.replication import ReplicationStream
from seaway.connectors.postgres.wal.slot import Slot
from seaway.connectors.postgres.wal.trail import Trail, extent
from seaway.connectors.primaries import Lookout
from seaway.connectors.protocols import LogLost, LogSource, Packet
from seaway.errors import SeawayError
from seaway.model.frames import LogPosition
from seaway.model.tables import TableSchema

_PACKET_INTERVAL_S = 0.025
# A Kafka transaction costs the broker more than a packet does, so a log that fills packets sends several in each.
_BUSY_INTERVAL_S, _PACKETS_AT_ONCE = 0.1, 8
_POLL_S = 0.2
# While messages flow, a sleep gathers many. Waking for each costs five times the CPU here, and twice on the source.
_GATHER_S = 0.02
_STANDBYS_INTERVAL_S = 5
_OTHER_SERVER_FIX = (
    "If the right server is still there, let it answer at that address and run `seaway resume`. "
    "Otherwise run `seaway resync` on the job to copy its tables again."
)
_log = logging.getLogger(__name__)


class PostgresLog:
    def __init__(self, server: Server, name: str) -> None:
        self._server, self._name = server, name
        self._connection = server.connect()
        assert self._connection.sighting
        self._sighting = self._connection.sighting
        self._slot = Slot(self._connection, name)
        self._slot.sign_in()
        self._stream: ReplicationStream | None = None
        self._packer: Packer | None = None
        self._lookout: Lookout | None = None
        self._trail, self._history = Trail("", 0, 0, 0, 0), History(1, "")
        self._packets_due_at = self._standbys_due_at = 0.0
        self._version = self._version_at = ""

    def create(self, patience_s: float) -> tuple[str, LogPosition]:
        position, stream = LogPosition(boundary=self._slot.create(patience_s)), self._connect()
        trail = replace(Trail.of(position), server=self._sighting.identity)
        return stream.server_id, trail.mark(position, stream.history())

    def tail(self, server_id: str, after: LogPosition) -> None:
        stream, trail, lsn = self._connect(), Trail.of(after), lsn_of(after.boundary)
        where = self._sighting.address
        if stream.server_id != server_id:
            raise LogLost(f"Another server now answers at {where}.", _OTHER_SERVER_FIX)
        self._history = stream.history()
        self._check_timeline(trail, extent(after))
        self._slot.verify(lsn, was_promoted=trail.timeline not in (0, self._history.present.number))
        self._mind_standbys()
        if trail.server != self._sighting.identity and not self._slot.has_sent(trail, extent(after)):
            raise LogLost(
                f"The log of the server at {where} differs from what has been read, before {lsn}: "
                "it is a clone of the source, or was restored from a copy of its files.",
                _OTHER_SERVER_FIX,
            )
        if self._slot.lacks_failover():
            stream.allow_failover(self._name)
        stream.start(self._name, lsn)
        self._trail = replace(trail, server=self._sighting.identity)
        self._packer = Packer(after.but(boundary=lsn))
        self._packer.key = ddl_trigger.read_key(self._connection)

    def poll(self) -> list[Packet]:
        stream, packer = self._stream, self._packer
        assert stream and packer
        if time.monotonic() >= self._standbys_due_at:
            self._mind_standbys()
        while True:
            received = stream.read_into(packer, _PACKETS_AT_ONCE)
            is_full, due_in_s = len(packer.ready) >= _PACKETS_AT_ONCE, self._packets_due_at - time.monotonic()
            if is_full or (due_in_s <= 0 and (packer.ready or packer.has_commit)):
                self._packets_due_at = time.monotonic() + (_BUSY_INTERVAL_S if packer.ready else _PACKET_INTERVAL_S)
                packer.cut()
                packets, packer.ready = packer.ready, []
                return [self._marked(packet) for packet in packets]
            if due_in_s > 0 and (packer.ready or packer.has_commit):
                time.sleep(min(due_in_s, _GATHER_S))
            elif received:
                time.sleep(_GATHER_S / 4)  # Inside a transaction, whose commit is about to come.
                return []
            elif not stream.wait(_POLL_S):
                return []

    def idle_position(self) -> LogPosition | None:
        position = self._packer.idle_position() if self._packer else None
        return self._trail.mark(position, self._history) if position else None

    def acknowledge(self, position: LogPosition) -> None:
        assert self._stream
        self._stream.acknowledge(sql.lsn_number(lsn_of(position.boundary)))

    def publish(self, tables: Sequence[TableSchema]) -> None:
        self._slot.publish(tables)

    def serve(self, sources: Sequence[LogSource]) -> None:
        """The publication picks the tables. The event trigger is used unless one of the sources says no."""
        try:
            self._slot.use_trigger(all(getattr(source, "allows_trigger", False) for source in sources))
        except SeawayError as error:
            _log.warning("The event trigger of %s was left as it is: %s", self._name, error.cause)
        if self._packer:
            self._packer.key = ddl_trigger.read_key(self._connection) or self._packer.key

    def catalog_version(self) -> str:
        snapshot = self._connection.value("SELECT pg_current_snapshot()::text")
        if snapshot != self._version_at:  # Otherwise no transaction has ended since.
            self._version, self._version_at = catalog.version(self._connection), snapshot
        return self._version

    def keep_only(self, tables: Sequence[TableSchema]) -> None:
        self._slot.keep_only(tables)

    def changed_tables(self, tables: Sequence[TableSchema]) -> list[str | None]:
        return self._slot.changed_tables(tables)

    def horizon(self) -> str:
        return read_horizon(self._connection)

    def retained_bytes(self) -> int | None:
        return self._slot.retained_bytes()

    def unread_bytes(self) -> int | None:
        return self._slot.unconfirmed_bytes()

    def drop(self) -> None:
        self._slot.drop()

    def close(self) -> None:
        if self._lookout:
            self._lookout.close()
        if self._stream:
            self._stream.close()
        self._connection.close()

    def _connect(self) -> ReplicationStream:
        self._stream = self._stream or ReplicationStream(self._server, self._connection)
        return self._stream

    def _check_timeline(self, trail: Trail, read_to: int) -> None:
        if not trail.timeline:
            return
        where, shared = self._sighting.address, self._history.find(trail.timeline, trail.timeline_start)
        if shared is None:
            raise LogLost(
                f"The server at {where} does not descend from timeline {trail.timeline}, which has been read: "
                "it is an earlier primary, or another standby that was promoted.",
                _OTHER_SERVER_FIX,
            )
        if shared.end is not None and shared.end < read_to:
            raise LogLost(
                f"The server at {where} was promoted at {sql.lsn_text(shared.end)}, and lacks the log from there to "
                f"{sql.lsn_text(read_to)}, which has already been read.",
                "Run `seaway resync` on the job to copy its tables again. "
                "For the next failover, name the standbys' slots in the primary's synchronized_standby_slots.",
            )

    def _mind_standbys(self) -> None:
        self._standbys_due_at = time.monotonic() + _STANDBYS_INTERVAL_S
        may_fail_over = standbys.check_standbys(self._connection) or len(self._server.addresses) > 1
        if may_fail_over and not self._lookout:
            self._lookout = Lookout(self._server.group.identity, self._sighting.identity, self._sever)

    def _sever(self) -> None:
        self._connection.sever()
        if self._stream:
            self._stream.sever()

    def _marked(self, packet: Packet) -> Packet:
        commit, time_us = last_transaction(packet)
        self._trail = replace(self._trail, commit=commit, commit_time_us=time_us)
        return replace(packet, position=self._trail.mark(packet.position, self._history))
