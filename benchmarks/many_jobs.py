"""A flood of batch jobs, each for one small table, against a script that copies the tables in turn."""

import contextlib
import io
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

import psycopg2

from benchmarks import small_tables
from benchmarks.comparing import seconds
from benchmarks.figures import Figure
from benchmarks.rig import Database, Rig, new_database, wait_until
from benchmarks.sampling import Usage, counting_connections, gauge, sampling, usage
from seaway.jobs.from_urls import sync_job
from seaway.model.public import EventType, JobState

JOBS = 10_000


@dataclass(frozen=True)
class _Sample:
    done: int
    usage: Usage
    classes: float


def measure(rig: Rig, _rounds: int, scale: float) -> list[Figure]:
    """One round, since it takes minutes."""
    count = int(JOBS * scale)
    with new_database(rig.source_server) as source:
        small_tables.create(source, count)
        with new_database(rig.target_server) as target:
            script = count / seconds(lambda: _script(source, target, count))
        with new_database(rig.target_server) as target:
            before = [gauge(rig, f"catalog_{kind}_total") for kind in ("fetches", "probes")]
            with counting_connections(source, target) as connections:
                rate, samples = flood(rig, source, target, count)
            fetches, probes = gauge(rig, "catalog_fetches_total"), gauge(rig, "catalog_probes_total")
            small_tables.check_equal(source, target, count)
    early = [sample for sample in samples if 0.2 <= sample.done / count < 0.4] or samples
    late = [sample for sample in samples if sample.done / count >= 0.8] or samples

    def growth(name: str, unit: str, value: Callable[[_Sample], float]) -> list[Figure]:
        first, last = median(map(value, early)), median(map(value, late))
        ratio = Figure("    growth since the second fifth", "", [last / first], at_most=1.1)
        return [Figure(f"  {name} in the last fifth", unit, [last]), ratio]

    return [
        Figure(f"{count:,} batch jobs: Seaway", "jobs/s", [rate]),
        Figure("  a script", "jobs/s", [script]),
        Figure("  ratio", "", [rate / script], at_least=0.5),
        Figure("  most connections to a database", "", [max(connections)], at_most=10),
        Figure("  schema lookups", "", [fetches - before[0]], at_most=99),
        Figure("  looks at the catalog's version", "", [probes - before[1]]),
        *growth("memory (PSS)", "MB", lambda sample: sample.usage.pss_mb),
        *growth("threads", "", lambda sample: sample.usage.threads),
        *growth("open files", "", lambda sample: sample.usage.files),
        *growth("JVM classes", "", lambda sample: sample.classes),
    ]


def flood(rig: Rig, source: Database, target: Database, count: int) -> tuple[float, list[_Sample]]:
    jobs = {f"{target.name}-{n}": sync_job(source.url, target.url, [n]) for n in small_tables.names(count)}

    def released() -> int:
        has_ledger = target.run("SELECT to_regclass('_seaway.positions')")
        return int(target.run("SELECT count(*) FROM _seaway.positions WHERE released")) if has_ledger else 0

    def has_ended() -> bool:
        statuses = [status for status in rig.client.jobs() if status.name in jobs]
        if failed := [status for status in statuses if status.state is JobState.FAILED]:
            raise SystemExit(f"{len(failed)} jobs failed. {failed[0].name}: {failed[0].pipelines[0].problem}")
        return sum(status.state is JobState.FINISHED for status in statuses) == count

    with sampling(lambda: _Sample(released(), usage(rig), gauge(rig, "jvm_loaded_classes")), 5) as samples:
        started_ms = time.time() * 1000
        if any(reply.type is EventType.REJECTED for reply in rig.client.submit_all(jobs)):
            raise SystemExit("A job was refused.")
        wait_until(lambda: _is_stalled_or_done(samples, count) and has_ended(), 1)
    ended_ms = max(status.updated_ms for status in rig.client.jobs() if status.name in jobs)
    return 1000 * count / (ended_ms - started_ms), samples


def _is_stalled_or_done(samples: list[_Sample], count: int) -> bool:
    """Reading every status would take time from the jobs."""
    done = [sample.done for sample in samples[-6:]]
    return bool(done) and (done[-1] == count or (len(done) == 6 and done[0] == done[-1] > 0))


def _script(source: Database, target: Database, count: int) -> None:
    for name in small_tables.names(count):
        with (
            contextlib.closing(psycopg2.connect(source.url)) as reading,
            contextlib.closing(psycopg2.connect(target.url)) as writing,
        ):
            rows = io.BytesIO()
            reading.cursor().copy_expert(f"COPY {name} TO STDOUT (FORMAT binary)", rows)
            rows.seek(0)
            writing.cursor().execute(small_tables.definition(name))
            writing.cursor().copy_expert(f"COPY {name} FROM STDIN (FORMAT binary)", rows)
            writing.commit()
