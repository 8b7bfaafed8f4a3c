"""Debezium's messages as changes, with or without a schema in them."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, Mask
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.kafka.formats.debezium.fields import column_of, read_declared, read_described
from seaway.connectors.kafka.formats.debezium.shapes import Shape, Unwrapper
from seaway.connectors.kafka.formats.debezium.spellings import UNAVAILABLE, UNAVAILABLE_BYTES
from seaway.connectors.kafka.formats.decoding import Bad, Decoded, as_texts, change_batch, times_of
from seaway.connectors.kafka.options import TopicBlock
from seaway.model.datatypes import DataType, Kind
from seaway.model.tables import Column, TableSchema
from seaway.rows.text_form import as_text
from seaway.values.columns import constants, holds, matches, numbers, pc, valid
from seaway.values.errors import Converted
from seaway.values.json_index import ABSENT, OBJECT, JsonIndex
from seaway.values.json_read import read_nodes

_OPS = {"c": Op.INSERT, "r": Op.INSERT, "u": Op.UPDATE, "d": Op.DELETE, "t": Op.TRUNCATE}
_MARKS = [
    json.dumps(m, separators=(",", ":"))
    for m in (UNAVAILABLE, UNAVAILABLE_BYTES, [UNAVAILABLE], [UNAVAILABLE_BYTES], [*UNAVAILABLE.encode()])
]
_ZEROS = r'^(null|0|0\.0|false|""|\[\]|"AA=="|"1970-01-01T00:00:00Z"|\{"scale":0,"value":"AA=="\})$'


class DebeziumDecoder:
    """`evolves_from_ms` is the time of the message that the table's columns were taken from, if they may change."""

    def __init__(self, block: TopicBlock, table: TableSchema, evolves_from_ms: int | None) -> None:
        self._block, self._table, self._evolves_from_ms = block, table, evolves_from_ms
        self._unwrapper = Unwrapper()

    def decode(self, messages: Sequence[Any]) -> Decoded:
        decoded, times_ms, last = Decoded(), times_of(messages), None
        unwrapped = [self._unwrapper.unwrap(message.value()) for message in messages]
        shapes = [last := shape if value else last for shape, value in unwrapped]  # A tombstone ends no run.
        for _, run in itertools.groupby(range(len(messages)), lambda place: id(shapes[place])):
            places = list(run)
            shape, start, stop = shapes[places[0]], places[0], places[-1] + 1
            is_recent = self._evolves_from_ms is not None and times_ms[start:stop].max() >= self._evolves_from_ms
            if shape and is_recent and (change := shape.change_of(self._table)):
                decoded.stop = start, change
                break
            bad = Bad()
            has_key = np.array([message.key() is not None for message in messages[start:stop]])
            index = JsonIndex(as_texts([value for _, value in unwrapped[start:stop]], bad))
            decoded.changes.append(self._changes(index, shape, has_key, times_ms[start:stop], bad))
            decoded.bad |= {start + place: why for place, why in bad.items()}
        return decoded

    def _changes(
        self, index: JsonIndex, shape: Shape | None, has_key: Mask, times_ms: Indices, bad: Bad
    ) -> ChangeBatch:
        table, (payload, op) = self._table, index.fields(index.roots, ["payload", "op"])
        roots = np.where((op == ABSENT) & (payload != ABSENT), payload, index.roots)
        old, new, op, source = index.fields(roots, ["before", "after", "op", "source"])
        places = pc.index_in(words := index.text(op), constants(*_OPS))
        _note(bad, index.malformed, "it is not valid JSON")
        _note(bad, ~index.is_null(roots) & ~valid(places) & ~matches(words, "^m$"), "it has no known `op`")
        ops = np.where(valid(places), np.array(list(_OPS.values()))[numbers(places)], len(Op))
        has_old, wants_old = index.kinds[old] == OBJECT, (ops == Op.UPDATE) | (ops == Op.DELETE)
        _note(bad, (ops <= Op.UPDATE) & (index.kinds[new] != OBJECT), "it has no `after`")
        _note(bad, wants_old & ~has_old & ((ops == Op.DELETE) | (not table.key)), "it has no `before`")

        names, count = [column.name for column in table.columns], len(ops)
        olds = index.fields(np.where(wants_old, old, ABSENT), names)
        news = index.fields(np.where(ops <= Op.UPDATE, new, ABSENT), names)
        before, after, unchanged = {}, {}, {}
        only_key = wants_old & has_key & (len(names) > max(len(table.key), 1))
        for column, was, now in zip(table.columns, olds, news, strict=True):
            if column.name in table.key:
                was = np.where(wants_old & ~has_old, now, was)
                _note(bad, (ops <= Op.DELETE) & index.is_null(np.where(ops == Op.DELETE, was, now)), "it has no key")
            elif table.key and only_key.any():
                only_key &= ~has_old | (was == ABSENT) | matches(index.raw(was), _ZEROS)
            nodes = np.concatenate([was, now])
            if column.data_type.kind in (Kind.TEXT, Kind.BYTES, Kind.ARRAY):
                nodes[marked := holds(pc.is_in(index.raw(nodes), constants(*_MARKS)))] = ABSENT
                if (left_out := marked[count:]).any():
                    unchanged[column.name] = left_out
                    _note(
                        bad, left_out & ((ops != Op.UPDATE) | (not table.key)), f"it lacks the value of {column.name}"
                    )
            values, failed = self._values(index, nodes, column, shape)
            bad |= {row % count: f"{column.name}: {why}" for row, why in failed.items()}
            before[column.name], after[column.name] = values[:count], values[count:]
        own_times = numbers(read_nodes(index, index.fields(source, ["ts_ms"])[0], DataType(Kind.INT64)).values)
        is_whole = not table.key or not (only_key | wants_old & ~has_old).any()
        changes = change_batch(ops, before, after, np.where(own_times > 0, own_times, times_ms), unchanged, is_whole)
        return changes.rows(np.flatnonzero(ops < len(Op)))

    def _values(self, index: JsonIndex, nodes: Indices, column: Column, shape: Shape | None) -> Converted:
        if shape is None:
            return read_declared(index, nodes, column.data_type, self._block)
        if (field := shape.fields.get(column.name)) is None:
            return Converted(pa.nulls(len(nodes), pa.string()), {})
        values, bad = read_described(index, nodes, field, shape.is_mysql)
        return Converted(values if column_of(field, shape.is_mysql).type == column.type else as_text(values), bad)


def _note(bad: Bad, wrong: Mask, why: str) -> None:
    for place in np.flatnonzero(wrong).tolist():
        bad.setdefault(place, why)
