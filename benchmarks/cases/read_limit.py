"""How closely a copy keeps to its read limit."""

from benchmarks.cases.bulk_copy import copied
from benchmarks.data.tables import ORDERS, filled, fingerprints
from benchmarks.harness.database import Database
from benchmarks.harness.figures import TIMES, Result, result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig
from benchmarks.harness.turns import of_runs
from seaway.jobs.from_urls import sync_job

ROWS_PER_S, SECONDS = 5_000, 20


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    rows = int(ROWS_PER_S * SECONDS * scale)
    with filled(rig, [ORDERS], rows) as source:

        def copy(target: Database) -> Run:
            job = sync_job(source.url, target.url)
            job["env"]["read_limit.rows_per_second"] = ROWS_PER_S
            job["source"][0]["split.size"] = rows // 8
            return rig.measure(lambda: rig.client.wait(rig.client.submit(job).name))

        runs = [copied(rig, fingerprints(source, [ORDERS]), copy) for _ in range(rounds)]
    shares = [rows / run.seconds / ROWS_PER_S for run in runs]
    share = of_runs("against the limit", TIMES, shares, runs, at_least=0.9, at_most=1.1)
    return [result(f"A copy limited to {ROWS_PER_S:,} rows/s", share)]
