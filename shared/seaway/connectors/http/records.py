"""Finds the rows in an answer."""

from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, Text
from seaway.connectors.http.options import HttpOptions
from seaway.errors import TableFault
from seaway.model.datatypes import DataType, Kind
from seaway.model.tables import TableSchema
from seaway.values.columns import constants, valid
from seaway.values.json_index import ARRAY, JsonIndex, index_json
from seaway.values.json_path import JsonPath
from seaway.values.json_read import read_nodes

_FIX = "Check the URL, the paths and the schema."


def rows_in(answer: bytes, options: HttpOptions, table: TableSchema, origin: str) -> pa.RecordBatch:
    try:
        text = answer.decode("utf-8-sig")
    except UnicodeError:
        raise TableFault(f"{origin} is not UTF-8, and names no other charset.", "Correct the server.") from None
    parts = [line.removesuffix("\r") for line in text.split("\n")] if options.multi_lines else [text]
    documents = constants(*(part for part in parts if part.strip()))
    names = [column.name for column in table.columns]
    if not len(documents) or not (options.declares_columns or options.content_field):
        return pa.RecordBatch.from_arrays([documents] * len(names), names)
    if (index := index_json(documents, lenient=False)).malformed.any():
        start = documents[int(index.malformed.argmax())].as_py()[:80]
        raise TableFault(f"{origin} is not valid JSON. It starts with {start!r}.", _FIX)
    if options.json_field:
        return pa.RecordBatch.from_arrays(_zipped(index, options, table, origin), names)
    if options.content_field:
        index = _at(index, options.content_field, origin)
    nodes = _items(index)
    if not options.declares_columns:
        return pa.RecordBatch.from_arrays([index.text(nodes)], names)
    row_type = DataType(Kind.ROW, items=tuple(column.data_type for column in table.columns), names=tuple(names))
    rows = _read(index, nodes, row_type, origin)
    return pa.RecordBatch.from_arrays(rows.drop_null().flatten(), names)


def _at(index: JsonIndex, path: str, origin: str) -> JsonIndex:
    found: Text = JsonPath(path).find(index).raw
    if not valid(found).all():
        raise TableFault(f"{origin} has nothing at {path}.", _FIX)
    return JsonIndex(found)


def _items(index: JsonIndex) -> Indices:
    """An array stands for its elements."""
    is_array = index.kinds[index.roots] == ARRAY
    counts, members = index.children(index.roots[is_array])
    owners = np.concatenate([np.repeat(np.flatnonzero(is_array), counts), np.flatnonzero(~is_array)])
    return np.concatenate([members, index.roots[~is_array]])[np.argsort(owners, kind="stable")]


def _zipped(index: JsonIndex, options: HttpOptions, table: TableSchema, origin: str) -> list[Any]:
    columns = {}
    for name, path in options.json_field.items():
        found = _at(index, path, origin)
        columns[name] = _read(found, _items(found), table.column(name).data_type, f"{origin}, at {path}")
    counts = {name: len(values) for name, values in columns.items()}
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{count} for {name}" for name, count in counts.items())
        raise TableFault(f"In {origin}, the paths find {listed}, which cannot be paired.", "Use content_field instead.")
    return [columns.get(column.name, pa.nulls(max(counts.values()), pa.string())) for column in table.columns]


def _read(index: JsonIndex, nodes: Indices, data_type: DataType, origin: str) -> Any:
    values, bad = read_nodes(index, nodes, data_type)
    if bad:
        raise TableFault(f"{origin}, record {min(bad) + 1}: {bad[min(bad)]}.", _FIX)
    return values
