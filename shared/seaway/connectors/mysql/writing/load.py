"""Writes the rows of a load, inside an open transaction."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Mask, Text, take
from seaway.changes.batch import ChangeBatch, Op
from seaway.changes.fold import fold_keyed, row_codes
from seaway.connectors.mysql import sql
from seaway.connectors.mysql.failures import ConstraintViolation, RejectedValue
from seaway.connectors.mysql.writing import keyless
from seaway.connectors.mysql.writing.apply import INEXACT, TableApplier
from seaway.connectors.mysql.writing.fitting import fitted_rows
from seaway.connectors.mysql.writing.ledger import Ledger
from seaway.connectors.mysql.writing.row_writer import Columns, RowWriter, count_of
from seaway.connectors.protocols import Rows
from seaway.rows.kinds import ROW_KIND, RowKind
from seaway.values.columns import numbers

_BATCH_BYTES = 4 << 20
_PIECE_BYTES = 1 << 18


def bounded(rows: Rows, limit_bytes: int = _BATCH_BYTES) -> Iterator[pa.RecordBatch]:
    """No batch is empty, or on average much larger than the limit."""
    for batch in rows.batches():
        step = max(len(batch) // (batch.nbytes // limit_bytes + 1), 1)
        for start in range(0, len(batch), step):
            yield batch.slice(start, step)


class Loader:
    """If it `matches`, a row replaces the one with its key."""

    def __init__(self, ledger: Ledger, rows: RowWriter, matches: bool) -> None:
        self._ledger, self._rows, self._matches = ledger, rows, matches
        self._table, self._target = rows.table, rows.target
        self._has_met_keys = False
        self._staged_batches = 0

    def load(self, rows: Rows, staged_as: int | None) -> int:
        """With a split's number, the rows wait in the ledger for `replay`."""
        count = 0
        for batch in bounded(rows):
            given = {column.name: batch.column(place) for place, column in enumerate(self._table.carried)}
            fitted = fitted_rows(given, self._table, self._target, given)
            if ROW_KIND in batch.schema.names:
                fitted[ROW_KIND] = batch[ROW_KIND]
            if staged_as is None:
                self._write(fitted)
            else:
                self._stage(fitted, staged_as)
            count += len(batch)
        return count

    def replay(self) -> None:
        """Splits commit in any order. Here their rows reach the table in the order of their numbers."""
        connection, staged = self._ledger.connection, f"FROM {self._ledger.part('staged')}"
        staged += f" WHERE {self._ledger.key(self._table.id)}"
        for split, number in connection.rows(f"SELECT DISTINCT split, batch {staged} ORDER BY 1, 2"):
            pieces = connection.rows(f"SELECT data {staged} AND split = {split} AND batch = {number} ORDER BY piece")
            batch = pa.ipc.open_stream(b"".join(piece for (piece,) in pieces)).read_next_batch()
            self._write(dict(zip(batch.schema.names, batch.columns, strict=True)))
        connection.run(f"DELETE {staged}")

    def _stage(self, rows: dict[str, Text], split: int) -> None:
        if ROW_KIND not in rows:
            self._rows.check_nulls(rows)
        batch, stream = pa.RecordBatch.from_arrays(list(rows.values()), list(rows)), pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, batch.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as packing:
            packing.write_batch(batch)
        data, owner = stream.getvalue().to_pybytes(), (self._ledger.writer.pipeline, self._table.id, split)
        self._staged_batches += 1
        for start in range(0, len(data), _PIECE_BYTES):
            values = sql.literals((*owner, self._staged_batches, start, data[start : start + _PIECE_BYTES]))
            self._ledger.connection.run(f"INSERT INTO {self._ledger.part('staged')} VALUES ({values})")

    def _write(self, rows: dict[str, Text]) -> None:
        removes = np.zeros(count_of(rows), bool)
        if (kinds := rows.pop(ROW_KIND, None)) is not None:
            removes = np.isin(numbers(kinds), (RowKind.UPDATE_BEFORE, RowKind.DELETE))
        with self._rows.allowing_blank_enums(rows):
            if self._matches and not self._target.has_index_on(self._table.key):
                self._replace_by_key(rows, removes)
            elif not removes.any():
                self._add(rows)
            elif self._table.key:
                TableApplier(self._rows, INEXACT).apply_fitted(_changes(rows, removes))
            else:
                self._apply_keyless(rows, removes)

    def _add(self, rows: Columns) -> None:
        """A plain insert costs less than one that may update, so it is tried until a key comes again."""
        if self._matches and not self._has_met_keys:
            try:
                self._rows.connection.run("SAVEPOINT new_rows")
                self._rows.insert(rows)
                return
            except RejectedValue as error:
                self._rows.connection.run("ROLLBACK TO new_rows")
                self._has_met_keys = isinstance(error, ConstraintViolation)
        self._rows.write_or_blame(rows, self._rows.upsert if self._matches else self._rows.insert)

    def _replace_by_key(self, rows: Columns, removes: Mask) -> None:
        keys = {name: rows[name] for name in self._table.key}
        self._rows.check_nulls(keys)
        last = fold_keyed(_changes(rows, removes), self._table.key, exact=False).updated.columns
        self._rows.delete(keys)
        self._rows.write_or_blame(last, self._rows.insert)

    def _apply_keyless(self, rows: Columns, removes: Mask) -> None:
        """A delete removes one equal row, if there is one by then."""
        codes = row_codes(list(rows.values()))
        order = np.argsort(codes, kind="stable")
        signs = np.where(removes, -1, 1)[order]
        firsts = np.flatnonzero(np.diff(codes[order], prepend=-1))
        running = np.cumsum(signs)
        lowest = np.minimum.reduceat(running, firsts) - (running - signs)[firsts]
        removed = np.maximum(-lowest, 0)
        added, examples = np.add.reduceat(signs, firsts) + removed, order[firsts]
        gone = {name: take(values, examples[removed > 0]) for name, values in rows.items()}
        new = {name: take(values, np.repeat(examples, added)) for name, values in rows.items()}
        keyless.replace(self._rows, gone, removed[removed > 0], new)


def _changes(rows: Columns, removes: Mask) -> ChangeBatch:
    ops, zeros = np.where(removes, Op.DELETE, Op.INSERT).astype(np.uint8), np.zeros(len(removes), np.int64)
    return ChangeBatch(ops, zeros, zeros, zeros, zeros, dict(rows), dict(rows), {})
