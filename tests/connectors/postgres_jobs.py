"""Jobs and hand-driven loads for the tests of the PostgreSQL connector."""

import json
import uuid

import pyarrow as pa

from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import Selection, Writer
from seaway.connectors.registry import open_sink, open_source
from seaway.model.plans import Connector
from seaway.model.progress import Phase, Split, TableState
from seaway.rows.arrow_types import table_from_arrow
from seaway.rows.text_form import as_text
from tests.support.in_process import run_job


def jdbc(database, /, **options):
    return {"plugin_name": "Jdbc", "url": database.url} | options


def run(settings, source, sink, name="job"):
    return run_job({"source": [source], "sink": [sink]}, settings, name).rows


def fake(fields, *rows, **schema):
    """A row is its values, after its kind if that is not INSERT."""
    kinds = ("UPDATE_BEFORE", "UPDATE_AFTER", "DELETE")
    listed = [{"kind": r[0], "fields": r[1:]} if r[0] in kinds else {"kind": "INSERT", "fields": r} for r in rows]
    return {"plugin_name": "FakeSource", "schema": {"table": "t", "fields": fields} | schema, "rows": listed}


def source_on(database, settings, plugin="Jdbc", **options):
    return open_source(Connector(plugin=plugin, options=json.dumps({"url": database.url} | options)), settings)


def read_splits(source, table=None, conditions=()):
    """Each split's rows, in their text form."""
    table, snapshot = table or source.tables()[0], source.snapshot()
    selection = Selection(tuple(column.name for column in table.columns), conditions)
    try:
        storage = snapshot.storage(table)
        return [
            texts(source.read_split(table, split, snapshot.token, storage, selection))
            for split in snapshot.splits(table, whole=False)
        ]
    finally:
        snapshot.close()


def texts(rows):
    return [
        row for batch in rows.batches() for row in zip(*(as_text(c).to_pylist() for c in batch.columns), strict=True)
    ]


class Load:
    """One writer's load of some splits, each a list of batches, a step at a time."""

    def __init__(self, database, settings, splits, key=(), pipeline=None, epoch=1, table=None, **options):
        self.splits = [[pa.record_batch(batch) for batch in split] for split in splits]
        self.table = table or table_from_arrow("t", self.splits[0][0].schema, key)
        self.sink = open_sink(Connector(plugin="Jdbc", options=json.dumps({"url": database.url} | options)), settings)
        self.writer = Writer(pipeline or f"{uuid.uuid4().hex}-1", "job", epoch, "", follows=False, table_count=1)
        self.state = TableState(generation=1, phase=Phase.COPYING, load_id="load")

    def prepare(self):
        self.sink.check(self.writer, [self.table], ())
        self.sink.claim(self.writer)
        return self.sink.prepare(self.writer, self.table, 1)

    def begin(self):
        self.prepare()
        splits = [Split(number=number, bounds="") for number in range(len(self.splits))]
        self.sink.begin_load(self.writer, self.table, self.state, splits)
        return self

    def load(self, *numbers):
        for number in numbers:
            split, rows = Split(number=number, bounds=""), BatchRows(lambda n=number: self.splits[n])
            self.sink.load_split(self.writer, self.table, self.state, split, rows, None)
        return self

    def finish(self):
        self.sink.finish_load(self.writer, self.table, self.state.but(phase=Phase.DONE))
        self.sink.release(self.writer)

    def run(self):
        self.begin().load(*range(len(self.splits))).finish()
