"""What a table's columns are called on the target, and which of them match its rows."""

from collections.abc import Callable, Collection, Mapping

from seaway.connectors.relational.options import TableSinkOptions
from seaway.errors import BadInput
from seaway.jobs.placeholders import fill_columns
from seaway.model.tables import Column, TableSchema

CASES: dict[str, Callable[[str], str]] = {"ORIGINAL": str, "UPPERCASE": str.upper, "LOWERCASE": str.lower}


def key_for(options: TableSinkOptions, table: TableSchema) -> tuple[str, ...]:
    if options.query:
        return table.key
    if named := fill_columns(options.primary_keys, table):
        key = tuple(dict.fromkeys(column_named(table, name) for name in named))
        return table.key if set(key) == set(table.key) else key
    if table.key or table.primary_key or (table.changelog and table.key_is_enforced):
        return table.key
    # In a database, a unique key that takes nulls does not identify a row.
    columns = [table.column(name) for name in table.unique_key]
    return () if any(column.dialect and column.nullable for column in columns) else table.unique_key


def column_named(table: TableSchema, name: str) -> str:
    """An option may spell a column as the target does."""
    alike = [column.name for column in table.columns if column.name.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else table.column(name).name


def on_target(
    options: TableSinkOptions, table: TableSchema, present: Collection[str], checked: Callable[[str], str]
) -> TableSchema:
    """With the target's names for its columns. A name that the target has in another letter case is that one.

    `checked` refuses a name that the server cannot hold, and returns the form in which the server compares it.
    """
    wanted = {column.name: CASES[options.letter_case](column.name) for column in table.columns}
    if not set(present) >= set(wanted.values()):
        free = set(present) - set(wanted.values())
        for name, spelling in wanted.items():
            alike = [other for other in free if other.casefold() == spelling.casefold()]
            wanted[name] = alike[0] if len(alike) == 1 and spelling not in present else spelling
    if len(set(map(checked, wanted.values()))) < len(wanted):
        raise BadInput(
            f"Two columns of {table.full_name} differ only in letter case, and would go to the same column.",
            "Rename one with FieldMapper.",
        )
    return _renamed(table, wanted)


def _renamed(table: TableSchema, names: Mapping[str, str]) -> TableSchema:
    def mapped(columns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(names[name] for name in columns)

    def renamed(column: Column) -> Column:
        name, nullable = names[column.name], column.nullable and column.name not in table.primary_key
        is_same = (name, nullable) == (column.name, column.nullable)
        return column if is_same else column.but(name=name, nullable=nullable)

    return table.but(
        columns=tuple(map(renamed, table.columns)),
        key=mapped(table.key),
        primary_key=mapped(table.primary_key),
        constraints=tuple(
            c.but(columns=mapped(c.columns), descending=mapped(c.descending))
            for c in table.constraints
            if names.keys() >= set(c.columns)
        ),
    )
