"""Turns the board into reports."""

import time
from collections import Counter
from importlib.metadata import version

from seaway.model.progress import Phase
from seaway.model.public import NO_TRAFFIC, JobState, JobStatus, PipelineStatus, TableStatus, Traffic
from seaway.monitor.board import Board, Entry, growth
from seaway.monitor.concerns import BEHIND_S, cluster_concerns, job_concerns
from seaway.monitor.lag import Subjects, job_lag, lag_of, merged_subjects, whole, worst
from seaway.monitor.reports import (
    Checkpoint,
    JobPage,
    JobSummary,
    JobView,
    Lag,
    Overview,
    PipelineView,
    Rates,
    Series,
    TableView,
)
from seaway.monitor.trends import TICK_S, Trend, rates
from seaway.process import start_vital_thread
from seaway.settings import Settings

_MOST_TRENDS = 2000
_CHECKPOINTS_SHOWN = 20
_CONCERNS_SHOWN = 50

TableRates = dict[tuple[str, str], Rates]  # By pipeline and table.


class Monitor:
    def __init__(self, settings: Settings) -> None:
        self.board, self.cluster, self.version = Board(settings), settings.cluster, version("seaway")
        # Each is replaced whole at every tick, so that other threads can read it.
        self.subjects: Subjects = {}
        self._lags: dict[str, Lag] = {}  # Of unfinished streams, by id.
        self._trends: dict[str, Trend[Entry]] = {}
        self._checkpoints: dict[str, list[Checkpoint]] = {}
        self._whole: Trend[Traffic] = Trend(time.time(), NO_TRAFFIC)

    def start(self) -> None:
        def keep_ticking() -> None:
            while True:
                time.sleep(TICK_S)
                self.tick(time.time())

        self.board.start()
        self.tick(time.time())
        start_vital_thread("trends", keep_ticking)

    def tick(self, now: float) -> None:
        entries, self.subjects = self.board.current(), merged_subjects(self.board.samples())
        streams = [entry.status for entry in entries if entry.status.streaming and entry.status.unfinished]
        self._lags = {status.id: job_lag(status, self.subjects, now) for status in streams}
        self._checkpoints = {
            name: _with_checkpoint(self._checkpoints.get(name, []), values["checkpoint"], values["checkpoint_ms"])
            for name, values in self.subjects.items()
            if "checkpoint" in values
        }
        moving = [e for e in entries if e.status.id in self._lags or e.status.state is JobState.RUNNING]
        trends = {e.status.id: self._trends.get(e.status.id) or Trend(now, e) for e in moving[:_MOST_TRENDS]}
        for entry, trend in zip(moving, trends.values(), strict=False):
            trend.read(now, entry)
            trend.plot(now, _job_rates(trend), self.lag(entry))
        ended = [(key, trend) for key, trend in self._trends.items() if key not in trends and self.board.find(key)]
        self._trends = trends | dict(ended[: (_MOST_TRENDS - len(trends)) // 10])
        self._whole.read(now, self.board.traffic)
        self._whole.plot(now, self.cluster_rates(), self.worst_lag())

    def lag(self, entry: Entry) -> Lag:
        return self._lags.get(entry.status.id) or Lag()

    def worst_lag(self) -> Lag:
        return worst(self._lags.values())

    def cluster_rates(self) -> Rates:
        first, last, seconds = self._whole.span
        return rates(last.since(first), seconds)

    def job_rates(self, entry: Entry) -> Rates:
        trend = self._running_trend(entry)
        return _job_rates(trend) if trend else Rates()

    def table_rates(self, entry: Entry) -> TableRates:
        """Of the tables that have moved."""
        if not (trend := self._running_trend(entry)):
            return {}
        first, last, seconds = trend.span
        before = {(p.id, table.name): table.traffic for p in first.status.pipelines for table in p.tables}
        return {
            key: rates(table.traffic.since(before.get(key, NO_TRAFFIC)), seconds)
            for pipeline in last.status.pipelines
            for table in pipeline.tables
            if table.traffic != before.get(key := (pipeline.id, table.name), NO_TRAFFIC)
        }

    def needs_attention(self, entry: Entry) -> bool:
        return entry.has_trouble or (entry.status.id in self._lags and (self.lag(entry).seconds or 0) > BEHIND_S)

    def by_urgency(self, entries: list[Entry]) -> list[Entry]:
        def urgency(entry: Entry) -> tuple[float, ...]:
            if not self._running_trend(entry) and entry.status.id not in self._lags:
                return 0, 0, entry.status.submitted_ms
            return int(self.lag(entry).seconds or 0), self.job_rates(entry).rows_written + 1, entry.status.submitted_ms

        return sorted(entries, key=urgency, reverse=True)

    def sources(self) -> dict[str, int | None]:
        """The log that each source keeps for Seaway."""
        streams = (entry.status for entry in self.board.current() if entry.status.id in self._lags)
        found: dict[str, int | None] = {}
        for pipeline in (p for status in streams for p in status.pipelines):
            # A paused job's figure may be out of date.
            if pipeline.source_id and (pipeline.state is JobState.RUNNING or pipeline.source_id not in found):
                found[pipeline.source_id] = pipeline.retained_bytes
        return found

    def overview(self, most_jobs: int) -> Overview:
        entries, samples = self.board.current(), self.board.samples()
        services = Counter(sample.service for sample in samples)
        troubled = sorted(filter(self.needs_attention, entries), key=_trouble_order)
        own = list(cluster_concerns(services))
        theirs = [c for e in troubled[:_CONCERNS_SHOWN] for c in job_concerns(e.status, self.lag(e))[:1]]
        active = self.by_urgency([entry for entry in entries if entry.status.unfinished])[:most_jobs]
        sources = self.sources()
        return Overview(
            cluster=self.cluster,
            version=self.version,
            states=dict.fromkeys(JobState, 0) | self.board.states(),
            services=services,
            rates=self.cluster_rates(),
            lag_s=self.worst_lag().seconds,
            retained_bytes=sum(size or 0 for size in sources.values()),
            cache_bytes=int(sum(self.subjects.get(source, {}).get("cache_bytes", 0) for source in sources)),
            concern_count=len(own) + len(troubled),
            concerns=sorted(own + theirs, key=lambda concern: concern.level != "error"),
            active=[self.summary(entry) for entry in active],
            series=self._whole.series(),
        )

    def page(self, search: str, state: JobState | None, attention: bool, offset: int, limit: int) -> JobPage:
        """Unfinished jobs first, then the newest."""
        current = sorted(self.board.current(), key=lambda entry: entry.status.submitted_ms, reverse=True)
        entries = [entry for entry in current if entry.status.unfinished] + self.board.ended()
        for word in search.lower().split():
            entries = [entry for entry in entries if word in entry.words]
        if state:
            entries = [entry for entry in entries if entry.status.state is state]
        if attention:
            entries = list(filter(self.needs_attention, entries))
        return JobPage(total=len(entries), jobs=[self.summary(entry) for entry in entries[offset : offset + limit]])

    def summary(self, entry: Entry) -> JobSummary:
        status, lag = entry.status, self.lag(entry)
        tables, nodes = status.tables, [node for pipeline in status.pipelines for node in pipeline.nodes]
        return JobSummary(
            **{name: getattr(status, name) for name in JobSummary.model_fields.keys() & JobStatus.model_fields.keys()},
            sources=list(dict.fromkeys(node.plugin for node in nodes if node.role == "source")),
            sinks=list(dict.fromkeys(node.plugin for node in nodes if node.role == "sink")),
            tables=len(tables),
            rows_copied=sum(table.rows_copied for table in tables),
            progress=_progress(tables) if status.unfinished else None,
            traffic=entry.traffic,
            rates=self.job_rates(entry),
            lag_s=lag.seconds,
            concern=next(iter(job_concerns(status, lag)), None) if self.needs_attention(entry) else None,
        )

    def view(self, entry: Entry, search: str, most_tables: int) -> JobView:
        status, moved, trend = entry.status, self.table_rates(entry), self._trends.get(entry.status.id)
        pipelines = {pipeline.id: self._pipeline(pipeline, moved) for pipeline in status.pipelines}
        tables = [(p.id, t) for p in status.pipelines for t in p.tables if search.lower() in t.name.lower()]
        tables.sort(key=lambda pair: (pair[1].urgency, pair[1].name))
        return JobView(
            summary=self.summary(entry),
            env=status.env,
            concerns=job_concerns(status, self.lag(entry))[:_CONCERNS_SHOWN],
            pipelines=list(pipelines.values()),
            matching_tables=len(tables),
            tables=[
                TableView(
                    status=table,
                    pipeline=pipeline,
                    rates=moved.get((pipeline, table.name), Rates()),
                    lag_s=pipelines[pipeline].lag.seconds if table.state is Phase.LIVE else None,
                )
                for pipeline, table in tables[:most_tables]
            ],
            series=trend.series() if trend else Series(),
        )

    def _pipeline(self, pipeline: PipelineStatus, moved: TableRates) -> PipelineView:
        own = [rate for (owner, _), rate in moved.items() if owner == pipeline.id]
        return PipelineView(
            status=pipeline.but(tables=()),
            traffic=sum((table.traffic for table in pipeline.tables), NO_TRAFFIC),
            rates=Rates(**{name: sum(getattr(rate, name) for rate in own) for name in Rates.model_fields}),
            lag=lag_of(pipeline, self.subjects, time.time()),
            cache_bytes=whole(self.subjects.get(pipeline.source_id or "", {}).get("cache_bytes")),
            checkpoints=self._checkpoints.get(pipeline.id) or self._checkpoints.get(f"{pipeline.id}.1", []),
        )

    def _running_trend(self, entry: Entry) -> Trend[Entry] | None:
        return self._trends.get(entry.status.id) if entry.status.state is JobState.RUNNING else None


def _job_rates(trend: Trend[Entry]) -> Rates:
    first, last, seconds = trend.span
    return Rates() if first is last else rates(growth(first, last), seconds)


def _with_checkpoint(known: list[Checkpoint], number: float, time_ms: float) -> list[Checkpoint]:
    if known and known[0].number >= int(number):
        return known
    return [Checkpoint(number=int(number), time_ms=int(time_ms) or None), *known][:_CHECKPOINTS_SHOWN]


def _trouble_order(entry: Entry) -> tuple[bool, bool, int]:
    return not entry.status.streaming, entry.status.state is not JobState.FAILED, -entry.status.updated_ms


def _progress(tables: list[TableStatus]) -> float | None:
    left = sum(max(table.estimated_rows - table.rows_copied, 0) for table in tables if table.is_loading)
    copied = sum(table.rows_copied for table in tables)
    return copied / (copied + left) if left else None
