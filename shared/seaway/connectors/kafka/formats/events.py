"""Changes as the messages that tell of them, whatever their format. Each key's messages keep their order."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, Mask, Text, arrow_numbers, take
from seaway.changes.batch import ChangeBatch, Op
from seaway.model.tables import Column, TableSchema
from seaway.rows.arrow_types import arrow_type
from seaway.rows.text_form import as_text
from seaway.rows.typed import typed
from seaway.values.columns import choose, constants, holds, pc

Columns = Mapping[str, Any]


@dataclass(frozen=True)
class Events:
    """No update changes a key here: it has become a delete and an insert."""

    changes: ChangeBatch
    moved: Mask  # Both halves of such an update.
    is_snapshot: bool = False

    def times_us(self) -> Indices:
        """Of the commits. A row that has none gets the present."""
        return np.where(self.changes.commit_times_us == 0, time.time_ns() // 1000, self.changes.commit_times_us)

    def op_names(self, *names: str) -> Text:
        """From a name for each `Op`."""
        return take(constants(*names), self.changes.ops.astype(np.int64))

    def debezium_ops(self) -> Text:
        return self.op_names("r" if self.is_snapshot else "c", "u", "d", "t")


@dataclass
class Encoded:
    """Arrow's strings or bytes. What is the same around each of them is kept apart, since it may be most of it."""

    contents: Any
    head: bytes = b""
    tail: bytes = b""
    headers: dict[int, list[tuple[str, bytes]]] = field(default_factory=dict)  # By row.
    replaced: int = 0


class Encoder(Protocol):
    tells_deletes: bool  # Otherwise only a tombstone does.

    def keys(self, columns: Columns, topic: str) -> Encoded: ...

    def values(self, events: Events, topic: str) -> Encoded: ...


def events_of(changes: ChangeBatch, key: Sequence[str], is_snapshot: bool = False) -> Events:
    moves = np.zeros(len(changes), bool)
    if (updates := changes.ops == Op.UPDATE).any():
        for name in key:
            old, new = as_text(changes.before[name]), as_text(changes.after[name])
            moves |= updates & (holds(pc.not_equal(old, new)) | holds(pc.xor(old.is_null(), new.is_null())))
    if not moves.any():
        return Events(changes, moves, is_snapshot)
    rows: Indices = np.repeat(np.arange(len(changes)), 1 + moves)
    is_second = np.append(False, rows[1:] == rows[:-1])
    ops = np.where(moves[rows], np.where(is_second, Op.INSERT, Op.DELETE), changes.ops[rows]).astype(np.uint8)
    return Events(replace(changes.rows(rows), ops=ops), moves[rows], is_snapshot)


def present_row(changes: ChangeBatch, names: Sequence[str]) -> dict[str, Any]:
    """The new row, or what is known of the deleted one."""
    if not (deletes := changes.ops == Op.DELETE).any():
        return {name: changes.after[name] for name in names}
    found = {}
    for name in names:
        new = changes.after[name]
        old = changes.before.get(name, pa.nulls(len(new), new.type))
        found[name] = choose(deletes, old, new) if old.type == new.type else choose(deletes, as_text(old), as_text(new))
    return found


def typed_struct(values: Columns, columns: Sequence[Column], table: TableSchema) -> Any:
    """A column without values is null."""
    arrays, count = [], len(next(iter(values.values())))
    for column in columns:
        wanted, given = pa.string() if column.unbounded else arrow_type(column.data_type), values.get(column.name)
        if given is None or given.null_count == count:
            arrays.append(pa.nulls(count, wanted))
        else:
            arrays.append(as_text(given) if column.unbounded else typed(given, column, table).cast(wanted))
    return pa.StructArray.from_arrays(arrays, [column.name for column in columns])


def json_fields(**values: object) -> str:
    """Without the braces."""
    return json.dumps(values, ensure_ascii=False, separators=(",", ":"))[1:-1]


def number_text(numbers: Indices) -> Text:
    return arrow_numbers(numbers).cast(pa.string())
