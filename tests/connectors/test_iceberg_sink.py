"""PyIceberg reads back all that is written."""

import datetime
import json
import shutil
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg.manifest import DataFileContent

from seaway.connectors.iceberg.writing import compaction, staging
from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import Alteration, SchemaChanged, Writer
from seaway.errors import BadInput, BadValue, TableFault
from seaway.model.progress import Phase, Split
from seaway.model.tables import Column
from tests.support.files import EVERY_TYPE, Read, tuples, write
from tests.support.iceberg import Lake
from tests.support.streaming import ITEMS, KEYLESS, LEFT_OUT, LIVE, Stream, random_steps, sink_of, texts

ROWS = [(1, "a", 0), (2, "b", 1)]
CATALOGS = pytest.mark.parametrize("lake", ["hadoop", "s3", "hive", "rest"], indirect=True)
PARTITIONS, KEYS, PROPERTIES = (f"iceberg.table.{n}" for n in ("partition-keys", "primary-keys", "auto-create-props"))
SAME = {name: name for name in ("id", "label", "n")}


def numbered(*numbers, **columns):
    return pa.table({"id": pa.array(numbers, pa.int64())} | columns)


@CATALOGS
def test_every_type_arrives(settings, lake):
    write(settings, EVERY_TYPE, lake.block(table="items"))
    assert lake.rows() == tuples(EVERY_TYPE)


@CATALOGS
def test_each_snapshot_is_the_source_after_a_step_and_holds_its_position(settings, lake):
    first, steps, states = random_steps(7, 4, 30, leaves_out=True)
    stream = Stream(lake.block(), settings).copy(first)
    for step in steps:
        stream.step(step)
    table = lake.table()
    told = [snapshot for snapshot in table.snapshots() if snapshot.summary.operation.value != "replace"]
    assert lake.states() == [first, *states]
    assert [snapshot.summary["seaway.position"] for snapshot in told[1:]] == ["0/2", "0/3", "0/4", "0/5"]
    assert table.schema().identifier_field_names() == {"id"}
    assert DataFileContent.EQUALITY_DELETES not in table.inspect.all_files()["content"].to_pylist()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "table", [ITEMS, KEYLESS, ITEMS.but(key=("id", "n"), full_images=True)], ids=["id", "none", "two"]
)
def test_random_changes_in_parts_that_spill(settings, lake, monkeypatch, seed, table):
    monkeypatch.setattr(staging, "_HELD_BYTES", [1, 2000, 1 << 20][seed % 3])
    first, steps, states = random_steps(seed, 5, 30, table, leaves_out=table is ITEMS)
    stream = Stream(lake.block(**{PARTITIONS: "n" * (seed % 2)}), settings, table).copy(first)
    for step, state in zip(steps, states, strict=True):
        stream.step(step[:10], step[10:15], step[15:], state=LIVE.but(exact=seed < 2))
        assert lake.rows() == state


def test_small_commits_are_compacted_and_expired_and_the_position_stays(settings, lake):
    """Fault 54."""
    first, steps, states = random_steps(3, 60, 3, truncates=False)
    block = lake.block(
        **{PROPERTIES: {"history.expire.max-snapshot-age-ms": 0, "write.metadata.previous-versions-max": 2}}
    )
    stream, most = Stream(block, settings).copy(first), 0
    for step in steps:
        stream.step(step)
        most = max(most, len(lake.files()))
    assert most <= 6 * compaction.FILES_PER_TIER
    table = lake.table()
    assert 1 < len(table.snapshots()) <= 4
    assert all(lake.rows(snapshot=snapshot.snapshot_id) in states[-3:] for snapshot in table.snapshots())
    (receipt,) = [json.loads(text) for name, text in table.properties.items() if name.startswith("seaway.job.")]
    assert (receipt["checkpoint"], receipt["position"]) == (61, "0/3D")
    Stream(block, settings, epoch=2).step([(None, (99, "gone", 0)), ((99, "gone", 0), None)])
    assert lake.rows() == states[-1]
    last = lake.table().current_snapshot().summary
    assert last["seaway.checkpoint"] == "61" or last.operation.value == "replace", "a commit is empty"


@pytest.mark.parametrize("lake", ["rest"], indirect=True)
def test_another_engine_rewrites_the_table_between_staging_and_commit(settings, lake):
    stream = Stream(lake.block(), settings).copy(ROWS)
    files = stream.stage([(ROWS[0], (1, "new", 0))])
    lake.table().overwrite(lake.table().scan().to_arrow())
    stream.complete(files)
    assert lake.rows() == [(1, "new", 0), ROWS[1]]


