"""SeaTunnel's Jdbc options on PostgreSQL, through the whole engine."""

from seaway.model.public import JobState
from tests.connectors.postgres_jobs import fake, jdbc
from tests.support.tables import BINS
from tests.support.waiting import wait_for


def finished(lab, source, sink, *transforms):
    status = lab.run(source, sink, *transforms)
    assert (status.state, list(status.problems)) == (JobState.FINISHED, [])
    return sum(table.rows_copied for table in status.tables)


def follow(lab, *sinks, transforms=(), **source):
    reader = {"plugin_name": "Postgres-CDC", "url": lab.source.url} | source
    env = {"job.mode": "STREAMING", "checkpoint.interval": 500}
    lab.client.submit({"env": env, "source": [reader], "transform": list(transforms), "sink": list(sinks)}, lab.name)
    lab.settle()


def test_queries_and_views_are_split_without_losing_null_or_skewed_keys(lab):
    lab.source.run(
        """CREATE TABLE seeds (a int, b int, UNIQUE (a, b)); CREATE VIEW sown AS TABLE seeds;
        INSERT INTO seeds VALUES (NULL, 1), (1, NULL), (1, 1), (9, NULL), (9, 9);
        CREATE TABLE skewed (tenant int, id bigint, PRIMARY KEY (tenant, id));
        INSERT INTO skewed SELECT greatest(n - 4950, 1), n FROM generate_series(1, 5000) n UNION SELECT 1, 9e18;
        ANALYZE"""
    )
    entries = [
        {"table_path": "seeds", "partition_column": "a", "partition_num": 3},
        {"table_path": "sown", "partition_column": "a", "partition_num": 3},
        {"query": "select * from skewed; -- every row"},
    ]
    assert finished(lab, jdbc(lab.source, table_list=entries, **{"split.size": 1000}), jdbc(lab.target)) == 5011
    assert lab.target.contents("seeds", "sown", "skewed") == lab.source.contents("seeds", "sown", "skewed")


def test_cursor_job_reads_late_and_tied_rows_once(lab):
    lab.source.run("CREATE TABLE visits (id int, at timestamptz DEFAULT now())")
    source, sink = jdbc(lab.source, table_path="visits", cursor_column="at"), jdbc(lab.target)
    with lab.source.session() as late:
        late.execute("BEGIN; INSERT INTO visits VALUES (1)")
        lab.source.run("INSERT INTO visits VALUES (2)")
        assert finished(lab, source, sink) == 1
        late.execute("COMMIT")
    lab.source.run("INSERT INTO visits SELECT 3, max(at) FROM visits")
    assert [finished(lab, source, sink) for _ in range(2)] == [2, 0]
    assert lab.target.contents("visits") == lab.source.contents("visits")


def test_changelog_reaches_a_new_database_and_a_misfit_is_named(lab):
    fields = {"Id": "int", "Price": "decimal(6,3)", "Tags": "map<string, int>"}
    rows = [[1, "1.5", {"a": 1}], [2, "2.125", {}], ["UPDATE_BEFORE", 1, "1.5", {}], ["UPDATE_AFTER", 3, "3", {"b": 2}]]
    source = fake(fields, *rows) | {"split.num": 2}
    sink = jdbc(lab.target, generate_sink_sql=True, primary_keys=["id"], field_ide="LOWERCASE")
    finished(lab, source, sink | {"database": f"{lab.target.name}_new"})
    with lab.target.session(lab.target.server.url(f"{lab.target.name}_new")) as cursor:
        cursor.execute("SELECT id, price::text, tags FROM t ORDER BY id")
        assert cursor.fetchall() == [(2, "2.125", {}), (3, "3.000", {"b": 2})]

    lab.target.run("CREATE TABLE t (id int PRIMARY KEY, price numeric(6,2), tags json)")
    status = lab.run(source, sink)
    assert status.state is JobState.FAILED
    assert "public.t.price cannot take the value '2.125'" in str(status)
    assert lab.target.rows("TABLE t") == []


def test_stream_runs_a_query_for_each_change_and_follows_another_key(lab):
    lab.source.run(BINS, "ALTER TABLE bins REPLICA IDENTITY FULL; INSERT INTO bins VALUES (3, 'red')")
    lab.target.run("CREATE TABLE seen (no serial, id int, tag text)")
    log = jdbc(lab.target, query="insert into seen (id, tag) values (?, ?)")
    follow(lab, log, jdbc(lab.target, table="by_tag", primary_keys=["tag"], field_ide="UPPERCASE"))
    assert lab.target.value('SELECT "ID" FROM "BY_TAG" WHERE "TAG" = %s', "red") == 3
    lab.source.run("UPDATE bins SET tag = 'blue' WHERE id = 2; DELETE FROM bins WHERE tag = 'red'")
    lab.settle()
    assert lab.target.rows("SELECT id FROM seen ORDER BY no") == [(1,), (2,), (3,), (2,), (2,), (1,), (3,)]
    assert lab.target.rows('TABLE "BY_TAG"') == [(2, "blue")]


def test_stream_writes_computed_columns_by_a_key_from_the_options(lab):
    lab.source.run(
        "CREATE TABLE t (a int, b numeric(5,1)); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 1)"
    )
    lab.target.run("CREATE TABLE t (a bigint PRIMARY KEY, c numeric(5,1)); INSERT INTO t VALUES (2, 0), (7, 0)")
    halves = {"plugin_name": "Sql", "query": "select a, cast(b as double) / 2 as C from t"}
    sink = jdbc(lab.target, generate_sink_sql=True)
    follow(lab, sink, transforms=[halves], **{"table-names-config": [{"table": "t", "primaryKeys": ["a"]}]})
    lab.source.run("INSERT INTO t VALUES (2, 3); UPDATE t SET a = 5, b = 9 WHERE a = 1")
    lab.settle()
    assert lab.target.rows("SELECT a, c::text FROM t ORDER BY a") == [(2, "1.5"), (5, "4.5"), (7, "0.0")]
    lab.source.run("UPDATE t SET b = 0.5 WHERE a = 2")
    assert wait_for(lambda: "public.t.c cannot take the value '0.25'" in str(lab.status()))
