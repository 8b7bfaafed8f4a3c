"""`seaway top`: the console's overview, in a terminal."""

import time

from rich.console import Group
from rich.live import Live
from rich.text import Text

from seaway.cli.connecting import running_cluster
from seaway.cli.display import grid, new_console
from seaway.cli.printing import plain
from seaway.monitor.reports import JobSummary, Overview
from seaway.monitor.trends import TICK_S
from seaway.monitor.watching import Monitor
from seaway.settings import Settings

_BARS = "▁▂▃▄▅▆▇█"
_CONCERNS_SHOWN = 4
_JOBS_IN_A_PIPE = 50
_COLOURS = {"RUNNING": "green", "FAILED": "red", "PAUSED": "yellow", "error": "red", "warning": "yellow"}


def show(settings: Settings, once: bool) -> None:
    running_cluster(settings).metrics()  # Unlike the monitor, this gives up on a cluster that does not answer.
    console, monitor = new_console(), Monitor(settings)
    monitor.start()
    if once or not console.is_terminal:
        time.sleep(TICK_S + 0.2)  # Rates take two readings.
        console.print(_screen(monitor.overview(_JOBS_IN_A_PIPE), 60))
        return
    with Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            overview = monitor.overview(max(console.height - 6 - 2 * _CONCERNS_SHOWN, 3))
            live.update(_screen(overview, max(console.width - 30, 10)), refresh=True)
            time.sleep(1)


def _screen(overview: Overview, chart_width: int) -> Group:
    states = ", ".join(f"{count:,} {state.lower()}" for state, count in overview.states.items() if count)
    services = ", ".join(f"{count} {name}" for name, count in sorted(overview.services.items()))
    figures = (
        f"lag {_seconds(overview.lag_s)}, {_size(overview.rates.bytes_written)}/s written, "
        f"cache {_size(overview.cache_bytes)}, sources keep {_size(overview.retained_bytes)} of log"
    )
    chart = _sparkline(overview.series.rows_written[-chart_width:])
    concerns = [
        Text(plain(f"{c.job + ': ' if c.job else ''}{c.cause} {c.fix}"), _COLOURS[c.level])
        for c in overview.concerns[:_CONCERNS_SHOWN]
    ]
    if (more := overview.concern_count - len(concerns)) > 0:
        concerns.append(Text(f"and {more:,} more that need attention", "yellow"))
    rows = grid("job", "state", "tables", "rows written", "rows/s", "lag", numbers_from=2)
    for job in overview.active:
        numbers = f"{job.tables:,}", f"{job.traffic.rows_written:,}", f"{job.rates.rows_written:,.0f}"
        rows.add_row(
            Text(plain(job.name)), Text(_state(job), _COLOURS.get(job.state, "")), *numbers, _seconds(job.lag_s)
        )
    return Group(
        Text.assemble((overview.cluster, "bold"), f"  jobs: {states or 'none'}  services: {services or 'none'}"),
        Text.assemble((f"{overview.rates.rows_written:,.0f} rows/s ", "bold"), (chart, "cyan")),
        Text(figures),
        *concerns,
        Text(),
        rows if overview.active else Text("No job is running."),
    )


def _state(job: JobSummary) -> str:
    return job.state if job.progress is None else f"{job.state} {job.progress:.0%}"


def _sparkline(values: list[float]) -> str:
    top = max(values, default=0) or 1
    return "".join(_BARS[round(value / top * (len(_BARS) - 1))] for value in values)


def _seconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:,.1f} s"


def _size(size_bytes: float) -> str:
    return f"{size_bytes / 2**20:,.1f} MiB"
