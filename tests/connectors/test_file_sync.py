"""`seaway sync` with a file or a folder at either end."""

import pytest

from seaway.errors import BadInput
from seaway.jobs.from_urls import sync_job
from tests.support.files import Read, block, visible
from tests.support.in_process import run_job

DATABASE = "postgresql://app@127.0.0.1/shop"


@pytest.fixture
def sync(settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.b.csv").write_text("id;name\n1;=x\n2;\n")
    (tmp_path / "in/c.jsonl").write_text('{"n": 1.5}\n')
    (tmp_path / "in/README.md").write_text("Not data.")

    def sync(*arguments):
        job = sync_job(*arguments)
        return run_job(job, settings, job["env"]["job.name"])

    return sync


def names(path, *patterns):
    blocks = sync_job(str(path), DATABASE, patterns)["source"][0]["tables_configs"]
    return [(found["schema_name"], found["table_name"]) for found in blocks]


@pytest.mark.parametrize("name", ["x.csv", "x.tsv", "x.csv.gz", "x.json", "x.parquet", "x.orc", "x.xlsx", "x.xml"])
def test_a_file_goes_to_any_format_and_back_and_a_second_run_replaces_it(sync, tmp_path, name):
    for _ in range(2):
        sync("in/a.b.csv", name)
    sync(name, "back.csv")
    assert (tmp_path / "back.csv").read_text() == "id,name\n1,'=x\n2,\n"
    assert not list(tmp_path.rglob("_seaway"))


def test_a_file_that_the_same_sync_did_not_leave_is_never_overwritten(sync, tmp_path):
    sync("in/a.b.csv", "x.csv")
    with pytest.raises(BadInput, match="already exists"):
        sync("in/c.jsonl", "x.csv")
    (tmp_path / "x.csv").write_text("edited")
    with pytest.raises(BadInput, match="already exists"):
        sync("in/a.b.csv", "x.csv")
    with pytest.raises(BadInput, match="but it reads"):
        sync("x.csv", "x.csv")
    with pytest.raises(BadInput, match="but it reads"):
        sync("in", "in/lake")
    assert (tmp_path / "x.csv").read_text() == "edited"


def test_a_folder_becomes_a_lake_that_loads_back_under_the_same_names(sync, settings, tmp_path):
    (tmp_path / "in/sales/orders/day=1").mkdir(parents=True)
    (tmp_path / "in/sales/orders/day=1/x.csv").write_text("id\n5\n")
    (tmp_path / "in/sales/orders/notes.md").write_text("Not data.")
    sync("in", "lake", ["c"])
    sync("in", "lake")
    assert names(tmp_path / "lake") == names(tmp_path / "in") == [("", "a.b"), ("", "c"), ("sales", "orders")]
    assert names(tmp_path / "lake", "sales.*") == [("sales", "orders")]
    assert names(tmp_path / "lake/sales/orders") == [("", "orders")]
    assert Read(settings, block(tmp_path / "lake/sales/orders", "parquet")).rows == [(5, "1")]
    assert len(visible(tmp_path / "lake")) == 3
    (tmp_path / "lake/c/mine.parquet").write_text("Someone else's.")
    with pytest.raises(BadInput, match="already holds other files"):
        sync("in", "lake")


def test_several_tables_go_to_a_workbook_but_to_no_other_single_file(sync, settings, tmp_path):
    with pytest.raises(BadInput, match=r"x.csv can hold one table, not 2"):
        sync("in", "x.csv")
    for _ in range(2):
        sync("in", "x.xlsx")
    assert names(tmp_path / "x.xlsx") == [("", "a.b"), ("", "c")]
    assert Read(settings, block(tmp_path / "x.xlsx", "excel", sheet_name="a.b")).rows == [(1, "=x"), (2, None)]
    assert Read(settings, block(tmp_path / "x.xlsx", "excel", sheet_name="c")).rows == [(1.5,)]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (("in/c.json", DATABASE), "does not exist. Fix: Did you mean c.jsonl"),
        (("in/README.md", DATABASE), "not a file of a known format"),
        (("in", DATABASE, ["d"]), "matches no table"),
        (("in", DATABASE, [], True), "only be copied whole"),
        ((DATABASE, "x.csv", [], True), "Give a folder"),
        ((DATABASE, "x.zip"), "does not write files like"),
        ((DATABASE, "lake", [], True, "id"), "one of them"),
        (("app:hunter2@db/shop", "lake"), "neither a URL nor a path"),
    ],
)
def test_a_sync_that_cannot_work_is_refused(sync, arguments, says):
    with pytest.raises(BadInput, match=says) as raised:
        sync_job(*arguments)
    assert "hunter2" not in str(raised.value)


def test_a_cursor_makes_the_sink_append_and_other_jdbc_urls_pass():
    job = sync_job("jdbc:h2:/data/db;PASSWORD=hunter2", "jdbc:sqlite:/data/x.db", ["t"], cursor="at")
    [source], [sink] = job["source"], job["sink"]
    assert (source["url"], source["cursor_column"]) == ("jdbc:h2:/data/db;PASSWORD=hunter2", "at")
    assert sink == {"plugin_name": "Jdbc", "url": "jdbc:sqlite:/data/x.db", "data_save_mode": "APPEND_DATA"}
    assert job["env"] == sync_job("jdbc:h2:/data/db;PASSWORD=new", sink["url"], ["t"], cursor="at")["env"]
