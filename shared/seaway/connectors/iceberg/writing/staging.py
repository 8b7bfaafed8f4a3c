"""One task's work on one table: new files, and an order for the commit. See `committing` for the other half."""

import contextlib
import functools
import json
import uuid
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyiceberg.table import Table

from seaway.changes import history
from seaway.changes.arrays import take
from seaway.changes.batch import ChangeBatch, Op
from seaway.changes.fold import fold_keyed, fold_keyless
from seaway.connectors.iceberg.catalogs.warehouse import io_of
from seaway.connectors.iceberg.contents import Contents
from seaway.connectors.iceberg.writing import compaction, finding
from seaway.connectors.iceberg.writing.completing import completed
from seaway.connectors.iceberg.writing.data_files import NewFiles, data_folder
from seaway.connectors.iceberg.writing.orders import Order, packed_files, packed_rows
from seaway.connectors.iceberg.writing.target import Target, head_of
from seaway.connectors.lakes.staging_folder import STAGING_FOLDER
from seaway.connectors.protocols import Writer
from seaway.errors import BadValue
from seaway.failpoints import Point, failpoint
from seaway.model.progress import StagedFile
from seaway.values.columns import valid

_HELD_BYTES = 32 << 20


def orders_folder(table: Table, writer: Writer) -> str:
    return f"{table.location()}/{STAGING_FOLDER}/{writer.pipeline}"


class Staging:
    """What has not been handed over by `close` is removed on the way out."""

    def __init__(self, target: Target) -> None:
        self._target, self._given, table, writer = target, target.given, target.table, target.writer
        stem = uuid.uuid4().hex
        self._path = f"{orders_folder(table, writer)}/{writer.epoch}-{stem}"
        self._files = NewFiles(table, target.schema, target.options.write_properties, stem)
        self._own = Contents(table, None, target.schema)
        self._identity = self._given.key or tuple(target.fields)
        self._held: list[ChangeBatch] = []
        self._removals: list[pa.RecordBatch] = []
        self._empties = self._is_closed = False
        self._is_exact = True

    def __enter__(self) -> Self:
        self._write_order(b"")  # By its name, a successor finds the files of a task that died.
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_closed:
            self._files.abandon()
            with contextlib.suppress(OSError):
                self._target.table.io.delete(self._path)

    def append(self, batch: pa.RecordBatch) -> None:
        """For rows that replace none."""
        columns = {column.name: self._target.fit(column, batch[column.name]) for column in self._given.carried}
        self._check_required(columns, np.ones(len(batch), bool))
        self._files.add(self._target.whole_rows(columns))

    def change(self, changes: ChangeBatch, exact: bool, may_miss_rows: bool = False) -> None:
        """Raises TableFault with none of them taken. `exact` says that an insert never meets its key."""
        truncates, changes = history.after_truncates(changes)
        columns, fit = {column.name: column for column in self._given.carried}, self._target.fit
        before = {name: fit(columns[name], changes.before.get(name, pa.nulls(len(changes)))) for name in self._identity}
        changes = replace(
            changes, before=before, after={name: fit(c, changes.after[name]) for name, c in columns.items()}
        )
        if changes.unchanged:
            earlier = [] if truncates else self._held
            places = [] if truncates else [self._own, *([] if self._empties else [self._base])]
            self._own.add(self._files.close_files())
            changes = completed(history.joined([*earlier, changes]), len(changes), self._target, places, may_miss_rows)
        self._check_required(changes.after, changes.ops != Op.DELETE)
        if truncates:
            self._files.close_files()
            self._own.files, self._held, self._removals, self._empties = {}, [], [], True
        self._held += [changes] if len(changes) else []
        self._is_exact &= exact
        if sum(v.nbytes for held in self._held for v in (*held.before.values(), *held.after.values())) >= _HELD_BYTES:
            self._flush()

    def close(self, compacts: bool = False, **fields: Any) -> StagedFile:
        target, table = self._target, self._target.table
        self._flush()
        self._own.add(self._files.close_files())
        order = Order(
            table_uuid=str(table.metadata.table_uuid),
            removals=packed_rows(self._removals),
            counted=not self._given.key,
            added=packed_files(list(self._own.files.values()), table, target.schema),
            **({"empties": self._empties} | fields),
        )
        if target.schema != table.schema():
            order.new_schema, order.last_column_id = target.schema.model_dump_json(), table.metadata.last_column_id
        elif compacts and not self._empties and not target.replaces:
            chosen, files = compaction.compact(self._base, self._files)
            order.compacted = {live.file.file_path: live.delete_paths for live in chosen}
            order.compacted_into = packed_files(files, table, target.schema)
        for path in set(self._files.paths) - order.paths:
            table.io.delete(path)
        with failpoint(Point.ICEBERG_STAGE, target.writer.job_name):
            self._write_order(order.model_dump_json().encode())
        self._is_closed = True
        return StagedFile(staged=self._path, published=json.dumps(table.name()))

    @functools.cached_property
    def _base(self) -> Contents:
        return Contents(self._target.table, self._target.head, self._target.schema)

    def _flush(self) -> None:
        if not self._held:
            return
        changes, self._held = history.joined(self._held), []
        if key := self._given.key:
            folded = fold_keyed(changes, key, self._is_exact)
            removed = history.stacked([{n: rows.columns[n] for n in key} for rows in (folded.deleted, folded.updated)])
            added = history.stacked([folded.updated.columns, folded.inserted.columns])
        else:
            rows, copies, new = fold_keyless(changes)
            removed = {name: take(v, np.repeat(np.arange(len(copies)), copies)) for name, v in rows.columns.items()}
            added = new.columns
        if len(next(iter(removed.values()))):
            self._remove({self._target.fields[name].name: values for name, values in removed.items()})
        self._files.add(self._target.whole_rows(added))

    def _remove(self, columns: dict[str, Any]) -> None:
        """From this task's own files now, and from the table's when they are committed."""
        self._own.add(self._files.close_files())
        sought = finding.Sought([self._target.fields[name] for name in self._identity], columns)
        left = finding.remove(self._own, sought, self._files, counted=not self._given.key)
        if len(left) and not self._empties:
            self._removals.append(take(pa.record_batch(columns), left))

    def _check_required(self, columns: Mapping[str, Any], is_row: Any) -> None:
        for name, field in self._target.fields.items():
            if field.required and columns[name].null_count and (is_row & ~valid(columns[name])).any():
                raise BadValue(
                    f"{self._target.label}.{field.name} is required, and a row has a null.", "Correct the row."
                )

    def _write_order(self, text: bytes) -> None:
        disk, path = io_of(self._target.table).locate(self._path)
        disk.write(path, text)


def discard(table: Table, writer: Writer, branch: str, keep: Collection[str]) -> None:
    """Removes the other orders of this epoch and earlier ones, with their files."""
    io, folder = io_of(table), orders_folder(table, writer)
    disk, path = io.locate(folder)
    found = [name for name in disk.names_in(path) if name[0].isdigit() and f"{folder}/{name}" not in keep]
    if stale := {name.partition("-")[2]: name for name in found if int(name.partition("-")[0]) <= writer.epoch}:
        live = Contents(table, head_of(table, branch)).everything()
        data_disk, data_path = io.locate(data := data_folder(table))
        for name in data_disk.names_in(data_path):
            if name.partition("-")[0] in stale and f"{data}/{name}" not in live:
                io.delete(f"{data}/{name}")
        for name in stale.values():
            io.delete(f"{folder}/{name}")
