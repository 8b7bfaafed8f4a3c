"""A pipeline's state in its target: tables in the schema `_seaway`, written in the same transactions as rows."""

import json
from collections.abc import Mapping, Sequence

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.writing.target import has_schema
from seaway.connectors.protocols import Writer
from seaway.errors import Fenced, NeedsOperator, Transient
from seaway.failpoints import Point, failpoint
from seaway.model.base import Problem, digest
from seaway.model.progress import Cursor, PipelineState, Split, TableState
from seaway.model.tables import TableSchema

LEDGER_FORMAT = 1
SUPERSEDED = 2**63 - 1
PARTS = ("positions", "tables", "splits", "cursors", "dead_letters")
LOCK = "SELECT pg_advisory_xact_lock(hashtext('_seaway'));"
BRIEFLY = "SET LOCAL lock_timeout = '2s';"  # Every reader of a table queues behind a wait to alter it.

_CREATE = """
CREATE TABLE IF NOT EXISTS _seaway.positions (
    pipeline text, writer int DEFAULT 0, format int NOT NULL, job text NOT NULL, epoch bigint NOT NULL,
    topic_id text, log_id text, cache_offset bigint, sequence bigint, source_position text, turn bigint,
    last_write xid, released boolean NOT NULL DEFAULT false, statements_run text[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (pipeline, writer));
CREATE TABLE IF NOT EXISTS _seaway.tables (
    pipeline text, table_id text, target regclass, origin text, schema_version text,
    created_columns text[], appending boolean NOT NULL DEFAULT false, shareable boolean NOT NULL DEFAULT false,
    stage text, prepared bigint, layout text, alteration text,
    generation bigint NOT NULL, state text NOT NULL, load_id text NOT NULL, storage text NOT NULL, cut text NOT NULL,
    exact boolean NOT NULL, horizon text NOT NULL, rows_copied bigint NOT NULL, cause text, fix text,
    details text NOT NULL,
    PRIMARY KEY (pipeline, table_id));
CREATE INDEX IF NOT EXISTS tables_target ON _seaway.tables (target);
CREATE TABLE IF NOT EXISTS _seaway.splits (
    pipeline text, table_id text, number int, load_id text NOT NULL, bounds text NOT NULL,
    estimated_bytes bigint NOT NULL, done boolean NOT NULL DEFAULT false, rows bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (pipeline, table_id, number));
CREATE TABLE IF NOT EXISTS _seaway.dead_letters (
    number bigint GENERATED ALWAYS AS IDENTITY, set_aside_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    job text NOT NULL, source_table text NOT NULL, target_table text NOT NULL, operation text NOT NULL,
    key json NOT NULL, data json NOT NULL, reason text NOT NULL, pipeline text, table_id text,
    PRIMARY KEY (pipeline, table_id, number));
CREATE TABLE IF NOT EXISTS _seaway.cursors (
    target regclass, job text, writer text, table_id text, cursor text NOT NULL,
    PRIMARY KEY (target, job, writer, table_id));
"""
# A pooled connection may be older than the grant.
_AS_REPLICA = """SELECT set_config('session_replication_role', 'replica', true)
    WHERE current_setting('session_replication_role') <> 'replica'
      AND has_parameter_privilege('session_replication_role', 'SET');"""
_PLAIN_FIELDS = ("generation", "load_id", "storage", "cut", "exact", "horizon", "rows_copied")
_STATE_COLUMNS = (*_PLAIN_FIELDS, "state", "cause", "fix", "details")
_CURSOR_COLUMNS = "topic_id, log_id, cache_offset, sequence, source_position, turn"


def lock_name(namespace: str, name: str) -> str:
    """Two jobs may be after the same table, or creating the same schema. A locked table holds up no other."""
    schema = sql.literal(sql.name(namespace))
    return f"""SELECT CASE WHEN to_regnamespace({schema}) IS NULL THEN pg_advisory_xact_lock(hashtext('_seaway'))
        ELSE pg_advisory_xact_lock_shared(hashtext('_seaway')) END,
        pg_advisory_xact_lock(hashtext({schema}), hashtext({sql.literal(name)}))"""


def ledger_exists(connection: Connection) -> bool:
    return bool(connection.value("SELECT to_regclass('_seaway.dead_letters') IS NOT NULL"))


def create_own_tables(connection: Connection, statements: str) -> None:
    """In one transaction with the schema `_seaway`, which others may be creating too."""
    connection.run(f"BEGIN; {LOCK}")
    if not has_schema(connection, "_seaway"):  # IF NOT EXISTS would need the privilege.
        connection.run("CREATE SCHEMA _seaway")
    connection.run(f"{statements} COMMIT")


def drop_stages(connection: Connection, condition: str) -> None:
    for (stage,) in connection.rows(f"SELECT stage FROM _seaway.tables WHERE stage IS NOT NULL AND {condition}"):
        connection.run(f"DROP TABLE IF EXISTS {sql.name(*stage.split('.'))}")


