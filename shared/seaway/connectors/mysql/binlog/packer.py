"""Packs committed transactions into packets.

A packet's payload, format 1, little-endian: HEADER; JSON with the server, the GTID origins and the table maps;
8-byte numbers, TRANSACTION_FIELDS for each transaction and two for each entry (its table map, or STATEMENT, and its
end); then the entries. An entry is a rows event without its checksum, or a LoggedStatement.
"""

import json
import struct
import time
from collections.abc import Iterator

from seaway.connectors.mysql.binlog import events
from seaway.connectors.mysql.binlog.progress import Progress
from seaway.connectors.mysql.binlog.transaction import Transaction
from seaway.connectors.mysql.table_kinds import table_id
from seaway.connectors.protocols import LogLost, Packet
from seaway.model.frames import EVERY_TABLE, LogPosition

FORMAT = 1
PACKET_BYTES = 1 << 20
# The format, the size of the JSON, the counts of transactions and entries, and the first transaction's number and
# the ordinal that it has already reached.
HEADER = struct.Struct("<IIIIQQ")
TRANSACTION_FIELDS = ("entries", "place", "time_us", "origin", "number")  # `entries` counts up to its own last.
STATEMENT = 0


class Packer:
    def __init__(self, progress: Progress, after: LogPosition) -> None:
        self.ready: list[Packet] = []
        self._progress = progress
        self._resuming = after if after.open_transaction else None
        self._first_ordinal = after.ordinal
        self._clear()

    @property
    def has_commit(self) -> bool:
        return bool(self._transactions)

    def idle_position(self) -> LogPosition | None:
        busy = self._transactions or self.ready or self._resuming or self._first_ordinal
        return None if busy else self._progress.position()

    def add(self, transaction: Transaction) -> bool:
        """Takes a transaction that fits whole, as most do. Any other is for `add_in_parts`."""
        if self._resuming or transaction.is_spooled or transaction.size > PACKET_BYTES:
            return False
        if transaction.entries:
            buffer, entries, maps = self._buffer, self._entries, self._maps
            for _, table_map, event in transaction.kept():
                buffer += event
                entries += (maps.setdefault(table_map, len(maps)), len(buffer))
            self._describe(transaction)
            self._progress.commit += 1
        self._progress.pass_transaction(transaction)
        if len(self._buffer) >= PACKET_BYTES:
            self.cut()
        return True

    def add_in_parts(self, transaction: Transaction) -> Iterator[None]:
        """Yields after each packet."""
        name = f"{self._progress.place_of(transaction):x}"
        if self._resuming and self._resuming.open_transaction != name:
            raise LogLost(f"The source did not send the rest of the transaction after {self._resuming.boundary}.")
        self.cut()
        reached, self._resuming = self._first_ordinal, None
        for ordinal, table_map, event in transaction.kept():
            if ordinal > reached:
                if len(self._buffer) >= PACKET_BYTES:
                    self._describe(transaction)
                    self._emit(self._progress.position(name, reached), self._progress.commit + 1)
                    yield
                self._buffer += event
                self._entries += (self._maps.setdefault(table_map, len(self._maps)), len(self._buffer))
                reached = ordinal
        self._describe(transaction)
        self._progress.commit += 1
        self._progress.pass_transaction(transaction)
        self.cut()

    def cut(self) -> None:
        if count := len(self._transactions) // len(TRANSACTION_FIELDS):
            self._emit(self._progress.position(), self._progress.commit - count + 1)

    def give_up(self, cause: str) -> None:
        """Makes a last packet, whose position says that the log cannot be followed."""
        self.cut()
        self._progress.loss = cause
        position = self._progress.position()
        position = self._resuming.but(memo=position.memo) if self._resuming else position
        self.ready.append(Packet(b"", {}, position, time.time_ns() // 1_000_000))

    def _describe(self, transaction: Transaction) -> None:
        origin = self._origins.setdefault(transaction.origin, len(self._origins))
        place = self._progress.place_of(transaction)
        self._transactions += (len(self._entries) // 2, place, transaction.time_us, origin, transaction.number)
        self._time_us = transaction.time_us

    def _emit(self, position: LogPosition, first_commit: int) -> None:
        maps = [table_map.hex() for table_map in self._maps]
        about = json.dumps({"server": self._progress.server, "origins": list(self._origins), "maps": maps}).encode()
        counts = len(self._transactions) // len(TRANSACTION_FIELDS), len(self._entries) // 2
        header = HEADER.pack(FORMAT, len(about), *counts, first_commit, self._first_ordinal)
        numbers = struct.pack(f"<{len(self._transactions) + len(self._entries)}q", *self._transactions, *self._entries)
        schemas = {table_id(*events.table_name(table_map)): b"" for table_map in self._maps if table_map}
        if STATEMENT in self._entries[::2]:
            schemas[EVERY_TABLE] = b""
        payload = b"".join((header, about, numbers, self._buffer))
        self.ready.append(Packet(payload, schemas, position, self._time_us // 1000))
        self._first_ordinal = position.ordinal
        self._clear()

    def _clear(self) -> None:
        self._buffer = bytearray()
        self._transactions: list[int] = []
        self._entries: list[int] = []
        self._origins: dict[str, int] = {}
        self._maps = {b"": STATEMENT}
        self._time_us = 0
