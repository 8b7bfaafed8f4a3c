"""A MySQL or MariaDB table as one side of a comparison."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from seaway.connectors.mysql import catalog, cells, sequences, sql
from seaway.connectors.mysql.collations import charset_of
from seaway.connectors.mysql.column_kinds import BINARIES, DIALECT, INTEGERS, TEXTS, base_type, sizes, text_form
from seaway.connectors.mysql.reading import from_clause
from seaway.connectors.mysql.server import Server
from seaway.connectors.protocols import Selection
from seaway.errors import TableFault
from seaway.model.tables import Column, TableSchema
from seaway.verify.conditions import conditions
from seaway.verify.protocols import Counter, Family, Scope, could_be

if TYPE_CHECKING:
    import pyarrow as pa

    from seaway.changes.arrays import Text
    from seaway.connectors.mysql.connection import Connection

_MOMENTS = ("date", "datetime", "timestamp")
_FAMILIES = {
    **dict.fromkeys(INTEGERS, Family.INTEGER),
    **dict.fromkeys(TEXTS, Family.TEXT),
    **dict.fromkeys(BINARIES, Family.BYTES),
    **dict.fromkeys((*_MOMENTS, "decimal", "inet4", "inet6"), Family.SORTED),
    "char": Family.PADDED,
    "uuid": Family.UUID,
    "time": Family.TIME,
}
_CASTS = {"json": "JSON", "date": "DATE", "datetime": "DATETIME(6)", "timestamp": "DATETIME(6)"}
_RESPELLED_BYTES = 1 << 20
_SPARSEST = 4  # Values of a key for each row, up to which equal spans make parts of about equal size.


class MySqlSide:
    def __init__(self, server: Server, table: TableSchema) -> None:
        self._server, self.table = server, table

    @classmethod
    def of(cls, server: Server, database: str, name: str) -> Self:
        with server.borrow() as connection:
            table = catalog.described(connection, database, name)
        if table is None:
            raise TableFault(f"The target table {database}.{name} no longer exists.", "Run `seaway resync` on the job.")
        return cls(server, table)

    def family(self, column: Column) -> Family:
        base = base_type(column.native_type)
        if base == "decimal" and sizes(column.native_type)[1:] == [0]:
            return Family.INTEGER
        return _FAMILIES.get(base, Family.OTHER)

    def order(self, column: Column) -> str:
        is_plain = self.family(column) in (Family.INTEGER, Family.BYTES)
        return "" if is_plain else f"{DIALECT} {column.collation}"

    def size_bytes(self) -> int:
        with self._connection() as connection:
            return self._size(connection)[0]

    def cuts(self, column: str, parts: int) -> list[str]:
        described, name, table = self.table.column(column), sql.name(column), sql.table_name(self.table)
        with self._connection() as connection:
            rows = self._size(connection)[1]
            if self.family(described) is Family.INTEGER:
                low, high = (int(n or 0) for n in connection.row(f"SELECT MIN({name}), MAX({name}) FROM {table}"))
                if high - low <= _SPARSEST * rows:
                    return list(dict.fromkeys(str(low + (high - low) * part // parts) for part in range(1, parts)))
            cuts: list[str] = []
            while True:
                beyond = sql.where(f"{name} > {self._literal(described, cut)}" for cut in cuts[-1:])
                cut = connection.value(f"SELECT {name} FROM {table}{beyond} ORDER BY 1 LIMIT {rows // parts + 1}, 1")
                if cut is None:
                    return cuts
                cuts.append(text_form(described.native_type, str(cut) if isinstance(cut, int) else cut))

    def checksum(self, selection: Selection, scope: Scope) -> tuple[int, int]:
        """CRC32 is linear, so that two rows could trade values unseen. Taking it again, of its digits, is not."""
        row = ", ".join(_cell(self.table.column(name)) for name in selection.columns)
        sums = f"COUNT(*), SUM(CRC32(CRC32(CONCAT_WS(',', {row}))))"
        with self._connection() as connection:
            count, total = connection.row(f"SELECT {sums} {from_clause(self.table, self._conditions(scope))}")
        return count, int(total or 0)

    def read(self, selection: Selection, scope: Scope) -> Iterator[pa.RecordBatch]:
        from seaway.connectors.mysql.rows import present_rows

        return present_rows(self._server, self.table, selection, self._conditions(scope))

    def respelled(self, column: Column, texts: Text) -> Text:
        import pyarrow as pa

        base = base_type(column.native_type)
        if base != "decimal" and base not in _CASTS:
            return texts
        cast = _CASTS.get(base) or f"DECIMAL(65,{sizes(column.native_type)[1]})"
        distinct = texts.dictionary_encode()
        values, found = distinct.dictionary.to_pylist(), []
        step = max(len(values) // (distinct.dictionary.nbytes // _RESPELLED_BYTES + 1), 1)
        with self._connection() as connection:
            for start in range(0, len(values), step):
                found += connection.rows(
                    f"""SELECT COALESCE(CAST(CAST(v AS {cast}) AS CHAR), v)
                    FROM JSON_TABLE({sql.literal(json.dumps(values[start : start + step], ensure_ascii=False))}, '$[*]'
                        COLUMNS (place FOR ORDINALITY, v LONGTEXT CHARSET utf8mb4 PATH '$')) t ORDER BY place"""
                )
        return pa.array([text for (text,) in found], pa.string()).take(distinct.indices)

    def counters(self) -> dict[str, Counter]:
        with self._connection() as connection:
            return sequences.counters(connection, self.table)

    def free_counters(self) -> list[Counter]:
        with self._connection() as connection:
            return sequences.free_counters(connection, self.table.database)

    def advance(self, column: str, wanted: Counter | None, may_create: bool) -> str | None:
        with self._connection() as connection:
            return sequences.advance(connection, self.table, column, wanted, may_create)

    def advance_free(self, wanted: Counter) -> str | None:
        with self._connection() as connection:
            return sequences.advance_free(connection, self.table.database, wanted)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self._server.borrow() as connection, connection.blaming(self.table.full_name):
            yield connection

    def _size(self, connection: Connection) -> tuple[int, int]:
        """Bytes and rows. Just after a load, the server's count of rows is fresher than that of bytes."""
        where = sql.about(self.table.database, self.table.name)
        size, rows = connection.row(
            f"""{"" if connection.is_mariadb else "SET information_schema_stats_expiry = 0;"}
            SELECT MAX(data_length), MAX(table_rows) FROM information_schema.tables WHERE {where}"""
        )
        return max(int(size or 0), 20 * len(self.table.columns) * int(rows or 0)), int(rows or 0)

    def _conditions(self, scope: Scope) -> list[str]:
        columns = {column.name: column for column in self.table.columns}
        return conditions(scope, sql.name, lambda name, text: self._literal(columns[name], text))

    def _literal(self, column: Column, text: str) -> str | None:
        is_number = base_type(column.native_type) in (*INTEGERS, "decimal")
        if not could_be(self.family(column), text) or (is_number and text == "NaN"):
            return None
        if column.collation and not text.isascii():  # Otherwise a character that the column lacks is an error.
            return f"CONVERT({sql.literal(text)} USING {charset_of(column.collation)}) COLLATE {column.collation}"
        return cells.comparable(column, text)


def _cell(column: Column) -> str:
    """Short, without a comma, and different for different values. CONCAT_WS skips a NULL."""
    name, base = sql.name(column.name), base_type(column.native_type)
    if base in ("float", "double"):
        # Only a plain DOUBLE's own text is exact, and MySQL cuts that of an expression short, except in JSON.
        name = name if column.native_type == "double" else f"JSON_ARRAY(CAST({name} AS DOUBLE))"
    elif column.collation and not column.collation.startswith(("utf8", "ascii")):
        name = f"CRC32(CONVERT({name} USING utf8mb4))"
    elif base not in (*INTEGERS, *_MOMENTS, "decimal", "time", "year"):
        name = f"CRC32({name})"
    return f"ISNULL({sql.name(column.name)}), {name}" if column.nullable else f"0, {name}"
