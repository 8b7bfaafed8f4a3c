"""Finds out, without a lock, which logged transactions a read can see.

A commit is in the binary log before the engine shows it, for long if it waits for a replica.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.binlog import positions
from seaway.connectors.mysql.binlog.positions import Position
from seaway.errors import Transient
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

PATIENCE_S = 30.0
BEGIN = "START TRANSACTION WITH CONSISTENT SNAPSHOT"
_EVENTS_PER_PAGE = 500
_MAX_PAGES = 200
_MAX_SCAN_BYTES = 16 << 20
_STARTS = (b"Gtid", b"Anonymous_Gtid")
_WITHOUT_OWN_TABLE = (b"Xid", b"Rows_query", b"Write_rows", b"Update_rows", b"Delete_rows")

Place = tuple[str, int]


def visible_position(connection: Connection) -> str:
    """Not before anything that is logged now. Every later read sees all transactions up to it."""
    wanted = Position.parse(positions.present(connection))
    for _ in _attempts("A commit is logged on the source but not yet visible.", "Check its semi-synchronous replicas."):
        if connection.is_mariadb:
            has_landed = Position(*_mariadb_place(connection, 1), wanted.server).place >= wanted.place
        else:
            now = _Moment.of(connection)
            since = (wanted.file, wanted.offset)
            if since[0] != now.logged[0] or now.logged[1] - since[1] > _MAX_SCAN_BYTES:
                since = now.logged
            has_landed = now.unsettled(connection, since, now.logged) is not None
            wanted = Position(*since, wanted.server, now.gtids)
        if has_landed:
            break
    return str(wanted)


def begin_exactly(connection: Connection, table: TableSchema) -> str:
    """Opens a transaction that sees just those changes of the table that precede the position returned."""
    hold = f"SELECT 1 FROM {sql.table_name(table)} LIMIT 0"  # Keeps DDL out, and no writer.
    if connection.is_mariadb:
        connection.run(f"{BEGIN}; {hold}")
        return positions.position_at(connection, *_mariadb_place(connection, 3))
    # MySQL does not tell where a snapshot is. Any place will do between two changes of this table.
    status, earlier = connection.log_status, None
    for _ in _attempts(
        f"{table.full_name} is written without a pause, so no moment was found at which to copy it exactly.",
        "Give it a primary key and a target that matches rows by it, or pause its writers for an instant.",
    ):
        now = _Moment.of(connection, f"{BEGIN}; {status}; {hold}; {status}")
        begun, held = now.later
        events = now.unsettled(connection, earlier if earlier and now.committing else now.logged, held)
        if events is not None and not any(event.may_change(table, rows_before=begun[1]) for event in events):
            break
        connection.run("ROLLBACK")
        if events is not None or not earlier or earlier[0] != held[0] or held[1] - earlier[1] > _MAX_SCAN_BYTES:
            earlier = now.logged
    return str(Position(*now.logged, positions.server_identity(connection), now.gtids))


@dataclass(frozen=True)
class _Event:
    start: int
    kind: bytes
    info: bytes

    def may_change(self, table: TableSchema, rows_before: int) -> bool:
        if self.kind == b"Table_map":
            return self.start < rows_before and f"({table.database}.{table.name})".encode() in self.info
        if self.kind == b"Query":
            return self.info not in (b"BEGIN", b"COMMIT")
        return not self.kind.startswith((*_STARTS, *_WITHOUT_OWN_TABLE, b"Transaction_payload"))


@dataclass(frozen=True)
class _Moment:
    """A MySQL transaction owns a GTID, or counts as anonymous, from before it is logged until it is visible."""

    logged: Place
    committing: int  # Counted just after `logged` was read.
    in_order: bool
    gtids: str | None  # Read just after that.
    later: list[Place]

    @classmethod
    def of(cls, connection: Connection, then: str = "") -> _Moment:
        (logged,), ((_, anonymous),), ((owned, in_order),), ((gtids,),), *later = connection.results(
            f"""{connection.log_status}; SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count';
            SELECT @@global.gtid_owned, @@binlog_order_commits;
            SELECT IF(@@gtid_mode = 'ON', @@global.gtid_executed, NULL); {then}""".strip()
        )
        committing, places = int(anonymous) + owned.count("#"), [rows[0][:2] for rows in later if rows]
        return cls(logged[:2], committing, bool(in_order), gtids and "".join(gtids.split()), places)

    def unsettled(self, connection: Connection, since: Place, until: Place) -> list[_Event] | None:
        """The events up to `until` that may not have been visible. None unless all before `since` surely were."""
        if not self.committing:
            return _events(connection, self.logged, until)
        events = _events(connection, since, until) if self.in_order else None
        starts = [n for n, e in enumerate(events or ()) if e.kind.startswith(_STARTS) and e.start < self.logged[1]]
        return events[starts[-self.committing] :] if events and len(starts) >= self.committing else None


def _events(connection: Connection, since: Place, until: Place) -> list[_Event] | None:
    """None if they are too many, or in two files."""
    (file, offset), events = since, list[_Event]()
    for _ in range(_MAX_PAGES if file == until[0] else 0):
        if offset >= until[1]:
            return events
        page = connection.rows(
            f"""SET character_set_results = binary;
            SHOW BINLOG EVENTS IN {sql.literal(file)} FROM {offset} LIMIT {_EVENTS_PER_PAGE};
            SET character_set_results = utf8mb4"""
        )
        # The events inside a compressed transaction start and end where it ends. No page can begin with one of them.
        is_full = len(page) == _EVENTS_PER_PAGE
        following = max(start for _, start, _, _, end, _ in page if start != end) if is_full else until[1]
        if not page or following <= offset or (not is_full and page[-1][4] < until[1]):
            break
        listed = (_Event(start - (start == end), kind, info or b"") for _, start, kind, _, end, info in page)
        events += [event for event in listed if event.start < min(following, until[1])]
        offset = following
    return None


def _mariadb_place(connection: Connection, readings: int) -> Place:
    """Of the open snapshot, or else of the last visible commit."""
    while True:  # The server passes the answer through a buffer that all sessions share.
        first, *others = connection.results("; ".join(["SHOW STATUS LIKE 'binlog_snapshot_%'"] * readings))
        if all(other == first for other in others):
            found = {name.lower(): value for name, value in first}
            return found["binlog_snapshot_file"], int(found["binlog_snapshot_position"])


def _attempts(cause: str, fix: str) -> Iterator[None]:
    began = time.monotonic()
    while (waited := time.monotonic() - began) < PATIENCE_S:
        yield
        time.sleep(min(waited / 20, 0.02))
    raise Transient(cause, fix)
