import datetime
import gzip

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

from seaway.connectors.catalog_cache import CatalogCache
from seaway.errors import BadInput, BadValue, TableFault
from seaway.model.tables import Column
from tests.support.files import Read, every_type, source_of, tuples, visible, write
from tests.support.metastore import EVERY_COLUMN
from tests.support.streaming import KEYLESS, LIVE, Stream, batch_of

ROWS = pa.table({"id": [1, 2, 3], "dt": ["a/b=é", "x", None], "h": pa.array([1, 2, 2], pa.int32())})


@pytest.mark.parametrize("stored_as", ["text", "parquet", "orc"])
def test_every_type_is_written_and_read(settings, hive, stored_as):
    write(
        settings,
        rows := every_type(stored_as).select(list(EVERY_COLUMN)),
        block := hive.create("items", EVERY_COLUMN, None, stored_as),
    )
    assert Read(settings, block).rows == tuples(rows)


def test_partitions_are_registered_and_can_be_chosen(settings, hive):
    write(settings, ROWS, block := hive.create("items", {"id": "bigint"}, {"dt": "string", "h": "int"}))
    assert hive.partitions("items") == ["dt=__HIVE_DEFAULT_PARTITION__/h=2", "dt=a%2Fb%3Dé/h=1", "dt=x/h=2"]
    assert sorted(Read(settings, block).rows) == tuples(ROWS)
    assert sorted(Read(settings, block | {"read_partitions": ["h=2"], "read_columns": ["ID"]}).rows) == [(2,), (3,)]
    assert Read(settings, block | {"read_partitions": ["dt=x/h=2"], "read_columns": ["h"]}).rows == [(2,)]
    with pytest.raises(BadInput, match="no partition dt=y"):
        Read(settings, block | {"read_partitions": ["dt=y"]})


@pytest.mark.slow
def test_a_table_on_hdfs(settings, hive, hdfs_block):
    block = hive.create(
        "items",
        {"id": "bigint"},
        {"dt": "string", "h": "int"},
        location=hdfs_block["fs.defaultFS"] + hdfs_block["path"],
    )
    write(settings, ROWS, block | {"hive.hadoop.conf": hdfs_block["hadoop_conf"]})
    assert sorted(Read(settings, block).rows) == tuples(ROWS)


def test_text_as_hive_reads_it(settings, hive):
    given = {"field.delim": ",", "skip.header.line.count": "1", "serialization.null.format": "NULL"}
    block = hive.create("items", {"id": "int", "label": "string"}, None, "text", given)
    (hive.folder("items") / "000000_0.gz").write_bytes(gzip.compress(b"id,label\r\n1,\r\n2,NULL\r\n3\r\n,x,more"))
    assert Read(settings, block).rows == [(1, ""), (2, None), (3, None), (None, "x")]
    (hive.folder("items") / "000001_0").write_bytes(b"id\nseven,x\n")
    with pytest.raises(TableFault, match=r"000001_0, column id: 'seven'"):
        Read(settings, block)


def test_orc_whose_columns_are_named_by_their_places(settings, hive):
    block = hive.create("items", {"id": "bigint", "label": "string", "later": "int"}, None, "orc")
    pa.orc.write_table(pa.table({"_col0": [1], "_col1": ["a"]}), hive.folder("items") / "000000_0")
    assert Read(settings, block).rows == [(1, "a", None)]


@pytest.mark.parametrize(
    ("kind", "stored_as", "value", "message"),
    [
        ("string", "text", "two\nlines", "read as something else"),
        ("string", "text", "\\N", "read as something else"),
        ("varchar(2)", "parquet", "abc", "more than 2 characters"),
        ("tinyint", "orc", 200, "holds '200'"),
    ],
)
def test_a_value_that_would_change_is_refused(settings, hive, kind, stored_as, value, message):
    with pytest.raises(BadValue, match=message):
        write(settings, pa.table({"v": [value]}), hive.create("items", {"v": kind}, None, stored_as))
    assert visible(hive.folder("items")) == []


def test_a_stream_keeps_its_earlier_rows_when_orc_refuses_one(settings, hive):
    table = KEYLESS.but(columns=(Column(name="at", type="timestamp"),), changelog=False)
    stream = Stream(block := hive.create("items", {"at": "timestamp"}, None, "orc"), settings, table).copy([])
    with stream.sink.open_changes(stream.writer, None, 1) as changes:
        changes.write(table, LIVE, batch_of([(None, ("2030-01-02 03:04:05",))], table))
        with pytest.raises(TableFault, match="before 1970"):
            changes.write(table, LIVE, batch_of([(None, ("1969-01-02 03:04:05.5",))], table))
        stream.complete(changes.finish(None, {}).files)
    assert Read(settings, block).rows == [(datetime.datetime(2030, 1, 2, 3, 4, 5),)]


def test_a_column_that_an_old_file_lacks_does_not_take_a_similar_one_s_values(settings, hive):
    block = hive.create("items", {"userid": "bigint", "user_id": "bigint"})
    pa.parquet.write_table(pa.table({"userid": [1]}), hive.folder("items") / "000000_0")
    assert Read(settings, block | {"read_columns": ["user_id"]}).rows == [(None,)]


def test_mistakes_are_named(settings, hive):
    block = hive.create("items", {"id": "date"})
    with pytest.raises(BadInput, match=f"{hive.name}.itemz does not exist. Fix: Did you mean items"):
        write(settings, ROWS, block | {"table_name": f"{hive.name}.itemz"})
    with pytest.raises(BadInput, match="is a date, which cannot take a bigint"):
        write(settings, ROWS, block)
    with pytest.raises(BadInput, match="can only be added to"):
        Stream(block, settings).copy([])
    with pytest.raises(TableFault, match=r"stored with escape\.delim"):
        Read(settings, hive.create("escaped", {"id": "int"}, None, "text", {"escape.delim": "\\"}))


def test_stale_statistics_are_dropped(settings, hive):
    write(settings, ROWS.select(["id"]), hive.create("items", {"id": "bigint"}, parameters={"numRows": "0"}))
    assert "numRows" not in hive.call("get_table", hive.name, "items").parameters


def test_the_catalog_looks_a_table_up_again_only_when_it_has_changed(settings, hive):
    block, cache = hive.create("items", {"id": "bigint"}, {"dt": "string", "h": "int"}), CatalogCache(settings)
    source = source_of(block, settings)

    def count_files():
        (table,) = source.select(list(cache.tables(source).result()))
        return len(source.snapshot().splits(table, False))

    assert [count_files() for _ in range(3)] == [0, 0, 0]
    assert sum(call.startswith(f"get_table : db={hive.name}") for call in hive.metastore.calls()) == 1
    write(settings, ROWS, block)
    assert count_files() == 3
