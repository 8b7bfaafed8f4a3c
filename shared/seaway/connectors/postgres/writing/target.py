"""A target table as it is now, and the statements that empty one or make room for one."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.writing.attempts import refusal_of
from seaway.connectors.relational.tampering import lost_table

OWN = "Made by Seaway: "  # Starts the comment of an index or a type.
MAX_NAME_BYTES = 63
# No index of pg_constraint finds them by what they refer to, and a scan would grow with the number of tables.
_FOREIGN_KEYS_NEEDING = """SELECT FROM pg_depend,
    LATERAL (SELECT conrelid, confrelid FROM pg_constraint WHERE oid = objid AND contype = 'f' OFFSET 0) foreign_key
    WHERE refclassid = 'pg_class'::regclass AND classid = 'pg_constraint'::regclass AND refobjid ="""
_DESCRIPTION = f"""SELECT c.oid, c.relkind,
    (SELECT json_agg(json_build_array(
            attname, attnum, format_type(atttypid, atttypmod), format_type(atttypid, -1),
            (SELECT CASE typtype WHEN 'd' THEN format_type(typbasetype, typtypmod)
                ELSE format_type(atttypid, atttypmod) END FROM pg_type WHERE oid = atttypid),
            (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
             WHERE attgenerated <> '' AND (adrelid, adnum) = (attrelid, attnum)),
            attnotnull AND NOT atthasdef AND attidentity = '', attnotnull, attidentity = 'a') ORDER BY attnum)
     FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
    (SELECT json_agg(json_build_array((SELECT json_agg(attname) FROM pg_attribute
            WHERE attrelid = c.oid AND attnum = ANY (indkey[0:indnkeyatts - 1])), indimmediate))
     FROM pg_index
     WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL),
    (SELECT count(*) FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion)),
    (SELECT conname FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'),
    EXISTS ({_FOREIGN_KEYS_NEEDING} c.oid AND confrelid = c.oid AND conrelid <> c.oid),
    EXISTS ({_FOREIGN_KEYS_NEEDING} c.oid),
    EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled = 'O' AND NOT tgisinternal),
    (SELECT json_agg(json_build_array(x.relname, substr(d.description, {len(OWN) + 1}),
            (SELECT json_agg(attname) FROM pg_attribute WHERE attrelid = c.oid
             AND attnum = ANY (indkey[0:indnkeyatts - 1]) AND indpred IS NULL AND indexprs IS NULL),
            indisunique OR indisexclusion,
            EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND conindid = x.oid)))
     FROM pg_index JOIN pg_class x ON x.oid = indexrelid
     JOIN pg_description d ON d.objoid = x.oid AND d.classoid = x.tableoid
     WHERE indrelid = c.oid AND starts_with(d.description, '{OWN}') AND NOT indisreplident
       AND NOT EXISTS ({_FOREIGN_KEYS_NEEDING} x.oid)
       AND NOT (indisprimary AND EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = c.oid)))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
"""
_OF_ONE = f"{_DESCRIPTION} WHERE n.nspname = $1 AND c.relname = $2"
_OF_MANY = f"""SELECT wanted ->> 0, wanted ->> 1, found.* FROM json_array_elements($1::json) wanted,
    LATERAL ({_DESCRIPTION}
             WHERE n.nspname = (wanted ->> 0)::name AND c.relname = (wanted ->> 1)::name OFFSET 0) found"""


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
    number: int
    full_type: str
    bare_type: str  # Without its length: a cast to varchar(5) would cut a value short, where an assignment refuses it.
    base_type: str  # In full. For a domain, the type under it.
    expression: str | None = None  # Set for a generated column.
    needs_value: bool = False
    not_null: bool = False
    is_always_identity: bool = False


@dataclass(frozen=True)
class OwnIndex:
    """One that Seaway made, and that no foreign key or publication relies on."""

    name: str
    mark: str
    columns: list[str] | None  # Of a plain one.
    unique: bool  # Or it excludes.
    is_constraint: bool

    def is_on(self, key: tuple[str, ...]) -> bool:
        return set(self.columns or ()) == set(key) != set()


@dataclass(frozen=True)
class Target:
    name: TargetName
    oid: int
    kind: str
    columns: dict[str, TargetColumn]
    unique_keys: list[tuple[list[str], bool]]  # Plain ones, which can find a row, and whether each is immediate.
    constraints: int  # Unique and exclusion indexes of any form.
    primary_key: str | None
    referenced: bool  # By another table.
    has_foreign_keys: bool
    has_triggers: bool
    own_indexes: list[OwnIndex]

    @property
    def own_rows(self) -> str:
        return ("" if self.kind == "p" else "ONLY ") + self.name.quoted

    def has_index_on(self, key: tuple[str, ...]) -> bool:
        return any(set(columns) == set(key) for columns, _ in self.unique_keys)

    def can_arbitrate(self, key: tuple[str, ...]) -> bool:
        """For ON CONFLICT."""
        return {immediate for columns, immediate in self.unique_keys if set(columns) == set(key)} == {True}


def describe_target(connection: Connection, name: TargetName) -> Target | None:
    found = connection.row(connection.prepared(_OF_ONE, name.namespace, name.name))
    return _target(name, found) if found else None


def describe_targets(connection: Connection, names: Iterable[TargetName]) -> dict[TargetName, Target]:
    """Those that exist."""
    rows = connection.rows(connection.prepared(_OF_MANY, json.dumps([(name.namespace, name.name) for name in names])))
    return {target.name: target for target in (_target(TargetName(*row[:2]), row[2:]) for row in rows)}


def _target(name: TargetName, found: Sequence[Any]) -> Target:
    oid, kind, columns, unique_keys, *rest, own_indexes = found
    described = {column[0]: TargetColumn(*column[1:]) for column in columns or ()}
    rest.append([OwnIndex(*index) for index in own_indexes or ()])
    return Target(name, oid, kind, described, unique_keys or [], *rest)


def existing_target(connection: Connection, name: TargetName) -> Target:
    target = describe_target(connection, name)
    if target is None:
        raise lost_table(name)
    return target


def has_rows(connection: Connection, target: Target) -> bool:
    return bool(connection.value(f"SELECT EXISTS (SELECT FROM {target.own_rows})"))


def empty(connection: Connection, target: Target) -> None:
    connection.run(f"{'DELETE FROM' if target.referenced else 'TRUNCATE'} {target.own_rows}")


def has_schema(connection: Connection, namespace: str) -> bool:
    """`to_regnamespace` asks a cache, which misses what was created during a wait for an advisory lock."""
    return bool(connection.rows(f"SELECT 1 FROM pg_namespace WHERE nspname = {sql.literal(namespace)}"))


def ensure_schema(connection: Connection, namespace: str, is_needed: bool = True) -> None:
    """IF NOT EXISTS would need the privilege to create it."""
    if not has_schema(connection, namespace):
        error = refusal_of(connection, f"CREATE SCHEMA {sql.name(namespace)}")
        if error and is_needed:
            raise error


def free_name(connection: Connection, namespace: str, wishes: Sequence[str]) -> str:
    """The first that no table, index or sequence has, or else the last."""
    names = [name for name in wishes if 0 < len(name.encode()) <= MAX_NAME_BYTES]
    taken = connection.rows(
        f"""SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE nspname = {sql.literal(namespace)} AND relname IN ({sql.literals(names)})"""
    )
    return next((name for name in names if (name,) not in taken), names[-1])
