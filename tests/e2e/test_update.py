"""A running job's tables, sinks and limits are changed."""

import json

import pytest

from seaway.errors import BadInput
from seaway.model.public import Amendment, JobState
from tests.support.database import Database
from tests.support.tables import BINS

CRATES = "CREATE TABLE crates (id int PRIMARY KEY, kg int); INSERT INTO crates VALUES (1, 5), (2, 7)"
LOCKERS = "CREATE TABLE lockers (id int PRIMARY KEY, code int); INSERT INTO lockers VALUES (1, 11)"


def writers(database, table):
    """Tells whether rows were written again."""
    return database.rows(f"SELECT xmin::text FROM {table} WHERE id = 1")


@pytest.mark.slow
def test_a_stopped_job_resumes_with_other_tables_and_columns(lab):
    lab.source.run(BINS, LOCKERS, CRATES)
    lab.start(tables=["bins", "lockers"])
    lockers, first_copy = lab.source.contents("lockers"), writers(lab.target, "bins")
    lab.pause()
    assert "PAUSED" in lab.cli("update", lab.name, "--add-tables", "crates", "--remove-tables", "lockers")
    lab.source.run(
        "ALTER TABLE bins ADD depth int DEFAULT 12",
        "INSERT INTO bins VALUES (3, 'new', 1); UPDATE lockers SET code = 0; UPDATE crates SET kg = 9 WHERE id = 1",
    )
    lab.cli("resume", lab.name)
    lab.assert_replicated("bins", "crates")
    assert lab.target.contents("lockers") == lockers
    assert writers(lab.target, "bins") == first_copy
    assert lab.source.rows("SELECT tablename FROM pg_publication_tables ORDER BY 1") == [("bins",), ("crates",)]

    lab.client.amend(lab.name, Amendment(add_tables=("lockers",), env={"parallelism": "1"}))
    lab.assert_replicated()


@pytest.mark.slow
def test_sinks_are_added_and_removed(lab):
    lab.source.run(BINS)
    lab.start()
    second = Database(lab.target.server)
    lab.cli("update", lab.name, "--add-sink", second.url)
    lab.source.run("INSERT INTO bins VALUES (3, 'both')")
    lab.assert_replicated()
    lab.assert_replicated(target=second)

    left = lab.source.contents("bins")
    lab.cli("update", lab.name, "--remove-sink", lab.target.url)
    lab.source.run("DELETE FROM bins WHERE id = 1")
    lab.assert_replicated(target=second)
    assert lab.target.contents("bins") == left
    assert len(lab.status().pipelines) == 1
    assert lab.target.server.password not in lab.cli("logs", lab.name)


def test_a_new_definition_copies_again_only_the_tables_whose_rules_change(lab):
    lab.source.run(BINS, CRATES, "ALTER TABLE crates REPLICA IDENTITY FULL")
    sync = "sync", lab.source.url, lab.target.url, "--follow", "--name", lab.name
    lab.cli(*sync, "--detach", "--where", "crates: kg > 6")
    lab.settle()
    first_copy = writers(lab.target, "bins")

    assert "matches nothing" in lab.cli(*sync, "--update", "--where", "crate: kg < 6", code=2)
    lab.cli(*sync, "--update", "--where", "crates: kg < 6")
    lab.assert_replicated("bins")
    assert lab.target.contents("crates") == {"crates": ["(1,5)"]}
    assert writers(lab.target, "bins") == first_copy


def test_a_bad_update_is_refused_and_the_job_goes_on(lab, tmp_path):
    lab.source.run(BINS)
    lab.start()
    refusals = {
        "Did you mean parallelism": Amendment(env={"paralelism": "2"}),
        "'parallelism' is not valid": Amendment(env={"parallelism": "0"}),
        "Did you mean public.bins": Amendment(remove_tables=("bin",)),
        "no sink": Amendment(remove_sinks=(f'{{"url": "{lab.target.url}"}}',)),
    }
    for words, amendment in refusals.items():
        with pytest.raises(BadInput, match=words):
            lab.client.amend(lab.name, amendment)
    with pytest.raises(BadInput, match="only its `read_limit`"):
        lab.client.update(lab.name, lab.job(follow=False))
    (tmp_path / "job.json").write_text(json.dumps(lab.job(tables=["bins", "absent"])))
    assert "'absent' matches no table" in lab.cli("update", lab.name, tmp_path / "job.json", code=2)

    assert lab.status().state is JobState.RUNNING
    lab.source.run(CRATES)
    lab.assert_replicated()
