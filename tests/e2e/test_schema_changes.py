"""A change of schema pauses that table alone, and a resync brings it back."""

import pytest

from tests.support.tables import BINS, PINGS


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("ALTER TABLE bins ADD depth int DEFAULT 12", "depth"),
        ("ALTER TABLE bins RENAME tag TO label; INSERT INTO bins VALUES (20, 'new')", "label"),
        ("ALTER TABLE bins DROP tag; ALTER TABLE bins ADD tag text; INSERT INTO bins VALUES (21, 'z')", "tag"),
        ("ALTER TABLE bins ALTER id TYPE bigint; INSERT INTO bins VALUES (1e12, 'wide')", "id"),
    ],
)
def test_changed_table_pauses_until_a_resync(lab, change, named):
    lab.source.run(BINS, PINGS)
    lab.start()
    lab.source.run(change, "INSERT INTO pings VALUES ('after', 1, NULL)")

    output = lab.cli("wait", lab.name, code=1)
    assert "public.bins is paused, because its schema changed" in output
    assert named in output
    assert "seaway resync" in output
    assert lab.paused_table().name == "public.bins"
    assert lab.target.contents("pings") == lab.source.contents("pings")

    lab.cli("resync", lab.name, "--tables", "bins")
    lab.source.run("DELETE FROM bins WHERE id = 1")
    lab.assert_replicated()


def test_dropped_table_keeps_its_rows_in_the_target(lab):
    lab.source.run(BINS, PINGS)
    lab.start()
    before = lab.source.contents("bins")
    lab.source.run("DROP TABLE bins")
    assert "it was dropped" in lab.cli("wait", lab.name, code=1)
    assert lab.target.contents("bins") == before


def test_value_that_the_target_refuses_pauses_only_its_table(lab):
    lab.source.run(BINS, PINGS)
    lab.target.run("CREATE TABLE bins (id int PRIMARY KEY, tag text CONSTRAINT short CHECK (length(tag) < 5))")
    lab.start()
    lab.source.run("INSERT INTO bins VALUES (3, 'too long'); INSERT INTO pings VALUES ('after', 1, NULL)")
    assert '"short"' in lab.cli("wait", lab.name, code=1)
    assert lab.target.contents("pings") == lab.source.contents("pings")

    lab.target.run("ALTER TABLE bins DROP CONSTRAINT short")
    lab.cli("resync", lab.name)
    lab.assert_replicated()


def test_resync_does_not_leave_deleted_rows_in_a_table_that_it_shares(lab):
    lab.source.run(BINS)
    lab.target.run("CREATE TABLE bins (id int PRIMARY KEY, tag text); INSERT INTO bins VALUES (7, 'theirs')")
    lab.start(sink={"data_save_mode": "APPEND_DATA"})
    lab.client.resync(lab.name)
    assert "TRUNCATE" in lab.paused_table().problem.fix
    assert lab.target.rows("SELECT id FROM bins ORDER BY id") == [(1,), (2,), (7,)]
    lab.target.run("TRUNCATE bins")
    lab.cli("resync", lab.name)
    lab.assert_replicated()
