"""A source with one row for each day of some years."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from seaway.connectors.plain import PlainSource
from seaway.jobs.options import SourceOptions, named
from seaway.model.tables import TableSchema
from seaway.rows.arrow_types import table_from_arrow

SCHEMA = pa.schema([("day", pa.date32()), ("is_workday", pa.bool_())])


class CalendarOptions(SourceOptions):
    first_year: int = named("first_year", ge=1000, le=9998, description="The first year.")
    last_year: int = named("last_year", ge=1000, le=9998, description="The last year.")


class CalendarSource(PlainSource):
    options_model = CalendarOptions
    is_local = True

    def tables(self) -> list[TableSchema]:
        return [table_from_arrow("calendar", SCHEMA, key=("day",))]

    def splits(self, table: TableSchema) -> list[str]:
        return [str(year) for year in range(self.options.first_year, self.options.last_year + 1)]

    def read(self, table: TableSchema, split: str) -> Iterator[pa.RecordBatch]:
        days = np.arange(np.datetime64(f"{split}-01-01"), np.datetime64(f"{int(split) + 1}-01-01"))
        yield pa.record_batch([pa.array(days), pa.array(np.is_busday(days))], schema=SCHEMA)
