"""Changes that replication tools are known to get wrong."""

import contextlib
import random

import psycopg2
import pytest

from tests.support.background import repeating
from tests.support.tables import BINS, MANUALS, PINGS


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_large_value_that_an_update_leaves_out_survives(lab, identity):
    lab.source.run(MANUALS, f"ALTER TABLE manuals REPLICA IDENTITY {identity}")
    lab.start()
    with lab.one_batch():
        lab.source.run(
            "UPDATE manuals SET rev = 1 WHERE id = 1",
            "INSERT INTO manuals VALUES (2, 0, repeat('n', 9000)); UPDATE manuals SET rev = 1 WHERE id = 2",
            """INSERT INTO manuals VALUES (3, 0, repeat('o', 9000)); UPDATE manuals SET body = NULL WHERE id = 3;
            UPDATE manuals SET rev = 1 WHERE id = 3""",
        )
    lab.assert_replicated()
    assert lab.target.rows("SELECT length(body) FROM manuals ORDER BY id") == [(9000,), (9000,), (None,)]


@pytest.mark.parametrize("together", [True, False])
def test_large_value_follows_its_row_to_a_new_key(lab, together):
    lab.source.run(MANUALS)
    lab.start()
    moves = ["UPDATE manuals SET id = 70 WHERE id = 1", "UPDATE manuals SET id = 71 WHERE id = 70"]
    for batch in [moves] if together else [moves[:1], moves[1:]]:
        with lab.one_batch():
            lab.source.run(*batch)
        lab.assert_replicated()
    assert lab.target.rows("SELECT id, length(body) FROM manuals") == [(71, 9000)]


def test_key_that_is_stored_out_of_line_still_finds_its_row(lab):
    lab.source.run(
        """CREATE TABLE notes (title text PRIMARY KEY, rev int); ALTER TABLE notes ALTER title SET STORAGE EXTERNAL;
        INSERT INTO notes SELECT string_agg(md5(n::text), ''), 0 FROM generate_series(1, 75) n"""
    )
    lab.start()
    lab.source.run("UPDATE notes SET rev = 1")
    lab.assert_replicated()
    assert lab.target.rows("SELECT length(title), rev FROM notes") == [(2400, 1)]


@pytest.mark.slow
def test_each_change_of_a_keyless_table_touches_one_of_its_equal_rows(lab):
    lab.source.run(PINGS)
    lab.start()
    lab.source.run("DELETE FROM pings WHERE ctid = (SELECT ctid FROM pings LIMIT 1)")
    lab.assert_replicated()
    lab.source.run("UPDATE pings SET ms = 4 WHERE ctid = (SELECT ctid FROM pings LIMIT 1)")
    lab.kill("worker")
    lab.assert_replicated()
    assert lab.target.rows("SELECT ms FROM pings ORDER BY ms") == [(4,), (None,)]


def test_rows_that_swap_keys_both_survive(lab):
    lab.source.run(BINS)
    lab.start()
    lab.source.run(
        "UPDATE bins SET id = 9 WHERE id = 1; UPDATE bins SET id = 1 WHERE id = 2; UPDATE bins SET id = 2 WHERE id = 9"
    )
    lab.settle()
    assert lab.target.rows("SELECT * FROM bins ORDER BY id") == [(1, "tan"), (2, "red")]


def test_unique_value_moves_between_rows(lab):
    lockers = "CREATE TABLE lockers (id int PRIMARY KEY, code int UNIQUE)"
    lab.source.run(lockers, "INSERT INTO lockers VALUES (1, 11), (2, 22)")
    lab.target.run(lockers)
    lab.start()
    lab.source.run(
        """UPDATE lockers SET code = -1 WHERE id = 1; UPDATE lockers SET code = 11 WHERE id = 2;
        UPDATE lockers SET code = 22 WHERE id = 1"""
    )
    lab.settle()
    assert lab.target.rows("SELECT * FROM lockers ORDER BY id") == [(1, 22), (2, 11)]


