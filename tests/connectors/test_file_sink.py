"""The LocalFile sink."""

import csv
import dataclasses
import datetime
import gzip
import json
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from seaway.changes.batch import ChangeBatch
from seaway.connectors.localfile.sink import LocalFileSink
from seaway.connectors.localfile.writing import staging
from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import Writer
from seaway.errors import BadInput, TableFault
from seaway.model.progress import Cursor, Split, TableState
from seaway.model.tables import Column
from seaway.rows.arrow_types import data_type_of, table_from_arrow
from tests.support.files import Read, block, every_type, tuples, visible, write
from tests.support.in_process import run_job
from tests.support.streaming import ITEMS, batch_of, sink_of, texts

PAIRS = pa.table({"id": [1, 2, 3], "name": ["a", "b", "a"]})
HOSTILE = ["=1+1", "+x", "-x", "@x", "\tx", "\rx", "'=1", "''-5", "'a", "-5", "+1.5e3", "", None, "a\r\nb", "<r>x</r>"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def fields_of(table):
    return {field.name: str(data_type_of(field.type)) for field in table.schema}


def contents(folder):
    return [(folder / name).read_bytes() for name in visible(folder)]


class Load:
    """One table's copy, step by step."""

    def __init__(self, settings, out, pipeline, job_name="job", **options):
        self.sink = LocalFileSink(LocalFileSink.options_model.parse({"path": str(out)} | options, "sink"), settings)
        self.writer, self.table = Writer(pipeline, job_name, 1, "source", False, 1), table_from_arrow("t", PAIRS.schema)
        self.cursor = self.sink.prepare(self.writer, self.table, 1).cursor

    def stage(self, batches, number=0):
        split, rows = Split(number=number, bounds=""), BatchRows(lambda: batches)
        return self.sink.load_split(self.writer, self.table, TableState(generation=1), split, rows, None).files

    def finish(self, files, horizon=""):
        return self.sink.finish_load(self.writer, self.table, TableState(generation=1, horizon=horizon), files)

    def run(self, rows, horizon=""):
        self.sink.check(self.writer, [self.table], ())
        self.sink.commit(self.writer, 1, self.finish(self.stage(rows.to_batches()), horizon))
        self.sink.release(self.writer)


@pytest.mark.parametrize(
    ("file_format", "options"),
    [
        *((name, {}) for name in ("text", "csv", "json", "parquet", "orc", "excel", "xml")),
        *(("csv", {"compress_codec": codec}) for codec in ("gzip", "zstd", "bz2", "lz4", "lzo")),
        ("csv", {"encoding": "UTF-16", "field_delimiter": ";", "enable_header_write": True, "row_delimiter": "\r\n"}),
        ("json", {"encoding": "gbk", "date_format": "dd.MM.yyyy"}),
        ("xml", {"xml_use_attr_format": True, "encoding": "ISO-8859-1"}),
        ("orc", {"compress_codec": "zlib", "single_file_mode": True}),
        ("parquet", {"compress_codec": "zstd", "parquet_avro_write_timestamp_as_int96": True}),
    ],
)
def test_every_type_comes_back_from_every_format(settings, out, file_format, options):
    write(settings, rows := every_type(file_format), block(out, file_format, **options))
    options = {name: value for name, value in options.items() if name != "compress_codec"}
    assert Read(settings, block(out, file_format, fields_of(rows), **options)).rows == tuples(rows)
    assert [path.name for path in out.iterdir()] == visible(out)


EARLY = datetime.datetime(1969, 1, 2, 3, 4, 5, 678901)


@pytest.mark.parametrize(
    "values",
    [[None, EARLY], [[EARLY]], [{"at": EARLY}], pa.array([[("a", EARLY)]], pa.map_(pa.string(), pa.timestamp("us")))],
)
def test_a_time_that_would_make_an_orc_file_unreadable_is_refused(settings, out, values):
    with pytest.raises(TableFault, match="Column born has a time before 1970"):
        write(settings, pa.table({"born": values}), block(out, "orc"))
    assert visible(out) == []


def test_the_default_is_csv_that_another_reader_understands(settings, out):
    rows = pa.table({"a": ['x,"y"\nz', ""], "at": [datetime.datetime(2030, 1, 2), None], "n": [-1.0, None]})
    write(settings, rows, {"plugin_name": "LocalFile", "path": str(out)})
    assert contents(out) == [b'"x,""y""\nz",2030-01-02 00:00:00,-1.0\n"",,\n'] and visible(out)[0].endswith(".csv")


def test_json_and_xml_are_what_other_readers_understand(settings, out):
    rows = pa.table({"id": [1, 2], "name": ['<"&\r\n>', None]})
    write(settings, rows, block(out / "json", "json", compress_codec="gzip"))
    assert list(map(json.loads, gzip.decompress(*contents(out / "json")).splitlines())) == rows.to_pylist()
    write(settings, rows, block(out / "xml", "xml", xml_root_tag="all"))
    root = ElementTree.fromstring(*contents(out / "xml"))
    found = [(row.tag, row.findtext("id"), row.findtext("name")) for row in root]
    assert (root.tag, found) == ("all", [("RECORD", "1", '<"&\r\n>'), ("RECORD", "2", None)])


def test_csv_cells_are_not_formulas_and_come_back_as_they_were(settings, out):
    rows = pa.table({"=v": HOSTILE})
    write(settings, rows, block(out, "csv", enable_header_write=True))
    with (out / visible(out)[0]).open(newline="") as file:
        cells = ["".join(row) for row in csv.reader(file)]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))] == ["-5", "+1.5e3"]
    assert Read(settings, block(out, "csv", {"=v": "string"})).rows == tuples(rows)
    write(settings, rows[:1], block(out / "_raw", "csv", csv_escape_formulas=False))
    assert contents(out / "_raw") == [b"=1+1\n"]


