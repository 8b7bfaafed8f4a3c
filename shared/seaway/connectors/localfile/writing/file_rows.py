"""A table's rows or changes as the columns of its files."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, Text, arrow_mask, arrow_numbers, take, text_between
from seaway.changes.batch import ChangeBatch, Op
from seaway.changes.changelog import as_changelog
from seaway.connectors.localfile.writing import layout as names
from seaway.connectors.localfile.writing.layout import Layout
from seaway.formats.texts import either, texts_from
from seaway.model.progress import Cursor
from seaway.rows.arrow_types import arrow_type
from seaway.rows.text_form import as_text
from seaway.rows.typed import typed

_SNAPSHOT = len(Op)
_OPERATIONS = [*(op.name.lower() for op in Op), "snapshot"]
_HEX_DIGITS = np.frombuffer(b"0123456789ABCDEF", np.uint8)
_LSN = re.compile(r"([0-9A-Fa-f]+)/([0-9A-Fa-f]+)")

Columns = dict[str, Any]


class FileRows:
    """The result has the files' columns and those of the partitions, each always with the same Arrow type."""

    def __init__(self, layout: Layout, generation: int) -> None:
        self._layout, self._table, self._generation = layout, layout.table, generation
        self._columns = {c.name: c for c in (*layout.columns, *map(layout.table.column, layout.partition_keys))}
        table = layout.table
        self._old = [c for c in table.carried if c.name in table.key or (table.full_images and c.name in self._columns)]

    def copied(self, batch: pa.RecordBatch, start: Cursor | None) -> Columns:
        values = dict(zip(batch.schema.names, batch.columns, strict=True))
        if not self._layout.has_changes:
            return self._typed(values, batch.num_rows)
        return self.changed(_alike(values, batch.num_rows, _SNAPSHOT, *_place_of_copy(start)))

    def nothing(self) -> Columns:
        return self.changed(_alike({}, 0, _SNAPSHOT)) if self._layout.has_changes else self._typed({}, 0)

    def truncation(self) -> Columns:
        return self.changed(_alike({}, 1, Op.TRUNCATE))

    def changed(self, changes: ChangeBatch) -> Columns:
        if not self._layout.has_changes:
            return self.copied(as_changelog(changes, self._table), None)
        deletes, count = changes.ops == Op.DELETE, len(changes)
        values = self._typed(changes.after, count)
        if deletes.any():
            values = {
                name: either(deletes, old, values[name]) for name, old in self._typed(changes.before, count).items()
            }
        before = self._typed(changes.before, count, self._old or self._table.carried)
        has_before = deletes | (changes.ops == Op.UPDATE)
        times = arrow_numbers(changes.commit_times_us, changes.commit_times_us != 0)
        return values | {
            names.OPERATION: take(texts_from(_OPERATIONS), changes.ops.astype(np.int64)),
            names.POSITION: _positions(changes.commits, changes.ordinals),
            names.COMMIT_TIME: times.view(pa.timestamp("us", "UTC")),
            names.GENERATION: arrow_numbers(np.full(count, self._generation)),
            names.BEFORE: pa.StructArray.from_arrays(list(before.values()), list(before), mask=arrow_mask(~has_before)),
            names.UNCHANGED: _unchanged_names(changes),
        }

    def _typed(self, values: Mapping[str, Any], count: int, columns: Any = None) -> Columns:
        found = {}
        for column in columns or self._columns.values():
            is_text = column.unbounded or self._layout.options.values_as_text
            wanted, given = pa.string() if is_text else arrow_type(column.data_type), values.get(column.name)
            if given is None or given.null_count == count:
                found[column.name] = pa.nulls(count, wanted)
            else:
                found[column.name] = (as_text(given) if is_text else typed(given, column, self._table)).cast(wanted)
        return found


def _place_of_copy(start: Cursor | None) -> tuple[int, int]:
    """A commit and an ordinal between the generation's truncate and its first change. Other logs count from 1."""
    lsn = start and _LSN.fullmatch(start.position)
    return (int(lsn[1], 16) << 32 | int(lsn[2], 16), 0) if lsn else (0, 1)


def _alike(values: Columns, count: int, op: int, commit: int = 0, ordinal: int = 0) -> ChangeBatch:
    zeros = np.zeros(count, np.int64)
    return ChangeBatch(np.full(count, op, np.uint8), zeros + commit, zeros + ordinal, zeros, zeros, {}, values, {})


def _positions(commits: Indices, ordinals: Indices) -> Text:
    """`<commit position>-<ordinal>` in fixed-width hexadecimal, so that text order is log order."""
    shifts = np.arange(60, -4, -4)
    digits = [_HEX_DIGITS[commits[:, None] >> shifts & 15], _HEX_DIGITS[ordinals[:, None] >> shifts[6:] & 15]]
    rows = np.hstack([digits[0], np.full((len(commits), 1), ord("-"), np.uint8), digits[1]])
    return text_between(rows.tobytes(), np.arange(len(commits) + 1) * rows.shape[1])


def _unchanged_names(changes: ChangeBatch) -> Any:
    masks = np.column_stack([np.zeros((len(changes), 0), bool), *changes.unchanged.values()])
    offsets = arrow_numbers(np.concatenate([[0], np.cumsum(masks.sum(axis=1))])).cast(pa.int32())
    return pa.ListArray.from_arrays(offsets, take(texts_from(list(changes.unchanged)), np.nonzero(masks)[1]))
