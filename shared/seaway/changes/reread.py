"""Completes moved rows while a log is replayed over a copy that several snapshots made.

The target's row under the old key may then be a different, later one, so a left-out value cannot be taken from it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Indices, arrow_mask
from seaway.changes.batch import ChangeBatch, Op


def moved_partial_rows(changes: ChangeBatch, key: tuple[str, ...]) -> Indices:
    return np.flatnonzero(changes.partial() & changes.key_changes(key))


def completed(changes: ChangeBatch, rows: Indices, current: Sequence[tuple[str | None, ...] | None]) -> ChangeBatch:
    """A row that is gone by now becomes a delete; the change that took it away follows in the log."""
    ops = changes.ops.copy()
    ops[rows[[found is None for found in current]]] = Op.DELETE
    chosen = np.zeros(len(changes), bool)
    chosen[rows] = True
    after, unchanged = dict(changes.after), {}
    for index, name in enumerate(changes.after):
        if (mask := changes.unchanged.get(name)) is not None:
            values = [found and found[index] for found, missing in zip(current, mask[rows], strict=True) if missing]
            after[name] = pc.replace_with_mask(after[name], arrow_mask(mask & chosen), pa.array(values, pa.string()))
            if (mask & ~chosen).any():
                unchanged[name] = mask & ~chosen
    return replace(changes, ops=ops, after=after, unchanged=unchanged)
