"""The `Jdbc` sink, for MySQL and MariaDB: the sessions and the ledger around a route's writes."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from seaway.connectors.mysql.column_kinds import DIALECT
from seaway.connectors.mysql.server import Server
from seaway.connectors.mysql.sink_options import MySqlSinkOptions
from seaway.connectors.mysql.status import server_mark
from seaway.connectors.mysql.table_kinds import table_id
from seaway.connectors.mysql.writing import admission, dead_letters, naming, tenancy
from seaway.connectors.mysql.writing.alter import Alterer
from seaway.connectors.mysql.writing.housing import Housing
from seaway.connectors.mysql.writing.ledger import Ledger
from seaway.connectors.mysql.writing.statement_route import StatementRoute
from seaway.connectors.mysql.writing.table_route import TableRoute
from seaway.connectors.mysql.writing.target import has_database
from seaway.connectors.mysql.writing.writers import MySqlChangeWriter, MySqlSplitWriter
from seaway.connectors.protocols import Alteration, DeadLetter, Rows, TargetTraits, Writer, Written
from seaway.connectors.relational.naming import key_for
from seaway.errors import BadInput, NeedsOperator, TableFault
from seaway.failpoints import Point, failpoint
from seaway.model.progress import Cursor, PipelineState, Split, TableState
from seaway.model.tables import TableSchema
from seaway.settings import Settings

if TYPE_CHECKING:
    from seaway.verify.protocols import Comparable

_DEADLINE_S = 30


class MySqlSink:
    options_model = MySqlSinkOptions

    def __init__(self, options: MySqlSinkOptions, settings: Settings) -> None:
        self._options, self._server = options, Server(options, settings, "target")
        self.capped_endpoint = self._server.capped_endpoint
        self._home = naming.ledger_database(options, self._server.database)
        self._housing = Housing(options, self._server)
        self._route = StatementRoute(options.query, self._home) if options.query else TableRoute(self._housing)
        self.dialect = "" if options.query else DIALECT

    def destination(self, table: TableSchema) -> str:
        return self._route.destination(table)

    def key_for(self, table: TableSchema) -> tuple[str, ...]:
        return key_for(self._options, table)

    def check(self, writer: Writer, tables: Sequence[TableSchema], origins: Collection[str]) -> None:
        with self._reading(writer) as ledger:
            connection = ledger.connection
            admission.check_server(connection)
            admission.check_privileges(
                connection, self._home, [*admission.WRITING, *["CREATE"] * (not ledger.exists())]
            )
            is_given = self._home != naming.OWN_PREFIX or self._options.query
            if is_given and not self._options.creates and not has_database(connection, self._home):
                raise BadInput(
                    f"The target has no database {self._home}.", "Correct its name in the URL, or create it."
                )
            mark = server_mark(connection)
            self._route.check(ledger, tables, lambda name: f"{mark}/{table_id(name.database, name.name)}" in origins)

    def claim(self, writer: Writer) -> PipelineState:
        with self._reading(writer) as ledger, ledger.connection.deadline(_DEADLINE_S):
            return ledger.claim()

    def stored_cursor(self, writer: Writer) -> Cursor | None:
        with self._reading(writer) as ledger, ledger.connection.deadline(_DEADLINE_S):
            return ledger.stored_cursor()

    def release(self, writer: Writer) -> None:
        with self._reading(writer) as ledger, ledger.connection.deadline(_DEADLINE_S):
            ledger.release()

    def save(self, writer: Writer, cursor: Cursor | None, tables: Mapping[str, TableState]) -> None:
        with self._session(writer) as ledger, ledger.connection.deadline(_DEADLINE_S):
            ledger.begin()
            ledger.save_tables(tables)
            ledger.commit(Point.MYSQL_SAVE, cursor)

    def prepare(self, writer: Writer, table: TableSchema, generation: int) -> TargetTraits:
        with self._working_on(writer, table) as ledger:
            return self._route.prepare(ledger, table, generation)

    def begin_load(self, writer: Writer, table: TableSchema, state: TableState, splits: Sequence[Split]) -> None:
        with self._working_on(writer, table) as ledger:
            self._route.begin(ledger, table, state, splits)
            ledger.replace_splits(table.id, state.load_id, splits)
            ledger.save_tables({table.id: state})
            ledger.commit(Point.MYSQL_BEGIN_LOAD)

    def unfinished_splits(self, writer: Writer, table: TableSchema) -> list[Split]:
        with self._reading(writer) as ledger:
            return ledger.unfinished_splits(table.id)

    def load_split(
        self, writer: Writer, table: TableSchema, state: TableState, split: Split, rows: Rows, start: Cursor | None
    ) -> Written:
        with self.open_split(writer, table, state, split) as loading:
            loading.write(rows)
            return loading.finish()

    @contextlib.contextmanager
    def open_split(
        self, writer: Writer, table: TableSchema, state: TableState, split: Split
    ) -> Iterator[MySqlSplitWriter]:
        with self._working_on(writer, table) as ledger:
            ledger.begin(self._route.is_copy(writer, table))
            yield MySqlSplitWriter(ledger, table, state, split, lambda: self._route.open_load(ledger, table, split))

    def finish_load(self, writer: Writer, table: TableSchema, state: TableState) -> None:
        with self._working_on(writer, table) as ledger:
            if ledger.unfinished_splits(table.id):
                raise NeedsOperator(f"The load of {table.full_name} ended with splits left.", "Run `seaway resume`.")
            mark = self._route.finish(ledger, table, state)
            if not writer.follows:
                tenancy.store_cursor(ledger, table.id, mark, state.horizon)
            ledger.replace_splits(table.id, "", [])
            ledger.save_tables({table.id: state})
            ledger.commit(Point.MYSQL_FINISH_LOAD)

    @contextlib.contextmanager
    def open_changes(self, writer: Writer, stored: Cursor, patience_s: float) -> Iterator[MySqlChangeWriter]:
        with self._session(writer, patience_s) as ledger:
            with ledger.connection.deadline(patience_s):
                ledger.begin(is_copy=not self._options.query)
            yield MySqlChangeWriter(ledger, stored, patience_s, self._route.apply)

    def alter(self, writer: Writer, alteration: Alteration, state: TableState) -> None:
        with self._working_on(writer, alteration.after) as ledger:
            if not self._options.query:
                Alterer(self._housing, ledger, alteration).alter(state)
                return
            self._route.destination(alteration.after)
            ledger.begin()
            ledger.forget_table(alteration.before.id)
            dead_letters.move(ledger, alteration.before.id, alteration.after.id)
            ledger.save_tables({alteration.after.id: state})
            ledger.commit(Point.MYSQL_ALTER)

    def drop(self, writer: Writer, table: TableSchema) -> None:
        with self._working_on(writer, table) as ledger:
            if not self._options.query:
                ledger.lock_for_ddl(name := self._housing.name(table))
                held = tenancy.find_tenancy(ledger, table.id)
                if held and not held.appending:  # Otherwise it holds rows that are not this pipeline's.
                    with failpoint(Point.MYSQL_DROP_DDL, writer.job_name):
                        ledger.connection.run(f"DROP TABLE IF EXISTS {name.quoted}")
            ledger.begin()
            ledger.forget_table(table.id)
            dead_letters.forget(ledger, table.id)
            ledger.commit(Point.MYSQL_DROP)

    def dead_letters(self, writer: Writer, table: TableSchema, after: int, limit: int) -> list[DeadLetter]:
        with self._reading(writer) as ledger:
            return dead_letters.listed(ledger, table.id, after, limit)

    def dead_letter_counts(self, writer: Writer) -> dict[str, int]:
        with self._reading(writer) as ledger:
            return dead_letters.counts(ledger)

    def comparable(self, writer: Writer, table: TableSchema) -> Comparable:
        from seaway.connectors.mysql.writing.comparable import comparable

        if self._options.query:
            raise TableFault(f"The rows of {table.full_name} go to the sink's `query`, so they cannot be compared.")
        return comparable(self._server, self._housing, table, lambda: self._working_on(writer, table))

    @contextlib.contextmanager
    def _reading(self, writer: Writer) -> Iterator[Ledger]:
        with self._server.borrow() as connection:
            yield Ledger(connection, self._home, writer)

    @contextlib.contextmanager
    def _session(self, writer: Writer, patience_s: float = _DEADLINE_S) -> Iterator[Ledger]:
        with self._reading(writer) as ledger:
            with ledger.connection.deadline(patience_s):
                ledger.sign_in(patience_s)
            yield ledger
            with ledger.connection.deadline(patience_s):
                ledger.sign_out()

    @contextlib.contextmanager
    def _working_on(self, writer: Writer, table: TableSchema) -> Iterator[Ledger]:
        with self._session(writer) as ledger, ledger.connection.blaming(self._route.label(table)):
            try:
                yield ledger
            except BadInput as error:
                raise TableFault(error.cause, f"{error.fix} Then run `seaway resync` on the job.") from None
