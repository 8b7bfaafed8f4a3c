"""A connection on which the server sends its binary log."""

import select
import ssl
import struct
import time

from pymysql.constants import COMMAND

from seaway.connectors.mysql.binlog import events
from seaway.connectors.mysql.binlog.gtids import Gtids, MySqlGtids
from seaway.connectors.mysql.binlog.positions import FIRST_OFFSET
from seaway.connectors.mysql.server import Server
from seaway.connectors.protocols import LogLost
from seaway.errors import SeawayError, Transient

SILENCE_S = 30.0
_HEARTBEAT_NS = 500_000_000
_READ_BYTES = 1 << 20
_FULL_PACKET = 0xFFFFFF
_STOP_AT_THE_END, _BY_GTID = 1, 4
_END, _ERROR = 0xFE, 0xFF
_CANNOT_READ_LOG, _SAME_SERVER_ID = 1236, 4052
_LENGTH = struct.Struct("<I")


class EventStream:
    """Without a server id it is no replica, and it ends where the log does now."""

    def __init__(self, server: Server, start: tuple[str, int] | Gtids, server_id: int = 0) -> None:
        self.ended = self.is_drained = False
        self._server_id = server_id
        self._buffer = bytearray()
        self._needed = 5  # Before the buffer can hold a whole packet.
        self._pieces: list[bytes] = []  # Of an event that is larger than a packet.
        self._failure: SeawayError | None = None
        self._connection = server.connect()
        try:
            with self._connection.deadline(SILENCE_S):
                self._request(start)
        except BaseException:
            self.close()
            raise
        self._socket = self._connection.socket
        self._socket.setblocking(False)
        self._poller = select.poll()
        self._poller.register(self._socket, select.POLLIN)
        self._heard_at = time.monotonic()

    def read(self, wait_s: float = 0) -> list[bytes]:
        """The events that have arrived. A failure is raised only after all that came before it."""
        if self._failure:
            raise self._failure
        if self._receive() or (self._poller.poll(1000 * wait_s) and self._receive()):
            self._heard_at = time.monotonic()
        elif time.monotonic() - self._heard_at > SILENCE_S:
            raise Transient(f"The source has sent nothing for {SILENCE_S:.0f} s.", "Check the network to the source.")
        return self._split() if len(self._buffer) >= self._needed else []

    def opening(self) -> list[bytes]:
        """The first events, at least up to the one that describes the file."""
        found: list[bytes] = []
        while not any(event[4] == events.FORMAT for event in found):
            found += self.read(1)
        return found

    def sever(self) -> None:
        """From any thread."""
        self._connection.sever()

    def close(self) -> None:
        self.sever()
        self._connection.close()

    def _request(self, start: tuple[str, int] | Gtids) -> None:
        connection, flags = self._connection, 0 if self._server_id else _STOP_AT_THE_END
        # The server waits for as long as capture waits for Kafka.
        connection.run(
            f"""SET @master_binlog_checksum = @@global.binlog_checksum, @master_heartbeat_period = {_HEARTBEAT_NS},
            @source_binlog_checksum = @@global.binlog_checksum, @source_heartbeat_period = {_HEARTBEAT_NS},
            @mariadb_slave_capability = 4, net_write_timeout = 3600"""
        )
        if isinstance(start, MySqlGtids):
            gtids = start.encoded()
            command = COMMAND.COM_BINLOG_DUMP_GTID
            request = struct.pack("<HIIQI", flags | _BY_GTID, self._server_id, 0, FIRST_OFFSET, len(gtids)) + gtids
        else:
            if not isinstance(start, tuple):
                connection.run(f"SET @slave_connect_state = '{start}'")
                start = "", FIRST_OFFSET
            command = COMMAND.COM_BINLOG_DUMP
            request = struct.pack("<IHI", start[1], flags, self._server_id) + start[0].encode()
        with connection.translated():
            connection.raw._execute_command(command, request)

    def _receive(self) -> bool:
        before = len(self._buffer)
        try:
            while len(self._buffer) - before < _READ_BYTES:
                if not (data := self._socket.recv(_READ_BYTES // 4)):
                    raise ConnectionError("it was closed")
                self._buffer += data
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            pass
        except OSError as error:
            self._failure = self._connection.failure(0, str(error))
        self.is_drained = len(self._buffer) - before < _READ_BYTES // 16
        return len(self._buffer) > before

    def _split(self) -> list[bytes]:
        data, at, found = bytes(self._buffer), 0, []
        size, length_at, pieces = len(data), _LENGTH.unpack_from, self._pieces
        self._needed = 4
        while at + 4 <= size:
            length = length_at(data, at)[0] & _FULL_PACKET
            start = at + 4
            end = start + length
            if end > size:
                self._needed = end - at
                break
            if pieces or length == _FULL_PACKET:
                pieces.append(data[start + (not pieces) : end])
                if length < _FULL_PACKET:
                    found.append(b"".join(pieces))
                    pieces.clear()
            elif data[start]:
                self._failure = self._ending(data[start:end])
                break
            else:
                found.append(data[start + 1 : end])
            at = end
        del self._buffer[:at]
        return found

    def _ending(self, packet: bytes) -> SeawayError:
        if packet[0] != _ERROR:
            self.ended = packet[0] == _END
            return self._connection.failure(0, "the source has stopped sending its log")
        code = int.from_bytes(packet[1:3], "little")
        detail = " ".join(packet[9 if packet[3:4] == b"#" else 3 :].decode(errors="replace").split()).rstrip(".")
        if code == _SAME_SERVER_ID or "same server_uuid" in detail:
            return Transient(
                f"Another replica of the source has the server id {self._server_id}.",
                "Give this job another `server-id`, or none.",
            )
        if code == _CANNOT_READ_LOG and ("Unknown error" in detail or "net_" in detail):
            return self._connection.failure(0, detail)
        if code == _CANNOT_READ_LOG and "purged" in detail:
            return LogLost("The source has purged binary logs that had not been read.")
        if code == _CANNOT_READ_LOG:
            return LogLost(f"The source cannot send its binary log from where Seaway has read it: {detail[:500]}.")
        return self._connection.failure(code, detail)
