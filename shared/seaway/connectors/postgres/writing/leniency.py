"""Loosens a rule that the target has from its source, when the source's own rows break it.

PostgreSQL's log shows neither an enum's new label nor that a constraint is gone, so rows may be the first sign.
"""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.failures import Rejected, RejectedValue
from seaway.connectors.postgres.writing import custom_types, indexes
from seaway.connectors.postgres.writing.attempts import refusal_of
from seaway.connectors.postgres.writing.column_types import is_native
from seaway.connectors.postgres.writing.target import Target, existing_target
from seaway.model.tables import TableSchema

NOT_NULL = "23502"
_CHECK, _MALFORMED, _CONFLICTS = "23514", "22P02", ("23505", "23P01")
_NEW_LABEL = re.compile(r'(?s)invalid input value for enum (.*?): "(.*)"')


def give_way(
    connection: Connection,
    aside: Callable[[], AbstractContextManager[Connection]],
    table: TableSchema,
    target: Target,
    error: RejectedValue,
) -> str | None:
    """Returns what it has done, if anything. `table` has the target's names, and `aside` lends a second connection."""
    columns = {column.name: column for column in table.carried if is_native(column)}
    if error.code == _MALFORMED and (found := _NEW_LABEL.fullmatch(error.message)):
        with aside() as other, other.blaming(str(target.name)):  # A label cannot be used before it is committed.
            return _add_label(other, table, target, found[1], found[2])
    if error.code == NOT_NULL and error.column in columns and not columns[error.column].nullable:
        statement = f"ALTER TABLE {target.name.quoted} ALTER {sql.name(error.column)} DROP NOT NULL"
        if not refusal_of(connection, statement):
            return f"{target.name}.{error.column} now takes NULL, as its source does."
    if error.code == _CHECK and not error.table:
        return _drop_check(connection, table, error.constraint)
    if error.code in _CONFLICTS and columns and error.constraint != target.primary_key:
        target = existing_target(connection, target.name)  # The index may be newer than this description.
        own = [i for i in target.own_indexes if i.name == error.constraint and not i.is_on(table.key)]
        if own and own[0] not in indexes.drop_indexes(connection, target, own).own_indexes:
            return f"The index {error.constraint} of {target.name} is dropped, since its source's rows break it."
    return None


def _add_label(connection: Connection, table: TableSchema, target: Target, enum: str, label: str) -> str | None:
    """It goes last. The table's next alteration puts it in its place."""
    for wanted in (t for column in table.carried for t in custom_types.types_under(column) if t.kind == "enum"):
        name = custom_types.quoted(wanted)
        try:
            if connection.value(f"SELECT to_regtype({sql.literal(name)})::text = {sql.literal(enum)}"):
                connection.run(f"ALTER TYPE {name} ADD VALUE IF NOT EXISTS {sql.literal(label)}")
                return f"The enum {enum} has gained the label {label!r}, for {target.name}."
        except Rejected:
            return None
    return None


def _drop_check(connection: Connection, table: TableSchema, check: str) -> str | None:
    for wanted in (t for column in table.carried for t in custom_types.types_under(column) if check in t.checks):
        statement = f"ALTER DOMAIN {custom_types.quoted(wanted)} DROP CONSTRAINT {sql.name(check)}"
        if custom_types.is_own(connection, wanted) and not refusal_of(connection, statement):
            return f"The check {check} of the domain {wanted.name} is dropped, since its source's rows break it."
    return None
