"""How to set up each connector for the contract suite. A case takes pytest's `request`."""

import contextlib
import datetime
import json
import sqlite3
import uuid
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset

from seaway.connectors.protocols import Selection
from seaway.errors import BadInput
from tests.support.database import Database
from tests.support.files import source_of, tuples
from tests.support.in_process import run_job
from tests.support.mysql import MySqlDatabase
from tests.support.web import serving

ROWS = [(n, None if n % 7 == 0 else f"é, \"{n}\" '漢'") for n in range(1, 301)]
SCHEMA = {"table": "items", "fields": {"id": "bigint", "label": "string"}}
CREATE = "CREATE TABLE items (id bigint PRIMARY KEY, label text)"


@dataclass
class SourceCase:
    block: dict
    rows: list


@dataclass
class SinkCase:
    block: dict
    read_back: object  # Gives the rows that a reader sees now. None for a sink that keeps nothing.
    hides_until_commit: bool = True


def fake_source(request):
    fixed = [{"kind": "INSERT", "fields": list(row)} for row in ROWS]
    return SourceCase({"plugin_name": "FakeSource", "schema": SCHEMA, "rows": fixed}, ROWS)


def calendar_source(request):
    days = [datetime.date(2031, 1, 1) + datetime.timedelta(n) for n in range(731)]
    block = {"plugin_name": "Calendar", "first_year": 2031, "last_year": 2032}
    return SourceCase(block, [(day, day.weekday() < 5) for day in days])


def postgres_source(plugin, splitting):
    def case(request):
        database = Database(request.getfixturevalue("postgres_server"))
        with database.session() as cursor:
            cursor.execute(f"{CREATE} WITH (fillfactor = 10)")
            cursor.executemany("INSERT INTO items VALUES (%s, %s)", ROWS)
        return SourceCase({"plugin_name": plugin, "url": database.url, splitting: 100}, ROWS)

    return case


def mysql_source(plugin, splitting):
    def case(request):
        database = MySqlDatabase(request.getfixturevalue("mysql_server"))
        with database.session() as cursor:
            cursor.execute(CREATE)
            cursor.executemany("INSERT INTO items VALUES (%s, %s)", ROWS)
        return SourceCase({"plugin_name": plugin, "url": database.url, splitting: 100}, ROWS)

    return case


def _sqlite(request):
    request.getfixturevalue("engine")
    file = request.getfixturevalue("tmp_path") / "items.db"

    def run(statement, rows=None):
        with contextlib.closing(sqlite3.connect(file)) as connection, connection:
            return (connection.executemany(statement, rows) if rows else connection.execute(statement)).fetchall()

    run(CREATE)
    return {"plugin_name": "Jdbc", "url": f"jdbc:sqlite:{file}", "driver": "org.sqlite.JDBC"}, run


def sqlite_source(request):
    block, run = _sqlite(request)
    run("INSERT INTO items VALUES (?, ?)", ROWS)
    return SourceCase(block | {"table_path": "items", "split.size": 100}, ROWS)


def _files(request, file_format):
    folder = request.getfixturevalue("tmp_path") / "items"
    return {"plugin_name": "LocalFile", "path": str(folder), "file_format_type": file_format}


def file_source(file_format):
    def case(request):
        block = _files(request, file_format)
        job = {"source": [fake_source(request).block], "sink": [block | {"batch_size": 100}]}
        run_job(job, request.getfixturevalue("settings"))
        return SourceCase(_reading(block), ROWS)

    return case


def _reading(block):
    has_header = block["file_format_type"] == "excel"
    return block | {"schema": SCHEMA, "skip_header_row_number": int(has_header), "xml_row_tag": "RECORD"}


def _arrow_rows(folder, file_format):
    if not any(folder.glob("[!._]*")):
        return []
    return [tuple(row.values()) for row in pa.dataset.dataset(folder, format=file_format).to_table().to_pylist()]


def file_sink(file_format):
    def case(request):
        block, folder = _files(request, file_format), request.getfixturevalue("tmp_path")

        def read_back():
            if file_format in ("parquet", "orc") or not any((folder / "items").glob("[!._]*")):
                return _arrow_rows(folder / "items", file_format)
            copy = {"plugin_name": "Feather", "path": str(folder / uuid.uuid4().hex)}
            run_job({"source": [_reading(block)], "sink": [copy]}, request.getfixturevalue("settings"))
            return _arrow_rows(Path(copy["path"]), "arrow")

        return SinkCase(block, read_back)

    return case


def feather_sink(request):
    folder = request.getfixturevalue("tmp_path") / "items"
    return SinkCase({"plugin_name": "Feather", "path": str(folder)}, lambda: _arrow_rows(folder, "arrow"), False)


