"""Packs pgoutput messages into packets without decoding their rows.

A packet's payload, format 1, little-endian: the number of messages (4 bytes), the ordinal that its first
transaction has already reached (8 bytes), the end of each message (4 bytes each), then the messages as sent.
It always starts with a Begin, repeated if the transaction began in an earlier packet.

Two kinds are Seaway's own. A Description has a table's id and what the event trigger wrote, and takes an ordinal.
A Partitions note has a table's id and that of the partition which the next row is the first of, and takes none.
That id is 0 if the partition's replica identity is not the table's.
"""

import itertools
import operator
import re
import struct
from collections.abc import Sequence

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.wal.ddl_messages import PREFIX, verified
from seaway.connectors.protocols import LogLost, Packet
from seaway.errors import NeedsOperator
from seaway.model.frames import LogPosition

PACKET_BYTES = 1 << 20
HEADER = struct.Struct("<IQ")
POSTGRES_EPOCH_US = 946_684_800_000_000
BEGIN, COMMIT, INSERT, UPDATE, DELETE, TRUNCATE, RELATION = b"BCIUDTR"
DESCRIPTION, PARTITIONS = b"MN"

_COUNTED = frozenset((INSERT, UPDATE, DELETE, TRUNCATE, DESCRIPTION))
_WITHOUT_EFFECT = frozenset(b"OY")  # A replication origin, and a type's name.
_MESSAGE, _TRANSACTIONAL = ord("M"), 1
_OUR_PREFIX, _PREFIX_AT = PREFIX.encode() + b"\0", 10
_NO_TABLE = bytes(4)
_USUAL_KINDS = re.compile(rb"[BCIUD]*")


