"""Messages and state records, in each schema that they have had, and the JSON of the public topics."""

import itertools
import json
import types
import typing
from enum import StrEnum

import avro.schema

from seaway.bus import codec
from seaway.bus.avro_schemas import avro_schema, schema_file_name
from seaway.client import read_event
from seaway.model.base import Record
from seaway.model.public import Event
from seaway_coordinator.intake import Intake
from tests.compatibility.stored import WRITE, as_stated, each, found, kind_of, read_lines, save_lines, to_bytes, writes
from tests.support.write_schemas import message_classes

CLASSES = {schema_file_name(kind).removesuffix(".avsc"): kind for kind in message_classes()}
SAMPLE_NAMES = [
    f"messages/{name}.{avro.schema.parse(json.dumps(avro_schema(kind))).fingerprint('CRC-64-AVRO').hex()}.jsonl"
    for name, kind in CLASSES.items()
]
JOB = {"env": {"job.name": "orders"}, "source": [{"plugin_name": "FakeSource"}], "sink": [{"plugin_name": "Console"}]}
AMENDMENT = {
    "tables": ["a"],
    "add_tables": ["b"],
    "remove_tables": ["c"],
    "add_sinks": ['{"plugin_name": "Console"}'],
    "remove_sinks": ['{"path": "/lake"}'],
    "env": {"parallelism": "2"},
}
COMMANDS = [
    {"type": "submit", "job": JOB},
    {"type": "update", "job": JOB},
    {"type": "update", "amendment": AMENDMENT},
    {"type": "verify", "tables": ["a", "b*"], "repair": True},
    {"type": "delete", "force": True},
    *({"type": kind} for kind in ("pause", "resume", "cancel", "resync", "flush", "cutover", "replay", "savepoint")),
]


def filled(annotation, depth, numbers):
    """Each value is different. What is optional is null below `depth` other optional values."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        (inner,) = set(arguments) - {type(None)}
        return filled(inner, depth - 1, numbers) if depth else None
    if origin is tuple:
        return [filled(arguments[0], depth, numbers)]
    if origin is dict:
        return {f"k{next(numbers)}": filled(arguments[1], depth, numbers)}
    if issubclass(annotation, Record):
        return {name: filled(field.annotation, depth, numbers) for name, field in annotation.model_fields.items()}
    number = next(numbers)
    if issubclass(annotation, StrEnum):
        return list(annotation)[number % len(annotation)]
    values = {str: f"é{number}", int: number, float: number + 0.5, bool: number % 2 == 0, bytes: b"\xff%d" % number}
    return values[annotation]


@writes(*SAMPLE_NAMES)
def write_message(draft):
    kind, variants = CLASSES[kind_of(draft)], []
    while (fields := filled(kind, len(variants), itertools.count(1))) not in variants:
        variants.append(fields)
    save_lines(draft, ({"avro": codec.encode(kind(**fields)), "holds": fields} for fields in variants))


def test_every_schema_has_a_sample():
    assert [name for name in SAMPLE_NAMES if not found(name)] == [], WRITE


@each("messages/*")
def test_a_stored_message_opens_whole(sample):
    for line in read_lines(sample):
        message = codec.decode(to_bytes(line["avro"]), CLASSES[kind_of(sample)])
        assert as_stated(message, line["holds"]) == line["holds"]


@writes("json/commands.jsonl")
def write_commands(draft):
    save_lines(draft, ({"id": f"c{number}", "name": "orders"} | fields for number, fields in enumerate(COMMANDS)))


@each("json/commands*")
def test_a_command_in_json_is_taken_whole(sample, settings):
    for line, stated in zip(sample.read_bytes().splitlines(), read_lines(sample), strict=True):
        (sent,) = Intake(settings).handle({}, "", line, 0).sends
        command = sent.message.command
        assert as_stated(command.but(job=json.loads(command.job or "null")), stated) == stated


@writes("json/events.jsonl")
def write_events(draft):
    events = (Event(**filled(Event, depth, itertools.count(1))) for depth in (0, 1))
    draft.write_text("".join(f"{event.model_dump_json()}\n" for event in events), "utf-8")


@each("json/events*")
def test_a_reply_in_json_opens_whole(sample):
    for line, stated in zip(sample.read_bytes().splitlines(), read_lines(sample), strict=True):
        assert as_stated(read_event(line), stated) == stated
