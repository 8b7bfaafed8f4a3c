"""`schemas/` is the wire contract: it must match the classes, and suffice for a reader that is not ours."""

import io
import json
import random
import types
import typing
from enum import StrEnum

import avro.io
import avro.schema
import pytest

from seaway.bus import codec
from seaway.bus.avro_schemas import avro_schema, schema_file_name
from seaway.model.base import Record
from seaway.model.messages import PinRelease
from seaway.model.public import Command
from tests.support.write_schemas import FOLDER, message_classes
from tests.unit.samples import awkward_text

REWRITE = "Run `python -m tests.support.write_schemas`."
MESSAGES = message_classes()
each_message = pytest.mark.parametrize("kind", MESSAGES, ids=lambda kind: kind.__name__)


def random_value(rng, annotation):
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return random_value(rng, rng.choice(arguments))
    if origin is tuple:
        return tuple(random_value(rng, arguments[0]) for _ in range(rng.randrange(3)))
    if origin is dict:
        return {awkward_text(rng): random_value(rng, arguments[1]) for _ in range(rng.randrange(3))}
    if issubclass(annotation, StrEnum):
        return rng.choice(list(annotation))
    if issubclass(annotation, Record):
        return annotation(**{name: random_value(rng, f.annotation) for name, f in annotation.model_fields.items()})
    return {
        str: lambda: awkward_text(rng) or "x",
        int: lambda: rng.choice([0, -1, 2**63 - 1, -(2**63), rng.randrange(2**40)]),
        float: lambda: rng.choice([0.0, 0.1, rng.uniform(-1e12, 1e12)]),
        bool: lambda: rng.random() < 0.5,
        bytes: lambda: rng.randbytes(rng.randrange(9)),
        type(None): lambda: None,
    }[annotation]()


def plain(value):
    if isinstance(value, Record | dict):
        return {name: plain(inner) for name, inner in dict(value).items()}
    return list(map(plain, value)) if isinstance(value, tuple) else value


def test_no_schema_file_is_missing_or_surplus():
    assert sorted(file.name for file in FOLDER.glob("*.avsc")) == list(map(schema_file_name, MESSAGES))


@each_message
def test_the_schema_file_describes_its_class(kind):
    assert json.loads((FOLDER / schema_file_name(kind)).read_text()) == avro_schema(kind), REWRITE


@each_message
def test_another_avro_library_reads_our_bytes_and_we_read_its(kind):
    schema = avro.schema.parse((FOLDER / schema_file_name(kind)).read_text())
    header = b"\xc3\x01" + schema.fingerprint("CRC-64-AVRO")
    for seed in range(10):
        message = random_value(random.Random(seed), kind)
        ours = io.BytesIO(codec.encode(message))
        assert ours.read(10) == header, REWRITE
        assert avro.io.DatumReader(schema).read(avro.io.BinaryDecoder(ours)) == plain(message), seed
        assert ours.read() == b""
        theirs = io.BytesIO()
        avro.io.DatumWriter(schema).write(plain(message), avro.io.BinaryEncoder(theirs))
        assert codec.decode(header + theirs.getvalue(), *MESSAGES) == message, seed


def test_a_message_of_another_kind_is_refused():
    with pytest.raises(codec.Undecodable, match="Command"):
        codec.decode(codec.encode(PinRelease(pipeline="p")), Command)


def test_a_message_that_is_cut_short_is_refused():
    data = codec.encode(Command(id="c1", type="resync", name="orders", tables=("a", "b")))
    for length in range(len(data)):
        with pytest.raises(codec.Undecodable):
            codec.decode(data[:length], Command)
