"""Decides whether a pipeline may write to a target table, and what happens to the rows that are there."""

from seaway.connectors.jdbc.common_options import DataSaveMode, SchemaSaveMode
from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.writing import ledger
from seaway.connectors.postgres.writing.column_types import holds, is_native, type_for
from seaway.connectors.postgres.writing.target import Target, TargetName, has_rows
from seaway.connectors.postgres.writing.tenancy import Tenancy, tenancies, written_since
from seaway.connectors.protocols import Writer
from seaway.connectors.relational import admission
from seaway.errors import BadInput, did_you_mean
from seaway.model.tables import TableSchema

Admission = admission.Admission[Tenancy]
_ALL_PRIVILEGES = ("SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE")
# The usual case, in one round trip.
_LEDGER_IS_USABLE = f"""SELECT NOT current_setting('transaction_read_only')::boolean
        AND count(*) = {len(ledger.PARTS) * len(_ALL_PRIVILEGES)}
    FROM pg_class c, unnest(ARRAY[{sql.literals(_ALL_PRIVILEGES)}]) privilege
    WHERE relnamespace = to_regnamespace('_seaway') AND relname IN ({sql.literals(ledger.PARTS)})
      AND has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(c.oid, privilege)"""


def admit(
    connection: Connection, writer: Writer, table: TableSchema, target: Target, mode: DataSaveMode, is_mirror: bool
) -> Admission:
    """A mirror may replace its own earlier copy."""
    if target.kind not in ("r", "p"):
        raise BadInput(f"{target.name} on the target is not a table.", "Rename it, or choose another target.")
    check_schema_privilege(connection, target.name.namespace, "USAGE")

    def refuse_other_rows(earlier: Tenancy | None) -> None:
        check_table_privileges(connection, target.name.quoted)
        if has_rows(connection, target) and (
            not (earlier and is_mirror) or written_since(connection, earlier, target.own_rows)
        ):
            raise BadInput(
                f"The target table {target.name} already holds other rows.",
                f"Empty it (TRUNCATE {target.name.quoted};), or choose another target.",
            )

    return admission.admit(tenancies(connection, target.oid), writer, table, str(target.name), mode, refuse_other_rows)


def check_ledger(connection: Connection) -> None:
    if connection.value(_LEDGER_IS_USABLE):
        return
    if connection.value("SELECT current_setting('transaction_read_only')::boolean"):
        raise BadInput("The target is read-only.", "Point the job at a primary that accepts writes.")
    check_schema_privilege(connection, "_seaway", "USAGE")
    if not ledger.ledger_exists(connection):
        check_schema_privilege(connection, "_seaway", "CREATE")
        return
    for part in ledger.PARTS:
        check_table_privileges(connection, f"_seaway.{part}")


def check_can_create(connection: Connection, name: TargetName, mode: SchemaSaveMode) -> None:
    if mode in ("ERROR_WHEN_SCHEMA_NOT_EXIST", "IGNORE"):
        raise BadInput(f"The target table {name} does not exist.", "Create it, or remove schema_save_mode.")
    check_schema_privilege(connection, name.namespace, "CREATE")


def check_schema_privilege(connection: Connection, namespace: str, privilege: str) -> None:
    query = """SELECT current_user, current_database(),
        (SELECT has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, $2)
         FROM pg_namespace WHERE nspname = $1),
        has_database_privilege(current_database(), 'CREATE')"""
    user, database, in_schema, in_database = connection.row(connection.prepared(query, namespace, privilege))
    if in_schema is None and not in_database:
        raise BadInput(
            f"{user} lacks the CREATE privilege on the target database, to create the schema {namespace}.",
            f"Run on the target: GRANT CREATE ON DATABASE {sql.name(database)} TO {sql.name(user)};",
        )
    if in_schema is False:
        raise BadInput(
            f"{user} lacks the {privilege} privilege on the target's schema {namespace}.",
            f"Run on the target: GRANT ALL ON SCHEMA {sql.name(namespace)} TO {sql.name(user)};",
        )