def test_excel_cells_are_never_formulas(settings, out):
    texts = [text for text in HOSTILE if text] + ["{=A1}", "http://example.invalid", "007"]
    write(settings, pa.table({"v": texts}), block(out, "excel"))
    assert not re.search(rb"<f[ >]|hyperlink", zipfile.ZipFile(out / visible(out)[0]).read("xl/worksheets/sheet1.xml"))
    assert Read(settings, block(out, "excel")).rows == [(text,) for text in texts]


@pytest.mark.parametrize(
    ("value", "file_format", "options", "says"),
    [
        ("a\nb", "text", {}, "cannot escape a delimiter"),
        ("a|", "text", {"field_delimiter": "||"}, "cannot escape a delimiter"),
        ("a,b", "csv", {"csv_string_quote_mode": "NONE"}, "needs quotes"),
        ("你", "csv", {"encoding": "latin1"}, "has no '你'"),
        ("\x01", "xml", {}, "XML forbids"),
        ("x" * 40_000, "excel", {}, "32,767 characters"),
        ("x" * 300, "csv", {"partition_by": ["v"]}, "too long"),
    ],
    ids=range(7),
)
def test_a_value_that_the_format_cannot_hold_publishes_nothing(settings, out, value, file_format, options, says):
    with pytest.raises(TableFault, match=says):
        write(settings, pa.table({"id": [1], "v": [value]}), block(out, file_format, **options))
    assert not list(out.rglob("*"))


def test_names_columns_and_sizes_follow_the_options(settings, out):
    options = {"sink_columns": ["name", "id"], "batch_size": 2, "enable_header_write": True, "field_delimiter": "|"}
    write(settings, PAIRS, block(out, "text", file_name_expression="x_${now}", filename_time_format="yyyy", **options))
    assert contents(out) == [b"name|id\na|1\nb|2\n", b"name|id\na|3\n"]
    assert all(re.fullmatch(rf"T_.*_x_\d{{4}}_{n}\.txt", name) for n, name in enumerate(visible(out)))


