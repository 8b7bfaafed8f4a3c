"""Decides whether a pipeline may write to a target table, and what happens to the rows that are there."""

import re
from dataclasses import dataclass
from typing import Literal

from seaway.connectors.postgres import ledger, sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.ledger import Tenancy
from seaway.connectors.postgres.target import Target, TargetName, has_rows, types_on_target
from seaway.connectors.protocols import Writer
from seaway.errors import BadInput
from seaway.model.tables import Column, TableSchema

SchemaSaveMode = Literal["CREATE_SCHEMA_WHEN_NOT_EXIST", "RECREATE_SCHEMA", "ERROR_WHEN_SCHEMA_NOT_EXIST", "IGNORE"]
DataSaveMode = Literal["APPEND_DATA", "DROP_DATA", "ERROR_WHEN_DATA_EXISTS"]

_WIDER = {
    "smallint": ("integer", "bigint", "numeric"),
    "integer": ("bigint", "numeric"),
    "bigint": ("numeric",),
    "text": ("character varying",),
}


@dataclass(frozen=True)
class Admission:
    replaces: list[Tenancy]
    created_columns: list[str] | None
    appending: bool


def admit(connection: Connection, writer: Writer, table: TableSchema, target: Target, mode: DataSaveMode) -> Admission:
    if target.kind not in ("r", "p"):
        raise BadInput(f"{target.name} on the target is not a table.", "Rename it, or choose another target.")
    _check_privileges(connection, target)
    tenancies = ledger.tenancies(connection, target.oid)
    mine = [tenancy for tenancy in tenancies if tenancy.pipeline == writer.pipeline]
    appending = not mine and mode == "APPEND_DATA"
    for other in tenancies:
        shares = other.appending and (appending or any(tenancy.appending for tenancy in mine))
        if not other.released and other.job != writer.job_name and not shares:
            raise BadInput(
                f"The target table {target.name} is being written by the job {other.job!r}.",
                "Delete that job, or drop the table, or choose another target.",
            )
    if appending:
        return Admission([tenancy for tenancy in tenancies if tenancy.released], None, appending=True)
    earlier = mine or [t for t in tenancies if t.origin == ledger.origin(writer, table) and not t.appending]
    if not mine and mode == "ERROR_WHEN_DATA_EXISTS" and has_rows(connection, target):
        _refuse_unless_earlier_copy(connection, target, earlier)
    return Admission(mine or tenancies, earlier[0].created_columns if earlier else None, appending=False)


def _refuse_unless_earlier_copy(connection: Connection, target: Target, earlier: list[Tenancy]) -> None:
    if not earlier or ledger.written_since(connection, earlier[0], target.own_rows):
        raise BadInput(
            f"The target table {target.name} already holds other rows.",
            f"Empty it (TRUNCATE {target.name.quoted};), or choose another target.",
        )


def check_can_create(connection: Connection, name: TargetName, mode: SchemaSaveMode) -> None:
    if mode in ("ERROR_WHEN_SCHEMA_NOT_EXIST", "IGNORE"):
        raise BadInput(f"The target table {name} does not exist.", "Create it, or remove schema_save_mode.")
    check_schema_privilege(connection, name.namespace, "CREATE")


def check_schema_privilege(connection: Connection, namespace: str, privilege: str) -> None:
    user, database, in_schema, in_database = connection.row(
        f"""SELECT current_user, current_database(),
            (SELECT has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, '{privilege}')
             FROM pg_namespace WHERE nspname = {sql.literal(namespace)}),
            has_database_privilege(current_database(), 'CREATE')"""
    )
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


def check_table_privileges(connection: Connection, quoted: str) -> None:
    needed = ("SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE")
    tests = ", ".join(f"has_table_privilege({sql.literal(quoted)}, '{privilege}')" for privilege in needed)
    user, *held = connection.row(f"SELECT current_user, {tests}")
    if missing := ", ".join(privilege for privilege, has in zip(needed, held, strict=True) if not has):
        raise BadInput(
            f"{user} lacks the {missing} privilege on the target table {quoted}.",
            f"Run on the target: GRANT {missing} ON {quoted} TO {sql.name(user)};",
        )


def _check_privileges(connection: Connection, target: Target) -> None:
    check_schema_privilege(connection, target.name.namespace, "USAGE")
    check_table_privileges(connection, target.name.quoted)
    if target.has_foreign_keys and connection.value("SHOW session_replication_role") != "replica":
        user = connection.value("SELECT current_user")
        raise BadInput(
            f"The target table {target.name} has foreign keys, and {user} lacks the privilege to suspend them.",
            f"Run on the target: GRANT SET ON PARAMETER session_replication_role TO {sql.name(user)};",
        )


def check_fit(connection: Connection, writer: Writer, table: TableSchema, target: Target) -> None:
    """For a table that Seaway did not create: it must hold every value exactly."""
    alter, known = f"Run on the target: ALTER TABLE {target.name.quoted}", types_on_target(connection, table)
    for column in table.columns:
        found, name = target.columns.get(column.name), sql.name(column.name)
        if column.expression:
            if found and not found.generated:
                raise BadInput(
                    f"{column.name} is generated on the source, and would stay empty in {target.name}.",
                    f"{alter} DROP {name};",
                )
        elif found is None:
            raise BadInput(
                f"The target table {target.name} has no column {column.name}.",
                f"{alter} ADD {name} {column.native_type};",
            )
        elif found.generated:
            raise BadInput(
                f"{target.name}.{column.name} is generated on the target.", f"{alter} ALTER {name} DROP EXPRESSION;"
            )
        elif not _holds(found.full_type, column, known.get(column.name)):
            raise BadInput(
                f"{target.name}.{column.name} is {found.full_type}, which cannot hold every {column.native_type}.",
                f"{alter} ALTER {name} TYPE {column.native_type};",
            )
    for name, found in target.columns.items():
        if found.needs_value and all(column.name != name for column in table.columns):
            raise BadInput(
                f"{target.name}.{name} needs a value, and the source has no such column.",
                f"{alter} ALTER {sql.name(name)} DROP NOT NULL;",
            )
    if writer.follows and table.key and not target.has_index_on(table.key):
        raise BadInput(
            f"The target table {target.name} has no unique index on the key ({', '.join(table.key)}).",
            f"Run on the target: CREATE UNIQUE INDEX ON {target.name.quoted} ({sql.names(table.key)});",
        )


def _holds(target_type: str, column: Column, bare_source_type: str | None) -> bool:
    if target_type in ("text", column.native_type, *_WIDER.get(column.native_type, ())):
        return True
    if target_type == bare_source_type:
        return True
    # A value that is too long for a varchar is an error, not a silent change.
    lengths = [re.fullmatch(r"character varying\((\d+)\)", t) for t in (target_type, column.native_type)]
    return bool(lengths[0] and lengths[1] and int(lengths[0][1]) >= int(lengths[1][1]))
