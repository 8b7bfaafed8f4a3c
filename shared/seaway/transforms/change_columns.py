"""The transform that records in each row its last change, and can keep deleted rows."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import model_validator

from seaway.changes.arrays import take
from seaway.errors import BadInput
from seaway.jobs.options import Options, named
from seaway.model.base import digest
from seaway.model.tables import Column, TableSchema
from seaway.rows.kinds import RowKind
from seaway.transforms.protocols import Computed, Given, Marks, Step
from seaway.transforms.steps import extension
from seaway.values.columns import constants

_OPERATIONS = {RowKind.INSERT: "insert", RowKind.DELETE: "delete"}
_INSTANT = pa.timestamp("us", "UTC")


class ChangeColumnsOptions(Options):
    deleted: str = named("soft_delete", default="", description="A deleted row stays, with true in this column.")
    operation: str = named("operation", default="", description="A column for `copy`, `insert`, `update` or `delete`.")
    commit_time: str = named("commit_time", default="", description="A column for it. Null in a copied row.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if not (self.deleted or self.operation or self.commit_time):
            raise ValueError("give soft_delete, operation or commit_time")
        return self


class ChangeColumns:
    options_model = ChangeColumnsOptions

    def __init__(self, options: ChangeColumnsOptions) -> None:
        self._marks = marks = Marks(options.deleted, options.operation, options.commit_time)
        types = (marks.deleted, "boolean"), (marks.operation, "string"), (marks.commit_time, "timestamp_tz")
        self._columns = [Column(name=name, type=spelling) for name, spelling in types if name]

    def bind(self, table: TableSchema) -> list[Step]:
        if taken := {column.name for column in table.columns} & {column.name for column in self._columns}:
            raise BadInput(f"The table {table.full_name} already has a column {min(taken)!r}.", "Choose another name.")
        if table.changelog and not table.key:
            raise BadInput(
                f"{table.full_name} has no key, so a change could not find the row that it is to mark.",
                "Give it a primary key, or leave it out of this job.",
            )
        marks = self._marks if self._marks.deleted and table.changelog else None
        recipe = digest(self._marks)
        return [extension(table, self._columns, compute=self._compute, volatile=True, marks=marks, recipe=recipe)]

    def _compute(self, given: Given) -> Computed:
        marks, times = self._marks, given.commit_times_us
        names = [_OPERATIONS.get(kind, "update") if times is not None else "copy" for kind in RowKind]
        values: dict[str, Any] = {
            marks.deleted: pa.repeat(False, len(given)),
            marks.operation: take(constants(*names), given.kinds.astype(np.int64)),
            marks.commit_time: pa.nulls(len(given), _INSTANT) if times is None else pa.array(times, _INSTANT),
        }
        return Computed({name: column for name, column in values.items() if name})
