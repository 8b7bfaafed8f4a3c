"""Where the samples are, and how files, databases and topics become one and come back."""

import base64
import json
import os
import re
import subprocess
import tarfile
from decimal import Decimal
from pathlib import Path

import pytest
from confluent_kafka.admin import NewTopic

from seaway.model.base import Record
from tests.support.database import Database
from tests.support.metastore import Hive
from tests.support.mysql import MySqlDatabase
from tests.support.waiting import wait_for

SAMPLES = Path(__file__).with_name("samples")
NEWEST = "v1"  # The folder for new samples.
WRITE = "Run `python -m tests.compatibility.write_samples`."
# Stored state holds absolute paths, also in hashes and compressed files. So samples are written and opened here.
PLACE = Path("/tmp/seaway-sample")
_SLOW = ("sqlite", "cluster")  # These kinds need a JVM or a cluster of their own.


def writes(*names):
    """Marks a `write_*` function, which `write_samples` calls with a path for each of these that is missing."""
    return pytest.mark.parametrize("draft", names, indirect=True)


def found(pattern):
    """In the folders of all versions."""
    return sorted(SAMPLES.glob(f"*/{pattern}"))


def each(pattern):
    """Runs a test with each `sample` that matches. With none, it runs once and fails."""
    samples = [
        pytest.param(path, id=str(path.relative_to(SAMPLES)), marks=pytest.mark.slow if kind_of(path) in _SLOW else ())
        for path in found(pattern) or [SAMPLES / NEWEST / pattern]
    ]
    return pytest.mark.parametrize("sample", samples)


def kind_of(sample):
    """`postgres` for `postgres.json`, and for a later `postgres.binary.json`."""
    return sample.name.partition(".")[0]


def save_lines(path, items):
    lines = (json.dumps(item, ensure_ascii=False, separators=(",", ":"), default=to_text) for item in items)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def to_text(data):
    return base64.b64encode(data).decode()


def to_bytes(text):
    return None if text is None else base64.b64decode(text)


def as_stated(value, stated):
    """Its plain form, without the fields that its records have gained since `stated` was written down."""
    if isinstance(value, Record) and isinstance(stated, dict):
        return {name: as_stated(inner, stated[name]) for name, inner in value if name in stated}
    if isinstance(value, dict) and isinstance(stated, dict):
        return {key: as_stated(inner, stated.get(key)) for key, inner in value.items()}
    if isinstance(value, tuple) and isinstance(stated, list) and len(value) == len(stated):
        return list(map(as_stated, value, stated))
    return to_text(value) if isinstance(value, bytes) else value


def pack(path, leave_out=()):
    """All that is in PLACE. Marks and positions depend on the times of files, to the nanosecond."""

    def entry(member):
        nanoseconds = (PLACE / member.name).stat().st_mtime_ns
        member.pax_headers = {"mtime": str(Decimal(nanoseconds).scaleb(-9))}
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if member.name in leave_out else member

    with tarfile.open(path, "w:xz") as archive:
        for child in sorted(PLACE.iterdir()):
            archive.add(child, child.name, filter=entry)


def unpack(path):
    with tarfile.open(path) as archive:
        archive.extractall(PLACE, filter="data")
        for member in archive:
            nanoseconds = int(Decimal(member.pax_headers["mtime"]).scaleb(9))
            os.utime(PLACE / member.name, ns=(nanoseconds, nanoseconds))


def new_database(request, kind, name):
    """Its name is part of the ids in a sample, and so cannot be left to chance."""
    server, made = request.getfixturevalue(f"{kind}_server"), Database if kind == "postgres" else MySqlDatabase
    database = made(server, name=name)
    request.addfinalizer(lambda: database.on_server(f"DROP DATABASE {name} {'(FORCE)' * (kind == 'postgres')}"))
    return database


def new_hive_table(request, database):
    hive = Hive(request.getfixturevalue("metastore"), database)
    request.addfinalizer(lambda: hive.call("drop_database", database, False, True))
    return hive.create("items", {"id": "bigint", "label": "string"}, location=f"file:{PLACE}/items")


def dump(database, path):
    server = database.server
    if isinstance(database, Database):
        command = [server.program("pg_dump"), "--column-inserts", "--no-owner", database.url]
    else:
        login = [f"--host={server.host}", f"--port={server.port}", "--user=root", f"--password={server.password}"]
        command = [server.program("mysqldump"), "--no-defaults", *login, "--compact", "--hex-blob", database.name]
    text = subprocess.run(command, check=True, capture_output=True).stdout.decode()
    path.write_text(re.sub(r"(?m)^(--|\\|SET transaction_timeout|$).*\n", "", text), "utf-8")


def load(database, path):
    database.run(path.read_text("utf-8"))


def records_of(topics, *names):
    return [
        {"topic": name, "offset": message.offset(), "key": message.key(), "value": message.value()}
        for name in names
        for message in topics.read(name)
    ]


def new_topic(request, topics, name, partitions=1):
    """With exactly this name."""
    topics.admin.create_topics([NewTopic(name, partitions, 1)])[name].result(30)
    request.addfinalizer(lambda: topics.admin.delete_topics([name])[name].result(30))
    wait_for(lambda: len(topics.partitions(name)) == partitions)
