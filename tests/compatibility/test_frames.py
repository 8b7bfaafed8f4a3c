"""Caches with real log messages. A sample has the table as it was planned, its cut, and the topic's records."""

import contextlib
import json

import pytest

from seaway.bus.admin import Admin
from seaway.cache import frames as cache
from seaway.cache.marks import Mark
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.mysql.binlog.progress import Progress
from seaway.connectors.postgres.wal.trail import Trail
from seaway.connectors.registry import open_source
from seaway.errors import NeedsOperator
from seaway.model.frames import Barrier, TableChange
from seaway.model.plans import Connector
from seaway.model.tables import TableSchema
from seaway.rows.text_form import as_text
from seaway_capture.cache_writer import CacheWriter
from tests.compatibility.stored import each, kind_of, new_database, read_lines, records_of, save_lines, to_bytes, writes
from tests.support.lab import database_on
from tests.support.mysql import ThrowawayMySql
from tests.support.waiting import wait_for

LONG = "0123456789" * 110_000  # Its transaction takes several frames.
BARRIER = Barrier(
    number=7,
    flushes={"job-1": 3},
    changes=(TableChange(pipeline="job-1", table_id="t", generation=2, cause="why"),),
    catalog="version",
)
COLUMNS = "id int PRIMARY KEY, label {}, price decimal(8, 2), day date, ratio double precision"
POSTGRES = f"""CREATE TABLE items ({COLUMNS.format("text")}, at timestamptz, raw bytea, doc jsonb,
    tags int[], ok boolean); ALTER TABLE items ALTER label SET STORAGE EXTERNAL"""
MYSQL = f"""CREATE TABLE items ({COLUMNS.format("mediumtext")}, at datetime(6), raw blob, doc json,
    size enum('s', 'm'), flag bit(1))"""
COMMON = ("1", "é\t漢", "-12.50", "2030-01-02", "0.1")
FIRST_ROW = {
    "postgres": (*COMMON, "2030-01-02 03:04:05.678901+00", "\\x00ff", '{"a": [1, null]}', "{1,NULL}", "t"),
    "mysql": (*COMMON, "2030-01-02 03:04:05.678901", "\\x00ff", '{"a": [1, null]}', "m", "1"),
}
LITERALS = "1, 'é\t漢', -12.5, '2030-01-02', 0.1, '2030-01-02 03:04:05.678901"
FIRST_INSERT = {
    "postgres": f"""INSERT INTO items VALUES ({LITERALS}Z', '\\x00ff', '{{"a": [1, null]}}', '{{1,NULL}}', true)""",
    "mysql": f"""INSERT INTO items VALUES ({LITERALS}', x'00ff', '{{"a": [1, null]}}', 'm', 1)""",
}
BEFORE_THE_CUT = "INSERT INTO items (id) VALUES (0)"
AFTER_IT = (
    f"BEGIN; INSERT INTO items (id, label) VALUES (2, '{LONG}'); INSERT INTO items (id) VALUES (3); COMMIT",
    "UPDATE items SET id = 4 WHERE id = 2",
    "DELETE FROM items WHERE id = 3",
    "ALTER TABLE items ADD stock int DEFAULT 5",
    "INSERT INTO items (id, stock) VALUES (5, 6)",
    "TRUNCATE items",
)


def expected(dialect):
    return [
        ("insert", None, FIRST_ROW[dialect]),
        ("insert", None, ("2", LONG, *[None] * 8)),
        ("insert", None, ("3", *[None] * 9)),
        ("update", "2", ("4", "unchanged" if dialect == "postgres" else LONG, *[None] * 8)),
        ("delete", "3", None),
        ("alter", {"stock": "5"}),
        ("insert", None, ("5", *[None] * 9, "6")),
        ("truncate", None, None),
    ]


def dialect_of(sample):
    return "postgres" if kind_of(sample) == "postgres" else "mysql"


def source_on(database, dialect, settings):
    plugin = {"postgres": "Postgres-CDC", "mysql": "MySQL-CDC"}[dialect]
    return open_source(Connector(plugin=plugin, options=json.dumps({"url": database.url})), settings)


