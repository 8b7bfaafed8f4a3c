"""Holds every job's status and every process's last sample, and keeps them current."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from seaway.bus import codec
from seaway.bus.metrics import is_fresh
from seaway.bus.reader import TopicReader
from seaway.bus.topics import Topic
from seaway.model.public import NO_TRAFFIC, Event, JobState, JobStatus, Sample, Traffic
from seaway.process import patiently, start_vital_thread
from seaway.seatunnel.identity import number_of, state_of
from seaway.settings import Settings

_GATHER_S = 0.1  # Of a job's statuses within this time, only the last is decoded.
_log = logging.getLogger(__name__)

_Latest = dict[str, bytes | None]


@dataclass(frozen=True, eq=False)
class Entry:
    status: JobStatus
    size_bytes: int
    number: int  # Its id for SeaTunnel's tools.
    traffic: Traffic
    has_trouble: bool
    words: str  # What a search looks in.

    @classmethod
    def of(cls, status: JobStatus, size_bytes: int = 0) -> "Entry":
        tables, number = status.tables, number_of(status)
        is_stuck = any(p.problem or p.cache_warning or p.waiting for p in status.pipelines)
        has_trouble = status.state is JobState.FAILED or (
            status.unfinished and (is_stuck or any(table.problem or table.set_aside for table in tables))
        )
        ends = (f"{node.plugin} {node.address}" for pipeline in status.pipelines for node in pipeline.nodes)
        words = " ".join([status.name, status.id, str(number), *ends]).lower()
        return cls(status, size_bytes, number, sum((t.traffic for t in tables), NO_TRAFFIC), has_trouble, words)


class Board:
    """Safe to read from any thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._jobs: dict[str, Entry] = {}
        # Kept up as statuses arrive, so that a request's work does not grow with the history.
        self._current: dict[str, Entry] = {}
        self._ended: list[Entry] | None = None
        self._states: Counter[JobState] = Counter()
        self._seatunnel_states: Counter[str] = Counter()
        self._by_id: dict[str | int, Entry] = {}  # By both kinds of id.
        self._samples: dict[str, Sample] = {}
        self._news = threading.Condition()
        self._loading = {Topic.STATUS, Topic.METRICS}
        self.traffic = NO_TRAFFIC  # Of all jobs, since this board was loaded.

    def start(self) -> None:
        """Returns once it has all that the topics held."""
        start_vital_thread("statuses", lambda: self._follow(Topic.STATUS, self._take_statuses))
        start_vital_thread("samples", lambda: self._follow(Topic.METRICS, self._take_samples))
        with self._news:
            self._news.wait_for(lambda: not self._loading)

    def entries(self) -> list[Entry]:
        return list(self._jobs.values())

    def current(self) -> list[Entry]:
        """The jobs that are unfinished or have failed."""
        return list(self._current.values())

    def ended(self) -> list[Entry]:
        """The newest first. The list is shared."""
        with self._news:
            if self._ended is None:
                ended = (entry for entry in self.entries() if not entry.status.unfinished)
                self._ended = sorted(ended, key=lambda entry: entry.status.submitted_ms, reverse=True)
            return self._ended

    def states(self) -> Counter[JobState]:
        return self._states.copy()

    def seatunnel_states(self) -> Counter[str]:
        return self._seatunnel_states.copy()

    def find(self, job: str | int) -> Entry | None:
        """By name, id or number."""
        return (self._jobs.get(job) if isinstance(job, str) else None) or self._by_id.get(job)

    def samples(self) -> list[Sample]:
        """Of the processes that are alive, the oldest first."""
        now = time.time()
        return sorted((s for s in list(self._samples.values()) if is_fresh(s, now)), key=lambda s: s.time_ms)

    def await_job(self, job: str | int, timeout_s: float) -> Entry | None:
        with self._news:
            return self._news.wait_for(lambda: self.find(job), timeout_s)

    def await_effect(self, reply: Event, timeout_s: float, may_vanish: bool = False) -> None:
        """So that whoever has given a command does not then see the job as it was before."""

        def shows() -> bool:
            entry = self._jobs.get(reply.name)
            return entry.status.version >= reply.version if entry else may_vanish

        with self._news:
            self._news.wait_for(shows, timeout_s)

    def _follow(self, topic: Topic, take: Callable[[_Latest], None]) -> None:
        reader = patiently(lambda: TopicReader(self._settings, topic, for_ever=True))
        latest = {entry.key: entry.value for entry in reader.existing()}
        while True:
            with self._news:
                take(latest)
                self._loading.discard(topic)
                self._news.notify_all()
            while not (entry := reader.poll(5)):
                pass
            latest, until = {}, time.monotonic() + _GATHER_S
            while entry:
                latest[entry.key] = entry.value
                entry = reader.poll(left_s) if (left_s := until - time.monotonic()) > 0 else None

    def _take_statuses(self, latest: _Latest) -> None:
        for name, value in latest.items():
            try:
                after = Entry.of(codec.decode(value, JobStatus), len(value)) if value else None
            except ValueError as error:
                _log.warning("Passing over the status of %r: %s", name, error)
                continue
            before = self._jobs.get(name)
            if after:
                self._jobs[name] = self._by_id[after.status.id] = self._by_id[after.number] = after
                if Topic.STATUS not in self._loading:
                    self.traffic += growth(before, after)
            else:
                self._jobs.pop(name, None)
            self._index(name, before, after)

    def _index(self, name: str, before: Entry | None, after: Entry | None) -> None:
        for entry, step in ((before, -1), (after, 1)):
            if entry:
                self._states[entry.status.state] += step
                self._seatunnel_states[state_of(entry.status)] += step
                self._ended = self._ended if entry.status.unfinished else None
        if after and (after.status.unfinished or after.has_trouble):
            self._current[name] = after
        else:
            self._current.pop(name, None)
        for key in (before.status.id, before.number) if before else ():
            if self._by_id.get(key) is before:
                del self._by_id[key]

    def _take_samples(self, latest: _Latest) -> None:
        samples = {key: sample for key, sample in self._samples.items() if is_fresh(sample, time.time())}
        for key, value in latest.items():
            try:
                samples[key] = codec.decode(value or b"", Sample)
            except ValueError as error:
                _log.warning("Passing over a sample of %r: %s", key, error)
        self._samples = samples


def growth(before: Entry | None, after: Entry) -> Traffic:
    return after.traffic.since(before.traffic) if before and before.status.id == after.status.id else after.traffic
