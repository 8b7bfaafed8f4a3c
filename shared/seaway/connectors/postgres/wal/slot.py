"""The replication slot and the publication that a capture keeps on its source. Both have the same name."""

import struct
import time
from collections.abc import Sequence
from typing import Any

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.catalog import oids
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.source_checks import unfit_to_publish, unsafe_to_publish
from seaway.connectors.postgres.wal import ddl_trigger
from seaway.connectors.postgres.wal.differences import KEY_CHANGED
from seaway.connectors.postgres.wal.trail import Trail
from seaway.connectors.protocols import LogLost
from seaway.errors import BadInput, NeedsOperator, Transient
from seaway.failpoints import Point, failpoint
from seaway.model.tables import TableSchema

# Just long enough for the server to make autovacuum give way. The log is not read while a lock is waited for.
_LOCK_TIMEOUT = "SET LOCAL lock_timeout = '1500ms';"
_EVICTION_TIMEOUT_S = 5
_HAS_FAILOVER_FROM = 170_000


def slot_name(source_id: str) -> str:
    return f"seaway_{source_id}"


class Slot:
    def __init__(self, connection: Connection, name: str) -> None:
        self._connection, self._name, self._literal = connection, sql.name(name), sql.literal(name)
        self._label = name
        self._signature = f"hashtextextended({sql.literal(f'seaway capture {name}')}, 0)"
        self._published = (
            "SELECT prrelid FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid"
            f" WHERE p.pubname = {self._literal}"
        )

    def sign_in(self) -> None:
        """The session holds a lock that is named for the slot, so that a successor can find it."""
        self._connection.run(f"SELECT pg_advisory_lock_shared({self._signature})")

    def create(self, patience_s: float) -> str:
        """Replaces whatever has this name, and returns the position that the new slot starts at."""
        self.drop()
        # From version 18, updates fail if a generated column is in the replica identity and not published.
        generated = ", publish_generated_columns = stored" if self._connection.version >= 180_000 else ""
        with failpoint(Point.SLOT_PUBLICATION, self._label):
            self._connection.run(f"CREATE PUBLICATION {self._name} WITH (publish_via_partition_root{generated})")
        failover = ", failover => true" if self._connection.version >= _HAS_FAILOVER_FROM else ""
        try:
            with failpoint(Point.SLOT_CREATE, self._label):
                position: str = self._connection.value(
                    f"SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = {int(patience_s * 1000)};"
                    f"SELECT lsn::text FROM pg_create_logical_replication_slot({self._literal}, 'pgoutput'{failover})"
                )
        except Transient as error:
            if "statement timeout" in error.cause:
                raise Transient(
                    "The source creates a slot only once the transactions that are open now have ended.",
                    "Wait, or end the oldest one in pg_stat_activity.",
                ) from None
            if "slots are in use" in error.cause:
                raise BadInput("The source has no free replication slot.", "Raise max_replication_slots.") from None
            raise
        return position

    def verify(self, position: str, was_promoted: bool = False) -> None:
        """Raises unless the slot can still send all that follows the position."""
        self._take_over()
        found = self._connection.row(
            f"""SELECT wal_status, confirmed_flush_lsn::text, pg_current_wal_flush_lsn()::text,
                EXISTS (SELECT FROM pg_publication WHERE pubname = slot_name)
            FROM pg_replication_slots WHERE slot_name = {self._literal} AND database = current_database()"""
        )
        lost = f"Changes after {position} are lost: the replication slot {self._label}"
        if found is None and was_promoted:
            raise LogLost(
                f"{lost} was not synchronised to the standby that has been promoted.",
                "Run `seaway resync` on the job to copy its tables again. For the next failover, give standbys of "
                "PostgreSQL 17 or later sync_replication_slots, hot_standby_feedback and a primary_slot_name.",
            )
        if found is None:
            raise LogLost(f"{lost} was dropped.")
        status, confirmed, log_end, has_publication = found
        if status == "lost":
            raise LogLost(f"{lost} was invalidated, and its log removed (see max_slot_wal_keep_size).")
        if confirmed is None or sql.lsn_number(confirmed) > sql.lsn_number(position):
            raise LogLost(f"{lost} is at {confirmed}, so it was created again or moved.")
        if sql.lsn_number(log_end) < sql.lsn_number(position):
            raise LogLost(f"The source's log ends at {log_end}, before {position}: it was restored to an earlier time.")
        if not has_publication:
            raise LogLost(f"{lost} has lost its publication.")

    def has_sent(self, trail: Trail, extent: int) -> bool:
        """Whether the log is the one that was read, between the slot's position and the extent of the cache.

        A copy of a server's files has its identity, its timeline and its slot, but then goes its own way.
        """
        confirmed = sql.lsn_number(self._property("confirmed_flush_lsn::text"))
        if confirmed >= extent:
            return True
        last_begin = self._connection.value(
            f"""SELECT max(encode(substring(data FROM 2 FOR 16), 'hex') COLLATE "C")
            FROM pg_logical_slot_peek_binary_changes({self._literal}, '{sql.lsn_text(extent)}', NULL,
                'proto_version', '1', 'messages', 'true', 'publication_names', {sql.literal(self._name)})
            WHERE get_byte(data, 0) = ascii('B') AND substring(data FROM 2 FOR 8) < int8send({extent})"""
        )
        last = struct.unpack(">Qq", bytes.fromhex(last_begin)) if last_begin else None
        if trail.commit_time_us and trail.commit >= confirmed:
            return last == (trail.commit, trail.commit_time_us)
        return last is None or last[0] < trail.commit

    def lacks_failover(self) -> bool:
        """As a slot does that an earlier Seaway created."""
        return self._connection.version >= _HAS_FAILOVER_FROM and not self._property("failover")

    def publish(self, tables: Sequence[TableSchema]) -> None:
        """By identity, whatever their names and columns are now."""
        published = self._published_ids()
        missing = [table for table in tables if table.id not in published]
        while missing and (names := self._publishable(missing)):
            listed = ", ".join(f"ONLY {name}" for name in names)
            try:
                self._connection.run(f"BEGIN; {_LOCK_TIMEOUT} ALTER PUBLICATION {self._name} ADD TABLE {listed}")
                # Under the locks, so that it cannot change any more.
                is_sound = self._publishable(missing) == names
            except (Transient, NeedsOperator) as error:
                self._connection.run("ROLLBACK")
                if isinstance(error, Transient) or self._publishable(missing) == names:
                    raise
            else:
                with failpoint(Point.SLOT_PUBLISH, self._label):
                    self._connection.run("COMMIT" if is_sound else "ROLLBACK")
                if is_sound:
                    return

    def keep_only(self, tables: Sequence[TableSchema]) -> None:
        surplus = self._connection.value(
            f"""SELECT string_agg('ONLY ' || c.oid::regclass, ', ') FROM pg_class c
            WHERE c.oid IN ({self._published}) AND (c.oid <> ALL ({oids(tables)}) OR {unsafe_to_publish()})"""
        )
        if surplus:
            with failpoint(Point.SLOT_UNPUBLISH, self._label):
                self._connection.run(f"{_LOCK_TIMEOUT} ALTER PUBLICATION {self._name} DROP TABLE {surplus}")

    def changed_tables(self, tables: Sequence[TableSchema]) -> list[str | None]:
        harmed = self._connection.rows(
            f"""SELECT c.oid::text, {unsafe_to_publish()} FROM pg_class c
            WHERE c.oid = ANY ({oids(tables)}) AND c.oid NOT IN ({self._published})"""
        )
        gone = f"it is no longer in the publication {self._label}"
        causes = {oid: f"{KEY_CHANGED}, so {gone}" if is_harmed else gone for oid, is_harmed in harmed}
        return [causes.get(table.id) for table in tables]

    def use_trigger(self, wanted: bool) -> None:
        ddl_trigger.enrol(self._connection, self._label, wanted)

    def retained_bytes(self) -> int | None:
        return self._bytes_after("restart_lsn")

    def unconfirmed_bytes(self) -> int | None:
        return self._bytes_after("confirmed_flush_lsn")

    def _bytes_after(self, column: str) -> int | None:
        size: int | None = self._connection.value(
            f"SELECT (pg_current_wal_lsn() - {column})::bigint FROM pg_replication_slots"
            f" WHERE slot_name = {self._literal}"
        )
        return size

    def drop(self) -> None:
        self._take_over()
        slots = f"pg_replication_slots WHERE slot_name = {self._literal}"
        with failpoint(Point.SLOT_DROP, self._label):
            self._connection.run(f"SELECT pg_drop_replication_slot(slot_name) FROM {slots}")
        self._connection.run(f"DROP PUBLICATION IF EXISTS {self._name}")
        self.use_trigger(False)

    def _property(self, column: str) -> Any:
        found = self._connection.row(f"SELECT {column} FROM pg_replication_slots WHERE slot_name = {self._literal}")
        if found is None:  # The next attempt says so.
            raise Transient(f"The slot {self._label} has just been dropped.")
        return found[0]

    def _publishable(self, tables: Sequence[TableSchema]) -> dict[str, int]:
        """Their ids, by their present names."""
        return dict(
            self._connection.rows(
                f"""SELECT c.oid::regclass::text, c.oid FROM pg_class c
                WHERE c.oid = ANY ({oids(tables)}) AND NOT ({unfit_to_publish()})"""
            )
        )

    def _published_ids(self) -> set[str]:
        return {str(oid) for (oid,) in self._connection.rows(self._published)}

    def _take_over(self) -> None:
        """A capture that was frozen may hold the slot or a table's lock, and would change both when it wakes."""
        self._connection.run(
            f"""SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE locktype = 'advisory' AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = {self._signature}
              AND datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()"""
        )
        deadline = time.monotonic() + _EVICTION_TIMEOUT_S
        while self._connection.rows(
            "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots"
            f" WHERE slot_name = {self._literal} AND active"
        ):
            if time.monotonic() > deadline:
                raise Transient(f"The slot {self._label} is in use by another process.", "End that process.")
            time.sleep(0.02)
