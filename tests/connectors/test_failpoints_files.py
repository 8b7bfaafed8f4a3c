"""Writes to folders are stopped half-way: those of the file sink, of a plug-in's sink, and of the job archive."""

import pickle
from dataclasses import replace

import pyarrow as pa
import pytest

from seaway import durable_files
from seaway.bus.topics import Topic
from seaway.connectors.localfile.sink import LocalFileSink
from seaway.connectors.plain import BatchRows, PlainSink
from seaway.connectors.protocols import Writer
from seaway.failpoints import Mode, Point
from seaway.model.archive import Archived, Segment
from seaway.model.progress import Split, TableState
from seaway.rows.arrow_types import table_from_arrow
from seaway.storage.archive import Archive
from seaway.storage.folder import FolderStore
from tests.support.failpoints import breaking, carry_through, child, exit_code, named
from tests.support.files import Read, block, visible

PARTS = [pa.record_batch({"n": numbers}) for numbers in ([1, 1], [1, 2])]
ROWS = [(1,), (1,), (1,), (2,)]
TABLES = [table_from_arrow(name, PARTS[0].schema) for name in ("first", "second")]
WRITER = Writer("run-1", "job", 1, "source", follows=False, table_count=len(TABLES))
STATE = TableState(generation=1, horizon="the cursor")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def file_sink(settings, out, **options):
    return LocalFileSink(LocalFileSink.options_model.parse({"path": str(out)} | options, "sink"), settings)


def copy(epoch, sink, settings):
    """Each table is a checkpoint, whose manifest is a file here."""
    writer, manifest = replace(WRITER, epoch=epoch), settings.home / "manifest"
    done, files = pickle.loads(manifest.read_bytes()) if manifest.exists() else (0, [])
    sink.commit(writer, done, files)
    sink.abort(writer, [])
    for checkpoint, table in list(enumerate(TABLES, 1))[done:]:
        sink.prepare(writer, table, 1)
        staged = []
        for number, part in enumerate(PARTS):
            split, rows = Split(number=number, bounds=""), BatchRows(lambda part=part: [part])
            staged += sink.load_split(writer, table, STATE, split, rows, None).files
        files = sink.finish_load(writer, table, STATE, staged)
        durable_files.write_atomically(manifest, pickle.dumps((checkpoint, files)))
        sink.commit(writer, checkpoint, files)


def assert_copied(settings, out):
    for table in TABLES:
        (folder,) = out.rglob(table.name)
        assert sorted(Read(settings, block(folder, "csv", {"n": "int"})).rows) == ROWS
    assert list(out.rglob("*.staged")) == []


@breaking(*((point,) for point in named("files", Point.FILES_WORKBOOK)))
def test_new_files_replace_old_ones_with_every_row_once(failpoints, points, mode, settings, out):
    for table in TABLES:
        for name in ("old.csv", "older.csv"):
            durable_files.write_atomically(out / table.name / name, b"9\n")
    failpoints.arm_all(points, mode)
    sink = file_sink(settings, f"{out}/${{table_name}}", file_format_type="csv", data_save_mode="DROP_DATA")
    carry_through(copy, sink, settings)
    assert_copied(settings, out)


@breaking((Point.FILES_FINISH_LOAD, Point.FILES_PUBLISH, Point.FILES_WORKBOOK, Point.FILES_RECEIPT))
def test_a_workbook_gets_every_sheet_once(failpoints, points, mode, settings, out):
    failpoints.arm_all(points, mode)
    carry_through(copy, file_sink(settings, out, file_format_type="excel", file_name="all.xlsx"), settings)
    assert visible(out) == ["all.xlsx"]
    for table in TABLES:
        assert Read(settings, block(out / "all.xlsx", "excel", sheet_name=table.name)).rows == ROWS


def publish_again(epoch, sink, settings):
    sink.commit(replace(WRITER, epoch=epoch), *pickle.loads((settings.home / "manifest").read_bytes()))


