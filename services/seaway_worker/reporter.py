"""Tells the coordinator how a pipeline is doing: at once when it matters, else twice a second at most."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from seaway.bus.publisher import Publisher
from seaway.bus.topics import Topic
from seaway.model.base import Problem
from seaway.model.evolution import SchemaChange
from seaway.model.messages import PipelineReport, Result, TablesFound
from seaway.model.plans import Action, PipelinePlan, TablePlan
from seaway.model.progress import Phase
from seaway.model.public import NO_TRAFFIC, ErrandStatus, Event, EventType, LaneKind, Letter, TableStatus, Traffic
from seaway.planner.binding import Binding, Target
from seaway_worker.journal import Journal
from seaway_worker.streams.standing import Step

_INTERVAL_S = 0.5
_LONG_STEP_S = 2
_TABLES_PER_S = 300  # A report lists them all.
_REPORTS_PER_S = 15  # Of all the worker's pipelines together.
_EVENT_CHARACTERS = 1 << 20

_due: set["Reporter"] = set()


class Reporter:
    def __init__(self, publisher: Publisher, plan: PipelinePlan, epoch: int) -> None:
        self._publisher, self.plan = publisher, plan
        self._report = self._sent = PipelineReport(
            pipeline=plan.id, revision=plan.revision, epoch=epoch, result=Result.WORKING
        )
        self._watched: list[tuple[dict[str, Target], Journal]] = []
        self._changes: Counter[str] = Counter()
        self._timer: asyncio.TimerHandle | None = None
        self._replaced: Counter[str] = Counter()
        self._unbound: list[TableStatus] = []
        self.set_aside: Counter[str] = Counter()  # By table id.
        self.letters: dict[str, tuple[Letter, ...]] = {}  # Likewise.
        self._traffic: dict[tuple[int, str], Traffic] = {}  # By sink and table id.
        self.failures = 0  # Since the last progress.

    def watch(self, binding: Binding, journals: Sequence[Journal]) -> None:
        self._watched = list(zip(binding.targets, journals, strict=True))
        self._unbound = [
            TableStatus(name=entry.table.full_name, state=Phase.PAUSED, problem=entry.problem)
            for entry in binding.plan.tables
            if entry.problem
        ]
        self.send_soon()

    def go_on_as(self, plan: PipelinePlan) -> None:
        """For a revision that needs no new start."""
        self.plan, self._report = plan, self._report.but(revision=plan.revision)
        self._send()

    def fail(self, problem: Problem) -> None:
        if self.plan.action is Action.LOOKUP:
            self.found((), problem)
        else:
            self.end(Result.FAILED, problem)

    def found(self, tables: tuple[TablePlan, ...], problem: Problem | None = None) -> None:
        answer = TablesFound(pipeline=self.plan.id, revision=self.plan.revision, tables=tables, problem=problem)
        self._publisher.send(Topic.COORDINATOR_INBOX, self.plan.job_name, answer)

    def say(self, kind: EventType, lines: Sequence[str], changed_table: str = "") -> None:
        """Adds to the job's history."""
        if not lines:
            return
        plan, text = self.plan, "\n".join(lines)
        event = Event(type=kind, time_ms=time.time_ns() // 1_000_000, name=plan.job_name, job_id=plan.job_id)
        while text:
            end = len(text) if len(text) <= _EVENT_CHARACTERS else text.rfind("\n", 1, _EVENT_CHARACTERS)
            end = _EVENT_CHARACTERS if end < 0 else end
            self._publisher.send(
                Topic.EVENTS, plan.job_name, event.but(message=text[:end], changed_table=changed_table)
            )
            text = text[end:].removeprefix("\n")

    def schema_changed(self, target: Target, change: SchemaChange) -> None:
        name = target.flows[0].origin.full_name
        self.say(EventType.NOTE, [f"{name} changed: {change.cause}."], name)

    def count(self, sink: int, table_id: str, traffic: Traffic) -> None:
        self._traffic[sink, table_id] = self._traffic.get((sink, table_id), NO_TRAFFIC) + traffic

    def idle(self) -> None:
        """All that there is has been delivered, so every flush is done."""
        self._report = self._report.but(flushed=2**63 - 1, problem=None)
        self._send()

    def progress(self) -> None:
        self.failures, self._report = 0, self._report.but(problem=None)
        self.send_soon()

    def step(self, step: Step) -> None:
        self._changes.update(step.changes)
        for table_id, traffic in step.traffic.items():
            self.count(0, table_id, traffic)
        self._replaced += Counter(step.replaced)
        self.say(EventType.OUTPUT, step.output)
        # A step that found nothing to apply, but knows that there is more, is no proof of having caught up.
        is_in_doubt = step.behind and not step.lag_ms
        self._report = self._report.but(lag_ms=(self._report.lag_ms or 0) if is_in_doubt else step.lag_ms)
        self.progress()

    @contextlib.contextmanager
    def falling_behind(self) -> Iterator[None]:
        """Inside, the lag grows with the clock, so that a step which hangs on its target shows."""
        loop, before_ms = asyncio.get_running_loop(), self._report.lag_ms
        began = loop.time()
        timer: asyncio.TimerHandle

        def grow() -> None:
            nonlocal timer
            if self._report.problem:  # It fell behind before this try, and only its checkpoint tells when.
                return
            self._report = self._report.but(lag_ms=(before_ms or 0) + int(1000 * (loop.time() - began)))
            self.send_soon()
            timer = loop.call_later(_LONG_STEP_S, grow)

        timer = loop.call_later(_LONG_STEP_S, grow)
        try:
            yield
        finally:
            timer.cancel()

    def flushed(self, flush: int) -> None:
        if flush > self._report.flushed:
            self._report = self._report.but(flushed=flush)
            self._send()

    def errand_done(self, errand: ErrandStatus) -> None:
        self._report = self._report.but(errand=errand)
        self._send()

    def released(self) -> None:
        self._report = self._report.but(is_released=True)

    def rides(self, lane: LaneKind) -> None:
        if lane is not self._report.lane:
            self._report = self._report.but(lane=lane)
            self.send_soon()

    def setback(self, problem: Problem) -> None:
        self._report = self._report.but(problem=problem, lag_ms=None)
        self._send()

    def end(self, result: Result, problem: Problem | None = None) -> None:
        self._report = self._report.but(result=result, problem=problem)
        self._send()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        _due.discard(self)

    def send_soon(self) -> None:
        if self._timer is None:
            _due.add(self)
            interval_s = max(_INTERVAL_S, len(self.plan.tables) / _TABLES_PER_S, len(_due) / _REPORTS_PER_S)
            self._timer = asyncio.get_running_loop().call_later(interval_s, self._send)

    def _send(self) -> None:
        self.close()
        tables = tuple(
            TableStatus(
                name=target.table.full_name + (f" (sink {sink})" if len(self._watched) > 1 else ""),
                state=state.phase,
                rows_copied=state.rows_copied,
                estimated_rows=target.table.estimated_rows,
                changes=self._changes[target.table.id],
                problem=state.problem,
                set_aside=self.set_aside[target.table.id],
                replaced=state.replaced + self._replaced[target.table.id],
                traffic=self._traffic.get((sink - 1, target.table.id), NO_TRAFFIC),
                letters=self.letters.get(target.table.id, ()),
            )
            for sink, (targets, journal) in enumerate(self._watched, 1)
            for target in targets.values()
            if (state := journal.tables.get(target.table.id))
        )
        if (report := self._report.but(tables=(*tables, *self._unbound))) != self._sent:
            self._publisher.send(Topic.COORDINATOR_INBOX, self.plan.job_name, report)
            self._sent = report
