"""Any Kafka producer can run jobs. These tests use nothing of Seaway's client."""

import contextlib
import io
import json
import uuid
from collections import Counter
from pathlib import Path

import avro.io
import avro.schema
import pytest
from confluent_kafka import Producer

from seaway.model.public import JobState
from tests.support.processes import survivors, tree
from tests.support.tables import BINS
from tests.support.topics import records
from tests.support.waiting import wait_for

MARKER = b"\xc3\x01"
COMMAND, EVENT = (
    avro.schema.parse((Path(__file__).parents[2] / "schemas" / f"{name}.avsc").read_text())
    for name in ("command", "event")
)


def as_json(command):
    return json.dumps(command).encode()


def as_avro(command):
    body = io.BytesIO()
    fields = {field.name: field.default for field in COMMAND.fields if field.has_default} | command
    fields["job"] = json.dumps(command["job"]) if "job" in command else None
    avro.io.DatumWriter(COMMAND).write(fields, avro.io.BinaryEncoder(body))
    return MARKER + COMMAND.fingerprint() + body.getvalue()


def events(lab):
    return [
        avro.io.DatumReader(EVENT).read(avro.io.BinaryDecoder(io.BytesIO(value[10:])))
        if value.startswith(MARKER)
        else json.loads(value)
        for value in records(lab.settings, "seaway.events")
    ]


def produce(lab, *values):
    producer = Producer({"bootstrap.servers": lab.settings.bootstrap_servers()})
    for value in values:
        producer.produce("seaway.commands", value, partition=0)
    assert producer.flush(30) == 0


def ask(lab, encode, replies=1, **command):
    command = {"id": uuid.uuid4().hex, "name": lab.name} | command
    produce(lab, encode(command))
    return wait_for(lambda: [e for e in events(lab) if e["command_id"] == command["id"]][replies - 1 :])[-1]


def seatunnel_job(lab, password=None):
    def login(database):
        server = database.server
        url = f"jdbc:postgresql://{server.host}:{server.port}/{database.name}"
        return {"url": url, "username": "postgres", "password": password or server.password}

    return {
        "env": {"job.mode": "STREAMING", "checkpoint.interval": 500},
        "source": [
            {"plugin_name": "Postgres-CDC", "table-names": [f"{lab.source.name}.public.bins"], **login(lab.source)}
        ],
        "sink": [{"plugin_name": "Jdbc", "generate_sink_sql": True, "table": "public.bins", **login(lab.target)}],
    }


@pytest.mark.parametrize("encode", [as_json, as_avro])
def test_job_is_run_from_submit_to_delete(lab, encode):
    def order(kind, state):
        assert ask(lab, encode, type=kind)["type"] == "accepted"
        lab.until(lambda status: status.state is state)

    lab.source.run(BINS)
    assert ask(lab, encode, type="submit", job=seatunnel_job(lab))["type"] == "accepted"
    lab.assert_replicated()

    order("pause", JobState.PAUSED)
    lab.source.run("DELETE FROM bins WHERE id = 1")
    lab.await_cached()
    assert lab.target.rows("SELECT id FROM bins ORDER BY id") == [(1,), (2,)]
    order("resume", JobState.RUNNING)
    lab.assert_replicated()

    order("cancel", JobState.CANCELED)
    assert lab.source.traces() == []
    assert ask(lab, encode, type="resume")["type"] == "rejected"
    assert ask(lab, encode, type="delete")["type"] == "accepted"
    assert lab.client.jobs() == []
    assert lab.target.contents("bins") == lab.source.contents("bins")


def test_repeated_id_acts_once_even_across_a_restart(lab):
    lab.source.run(BINS)
    lab.start()
    first = ask(lab, as_json, id=lab.name, type="pause")
    lab.until(lambda status: status.state is JobState.PAUSED)
    lab.client.resume(lab.name)
    lab.kill("coordinator")
    seen = len([event for event in events(lab) if event["command_id"] == lab.name])
    assert ask(lab, as_json, replies=seen + 1, id=lab.name, type="pause") == first
    lab.assert_replicated()


