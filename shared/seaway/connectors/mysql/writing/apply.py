"""Applies one table's changes inside an open transaction: as sets where it can, else in source order."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from seaway.changes.arrays import Mask, Text, arrow_mask, text_bytes
from seaway.changes.batch import ChangeBatch, Op
from seaway.changes.fold import can_fold, fold_keyed, fold_keyless
from seaway.connectors.mysql import sql
from seaway.connectors.mysql.writing import keyless
from seaway.connectors.mysql.writing.fitting import fitted_rows
from seaway.connectors.mysql.writing.refusals import refusal
from seaway.connectors.mysql.writing.row_writer import STATEMENT_BYTES, RowWriter, sliced
from seaway.connectors.mysql.writing.text_format import each_row, listed, literal, stretches
from seaway.errors import BadValue, TableFault
from seaway.model.progress import Phase, TableState
from seaway.model.tables import TableSchema
from seaway.rows.text_form import constant
from seaway.values.columns import picked

INEXACT = TableState(generation=0, exact=False)  # For rows that may or may not be there.
_STATEMENTS_AT_ONCE = 500


class TableApplier:
    def __init__(self, rows: RowWriter, state: TableState) -> None:
        self._rows, self._state = rows, state
        self._connection, self._table, self._target = rows.connection, rows.table, rows.target

    def apply(self, given: TableSchema, changes: ChangeBatch) -> None:
        """`given` is the table as the changes name its columns."""
        if len(truncates := np.flatnonzero(changes.ops == Op.TRUNCATE)):
            self._connection.run(f"DELETE FROM {self._target.name.quoted}")  # TRUNCATE would commit.
            changes = changes.rows(np.arange(truncates[-1] + 1, len(changes)))
        if len(changes):
            self.apply_fitted(self._fitted(given, changes))

    def apply_fitted(self, changes: ChangeBatch) -> None:
        with self._rows.allowing_blank_enums(changes.after):
            if not self._table.key:
                removed, copies, added = fold_keyless(changes)
                if keyless.replace(self._rows, removed.columns, copies, added.columns) and self._state.exact:
                    raise self._missing_row()
                return
            if can_fold(changes, self._table.key):
                try:
                    self._connection.run("SAVEPOINT sets")
                    self._apply_sets(changes)
                    return
                except BadValue:
                    self._connection.run("ROLLBACK TO sets")
            self._apply_in_order(changes)

    def _fitted(self, given: TableSchema, changes: ChangeBatch) -> ChangeBatch:
        names = {old.name: new.name for old, new in zip(given.carried, self._table.carried, strict=True)}

        def fitted(image: Mapping[str, Any], only: tuple[str, ...] = ()) -> dict[str, Text]:
            rows = {new: image[old] for old, new in names.items() if old in image and (not only or new in only)}
            return fitted_rows(rows, self._table, self._target, rows)

        unchanged = {names[name]: mask for name, mask in changes.unchanged.items() if name in names}
        before = fitted(changes.before, self._table.key)
        return replace(changes, before=before, after=fitted(changes.after), unchanged=unchanged)

    def _apply_sets(self, changes: ChangeBatch) -> None:
        """Deletes go first: under its collation, a key that goes may equal one that comes."""
        folded = fold_keyed(changes, self._table.key, self._state.exact)
        if len(folded.deleted):
            self._rows.delete(folded.deleted.columns)
        updated, partial = folded.updated.columns, np.zeros(len(folded.updated), bool)
        for mask in folded.updated.unchanged.values():
            partial |= mask
        if partial.any():
            rows = _chosen(updated, partial)
            unchanged = {name: mask[partial] for name, mask in folded.updated.unchanged.items()}
            self._run_each(rows, [self._updates(rows, rows, unchanged)], [np.ones(partial.sum(), bool)], needed=0)
            updated = _chosen(updated, ~partial)
        if not partial.all():
            self._rows.upsert(updated)
        if len(folded.inserted):
            self._rows.insert(folded.inserted.columns)

    def _apply_in_order(self, changes: ChangeBatch) -> None:
        """An update of a missing row inserts it, if it has every value."""
        rows, key, after = self._rows, self._table.key, changes.after
        deletes, moves, partial = changes.ops == Op.DELETE, changes.key_changes(key), changes.partial()
        whole = ~deletes & ~partial
        rows.check_nulls(_chosen(after, whole))
        old = {name: pc.coalesce(changes.before[name], after[name]) for name in key}
        new = {name: pc.coalesce(after[name], old[name]) for name in key}
        delete = f"DELETE FROM {self._target.name.quoted} WHERE "
        steps = [
            each_row(delete, *rows.same_key(old), ";"),
            each_row(delete, *rows.same_key(new), " AND NOT ", *rows.same_key(old), ";"),
            self._updates(old, after, changes.unchanged),
            each_row(rows.insert_head(), *rows.values(after), rows.upsert_tail() + ";"),
        ]
        taken = [deletes, moves & (not self._state.exact), partial | moves, whole]
        self._run_each(after | new, steps, taken, needed=2, unless=whole)

    def _updates(self, old: Mapping[str, Text], new: Mapping[str, Text], unchanged: Mapping[str, Mask]) -> Text:
        """A column that keeps its value is assigned too, which stops ON UPDATE CURRENT_TIMESTAMP."""
        assignments = []
        for name, values in new.items():
            value = literal(values, self._target.columns[name])
            if name in unchanged:
                value = [pc.if_else(arrow_mask(unchanged[name]), constant(sql.name(name)), each_row(*value))]
            assignments.append([f"{sql.name(name)}=", *value])
        head = f"UPDATE {self._target.name.quoted} SET "
        return each_row(head, *listed(assignments), " WHERE ", *self._rows.same_key(old), ";")

    def _run_each(
        self, rows: Mapping[str, Text], steps: list[Text], taken: list[Mask], needed: int, unless: Mask | None = None
    ) -> None:
        """Runs, row by row, the steps that each has `taken`. The `needed` step must find its row."""
        chosen = (pc.if_else(arrow_mask(mask), step, constant("")) for step, mask in zip(steps, taken, strict=True))
        scripts, counts = each_row(*chosen), np.sum(taken, axis=0)
        firsts = np.cumsum(counts) - counts
        must_find = taken[needed] if unless is None else taken[needed] & ~unless
        places = firsts + np.sum(taken[:needed], axis=0, dtype=np.int64)

        def run(start: int, end: int) -> None:
            matched = np.array(self._rows.run(text_bytes(scripts.slice(start, end - start))))
            updates = start + np.flatnonzero(must_find[start:end])
            missed = updates[matched[places[updates] - firsts[start]] == 0]
            if len(missed) and self._state.exact:
                raise self._missing_row()
            if len(missed) and self._state.phase is Phase.LIVE:
                reason = "it lacks that row, and the change has only some of its values"
                raise refusal(self._table, self._target, sliced(rows, missed[0], missed[0] + 1), 0, "", reason)

        for start, end in stretches(scripts, STATEMENT_BYTES // 2, _STATEMENTS_AT_ONCE):
            self._rows.in_halves(rows, run, start, end)

    def _missing_row(self) -> TableFault:
        return TableFault(
            f"The target table {self._target.name} lacks a row that the source has changed.",
            "Let only Seaway write to it, and run `seaway resync` on the job.",
        )


def _chosen(rows: Mapping[str, Text], mask: Mask) -> dict[str, Text]:
    return {name: picked(values, mask) for name, values in rows.items()}