@pytest.mark.parametrize("lake", ["rest"], indirect=True)
def test_a_table_that_was_rolled_back_stops_the_stream(settings, lake):
    (stream := Stream(lake.block(), settings).copy(ROWS)).step([(ROWS[0], None)])
    lake.table().manage_snapshots().rollback_to_snapshot(lake.table().snapshots()[0].snapshot_id).commit()
    with pytest.raises(TableFault, match="rolled back"):
        stream.step([(ROWS[1], None)])


def test_a_table_that_was_dropped_stops_the_stream_and_can_be_copied_again(settings, lake, tmp_path):
    Stream(lake.block(), settings).copy(ROWS)
    shutil.rmtree(tmp_path / "warehouse")
    stream = Stream(lake.block(), settings, epoch=2)
    with pytest.raises(TableFault, match="does not exist"):
        stream.step([(ROWS[1], None)])
    stream.copy(ROWS[:1], generation=2)
    assert lake.rows() == ROWS[:1]


@pytest.mark.slow
def test_a_warehouse_on_hdfs(settings, hdfs_block):
    lake = Lake({"type": "hadoop", "warehouse": hdfs_block["fs.defaultFS"] + hdfs_block["path"]})
    block = lake.block(table="items", **{"hadoop.config": hdfs_block["hadoop_conf"]})
    Stream(block, settings).copy(ROWS).step([(ROWS[0], (1, LEFT_OUT, 5))])
    assert sorted(Read(settings, block).rows) == [(1, "a", 5), ROWS[1]]


def test_a_value_that_is_left_out_needs_its_row(settings, lake):
    stream, change = Stream(lake.block(), settings).copy(ROWS), [((7, None, 0), (7, LEFT_OUT, 1))]
    with pytest.raises(TableFault, match="left out label"):
        stream.step(change)
    stream.step(change, state=LIVE.but(exact=False, phase=Phase.CATCHING_UP))
    assert lake.rows() == ROWS


def test_partitions_by_transforms_prune_a_scan(settings, lake):
    keys = "ok, days(at), bucket(id, 4), truncate(2, text), price, months(day), instant"
    write(settings, EVERY_TYPE, lake.block(table="items", **{PARTITIONS: keys}))
    assert lake.rows() == tuples(EVERY_TYPE)
    for condition in ("id = 1", "at >= '2030-01-01T00:00:00'", "ok = true", "text like 'é%'"):
        scan = lake.table().scan(condition)
        assert (len(scan.plan_files()), scan.to_arrow()["id"].to_pylist()) == (1, [1])


@pytest.mark.parametrize("lake", ["hadoop", "rest", "hive"], indirect=True)
def test_columns_are_added_renamed_widened_and_dropped_in_place(settings, lake):
    stream = Stream(lake.block(), settings).copy(ROWS)
    after = ITEMS.but(
        columns=(ITEMS.columns[0], Column(name="count", type="bigint"), Column(name="label", type="date"))
    )
    for _ in range(2):
        stream.sink.reshape(stream.writer, Alteration(ITEMS, after, {"id": "id", "count": "n"}, {"label": None}), 1)
    stream.table = after
    stream.step([((2, 1, None), (2, 2**40, "2031-02-03"))])
    assert lake.rows() == [(1, 0, None), (2, 2**40, datetime.date(2031, 2, 3))]


def test_a_change_that_iceberg_cannot_make_takes_a_new_copy_in_one_commit(settings, lake):
    stream = Stream(lake.block(), settings).copy(ROWS)
    after = ITEMS.but(columns=(*ITEMS.columns[:2], Column(name="n", type="decimal(5,1)")))
    with pytest.raises(SchemaChanged, match="cannot give n its new type"):
        stream.sink.reshape(stream.writer, Alteration(ITEMS, after, SAME, {}), 1)
    stream.table = after
    stream.copy([(1, "a", "0.5")], generation=2)
    assert lake.rows() == [(1, "a", Decimal("0.5"))]
    assert lake.rows(snapshot=lake.table().snapshots()[0].snapshot_id) == ROWS


def test_save_modes_and_keys_of_a_batch(settings, lake):
    block = lake.block(table="items")
    write(settings, numbered(1, 2, label=["a", "b"]), block)
    write(settings, numbered(2, label=["c"]), block)
    assert lake.rows() == [(1, "a"), (2, "b"), (2, "c")]
    write(settings, numbered(2, 3, 3, label=["d", "e", "f"]), block | {KEYS: "id"})
    assert lake.rows() == [(1, "a"), (2, "d"), (3, "f")]
    with pytest.raises(BadInput, match="already holds other rows"):
        write(settings, numbered(9), block | {"data_save_mode": "ERROR_WHEN_DATA_EXISTS"}, name="other")
    with pytest.raises(BadInput, match="has no column more"):
        write(settings, numbered(4, more=[True]), block)
    write(settings, numbered(4, more=[True]), block | {"iceberg.table.schema-evolution-enabled": True})
    assert lake.rows()[2:] == [(3, "f", None), (4, None, True)]
    write(settings, numbered(5), block | {"data_save_mode": "DROP_DATA"})
    assert lake.rows() == [(5,)]


