"""Jobs from MySQL: what is refused, where they start and stop, and keys that only the server can order or see."""

import itertools
import re

import pytest

from seaway.model.public import JobState
from tests.support.background import repeating
from tests.support.binlog import purge
from tests.support.lab import TIMEOUT_S

TOLLS = "CREATE TABLE tolls (id INT PRIMARY KEY, fee INT); INSERT INTO tolls VALUES (1, 10)"


@pytest.fixture
def lab(lab_for):
    return lab_for("mysql", "mysql")


def place(lab, prefix):
    file, offset, *_ = lab.source.rows("SHOW BINARY LOG STATUS")[0]
    return {
        f"{prefix}.mode": "specific",
        f"{prefix}.specific-offset.file": file,
        f"{prefix}.specific-offset.pos": offset,
    }


def submit(lab, options):
    job = lab.job()
    job["source"][0] |= options
    lab.client.submit(job, lab.name)


def assert_finishes(lab):
    status = lab.until(lambda status: status.state in (JobState.FINISHED, JobState.FAILED))
    assert (status.state, list(status.problems)) == (JobState.FINISHED, [])


def test_collated_and_invisible_keys_stay_right_while_they_change_during_the_copy(lab):
    berths = ", ".join(f"('{'aBcD'[n % 4]}{n}', 0)" for n in range(40))
    lab.source.run(
        "CREATE TABLE berths (code VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, turns INT)",
        f"INSERT INTO berths VALUES {berths}",
        "SET sql_generate_invisible_primary_key = ON",
        "CREATE TABLE calls (ship TEXT, fee INT INVISIBLE DEFAULT 8); INSERT INTO calls VALUES ('Ada'), ('Ada')",
    )
    turns = itertools.count()

    def write():
        turn = next(turns)
        recased = f"{('UPPER', 'LOWER')[turn // 40 % 2]}(code)"
        lab.source.run(
            f"UPDATE berths SET code = {recased}, turns = turns + 1 WHERE SUBSTRING(code, 2) = '{turn % 40}'",
            f"DELETE FROM berths WHERE code = 'e'; INSERT INTO berths VALUES ('{'eE'[turn % 2]}', {turn})",
            "INSERT INTO calls VALUES ('Ada'); DELETE FROM calls LIMIT 1",
        )

    with repeating(write):
        lab.start(split_rows=8)
    lab.assert_replicated()
    assert list(lab.target.columns("calls")) == ["my_row_id", "ship", "fee"]


def test_a_refusal_touches_nothing_and_its_fix_lets_the_job_start(lab):
    lab.source.run(
        TOLLS,
        "CREATE TABLE dues (toll INT, CONSTRAINT owed FOREIGN KEY (toll) REFERENCES tolls (id) ON DELETE CASCADE)",
    )
    _, url = lab.source.new_user("SELECT", f"{lab.source.name}.*")
    sync = "sync", url, lab.target.url, "--follow", "--detach", "--name", lab.name
    grant = re.search(r"GRANT REPLICATION [^;]*;", " ".join(lab.cli(*sync[:4], code=2).split()))
    lab.source.run(grant[0])
    assert "owed" in lab.cli(*sync[:4], code=2)
    assert lab.target.tables() == []
    lab.cli(*sync, "--accept-cascades")
    lab.assert_replicated()


def test_only_changes_between_two_named_places_arrive(lab):
    lab.source.run(TOLLS)
    start = place(lab, "startup")
    lab.source.run("INSERT INTO tolls VALUES (2, 20)", "FLUSH BINARY LOGS", "UPDATE tolls SET fee = 21 WHERE id = 2")
    stop = place(lab, "stop")
    lab.source.run("INSERT INTO tolls VALUES (3, 30)")
    submit(lab, start | stop)
    assert_finishes(lab)
    assert lab.target.rows("SELECT * FROM tolls") == [(2, 21)]


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "expected"), [("earliest", [2]), ("initial", [1, 2])])
def test_a_job_that_stops_at_the_latest_change_ends_by_itself(lab, mode, expected):
    lab.source.run(TOLLS, "FLUSH BINARY LOGS")
    purge(lab.source)
    lab.source.run("INSERT INTO tolls VALUES (2, 20)")
    submit(lab, {"startup.mode": mode, "stop.mode": "latest"})
    assert_finishes(lab)
    assert [number for (number,) in lab.target.rows("SELECT id FROM tolls ORDER BY id")] == expected


@pytest.mark.slow
def test_a_job_that_starts_at_the_latest_change_copies_nothing(lab):
    lab.source.run(TOLLS)
    submit(lab, {"startup.mode": "latest"})
    lab.settle()
    lab.source.run("INSERT INTO tolls VALUES (2, 20)")
    lab.client.wait(lab.name, TIMEOUT_S)
    assert lab.target.rows("SELECT * FROM tolls") == [(2, 20)]
