"""Many live tables, in one job or in a job each, of which a random hundred change each second."""

import random
import time
from statistics import quantiles
from typing import Any

from benchmarks.cases import idle
from benchmarks.data.tables import ORDERS, SMALL_ROWS, Table, check_equal, filled
from benchmarks.harness.database import Database, new_database
from benchmarks.harness.figures import Result, figure, result
from benchmarks.harness.rig import Failed, Rig, wait_until
from benchmarks.harness.sampling import counting_connections, sampling, usage
from seaway.demo.postgres import ThrowawayPostgres
from seaway.jobs.from_urls import sync_job

TABLES, JOBS = 3000, 500
PER_SECOND = 100
_WARM_UP_S, _MEASURED_S = 15, 45


def measure_tables(rig: Rig, _rounds: int, scale: float) -> list[Result]:
    tables = ORDERS.times(int(TABLES * scale))
    return [_measure(rig, f"One job of {len(tables):,} tables", tables, [[]], lag_ms=2000)]


def measure_jobs(rig: Rig, _rounds: int, scale: float) -> list[Result]:
    tables = ORDERS.times(int(JOBS * scale))
    return [_measure(rig, f"{len(tables):,} streaming jobs", tables, [[table.name] for table in tables], lag_ms=3000)]


def _measure(rig: Rig, title: str, tables: list[Table], tables_of_jobs: list[list[str]], lag_ms: int) -> Result:
    with (
        ThrowawayPostgres(rig.settings, {"track_commit_timestamp": "on"}, native=True) as target_server,
        filled(rig, tables, SMALL_ROWS) as source,
        new_database(target_server) as target,
    ):
        jobs: dict[str, Any] = {
            f"{target.name}-{number}": sync_job(source.url, target.url, names, follow=True)
            for number, names in enumerate(tables_of_jobs)
        }
        with counting_connections(source, target) as connections, sampling(lambda: usage(rig), 3) as usages:
            started = time.monotonic()
            rig.client.submit_all(jobs)
            rig.seaway("wait", *jobs)
            start_s, changed = time.monotonic() - started, _write(source, tables)
            rig.seaway("wait", *jobs)
        slots = source.run("SELECT count(*) FROM pg_replication_slots WHERE database = current_database()")
        check_equal(source, target, tables)
        lags, idling = quantiles(_lags_ms(target, changed), n=100), idle.idling(rig, rounds=2)
        rig.client.delete_all(list(jobs))
        wait_until(lambda: not any(status.name in jobs for status in rig.client.jobs()), 1)
    return result(
        title,
        figure("until all are live", "s", start_s),
        figure(f"lag at {PER_SECOND} changes/s, p50", "ms", lags[49]),
        figure("p99", "ms", lags[98], at_most=lag_ms),
        figure("slots", "", slots, at_most=1),
        figure("most connections to a database", "", max(connections), at_most=10),
        figure("peak memory (PSS)", "MB", max(sample.pss_mb for sample in usages), at_most=3000),
        figure("idle", "% of a core", *map(idle.percent, idling), at_most=15),
    )


def _write(source: Database, tables: list[Table]) -> set[str]:
    """Each change is a transaction, and every other one an update. Those that are measured have a negative weight."""
    chance, started = random.Random(6), time.monotonic()
    changed = set()
    for number in range(1, (_WARM_UP_S + _MEASURED_S) * PER_SECOND):
        time.sleep(max(0, started + number / PER_SECOND - time.monotonic()))
        name, values = chance.choice(tables).name, f"{_WARM_UP_S * PER_SECOND - number}, clock_timestamp()"
        if number % 2:
            key = chance.randint(1, SMALL_ROWS)
            source.run(f"UPDATE {name} SET (weight, placed) = ({values}) WHERE id = {key}")
        else:
            source.run(f"INSERT INTO {name} (id, weight, placed) VALUES ({-number}, {values})")
        changed.add(name)
    if time.monotonic() - started > 1.05 * (_WARM_UP_S + _MEASURED_S):
        raise Failed("The source did not keep up with the changes.")
    return changed


def _lags_ms(target: Database, names: set[str]) -> list[float]:
    lag = "1000 * extract(epoch FROM pg_xact_commit_timestamp(xmin) - placed)::float8"
    return [ms for name in names for ms in target.run(f"SELECT ARRAY(SELECT {lag} FROM {name} WHERE weight < 0)")]
