"""Turns a source's options into tables."""

from collections import Counter
from collections.abc import Sequence

from seaway.connectors.jdbc.catalog import Catalog, Keys, Name, find
from seaway.connectors.jdbc.engine import Described, SqlError
from seaway.connectors.jdbc.reading.reader import NUMBERS, Reading, all_of
from seaway.connectors.jdbc.source_options import Entry
from seaway.connectors.jdbc.types import column_from, declared_in_sqlite, is_ordered_text
from seaway.errors import BadInput
from seaway.jobs.patterns import select_tables
from seaway.model.base import digest
from seaway.model.datatypes import FLOATS, Kind
from seaway.model.tables import Column, Constraint, TableSchema, path_parts

_ORDERED = (*NUMBERS, Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT)
_STORAGE_CLASSES = ("integer", "real", "text", "blob")
_QUERY_PATH = "default.default.default"


def version_of(columns: Sequence[Described]) -> str:
    return digest([(column.name, column.type_name, column.precision, column.scale) for column in columns])


class Lookup:
    def __init__(self, catalog: Catalog, database_name: str, where_condition: str) -> None:
        self._catalog, self._database_name, self._where = catalog, database_name, _unterminated(where_condition)
        self._listings: dict[str, dict[Name, bool]] = {}

    def tables(self, entries: Sequence[Entry]) -> list[TableSchema]:
        tables = [table for entry in entries for table in self._tables(entry)]
        if twice := [path for path, count in Counter(table.path for table in tables).items() if count > 1]:
            raise BadInput(f"`table_list` names {twice[0]} twice.", "Give each entry a `table_path` of its own.")
        return tables

    def _tables(self, entry: Entry) -> list[TableSchema]:
        if not entry.query:
            return [self._describe(entry, name, self._titled(name)) for name in self._matching(entry)]
        if entry.table_path and (name := self._named(entry.table_path)):
            return [self._describe(entry, name, self._titled(name))]
        return [self._describe(entry, None, path_parts(entry.table_path or _QUERY_PATH))]

    def _matching(self, entry: Entry) -> list[Name]:
        if not entry.use_regex and (name := self._named(entry.table_path)):
            return [name]
        names = [name for name, is_plain in self._listing(entry.table_path).items() if is_plain]
        # A pattern may leave out the schema, or call the database as SQLite does.
        spellings = [
            TableSchema.model_validate({"id": str(place), "columns": (), **self._titled(name), **other})
            for place, name in enumerate(names)
            for other in ({}, {"namespace": ""}, {"database": "main"})
        ]
        wanted = [entry.table_path] if entry.table_path else []
        chosen = select_tables(spellings, [] if entry.use_regex else wanted, wanted if entry.use_regex else [])
        return [names[place] for place in sorted({int(table.id) for table in chosen})]

    def _named(self, path: str) -> Name | None:
        *qualifiers, table = path.replace('"', "").replace("`", "").split(".")
        names, facts = self._listing(path), self._catalog.facts
        # An embedded database has no name of its own, so any will do.
        elsewhere = bool(qualifiers) and not self._catalog.dialect.embedded and not self._catalog_in(path)
        schema = find(qualifiers[-1], self._catalog.schemas()) if qualifiers else None
        if schema is None and (elsewhere or (len(qualifiers) > 1 and facts.has_schemas)):
            return None
        within = {name.table: name for name in names if name.schema == (schema or facts.schema) or not name.schema}
        found = find(path, within) or find(table, within)
        return within[found] if found else None

    def _catalog_in(self, path: str) -> str:
        return (find(path.partition(".")[0], self._catalog.catalogs()) or "") if "." in path else ""

    def _listing(self, path: str) -> dict[Name, bool]:
        if (catalog := self._catalog_in(path)) not in self._listings:
            self._listings[catalog] = self._catalog.tables(catalog)
        return self._listings[catalog]

    def _titled(self, name: Name) -> dict[str, str]:
        return {"database": name.catalog or self._database_name, "namespace": name.schema, "name": name.table}

    def _describe(self, entry: Entry, name: Name | None, title: dict[str, str]) -> TableSchema:
        catalog, label = self._catalog, "The query" if entry.query else f"The table {name}"
        # A line ends before each bracket, since the user's text may end in a comment.
        relation = catalog.qualified(name) if name and not entry.query else f"({_unterminated(entry.query)}\n)"
        if self._where:
            alias = catalog.quote(name.table) if name and not entry.query else "tmp"
            relation = f"(SELECT * FROM {relation} {alias} {self._where}\n)"
        try:
            described = catalog.columns(relation)
            columns = self._columns(relation, described)
        except SqlError as error:
            fix = "Correct `query` or `where_condition`. A query is one SELECT, with a different name for each column."
            raise error.blaming(f"{label} cannot be read", fix, BadInput) from None
        names = [column.name for column in columns]
        if twice := [column for column, count in Counter(names).items() if count > 1]:
            raise BadInput(f"The query has two columns named {twice[0]}.", "Rename one with AS.")
        keys = _among(catalog.keys(name), names) if name else Keys()
        # A query may join, so its rows need not keep the rules of its table.
        not_null = frozenset() if entry.query else keys.not_null
        table = TableSchema.model_validate(
            {
                **title,
                "id": digest(*title.values()),
                "columns": [c.but(id=place, nullable=c.name not in not_null) for place, c in enumerate(columns, 1)],
                "key": keys.primary,
                "primary_key": keys.primary,
                "key_is_enforced": bool(keys.primary) and not entry.query,
                "constraints": [Constraint(name="_".join(key), type="UNIQUE_KEY", columns=key) for key in keys.unique],
                "version": version_of(described),
            }
        )
        reading = Reading(relation=relation, quote=catalog.facts.quote, name=name, query=entry.query)
        return table.but(reading=self._planned(reading, entry, table, described).model_dump_json())

    def _planned(self, reading: Reading, entry: Entry, table: TableSchema, described: list[Described]) -> Reading:
        ordered = {
            column.name
            for column, found in zip(table.columns, described, strict=True)
            if self._catalog.dialect.loosely_typed or column.data_type.kind in _ORDERED or is_ordered_text(found)
        }

        def column_for(option: str, wanted: str) -> Column:
            column = table.column(find(wanted.strip('"`'), [column.name for column in table.columns]) or wanted)
            if column.name not in ordered and (option == "cursor_column" or column.data_type.kind not in FLOATS):
                raise BadInput(
                    f"{table.full_name}.{column.name} cannot be the `{option}`.",
                    "Choose an exact number, a string, a date or a timestamp.",
                )
            return column

        keys = [key for key in (table.key, *(c.columns for c in table.constraints)) if key]
        cut_by, bounds = next((key for key in keys if ordered.issuperset(key)), ()), ""
        if entry.partition_column:
            column = column_for("partition_column", entry.partition_column)
            cut_by = table.key if table.key[:1] == (column.name,) == cut_by[:1] else (column.name,)
            limits = ((">=", entry.lower_bound), ("<=", entry.upper_bound))
            if column.data_type.kind in (*NUMBERS, *FLOATS):
                name = f"q.{self._catalog.quote(column.name)}"
                bounds = all_of(*(f"{name} {sign} {limit:f}" for sign, limit in limits if limit is not None))
        return reading.but(
            cut_by=cut_by,
            bounds=bounds,
            stable=table.key_is_enforced and bool(cut_by) and set(cut_by) <= set(table.key),
            split_count=entry.partition_count,
            cursor_column=entry.cursor_column and column_for("cursor_column", entry.cursor_column).name,
            cursor_overlap=entry.cursor_overlap,
        )

    def _columns(self, relation: str, described: list[Described]) -> list[Column]:
        dialect = self._catalog.dialect
        if not dialect.loosely_typed:
            return [column_from(column, dialect) for column in described]
        return [declared_in_sqlite(column) or self._inferred(relation, column.name) for column in described]

    def _inferred(self, relation: str, name: str) -> Column:
        """SQLite declares no type for an expression, and needs none for a column."""
        found = self._catalog.connection.query(
            f"SELECT DISTINCT typeof(q.{self._catalog.quote(name)}) FROM {relation} q"
        )
        classes = tuple(storage for storage in _STORAGE_CLASSES if [storage] in found)
        kinds: dict[tuple[str, ...], Kind] = {("integer",): Kind.INT64, ("blob",): Kind.BYTES}
        kind = Kind.FLOAT64 if classes in (("real",), ("integer", "real")) else kinds.get(classes, Kind.TEXT)
        return Column(name=name, type=str(kind), dialect="sqlite")


def _unterminated(sql: str) -> str:
    return sql.strip().rstrip("; \t\r\n")


def _among(keys: Keys, columns: Sequence[str]) -> Keys:
    """The keys that a query has kept whole, as it spells them."""

    def spelt(key: tuple[str, ...]) -> tuple[str, ...]:
        found = [find(name, columns) for name in key]
        return tuple(map(str, found)) if all(found) else ()

    return Keys(spelt(keys.primary), tuple(filter(None, map(spelt, keys.unique))), keys.not_null)
