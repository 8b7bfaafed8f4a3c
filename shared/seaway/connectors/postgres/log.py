"""A source's write-ahead log, as capture reads it."""

import logging
import time
from collections.abc import Sequence

from seaway.connectors.postgres import catalog, ddl_trigger, sql
from seaway.connectors.postgres.horizon import read_horizon
from seaway.connectors.postgres.packer import Packer
from seaway.connectors.postgres.replication import ReplicationStream
from seaway.connectors.postgres.server import Server
from seaway.connectors.postgres.slot import Slot
from seaway.connectors.protocols import LogLost, LogSource, Packet
from seaway.errors import SeawayError
from seaway.model.frames import LogPosition
from seaway.model.tables import TableSchema

_PACKET_INTERVAL_S = 0.025
_POLL_S = 0.05
# While messages flow, a short sleep gathers many; waking for each costs five times the CPU.
_GATHER_S = 0.004
_log = logging.getLogger(__name__)


class PostgresLog:
    def __init__(self, server: Server, name: str) -> None:
        self._server, self._name = server, name
        self._connection = server.connect()
        self._slot = Slot(self._connection, name)
        self._stream: ReplicationStream | None = None
        self._packer: Packer | None = None
        self._last_packet = 0.0
        self._version = self._version_at = ""

    def create(self, patience_s: float) -> tuple[str, LogPosition]:
        position = self._slot.create(patience_s)
        return self._connect().server_id, LogPosition(boundary=position)

    def tail(self, server_id: str, after: LogPosition) -> None:
        self._slot.verify(after.boundary)
        stream = self._connect()
        if stream.server_id != server_id:
            raise LogLost(f"Another server now answers at {self._server.host}:{self._server.port}.")
        stream.start(self._name, after.boundary)
        self._packer = Packer(after)
        self._packer.key = ddl_trigger.read_key(self._connection)

    def poll(self) -> list[Packet]:
        stream, packer = self._stream, self._packer
        assert stream and packer
        deadline = time.monotonic() + _POLL_S
        while True:
            received = stream.read_into(packer)
            now = time.monotonic()
            if not packer.ready and packer.has_commit and now - self._last_packet >= _PACKET_INTERVAL_S:
                packer.cut()
            if packer.ready:
                packets, packer.ready, self._last_packet = packer.ready, [], now
                return packets
            if now >= deadline:
                return []
            if received or packer.has_commit:
                time.sleep(_GATHER_S)
            else:
                stream.wait(deadline - now)

    def idle_position(self) -> LogPosition | None:
        return self._packer.idle_position() if self._packer else None

    def acknowledge(self, position: LogPosition) -> None:
        assert self._stream
        self._stream.acknowledge(sql.lsn_number(position.boundary))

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

    def drop(self) -> None:
        self._slot.drop()

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._connection.close()

    def _connect(self) -> ReplicationStream:
        self._stream = self._stream or ReplicationStream(self._server)
        return self._stream
