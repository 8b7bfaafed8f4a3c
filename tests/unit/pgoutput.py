"""A plain encoder for pgoutput (protocol 1, text), and a row-by-row view of change batches."""

import struct
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from seaway.changes.batch import ChangeBatch, Op

UNCHANGED = ...


def begin(commit_lsn, xid=1, time_us=0):
    return b"B" + struct.pack(">QqI", commit_lsn, time_us, xid)


def commit(commit_lsn, time_us=0):
    return b"C\0" + struct.pack(">QQq", commit_lsn, end_of(commit_lsn), time_us)


def end_of(commit_lsn):
    return commit_lsn + 48


def relation(table):
    columns = [
        bytes([table.full_images or column.name in table.key])
        + column.name.encode()
        + b"\0"
        + struct.pack(">Ii", *map(int, column.log_type.split(":")))
        for column in table.columns
    ]
    names = f"{table.namespace}\0{table.name}\0{'f' if table.full_images else 'd'}".encode()
    return b"R" + _oid(table) + names + struct.pack(">H", len(columns)) + b"".join(columns)


def insert(table, new):
    return b"I" + _oid(table) + b"N" + _tuple(table, new)


def update(table, old, new):
    """As on a server, the old key is sent only if it changed or is stored out of line."""
    with_old = table.full_images or any(old[name] != new[name] for name in table.key)
    return b"U" + _oid(table) + (_old(table, old) if with_old else b"") + b"N" + _tuple(table, new)


def delete(table, old):
    return b"D" + _oid(table) + _old(table, old)


def truncate(tables):
    return b"T" + struct.pack(">IB", len(tables), 0) + b"".join(map(_oid, tables))


def message(prefix, content, transactional=True):
    return (
        b"M"
        + struct.pack(">?Q", transactional, 0)
        + prefix.encode()
        + b"\0"
        + struct.pack(">I", len(content))
        + content
    )


def _oid(table):
    return struct.pack(">I", int(table.id))


def _old(table, row):
    return b"O" + _tuple(table, row) if table.full_images else b"K" + _tuple(table, {n: row[n] for n in table.key})


def _tuple(table, row):
    return struct.pack(">H", len(table.columns)) + b"".join(_field(row.get(column.name)) for column in table.columns)


def _field(value):
    if value is None or value is UNCHANGED:
        return b"n" if value is None else b"u"
    return b"t" + struct.pack(">I", len(value.encode())) + value.encode()


@dataclass(frozen=True)
class Change:
    op: Op
    before: dict | None = None
    after: dict | None = None


def rows_of(columns, unchanged):
    lists = {name: values.to_pylist() for name, values in columns.items()}
    for name, mask in unchanged.items():
        assert mask.any()
        for index in np.flatnonzero(mask):
            assert lists[name][index] is None
            lists[name][index] = UNCHANGED
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


def changes_of(batch):
    rows = zip(batch.ops, rows_of(batch.before, {}), rows_of(batch.after, batch.unchanged), strict=True)
    return [
        Change(Op(op), before if op in (Op.UPDATE, Op.DELETE) else None, after if op <= Op.UPDATE else None)
        for op, before, after in rows
    ]


def batch_of(changes, identity, columns):
    def column(rows, name):
        return pa.array([row[name] if row and row[name] is not UNCHANGED else None for row in rows], pa.string())

    masks = {name: np.array([bool(c.after) and c.after[name] is UNCHANGED for c in changes]) for name in columns}
    numbers = np.arange(len(changes))
    return ChangeBatch(
        ops=np.array([change.op for change in changes], np.uint8),
        commits=numbers,
        ordinals=numbers,
        transactions=numbers,
        commit_times_us=numbers,
        before={name: column([change.before for change in changes], name) for name in identity},
        after={name: column([change.after for change in changes], name) for name in columns},
        unchanged={name: mask for name, mask in masks.items() if mask.any()},
    )