def test_a_fixed_name_never_overwrites_an_earlier_file(settings, out):
    sink = block(out, "csv", file_name_expression="x", is_enable_transaction=False, batch_size=2)
    write(settings, PAIRS, sink)
    write(settings, PAIRS, sink)
    assert visible(out) == [f"x_{n}.csv" for n in range(4)] and contents(out) == [b"1,a\n2,b\n", b"3,a\n"] * 2
    write(settings, PAIRS[:1], sink | {"data_save_mode": "DROP_DATA"})
    assert (visible(out), contents(out)) == (["x_0.csv"], [b"1,a\n"])


def test_a_single_file_holds_all_splits_in_order_under_one_header(settings, out):
    load = Load(settings, out, "a-1", single_file_mode=True, enable_header_write=True, batch_size=1)
    files = load.stage(PAIRS[2:].to_batches(), 10) + load.stage(PAIRS[:2].to_batches(), 9)
    load.finish(files)
    load.sink.commit(load.writer, 1, load.finish(files))
    assert contents(out) == [b"id,name\n1,a\n2,b\n3,a\n"]


@pytest.mark.parametrize("file_format", ["csv", "parquet", "orc", "excel"])
def test_an_empty_table_gets_a_file_only_if_asked(settings, out, file_format):
    write(settings, PAIRS[:0], block(out, file_format))
    assert visible(out) == []
    write(settings, PAIRS[:0], block(out, file_format, create_empty_file_when_no_data=True, enable_header_write=True))
    found = Read(settings, block(out, file_format))
    assert (list(found.types), found.rows) == (["id", "name"], [])


@pytest.mark.parametrize("expression", ["", "${v0}"])
def test_partition_values_stay_in_the_folder_and_none_is_lost(settings, out, expression):
    values = ["../../up", "..", "/abs", "_x", "a=b%41", "", None, "__HIVE_DEFAULT_PARTITION__"]
    rows = pa.table({"id": range(len(values)), "k": values})
    write(settings, rows, block(out, "parquet", partition_by="k", partition_dir_expression=expression))
    assert len(visible(out)) == len(values) and sorted(path.name for path in out.parent.iterdir()) == ["home", "out"]
    expected = [row[:1] for row in tuples(rows)] if expression else tuples(rows)
    assert sorted(Read(settings, block(out, "parquet")).rows) == expected


def test_many_partitions_keep_few_files_open(settings, out, monkeypatch):
    monkeypatch.setattr(staging, "_HELD_BYTES", 1)
    rows, counts = pa.table({"id": range(200), "name": [f"p{n % 100}" for n in range(200)]}), []

    def batches():
        for batch in rows.to_batches(100):
            yield batch
            counts.append(sum(file.path.endswith(".staged") for file in psutil.Process().open_files()))

    load = Load(settings, out, "a-1", partition_by=["name"])
    load.sink.commit(load.writer, 1, load.finish(load.stage(batches())))
    assert counts == [staging.MAX_OPEN_FILES] * 2
    assert sorted(Read(settings, block(out, "csv", {"id": "int"})).rows) == tuples(rows)


def test_old_data_is_dropped_only_by_the_commit_which_can_be_repeated(settings, out):
    Load(settings, out, "a-1", partition_by=["name"]).run(PAIRS)
    before, load = contents(out), Load(settings, out, "b-1", data_save_mode="DROP_DATA")
    files = load.finish(load.stage(PAIRS[:1].to_batches()))
    assert contents(out) == before
    for _ in range(2):
        load.sink.commit(load.writer, 1, files)
        (out / "_seaway/b-1/published.1").unlink()  # As if it had crashed before its receipt.
        assert contents(out) == [b"1,a\n"] and not list(out.glob("name=*"))


def test_save_modes_refuse_before_anything_is_written(settings, out):
    with pytest.raises(BadInput, match="does not exist"):
        write(settings, PAIRS, block(out, "csv", schema_save_mode="ERROR_WHEN_SCHEMA_NOT_EXIST"))
    write(settings, PAIRS, block(out, "csv", data_save_mode="ERROR_WHEN_DATA_EXISTS"))
    with pytest.raises(BadInput, match="already holds other files"):
        write(settings, PAIRS, block(out, "csv", data_save_mode="ERROR_WHEN_DATA_EXISTS"))
    write(settings, PAIRS[:1], block(out, "csv", schema_save_mode="RECREATE_SCHEMA"))
    assert contents(out) == [b"1,a\n"]


