"""Tells the coordinator how a pipeline is doing: at once when it matters, else twice a second at most."""

import asyncio
from collections import Counter
from collections.abc import Mapping

from seaway.bus.publisher import Publisher
from seaway.bus.topics import Topic
from seaway.model.base import Problem
from seaway.model.messages import PipelineReport, Result
from seaway.model.plans import PipelinePlan
from seaway.model.progress import TableState
from seaway.model.public import TableStatus
from seaway_worker.advance import Step

_INTERVAL_S = 0.5


class Reporter:
    def __init__(self, publisher: Publisher, plan: PipelinePlan, epoch: int) -> None:
        self._publisher, self._plan = publisher, plan
        self._report = self._sent = PipelineReport(
            pipeline=plan.id, revision=plan.revision, epoch=epoch, result=Result.WORKING
        )
        self._states: Mapping[str, TableState] = {}
        self._changes: Counter[str] = Counter()
        self._timer: asyncio.TimerHandle | None = None
        self.failures = 0  # Since the last progress.

    def tables(self, states: Mapping[str, TableState]) -> None:
        self._states = states
        self._send_soon()

    def progress(self) -> None:
        self.failures, self._report = 0, self._report.but(problem=None)
        self._send_soon()

    def step(self, step: Step) -> None:
        self._changes += step.changes
        flushed = max(step.flushed, self._report.flushed)
        self._report = self._report.but(lag_ms=step.lag_ms, flushed=flushed)
        self.progress()
        if flushed > self._sent.flushed:
            self._send()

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

    def _send_soon(self) -> None:
        self._timer = self._timer or asyncio.get_running_loop().call_later(_INTERVAL_S, self._send)

    def _send(self) -> None:
        self.close()
        tables = tuple(
            TableStatus(
                name=entry.table.full_name,
                state=state.phase,
                rows_copied=state.rows_copied,
                estimated_rows=entry.table.estimated_rows,
                changes=self._changes[entry.table.id],
                problem=state.problem,
            )
            for entry in self._plan.tables
            if (state := self._states.get(entry.table.id))
        )
        if (report := self._report.but(tables=tables)) != self._sent:
            self._publisher.send(Topic.COORDINATOR_INBOX, self._plan.job_name, report)
            self._sent = report
