"""An Iceberg table beside the table that is written to it: whose rows it holds, and which column goes where."""

import functools
import itertools
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.types import FixedType, NestedField, UUIDType

from seaway.connectors.iceberg import schemas
from seaway.connectors.iceberg.options import IcebergSinkOptions
from seaway.connectors.iceberg.writing.data_files import stored
from seaway.connectors.iceberg.writing.receipts import CREATED, receipt_of
from seaway.connectors.lakes.fitting import can_fit, fitted
from seaway.connectors.protocols import Alteration, Writer, schema_changed
from seaway.errors import BadValue, TableFault
from seaway.model.datatypes import NESTED, Kind
from seaway.model.tables import Column, TableSchema
from seaway.rows.arrow_types import arrow_type
from seaway.values.columns import pc

_FIX = "Correct the value, or make the column a string with `column_types` and copy the table again."


def new_schema(given: TableSchema, options: IcebergSinkOptions, old: Mapping[str, NestedField], last_id: int) -> Schema:
    """A field of `old`, by the name of the column that takes it over, keeps its id where its type allows."""
    ids, fields = itertools.count(last_id + 1), []
    for column in given.carried:
        wanted, required = schemas.wanted_type(column, given, options.column_types), column.name in given.key
        kept = column.name in old and schemas.as_promoted(old[column.name], wanted)
        field = kept or schemas.new_field(column.name, wanted, ids, required and not old)
        fields.append(field.model_copy(update={"name": column.name, "required": field.required and required}))
    return schemas.schema_of(fields, given.key)


def head_of(table: Table, branch: str) -> Snapshot | None:
    """A new branch starts from the main one."""
    return table.snapshot_by_name(branch) or table.current_snapshot()


