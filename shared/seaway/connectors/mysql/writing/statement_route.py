"""Runs a user's statement for every row, many to a round trip."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.failures import Refused
from seaway.connectors.mysql.writing import tenancy
from seaway.connectors.mysql.writing.ledger import Ledger
from seaway.connectors.mysql.writing.target import Target, TargetColumn, TargetName
from seaway.connectors.protocols import Rows, TargetTraits, Writer
from seaway.errors import BadInput
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.datatypes import FLOATS, INTEGERS, Kind
from seaway.model.progress import Split, TableState
from seaway.model.tables import Column, TableSchema

if TYPE_CHECKING:
    import pyarrow as pa

    from seaway.changes.batch import ChangeBatch
    from seaway.connectors.mysql.connection import Connection

_TOKEN = re.compile(
    r"""(?P<comment>(?:--(?=\s)|\#)[^\n]*|/\*(?![!+]).*?\*/)
    | '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | `[^`]*` | :(?P<name>[^\W\d]\w*|`[^`]+`) | \w+ | .""",
    re.VERBOSE | re.DOTALL,
)
_WRITES = ("insert", "update", "delete", "replace", "call", "with", "do", "select")
_SCRIPT_BYTES, _STATEMENTS_AT_ONCE = 1 << 19, 500
# A value was cut, rounded or replaced.
_CHANGED = (1264, 1265, 1292, 1366, 1406)


class Statement:
    """For one table. Its text is cut at each place where a column's value goes."""

    def __init__(self, template: str, table: TableSchema) -> None:
        text, names = fill_placeholders(template, table, others_stay=True), [column.name for column in table.columns]
        self._table, self._pieces, marks = table, [""], 0
        self._columns: list[Column] = []
        tokens = [" " if match["comment"] else match[0] for match in _TOKEN.finditer(text)]
        while tokens and tokens[-1].strip() in ("", ";"):
            tokens.pop()
        first = next((token.lower() for token in tokens if token.strip()), "")
        if first not in _WRITES or not {";", "'", '"', "`"}.isdisjoint(tokens):
            raise BadInput(
                "The sink's `query` is not one statement that writes rows, or has a quote that is not closed.",
                "Write exactly one INSERT, UPDATE, DELETE, REPLACE or CALL.",
            )
        for token in tokens:
            if token == "?" or (token.startswith(":") and len(token) > 1):
                self._columns.append(table.column(token[1:].strip("`") or names[min(marks, len(names) - 1)]))
                self._pieces.append("")
                marks += token == "?"
            else:
                self._pieces[-1] += token
        if marks not in (0, len(names)):
            raise BadInput(
                f"The sink's `query` has {marks} question marks, but {table.full_name} has {len(names)} columns.",
                f"Give one for each of {', '.join(names[:20])}, or write :name for the columns that you want.",
            )

    def check(self, connection: Connection) -> None:
        try:
            connection.run(f"PREPARE seaway FROM {sql.literal('?'.join(self._pieces))}; DEALLOCATE PREPARE seaway")
        except Refused as error:
            raise BadInput(f"The sink's `query` cannot be run: {error.detail}.", "Correct it.") from None

    def run(self, connection: Connection, batch: pa.RecordBatch) -> None:
        import pyarrow as pa
        import pyarrow.compute as pc

        from seaway.changes.arrays import text_bytes
        from seaway.connectors.mysql.writing.text_format import each_row, stretches
        from seaway.rows.text_form import constant

        pieces = [pc.coalesce(pa.nulls(len(batch), pa.string()), constant(self._pieces[0]))]
        for column, piece in zip(self._columns, self._pieces[1:], strict=True):
            pieces += [" ", *self._literal(batch[column.name], column), " " + piece]
        statements = each_row(*pieces, ";")
        for start, end in stretches(statements, _SCRIPT_BYTES, _STATEMENTS_AT_ONCE):
            connection.run(b"SAVEPOINT some_rows;" + text_bytes(statements.slice(start, end - start)))
            if connection.warning_count:  # Only the last statement's can be read.
                connection.run("ROLLBACK TO some_rows")
                for statement in statements.slice(start, end - start).to_pylist():
                    self._run_alone(connection, statement)

    def _run_alone(self, connection: Connection, statement: str) -> None:
        connection.run(statement)
        for _, code, detail in connection.rows("SHOW WARNINGS") if connection.warning_count else ():
            if code in _CHANGED:
                raise connection.failure(code, f"{statement[:200]} {detail}")

    def _literal(self, values: Any, column: Column) -> list[Any]:
        from seaway.connectors.mysql.writing.fitting import fitted_rows
        from seaway.connectors.mysql.writing.text_format import literal

        kind = column.data_type.kind
        kinds = {Kind.BYTES: "longblob", Kind.INSTANT: "datetime(6)", Kind.DECIMAL: "decimal"}
        kinds |= dict.fromkeys(FLOATS, "double") | dict.fromkeys((*INTEGERS, Kind.BOOLEAN), "bigint")
        found = TargetColumn(kinds.get(kind, "longtext"))
        target = Target(TargetName("query", self._table.name), "", "", {column.name: found}, {}, False)
        return literal(fitted_rows({column.name: values}, self._table, target, {})[column.name], found, compared=True)


class StatementRoute:
    def __init__(self, query: str, database: str) -> None:
        self._query, self._use = query, f"USE {sql.name(database)}"
        self._statements: dict[tuple[str, str], Statement] = {}

    def destination(self, table: TableSchema) -> str:
        Statement(self._query, table)
        return table.path

    def label(self, table: TableSchema) -> str:
        return f"The sink's query, on {table.full_name}"

    def is_copy(self, writer: Writer, table: TableSchema) -> bool:
        return False

    def check(self, ledger: Ledger, tables: Sequence[TableSchema], is_read: Callable[[TargetName], bool]) -> None:
        ledger.connection.run(self._use)
        for table in tables:
            if ledger.writer.follows and not table.full_images:
                raise BadInput(
                    f"The log must carry whole old rows of {table.full_name}, as the sink's `query` runs for them.",
                    "Set the source table's REPLICA IDENTITY to FULL, or replace `query` with `table`.",
                )
            self._statement(table).check(ledger.connection)

    def prepare(self, ledger: Ledger, table: TableSchema, generation: int) -> TargetTraits:
        cursor = tenancy.stored_cursor(ledger, table.id, tenancy.NO_TABLE)
        return TargetTraits(emptiable=False, resumable=False, cursor=cursor)

    def begin(self, ledger: Ledger, table: TableSchema, state: TableState, splits: Sequence[Split]) -> None:
        ledger.begin()

    def open_load(self, ledger: Ledger, table: TableSchema, split: Split) -> Callable[[Rows], int]:
        from seaway.connectors.mysql.writing.load import bounded

        def load(rows: Rows) -> int:
            count = 0
            for batch in bounded(rows):
                self._statement(table).run(ledger.connection, batch)
                count += len(batch)
            return count

        ledger.connection.run(self._use)
        return load

    def finish(self, ledger: Ledger, table: TableSchema, state: TableState) -> str:
        ledger.begin()
        return tenancy.NO_TABLE

    def apply(self, connection: Connection, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        from seaway.changes.changelog import as_changelog

        if len(batch := as_changelog(changes, table)):
            connection.run(self._use)
            self._statement(table).run(connection, batch)

    def _statement(self, table: TableSchema) -> Statement:
        if (key := (table.id, table.version)) not in self._statements:
            self._statements[key] = Statement(self._query, table)
        return self._statements[key]
