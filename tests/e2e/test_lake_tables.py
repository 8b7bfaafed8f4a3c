"""Iceberg, Hive, S3 and HTTP, through a running cluster."""

import itertools
import json
import subprocess
import sys

import pytest

from tests.support.background import repeating
from tests.support.errands import verified
from tests.support.files import Read, every_type, tuples, write
from tests.support.iceberg import hadoop_lake
from tests.support.metastore import EVERY_COLUMN
from tests.support.streaming import Stream, random_steps
from tests.support.tables import BINS, MANUALS, PINGS
from tests.support.waiting import wait_for
from tests.support.web import serving

slow = pytest.mark.slow
STREAMING = {"job.mode": "STREAMING", "checkpoint.interval": 500}
RIGHT = (0, 0, 0, 0)


def assert_in_lake(lab, lake, *tables):
    lab.settle()
    assert {t: lake.rows(t) for t in tables} == {t: lab.source.rows(f"SELECT * FROM {t} ORDER BY 1") for t in tables}


def test_sync_keeps_iceberg_tables_equal_through_changes_of_rows_and_schemas(lab, tmp_path):
    lab.source.run(BINS, MANUALS, PINGS.replace("json", "text"))
    lab.start(target=f"iceberg:{tmp_path}")
    lab.source.run(
        "UPDATE bins SET id = 3 WHERE id = 1; UPDATE manuals SET rev = 1; DELETE FROM pings WHERE ctid = '(0,1)'",
        "ALTER TABLE bins ADD size int; ALTER TABLE bins RENAME tag TO label; INSERT INTO bins VALUES (4, 'new', 7)",
    )
    assert_in_lake(lab, lake := hadoop_lake(tmp_path, "public"), "bins", "manuals", "pings")
    assert lake.table("bins").schema().column_names == ["id", "label", "size"]
    lab.source.run(
        "ALTER TABLE manuals ADD kept bool DEFAULT true",
        "CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)",
    )
    wait_for(lambda: lake.rows("later"))
    assert_in_lake(lab, lake, "bins", "manuals", "later")
    assert set(verified(lab).values()) == {RIGHT}


@slow
@pytest.mark.parametrize("lake", ["rest"], indirect=True)
@pytest.mark.parametrize("follow", [True, False])
def test_verify_repairs_an_iceberg_table(lab_for, lake, follow):
    (lab := lab_for("mysql", "postgresql")).source.run(*BINS.split(";")[:2])
    lab.start(target=f"iceberg:{lake.config['uri']}?namespace={lake.namespace}", follow=follow)
    lake.table("bins").delete("id = 1")
    assert list(verified(lab, repair=True).values()) == [(1, 0, 0, 1)]
    assert_in_lake(lab, lake, "bins")


@slow
def test_a_reader_of_iceberg_sees_whole_transactions_through_kills(lab, tmp_path):
    """Fault 38."""
    lab.source.run(
        "CREATE TABLE purses AS SELECT n id, 10 coins FROM generate_series(1, 50000) n",
        "ALTER TABLE purses ADD PRIMARY KEY (id)",
    )
    lake, numbers = hadoop_lake(tmp_path, "public"), itertools.count(1)

    def pay():
        lab.source.run(
            f"UPDATE purses SET coins = coins + CASE id WHEN 1 THEN 1 ELSE -1 END WHERE id IN (1, {1 + next(numbers)})"
        )

    def look():
        rows = lake.rows("purses")
        assert not rows or (len(rows), sum(coins for _, coins in rows)) == (50_000, 500_000)

    with repeating(pay, 0.05), repeating(look, 1):
        lab.submit(target=f"iceberg:{tmp_path}", split_rows=5000)
        wait_for(lambda: list(tmp_path.rglob("*.parquet")))
        lab.kill("jvm")
        lab.settle()
        lab.kill("worker")
    assert_in_lake(lab, lake, "purses")
    assert list(tmp_path.rglob("_seaway/*/*")) == []


@slow
def test_a_stream_of_one_iceberg_table_feeds_a_database(lab, settings, lake):
    first, steps, states = random_steps(1, 3, 10)
    stream = Stream(lake.block(), settings, pipeline=f"{lab.name}-1").copy(first)
    source = lake.block(table="items", changelog=True)
    lab.client.submit(
        {"env": STREAMING, "source": [source], "sink": [{"plugin_name": "Jdbc", "url": lab.target.url}]}, lab.name
    )
    for step, state in zip([[], *steps], [first, *states], strict=True):
        stream.step(*[step] * bool(step))
        lab.settle()
        assert lab.target.rows("SELECT * FROM shop.items ORDER BY id") == state


@slow
def test_a_table_goes_to_hive_and_comes_back(lab, hive):
    lab.source.run(BINS)
    block = hive.create("bins", {"id": "int"}, {"tag": "string"}, "orc")
    assert not lab.run({"plugin_name": "Jdbc", "url": lab.source.url, "table_path": "public.bins"}, block).problems
    assert (hive.partitions("bins"), verified(lab)) == (["tag=red", "tag=tan"], {"bins": RIGHT})
    lab.name += "-back"
    assert not lab.run(block, {"plugin_name": "Jdbc", "url": lab.target.url, "table": "public.bins"}).problems
    assert lab.target.contents("bins") == lab.source.contents("bins")


