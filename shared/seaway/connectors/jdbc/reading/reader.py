"""How a table is read, and the SQL for it."""

import re
from collections.abc import Sequence
from decimal import Decimal

from seaway.connectors.jdbc.catalog import Name, quoted
from seaway.connectors.jdbc.dialects import Dialect
from seaway.connectors.jdbc.types import TEMPORAL
from seaway.connectors.protocols import Condition
from seaway.model.base import Record
from seaway.model.datatypes import FLOATS, INTEGERS, Kind
from seaway.model.tables import Column, TableSchema

NUMBERS = (*INTEGERS, Kind.DECIMAL)
# Everything else is read as text, because Spark shifts times by its zone, rebases old dates and rounds decimals.
_SPARK_TYPES = {Kind.INT8: "int", Kind.INT16: "int", Kind.INT32: "int", Kind.INT64: "bigint"}
_SPARK_TYPES |= {Kind.BOOLEAN: "boolean", Kind.FLOAT32: "float", Kind.FLOAT64: "double", Kind.BYTES: "binary"}
_PLAIN_NUMBER = re.compile(r"-?\d{1,38}(\.\d{1,38})?")
_LITERAL_TYPES = {Kind.DATE: "DATE", Kind.TIMESTAMP: "TIMESTAMP", Kind.INSTANT: "TIMESTAMP WITH TIME ZONE"}


class Reading(Record):
    """What `TableSchema.reading` holds."""

    relation: str  # To stand after FROM.
    quote: str
    name: Name | None = None  # Of the table behind it, if known.
    query: str = ""
    bounds: str = ""  # A condition that every row must meet.
    cut_by: tuple[str, ...] = ()
    stable: bool = False  # A row stays in its split whatever is updated.
    split_count: int | None = None
    cursor_column: str = ""
    cursor_overlap: Decimal | None = None


class Reader:
    """Writes SQL over a table, whose alias is `q`. Unqualified, SQLite would take a lost column's name for a string."""

    def __init__(self, table: TableSchema, dialect: Dialect) -> None:
        self.table, self.dialect = table, dialect
        self.reading = Reading.model_validate_json(table.reading)

    def column(self, name: str) -> str:
        return f"q.{quoted(name, self.reading.quote)}"

    def select(self, what: Sequence[str], *conditions: str) -> str:
        where = all_of(self.reading.bounds, *conditions)
        return f"SELECT {', '.join(what)} FROM {self.reading.relation} q" + (f" WHERE {where}" if where else "")

    def for_literal(self, expression: str) -> str:
        """What to select for `literal`."""
        return f"quote({expression})" if self.dialect.loosely_typed else expression

    def literal(self, name: str, text: str) -> str:
        kind, dialect = self.table.column(name).data_type.kind, self.dialect
        if dialect.loosely_typed:
            return text
        if kind in (*NUMBERS, *FLOATS):
            return format(Decimal(text), "f")
        escaped = (text.replace("\\", "\\\\") if dialect.escapes_backslash else text).replace("'", "''")
        if kind in _LITERAL_TYPES and dialect.typed_literals:
            return f"{_LITERAL_TYPES[kind]} '{escaped}'"
        return dialect.text_literal.format(escaped)

    def can_apply(self, condition: Condition) -> bool:
        """Strings are left to Seaway, since a collation may make unequal ones equal."""
        if condition.operator in ("is null", "is not null"):
            return True
        column = self.table.column(condition.column)
        if column.unbounded or not condition.values or len(condition.values) > 1000:
            return False
        if self.dialect.loosely_typed:
            return column.data_type.kind in INTEGERS and all(re.fullmatch(r"-?\d{1,18}", v) for v in condition.values)
        return column.data_type.kind in NUMBERS and all(map(_PLAIN_NUMBER.fullmatch, condition.values))

    def condition(self, condition: Condition) -> str:
        column, operator, values = self.column(condition.column), condition.operator, ", ".join(condition.values)
        if operator in ("is null", "is not null"):
            return f"{column} {operator.upper()}"
        sql = {"in": f"{column} IN ({values})", "!=": f"{column} <> {values} OR {column} IS NULL"}.get(
            operator, f"{column} {operator} {values}"
        )
        if self.dialect.loosely_typed:  # Such a row is refused, not dropped.
            return f"{sql} OR {self._misfit(self.table.column(condition.column))}"
        return sql

    def fetched(self, names: Sequence[str], checked: Sequence[str]) -> list[tuple[str, str]]:
        """Expressions with their Spark types. SQLite gets one more, which shows a value of the wrong type."""
        columns = [self.table.column(name) for name in names]
        fetched = [(self._value(column), _SPARK_TYPES.get(column.data_type.kind, "string")) for column in columns]
        if self.dialect.loosely_typed:
            cases = " ".join(
                f"WHEN {self._misfit(column)} THEN '{place} ' || substr(quote({self.column(column.name)}), 1, 80)"
                for place, column in enumerate(self.table.columns)
                if column.name in names or column.name in checked
            )
            fetched.append((f"CASE {cases} END", "string"))
        return fetched

    def _value(self, column: Column) -> str:
        name = self.column(column.name)
        if self.dialect.loosely_typed and column.data_type.kind in (Kind.TEXT, Kind.DECIMAL):
            return f"CASE typeof({name}) WHEN 'real' THEN quote({name}) ELSE {name} END"  # With all its digits.
        return name

    def _misfit(self, column: Column) -> str:
        name, kind = self.column(column.name), column.data_type.kind
        if kind is Kind.BOOLEAN:
            return f"{name} NOT IN (0, 1)"
        if kind in FLOATS:
            return f"typeof({name}) IN ('text', 'blob') OR {name} <> CAST({name} AS REAL)"
        if kind in (Kind.TEXT, Kind.DECIMAL):
            return f"typeof({name}) = 'blob'"
        allowed = "'text'" if kind in TEMPORAL else "'blob', 'text'" if kind is Kind.BYTES else "'integer'"
        return f"typeof({name}) NOT IN ({allowed}, 'null')"


def all_of(*conditions: str) -> str:
    return " AND ".join(f"({condition})" for condition in conditions if condition)