class Target:
    """A copy may come with a new schema, which is committed with its rows."""

    def __init__(
        self, table: Table, given: TableSchema, options: IcebergSinkOptions, writer: Writer, is_copy: bool
    ) -> None:
        self.table, self.given, self.options, self.writer = table, given, options, writer
        self.label, self.head = ".".join(table.name()), head_of(table, options.branch)
        self.receipt = receipt_of(table, writer)
        is_own = bool(self.receipt and self.receipt.alone and self.receipt.pipeline == writer.pipeline)
        recreates = options.schema_save_mode == "RECREATE_SCHEMA"
        self.replaces = is_copy and (
            recreates or options.data_save_mode != "APPEND_DATA" or (writer.follows and is_own)
        )
        if table.format_version != 2:
            raise TableFault(f"{self.label} has format-version {table.format_version}.", "Seaway writes version 2.")
        self.schema = table.schema()
        if self.replaces and (recreates or CREATED in table.properties):
            self.schema = self._checked(new_schema(given, options, self._fields(), table.metadata.last_column_id))
        elif is_copy and (options.evolves or (writer.follows and CREATED in table.properties)):
            self.schema = self._extended()

    @property
    def has_rows(self) -> bool:
        return bool(self.head) and (self.head.summary or {}).get("total-data-files") != "0"  # type: ignore[union-attr]

    @functools.cached_property
    def fields(self) -> dict[str, NestedField]:
        """By the name of the given column. Raises TableFault unless all fit."""
        found = self._fields()
        for column in self.given.carried:
            if column.name not in found:
                raise TableFault(
                    f"The Iceberg table {self.label} has no column {column.name}.",
                    "Add it, or set iceberg.table.schema-evolution-enabled.",
                )
            wanted = schemas.type_of(found[column.name].field_type)
            if not can_fit(column.data_type, wanted) or (column.name in self.given.key and wanted.kind in NESTED):
                raise TableFault(
                    f"{self.label}.{column.name} is a {wanted}, which cannot take the {column.type} of its source.",
                    "Change its type, or cast the column in a transform.",
                )
        if unfilled := [field.name for field in self.schema.fields if field.required and field not in found.values()]:
            raise TableFault(
                f"{self.label}.{unfilled[0]} is required, and the job does not fill it.", "Make it optional."
            )
        if any(part.source_id not in [f.field_id for f in self.schema.fields] for part in self.table.spec().fields):
            raise TableFault(f"{self.label} is partitioned by a nested field.", "Partition it by whole columns.")
        return found

    def check_save_mode(self) -> None:
        receipt, writer = self.receipt, self.writer
        is_own = receipt and receipt.alone and (receipt.pipeline == writer.pipeline or not writer.follows)
        may_drop = is_own or self.options.schema_save_mode == "RECREATE_SCHEMA"
        if self.options.data_save_mode == "ERROR_WHEN_DATA_EXISTS" and self.has_rows and not may_drop:
            raise TableFault(f"The Iceberg table {self.label} already holds other rows.", "Drop it, or choose another.")

    def check_unbroken(self) -> None:
        """Changes must not go on over a table that has lost earlier ones."""
        if not self.receipt or ((self.head and self.head.sequence_number) or 0) < self.receipt.sequence_number:
            raise TableFault(f"{self.label} has been made anew, or rolled back.", "Run `seaway resync` on the table.")

    def fit(self, column: Column, values: Any) -> Any:
        field = self.fields[column.name]
        values = fitted(values, column, schemas.type_of(field.field_type), self.given, _FIX)
        if isinstance(field.field_type, UUIDType | FixedType):
            try:
                stored(values, field.field_type, schemas.file_schema(Schema(field)).field(0).type)
            except ValueError:
                raise BadValue(f"A value of {self.label}.{column.name} is no {field.field_type}.", _FIX) from None
        is_uuid = isinstance(field.field_type, UUIDType) and column.data_type.kind is Kind.TEXT
        return pc.ascii_lower(values) if is_uuid else values

    def whole_rows(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        """By the table's own names, with nulls for the fields that the job does not fill."""
        count, found = len(next(iter(columns.values()))), {self.fields[name].name: v for name, v in columns.items()}
        for field in self.schema.fields:
            found.setdefault(field.name, pa.nulls(count, arrow_type(schemas.type_of(field.field_type))))
        return found

    def altered(self, alteration: Alteration) -> Schema:
        """Fields that the job does not fill stay."""
        after, old = alteration.after, self.fields
        if alteration.before.id != after.id or any(fill is not None for fill in alteration.fills.values()):
            raise schema_changed(alteration.before, "it has a new name, or a new column with a value in old rows")
        others = {field.name: field for field in self.schema.fields if field not in old.values()}
        kept = {name: old[before] for name, before in alteration.kept.items() if before in old}
        fields = list(new_schema(after, self.options, others | kept, self.table.metadata.last_column_id).fields)
        for place, column in enumerate(after.carried):
            if (field := kept.get(column.name)) and field.field_id != fields[place].field_id:
                before = alteration.before.column(alteration.kept[column.name])
                if (before.type, before.unbounded) != (column.type, column.unbounded):
                    raise schema_changed(alteration.before, f"Iceberg cannot give {column.name} its new type")
                fields[place] = field.model_copy(update={"name": column.name})
        fields += [field for name, field in others.items() if name not in [f.name for f in fields]]
        return self._checked(schemas.schema_of(fields, after.key))

    def _fields(self) -> dict[str, NestedField]:
        exact = {field.name: field for field in self.schema.fields}
        taken = [column.name for column in self.given.carried]
        loose = {} if self.options.case_sensitive else {n.lower(): f for n, f in exact.items() if n not in taken}
        found = {name: exact.get(name) or loose.pop(name.lower(), None) for name in taken}
        return {name: field for name, field in found.items() if field}

    def _extended(self) -> Schema:
        known, ids = self._fields(), itertools.count(self.table.metadata.last_column_id + 1)
        fields = {field.field_id: field for field in self.schema.fields}
        for column in self.given.carried:
            wanted, field = schemas.wanted_type(column, self.given, self.options.column_types), known.get(column.name)
            field = (
                (schemas.as_promoted(field, wanted) or field) if field else schemas.new_field(column.name, wanted, ids)
            )
            fields[field.field_id] = field
        return Schema(*fields.values(), identifier_field_ids=self.schema.identifier_field_ids)

    def _checked(self, schema: Schema) -> Schema:
        used = [f.source_id for f in self.table.spec().fields] + [f.source_id for f in self.table.sort_order().fields]
        if lost := [number for number in used if number not in schema.field_ids]:
            raise TableFault(
                f"{self.label} is partitioned or sorted by {self.schema.find_column_name(lost[0])}, which has changed.",
                "Drop the Iceberg table, and run `seaway resync` on it.",
            )
        return schema
