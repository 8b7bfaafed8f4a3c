"""Jobs with several sources, transforms and sinks."""

import re

import pytest

from seaway.model.public import JobState
from tests.support import lake
from tests.support.tables import BINS
from tests.support.waiting import wait_for

PUSHED_DOWN = """
source { Jdbc { url = ${from}, table_path = public.probes } }
transform { Sql { query = "select due, id as n from probes where id > 1" } }
sink { Jdbc { url = ${to}, table = public.late } }
"""


def jdbc(database, **options):
    return {"plugin_name": "Jdbc", "url": database.url, **options}


def test_filter_and_columns_are_pushed_into_the_source(lab, tmp_path):
    lab.source.run(
        """CREATE TABLE probes (id int PRIMARY KEY, due date, secret text);
        INSERT INTO probes VALUES (1, '2030-01-01', 'a'), (2, 'infinity', 'b'), (3, '0044-03-15 BC', 'c')"""
    )
    lab.run_file(tmp_path, PUSHED_DOWN)
    assert lab.target.rows("SELECT due::text, n FROM late ORDER BY n") == [("infinity", 2), ("0044-03-15 BC", 3)]

    variables = "-i", f"from={lab.source.url},to={lab.target.url}"
    drawn = lab.cli("explain", tmp_path / "job.conf", *variables, "--connect")
    stages = r"Logical plan.*sink Jdbc <- \[2\].*Pipeline 1.*columns: due, id.*filter: id > '1'.*COPY bytes straight"
    assert re.search(stages, drawn, re.DOTALL)
    assert lab.source.server.password not in drawn
    assert "--connect" in lab.cli("explain", tmp_path / "job.conf", *variables)


def test_values_that_no_transform_touches_arrive_as_they_were(lab):
    columns = "t time, d date, n numeric, i interval, m int[], z timetz"
    lab.source.run(
        f"""CREATE TABLE odd (id int PRIMARY KEY, {columns}); INSERT INTO odd VALUES
        (1, '24:00', 'infinity', 1e45 + 1e-30, '1 mon -1 day', '{{{{1,NULL}},{{3,4}}}}', '12:00+05:30'),
        (2, '12:34:56.789123', '0044-03-15 BC', 'NaN', NULL, '[0:1]={{8,9}}', NULL)"""
    )
    sql = {"plugin_name": "Sql", "query": "select *, id * 2 as twice from odd"}
    assert lab.run(jdbc(lab.source, table_path="odd"), jdbc(lab.target), sql).state is JobState.FINISHED
    query = "SELECT (id, t, d, n, i, m, z, {})::text FROM odd ORDER BY id"
    assert lab.target.rows(query.format("twice")) == lab.source.rows(query.format("id * 2"))


def test_source_is_read_once_for_several_sinks(lab, tmp_path):
    lab.run_file(
        tmp_path,
        """
        source { Jdbc { url = ${from}, plugin_output = drawn
                        query = "select id, random() as luck from generate_series(1, 500) id" } }
        transform { Sql { plugin_input = drawn, plugin_output = few, query = "select * from t where id <= 100" } }
        sink {
          Jdbc { plugin_input = drawn, url = ${to}, table = public.every }
          Jdbc { plugin_input = few, url = ${to}, table = public.few }
          LocalFile { plugin_input = drawn, path = public/draws, file_format_type = parquet }
        }""",
    )
    every = lab.target.rows("SELECT * FROM every ORDER BY id")
    assert len(every) == 500
    assert lab.target.rows("SELECT * FROM few ORDER BY id") == every[:100]
    assert sorted(tuple(row.values()) for row in lake.read(tmp_path, "draws")) == every


def test_union_fills_one_table_that_is_emptied_once(lab, tmp_path):
    lab.source.run(BINS)
    lab.target.run("CREATE TABLE bins (id int PRIMARY KEY, tag text); INSERT INTO bins VALUES (9, 'old')")
    lab.run_file(
        tmp_path,
        """
        source {
          Jdbc { url = ${from}, table_path = public.bins, plugin_output = stored }
          FakeSource { plugin_output = made, schema { fields { id = int, tag = string } }
                       rows = [{ kind = INSERT, fields = [3, made] }] }
        }
        sink { Jdbc { plugin_input = [stored, made], url = ${to}, table = bins, data_save_mode = DROP_DATA } }""",
    )
    assert lab.target.rows("SELECT * FROM bins ORDER BY id") == [(1, "red"), (2, "tan"), (3, "made")]


