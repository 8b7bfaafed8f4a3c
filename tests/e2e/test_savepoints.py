"""Savepoints, and a job's own checkpoint settings."""

import json

import pytest

from seaway.model.public import JobState, SavepointStage
from tests.support import lake
from tests.support.tables import BINS
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


def test_a_job_goes_on_from_its_savepoint_with_other_tables_and_a_new_column(lab, tmp_path):
    lab.source.run(*(BINS.replace("bins", table) for table in ("bins", "lockers", "crates")))
    env = {"schema-changes.policy": "evolve"}
    job_id = lab.start(tables=["bins", "lockers"], env=env).id
    lab.source.run("INSERT INTO lockers VALUES (3, 'just before')")
    assert "PAUSED, with a savepoint" in lab.cli("savepoint", lab.name)
    assert lab.status().savepoint is SavepointStage.DONE
    left = lab.source.contents("lockers")
    assert lab.target.contents("lockers") == left
    untouched = lab.target.value("SELECT xmin::text FROM bins WHERE id = 1")

    lab.source.run("ALTER TABLE bins ADD size int")
    lab.source.run(*(f"INSERT INTO {table} VALUES (4, 'meanwhile')" for table in ("bins", "lockers", "crates")))
    lab.source.run("UPDATE bins SET size = 7 WHERE id = 2")
    (tmp_path / "typo.json").write_text(json.dumps(lab.job(tables=["bins", "krates"], env=env)))
    (tmp_path / "changed.json").write_text(json.dumps(lab.job(tables=["bins", "crates"], env=env)))
    assert "krates" in lab.cli("restore", lab.name, tmp_path / "typo.json", code=2)
    assert "RUNNING" in lab.cli("restore", lab.name, tmp_path / "changed.json")
    lab.assert_replicated("bins", "crates")
    assert (lab.status().id, lab.target.contents("lockers")) == (job_id, left)
    assert lab.target.value("SELECT xmin::text FROM bins WHERE id = 1") == untouched

    lab.cli("savepoint", lab.name)
    lab.source.run("DELETE FROM bins WHERE id = 2")
    assert lab.submit(tables=["bins"], env=env).job_id == job_id
    lab.assert_replicated("bins")
    assert "no job nothing" in lab.cli("restore", "nothing", code=2)


def test_a_checkpoint_that_times_out_is_made_again_and_the_job_keeps_its_own_number_of_them(lab, tmp_path):
    lab.source.run(BINS)
    env = {"checkpoint.timeout": 2000, "checkpoint.max-retained": 1}
    job_id = lab.start(target=tmp_path, tables=["bins"], env=env).id
    with lab.frozen("checkpoint"):
        lab.source.run("INSERT INTO bins VALUES (3, 'late')", "CREATE TABLE other (id int)")  # DDL makes a barrier.
        status = lab.until(lambda status: status.problems)
        assert status.state is JobState.RUNNING and "not completed within 2 s" in status.problems[0].cause
    lab.until(lambda status: not status.problems)
    lab.source.run("INSERT INTO bins VALUES (4, 'after')")
    lab.settle()
    assert lake.replay(tmp_path, "bins") == lab.source.rows("SELECT * FROM bins ORDER BY id")
    folder = lab.settings.home / "checkpoints" / job_id / f"{job_id}-1"
    wait_for(lambda: len(kept := list(folder.iterdir())) == 1 and int(kept[0].name) > 2)
