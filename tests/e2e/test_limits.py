"""Read limits and tags, on a running cluster. How exactly a limit holds is measured in the benchmarks."""

import time

import pytest

from seaway.model.public import Amendment, JobState
from tests.support.tables import BINS
from tests.support.waiting import wait_for

ROWS = "CREATE TABLE rows (id int PRIMARY KEY); INSERT INTO rows SELECT generate_series(1, {})"
LIMIT = "read_limit.rows_per_second"


def copies(lab):
    query = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'COPY%'"
    return lab.target.rows(query)


def test_a_slow_copy_holds_up_no_other_and_its_limit_is_lifted_while_it_runs(lab):
    lab.source.run(ROWS.format(100_000), BINS)
    lab.submit(follow=False, tables=["rows"], split_rows=25_000, env={LIMIT: 10})
    wait_for(lambda: copies(lab))
    lab.start(f"{lab.name}-other", follow=False, tables=["bins"])
    assert lab.status().tables[0].rows_copied == 0

    assert "only its `read_limit`" in lab.cli("update", lab.name, "--set", "parallelism=3", code=2)
    lab.client.amend(lab.name, Amendment(env={LIMIT: "0"}))
    lab.assert_replicated()


@pytest.mark.slow
def test_a_stream_takes_no_less_time_than_its_limit_asks(lab):
    lab.source.run(ROWS.format(1))
    lab.start(env={LIMIT: 2000})
    started = time.monotonic()
    for first in (2, 6002):
        lab.source.run(f"INSERT INTO rows SELECT generate_series({first}, {first + 5999})")
        lab.assert_replicated()
    assert time.monotonic() - started > 2.5


def test_a_job_for_tags_that_no_worker_has_is_refused(lab):
    lab.source.run(BINS)
    lab.submit(env={"tag_filter": {"zone": "moon"}})
    assert "No worker has the tags zone=moon" in lab.failure()
    assert (lab.status().state, lab.source.traces()) == (JobState.FAILED, [])