def test_pipeline_is_retried_and_fails_without_its_neighbour(lab):
    lab.source.run(BINS)
    lab.target.run(
        """CREATE TABLE flaky (id int PRIMARY KEY, tag text); CREATE SEQUENCE tries;
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
            AS $$BEGIN RAISE 'try %', nextval('tries') USING ERRCODE = 'disk_full'; END$$;
        CREATE TRIGGER refuse BEFORE INSERT ON flaky FOR EACH ROW EXECUTE FUNCTION refuse();
        ALTER TABLE flaky ENABLE ALWAYS TRIGGER refuse"""
    )
    job = {
        "env": {"job.retry.times": 2, "job.retry.interval.seconds": 0},
        "source": [jdbc(lab.source, table_path="bins", plugin_output=name) for name in ("flaky", "steady")],
        "sink": [jdbc(lab.target, table=name, plugin_input=name) for name in ("flaky", "steady")],
    }
    lab.client.submit(job, lab.name)
    status = lab.client.wait(lab.name)
    assert [pipeline.state for pipeline in status.pipelines] == [JobState.FAILED, JobState.FINISHED]
    assert "try 3" in status.problems[0].cause

    steady = lab.target.rows("SELECT xmin::text, * FROM steady ORDER BY id")
    lab.target.run("DROP TRIGGER refuse ON flaky")
    lab.client.submit(job, lab.name)
    lab.settle()
    assert lab.target.rows("SELECT * FROM flaky ORDER BY id") == [(1, "red"), (2, "tan")]
    assert lab.target.rows("SELECT xmin::text, * FROM steady ORDER BY id") == steady


@pytest.mark.slow
def test_killed_job_resumes_each_sink_at_its_unfinished_splits(lab, tmp_path):
    lab.source.run(BINS, "INSERT INTO bins SELECT n, repeat('b', 1500) FROM generate_series(3, 4000) n")
    lab.target.run("CREATE TABLE heap (id int, tag text); INSERT INTO heap VALUES (0, 'theirs')")
    folder = {"plugin_name": "LocalFile", "path": str(tmp_path / "public" / "bins"), "file_format_type": "parquet"}
    job = {"source": [jdbc(lab.source, table_path="bins") | {"split.size": 250}], "sink": [folder]}
    job["sink"].append(jdbc(lab.target, table="heap"))
    with lab.target.gate("heap", "NEW.id = 3900"):
        checkpoints = lab.settings.home / "checkpoints" / lab.client.submit(job, lab.name).job_id
        lab.target.held_at_gate()
        wait_for(lambda: any(checkpoints.rglob("manifest.avro")))
        staged = {file.stat().st_ino: file.stat().st_mtime_ns for file in lake.staged(tmp_path)}
        assert lake.files(tmp_path) == []
        lab.kill("worker")
    lab.settle()

    expected = lab.source.rows("SELECT * FROM bins ORDER BY id")
    assert lab.target.rows("SELECT * FROM heap ORDER BY id") == [(0, "theirs"), *expected]
    assert sorted(tuple(row.values()) for row in lake.read(tmp_path, "bins")) == expected
    assert any(staged.get(file.stat().st_ino) == file.stat().st_mtime_ns for file in lake.files(tmp_path))


@pytest.mark.slow
def test_slow_sink_outlasts_the_checkpoint_timeout_and_reads_nothing_twice(lab):
    lab.source.run(BINS, "INSERT INTO bins SELECT n, repeat('b', 1500) FROM generate_series(3, 70000) n", "ANALYZE")
    lab.target.run("CREATE TABLE bins (id int PRIMARY KEY, tag text, arrival serial)")
    source = jdbc(lab.source, query="select * from bins", partition_column="id", partition_num=1)
    env = {"checkpoint.interval": 100, "checkpoint.timeout": 500, "parallelism": 1}
    held = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'advisory' AND now() - query_start > '2 s'"
    with lab.target.gate("bins", "NEW.id = 69999"):
        lab.client.submit({"env": env, "source": [source], "sink": [jdbc(lab.target, table="bins")]}, lab.name)
        wait_for(lambda: lab.target.rows(held))
        assert 0 < lab.target.value("SELECT count(*) FROM bins") < 70_000
    lab.settle()
    assert lab.target.rows("SELECT id, tag FROM bins ORDER BY id") == lab.source.rows("SELECT * FROM bins ORDER BY id")
    assert lab.target.value("SELECT max(arrival) FROM bins") == 70_000


def test_corrected_file_is_loaded_by_running_the_job_again(lab, tmp_path):
    job = """source { LocalFile { path = in, file_format_type = csv, schema { fields { id = int, tag = string } } } }
        sink { Jdbc { url = ${to}, table = public.loaded } }"""
    lab.target.run("CREATE TABLE loaded (id int, tag text)")
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.csv").write_text("1,red\n")
    (tmp_path / "in" / "b.csv").write_text("2,tan\nthree,sky\n")
    assert re.search(r"b\.csv.*line 2", lab.run_file(tmp_path, job, code=1))
    (tmp_path / "in" / "b.csv").write_text("2,tan\n3,sky\n")
    lab.run_file(tmp_path, job)
    assert lab.target.rows("SELECT * FROM loaded ORDER BY id") == [(1, "red"), (2, "tan"), (3, "sky")]


def test_bounded_source_idles_in_a_streaming_job(lab):
    source = {"plugin_name": "FakeSource", "row.num": 7, "schema": {"fields": {"n": "int"}}}
    status = lab.run(source, jdbc(lab.target, table="made"), env={"job.mode": "STREAMING"})
    assert (status.state, lab.target.value("SELECT count(n) FROM made")) == (JobState.RUNNING, 7)
