"""The LocalFile source: folders, archives, and every format but CSV."""

import bz2
import datetime
import decimal
import gzip
import io
import json
import os
import tarfile
import zipfile

import cramjam
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from seaway.connectors.protocols import Selection
from seaway.errors import BadInput, TableFault
from seaway.formats import limits
from tests.support.files import Read, block, source_of

PAIR = {"id": "int", "name": "string"}


@pytest.fixture
def read(settings, tmp_path):
    def read(files, file_format, fields=None, **options):
        (tmp_path / "in").mkdir(exist_ok=True)
        for name, contents in files.items():
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return Read(settings, block(tmp_path / "in", file_format, fields, **options))

    return read


@pytest.fixture
def small_splits(monkeypatch):
    monkeypatch.setattr(limits, "SPLIT_BYTES", 4000)
    monkeypatch.setattr(limits, "BATCH_BYTES", 1000)


def made(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def zipped(files):
    def write(stream):
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, contents in files.items():
                archive.writestr(name, contents)

    return made(write)


def tarred(files):
    def write(stream):
        with tarfile.open(fileobj=stream, mode="w") as archive:
            for name, contents in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(contents)
                archive.addfile(entry, io.BytesIO(contents))

    return made(write)


def parquet(columns, **options):
    return made(lambda stream: pq.write_table(pa.table(columns), stream, **options))


def workbook(**sheets):
    def write(stream):
        with xlsxwriter.Workbook(stream, {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for place, row in rows.items():
                    sheet.write_row(place, row)

    return made(write)


def test_a_folder_gives_its_partitions_and_skips_hidden_files(read):
    files = {"day=1/kind=a%2Fb/x.csv": "1,a\n", "day=2/kind=__HIVE_DEFAULT_PARTITION__/x.csv": "2,b\n"}
    files |= {"_SUCCESS": "junk", ".x.crc": "junk", "_temporary/x.csv": "junk", "notes.md": "junk", "empty.csv": ""}
    options = {"file_filter_pattern": r".*\.csv"}
    assert read(files, "csv", PAIR, **options).rows == [(1, "a", "1", "a/b"), (2, "b", "2", None)]
    assert read({}, "csv", PAIR | {"day": "int"}, **options).rows == [(1, "a", 1, "a/b"), (2, "b", 2, None)]
    assert read({}, "csv", PAIR, parse_partition_from_path=False, **options).rows == [(1, "a"), (2, "b")]


def test_files_of_one_table_may_differ_in_dialect_and_columns(read):
    found = read({"a.csv": "id,name\n1,a\n", "b.csv": "Name;ID;more\nb;2;x\n"}, "csv")
    assert found.rows == [(1, "a", None), (2, "b", "x")] and found.noted("a.csv has no column 'more'")


def test_with_a_schema_the_table_is_known_before_the_file_exists(settings, tmp_path):
    source = source_of(block(tmp_path / "later.csv", "csv", PAIR), settings)
    [table] = source.tables()
    assert [column.name for column in table.columns] == list(PAIR)
    (tmp_path / "latter.csv").touch()
    with pytest.raises(BadInput, match=r"later.csv does not exist. Fix: Did you mean latter.csv"):
        source.check([table], None)


def test_a_pipe_is_refused_rather_than_waited_for(settings, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(BadInput, match="neither a file nor a folder"):
        Read(settings, block(tmp_path / "pipe", "csv"))


def test_a_corrected_file_is_read_on_resume_but_a_range_of_one_is_refused(settings, tmp_path, small_splits):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("x,a\n")
    (tmp_path / "in/b.csv").write_text("1,b\n" * 5000)
    source = source_of(block(tmp_path / "in", "csv", PAIR), settings)
    [table] = source.tables()
    storage, (whole, part, *_) = source.snapshot().storage(table), source.snapshot().splits(table, whole=False)
    assert whole.bounds == str(tmp_path / "in/a.csv")
    (tmp_path / "in/a.csv").write_text("7,a\n")
    (tmp_path / "in/b.csv").write_text("10,b\n" * 5000)
    assert source.snapshot().storage(table) != storage
    [batch] = source.read_split(table, whole, "", storage, Selection(("id",))).batches()
    assert batch.to_pylist() == [{"id": 7}]
    with pytest.raises(TableFault, match=r"b.csv has changed"):
        list(source.read_split(table, part, "", storage, Selection(("id",))).batches())


MEMBERS = {"a.csv": b"1,a\n", "../../b.csv": b"2,b\n", "__MACOSX/._a.csv": b"junk"}
PACKED = {
    "gz": ({"compress_codec": "gzip"}, gzip.compress(b"1,a\n") + gzip.compress(b"2,b\n")),
    "bz2": ({"compress_codec": "bz2"}, bz2.compress(b"1,a\n2,b\n")),
    "zst": ({"compress_codec": "zstd"}, bytes(cramjam.zstd.compress(b"1,a\n2,b\n"))),
    "lz4": ({"compress_codec": "lz4"}, bytes(cramjam.lz4.compress(b"1,a\n2,b\n"))),
    "zip": ({"archive_compress_codec": "zip"}, zipped(MEMBERS)),
    "tar": ({"archive_compress_codec": "tar"}, tarred(MEMBERS)),
    "tar.gz": ({"archive_compress_codec": "tar_gz"}, gzip.compress(tarred(MEMBERS))),
}


@pytest.mark.parametrize("extension", PACKED)
def test_packed_files_are_opened_by_extension_or_by_option(read, extension):
    options, contents = PACKED[extension]
    assert read({f"x.csv.{extension}": contents}, "csv", PAIR).rows == [(1, "a"), (2, "b")]
    assert read({"y": contents}, "csv", PAIR, **options).rows == [(1, "a"), (2, "b")] * 2


@pytest.mark.parametrize("extension", PACKED)
def test_a_packed_file_that_was_cut_short_is_refused(read, extension):
    contents = PACKED[extension][1]
    with pytest.raises(TableFault, match="cannot be read as"):
        read({f"x.{extension}": contents[: 1100 if extension == "tar" else -5]}, "csv", PAIR)


@pytest.mark.parametrize("name", ["bomb.gz", "bomb.zip", "bomb.xlsx"])
def test_a_file_that_expands_too_far_is_refused(read, name):
    zeros = b"\n" * (70 << 20)
    contents = gzip.compress(zeros) if name.endswith("gz") else zipped({"xl/workbook.xml": zeros})
    with pytest.raises(TableFault, match="expands to more than 500 times its size"):
        read({name: contents}, "excel" if name.endswith("xlsx") else "csv", PAIR)


@pytest.mark.parametrize(("name", "pack"), [("x.zip", zipped), ("x.tar", tarred)])
def test_an_archive_of_too_many_entries_is_refused(read, monkeypatch, name, pack):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_ENTRIES", 2)
    with pytest.raises(TableFault, match="more than 2 entries"):
        read({name: pack(MEMBERS)}, "csv", PAIR)


def test_a_file_of_another_kind_is_named_as_such(read):
    with pytest.raises(TableFault, match="not text, but a zip archive or an Excel workbook"):
        read({"x.csv": zipped(MEMBERS)}, "csv", PAIR)
    with pytest.raises(BadInput, match="cannot be read as Parquet"):
        read({}, "parquet")


def test_text_is_cut_by_delimiters_or_given_line_by_line(read):
    fields = {"id": "int", "tags": "array<string>", "attrs": "map<string,int>", "name": "string"}
    contents = 'title\r\n1||a\x02b||k\x031\x02l\x032||"q\r\n\r\n2||||||\r\n'
    found = read({"x": contents}, "text", fields, delimiter="||", skip_header_row_number=1)
    assert found.rows == [(1, ["a", "b"], [("k", 1), ("l", 2)], '"q'), (2, None, None, None)]
    assert read({"x": "a,b\n\nc"}, "text").rows == [("a,b",), ("",), ("c",)]
    with pytest.raises(TableFault, match=r"line 2: the record '2' has 1 field\(s\), not 2"):
        read({"x": "1\x01a\n2\n"}, "text", PAIR)


OBJECTS = [{"id": n, "name": f'}}] "{n}\\'} for n in range(500)]


@pytest.mark.parametrize(
    "contents",
    [
        "\r\n\r\n".join(map(json.dumps, OBJECTS)).encode("utf-8-sig"),
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2).encode("utf-16"),
        "\n".join(json.dumps(found, indent=1) for found in OBJECTS),
    ],
    ids=["lines", "array", "pretty array", "pretty objects"],
)
def test_json_is_read_as_lines_or_as_an_array(read, small_splits, contents):
    for fields in (None, PAIR):
        assert read({"x": contents}, "json", fields).rows == [tuple(found.values()) for found in OBJECTS]


def test_json_types_are_inferred(read):
    lines = '{"n": 1, "code": "007", "mixed": 1, "day": "2030-01-02", "o": {"a": [1.5]}}\n'
    found = read({"x": lines + '{"n": 18446744073709551616, "mixed": {"x":1}, "late": true}'}, "json")
    assert found.rows == [
        (1, "007", "1", datetime.date(2030, 1, 2), {"a": [1.5]}, None),
        (2**64, None, '{"x":1}', None, None, True),
    ]


@pytest.mark.parametrize("record", [b'{"id": 2', b'{"id": "x"}', b"null", b'{"name": "\xff"}'])
def test_a_bad_json_record_is_named_or_set_aside(read, tmp_path, record):
    files = {"x": b'{"id": 1}\n\n' + record + b'\n{"id": 3}\n'}
    with pytest.raises(TableFault, match="x, line 3: "):
        read(files, "json", PAIR)
    assert read(files, "json", PAIR, bad_records_path=str(tmp_path / "bad")).rows == [(1, None), (3, None)]


@pytest.mark.parametrize("contents", ['[{"id": 1},\n{"id": 2}', '[{"id": 1},\n{"id": ', '[{"id": 1},\n5, {"id": 2}]'])
def test_a_broken_json_array_is_refused(read, contents):
    with pytest.raises(TableFault, match=r"ends before its array does|line 2: .* is no whole JSON object"):
        read({"x": contents}, "json", PAIR)


def test_a_json_field_that_the_samples_lacked_does_not_vanish(read):
    lines = [json.dumps({"id": n, "o": {"pad": "x" * 200}}) for n in range(40_000)]
    lines[6000] = '{"id": 1, "o": {"rare": 1}}'
    with pytest.raises(TableFault, match="line 6001: the field 'rare' is not among the columns"):
        read({"x": "\n".join(lines)}, "json")


@pytest.mark.parametrize("file_format", ["parquet", "orc"])
def test_columnar_files_are_cut_by_row_groups_and_stripes(read, small_splits, file_format):
    table = pa.table({"id": range(20_000), "name": [f"n{n}" for n in range(20_000)]})
    orc = io.BytesIO()
    pyarrow.orc.write_table(table, orc, stripe_size=8192)
    found = read({"x": orc.getvalue() if file_format == "orc" else parquet(table, row_group_size=900)}, file_format)
    assert found.rows == [(n, f"n{n}") for n in range(20_000)] and len(found.splits) > 3


def test_parquet_is_converted_to_a_schema_exactly_or_not_at_all(read):
    files = {"x": parquet({"ID": [1, 2**40], "p": ["1.50", None], "at": pa.array([1000, 1001], pa.timestamp("ns"))})}
    found = read(files, "parquet", {"id": "string", "p": "decimal(5,2)"})
    assert found.rows == [("1", decimal.Decimal("1.5")), (str(2**40), None)]
    with pytest.raises(TableFault, match=f"row 2: the column 'id' holds '{2**40}'"):
        read({}, "parquet", {"id": "int"})
    with pytest.raises(TableFault, match=r"row 2: the column 'at' .*such as string"):
        read({}, "parquet")
    with pytest.raises(TableFault, match="has no column 'name'"):
        read({}, "parquet", PAIR)
    with pytest.raises(TableFault, match="cannot be read as timestamp"):
        read({}, "parquet", {"id": "timestamp"})


def test_a_sheet_is_read_below_its_title_with_the_types_of_its_cells(read):
    day, moment = datetime.date(2030, 1, 2), datetime.datetime(2030, 1, 2, 3, 4, 5)
    rows = {"B2": ["Stock"], "B4": ["id", "code", "price", "day", "at", "ok"]}
    rows |= {"B5": [1, "12", 1.234, day, moment, True], "B7": [2, "13", 5, None, day, False]}
    files = {"x.xlsx": workbook(stock=rows, other={"A1": ["n"], "A3": ["x"]})}
    found = read(files, "excel")
    assert found.rows == [(1, "12", 1.234, day, moment, True), (2, "13", 5, None, datetime.datetime(2030, 1, 2), False)]
    assert found.noted("only 'stock' is read")
    assert read({}, "excel", {"day": "date", "id": "int"}, date_format="dd/MM/yyyy").rows == [(day, 1), (None, 2)]
    with pytest.raises(TableFault, match="row 3: the column 'n' holds 'x'"):
        read({}, "excel", {"n": "int"}, sheet_name="other", skip_header_row_number=1)
    with pytest.raises(BadInput, match="Did you mean other"):
        read({}, "excel", sheet_name="Othre")


def test_a_sheet_holds_nested_values_as_seatunnel_writes_them(read):
    files = {"x.xlsx": workbook(s={"A1": ["m", "r"], "A2": ['{"a":"b"}', '{"k":"v"};[1,2];x']})}
    fields = {"m": "map<string,string>", "r": {"m": "map<string,string>", "a": "array<int>", "s": "string"}}
    found = read(files, "excel", fields, field_delimiter=";", skip_header_row_number=1)
    assert found.rows == [([("a", "b")], {"m": [("k", "v")], "a": [1, 2], "s": "x"})]


def test_a_sheet_with_one_far_cell_is_refused(read):
    with pytest.raises(BadInput, match="spans more than 20,000,000 cells"):
        read({"x.xlsx": workbook(s={"A1": ["a"], "XFD1048576": ["b"]})}, "excel")


def test_xml_fields_are_attributes_or_elements(read):
    xml = '<?xml version="1.0" encoding="GBK"?><a><b>\n<r id="1"><name>你 &amp;</name></r>\n<r id="2"/></b></a>'
    for fields in (None, PAIR):
        assert read({"x": xml.encode("gbk")}, "xml", fields, xml_row_tag="r").rows == [(1, "你 &"), (2, None)]
    assert read({}, "xml", PAIR, xml_row_tag="row").noted("has no <row>")
    with pytest.raises(TableFault, match="line 2: the column 'id' holds 'x'"):
        read({"x": "<a>\n<r><id>x</id></r></a>"}, "xml", PAIR)
    with pytest.raises(TableFault, match="line 1: the field 'name' is repeated"):
        read({"x": "<a><r><name>x</name><name>y</name></r></a>"}, "xml", PAIR)
    with pytest.raises(TableFault, match=r"line 2, column \d+: the XML is malformed"):
        read({"x": "<a>\n<r></a>"}, "xml", PAIR)


@pytest.mark.parametrize("doctype", ['[<!ENTITY e "eeee">]', '[<!ENTITY e SYSTEM "other.txt">]', 'SYSTEM "other.dtd"'])
def test_xml_entities_are_never_expanded(read, doctype):
    with pytest.raises(TableFault, match="never expanded"):
        read({"x": f"<!DOCTYPE a {doctype}><a><r><name>&e;</name></r></a>"}, "xml", PAIR)


def test_binary_files_come_in_numbered_parts(read):
    found = read({"a/x.gz": b"12345", "empty": b""}, "binary", binary_chunk_size=3)
    assert found.rows == [(b"123", "a/x.gz", 0), (b"45", "a/x.gz", 1), (b"", "empty", 0)]


@pytest.mark.parametrize(
    ("values", "wanted", "fitting"),
    [
        ([decimal.Decimal(2), decimal.Decimal("9" * 30)], "decimal(38,18)", decimal.Decimal(2)),
        ([1.25, 1.239], "decimal(5,2)", decimal.Decimal("1.25")),
        ([0.5, 1e300], "float", 0.5),
    ],
)
def test_a_number_that_the_schemas_type_would_change_is_a_bad_record(settings, tmp_path, values, wanted, fitting):
    pq.write_table(pa.table({"n": values}), tmp_path / "n.parquet")
    source = block(tmp_path / "n.parquet", "parquet", {"n": wanted}, bad_records_path=str(tmp_path / "bad"))
    read = Read(settings, source)
    assert (read.rows, read.noted("set aside")) == ([(fitting,)], True)
