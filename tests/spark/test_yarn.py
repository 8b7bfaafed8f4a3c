"""Seaway on Hadoop's YARN minicluster, with HDFS as the default file system."""

import pytest

from seaway.runtime.ports import LOOPBACK
from tests.spark.sites import drivers_folders, event_log, running
from tests.support.lab import settings_in
from tests.support.spark_clusters import MiniYarn
from tests.support.tables import BINS, PINGS
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory, example_plugin):
    private = tmp_path_factory.mktemp("private")
    with (
        MiniYarn(tmp_path_factory.mktemp("yarn"), drivers_folders(private)) as yarn,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("HADOOP_CONF_DIR", str(yarn.configuration))
        settings = settings_in(private / "home", copy_tasks=2, partitions=1, **yarn.settings(**event_log(private)))
        with running(yarn, settings, private) as site:
            yield site


def test_copy_runs_in_containers(site, lab):
    lab.source.run(BINS, PINGS, "INSERT INTO bins SELECT n, repeat('b', 200) FROM generate_series(3, 50000) n")
    pipeline = lab.start(follow=False, split_rows=5000).pipelines[0].id
    lab.assert_replicated()
    wait_for(lambda: site.tasks(f"copy {pipeline}"))
    assert {host.removeprefix("::ffff:") for host, _ in site.spark.listeners()} == {LOOPBACK}


def test_stream_goes_on_in_a_new_container(site, lab):
    lab.source.run(BINS, PINGS)
    lab.start()
    site.await_lane(lab)
    for executor in site.spark.executors():
        site.spark.kill_executor(executor)
    lab.source.run("UPDATE bins SET tag = 'blue' WHERE id = 1", "INSERT INTO pings SELECT * FROM pings")
    lab.assert_replicated()