def test_a_pipeline_whose_id_starts_another_s_is_not_mistaken_for_it(settings, out):
    Load(settings, out, "ab-1").run(PAIRS)
    Load(settings, out, "b-1", data_save_mode="DROP_DATA").run(PAIRS[:1])
    other = Load(settings, out, "c-10")
    staged = other.stage(PAIRS[1:2].to_batches())
    load = Load(settings, out, "c-1")
    kept = load.stage(PAIRS[2:].to_batches())
    load.stage(PAIRS.to_batches(), 1)
    load.sink.abort(load.writer, kept)
    assert {str(path) for path in out.rglob("*.staged")} == {file.staged for file in (*staged, *kept)}
    assert contents(out) == [b"1,a\n"]


@pytest.mark.parametrize(
    "options",
    [{}, {"file_name": "x.csv", "enable_header_write": True}, {"file_name": "x", "file_format_type": "parquet"}],
)
def test_the_cursor_is_published_with_its_rows_and_goes_with_them(settings, out, options):
    def rows():
        return sorted(Read(settings, block(out, options.get("file_format_type", "csv"), fields_of(PAIRS))).rows)

    first = Load(settings, out, "a-1", **options)
    first.finish(first.stage(PAIRS.to_batches()), "never published")
    assert Load(settings, out, "a-1", **options).cursor is None
    first.run(PAIRS[:2], "2")
    second = Load(settings, out, "b-1", **options)
    second.run(PAIRS[2:], "3")
    Load(settings, out, "c-1", **options).run(PAIRS[:0], "4")
    assert (second.cursor, Load(settings, out, "d-1", **options).cursor, rows()) == ("2", "4", tuples(PAIRS))
    assert Load(settings, out, "d-1", "another job", **options).cursor is None
    replacing = Load(settings, out, "d-1", data_save_mode="DROP_DATA", **options)
    replacing.run(PAIRS[:1])
    assert (replacing.cursor, Load(settings, out, "e-1", **options).cursor, rows()) == (None, None, [(1, "a")])


def test_a_job_cannot_write_where_it_reads(settings, out, tmp_path):
    write(settings, PAIRS, block(out / "in", "csv"))
    (tmp_path / "link").symlink_to(out / "in")
    for sink in (
        block(out / "in/sub", "csv"),
        block(tmp_path / "link", "csv"),
        block(out, "csv", data_save_mode="DROP_DATA"),
    ):
        with pytest.raises(BadInput, match="but it reads"):
            run_job({"source": [block(out / "in", "csv")], "sink": [sink]}, settings)


def test_binary_files_are_copied_whole_and_cannot_leave_the_folder(settings, out, tmp_path):
    files = {"a/large.bin": bytes(range(256)) * 20_000, "empty": b""}
    (tmp_path / "in/a").mkdir(parents=True)
    for name, data in files.items():
        (tmp_path / "in" / name).write_bytes(data)
    run_job({"source": [block(tmp_path / "in", "binary")], "sink": [block(out, "binary")]}, settings)
    assert dict(zip(visible(out), contents(out), strict=True)) == files
    (out / "link").symlink_to(tmp_path / "in")
    for name, index in (("../up", 0), (str(tmp_path / "up"), 0), ("link/up", 0), ("late", 1)):
        with pytest.raises(TableFault, match=r"not the name of a file inside|not all there"):
            write(
                settings, pa.table({"data": [b"x"], "relativePath": [name], "partIndex": [index]}), block(out, "binary")
            )
    assert not list(tmp_path.rglob("up"))


