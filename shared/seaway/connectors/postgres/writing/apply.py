"""Applies one table's changes inside an open transaction: as sets where it can, else in source order.

Values reach UPDATE and DELETE as one array literal per column. That needs no temporary table, and so costs a small
batch a single round trip.
"""

import io
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow.compute as pc

from seaway.changes.arrays import Mask, Text
from seaway.changes.batch import ChangeBatch, Op
from seaway.changes.fold import RowSet, can_fold, fold_keyed, fold_keyless
from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.failures import ConstraintViolation
from seaway.connectors.postgres.text_format import array_literal, bare_array_literal
from seaway.connectors.postgres.writing.copy_data import MANY_ROWS, CopyData, copy_data
from seaway.connectors.postgres.writing.target import Target, empty
from seaway.errors import BadValue
from seaway.model.tables import TableSchema

# A table that has just been loaded has no statistics, and a hash join would scan all of it for every batch.
_BY_INDEX = b"SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;"
_BY_SCAN = b"SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = on;"
_SEARCHABLE = ("integer", "bigint", "uuid", "text", "character varying", "timestamp with time zone", "date")
# Their arrays can be sent as such, which spares the server a text and a cast for each value.
_SCALARS = {
    *("smallint", "integer", "bigint", "numeric", "real", "double precision", "boolean", "uuid", "date"),
    *("timestamp with time zone", "timestamp without time zone"),
}
_RESYNC = "Let only Seaway write to it, and run `seaway resync` on the job."
_encoders = ThreadPoolExecutor(3, "encode")