def test_truncate_takes_effect_in_order_and_cascades(lab):
    lab.source.run(
        BINS, "CREATE TABLE lids (id int PRIMARY KEY, bin int REFERENCES bins); INSERT INTO lids VALUES (1, 1)"
    )
    lab.start()
    lab.source.run("INSERT INTO bins VALUES (5, 'x'); TRUNCATE bins CASCADE; INSERT INTO bins VALUES (6, 'y')")
    lab.settle()
    assert lab.target.contents("bins", "lids") == {"bins": ["(6,y)"], "lids": []}


def test_foreign_keys_of_the_target_do_not_reject_rows(lab):
    schema = """CREATE TABLE hives (id int PRIMARY KEY, queen_from int REFERENCES hives);
        CREATE TABLE frames (id int PRIMARY KEY, hive int REFERENCES hives ON DELETE CASCADE)"""
    lab.target.run(schema)
    lab.source.run(schema, "INSERT INTO hives VALUES (1, 1); INSERT INTO frames VALUES (1, 1)")
    lab.start()
    lab.source.run(
        *(f"INSERT INTO hives VALUES ({n}, 1); INSERT INTO frames VALUES ({n}, {n})" for n in range(2, 200)),
        "DELETE FROM hives WHERE id % 3 = 0",
    )
    lab.assert_replicated()


def test_row_larger_than_a_kafka_message_arrives_whole(lab):
    lab.source.run(MANUALS)
    lab.start()
    lab.source.run("INSERT INTO manuals SELECT 99, 0, string_agg(md5(g::text), '') FROM generate_series(1, 600000) g")
    lab.assert_replicated()
    assert lab.target.value("SELECT length(body) FROM manuals WHERE id = 99") == 19_200_000


def test_transaction_larger_than_a_batch_appears_at_once(lab):
    lab.source.run(BINS)
    lab.start()
    with repeating(lambda: lab.target.value("SELECT count(*) FROM bins"), 0.05) as counts:
        lab.source.run("INSERT INTO bins SELECT n, repeat('b', 500) FROM generate_series(3, 100000) n")
        lab.assert_replicated()
    assert set(counts) == {2, 100_000}


@pytest.mark.parametrize("seed", [1, 2])
def test_random_changes_end_in_equal_tables(lab, seed):
    schema = """CREATE TABLE keyed (id int PRIMARY KEY, code int UNIQUE, body text);
        ALTER TABLE keyed ALTER body SET STORAGE EXTERNAL;
        CREATE TABLE heap (id int, code int, body text); ALTER TABLE heap REPLICA IDENTITY FULL"""
    lab.source.run(schema)
    lab.target.run(schema)
    lab.start()
    choices = random.Random(seed)
    for _ in range(4):
        with lab.one_batch() if choices.random() < 0.5 else contextlib.nullcontext(), lab.source.session() as cursor:
            for _ in range(500):
                with contextlib.suppress(psycopg2.IntegrityError):
                    cursor.execute(";".join(_random_change(choices) for _ in range(choices.randint(1, 3))))
        lab.assert_replicated()


def _random_change(choices):
    table, one, other = choices.choice(["keyed", "heap"]), choices.randrange(30), choices.randrange(30)
    body = choices.choice(["NULL", "''", f"repeat('{one}', 3000)", "E'a\\tb\\\\N\"''{}'"])
    row = f"ctid = (SELECT ctid FROM {table} WHERE id = {one} LIMIT 1)"
    changes = {
        f"INSERT INTO {table} VALUES ({one}, nullif({other}, 0), {body})": 100,
        f"UPDATE {table} SET id = {other} WHERE {row}": 60,
        f"UPDATE {table} SET code = {other} WHERE {row}": 60,
        f"UPDATE {table} SET body = {body} WHERE {row}": 60,
        f"DELETE FROM {table} WHERE {row}": 60,
        f"TRUNCATE {table}": 1,
    }
    return choices.choices(list(changes), list(changes.values()))[0]
