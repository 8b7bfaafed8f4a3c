"""A target table as it is now, and the statements that create, empty and reshape one."""

from dataclasses import dataclass

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.errors import TableFault
from seaway.model.tables import Column, TableSchema


@dataclass(frozen=True)
class TargetName:
    namespace: str
    name: str

    @property
    def quoted(self) -> str:
        return sql.name(self.namespace, self.name)

    def __str__(self) -> str:
        return f"{self.namespace}.{self.name}"


@dataclass(frozen=True)
class TargetColumn:
    full_type: str
    bare_type: str  # Without its length: a cast to varchar(5) would cut a value short, where an assignment refuses it.
    generated: bool
    needs_value: bool


@dataclass(frozen=True)
class Target:
    name: TargetName
    oid: int
    kind: str
    columns: dict[str, TargetColumn]
    unique_keys: list[list[str]]  # Plain ones, which can find a row.
    constraints: int  # Unique and exclusion indexes of any form.
    primary_key: str | None
    referenced: bool
    has_foreign_keys: bool

    @property
    def own_rows(self) -> str:
        return ("" if self.kind == "p" else "ONLY ") + self.name.quoted

    def has_index_on(self, key: tuple[str, ...]) -> bool:
        return any(set(columns) == set(key) for columns in self.unique_keys)


def describe_target(connection: Connection, name: TargetName) -> Target | None:
    found = connection.row(
        f"""SELECT c.oid, c.relkind,
            (SELECT json_agg(json_build_array(attname, format_type(atttypid, atttypmod), format_type(atttypid, -1),
                    attgenerated <> '', attnotnull AND NOT atthasdef AND attidentity = '') ORDER BY attnum)
             FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
            (SELECT json_agg((SELECT json_agg(attname) FROM pg_attribute
                    WHERE attrelid = c.oid AND attnum = ANY (indkey[0:indnkeyatts - 1])))
             FROM pg_index
             WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL),
            (SELECT count(*) FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion)),
            (SELECT conname FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'),
            EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND confrelid = c.oid),
            EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND c.oid IN (conrelid, confrelid))
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE n.nspname = {sql.literal(name.namespace)} AND c.relname = {sql.literal(name.name)}"""
    )
    if found is None:
        return None
    oid, kind, columns, unique_keys, *rest = found
    return Target(name, oid, kind, {c[0]: TargetColumn(*c[1:]) for c in columns or ()}, unique_keys or [], *rest)


def existing_target(connection: Connection, name: TargetName) -> Target:
    target = describe_target(connection, name)
    if target is None:
        raise TableFault(f"The target table {name} no longer exists.", "Run `seaway resync` on the job.")
    return target


def has_rows(connection: Connection, target: Target) -> bool:
    return bool(connection.value(f"SELECT EXISTS (SELECT FROM {target.own_rows})"))


def types_on_target(connection: Connection, table: TableSchema) -> dict[str, str]:
    """Each column's type in the target's own spelling, without its length. Types that it lacks are left out."""
    spelled = connection.value(
        f"""SELECT array_agg(coalesce(format_type(to_regtype(spelling), -1), '') ORDER BY place)
        FROM unnest(ARRAY[{sql.literals(c.native_type for c in table.columns)}]) WITH ORDINALITY t(spelling, place)"""
    )
    return {column.name: found for column, found in zip(table.columns, spelled, strict=True) if found}


def create(connection: Connection, name: TargetName, table: TableSchema) -> None:
    """Keys are added after the load, which is faster than maintaining them during it."""
    if not connection.value(f"SELECT to_regnamespace({sql.literal(sql.name(name.namespace))})"):
        connection.run(f"CREATE SCHEMA {sql.name(name.namespace)}")
    known = types_on_target(connection, table)
    connection.run(f"CREATE TABLE {name.quoted} ({', '.join(_definition(c, known) for c in table.columns)})")


def empty(connection: Connection, target: Target) -> None:
    connection.run(f"{'DELETE FROM' if target.referenced else 'TRUNCATE'} {target.own_rows}")


def reshape(connection: Connection, target: Target, table: TableSchema, created_columns: list[str]) -> None:
    """Makes an empty table that Seaway created fit the source again. Its grants, and columns of users, stay."""
    known, wanted = types_on_target(connection, table), {column.name: column for column in table.carried}
    alter = f"ALTER TABLE {target.name.quoted}"
    statements = [f"DROP INDEX IF EXISTS {sql.name(target.name.namespace, _key_index(target))}"]
    if target.primary_key and not target.has_index_on(table.primary_key):
        statements.append(f"{alter} DROP CONSTRAINT {sql.name(target.primary_key)}")
    present = {name: column for name, column in target.columns.items() if name in created_columns or name in wanted}
    kept = {name for name, column in present.items() if name in wanted and not column.generated}
    for name in sorted(present.keys() - kept, key=lambda name: not present[name].generated):
        statements.append(f"{alter} DROP COLUMN {sql.name(name)}")
    for column in sorted(table.columns, key=lambda column: column.expression is not None):
        this = f"{alter} ALTER {sql.name(column.name)}"
        if column.name not in kept:
            statements.append(f"{alter} ADD {_definition(column, known)}")
            continue
        if present[column.name].full_type != _type(column, known):
            statements.append(f"{this} TYPE {_type(column, known)} USING NULL")
        statements.append(f"{this} {'DROP' if column.nullable else 'SET'} NOT NULL")
    connection.run("; ".join(statements))


def add_keys(connection: Connection, target: Target, table: TableSchema) -> None:
    statements = ["SET LOCAL maintenance_work_mem = '128MB'"]
    if table.primary_key and not target.primary_key:
        # With another key, or none, the source may have let the primary key be broken in mid-transaction.
        deferred = "" if table.key == table.primary_key else " DEFERRABLE INITIALLY DEFERRED"
        statements.append(
            f"ALTER TABLE {target.name.quoted} ADD PRIMARY KEY ({sql.names(table.primary_key)}){deferred}"
        )
    if table.key and table.key != table.primary_key and not target.has_index_on(table.key):
        index = sql.name(_key_index(target))
        statements.append(f"CREATE UNIQUE INDEX {index} ON {target.name.quoted} ({sql.names(table.key)})")
    connection.run("; ".join(statements))


def _key_index(target: Target) -> str:
    return f"seaway_key_{target.oid}"


def _type(column: Column, known: dict[str, str]) -> str:
    return column.native_type if column.name in known else "text"


def _definition(column: Column, known: dict[str, str]) -> str:
    generated = f" GENERATED ALWAYS AS ({column.expression}) STORED" if column.expression else ""
    return f"{sql.name(column.name)} {_type(column, known)}{generated}{'' if column.nullable else ' NOT NULL'}"
