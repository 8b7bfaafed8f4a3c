"""Runs that read only what is new."""

import pytest

from seaway.errors import TableFault
from tests.connectors.jdbc.databases import sync

VISITS = "SELECT id FROM visits ORDER BY id"


def visits(database, key, **options):
    database.run(f"CREATE TABLE visits(id INT {key}, seen TIMESTAMP)")
    return database.block(table_path="visits", cursor_column="seen", **options)


def add(database, **clocks):
    rows = ", ".join(f"({name[1:]}, {f'{clock!r}' if clock else 'NULL'})" for name, clock in clocks.items())
    database.run(f"INSERT INTO visits VALUES {rows}")


def test_late_and_tied_rows_reach_a_target_that_upserts(settings, database, copy):
    source = visits(database, "PRIMARY KEY", cursor_overlap=60)
    assert sync(settings, source, copy.block()).rows == 0
    add(database, v1="2024-01-31 09:00:00", v2="2024-01-31 10:00:00")
    assert sync(settings, source, copy.block()).rows == 2
    add(database, v3="2024-01-31 09:59:30", v4="2024-01-31 10:00:00", v5=None)
    assert sync(settings, source, copy.block()).rows == 4
    assert copy.rows(VISITS) == [(1,), (2,), (3,), (4,), (5,)]
    add(database, v6="2024-01-31 08:00:00")  # Later than the overlap allows for.
    assert sync(settings, source, copy.block()).rows == 6
    assert copy.rows(VISITS) == [(n,) for n in range(1, 7)]


@pytest.mark.parametrize("late", ["2024-01-31 09:30:00", "2024-01-31 11:00:00", None], ids=["late", "tied", "null"])
def test_a_target_that_appends_gets_each_row_once_or_hears_of_the_late_one(settings, database, copy, late):
    source = visits(database, "")
    add(database, v1="2024-01-31 09:00:00", v2=None)
    assert sync(settings, source, copy.block()).rows == 2
    assert sync(settings, source, copy.block()).rows == 0
    add(database, v3="2024-01-31 11:00:00")
    assert sync(settings, source, copy.block()).rows == 1
    add(database, v4=late)
    with pytest.raises(TableFault, match=r"1 row\(s\) .* came after the last run"):
        sync(settings, source, copy.block())
    assert copy.rows(VISITS) == [(1,), (2,), (3,)]
    copy.run("DELETE FROM visits")
    sync(settings, source, copy.block())
    assert copy.rows(VISITS) == [(1,), (2,), (3,), (4,)]


def test_a_cursor_belongs_to_its_job_and_ends_with_the_targets_rows(settings, sqlite, h2):
    sqlite.run("CREATE TABLE t(id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
    source = sqlite.block(table_path="t", cursor_column="id")
    counts = [sync(settings, source, h2.block(), name=name).rows for name in ("a", "a", "b")]
    counts.append(sync(settings, source, h2.block(data_save_mode="DROP_DATA"), name="a").rows)
    assert counts == [3, 1, 3, 3]
    assert h2.texts("SELECT id FROM t ORDER BY id") == [("1",), ("2",), ("3",)]


def test_emptying_a_table_ends_the_cursor_of_every_job_that_feeds_it(settings, sqlite, copy):
    sqlite.run("CREATE TABLE a(id INT); CREATE TABLE b(id INT); INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)")
    for empties in (False, True, False):
        for name in "ab":
            sync(settings, sqlite.block(table_path=name, cursor_column="id"), copy.block(table="visits"), name=name)
        assert copy.rows(VISITS) == [(1,), (2,)]
        if empties:
            copy.run("DELETE FROM visits")
