"""Creates on the target the types, collations and extensions that a table's columns need."""

from collections.abc import Collection, Sequence

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.details import ColumnDetails, UserType
from seaway.connectors.postgres.writing.attempts import if_possible
from seaway.connectors.postgres.writing.column_types import is_native
from seaway.connectors.postgres.writing.target import OWN, Target, ensure_schema
from seaway.errors import NeedsOperator, TableFault
from seaway.model.base import digest
from seaway.model.tables import Column, TableSchema


def types_under(column: Column) -> tuple[UserType, ...]:
    """Each comes after those that it needs."""
    return ColumnDetails.of(column.details).types if is_native(column) and column.details else ()


def quoted(wanted: UserType) -> str:
    return sql.name(wanted.namespace, wanted.name)


def create_types(connection: Connection, columns: Sequence[Column]) -> None:
    """Of a type that a user has made, only an enum changes, by gaining labels."""
    needed = {(t.kind, t.namespace, t.name): t for column in columns for t in types_under(column) if t.kind != "base"}
    ids: dict[str, int] = {}
    for wanted in needed.values():
        name = quoted(wanted)
        ensure_schema(connection, wanted.namespace, is_needed=False)
        if wanted.kind == "extension":
            creation = f"EXTENSION IF NOT EXISTS {sql.name(wanted.name)} SCHEMA {sql.name(wanted.namespace)} CASCADE"
            if_possible(connection, f"CREATE {creation}", f"the extension {wanted.name}")
        elif wanted.kind != "collation":
            parts = [oid for part, oid in ids.items() if part in wanted.definition]
            _follow(connection, wanted, OWN + digest(wanted.kind, wanted.definition, sorted(parts))[:8])
            ids[wanted.name] = (_found(connection, name) or [0])[0]
        elif missing(connection, "to_regcollation", [name]):
            if_possible(connection, f"CREATE COLLATION {name} {wanted.definition}", f"the collation {name}")


def stand_ins(table: TableSchema, target: Target) -> list[str]:
    """Tells of the columns that hold their values as text for want of their type."""
    return [
        f"{target.name}.{c.name} is text, because the type {c.native_type} could not be created on the target."
        for c in table.carried
        if is_native(c) and not c.built_in and target.columns[c.name].full_type == "text"
    ]


def missing(connection: Connection, finder: str, names: Collection[str]) -> set[str]:
    if not names:
        return set()
    found = connection.rows(f"SELECT name FROM unnest(ARRAY[{sql.literals(names)}]) name WHERE {finder}(name) IS NULL")
    return {name for (name,) in found}


def is_unknown(connection: Connection, spelling: str) -> bool:
    """For a user's text, outside any transaction."""
    try:
        return bool(missing(connection, "to_regtype", [spelling]))
    except (NeedsOperator, TableFault):
        return True


def is_own(connection: Connection, wanted: UserType) -> bool:
    found = _found(connection, quoted(wanted))
    return found is not None and found[1].startswith(OWN)


def _found(connection: Connection, name: str) -> tuple[int, str, list[str], dict[str, str]] | None:
    """Its id, comment, labels and checks."""
    found: tuple[int, str, list[str], dict[str, str]] | None = connection.row(
        f"""SELECT t.oid, coalesce(obj_description(t.oid, 'pg_type'), ''),
            ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
            (SELECT coalesce(json_object_agg(conname, coalesce(obj_description(c.oid, 'pg_constraint'), '')), '{{}}')
             FROM pg_constraint c WHERE contypid = t.oid AND contype = 'c')
        FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace
        WHERE '"' || replace(nspname, '"', '""') || '"."' || replace(typname, '"', '""') || '"' = {sql.literal(name)}"""
    )
    return found


def _follow(connection: Connection, wanted: UserType, mark: str) -> None:
    name, kind = quoted(wanted), "DOMAIN" if wanted.kind == "domain" else "TYPE"
    oid, comment, labels, checks = _found(connection, name) or (0, "", [], {})
    in_order = [label for label in labels if label in wanted.labels] == [n for n in wanted.labels if n in labels]
    if not oid or (comment.startswith(OWN) and (comment != mark or not in_order)):
        # The old one stays for other tables, until each has come to the same change.
        room = f"ALTER {kind} {name} RENAME TO seaway_old_{oid};" if oid else ""
        definition = f"AS ENUM ({sql.literals(wanted.labels)})" if wanted.kind == "enum" else wanted.definition
        creation = f"{room} CREATE {kind} {name} {definition}; COMMENT ON {kind} {name} IS {sql.literal(mark)}"
        if if_possible(connection, creation, f"the type {name}"):
            _follow_checks(connection, wanted, {})
    elif statements := _new_labels(name, wanted.labels, labels):
        if_possible(connection, "; ".join(statements), f"the new labels of {name}")
    elif comment == mark:
        _follow_checks(connection, wanted, checks)


def _new_labels(name: str, labels: Sequence[str], present: Collection[str]) -> list[str]:
    """From the last, so that each can go before the next one."""
    places = [*(f" BEFORE {sql.literal(label)}" for label in labels[1:]), ""]
    additions = zip(labels, places, strict=False)
    return [f"ALTER TYPE {name} ADD VALUE {sql.literal(n)}{place}" for n, place in additions if n not in present][::-1]


def _follow_checks(connection: Connection, domain: UserType, present: dict[str, str]) -> None:
    """`present` has each check's comment. One that the source has not validated may be false of its rows."""
    name, checks = quoted(domain), {n: check for n, check in domain.checks.items() if not check.endswith("NOT VALID")}
    marks = {check_name: OWN + digest(check)[:8] for check_name, check in checks.items()}
    for check_name, comment in present.items():
        if comment.startswith(OWN) and comment != marks.get(check_name):
            if_possible(
                connection, f"ALTER DOMAIN {name} DROP CONSTRAINT {sql.name(check_name)}", f"a change of {name}"
            )
    for check_name, check in checks.items():
        if present.get(check_name) != marks[check_name]:
            addition = f"ALTER DOMAIN {name} ADD CONSTRAINT {sql.name(check_name)} {check}"
            marking = f"COMMENT ON CONSTRAINT {sql.name(check_name)} ON DOMAIN {name} IS '{marks[check_name]}'"
            if_possible(connection, f"{addition}; {marking}", f"the check {check_name} of {name}")
