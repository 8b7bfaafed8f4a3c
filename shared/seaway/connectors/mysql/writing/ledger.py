"""A pipeline's state in its target: InnoDB tables named `_seaway_*`, written in the same transactions as rows."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.failures import Refused
from seaway.connectors.mysql.writing.target import TargetName, create_database
from seaway.connectors.protocols import Writer
from seaway.errors import Fenced, NeedsOperator, Transient
from seaway.failpoints import Point, failpoint
from seaway.model.base import digest
from seaway.model.progress import Cursor, PipelineState, Split, TableState

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

LEDGER_FORMAT = 1
SUPERSEDED = 2**63 - 1
_LONGEST_LOCK_WAIT_S = 10
_OWNER = "pipeline varchar(191) NOT NULL, table_id varchar(191) NOT NULL"
_PARTS = {
    "tables": f"""{_OWNER}, state longtext NOT NULL, target char(16), tenancy longtext,
        PRIMARY KEY (pipeline, table_id), INDEX (target)""",
    "splits": f"""{_OWNER}, number int NOT NULL, load_id varchar(191) NOT NULL, bounds longtext NOT NULL,
        estimated_bytes bigint NOT NULL, loaded bigint, PRIMARY KEY (pipeline, table_id, number)""",
    "staged": f"""{_OWNER}, split int NOT NULL, batch int NOT NULL, piece int NOT NULL, data mediumblob NOT NULL,
        PRIMARY KEY (pipeline, table_id, split, batch, piece)""",
    "cursors": """target char(16) NOT NULL, reader char(16) NOT NULL, place longtext NOT NULL,
        PRIMARY KEY (target, reader)""",
    "dead_letters": f"""number bigint NOT NULL AUTO_INCREMENT PRIMARY KEY, {_OWNER}, job text NOT NULL,
        origin text NOT NULL, operation varchar(16) NOT NULL, row_key longtext NOT NULL, row_values longtext NOT NULL,
        reason text NOT NULL, set_aside_at datetime(6) NOT NULL, INDEX (pipeline, table_id)""",
    # Last, so that it stands for all.
    "positions": """pipeline varchar(191) NOT NULL PRIMARY KEY, format int NOT NULL, job text NOT NULL,
        epoch bigint NOT NULL, place longtext, place_id char(16), last_write bigint NOT NULL DEFAULT 0,
        released boolean NOT NULL DEFAULT false, statements_run longtext""",
}
_SETTINGS = """unique_checks = 1, sql_notes = 1
    /*!80002 , range_optimizer_max_mem_size = 0 */
    /*M!100609 , explicit_defaults_for_timestamp = 1, in_predicate_conversion_threshold = 0 */"""


def as_copy(is_copy: bool = True) -> str:
    """Rows of a copy may arrive before their parents. A trigger can tell them by the variable."""
    return f"SET foreign_key_checks = {int(not is_copy)}, @seaway = {1 if is_copy else 'NULL'}"


class Ledger:
    """DDL commits by itself, so each transaction lies between a `begin` and a `commit`, with no DDL in it."""

    def __init__(self, connection: Connection, database: str, writer: Writer) -> None:
        self.connection, self.database, self.writer = connection, database, writer
        self.pipeline = sql.literal(writer.pipeline)
        self._signature = sql.literal(f"seaway {digest(database, writer.pipeline)} ")

    def part(self, name: str) -> str:
        return sql.name(self.database, f"_seaway_{name}")

    def key(self, table_id: str) -> str:
        return f"pipeline = {self.pipeline} AND table_id = {sql.literal(table_id)}"

    def exists(self) -> bool:
        name = TargetName(self.database, "_seaway_positions").compared(self.connection)
        return bool(self.connection.value(f"SELECT 1 FROM information_schema.TABLES WHERE {name.matching()}"))

    def sign_in(self, patience_s: float = 2 * _LONGEST_LOCK_WAIT_S) -> None:
        """The session holds a lock that is named for its pipeline, so that a successor can find it."""
        wait_s = max(1, int(min(patience_s / 2, _LONGEST_LOCK_WAIT_S)))
        self.connection.run(
            f"""{as_copy()}, lock_wait_timeout = {wait_s}, innodb_lock_wait_timeout = {wait_s}, {_SETTINGS};
            DO GET_LOCK(CONCAT({self._signature}, CONNECTION_ID()), 0)"""
        )

    def sign_out(self) -> None:
        self.connection.run("DO RELEASE_ALL_LOCKS()")

    def lock_for_ddl(self, name: TargetName) -> None:
        """Until `sign_out`. No epoch can stop DDL, but a successor ends this session, and then waits for this lock."""
        lock = sql.literal(f"seaway table {name.mark(self.connection)}")
        if not self.connection.value(f"SELECT GET_LOCK({lock}, {_LONGEST_LOCK_WAIT_S})"):
            raise Transient(f"Another writer is changing the target table {name}.")
        if self._epoch() != self.writer.epoch:
            raise self.refusal()

    def claim(self) -> PipelineState:
        connection, writer, positions = self.connection, self.writer, self.part("positions")
        if not self.exists():
            create_database(connection, self.database)
            for name, columns in _PARTS.items():
                options = "ENGINE = InnoDB ROW_FORMAT = DYNAMIC COLLATE utf8mb4_bin"
                with failpoint(Point.MYSQL_LEDGER, writer.job_name):
                    connection.run(f"CREATE TABLE IF NOT EXISTS {self.part(name)} ({columns}) {options}")
        if (self._epoch() or 0) > writer.epoch:
            raise self.refusal()
        self._end_earlier_sessions()
        with failpoint(Point.MYSQL_CLAIM, writer.job_name):
            found, epoch, place = connection.row(
                f"""INSERT INTO {positions} (pipeline, format, job, epoch)
                VALUES ({sql.literals((writer.pipeline, LEDGER_FORMAT, writer.job_name, writer.epoch))})
                ON DUPLICATE KEY UPDATE epoch = GREATEST(epoch, {writer.epoch});
                SELECT format, epoch, place FROM {positions} WHERE pipeline = {self.pipeline}"""
            )
        if epoch != writer.epoch:
            raise self.refusal()
        if found > LEDGER_FORMAT:
            raise NeedsOperator(f"The target's _seaway tables have format {found}.", "Upgrade the workers.")
        self._end_earlier_sessions()  # One may have begun meanwhile.
        return PipelineState(cursor=Cursor.model_validate_json(place) if place else None, tables=self._table_states())

    def stored_cursor(self) -> Cursor | None:
        query = f"SELECT place FROM {self.part('positions')} WHERE pipeline = {self.pipeline}"
        place = self.connection.value(query) if self.exists() else None
        return Cursor.model_validate_json(place) if place else None

    def release(self) -> None:
        if not self.exists() or (self._epoch() or 0) > self.writer.epoch:
            return
        self._end_earlier_sessions()
        with failpoint(Point.MYSQL_RELEASE, self.writer.job_name):
            is_released = self.connection.run(
                f"UPDATE {self.part('positions')} SET released = true, epoch = {self.writer.epoch}"
                f" WHERE pipeline = {self.pipeline} AND epoch <= {self.writer.epoch}"
            )
        if is_released:
            self.connection.run(f"DELETE FROM {self.part('staged')} WHERE pipeline = {self.pipeline}")

    def begin(self, is_copy: bool = True) -> None:
        self.connection.run(f"{as_copy(is_copy)}; BEGIN")

    def commit(self, point: Point, cursor: Cursor | None = None, expected: Cursor | None = None) -> None:
        """Commits only if the epoch is still the writer's, and the cursor still the expected one."""
        moved = f", place = {sql.literal(cursor.model_dump_json())}, place_id = {_place_id(cursor)}" if cursor else ""
        unmoved = f" AND place_id = {_place_id(expected)}" if expected else ""
        if not self.connection.run(
            f"UPDATE {self.part('positions')} SET last_write = UNIX_TIMESTAMP(){moved}"
            f" WHERE pipeline = {self.pipeline} AND epoch = {self.writer.epoch}{unmoved}"
        ):
            raise self.refusal()
        with failpoint(point, self.writer.job_name):
            self.connection.run("COMMIT")

    def save_tables(self, tables: Mapping[str, TableState]) -> None:
        for table_id, state in tables.items():
            stored = sql.literal(state.model_dump_json(exclude_defaults=True))
            self.connection.run(
                f"""INSERT INTO {self.part("tables")} (pipeline, table_id, state)
                VALUES ({self.pipeline}, {sql.literal(table_id)}, {stored}) ON DUPLICATE KEY UPDATE state = {stored}"""
            )

    def table_state(self, table_id: str) -> TableState | None:
        found = self.connection.value(f"SELECT state FROM {self.part('tables')} WHERE {self.key(table_id)}")
        return TableState.model_validate_json(found) if found else None

    def forget_table(self, table_id: str) -> None:
        self.replace_splits(table_id, "", [])
        self.connection.run(f"DELETE FROM {self.part('tables')} WHERE {self.key(table_id)}")

    def has_run(self, statements_id: str) -> bool:
        query = f"SELECT statements_run FROM {self.part('positions')} WHERE pipeline = {self.pipeline}"
        return statements_id in (self.connection.value(query) or "")

    def mark_as_run(self, statements_id: str) -> None:
        self.connection.run(
            f"UPDATE {self.part('positions')} SET statements_run = CONCAT_WS(',', statements_run, '{statements_id}')"
            f" WHERE pipeline = {self.pipeline}"
        )

    def replace_splits(self, table_id: str, load_id: str, splits: Sequence[Split]) -> None:
        """Waits for splits that are still being written."""
        self.connection.run(
            "; ".join(f"DELETE FROM {self.part(p)} WHERE {self.key(table_id)}" for p in ("splits", "staged"))
        )
        owner = self.writer.pipeline, table_id
        rows = [sql.literals((*owner, s.number, load_id, s.bounds, s.estimated_bytes, None)) for s in splits]
        for start in range(0, len(rows), 200):
            self.connection.run(f"INSERT INTO {self.part('splits')} VALUES ({'), ('.join(rows[start : start + 200])})")

    def unfinished_splits(self, table_id: str) -> list[Split]:
        """Waits for splits that an earlier attempt is still writing."""
        rows = self.connection.rows(
            f"SELECT number, bounds, estimated_bytes FROM {self.part('splits')}"
            f" WHERE {self.key(table_id)} AND loaded IS NULL ORDER BY number LOCK IN SHARE MODE"
        )
        return [Split(number=number, bounds=bounds, estimated_bytes=size) for number, bounds, size in rows]

    def lock_split(self, table_id: str, load_id: str, split: Split) -> int | None:
        """Returns the split's rows if another attempt has loaded it already."""
        found = self.connection.row(
            f"""SELECT loaded FROM {self.part("splits")}
            WHERE {self.key(table_id)} AND number = {split.number} AND load_id = {sql.literal(load_id)} FOR UPDATE"""
        )
        if found is None:
            raise self.refusal()
        loaded: int | None = found[0]
        return loaded

    def commit_split(self, table_id: str, split: Split, rows: int) -> None:
        self.connection.run(
            f"UPDATE {self.part('splits')} SET loaded = {rows} WHERE {self.key(table_id)} AND number = {split.number}"
        )
        self.commit(Point.MYSQL_SPLIT)

    def refusal(self) -> Exception:
        epoch = self._epoch()
        if epoch == SUPERSEDED:
            return NeedsOperator("Another run of this job has taken over its target tables.", "Delete this one.")
        if epoch is not None and epoch > self.writer.epoch:
            return Fenced("A newer writer has the pipeline.")
        return Transient("The target's stored position is not the expected one, so it is read again.")

    def _epoch(self) -> int | None:
        epoch: int | None = self.connection.value(
            f"SELECT epoch FROM {self.part('positions')} WHERE pipeline = {self.pipeline}"
        )
        return epoch

    def _end_earlier_sessions(self) -> None:
        """They could not commit anyway, but a frozen writer would keep its locks for ever."""
        for (session,) in self.connection.rows(
            f"""SELECT ID FROM information_schema.PROCESSLIST
            WHERE ID <> CONNECTION_ID() AND IS_USED_LOCK(CONCAT({self._signature}, ID)) = ID"""
        ):
            with contextlib.suppress(Refused):  # It has ended by itself.
                self.connection.run(f"KILL {session}")

    def _table_states(self) -> dict[str, TableState]:
        rows = self.connection.rows(
            f"""SELECT table_id, state, (SELECT SUM(COALESCE(loaded, 0)) FROM {self.part("splits")} s
                WHERE s.pipeline = t.pipeline AND s.table_id = t.table_id)
            FROM {self.part("tables")} t WHERE pipeline = {self.pipeline}"""
        )
        states = {}
        for table_id, stored, rows_so_far in rows:
            state = TableState.model_validate_json(stored)
            states[table_id] = state if rows_so_far is None else state.but(rows_copied=int(rows_so_far))
        return states


def _place_id(cursor: Cursor) -> str:
    return sql.literal(digest(cursor.log_id, cursor.sequence, cursor.turn))
