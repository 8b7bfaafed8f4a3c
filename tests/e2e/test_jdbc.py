"""Databases that are reached through a driver, on a cluster."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from seaway.model.public import JobState
from seaway.runtime.jars import driver_jars
from seaway.runtime.java import java_home
from tests.connectors.jdbc.databases import Sqlite, job
from tests.support.waiting import wait_for

ORDERS = """
    CREATE TABLE orders(id INTEGER PRIMARY KEY, name TEXT, price DECIMAL(10, 2), placed DATETIME, picture BLOB);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
    INSERT INTO orders SELECT i, 'é' || i, i / 4.0, datetime('1500-01-01', i || ' hours'), randomblob(4) FROM n"""
ALL = "SELECT * FROM orders ORDER BY id"


@pytest.fixture
def source(tmp_path):
    return Sqlite(tmp_path / "source.db")


@pytest.fixture
def target(tmp_path):
    return Sqlite(tmp_path / "target.db")


def finish(lab, source, sink):
    status = lab.run(source, sink)
    assert (status.state, list(status.problems)) == (JobState.FINISHED, [])
    return sum(table.rows_copied for table in status.tables)


def refusal(lab, source, sink):
    [problem] = lab.run(source, sink).problems
    lab.client.delete(lab.name)
    wait_for(lambda: not lab.client.jobs())
    return str(problem)


def test_rows_go_through_h2_and_back_and_its_password_is_kept_nowhere(lab, source, target, tmp_path):
    source.run(ORDERS.format(count=100))
    url = f"jdbc:h2:{tmp_path}/h2;USER=app;PASSWORD=swordfish"
    h2 = {"plugin_name": "Jdbc", "url": url}
    new = source.block(table_path="orders", cursor_column="placed", cursor_overlap=0)
    assert finish(lab, new, h2) == 100
    source.run("UPDATE orders SET name = 'changed', placed = '2024-01-31 10:15:00.5' WHERE id = 1")
    assert finish(lab, new, h2) == 2
    finish(lab, h2 | {"table_path": "orders", "partition_num": 2}, target.block())
    assert target.rows(ALL) == source.rows(ALL)

    shell = [java_home(lab.settings) / "bin/java", "-cp", *driver_jars(lab.settings, "h2"), "org.h2.tools.Shell"]
    login = ["-url", f"jdbc:h2:{tmp_path}/h2", "-user", "app", "-password", "swordfish"]
    answer = subprocess.check_output([*shell, *login, "-sql", "SELECT name FROM orders WHERE id = 1"], text=True)
    assert answer.splitlines()[:2] == ["NAME", "changed"]
    folders = [lab.settings.home, Path(lab.settings.spark["spark.eventLog.dir"])]
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file() and "index" not in path.suffix]
    for path in files:
        with contextlib.suppress(FileNotFoundError):  # The broker removes files of its own at any time.
            assert b"swordfish" not in path.read_bytes(), path


def test_mistakes_name_their_cause_and_a_refused_load_goes_on_once_corrected(lab, source, target):
    source.run(ORDERS.format(count=10))
    assert f"jar into {lab.settings.home}/lib" in refusal(
        lab, source.block(driver="com.example.Driver"), target.block()
    )
    overflow = source.block(query="SELECT id FROM orders WHERE abs(-9223372036854775807 - id) > 0")
    assert "integer overflow" in refusal(lab, overflow, target.block(table="other"))
    target.run("""
        CREATE TABLE orders(id INT, name TEXT, price DECIMAL(10, 2), placed DATETIME, picture BLOB);
        CREATE TRIGGER picky BEFORE INSERT ON orders WHEN new.id = 7 BEGIN SELECT RAISE(ABORT, 'not seven'); END""")
    assert "not seven" in str(lab.run(source.block(), target.block()).problems[0])
    assert target.rows(ALL) == []
    target.run("DROP TRIGGER picky")
    lab.client.resume(lab.name)
    lab.settle()
    assert target.rows(ALL) == source.rows(ALL)


def test_a_change_stream_is_followed_into_sqlite(lab, target):
    lab.source.run(
        "CREATE TABLE notes(id int PRIMARY KEY, done boolean, price numeric, body text)",
        "ALTER TABLE notes ALTER body SET STORAGE EXTERNAL",
        "INSERT INTO notes SELECT n, false, n * 1.5, repeat('x', 9000) FROM generate_series(1, 4) n",
    )
    definition = lab.job() | {"sink": [target.block()]}
    lab.client.submit(definition, lab.name)
    lab.settle()
    lab.source.run(
        "UPDATE notes SET done = true WHERE id = 1",
        "UPDATE notes SET id = 9 WHERE id = 2",
        "DELETE FROM notes WHERE id = 3",
        "INSERT INTO notes VALUES (5, NULL, 1e30, '')",
    )
    lab.settle()
    expected = "SELECT id, done::int, price::text, body FROM notes ORDER BY id"
    assert target.rows("SELECT * FROM notes ORDER BY id") == lab.source.rows(expected)
    lab.source.run("TRUNCATE notes; INSERT INTO notes(id) VALUES (6)")
    lab.settle()
    assert target.rows("SELECT * FROM notes") == [(6, None, None, None)]


@pytest.mark.slow
def test_a_killed_worker_doubles_no_row_of_a_table_without_a_key(lab, source, target):
    source.run(ORDERS.format(count=200_000))
    target.run("CREATE TABLE orders(id INT, name TEXT, price DECIMAL(10, 2), placed DATETIME, picture BLOB)")
    lab.client.submit(job(source.block(partition_num=12), target.block()), lab.name)
    wait_for(lambda: len(list(lab.settings.home.glob("jdbc/staged/*/*.rows"))) >= 5)
    lab.kill("worker")
    wait_for(lambda: list(lab.settings.home.glob("jdbc/staged/*/*.order")) and target.path.stat().st_size > 1 << 20)
    os.kill(lab.pid("jvm"), signal.SIGKILL)
    lab.settle()
    assert target.rows(ALL) == source.rows(ALL)
