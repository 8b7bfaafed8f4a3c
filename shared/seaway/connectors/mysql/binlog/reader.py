"""Groups events into transactions, and keeps those of the wanted tables. No row is decoded."""

import struct
from collections.abc import Iterator
from zlib import crc32

from seaway.connectors.mysql.binlog import events
from seaway.connectors.mysql.binlog.choice import Choice
from seaway.connectors.mysql.binlog.events import CHECKED, CHECKSUM_BYTES, HEADER, HEADER_BYTES, ROWS, TABLE_MAP
from seaway.connectors.mysql.binlog.transaction import MEMORY_BYTES, Passage, Transaction
from seaway.connectors.protocols import LogLost
from seaway.errors import NeedsOperator, Transient

_END = struct.Struct("<13xI")
_MYSQL_GTIDS = (events.GTID, events.ANONYMOUS_GTID, events.TAGGED_GTID)
_GTID_LISTS = (events.PREVIOUS_GTIDS, events.MARIADB_GTID_LIST)


class Reader:
    def __init__(self, choice: Choice) -> None:
        self._choice = choice
        self.file, self._offset, self._file_time = "", 0, 0
        self._stop: int | None = None  # Where an event's body ends: before its checksum, if the file has them.
        self._open: Transaction | None = None
        self._maps: dict[bytes, bytes] = {}  # By the log's number for a table. Empty for one that is not wanted.

    def read(self, found: list[bytes]) -> Iterator[Transaction | Passage]:
        before = self._open
        yield from self._read(found, None)
        if before and before is self._open:
            self._offset += sum(map(len, found))

    def _read(self, found: list[bytes], container: bytes | None) -> Iterator[Transaction | Passage]:
        stop = None if container else self._stop
        maps, chosen, current = self._maps, self._choice.maps, self._open
        for event in found:
            kind = event[4]
            if kind in ROWS and current:
                current.count += 1
                table_map = maps.get(event[19:25])
                if table_map:
                    if stop and crc32(event) != CHECKED:
                        raise self._damaged()
                    current.entries.append((current.count, table_map, event[:stop]))
                    current.size += len(event)
                    if current.size > MEMORY_BYTES:
                        current.spool()
                elif table_map is None and event[19:25] != b"\xff\xff\xff\0\0\0":  # That one only ends a statement.
                    raise self._unreadable("rows without their table")
            elif kind == TABLE_MAP and current:
                table_map = chosen.get(event[27:stop])
                if table_map is None:
                    if stop and crc32(event) != CHECKED:
                        raise self._damaged()
                    table_map = self._choice.table_map(event[27:stop])
                maps[event[19:25]] = table_map
            elif kind == events.XID and current:
                yield self._finish(current, container or event)
                current = None
            elif kind in _MYSQL_GTIDS and not current:
                current = self._open = Transaction(event, *events.mysql_gtid(event))
            elif kind == events.MARIADB_GTID and not current:
                current = self._open = Transaction(event[:stop], *events.mariadb_gtid(event))
            elif kind in events.QUERIES and current:
                if stop and crc32(event) != CHECKED:
                    raise self._damaged()
                if self._query(current, event[:stop]):
                    yield self._finish(current, container or event)
                    current = None
            else:
                yield from self._other(event)
                stop, current = None if container else self._stop, self._open

    def _finish(self, transaction: Transaction, last: bytes) -> Transaction:
        transaction.end = self._advance(last)
        self._open = None
        self._maps.clear()
        return transaction

    def _advance(self, event: bytes) -> int:
        """An event has only the low 32 bits of its offset, and one transaction can make a file longer than that."""
        low: int = _END.unpack_from(event)[0]
        self._offset = max(low, self._offset + (low - self._offset + 2**31) % 2**32 - 2**31)
        return self._offset

    def _query(self, current: Transaction, event: bytes) -> bool:
        """Returns whether it ends the transaction."""
        text = events.query_text(event)
        if text == b"BEGIN" or text.startswith((b"XA START ", b"XA END ")):
            current.begun = True
        elif text == b"COMMIT":
            return True
        elif text == b"ROLLBACK":
            current.roll_back()
            return True
        elif text.startswith(b"SAVEPOINT "):
            current.save(text[10:])
        elif text.startswith(b"ROLLBACK TO "):
            current.roll_back_to(text[12:])
        elif text.startswith(b"XA COMMIT "):
            current.commits = text[10:].lower()
            return True
        elif text.startswith(b"XA ROLLBACK "):
            current.abandons = text[12:].lower()
            return True
        elif current.start[4] != events.MARIADB_GTID or not events.is_unfinished_alter(current.start):
            current.count += 1
            if statement := self._choice.statement(event, text):
                current.entries.append((current.count, b"", statement.encoded()))
                current.alters |= statement.alters
        return not current.begun

    def _other(self, event: bytes) -> Iterator[Transaction | Passage]:
        time_s, kind, _, _, end, _ = HEADER.unpack_from(event)
        body, current = event[HEADER_BYTES : self._stop], self._open
        if kind == events.COMPRESSED_TRANSACTION and current:
            if self._stop and crc32(event) != CHECKED:
                raise self._damaged()
            for inner in events.inflated(event[: self._stop]):
                yield from self._read(inner, event)
        elif kind == events.XA_PREPARE and current:
            current.prepared = b"" if body[0] else events.xa_name(event)  # Or it commits in one phase.
            yield self._finish(current, event)
        elif kind == events.ROTATE:
            # The first comes before anything says whether events have checksums.
            file = event[HEADER_BYTES + 8 : -CHECKSUM_BYTES if crc32(event) == CHECKED else None].decode()
            self.file, self._offset, self._file_time = file, int.from_bytes(body[:8], "little"), 0
            if current:  # The server crashed while it wrote this one, and rolled it back.
                current.discard()
                self._open = None
        elif kind == events.FORMAT:
            self._stop, self._file_time = -CHECKSUM_BYTES if event[-5] == 1 else None, time_s
            yield Passage(self.file, self._offset, time_s)
        elif kind == events.INCIDENT:
            said = body[3 : 3 + body[2]].decode(errors="replace").rstrip(".")
            raise LogLost(f"The source could not write some changes to its binary log, {self._where()}: {said}.")
        elif kind in events.WITHOUT_EFFECT or kind in _GTID_LISTS or kind == events.HEARTBEAT:
            is_here = kind != events.HEARTBEAT or (self._file_time and body.endswith(self.file.encode()))
            if end and is_here and not current:
                yield Passage(self.file, self._advance(event), self._file_time, body if kind in _GTID_LISTS else None)
        elif kind in ROWS or kind in events.QUERIES or kind in (TABLE_MAP, events.XID, events.XA_PREPARE):
            raise NeedsOperator(
                f"The binary log does not start a transaction {self._where()}.",
                "Start the job at the offset of a GTID event, as SHOW BINLOG EVENTS lists them.",
            )
        elif kind in _MYSQL_GTIDS or kind == events.MARIADB_GTID:
            raise self._unreadable("a transaction without an end")
        else:
            raise self._unreadable(f"an event of unknown type {kind}")

    def _where(self) -> str:
        return f"after {self.file}:{self._offset}"

    def _unreadable(self, what: str) -> NeedsOperator:
        return NeedsOperator(f"The binary log holds {what}, {self._where()}.", "Upgrade Seaway.")

    def _damaged(self) -> Transient:
        return Transient(
            f"An event of the binary log {self._where()} does not match its checksum.",
            "If it lasts, check the source's disk, then delete the source's jobs and start them again.",
        )
