"""The tables that the benchmarks move on PostgreSQL, and the check of what has arrived."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from benchmarks.harness.database import Database, new_database
from benchmarks.harness.rig import Failed, Rig

SMALL_ROWS = 100


@dataclass(frozen=True)
class Table:
    name: str
    columns: str
    """Without the key, `id`."""
    values: str
    """For those columns, from the number `n`."""
    offset: int = 0
    """From `id` to `n`."""

    def create(self, keyed: bool = True) -> str:
        return f"CREATE TABLE {self.name} (id bigint {'PRIMARY KEY' if keyed else 'NOT NULL'}, {self.columns})"

    def add_key(self) -> str:
        return f"SET LOCAL maintenance_work_mem = '128MB'; ALTER TABLE {self.name} ADD PRIMARY KEY (id)"

    def select(self, first: int | str, last: int | str) -> str:
        numbers = f"SELECT id, id + {self.offset} n FROM (SELECT generate_series(({first})::bigint, {last}) id) ids"
        return f"SELECT id, {self.values} FROM ({numbers}) numbers"

    def insert(self, first: int | str, last: int | str) -> str:
        return f"INSERT INTO {self.name} {self.select(first, last)}"

    def update(self, first: int | str, last: int | str) -> str:
        return f"UPDATE {self.name} SET quantity = quantity + 1, paid = NOT paid WHERE id BETWEEN {first} AND {last}"

    def times(self, count: int) -> list["Table"]:
        """Each has values of its own, so that no mix-up can pass."""
        return [replace(self, name=f"{self.name}_{number}", offset=number * 1009) for number in range(count)]


# Ten mixed columns, about 170 bytes a row.
ORDERS = Table(
    "orders",
    """customer int, quantity smallint, price numeric(12,2), weight float8, paid boolean, placed timestamptz, due date,
    reference uuid, note text""",
    """n * 7 % 100003, n % 100, n % 1000003 / 100.0, n / 7::float8, n % 2 = 0,
    timestamptz '2030-01-01 00:00Z' + n * interval '1.001 s', date '2030-01-01' + (n % 900)::int, md5(n::text)::uuid,
    md5((-n)::text) || ' ' || md5((n + 0.5)::text) || ' by sea'""",
)
NARROW = Table("flags", "quantity smallint, paid boolean", "n % 100, n % 2 = 0")
# Fifty columns, about 1 kB a row.
WIDE = Table(
    "dossiers",
    ORDERS.columns
    + "".join(f", count_{k} int, sum_{k} numeric(12,2), at_{k} timestamp, text_{k} text" for k in range(10)),
    ORDERS.values
    + "".join(
        f""", n * {k + 2} % 100003, n % {1000003 + k} * 0.01, timestamp '2030-01-01' + n * interval '{k + 1} s',
        encode(sha256(int8send(n * 10 + {k})), 'hex')"""
        for k in range(10)
    ),
)


@contextlib.contextmanager
def filled(rig: Rig, tables: Sequence[Table], rows: int) -> Iterator[Database]:
    """A source with so many rows in each table, and no work left over from writing them."""
    with new_database(rig.source_server) as source:
        source.run("SET synchronous_commit = off")
        for table in tables:
            source.run(f"{table.create(keyed=False)}; {table.insert(1, rows)}; {table.add_key()}")
        names = ", ".join(table.name for table in tables)
        if rows > SMALL_ROWS:
            source.run(f"VACUUM (FREEZE, ANALYZE) {names}")
        if len(tables) > 1:
            source.run("ANALYZE pg_class, pg_attribute, pg_index, pg_type, pg_depend, pg_constraint")
        source.run("RESET synchronous_commit", "CHECKPOINT")
        yield source


def fingerprint(database: Database, query: str) -> str:
    """The number of rows, and a sum of hashes over all their values that does not depend on their order."""
    return str(database.run(f"SELECT count(*) || ' ' || sum(hash_record_extended(t, 0)) FROM ({query}) t"))


def fingerprints(database: Database, tables: Sequence[Table]) -> dict[str, str]:
    return {table.name: fingerprint(database, f"TABLE {table.name}") for table in tables}


def check(target: Database, expected: dict[str, str]) -> None:
    for name, wanted in expected.items():
        if fingerprint(target, f"TABLE {name}") != wanted:
            raise Failed(f"The table {name} differs between the source and the target.")


def check_equal(source: Database, target: Database, tables: Sequence[Table] = (ORDERS,)) -> None:
    check(target, fingerprints(source, tables))
