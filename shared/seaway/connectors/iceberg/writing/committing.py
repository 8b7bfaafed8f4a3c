"""Carries out a checkpoint's orders for one table, in one commit with its receipt and the upkeep.

The rows that must go are looked up anew in each try. So other engines may write to the table, or compact it.
"""

import contextlib
import random
import time
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from pyiceberg.exceptions import CommitFailedException
from pyiceberg.schema import Schema
from pyiceberg.table import Table, update

from seaway.connectors.iceberg.catalogs.warehouse import io_of
from seaway.connectors.iceberg.contents import Contents
from seaway.connectors.iceberg.options import IcebergSinkOptions
from seaway.connectors.iceberg.writing import expiry, finding
from seaway.connectors.iceberg.writing.data_files import NewFiles
from seaway.connectors.iceberg.writing.orders import Order, unpacked_files, unpacked_rows
from seaway.connectors.iceberg.writing.receipts import Receipt, receipt_key, receipt_of
from seaway.connectors.iceberg.writing.snapshots import SnapshotWriter
from seaway.connectors.iceberg.writing.target import head_of
from seaway.connectors.protocols import Writer
from seaway.errors import NeedsOperator, Transient
from seaway.failpoints import Point, failpoint
from seaway.model.base import digest

_TRIES = 6
_GONE_FIX = "Delete the job, and run it again."


def commit_orders(
    table: Table,
    reload: Callable[[], Table],
    options: IcebergSinkOptions,
    writer: Writer,
    checkpoint: int | None,
    paths: Sequence[str],
) -> None:
    """May be repeated, also by a writer that has been replaced: whoever sees the receipt removes the orders."""
    mark = digest(sorted(paths))
    for attempt in range(_TRIES):
        table = reload() if attempt else table  # Before the orders, so that the table is not newer than they are.
        receipt = receipt_of(table, writer) or Receipt()
        if receipt.orders == mark:
            break
        try:
            orders = sorted((_read(table, path) for path in paths), key=lambda order: order.rank)
        except FileNotFoundError as error:
            receipt = receipt_of(reload(), writer) or Receipt()
            if checkpoint is not None and (receipt.pipeline != writer.pipeline or receipt.checkpoint < checkpoint):
                raise NeedsOperator(f"The staged {error.filename} is gone, and its rows with it.", _GONE_FIX) from None
            return
        place = {"pipeline": writer.pipeline, "checkpoint": checkpoint} if checkpoint is not None else {}
        if Commit(table, options, writer, receipt.model_copy(update=place | {"orders": mark})).carry_out(orders):
            break
        time.sleep(random.uniform(0, 0.05 * 2**attempt))
    else:
        raise Transient(f"Other writers keep coming first in {'.'.join(table.name())}.")
    with failpoint(Point.ICEBERG_TIDY, writer.job_name):
        for path in paths:
            table.io.delete(path)


