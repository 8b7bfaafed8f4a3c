"""Reads pgoutput messages into change batches: one column of all rows at a time, by offsets into one buffer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.cache.frames import raw_payload
from seaway.changes.arrays import Indices, Mask, Text, arrow_mask, few_texts, take, text_between
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.postgres.wal import packer
from seaway.errors import TableFault
from seaway.model.frames import Frame
from seaway.model.tables import TableSchema

_NEW_ROW, _TEXT, _NULL, _UNCHANGED = b"Ntnu"
_OPS = np.zeros(256, np.uint8)
_OPS[[packer.INSERT, packer.UPDATE, packer.DELETE, packer.TRUNCATE]] = list(Op)
_FEW_ROWS = 16
_PADDING = bytes(8)  # Lets a length be read at any column, before knowing whether it has one.


@dataclass(frozen=True)
class _Tuples:
    values: dict[str, Text]
    unchanged: dict[str, Mask]
    ends: Indices


class Messages:
    """The messages of several frames, back to back."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        bodies, starts, heads, first_ordinals, size, count = [], [], [], [], 0, 0
        for frame in frames:
            payload = raw_payload(frame)
            in_frame, first_ordinal = packer.HEADER.unpack_from(payload)
            ends = np.frombuffer(payload, "<u4", in_frame, packer.HEADER.size).astype(np.int64)
            bodies.append(memoryview(payload)[packer.HEADER.size + 4 * in_frame :])
            starts.append(size + np.concatenate([[0], ends[:-1]]))
            heads.append(count)
            first_ordinals.append(first_ordinal)
            size, count = size + int(ends[-1]), count + in_frame
        self._data = b"".join([*bodies, _PADDING])
        self._bytes = np.frombuffer(self._data, np.uint8)
        # Views that hold, at every byte offset, the big-endian number that starts there.
        self._u32 = np.ndarray(size + 1, ">u4", self._data, strides=(1,))
        self._i64 = np.ndarray(size + 1, ">i8", self._data, strides=(1,))
        self._starts = np.concatenate([*starts, [size]])  # And the end of the last.
        self._kinds = self._bytes[self._starts[:-1]]
        self._begins = np.maximum.accumulate(np.where(self._kinds == packer.BEGIN, np.arange(count), 0))
        self._ordinal_base = np.zeros(count, np.int64)
        self._ordinal_base[heads] = first_ordinals
        self._counted = np.cumsum(self._kinds != packer.PARTITIONS)
        self._is_row = (self._kinds == packer.INSERT) | (self._kinds == packer.UPDATE) | (self._kinds == packer.DELETE)
        names_table = self._is_row | (self._kinds == packer.DESCRIPTION)
        self._tables = np.where(names_table, self._u32[self._starts[:-1] + 1], 0)

    def of_table(self, oid: int) -> Indices:
        chosen = self._tables == oid
        for index in np.flatnonzero(self._kinds == packer.TRUNCATE):
            chosen[index] = oid.to_bytes(4) in packer.truncated_tables(self._data, int(self._starts[index]))
        return np.flatnonzero(chosen)

    def transactions(self, rows: Indices) -> Indices:
        return np.asarray(self._u32[self._starts[self._begins[rows]] + 17], np.int64)

    def places(self, rows: Indices) -> tuple[Indices, Indices]:
        """Commits and ordinals."""
        begins = self._begins[rows]
        commits = self._i64[self._starts[begins] + 1].astype(np.int64)
        return commits, self._counted[rows] - self._counted[begins] + self._ordinal_base[begins]

    def are_rows(self, rows: Indices) -> Mask:
        return np.asarray(self._is_row[rows], bool)

    def descriptions(self, rows: Indices) -> Iterator[tuple[int, bytes]]:
        """Each with its place among these messages."""
        for place in np.flatnonzero(self._kinds[rows] == packer.DESCRIPTION).tolist():
            yield place, self._data[self._starts[rows[place]] + 5 : self._starts[rows[place] + 1]]

    def partitions(self, rows: Indices) -> Iterator[tuple[int, int]]:
        """Each with the place of its first row among these messages."""
        for place in np.flatnonzero(self._kinds[rows - 1] == packer.PARTITIONS).tolist():
            yield place, int(self._u32[self._starts[rows[place] - 1] + 5])

    def without_descriptions(self, rows: Indices) -> Indices:
        changes: Indices = rows[self._kinds[rows] != packer.DESCRIPTION]
        return changes

    def decode(self, rows: Indices, table: TableSchema, columns: list[str]) -> ChangeBatch:
        ops, marker = _OPS[self._kinds[rows]], self._starts[rows] + 5
        carried = [column.name for column in table.carried]
        identity = carried if table.full_images else list(table.key)
        has_old = (self._bytes[marker] != _NEW_ROW) & (ops != Op.TRUNCATE)
        old = self._tuples(marker, has_old, columns, identity)
        marker[has_old] = old.ends
        new = self._tuples(marker, ops <= Op.UPDATE, columns, carried)

        before, after, unchanged = dict(old.values), dict(new.values), dict(new.unchanged)
        same_key = (ops == Op.UPDATE) & ~has_old
        if old.unchanged or any((unchanged[name] & same_key).any() for name in identity if name in unchanged):
            raise TableFault(f"The log left out a key value of {table.full_name}.", "Update the source server.")
        for name in identity:
            if name in unchanged:  # The old row has what the new one left out.
                after[name] = pc.if_else(arrow_mask(unchanged.pop(name)), before[name], after[name])
            if same_key.any():
                before[name] = pc.if_else(arrow_mask(same_key), after[name], before[name])

        begins, (commits, ordinals) = self._begins[rows], self.places(rows)
        return ChangeBatch(
            ops=ops,
            commits=commits,
            ordinals=ordinals,
            transactions=self.transactions(rows),
            commit_times_us=self._i64[self._starts[begins] + 9].astype(np.int64) + packer.POSTGRES_EPOCH_US,
            before=before,
            after=after,
            unchanged=unchanged,
        )

    def _tuples(self, markers: Indices, present: Mask, columns: list[str], wanted: list[str]) -> _Tuples:
        """Reads the tuple after each present marker. Other rows come out as nulls."""
        at = markers[present] + 3
        if not len(at):
            return _Tuples(dict.fromkeys(wanted, pa.nulls(len(present), pa.string())), {}, at)
        if len(present) <= _FEW_ROWS:
            return self._few_tuples(at.tolist(), present, columns, wanted)
        values, unchanged = {}, {}
        # Even values of `pieces` below are the gaps between fields, odd ones the fields.
        fields = 2 * np.cumsum(present) - 1
        offsets = np.zeros(2 * len(at) + 1, np.int64)
        for name in columns:
            kinds = self._bytes[at]
            is_text = kinds == _TEXT
            start = at + np.where(is_text, 5, 1)
            at = start + np.where(is_text, self._u32[at + 1], 0)
            is_unchanged = kinds == _UNCHANGED
            if not (is_text | is_unchanged | (kinds == _NULL)).all():
                raise _unknown_form(name)
            if name in wanted:
                offsets[1::2], offsets[2::2] = start, at
                values[name] = take(text_between(self._data, offsets), fields, _spread(is_text, present))
                if is_unchanged.any():
                    unchanged[name] = _spread(is_unchanged, present)
        return _Tuples(values, unchanged, at)

    def _few_tuples(self, at: list[int], present: Mask, columns: list[str], wanted: list[str]) -> _Tuples:
        """The same by a loop. With many quiet tables, numpy's cost for each call would be most of a step."""
        data, rows = self._data, np.flatnonzero(present).tolist()
        values: dict[str, Text] = {}
        unchanged: dict[str, Mask] = {}
        for name in columns:
            cells: list[bytes | None] = [None] * len(present)
            for place, row in enumerate(rows):
                kind, start = data[at[place]], at[place] + 5
                if kind == _TEXT:
                    at[place] = start + int.from_bytes(data[start - 4 : start])
                    cells[row] = data[start : at[place]]
                    continue
                if kind not in (_NULL, _UNCHANGED):
                    raise _unknown_form(name)
                at[place] += 1
                if kind == _UNCHANGED and name in wanted:
                    unchanged.setdefault(name, np.zeros(len(present), bool))[row] = True
            if name in wanted:
                values[name] = few_texts(cells)
        return _Tuples(values, unchanged, np.array(at))


def _unknown_form(column: str) -> TableFault:
    return TableFault(f"The log holds a value of {column} in an unknown form.", "Upgrade Seaway.")


def _spread(mask: Mask, present: Mask) -> Mask:
    spread = np.zeros(len(present), bool)
    spread[present] = mask
    return spread
