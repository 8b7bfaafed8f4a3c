"""A flood of batch jobs, each for one small table, against a script that copies the tables in turn."""

import contextlib
import io
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

import psycopg2

from benchmarks.data.tables import ORDERS, SMALL_ROWS, Table, check_equal, filled
from benchmarks.harness.database import Database, new_database
from benchmarks.harness.figures import Figure, Result, figure, ratio, result
from benchmarks.harness.meter import timed
from benchmarks.harness.rig import Failed, Rig, wait_until
from benchmarks.harness.sampling import Usage, counting_connections, gauge, sampling, usage
from benchmarks.harness.turns import SEAWAY
from seaway.jobs.from_urls import sync_job
from seaway.model.public import EventType, JobState

JOBS = 10_000


@dataclass(frozen=True)
class _Sample:
    done: int
    usage: Usage
    classes: float


def measure(rig: Rig, _rounds: int, scale: float) -> list[Result]:
    """One round, since it takes minutes."""
    count = int(JOBS * scale)
    tables = ORDERS.times(count)
    with filled(rig, tables, SMALL_ROWS) as source:
        with new_database(rig.target_server) as target:
            script = count / timed(lambda: _script(source, target, tables)).seconds
        with new_database(rig.target_server) as target:
            before = [gauge(rig, f"catalog_{kind}_total") for kind in ("fetches", "probes")]
            with counting_connections(source, target) as connections:
                rate, samples = flood(rig, source, target, tables)
            fetches, probes = gauge(rig, "catalog_fetches_total"), gauge(rig, "catalog_probes_total")
            check_equal(source, target, tables)
    early = [sample for sample in samples if 0.2 <= sample.done / count < 0.4] or samples
    late = [sample for sample in samples if sample.done / count >= 0.8] or samples

    def growth(name: str, unit: str, value: Callable[[_Sample], float]) -> tuple[Figure, Figure]:
        first, last = (figure(f"{name} in the last fifth", unit, median(map(value, part))) for part in (early, late))
        return last, ratio("against the second fifth", last, first, at_most=1.1)

    ours, theirs = figure(SEAWAY, "jobs/s", rate), figure("a script", "jobs/s", script)
    figures = [
        ours,
        theirs,
        ratio("against the script", ours, theirs, at_least=0.5),
        figure("most connections to a database", "", max(connections), at_most=10),
        figure("schema lookups", "", fetches - before[0], at_most=99),
        figure("looks at the catalog's version", "", probes - before[1]),
        *growth("memory (PSS)", "MB", lambda sample: sample.usage.pss_mb),
        *growth("threads", "", lambda sample: sample.usage.threads),
        *growth("open files", "", lambda sample: sample.usage.files),
        *growth("JVM classes", "", lambda sample: sample.classes),
    ]
    return [result(f"{count:,} batch jobs", *figures)]


def flood(rig: Rig, source: Database, target: Database, tables: Sequence[Table]) -> tuple[float, list[_Sample]]:
    jobs = {f"{target.name}-{table.name}": sync_job(source.url, target.url, [table.name]) for table in tables}
    count = len(jobs)

    def released() -> int:
        has_ledger = target.run("SELECT to_regclass('_seaway.positions')")
        return int(target.run("SELECT count(*) FROM _seaway.positions WHERE released")) if has_ledger else 0

    def has_ended() -> bool:
        statuses = [status for status in rig.client.jobs() if status.name in jobs]
        if failed := [status for status in statuses if status.state is JobState.FAILED]:
            raise Failed(f"{len(failed)} jobs failed. {failed[0].name}: {failed[0].pipelines[0].problem}")
        return sum(status.state is JobState.FINISHED for status in statuses) == count

    with sampling(lambda: _Sample(released(), usage(rig), gauge(rig, "jvm_loaded_classes")), 5) as samples:
        started_ms = time.time() * 1000
        if any(reply.type is EventType.REJECTED for reply in rig.client.submit_all(jobs)):
            raise Failed("A job was refused.")
        wait_until(lambda: _is_stalled_or_done(samples, count) and has_ended(), 1)
    ended_ms = max(status.updated_ms for status in rig.client.jobs() if status.name in jobs)
    return 1000 * count / (ended_ms - started_ms), samples


def _is_stalled_or_done(samples: list[_Sample], count: int) -> bool:
    """Reading every status would take time from the jobs."""
    done = [sample.done for sample in samples[-6:]]
    return bool(done) and (done[-1] == count or (len(done) == 6 and done[0] == done[-1] > 0))


def _script(source: Database, target: Database, tables: Sequence[Table]) -> None:
    for table in tables:
        with (
            contextlib.closing(psycopg2.connect(source.url)) as reading,
            contextlib.closing(psycopg2.connect(target.url)) as writing,
        ):
            rows = io.BytesIO()
            reading.cursor().copy_expert(f"COPY {table.name} TO STDOUT (FORMAT binary)", rows)
            rows.seek(0)
            writing.cursor().execute(table.create())
            writing.cursor().copy_expert(f"COPY {table.name} FROM STDIN (FORMAT binary)", rows)
            writing.commit()
