"""How soon the gateway answers, with many jobs on record and a copy running."""

import itertools
import random
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles

import requests

from benchmarks import many_jobs, orders, small_tables
from benchmarks.figures import Figure
from benchmarks.rig import Database, Rig, check_equal, new_database
from seaway.jobs.from_urls import sync_job
from seaway.model.public import JobState
from seaway.seatunnel.identity import number_of

_ROWS = 4_000_000
_CALLERS, _PAUSE_S = 4, 0.05
_TARGET_MS = 300

_Routes = dict[str, Callable[[], str]]


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    count = int(many_jobs.JOBS * scale)
    with new_database(rig.source_server) as source, new_database(rig.target_server) as target:
        small_tables.create(source, count)
        rate, _ = many_jobs.flood(rig, source, target, count)
    jobs = rig.client.jobs()
    routes: _Routes = {
        "a page of the list": lambda: f"api/v1/jobs?offset={random.randrange(count)}",
        "a search": lambda: f"api/v1/jobs?search={random.randrange(100)}",
        "a status": lambda: f"api/v1/jobs/{random.choice(jobs).id}",
        "the overview": lambda: "api/v1/overview",
        "/running-jobs": lambda: "running-jobs",
        "/job-info": lambda: f"job-info/{number_of(random.choice(jobs))}",
    }
    with new_database(rig.source_server) as source:
        source.run(orders.CREATE, orders.insert(1, int(_ROWS * scale)), "VACUUM (FREEZE, ANALYZE) orders")
        times = [_during_a_copy(rig, source, routes, _CALLERS) for _ in range(rounds)]
        whole: _Routes = {"/finished-jobs, whole": lambda: "finished-jobs", "/metrics": lambda: "metrics"}
        large = _during_a_copy(rig, source, whole, 1)
    every = [[ms for found in one.values() for ms in found] for one in times]
    return [
        Figure(f"Gateway with {len(jobs):,} jobs: p99", "ms", list(map(_p99, every)), at_most=_TARGET_MS),
        Figure("  they had run at", "jobs/s", [rate]),
        Figure("  median", "ms", list(map(median, every))),
        Figure("  requests", "", list(map(len, every))),
        *(Figure(f"  p99 of {name}", "ms", [_p99(one[name]) for one in times], at_most=_TARGET_MS) for name in routes),
        *(Figure(f"  median of {name}", "ms", [median(found)]) for name, found in large.items()),
    ]


def _during_a_copy(rig: Rig, source: Database, routes: _Routes, callers: int) -> dict[str, list[float]]:
    base, times = rig.settings.local_gateway_file.read_text(), {name: list[float]() for name in routes}
    with new_database(rig.target_server) as target, ThreadPoolExecutor(callers + 1) as threads:
        name = rig.client.submit(sync_job(source.url, target.url), uuid.uuid4().hex).name
        copy = threads.submit(rig.client.wait, name)

        def call(first: int) -> None:
            with requests.Session() as session:
                for kind in itertools.islice(itertools.cycle(routes), first, None):
                    if copy.done() and all(times.values()):
                        return
                    url, began = f"{base}/{routes[kind]()}", time.monotonic()
                    session.get(url, timeout=60).raise_for_status()
                    times[kind].append(1000 * (time.monotonic() - began))
                    time.sleep(_PAUSE_S)

        list(threads.map(call, range(callers)))
        if copy.result().state is not JobState.FINISHED:
            raise SystemExit("The copy failed.")
        check_equal(source, target, "orders")
    return times


def _p99(times_ms: list[float]) -> float:
    return quantiles(times_ms, n=100, method="inclusive")[-1] if len(times_ms) > 1 else times_ms[0]
