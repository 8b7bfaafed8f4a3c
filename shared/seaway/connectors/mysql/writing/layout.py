"""How Seaway creates a table: the definitions of its columns and indexes. `table` has the target's names."""

import json
from collections.abc import Mapping

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.collations import charset_of
from seaway.connectors.mysql.column_kinds import BINARIES, GEOMETRIES, base_type, details_of
from seaway.connectors.mysql.writing import widths
from seaway.connectors.mysql.writing.column_types import column_for, is_native
from seaway.connectors.mysql.writing.indexes import Index, first_indexes, later_indexes
from seaway.connectors.mysql.writing.target import Flavour, Target, TargetColumn, TargetName
from seaway.connectors.type_overrides import overridden
from seaway.model.tables import Column, TableSchema

HOLDS_BYTES = (*BINARIES, *GEOMETRIES, "vector")
_LONGEST_COMMENT = 1024


class Layout:
    def __init__(
        self, table: TableSchema, overrides: Mapping[str, str], flavour: Flavour, follows: bool, indexed: bool = True
    ) -> None:
        if follows and not any(map(is_native, table.columns)):
            table = _without_constraints(table)
        self.table, self._flavour = table, flavour
        self.columns = {column.name: column_for(overrides, table, column, flavour) for column in table.columns}
        self._overridden = {column.name for column in table.columns if overridden(overrides, table, column)}
        free = {column.name for column in table.columns if not is_native(column)} - self._overridden
        for key in (table.key, table.primary_key) if indexed else ():
            widths.fit_key(self.columns, key, free)
        widths.fit_row(self.columns, free - {*table.key, *table.primary_key})
        self.first: list[Index] = first_indexes(table, self.columns, follows) if indexed else []
        self.later: list[Index] = later_indexes(table, self.columns, flavour, self.first) if indexed else []

    def create(self, name: TargetName) -> str:
        """Other indexes are added after the load, which is faster than maintaining them during it."""
        collation = details_of(self.table).get("collation") if any(map(is_native, self.table.columns)) else None
        collation = collation if collation in self._flavour.collations else self._flavour.exact_collation
        parts = [self.definition(column, collation) for column in self.table.columns]
        parts += [index.definition for index in self.first]
        comment = f" COMMENT {_comment(self.table.comment)}" if self.table.comment else ""
        return f"CREATE TABLE {name.quoted} ({', '.join(parts)}) ENGINE = InnoDB COLLATE {collation}{comment}"

    def reshape(self, target: Target, created_columns: list[str], created_indexes: list[str]) -> str:
        """Makes an empty table that Seaway created fit the source again. What users have added to it stays."""
        wanted = {column.name.lower(): column for column in self.table.columns}
        own = {name.lower() for name in created_columns} | wanted.keys()
        names = {*created_indexes, *(index.name for index in self.first)}
        changes = [f"DROP INDEX {sql.name(name)}" for name in target.indexes if name in names]
        kept = set()
        for name, found in target.columns.items():
            if name.lower() in wanted and not found.generated and wanted[name.lower()].expression is None:
                kept.add(name.lower())
            elif name.lower() in own:
                changes.append(f"DROP COLUMN {sql.name(name)}")
        for column in self.table.columns:
            verb = f"CHANGE {sql.name(column.name)}" if column.name.lower() in kept else "ADD"
            changes.append(f"{verb} {self.definition(column)} {self.place(column)}")
        changes += [f"ADD {index.definition}" for index in self.first]
        return f"ALTER TABLE {target.name.quoted} {', '.join(changes)}"

    def place(self, column: Column) -> str:
        place = self.table.columns.index(column)
        return f"AFTER {sql.name(self.table.columns[place - 1].name)}" if place else "FIRST"

    def definition(self, column: Column, table_collation: str = "") -> str:
        return f"{sql.name(column.name)} {self.attributes(column, table_collation)}"

    def attributes(self, column: Column, table_collation: str = "") -> str:
        made, is_mariadb = self.columns[column.name], self._flavour.is_mariadb
        details = details_of(column) if is_native(column) else {}
        words = [made.full_type if made.collation == table_collation else typed_as(made)]
        if column.expression is not None:
            words.append(
                f"GENERATED ALWAYS AS ({column.expression}) {'STORED' if details.get('stored') else 'VIRTUAL'}"
            )
        if column.expression is None or not is_mariadb:
            words.append("NULL" if column.nullable else "NOT NULL")
        if "srid" in details and made.base in GEOMETRIES and not is_mariadb:
            words.append(f"SRID {int(details['srid'])}")
        # What the source fills in may not suit a type that the job has chosen.
        is_alike = column.name not in self._overridden or made.base == base_type(column.native_type)
        filling = self._filling(column, made) if is_native(column) and is_alike and column.expression is None else []
        words += filling
        if details.get("invisible") and (filling or column.nullable or not is_mariadb):
            words.append("INVISIBLE")
        return " ".join(words + [f"COMMENT {_comment(column.comment)}"] * bool(column.comment))

    def _filling(self, column: Column, made: TargetColumn) -> list[str]:
        details, words = details_of(column), []
        expression = details.get("default", "")
        if column.default is not None:
            constant = constant_for(made, json.loads(column.default))
            words.append(f"DEFAULT ({constant})" if widths.is_long(made) else f"DEFAULT {constant}")
        elif expression.startswith("CURRENT_TIMESTAMP") and made.base in ("datetime", "timestamp"):
            words.append(f"DEFAULT {expression}")
        elif expression and details_of(self.table).get("flavour") == self._flavour.name:
            words.append(f"DEFAULT ({expression})")
        if "on_update" in details:
            words.append(f"ON UPDATE {details['on_update']}")
        if details.get("auto_increment") and any(index.columns[0] == column.name for index in self.first):
            words.append("AUTO_INCREMENT")
        return words


def _without_constraints(table: TableSchema) -> TableSchema:
    """PostgreSQL's log may show rows that a dropped constraint has allowed before its catalog is looked at again.

    MySQL could not drop its own in the middle of the transaction that applies them.
    """
    keys = {*table.key, *table.primary_key}
    return table.but(
        columns=tuple(column.but(nullable=column.nullable or column.name not in keys) for column in table.columns),
        constraints=tuple(
            c.but(type="INDEX_KEY") if c.type == "UNIQUE_KEY" and c.columns != table.key else c
            for c in table.constraints
        ),
    )


def typed_as(column: TargetColumn) -> str:
    if not column.collation:
        return column.full_type
    return f"{column.full_type} CHARACTER SET {charset_of(column.collation)} COLLATE `{column.collation}`"


def constant_for(column: TargetColumn, text: str) -> str:
    """For a value in its text form."""
    if column.base in HOLDS_BYTES:
        return f"X'{bytes.fromhex(text[2:]).hex()}'"
    if column.base in ("bit", "year"):
        return str(int(text))
    return sql.literal(text.removesuffix("+00") if column.base == "timestamp" else text)


def _comment(text: str) -> str:
    return sql.literal("".join(c if c <= "\uffff" else "?" for c in text[:_LONGEST_COMMENT]))