def postgres_sink(request):
    database = Database(request.getfixturevalue("postgres_server"))
    block = {"plugin_name": "Jdbc", "url": database.url, "table": "public.items"}
    return SinkCase(block, lambda: database.rows("SELECT * FROM items") if database.tables() else [], False)


def mysql_sink(request):
    database = MySqlDatabase(request.getfixturevalue("mysql_server"))
    block = {"plugin_name": "Jdbc", "url": database.url, "table": "items"}
    return SinkCase(block, lambda: database.rows("SELECT * FROM items") if database.tables() else [], False)


def sqlite_sink(request):
    block, run = _sqlite(request)
    return SinkCase(block | {"table": "items", "generate_sink_sql": True}, lambda: run("SELECT * FROM items"))


def _read(block, request):
    (opened := source_of(block, request.getfixturevalue("settings"))).check(tables := opened.tables(), None)
    splits, selection = opened.snapshot().splits(tables[0], False), Selection(("id", "label"))
    return [
        row for s in splits for b in opened.read_split(tables[0], s, "", "", selection).batches() for row in tuples(b)
    ]


def filled(sink_case, **reading):
    """A source that reads what this sink has written."""

    def case(request):
        block = sink_case(request).block
        run_job({"source": [fake_source(request).block], "sink": [block]}, request.getfixturevalue("settings"))
        return SourceCase(block | reading, ROWS)

    return case


def kafka_sink(request):
    topics = request.getfixturevalue("topics")
    block = {"plugin_name": "Kafka", "bootstrap.servers": topics.servers, "topic": topics.create(partitions=3)}
    return SinkCase(
        block, lambda: [tuple(json.loads(value).values()) for value in topics.values(block["topic"])], False
    )


def iceberg_sink(request):
    lake = request.getfixturevalue("lake")
    return SinkCase(lake.block(table="items"), lake.rows)


def hive_sink(request):
    hive = request.getfixturevalue("hive")
    return SinkCase(hive.create("items", SCHEMA["fields"]), lambda: _arrow_rows(hive.folder("items"), "parquet"))


def remote_sink(fixture):
    def case(request):
        block = request.getfixturevalue(fixture) | {"file_format_type": "parquet"}

        def read_back():
            with contextlib.suppress(BadInput):  # There is no folder yet.
                return _read(block | {"schema": SCHEMA}, request)
            return []

        return SinkCase(block, read_back)

    return case


def http_source(request):
    request.addfinalizer((stack := contextlib.ExitStack()).close)
    url = stack.enter_context(serving(lambda _: [dict(zip(SCHEMA["fields"], row, strict=True)) for row in ROWS]))
    return SourceCase({"plugin_name": "Http", "url": url, "format": "json", "schema": SCHEMA}, ROWS)


def console_sink(request):
    return SinkCase({"plugin_name": "Console"}, None)


def assert_sink(request):
    rules = {"row_rules": [{"rule_type": "MAX_ROW", "rule_value": len(ROWS)}]}
    return SinkCase({"plugin_name": "Assert", "rules": rules}, None)


FORMATS = ("text", "csv", "json", "parquet", "orc", "excel", "xml")
# By the plug-in's name, and after a colon what tells its cases apart.
SOURCES = {
    "FakeSource": fake_source,
    "Calendar": calendar_source,
    "Kafka": filled(kafka_sink, schema=SCHEMA),
    "Iceberg": filled(iceberg_sink),
    "Hive": filled(hive_sink),
    "S3File": filled(remote_sink("s3_block")),
    "HdfsFile": filled(remote_sink("hdfs_block")),
    "Http": http_source,
    "Jdbc:postgresql": postgres_source("Jdbc", "split.size"),
    "Jdbc:mysql": mysql_source("Jdbc", "split.size"),
    "Jdbc:sqlite": sqlite_source,
    "MySQL-CDC": mysql_source("MySQL-CDC", "snapshot.split.size"),
    "Postgres-CDC": postgres_source("Postgres-CDC", "snapshot.split.size"),
    **{f"LocalFile:{name}": file_source(name) for name in FORMATS},
}
SINKS = {
    "Feather": feather_sink,
    "Kafka": kafka_sink,
    "Iceberg": iceberg_sink,
    "Hive": hive_sink,
    "S3File": remote_sink("s3_block"),
    "HdfsFile": remote_sink("hdfs_block"),
    "Console": console_sink,
    "Assert": assert_sink,
    "Jdbc:postgresql": postgres_sink,
    "Jdbc:mysql": mysql_sink,
    "Jdbc:sqlite": sqlite_sink,
    **{f"LocalFile:{name}": file_sink(name) for name in FORMATS},
}
