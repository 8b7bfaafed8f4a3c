"""Writes rows and changes to Arrow files, in the types that the loader binds. Runs in tasks."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from seaway import durable_files
from seaway.changes.arrays import arrow_mask, arrow_numbers, take
from seaway.changes.batch import ChangeBatch, Op
from seaway.changes.changelog import kinded_rows
from seaway.connectors.jdbc.dialects import Dialect
from seaway.connectors.jdbc.types import stored_kind
from seaway.connectors.jdbc.writing.orders import Action, Order, Partial, Stage, file_errors
from seaway.connectors.protocols import Written
from seaway.delegation import delegated, remote_principal
from seaway.errors import TableFault
from seaway.model.datatypes import FLOATS, NESTED, Kind
from seaway.model.progress import Cursor, StagedFile, TableState
from seaway.model.tables import Column, TableSchema
from seaway.rows.arrow_types import arrow_type
from seaway.rows.kinds import ROW_KIND, RowKind
from seaway.rows.text_form import as_text
from seaway.rows.typed import typed
from seaway.values.columns import holds, pc
from seaway.values.json_write import to_json

_BATCH_BYTES = 8 << 20  # The JVM holds one batch at a time.
_ACTIONS = np.array([Action.INSERT, Action.DELETE, Action.UPDATE, Action.DELETE], np.int64)  # By row kind.

Numbers = npt.NDArray[Any]


class Stager:
    def __init__(self, stage: Stage, dialect: Dialect, has_query: bool) -> None:
        self._stage, self._dialect, self._has_query = stage, dialect, has_query
        self._orders: list[StagedFile] = []

    def write_rows(self, table: TableSchema, batches: Iterable[pa.RecordBatch]) -> tuple[int, Path | None]:
        count = 0

        def staged() -> Iterator[pa.RecordBatch]:
            nonlocal count
            for batch in _in_whole_updates(self._bindable_batch(table, batch) for batch in batches):
                count += batch.num_rows
                kinds, arrays = batch[ROW_KIND].to_numpy(), batch.columns[:-1]
                yield _with_actions(arrays, _ACTIONS[kinds], self._superseded(table, arrays, kinds))

        path = self._write(staged())
        return count, path

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        truncates = np.flatnonzero(changes.ops == Op.TRUNCATE)
        if self._has_query and len(truncates):
            raise TableFault(
                f"{table.full_name} was truncated, which a sink with a `query` cannot be told.",
                "Empty the target, and run `seaway resync` on the job.",
            )
        if len(truncates):
            changes = changes.rows(np.arange(truncates[-1] + 1, len(changes)))
        left_out = {name: mask for name, mask in changes.unchanged.items() if mask.any()}
        if left_out and (self._has_query or not table.key):
            raise TableFault(
                f"An update left out {table.full_name}.{next(iter(left_out))}, and this sink needs whole rows.",
                "Make the source's log carry whole old rows, and run `seaway resync` on the job.",
            )
        rows = kinded_rows(changes, tuple(column.name for column in table.carried))
        arrays = [self._bindable(rows.columns[column.name], column, table) for column in table.carried]
        actions, dropped = _ACTIONS[rows.kinds], self._superseded(table, arrays, rows.kinds)
        partials: list[Partial] = []
        if left_out:
            # The row before an update has its old key, which the update takes over.
            updates = np.flatnonzero(changes.partial()[rows.origins] & (rows.kinds == RowKind.UPDATE_AFTER))
            flags = np.stack([~dropped[updates - 1], *(mask[rows.origins[updates]] for mask in left_out.values())], 1)
            shapes, chosen = np.unique(flags, axis=0, return_inverse=True)
            partials = [
                Partial(moves=s[0], left_out=tuple(itertools.compress(left_out, s[1:]))) for s in shapes.tolist()
            ]
            actions[updates], dropped[updates - 1] = len(Action) + chosen.ravel(), True
            earlier = np.maximum(np.arange(len(actions)) - 1, 0)
            arrays += [take(values, earlier) for values in _key_of(table, arrays)]
        path = self._write([_with_actions(arrays, actions, dropped)])
        order = Order(table=table, files=(str(path),) if path else (), partials=tuple(partials), exact=state.exact)
        self._orders.append(_place(self._stage, order.but(truncates=len(truncates) > 0)))

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> Written:
        return Written(0, self._orders)

    def _superseded(self, table: TableSchema, arrays: list[Any], kinds: Numbers) -> Numbers:
        """The old rows of updates that keep their key. Any other old row is deleted."""
        found = np.zeros(len(kinds), bool)
        if table.changelog and table.key and not self._has_query and len(kinds) > 1:
            found[:-1] = (kinds[:-1] == RowKind.UPDATE_BEFORE) & (kinds[1:] == RowKind.UPDATE_AFTER)
            for values in _key_of(table, arrays):
                found[:-1] &= holds(pc.equal(values[:-1], values[1:]))
        return found

    def _bindable_batch(self, table: TableSchema, batch: pa.RecordBatch) -> pa.RecordBatch:
        arrays = [self._bindable(batch[column.name], column, table) for column in table.carried]
        has_kinds = ROW_KIND in batch.schema.names
        kinds = batch[ROW_KIND] if has_kinds else arrow_numbers(np.zeros(batch.num_rows)).cast(pa.uint8())
        return pa.RecordBatch.from_arrays([*arrays, kinds], [*map(str, range(len(arrays))), ROW_KIND])

    def _bindable(self, values: Any, column: Column, table: TableSchema) -> Any:
        kind = stored_kind(column)
        if column.data_type.kind in NESTED:
            return to_json(typed(values, column, table))
        if kind is Kind.TEXT:
            return as_text(values)
        values = typed(values, column, table)
        if kind in FLOATS and self._dialect.loosely_typed and pc.any(pc.is_nan(values)).as_py():
            raise TableFault(
                f"{table.full_name}.{column.name} holds NaN, which SQLite would store as NULL.",
                "Replace it, or cast the column to a string, with a transform.",
            )
        return values.cast(pa.int32() if kind in (Kind.INT8, Kind.INT16) else arrow_type(column.data_type))

    def _write(self, batches: Iterable[pa.RecordBatch]) -> Path | None:
        filled = (batch for batch in batches if batch.num_rows)
        if (first := next(filled, None)) is None:
            return None
        with file_errors():
            path = _new_file(self._stage)
            with _writing_on_worker(path) as file, pa.ipc.new_stream(file, first.schema) as stream:
                for batch in itertools.chain([first], filled):
                    step = max(1, batch.num_rows * _BATCH_BYTES // max(batch.nbytes, 1))
                    for start in range(0, batch.num_rows, step):
                        stream.write_batch(batch.slice(start, step))
            _make_durable(path)
        return path


@contextlib.contextmanager
def _writing_on_worker(path: Path) -> Iterator[Any]:
    """The worker's JVM loads the file, so it must be in the worker's home."""
    if not remote_principal():
        with path.open("wb") as file:
            yield file
        return
    with tempfile.TemporaryFile() as draft:
        yield draft
        draft.seek(0)
        while piece := draft.read(_BATCH_BYTES):
            _append(path, piece)


@delegated
def _new_file(stage: Stage) -> Path:
    (path := stage.new_file("rows")).touch()
    return path


@delegated
def _append(path: Path, piece: bytes) -> None:
    with path.open("r+b") as file:  # Fails if a new attempt has cleared it away.
        file.seek(0, os.SEEK_END)
        file.write(piece)


@delegated
def _make_durable(path: Path) -> None:
    durable_files.sync(path)
    durable_files.sync(path.parent)


@delegated
def _place(stage: Stage, order: Order) -> StagedFile:
    return stage.place(order)


def _key_of(table: TableSchema, arrays: list[Any]) -> list[Any]:
    names = [column.name for column in table.carried]
    return [arrays[names.index(name)] for name in table.key]


def _with_actions(arrays: list[Any], actions: Numbers, dropped: Numbers) -> pa.RecordBatch:
    arrays = [*arrays, arrow_numbers(actions).cast(pa.int32())]
    batch = pa.RecordBatch.from_arrays(arrays, list(map(str, range(len(arrays)))))
    return batch.filter(arrow_mask(~dropped)) if dropped.any() else batch


def _in_whole_updates(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Moves the old row of an update at a batch's end into the next batch."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        if waiting:
            [batch], waiting = pa.Table.from_batches([*waiting, batch]).combine_chunks().to_batches(), []
        if batch.num_rows and batch[ROW_KIND][-1].as_py() == RowKind.UPDATE_BEFORE:
            batch, waiting = batch.slice(0, batch.num_rows - 1), [batch.slice(batch.num_rows - 1)]
        yield batch
    yield from waiting