@slow
def test_spark_reads_what_seaway_wrote_and_the_other_way_round(settings, hive, tmp_path):
    first, steps, states = random_steps(4, 12, 6, truncates=False)
    lake = hadoop_lake(tmp_path / "lake")
    rows = {form: every_type(form).select(list(EVERY_COLUMN)) for form in ("text", "parquet", "orc")}
    stream = Stream(lake.block(**{"iceberg.table.partition-keys": "bucket(id, 2)"}), settings, pipeline="spark-1").copy(
        first
    )
    for step in steps[:-1]:
        stream.step(step)
    statements = ["SELECT id, label, n FROM lake.shop.items ORDER BY id"]
    blocks = {}
    for form in rows:
        write(settings, rows[form], hive.create(f"ours_{form}", EVERY_COLUMN, None, form))
        blocks[form] = hive.create(f"theirs_{form}", EVERY_COLUMN, None, form)
        statements += [f"INSERT INTO {hive.name}.theirs_{form} SELECT * FROM {hive.name}.ours_{form}"]
    statements += ["INSERT OVERWRITE lake.shop.items SELECT * FROM lake.shop.items"]
    program = [sys.executable, "-m", "tests.support.spark_sql", tmp_path, hive.metastore.uri, *statements]
    output = subprocess.run(program, capture_output=True, text=True, check=False)
    assert output.returncode == 0, output.stderr[-3000:]
    assert json.loads(output.stdout)[0] == [list(row) for row in states[-2]]
    for form, block in blocks.items():
        found = sorted(Read(settings, block).rows)
        # Hive's own writers have another calendar before 1582, and no map with a null.
        assert [row[:7] + row[8:] for row in found] == [row[:7] + row[8:] for row in tuples(rows[form])], form
    stream.step(steps[-1])
    assert lake.rows() == states[-1]


@slow
def test_sync_to_s3_and_a_stream_of_its_new_files(lab, s3_block):
    lab.source.run(BINS, MANUALS)
    keys = {"AWS_ACCESS_KEY_ID": s3_block["access_key"], "AWS_SECRET_ACCESS_KEY": s3_block["secret_key"]}
    environment = keys | {"AWS_ENDPOINT_URL": s3_block["fs.s3a.endpoint"]}
    lab.cli(
        "sync",
        lab.source.url,
        f"s3://pail{s3_block['path']}",
        "--follow",
        "--detach",
        "--name",
        lab.name,
        env=environment,
    )
    lab.settle()
    source = s3_block | {
        "path": f"{s3_block['path']}/public/bins",
        "file_format_type": "parquet",
        "read_columns": ["id"],
    }
    source |= {"discovery_mode": "continuous", "scan_interval_ms": 100, "settle_ms": 0}
    sink = {"plugin_name": "Jdbc", "url": lab.target.url, "table": "public.seen"}
    lab.client.submit({"env": STREAMING, "source": [source], "sink": [sink]}, "files")
    lab.source.run("UPDATE bins SET tag = 'new' WHERE id = 2; UPDATE manuals SET rev = 1, id = 2")
    lab.settle()
    lab.settle("files")
    assert lab.target.rows("SELECT id FROM seen ORDER BY id") == [(1,), (2,), (2,)]
    assert verified(lab) == {"bins": RIGHT, "manuals": RIGHT}
    assert s3_block["secret_key"] not in lab.cli("status", lab.name, "--json")


def test_sync_to_hdfs_works_beside_sparks_own_jvm(lab, hdfs_block):
    lab.source.run(BINS, MANUALS)
    lab.start(target=f"{hdfs_block['fs.defaultFS']}{hdfs_block['path']}?dfs.replication=1")
    lab.source.run("UPDATE bins SET tag = 'new' WHERE id = 2; UPDATE manuals SET rev = 1, id = 2")
    lab.settle()
    assert verified(lab) == {"bins": RIGHT, "manuals": RIGHT}


@slow
def test_a_url_is_polled_into_a_keyed_table(lab):
    answer = [{"id": 1, "price": 5}]
    schema = {"fields": {"id": "int", "price": "int"}, "primaryKey": {"name": "pk", "columnNames": ["id"]}}
    with serving(lambda _: answer) as url:
        source = {"plugin_name": "Http", "url": url, "format": "json", "schema": schema, "poll_interval_millis": 100}
        sink = {"plugin_name": "Jdbc", "url": lab.target.url, "table": "public.prices"}
        lab.client.submit({"env": STREAMING, "source": [source], "sink": [sink]}, lab.name)
        wait_for(lambda: lab.target.tables() and lab.target.rows("SELECT * FROM prices") == [(1, 5)])
        answer[:] = [{"id": 1, "price": 6}, {"id": 2, "price": 1}]
        wait_for(lambda: lab.target.rows("SELECT * FROM prices ORDER BY id") == [(1, 6), (2, 1)])
        lab.pause()
