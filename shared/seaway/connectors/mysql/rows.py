"""Reads a split, or any part of a table, as Arrow batches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from seaway.connectors.mysql import cells, cuts, queries
from seaway.connectors.mysql.binlog.positions import cut_at
from seaway.connectors.mysql.column_kinds import LABELLED, TEXTS, base_type
from seaway.connectors.mysql.reading import from_clause
from seaway.connectors.mysql.server import Server
from seaway.connectors.mysql.snapshot import check_unchanged
from seaway.connectors.protocols import Selection
from seaway.errors import TableFault
from seaway.model.datatypes import Kind
from seaway.model.tables import Column, TableSchema

if TYPE_CHECKING:
    import pyarrow as pa

    from seaway.connectors.mysql.connection import Connection


class SplitRows:
    def __init__(self, server: Server, table: TableSchema, where: str, selection: Selection) -> None:
        self._server, self._table, self._where, self._selection = server, table, where, selection

    def batches(self) -> Iterator[pa.RecordBatch]:
        with self._server.borrow() as connection, queries.blaming(connection, self._table):
            self._begin(connection)
            check_unchanged(connection, self._table)
            yield from batches_of(connection, self._table, self._selection, [self._where])
            connection.run("ROLLBACK")

    def _begin(self, connection: Connection) -> None:
        """From the first SELECT on, no DDL can come between the check and the rows."""
        connection.run(f"START TRANSACTION; SELECT 1 {from_clause(self._table)} LIMIT 0")


class ExactRows(SplitRows):
    cut = ""

    def _begin(self, connection: Connection) -> None:
        self.cut = cut_at(cuts.begin_exactly(connection, self._table))


def present_rows(
    server: Server, table: TableSchema, selection: Selection, where: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    """As they are now, with no check of the schema."""
    with server.borrow() as connection, connection.blaming(table.full_name):
        yield from batches_of(connection, table, selection, where)


def batches_of(
    connection: Connection, table: TableSchema, selection: Selection, where: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    """Bytes and floats are typed. All else is text, which also holds a zero date."""
    import pyarrow as pa

    from seaway.connectors.mysql.result_stream import result_blocks

    assert not selection.conditions
    columns = [table.column(name) for name in selection.columns]
    for block in result_blocks(connection, [cells.selected(column) for column in columns], from_clause(table, where)):
        printed = dict(zip(selection.columns, block, strict=True))
        yield pa.RecordBatch.from_arrays([_values(printed, c, table) for c in columns], list(selection.columns))


def _values(printed: dict[str, Any], column: Column, table: TableSchema) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    kind, values = column.data_type.kind, printed[column.name]
    if kind is Kind.BYTES:
        return values
    if base_type(column.native_type) in (*TEXTS, *LABELLED, "json"):
        try:
            return values.cast(pa.string())
        except pa.ArrowInvalid:
            raise _not_unicode(printed, column, table) from None
    text = values.view(pa.string())
    if kind in (Kind.FLOAT32, Kind.FLOAT64):
        return text.cast(pa.float64()).cast(pa.float32() if kind is Kind.FLOAT32 else pa.float64())
    return pc.binary_replace_slice(text, 99, 99, "+00") if kind is Kind.INSTANT else text


def _not_unicode(printed: dict[str, Any], column: Column, table: TableSchema) -> TableFault:
    values = printed[column.name].to_pylist()
    row = next(n for n, value in enumerate(values) if value and value.decode(errors="ignore").encode() != value)
    key = ", ".join(f"{k} = {printed[k][row].as_py().decode(errors='replace')}" for k in table.key if k in printed)
    return TableFault(
        f"{table.full_name}.{column.name} holds {values[row][:100]!r}, which is not Unicode text"
        + (f", in the row with {key}." if key else "."),
        "Correct the value on the source, then run `seaway resync` on the job.",
    )
