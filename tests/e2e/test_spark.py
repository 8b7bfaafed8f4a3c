"""Spark's own event log shows where rows move."""

import contextlib
import json
from pathlib import Path

from tests.support.database import Database
from tests.support.tables import BINS
from tests.support.waiting import wait_for


def finished_tasks(lab, description):
    """The task-end events of the running session's jobs whose description starts so."""
    log = max(Path(lab.settings.spark["spark.eventLog.dir"]).glob("local-*"))
    stages, tasks = set(), []
    for line in log.read_text().splitlines():
        with contextlib.suppress(json.JSONDecodeError):  # The last line may be half written.
            event = json.loads(line)
            if event["Event"] == "SparkListenerJobStart":
                if event["Properties"].get("spark.job.description", "").startswith(description):
                    stages.update(event["Stage IDs"])
            elif event["Event"] == "SparkListenerTaskEnd" and event["Stage ID"] in stages:
                tasks.append(event)
    return tasks


def running_at(tasks, time_ms):
    return [task for task in tasks if task["Task Info"]["Launch Time"] <= time_ms <= task["Task Info"]["Finish Time"]]


def bytes_to_python(task):
    counters = task["Task Info"]["Accumulables"]
    return sum(int(counter["Update"]) for counter in counters if counter["Name"] == "data sent to Python workers")


def stamp_writes(target):
    target.run(
        """CREATE TABLE bins (id int PRIMARY KEY, tag text,
            written_ms bigint DEFAULT extract(epoch FROM clock_timestamp()) * 1000)"""
    )


def test_copy_is_written_inside_spark_tasks(lab):
    lab.source.run(BINS, "INSERT INTO bins SELECT n, repeat('b', 200) FROM generate_series(3, 50000) n")
    stamp_writes(lab.target)
    pipeline = lab.start(follow=False, split_rows=5000).pipelines[0].id
    times = [time for (time,) in lab.target.rows("SELECT DISTINCT written_ms FROM bins")]

    wait_for(lambda: all(running_at(tasks, t) for tasks in [finished_tasks(lab, f"copy {pipeline}")] for t in times))

    tasks = finished_tasks(lab, f"copy {pipeline}")
    assert len(tasks) >= 2
    assert sum(task["Task Metrics"]["Executor Run Time"] for task in tasks) >= len(times)


def test_changes_of_two_pipelines_move_in_one_task_of_one_streaming_query(lab):
    lab.source.run(BINS)
    targets = {"one": lab.target, "two": Database(lab.target.server)}
    for name, target in targets.items():
        stamp_writes(target)
        lab.start(name, target=target.url)
    numbers = iter(range(3, 1000))

    def carried_by_one_lane_task():
        """A pipeline that is busy when a batch starts catches up in a task of its own, so a change may miss."""
        n = next(numbers)
        lab.source.run(f"INSERT INTO bins SELECT {n}, string_agg(md5(g::text), '') FROM generate_series(1, 2000) g")
        for name in targets:
            lab.settle(name)
        one, two = (
            running_at(finished_tasks(lab, "lane"), target.value("SELECT written_ms FROM bins WHERE id = %s", n))
            for target in targets.values()
        )
        return one == two and one

    (task,) = wait_for(carried_by_one_lane_task)
    assert task["Task Metrics"]["Input Metrics"]["Records Read"] >= 1
    assert bytes_to_python(task) > 32_000  # The row's random digits cannot be compressed to less.
