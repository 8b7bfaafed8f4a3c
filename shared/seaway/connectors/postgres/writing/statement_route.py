"""Runs a user's statement for every row, in a loop on the server."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from seaway.connectors.postgres import sql, user_sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.writing import cursors
from seaway.connectors.postgres.writing.attempts import all_or_nothing
from seaway.connectors.postgres.writing.column_types import is_native, type_for, without_length
from seaway.connectors.postgres.writing.ledger import Ledger
from seaway.connectors.protocols import FewChanges, Rows, TargetTraits, Writer, Written
from seaway.errors import BadInput, BadValue, NeedsOperator, TableFault
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.datatypes import Kind
from seaway.model.progress import Split, TableState
from seaway.model.tables import Column, TableSchema

if TYPE_CHECKING:
    import pyarrow as pa

    from seaway.changes.batch import ChangeBatch

_BATCH_BYTES = 2 << 20
_WRITES = ("insert", "update", "delete", "merge", "call")


class Statement:
    """For one table. Its text is cut at each place where a column's value goes."""

    def __init__(self, template: str, table: TableSchema) -> None:
        text = user_sql.one_statement(fill_placeholders(template, table, others_stay=True))
        found, names = user_sql.tokens(text), [column.name for column in table.columns]
        self._table, self._pieces, at, marks = table, [""], 0, 0
        self._columns: list[Column] = []
        for token, following in zip(found, [*found[1:], None], strict=True):
            name = following.text.strip('"') if token.text == ":" and following and following.start == token.end else ""
            in_brackets = text.count("[", 0, token.start) > text.count("]", 0, token.start) if name else False
            if token.text == "??":  # JDBC's spelling of the operator.
                self._pieces[-1] += text[at : token.start + 1]
                at = token.end
            elif token.text == "?" or name in names or (name.isidentifier() and not in_brackets):
                self._columns.append(table.column(name or names[min(marks, len(names) - 1)]))
                self._pieces[-1:] = [self._pieces[-1] + text[at : token.start], ""]
                at, marks = following.end if name and following else token.end, marks + (not name)
        self._pieces[-1] += text[at:]
        if marks not in (0, len(names)):
            raise BadInput(
                f"The sink's `query` has {marks} question marks, but {table.full_name} has {len(names)} columns.",
                f"Give one for each of {', '.join(names[:20])}, or write :name for the columns that you want.",
            )
        words = [token.word for token in found if token.depth == 0]
        self._is_call = words[0] == "call"
        self._gives_rows = "returning" in words or not any(word in _WRITES for word in words)
        self._types: list[str] | None = None

    def find_types(self, connection: Connection) -> list[str]:
        """Text takes the type that its place asks for, as a quoted constant would. Other values keep their own."""
        own = [_bare(column) if column.built_in else "text" for column in self._columns]
        if self._is_call:
            return own
        loose = ["unknown" if c.data_type.kind in (Kind.TEXT, Kind.NULL) else _bare(c) for c in self._columns]
        body = self._with([f"${number}" for number in range(1, len(own) + 1)])
        errors = []
        for types in (loose, own, ["unknown"] * len(own)):
            connection.run("SAVEPOINT typing")
            try:
                found: list[str] = connection.value(
                    f"""PREPARE seaway_typing {f"({', '.join(types)})" if types else ""} AS {body};
                    SELECT ARRAY(SELECT format_type(type, -1) FROM unnest(parameter_types::oid[]) type)
                    FROM pg_prepared_statements WHERE name = 'seaway_typing'"""
                )
            except (NeedsOperator, TableFault) as error:
                errors.append(error)
                connection.run("ROLLBACK TO typing; RELEASE typing")
            else:
                connection.run("DEALLOCATE seaway_typing; RELEASE typing")
                return found
        raise BadInput(f"The sink's `query` cannot be run. {errors[0].cause}", "Correct it.")

    def run(self, connection: Connection, batch: pa.RecordBatch) -> None:
        from seaway.connectors.postgres.text_format import array_literal
        from seaway.rows.text_form import as_text

        self._types = self._types or self.find_types(connection)
        aliases = {column.name: f"value{number}" for number, column in enumerate(self._columns)}
        arrays = [b"generate_series(1, %d)" % len(batch)]
        for name, alias in aliases.items():
            if b"\0" in (literal := array_literal(as_text(batch[name]))):
                raise BadValue(f"{self._table.full_name}.{name} holds a NUL character.", "Remove it with Replace.")
            arrays.append(b"unnest(%b::text[]) %b" % (literal, alias.encode()))
        values = [f"(seaway_row.{aliases[c.name]}::{kind})" for c, kind in zip(self._columns, self._types, strict=True)]
        statement = self._with(values)
        shown = "".join(
            f", {sql.literal(f' {n}=')}, quote_nullable(left(seaway_row.{a}, 80))" for n, a in aliases.items()
        )
        body = f"""DECLARE seaway_rows refcursor := 'seaway_rows'; seaway_row record; seaway_result record;
            seaway_detail text;
        BEGIN LOOP
            FETCH seaway_rows INTO seaway_row; EXIT WHEN NOT FOUND;
            {f"FOR seaway_result IN {statement} LOOP END LOOP" if self._gives_rows else statement};
        END LOOP;
        EXCEPTION WHEN OTHERS THEN
            GET STACKED DIAGNOSTICS seaway_detail = PG_EXCEPTION_DETAIL;
            RAISE USING ERRCODE = SQLSTATE, DETAIL = seaway_detail,
                MESSAGE = SQLERRM || ', for the row' || array_to_string(ARRAY[''{shown}], '');
        END"""
        run = f"; DO {sql.literal(body)}; CLOSE seaway_rows"
        connection.run(b"DECLARE seaway_rows NO SCROLL CURSOR FOR SELECT " + b", ".join(arrays) + run.encode())

    def _with(self, values: Sequence[str]) -> str:
        return "".join(piece + value for piece, value in zip(self._pieces, [*values, ""], strict=True))