class Commit:
    """One try."""

    def __init__(self, table: Table, options: IcebergSinkOptions, writer: Writer, receipt: Receipt) -> None:
        self._table, self._branch, self._writer, self._receipt = table, options.branch, writer, receipt
        self._label, self._head, self._schema = ".".join(table.name()), head_of(table, options.branch), table.schema()
        self._updates: list[Any] = []
        self._snapshots, self._sequence_number = SnapshotWriter(), table.metadata.next_sequence_number() - 1
        self._deletes = NewFiles(table, self._schema, {}, uuid.uuid4().hex)

    def carry_out(self, orders: Sequence[Order]) -> bool:
        """False if another writer came first."""
        table, receipt = self._table, self._receipt
        for order in orders:
            if order.table_uuid != str(table.metadata.table_uuid):
                raise NeedsOperator(f"The Iceberg table {self._label} has been made anew.", _GONE_FIX)
            if order.new_schema and (schema := Schema.model_validate_json(order.new_schema)) != self._schema:
                if order.last_column_id != table.metadata.last_column_id or self._updates:
                    raise NeedsOperator(f"Another writer changed the columns of {self._label} meanwhile.", _GONE_FIX)
                self.set_schema(schema)
            told = order.model_dump(include={"position", "cursor", "alone"}, exclude_defaults=True)
            voided = {"cursor": None} if order.empties else {}  # It spoke of the rows that now go.
            self._receipt = receipt = receipt.model_copy(update=voided | told)
        contents = self._compacted(orders)
        needed = set(contents.everything())
        for order in orders:
            self._edit(contents, order)
        self._add_snapshot(contents)
        needed |= set(contents.everything())
        numbers, unneeded = expiry.expired(table, self._branch)
        self._updates += [update.RemoveSnapshotsUpdate(snapshot_ids=numbers)] if numbers else []
        if not self.commit(Point.ICEBERG_COMMIT):
            self._remove({*self._snapshots.paths, *self._deletes.paths})
            return False
        self._remove(unneeded.union(self._deletes.paths, *(order.paths for order in orders)) - needed)
        return True

    def set_schema(self, schema: Schema) -> None:
        same = next((known for known in self._table.metadata.schemas if known == schema), None)
        self._schema = same or schema.model_copy(update={"schema_id": max(self._table.schemas()) + 1})
        self._updates += [] if same else [update.AddSchemaUpdate(schema_=self._schema)]
        self._updates.append(update.SetCurrentSchemaUpdate(schema_id=same.schema_id if same else -1))

    def commit(self, point: Point) -> bool:
        table, metadata = self._table, self._table.metadata
        receipt = self._receipt.model_copy(update={"sequence_number": (self._head and self._head.sequence_number) or 0})
        updates = [
            *self._updates,
            update.SetPropertiesUpdate(updates={receipt_key(self._writer): receipt.model_dump_json()}),
        ]
        branch = self._branch if metadata.snapshots else "main"
        ref = metadata.refs.get(branch)
        requirements: Any = (
            update.AssertTableUUID(uuid=metadata.table_uuid),
            update.AssertRefSnapshotId(ref=branch, snapshot_id=ref.snapshot_id if ref else None),
            update.AssertCurrentSchemaId(current_schema_id=metadata.current_schema_id),
        )
        try:
            with failpoint(point, self._writer.job_name):
                table._do_commit(tuple(updates), requirements)
        except CommitFailedException:
            return False
        return True

    def _compacted(self, orders: Sequence[Order]) -> Contents:
        """In a snapshot of its own, which readers of changes skip. It is dropped if its files have changed since."""
        contents = Contents(self._table, self._head, self._schema)
        for order in (order for order in orders if order.compacted):
            if all(
                path in contents.files and contents.files[path].delete_paths == d for path, d in order.compacted.items()
            ):
                contents.files = {path: live for path, live in contents.files.items() if path not in order.compacted}
                contents.add(unpacked_files(order.compacted_into, self._table, self._schema))
                self._add_snapshot(contents, is_rewrite=True)
                contents = Contents(self._table, self._head, self._schema)
        return contents

    def _edit(self, contents: Contents, order: Order) -> None:
        if order.empties:
            contents.files = {}
        if order.removals and contents.files:
            columns, fields = unpacked_rows(order.removals), {field.name: field for field in self._schema.fields}
            if not columns.keys() <= fields.keys():
                raise NeedsOperator(
                    f"Another writer changed the columns of {self._label} meanwhile.", "Change them back."
                )
            finding.remove(
                contents, finding.Sought([fields[n] for n in columns], columns), self._deletes, order.counted
            )
        contents.add(unpacked_files(order.added, self._table, self._schema))

    def _add_snapshot(self, contents: Contents, is_rewrite: bool = False) -> None:
        receipt = self._receipt
        facts = {"pipeline": receipt.pipeline, "checkpoint": str(receipt.checkpoint), "position": receipt.position}
        facts = {f"seaway.{name}": value for name, value in facts.items()}
        if snapshot := self._snapshots.write(contents, self._sequence_number + 1, facts, is_rewrite):
            self._head, self._sequence_number = snapshot, self._sequence_number + 1
            ref = self._table.metadata.refs.get(self._branch)
            limits = ref.model_dump(exclude={"snapshot_id", "snapshot_ref_type"}) if ref else {}
            moved = {"ref-name": self._branch, "type": "branch", "snapshot-id": snapshot.snapshot_id}
            self._updates += [
                update.AddSnapshotUpdate(snapshot=snapshot),
                update.SetSnapshotRefUpdate(**moved, **limits),
            ]

    def _remove(self, paths: set[str]) -> None:
        for path in paths:
            with contextlib.suppress(OSError):  # It only takes space.
                self._table.io.delete(path)


def _read(table: Table, location: str) -> Order:
    disk, path = io_of(table).locate(location)
    return Order.read(disk.read(path), location)
