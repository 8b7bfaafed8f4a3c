"""Runs a flow's stages on rows."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, take
from seaway.changes.changelog import KindedRows, record_batch
from seaway.connectors.protocols import CopyRows, Rows
from seaway.planner.flows import Flow, Stage
from seaway.rows.arrow_types import arrow_type
from seaway.rows.kinds import ROW_KIND, RowKind
from seaway.rows.typed import typed
from seaway.transforms.protocols import BadValue, Computed, Given
from seaway.values.columns import whole


def rows_through(flow: Flow, rows: Rows) -> Rows:
    return _PassedBytes(flow, rows) if flow.passes_bytes and isinstance(rows, CopyRows) else _FlowRows(flow, rows)


def batch_through(flow: Flow, batch: pa.RecordBatch) -> KindedRows:
    """From the source's columns to the target's."""
    kinds = batch[ROW_KIND].to_numpy() if flow.origin.changelog else np.full(len(batch), RowKind.INSERT, np.uint8)
    columns = {name: batch[name] for name in flow.selection.columns}
    rows = run_stages(flow, KindedRows(columns, kinds, np.arange(len(batch))))
    return replace(rows, columns={name: rows.columns[slot] for name, slot in flow.carried_slots.items()})


def run_stages(flow: Flow, rows: KindedRows, commit_times_us: Indices | None = None) -> KindedRows:
    """Columns go by their slots. Only the flow's `read_columns` must be given."""
    for stage in flow.stages:
        if stage.step.dropped_kinds:
            rows = _only(rows, np.flatnonzero(~np.isin(rows.kinds, list(stage.step.dropped_kinds))))
        computed = _compute(flow, stage, rows, commit_times_us)
        rows = KindedRows({s: v for s, v in rows.columns.items() if s in stage.live}, rows.kinds, rows.origins)
        rows = rows if computed.rows is None else _only(rows, computed.rows)
        written = {slot: whole(computed.columns[name]) for name, slot in stage.writes.items() if slot in stage.live}
        kinds = np.zeros_like(rows.kinds) if stage.step.to_inserts else rows.kinds
        rows = KindedRows(rows.columns | written, kinds, rows.origins)
    return rows


def _compute(flow: Flow, stage: Stage, rows: KindedRows, commit_times_us: Indices | None) -> Computed:
    step = stage.step
    if step.compute is None or len(rows.kinds) == 0:
        return Computed({name: pa.nulls(0, arrow_type(step.table.column(name).data_type)) for name in stage.writes})
    given = {n: typed(rows.columns[slot], stage.given.column(n), stage.given) for n, slot in stage.reads.items()}
    try:
        return step.compute(
            Given(given, rows.kinds, None if commit_times_us is None else commit_times_us[rows.origins])
        )
    except BadValue as error:
        raise BadValue(f"{stage.label} transform, on {flow.origin.full_name}: {error.cause}", error.fix) from None


def _only(rows: KindedRows, chosen: Indices) -> KindedRows:
    columns = {slot: take(values, chosen) for slot, values in rows.columns.items()}
    return KindedRows(columns, rows.kinds[chosen], rows.origins[chosen])


class _FlowRows:
    def __init__(self, flow: Flow, rows: Rows) -> None:
        self._flow, self._rows = flow, rows

    def batches(self) -> Iterator[pa.RecordBatch]:
        for batch in self._rows.batches():
            if len((rows := batch_through(self._flow, batch)).kinds):
                yield record_batch(rows, self._flow.table.changelog)


class _PassedBytes(_FlowRows):
    def copy_stream(self, binary: bool) -> AbstractContextManager[BinaryIO]:
        assert isinstance(self._rows, CopyRows)
        return self._rows.copy_stream(binary)
