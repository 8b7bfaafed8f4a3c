"""Draining changes that wait in MySQL's binary log, against MySQL's own replica."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

import psutil

from benchmarks import mysql_orders
from benchmarks.comparing import in_turns
from benchmarks.figures import Figure
from benchmarks.rig import Rig, wait_until
from tests.support.mysql import MySqlDatabase

CHANGES = 300_000
_TRANSACTION_ROWS = 100
# Gives the name of its table in the target, and a block during which it reads nothing.
_Follower = tuple[str, Callable[[], contextlib.AbstractContextManager[None]]]


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    steps = int(CHANGES * scale) // (3 * _TRANSACTION_ROWS)
    with mysql_orders.servers(rig) as (source_server, target_server):

        def drain(follower: Callable[[Rig, Any, Any, int], contextlib.AbstractContextManager[_Follower]]) -> float:
            source, target = MySqlDatabase(source_server), MySqlDatabase(target_server)
            with follower(rig, source, target, steps * _TRANSACTION_ROWS) as (table, held):
                with held():
                    source.run(*_backlog(steps))
                    started = time.monotonic()
                with target.session() as cursor:
                    last = f"SELECT 1 FROM {table} WHERE id = {3 * steps * _TRANSACTION_ROWS}"
                    wait_until(lambda: cursor.execute(last))
                taken = time.monotonic() - started
                mysql_orders.check_equal(source, target, table)
            return taken

        def one_round() -> tuple[float, float]:
            return drain(_seaway), drain(_replica)

        return in_turns("MySQL backlog", "MySQL's replica", 3 * steps * _TRANSACTION_ROWS, rounds, one_round, 0.7)


def _backlog(steps: int) -> Iterator[str]:
    """A third are updates of the rows that are there, and the rest inserts."""
    size = _TRANSACTION_ROWS
    for step in range(steps):
        first = (steps + 2 * step) * size + 1
        yield f"UPDATE orders SET quantity = quantity + 1, paid = NOT paid WHERE id > {step * size} LIMIT {size}"
        yield mysql_orders.insert(first, first + size - 1)
        yield mysql_orders.insert(first + size, first + 2 * size - 1)


@contextlib.contextmanager
def _seaway(rig: Rig, source: Any, target: Any, rows: int) -> Iterator[_Follower]:
    @contextlib.contextmanager
    def held() -> Iterator[None]:
        capture = psutil.Process(rig.cluster.pids()["capture"])
        capture.suspend()
        try:
            yield
        finally:
            capture.resume()

    source.run(mysql_orders.CREATE, mysql_orders.insert(1, rows))
    rig.seaway("sync", source.url, target.url, "--follow", "--detach", "--name", "bench")
    rig.seaway("wait", "bench")
    yield "orders", held
    rig.seaway("delete", "bench")


@contextlib.contextmanager
def _replica(_rig: Rig, source: Any, target: Any, rows: int) -> Iterator[_Follower]:
    @contextlib.contextmanager
    def held() -> Iterator[None]:
        target.run("STOP REPLICA")
        yield
        target.run("START REPLICA")

    server, (file, offset, *_) = source.server, source.rows("SHOW BINARY LOG STATUS")[0]
    target.run(
        f"CREATE DATABASE {source.name}",
        f"""CHANGE REPLICATION SOURCE TO SOURCE_HOST = '{server.host}', SOURCE_PORT = {server.port},
            SOURCE_USER = 'root', SOURCE_PASSWORD = '{server.password}', GET_SOURCE_PUBLIC_KEY = 1,
            SOURCE_LOG_FILE = '{file}', SOURCE_LOG_POS = {offset}""",
        "START REPLICA",
    )
    source.run(mysql_orders.CREATE, mysql_orders.insert(1, rows))
    file, offset, *_ = source.rows("SHOW BINARY LOG STATUS")[0]
    target.value("SELECT SOURCE_POS_WAIT(%s, %s, 600)", file, offset)
    yield f"{source.name}.orders", held
    target.run("STOP REPLICA", "RESET REPLICA ALL")
