"""The public command topic, where anything may arrive."""

import copy
import json
import random

import pytest

from seaway.bus import codec
from seaway.bus.topics import Topic
from seaway.model.messages import KeyedCommand
from seaway.model.public import Command, CommandType, EventType
from seaway.secrets import resolve
from seaway_coordinator.intake import Intake
from seaway_coordinator.jobs import Jobs
from tests.unit.driver import Driver
from tests.unit.samples import job

PASSWORD = "hunter2"
JOB = job(password=PASSWORD, url=f"postgresql://app:{PASSWORD}@source.invalid/shop?sslpassword={PASSWORD}")
SUBMIT = {"id": "c1", "type": "submit", "name": "orders", "job": JOB}
RESYNC = {"id": "c2", "type": "resync", "name": "orders", "tables": ["a", "b"], "force": False}
REFRESH = {"id": "c3", "type": "refresh", "url": f"postgresql://app:{PASSWORD}@source.invalid/shop"}
ODD_VALUES = [None, True, 0, -1, 1.5, 10**30, float("nan"), "", " ", "\0", "\ud800", "é" * 300, "{", "${env:}", "://"]
ODD_VALUES += [[], [[]], [None], {}, {"": {}}, {"job": {"name": []}}]


def as_json(fields):
    return json.dumps(fields).encode()


def as_avro(fields):
    return codec.encode(Command(**fields | ({"job": json.dumps(fields["job"])} if "job" in fields else {})))


@pytest.fixture
def take(settings):
    def take(data):
        [send] = Intake(settings).handle({}, "any key", data, 1.0).sends
        send.key.encode()
        if send.topic is Topic.EVENTS:
            assert send.message.type is EventType.REJECTED and send.message.message
            assert PASSWORD.encode() not in send.value()
        elif send.topic is Topic.CATALOG_REQUESTS:
            assert PASSWORD.encode() not in send.value()
        else:
            assert send.topic is Topic.COORDINATOR_INBOX and send.key == send.message.command.name
            assert codec.decode(send.value(), KeyedCommand) == send.message
        return send

    return take


def mutated_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(data) + 1)
        pieces = [b"", rng.randbytes(1), rng.randbytes(4), b"\xff" * 9, b"\\ud800", bytes([rng.choice(b'"\\{}[],:0')])]
        data[at : at + rng.choice([0, 1, 1, 1, 8, len(data)])] = rng.choice(pieces)
    return bytes(data)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("encode", [as_json, as_avro])
def test_a_refresh_goes_to_the_catalog_with_its_password_sealed(take, encode):
    send = take(encode(REFRESH))
    assert (send.topic, send.key) == (Topic.CATALOG_REQUESTS, "postgresql://app@source.invalid:5432/shop")
    assert (send.message.command_id, send.message.reply_in_json) == ("c3", encode is as_json)
    assert PASSWORD.encode() not in take(encode(REFRESH | RESYNC | {"password": PASSWORD})).value()


@pytest.mark.parametrize("url", ["", "shop", f"postgresql://app:{PASSWORD}@source.invalid:x/", "jdbc:sqlite:/a.db"])
def test_a_refresh_of_what_is_no_catalogued_database_is_rejected(take, url):
    send = take(as_json(REFRESH | {"url": url}))
    assert (send.topic, send.message.command_id) == (Topic.EVENTS, "c3") and send.message.fix


@pytest.mark.parametrize("encode", [as_json, as_avro])
def test_a_submit_is_keyed_by_its_job_with_the_passwords_sealed(take, settings, encode):
    send = take(encode(SUBMIT))
    assert (send.key, send.message.reply_in_json) == ("orders", encode is as_json)
    assert PASSWORD.encode() not in send.value()
    assert resolve(json.loads(send.message.command.job)["source"][0]["password"], settings) == PASSWORD


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + as_json(SUBMIT),
        json.dumps(SUBMIT).encode("utf-16"),
        json.dumps(SUBMIT, indent=2).replace("\n", "\r\n").encode(),
        as_json(SUBMIT | {"type": "SUBMIT"}),
        as_json(SUBMIT | {"job": json.dumps(JOB)}),
        as_json(SUBMIT | {"tables": None, "comment": "ignored"}),
    ],
    ids=["byte order mark", "utf-16", "crlf", "upper case", "job as text", "null and unknown fields"],
)
def test_a_command_means_the_same_however_a_producer_spells_it(take, data):
    assert take(data) == take(as_json(SUBMIT))


