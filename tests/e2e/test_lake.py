"""Parquet files, staged out of sight and published at checkpoints."""

import contextlib
import datetime
import decimal
import itertools
import os
import signal

import pytest

from seaway.bus import codec
from seaway.bus.topics import Topic
from seaway.model.progress import Manifest
from tests.support import lake
from tests.support.background import repeating
from tests.support.tables import BINS, MANUALS
from tests.support.topics import records
from tests.support.waiting import wait_for


def assert_in_lake(lab, folder, *tables, name=None):
    lab.settle(name)
    for table in tables:
        assert lake.replay(folder, table) == lab.source.rows(f"SELECT * FROM {table} ORDER BY id")


def test_changes_carry_operation_position_and_commit_time(lab, tmp_path):
    lab.source.run(BINS, MANUALS)
    lab.cli("sync", lab.source.url, "./lake", "--follow", "--detach", "--name", lab.name, cwd=tmp_path)
    lab.settle()
    started = datetime.datetime.now(datetime.UTC)
    lab.source.run(
        "INSERT INTO bins VALUES (3, 'new'); UPDATE bins SET id = 4 WHERE id = 1; DELETE FROM bins WHERE id = 2",
        "TRUNCATE bins; INSERT INTO bins VALUES (6, 'y')",
        "UPDATE manuals SET rev = 1",
    )
    assert_in_lake(lab, tmp_path / "lake", "bins", "manuals")

    rows = sorted(lake.read(tmp_path / "lake", "bins"), key=lambda row: row["_position"])
    operations = ["snapshot", "snapshot", "insert", "update", "delete", "truncate", "insert"]
    assert [row["_operation"] for row in rows] == operations
    assert len({row["_position"] for row in rows[2:]}) == 5
    assert all(started <= row["_commit_time"] <= datetime.datetime.now(datetime.UTC) for row in rows[2:])


def test_plain_copy_has_typed_columns_and_replaces_its_last_run(lab, tmp_path):
    lab.source.run(
        """CREATE TABLE typed (id bigint, ok bool, price numeric(8,2), day date, at timestamptz, raw bytea, t text);
        INSERT INTO typed VALUES (1, true, 1.5, '2030-01-02', '2030-01-02 03:04:05.6+01', '\\x00ff', E'a\\tb\\\\N'),
            (2, NULL, NULL, NULL, NULL, NULL, NULL)"""
    )
    for _ in range(2):
        lab.cli("sync", lab.source.url, tmp_path)
    at = datetime.datetime(2030, 1, 2, 2, 4, 5, 600_000, datetime.UTC)
    assert [tuple(row.values()) for row in lake.read(tmp_path, "typed")] == [
        (1, True, decimal.Decimal("1.50"), datetime.date(2030, 1, 2), at, b"\x00\xff", "a\tb\\N"),
        (2, *[None] * 6),
    ]
    assert [path.name for path in tmp_path.iterdir()] == ["public"]


def test_value_that_parquet_cannot_hold_is_named(lab, tmp_path):
    lab.source.run("CREATE TABLE due (day date); INSERT INTO due VALUES ('2030-01-02'), ('infinity')")
    assert "public.due.day holds 'infinity'" in lab.cli("sync", lab.source.url, tmp_path, code=1)
    assert lake.files(tmp_path) == []


@pytest.mark.slow
def test_a_mysql_stream_is_copied_followed_and_copied_again(lab_for, tmp_path):
    (lab := lab_for("mysql", "postgresql")).source.run(*BINS.split(";")[:2])
    lab.start(target=tmp_path)
    for number in (3, 4):
        lab.source.run(f"INSERT INTO bins VALUES ({number}, 'new')", f"UPDATE bins SET tag = '{number}' WHERE id = 1")
        lab.settle()
        assert lake.replay(tmp_path, "bins", schema="") == lab.source.rows("SELECT * FROM bins ORDER BY id")
        lab.cli("resync", lab.name)
        lab.settle()


def test_resync_starts_a_new_generation(lab, tmp_path):
    lab.source.run(BINS)
    lab.start(target=tmp_path)
    lab.pause()
    lab.source.run("DELETE FROM bins WHERE id = 1")
    lab.cli("resync", lab.name)
    assert_in_lake(lab, tmp_path, "bins")


