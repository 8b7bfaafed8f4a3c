import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.types import StringType

from seaway.connectors.iceberg import reading
from seaway.errors import BadInput, TableFault
from seaway.rows.kinds import RowKind
from tests.support.files import EVERY_TYPE, Read, tuples
from tests.support.streaming import Feed, Stream, random_steps

pytestmark = pytest.mark.parametrize("lake", ["rest"], indirect=True)


def created(lake, *parts):
    """By PyIceberg, with a snapshot for each part."""
    (catalog := load_catalog("writer", **lake.config)).create_namespace(lake.namespace)
    parts = [part if isinstance(part, pa.Table) else pa.table({"id": [part]}) for part in parts]
    table = catalog.create_table((lake.namespace, "items"), parts[0].schema)
    for part in parts:
        table.append(part)
    return table


def test_every_type_is_read(settings, lake):
    created(lake, EVERY_TYPE)
    assert Read(settings, lake.block(table="items")).rows == tuples(EVERY_TYPE)
    assert Read(settings, lake.block(table="items", schema={"fields": {"OK": "boolean"}})).rows == [
        (True,),
        (False,),
        (None,),
    ]


def test_time_travel_and_ranges(settings, lake):
    one, two, three = created(lake, 1, 2, 3).snapshots()
    cases = [
        ({"use_snapshot_id": two.snapshot_id}, [1, 2]),
        ({"use_snapshot_timestamp": one.timestamp_ms}, [1]),
        ({"start_snapshot_id": one.snapshot_id}, [2, 3]),
        ({"start_snapshot_id": one.snapshot_id, "end_snapshot_id": two.snapshot_id}, [2]),
        ({"start_snapshot_timestamp": three.timestamp_ms}, [3]),
    ]
    for options, wanted in cases:
        assert sorted(Read(settings, lake.block(table="items", **options)).rows) == [(n,) for n in wanted]
    with pytest.raises(TableFault, match="no snapshot 5"):
        Read(settings, lake.block(table="items", use_snapshot_id=5))


def test_each_strategy_starts_where_it_says_and_takes_each_append_once(settings, lake, monkeypatch):
    monkeypatch.setattr(reading, "_PORTION_BYTES", 1)
    second = (table := created(lake, 1, 2, 3)).snapshots()[1]
    cases = {
        "TABLE_SCAN_THEN_INCREMENTAL": ({}, [1, 2, 3]),
        "FROM_EARLIEST_SNAPSHOT": ({}, [1, 2, 3]),
        "FROM_LATEST_SNAPSHOT": ({}, [3]),
        "FROM_SNAPSHOT_ID": ({"start_snapshot_id": second.snapshot_id}, [2, 3]),
        "FROM_SNAPSHOT_TIMESTAMP": ({"start_snapshot_timestamp": second.timestamp_ms}, [2, 3]),
    }
    feeds = [
        Feed(lake.block(table="items", stream_scan_strategy=name, **case[0]), settings) for name, case in cases.items()
    ]
    assert [sorted(n for (n,) in feed.take()) for feed in feeds] == [wanted for _, wanted in cases.values()]
    table.append(pa.table({"id": [4]}))
    assert [(feed.take(), feed.take()) for feed in feeds] == [([(4,)], [])] * len(feeds)

    table.update_schema().add_column("tag", StringType()).commit()
    table.append(pa.table({"id": [5], "tag": ["new"]}))
    assert (feeds[0].take(), feeds[0].changes[0].fills) == ([(5, "new")], {"tag": None})
    table.delete("id = 1")
    with pytest.raises(TableFault, match="changelog = true"):
        feeds[0].take()


def test_a_changelog_rebuilds_a_table_with_deletes_and_compactions(settings, lake):
    first, steps, states = random_steps(5, 10, 8)
    stream, rows = Stream(lake.block(), settings).copy(first), []
    feed = Feed(lake.block(table="items", changelog=True), settings)
    for number, step in enumerate(steps, 1):
        stream.step(step)
        for *row, kind in feed.take() if number % 2 == 0 else ():
            (rows.remove if kind == RowKind.DELETE else rows.append)(tuple(row))
    assert "replace" in [snapshot.summary.operation.value for snapshot in lake.table().snapshots()]
    assert sorted(rows) == sorted(Read(settings, lake.block(table="items")).rows) == states[-1]


def test_a_missing_table_or_column_is_named(settings, lake):
    with pytest.raises(TableFault, match=f"{lake.namespace}.items does not exist"):
        Read(settings, lake.block(table="items"))
    created(lake, 1)
    with pytest.raises(BadInput, match="no column 'nope'"):
        Read(settings, lake.block(table="items", schema={"fields": {"nope": "int"}}))
