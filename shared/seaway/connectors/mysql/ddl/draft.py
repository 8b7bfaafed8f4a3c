"""Gathers the clauses of one ALTER TABLE, and applies them together as the server does."""

from dataclasses import dataclass, field, replace

from seaway.connectors.mysql.collations import character_bytes, charset_of
from seaway.connectors.mysql.column_kinds import details_of
from seaway.connectors.mysql.ddl import indexes
from seaway.connectors.mysql.ddl.collating import Collating
from seaway.connectors.mysql.ddl.definitions import Definition, restated
from seaway.connectors.mysql.ddl.native_types import TEXT_BYTES, NativeType
from seaway.connectors.mysql.ddl.tokens import InDoubt, TableName
from seaway.connectors.mysql.table_kinds import Part, constraints_of, make_index, make_table, table_id
from seaway.model.tables import Column, Constraint, TableSchema


@dataclass
class Edit:
    origin: str | None  # None for a new column.
    result: Definition | Column | None  # None for a dropped one.
    after: str | None = None  # The column that it is put behind, by its new name. Empty: first.


@dataclass
class Draft:
    table: TableSchema
    name: TableName
    constraints: list[Constraint]  # Those that stay. They know the columns by their old names.
    engine: str
    partitioned: bool
    comment: str
    edits: list[Edit] = field(default_factory=list)
    added: list[Constraint] = field(default_factory=list)
    collating: Collating = field(default_factory=Collating)
    converts: bool = False  # All text columns take `collating`.

    @classmethod
    def of(cls, table: TableSchema) -> "Draft":
        name, engine = (table.database, table.name), details_of(table).get("engine", "")
        return cls(table, name, constraints_of(table), engine, table.partitioned, table.comment)

    def old_column(self, name: str) -> Column | None:
        return next((column for column in self.table.columns if column.name.lower() == name.lower()), None)

    def touches(self, name: str) -> bool:
        names = [each for edit in self.edits for each in (edit.origin, edit.result and edit.result.name)]
        return any(each and each.lower() == name.lower() for each in names)

    def edit(self, edit: Edit) -> None:
        if edit.origin is not None and any(other.origin == edit.origin for other in self.edits):
            raise InDoubt(f"one statement changed the column {edit.origin} twice")
        self.edits.append(edit)
        if isinstance(edit.result, Definition) and (kind := edit.result.index):
            self.added.append(make_index(kind if kind == "PRIMARY" else "", [Part(edit.result.name)], unique=True))

    def finish(self) -> tuple[TableSchema, dict[str, str]]:
        """The table, and the old name of each column that it keeps."""
        details = details_of(self.table)
        is_mariadb, collation = details["flavour"] == "mariadb", details.get("collation", "")
        collation = self.collating.resolve(collation, is_mariadb) if self.collating.is_given else collation
        if self.converts and any(isinstance(edit.result, Definition) for edit in self.edits):
            raise InDoubt("one statement both converted it and defined columns")
        columns = []
        for origin, result in self._in_order():
            column = result.column(collation, is_mariadb) if isinstance(result, Definition) else restated(result)
            columns.append((origin, _converted(column, collation) if self.converts else column))
        table = make_table(
            *self.name,
            [column for _, column in columns],
            self._constraints(columns),
            flavour=details["flavour"],
            collation=collation,
            engine=self.engine,
            partitioned=self.partitioned,
            system_versioned=details.get("system_versioned", False),
            comment=self.comment,
            estimated_rows=self.table.estimated_rows,
        )
        return table, {column.name: origin for origin, column in columns if origin is not None}

    def _in_order(self) -> list[tuple[str | None, Definition | Column]]:
        by_origin = {edit.origin: edit for edit in self.edits}
        order = [by_origin.get(column.name) or Edit(column.name, column) for column in self.table.columns]
        order = [edit for edit in order if edit.result]
        for edit in self.edits:
            if edit.after is not None:
                order = [other for other in order if other is not edit]
                names = ["", *(other.result.name.lower() for other in order if other.result)]
                if edit.after.lower() not in names:
                    raise InDoubt
                order.insert(names.index(edit.after.lower()), edit)
            elif edit.origin is None:
                order.append(edit)
        if len({edit.result.name.lower() for edit in order if edit.result}) != len(order):
            raise InDoubt
        return [(edit.origin, edit.result) for edit in order if edit.result]

    def _constraints(self, columns: list[tuple[str | None, Column]]) -> list[Constraint]:
        # An index also stays on a column that is dropped and added in one statement.
        by_new_name = {column.name.lower(): column for _, column in columns}
        by_old_name = {c.name.lower(): c for origin, c in columns if origin is None}
        by_old_name |= {origin.lower(): column for origin, column in columns if origin is not None}
        found = [kept for c in self.constraints if (kept := indexes.on_columns(c, by_old_name, self.table.id))]
        for added in self.added:
            if added.columns and (fitted := indexes.on_columns(added, by_new_name, table_id(*self.name))):
                found.append(indexes.named(fitted, found, self.name[1]))
        return found


def _converted(column: Column, collation: str) -> Column:
    if not column.collation:
        return column
    if collation == "binary" or not "".join(column.labels).isascii():
        raise InDoubt(f"the column {column.name} was converted to {charset_of(collation)}")
    kind = NativeType.of(column)
    if kind.base not in TEXT_BYTES:
        kind.under(collation)  # Raises if the server has to choose another type.
        return column.but(collation=collation)
    characters = TEXT_BYTES[kind.base] // character_bytes(column.collation)
    base = replace(kind, base="text", sizes=(characters,)).under(collation).base
    return column.but(collation=collation, native_type=base)
