"""A whole `seaway sync` on a standalone Spark cluster: two workers of one core each, against one.

That cluster counts among the servers.
"""

from functools import partial

from benchmarks.cases.bulk_copy import copied, sync
from benchmarks.data.tables import ORDERS, filled, fingerprints
from benchmarks.harness.figures import Result
from benchmarks.harness.meter import child_pids
from benchmarks.harness.rig import Rig, wait_until
from benchmarks.harness.sampling import gauge
from benchmarks.harness.turns import Runs, compared, in_turns
from tests.support.spark_clusters import StandaloneSpark

ROWS = 4_000_000


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    rows = int(ROWS * scale)
    earlier = child_pids()
    with (
        filled(rig, [ORDERS], rows) as source,
        rig.scratch() as folder,
        StandaloneSpark(folder / "spark") as standalone,
        rig.also_counting(*child_pids() - earlier).in_new_home(copy_tasks=2, **standalone.settings()) as own,
    ):
        own.cluster.start(detached=False)
        expected = fingerprints(source, [ORDERS])

        def runs(side: str, workers: int) -> Runs:
            wait_until(lambda: gauge(own, "spark_slots") == workers, 0.5)
            return in_turns(rounds, lambda: {side: copied(own, expected, partial(sync, own, source.url))})

        two = runs("two one-core workers", 2)
        standalone.kill_workers(2)
        return [compared("Copy on a standalone Spark", rows, "rows", {**two, **runs("one such worker", 1)})]