def publish_first(epoch, sink, settings):
    writer, table, split = replace(WRITER, epoch=epoch), TABLES[0], Split(number=0, bounds="")
    staged = sink.load_split(writer, table, STATE, split, BatchRows(lambda: PARTS), None).files
    files = sink.finish_load(writer, table, STATE, staged)
    durable_files.write_atomically(settings.home / "manifest", pickle.dumps((1, files)))
    sink.commit(writer, 1, files)


@breaking((Point.FILES_PUBLISH,), (Point.FILES_RECEIPT,), modes=[Mode.HOLD])
def test_a_writer_that_wakes_after_its_successor_takes_no_receipt_back(failpoints, points, mode, settings, out):
    sink = file_sink(settings, out, file_format_type="csv")
    failpoints.arm(*points, mode)
    with child(publish_first, 1, sink, settings) as replaced:
        failpoints.await_fired(*points)
        carry_through(copy, sink, settings, first_epoch=2)
        failpoints.release(*points)
        assert exit_code(replaced) == 0
    assert_copied(settings, out)
    assert sink.has_published_after(WRITER, 1, [])
    for name in visible(out):  # A consumer takes them.
        (out / name).unlink()
    publish_again(3, sink, settings)
    assert visible(out) == []


class PartSink(PlainSink):
    def write(self, table, batches, part):
        lines = "".join(f"{n}\n" for batch in batches for n in batch["n"].to_pylist())
        durable_files.write_atomically(self.options / table.name / f"{part}.csv", lines.encode())


@breaking(named("plugin"))
def test_a_plugin_gets_a_repeated_part_under_the_same_name(failpoints, points, mode, settings, out):
    failpoints.arm_all(points, mode)
    carry_through(copy, sink := PartSink(out, settings), settings)
    assert_copied(settings, out)
    assert [sink.prepare(WRITER, table, 1).cursor for table in TABLES] == [STATE.horizon] * 2


def archive_in(folder):
    return Archive(FolderStore(str(folder), {}), "cluster")


def save(archive, life, end):
    entries = tuple(Archived(offset=n, key=f"job{n}", value=b"%d" % n) for n in range(end))
    archive.write(life, Topic.COORDINATOR_STATE, 0, end, Segment(cluster_id="c", start=None, end=end, entries=entries))


def restore(_epoch, folder):
    """Wherever it was stopped, each job is in the new life, or still on offer in the lost one."""
    archive = archive_in(folder)
    offered = set()
    for life in archive.open_lives():
        found = archive.read(life, Topic.COORDINATOR_STATE)
        assert (found.damaged, found.doubtful) == ([], set())
        offered |= found.values.keys() - archive.restored(life)
    assert offered == {"job0", "job1", "job2"}
    for end in (1, 2, 3):
        save(archive, "new", end)
        if end == 1 and "lost" in archive.open_lives():
            archive.note_restored("lost", ["job0"])
    if "lost" in archive.open_lives():
        archive.close("lost")
    archive.remove_closed()


@breaking(*((point,) for point in named("archive")))
def test_the_archive_never_lacks_a_job(failpoints, points, mode, out):
    save(archive := archive_in(out), "lost", 3)
    failpoints.arm_all(points, mode)
    carry_through(restore, out)
    assert archive.read("new", Topic.COORDINATOR_STATE).values == {f"job{n}": [b"%d" % n] for n in range(3)}
    kept = sorted(str(path.relative_to(out / "_jobs/cluster")) for path in out.rglob("*") if path.is_file())
    assert kept == [f"new/coordinator.state/0/{end}/{end}" for end in (2, 3)]


def test_a_receipt_with_the_number_in_its_text_still_counts(settings, out):
    sink = file_sink(settings, out, file_format_type="csv")
    durable_files.write_atomically(out / "_seaway/run-1/published", b"7")
    assert [sink.has_published_after(WRITER, checkpoint, []) for checkpoint in (6, 7)] == [True, False]
