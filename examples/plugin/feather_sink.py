"""A sink that writes each part of a table as an Arrow (Feather) file."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa

from seaway import durable_files
from seaway.connectors.plain import PlainSink
from seaway.jobs.options import LocalPath, Options, named
from seaway.model.tables import TableSchema


class FeatherOptions(Options):
    path: LocalPath = named("path", description="The folder.")


class FeatherSink(PlainSink):
    options_model = FeatherOptions

    def write(self, table: TableSchema, batches: Iterator[pa.RecordBatch], part: str) -> None:
        if (first := next(batches, None)) is None:
            return
        folder = Path(self.options.path)
        durable_files.make_folder(folder)
        draft = folder / f".{part}"
        with pa.ipc.new_file(str(draft), first.schema) as file:
            for batch in chain([first], batches):
                file.write_batch(batch)
        durable_files.sync(draft)
        # Named by its part, so that one which comes again after a crash replaces itself.
        draft.replace(folder / f"{part}.arrow")
        durable_files.sync(folder)
