"""The `Postgres-CDC` source: a copy of tables, then their changes from the write-ahead log."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from seaway.connectors.cdc_options import CDC_TUNING, LogSourceOptions
from seaway.connectors.postgres import catalog, source_checks, sql, timelines
from seaway.connectors.postgres.catalog import LEAVES, oids
from seaway.connectors.postgres.server import JDBC_TUNING, Server, ServerOptions
from seaway.connectors.postgres.snapshot import PostgresSnapshot
from seaway.connectors.postgres.source import TableReader
from seaway.connectors.postgres.wal import standbys
from seaway.connectors.postgres.wal.differences import compare
from seaway.connectors.postgres.wal.horizon import read_horizon
from seaway.connectors.postgres.wal.slot import slot_name
from seaway.connectors.protocols import Log, schema_changed
from seaway.errors import TableFault, Transient
from seaway.jobs.options import LowerCase, TextList, named
from seaway.jobs.patterns import TableIndex
from seaway.model.evolution import ChangeKind, SchemaChange
from seaway.model.frames import Frame
from seaway.model.tables import TableSchema
from seaway.settings import Settings

if TYPE_CHECKING:
    from seaway.changes.batch import ChangeBatch


class CdcOptions(LogSourceOptions, ServerOptions):
    schema_names: TextList = named(
        "schema-names", "schema-name", default=(), description="Without table names: the schemas to take."
    )
    database_names: TextList = named(
        "database-names", default=(), max_length=1, description="One database, if the URL names none."
    )
    startup_mode: Annotated[Literal["initial", "earliest", "latest"], LowerCase] = named(
        "startup.mode", default="initial", description="`initial` copies first. `latest` and `earliest` do not."
    )
    stop_mode: Annotated[Literal["never"], LowerCase] = named("stop.mode", default="never", description="Only `never`.")
    event_trigger: bool = named(
        "schema-changes.event-trigger",
        default=True,
        description="For a superuser: an event trigger logs each change of schema, so that fewer need a new copy.",
    )

    ignored = (*JDBC_TUNING, *CDC_TUNING, "database-pattern", "slot.name", "decoding.plugin.name")


class PostgresCdcSource(TableReader):
    """Decoding and the replication driver are imported where they are used: most services need neither."""

    options_model = CdcOptions
    starts_earlier = False  # A new slot has nothing from before its creation.
    stops_at: str | None = None

    def __init__(self, options: CdcOptions, settings: Settings) -> None:
        server = Server(options, settings, "source", default_database="".join(options.database_names), follows=True)
        super().__init__(server, options.split_rows)
        self._options = options
        self.copies_first = options.startup_mode == "initial"
        self.allows_trigger = options.event_trigger

    def select(self, tables: Sequence[TableSchema]) -> list[TableSchema]:
        return self._chosen(tables, strict=True)

    def matching(self, tables: Sequence[TableSchema]) -> list[TableSchema]:
        return self._chosen(tables, strict=False)

    def _chosen(self, tables: Sequence[TableSchema], strict: bool) -> list[TableSchema]:
        stored, schemas = TableIndex.of(tables).stored, [f"{s}.*" for s in self._options.schema_names]
        return self._options.chosen(stored, strict, self.full_images_fix, schemas)

    def difference(self, known: TableSchema, found: TableSchema) -> SchemaChange | None:
        change = compare(known, found)
        if change and change.kind is ChangeKind.ALTER and len(change.kept) < len(known.columns):
            # The log is past `found`, so its rows may hold a column that has since taken a dropped one's place.
            with self._server.borrow() as connection:
                now = catalog.present(connection, known)
            if now and (later := compare(known, now)) and later.kind is ChangeKind.RELOAD:
                return later
        return change

    def check(self, tables: Sequence[TableSchema], source_id: str | None) -> set[str]:
        from seaway.connectors.postgres.wal.replication import ReplicationStream

        marks = super().check(tables, source_id)
        with self._server.borrow() as connection:
            has_slot = source_checks.check_followable(connection, self._server, tables, slot_name(source_id or ""))
            if not has_slot:  # Otherwise our own capture may be using the last log sender.
                connection.close()  # The next takes its place under the cap.
                ReplicationStream(self._server, connection).hang_up()
        return marks

    def snapshot(self) -> PostgresSnapshot:
        """A promoted standby that lacked some of its transactions would give their ids to others."""
        snapshot = super().snapshot()
        try:
            with self._server.borrow() as connection:
                standbys.outwait_loss(connection)
        except BaseException:
            snapshot.close()
            raise
        return snapshot

    def open_log(self, source_id: str) -> Log:
        from seaway.connectors.postgres.wal.log import PostgresLog

        return PostgresLog(self._server, slot_name(source_id))

    def full_images_fix(self, table: TableSchema) -> str:
        return f"Run on the source: ALTER TABLE {sql.name(table.namespace, table.name)} REPLICA IDENTITY FULL;"

    def writers(self, tables: Sequence[TableSchema]) -> set[str]:
        with self._server.borrow() as connection:
            rows = connection.rows(
                f"""SELECT virtualtransaction FROM pg_locks
                WHERE granted AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
                  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                  AND relation IN (
                    SELECT l.oid FROM pg_class c, LATERAL {LEAVES} l WHERE c.oid = ANY ({oids(tables)}))"""
            )
            return {transaction for (transaction,) in rows}

    def horizon(self) -> str:
        with self._server.borrow() as connection:
            return read_horizon(connection)

    def has_reached(self, position: str, horizon: str) -> bool:
        return timelines.has_reached(position, horizon)

    def decode(
        self, frames: Sequence[Frame], tables: Mapping[str, TableSchema], cuts: Mapping[str, str]
    ) -> Iterator[tuple[str, ChangeBatch | SchemaChange | TableFault]]:
        from seaway.connectors.postgres.wal.decoder import decode_frames
        from seaway.connectors.postgres.wal.evolution import LaterCatalog

        return decode_frames(frames, tables, cuts, LaterCatalog(self._server))

    def reread(self, table: TableSchema, changes: ChangeBatch) -> list[tuple[str | None, ...] | None]:
        from seaway.connectors.postgres.wal.cuts import seen_by

        values = ", ".join(sql.text_of(sql.name(column.name)) for column in table.carried)
        keys = zip(*(changes.after[name].to_pylist() for name in table.key), strict=True)
        with self._server.borrow() as connection, connection.blaming(table.full_name):
            cut = connection.value(
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT pg_current_snapshot()::text"
            )
            # A commit is in the log before a query can see it, for long if it waits for a standby.
            if not seen_by(cut, changes.transactions).all():
                raise Transient(f"A change of {table.full_name} is logged but not yet visible on the source.")
            if not catalog.has_same_columns(connection, table):
                raise schema_changed(table, "it was altered before some of its rows could be read again")
            query = f"SELECT {values} FROM {sql.own_rows(table)} WHERE ({sql.names(table.key)}) = "
            found = [connection.row(f"{query}({sql.literals(key)})") for key in keys]
            connection.run("COMMIT")
            standbys.outwait_loss(connection)
            return found
