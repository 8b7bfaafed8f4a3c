"""A target table as it is now, and the statements that create, empty and reshape one."""

from dataclasses import dataclass

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.column_types import is_native, type_for
from seaway.connectors.postgres.connection import Connection
from seaway.errors import TableFault
from seaway.model.tables import Column, TableSchema

INDEX_PREFIX = "seaway_key_"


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
    base_type: str  # In full. For a domain, the type under it.
    generated: bool
    needs_value: bool


@dataclass(frozen=True)
class Target:
    name: TargetName
    oid: int
    kind: str
    columns: dict[str, TargetColumn]
    unique_keys: list[tuple[list[str], bool]]  # Plain ones, which can find a row, and whether each is immediate.
    constraints: int  # Unique and exclusion indexes of any form.
    primary_key: str | None
    referenced: bool
    has_foreign_keys: bool

    @property
    def own_rows(self) -> str:
        return ("" if self.kind == "p" else "ONLY ") + self.name.quoted

    def has_index_on(self, key: tuple[str, ...]) -> bool:
        return any(set(columns) == set(key) for columns, _ in self.unique_keys)

    def can_arbitrate(self, key: tuple[str, ...]) -> bool:
        """For ON CONFLICT."""
        return {immediate for columns, immediate in self.unique_keys if set(columns) == set(key)} == {True}


def describe_target(connection: Connection, name: TargetName) -> Target | None:
    found = connection.row(
        f"""SELECT c.oid, c.relkind,
            (SELECT json_agg(json_build_array(attname, format_type(atttypid, atttypmod), format_type(atttypid, -1),
                    (SELECT CASE typtype WHEN 'd' THEN format_type(typbasetype, typtypmod)
                        ELSE format_type(atttypid, atttypmod) END FROM pg_type WHERE oid = atttypid),
                    attgenerated <> '', attnotnull AND NOT atthasdef AND attidentity = '') ORDER BY attnum)
             FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
            (SELECT json_agg(json_build_array((SELECT json_agg(attname) FROM pg_attribute
                    WHERE attrelid = c.oid AND attnum = ANY (indkey[0:indnkeyatts - 1])), indimmediate))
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


def check_columns(target: Target, table: TableSchema) -> None:
    if missing := [column.name for column in table.carried if column.name not in target.columns]:
        raise TableFault(
            f"The target table {target.name} has lost its column {missing[0]}.",
            "Let only Seaway alter it, and run `seaway resync` on the job.",
        )


def has_rows(connection: Connection, target: Target) -> bool:
    return bool(connection.value(f"SELECT EXISTS (SELECT FROM {target.own_rows})"))


def _types(connection: Connection, table: TableSchema) -> dict[str, str]:
    """By column. A type that the target lacks gives way to text."""
    spellings = sql.literals(c.native_type if is_native(c) else "text" for c in table.columns)
    known = connection.value(
        f"""SELECT array_agg(to_regtype(spelling) IS NOT NULL ORDER BY place)
        FROM unnest(ARRAY[{spellings}]) WITH ORDINALITY t(spelling, place)"""
    )
    return {c.name: type_for(c) if found else "text" for c, found in zip(table.columns, known, strict=True)}


def create(connection: Connection, name: TargetName, table: TableSchema) -> None:
    """Keys are added after the load, which is faster than maintaining them during it."""
    if not connection.value(f"SELECT to_regnamespace({sql.literal(sql.name(name.namespace))})"):
        connection.run(f"CREATE SCHEMA {sql.name(name.namespace)}")
    types = _types(connection, table)
    statements = [f"CREATE TABLE {name.quoted} ({', '.join(_definition(c, types) for c in table.columns)})"]
    comments = {f"COLUMN {name.quoted}.{sql.name(c.name)}": c.comment for c in table.columns}
    for what, comment in (comments | {f"TABLE {name.quoted}": table.comment}).items():
        statements += [f"COMMENT ON {what} IS {sql.literal(comment)}"] if comment else []
    connection.run("; ".join(statements))


def empty(connection: Connection, target: Target) -> None:
    connection.run(f"{'DELETE FROM' if target.referenced else 'TRUNCATE'} {target.own_rows}")


def reshape(connection: Connection, target: Target, table: TableSchema, created_columns: list[str]) -> None:
    """Makes an empty table that Seaway created fit the source again. Its grants, and columns of users, stay."""
    types, wanted = _types(connection, table), {column.name: column for column in table.carried}
    alter = f"ALTER TABLE {target.name.quoted}"
    indexes = connection.rows(
        f"""SELECT c.oid::regclass::text FROM pg_index JOIN pg_class c ON c.oid = indexrelid
        WHERE indrelid = {target.oid} AND starts_with(relname, '{INDEX_PREFIX}')"""
    )
    statements = [f"DROP INDEX {index}" for (index,) in indexes]
    if target.primary_key and not target.has_index_on(table.primary_key):
        statements.append(f"{alter} DROP CONSTRAINT {sql.name(target.primary_key)}")
    present = {name: column for name, column in target.columns.items() if name in created_columns or name in wanted}
    kept = {name for name, column in present.items() if name in wanted and not column.generated}
    for name in sorted(present.keys() - kept, key=lambda name: not present[name].generated):
        statements.append(f"{alter} DROP COLUMN {sql.name(name)}")
    for column in sorted(table.columns, key=lambda column: column.expression is not None):
        this = f"{alter} ALTER {sql.name(column.name)}"
        if column.name not in kept:
            statements.append(f"{alter} ADD {_definition(column, types)}")
            continue
        if present[column.name].full_type != types[column.name]:
            statements.append(f"{this} TYPE {types[column.name]} USING NULL")
        statements.append(f"{this} {'DROP' if column.nullable else 'SET'} NOT NULL")
    connection.run("; ".join(statements))


def _definition(column: Column, types: dict[str, str]) -> str:
    generated = f" GENERATED ALWAYS AS ({column.expression}) STORED" if column.expression else ""
    return f"{sql.name(column.name)} {types[column.name]}{generated}{'' if column.nullable else ' NOT NULL'}"
