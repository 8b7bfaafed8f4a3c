"""Writes sets of fitted rows to one table, inside an open transaction. No warning of the server is let pass."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

import pyarrow.compute as pc

from seaway.changes.arrays import Text, text_bytes
from seaway.connectors.mysql import sql
from seaway.connectors.mysql.failures import Rejected
from seaway.connectors.mysql.writing.column_types import tells_apart
from seaway.connectors.mysql.writing.layout import HOLDS_BYTES
from seaway.connectors.mysql.writing.refusals import refusal
from seaway.connectors.mysql.writing.replacing import may_replace
from seaway.connectors.mysql.writing.target import Target
from seaway.connectors.mysql.writing.text_format import Piece, each_row, field, listed, literal, stretches
from seaway.connectors.postgres.text_format import copy_text
from seaway.errors import BadValue, SeawayError
from seaway.model.tables import TableSchema
from seaway.rows.text_form import constant
from seaway.values.columns import valid

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

Columns = Mapping[str, Text]
STATEMENT_BYTES = 1 << 20
FEWEST_TO_REPLACE = 1000  # Pays for a look at the catalog.
_FEWEST_TO_LOAD = 20
_ROWS_PER_BLOCK = 2000
_KEYS_PER_DELETE = 2000
_TRUNCATED, _TOO_LONG, _OVERFLOW, _TOO_LARGE = 1265, 1406, 1690, 1301
_HARMLESS = (1287, 1592, 1681)  # Deprecated syntax in a trigger, and a statement that is unsafe to log as such.
_NEW = "_seaway_new"


def count_of(rows: Columns) -> int:
    return len(next(iter(rows.values())))


def sliced(rows: Columns, start: int, end: int) -> dict[str, Text]:
    return {name: values.slice(start, end - start) for name, values in rows.items()}


class RowWriter:
    """`table` has the target's names."""

    def __init__(self, connection: Connection, table: TableSchema, target: Target) -> None:
        self.connection, self.table, self.target = connection, table, target
        self._names = [column.name for column in table.carried]
        self._blank_enums: list[str] = []

    def insert(self, rows: Columns, into: str = "") -> None:
        self.check_nulls(rows)
        if self._may_load(rows, _FEWEST_TO_LOAD):
            self._load(rows, f"INTO TABLE {into or self.target.name.quoted}")
        else:
            self._in_stretches(self.insert_head(into), each_row(*self.values(rows), ","), ",", "")

    def upsert(self, rows: Columns) -> None:
        self.check_nulls(rows)
        if self._may_load(rows, FEWEST_TO_REPLACE) and may_replace(self.connection, self.table, self.target.name):
            self._load(rows, f"REPLACE INTO TABLE {self.target.name.quoted}")
        else:
            self._in_stretches(self.insert_head(), each_row(*self.values(rows), ","), ",", self.upsert_tail())

    def delete(self, keys: Columns) -> None:
        head = f"DELETE FROM {self.target.name.quoted} WHERE "
        if len(key := self.table.key) > 1:
            self._in_stretches(head, each_row(*self.same_key(keys), " OR "), " OR ", "", _KEYS_PER_DELETE // 4)
        else:
            items = each_row(*literal(keys[key[0]], self.target.columns[key[0]], compared=True), ",")
            self._in_stretches(f"{head}{sql.name(key[0])} IN (", items, ",", ")", _KEYS_PER_DELETE)

    def values(self, rows: Columns) -> list[Piece]:
        return ["(", *listed([literal(rows[name], self.target.columns[name]) for name in self._names]), ")"]

    def same_key(self, rows: Columns) -> list[Piece]:
        tests = [[f"{sql.name(n)}=", *literal(rows[n], self.target.columns[n], compared=True)] for n in self.table.key]
        return ["(", *listed(tests, " AND "), ")"]

    def insert_head(self, into: str = "") -> str:
        return f"INSERT INTO {into or self.target.name.quoted} ({sql.names(self._names)}) VALUES "

    def upsert_tail(self) -> str:
        """Any unique index can lead the server to a row. If that has another key, the first assignment overflows."""
        is_mariadb, key = self.connection.is_mariadb, self.table.key
        new = {n: f"VALUES({sql.name(n)})" if is_mariadb else f"{_NEW}.{sql.name(n)}" for n in self._names}
        tests = []
        for name in key:
            exactly = "{}" if tells_apart(self.target.columns[name], self.table.column(name)) else "CAST({} AS BINARY)"
            old = f"{self.target.name.quoted}.{sql.name(name)}"
            tests.append(f"{exactly.format(old)} <=> {exactly.format(new[name])}")
        assignments = [f"{sql.name(key[0])} = IF(~0 + (NOT ({' AND '.join(tests)})), {new[key[0]]}, {new[key[0]]})"]
        assignments += [f"{sql.name(name)} = {new[name]}" for name in self._names if name != key[0]]
        return f"{'' if is_mariadb else f' AS {_NEW}'} ON DUPLICATE KEY UPDATE {', '.join(assignments)}"

    def check_nulls(self, rows: Columns) -> None:
        """The server would put a number or the time in place of some."""
        for name, values in rows.items():
            if values.null_count and (not self.target.columns[name].nullable or name in self.table.key):
                row = int(valid(values).argmin())
                reason = "it is a part of the key" if name in self.table.key else "the column is NOT NULL"
                raise refusal(self.table, self.target, rows, row, name, reason)

    def run(self, statements: bytes) -> list[int]:
        """Returns how many rows each matched. Only the last one's warnings can be read."""
        if len(statements) >= self.connection.packet_bytes - 1:
            raise self._too_large(len(statements))
        matched = self.connection.matched(statements)
        self._check_warnings()
        return matched

    @contextlib.contextmanager
    def allowing_blank_enums(self, rows: Columns) -> Iterator[None]:
        """An ENUM that was once given a wrong label holds '', which only a session that is not strict can store."""
        columns = self.target.columns
        enums = (name for name in rows if columns[name].base == "enum" and "" not in columns[name].labels)
        blank = [name for name in enums if pc.any(pc.equal(rows[name], constant(""))).as_py()]
        if not blank:
            yield
            return
        outer, mode = self._blank_enums, self.connection.value("SELECT @@sql_mode")
        self._blank_enums = outer + blank
        self.connection.run(f"SET sql_mode = {sql.literal(mode.replace('STRICT_ALL_TABLES,', ''))}")
        try:
            yield
        finally:
            self._blank_enums = outer
            self.connection.run(f"SET sql_mode = {sql.literal(mode)}")

    def write_or_blame(self, rows: Columns, write: Callable[[Columns], None]) -> None:
        if count := count_of(rows):
            self.in_halves(rows, lambda start, end: write(sliced(rows, start, end)), 0, count)

    def in_halves(self, rows: Columns, write: Callable[[int, int], None], start: int, end: int) -> None:
        """Writes in order. Where the server refuses some rows together, it finds the one to blame."""
        self.connection.run("SAVEPOINT some_rows")
        try:
            write(start, end)
            return
        except Rejected as error:
            if not isinstance(error, BadValue):
                raise
            if end - start == 1:
                reason = f"the server says: {error.detail}"
                if error.code == _OVERFLOW and "~" in error.detail:
                    reason = "a row with another key has the same value in a unique index"
                raise refusal(self.table, self.target, rows, start, error.column, reason) from None
        self.connection.run("ROLLBACK TO some_rows")
        self.in_halves(rows, write, start, middle := (start + end) // 2)
        self.in_halves(rows, write, middle, end)

    def _check_warnings(self) -> None:
        if not (count := self.connection.warning_count):
            return
        warnings = self.connection.rows("SHOW WARNINGS")
        for _, code, detail in warnings:
            is_blank = code == _TRUNCATED and any(f"column '{name}' at row" in detail for name in self._blank_enums)
            if code == _TOO_LARGE:
                raise self._too_large(2 * self.connection.packet_bytes)
            if code not in _HARMLESS and not is_blank:
                failure = self.connection.failure(code, detail)  # Whatever its code, a warning is about a row.
                raise failure if isinstance(failure, BadValue) else self.connection.failure(_TRUNCATED, detail)
        if len(warnings) < count:
            raise self.connection.failure(_TRUNCATED, "A value would be changed")

    def _too_large(self, size: int) -> SeawayError:
        fix = f"SET GLOBAL max_allowed_packet = {min(2 * size, 1 << 30)}"
        return self.connection.failure(_TOO_LONG, f"The row is larger than max_allowed_packet. Run: {fix}")

    def _may_load(self, rows: Columns, fewest: int) -> bool:
        is_worth_it = count_of(rows) >= fewest or sum(values.nbytes for values in rows.values()) > STATEMENT_BYTES
        return is_worth_it and bool(self.connection.value("SELECT @@local_infile"))

    def _in_stretches(self, head: str, items: Text, separator: str, tail: str, limit_rows: int = 2**31) -> None:
        """Each item ends in the separator."""
        for start, end in stretches(items, min(STATEMENT_BYTES, self.connection.packet_bytes // 2), limit_rows):
            body = memoryview(text_bytes(items.slice(start, end - start)))[: -len(separator)]
            self.run(b"".join((head.encode(), body, tail.encode())))

    def _load(self, rows: Columns, destination: str) -> None:
        places, assignments = [], []
        for number, name in enumerate(self._names):
            base = self.target.columns[name].base
            reading = "UNHEX(@v{})" if base in HOLDS_BYTES else "CAST(@v{} AS UNSIGNED)" if base == "bit" else ""
            places.append(f"@v{number}" if reading else sql.name(name))
            assignments += [f"{sql.name(name)} = {reading.format(number)}"] * bool(reading)
        statement = f"LOAD DATA LOCAL INFILE 'seaway' {destination} CHARACTER SET utf8mb4 ({', '.join(places)})"
        statement += f" SET {', '.join(assignments)}" * bool(assignments)
        fields, count = [field(rows[name], self.target.columns[name]) for name in self._names], count_of(rows)
        # Each block is written out while the server loads the one before.
        blocks = (
            copy_text([values.slice(start, _ROWS_PER_BLOCK) for values in fields])
            for start in range(0, count, _ROWS_PER_BLOCK)
        )
        loaded = self.connection.load(statement, blocks)
        self._check_warnings()
        if loaded < count:  # A row that replaces another may count twice.
            raise self.connection.failure(_TRUNCATED, "The row was skipped")
