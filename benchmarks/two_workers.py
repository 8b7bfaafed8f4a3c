"""A whole `seaway sync` on a standalone Spark cluster: two workers of one core each, against one."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchmarks import orders
from benchmarks.comparing import seconds
from benchmarks.figures import Figure, ratios
from benchmarks.rig import Database, Rig, check_equal, new_database, wait_until
from seaway.client import Client
from seaway.runtime.cluster import LocalCluster
from tests.support.spark_clusters import StandaloneSpark

ROWS = 4_000_000


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    rows = int(ROWS * scale)
    with new_database(rig.source_server) as source, rig.scratch() as folder:
        source.run(orders.CREATE, orders.insert(1, rows), "VACUUM (FREEZE, ANALYZE) orders", "CHECKPOINT")
        with StandaloneSpark(folder / "spark") as spark, _on_cluster(rig, spark) as own:

            def rates(workers: int) -> list[float]:
                wait_until(lambda: _slots(own) == workers, 0.5)
                return [rows / _copy_seconds(own, source) for _ in range(rounds + 1)][1:]  # The first only warms up.

            two = rates(2)
            spark.kill_workers(2)
            one = rates(1)
    return [
        Figure(f"Copy {rows:,} rows: two one-core Spark workers", "rows/s", two),
        Figure("  one such worker", "rows/s", one),
        Figure("  ratio", "", ratios(two, one)),
    ]


@contextlib.contextmanager
def _on_cluster(rig: Rig, spark: StandaloneSpark) -> Iterator[Rig]:
    settings = rig.settings.model_copy(update={"home": spark.folder / "home", "copy_tasks": 2, **spark.settings()})
    cluster = LocalCluster(settings)
    try:
        cluster.start(detached=False)
        yield replace(rig, settings=settings, cluster=cluster, client=Client(settings))
    finally:
        cluster.stop()


def _slots(rig: Rig) -> float:
    return sum(sample.values.get("spark_slots", 0) for sample in rig.client.metrics())


def _copy_seconds(rig: Rig, source: Database) -> float:
    with new_database(rig.target_server) as target:
        target.run("CHECKPOINT")
        taken_s = seconds(partial(rig.seaway, "sync", source.url, target.url))
        check_equal(source, target, "orders")
    return taken_s
