"""Random DDL and DML on a few tables, with the capture, the worker and the inspection each lagging at random."""

import contextlib
import random

import psycopg2
import pytest

from seaway.model.evolution import ChangeKind
from tests.connectors.postgres_follower import Follower
from tests.support.database import Database

# Few names and types, so that different histories look alike.
NAMES = "abcd"
TYPES = ("int", "int", "bigint", "text", "text", "varchar(8)", "digit")
SETUP = """CREATE TYPE digit AS ENUM ('1', '2', '3');
    CREATE TABLE keyed(id int PRIMARY KEY, a int, b text);
    CREATE TABLE whole(id int, a text, b text); ALTER TABLE whole REPLICA IDENTITY FULL;
    CREATE TABLE parted(id int PRIMARY KEY, a int, b int) PARTITION BY RANGE (id);
    CREATE TABLE part0 PARTITION OF parted FOR VALUES FROM (0) TO (4)"""


def random_ddl(rng, table):
    name, other, kind, value = *rng.sample(NAMES, 2), rng.choice(TYPES), rng.randint(1, 5)
    actions = {
        f"ADD {name} {kind}": 5,
        f"ADD {name} {kind} DEFAULT '{value}'": 5,
        f"ADD {name} int DEFAULT random() * 9": 0.5,
        f"DROP {name}": 4,
        f"DROP {name}, ADD {rng.choice([name, other])} {kind}": 1,
        f"RENAME {name} TO {other}": 10,
        f"ALTER {name} TYPE {kind}": 2,
        f"ALTER {name} TYPE {kind} USING '{value}'": 0.5,
        f"ALTER {name} SET DEFAULT '{value}'": 1,
        f"ALTER {name} DROP DEFAULT": 1,
        f"ALTER {name} {rng.choice(['SET', 'DROP'])} NOT NULL": 2,
    }
    part = rng.randrange(4)
    bounds = f"FOR VALUES FROM ({4 * part}) TO ({4 * part + 4})"
    statements = {f"ALTER TABLE {table} {action}": weight for action, weight in actions.items()} | {
        f"VACUUM FULL {table}": 0.5,
        f"TRUNCATE {table}": 0.3,
        f"CREATE INDEX ON {table}({name})": 1,
        f"ALTER TYPE digit ADD VALUE '{value}'": 1,
        f"ALTER TYPE digit RENAME VALUE '{value}' TO '{rng.randint(1, 5)}'": 0.3,
        f"CREATE TABLE part{part} PARTITION OF parted {bounds}": 1,
        f"ALTER TABLE parted DETACH PARTITION part{part}": 0.2,
        f"ALTER TABLE parted ATTACH PARTITION part{part} {bounds}": 0.5,
        f"DROP TABLE part{part}": 0.3,
    }
    return rng.choices(list(statements), list(statements.values()))[0]


def random_dml(rng, table):
    name, key, value = rng.choice(NAMES), rng.randrange(16), rng.choice(["NULL", *(f"'{n}'" for n in range(1, 6))])
    return rng.choice(
        [
            f"INSERT INTO {table}(id) VALUES ({key})",
            f"INSERT INTO {table}(id, {name}) VALUES ({key}, {value})",
            f"UPDATE {table} SET {name} = {value} WHERE id % 3 = {key % 3}",
            f"UPDATE {table} SET {name} = {value} WHERE id % 3 = {key % 3}",
            f"UPDATE {table} SET id = {rng.randrange(16)} WHERE id = {key}",
            f"DELETE FROM {table} WHERE id = {key}",
        ]
    )


def write(rng, cursor, count):
    """Statements that do not fit the tables as they are fail, and are passed over."""
    table, together = rng.choice(["keyed", "whole", "parted"]), rng.random() < 0.3
    cursor.execute("BEGIN" if together else "SELECT")
    for _ in range(count):
        statement = (random_ddl if rng.random() < 0.4 else random_dml)(rng, table)
        try:
            cursor.execute(f"SAVEPOINT s; {statement}" if together else statement)
        except psycopg2.Error:
            cursor.execute("ROLLBACK TO s" if together else "SELECT")
    cursor.execute(rng.choice(["COMMIT"] * 5 + ["ROLLBACK"]) if together else "SELECT")


@pytest.mark.parametrize("trigger", [False, True], ids=["catalog", "trigger"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
def test_the_rows_are_equal_whenever_all_has_been_read(postgres_server, settings, seed, trigger):
    rng, database = random.Random(seed), Database(postgres_server)
    database.run(SETUP)
    with contextlib.ExitStack() as stack:
        follower = stack.enter_context(Follower(database, settings, **{"schema-changes.event-trigger": trigger}))
        cursor = stack.enter_context(database.session())
        follower.start()
        for _ in range(12):
            for _ in range(rng.randint(1, 3)):
                write(rng, cursor, rng.choice([3, 10, 25]))
                if rng.random() < 0.3:
                    follower.capture()
                    follower.apply(rng.randint(0, 4))
                elif rng.random() < 0.3:
                    follower.inspect(lambda: write(rng, cursor, 10))
            follower.settle()
    assert follower.kinds == {ChangeKind.ALTER, ChangeKind.RELOAD}
