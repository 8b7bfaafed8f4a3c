"""Decodes pgoutput messages into change batches: one column of all rows at a time, by offsets into one buffer."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from seaway.cache.frames import raw_payload
from seaway.changes.arrays import Indices, Mask, Text, arrow_mask, take, text_between
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.postgres import packer
from seaway.connectors.protocols import schema_changed
from seaway.errors import TableFault
from seaway.model.frames import Frame
from seaway.model.tables import TableSchema

_NEW_ROW, _TEXT, _NULL, _UNCHANGED = b"Ntnu"
_OPS = np.zeros(256, np.uint8)
_OPS[[packer.INSERT, packer.UPDATE, packer.DELETE, packer.TRUNCATE]] = list(Op)
_PADDING = bytes(8)  # Lets a length be read at any column, before knowing whether it has one.


def decode_frames(
    frames: Sequence[Frame], tables: Mapping[str, TableSchema], cuts: Mapping[str, str]
) -> Iterator[tuple[str, ChangeBatch | TableFault]]:
    for run, schemas in _runs_of_one_schema(frames):
        messages = _Messages(run)
        for table_id, relation in schemas.items():
            if table_id in tables:
                rows = messages.of_table(int(table_id))
                if table_id in cuts:
                    rows = rows[~seen_by(cuts[table_id], messages.transactions(rows))]
                if len(rows):
                    try:
                        yield table_id, messages.decode(rows, tables[table_id], _columns(relation, tables[table_id]))
                    except TableFault as fault:
                        yield table_id, fault


def seen_by(snapshot: str, transactions: Indices) -> Mask:
    """Which of these committed transactions a snapshot holds. The log has only the low 32 bits of their ids."""
    _, first_unseen, running = snapshot.split(":")
    before: Mask = (transactions - int(first_unseen)) % 2**32 >= 2**31
    return before & ~np.isin(transactions, [int(xid) % 2**32 for xid in running.split(",") if xid])


def _runs_of_one_schema(frames: Sequence[Frame]) -> Iterator[tuple[list[Frame], dict[str, bytes]]]:
    run: list[Frame] = []
    schemas: dict[str, bytes] = {}
    for frame in frames:
        if any(schemas.get(table, relation) != relation for table, relation in frame.schemas.items()):
            yield run, schemas
            run, schemas = [], {}
        run.append(frame)
        schemas |= frame.schemas
    if run:
        yield run, schemas


def _columns(relation: bytes, table: TableSchema) -> list[str]:
    """The names of the columns in the table's rows, once they are known to be those that were copied."""
    namespace, name, rest = relation[5:].split(b"\0", 2)
    full_images, count = rest[0] == ord("f"), int.from_bytes(rest[1:3])
    names, types, key, at = [], {}, set(), 3
    for _ in range(count):
        end = rest.index(b"\0", at + 1)
        column = rest[at + 1 : end].decode()
        names.append(column)
        types[column] = "{}:{}".format(*struct.unpack_from(">Ii", rest, end + 1))
        key |= {column} if rest[at] & 1 else set()
        at = end + 9
    for generated in table.columns:
        if generated.expression:
            types.pop(generated.name, None)
    expected = {column.name: column.log_type for column in table.carried}
    if (namespace.decode(), name.decode()) != (table.namespace, table.name):
        raise schema_changed(table, f"it was renamed to {namespace.decode()}.{name.decode()}")
    if changed := sorted({column for column, _ in types.items() ^ expected.items()}):
        raise schema_changed(table, f"its columns changed ({', '.join(changed)})")
    if list(types) != list(expected):
        raise schema_changed(table, "a column was dropped and added again")
    if full_images != table.full_images or not (full_images or key == set(table.key)):
        raise schema_changed(table, "its key or replica identity changed")
    return names


@dataclass(frozen=True)
class _Tuples:
    values: dict[str, Text]
    unchanged: dict[str, Mask]
    ends: Indices


class _Messages:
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
        self._starts = np.concatenate(starts)
        self._kinds = self._bytes[self._starts]
        self._begins = np.maximum.accumulate(np.where(self._kinds == packer.BEGIN, np.arange(count), 0))
        self._ordinal_base = np.zeros(count, np.int64)
        self._ordinal_base[heads] = first_ordinals
        is_row = (self._kinds == packer.INSERT) | (self._kinds == packer.UPDATE) | (self._kinds == packer.DELETE)
        self._tables = np.where(is_row, self._u32[self._starts + 1], 0)

    def of_table(self, oid: int) -> Indices:
        chosen = self._tables == oid
        for index in np.flatnonzero(self._kinds == packer.TRUNCATE):
            chosen[index] = oid.to_bytes(4) in packer.truncated_tables(self._data, int(self._starts[index]))
        return np.flatnonzero(chosen)

    def transactions(self, rows: Indices) -> Indices:
        return np.asarray(self._u32[self._starts[self._begins[rows]] + 17], np.int64)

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

        begins = self._begins[rows]
        return ChangeBatch(
            ops=ops,
            commits=self._i64[self._starts[begins] + 1].astype(np.int64),
            ordinals=rows - begins + self._ordinal_base[begins],
            transactions=self.transactions(rows),
            commit_times_us=self._i64[self._starts[begins] + 9].astype(np.int64) + packer.POSTGRES_EPOCH_US,
            before=before,
            after=after,
            unchanged=unchanged,
        )

    def _tuples(self, markers: Indices, present: Mask, columns: list[str], wanted: list[str]) -> _Tuples:
        """Reads the tuple after each present marker. Other rows come out as nulls."""
        at = markers[present] + 3
        values, unchanged = {}, {}
        # Even values of `pieces` below are the gaps between fields, odd ones the fields.
        fields = 2 * np.cumsum(present) - 1
        offsets = np.zeros(2 * len(at) + 1, np.int64)
        for name in columns if len(at) else wanted:
            kinds = self._bytes[at]
            is_text = kinds == _TEXT
            start = at + np.where(is_text, 5, 1)
            at = start + np.where(is_text, self._u32[at + 1], 0)
            is_unchanged = kinds == _UNCHANGED
            if not (is_text | is_unchanged | (kinds == _NULL)).all():
                raise TableFault(f"The log holds a value of {name} in an unknown form.", "Upgrade Seaway.")
            if name in wanted:
                offsets[1::2], offsets[2::2] = start, at
                values[name] = take(text_between(self._data, offsets), fields, _spread(is_text, present))
                if is_unchanged.any():
                    unchanged[name] = _spread(is_unchanged, present)
        return _Tuples(values, unchanged, at)


def _spread(mask: Mask, present: Mask) -> Mask:
    spread = np.zeros(len(present), bool)
    spread[present] = mask
    return spread
