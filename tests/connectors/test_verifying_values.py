import random

import pytest

from tests.connectors.errands import Copied
from tests.support import mysql_values
from tests.support.database import Database
from tests.support.mysql import MySqlDatabase
from tests.support.postgres_values import Probes

pytestmark = pytest.mark.slow


def assert_rows_are_found_equal(job, target):
    """With a row gone from each table, the servers' sums differ, so all others are compared value by value."""
    tables = target.tables()
    before = target.contents(*tables)
    target.run(*(f"DELETE FROM {table} WHERE id = 1" for table in tables))
    found = job.findings(repair=True)
    assert {name: (f.examples, f.repaired, f.problem) for name, f in found.items()} == dict.fromkeys(
        tables, (("id=1: missing",), 1, None)
    )
    assert target.contents(*tables) == before


def database_on(request, kind):
    return (Database if kind == "postgres" else MySqlDatabase)(request.getfixturevalue(f"{kind}_server"))


@pytest.mark.parametrize(("first", "second"), [("mysql", "mysql"), ("mysql", "postgres"), ("mariadb", "mysql")])
def test_no_value_of_mysql_raises_an_alarm(request, settings, first, second):
    source, target, chance = database_on(request, first), database_on(request, second), random.Random(3)
    for family in ("number", "time", "string", "other"):
        types = mysql_values.types_of(family, chance, first, count=8)
        rows = ", ".join(mysql_values.rows_of(chance, types))
        source.run(
            "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'",
            mysql_values.create(f"{family}s", types),
            f"INSERT INTO {family}s VALUES {rows}",
        )
    options = {"nul_characters": "replace"} if second == "postgres" else {}
    assert_rows_are_found_equal(Copied(settings, source, target, **options), target)


@pytest.mark.parametrize("second", ["postgres", "mysql"])
def test_no_value_of_postgresql_raises_an_alarm(request, settings, second):
    source, target = database_on(request, "postgres"), database_on(request, second)
    probes = Probes(source, beyond_mysql=second == "postgres")
    probes.create("probes")
    probes.insert("probes", 0)
    assert_rows_are_found_equal(Copied(settings, source, target), target)
