"""Reduces many changes to their net effect, so that a sink can apply them as sets."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, Mask, Text, distinct_codes, take
from seaway.changes.batch import ChangeBatch, Op
from seaway.rows.text_form import as_text


@dataclass(frozen=True)
class RowSet:
    columns: dict[str, Text]
    unchanged: dict[str, Mask]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))


@dataclass(frozen=True)
class Folded:
    """No key is in two sets, so they can be applied in any order."""

    deleted: RowSet  # Keys only.
    updated: RowSet  # Rows that the target has, or may have.
    inserted: RowSet  # Rows that the target does not have.


def can_fold(changes: ChangeBatch, key: tuple[str, ...]) -> bool:
    """A row that moves to a new key and leaves a value out needs the target's old row, and so source order."""
    return not (changes.unchanged and (changes.key_changes(key) & changes.partial()).any())


def fold_keyed(changes: ChangeBatch, key: tuple[str, ...], exact: bool) -> Folded:
    """`exact` says that the target is known to be as the source was before these changes."""
    if exact and (changes.ops == Op.INSERT).all():
        return Folded(deleted=_no_rows(changes, key), updated=_no_rows(changes, changes.after), inserted=_all(changes))
    count, moved = len(changes), changes.key_changes(key)
    if count == 1 and changes.ops[0] == Op.UPDATE and not moved[0]:  # Usual among many quiet tables.
        return Folded(deleted=_no_rows(changes, key), updated=_all(changes), inserted=_no_rows(changes, changes.after))
    # Each change becomes up to two events: its old key ends, then its new key is written.
    ends = np.flatnonzero((changes.ops == Op.DELETE) | moved)
    writes = np.flatnonzero(changes.ops != Op.DELETE)
    order = np.argsort(np.concatenate([2 * ends, 2 * writes + 1]), kind="stable")
    row = np.concatenate([ends, writes])[order]
    is_write = order >= len(ends)
    keys = {n: take(pa.concat_arrays([changes.before[n], changes.after[n]]), row + count * is_write) for n in key}
    codes = row_codes(list(keys.values()))
    events = np.arange(len(codes))
    first, last = np.full(codes.max() + 1, len(codes)), _last_per_code(codes, events)
    np.minimum.at(first, codes, events)

    created = is_write & ((changes.ops == Op.INSERT) | moved)[row]
    is_new = created[first] & exact

    def written(chosen: Indices) -> RowSet:
        columns, unchanged = {}, {}
        for name, values in changes.after.items():
            event = last[chosen]
            if name in changes.unchanged:
                event = _last_per_code(codes, np.where(is_write & ~changes.unchanged[name][row], events, -1))[chosen]
                if (event < 0).any():
                    unchanged[name] = event < 0
            columns[name] = take(values, row[event], event >= 0)
        return RowSet(columns, unchanged)

    gone = last[~is_write[last] & ~is_new]
    return Folded(
        deleted=RowSet({name: take(values, gone) for name, values in keys.items()}, {}),
        updated=written(np.flatnonzero(is_write[last] & ~is_new)),
        inserted=written(np.flatnonzero(is_write[last] & is_new)),
    )


def fold_keyless(changes: ChangeBatch) -> tuple[RowSet, Indices, RowSet]:
    """Returns distinct rows to remove, how many copies of each, and the rows to add."""
    removes, adds = np.flatnonzero(changes.ops != Op.INSERT), np.flatnonzero(changes.ops != Op.DELETE)
    if len(removes) == 0:
        return _no_rows(changes, changes.after), removes, RowSet(changes.after, {})
    images = {n: pa.concat_arrays([take(changes.before[n], removes), take(v, adds)]) for n, v in changes.after.items()}
    codes = row_codes(list(images.values()))
    net = np.zeros(codes.max() + 1, np.int64)
    np.add.at(net, codes, np.repeat([-1, 1], [len(removes), len(adds)]))
    example = _last_per_code(codes, np.arange(len(codes)))

    def rows(chosen: Indices) -> RowSet:
        return RowSet({name: take(values, chosen) for name, values in images.items()}, {})

    return rows(example[net < 0]), -net[net < 0], rows(np.repeat(example, np.maximum(net, 0)))


def row_codes(columns: list[Text]) -> Indices:
    columns = [as_text(column) if pa.types.is_nested(column.type) else column for column in columns]
    codes = distinct_codes(columns[0])
    for column in columns[1:]:
        codes = np.unique(codes * len(codes) + distinct_codes(column), return_inverse=True)[1]
    return codes


def _all(changes: ChangeBatch) -> RowSet:
    return RowSet(changes.after, {name: mask for name, mask in changes.unchanged.items() if mask.any()})


def _no_rows(changes: ChangeBatch, names: Iterable[str]) -> RowSet:
    return RowSet({name: changes.after[name].slice(0, 0) for name in names}, {})


def _last_per_code(codes: Indices, events: Indices) -> Indices:
    last = np.full(codes.max() + 1, -1)
    np.maximum.at(last, codes, events)
    return last
