"""Many live tables, in one job or in a job each, of which a random hundred change each second."""

import random
import time
from statistics import quantiles
from typing import Any

from benchmarks import small_tables
from benchmarks.figures import Figure
from benchmarks.rig import Database, Rig, new_database, wait_until
from benchmarks.sampling import counting_connections, cpu_seconds, sampling, usage
from seaway.demo.postgres import ThrowawayPostgres
from seaway.jobs.from_urls import sync_job

TABLES, JOBS = 3000, 500
PER_SECOND = 100
_WARM_UP_S, _MEASURED_S, _IDLE_S = 15, 45, 30
_SETTLING_S = 30  # Until a lane dozes.


def measure_tables(rig: Rig, _rounds: int, scale: float) -> list[Figure]:
    count = int(TABLES * scale)
    return _measure(rig, f"One job of {count:,} tables", count, [[]], lag_ms=2000)


def measure_jobs(rig: Rig, _rounds: int, scale: float) -> list[Figure]:
    count = int(JOBS * scale)
    return _measure(rig, f"{count:,} streaming jobs", count, [[name] for name in small_tables.names(count)], 3000)


def _measure(rig: Rig, title: str, count: int, tables_of_jobs: list[list[str]], lag_ms: int) -> list[Figure]:
    with (
        ThrowawayPostgres(rig.settings, {"track_commit_timestamp": "on"}, native=True) as target_server,
        new_database(rig.source_server) as source,
        new_database(target_server) as target,
    ):
        small_tables.create(source, count)
        jobs: dict[str, Any] = {
            f"{target.name}-{number}": sync_job(source.url, target.url, tables, follow=True)
            for number, tables in enumerate(tables_of_jobs)
        }
        with counting_connections(source, target) as connections, sampling(lambda: usage(rig), 3) as usages:
            started = time.monotonic()
            rig.client.submit_all(jobs)
            rig.seaway("wait", *jobs)
            start_s, changed = time.monotonic() - started, _write(source, count)
            rig.seaway("wait", *jobs)
        slots = source.run("SELECT count(*) FROM pg_replication_slots WHERE database = current_database()")
        small_tables.check_equal(source, target, count)
        lags, idle = quantiles(_lags_ms(target, changed), n=100), _idle_share(rig)
        rig.client.delete_all(list(jobs))
        wait_until(lambda: not any(status.name in jobs for status in rig.client.jobs()), 1)
    return [
        Figure(f"{title}: until all are live", "s", [start_s]),
        Figure(f"  lag at {PER_SECOND} changes/s, p50", "ms", [lags[49]]),
        Figure("  p99", "ms", [lags[98]], at_most=lag_ms),
        Figure("  slots", "", [slots], at_most=1),
        Figure("  most connections to a database", "", [max(connections)], at_most=10),
        Figure("  peak memory (PSS)", "MB", [max(sample.pss_mb for sample in usages)], at_most=3000),
        Figure("  idle", "% of core", [100 * idle], at_most=15),
    ]


def _write(source: Database, count: int) -> set[str]:
    """Each change is a transaction, and every other one an update. Those that are measured have a negative weight."""
    names, chance, started = small_tables.names(count), random.Random(6), time.monotonic()
    changed = set()
    for number in range(1, (_WARM_UP_S + _MEASURED_S) * PER_SECOND):
        time.sleep(max(0, started + number / PER_SECOND - time.monotonic()))
        name, values = names[table := chance.randrange(count)], f"{_WARM_UP_S * PER_SECOND - number}, clock_timestamp()"
        if number % 2:
            key = table * small_tables.ROWS + chance.randint(1, small_tables.ROWS)
            source.run(f"UPDATE {name} SET (weight, placed) = ({values}) WHERE id = {key}")
        else:
            source.run(f"INSERT INTO {name} (id, weight, placed) VALUES ({-number}, {values})")
        changed.add(name)
    if time.monotonic() - started > 1.05 * (_WARM_UP_S + _MEASURED_S):
        raise SystemExit("The source did not keep up with the changes.")
    return changed


def _lags_ms(target: Database, names: set[str]) -> list[float]:
    lag = "1000 * extract(epoch FROM pg_xact_commit_timestamp(xmin) - placed)::float8"
    return [ms for name in names for ms in target.run(f"SELECT ARRAY(SELECT {lag} FROM {name} WHERE weight < 0)")]


def _idle_share(rig: Rig) -> float:
    time.sleep(_SETTLING_S)
    before = cpu_seconds(rig)
    time.sleep(_IDLE_S)
    return sum(taken - before.get(pid, 0) for pid, taken in cpu_seconds(rig).items()) / _IDLE_S
