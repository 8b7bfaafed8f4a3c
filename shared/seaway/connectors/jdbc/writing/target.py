"""Finds a table's place in the target database, and creates it."""

import re
from dataclasses import dataclass

from seaway.connectors.jdbc.catalog import Catalog, Name, find
from seaway.connectors.jdbc.engine import Described
from seaway.connectors.jdbc.sink_options import DriverSinkOptions
from seaway.connectors.jdbc.types import created_type
from seaway.connectors.relational.uniqueness import covers_computed_values
from seaway.errors import BadInput, did_you_mean
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.base import digest
from seaway.model.tables import TableSchema

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def wanted_name(options: DriverSinkOptions, table: TableSchema) -> Name:
    # Cut before filling in, because a source's names may hold dots.
    *qualifiers, name = re.split(r"\.(?![^{]*\})", options.table or "${table_name}")
    schema = qualifiers[-1] if qualifiers else options.namespace
    parts = (options.database, schema, options.prefix + name + options.suffix)
    wanted = Name(*(fill_placeholders(part, table) for part in parts))
    if not wanted.table or "\0" in str(wanted):
        raise BadInput(f"{str(wanted)!r} cannot be the name of a table.", "Correct `table`.")
    return wanted


@dataclass(frozen=True)
class Shape:
    """An existing table, as far as a source's table is concerned."""

    columns: dict[str, Described]  # By the source's names.
    key: tuple[str, ...]  # That rows are matched by; empty if they are only appended.


class Target:
    def __init__(self, catalog: Catalog, options: DriverSinkOptions, table: TableSchema) -> None:
        self.catalog, self._options, self.table = catalog, options, table
        wanted, facts = wanted_name(options, table), catalog.facts
        if facts.has_schemas:
            database, schema = wanted.catalog, wanted.schema
            # With one database to a file, `database` can only mean a schema.
            schema = schema or (catalog.dialect.embedded and find(database, catalog.schemas())) or facts.schema
            schema = find(self._spelt(schema), catalog.schemas()) or self._spelt(schema)
        else:
            database, schema = wanted.catalog or wanted.schema, ""
        catalogs = catalog.catalogs()
        database = (find(database, catalogs) or database or catalog.own_catalog) if catalogs else ""
        self._lacks_database = bool(database) and database not in catalogs
        names = [] if self._lacks_database else [name.table for name in catalog.tables(database, schema)]
        found = find(self._spelt(wanted.table), names)
        self.exists = found is not None
        self.name = Name(database, schema, found or self._spelt(wanted.table))
        self.sql_name = catalog.qualified(self.name)

    def has_rows(self) -> bool:
        return self.exists and self.catalog.has_rows(self.name)

    def shape(self) -> Shape:
        table = self.table
        present = {column.name: column for column in self.catalog.columns(self.sql_name)}
        columns = {}
        for column in table.carried:
            found = find(column.name, present)
            if found is None:
                raise BadInput(
                    f"The target table {self.name} has no column {column.name!r}.",
                    f"{did_you_mean(column.name, present)}Add it, or rename or drop it with a transform.",
                )
            columns[column.name] = present.pop(found)
        if table.changelog or self._options.primary_keys:
            return Shape(columns, table.key)
        # Without an index, the table allows a key twice, and looking for one would read all of it.
        keys, key = self.catalog.keys(self.name), table.key or table.unique_key
        spelt = {columns[name].name if name in columns else None for name in key}
        return Shape(columns, key if any(spelt == set(index) for index in (keys.primary, *keys.unique)) else ())

    def drop(self) -> None:
        self.catalog.connection.script(f"DROP TABLE {self.sql_name}")
        self.exists = False

    def create(self) -> None:
        catalog, run = self.catalog, self.catalog.connection.script
        if self._lacks_database:
            run(f"CREATE DATABASE {catalog.quote(self.name.catalog)}")
        if self.name.schema and self.name.schema not in catalog.schemas():
            run(f"CREATE SCHEMA {catalog.quote(self.name.schema)}")
        for statement in self._definition():
            run(statement)
        self.exists = True

    def _definition(self) -> list[str]:
        table, quote, indexes = self.table, self.catalog.quote, self._options.create_index
        names = {column.name: quote(self._spelt(column.name)) for column in table.carried}
        if len(set(names.values())) < len(names):
            names = {name: quote(name) for name in names}
        key = table.key if indexes else ()
        constraints = [c for c in table.constraints if indexes and c.columns != key and set(c.columns) <= set(names)]
        unique = [c.columns for c in constraints if c.type == "UNIQUE_KEY" and not covers_computed_values(table, c)]
        others = [c.columns for c in constraints if c.type in ("UNIQUE_KEY", "INDEX_KEY") and c.columns not in unique]
        indexed = {name for columns in (key, *unique, *others) for name in columns}

        def listed(columns: tuple[str, ...]) -> str:
            return ", ".join(names[name] for name in columns)

        parts = [
            f"{names[column.name]} {created_type(column, self.catalog.dialect, column.name in indexed)}"
            + ("" if column.nullable and column.name not in key else " NOT NULL")
            for column in table.carried
        ]
        parts += [f"PRIMARY KEY ({listed(key)})"] if key else []
        parts += [f"UNIQUE ({listed(columns)})" for columns in dict.fromkeys(unique)]
        return [f"CREATE TABLE {self.sql_name} ({', '.join(parts)})"] + [
            f"CREATE INDEX {quote('ix_' + digest(self.name, columns))} ON {self.sql_name} ({listed(columns)})"
            for columns in dict.fromkeys(others)
        ]

    def _spelt(self, name: str) -> str:
        """A plain name is created so that SQL without quotes finds it, unless its source too needs the quotes."""
        if style := self._options.field_ide:
            return {"UPPERCASE": name.upper(), "LOWERCASE": name.lower()}.get(style, name)
        fold = {"upper": str.upper, "lower": str.lower}.get(self.catalog.facts.folds, str)
        same_kind = all(column.dialect == self.catalog.dialect.name for column in self.table.columns)
        keeps = same_kind and self.table.namespace and fold(self.table.name) != self.table.name
        return fold(name) if _PLAIN_NAME.fullmatch(name) and not keeps else name
