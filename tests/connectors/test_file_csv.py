"""CSV as people save it."""

import csv
import datetime
import decimal
import json

import pytest

from seaway.errors import BadInput, TableFault
from seaway.formats import limits
from tests.support.files import Read, block

FIELDS = {"id": "int", "name": "string", "price": "double", "day": "date"}
PLAIN = "id,name,price,day\n1,Zoë,1.5,2030-01-31\n2,Bo,1234.25,2030-02-01\n"
ROWS = [(1, "Zoë", 1.5, datetime.date(2030, 1, 31)), (2, "Bo", 1234.25, datetime.date(2030, 2, 1))]
GERMAN = "id;name;price;day\n1;Zoë;1,5;31.01.2030\n2;Bo;1.234,25;01.02.2030\n"


def dated(first, second):
    return PLAIN.replace("2030-01-31", first).replace("2030-02-01", second)


SAVED = {
    "plain": PLAIN,
    "mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 without a mark": PLAIN.encode("utf-16-be"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "tabs": PLAIN.replace(",", "\t"),
    "german": GERMAN,
    "sep line": "sep=|\r\n" + PLAIN.replace(",", "|"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in PLAIN.splitlines()),
    "titles": "Prices\nAs of today, roughly\n\n" + PLAIN,
    "padded title": "Prices,,,\n,,,\n" + PLAIN,
    "blank lines": "\n" + PLAIN.replace("\n", "\n\n") + "  \n\x1a",
    "delimiter at each end": PLAIN.replace("\n", ",\n"),
    "spaces": PLAIN.replace(",1", ", 1").replace(",2030", " ,2030").replace(",price", ", price"),
    "thousands": PLAIN.replace("1234.25", '"1,234.25"'),
    "day first": dated("31/01/2030", "1/2/2030"),
    "month first": dated("1/31/2030", "02/01/2030"),
    "month names": dated("31-Jan-2030", '"February 1, 2030"'),
}


@pytest.fixture
def read(settings, tmp_path):
    def read(contents, fields=None, columns=None, **options):
        (tmp_path / "in.csv").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return Read(settings, block(tmp_path / "in.csv", "csv", fields, **options), columns)

    return read


@pytest.mark.parametrize("fields", [None, FIELDS], ids=["inferred", "schema"])
@pytest.mark.parametrize("way", SAVED)
def test_the_same_table_is_read_however_it_was_saved(read, way, fields):
    found = read(SAVED[way], fields)
    assert (list(found.types), found.rows) == (list(FIELDS), ROWS)


def test_windows_1252_is_guessed_aloud_and_only_without_a_schema(read):
    found = read(PLAIN.encode("cp1252"))
    assert found.rows == ROWS and found.noted("windows-1252")
    with pytest.raises(TableFault, match=r"in.csv, line 2: .*Zo\\\\xeb.*Set `encoding`"):
        read(PLAIN.encode("cp1252"), FIELDS)
    assert read(PLAIN.encode("cp1252"), FIELDS, encoding="windows-1252").rows == ROWS
    with pytest.raises(TableFault, match=r"line 2: .*Set `encoding`"):
        read("id,name\n1,你好世界\n".encode("gbk"))
    assert read("id,name\n1,你好世界\n".encode("gbk"), encoding="GBK").rows == [(1, "你好世界")]


def test_a_header_is_matched_by_name_whatever_its_order_and_case(read):
    contents = "Extra,Full Name,ID\nx,Bo,2\n"
    assert read(contents, {"id": "int", "full_name": "string"}, csv_use_header_line=True).rows == [(2, "Bo")]
    with pytest.raises(TableFault, match=r"no column 'full_nam'. Fix: Did you mean Full Name"):
        read(contents, {"id": "int", "full_nam": "string"}, csv_use_header_line=True)


def test_a_schema_without_a_header_goes_by_position(read):
    fields = {"a": "string", "b": "string"}
    assert read("x,y\n1,2\n", fields).rows == [("x", "y"), ("1", "2")]
    assert read("a,b\n1,2\n", fields, csv_use_header_line=False).rows == [("a", "b"), ("1", "2")]
    found = read("b,a\n1,2\n", fields, skip_header_row_number=1)
    assert found.rows == [("1", "2")] and found.noted("another order")


def test_a_file_without_a_header_keeps_its_first_row(read):
    found = read("1,a\n2,b\n")
    assert (list(found.types), found.rows) == (["column_1", "column_2"], [(1, "a"), (2, "b")])
    assert found.noted("csv_use_header_line")


def test_a_short_header_is_not_lost_as_a_title(read):
    with pytest.raises(TableFault, match=r"line 2: the record '1,5' has 2 field"):
        read("amount\n1,5\n2,5\n")
    assert read("name,\nBo,X\nAl,Y\n", skip_header_row_number=0).rows == [("Bo", "X"), ("Al", "Y")]


def test_years_can_be_a_header(read):
    found = read("country,2029,2030\nPeru,1,2\n")
    assert (list(found.types), found.rows) == (["country", "2029", "2030"], [("Peru", 1, 2)])


def test_a_thousand_with_a_point_is_not_read_as_one(read):
    with pytest.raises(TableFault, match="decimal_comma"):
        read("1.000\n", {"n": "int"})
    assert read("1.000\n", {"n": "int"}, decimal_comma=True).rows == [(1000,)]


def test_unnamed_and_repeated_columns_get_names(read):
    found = read(",a,a\n0,x,y\n1,z,w\n")
    assert (list(found.types), found.rows) == (["column_1", "a", "a_3"], [(0, "x", "y"), (1, "z", "w")])


@pytest.mark.parametrize(
    ("values", "note"),
    [
        (["007", "12"], None),
        (["+4930123", "+4940123"], None),
        (["4111111111111111", "1"], None),
        (["1E5", "12E3"], None),
        (["01/02/2030", "03/04/2030"], "day or the month first"),
        (["13/01/2030", "01/13/2030"], "day or the month first"),
        (["31/01/30", "01/02/30"], "two digits"),
        (["1,234", "5,678"], "decimal_comma"),
        (["1", "2", "Total"], "among its numbers or dates is 'Total'"),
        (["2030-02-30", "2030-01-01"], None),
        (["2030-01-01 00:00:00.123456789"], None),
    ],
)
def test_what_inference_could_misread_stays_text(read, values, note):
    found = read("id;v\n" + "".join(f"1;{value}\n" for value in values))
    assert found.rows == [(1, value) for value in values]
    assert found.noted(note) if note else not found.notes


def test_types_are_inferred_without_losing_a_digit(read):
    found = read(
        "ok,d,long,at,zoned,clock,us\n"
        "TRUE,0.30000000000000004,12345678901234567.89,2030-01-02T03:04:05.5,2030-01-02 03:04:05+01,03:04:05,"
        "1/31/2030 12:05 AM\n"
    )
    at = datetime.datetime(2030, 1, 2, 3, 4, 5)
    assert found.rows == [
        (
            *(True, 0.1 + 0.2, decimal.Decimal("12345678901234567.89"), at.replace(microsecond=500_000)),
            *(at.replace(hour=2, tzinfo=datetime.UTC), at.time(), datetime.datetime(2030, 1, 31, 0, 5)),
        )
    ]


def test_a_point_beside_decimal_commas_is_not_guessed(read):
    assert read("a;b\n1,5;1.234\n").rows == [(1.5, "1.234")]
    assert read("a;b\n1,5;1.234\n", decimal_comma=True).rows == [(1.5, 1234)]


def test_an_ambiguous_value_under_a_schema_is_refused_until_an_option_settles_it(read):
    with pytest.raises(TableFault, match=r"line 1: .*'01/02/2030'.*day or the month first; set date_format"):
        read("01/02/2030\n", {"day": "date"})
    assert read("01/02/2030\n", {"day": "date"}, date_format="dd/MM/yyyy").rows == [(ROWS[1][3],)]


def test_empty_rows_are_skipped_unless_a_schema_allows_them(read):
    contents, fields = "a,b\n1,x\n,\n,y\n", {"a": "int", "b": "string"}
    assert (found := read(contents)).rows == [(1, "x"), (None, "y")] and found.noted("1 empty row(s) are skipped")
    assert read(contents, columns=["a"]).rows == [(1,), (None,)]
    assert (found := read(contents, fields)).rows == [(1, "x"), (None, None), (None, "y")] and found.noted("as nulls")
    assert read(contents, fields, skip_empty_rows=True).rows == [(1, "x"), (None, "y")]


BAD = {
    b"3,c,d": r"line 5: the record '3,c,d' has 3 field\(s\), not 2",
    b"3": r"line 5: the record '3' has 1 field",
    b"x3,c": "line 5: the column 'id' holds 'x3', which does not fit int",
    b"3000000000,c": "line 5: the column 'id' holds '3000000000'",
    b"3,\xff": "line 5: .* has bytes that its encoding lacks",
    b'3,"c" d': "line 5: .* a quote is not closed",
}
BEFORE, AFTER, PAIR = b'1,"a\nb"\n\n2,5" nail\n', b"\n4,z\n", {"id": "int", "name": "string"}


@pytest.mark.parametrize("record", [*BAD, b'3,"never closed'])
def test_a_bad_record_names_its_file_and_line(read, record):
    with pytest.raises(TableFault, match=f"in.csv, {BAD.get(record, 'line 5: .* a quote is not closed')}"):
        read(BEFORE + record + AFTER, PAIR)


def test_bad_records_are_set_aside_once_however_often_they_are_read(read, tmp_path):
    for _ in range(2):
        found = read(BEFORE + b"\n".join(BAD) + AFTER, PAIR, bad_records_path=str(tmp_path / "bad"))
        assert found.rows == [(1, "a\nb"), (2, '5" nail'), (4, "z")] and found.noted("6 bad record(s)")
    [file] = (tmp_path / "bad").iterdir()
    entries = [json.loads(line) for line in file.read_text().splitlines()]
    assert [(entry["file"], entry["line"], entry["record"]) for entry in entries] == [
        (str(tmp_path / "in.csv"), line, record.decode(errors="backslashreplace")) for line, record in enumerate(BAD, 5)
    ]
    read(BEFORE, PAIR, bad_records_path=str(tmp_path / "bad"))
    assert not file.exists()


def test_a_column_that_is_not_read_is_not_converted(read):
    assert read("x,a\n", PAIR, read_columns=["name"]).rows == read("x,a\n", PAIR, columns=["name"]).rows == [("a",)]
    with pytest.raises(BadInput, match="Did you mean name"):
        read("x,a\n", PAIR, read_columns=["nmae"])


def test_ranges_hold_each_record_once_and_know_their_lines(read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SPLIT_BYTES", 3000)
    monkeypatch.setattr(limits, "BATCH_BYTES", 700)
    rows = [(n, f'"\n{n},looks like a record\r\n,"' * (n % 4) + "é") for n in range(2000)]
    with (tmp_path / "made.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([("id", "name"), *rows])
    contents = (tmp_path / "made.csv").read_bytes()
    found = read(contents)
    assert found.rows == rows and len(found.splits) > 20
    last_line = contents.count(b"\n") + 1
    with pytest.raises(TableFault, match=f"line {last_line}: the column 'id' holds 'x'"):
        read(contents + b"x,y\r\n", PAIR)


@pytest.mark.parametrize("late", ["007", "x", "1.5"])
def test_a_value_unlike_the_samples_is_a_bad_record(read, late):
    lines = ["id,pad", *(f"{n},{'x' * 100}" for n in range(100_000))]
    lines[15_000] = f"{late},x"
    with pytest.raises(TableFault, match=f"line 15001: the column 'id' holds '{late}'.*give a schema"):
        read("\n".join(lines), columns=["id"])


def test_samples_reach_the_end_of_a_large_file(read):
    lines = ["id,pad", *(f"{n},{'x' * 100}" for n in range(60_000)), "last,x"]
    assert read("\n".join(lines), columns=["id"]).rows[-2:] == [("59999",), ("last",)]


def test_a_record_beyond_the_limit_is_refused(read):
    assert read(f'1,"{"x" * (5 << 20)}"\n', PAIR).rows == [(1, "x" * (5 << 20))]
    with pytest.raises(TableFault, match="line 201: the record is larger than 32 MiB"):
        read("1,a\n" * 200 + '2,"' + "x\n" * (17 << 20), PAIR)