class TableApplier:
    """`exact` says that the target is as the source was before the changes."""

    def __init__(self, connection: Connection, table: TableSchema, target: Target, exact: bool, is_live: bool) -> None:
        self._connection, self._table, self._target, self._exact = connection, table, target, exact
        self._columns = [column.name for column in table.carried]
        self._needs_rows = exact or is_live  # No later change will bring the row that a partial update misses.
        # No UPDATE may set these.
        self._pinned = any(target.columns[n].is_always_identity for n in self._columns if n not in table.key)

    def apply(self, changes: ChangeBatch) -> None:
        """First thing inside `all_or_nothing`. They are text, under the target's names."""
        if len(truncates := np.flatnonzero(changes.ops == Op.TRUNCATE)):
            empty(self._connection, self._target)
            changes = changes.rows(np.arange(truncates[-1] + 1, len(changes)))
        if len(changes) == 0:
            return
        if not self._table.key:
            self._apply_keyless(changes)
            return
        only_adds = self._exact and not (changes.ops != Op.INSERT).any()
        if can_fold(changes, self._table.key) and (only_adds or not self._pinned):
            savepoint = "sets" if len(truncates) else "attempt"
            try:
                if len(truncates):
                    self._connection.run("SAVEPOINT sets")
                self._apply_sets(changes)
                return
            except ConstraintViolation:
                self._connection.run(f"ROLLBACK TO {savepoint}")
        self._apply_in_order(changes)

    def _apply_sets(self, changes: ChangeBatch) -> None:
        folded, table = fold_keyed(changes, self._table.key, self._exact), self._target.own_rows
        is_worth_a_thread = min(len(folded.inserted), len(folded.updated) + len(folded.deleted)) >= MANY_ROWS
        encoded = _encoders.submit(self._encoded, folded.inserted) if is_worth_a_thread else None
        if len(folded.deleted):
            rows = self._relation(folded.deleted)
            self._run(_BY_INDEX, f"DELETE FROM {table} t USING (", rows, f") d WHERE {self._same_key()}")
        if count := len(folded.updated):
            rows, unchanged, found = self._relation(folded.updated), folded.updated.unchanged, 0
            if assignments := self._assignments(unchanged):
                found = self._run(
                    _BY_INDEX, f"UPDATE {table} t SET {assignments} FROM (", rows, f") d WHERE {self._same_key()}"
                )
            if found < count:
                absent = f"NOT EXISTS (SELECT FROM {table} t WHERE {self._same_key()}) AND {self._is_whole(unchanged)}"
                found += self._run(
                    _BY_INDEX, f"{self._insert()} SELECT {self._values({})} FROM (", rows, f") d WHERE {absent}"
                )
                if self._needs_rows and unchanged and found < count:
                    raise self._missing_row()
        self._copy(folded.inserted, encoded.result() if encoded else None)

    def _apply_in_order(self, changes: ChangeBatch) -> None:
        """A loop on the server, over a cursor. An update of a missing row inserts it, if it has every value."""
        table, key, unchanged = self._target.own_rows, self._table.key, changes.unchanged
        old = {name: pc.coalesce(changes.before[name], changes.after[name]) for name in key}
        extras = {f"old{self._columns.index(name)}": self._array(name, values) for name, values in old.items()}
        moves = changes.key_changes(key) | self._pinned
        extras |= {"deletes": _flags(changes.ops == Op.DELETE), "moves": _flags(moves)}
        rows = self._relation(RowSet(changes.after, unchanged), extras)
        # Deleting and inserting, unlike an UPDATE of the key, is allowed on an identity column.
        own = [n for n, column in self._target.columns.items() if n not in self._columns and not column.expression]
        moved = ", ".join([self._values(unchanged), *(f"t.{sql.name(name)}" for name in own)])
        assignments = self._assignments(unchanged)
        update = f"UPDATE {table} t SET {assignments}" if assignments else f"PERFORM FROM {table} t"
        missing = f"ELSE RAISE USING MESSAGE = {sql.literal(self._missing_row().cause)};" if self._needs_rows else ""
        body = f"""#variable_conflict use_variable
        DECLARE seaway_changes refcursor := 'seaway_changes'; d record;
        BEGIN LOOP
            FETCH seaway_changes INTO d; EXIT WHEN NOT FOUND;
            IF d.deletes THEN
                DELETE FROM {table} t WHERE {self._same_key("old")}; CONTINUE;
            ELSIF d.moves THEN
                WITH gone AS (DELETE FROM {table} t WHERE {self._same_key("old")} RETURNING t.*)
                {self._insert(own)} SELECT {moved} FROM gone t;
            ELSE
                {update} WHERE {self._same_key()};
            END IF;
            CONTINUE WHEN FOUND;
            IF {self._is_whole(unchanged)} THEN {self._insert()} SELECT {self._values({})}; {missing} END IF;
        END LOOP; END"""
        self._run(
            "DECLARE seaway_changes NO SCROLL CURSOR FOR ", rows, f"; DO {sql.literal(body)}; CLOSE seaway_changes"
        )

    def _apply_keyless(self, changes: ChangeBatch) -> None:
        """Rows are matched by their text, which treats NULLs as equal and works for types without `=`."""
        removed, copies, added = fold_keyless(changes)
        if len(removed):
            table = self._target.own_rows
            rows = self._relation(removed, {"copies": f"'{{{','.join(map(str, copies))}}}'::int8[]".encode()})
            stored = (f"{self._value(name, {})}::{self._target.columns[name].full_type}" for name in self._columns)
            image = f"ROW({', '.join(stored)})::text"
            found = self._run(
                _BY_SCAN,
                f"WITH wanted AS MATERIALIZED (SELECT {image} image, copies FROM (",
                rows,
                f""") d), matches AS (
                    SELECT t.tableoid part, t.ctid place, w.copies, row_number() OVER (PARTITION BY w.image) copy
                    FROM {table} t JOIN wanted w ON ROW({sql.names(self._columns, "t.")})::text = w.image WHERE """,
                self._narrowing(removed),
                f""") DELETE FROM {table} t WHERE t.ctid = ANY (ARRAY(SELECT place FROM matches WHERE copy <= copies))
                    AND (t.tableoid, t.ctid) IN (SELECT part, place FROM matches WHERE copy <= copies)""",
            )
            if self._exact and found < copies.sum():
                raise self._missing_row()
        self._copy(added)

    def _narrowing(self, rows: RowSet) -> bytes:
        """A cheap test on one column, which an index can serve, before whole rows are compared."""
        for name, values in rows.columns.items():
            bare_type = self._target.columns[name].bare_type
            if bare_type in _SEARCHABLE and values.null_count == 0:
                return f"t.{sql.name(name)} = ANY (".encode() + array_literal(values) + f"::{bare_type}[])".encode()
        return b"true"

    def _copy(self, rows: RowSet, data: CopyData | None = None) -> None:
        if len(rows):
            data = data or self._encoded(rows)
            statement = sql.copy_in(self._target.name.quoted, rows.columns, data.is_binary)
            self._connection.copy(statement, io.BytesIO(data.contents))

    def _encoded(self, rows: RowSet) -> CopyData:
        return copy_data(rows.columns, {n: self._target.columns[n].base_type for n in rows.columns}, self._table)

    def _relation(self, rows: RowSet, extras: Mapping[str, bytes] | None = None) -> bytes:
        """A query with `new<n>` for the n-th column's values, and `keeps<n>` where that is unchanged."""
        arrays = {f"new{self._columns.index(name)}": self._array(name, values) for name, values in rows.columns.items()}
        arrays |= {f"keeps{self._columns.index(name)}": _flags(mask) for name, mask in rows.unchanged.items()}
        arrays |= extras or {}
        return b"SELECT " + b", ".join(b"unnest(%b) %b" % (array, alias.encode()) for alias, array in arrays.items())

    def _array(self, name: str, values: Text) -> bytes:
        if (bare_type := self._target.columns[name].bare_type) in _SCALARS:
            return bare_array_literal(values) + f"::{bare_type}[]".encode()
        return array_literal(values) + b"::text[]"

    def _value(self, name: str, unchanged: Mapping[str, Mask], image: str = "new") -> str:
        index, column = self._columns.index(name), self._target.columns[name]
        value = f"d.{image}{index}::{column.bare_type}"
        return f"CASE WHEN d.keeps{index} THEN t.{sql.name(name)} ELSE {value} END" if name in unchanged else value

    def _values(self, unchanged: Mapping[str, Mask]) -> str:
        return ", ".join(self._value(name, unchanged) for name in self._columns)

    def _assignments(self, unchanged: Mapping[str, Mask]) -> str:
        changing = [name for name in self._columns if name not in self._table.key]
        return ", ".join(f"{sql.name(name)} = {self._value(name, unchanged)}" for name in changing)

    def _same_key(self, image: str = "new") -> str:
        return " AND ".join(f"t.{sql.name(name)} = {self._value(name, {}, image)}" for name in self._table.key)

    def _is_whole(self, unchanged: Mapping[str, Mask]) -> str:
        return " AND ".join(f"NOT d.keeps{self._columns.index(name)}" for name in unchanged) or "true"

    def _insert(self, more: list[str] | None = None) -> str:
        columns = sql.names([*self._columns, *(more or ())])
        return f"INSERT INTO {self._target.name.quoted} ({columns}) OVERRIDING SYSTEM VALUE"

    def _missing_row(self) -> BadValue:
        return BadValue(f"The target table {self._target.name} lacks a row that the source has changed.", _RESYNC)

    def _run(self, *parts: str | bytes) -> int:
        return self._connection.run(b"".join(part.encode() if isinstance(part, str) else part for part in parts))


def _flags(mask: Mask) -> bytes:
    return b"'{" + np.where(mask, b"t,", b"f,").tobytes()[:-1] + b"}'::bool[]"
