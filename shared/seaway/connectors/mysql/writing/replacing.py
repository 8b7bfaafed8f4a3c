"""Whether REPLACE does to a table just what an upsert would. LOAD DATA knows only the first, and costs far less."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from seaway.connectors.mysql import sql, status
from seaway.connectors.mysql.writing.column_types import tells_apart
from seaway.connectors.mysql.writing.target import TargetName, existing_target
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection


def may_replace(connection: Connection, table: TableSchema, name: TargetName) -> bool:
    """Inside a transaction, which then keeps DDL out. Users may have altered the table since it was described."""
    about = name.compared(connection)
    has_side_effects, has_prefix = connection.row(
        f"""SELECT 1 FROM {name.quoted} LIMIT 0;
        SELECT @@foreign_key_checks
            OR EXISTS (SELECT 1 FROM information_schema.TRIGGERS WHERE {about.matching_triggers()}),
        EXISTS (SELECT 1 FROM information_schema.STATISTICS WHERE {about.matching()} AND NON_UNIQUE = 0 AND SUB_PART)"""
    )
    if has_side_effects or has_prefix or not _sees_triggers(connection, about.database):
        return False
    target = existing_target(connection, name)
    # It deletes whichever rows a unique index leads it to, and gives a column that it does not name its default.
    unique = [set(index.columns) for index in target.indexes.values() if index.unique]
    stored = {column for column, found in target.columns.items() if not found.generated}
    return (
        unique == [set(table.key)]
        and stored == {column.name for column in table.carried}
        and all(tells_apart(target.columns[column], table.column(column)) for column in table.key)
    )


def _sees_triggers(connection: Connection, database: str) -> bool:
    """The catalog hides them from a user without the privilege."""
    scope = re.escape(sql.name(database))
    granted = re.compile(rf"GRANT ([A-Z ]+, )*(ALL PRIVILEGES|TRIGGER)(, [A-Z ]+)* ON (\*|{scope})\.\* TO ")
    grants = status.grants(connection)
    return any(map(granted.match, grants)) and not any(grant.startswith("REVOKE") for grant in grants)
