"""Rows with kinds as changes: the reverse of `changelog`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import take
from seaway.changes.batch import ChangeBatch, Op
from seaway.rows.kinds import ROW_KIND, RowKind


def changes_of(batch: pa.RecordBatch, names: Sequence[str]) -> ChangeBatch:
    """An old row with no new one right after it is a delete, and a new row with no old one an insert."""
    if ROW_KIND in batch.schema.names:
        kinds = batch[ROW_KIND].to_numpy()
        is_old = (kinds == RowKind.UPDATE_BEFORE) | (kinds == RowKind.DELETE)
        paired = np.zeros(len(kinds), bool)  # Set on the new row.
        paired[1:] = (kinds[:-1] == RowKind.UPDATE_BEFORE) & (kinds[1:] == RowKind.UPDATE_AFTER)
        rows = np.flatnonzero(~np.roll(paired, -1))
        ops = np.where(paired, Op.UPDATE, np.where(is_old, Op.DELETE, Op.INSERT))[rows].astype(np.uint8)
        before = {name: take(batch[name], rows - paired[rows], ops != Op.INSERT) for name in names}
        after = {name: take(batch[name], rows, ops != Op.DELETE) for name in names}
    else:
        ops = np.full(batch.num_rows, Op.INSERT, np.uint8)
        before = {name: pa.nulls(batch.num_rows, batch[name].type) for name in names}
        after = {name: batch[name] for name in names}
    zeros = np.zeros(len(ops), np.int64)
    return ChangeBatch(ops, zeros, zeros, zeros, zeros, before, after, {})
