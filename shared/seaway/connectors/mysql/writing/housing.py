"""Finds or creates each target table, makes it a pipeline's own, and builds its indexes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.sink_options import MySqlSinkOptions
from seaway.connectors.mysql.writing import admission, indexes, naming, tenancy
from seaway.connectors.mysql.writing import target as targets
from seaway.connectors.mysql.writing.layout import Layout
from seaway.connectors.mysql.writing.ledger import Ledger
from seaway.connectors.mysql.writing.target import Flavour, Target, TargetName, describe_target, has_rows
from seaway.connectors.mysql.writing.tenancy import Tenancy
from seaway.connectors.protocols import Writer
from seaway.connectors.relational.admission import APPENDING, Admission, admit, origin
from seaway.connectors.relational.tampering import check_columns
from seaway.errors import BadInput
from seaway.failpoints import Point, failpoint
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.base import digest
from seaway.model.progress import TableState
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection
    from seaway.connectors.mysql.server import Server


class Housing:
    def __init__(self, options: MySqlSinkOptions, server: Server) -> None:
        self.options, self._server = options, server
        self._custom_sql = options.custom_sql if options.data_save_mode == "CUSTOM_PROCESSING" else ""
        self._recreates = options.schema_save_mode == "RECREATE_SCHEMA"
        self._flavour: Flavour | None = None

    def name(self, table: TableSchema) -> TargetName:
        return naming.target_name(self.options, table, self._server.database)

    def describe(self, connection: Connection, table: TableSchema) -> tuple[Target, TableSchema]:
        """With the table under the target's names for its columns."""
        target = targets.existing_target(connection, self.name(table))
        shaped = naming.on_target(self.options, table, target)
        check_columns(target.name, target.columns, shaped)
        return target, shaped

    def flavour(self, connection: Connection) -> Flavour:
        self._flavour = self._flavour or Flavour.of(connection)
        return self._flavour

    def layout(self, ledger: Ledger, shaped: TableSchema) -> Layout:
        follows, flavour = ledger.writer.follows, self.flavour(ledger.connection)
        return Layout(shaped, self.options.column_types, flavour, follows, self.options.create_index or follows)

    def is_mirror(self, writer: Writer) -> bool:
        """It may replace its own earlier copy."""
        return self.options.data_mode(writer.follows) == "ERROR_WHEN_DATA_EXISTS" and not self.options.generate_sink_sql

    def schema_version(self, table: TableSchema) -> str:
        return digest(table.version, sorted(self.options.column_types.items()))

    def admit(self, ledger: Ledger, table: TableSchema, target: Target | None) -> Admission[Tenancy] | None:
        """None means that the table is to be created."""
        connection, writer, options, name = ledger.connection, ledger.writer, self.options, self.name(table)
        shaped = naming.on_target(options, table, target)
        if target is None:
            if not options.creates:
                raise BadInput(f"The target table {name} does not exist.", "Create it, or remove schema_save_mode.")
            return None
        if not self._recreates or not target.engine:
            admission.check_engine(target)
        mode = options.data_mode(writer.follows)
        if writer.follows and options.generate_sink_sql and not options.data_save_mode and has_rows(connection, name):
            mode = "APPEND_DATA"  # SeaTunnel's default. A table that starts empty stays the stream's own.

        def refuse_other_rows(earlier: Tenancy | None) -> None:
            is_own = earlier and self.is_mirror(writer)
            if has_rows(connection, name) and (
                not earlier or not is_own or tenancy.written_since(ledger, earlier, name)
            ):
                raise BadInput(
                    f"The target table {name} already holds other rows.",
                    f"Empty it (TRUNCATE {name.quoted};), or choose another target.",
                )

        held = tenancy.tenancies(ledger, name)
        admitted = admit(held, writer, table, str(name), "DROP_DATA" if self._recreates else mode, refuse_other_rows)
        if admitted.created_columns is None and not self._recreates:
            layout, has_more = self.layout(ledger, shaped), len(target.columns) > len(shaped.columns)
            # Without an index a row is replaced by a delete and an insert, which would lose other columns' values.
            replaces = (options.upserts and (options.primary_keys or not table.key_is_enforced)) or table.changelog
            admission.check_fit(layout, target, needs_index=writer.follows or bool(replaces and has_more))
            is_mirrored = self.is_mirror(writer) and any(column.dialect for column in table.columns)
            if table.changelog or is_mirrored or (replaces and not target.has_index_on(shaped.key)):
                admission.check_key(layout, target, self.flavour(connection))
        return admitted

    def move_in(self, ledger: Ledger, table: TableSchema, generation: int) -> Tenancy:
        connection, name = ledger.connection, self.name(table)
        ledger.lock_for_ddl(name)  # Two jobs may be after the same table.
        target, held = describe_target(connection, name), tenancy.find_tenancy(ledger, table.id)
        if target and held and held.settled and held.generation == generation:
            return held
        layout = self.layout(ledger, naming.on_target(self.options, table, None))
        held = self._announce(ledger, table, layout, generation, target)
        if target and self._recreates:
            connection.run(f"DROP TABLE {name.quoted}")
        if target is None or self._recreates:
            targets.create_database(connection, name.database)
            with failpoint(Point.MYSQL_CREATE_DDL, ledger.writer.job_name):
                connection.run(layout.create(name))
        elif not held.appending:
            if has_rows(connection, name):
                with failpoint(Point.MYSQL_TRUNCATE_DDL, ledger.writer.job_name):
                    connection.run(f"TRUNCATE {name.quoted}")
            if held.created_columns is not None and held.schema_version != self.schema_version(table):
                connection.run(layout.reshape(target, held.created_columns, held.created_indexes))
        statements = fill_placeholders(self._custom_sql, table, others_stay=True)
        held = replace(
            held,
            schema_version=self.schema_version(table),
            created_columns=held.created_columns and list(layout.columns),
            appending=held.appending or bool(statements),
            settled=True,
        )
        with self._after_running(ledger, name.database, statements) as settling:
            if not has_rows(settling.connection, name):
                tenancy.forget_cursors(settling, name)
            tenancy.store(settling, held, name)
            settling.commit(Point.MYSQL_PREPARE)
        return held

    def index(self, ledger: Ledger, table: TableSchema, held: Tenancy, unique: bool) -> Tenancy:
        """A table that Seaway created gets the indexes that it lacks, and loses those that its source has lost."""
        if held.created_columns is None:
            return held
        connection, (target, shaped) = ledger.connection, self.describe(ledger.connection, table)
        layout = self.layout(ledger, shaped)
        same_names = {name: name for name in target.columns}
        if lost := indexes.lost(target, layout.first + layout.later, held.created_indexes, same_names):
            connection.run(indexes.removal(target, lost))
        present = {name.lower() for name in target.indexes.keys() - set(lost)}
        wanted = [i for i in layout.first + layout.later if i.name.lower() not in present]
        if wanted := [index for index in wanted if unique or not index.unique or index in layout.first]:
            held = replace(held, created_indexes=sorted({*held.created_indexes, *(index.name for index in wanted)}))
            tenancy.commit(ledger, held, target.name)
            with failpoint(Point.MYSQL_INDEX_DDL, ledger.writer.job_name):
                connection.run("; ".join(indexes.additions(target, wanted)))
        return held

    def _announce(
        self, ledger: Ledger, table: TableSchema, layout: Layout, generation: int, target: Target | None
    ) -> Tenancy:
        """Takes the table in the ledger, so that a crash cannot leave one that Seaway does not know it has created."""
        writer, name, stored = ledger.writer, self.name(table), ledger.table_state(table.id)
        admitted = self.admit(ledger, table, target)
        earlier = admitted.replaces if admitted else tenancy.tenancies(ledger, name)
        own = next((hold for hold in earlier if hold.pipeline == writer.pipeline), None)
        appending = bool(admitted and admitted.appending)
        if appending and writer.follows and own and own.settled and has_rows(ledger.connection, name):
            raise BadInput(
                f"{name} holds other rows too, so a resync cannot remove those that the source has deleted.",
                f"Empty it (TRUNCATE {name.quoted};), or delete the job and submit it again to append.",
            )
        is_new = admitted is None or self._recreates
        maker = own or next((hold for hold in earlier if hold.created_columns), None)
        held = Tenancy(
            *(writer.pipeline, table.id, writer.job_name, False, origin(writer, table)),
            schema_version=maker.schema_version if maker and not is_new else self.schema_version(table),
            created_columns=admitted.created_columns if admitted and not is_new else list(layout.columns),
            appending=appending,
            shareable=self.options.data_mode(writer.follows) in APPENDING and not self._recreates,
            generation=generation,
            created_indexes=sorted(
                {*(maker.created_indexes if maker and not is_new else ()), *(i.name for i in layout.first)}
            ),
        )
        ledger.begin()
        for hold in earlier:
            tenancy.evict(ledger, hold, fence=admitted is not None and not hold.released)
        for hold in admitted.joins if admitted else ():
            tenancy.store(ledger, replace(hold, appending=True), name)
        is_current = stored and stored.generation == generation and not stored.load_id
        ledger.save_tables({table.id: stored if stored and is_current else TableState(generation=generation)})
        tenancy.store(ledger, held, name)
        ledger.commit(Point.MYSQL_ANNOUNCE)
        return held

    @contextlib.contextmanager
    def _after_running(self, ledger: Ledger, database: str, statements: str) -> Iterator[Ledger]:
        """Gives their open transaction. It has a session of its own, so that nothing that they set outlasts it."""
        if not statements or ledger.has_run(digest(statements)):
            ledger.begin()
            yield ledger
            return
        with self._server.connect() as connection, connection.blaming("The sink's `custom_sql`"):
            own = Ledger(connection, ledger.database, ledger.writer)
            own.sign_in()
            own.begin(is_copy=False)
            connection.run(f"USE {sql.name(database)}; {statements}")
            own.mark_as_run(digest(statements))
            yield own
