"""Runs transforms on rows the way a worker does."""

import json

import numpy as np
import pyarrow as pa

from seaway.changes.changelog import KindedRows
from seaway.connectors.registry import open_transform
from seaway.model.plans import Connector
from seaway.model.tables import Column, TableSchema, path_parts
from seaway.planner.flows import Flow, optimise
from seaway.rows.arrow_types import arrow_type
from seaway.rows.text_form import as_text
from seaway.rows.typed import typed
from seaway.settings import Settings
from seaway.transforms.on_rows import run_stages


def table_of(path="shop.public.items", key=(), **types):
    columns = tuple(Column(name=name, type=spelling) for name, spelling in types.items())
    return TableSchema(id=path, columns=columns, key=key, primary_key=key, key_is_enforced=True, **path_parts(path))


def flows(plugin, options, table):
    transform = open_transform(Connector(plugin=plugin, options=json.dumps(options)), Settings())
    start = Flow.start(0, table, 1, table)
    return [optimise([start.then(plugin, step)], lambda _: False)[0] for step in transform.bind(table)]


def through(flow, rows, kinds=None, in_text_form=False, commit_times_us=None):
    """Each output row as a tuple. With `kinds`, its kind comes first."""
    columns = {}
    for place, column in enumerate(flow.origin.columns):
        values = pa.array([None, *(row[place] for row in rows)], arrow_type(column.data_type))[1:]
        columns[column.name] = as_text(values) if in_text_form else values
    given = KindedRows(
        {name: columns[name] for name in flow.selection.columns},
        np.array(kinds or [0] * len(rows), np.uint8),
        np.arange(len(rows)),
    )
    result = run_stages(flow, given, None if commit_times_us is None else np.array(commit_times_us))
    found = [result.kinds.tolist()] if kinds else []
    for column in flow.table.columns:
        values = typed(result.columns[flow.slots[column.name]], column, flow.table)
        values.validate(full=True)
        assert values.type == arrow_type(column.data_type)
        found.append(values.to_pylist())
    return list(zip(*found, strict=True))


def transformed(plugin, options, table, rows):
    """The names and rows that come out, which must be the same from typed columns and from their text form."""
    (flow,) = flows(plugin, options, table)
    result = through(flow, rows)
    if not any(column.data_type.items for column in table.columns):
        assert through(flow, rows, in_text_form=True) == result
    assert through(flow, []) == []
    return [column.name for column in flow.table.columns], result
