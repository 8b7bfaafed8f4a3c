"""The table `orders` on MySQL, with the same values as on PostgreSQL, and servers for it."""

import contextlib
from collections.abc import Iterator
from typing import Any

from benchmarks.harness.rig import Failed, Rig
from tests.support.mysql import DURABLE, MySqlDatabase, ThrowawayMySql

CREATE = """CREATE TABLE orders (id BIGINT PRIMARY KEY, customer INT, quantity SMALLINT, price DECIMAL(12,2),
    weight DOUBLE, paid BOOLEAN, placed TIMESTAMP(6), due DATE, reference CHAR(36), note TEXT)"""
ROW = """n, n * 7 % 100003, n % 100, n % 1000003 / 100, n / 7e0, n % 2 = 0,
    TIMESTAMP '2030-01-01 00:00:00' + INTERVAL n * 1001000 MICROSECOND, DATE '2030-01-01' + INTERVAL n % 900 DAY,
    BIN_TO_UUID(UNHEX(MD5(n))), CONCAT(MD5(-n), ' ', MD5(n + 0.5), ' by sea')"""
_CELLS = "id, customer, quantity, price, weight, paid, placed, due, reference, note"
# Otherwise a server's own flushing lands in some rounds and not in others.
_ROOMY = {"innodb_buffer_pool_size": "2G", "innodb_redo_log_capacity": "2G"}


def insert(first: int, last: int) -> str:
    numbers = f"WITH RECURSIVE numbers(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM numbers WHERE n < {last})"
    return f"INSERT /*+ SET_VAR(cte_max_recursion_depth = {last}) */ INTO orders {numbers} SELECT {ROW} FROM numbers"


@contextlib.contextmanager
def source_server(rig: Rig) -> Iterator[tuple[Rig, Any]]:
    """With a rig that counts it. It does not wait for its disk, since nothing is written to it on the clock."""
    with ThrowawayMySql(rig.settings, "mysql", _ROOMY | {"server_id": 1}) as server:
        yield _counting(rig, server), server


@contextlib.contextmanager
def servers(rig: Rig) -> Iterator[tuple[Rig, Any, Any]]:
    """The same, and a target with MySQL's durable defaults that allows LOAD DATA LOCAL, as the manual advises."""
    with (
        source_server(rig) as (rig, source),
        ThrowawayMySql(rig.settings, "mysql", DURABLE | _ROOMY | {"server_id": 2, "local_infile": 1}) as target,
    ):
        yield _counting(rig, target), source, target


def _counting(rig: Rig, server: Any) -> Rig:
    return rig.also_counting(int((server.folder / "running").read_text()))


@contextlib.contextmanager
def new_database(server: Any) -> Iterator[Any]:
    database = MySqlDatabase(server)
    yield database
    database.on_server(f"DROP DATABASE {database.name}")


@contextlib.contextmanager
def filled(server: Any, rows: int) -> Iterator[Any]:
    with new_database(server) as source:
        source.run(CREATE, insert(1, rows), "ANALYZE TABLE orders")
        yield source


def fingerprint(database: Any) -> object:
    return database.rows(f"SELECT COUNT(*), SUM(CRC32(CONCAT_WS('|', {_CELLS}))) FROM orders")


def check(target: Any, expected: object) -> None:
    if fingerprint(target) != expected:
        raise Failed("The table orders differs between the source and the target.")
