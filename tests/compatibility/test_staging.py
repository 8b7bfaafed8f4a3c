"""Staged sinks, stopped between a checkpoint and its publication. Each sample has an earlier one that is published."""

import pyarrow.dataset
import pyarrow.parquet
from python_calamine import CalamineWorkbook

from seaway.bus import codec
from seaway.model.progress import Manifest, Phase, PipelineState
from tests.compatibility.pipelines import CHANGED_ROWS, COPYING, FIRST_ROWS, Run, cursor
from tests.compatibility.stored import PLACE, each, kind_of, new_hive_table, pack, unpack, writes
from tests.connectors.jdbc.databases import Sqlite
from tests.support import lake
from tests.support.files import tuples
from tests.support.iceberg import hadoop_lake

FOLDER, MANIFEST = PLACE / "items", PLACE / "manifest.avro"
FILES = {"plugin_name": "LocalFile", "path": str(FOLDER), "file_format_type": "parquet"}
WORKBOOK = FILES | {"file_format_type": "excel", "file_name": "both.xlsx"}
LIVE, DONE = COPYING.but(phase=Phase.LIVE), COPYING.but(phase=Phase.DONE)
NEW_ROW = (3, "three")


def parquet_rows():
    return sorted(tuples(pyarrow.dataset.dataset(FOLDER).to_table()))


def sink_for(sample, request):
    """Its block, and a function that reads its rows."""
    match kind_of(sample):
        case "files":
            return FILES, parquet_rows
        case "files-replaced":
            return FILES | {"data_save_mode": "DROP_DATA"}, parquet_rows
        case "named-file":
            return FILES | {"file_name": "items.parquet"}, parquet_rows
        case "change-files":
            return FILES | {"path": str(PLACE / "public" / "items")}, lambda: lake.replay(PLACE, "items")
        case "iceberg":
            return (tables := hadoop_lake(PLACE / "warehouse")).block(), tables.rows
        case "hive":
            return new_hive_table(request, "staged"), parquet_rows
        case "sqlite":
            request.getfixturevalue("engine")
            database = Sqlite(PLACE / "target.db")
            return database.block(generate_sink_sql=True), lambda: database.rows("SELECT * FROM items ORDER BY id")


def copied(run, rows, state, name="items"):
    """The splits' files, and those to publish."""
    run.prepare(name)
    staged = run.load(rows, name)
    return staged, run.sink.finish_load(run.writer, run.tables[name], state, staged)


def stop(run, checkpoint, files, draft):
    ids = {"job_id": "job", "pipeline": run.writer.pipeline, "epoch": run.writer.epoch, "serial": 1}
    MANIFEST.write_bytes(codec.encode(Manifest(checkpoint=checkpoint, state=PipelineState(), files=files, **ids)))
    pack(draft, leave_out=[f"home/jdbc/{path.name}" for path in PLACE.glob("home/jdbc/*") if path.name != "staged"])


def publish(run):
    manifest = codec.decode(MANIFEST.read_bytes(), Manifest)
    run.sink.commit(run.writer, manifest.checkpoint, manifest.files)


@writes(*(f"copies/{kind}.tar.xz" for kind in ("files", "files-replaced", "named-file", "iceberg", "hive", "sqlite")))
def write_copy(draft, request, settings):
    block, _ = sink_for(draft, request)
    first = Run(block, settings, "copy")
    first.sink.commit(first.writer, 1, copied(first, FIRST_ROWS, DONE.but(horizon="first"))[1])
    first.sink.release(first.writer)
    second = Run(block, settings, "copy", number=2)
    staged, files = copied(second, [NEW_ROW], DONE.but(horizon="second"))
    second.sink.abort(second.writer, [*staged, *files])
    stop(second, 1, files, draft)


@each("copies/*")
def test_a_stored_copy_is_published_and_the_next_run_finds_its_cursor(sample, request, settings):
    unpack(sample)
    block, rows = sink_for(sample, request)
    run, is_replaced = Run(block, settings, "copy", number=2, epoch=6), "data_save_mode" in block
    assert rows() == FIRST_ROWS
    publish(run)
    assert rows() == ([NEW_ROW] if is_replaced else [*FIRST_ROWS, NEW_ROW])
    run.sink.release(run.writer)
    following = Run(block, settings, "copy", number=3)
    following.check()
    assert following.prepare().cursor == (None if is_replaced else "second")


@writes(*(f"streams/{kind}.tar.xz" for kind in ("change-files", "iceberg", "sqlite")))
def write_stream(draft, request, settings):
    run = Run(sink_for(draft, request)[0], settings, "stream")
    run.sink.commit(run.writer, 1, copied(run, FIRST_ROWS, LIVE)[1])
    stop(run, 2, run.change(LIVE, cursor(7)), draft)


@each("streams/*")
def test_a_stored_stream_finds_its_receipt_and_publishes_its_changes_once(sample, request, settings):
    unpack(sample)
    block, rows = sink_for(sample, request)
    run = Run(block, settings, "stream", epoch=6)
    assert rows() == FIRST_ROWS
    undone = [] if kind_of(sample) == "change-files" else list(run.tables.values())  # Any file of one would count.
    assert [run.sink.has_published_after(run.writer, number, undone) for number in (0, 1)] == [True, False]
    publish(run)
    publish(run)
    assert rows() == CHANGED_ROWS


@each("streams/change-files*")
def test_a_stream_writes_the_columns_and_the_format_that_its_stored_files_have(sample, request, settings):
    unpack(sample)
    (old,) = map(pyarrow.parquet.read_schema, PLACE.rglob("*.parquet"))
    (file,) = Run(sink_for(sample, request)[0], settings, "stream").change(LIVE, cursor(8))
    new = pyarrow.parquet.read_schema(file.staged)
    assert (list(new)[: len(old)], new.metadata[b"seaway.format"]) == (list(old), b"1")


@writes("workbook.tar.xz")
def write_first_sheet(draft, settings):
    run = Run(WORKBOOK, settings, "copy", names=["first", "second"])
    run.sink.commit(run.writer, 1, copied(run, FIRST_ROWS, DONE, "first")[1])
    pack(draft)


@each("workbook*")
def test_a_stored_sheet_joins_the_next_in_their_workbook(sample, settings):
    unpack(sample)
    run = Run(WORKBOOK, settings, "copy", epoch=6, names=["first", "second"])
    run.sink.commit(run.writer, 2, copied(run, [NEW_ROW], DONE, "second")[1])
    workbook = CalamineWorkbook.from_path(FOLDER / "both.xlsx")
    assert {name: workbook.get_sheet_by_name(name).to_python() for name in workbook.sheet_names} == {
        "first": [["id", "label"], [1, "é"], [2, ""]],
        "second": [["id", "label"], [3, "three"]],
    }
