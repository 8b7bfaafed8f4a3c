"""Streams into MySQL and MariaDB: changes that are easy to apply wrongly, and targets that have a schema already."""

import itertools
import re

import pytest

from tests.support.background import repeating
from tests.support.waiting import wait_for

PAIRS = [("postgresql", "mysql"), ("mysql", "mysql"), ("postgresql", "mariadb"), ("mysql", "mariadb")]
TABLES = """
    CREATE TABLE scrolls (id int PRIMARY KEY, edition int, body text);
    CREATE TABLE echoes (cave varchar(9), delay int);
    CREATE TABLE berths (id int PRIMARY KEY, ship varchar(9), code int UNIQUE);
    CREATE TABLE tides (id int PRIMARY KEY);
    INSERT INTO echoes VALUES ('north', NULL), ('north', NULL), ('north', NULL), ('NORTH', NULL);
    INSERT INTO berths VALUES (1, 'Ada', 10), (2, 'Bo', 20), (3, 'Cy', 30), (4, 'Di', 40);
    INSERT INTO tides VALUES (1);
"""
CHANGES = """
    UPDATE scrolls SET edition = 2;
    UPDATE scrolls SET id = 50 WHERE id = 1; UPDATE scrolls SET id = 51 WHERE id = 50;
    INSERT INTO scrolls VALUES (3, 1, repeat('c', 9000)); UPDATE scrolls SET edition = 3 WHERE id = 3;
    UPDATE scrolls SET body = NULL WHERE id = 2; UPDATE scrolls SET edition = 4 WHERE id = 2;
    UPDATE berths SET id = 9 WHERE id = 1; UPDATE berths SET id = 1 WHERE id = 2; UPDATE berths SET id = 2 WHERE id = 9;
    UPDATE berths SET code = -1 WHERE id = 3; UPDATE berths SET code = 30 WHERE id = 4;
    UPDATE berths SET code = 40 WHERE id = 3;
    INSERT INTO tides VALUES (2); TRUNCATE tides; INSERT INTO tides VALUES (3);
"""
FAMILY = """
    CREATE TABLE flocks (id int PRIMARY KEY, name varchar(9));
    CREATE TABLE birds (id int PRIMARY KEY, flock int, mother int,
        FOREIGN KEY (flock) REFERENCES flocks (id), FOREIGN KEY (mother) REFERENCES birds (id));
"""


def assert_equal(lab):
    lab.settle()
    for table in lab.source.tables():
        found = (sorted(database.rows(f"SELECT * FROM {table}"), key=repr) for database in (lab.target, lab.source))
        assert next(found) == next(found), table


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_values_left_out_equal_rows_swaps_and_truncates(lab_for, source, target):
    lab = lab_for(source, target)
    lab.source.run(TABLES)
    lab.target.run("CREATE TABLE berths (id int PRIMARY KEY, ship varchar(9), code int UNIQUE)")
    north = "WHERE cave = BINARY 'north' AND delay IS NULL LIMIT 1"
    session = "SET binlog_row_image = NOBLOB;"
    if source == "postgresql":
        lab.source.run("ALTER TABLE scrolls ALTER body SET STORAGE EXTERNAL; ALTER TABLE echoes REPLICA IDENTITY FULL")
        north, session = "WHERE ctid = (SELECT min(ctid) FROM echoes WHERE delay IS NULL)", ""
    lab.source.run("INSERT INTO scrolls VALUES (1, 1, repeat('a', 9000)), (2, 1, repeat('b', 9000))")
    lab.start()
    with lab.one_batch():
        lab.source.run(session + CHANGES)
        lab.source.run(f"DELETE FROM echoes {north}; UPDATE echoes SET delay = 4 {north}")
    assert_equal(lab)
    assert lab.target.rows("SELECT id, length(body) FROM scrolls ORDER BY 1") == [(2, None), (3, 9000), (51, 9000)]


def test_target_with_foreign_keys_and_a_collation_that_would_merge_keys(lab_for):
    lab = lab_for("postgresql", "mysql")
    for database in (lab.source, lab.target):
        database.run(FAMILY + "CREATE TABLE calls (sound varchar(9) PRIMARY KEY)")
    lab.source.run("INSERT INTO calls VALUES ('coo'), ('COO'), ('coo ')")
    refusal = " ".join(lab.cli("sync", lab.source.url, lab.target.url, "--follow", code=2).split())
    assert "different keys for the same" in refusal
    lab.target.run(re.search("ALTER TABLE [^;]*;", refusal)[0])
    lab.start()
    lab.source.run(
        *(
            f"INSERT INTO flocks VALUES ({n}); INSERT INTO birds VALUES ({-n}, {n}, {1 - n or 'NULL'})"
            for n in range(1, 200)
        ),
        "DELETE FROM calls WHERE sound = 'COO'; DELETE FROM birds WHERE id = -199; DELETE FROM flocks WHERE id = 199",
    )
    assert_equal(lab)


@pytest.mark.slow
def test_worker_that_is_killed_during_the_copy_and_after_it_loses_and_doubles_nothing(lab_for):
    lab, numbers = lab_for("postgresql", "mysql"), itertools.count(1)
    lab.source.run(
        """CREATE TABLE piers (id int PRIMARY KEY, visits int);
        INSERT INTO piers SELECT g, 0 FROM generate_series(1, 9000) g;
        CREATE TABLE visits (pier int); ALTER TABLE visits REPLICA IDENTITY FULL"""
    )
    lab.target.run("CREATE TABLE piers (id int PRIMARY KEY, visits int)")

    def visit():
        pier = next(numbers) * 37 % 9000 + 1
        lab.source.run(f"UPDATE piers SET visits = visits + 1 WHERE id = {pier}; INSERT INTO visits VALUES ({pier})")

    with repeating(visit, 0.02):
        with lab.target.session() as holder:
            holder.execute("BEGIN; INSERT INTO piers VALUES (8000, 0)")  # Its split waits for this row.
            lab.submit(split_rows=1000)
            wait_for(lambda: lab.target.value("SELECT count(*) FROM piers"))
            lab.kill("worker")
        lab.settle()
        lab.kill("worker")
    assert_equal(lab)
