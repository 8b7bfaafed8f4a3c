"""The formats canal_json and maxwell_json, as they are read. An old row is `data` with `old` laid over it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seaway.changes.batch import Op
from seaway.connectors.kafka.formats.decoding import Bad, Decoded, as_texts, change_batch, times_of
from seaway.model.tables import TableSchema
from seaway.values.columns import constants, holds, numbers, pc, ranges, valid
from seaway.values.json_index import ABSENT, ARRAY, OBJECT, JsonIndex
from seaway.values.json_read import read_nodes

_TYPES = {"insert": Op.INSERT, "bootstrap-insert": Op.INSERT, "update": Op.UPDATE, "delete": Op.DELETE}
_TYPES |= {"truncate": Op.TRUNCATE}
_WITHOUT_ROWS = (
    r"^(bootstrap-(start|complete)|(table|database)-\w+|query|create|alter|erase|rename|[cd]index|xa\w+|gtid)$"
)


class OverlayDecoder:
    def __init__(self, table: TableSchema) -> None:
        self._table = table

    def decode(self, messages: Sequence[Any]) -> Decoded:
        bad = Bad()
        index = JsonIndex(texts := as_texts([message.value() for message in messages], bad))
        data, old, kind = index.fields(index.roots, ["data", "old", "type"])
        words = pc.utf8_lower(index.text(kind))
        places = pc.index_in(words, constants(*_TYPES))
        ops, is_known = np.array(list(_TYPES.values()))[numbers(places)], valid(places)
        is_listed, truncates = index.kinds[data] == ARRAY, is_known & (ops == Op.TRUNCATE)
        is_change = is_known & (is_listed | (index.kinds[data] == OBJECT) | truncates)
        unreadable = valid(texts) & ~is_change & ~holds(pc.match_substring_regex(words, _WITHOUT_ROWS))
        bad |= dict.fromkeys(np.flatnonzero(unreadable).tolist(), "it is not JSON with a known `type` and `data`")

        counts = np.where(is_listed & ~truncates, index.sizes(data), 1) * is_change
        owners, within = np.repeat(np.arange(len(messages)), counts), ranges(np.zeros_like(counts), counts)
        ops, names = ops[owners], [column.name for column in self._table.columns]
        rows, overlays = (
            np.where(index.kinds[n] == ARRAY, index.element(n, within), n) for n in (data[owners], old[owners])
        )
        bad |= dict.fromkeys(
            owners[(index.kinds[rows] != OBJECT) & (ops != Op.TRUNCATE)].tolist(), "a row is no object"
        )
        before, after = {}, {}
        for column, new, changed in zip(
            self._table.columns, index.fields(rows, names), index.fields(overlays, names), strict=True
        ):
            was = np.where((ops == Op.UPDATE) & (changed != ABSENT), changed, new)
            nodes = (
                np.where((ops == Op.UPDATE) | (ops == Op.DELETE), was, ABSENT),
                np.where(ops <= Op.UPDATE, new, ABSENT),
            )
            values, failed = read_nodes(index, np.concatenate(nodes), column.data_type)
            bad |= {int(owners[row % len(ops)]): f"{column.name}: {why}" for row, why in failed.items()}
            before[column.name], after[column.name] = values[: len(ops)], values[len(ops) :]
        return Decoded([change_batch(ops, before, after, times_of(messages)[owners])], bad)