def _bare(column: Column) -> str:
    """A cast to a type with a length would cut a value short."""
    spelling = without_length(type_for(column))
    return {"character": "bpchar", "bit": "varbit"}.get(spelling, spelling) if is_native(column) else spelling


class StatementRoute:
    def __init__(self, query: str) -> None:
        self._query = query
        self._statements: dict[tuple[str, str], Statement] = {}
        user_sql.one_statement(query)

    def destination(self, table: TableSchema) -> str:
        Statement(self._query, table)
        return table.path

    def label(self, table: TableSchema) -> str:
        return f"The sink's query, on {table.full_name}"

    def fires_triggers(self, writer: Writer, table: TableSchema) -> bool:
        return True

    def check(self, connection: Connection, writer: Writer, table: TableSchema, read: Collection[str]) -> None:
        if writer.follows and not table.full_images:
            raise BadInput(
                f"The log must carry whole old rows of {table.full_name}, because the sink's `query` runs for them.",
                "Set the source table's REPLICA IDENTITY to FULL, or replace `query` with `table`.",
            )
        connection.run("BEGIN")
        self._statement(table).find_types(connection)
        connection.run("ROLLBACK")

    def prepare(self, ledger: Ledger, table: TableSchema, generation: int) -> TargetTraits:
        cursor = cursors.stored_cursor(ledger, table, cursors.NO_TABLE)
        return TargetTraits(emptiable=False, resumable=False, cursor=cursor)

    def begin(self, ledger: Ledger, table: TableSchema, splits: Sequence[Split]) -> None:
        return

    def load(self, ledger: Ledger, table: TableSchema, split: Split, rows: Rows, start: int = 0) -> Written:
        from seaway.connectors.postgres.writing.load import bounded

        count = 0
        for batch in bounded(rows, _BATCH_BYTES):
            self._statement(table).run(ledger.connection, batch)
            count += len(batch)
        return Written(count)

    def finish(self, ledger: Ledger, table: TableSchema, state: TableState) -> int:
        return cursors.NO_TABLE

    def apply(self, connection: Connection, table: TableSchema, state: TableState, changes: ChangeBatch) -> Written:
        from seaway.changes.changelog import as_changelog

        if len(batch := as_changelog(changes, table)):
            with all_or_nothing(connection):
                self._statement(table).run(connection, batch)
        return Written(0)

    def statements(self, connection: Connection, writes: Sequence[FewChanges]) -> None:
        return None

    def _statement(self, table: TableSchema) -> Statement:
        if (key := (table.id, table.version)) not in self._statements:
            self._statements[key] = Statement(self._query, table)
        return self._statements[key]
