"""Files as sources and sinks, on the whole cluster."""

import csv
import datetime
import gzip
import json
import zipfile

import pyarrow.parquet as pq

from seaway.model.public import JobState
from tests.support.files import EVERY_ORC_TYPE, Read, block, tuples, visible
from tests.support.tables import BINS

FORMATS = ("text", "csv", "json", "parquet", "orc", "excel", "xml")


def finish(lab, sources, sinks):
    lab.client.submit({"source": sources, "sink": sinks}, lab.name)
    return lab.settle()


def test_every_format_is_written_and_read_back(lab, tmp_path):
    pq.write_table(EVERY_ORC_TYPE, tmp_path / "given.parquet")
    given = block(tmp_path / "given.parquet", "parquet", plugin_output="given")
    finish(lab, [given], [block(tmp_path / name, name, plugin_input="given") for name in FORMATS])

    fields = Read(lab.settings, given).types
    tables = [block(tmp_path / name, name, fields, table_name=name) for name in FORMATS]
    sources = [{"plugin_name": "LocalFile", "tables_configs": tables, "plugin_output": "rows"}]
    sinks = [block(tmp_path / "back/${table_name}", "parquet", plugin_input="rows")]
    sources += [block(tmp_path / "orc", "binary", plugin_output="bytes")]
    finish(lab, sources, [*sinks, block(tmp_path / "copy", "binary", plugin_input="bytes")])
    for name in FORMATS:
        assert tuples(pq.read_table(tmp_path / "back" / name)) == tuples(EVERY_ORC_TYPE)
    [name] = visible(tmp_path / "orc")
    assert (tmp_path / "copy" / name).read_bytes() == (tmp_path / "orc" / name).read_bytes()


def test_a_large_csv_file_is_read_in_ranges_into_partitions(lab, tmp_path):
    note = 'line\n1,x,"like a record"\n' * 20
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "kind", "note"), *((n, f"k{n % 2}", note) for n in range(90_000))])
    finish(lab, [block(tmp_path / "in.csv", "csv")], [block(tmp_path / "out", "parquet", partition_by=["kind"])])
    assert len(visible(tmp_path / "out")) == 4
    assert tuples(pq.read_table(tmp_path / "out").sort_by("id")) == [(n, note, f"k{n % 2}") for n in range(90_000)]


def test_a_bad_record_fails_the_job_by_file_and_line_or_is_set_aside(lab, tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("a.csv", "1,a\nx,b\n3,c\n")
    source, sink = block(tmp_path / "in.zip", "csv", {"id": "int", "name": "string"}), block(tmp_path / "out", "csv")
    status = lab.run(source, sink)
    assert status.state is JobState.FAILED and visible(tmp_path / "out") == []
    assert "in.zip!a.csv, line 2: the column 'id' holds 'x'" in status.model_dump_json()

    lab.name += "-aside"
    finish(lab, [source | {"bad_records_path": str(tmp_path / "bad")}], [sink])
    assert [file.read_text() for file in (tmp_path / "out").glob("*.csv")] == ["1,a\n3,c\n"]
    assert [json.loads(file.read_text())["record"] for file in (tmp_path / "bad").iterdir()] == ["x,b"]


def test_an_archive_that_expands_too_far_is_refused_as_bad_input(lab, tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", b"0\n" * (35 << 20))
    assert "500 times its size" in lab.cli("sync", tmp_path / "bomb.zip", tmp_path / "lake", code=2)


def test_sync_loads_a_spreadsheet_s_csv_and_exports_cells_as_text(lab, tmp_path):
    saved = "Preise;;;\r\n\r\nId;PLZ;Preis;Tag\r\n1;01234;1.234,5;31.01.2030\r\n;;;\r\n2;=Köln;0,25;01.02.2030\r\n"
    (tmp_path / "prices.csv").write_bytes(saved.encode("cp1252"))
    assert "windows-1252" in lab.cli("sync", "prices.csv", lab.target.url, cwd=tmp_path)
    assert lab.target.rows("SELECT * FROM prices ORDER BY 1") == [
        (1, "01234", 1234.5, datetime.date(2030, 1, 31)),
        (2, "=Köln", 0.25, datetime.date(2030, 2, 1)),
    ]
    lab.cli("sync", lab.target.url, "out.csv.gz", cwd=tmp_path)
    exported = gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode()
    assert exported == "Id,PLZ,Preis,Tag\n1,01234,1234.5,2030-01-31\n2,'=Köln,0.25,2030-02-01\n"


def test_a_lake_grows_by_a_cursor_and_loads_back_under_its_names(lab, tmp_path):
    lab.source.run("CREATE SCHEMA s; CREATE TABLE s.t (id int PRIMARY KEY, tag text); INSERT INTO s.t VALUES (1, 'a')")
    lab.cli("sync", lab.source.url, tmp_path, "--cursor", "id")
    lab.source.run("INSERT INTO s.t VALUES (2, NULL)")
    lab.cli("sync", lab.source.url, tmp_path, "--cursor", "id")
    assert len(visible(tmp_path)) == 2
    lab.cli("sync", tmp_path, lab.target.url)
    assert lab.target.rows("SELECT * FROM s.t ORDER BY 1") == [(1, "a"), (2, None)]


def test_a_stream_has_its_change_columns_in_any_format(lab, tmp_path):
    lab.source.run(BINS)
    lab.start(target=tmp_path, sink={"file_format_type": "json"})
    lab.source.run("UPDATE bins SET id = 4 WHERE id = 1; DELETE FROM bins WHERE id = 2")
    lab.settle()
    rows = [json.loads(line) for name in visible(tmp_path) for line in (tmp_path / name).read_text().splitlines()]
    assert [(row["_operation"], row["id"], row["_before"]) for row in rows] == [
        ("snapshot", 1, None),
        ("snapshot", 2, None),
        ("update", 4, {"id": 1}),
        ("delete", 2, {"id": 2}),
    ]