def test_malformed_commands_are_rejected_and_harm_nothing(lab):
    lab.source.run(BINS)
    lab.start()
    job = seatunnel_job(lab)
    submit = {"id": "bad", "type": "submit", "name": "bad"}
    mistakes = [
        (b"", "not valid JSON"),
        (None, "not valid JSON"),
        (b"\xff\xfe\x00", "not JSON"),
        (b"[1]", "not a JSON object"),
        (b"[" * 100_000, "nested deeper"),
        (b'{"pad": "%b"}' % (b"x" * 600_000), "larger than 512 KiB"),
        (MARKER + b"not a known schema", "header"),
        (as_avro({"id": "cut", "type": "pause", "name": lab.name})[:14], "does not fit"),
        (as_json({"type": "pause", "name": lab.name}), "'id' is required"),
        (as_json({"id": "x", "type": "explode", "name": lab.name}), "'type' is not valid"),
        (as_json({"id": "x", "type": "pause", "name": "nobody"}), "no job named 'nobody'"),
        (as_json(submit), "needs a job"),
        (as_json(submit | {"id": "1", "job": {"source": 5}}), "no list of sources"),
        (as_json(submit | {"id": "2", "job": job | {"sink": [{"plugin_name": "Jdbx"}]}}), "no sink named 'Jdbx'"),
        (as_json(submit | {"id": "3", "job": job | {"sink": [{"plugin_name": "Jdbc"}]}}), "'url' is required"),
        (as_json(submit | {"id": "4", "job": job, "name": lab.name}), "A different job is named"),
    ]
    coordinator = lab.pid("coordinator")

    def rejections():
        return Counter(event["message"] for event in events(lab) if event["type"] == "rejected" and event["fix"])

    for value, cause in mistakes:
        before = rejections()
        produce(lab, value)
        (message,) = wait_for(lambda before=before: rejections() - before)
        assert cause in message

    assert lab.pid("coordinator") == coordinator
    assert [status.name for status in lab.client.jobs()] == [lab.name]
    lab.source.run("DELETE FROM bins WHERE id = 1")
    lab.assert_replicated()


def files_with(folder, secret):
    found = []
    for path in folder.rglob("*"):
        with contextlib.suppress(OSError):  # Folders, sockets, and files that have just been removed.
            if secret.encode() in path.read_bytes():
                found.append(path)
    return found


def test_no_password_reaches_a_topic_a_log_or_a_file(lab, tmp_path):
    password, wrong = f"p@ss/{uuid.uuid4().hex}", uuid.uuid4().hex
    for database in (lab.source, lab.target):
        database.run(f"""CREATE ROLE "{lab.name}" LOGIN SUPERUSER PASSWORD '{password}'""")
    source, target = (db.server.url(db.name, lab.name, password) for db in (lab.source, lab.target))
    lab.source.run(BINS)

    output = lab.cli("sync", lab.source.server.url(lab.source.name, lab.name, wrong), target, code=2)
    output += lab.cli("sync", source, target, "--follow", "--detach", "--name", lab.name)
    output += lab.cli("sync", source, tmp_path, "--follow", "--detach", "--name", "lake")
    lab.settle("lake")
    lab.target.server.stop()
    lab.source.run("DELETE FROM bins WHERE id = 1")
    lab.until(lambda status: status.problems)
    output += lab.cli("status", lab.name, "--json") + lab.cli("logs", lab.name) + lab.cli("jobs", "--json")
    lab.target.server.start()
    lab.assert_replicated()

    stored = [output, str(lab.target.contents("_seaway.positions", "_seaway.tables"))]
    stored += [value.decode("latin1") for value in records(lab.settings)]
    stored += [" ".join(process.cmdline()) for process in survivors(tree(lab.pid("supervisor")))]
    for secret in (password.partition("/")[2], wrong):
        assert not [text for text in stored if secret in text]
        for folder in (lab.settings.home, tmp_path, Path(lab.settings.spark["spark.eventLog.dir"])):
            assert files_with(folder, secret) == []


def test_clear_password_in_a_command_is_never_republished(lab):
    lab.source.run(BINS)
    password = uuid.uuid4().hex
    ask(lab, as_json, type="submit", job=seatunnel_job(lab, password))
    assert "password" in lab.failure()
    assert len([value for value in records(lab.settings) if password.encode() in value]) == 1


def test_password_can_be_a_reference_to_a_file(lab, tmp_path):
    lab.source.run(BINS)
    job = seatunnel_job(lab)
    for block in (*job["source"], *job["sink"]):
        file = tmp_path / block["plugin_name"]
        file.write_text(block["password"] + "\n")
        block["password"] = f"${{file:{file}}}"
    ask(lab, as_json, type="submit", job=job)
    lab.assert_replicated()
