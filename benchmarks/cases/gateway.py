"""How soon the gateway answers, with many jobs on record and a copy running."""

import itertools
import random
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles

import requests

from benchmarks.cases import many_jobs
from benchmarks.data.tables import ORDERS, SMALL_ROWS, check_equal, filled
from benchmarks.harness.database import Database, new_database
from benchmarks.harness.figures import Result, figure, result
from benchmarks.harness.rig import Failed, Rig
from seaway.jobs.from_urls import sync_job
from seaway.model.public import JobState
from seaway.seatunnel.identity import number_of

_ROWS = 4_000_000
_CALLERS, _PAUSE_S = 4, 0.05
_TARGET_MS = 300

_Routes = dict[str, Callable[[], str]]


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    count = int(many_jobs.JOBS * scale)
    tables = ORDERS.times(count)
    with filled(rig, tables, SMALL_ROWS) as source, new_database(rig.target_server) as target:
        rate, _ = many_jobs.flood(rig, source, target, tables)
    jobs = rig.client.jobs()
    routes: _Routes = {
        "a page of the list": lambda: f"api/v1/jobs?offset={random.randrange(count)}",
        "a search": lambda: f"api/v1/jobs?search={random.randrange(100)}",
        "a status": lambda: f"api/v1/jobs/{random.choice(jobs).id}",
        "the overview": lambda: "api/v1/overview",
        "/running-jobs": lambda: "running-jobs",
        "/job-info": lambda: f"job-info/{number_of(random.choice(jobs))}",
    }
    with filled(rig, [ORDERS], int(_ROWS * scale)) as source:
        times = [_during_a_copy(rig, source, routes, _CALLERS) for _ in range(rounds)]
        whole: _Routes = {"/finished-jobs, whole": lambda: "finished-jobs", "/metrics": lambda: "metrics"}
        large = _during_a_copy(rig, source, whole, 1)
    every = [[ms for found in one.values() for ms in found] for one in times]
    figures = [
        figure("p99", "ms", *map(_p99, every), at_most=_TARGET_MS),
        figure("median", "ms", *map(median, every)),
        figure("requests", "", *map(len, every)),
        *(figure(f"p99 of {name}", "ms", *(_p99(one[name]) for one in times), at_most=_TARGET_MS) for name in routes),
        *(figure(f"median of {name}", "ms", median(found)) for name, found in large.items()),
        figure("the jobs had run at", "jobs/s", rate),
    ]
    return [result(f"The gateway with {len(jobs):,} jobs", *figures)]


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
            raise Failed("The copy failed.")
        check_equal(source, target)
    return times


def _p99(times_ms: list[float]) -> float:
    return quantiles(times_ms, n=100, method="inclusive")[-1] if len(times_ms) > 1 else times_ms[0]
