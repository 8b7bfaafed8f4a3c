"""Stages a table's rows or changes as Parquet, one file per table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from seaway import durable_files
from seaway.changes.arrays import Indices, Text, arrow_mask, arrow_numbers, take, text_between
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.localfile import layout as names
from seaway.connectors.localfile.layout import Layout
from seaway.connectors.protocols import Rows, Writer, Written
from seaway.model.progress import Cursor, Split, StagedFile, TableState
from seaway.model.tables import TableSchema
from seaway.rows.typed import typed

FILE_FORMAT = "1"
_SNAPSHOT = len(Op)
_OPERATIONS = [*(op.name.lower() for op in Op), "snapshot"]
_HEX_DIGITS = np.frombuffer(b"0123456789ABCDEF", np.uint8)


class ParquetFiles:
    def __init__(self, layout: Layout, writer: Writer, codec: str, as_text: bool) -> None:
        self._layout, self._writer, self._codec, self._as_text = layout, writer, codec, as_text
        self._open: dict[str, tuple[StagedFile, pq.ParquetWriter]] = {}

    def write_copy(self, table: TableSchema, state: TableState, split: Split, rows: Rows, start: Cursor | None) -> int:
        count, order = 0, f"{state.generation:04}-{0:032}{split.number:05}"
        nothing = {column.name: pa.nulls(0, pa.string()) for column in table.carried}
        if start and state.generation > 1 and split.number == 0:
            # Tells a reader to forget the earlier generation, even if the table is empty now.
            marker = {name: pa.nulls(1, pa.string()) for name in nothing}
            self._append(table, order, self._change_rows(table, state, _copied(table, marker, Op.TRUNCATE, 0)))
        for batch in rows.batches():
            count += batch.num_rows
            self._append(
                table, order, self._copy_rows(table, state, dict(zip(nothing, batch.columns, strict=True)), start)
            )
        if not self._open and split.number == 0:  # An empty table still shows its columns.
            self._append(table, order, self._copy_rows(table, state, nothing, start))
        return count

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        order = f"{state.generation:04}-{changes.commits[0]:016X}{changes.ordinals[0]:016X}"
        self._append(table, order, self._change_rows(table, state, changes))

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> Written:
        return Written(0, self.close())

    def close(self) -> list[StagedFile]:
        for file, parquet in self._open.values():
            parquet.close()
            durable_files.sync(Path(file.staged))
        files, self._open = [file for file, _ in self._open.values()], {}
        if files:
            durable_files.sync(self._layout.staging(self._writer))
        return files

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for file, parquet in self._open.values():
            parquet.close()
            Path(file.staged).unlink(missing_ok=True)

    def _append(self, table: TableSchema, order: str, columns: dict[str, Any]) -> None:
        batch = pa.RecordBatch.from_arrays(
            list(columns.values()), list(columns), metadata={"seaway.format": FILE_FORMAT}
        )
        if table.id not in self._open:
            file = self._layout.new_file(self._writer, table, order)
            durable_files.make_folder(Path(file.staged).parent)
            self._open[table.id] = file, pq.ParquetWriter(file.staged, batch.schema, compression=self._codec)  # type: ignore[arg-type]
        self._open[table.id][1].write_batch(batch)

    def _copy_rows(
        self, table: TableSchema, state: TableState, values: dict[str, Text], start: Cursor | None
    ) -> dict[str, Any]:
        if start is None:
            return self._typed(table, values)
        high, low = (int(half, 16) for half in start.position.split("/"))
        return self._change_rows(table, state, _copied(table, values, _SNAPSHOT, high << 32 | low))

    def _change_rows(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> dict[str, Any]:
        deletes, count = changes.ops == Op.DELETE, len(changes)
        values = dict(changes.after)
        if deletes.any():
            values |= {name: pc.if_else(arrow_mask(deletes), old, values[name]) for name, old in changes.before.items()}
        before = self._typed(table, changes.before)
        has_before = deletes | (changes.ops == Op.UPDATE)
        times = arrow_numbers(changes.commit_times_us, changes.commit_times_us != 0)
        return self._typed(table, values) | {
            names.OPERATION: take(pa.array(_OPERATIONS), changes.ops.astype(np.int64)),
            names.POSITION: _positions(changes.commits, changes.ordinals),
            names.COMMIT_TIME: times.view(pa.timestamp("us", "UTC")),
            names.GENERATION: arrow_numbers(np.full(count, state.generation)),
            names.BEFORE: pa.StructArray.from_arrays(list(before.values()), list(before), mask=arrow_mask(~has_before)),
            names.UNCHANGED: _unchanged_names(changes),
        }

    def _typed(self, table: TableSchema, values: dict[str, Text]) -> dict[str, Any]:
        if self._as_text:
            return values
        return {
            c.name: values[c.name] if c.unbounded else typed(values[c.name], c, table)
            for c in table.carried
            if c.name in values
        }


def _copied(table: TableSchema, values: dict[str, Text], op: int, position: int) -> ChangeBatch:
    count = len(next(iter(values.values())))
    zeros = np.zeros(count, np.int64)
    before = {name: pa.nulls(count, pa.string()) for name in values if table.full_images or name in table.key}
    return ChangeBatch(np.full(count, op, np.uint8), zeros + position, zeros, zeros, zeros, before, values, {})


def _positions(commits: Indices, ordinals: Indices) -> Text:
    """`<commit position>-<ordinal>` in fixed-width hexadecimal, so that text order is log order."""
    shifts = np.arange(60, -4, -4)
    digits = [_HEX_DIGITS[commits[:, None] >> shifts & 15], _HEX_DIGITS[ordinals[:, None] >> shifts[6:] & 15]]
    rows = np.hstack([digits[0], np.full((len(commits), 1), ord("-"), np.uint8), digits[1]])
    return text_between(rows.tobytes(), np.arange(len(commits) + 1) * rows.shape[1])


def _unchanged_names(changes: ChangeBatch) -> Any:
    masks = np.column_stack([np.zeros((len(changes), 0), bool), *changes.unchanged.values()])
    offsets = arrow_numbers(np.concatenate([[0], np.cumsum(masks.sum(axis=1))])).cast(pa.int32())
    return pa.ListArray.from_arrays(offsets, take(pa.array(list(changes.unchanged), pa.string()), np.nonzero(masks)[1]))