def test_a_job_may_name_itself_and_an_id_may_be_a_number(take):
    command = take(as_json({"id": 7, "type": "submit", "job": JOB | {"env": {"job": {"name": "own"}}}})).message.command
    assert (command.id, command.name) == ("7", "own")


def test_only_a_submit_passes_on_a_job(take):
    assert take(as_json(SUBMIT | {"type": "pause"})).message.command == Command(id="c1", type="pause", name="orders")


@pytest.mark.parametrize(
    ("data", "cause", "command_id"),
    [
        (None, "not valid JSON", None),
        (b"\xff\xff\xff", "not JSON text", None),
        (b"[]", "not a JSON object", None),
        (b"[" * 100_000, "nested deeper", None),
        (b" " * 600_000, "larger than", None),
        (codec.MARKER + bytes(600_000), "larger than", None),
        (codec.MARKER + bytes(20), "cannot be read", None),
        (as_json({"type": "pause", "name": "orders"}), "'id' is required", None),
        (as_json(SUBMIT | {"type": "launch"}), "'type' is not valid", "c1"),
        (as_json(SUBMIT | {"name": "two\nlines"}), "name is missing or not valid", "c1"),
        (as_json(SUBMIT | {"job": [JOB]}), "needs a job", "c1"),
        (as_json(SUBMIT | {"job": json.dumps(JOB)[:-1]}), "job is not valid JSON", "c1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause_and_the_command(take, data, cause, command_id):
    event = take(data).message
    assert cause in event.message and event.fix
    assert event.command_id == command_id


@pytest.mark.parametrize("encode", [as_json, as_avro])
@pytest.mark.parametrize("fields", [SUBMIT, RESYNC], ids=["submit", "resync"])
def test_damaged_bytes_are_passed_on_or_refused_and_never_raise(take, fields, encode):
    rng, data, topics = random.Random(0), encode(fields), set()
    for _ in range(1500):
        send = take(mutated_bytes(rng, data))
        topics.add(send.topic)
        if send.topic is Topic.COORDINATOR_INBOX and send.message.command.type is CommandType.SUBMIT:
            # Damage to an option's name can make it something other than a password.
            passed = json.loads(send.message.command.job)
            assert not any(key == "password" and PASSWORD in str(block[key]) for block, key in places(passed))
    assert topics == {Topic.EVENTS, Topic.COORDINATOR_INBOX}


@pytest.mark.parametrize("fields", [SUBMIT, RESYNC], ids=["submit", "resync"])
def test_any_value_in_any_place_gets_one_reply_and_shows_no_password(take, settings, fields, caplog):
    for index in range(len(list(places(fields)))):
        for odd in ODD_VALUES:
            changed = copy.deepcopy(fields)
            block, key = list(places(changed))[index]
            block[key] = odd
            sends = [take(as_json(changed))]
            if sends[0].topic is Topic.COORDINATOR_INBOX:
                sends += Driver(Jobs(settings, "cluster")).handle(sends[0].key, sends[0].message).sends
            kinds = [send.message.type for send in sends if send.topic is Topic.EVENTS]
            assert kinds.count(EventType.ACCEPTED) + kinds.count(EventType.REJECTED) == 1, changed
            assert not any(PASSWORD.encode() in send.value() for send in sends), changed
    assert caplog.messages == []  # The coordinator logs what it did not foresee.


def test_without_a_key_a_clear_password_is_refused(settings, monkeypatch):
    monkeypatch.delenv("SEAWAY_KEY")
    intake = Intake(settings.model_copy(update={"kafka": "brokers.invalid:9092"}))
    [send] = intake.handle({}, "", as_json(SUBMIT), 1.0).sends
    assert send.message.type is EventType.REJECTED and "SEAWAY_KEY" in send.message.fix
    assert PASSWORD.encode() not in send.value()
