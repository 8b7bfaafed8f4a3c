"""What a new cluster takes, with its broker and its gateway, while its one streaming job has nothing to do."""

import time

from benchmarks.data.tables import ORDERS, check_equal, filled
from benchmarks.harness.database import new_database
from benchmarks.harness.figures import Result, figure, result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig
from seaway.jobs.from_urls import sync_job

ROWS = 1000
_SETTLING_S, _ROUND_S = 30, 15


def measure(rig: Rig, rounds: int, _scale: float) -> list[Result]:
    """The rounds follow each other on one cluster. The job applies changes before them, and again after them."""
    with rig.in_new_home() as own, filled(rig, [ORDERS], ROWS) as source, new_database(rig.target_server) as target:
        own.cluster.start(detached=False)
        with own.streaming(sync_job(source.url, target.url, follow=True)) as name:

            def change() -> None:
                source.run(ORDERS.update(1, ROWS))
                own.catch_up(name)
                check_equal(source, target)

            change()
            runs = idling(own, rounds)
            change()
    memory = figure("memory", "MB", *(run.cost.peak_mb for run in runs), at_most=1300)
    return [result("One idle streaming job", memory, figure("CPU", "% of a core", *map(percent, runs), at_most=5))]


def idling(rig: Rig, rounds: int) -> list[Run]:
    time.sleep(_SETTLING_S)
    return [rig.measure(lambda: time.sleep(_ROUND_S)) for _ in range(rounds)]


def percent(run: Run) -> float:
    return 100 * run.cost.cpu_s / run.seconds
