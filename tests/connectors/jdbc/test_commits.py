"""Staged rows reach the target once, whatever is repeated."""

import random
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.jdbc.writing import turns
from seaway.connectors.plain import BatchRows
from seaway.errors import NeedsOperator, TableFault
from seaway.model.progress import Split, TableState
from tests.connectors.jdbc.databases import fake, job, sync
from tests.support.in_process import bindings
from tests.support.waiting import wait_for

FIELDS = {"id": "int", "a": "string", "b": "string"}
ALL = "SELECT * FROM t ORDER BY id"
STATE = TableState(generation=1)
UNCHANGED = object()


class Pipeline:
    def __init__(self, settings, database, follows=False, **options):
        [binding] = bindings(job(fake(FIELDS, [[0, "", ""]]), database.block(**options)), settings)
        [target] = binding.targets[0].values()
        self.sink, self.table = binding.sinks[0], target.table.but(changelog=follows)
        self.writer = replace(binding.writer(0, epoch=1), follows=follows)
        self.sink.prepare(self.writer, self.table, 1)

    def stage(self, number, *rows):
        batch = pa.RecordBatch.from_pylist([dict(zip(FIELDS, row, strict=True)) for row in rows])
        split = Split(number=number, bounds="")
        return self.sink.load_split(self.writer, self.table, STATE, split, BatchRows(lambda: [batch]), None).files

    def finish(self, files):
        return self.sink.finish_load(self.writer, self.table, STATE, files)

    def changes(self, *changes):
        """Each is an operation, the old key and the new row."""
        zeros, rows = np.zeros(len(changes), np.int64), [row or (None,) * 3 for _, _, row in changes]
        columns = dict(zip(FIELDS, zip(*rows, strict=True), strict=True))

        def texts(values):
            return pa.array([None if value in (None, UNCHANGED) else str(value) for value in values], pa.string())

        batch = ChangeBatch(
            np.array([op for op, _, _ in changes], np.uint8),
            *[zeros] * 4,
            before={"id": texts(key for _, key, _ in changes)},
            after={name: texts(values) for name, values in columns.items()},
            unchanged={name: np.array([value is UNCHANGED for value in columns[name]]) for name in ("a", "b")},
        )
        with self.sink.open_changes(self.writer, None, 10) as writer:
            writer.write(self.table, STATE, batch)
            return writer.finish(None, {}).files


def test_a_commit_repeated_after_a_crash_doubles_nothing(settings, database, tmp_path):
    pipeline = Pipeline(settings, database)
    files = pipeline.finish(pipeline.stage(0, (1, "a", "b")))
    shutil.copytree(settings.home / "jdbc", tmp_path / "at the crash")
    assert database.texts(ALL) == []
    pipeline.sink.commit(pipeline.writer, 1, files)
    pipeline.sink.commit(pipeline.writer, 1, files)
    shutil.rmtree(settings.home / "jdbc")
    shutil.copytree(tmp_path / "at the crash", settings.home / "jdbc")
    pipeline.sink.commit(pipeline.writer, 1, files)
    assert database.texts(ALL) == [("1", "a", "b")]
    assert [path.name for path in settings.home.glob("jdbc/staged/*/*")] == ["committed"]


def test_a_slow_checkpoint_frees_the_target_and_its_commit_writes_again(settings, database, monkeypatch):
    monkeypatch.setattr(turns, "HOLD_S", 0)
    pipeline = Pipeline(settings, database, primary_keys="id")
    files = pipeline.finish(pipeline.stage(1, (1, "later", "")) + pipeline.stage(0, (1, "earlier", "")))
    wait_for(lambda: not turns._busy)
    database.run("INSERT INTO t VALUES (2, 'own', '')")
    pipeline.sink.commit(pipeline.writer, 1, files)
    assert database.texts(ALL) == [("1", "later", ""), ("2", "own", "")]


def test_an_abort_keeps_only_the_listed_files(settings, sqlite):
    pipeline = Pipeline(settings, sqlite)
    kept, lost = pipeline.stage(0, (1, "a", "")), pipeline.stage(1, (2, "b", ""))
    pipeline.finish(kept + lost)
    pipeline.sink.abort(pipeline.writer, kept)
    with pytest.raises(NeedsOperator, match="are gone"):
        pipeline.finish(lost)
    pipeline.sink.commit(pipeline.writer, 1, pipeline.finish(kept))
    pipeline.sink.release(pipeline.writer)
    assert sqlite.rows(ALL) == [(1, "a", "")]
    assert not list(settings.home.glob("jdbc/staged/*"))


def test_the_ledger_does_not_grow_with_each_run(settings, sqlite):
    sizes = []
    for _ in range(3):
        sync(settings, fake(FIELDS, [[1, "a", "b"]]), sqlite.block())
        sizes += sqlite.rows("SELECT count(*) FROM _seaway_ledger_v1")
    assert sizes == [(2,)] * 3


def test_random_changes_leave_the_target_as_the_source(settings, database):
    pipeline, rng, model = Pipeline(settings, database, follows=True, primary_keys="id"), random.Random(1), {}
    for checkpoint in range(8):
        changes = []
        for step in range(60):
            key, other, values = rng.randrange(12), rng.randrange(12), [f"{checkpoint}.{step}", rng.choice(["x", None])]
            if rng.random() < 0.01:
                changes.append((Op.TRUNCATE, None, None))
                model.clear()
            elif key not in model:
                changes.append((Op.INSERT, None, (key, *values)))
                model[key] = values
            elif rng.random() < 0.25:
                changes.append((Op.DELETE, key, None))
                del model[key]
            else:
                new, old = key if other in model else other, model.pop(key)
                given = [rng.choice([value, UNCHANGED]) for value in values]
                changes.append((Op.UPDATE, key, (new, *given)))
                model[new] = [was if now is UNCHANGED else now for was, now in zip(old, given, strict=True)]
        pipeline.sink.commit(pipeline.writer, checkpoint, pipeline.changes(*changes))
        assert database.texts(ALL) == [(str(key), *values) for key, values in sorted(model.items())]


def test_changes_that_the_target_refuses_wait_until_it_takes_them(settings, sqlite):
    pipeline = Pipeline(settings, sqlite, follows=True, primary_keys="id")
    files = pipeline.changes((Op.INSERT, None, (2, "a", "b")), (Op.UPDATE, 1, (1, "new", UNCHANGED)))
    with pytest.raises(NeedsOperator, match=r"lacks a row whose update does not carry b.*seaway resume"):
        pipeline.sink.commit(pipeline.writer, 1, files)
    assert sqlite.rows(ALL) == []
    sqlite.run("INSERT INTO t VALUES (1, 'old', 'long')")
    pipeline.sink.commit(pipeline.writer, 1, files)
    assert sqlite.rows(ALL) == [(1, "new", "long"), (2, "a", "b")]


def test_a_resync_replaces_the_jobs_own_rows_and_never_anothers(settings, sqlite):
    first = Pipeline(settings, sqlite, follows=True)
    for generation in (1, 2):
        first.sink.prepare(first.writer, first.table, generation)
        first.sink.commit(first.writer, generation, first.finish(first.stage(0, (generation, "", ""))))
    second = Pipeline(settings, sqlite, follows=True)
    second.sink.commit(second.writer, 1, second.finish(second.stage(0, (3, "", ""))))
    with pytest.raises(TableFault, match="rows that this sink did not write"):
        second.sink.prepare(second.writer, second.table, 2)
    assert sqlite.rows(ALL) == [(2, "", ""), (3, "", "")]
