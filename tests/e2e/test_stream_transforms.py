"""Transforms on a change stream give the target that they would give on a copy."""

import itertools

import pytest

from tests.support import lake
from tests.support.tables import BINS, MANUALS

FULL = "ALTER TABLE {} REPLICA IDENTITY FULL"


def start(lab, *transforms, **job):
    """The transforms are a chain."""
    definition = lab.job(**job)
    definition["transform"] = [dict(transform) for transform in transforms]
    blocks = [*definition["source"], *definition["transform"], *definition["sink"]]
    for number, (producer, consumer) in enumerate(itertools.pairwise(blocks)):
        producer["plugin_output"] = consumer["plugin_input"] = f"rows{number}"
    lab.client.submit(definition, lab.name)


def sql(query):
    return {"plugin_name": "Sql", "query": query}


def test_rows_enter_and_leave_a_filter(lab):
    lab.source.run(MANUALS, "INSERT INTO manuals SELECT n, n % 3, repeat('x', 3000) FROM generate_series(2, 9) n")
    query = "select id, rev * 10 as tens, body, length(body) as size from manuals where rev > 0"
    start(lab, sql(query))
    assert 'ALTER TABLE "public"."manuals" REPLICA IDENTITY FULL' in lab.failure()
    assert lab.source.traces() == []

    lab.source.run(FULL.format("manuals"))
    start(lab, sql(query))
    for change in (
        "SELECT",
        "UPDATE manuals SET rev = (rev + 1) % 3",
        "UPDATE manuals SET id = id + 100, rev = (rev + 1) % 3; DELETE FROM manuals WHERE id % 2 = 0",
        "TRUNCATE manuals; INSERT INTO manuals VALUES (1, 0, 'out'), (2, 1, NULL)",
    ):
        lab.source.run(change)
        lab.settle()
        assert lab.target.rows("SELECT * FROM manuals ORDER BY id") == lab.source.rows(f"{query} order by id")


def test_renaming_and_computing_need_no_full_images(lab):
    lab.source.run(MANUALS)
    start(
        lab,
        sql("select id, body, rev + 1 as next from manuals"),
        {"plugin_name": "FieldRename", "prefix": "m_"},
        {"plugin_name": "TableRename", "suffix": "_copy"},
    )
    lab.settle()
    lab.source.run("UPDATE manuals SET rev = 4", "UPDATE manuals SET id = 7; INSERT INTO manuals VALUES (2, 0, 'b')")
    lab.settle()
    found = lab.target.rows("SELECT m_id, m_body, m_next FROM manuals_copy ORDER BY 1")
    assert found == [(2, "b", 1), (7, "m" * 9000, 5)]


def test_target_that_keeps_deleted_rows_takes_their_keys_again(lab):
    lab.source.run(BINS, FULL.format("bins"))
    start(lab, {"plugin_name": "FilterRowKind", "exclude_kinds": ["DELETE"]})
    lab.settle()
    lab.source.run("DELETE FROM bins", "INSERT INTO bins VALUES (2, 'again')", "TRUNCATE bins")
    lab.settle()
    assert lab.target.rows("SELECT * FROM bins ORDER BY id") == [(1, "red"), (2, "again")]


def test_changes_become_an_audit_log(lab, tmp_path):
    lab.source.run(BINS, FULL.format("bins"))
    metadata = {"plugin_name": "Metadata", "metadata_fields": {"Table": "origin"}}
    start(lab, metadata, {"plugin_name": "RowKindExtractor"}, target=tmp_path)
    lab.settle()
    lab.source.run("UPDATE bins SET tag = 'new' WHERE id = 1; DELETE FROM bins WHERE id = 2")
    lab.settle()
    logged = [(1, "red", "+I"), (2, "tan", "+I"), (1, "red", "-U"), (1, "new", "+U"), (2, "tan", "-D")]
    assert [tuple(row.values()) for row in lake.read(tmp_path, "bins")] == [(i, t, "bins", k) for i, t, k in logged]


@pytest.mark.parametrize("policy", ["pause", "evolve"])
def test_shards_are_merged_and_a_truncated_one_needs_a_new_copy(lab, policy):
    for shard in (1, 2):
        lab.source.run(
            f"CREATE TABLE part{shard} (id int PRIMARY KEY, n int); INSERT INTO part{shard} VALUES ({shard}, 0)"
        )
    merge = {"plugin_name": "TableMerge", "table_match_regex": ".*part.", "schema": "public", "table": "whole"}
    start(lab, merge, env={"schema-changes.policy": policy})
    lab.settle()
    lab.source.run("UPDATE part1 SET n = 5; DELETE FROM part2; INSERT INTO part2 VALUES (4, 4)")
    lab.settle()
    assert lab.target.rows("SELECT * FROM whole ORDER BY id") == [(1, 5), (4, 4)]

    lab.source.run("TRUNCATE part1")
    if policy == "pause":
        assert "part1 was truncated" in lab.paused_table().problem.cause
        lab.cli("resync", lab.name, "--tables", "part1")
    lab.settle()
    assert lab.target.rows("SELECT * FROM whole") == [(4, 4)]


def test_value_that_a_transform_cannot_take_pauses_its_table(lab):
    lab.source.run("CREATE TABLE shares (id int PRIMARY KEY, parts int); INSERT INTO shares VALUES (1, 4)")
    start(lab, sql("select id, 100 / parts as each from shares"))
    lab.settle()
    lab.source.run("INSERT INTO shares VALUES (2, 0)")
    assert "Sql transform, on public.shares" in lab.paused_table().problem.cause
    assert lab.target.rows("SELECT * FROM shares") == [(1, 25)]
