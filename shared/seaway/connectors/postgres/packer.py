"""Packs pgoutput messages into packets without decoding their rows.

A packet's payload, format 1, little-endian: the number of messages (4 bytes), the ordinal that its first
transaction has already reached (8 bytes), the end of each message (4 bytes each), then the messages as sent.
It always starts with a Begin, repeated if the transaction began in an earlier packet.
"""

import struct

from seaway.connectors.postgres import sql
from seaway.connectors.protocols import LogLost, Packet
from seaway.errors import NeedsOperator
from seaway.model.frames import LogPosition

PACKET_BYTES = 1 << 20
HEADER = struct.Struct("<IQ")
POSTGRES_EPOCH_US = 946_684_800_000_000
BEGIN, COMMIT, INSERT, UPDATE, DELETE, TRUNCATE, RELATION = b"BCIUDTR"

_COUNTED = frozenset((INSERT, UPDATE, DELETE, TRUNCATE))
_WITHOUT_EFFECT = frozenset(b"OY")  # A replication origin, and a type's name.


class Packer:
    def __init__(self, after: LogPosition, packet_bytes: int = PACKET_BYTES) -> None:
        self.ready: list[Packet] = []
        self._packet_bytes = packet_bytes
        self._boundary = sql.lsn_number(after.boundary)
        self._resuming = after if after.open_transaction else None
        self._to_skip = 0
        self._relations: dict[bytes, bytes] = {}
        self._buffer = bytearray()
        self._ends: list[int] = []
        self._committed = 0  # Messages in the buffer up to the last Commit.
        self._begin: bytes | None = None
        self._first_ordinal = 0
        self._commit_time_us = 0

    def add(self, message: bytes | memoryview) -> None:
        kind = message[0]
        if kind in _COUNTED:
            if self._to_skip:
                self._to_skip -= 1
                return
            buffer = self._buffer
            buffer += message
            self._ends.append(len(buffer))
            if len(buffer) >= self._packet_bytes:
                self.cut(inside_transaction=not self._committed)
        elif kind == BEGIN:
            self._on_begin(bytes(message))
        elif kind == COMMIT:
            self._on_commit(message)
        elif kind == RELATION:
            table, relation = bytes(message[1:5]), bytes(message)
            if self._relations.get(table, relation) != relation:
                self.cut(inside_transaction=True)  # A packet has one schema for each table.
            self._relations[table] = relation
        elif kind not in _WITHOUT_EFFECT:
            raise NeedsOperator(f"The log holds a message of unknown kind {chr(kind)!r}.", "Upgrade Seaway.")

    def pass_over(self, position: int) -> None:
        """The source has sent every transaction that commits before this position."""
        if self._begin is None and self._resuming is None:
            self._boundary = max(self._boundary, position)

    @property
    def has_commit(self) -> bool:
        return self._committed > 0

    def idle_position(self) -> LogPosition | None:
        busy = self._ends or self.ready or self._resuming
        return None if busy else LogPosition(boundary=sql.lsn_text(self._boundary))

    def cut(self, inside_transaction: bool = False) -> None:
        """Makes a packet of the whole transactions, and if asked another of the open one so far."""
        boundary = sql.lsn_text(self._boundary)
        if self._committed:
            self._emit(self._committed, LogPosition(boundary=boundary), self._commit_time_us)
            self._committed = self._first_ordinal = 0
        if inside_transaction and self._begin and len(self._ends) > 1:
            commit, time_us = struct.unpack_from(">Qq", self._begin, 1)
            ordinal = self._first_ordinal + len(self._ends) - 1
            position = LogPosition(boundary=boundary, open_transaction=sql.lsn_text(commit), ordinal=ordinal)
            self._emit(len(self._ends), position, time_us)
            self._first_ordinal = ordinal
            self._append(self._begin)

    def _on_begin(self, message: bytes) -> None:
        if resuming := self._resuming:
            if sql.lsn_text(int.from_bytes(message[1:9])) != resuming.open_transaction:
                raise LogLost(f"The source did not send the rest of the transaction at {resuming.open_transaction}.")
            self._to_skip = self._first_ordinal = resuming.ordinal
            self._resuming = None
        self._begin = message
        self._append(message)

    def _on_commit(self, message: bytes | memoryview) -> None:
        if self._to_skip:
            raise LogLost("The source sent a transaction again with fewer changes than before.")
        self._boundary, self._commit_time_us = struct.unpack_from(">Qq", message, 10)
        self._append(message)
        self._begin, self._committed = None, len(self._ends)

    def _append(self, message: bytes | memoryview) -> None:
        self._buffer += message
        self._ends.append(len(self._buffer))

    def _emit(self, count: int, position: LogPosition, commit_time_us: int) -> None:
        ends = self._ends[:count]
        messages = bytes(memoryview(self._buffer)[: ends[-1]])
        self._buffer = self._buffer[ends[-1] :]
        self._ends = [end - ends[-1] for end in self._ends[count:]]
        schemas = {str(int.from_bytes(table)): self._relations[table] for table in _tables_in(messages, ends)}
        payload = b"".join((HEADER.pack(count, self._first_ordinal), struct.pack(f"<{count}I", *ends), messages))
        self.ready.append(Packet(payload, schemas, position, (commit_time_us + POSTGRES_EPOCH_US) // 1000))


def truncated_tables(messages: bytes, start: int) -> list[bytes]:
    count = int.from_bytes(messages[start + 1 : start + 5])
    return [messages[start + 6 + 4 * index : start + 10 + 4 * index] for index in range(count)]


def _tables_in(messages: bytes, ends: list[int]) -> set[bytes]:
    heads = {messages[start : start + 5] for start in ends[:-1]}
    tables = {head[1:] for head in heads if head[0] in (INSERT, UPDATE, DELETE)}
    if any(head[0] == TRUNCATE for head in heads):
        for start in ends[:-1]:
            if messages[start] == TRUNCATE:
                tables.update(truncated_tables(messages, start))
    return tables
