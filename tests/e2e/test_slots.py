"""A cluster with one slot, set up by SeaTunnel's own keys."""

import pytest

from seaway.model.public import EventType, JobState
from seaway.runtime.cluster import LocalCluster
from seaway.settings import Settings
from tests.support.lab import Lab
from tests.support.tables import small_tables

CONFIGURATION = """
partitions: 1
max_unfinished_jobs: 3
seatunnel:
  engine:
    job-schedule-strategy: WAIT
    slot-service: {dynamic-slot: false, slot-num: 1}
"""


@pytest.mark.slow
def test_jobs_and_pipelines_take_turns_and_a_flood_is_refused_at_the_limit(
    own_home, source_server, target_server, tmp_path, monkeypatch
):
    (tmp_path / "seaway.yaml").write_text(CONFIGURATION)
    monkeypatch.setenv("SEAWAY_CONFIG", str(tmp_path / "seaway.yaml"))
    settings = Settings.load().model_copy(update={"home": own_home.home})
    (cluster := LocalCluster(settings)).start(detached=False)
    lab = Lab(settings, cluster, source_server, target_server)
    live, single, surplus, *parts = small_tables(lab.source, 6)
    lab.start(live, tables=[live])
    several = {
        "source": [{"plugin_name": "Jdbc", "url": lab.source.url, "table_path": t, "plugin_output": t} for t in parts],
        "sink": [{"plugin_name": "Jdbc", "url": lab.target.url, "table": t, "plugin_input": t} for t in parts],
    }
    jobs = {"several": several} | {table: lab.job(tables=[table], follow=False) for table in (single, surplus)}
    *queued, refused = lab.client.submit_all(jobs)
    assert [reply.type for reply in (*queued, refused)] == [EventType.ACCEPTED, EventType.ACCEPTED, EventType.REJECTED]
    assert "max_unfinished_jobs" in refused.fix
    for name in ("several", single):
        lab.until(lambda status: {p.waiting for p in status.pipelines} == {"Every slot is taken."}, name)
    assert lab.target.tables() == [live]

    lab.client.cancel(live)
    lab.await_jobs(["several", single], JobState.FINISHED)
    lab.start(surplus, tables=[surplus], follow=False)
    tables = lab.source.tables()
    assert lab.target.contents(*tables) == lab.source.contents(*tables)
    lab.close()