class Ledger:
    """Except for `claim`, `stored_cursor` and `release`, methods run inside a transaction that `begin` has opened."""

    def __init__(self, connection: Connection, writer: Writer) -> None:
        self.connection, self.writer = connection, writer
        self._pipeline = sql.literal(writer.pipeline)

    def begin(self, settings: str = "") -> None:
        self.connection.run(self.opening(settings))

    def opening(self, settings: str) -> str:
        """The transaction carries its writer's name, so that a successor can find it."""
        name = sql.literal(f"seaway {self.writer.pipeline} {self.writer.epoch}")
        as_replica = _AS_REPLICA if self.connection.version >= 150_000 and not self.connection.is_replica else ""
        return f"BEGIN; SET LOCAL application_name = {name}; {as_replica} {settings}"

    def claim(self) -> PipelineState:
        connection, writer = self.connection, self.writer
        self._end_earlier_transactions()
        if not ledger_exists(connection):
            with failpoint(Point.POSTGRES_LEDGER, writer.job_name):
                create_own_tables(connection, _CREATE)
        with failpoint(Point.POSTGRES_CLAIM, writer.job_name):
            found = connection.row(
                f"""INSERT INTO _seaway.positions AS p (pipeline, format, job, epoch)
                VALUES ({self._pipeline}, {LEDGER_FORMAT}, {sql.literal(writer.job_name)}, {writer.epoch})
                ON CONFLICT (pipeline, writer) DO UPDATE SET epoch = excluded.epoch WHERE p.epoch <= excluded.epoch
                RETURNING format, {_CURSOR_COLUMNS}"""
            )
        if found is None:
            raise self.refusal()
        if found[0] > LEDGER_FORMAT:
            raise NeedsOperator(f"The target's _seaway schema has format {found[0]}.", "Upgrade the workers.")
        cursor = Cursor(**dict(zip(Cursor.model_fields, found[1:], strict=True))) if found[1] else None
        return PipelineState(cursor=cursor, tables=self._table_states())

    def stored_cursor(self) -> Cursor | None:
        query = f"SELECT {_CURSOR_COLUMNS} FROM _seaway.positions WHERE pipeline = {self._pipeline}"
        found = self.connection.row(query) if ledger_exists(self.connection) else None
        return Cursor(**dict(zip(Cursor.model_fields, found, strict=True))) if found and found[0] else None

    def release(self) -> None:
        if not ledger_exists(self.connection):
            return
        with failpoint(Point.POSTGRES_RELEASE, self.writer.job_name):
            is_released = self.connection.run(
                f"UPDATE _seaway.positions SET released = true, epoch = {self.writer.epoch}"
                f" WHERE pipeline = {self._pipeline} AND epoch <= {self.writer.epoch}"
            )
        if is_released:
            drop_stages(self.connection, f"pipeline = {self._pipeline}")

    def commit(self, point: Point, cursor: Cursor | None = None, expected: Cursor | None = None) -> None:
        """Commits only if the epoch is still the writer's, and the cursor still the expected one."""
        mine = f"pipeline = {self._pipeline} AND epoch = {self.writer.epoch}"
        change = f"({_CURSOR_COLUMNS}) = ({sql.literals(cursor.model_dump().values())})" if cursor else "epoch = epoch"
        place = expected and sql.literals((expected.log_id, expected.sequence, expected.turn))
        unmoved = f"(log_id, sequence, turn) = ({place})" if place else "true"
        # A savepoint's id is newer than that of any row that this transaction wrote.
        if not self.connection.run(f"SAVEPOINT last; UPDATE _seaway.positions SET {change} WHERE {mine} AND {unmoved}"):
            raise self.refusal()
        with failpoint(point, self.writer.job_name):
            self.connection.run(f"UPDATE _seaway.positions SET last_write = xmin WHERE {mine}; COMMIT")

    def note_write(self) -> None:
        """For a repair, whose rows a later run must not take for a user's."""
        update, mine = "UPDATE _seaway.positions SET", f"WHERE pipeline = {self._pipeline}"
        self.connection.run(f"SAVEPOINT last; {update} epoch = epoch {mine}; {update} last_write = xmin {mine}")

    def save_tables(self, tables: Mapping[str, TableState]) -> None:
        if not tables:
            return
        rows = ", ".join(f"({self._pipeline}, {sql.literals((t, *_values(s)))})" for t, s in tables.items())
        changes = ", ".join(f"{column} = excluded.{column}" for column in _STATE_COLUMNS)
        self.connection.run(
            f"INSERT INTO _seaway.tables (pipeline, table_id, {', '.join(_STATE_COLUMNS)}) VALUES {rows}"
            f" ON CONFLICT (pipeline, table_id) DO UPDATE SET {changes}"
        )

    def run_once(self, statements: str) -> None:
        """Under LOCK. They are recorded last, since every other transaction of the pipeline needs that row."""
        mine, mark = f"pipeline = {self._pipeline}", sql.literal(digest(statements))
        if self.connection.value(f"SELECT {mark} <> ALL (statements_run) FROM _seaway.positions WHERE {mine}"):
            self.connection.run_as_user(statements)
            self.connection.run(
                f"UPDATE _seaway.positions SET statements_run = statements_run || {mark}::text WHERE {mine}"
            )

    def replace_stage(self, table: TableSchema, stage: str | None) -> None:
        drop_stages(self.connection, self.key(table.id))
        self.connection.run(f"UPDATE _seaway.tables SET stage = {sql.literal(stage)} WHERE {self.key(table.id)}")

    def replace_splits(self, table: TableSchema, load_id: str, splits: Sequence[Split]) -> None:
        self.connection.run(f"DELETE FROM _seaway.splits WHERE {self.key(table.id)}")
        if splits:
            pipeline = self.writer.pipeline
            rows = (sql.literals((pipeline, table.id, s.number, load_id, s.bounds, s.estimated_bytes)) for s in splits)
            self.connection.run(f"INSERT INTO _seaway.splits VALUES ({'), ('.join(rows)})")

    def unfinished_splits(self, table: TableSchema) -> list[Split]:
        """Waits for splits that an earlier attempt is still writing."""
        rows = self.connection.rows(
            "SELECT number, bounds, estimated_bytes FROM _seaway.splits"
            f" WHERE {self.key(table.id)} AND NOT done ORDER BY number FOR SHARE"
        )
        return [Split(number=number, bounds=bounds, estimated_bytes=size) for number, bounds, size in rows]

    def lock_split(self, table: TableSchema, load_id: str, split: Split) -> int | None:
        """Returns the split's rows if another attempt has loaded it already."""
        found = self.connection.row(
            f"""SELECT done, rows FROM _seaway.splits
            WHERE {self.key(table.id)} AND number = {split.number} AND load_id = {sql.literal(load_id)} FOR UPDATE"""
        )
        if found is None:
            raise self.refusal()
        return int(found[1]) if found[0] else None

    def commit_split(self, table: TableSchema, split: Split, rows: int | None) -> None:
        """None for a split that was done before: its row must keep the transaction that loaded it."""
        done = f"UPDATE _seaway.splits SET done = true, rows = {rows} WHERE {self.key(table.id)}"
        epoch = self.connection.value(
            ("" if rows is None else f"{done} AND number = {split.number};")
            + f"SELECT epoch FROM _seaway.positions WHERE pipeline = {self._pipeline} FOR SHARE"
        )
        if epoch != self.writer.epoch:
            raise self.refusal()
        with failpoint(Point.POSTGRES_SPLIT, self.writer.job_name, table.full_name):
            self.connection.run("COMMIT")

    def _end_earlier_transactions(self) -> None:
        """They could not commit anyway, but a frozen writer would keep its locks for ever."""
        query = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE usename = current_user AND split_part(application_name, ' ', 2) = $1
              AND substring(application_name FROM '^seaway .* ([0-9]{1,18})$')::bigint <= $2"""
        self.connection.run(self.connection.prepared(query, self.writer.pipeline, self.writer.epoch))

    def _table_states(self) -> dict[str, TableState]:
        rows = self.connection.rows(
            f"""SELECT table_id, {", ".join(_STATE_COLUMNS)},
                (SELECT sum(rows)::bigint FROM _seaway.splits s
                 WHERE (s.pipeline, s.table_id) = (t.pipeline, t.table_id))
            FROM _seaway.tables t WHERE pipeline = {self._pipeline}"""
        )
        states = {}
        for table_id, *values, rows_so_far in rows:
            fields = dict(zip(_STATE_COLUMNS, values, strict=True))
            fields["rows_copied"] = fields["rows_copied"] if rows_so_far is None else rows_so_far
            problem = Problem(cause=fields["cause"], fix=fields["fix"]) if fields["cause"] else None
            states[table_id] = TableState(
                phase=fields["state"], problem=problem, **fields, **json.loads(fields["details"])
            )
        return states

    def key(self, table_id: str) -> str:
        return f"pipeline = {self._pipeline} AND table_id = {sql.literal(table_id)}"

    def refusal(self) -> Exception:
        epoch = self.connection.value(f"SELECT epoch FROM _seaway.positions WHERE pipeline = {self._pipeline}")
        if epoch == SUPERSEDED:
            return NeedsOperator("Another run of this job has taken over its target tables.", "Delete this one.")
        if epoch is not None and epoch > self.writer.epoch:
            return Fenced("A newer writer has the pipeline.")
        return Transient("The target's stored position is not the expected one, so it is read again.")


def _values(state: TableState) -> tuple[str | int | bool | None, ...]:
    problem = (state.problem.cause, state.problem.fix) if state.problem else (None, None)
    details = state.model_dump_json(exclude={*_PLAIN_FIELDS, "phase", "problem"}, exclude_defaults=True)
    return (*(getattr(state, name) for name in _PLAIN_FIELDS), str(state.phase), *problem, details)
