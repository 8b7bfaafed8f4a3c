"""For `verify`, a folder of Parquet files is read whole. A stream's changes are replayed."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from seaway.changes.arrays import Text
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.lakes.replica import replayed
from seaway.connectors.lakes.scanned import ScannedSide, plain_columns, plain_text
from seaway.connectors.localfile.writing.layout import BEFORE, OPERATION, UNCHANGED, Layout
from seaway.disks.errors import reading_errors
from seaway.errors import TableFault
from seaway.rows.text_form import as_text
from seaway.values.columns import constants, holds, list_parts, numbers, pc
from seaway.verify.protocols import Comparable


def comparable(layout: Layout) -> Comparable:
    options, given, disk, follows = layout.options, layout.table, layout.disk, layout.writer.follows
    is_plain = not (options.name_expression or options.file_name or options.sink_columns or layout.partition_keys)
    if options.file_format != "parquet" or not is_plain:
        raise TableFault(
            f"{given.full_name} cannot be verified, because its target is not a plain folder of Parquet files.",
            "Name the other tables with --tables.",
        )
    columns = tuple(c.but(type="string") if options.values_as_text else c for c in plain_columns(given))
    table = given.but(columns=columns, changelog=layout.has_changes)

    def record() -> Iterator[ChangeBatch]:
        with reading_errors(disk):
            for file in sorted(disk.data_files(layout.folder)):
                if file.name.startswith(layout.prefix) and (not follows or layout.is_of_this_job(file)):
                    with disk.open(file) as stream:
                        for batch in pq.ParquetFile(stream, coerce_int96_timestamp_unit="us").iter_batches():
                            yield _changes(batch, [column.name for column in columns], layout.has_changes)

    def stored(name: str, values: Any) -> Text:
        return as_text(values) if options.values_as_text else plain_text(values, given.column(name), given)

    side = ScannedSide(table, lambda names: replayed(record(), table, names))
    shared = not follows and not options.drops_data and options.data_save_mode == "APPEND_DATA"
    return Comparable(side, {column.name: column.name for column in columns}, shared, False, stored, None, False)


def _changes(batch: pa.RecordBatch, names: Sequence[str], has_changes: bool) -> ChangeBatch:
    """A file of an earlier generation may lack a column."""
    after = {name: batch[name] if name in batch.schema.names else pa.nulls(len(batch)) for name in names}
    zeros = np.zeros(len(batch), np.int64)
    if not has_changes:
        return ChangeBatch(zeros.astype(np.uint8), zeros, zeros, zeros, zeros, {}, after, {})
    ops = numbers(pc.index_in(batch[OPERATION], constants(*(op.name.lower() for op in Op))))  # A snapshot inserts.
    old: Any = batch[BEFORE]
    offsets, left_out = list_parts(batch[UNCHANGED])
    owners = np.repeat(np.arange(len(batch)), np.diff(offsets))
    masks = {n: np.isin(np.arange(len(batch)), owners[holds(pc.equal(left_out, n))]) for n in set(left_out.to_pylist())}
    before = dict(zip(old.type.names, old.flatten(), strict=True))
    return ChangeBatch(
        ops.astype(np.uint8), zeros, zeros, zeros, zeros, before, after, {n: masks[n] for n in names if n in masks}
    )
