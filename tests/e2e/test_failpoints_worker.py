"""The worker and its Spark tasks are stopped at a sink's writes, under a table without a key."""

import pytest

from seaway.bus.topics import Topic
from seaway.failpoints import Mode, Point
from tests.connectors.jdbc.databases import Sqlite
from tests.support.failpoints import breaking, named
from tests.support.marks import MARKS, assert_marks_in, assert_marks_in_lake, mark, marking, recover
from tests.support.tables import BINS
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow
POSTGRES_TASKS, MYSQL_TASKS = (Point.POSTGRES_SPLIT, Point.POSTGRES_CHANGES), (Point.MYSQL_SPLIT, Point.MYSQL_CHANGES)
SCHEMA = (Point.POSTGRES_ALTER, Point.POSTGRES_DROP)
PUBLISHING = (Point.FILES_FINISH_LOAD, Point.FILES_PUBLISH, Point.FILES_RECEIPT)


@breaking((*POSTGRES_TASKS, *MYSQL_TASKS, Point.FILES_STAGE))
def test_tasks_write_every_row_once(lab_for, failpoints, points, mode, tmp_path):
    lab, to_mysql = lab_for("postgresql", "postgresql"), lab_for("postgresql", "mysql")
    lab.source.run(MARKS)
    worker = lab.pid("worker")
    failpoints.arm_all(points, mode)
    with marking(lab):
        lab.submit()
        lab.submit("mysql", target=to_mysql.target.url)
        lab.submit("files", target=tmp_path)
        failpoints.await_fired(*points)
        recover(lab, "files")
        failpoints.arm(Point.FILES_STAGE, mode)  # Now it is changes that are staged.
        failpoints.await_fired(Point.FILES_STAGE)
    assert_marks_in(lab, lab.target)
    assert_marks_in(lab, to_mysql.target, "mysql")
    assert_marks_in_lake(lab, tmp_path, "files")
    assert lab.pid("worker") == worker


@breaking(named("jdbc"))
def test_a_driver_gets_every_row_once(lab, failpoints, points, mode, tmp_path):
    lab.source.run(MARKS)
    target, of_changes = Sqlite(tmp_path / "target.db"), (Point.JDBC_ORDER, Point.JDBC_COMMIT)
    failpoints.arm_all(of_the_copy := [point for point in points if point not in of_changes], mode)
    with marking(lab):
        lab.client.submit(lab.job() | {"sink": [target.block()]}, lab.name)
        for point in of_the_copy:
            failpoints.await_fired(point)
        recover(lab)
        failpoints.arm_all(of_changes, mode)
        failpoints.await_fired(*of_changes)
    assert_marks_in(lab, target)


@breaking(SCHEMA, modes=[Mode.AFTER, Mode.LOST])
def test_a_change_of_schema_that_the_worker_did_not_hear_of_is_not_made_twice(lab, failpoints, points, mode):
    lab.source.run(MARKS, BINS, "ALTER TABLE bins ADD label text; CREATE TABLE doomed (n int PRIMARY KEY)")
    lab.start(env={"schema-changes.drop-tables": True})
    failpoints.arm_all(points, mode)
    with marking(lab):
        lab.source.run(
            """ALTER TABLE bins RENAME tag TO t; ALTER TABLE bins RENAME label TO tag;
            ALTER TABLE bins RENAME t TO label; ALTER TABLE bins RENAME TO crates""",
            "INSERT INTO crates VALUES (3, 'label', 'tag'); DROP TABLE doomed",
        )
        failpoints.await_fired(*points)
    assert_marks_in(lab, lab.target)
    assert lab.target.tables() == ["crates", "marks"]
    crates = "SELECT id, label, tag FROM crates ORDER BY id"
    assert lab.target.rows(crates) == lab.source.rows(crates)


STARTING = tuple(Point(f"postgres.{step}") for step in ("claim", "save", "prepare", "begin_load", "finish_load"))


@breaking((*STARTING, *PUBLISHING), modes=[Mode.LOST])
def test_the_worker_goes_on_after_lost_answers(lab, failpoints, points, mode, tmp_path):
    lab.source.run(MARKS)
    failpoints.arm_all(points, mode)
    with marking(lab):
        lab.submit()
        lab.submit("files", target=tmp_path)
        failpoints.await_fired(*points)
    assert_marks_in(lab, lab.target)
    assert_marks_in_lake(lab, tmp_path, "files")


def test_a_change_of_schema_whose_checkpoint_times_out_is_tried_again(lab, failpoints, tmp_path):
    lab.source.run(MARKS)
    lab.start(target=tmp_path, env={"checkpoint.timeout": 3000})
    failpoints.arm(Point.FILES_RECEIPT, Mode.HOLD)
    lab.source.run("INSERT INTO marks VALUES (0); CREATE INDEX ON marks (n); INSERT INTO marks VALUES (0)")
    failpoints.await_fired(Point.FILES_RECEIPT)
    failpoints.arm(Point.CONTROL_COMMIT, Mode.HOLD, Topic.CHECKPOINT_STATE, lab.status().pipelines[0].id)
    failpoints.release(Point.FILES_RECEIPT)
    wait_for(lambda: "A checkpoint was not completed" in str(lab.status().problems))
    failpoints.release(Point.CONTROL_COMMIT)
    mark(lab)
    assert_marks_in_lake(lab, tmp_path)
