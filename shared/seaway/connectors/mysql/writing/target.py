"""A target server and a target table, as they are now."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.collations import modern_name
from seaway.connectors.mysql.column_kinds import base_type, labels_in, sizes
from seaway.connectors.relational.tampering import lost_table
from seaway.model.base import digest

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection


@dataclass(frozen=True)
class Flavour:
    """What decides how a table is created on a server."""

    name: str
    version: tuple[int, ...]
    collations: frozenset[str]

    @classmethod
    def of(cls, connection: Connection) -> Flavour:
        query = "SELECT COLLATION_NAME FROM information_schema.COLLATIONS"
        if connection.is_mariadb and connection.version >= (10, 10):
            query = "SELECT FULL_COLLATION_NAME FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY"
        names = frozenset(modern_name(name) for (name,) in connection.rows(query))
        return cls(connection.flavour, connection.version, names)

    @property
    def is_mariadb(self) -> bool:
        return self.name == "mariadb"

    @property
    def exact_collation(self) -> str:
        """Under it, no two different strings are equal."""
        return "utf8mb4_nopad_bin" if self.is_mariadb else "utf8mb4_0900_bin"


@dataclass(frozen=True)
class TargetName:
    database: str
    name: str

    @property
    def quoted(self) -> str:
        return sql.name(self.database, self.name)

    def __str__(self) -> str:
        return f"{self.database}.{self.name}"

    def compared(self, connection: Connection) -> TargetName:
        """Equal for two names that mean the same table on this server."""
        folds = connection.value("SELECT @@lower_case_table_names")
        return TargetName(self.database.lower(), self.name.lower()) if folds else self

    def mark(self, connection: Connection) -> str:
        return digest(self.compared(connection).quoted)

    def matching(self) -> str:
        return sql.about(self.database, self.name)

    def matching_triggers(self) -> str:
        return f"EVENT_OBJECT_SCHEMA = {sql.literal(self.database)} AND EVENT_OBJECT_TABLE = {sql.literal(self.name)}"


@dataclass(frozen=True)
class TargetColumn:
    full_type: str
    collation: str = ""
    nullable: bool = True
    generated: bool = False
    needs_value: bool = False
    is_touched: bool = False  # By ON UPDATE CURRENT_TIMESTAMP.

    @functools.cached_property
    def base(self) -> str:
        return base_type(self.full_type)

    @functools.cached_property
    def sizes(self) -> list[int]:
        return sizes(self.full_type)

    @functools.cached_property
    def labels(self) -> tuple[str, ...]:
        return labels_in(self.full_type)


@dataclass(frozen=True)
class TargetIndex:
    unique: bool
    columns: tuple[str, ...]  # Empty text for an expression.


@dataclass(frozen=True)
class Target:
    name: TargetName
    engine: str  # Empty for a view.
    comment: str
    columns: dict[str, TargetColumn]
    indexes: dict[str, TargetIndex]
    is_mariadb: bool

    def has_index_on(self, key: tuple[str, ...]) -> bool:
        return any(index.unique and set(index.columns) == set(key) for index in self.indexes.values())


def describe_target(connection: Connection, name: TargetName) -> Target | None:
    where = name.compared(connection).matching()
    tables, columns, parts = connection.results(
        f"""SELECT ENGINE, TABLE_COMMENT FROM information_schema.TABLES WHERE {where};
        SELECT COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE, GENERATION_EXPRESSION, COLUMN_DEFAULT IS NULL,
            LOWER(EXTRA) FROM information_schema.COLUMNS WHERE {where} ORDER BY ORDINAL_POSITION;
        SELECT INDEX_NAME, NON_UNIQUE, COLUMN_NAME FROM information_schema.STATISTICS WHERE {where}
        ORDER BY SEQ_IN_INDEX"""
    )
    if not tables:
        return None
    described = {
        column: TargetColumn(
            full_type if isinstance(full_type, str) else full_type.decode(errors="replace"),
            "" if collation in (None, "binary") else modern_name(collation),
            nullable == "YES",
            bool(expression),
            nullable != "YES" and bool(lacks_default) and not expression and "auto_increment" not in extra,
            "on update" in extra,
        )
        for column, full_type, collation, nullable, expression, lacks_default, extra in columns
    }
    indexes: dict[str, TargetIndex] = {}
    for index, repeats, column in parts:
        earlier = indexes[index].columns if index in indexes else ()
        indexes[index] = TargetIndex(not int(repeats), (*earlier, column or ""))
    return Target(name, tables[0][0] or "", tables[0][1] or "", described, indexes, connection.is_mariadb)


def existing_target(connection: Connection, name: TargetName) -> Target:
    target = describe_target(connection, name)
    if target is None:
        raise lost_table(name)
    return target


def has_rows(connection: Connection, name: TargetName) -> bool:
    return bool(connection.value(f"SELECT 1 FROM {name.quoted} LIMIT 1"))


def has_database(connection: Connection, database: str) -> bool:
    name = sql.literal(TargetName(database, "").compared(connection).database)
    return bool(connection.value(f"SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = {name}"))


def create_database(connection: Connection, database: str) -> None:
    if not has_database(connection, database):  # IF NOT EXISTS would need the privilege, and a lock.
        connection.run(f"CREATE DATABASE IF NOT EXISTS {sql.name(database)} CHARACTER SET utf8mb4")
