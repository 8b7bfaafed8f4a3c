"""Draining changes that wait in MySQL's binary log, against MySQL's own replica."""

import contextlib
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from benchmarks.data import mysql_orders
from benchmarks.data.backlogs import Backlog
from benchmarks.harness.draining import drained, frozen, until
from benchmarks.harness.figures import Result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig
from benchmarks.harness.turns import SEAWAY, compared, in_turns
from benchmarks.peers.mysql_tools import REPLICA, stopped_replica
from seaway.jobs.from_urls import sync_job

_WARM_UP_SCALE = 0.1


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    backlog = Backlog().scaled(scale)
    with mysql_orders.servers(rig) as (rig, source_server, target_server):
        _one_round(rig, source_server, target_server, backlog.scaled(_WARM_UP_SCALE))
        runs = in_turns(rounds, lambda: _one_round(rig, source_server, target_server, backlog), warm_up=False)
    return [compared("From MySQL's log", backlog.changes, "changes", runs, {REPLICA: 1.5})]


def _one_round(rig: Rig, source_server: Any, target_server: Any, backlog: Backlog) -> dict[str, Run]:
    with mysql_orders.filled(source_server, backlog.rows) as source:
        expected = cache(lambda: mysql_orders.fingerprint(source))

        def drain(measure: Callable[[Callable[[], object]], Run], release: Callable[[], object], target: Any) -> Run:
            with target.session() as cursor:
                run = measure(
                    until(release, lambda: cursor.execute(f"SELECT 1 FROM orders WHERE id = {backlog.last_id}"))
                )
            mysql_orders.check(target, expected())
            return run

        @contextlib.contextmanager
        def seaway() -> Iterator[Callable[[], Run]]:
            with (
                mysql_orders.new_database(target_server) as target,
                rig.streaming(sync_job(source.url, target.url, follow=True)),
                frozen(rig.cluster.pids()["capture"]) as thaw,
            ):
                yield lambda: drain(rig.measure, thaw, target)

        @contextlib.contextmanager
        def replica() -> Iterator[Callable[[], Run]]:
            with (
                mysql_orders.filled(target_server, backlog.rows) as target,
                stopped_replica(source, target) as start,
            ):
                yield lambda: drain(rig.measure_peer, start, target)

        return drained(lambda: source.run(*_statements(backlog)), {SEAWAY: seaway(), REPLICA: replica()})


def _statements(backlog: Backlog) -> Iterator[str]:
    size = backlog.transaction_rows
    for step in range(backlog.steps):
        first = backlog.rows + 2 * step * size + 1
        yield f"UPDATE orders SET quantity = quantity + 1, paid = NOT paid WHERE id > {step * size} LIMIT {size}"
        yield mysql_orders.insert(first, first + size - 1)
        yield mysql_orders.insert(first + size, first + 2 * size - 1)
