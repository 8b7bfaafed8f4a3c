"""Reads a source's AUTO_INCREMENT counters and MariaDB's sequences, and advances a target's."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.column_kinds import INTEGERS, base_type, details_of
from seaway.failpoints import Point, failpoint
from seaway.model.tables import Column, TableSchema
from seaway.verify.protocols import Counter

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

_CALL = re.compile(r"nextval\(`((?:[^`]|``)+)`\.`((?:[^`]|``)+)`\)")


def counters(connection: Connection, table: TableSchema) -> dict[str, Counter]:
    found = {}
    for column in table.columns:
        if details_of(column).get("auto_increment"):
            found[column.name] = Counter(_auto_increment(connection, table))
        elif sequence := _called_by(column):
            found[column.name] = _sequence(connection, *sequence)
    return found


def free_counters(connection: Connection, database: str) -> list[Counter]:
    return [_sequence(connection, database, name) for name in _sequence_names(connection, database)]


def advance(
    connection: Connection, table: TableSchema, name: str, wanted: Counter | None, may_create: bool
) -> str | None:
    column, quoted, label = table.column(name), sql.table_name(table), f"{table.full_name}.{name}"
    is_automatic, sequence = details_of(column).get("auto_increment"), _called_by(column)
    is_integer = base_type(column.native_type) in INTEGERS
    floors = [wanted.upcoming] if wanted and wanted.step > 0 else []
    if not is_automatic and not sequence:
        has_other = any(details_of(other).get("auto_increment") for other in table.columns)
        if not (may_create and floors and is_integer and table.key[:1] == (name,) and not has_other):
            return f"{label} has a counter on the source, but none on the target." if wanted else None
        connection.run(
            f"""SET @checks = @@foreign_key_checks, foreign_key_checks = 0;
            ALTER TABLE {quoted} MODIFY {sql.name(name)} {column.native_type} NOT NULL AUTO_INCREMENT
                COMMENT {sql.literal(column.comment)};
            SET foreign_key_checks = @checks"""
        )
    if is_integer and (last := connection.value(f"SELECT MAX({sql.name(name)}) FROM {quoted}")) is not None:
        floors.append(last + 1)
    if sequence:
        floors = floors if _sequence(connection, *sequence).step > 0 else [wanted.upcoming] if wanted else []
        return f"{label} goes on at {_move(connection, sequence, floors)} (sequence {'.'.join(sequence)})."
    if max(floors, default=0) > _auto_increment(connection, table):
        with failpoint(Point.MYSQL_COUNTER, quoted):
            connection.run(f"ALTER TABLE {quoted} AUTO_INCREMENT = {max(floors)}")
    return f"{label} goes on at {_auto_increment(connection, table)} (AUTO_INCREMENT)."


def advance_free(connection: Connection, database: str, wanted: Counter) -> str | None:
    assert wanted.name
    if (name := wanted.name[1]) not in _sequence_names(connection, database):
        return None
    return f"The sequence {database}.{name} goes on at {_move(connection, (database, name), [wanted.upcoming])}."


def _auto_increment(connection: Connection, table: TableSchema) -> int:
    fresh = "" if connection.is_mariadb else "SET information_schema_stats_expiry = 0;"
    found = connection.value(
        f"{fresh} SELECT auto_increment FROM information_schema.tables WHERE {sql.about(table.database, table.name)}"
    )
    return int(found or 1)


def _called_by(column: Column) -> tuple[str, str] | None:
    call = _CALL.search(details_of(column).get("default", ""))
    return (call[1].replace("``", "`"), call[2].replace("``", "`")) if call else None


def _sequence_names(connection: Connection, database: str) -> list[str]:
    where = f"table_schema = {sql.literal(database)} AND table_type = 'SEQUENCE'"
    query = f"SELECT table_name FROM information_schema.tables WHERE {where} ORDER BY 1"
    return [name for (name,) in connection.rows(query)] if connection.is_mariadb else []


def _sequence(connection: Connection, database: str, name: str) -> Counter:
    """Values that the server has cached count as given."""
    upcoming, step = connection.row(f"SELECT next_not_cached_value, increment FROM {sql.name(database, name)}")
    return Counter(upcoming, step or 1, (database, name))


def _move(connection: Connection, sequence: tuple[str, str], floors: list[int]) -> int:
    """SETVAL never goes back, and also gives up the values that are cached."""
    now = _sequence(connection, *sequence)
    upcoming = (max if now.step > 0 else min)([now.upcoming, *floors])
    with failpoint(Point.MYSQL_COUNTER, sequence):
        connection.run(f"DO SETVAL({sql.name(*sequence)}, {upcoming}, 0)")
    return upcoming
