"""The sink's work on one table."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyiceberg.exceptions import NamespaceAlreadyExistsError, NoSuchNamespaceError, TableAlreadyExistsError
from pyiceberg.table import Table

from seaway.changes.batch import ChangeBatch
from seaway.changes.from_rows import changes_of
from seaway.connectors.iceberg import schemas
from seaway.connectors.iceberg.catalogs.warehouse import Name, Warehouse, io_of
from seaway.connectors.iceberg.contents import Contents
from seaway.connectors.iceberg.options import IcebergSinkOptions
from seaway.connectors.iceberg.writing import expiry
from seaway.connectors.iceberg.writing.committing import Commit, commit_orders
from seaway.connectors.iceberg.writing.receipts import CREATED, Receipt, receipt_key, receipt_of
from seaway.connectors.iceberg.writing.staging import Staging, discard, orders_folder
from seaway.connectors.iceberg.writing.target import Target, head_of, new_schema
from seaway.connectors.lakes.fitting import can_fit
from seaway.connectors.lakes.scanned import ScannedSide
from seaway.connectors.protocols import Alteration, Rows, TargetTraits, Writer, Written
from seaway.errors import BadInput, TableFault, Transient
from seaway.failpoints import Point, failpoint
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.progress import Split, StagedFile, TableState
from seaway.model.tables import TableSchema
from seaway.rows.kinds import ROW_KIND
from seaway.rows.text_form import as_text
from seaway.verify.protocols import Comparable

_CREATED_PROPERTIES = {
    CREATED: "true",
    "format-version": "2",
    expiry.MAX_AGE: "3600000",
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "20",
}


class TableWriter:
    def __init__(self, warehouse: Warehouse, options: IcebergSinkOptions, writer: Writer, name: Name) -> None:
        self._warehouse, self._options, self._writer, self._name = warehouse, options, writer, name
        self._label, self._agent = ".".join(name), receipt_key(writer)

    def errors(self) -> contextlib.AbstractContextManager[None]:
        return self._warehouse.errors(self._name)

    def target(self, given: TableSchema, is_copy: bool = False) -> Target:
        return Target(self._load(), given, self._options, self._writer, is_copy)

    def check(self, given: TableSchema) -> None:
        if table := self._warehouse.find(self._name):
            target, place = Target(table, given, self._options, self._writer, is_copy=True), table.location()
            target.check_save_mode()
            assert target.fields
            io = io_of(table)
        else:
            self._definition(given)
            io, place = self._warehouse.io(), self._future_place()
        if place:
            disk, path = io.locate(place)
            disk.check_writable(Path(path))

    def prepare(self, given: TableSchema) -> TargetTraits:
        if not self._warehouse.find(self._name):
            catalog, definition = self._warehouse.catalog(), self._definition(given)
            with contextlib.suppress(NamespaceAlreadyExistsError):
                catalog.create_namespace(self._name[:-1], self._namespace_properties())
            with contextlib.suppress(TableAlreadyExistsError), failpoint(Point.ICEBERG_CREATE, self._writer.job_name):
                catalog.create_table(self._name, **definition)
        target = self.target(given, is_copy=True)
        goes_on = target.receipt and target.has_rows and not target.replaces and not self._writer.follows
        cursor = target.receipt.cursor if goes_on and target.receipt else None
        # Nothing of a table is committed until all of it is staged, so its copy can always start over.
        return TargetTraits(emptiable=True, resumable=not self._writer.follows, upserts=bool(given.key), cursor=cursor)

    def load_split(self, given: TableSchema, split: Split, rows: Rows) -> Written:
        target, count = self.target(given, is_copy=True), 0
        may_meet_key = not given.key_is_enforced or (target.has_rows and not target.replaces)
        with Staging(target) as staging:
            for batch in rows.batches():
                count += batch.num_rows
                if ROW_KIND in batch.schema.names or (given.key and may_meet_key):
                    staging.change(changes_of(batch, [column.name for column in given.carried]), exact=False)
                else:
                    staging.append(batch)
            return Written(count, [staging.close(compacts=split.number == 0, rank=split.number)])

    def finish_load(self, given: TableSchema, state: TableState) -> StagedFile:
        """The order that comes before those of the splits."""
        target = self.target(given, is_copy=True)
        target.check_save_mode()
        goes_on = target.receipt and target.receipt.cursor is not None and target.receipt.alone and state.horizon
        alone = target.replaces or not target.has_rows or (bool(goes_on) and not self._writer.follows)
        told: dict[str, Any] = {
            "position": state.horizon,
            "cursor": None if self._writer.follows else state.horizon or None,
        }
        with Staging(target) as staging:
            return staging.close(rank=-1, empties=target.replaces, alone=alone, **told)

    def commit(self, checkpoint: int | None, paths: Sequence[str]) -> None:
        table = self._warehouse.find(self._name, self._agent)
        if self._writer.follows and checkpoint is not None and not (table and self._knows(table, paths)):
            return  # It is gone, and its next change pauses it. Failing here would keep a resync from starting.
        commit_orders(table or self._load(), self._load, self._options, self._writer, checkpoint, paths)

    def has_published_after(self, checkpoint: int) -> bool:
        receipt = (table := self._warehouse.find(self._name)) and receipt_of(table, self._writer)
        return bool(receipt and receipt.pipeline == self._writer.pipeline and receipt.checkpoint > checkpoint)

    def abort(self, keep: Collection[str]) -> None:
        if table := self._warehouse.find(self._name):
            discard(table, self._writer, self._options.branch, keep)
            disk, path = io_of(table).locate(orders_folder(table, self._writer))
            with contextlib.suppress(OSError):  # It is gone, or in use.
                disk.remove_empty(path)

    def reshape(self, alteration: Alteration, number: int) -> None:
        target, mark = self.target(alteration.before), f"{self._writer.pipeline} {number} {alteration.after.version}"
        target.check_unbroken()
        if (receipt := target.receipt or Receipt()).alteration != mark:
            commit = Commit(target.table, self._options, self._writer, receipt.model_copy(update={"alteration": mark}))
            commit.set_schema(target.altered(alteration))
            if not commit.commit(Point.ICEBERG_ALTER):
                raise Transient(f"Another writer came first in {self._label}.")

    def comparable(self, given: TableSchema) -> Comparable:
        target = self.target(given)
        fields = {field.name: field for field in target.fields.values()}

        def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
            with self.errors():
                contents = Contents(table := self._load(), head_of(table, self._options.branch), target.schema)
                for live in contents.files.values():
                    yield from contents.rows(live, [fields[name] for name in names])

        def apply(changes: ChangeBatch, forgotten: Sequence[int]) -> None:
            with self.errors(), Staging(self.target(given)) as staging:
                staging.change(changes, exact=False)
                self.commit(None, [staging.close().staged])

        return Comparable(
            side=ScannedSide(given.but(columns=tuple(map(schemas.column_of, fields.values()))), read),
            names={name: field.name for name, field in target.fields.items()},
            shared=not (target.receipt and target.receipt.alone),
            created=CREATED in target.table.properties,
            stored=lambda name, values: as_text(target.fit(given.column(name), values)),
            apply=apply,
        )

    def _knows(self, table: Table, paths: Sequence[str]) -> bool:
        """Whether it is the table that these orders were staged for, not a new one of its name."""
        return bool(receipt_of(table, self._writer)) or table.io.new_input(paths[0]).exists()

    def _load(self) -> Table:
        return self._warehouse.load(self._name, self._agent)

    def _definition(self, given: TableSchema) -> dict[str, Any]:
        options = self._options
        if options.schema_save_mode not in ("CREATE_SCHEMA_WHEN_NOT_EXIST", "RECREATE_SCHEMA"):
            raise TableFault(
                f"The Iceberg table {self._label} does not exist.", "Create it, or change schema_save_mode."
            )
        schema = new_schema(given, options, {}, 0)
        for column, field in zip(given.carried, schema.fields, strict=True):
            if not can_fit(column.data_type, schemas.type_of(field.field_type)):
                raise BadInput(
                    f"{given.full_name}.{column.name} cannot become a {field.field_type}.", "Correct column_types."
                )
        return {
            "schema": schema,
            "partition_spec": schemas.partition_spec(
                fill_placeholders(options.partition_keys, given), schema, self._label
            ),
            "properties": _CREATED_PROPERTIES | options.write_properties | options.create_properties,
        }

    def _future_place(self) -> str:
        """Empty where only the server knows it."""
        catalog = self._warehouse.catalog()
        if self._options.kind == "hadoop":
            return str(catalog.location(self._name))
        with contextlib.suppress(NoSuchNamespaceError):
            return str(catalog.load_namespace_properties(self._name[:-1]).get("location") or "")
        return self._namespace_properties().get("location", "")

    def _namespace_properties(self) -> dict[str, str]:
        warehouse = self._options.catalog.get("warehouse", "").rstrip("/")
        return {"location": f"{warehouse}/{self._name[0]}.db"} if self._options.kind == "hive" and warehouse else {}
