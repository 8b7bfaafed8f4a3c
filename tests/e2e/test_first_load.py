"""The copy: parallel, resumable, and joined to the log without a gap."""

import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import psycopg2
import pytest

from tests.support.background import repeating
from tests.support.tables import BINS, PINGS
from tests.support.waiting import wait_for

BOOKS = "CREATE TABLE books (id int PRIMARY KEY, rev int, body text); ALTER TABLE books ALTER body SET STORAGE EXTERNAL"


def shelve(lab, count, body_bytes=3000):
    rows = f"SELECT n, 0, rpad(n::text, {body_bytes}, 'x') FROM generate_series(1, {count}) n"
    lab.source.run(BOOKS, f"INSERT INTO books {rows}", "ANALYZE books")
    lab.target.run(BOOKS)


def break_held_splits(lab):
    """The copy then goes on under a new snapshot."""
    held = lab.target.held_at_gate()
    lab.target.run(*(f"SELECT pg_terminate_backend({pid}, 10000)" for pid in held))


def test_copy_needs_no_replication_rights_and_leaves_nothing(lab):
    lab.source.run(BINS, "CREATE SCHEMA s; CREATE TABLE s.heap AS SELECT n % 7 n FROM generate_series(1, 5000) n")
    lab.source.run("CREATE TABLE empty (id int PRIMARY KEY)")
    _, url = lab.source.new_user("IN ROLE pg_read_all_data")

    output = lab.cli("sync", url, lab.target.url)

    assert "5,002 rows copied from 3 tables" in output
    assert "rows/s" in output
    assert lab.target.contents(*lab.target.tables()) == lab.source.contents(*lab.source.tables())
    assert lab.target.value("SELECT count(*) FROM pg_index WHERE indisprimary AND indrelid = 'bins'::regclass") == 1
    assert lab.source.traces() == []


def test_finished_copy_runs_anew(lab):
    lab.source.run(BINS, PINGS)
    lab.cli("sync", lab.source.url, lab.target.url)
    lab.source.run("DELETE FROM bins WHERE id = 1; INSERT INTO pings VALUES ('h2', 1, NULL)")
    lab.cli("sync", lab.source.url, lab.target.url)
    assert lab.target.contents("bins", "pings") == lab.source.contents("bins", "pings")


def test_splits_are_copied_in_parallel(lab):
    shelve(lab, 2000)
    with lab.target.gate("books"):
        lab.submit(follow=False, split_rows=250)
        assert wait_for(lambda: len(lab.target.held_at_gate()) == 2)
    lab.assert_replicated()


@pytest.mark.parametrize("follow", [False, True])
@pytest.mark.slow
def test_resumed_copy_keeps_its_finished_splits(lab, follow):
    shelve(lab, 2000)
    versions = "SELECT id, xmin::text FROM books"
    with lab.target.gate("books", "NEW.id = 1900"):
        lab.submit(follow=follow, split_rows=250)
        lab.target.held_at_gate()
        finished = lab.target.rows(versions)
        lab.kill("worker")
    lab.assert_replicated()
    assert 0 < len(finished) < 2000
    assert set(finished) <= set(lab.target.rows(versions))


def test_interrupted_copy_of_a_keyless_table_neither_loses_nor_doubles_a_moved_row(lab):
    heap = "CREATE TABLE heap (n int, pad text); ALTER TABLE heap REPLICA IDENTITY FULL"
    lab.source.run(heap, "INSERT INTO heap SELECT n, repeat('p', 200) FROM generate_series(1, 5000) n", "ANALYZE heap")
    lab.target.run(heap)
    with lab.target.gate("heap", "NEW.n = 4900"):
        lab.submit(split_rows=500)
        lab.target.held_at_gate()
        lab.source.run("UPDATE heap SET pad = 'moved' WHERE n % 10 = 1")
        break_held_splits(lab)
    lab.assert_replicated()


