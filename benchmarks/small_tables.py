"""Thousands of tables of 100 orders each."""

from benchmarks import orders
from benchmarks.rig import Database

ROWS = 100


def names(count: int) -> list[str]:
    return [f"orders_{number}" for number in range(count)]


def definition(name: str) -> str:
    return f"CREATE TABLE {name} ({orders.COLUMNS}, PRIMARY KEY (id))"


def create(database: Database, count: int) -> None:
    """Each has rows of its own, so that no mix-up can pass."""
    for number, name in enumerate(names(count)):
        rows = orders.insert(number * ROWS + 1, (number + 1) * ROWS).replace("INTO orders", f"INTO {name}")
        database.run(f"SET LOCAL synchronous_commit = off; {definition(name)}; {rows}")
    database.run("ANALYZE pg_class, pg_attribute, pg_index, pg_type, pg_depend, pg_constraint", "CHECKPOINT")


def check_equal(source: Database, target: Database, count: int) -> None:
    for name in names(count):
        query = f"SELECT md5(string_agg(t::text, ',' ORDER BY id)) FROM {name} t"
        if source.run(query) != target.run(query):
            raise SystemExit(f"The table {name} differs between the source and the target.")