@contextlib.contextmanager
def staged_while_checkpoints_are_down(lab, folder):
    """The service stops after it has asked for a barrier, so the worker stages a file and waits for it."""
    with contextlib.ExitStack() as down:
        with lab.frozen("worker"):
            lab.source.run("INSERT INTO bins VALUES (3, 'staged')")
            lab.await_cached()
            lab.await_barrier()
            down.enter_context(lab.frozen("checkpoint"))
        wait_for(lambda: lake.staged(folder))
        yield down


@pytest.mark.slow
def test_nothing_is_published_while_the_checkpoint_service_is_down(lab, tmp_path):
    lab.source.run(BINS)
    lab.start(target=tmp_path)
    lab.start("database")
    published = lake.files(tmp_path)
    with staged_while_checkpoints_are_down(lab, tmp_path):
        # The other job shows that the worker goes on through many batches meanwhile.
        for n in range(4, 20):
            lab.source.run(f"INSERT INTO bins VALUES ({n}, 'later')")
            wait_for(lambda n=n: lab.target.rows("SELECT 1 FROM bins WHERE id = %s", n))
        assert lake.files(tmp_path) == published
        os.kill(lab.pid("checkpoint"), signal.SIGKILL)
    assert_in_lake(lab, tmp_path, "bins")


@pytest.mark.parametrize("completed", [False, True])
@pytest.mark.slow
def test_worker_killed_around_a_checkpoint_publishes_each_row_once(lab, tmp_path, completed):
    lab.source.run(BINS)
    job_id = lab.start(target=tmp_path).id

    def recorded():
        with contextlib.suppress(FileNotFoundError):
            manifests = (lab.settings.home / "checkpoints" / job_id).rglob("manifest.avro")
            return {file.staged for path in manifests for file in codec.decode(path.read_bytes(), Manifest).files}

    with staged_while_checkpoints_are_down(lab, tmp_path) as down:
        (file,) = lake.staged(tmp_path)
        if completed:
            inbox = Topic.CHECKPOINT_INBOX.of(lab.settings)
            wait_for(lambda: any(file.name.encode() in value for value in records(lab.settings, inbox)))
            with lab.frozen("worker"):
                down.close()
                wait_for(lambda: str(file) in (recorded() or ()))
                lab.kill("worker")
        else:
            lab.kill("worker")
    assert_in_lake(lab, tmp_path, "bins")
    assert lake.staged(tmp_path) == []


@pytest.mark.slow
def test_reader_sees_only_whole_files_and_each_row_once(lab, tmp_path):
    lab.source.run("CREATE TABLE bins AS SELECT n id, md5(n::text) tag FROM generate_series(1, 400000) n")
    lab.source.run("ALTER TABLE bins ADD PRIMARY KEY (id)")
    numbers = itertools.count(500_000)

    def look():
        ids = lake.column(tmp_path, "bins", "id")
        assert len(ids) == len(ids.unique())

    def insert():
        lab.source.run(f"INSERT INTO bins VALUES ({next(numbers)}, 'new')")

    with repeating(look, 0.2), repeating(insert, 0.05):
        lab.submit(target=tmp_path, split_rows=50_000)
        wait_for(lambda: lake.staged(tmp_path))
        lab.kill("jvm")
        lab.settle()
    assert_in_lake(lab, tmp_path, "bins")
    assert lake.staged(tmp_path) == []


@pytest.mark.slow
def test_two_jobs_share_one_slot_and_fail_independently(lab, tmp_path):
    folder = tmp_path / "lake"
    lab.source.run(BINS)
    lab.start()
    lab.start("lake", target=folder)
    assert len(lab.source.slots()) == 1

    lab.target.server.stop(immediate=True)
    lab.source.run("INSERT INTO bins VALUES (3, 'target down')")
    assert_in_lake(lab, folder, "bins", name="lake")
    lab.target.server.start()

    folder.rename(tmp_path / "away")
    folder.write_text("a file where the folder was")
    lab.source.run("INSERT INTO bins VALUES (4, 'lake down')")
    lab.until(lambda status: status.problems, "lake")
    lab.assert_replicated()
    folder.unlink()
    (tmp_path / "away").rename(folder)
    assert_in_lake(lab, folder, "bins", name="lake")

    lab.cli("delete", lab.name)
    lab.source.run("INSERT INTO bins VALUES (5, 'one job left')")
    assert_in_lake(lab, folder, "bins", name="lake")
    lab.cli("delete", "lake")
    assert lab.source.traces() == []
