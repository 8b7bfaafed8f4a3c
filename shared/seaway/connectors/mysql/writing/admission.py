"""The checks on a target server and on a table that is there already."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from seaway.connectors.mysql import sql, status
from seaway.connectors.mysql.failures import ACCESS_DENIED, Refused
from seaway.connectors.mysql.writing.column_types import tells_apart
from seaway.connectors.mysql.writing.layout import Layout, typed_as
from seaway.connectors.mysql.writing.target import Flavour, Target, TargetName
from seaway.errors import BadInput, did_you_mean

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

WRITING = ("SELECT", "INSERT", "UPDATE", "DELETE")
TEMPORARY = "CREATE TEMPORARY TABLES"
# The catalog does not show what roles and wildcards grant. But a statement on a table that does not exist changes
# nothing, and the server looks at privileges first.
_PROBES = {
    "SELECT": "SELECT 1 FROM {0}",
    "INSERT": "INSERT INTO {0} VALUES ()",
    "UPDATE": "UPDATE {0} SET a = 1",
    "DELETE": "DELETE FROM {0}",
    "CREATE": "CREATE TABLE {0} (a int, a int)",
    "DROP": "DROP TABLE {0}",
    "ALTER": "ALTER TABLE {0} FORCE",
    TEMPORARY: "CREATE TEMPORARY TABLE {0} (a int, a int)",
}
_OLDEST = {"mysql": (8, 0, 23), "mariadb": (10, 6)}
_CHANGES_ROWS = re.compile(r"(?is)\bcall\b|(\bset|,|\binto)\s+`?new`?\s*\.\s*(`[^`]+`|\w+)\s*(:?=|from\b)")


def check_server(connection: Connection) -> None:
    status.check_version(connection, "target", _OLDEST)
    read_only, logs, log_format = connection.row("SELECT @@read_only, @@log_bin, @@binlog_format")
    if read_only not in (0, "OFF"):
        raise BadInput("The target is read-only.", "Point the job at a primary that accepts writes.")
    if logs and log_format == "STATEMENT":
        raise BadInput(
            "The target logs statements, which InnoDB refuses under READ COMMITTED.",
            "Run on the target: SET GLOBAL binlog_format = 'ROW';",
        )


def check_privileges(connection: Connection, database: str, needed: Collection[str]) -> None:
    missing = []
    for privilege in (privilege for privilege in _PROBES if privilege in needed):
        try:
            connection.run(_PROBES[privilege].format(sql.name(database, "_seaway_absent")))
        except Refused as error:
            missing += [privilege] * (error.code in ACCESS_DENIED)
    if missing:
        account = status.account(connection)
        raise BadInput(
            f"{account} lacks the {', '.join(missing)} privilege on the target database {database}.",
            f"Run on the target: GRANT {', '.join(missing)} ON {sql.name(database)}.* TO {account};",
        )


def check_engine(target: Target) -> None:
    if not target.engine:
        raise BadInput(f"{target.name} on the target is not a table.", "Rename it, or choose another target.")
    if target.engine != "InnoDB":
        raise BadInput(
            f"The target table {target.name} uses {target.engine}, so its rows cannot commit with the job's position.",
            f"Run on the target: ALTER TABLE {target.name.quoted} ENGINE = InnoDB;",
        )


def check_triggers(connection: Connection, name: TargetName, written: Collection[str]) -> None:
    """For a copy, whose source has run its triggers. MySQL cannot turn them off, so they must do it no harm."""
    for trigger, body in connection.rows(
        "SELECT TRIGGER_NAME, ACTION_STATEMENT FROM information_schema.TRIGGERS"
        f" WHERE {name.compared(connection).matching_triggers()}"
    ):
        bare = re.sub(r"'(?:[^'\\]|\\.)*'", "", body.lower())
        tables = re.findall(
            r"\b(?:into|update|from|insert|replace)\s+(?=(?:(?:`[^`]+`|[\w$]+)\.)?(`[^`]+`|[\w$]+))", bare
        )
        writes = re.search(r"\b(insert|update|delete|replace)\s", bare) and any(t.strip("`") in written for t in tables)
        if (writes or _CHANGES_ROWS.search(bare)) and "@seaway" not in bare:
            raise BadInput(
                f"The trigger {trigger} on the target table {name} may change the rows that the job copies, "
                "and MySQL cannot turn it off.",
                f"Run on the target: DROP TRIGGER {sql.name(name.database, trigger)}; or create it again with its body "
                "inside IF @seaway IS NULL THEN ... END IF.",
            )


def check_fit(layout: Layout, target: Target, needs_index: bool) -> None:
    """For a table that Seaway did not create. Each value is checked as it comes."""
    table, alter = layout.table, f"Run on the target: ALTER TABLE {target.name.quoted}"
    unused = target.columns.keys() - {column.name for column in table.columns}
    for column in table.columns:
        found, name = target.columns.get(column.name), sql.name(column.name)
        if column.expression is not None:
            if found and not found.generated:
                raise BadInput(
                    f"{column.name} is generated on the source, and would stay empty in {target.name}.",
                    f"{alter} DROP {name};",
                )
        elif found is None:
            raise BadInput(
                f"The target table {target.name} has no column {column.name}.",
                f"{did_you_mean(column.name, unused)}{alter} ADD {name} {typed_as(layout.columns[column.name])};",
            )
        elif found.generated:
            raise BadInput(
                f"{target.name}.{column.name} is generated on the target.",
                f"{alter} DROP {name}, ADD {name} {found.full_type};",
            )
    for name, found in target.columns.items():
        if found.needs_value and name in unused:
            raise BadInput(
                f"{target.name}.{name} needs a value, and the source has no such column.",
                f"{alter} MODIFY {sql.name(name)} {typed_as(found)} NULL;",
            )
    if needs_index and table.key and not target.has_index_on(table.key):
        raise BadInput(
            f"The target table {target.name} has no unique index on the key ({', '.join(table.key)}).",
            f"{alter} ADD UNIQUE ({sql.names(table.key)});",
        )


def check_key(layout: Layout, target: Target, flavour: Flavour) -> None:
    """Where rows are deleted by their key, or a whole table is to be copied."""
    for name in layout.table.key:
        if not tells_apart(found := target.columns[name], layout.table.column(name)):
            spelling = found.full_type.replace("char", "varchar") if found.base == "char" else found.full_type
            raise BadInput(
                f"{target.name}.{name} has the collation {found.collation}, so it would take different keys for the "
                "same, such as those that differ in letter case or in spaces at the end.",
                f"Run on the target: ALTER TABLE {target.name.quoted} MODIFY {sql.name(name)} {spelling} "
                f"COLLATE {flavour.exact_collation}{'' if found.nullable else ' NOT NULL'};",
            )
