"""Shows a job's progress: redrawn in place on a terminal, a line at a time elsewhere."""

import time
from collections import deque
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from seaway.cli.printing import plain
from seaway.model.base import Problem
from seaway.model.progress import Phase
from seaway.model.public import Event, EventType, JobStatus, LaneKind, TableStatus

_RATE_WINDOW_S = 5
_LINE_INTERVAL_S = 2
_UNDER_WAY = (Phase.COPYING, Phase.ALTERING, Phase.STALE, Phase.CATCHING_UP)
_COLOURS = {Phase.PAUSED: "red", Phase.LIVE: "green"} | dict.fromkeys(_UNDER_WAY, "yellow")


def new_console() -> Console:
    """Text from users and servers is never read as markup, and is not wrapped in a pipe."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 400
    return console


def grid(*headers: str, numbers_from: int) -> Table:
    table = Table(box=None, pad_edge=False)
    for place, header in enumerate(headers):
        table.add_column(header, justify="right" if place >= numbers_from else "left", overflow="fold")
    return table


def describe(status: JobStatus, rate: float | None = None, max_tables: int | None = None) -> Group:
    tables = status.tables
    if max_tables and len(tables) > max_tables:
        tables = sorted(tables, key=lambda table: table.urgency)[:max_tables]
    rows = grid("table", "state", "rows copied", *(["changes"] if status.streaming else []), numbers_from=2)
    for table in tables:
        changes = [f"{table.changes:,}"] if status.streaming else []
        rows.add_row(
            Text(plain(table.name)), Text(table.state, _COLOURS.get(table.state, "")), _copied(table), *changes
        )
    hidden = [Text(f"and {len(status.tables) - len(tables)} more")] if len(tables) < len(status.tables) else []
    problems = [Text(plain(str(problem)), "red") for problem in status.problems]
    remarks = [Text(plain(remark), "yellow") for table in status.tables for remark in _remarks(table)]
    remarks += [Text(plain(str(warning)), "yellow") for warning in status.warnings]
    return Group(Text(_headline(status, rate), "bold"), *([rows] if tables else []), *hidden, *remarks, *problems)


class ProgressDisplay:
    def __init__(self) -> None:
        self.console = new_console()
        self._live = (
            Live(console=self.console, auto_refresh=False, transient=True) if self.console.is_terminal else None
        )
        self._started = time.monotonic()
        self._samples: deque[tuple[float, int]] = deque()
        self._status: JobStatus | None = None
        self._shown: list[object] = []
        self._shown_at = 0.0
        self._problems: list[Problem] = []

    def show(self, status: JobStatus) -> None:
        now, self._status = time.monotonic(), status
        self._samples.append((now, sum(table.rows_copied + table.changes for table in status.tables)))
        while now - self._samples[0][0] > _RATE_WINDOW_S:
            self._samples.popleft()
        (since, before), (_, rows) = self._samples[0], self._samples[-1]
        rate = max(rows - before, 0) / max(now - since, 1)
        if self._live:
            self._live.update(describe(status, rate, max(self.console.height - 8, 3)), refresh=True)
        else:
            self._print_news(status, rate, now)

    def relay(self, events: list[Event]) -> None:
        for event in events:
            if event.type is EventType.OUTPUT:
                self.console.out("\n".join(map(plain, event.message.split("\n"))))
            elif event.type is EventType.NOTE:
                self.console.out("\n".join(f"Note: {plain(line)}" for line in event.message.split("\n")))

    def summarise(self) -> None:
        if (status := self._status) and (tables := status.tables):
            copied, seconds = sum(table.rows_copied for table in tables), time.monotonic() - self._started
            self.console.print(describe(status.but(pipelines=tuple(p.but(problem=None) for p in status.pipelines))))
            summary = f"{copied:,} rows copied from {len(tables)} table{'s' * (len(tables) != 1)}"
            if status.streaming:
                self.console.print(f"{summary}, {sum(t.changes for t in tables):,} changes applied; {seconds:.1f} s.")
            else:
                self.console.print(f"{summary} in {seconds:.1f} s ({copied / seconds:,.0f} rows/s).")

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def _print_news(self, status: JobStatus, rate: float, now: float) -> None:
        for problem in (problems := status.problems + status.warnings):
            if problem not in self._problems and not problem.bad_input:
                self.console.print(plain(str(problem)))
        self._problems = problems
        if now - self._shown_at >= _LINE_INTERVAL_S and (news := [t for t in status.tables if t not in self._shown]):
            changes = " and {0.changes:,} changes" if status.streaming else ""
            each = [f"{plain(t.name)} {t.state}, {_copied(t)} rows{changes.format(t)}" for t in news]
            self.console.print(" | ".join([_headline(status, rate), *each]))
            self._shown, self._shown_at = list(status.tables), now


def _headline(status: JobStatus, rate: float | None) -> str:
    parts = [f"{status.name}: {status.state}"]
    if rate is not None:
        parts.append(f"{rate:,.0f} rows/s")
    if lags := [pipeline.lag_ms for pipeline in status.pipelines if pipeline.lag_ms is not None]:
        parts.append(f"lag {max(lags):,} ms")
    if retained := max((pipeline.retained_bytes or 0 for pipeline in status.pipelines), default=0):
        parts.append(f"the source keeps {retained >> 20:,} MB of log")
    if any(pipeline.lane is LaneKind.OWN for pipeline in status.pipelines):
        parts.append("in a lane of its own")
    if any(pipeline.lane is LaneKind.EVICTED for pipeline in status.pipelines):
        parts.append("evicted from its lane")
    parts += dict.fromkeys(f"waiting: {plain(p.waiting)}" for p in status.pipelines if p.waiting)
    return ", ".join(parts)


def _copied(table: TableStatus) -> str:
    if table.state is Phase.COPYING and table.estimated_rows > table.rows_copied:
        return f"{table.rows_copied:,} of about {table.estimated_rows:,}"
    return f"{table.rows_copied:,}"


def _remarks(table: TableStatus) -> list[str]:
    remarks = {
        f"{table.name} has {table.set_aside:,} rows set aside. `seaway replay` tries them again.": table.set_aside,
        f"{table.name} had {table.replaced:,} values that its target cannot hold replaced.": table.replaced,
    }
    return [remark for remark, count in remarks.items() if count]
