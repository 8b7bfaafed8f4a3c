"""The benchmarks' table on MySQL, and two servers for it with their durable defaults."""

import contextlib
from collections.abc import Iterator
from typing import Any

from benchmarks.rig import Rig
from tests.support.mysql import DURABLE, ThrowawayMySql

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
def servers(rig: Rig) -> Iterator[tuple[Any, Any]]:
    with (
        ThrowawayMySql(rig.settings, "mysql", DURABLE | _ROOMY | {"server_id": 1}) as source,
        ThrowawayMySql(rig.settings, "mysql", DURABLE | _ROOMY | {"server_id": 2}) as target,
    ):
        yield source, target


def check_equal(source: Any, target: Any, target_table: str = "orders") -> None:
    query = f"SELECT COUNT(*), SUM(CONV(LEFT(MD5(JSON_ARRAY({_CELLS})), 15), 16, 10) DIV 1) FROM "
    if source.rows(query + "orders") != target.rows(query + target_table):
        raise SystemExit("The table orders differs between the source and the target.")
