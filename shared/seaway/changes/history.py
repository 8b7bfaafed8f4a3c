"""Follows each row through a run of changes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices
from seaway.changes.batch import ChangeBatch, Op
from seaway.changes.fold import row_codes


def stacked(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {name: pa.concat_arrays([part[name] for part in parts]) for name in parts[0]}


def joined(parts: Sequence[ChangeBatch]) -> ChangeBatch:
    """Without their places in the log."""
    ops = np.concatenate([part.ops for part in parts])
    unchanged = {
        name: np.concatenate([part.unchanged.get(name, np.zeros(len(part), bool)) for part in parts])
        for name in {name for part in parts for name in part.unchanged}
    }
    zeros, columns = (
        np.zeros(len(ops), np.int64),
        (stacked([p.before for p in parts]), stacked([p.after for p in parts])),
    )
    return ChangeBatch(ops, zeros, zeros, zeros, zeros, *columns, unchanged)


def after_truncates(changes: ChangeBatch) -> tuple[bool, ChangeBatch]:
    """Whether there is one, and what follows the last."""
    truncates = np.flatnonzero(changes.ops == Op.TRUNCATE)
    return bool(len(truncates)), changes.rows(np.arange(truncates[-1] + 1, len(changes))) if len(truncates) else changes


def origins(changes: ChangeBatch, key: Sequence[str]) -> dict[str, Indices]:
    """For each column that is left out somewhere: the change that has each one's value.

    `len(changes) + n` stands for the row that change n found in the table.
    """
    codes = row_codes([pa.concat_arrays([changes.before[name], changes.after[name]]) for name in key]).tolist()
    count, last, earlier, found = len(changes), dict[int, int](), [], {}
    for row, op in enumerate(changes.ops.tolist()):
        earlier.append(-1 if op == Op.INSERT else last.pop(codes[row], -1))
        if op != Op.DELETE:
            last[codes[count + row]] = row
    for name, left_out in changes.unchanged.items():
        rows = list(range(count))
        for row in np.flatnonzero(left_out).tolist():
            rows[row] = rows[earlier[row]] if earlier[row] >= 0 else count + row
        found[name] = np.array(rows)
    return found
