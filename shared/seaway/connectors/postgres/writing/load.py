"""Copies the rows of one split into a table, inside an open transaction."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import arrow_numbers
from seaway.connectors.bad_rows import first_failing, with_key
from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.failures import RejectedValue
from seaway.connectors.postgres.writing.column_types import holds, is_native
from seaway.connectors.postgres.writing.copy_data import copy_data
from seaway.connectors.postgres.writing.fitting import Fitter, refusal
from seaway.connectors.postgres.writing.merge import KIND, PLACE
from seaway.connectors.postgres.writing.target import Target
from seaway.connectors.protocols import CopyRows, Rows
from seaway.errors import BadValue
from seaway.model.tables import TableSchema
from seaway.rows.kinds import ROW_KIND
from seaway.rows.text_form import as_text

_COPY_BYTES = 4 << 20
_ROWS_PER_SPLIT = 1 << 40


def copy_rows(
    connection: Connection,
    fitter: Fitter,
    table: TableSchema,
    target: Target,
    rows: Rows,
    into: str = "",
    split: int | None = None,
    start: int = 0,
) -> int:
    """`table` has the target's names. With `split`, each row also gets its kind and its place, from `start` on."""
    into, columns = into or target.name.quoted, table.carried
    types = {column.name: target.columns[column.name].full_type for column in columns}
    fit = all(is_native(column) and holds(types[column.name], column.native_type) for column in columns)
    if split is None and isinstance(rows, CopyRows) and fit:
        binary = all(column.built_in and types[column.name] == column.native_type for column in columns)
        with rows.copy_stream(binary) as stream:
            return connection.copy(sql.copy_in(into, types, binary), stream)
    types = {name: target.columns[name].base_type for name in types}
    types |= {} if split is None else {KIND: "smallint", PLACE: "bigint"}
    count = 0
    for batch in bounded(rows, _COPY_BYTES):
        given = dict(zip((column.name for column in columns), batch.columns, strict=False))
        key = {name: given[name] for name in table.key}
        arrays = _fitted(fitter, table, given, key)
        if split is not None:
            kinds = batch[ROW_KIND].cast(pa.int16()) if table.changelog else arrow_numbers(np.zeros(len(batch)))
            arrays += [kinds, arrow_numbers(split * _ROWS_PER_SPLIT + start + count + np.arange(len(batch)))]
        count += _copy(connection, table, target, into, types, dict(zip(types, arrays, strict=True)), key)
    return count


def bounded(rows: Rows, limit_bytes: int) -> Iterator[pa.RecordBatch]:
    """No batch is empty, or on average much larger than the limit."""
    for batch in rows.batches():
        step = max(len(batch) // (batch.nbytes // limit_bytes + 1), 1)
        for start in range(0, len(batch), step):
            yield batch.slice(start, step)


def _fitted(fitter: Fitter, table: TableSchema, given: dict[str, Any], key: dict[str, Any]) -> list[Any]:
    def attempt(start: int, stop: int) -> list[Any]:
        return [fitter.fitted(column, given[column.name][start:stop]) for column in table.carried]

    count = len(next(iter(given.values())))
    try:
        return attempt(0, count)
    except BadValue:
        if found := first_failing(count, attempt):
            raise with_key(found[1], key, found[0]) from None
        raise


def _copy(
    connection: Connection,
    table: TableSchema,
    target: Target,
    into: str,
    types: dict[str, str],
    columns: dict[str, Any],
    key: dict[str, Any],
) -> int:
    data = copy_data(columns, types, table)
    try:
        return connection.copy(sql.copy_in(into, types, data.is_binary), io.BytesIO(data.contents))
    except RejectedValue as error:
        if not (place := error.place) or not 0 < place.line <= len(next(iter(columns.values()))):
            raise
        named: BadValue = error
        if place.column in columns:
            value = as_text(columns[place.column].slice(place.line - 1, 1))[0].as_py()
            named = refusal(target, place.column, value, error.detail)
        raise with_key(named, key, place.line - 1) from None
