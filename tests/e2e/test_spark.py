"""Spark's own event log shows where rows move."""

import contextlib
import itertools
import json
from pathlib import Path

import psutil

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


def stamp_writes(target):
    target.run(
        """CREATE TABLE bins (id int PRIMARY KEY, tag text,
            written_ms bigint DEFAULT extract(epoch FROM clock_timestamp()) * 1000,
            port int DEFAULT inet_client_port())"""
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


def test_changes_of_two_pipelines_move_in_one_spark_task_that_outlasts_them(lab):
    lab.source.run(BINS)
    targets = {"one": lab.target, "two": Database(lab.target.server)}
    for name, target in targets.items():
        stamp_writes(target)
        lab.start(name, target=target.url)
    numbers = iter(range(3, 1000))

    def writer_of(target, n):
        port = wait_for(lambda: target.value("SELECT max(port) FROM bins WHERE id = %s", n))
        tasks = psutil.Process(lab.pid("worker")).children(recursive=True)
        return next((task for task in tasks if any(line.laddr.port == port for line in task.net_connections())), None)

    def one_process_writes_three_changes_to_both():
        """Until its lane's task has begun, a pipeline catches up in a task of its own."""
        writers = set()
        for n in itertools.islice(numbers, 3):
            lab.source.run(f"INSERT INTO bins VALUES ({n}, 'new')")
            writers |= {writer_of(target, n) for target in targets.values()}
        return len(writers) == 1 and writers.pop()

    steps = lab.gauge("lane_steps_total")
    wait_for(lambda: one_process_writes_three_changes_to_both() and lab.gauge("lane_steps_total") >= steps + 6)
    assert "java" in [parent.name() for parent in wait_for(one_process_writes_three_changes_to_both).parents()]
    times = [target.value("SELECT max(written_ms) FROM bins") for target in targets.values()]
    for name in targets:
        lab.pause(name)
    (task,) = wait_for(lambda: running_at(finished_tasks(lab, "lane"), min(times)))
    assert running_at([task], max(times))
