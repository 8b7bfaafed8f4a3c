"""What only a source can read in a job's state: its tables' details, the bounds of splits, cursors and positions."""

import contextlib
import json
import os
import re
from dataclasses import dataclass

from seaway.connectors.feeds import is_feed
from seaway.connectors.protocols import IncrementalSnapshot, Selection
from seaway.connectors.registry import open_source
from seaway.model.progress import Split
from seaway.model.tables import TableSchema
from seaway.rows.typed import typed_batch
from tests.compatibility import stored
from tests.compatibility.pipelines import FIRST_ROWS, connector
from tests.compatibility.stored import PLACE, SAMPLES, each, kind_of, writes
from tests.connectors.jdbc.databases import Sqlite
from tests.support.files import tuples
from tests.support.iceberg import hadoop_lake
from tests.support.web import serving

ROWS = [(number, f"é{number}") for number in range(1, 301)]
SCHEMA = {"table": "items", "fields": {"id": "bigint", "label": "string"}}
CREATE = "CREATE TABLE items (id bigint PRIMARY KEY, label varchar(9) DEFAULT 'x', UNIQUE (label, id))"
INSERT = f"INSERT INTO items VALUES {', '.join(map(str, ROWS))}"
QUERY = "SELECT id, label FROM items WHERE id > 0"
READ_AGAIN = {"postgres-query": [], "sqlite": ROWS[-1:], "kafka": []}  # After a stored cursor.


@dataclass
class Case:
    block: dict
    rows: list
    server_id: str = "none"  # What the server has chosen to call the table this time.


def postgres(request, **options):
    database = stored.new_database(request, "postgres", "source")
    database.run(f"{CREATE} WITH (fillfactor = 10)", INSERT, "ANALYZE items")
    block = {"plugin_name": "Jdbc", "url": database.url, "split.size": 100} | options
    return Case(block, ROWS, database.value("SELECT 'items'::regclass::oid::text"))


def mysql(request, **options):
    database = stored.new_database(request, "mysql", "source")
    database.run(CREATE, INSERT, "ANALYZE TABLE items")
    return Case({"plugin_name": "Jdbc", "url": database.url, "split.size": 100} | options, ROWS)


def sqlite(request):
    request.getfixturevalue("engine")
    (database := Sqlite(PLACE / "source.db")).run(f"{CREATE}; {INSERT}")
    return Case(database.block(table_path="items", cursor_column="id") | {"split.size": 100}, ROWS)


def folder(request):
    (file := PLACE / "items.csv").write_text("".join(f"{number},{label}\n" for number, label in ROWS), "utf-8")
    os.utime(file, (10**9, 10**9))
    block = {"plugin_name": "LocalFile", "path": str(PLACE), "file_format_type": "csv", "schema": SCHEMA}
    return Case(block | {"discovery_mode": "continuous"}, ROWS)


def kafka(request):
    topics = request.getfixturevalue("topics")
    stored.new_topic(request, topics, "stored.source")
    topics.send("stored.source", *(json.dumps({"id": number, "label": label}) for number, label in ROWS))
    block = {"plugin_name": "Kafka", "bootstrap.servers": topics.servers, "topic": "stored.source", "schema": SCHEMA}
    return Case(block, ROWS, topics.id_of("stored.source"))


def iceberg(request):
    stored.unpack(SAMPLES / "v1" / "copies" / "iceberg.tar.xz")
    return Case(hadoop_lake(PLACE / "warehouse").block(table="items"), FIRST_ROWS)


def hive(request):
    stored.unpack(SAMPLES / "v1" / "copies" / "hive.tar.xz")
    return Case(stored.new_hive_table(request, "source"), FIRST_ROWS)


def fake(request):
    rows = [{"kind": "INSERT", "fields": row} for row in FIRST_ROWS]
    return Case({"plugin_name": "FakeSource", "schema": SCHEMA, "rows": rows}, FIRST_ROWS)


def http(request):
    request.addfinalizer((stack := contextlib.ExitStack()).close)
    url = stack.enter_context(serving(lambda _: [{"id": number, "label": label} for number, label in ROWS]))
    block = {"plugin_name": "Http", "url": url, "format": "json", "schema": SCHEMA, "poll_interval_millis": 10}
    return Case(block, ROWS)


CASES = {
    "postgres": postgres,
    "postgres-query": lambda request: postgres(request, query=QUERY, cursor_column="id"),
    "mysql": mysql,
    "mysql-query": lambda request: mysql(request, query=QUERY, partition_column="id"),
} | {case.__name__: case for case in (sqlite, folder, kafka, iceberg, hive, fake, http)}


@writes(*(f"sources/{kind}.json" for kind in CASES))
def write_source(draft, request, settings):
    case = CASES[kind_of(draft)](request)
    source = open_source(connector(case.block), settings)
    (table,) = source.tables()
    with contextlib.closing(source.snapshot()) as snapshot:
        state = {"table": table.model_dump(), "splits": [s.model_dump() for s in snapshot.splits(table, False)]}
        if isinstance(snapshot, IncrementalSnapshot) and (increment := snapshot.increment(table, False, None, True)):
            state["cursor"] = increment.cursor
    if is_feed(source):
        state["first_position"] = source.first_position(table, False)
        state["last_position"] = source.portion_after(table, state["first_position"]).position
    stored.save_lines(draft, [state | {"server_id": case.server_id}])


@each("sources/*")
def test_a_source_goes_on_from_its_stored_splits_cursor_and_positions(sample, request, settings):
    case, text = CASES[kind_of(sample)](request), sample.read_text("utf-8")
    state = json.loads(re.sub(rf"(?<!\w){re.escape(json.loads(text)['server_id'])}(?!\w)", case.server_id, text))
    source, table = open_source(connector(case.block), settings), TableSchema(**state["table"])

    def rows(splits, token="", storage=""):
        reads = (source.read_split(table, split, token, storage, Selection(("id", "label"))) for split in splits)
        batches = (typed_batch(batch, table).select(["id", "label"]) for read in reads for batch in read.batches())
        return sorted(row for batch in batches for row in tuples(batch))

    (now,) = source.tables()
    assert (now.id, now.version) == (table.id, table.version)
    with contextlib.closing(source.snapshot()) as snapshot:
        reading = snapshot.token, snapshot.storage(table)
        assert rows([Split(**split) for split in state["splits"]], *reading) == case.rows
        if "cursor" in state:
            again = rows(snapshot.increment(table, False, state["cursor"], True).splits, *reading)
            assert again == READ_AGAIN[kind_of(sample)]
    if "first_position" in state:
        assert rows(source.portion_after(table, state["first_position"]).splits) == case.rows
        following = source.portion_after(table, state["last_position"])
        assert rows(following.splits if following else []) == (case.rows if kind_of(sample) == "http" else [])
