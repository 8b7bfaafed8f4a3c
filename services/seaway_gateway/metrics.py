"""The whole cluster as Prometheus series. Jobs and tables beyond a cap count only in the cluster's totals."""

import re
import time
from collections.abc import Iterable

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from seaway.members import SERVICES
from seaway.model.public import JobState
from seaway.monitor.board import Entry
from seaway.monitor.reports import Lag, Rates
from seaway.monitor.watching import Monitor
from seaway.seatunnel import objects

MOST_JOBS, MOST_TABLES, MOST_SOURCES = 200, 500, 200
_ENDED_JOBS_STAY_S = 300
_SEATUNNEL_TYPES = {
    "canceled": ["CANCELED"],
    "cancelling": ["CANCELING"],
    "created": ["CREATED"],
    "failed": ["FAILED"],
    "failing": [],
    "finished": ["FINISHED", "SAVEPOINT_DONE"],
    "running": ["RUNNING", "DOING_SAVEPOINT"],
    "scheduled": ["PENDING"],
}


class Scrape(Collector):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor, self._entries = monitor, monitor.board.entries()
        self._families: dict[str, Metric] = {}

    def collect(self) -> Iterable[Metric]:
        self._cluster()
        self._services()
        self._sources()
        self._jobs()
        self._as_seatunnel()
        return self._families.values()

    def _add(self, name: str, value: float | None, **labels: str) -> None:
        if value is not None:
            family = name.removesuffix("_total")
            if family not in self._families:
                kind = "gauge" if family == name else "counter"
                self._families[family] = Metric(family, f"{family.replace('_', ' ')}.", kind)
            self._families[family].add_sample(name, {"cluster": self._monitor.cluster, **labels}, value)

    def _flow(self, prefix: str, traffic: Iterable[tuple[str, int]], rates: Rates, **labels: str) -> None:
        for name, count in traffic:
            self._add(f"{prefix}_{name}_total", count, **labels)
            self._add(f"{prefix}_{name}_per_second", getattr(rates, name), **labels)

    def _lag(self, prefix: str, lag: Lag, **labels: str) -> None:
        for half in ("capture", "apply"):
            self._add(f"{prefix}_seconds", getattr(lag, f"{half}_s"), half=half, **labels)
            self._add(f"{prefix}_bytes", getattr(lag, f"{half}_bytes"), half=half, **labels)

    def _cluster(self) -> None:
        monitor, states = self._monitor, self._monitor.board.states()
        for state in JobState:
            self._add("seaway_jobs", states[state], state=state.lower())
        self._add("seaway_jobs_needing_attention", sum(map(monitor.needs_attention, monitor.board.current())))
        self._flow("seaway", monitor.board.traffic, monitor.cluster_rates())
        self._lag("seaway_largest_lag", Lag.model_validate({name: value or 0 for name, value in monitor.worst_lag()}))
        ended = monitor.board.ended()
        self._add("seaway_history_jobs", len(ended))
        self._add("seaway_history_bytes", sum(entry.size_bytes for entry in ended))

    def _services(self) -> None:
        samples = self._monitor.board.samples()
        for service in (*SERVICES, "gateway"):
            self._add("seaway_members", sum(sample.service == service for sample in samples), service=service)
        for sample in samples:
            for name, value in sample.values.items():
                self._add(
                    f"seaway_{re.sub(r'[^a-zA-Z0-9]', '_', name)}",
                    value,
                    service=sample.service,
                    member=sample.instance,
                )

    def _sources(self) -> None:
        largest = sorted(self._monitor.sources().items(), key=lambda pair: pair[1] or 0, reverse=True)
        for source, retained_bytes in largest[:MOST_SOURCES]:
            gauges = self._monitor.subjects.get(source, {})
            self._add("seaway_source_retained_bytes", retained_bytes, source=source)
            self._add("seaway_source_cache_bytes", gauges.get("cache_bytes"), source=source)
            self._add("seaway_source_captured_bytes_total", gauges.get("cached_bytes"), source=source)

    def _jobs(self) -> None:
        monitor, since_ms = self._monitor, (time.time() - _ENDED_JOBS_STAY_S) * 1000
        current = [e for e in self._entries if e.status.unfinished or e.status.updated_ms > since_ms]
        # A steady order, so that the series of a scrape are mostly those of the last.
        current.sort(key=lambda e: (not monitor.needs_attention(e), not e.status.unfinished, e.status.submitted_ms))
        room = MOST_TABLES
        for entry in current[:MOST_JOBS]:
            room -= self._job(entry, room)
        tables = sum(len(entry.status.tables) for entry in current)
        self._add("seaway_unlisted", max(len(current) - MOST_JOBS, 0), kind="job")
        self._add("seaway_unlisted", tables - (MOST_TABLES - room), kind="table")

    def _job(self, entry: Entry, most_tables: int) -> int:
        """Returns how many of its tables it has listed."""
        monitor, status, name = self._monitor, entry.status, entry.status.name
        self._add("seaway_job_state", 1, job_name=name, state=status.state.lower())
        self._add("seaway_job_problems", len(status.problems), job_name=name)
        self._add("seaway_job_rows_set_aside", sum(table.set_aside for table in status.tables), job_name=name)
        self._flow("seaway_job", entry.traffic, monitor.job_rates(entry), job_name=name)
        self._lag("seaway_job_lag", monitor.lag(entry), job_name=name)
        times_ms = [monitor.subjects.get(pipeline.id, {}).get("checkpoint_ms", 0) for pipeline in status.pipelines]
        self._add("seaway_job_checkpoint_timestamp_seconds", min(times_ms, default=0) / 1000 or None, job_name=name)
        for metric, by_table in objects.counts(status).items():
            self._add(metric, by_table.total(), job_name=name)
        moved = monitor.table_rates(entry) if most_tables else {}
        tables = {(pipeline.id, table.name): table for pipeline in status.pipelines for table in pipeline.tables}
        for key, table in list(tables.items())[:most_tables]:
            labels = {"job_name": name, "pipeline": key[0].rpartition("-")[2], "table": table.name}
            self._flow("seaway_table", table.traffic, moved.get(key, Rates()), **labels)
        return min(len(tables), most_tables)

    def _as_seatunnel(self) -> None:
        monitor, states = self._monitor, self._monitor.board.seatunnel_states()
        for kind, names in _SEATUNNEL_TYPES.items():
            self._add("job_count", sum(states[name] for name in names), type=kind)
        samples = monitor.board.samples()
        master = min((sample.instance for sample in samples if sample.service == "coordinator"), default="")
        self._add("cluster_info", 1, hazelcastVersion=f"seaway-{monitor.version}", master=master)
        self._add("cluster_time", time.time() * 1000, hazelcastVersion=f"seaway-{monitor.version}")
        self._add("node_count", len(samples))
        for sample in samples:
            self._add("node_state", 1, address=f"{sample.service}/{sample.instance}")
        active = states["RUNNING"] + states["DOING_SAVEPOINT"]
        self._add("job_thread_pool_activeCount", active, address=master)
        self._add("job_thread_pool_queueTaskCount", states["CREATED"] + states["PENDING"], address=master)
