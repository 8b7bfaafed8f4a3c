"""Changes as rows with kinds, where an update is a row before it and a row after it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from seaway.changes.arrays import Indices, take
from seaway.changes.batch import ChangeBatch, Op
from seaway.errors import TableFault
from seaway.model.tables import TableSchema
from seaway.rows.kinds import ROW_KIND, RowKind


@dataclass(frozen=True)
class KindedRows:
    columns: dict[str, Any]
    kinds: npt.NDArray[np.uint8]
    origins: Indices  # The change, or the source's row, that each comes from.


def kinded_rows(changes: ChangeBatch, names: tuple[str, ...]) -> KindedRows:
    """Leaves out truncates. What the log does not have of a row is null."""
    ops, count = changes.ops, len(changes)
    old, new = np.flatnonzero((ops == Op.UPDATE) | (ops == Op.DELETE)), np.flatnonzero(ops <= Op.UPDATE)
    order = np.argsort(np.concatenate([2 * old, 2 * new + 1]), kind="stable")
    origins, is_new = np.concatenate([old, new])[order], order >= len(old)
    updates = np.where(is_new, RowKind.UPDATE_AFTER, RowKind.UPDATE_BEFORE)
    kinds = np.where(ops[origins] == Op.UPDATE, updates, np.where(is_new, RowKind.INSERT, RowKind.DELETE))
    columns = {}
    for name in names:
        after = changes.after[name]
        both = pa.concat_arrays([changes.before.get(name, pa.nulls(count, after.type)), after])
        columns[name] = take(both, origins + count * is_new)
    return KindedRows(columns, kinds.astype(np.uint8), origins)


def as_changelog(changes: ChangeBatch, table: TableSchema) -> pa.RecordBatch:
    """For a sink that knows only row kinds."""
    if (changes.ops == Op.TRUNCATE).any():
        raise TableFault(
            f"{table.full_name} was truncated, which this sink cannot be told.",
            "Empty the target, and run `seaway resync` on the job.",
        )
    rows = kinded_rows(changes, tuple(column.name for column in table.carried))
    return record_batch(rows, table.changelog)


def record_batch(rows: KindedRows, with_kinds: bool) -> pa.RecordBatch:
    columns = dict(rows.columns)
    if with_kinds:
        kinds: list[Any] = [None, pa.py_buffer(np.ascontiguousarray(rows.kinds).data)]
        columns[ROW_KIND] = pa.Array.from_buffers(pa.uint8(), len(rows.kinds), kinds)
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
