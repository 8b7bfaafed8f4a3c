"""What the runtime relies on, checked on every connector."""

import contextlib
import pickle
from dataclasses import replace
from urllib.parse import urlsplit

import pyarrow as pa
import pytest

from seaway.connectors.lakes.protocols import StagesByTable
from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import Selection, TransactionalSink
from seaway.connectors.registry import installed, open_source, plugin_for
from seaway.jobs.definition import read_job
from seaway.model.progress import Phase, Split, TableState
from seaway.rows.arrow_types import arrow_type
from seaway.rows.typed import typed_batch
from tests.connectors.contract_cases import ROWS, SINKS, SOURCES, fake_source
from tests.support.in_process import bindings

pytestmark = pytest.mark.usefixtures("example_plugin")


def test_every_installed_connector_has_a_case():
    for role, cases in (("source", SOURCES), ("sink", SINKS)):
        assert {name.partition(":")[0].lower() for name in cases} == set(installed(role))


@pytest.mark.parametrize("name", SOURCES)
def test_source_gives_each_row_in_one_split_and_the_same_rows_again(name, request, settings):
    case = SOURCES[name](request)
    (connector,) = read_job({"source": [case.block], "sink": [{"plugin_name": "Console"}]}).graph.sources
    assert all(
        field.description for field in plugin_for("source", connector, settings).options_model.model_fields.values()
    )
    source = open_source(connector, settings)
    (table,) = source.tables()
    assert source.tables() == [table]
    assert isinstance(source.check([table], None), set)
    assert (urlsplit(case.block.get("url", "")).password or "\0") not in source.endpoint

    with contextlib.closing(source.snapshot()) as snapshot:
        splits, storage = snapshot.splits(table, False), snapshot.storage(table)

        def read(split, columns):
            # As in a task: another object, and only what can be sent there.
            rows = open_source(connector, settings).read_split(
                *pickle.loads(pickle.dumps((table, split, snapshot.token, storage, Selection(columns))))
            )
            batches = [typed_batch(batch, table).select(columns) for batch in rows.batches()]
            assert all(b.schema.types == [arrow_type(table.column(c).data_type) for c in columns] for b in batches)
            return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]

        names = tuple(column.name for column in table.columns)
        parts = [read(split, names) for split in splits]
        assert len({split.number for split in splits}) == len(splits)
        assert sorted(row for part in parts for row in part) == case.rows
        assert read(splits[-1], names[1:]) == [row[1:] for row in parts[-1]]


class Load:
    """A copy of two splits into a sink, a step at a time."""

    def __init__(self, case, request, settings):
        (self.binding,) = bindings({"source": [fake_source(request).block], "sink": [case.block]}, settings)
        (target,) = self.binding.targets[0].values()
        self.sink, self.table, self.writer = self.binding.sinks[0], target.table, self.binding.writer(0, epoch=1)
        self.state = TableState(generation=1, phase=Phase.COPYING, load_id="load")
        self.splits = [Split(number=number, bounds="") for number in range(2)]
        self.sink.check(self.writer, [self.table], set())
        self.begin()
        if isinstance(self.sink, TransactionalSink):
            self.sink.begin_load(self.writer, self.table, self.state, self.splits)

    def begin(self, keep=()):
        if isinstance(self.sink, TransactionalSink):
            self.sink.claim(self.writer)
        else:
            self.sink.abort(self.writer, keep)
        if isinstance(self.sink, StagesByTable):
            self.sink.abort_table(self.writer, self.table, keep)
        self.sink.prepare(self.writer, self.table, 1)

    def restart(self, keep):
        self.writer = replace(self.writer, epoch=self.writer.epoch + 1)
        self.begin(keep)

    def write(self, number, rows, as_text=False):
        ids = pa.array([row[0] for row in rows], pa.int64())
        batch = pa.record_batch(
            {"id": ids.cast(pa.string()) if as_text else ids, "label": pa.array([row[1] for row in rows], pa.string())}
        )
        batches = BatchRows(lambda: [batch[:9], batch[9:]] if rows else [])
        written = self.sink.load_split(self.writer, self.table, self.state, self.splits[number], batches, None)
        assert written.rows == len(rows)
        return written.files

    def finish(self, files, rows):
        state = self.state.but(phase=Phase.DONE, rows_copied=rows)
        if isinstance(self.sink, TransactionalSink):
            self.sink.finish_load(self.writer, self.table, state)
        else:
            files = self.sink.finish_load(self.writer, self.table, state, files)
            self.sink.commit(self.writer, 1, files)
            self.writer = replace(self.writer, epoch=self.writer.epoch + 1)
            self.sink.commit(self.writer, 1, files)
        self.sink.release(self.writer)


@pytest.mark.parametrize("name", SINKS)
def test_sink_holds_each_row_once_after_a_crash_and_a_repeated_commit(name, request, settings):
    case = SINKS[name](request)
    load = Load(case, request, settings)
    assert all(field.description for field in type(load.sink).options_model.model_fields.values())
    files = load.write(0, ROWS[:100])
    load.write(1, ROWS[100:])  # Its answer is lost.
    load.restart(keep=files)
    files += load.write(1, ROWS[100:], as_text=True)
    if case.read_back and case.hides_until_commit:
        assert case.read_back() == []
    load.finish(files, len(ROWS))
    if case.read_back:
        assert sorted(case.read_back()) == ROWS


@pytest.mark.parametrize("name", SINKS)
def test_sink_takes_splits_without_rows(name, request, settings):
    case = SINKS[name](request)
    load = Load(case, request, settings)
    load.finish(load.write(0, []) + load.write(1, []), rows=0)
    if case.read_back:
        assert case.read_back() == []
