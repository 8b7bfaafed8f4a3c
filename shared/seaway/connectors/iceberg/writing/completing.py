"""Gives updates the large values that the log left out: from an earlier change of the row, or from the table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from seaway.changes import history
from seaway.changes.arrays import take
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.iceberg.contents import Contents
from seaway.connectors.iceberg.writing.finding import Sought, look_up
from seaway.connectors.iceberg.writing.target import Target
from seaway.errors import TableFault


def completed(
    changes: ChangeBatch, count: int, target: Target, places: Sequence[Contents], may_miss_rows: bool
) -> ChangeBatch:
    """Returns the last `count` changes. A row is looked for in each of `places` in turn."""
    total, key, fields = len(changes), target.given.key, target.fields
    origins = history.origins(changes, key)
    firsts = np.unique(np.concatenate([found[found >= total] - total for found in origins.values()]))
    sought = Sought([fields[n] for n in key], {fields[n].name: take(changes.before[n], firsts) for n in key})
    stored = {name: [changes.after[name]] for name in origins}
    where = np.full(len(firsts), -1)  # By code, the row's place in `stored`.
    for contents in places if len(firsts) else ():
        for codes, rows in look_up(contents, sought, [fields[name] for name in origins]):
            start = sum(map(len, next(iter(stored.values()))))
            where[codes] = np.where(where[codes] < 0, start + np.arange(len(codes)), where[codes])
            for parts, values in zip(stored.values(), rows.columns, strict=True):
                parts.append(values.combine_chunks())
    sources = np.concatenate([np.arange(total), np.full(total, -1)])
    sources[total + firsts] = where[sought.codes]
    after, missed = dict(changes.after), np.zeros(total, bool)
    for name, found in origins.items():
        after[name] = take(pa.concat_arrays(stored[name]), sources[found], sources[found] >= 0)
        missed |= sources[found] < 0
    if missed.any() and not may_miss_rows:
        raise TableFault(
            f"An update left out {next(iter(origins))} of a row that {target.label} does not have.",
            "Run `seaway resync` on the table.",
        )
    # The target is ahead of the log then, and the change that took the row away is yet to come.
    ops = np.where(missed, Op.DELETE, changes.ops).astype(np.uint8)
    return replace(changes, ops=ops, after=after, unchanged={}).rows(np.arange(total - count, total))
