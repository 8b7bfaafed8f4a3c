"""The monitor's reports and the gateway's metrics, from statuses and samples that no cluster has sent."""

import time
from collections import Counter

import pytest

from seaway.bus import codec
from seaway.model.base import Problem
from seaway.model.progress import Phase
from seaway.model.public import JobState, JobStatus, PipelineStatus, Sample, TableStatus, Traffic
from seaway.monitor.watching import Monitor
from seaway.settings import Settings
from seaway_gateway.metrics import MOST_JOBS, MOST_TABLES, Scrape


def status(number, state=JobState.RUNNING, rows=0, tables=1, **pipeline):
    table = TableStatus(name="t", state=Phase.LIVE, traffic=Traffic(rows_read=rows, rows_written=rows))
    listed = tuple(table.but(name=f"t{place}") for place in range(tables))
    return JobStatus(
        id=f"{number:016x}",
        name=f"job-{number}",
        state=state,
        version=1,
        streaming=True,
        unfinished=state is not JobState.FINISHED,
        submitted_ms=number,
        updated_ms=int(time.time() * 1000),
        pipelines=(PipelineStatus(id=f"p{number}", state=state, source_id="s", tables=listed, **pipeline),),
    )


@pytest.fixture
def monitor(tmp_path):
    monitor = Monitor(Settings(home=tmp_path))
    monitor.board._loading.clear()
    return monitor


def hear(monitor, *statuses, now=None, **subjects):
    monitor.board._take_statuses({one.name: codec.encode(one) for one in statuses})
    sample = Sample(service="worker", instance="w", time_ms=int(time.time() * 1000), values={}, subjects=subjects)
    monitor.board._take_samples({"w": codec.encode(sample)})
    monitor.tick(now or time.time())


def test_series_are_capped_and_a_job_in_trouble_is_among_them(monitor):
    hear(monitor, *(status(n, rows=1, tables=3) for n in range(1000)), status(1000, problem=Problem(cause="No.")))
    samples = [sample for family in Scrape(monitor).collect() for sample in family.samples]
    counts, values = Counter(s.name for s in samples), {(s.name, *s.labels.values()): s.value for s in samples}
    assert len(values) == len(samples)
    assert (counts["seaway_job_state"], counts["seaway_table_rows_read_total"]) == (MOST_JOBS, MOST_TABLES)
    assert values["seaway_job_problems", "seaway", "job-1000"] == 1
    assert values["seaway_unlisted", "seaway", "table"] == 3001 - MOST_TABLES
    assert values["seaway_rows_written_total", "seaway"] == 3000


def test_rates_follow_the_counts_and_never_go_below_zero(monitor):
    for second, rows in ((1000, 100), (1002, 300), (1004, 500)):
        hear(monitor, status(1, rows=rows), now=second)
    view = monitor.view(monitor.board.find("job-1"), "", 10)
    assert view.summary.rates.rows_written == view.tables[0].rates.rows_written == 100
    assert view.series.rows_written == [0, 100, 100] and view.series.time_ms[-1] == 1_004_000
    hear(monitor, status(1, rows=0), now=1006)
    assert monitor.job_rates(monitor.board.find("job-1")).rows_written == 0
    assert monitor.board.traffic.rows_written == 500


@pytest.mark.parametrize(
    ("job", "source", "cause"),
    [
        (status(1, lag_ms=20), {"lag_s": 0}, None),
        (status(1, JobState.PAUSED), {"lag_s": 0}, "It is paused, and 10 min behind."),
        (status(1, lag_ms=300_000), {"lag_s": 1}, "Writing to the target is 5 min behind."),
        (status(1, lag_ms=300_000), {"lag_s": 290}, "Reading the source's log is 5 min behind."),
        (status(1, lag_ms=0, waiting="No worker."), {"lag_s": 0}, "Writing to the target is 10 min behind."),
    ],
)
def test_a_job_that_is_behind_says_which_half_is(monitor, job, source, cause):
    hear(monitor, job, s=source, p1={"unread_bytes": 9, "unread_since_ms": (time.time() - 600) * 1000})
    entry = monitor.board.find("job-1")
    assert [concern.cause for concern in monitor.view(entry, "", 0).concerns][-1:] == [cause] * bool(cause)
    assert monitor.needs_attention(entry) == bool(cause)


def test_a_job_that_runs_anew_or_is_deleted_loses_its_ids(monitor):
    hear(monitor, status(1))
    hear(monitor, status(2).but(name="job-1", env={"job.id": "77"}))
    assert monitor.board.find(1) is None and monitor.board.find(77) is monitor.board.find("job-1")
    monitor.board._take_statuses({"job-1": None, "junk": b"junk"})
    assert monitor.board.find(77) is None and monitor.board.entries() == []


def test_a_missing_service_needs_attention(monitor):
    assert "No service has been heard" in monitor.overview(0).concerns[0].cause
    hear(monitor)
    causes = [concern.cause for concern in monitor.overview(0).concerns]
    assert "No capture is running." in causes and "No worker is running." not in causes


def test_the_list_and_the_counts_follow_each_change(monitor):
    def names():
        return [job.name for job in monitor.page("", None, False, 0, 10).jobs]

    hear(monitor, status(1), status(2, JobState.FINISHED), status(3))
    assert names() == ["job-3", "job-1", "job-2"]
    hear(monitor, status(3, JobState.FINISHED))
    assert names() == ["job-1", "job-3", "job-2"]
    monitor.board._take_statuses({"job-2": None})
    assert names() == ["job-1", "job-3"]
    assert +monitor.board.states() == +monitor.board.seatunnel_states() == {"RUNNING": 1, "FINISHED": 1}