def check_table_privileges(connection: Connection, quoted: str, needed: tuple[str, ...] = _ALL_PRIVILEGES) -> None:
    tests = ", ".join(f"has_table_privilege({sql.literal(quoted)}, '{privilege}')" for privilege in needed)
    user, *held = connection.row(f"SELECT current_user, {tests}")
    if missing := ", ".join(privilege for privilege, has in zip(needed, held, strict=True) if not has):
        raise BadInput(
            f"{user} lacks the {missing} privilege on the target table {quoted}.",
            f"Run on the target: GRANT {missing} ON {quoted} TO {sql.name(user)};",
        )


def check_privileges(
    connection: Connection, table: TableSchema, target: Target, admitted: Admission, fires_triggers: bool
) -> None:
    needed = ("SELECT", "INSERT", *["UPDATE"] * bool(table.key), *["DELETE"] * table.changelog)
    check_table_privileges(connection, target.name.quoted, needed if admitted.appending else _ALL_PRIVILEGES)
    if fires_triggers or not (target.has_foreign_keys or target.has_triggers):
        return
    can_be_granted = connection.version >= 150_000
    is_granted = "has_parameter_privilege('session_replication_role', 'SET')" if can_be_granted else "false"
    user, may = connection.row(
        f"SELECT current_user, current_setting('session_replication_role') = 'replica' OR {is_granted}"
    )
    if not may:
        what = "foreign keys" if target.has_foreign_keys else "triggers"
        raise BadInput(
            f"The target table {target.name} has {what}, and {user} lacks the privilege to suspend them.",
            f"Run on the target: GRANT SET ON PARAMETER session_replication_role TO {sql.name(user)};"
            if can_be_granted
            else f"Run on the target: ALTER ROLE {sql.name(user)} SET session_replication_role = replica;",
        )


def check_fit(writer: Writer, table: TableSchema, target: Target, is_mirror: bool, awaits_key: bool) -> None:
    """For a table that Seaway did not create. A mirror must hold every value; in other jobs each is checked."""
    alter = f"Run on the target: ALTER TABLE {target.name.quoted}"
    unused = target.columns.keys() - {column.name for column in table.columns}
    for column in table.columns:
        found, name = target.columns.get(column.name), sql.name(column.name)
        if column.expression:
            if found and not found.expression:
                raise BadInput(
                    f"{column.name} is generated on the source, and would stay empty in {target.name}.",
                    f"{alter} DROP {name};",
                )
        elif found is None:
            raise BadInput(
                f"The target table {target.name} has no column {column.name}.",
                f"{did_you_mean(column.name, unused)}{alter} ADD {name} {type_for(column)};",
            )
        elif found.expression:
            raise BadInput(
                f"{target.name}.{column.name} is generated on the target.", f"{alter} ALTER {name} DROP EXPRESSION;"
            )
        elif (
            is_mirror
            and is_native(column)
            and column.built_in
            and not table.reading
            and not holds(found.full_type, column.native_type)
        ):
            raise BadInput(
                f"{target.name}.{column.name} is {found.full_type}, which cannot hold every {column.native_type}.",
                f"{alter} ALTER {name} TYPE {column.native_type};",
            )
    for name, found in target.columns.items():
        if found.needs_value and name in unused:
            raise BadInput(
                f"{target.name}.{name} needs a value, and the source has no such column.",
                f"{alter} ALTER {sql.name(name)} DROP NOT NULL;",
            )
    if writer.follows and table.key and not awaits_key and not target.has_index_on(table.key):
        raise BadInput(
            f"The target table {target.name} has no unique index on the key ({', '.join(table.key)}).",
            f"Run on the target: CREATE UNIQUE INDEX ON {target.name.quoted} ({sql.names(table.key)});",
        )
