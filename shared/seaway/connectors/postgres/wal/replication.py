"""The streaming replication protocol, on libpq through psycopg 3.

psycopg2 has this protocol built in, but answers a keep-alive by acknowledging its position on its own, which can
pass changes that Kafka does not hold yet.
"""

import contextlib
import operator
import select
import struct
import threading
import time
from collections.abc import Iterator

import psycopg
from psycopg import pq

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import QUALIFIED_NAMES, SESSION_SETTINGS, Connection, hang_up, sever
from seaway.connectors.postgres.failures import connection_failure, statement_failure
from seaway.connectors.postgres.server import IDENTITY, Server
from seaway.connectors.postgres.timelines import History
from seaway.connectors.postgres.wal.packer import POSTGRES_EPOCH_US, Packer, first_bytes
from seaway.errors import SeawayError, Transient

_KEEP_ALIVE = ord("k")  # Every other message is data.
_WITHOUT_HEADER = operator.itemgetter(slice(25, None))
_BYTES_AT_ONCE = 128 << 10
_PING_AFTER_S = 5
_SILENCE_LIMIT_S = 90
_NO_SUCH_FILE = b"58P01"


class ReplicationStream:
    def __init__(self, server: Server, beside: Connection) -> None:
        """On the server that the other connection leads, or led, to."""
        assert beside.sighting
        parameters = server.parameters(beside.sighting.address)
        try:
            self._connection = psycopg.connect(psycopg.conninfo.make_conninfo("", replication="database", **parameters))
        except psycopg.Error as error:
            raise connection_failure(error, parameters, server.role) from None
        self._libpq = self._connection.pgconn
        self._lock = threading.RLock()
        self._acknowledged = 0
        self._heard = time.monotonic()
        try:
            if (
                _text(self._command(f"{SESSION_SETTINGS}{QUALIFIED_NAMES} SELECT {IDENTITY}"))
                != beside.sighting.identity
            ):
                raise Transient(f"Another server now answers at {beside.sighting.address}.")
            system = self._command("IDENTIFY_SYSTEM")
        except BaseException:
            self.close()
            raise
        self.server_id, self._timeline = _text(system), int(_text(system, 1))

    def history(self) -> History:
        if self._timeline == 1:
            return History(1, "")
        with _translated():
            result = self._libpq.exec_(b"TIMELINE_HISTORY %d" % self._timeline)
        if result.error_field(pq.DiagnosticField.SQLSTATE) == _NO_SUCH_FILE:  # A server runs well without it.
            return History(self._timeline, "")
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise self._failure(result)
        return History(self._timeline, _text(result, 1))

    def allow_failover(self, slot: str) -> None:
        self._command(f"ALTER_REPLICATION_SLOT {sql.name(slot)} (FAILOVER true)")

    def start(self, slot: str, position: str) -> None:
        options = f"proto_version '1', messages 'true', publication_names {sql.literal(sql.name(slot))}"
        self._command(f"START_REPLICATION SLOT {sql.name(slot)} LOGICAL {position} ({options})")
        self._heard = time.monotonic()

    def read_into(self, packer: Packer, most_packets: int) -> bool:
        """Reads until so many packets are full or nothing more has arrived. Returns whether anything had."""
        received = False
        with self._lock, _translated():
            while len(packer.ready) < most_packets and (messages := self._arrived()):
                received, kinds, done = True, first_bytes(messages), 0
                while (keep_alive := kinds.find(_KEEP_ALIVE, done)) >= 0:
                    packer.add_all(list(map(_WITHOUT_HEADER, messages[done:keep_alive])))
                    sent_up_to, _, wants_reply = struct.unpack_from(">Qq?", messages[keep_alive], 1)
                    packer.pass_over(sent_up_to)
                    if wants_reply:
                        self.acknowledge(self._acknowledged)
                    done = keep_alive + 1
                packer.add_all(list(map(_WITHOUT_HEADER, messages[done:])))
        if received:
            self._heard = time.monotonic()
        elif time.monotonic() - self._heard > _SILENCE_LIMIT_S:
            raise Transient(f"The source has not answered for {_SILENCE_LIMIT_S} s.", "Check the network to it.")
        return received

    def wait(self, timeout_s: float) -> bool:
        """Returns whether something has arrived."""
        poller = select.poll()
        with _translated():
            poller.register(self._libpq.socket, select.POLLIN)
        return bool(poller.poll(timeout_s * 1000))

    def acknowledge(self, position: int) -> None:
        with self._lock, _translated():
            self._acknowledged = flushed = max(self._acknowledged, position)
            ping = time.monotonic() - self._heard > _PING_AFTER_S
            clock = time.time_ns() // 1000 - POSTGRES_EPOCH_US
            self._libpq.put_copy_data(struct.pack(">cQQQq?", b"r", flushed, flushed, flushed, clock, ping))
            self._libpq.flush()

    def hang_up(self) -> None:
        """For a stream that has not started."""
        hang_up(self._libpq.socket, self.close)

    def sever(self) -> None:
        """From another thread."""
        with contextlib.suppress(psycopg.Error):
            sever(self._libpq.socket)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _arrived(self) -> list[memoryview]:
        next_message, total = self._libpq.get_copy_data, 0
        messages: list[memoryview] = []
        while total < _BYTES_AT_ONCE:
            size, data = next_message(1)
            if size == 0:
                self._libpq.consume_input()
                size, data = next_message(1)
                if size == 0:
                    break
            if size < 0:
                raise self._failure(self._libpq.get_result())
            messages.append(data)
            total += size
        return messages

    def _command(self, command: str) -> pq.abc.PGresult:
        with _translated():
            result = self._libpq.exec_(command.encode())
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise self._failure(result)
        return result

    def _failure(self, result: pq.abc.PGresult | None) -> SeawayError:
        code = result.error_field(pq.DiagnosticField.SQLSTATE) if result else None
        detail = result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) if result else None
        # Reconnecting checks the slot, and so names what is wrong with it.
        return Transient(
            statement_failure((code or b"").decode(), (detail or b"it ended the stream").decode(), "source").cause
        )


def _text(result: pq.abc.PGresult, column: int = 0) -> str:
    return (result.get_value(0, column) or b"").decode(errors="replace")


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise statement_failure(None, str(error).split("\n")[0], "source") from None
