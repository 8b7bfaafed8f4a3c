"""A Hive table beside the table that is written to it."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from seaway.connectors.hive.tables import HiveTable
from seaway.connectors.lakes.fitting import can_fit, fitted
from seaway.errors import BadValue, TableFault
from seaway.formats.partitions import NULL
from seaway.model.tables import Column, TableSchema
from seaway.rows.arrow_types import arrow_type
from seaway.rows.text_form import as_text
from seaway.values.columns import matches, numbers, pc

_FIX = "Correct the value, or give the Hive table a wider column."


class Fit:
    """Which given column fills each of the table's. Raises TableFault unless all fit."""

    def __init__(self, table: HiveTable, given: TableSchema) -> None:
        self.table, self._given = table, given
        self.columns = {column.name: column for column in (*table.columns, *table.keys)}
        self.fillers = {column.name.lower(): column for column in given.carried}
        if table.is_bucketed or table.storage.header_lines:
            raise TableFault(f"{table.name} has buckets or header lines.", "Write to a table without them.")
        if len(self.fillers) < len(given.carried):
            raise TableFault(f"Two columns of {given.full_name} differ only in case.", "Rename one with FieldRename.")
        for name, column in self.fillers.items():
            if name not in self.columns:
                raise TableFault(f"The Hive table {table.name} has no column {name}.", "Add it, or leave it out.")
            if not can_fit(column.data_type, self.columns[name].data_type):
                raise TableFault(
                    f"{table.name}.{name} is a {self.columns[name].type}, which cannot take a {column.type}.",
                    "Change its type, or cast the column in a transform.",
                )
        if lacking := [key.name for key in table.keys if key.name not in self.fillers]:
            raise TableFault(
                f"{given.full_name} has no {lacking[0]}, which partitions {table.name}.", "Add it with Sql."
            )

    def values(self, given: Column, values: Any) -> Any:
        column = self.columns[given.name.lower()]
        values = fitted(values, given, column.data_type, self._given, _FIX)
        if column.length and (numbers(pc.utf8_length(values)) > column.length).any():
            raise BadValue(
                f"A value of {self.table.name}.{column.name} has more than {column.length} characters.", _FIX
            )
        if column in self.table.keys and matches(as_text(values), f"^(|{NULL}|(?s:.){{200,}})$").any():
            raise BadValue(
                f"A value of {self.table.name}.{column.name} is empty or too long, so it cannot name a partition.",
                "Replace it in a transform.",
            )
        return values

    def rows(self, given: Mapping[str, Any]) -> pa.RecordBatch:
        found = {name: self.values(column, given[column.name]) for name, column in self.fillers.items()}
        count = len(next(iter(found.values())))
        nulls = {
            name: pa.nulls(count, arrow_type(c.data_type)) for name, c in self.columns.items() if name not in found
        }
        return pa.record_batch(found | nulls).select(list(self.columns))
