"""Finds the rows that a target refuses, by halving, and makes dead letters of them. The others are written in order."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import DeadLetter, Rows, SplitWriter, Written
from seaway.errors import BadValue
from seaway.planner.flows import Flow
from seaway.rows.text_form import as_text
from seaway.transforms.on_rows import rows_through


def sift_changes(
    flow: Flow, changes: ChangeBatch, write: Callable[[ChangeBatch], None], fault: BadValue
) -> list[DeadLetter]:
    """`fault` is what writing them all has raised."""
    letters, moves = [], changes.key_changes(flow.origin.key)
    for row, reason in _refused(0, len(changes), lambda start, end: write(changes.rows(np.arange(start, end))), fault):
        operation = Op(changes.ops[row])
        if operation is Op.DELETE or moves[row]:
            letters.append(_letter(flow, "delete", changes.before, row, reason))
        if operation is not Op.DELETE:
            letters.append(_letter(flow, operation.name.lower(), changes.after, row, reason))
    return letters


def sift_split(flow: Flow, rows: Rows, writer: SplitWriter) -> Written:
    for batch in rows.batches():
        writer.set_aside(_sift_batch(flow, batch, writer))
    return writer.finish()


def _sift_batch(flow: Flow, batch: pa.RecordBatch, writer: SplitWriter) -> list[DeadLetter]:
    def write(start: int, end: int) -> None:
        writer.write(rows_through(flow, BatchRows(lambda: iter([batch.slice(start, end - start)]))))

    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    return [_letter(flow, "copy", columns, row, reason) for row, reason in _refused(0, batch.num_rows, write)]


def _refused(
    start: int, end: int, write: Callable[[int, int], None], fault: BadValue | None = None
) -> Iterator[tuple[int, str]]:
    if fault is None:
        try:
            return write(start, end)
        except BadValue as error:
            fault = error
    if end - start == 1:
        yield start, fault.cause
    else:
        yield from _refused(start, (start + end) // 2, write)
        yield from _refused((start + end) // 2, end, write)
    return None


def _letter(flow: Flow, operation: str, image: Mapping[str, Any], row: int, reason: str) -> DeadLetter:
    shown = set(flow.slots.values())  # A column that is left out or hashed must not reach the target this way.
    values = {name: as_text(column.slice(row, 1))[0].as_py() for name, column in image.items() if name in shown}
    key = {name: values.get(name) for name in flow.origin.key}
    return DeadLetter(flow.origin.full_name, operation, json.dumps(key), json.dumps(values), reason)
