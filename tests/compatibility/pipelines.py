"""One run of a job, driven a step at a time. Its ids are the same each time, and its tables' come from the planner."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa

from seaway.changes.from_rows import changes_of
from seaway.connectors.plain import BatchRows
from seaway.model.plans import Connector, Node, PipelinePlan, TablePlan
from seaway.model.progress import Cursor, Phase, Split, TableState
from seaway.model.tables import Column, TableSchema
from seaway.planner.binding import bind
from seaway.rows.kinds import ROW_KIND, RowKind

FIELDS = [("id", pa.int64()), ("label", pa.string()), (ROW_KIND, pa.uint8())]
SPLITS = [Split(number=number, bounds=f"bounds {number}", estimated_bytes=100 + number) for number in range(2)]
COPYING = TableState(generation=1, phase=Phase.COPYING, load_id="load", storage="files", cut="cut")
FIRST_ROWS = [(1, "é"), (2, None)]
CHANGES = [
    (1, "é", RowKind.DELETE),
    (2, None, RowKind.UPDATE_BEFORE),
    (2, "two", RowKind.UPDATE_AFTER),
    (3, "three", RowKind.INSERT),
]
CHANGED_ROWS = [(2, "two"), (3, "three")]


def cursor(sequence):
    return Cursor(topic_id="topic", log_id="log", offset=2 * sequence, sequence=sequence, position="0/1A", turn=4)


def batch_of(rows):
    """A row may end with its kind."""
    return pa.record_batch(list(zip(*rows, strict=True)), pa.schema(FIELDS[: len(rows[0])]))


def source_table(name):
    return TableSchema(
        id=name,
        name=name,
        columns=(Column(id=1, name="id", type="bigint", nullable=False), Column(id=2, name="label")),
        key=("id",),
        key_is_enforced=True,
        primary_key=("id",),
        full_images=True,
        version="1",
    )


def connector(block):
    return Connector(plugin=block["plugin_name"], options=json.dumps(block))


def bound(sink, settings, job_id, job_name, names, transforms=()):
    """A job whose name is `stream` follows a log."""
    source = {"plugin_name": "FakeSource", "schema": {"fields": {"id": "bigint"}}}
    plan = PipelinePlan(
        id=f"{job_id}-1",
        job_id=job_id,
        job_name=job_name,
        sources=(connector(source),),
        transforms=tuple(Node(connector=connector(block), inputs=(n,)) for n, block in enumerate(transforms)),
        sinks=(Node(connector=connector(sink), inputs=(len(transforms),)),),
        endpoint="endpoint",
        source_id="source" if job_name == "stream" else None,
        tables=tuple(TablePlan(table=source_table(name)) for name in names),
    )
    return bind(plan, settings)


class Run:
    def __init__(self, sink, settings, job_name, number=1, epoch=5, names=("items",)):
        binding = bound(sink, settings, f"{job_name}{number}", job_name, names)
        self.sink, self.writer = binding.sinks[0], binding.writer(0, epoch)
        self.tables = {target.table.name: target.table for target in binding.targets[0].values()}

    def check(self):
        self.sink.check(self.writer, list(self.tables.values()), ())

    def prepare(self, name="items"):
        return self.sink.prepare(self.writer, self.tables[name], 1)

    def load(self, rows, name="items", split=SPLITS[0]):
        batches = BatchRows(lambda: [batch_of(rows)])
        return self.sink.load_split(self.writer, self.tables[name], COPYING, split, batches, None).files

    def change(self, state, start):
        """From that cursor to the next."""
        changes = changes_of(batch_of(CHANGES), ["id", "label"])
        changes = replace(changes, commits=np.full(3, 0x1B), ordinals=np.arange(1, 4))
        with self.sink.open_changes(self.writer, start, 20) as writing:
            writing.write(self.tables["items"], state, changes)
            return writing.finish(cursor(start.sequence + 1), {}).files