class Packer:
    def __init__(self, after: LogPosition, packet_bytes: int = PACKET_BYTES) -> None:
        self.ready: list[Packet] = []
        self.key = b""  # Of the event trigger.
        self._packet_bytes = packet_bytes
        self._boundary = sql.lsn_number(after.boundary)
        self._resuming = after if after.open_transaction else None
        self._to_skip = 0
        self._relations: dict[bytes, bytes] = {}
        self._just_described: list[bytes] = []
        self._notes = 0  # Of the open transaction, in the buffer.
        self._buffer = bytearray()
        self._ends: list[int] = []
        self._committed = 0  # Messages in the buffer up to the last Commit.
        self._begin: bytes | None = None
        self._first_ordinal = 0
        self._commit_time_us = 0

    def add_all(self, messages: Sequence[bytes | memoryview]) -> None:
        """As `add` for each, but runs of the usual kinds take no Python step per message, and are not cut."""
        kinds, done = first_bytes(messages), 0
        while done < len(messages):
            needs_care = self._just_described or self._to_skip or self._resuming
            if not needs_care and (run := _USUAL_KINDS.match(kinds, done)) and run.end() > done:
                self._add_usual(messages[done : run.end()], run[0])
                done = run.end()
            else:
                self.add(messages[done])
                done += 1

    def add(self, message: bytes | memoryview) -> None:
        kind = message[0]
        if kind == _MESSAGE:
            message = self._description_in(message)
            if not message:
                return
        if kind in _COUNTED:
            if self._just_described:
                self._note_partitions(message)
            if self._to_skip:
                self._to_skip -= 1
                return
            self._append(message)
            self._cut_if_full()
        elif kind == BEGIN:
            self._on_begin(bytes(message))
        elif kind == COMMIT:
            self._on_commit(message)
        elif kind == RELATION:
            table, relation = bytes(message[1:5]), bytes(message)
            if self._relations.get(table, relation) != relation:
                self.cut(inside_transaction=True)  # A packet has one schema for each table.
            self._relations[table] = relation
            self._just_described.append(table)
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
            ordinal = self._first_ordinal + len(self._ends) - 1 - self._notes
            position = LogPosition(boundary=boundary, open_transaction=sql.lsn_text(commit), ordinal=ordinal)
            self._emit(len(self._ends), position, time_us)
            self._first_ordinal, self._notes = ordinal, 0
            self._append(self._begin)

    def _add_usual(self, messages: Sequence[bytes | memoryview], kinds: bytes) -> None:
        if (last_commit := kinds.rfind(COMMIT)) >= 0:
            self._extend(messages[:last_commit])
            self._on_commit(messages[last_commit])
        if (last_begin := kinds.rfind(BEGIN)) > last_commit:
            self._begin = bytes(messages[last_begin])
        self._extend(messages[last_commit + 1 :])
        self._cut_if_full()

    def _cut_if_full(self) -> None:
        if len(self._buffer) >= self._packet_bytes:
            self.cut(inside_transaction=not self._committed)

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
        self._begin, self._committed, self._notes = None, len(self._ends), 0

    def _description_in(self, message: bytes | memoryview) -> bytes:
        """One that is not signed keeps its ordinal, since the key may be another when it is sent again."""
        prefix_end = _PREFIX_AT + len(_OUR_PREFIX)
        if not message[1] & _TRANSACTIONAL or message[_PREFIX_AT:prefix_end] != _OUR_PREFIX:
            return b""
        return bytes([DESCRIPTION]) + (verified(bytes(message[prefix_end + 4 :]), self.key) or _NO_TABLE)

    def _note_partitions(self, row: bytes | memoryview) -> None:
        """A partition's first row names only the partitioned table, but follows a Relation message for each."""
        table, described, self._just_described = bytes(row[1:5]), self._just_described, []
        if row[0] in (INSERT, UPDATE, DELETE) and described[-1] != table and table in described and not self._to_skip:
            partition = described[-1]
            identities = {self._relations[each][5:].split(b"\0", 2)[2][0] for each in (table, partition)}
            self._append(bytes([PARTITIONS]) + table + (partition if len(identities) == 1 else _NO_TABLE))
            self._notes += 1

    def _append(self, message: bytes | memoryview) -> None:
        self._buffer += message
        self._ends.append(len(self._buffer))

    def _extend(self, messages: Sequence[bytes | memoryview]) -> None:
        self._ends += itertools.islice(itertools.accumulate(map(len, messages), initial=len(self._buffer)), 1, None)
        self._buffer += b"".join(messages)

    def _emit(self, count: int, position: LogPosition, commit_time_us: int) -> None:
        ends = self._ends[:count]
        messages = bytes(memoryview(self._buffer)[: ends[-1]])
        self._buffer = self._buffer[ends[-1] :]
        self._ends = [end - ends[-1] for end in self._ends[count:]]
        schemas = {str(int.from_bytes(table)): self._relations.get(table, b"") for table in _tables_in(messages, ends)}
        payload = b"".join((HEADER.pack(count, self._first_ordinal), struct.pack(f"<{count}I", *ends), messages))
        self.ready.append(Packet(payload, schemas, position, (commit_time_us + POSTGRES_EPOCH_US) // 1000))


def first_bytes(messages: Sequence[bytes | memoryview]) -> bytes:
    return bytes(map(operator.itemgetter(0), messages))


def last_transaction(packet: Packet) -> tuple[int, int]:
    """The place and the time of its commit, from its Begin if the packet ends inside it."""
    if packet.position.open_transaction:
        return struct.unpack_from(">Qq", packet.payload, HEADER.size + 4 * HEADER.unpack_from(packet.payload)[0] + 1)
    return struct.unpack(">Q8xq", packet.payload[-24:])


def truncated_tables(messages: bytes, start: int) -> list[bytes]:
    count = int.from_bytes(messages[start + 1 : start + 5])
    return [messages[start + 6 + 4 * index : start + 10 + 4 * index] for index in range(count)]


def _tables_in(messages: bytes, ends: list[int]) -> set[bytes]:
    heads = {messages[start : start + 5] for start in ends[:-1]}
    tables = {head[1:] for head in heads if head[0] in (INSERT, UPDATE, DELETE, DESCRIPTION)} - {_NO_TABLE}
    if any(head[0] == TRUNCATE for head in heads):
        for start in ends[:-1]:
            if messages[start] == TRUNCATE:
                tables.update(truncated_tables(messages, start))
    return tables
