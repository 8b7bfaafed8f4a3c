"""Seaway on a Spark cluster that can see neither its code nor its folders."""

import contextlib
import json
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest

from seaway.runtime.cluster import LocalCluster
from seaway.runtime.ports import LOOPBACK
from seaway.settings import Settings
from tests.support.background import repeating
from tests.support.checkout import CHECKOUT
from tests.support.spark_clusters import seaway_folders
from tests.support.waiting import wait_for

COLD_START_S = 240  # An executor starts a JVM and two Pythons, on a machine that may be busy.


def drivers_folders(private):
    """With the installed example plug-in's."""
    plugin = Path(find_spec("calendar_source").origin).parent
    return [private, plugin, CHECKOUT / "examples", Settings.load().downloads / "jars", *seaway_folders()]


def event_log(private):
    (events := private / "events").mkdir()
    log = {"enabled": "true", "dir": events.as_uri(), "compress": "false", "rolling.enabled": "false"}
    return {f"spark.eventLog.{name}": value for name, value in log.items()}


@dataclass
class Site:
    spark: object
    settings: Settings
    cluster: LocalCluster
    private: Path  # Executors find it empty.

    def events(self, kind=""):
        lines = max((self.private / "events").glob("app*")).read_text().splitlines()
        found = []
        for line in lines:
            with contextlib.suppress(json.JSONDecodeError):  # The last line may be half written.
                found.append(json.loads(line))
        return [event for event in found if event["Event"].endswith(kind)]

    def tasks(self, description, kind="TaskEnd"):
        """Of the jobs whose description starts so."""
        jobs = [(job["Properties"].get("spark.job.description", ""), job) for job in self.events("JobStart")]
        stages = {stage for text, job in jobs if text.startswith(description) for stage in job["Stage IDs"]}
        return [task for task in self.events(kind) if task["Stage ID"] in stages]

    def await_lane(self, lab):
        """Pipelines also catch up in waves, so equal contents do not show that a lane has read."""
        before = lab.gauge("lane_steps_total")
        with repeating(lambda: lab.source.run("UPDATE bins SET tag = tag"), 0.5):
            wait_for(lambda: lab.gauge("lane_steps_total") > before, COLD_START_S)

    def await_slots(self, lab, count):
        wait_for(lambda: len(self.spark.executors()) == count and lab.gauge("spark_slots") == count, COLD_START_S)


@contextlib.contextmanager
def running(spark, settings, private):
    cluster = LocalCluster(settings)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SPARK_LOCAL_IP", LOOPBACK)
            cluster.start(detached=False)
        yield Site(spark, settings, cluster, private)
    finally:
        cluster.stop()