# For a new form of frames, add a name such as `postgres.binary.jsonl`. It must open to the same changes.
@writes("frames/postgres.jsonl", "frames/mysql.jsonl", "frames/mysql-gtids.jsonl", "frames/mariadb.jsonl")
def write_frames(draft, request, settings, topics, monkeypatch):
    monkeypatch.setattr(cache, "FRAGMENT_BYTES", 200)
    dialect, settings = dialect_of(draft), settings.model_copy(update={"kafka": topics.servers})
    with contextlib.ExitStack() as stack:
        if kind_of(draft) == "mysql-gtids":
            options = {"gtid_mode": "ON", "enforce_gtid_consistency": "ON"}
            database = database_on(stack.enter_context(ThrowawayMySql(settings, "mysql", options)))
        else:
            database = new_database(request, kind_of(draft), "logged")
        database.run(POSTGRES if dialect == "postgres" else MYSQL)
        source, writer = source_on(database, dialect, settings), CacheWriter(settings, Admin(settings), topics.prefix)
        log = stack.enter_context(contextlib.closing(source.open_log(topics.prefix)))
        stack.callback(log.drop)
        start = log.create(30)
        writer.start_chain(*start)
        log.tail(*start)
        log.serve([source])
        log.publish(tables := source.tables())
        database.run(BEFORE_THE_CUT)
        with contextlib.closing(source.snapshot()) as snapshot:
            cut = snapshot.cut
        database.run(FIRST_INSERT[dialect], *AFTER_IT)
        horizon = source.horizon()

        def has_all():
            if packets := log.poll():
                writer.append(packets)
            return (idle := log.idle_position()) and source.has_reached(idle.boundary, horizon) and idle

        writer.mark(wait_for(has_all), BARRIER)
    records = records_of(topics, f"seaway.cache.{topics.prefix}")
    save_lines(draft, [{"table": tables[0].model_dump(), "cut": cut, "horizon": horizon}, *records])


def opened(sample):
    plan, *records = read_lines(sample)
    return plan, records, list(cache.assemble((record["offset"], to_bytes(record["value"])) for record in records))


def changes_in(batch, table):
    def values(name):
        texts, unchanged = as_text(batch.after[name]).to_pylist(), batch.unchanged.get(name, [False] * len(batch))
        return ["unchanged" if is_left_out else text for text, is_left_out in zip(texts, unchanged, strict=True)]

    rows = zip(*(values(column.name) for column in table.columns), strict=True)
    for op, key, row in zip(map(Op, batch.ops), as_text(batch.before["id"]).to_pylist(), rows, strict=True):
        yield op.name.lower(), key if op in (Op.UPDATE, Op.DELETE) else None, row if op <= Op.UPDATE else None


@each("frames/*")
def test_a_stored_cache_gives_every_change_after_its_cut(sample, request, settings):
    (plan, _, (first, *rest)), dialect = opened(sample), dialect_of(sample)
    source = source_on(new_database(request, dialect, "logged"), dialect, settings)  # It is empty.
    frames = [stored.frame for stored in cache.chained(first.cursor(), rest) if stored.frame.kind == "data"]
    table, cut, changes = TableSchema(**plan["table"]), plan["cut"], []
    while cut:
        items, cut = list(source.decode(frames, {table.id: table}, {table.id: cut})), None
        for _, item in items:
            if isinstance(item, ChangeBatch):
                changes += changes_in(item, table)
            else:
                changes.append((item.kind, item.fills))
                table, cut = item.after, item.cut
    assert changes == expected(dialect)


@each("frames/*")
def test_a_stored_cache_has_its_fragments_barrier_and_size(sample):
    _, records, stored = opened(sample)
    frames = [one.frame for one in stored]
    assert (frames[0].kind, frames[-1].kind, frames[-1].barrier) == ("heartbeat", "barrier", BARRIER)
    assert sum(frame.fragments for frame in frames) == len(records) > len(frames)
    assert not all(frame.at_boundary for frame in frames)
    size = sum(len(to_bytes(record["value"])) + 160 for record in records)
    assert Mark.of(0, to_bytes(records[-1]["key"])).written_bytes == size


@each("frames/*")
def test_a_capture_reads_each_stored_memo_and_refuses_a_newer_one(sample):
    read = Trail.of if dialect_of(sample) == "postgres" else Progress
    for position in (stored.frame.position for stored in opened(sample)[2]):
        version, *fields = json.loads(position.memo)
        if dialect_of(sample) == "postgres":
            trail = read(position)
            assert [trail.server, trail.timeline, trail.timeline_start, trail.commit, trail.commit_time_us] == fields
        else:
            assert read(position).position(position.open_transaction, position.ordinal) == position
        with pytest.raises(NeedsOperator, match="Upgrade"):
            read(position.but(memo=json.dumps([version + 1000, *fields])))