@pytest.mark.parametrize("interrupted", [False, True])
def test_large_values_survive_updates_during_the_copy(lab, interrupted):
    shelve(lab, 1000)
    with lab.target.gate("books", "NEW.id = 550"):
        lab.submit(split_rows=100, env={"parallelism": 1})
        lab.target.held_at_gate()
        lab.source.run(
            "UPDATE books SET rev = 1 WHERE id IN (5, 560, 950)",
            "UPDATE books SET id = -1 WHERE id = 900",
            "UPDATE books SET id = 2000 WHERE id = 10",
            "UPDATE books SET id = -2 WHERE id = 901; INSERT INTO books VALUES (901, 5, repeat('later', 900))",
        )
        if interrupted:
            break_held_splits(lab)
    lab.assert_replicated()


def test_truncate_during_the_copy_leaves_no_old_row(lab):
    shelve(lab, 1000)
    with ThreadPoolExecutor(1) as thread:
        with lab.target.gate("books", "NEW.id = 550"):
            lab.submit(split_rows=100, env={"parallelism": 1})
            lab.target.held_at_gate()
            truncated = thread.submit(lab.source.run, "TRUNCATE books; INSERT INTO books VALUES (6, 0, 'y')")
            wait_for(lambda: truncated.done() or lab.source.rows("SELECT 1 FROM pg_locks WHERE NOT granted"))
        truncated.result()
    lab.client.wait(lab.name)
    lab.assert_replicated()
    assert lab.target.rows("SELECT id FROM books") == [(6,)]


@pytest.mark.slow
def test_no_change_falls_between_the_copy_and_the_log(lab):
    count, choices = 100_000, random.Random(15)
    shelve(lab, count, body_bytes=20)

    def change():
        one, other = choices.randint(1, count), choices.randint(-count, 2 * count)
        statements = [
            f"INSERT INTO books VALUES ({other}, 0, repeat('i', 3000))",
            f"UPDATE books SET rev = rev + 1 WHERE id = {one}",
            f"UPDATE books SET id = {other} WHERE id = {one}",
            f"UPDATE books SET id = {other} WHERE id = (SELECT max(id) FROM books)",
            f"DELETE FROM books WHERE id = {one}",
        ]
        with contextlib.suppress(psycopg2.IntegrityError):
            cursor.execute(choices.choice(statements))

    with lab.source.session() as cursor, repeating(change, 0.005):
        with lab.target.gate("books", "NEW.id BETWEEN 30000 AND 30100 OR NEW.id BETWEEN 70000 AND 70100"):
            lab.submit(split_rows=500)
            lab.target.held_at_gate()
            lab.kill("worker")
            wait_for(lambda: lab.status().tables[0].rows_copied)
            lab.kill("jvm")
        lab.settle()
    lab.assert_replicated()


@contextlib.contextmanager
def logged_but_not_visible(database, statement):
    """Commits the statement, and keeps it waiting for a standby that never comes."""
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
    with (
        database.server_settings(synchronous_commit="local", synchronous_standby_names="absent"),
        ThreadPoolExecutor(1) as thread,
    ):
        committed = thread.submit(database.run, "SET synchronous_commit = on", statement)
        ((pid,),) = wait_for(lambda: database.rows(waiting))
        try:
            yield
        finally:
            database.run(f"SELECT pg_cancel_backend({pid})")
        committed.result()


@pytest.mark.slow
def test_copy_waits_for_a_commit_that_is_logged_but_not_visible(lab):
    lab.source.run(BINS, PINGS)
    lab.start("other", tables=["pings"])
    with logged_but_not_visible(lab.source, "INSERT INTO bins VALUES (3, 'late')"):
        lab.submit(tables=["bins"])
        lab.until(lambda status: any("already writing" in problem.cause for problem in status.problems))
    lab.assert_replicated("bins")


def test_commit_that_is_not_visible_while_its_split_is_read_is_not_lost(lab):
    shelve(lab, 1000)
    with contextlib.ExitStack() as gate:
        gate.enter_context(lab.target.gate("books", "NEW.id = 150"))
        lab.submit(split_rows=100, env={"parallelism": 1})
        lab.target.held_at_gate()
        with logged_but_not_visible(lab.source, "UPDATE books SET rev = 9 WHERE id = 900"):
            gate.close()
            wait_for(lambda: lab.target.rows("SELECT 1 FROM books WHERE id = 1000"))
    lab.assert_replicated()