def test_the_cursor_goes_with_the_rows_that_a_full_copy_replaces(settings, lake):
    def run(pipeline, mode, horizon, *numbers):
        """Returns the cursor that it found."""
        sink, table = sink_of(lake.block(data_save_mode=mode), settings), KEYLESS.but(changelog=False)
        writer, state = Writer(pipeline, "job", 1, "source", follows=False, table_count=1), LIVE.but(horizon=horizon)
        cursor = sink.prepare(writer, table, 1).cursor
        rows = BatchRows(lambda: [pa.record_batch(texts([(n, "a", 0) for n in numbers], table))])
        files = sink.load_split(writer, table, state, Split(number=0, bounds=""), rows, None).files
        sink.commit(writer, 1, sink.finish_load(writer, table, state, files))
        return cursor

    assert (run("a-1", "APPEND_DATA", "1", 1), run("b-1", "APPEND_DATA", "2", 2)) == (None, "1")
    run("c-1", "DROP_DATA", "", 1)
    assert run("d-1", "APPEND_DATA", "") is None


def test_a_branch_takes_the_commits(settings, lake):
    write(settings, numbered(1), block := lake.block(table="items"))
    write(settings, numbered(2), block | {"iceberg.table.commit-branch": "audit"})
    assert (lake.rows(), lake.rows(snapshot=lake.table().refs()["audit"].snapshot_id)) == ([(1,)], [(1,), (2,)])


@pytest.mark.parametrize(
    ("column", "wanted", "value", "arrives"),
    [
        (Column(name="v", type="date"), None, "infinity", None),
        (Column(name="v", type="date"), "string", "infinity", "infinity"),
        (Column(name="v", type="bigint"), "int", 2**31, None),
        (Column(name="v", type="decimal(38,18)", unbounded=True), None, "NaN", "NaN"),
        (Column(name="v", type="decimal(38,18)", unbounded=True), "decimal(5,1)", "1.25", None),
        (Column(name="v", type="decimal(38,18)", unbounded=True), "decimal(5,1)", "1.20", Decimal("1.2")),
    ],
)
def test_a_value_arrives_exactly_or_is_named(settings, lake, column, wanted, value, arrives):
    block = lake.block(column_types={"items.v": wanted} if wanted else {})
    stream = Stream(block, settings, KEYLESS.but(columns=(column,))).copy([])
    if arrives is None:
        with pytest.raises(BadValue, match=f"items.v holds '{value}'"):
            stream.step([(None, (value,))])
    else:
        stream.step([(None, (value,))])
    assert lake.rows() == [(arrives,)] * (arrives is not None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"schema_save_mode": "ERROR_WHEN_SCHEMA_NOT_EXIST"}, "shop.items does not exist"),
        ({PARTITIONS: "nope"}, "no column 'nope'"),
        ({PARTITIONS: "days(id)"}, "which day does not take"),
        ({PARTITIONS: "bucket(id"}, "malformed"),
        ({"iceberg.catalog.config": {"type": "glue"}}, "hadoop, hive or rest"),
        ({"iceberg.table.write-props": {"write.format.default": "orc"}}, "must be parquet"),
        ({"column_types": {"*.id": "date"}}, "cannot become a date"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(settings, lake, tmp_path, options, message):
    with pytest.raises(BadInput, match=message):
        write(settings, numbered(1), lake.block(table="items", **options))
    assert not (tmp_path / "warehouse").exists()


@pytest.mark.parametrize("lake", ["s3"], indirect=True)
@pytest.mark.parametrize(
    ("change", "message"),
    [({"warehouse": "s3://nope/w"}, "bucket nope"), ({"s3.secret-access-key": "x"}, "may not use")],
)
def test_a_missing_bucket_or_permission_is_named(settings, lake, change, message):
    with pytest.raises(BadInput, match=message):
        write(settings, numbered(1), Lake(lake.config | change).block(table="items"))


def test_odd_names_stay_in_the_warehouse(settings, lake, tmp_path):
    write(settings, pa.table({"a.b c": [1], "é'": ["x"]}), lake.block(table="../up"))
    assert [path.name for path in (tmp_path / "warehouse/shop").iterdir()] == ["_x2E._x2Fup"]
    assert (lake.table("_x2E._x2Fup").schema().column_names, lake.rows("_x2E._x2Fup")) == (["a.b c", "é'"], [(1, "x")])
