"""Readies a target table for a copy: creates it, or takes it over, empties it and gives it the source's columns."""

from seaway.connectors.postgres import sql, user_sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.sink_options import JdbcSinkOptions
from seaway.connectors.postgres.writing import admission, cursors, defaults, indexes, layout, naming
from seaway.connectors.postgres.writing import target as ddl
from seaway.connectors.postgres.writing.column_types import is_native
from seaway.connectors.postgres.writing.ledger import Ledger
from seaway.connectors.postgres.writing.mysql_types import is_from_mysql
from seaway.connectors.postgres.writing.reshaping import Reshaping, reshape
from seaway.connectors.postgres.writing.target import Target, TargetName, existing_target
from seaway.connectors.postgres.writing.tenancy import Tenancy, evict, move_in, share
from seaway.connectors.protocols import Writer
from seaway.connectors.relational.admission import APPENDING, origin
from seaway.errors import BadInput
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.tables import TableSchema

_ENDS_TRANSACTION = ("begin", "start", "commit", "end", "rollback", "abort")


def fires_triggers(writer: Writer, table: TableSchema) -> bool:
    """Not for a copy of tables, whose source has run them, and whose rows may arrive before their parents."""
    is_untouched = all(is_native(column) or is_from_mysql(column) for column in table.columns)
    return not writer.follows and not (is_untouched and (not table.reading or writer.table_count > 1))


class Provision:
    def __init__(self, options: JdbcSinkOptions) -> None:
        self._options = options
        self._custom_sql = options.custom_sql if options.data_save_mode == "CUSTOM_PROCESSING" else ""
        for statement in user_sql.statements(self._custom_sql, "custom_sql"):
            if user_sql.tokens(statement)[0].word in _ENDS_TRANSACTION:
                raise BadInput("`custom_sql` begins or ends a transaction.", "Leave that out: it runs inside one.")

    def admit(
        self, connection: Connection, writer: Writer, table: TableSchema, name: TargetName, target: Target | None
    ) -> admission.Admission | None:
        """None means that the table is to be created."""
        options, shaped = self._options, naming.on_target(self._options, table, target)
        if target is None:
            admission.check_can_create(connection, name, options.schema_save_mode)
            return None
        recreating, mode = options.schema_save_mode == "RECREATE_SCHEMA", options.data_mode(writer.follows)
        if writer.follows and options.generate_sink_sql and not options.data_save_mode:
            # SeaTunnel's default. A table that starts empty stays the stream's own, so that a resync can empty it.
            admission.check_table_privileges(connection, target.name.quoted, ("SELECT",))
            mode = "APPEND_DATA" if ddl.has_rows(connection, target) else mode
        is_mirror = mode == "ERROR_WHEN_DATA_EXISTS" and not options.generate_sink_sql
        admitted = admission.admit(connection, writer, table, target, "DROP_DATA" if recreating else mode, is_mirror)
        admission.check_privileges(connection, table, target, admitted, fires_triggers(writer, table))
        if admitted.created_columns is None and not recreating and not _outgrown(writer, table, admitted):
            awaits_key = any(tenancy.created_columns for tenancy in admitted.joins)
            admission.check_fit(writer, shaped, target, is_mirror, awaits_key)
        return admitted

    def move_in(
        self, ledger: Ledger, table: TableSchema, generation: int, name: TargetName, target: Target | None
    ) -> None:
        connection, writer, options = ledger.connection, ledger.writer, self._options
        admitted = self.admit(connection, writer, table, name, target)
        for tenancy in admitted.replaces if admitted else ():
            is_resync = writer.follows and tenancy.pipeline == writer.pipeline
            if is_resync and target and admitted and admitted.appending and ddl.has_rows(connection, target):
                raise BadInput(
                    f"{name} holds other rows too, so a resync cannot remove those that the source has deleted.",
                    f"Empty it (TRUNCATE {name.quoted};), or delete the job and submit it again to append.",
                )
            evict(ledger, tenancy)
        if target and options.schema_save_mode == "RECREATE_SCHEMA":
            connection.run(f"DROP TABLE {name.quoted}")
            target = None
        is_created = target is None or admitted is None or admitted.created_columns is not None
        shaped = naming.on_target(options, table, None if is_created else target)
        columns = layout.plan_layout(connection, options, table, shaped)
        if target is None or admitted is None:
            _create(connection, name, shaped, columns)
        else:
            if not admitted.appending:
                ddl.empty(connection, target)
            if is_created or _outgrown(writer, table, admitted):
                _refit(ledger, table, shaped, target, admitted, columns)
        joined = [tenancy for tenancy in (admitted.joins if admitted else ()) if not tenancy.appending]
        for tenancy in joined:
            share(connection, tenancy)
        if (joined or (self._custom_sql and is_created)) and (options.create_index or writer.follows):
            # A new table's key cannot wait for the end of the load once others write to it too.
            indexes.add_keys(connection, existing_target(connection, name), shaped, options.upserts)
        if statements := fill_placeholders(self._custom_sql, table, others_stay=True):
            ledger.run_once(statements)
        target = existing_target(connection, name)
        if not ddl.has_rows(connection, target):
            cursors.forget_cursors(connection, target.oid)
        appending = bool((admitted and admitted.appending) or statements)
        shareable = options.data_mode(writer.follows) in APPENDING and options.schema_save_mode != "RECREATE_SCHEMA"
        move_in(ledger, table, generation, target.oid, columns, is_created, appending, shareable)


def _outgrown(writer: Writer, table: TableSchema, admitted: admission.Admission) -> bool:
    """Whether a stream has been writing another schema to the table."""
    mine = [tenancy for tenancy in admitted.replaces if tenancy.pipeline == writer.pipeline]
    return writer.follows and any(tenancy.schema_version != table.version for tenancy in mine)


def _create(connection: Connection, name: TargetName, table: TableSchema, columns: layout.Layout) -> None:
    """Keys are added after the load, which is faster than maintaining them during it."""
    ddl.ensure_schema(connection, name.namespace)
    statements = [f"CREATE TABLE {name.quoted} ({', '.join(plan.definition(c) for c, plan in columns.items())})"]
    comments = {f"COLUMN {name.quoted}.{sql.name(c.name)}": c.comment for c in table.columns}
    for what, comment in (comments | {f"TABLE {name.quoted}": table.comment}).items():
        statements += [f"COMMENT ON {what} IS {sql.literal(comment)}"] if comment else []
    connection.run("; ".join(statements))
    defaults.add_defaults(connection, name, columns)


def _refit(
    ledger: Ledger,
    given: TableSchema,
    table: TableSchema,
    target: Target,
    admitted: admission.Admission,
    columns: layout.Layout,
) -> None:
    """For an empty table. `table` has the target's names."""
    connection, writer, is_created = ledger.connection, ledger.writer, admitted.created_columns is not None

    def is_closest(tenancy: Tenancy) -> tuple[bool, bool]:
        return tenancy.pipeline == writer.pipeline, tenancy.origin == origin(writer, given) and not tenancy.appending

    old = layout.from_json(max(admitted.replaces, key=is_closest).layout)
    if is_created:
        target = indexes.drop_indexes(connection, target, target.own_indexes)
    if old != columns or is_created:
        kept = {name: name for name in columns if name in old}
        target = reshape(connection, target, Reshaping(table, old, columns, kept, is_created, is_empty=True))
    if not is_created:
        admission.check_fit(writer, table, target, is_mirror=False, awaits_key=False)
