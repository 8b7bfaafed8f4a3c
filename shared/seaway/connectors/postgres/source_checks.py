"""What a source must allow before a job may start on it."""

from collections.abc import Sequence

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.catalog import LEAVES, oids
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.server import Server
from seaway.errors import BadInput
from seaway.model.tables import TableSchema

_OLDEST_VERSION = 14
_LISTED_AT_MOST = 10
_IS_UNLOGGED = f"EXISTS (SELECT FROM {LEAVES} l WHERE l.relpersistence <> 'p')"
_IS_NOT_OWNED = "NOT pg_has_role(c.relowner, 'USAGE')"


def check_version(connection: Connection, server: Server) -> None:
    if connection.version < _OLDEST_VERSION * 10_000:
        raise BadInput(
            f"The {server.role} runs PostgreSQL {connection.version // 10_000}.",
            f"Upgrade it to {_OLDEST_VERSION} or later.",
        )


def check_readable(connection: Connection, server: Server, tables: Sequence[TableSchema]) -> None:
    user = sql.name(server.user)
    if found := _where(connection, tables, "NOT has_schema_privilege(c.relnamespace, 'USAGE')"):
        schemas = sql.names(sorted({table.namespace for table in found}))
        raise BadInput(
            f"{server.user} lacks the USAGE privilege on the schema of {_listed(found)}.",
            f"Run on the source: GRANT USAGE ON SCHEMA {schemas} TO {user};",
        )
    if found := _where(connection, tables, "NOT has_table_privilege(c.oid, 'SELECT')"):
        raise BadInput(
            f"{server.user} lacks the SELECT privilege on {_listed(found)}.",
            _statements(found, "GRANT SELECT ON {} TO " + user),
        )
    if found := _where(connection, tables, "row_security_active(c.oid)"):
        raise BadInput(
            f"Row security would hide rows of {_listed(found)} from {server.user}.",
            f"Run on the source: ALTER ROLE {user} BYPASSRLS;",
        )
    if found := [table for table in tables if not table.carried]:
        raise BadInput(f"There is no column to copy in {_listed(found)}.", "Name the other tables with --tables.")


def check_followable(connection: Connection, server: Server, tables: Sequence[TableSchema], slot: str) -> bool:
    """Returns whether the slot exists already."""
    user = sql.name(server.user)
    wal_level, may_create, has_slot, slots, max_slots = connection.row(
        f"""SELECT current_setting('wal_level'), has_database_privilege(current_database(), 'CREATE'),
            count(*) FILTER (WHERE slot_name = {sql.literal(slot)}) > 0, count(*),
            current_setting('max_replication_slots')::int
        FROM pg_replication_slots"""
    )
    if wal_level != "logical":
        raise BadInput(
            f"The source's wal_level is {wal_level!r}; following its changes needs 'logical'.",
            "Run on the source: ALTER SYSTEM SET wal_level = logical; then restart it.",
        )
    if not has_slot and slots >= max_slots:
        raise BadInput(
            f"The source has no free replication slot: {slots} of {max_slots} are in use.",
            "Drop an unused one with pg_drop_replication_slot, or raise max_replication_slots and restart it.",
        )
    if not may_create:
        raise BadInput(
            f"{server.user} lacks the CREATE privilege on the source database, which a publication needs.",
            f"Run on the source: GRANT CREATE ON DATABASE {sql.name(server.database)} TO {user};",
        )
    if found := _where(connection, tables, _IS_NOT_OWNED):
        raise BadInput(
            f"{server.user} is not the owner of {_listed(found)}, and only an owner has the privilege to publish.",
            _statements(found, "ALTER TABLE {} OWNER TO " + user) + " Or grant it the owner's role.",
        )
    check_publishable(connection, tables)
    return bool(has_slot)


def check_publishable(connection: Connection, tables: Sequence[TableSchema]) -> None:
    if found := _where(connection, tables, _IS_UNLOGGED):
        raise BadInput(
            f"The log does not carry the unlogged {_listed(found)}.", _statements(found, "ALTER TABLE {} SET LOGGED")
        )
    harmed = {table.id for table in _where(connection, tables, unsafe_to_publish())}
    if found := [table for table in tables if table.id in harmed or not (table.key or table.full_images)]:
        raise BadInput(
            f"There is no usable replica identity on {_listed(found)}; "
            "once published, the application's own UPDATE and DELETE would fail.",
            _statements(found, "ALTER TABLE {} REPLICA IDENTITY FULL")
            + " Or add a primary key that is neither deferrable nor generated."
            + (" Every partition needs the same." if any(table.partitioned for table in found) else "")
            + (" FULL cannot cover a virtual generated column." if any(table.full_images for table in found) else ""),
        )


def unfit_to_publish() -> str:
    """A condition on `pg_class c`: true where a publication cannot take the table, or would harm it."""
    out_of_reach = f"{_IS_NOT_OWNED} OR NOT has_schema_privilege(c.relnamespace, 'USAGE')"
    return f"c.relispartition OR {out_of_reach} OR {_IS_UNLOGGED} OR {unsafe_to_publish()}"


def unsafe_to_publish() -> str:
    """A condition on `pg_class c`: true where a publication makes the server refuse updates."""
    return f"""EXISTS (SELECT FROM {LEAVES} l WHERE l.relreplident <> c.relreplident OR NOT CASE l.relreplident
        WHEN 'f' THEN NOT EXISTS (
            SELECT FROM pg_attribute WHERE attrelid = l.oid AND attgenerated = 'v' AND NOT attisdropped)
        ELSE EXISTS (SELECT FROM pg_index WHERE indrelid = l.oid AND indisvalid AND indimmediate
            AND CASE l.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)
    END)"""


def _where(connection: Connection, tables: Sequence[TableSchema], condition: str) -> list[TableSchema]:
    rows = connection.rows(f"SELECT c.oid::text FROM pg_class c WHERE c.oid = ANY ({oids(tables)}) AND {condition}")
    found = {oid for (oid,) in rows}
    return [table for table in tables if table.id in found]


def _listed(tables: Sequence[TableSchema]) -> str:
    more = f" and {len(tables) - _LISTED_AT_MOST} more" if len(tables) > _LISTED_AT_MOST else ""
    return ", ".join(table.full_name for table in tables[:_LISTED_AT_MOST]) + more


def _statements(tables: Sequence[TableSchema], template: str) -> str:
    each = (template.replace("{}", sql.name(t.namespace, t.name), 1) + ";" for t in tables[:_LISTED_AT_MOST])
    return "Run on the source: " + " ".join(each)
