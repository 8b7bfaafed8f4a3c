"""What each policy makes of a change of schema, and that a table in trouble stands alone."""

from seaway.model.progress import Phase
from tests.support.tables import BINS, PINGS
from tests.support.waiting import wait_for

PAUSE = {"schema-changes.policy": "pause"}


def like_bins(*names):
    return [BINS.replace("bins", name) for name in names]


def paused(lab):
    status = lab.client.wait(lab.name, 120)
    return {table.name: str(table.problem) for table in status.tables if table.state is Phase.PAUSED}


def test_under_pause_each_changed_table_waits_for_a_resync(lab):
    lab.source.run(PINGS, *like_bins("added", "renamed", "replaced", "widened", "indexed", "dropped"))
    lab.start(env=PAUSE)
    before = lab.source.contents("dropped")
    lab.source.run(
        "ALTER TABLE added ADD depth int DEFAULT 12",
        "ALTER TABLE renamed RENAME tag TO label; INSERT INTO renamed VALUES (20, 'new')",
        "ALTER TABLE replaced DROP tag; ALTER TABLE replaced ADD tag text; INSERT INTO replaced VALUES (21, 'z')",
        "ALTER TABLE widened ALTER id TYPE bigint; INSERT INTO widened VALUES (1e12, 'wide')",
        "CREATE INDEX ON indexed (tag); INSERT INTO indexed VALUES (3, 'goes on')",
        "DROP TABLE dropped; INSERT INTO pings VALUES ('after', 1, NULL)",
    )

    output = lab.cli("wait", lab.name, code=1)
    assert "is paused, because its schema changed" in output
    assert "seaway resync" in output
    named = {"added": "depth", "renamed": "label", "replaced": "tag", "widened": "id", "dropped": "it was dropped"}
    problems = paused(lab)
    assert problems.keys() == {f"public.{table}" for table in named}
    assert all(word in problems[f"public.{table}"] for table, word in named.items())
    assert lab.target.contents("pings", "indexed") == lab.source.contents("pings", "indexed")

    lab.cli("resync", lab.name, "--tables", ",".join(named))
    lab.source.run("DELETE FROM added WHERE id = 1")
    lab.assert_replicated()
    assert lab.target.contents("dropped") == before


def test_add_only_adds_columns_and_tables_and_pauses_for_the_rest(lab):
    lab.source.run(*like_bins("grows", "shrinks"))
    lab.start(env={"schema-changes.policy": "add-only"})
    before = lab.source.contents("shrinks")
    lab.source.run("ALTER TABLE grows ADD depth int DEFAULT 12", "ALTER TABLE shrinks DROP tag", BINS)
    assert list(paused(lab)) == ["public.shrinks"]
    assert lab.target.contents("grows", "bins", "shrinks") == lab.source.contents("grows", "bins") | before


def test_tables_come_and_go_while_the_job_runs(lab):
    lab.source.run(*like_bins("stays", "goes", "returns", "moves"))
    lab.start()
    before, moved = lab.source.contents("goes"), lab.target.value("SELECT 'moves'::regclass::oid")
    lab.source.run(
        """CREATE SCHEMA "Odd one"; CREATE TABLE "Odd one"."a ""b"".c" ("Key" int PRIMARY KEY)""",
        """INSERT INTO "Odd one"."a ""b"".c" VALUES (1); DROP TABLE goes""",
        "DROP TABLE returns; CREATE TABLE returns (n int PRIMARY KEY, other date); INSERT INTO returns VALUES (5)",
        "ALTER TABLE moves RENAME TO moved; INSERT INTO moved VALUES (3, 'later')",
    )
    lab.assert_replicated()
    assert lab.target.contents("goes") == before
    assert lab.target.value("SELECT 'moved'::regclass::oid") == moved
    assert "public.goes has left the job" in lab.cli("logs", lab.name)

    lab.source.run("CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1)", "DELETE FROM moved WHERE id = 1")
    assert "REPLICA IDENTITY FULL" in paused(lab)["public.keyless"]
    lab.source.run("UPDATE keyless SET n = 2")
    assert lab.target.contents("moved") == lab.source.contents("moved")
    lab.source.run("ALTER TABLE keyless REPLICA IDENTITY FULL")
    lab.assert_replicated()


def test_a_table_is_dropped_and_a_truncate_ignored_only_if_asked(lab):
    lab.source.run(*like_bins("emptied", "dropped"))
    lab.start(env={"schema-changes.drop-tables": True, "schema-changes.ignore-truncate": True})
    lab.source.run("DROP TABLE dropped; TRUNCATE emptied; INSERT INTO emptied VALUES (2, 'again'), (3, 'new')")
    lab.settle()
    assert lab.target.contents(*lab.target.tables()) == {"emptied": ["(1,red)", "(2,again)", "(3,new)"]}


def test_other_tables_flow_while_one_is_copied_again_or_altered(lab):
    lab.source.run(BINS, *like_bins("slow"))
    lab.start()

    def assert_bins_flow(key):
        lab.source.run(f"INSERT INTO bins VALUES ({key}, 'meanwhile'); INSERT INTO slow (id) VALUES ({key})")
        wait_for(lambda: lab.target.contents("bins") == lab.source.contents("bins"))

    with lab.target.gate("slow"):
        lab.client.resync(lab.name, ["slow"])
        lab.target.held_at_gate()
        assert_bins_flow(3)
        lab.await_barrier()  # The cache is trimmed behind it, but for what the copy needs.
        assert_bins_flow(4)
    lab.assert_replicated()

    with lab.target.session() as reader:
        reader.execute("BEGIN; LOCK slow IN ACCESS SHARE MODE")
        lab.source.run("ALTER TABLE slow ADD depth int DEFAULT 12")
        assert_bins_flow(5)
        lab.until(lambda status: Phase.ALTERING in {table.state for table in status.tables})
        assert_bins_flow(6)
    lab.assert_replicated()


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


def test_change_of_schema_in_a_backlog_of_many_chunks_is_followed(lab):
    """The chunk after it has been decoded by then, under the old schema."""
    lab.source.run(*like_bins("bins", "others"))
    lab.start()
    fill = "INSERT INTO {0} (id, tag) SELECT n, repeat('x', 2000) FROM generate_series({1}, {1} + 1499) n"
    with lab.one_batch():
        lab.source.run(fill.format("bins", 100), "ALTER TABLE bins ADD depth int DEFAULT 12")
        for first in (2000, 4000):
            lab.source.run(fill.format("bins", first), fill.format("others", first))
    lab.assert_replicated()