def test_columns_may_come_as_text_in_one_batch_and_typed_in_the_next(settings, out):
    load = Load(settings, out, "a-1", file_format_type="parquet")
    as_text = pa.record_batch({"id": ["4"], "name": ["c"]})
    load.sink.commit(load.writer, 1, load.finish(load.stage([*PAIRS.to_batches(), as_text])))
    assert tuples(pq.read_table(out)) == [*tuples(PAIRS), (4, "c")]


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"file_format_type": "parquet", "compress_codec": "lzo"}, "parquet is not written with lzo"),
        ({"sink_columns": ["nmae"]}, "Did you mean name"),
        ({"partition_by": ["id", "name"]}, "leave no column"),
        ({"partition_by": ["id"], "partition_dir_expression": "${v1}"}, r"has no \$\{v1\}"),
        ({"file_name_expression": "../x"}, "cannot hold a folder"),
        ({"encoding": "zip"}, "names no encoding"),
        ({"file_format_type": "binary"}, "relativePath"),
    ],
)
def test_options_that_cannot_work_are_refused(settings, out, options, says):
    with pytest.raises(BadInput, match=says):
        write(settings, PAIRS, block(out, "csv") | options)


def test_a_batch_job_writes_rows_without_their_kinds(settings, out):
    rows = [{"kind": "INSERT", "fields": [1]}, {"kind": "DELETE", "fields": [2]}]
    source = {"plugin_name": "FakeSource", "schema": {"fields": {"id": "int"}}, "rows": rows}
    run_job({"source": [source], "sink": [block(out, "json")]}, settings)
    assert contents(out) == [b'{"id":1}\n{"id":2}\n']


def test_an_unbounded_number_is_written_as_its_exact_text(settings, out):
    load = Load(settings, out, "a-1", file_format_type="parquet")
    load.table = load.table.but(columns=(Column(name="n", type="decimal(38,18)", unbounded=True),))
    load.run(pa.table({"n": ["9" * 50, "NaN"]}))
    assert tuples(pq.read_table(out)) == [("9" * 50,), ("NaN",)]


def test_a_stream_of_inserts_gives_plain_rows_and_none_of_a_refused_batch(settings, out):
    def inserts(*names):
        numbers = np.arange(len(names))
        after = {"id": pa.array(numbers), "name": pa.array(names)}
        return ChangeBatch(np.zeros(len(names), np.uint8), numbers, numbers, numbers, numbers, {}, after, {})

    load = Load(settings, out, "a-1", file_format_type="text", field_delimiter=",")
    writer, state = dataclasses.replace(load.writer, follows=True), TableState(generation=1)
    with load.sink.open_changes(writer, None, 1) as changes:
        changes.write(load.table, state, inserts("a"))
        changes.write(load.table, state, inserts("b"))
        with pytest.raises(TableFault, match="cannot escape a delimiter"):
            changes.write(load.table, state, inserts("c", "d,e"))
        files = changes.finish(None, {}).files
    load.sink.commit(writer, 1, files)
    assert contents(out) == [b"0,a\n0,b\n"]


@pytest.mark.parametrize("start", ["0/1", "binlog.000007:1234@1", "binlog.000007:1234@1/0-1-9"])
def test_a_stream_s_copy_sorts_after_its_truncate_and_before_its_changes_whatever_the_log(settings, out, start):
    sink, state = sink_of(block(out, "parquet"), settings), TableState(generation=2)
    writer, split = Writer("a-1", "job", 1, "source", follows=True, table_count=1), Split(number=0, bounds="")
    cursor = Cursor(topic_id="topic", log_id="log", offset=0, sequence=0, position=start)
    rows = BatchRows(lambda: [pa.record_batch(texts([(1, "a", 0)], ITEMS))])
    files = sink.finish_load(writer, ITEMS, state, sink.load_split(writer, ITEMS, state, split, rows, cursor).files)
    with sink.open_changes(writer, cursor, 1) as changes:
        changes.write(ITEMS, state, dataclasses.replace(batch_of([((1, "a", 0), None)]), ordinals=np.array([1])))
        sink.commit(writer, 1, [*files, *changes.finish(cursor, {}).files])
    operations = dict(tuples(pq.read_table(out, columns=["_position", "_operation"])))
    assert [operations[position] for position in sorted(operations)] == ["truncate", "snapshot", "delete"]
