"""S3File and HdfsFile, and the streams of new files that all three file sources share."""

import pyarrow as pa
import pytest

from seaway.disks.local import LOCAL
from seaway.errors import BadInput, TableFault
from tests.support.files import EVERY_TYPE, Read, tuples, write
from tests.support.streaming import Feed, sink_of

REMOTE = ["s3_block", "hdfs_block"]
NUMBERS = {"file_format_type": "csv", "schema": {"fields": {"n": "int"}}}


@pytest.fixture
def local_block(tmp_path):
    return {"plugin_name": "LocalFile", "path": str(tmp_path / "in")}


@pytest.fixture
def block(request):
    return request.getfixturevalue(request.param)


def disk_of(block, settings):
    return LOCAL if block["plugin_name"] == "LocalFile" else sink_of(block, settings)._disk


@pytest.mark.parametrize("block", REMOTE, indirect=True)
@pytest.mark.parametrize(
    "options", [{"file_format_type": "parquet"}, {"file_format_type": "json", "compress_codec": "gzip"}]
)
def test_every_type_comes_back_and_a_new_run_replaces_it(settings, block, options):
    block |= options | {"data_save_mode": "DROP_DATA"}
    write(settings, EVERY_TYPE[:1], block)
    write(settings, EVERY_TYPE, block)
    types = Read(
        settings,
        {"plugin_name": "LocalFile", "path": str(settings.home / "given.parquet"), "file_format_type": "parquet"},
    ).types
    assert Read(settings, block | {"schema": {"fields": types}}).rows == tuples(EVERY_TYPE)
    assert len(disk_of(block, settings).everything_under(block["path"])) == 1


@pytest.mark.parametrize("block", REMOTE, indirect=True)
def test_partitions_with_odd_values(settings, block):
    rows = pa.table({"n": [1, 2], "tag": ["a/b c", "é%:+"]})
    write(
        settings,
        rows,
        (block := block | {"file_format_type": "orc"}) | {"have_partition": True, "partition_by": ["tag"]},
    )
    assert sorted(Read(settings, block).rows) == tuples(rows)


@pytest.mark.parametrize("block", ["local_block", *REMOTE], indirect=True)
def test_a_stream_takes_each_new_file_once(settings, block):
    disk, folder = disk_of(block, settings), block["path"]
    disk.write(f"{folder}/b.csv", b"1\n")
    feed = Feed(block | NUMBERS | {"discovery_mode": "continuous", "settle_ms": 0}, settings)
    assert (feed.take(), feed.take()) == ([(1,)], [])
    for name in ("a.csv", "later/c.csv", "_hidden.csv"):
        disk.write(f"{folder}/{name}", b"2\n")
    assert (feed.take(), feed.take()) == ([(2,), (2,)], [])
    disk.write(f"{folder}/a.csv", b"2\n3\n")
    with pytest.raises(TableFault, match=r"a\.csv has changed"):
        feed.take()


@pytest.mark.parametrize("block", REMOTE, indirect=True)
def test_a_missing_folder_is_named(settings, block):
    with pytest.raises(BadInput, match=f"{block['path']} does not exist"):
        Read(settings, block | NUMBERS)


@pytest.mark.parametrize(
    ("change", "message"), [({"bucket": "s3a://nope"}, "bucket nope"), ({"secret_key": "hush"}, "may not .* s3://pail")]
)
def test_a_missing_bucket_or_permission_is_named(settings, s3_block, change, message):
    for attempt in (lambda block: Read(settings, block), lambda block: write(settings, EVERY_TYPE, block)):
        with pytest.raises(BadInput, match=message):
            attempt(s3_block | NUMBERS | change)


@pytest.mark.slow
def test_a_user_who_may_not_write_to_hdfs_is_refused(settings, hdfs_block):
    with pytest.raises(BadInput, match="not a folder that Seaway may write to"):
        write(settings, EVERY_TYPE, hdfs_block | {"remote_user": "guest"})
