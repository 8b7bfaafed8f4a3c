"""From PostgreSQL's text for a value to Arrow's type for it."""

import datetime as dt
import math
import random
import struct
from decimal import Decimal

import pyarrow as pa
import pytest

from seaway.errors import TableFault
from seaway.model.datatypes import DataType, Kind
from seaway.model.tables import Column
from seaway.rows.typed import typed
from tests.unit.samples import awkward_text, table


def convert(texts, kind, precision=None, scale=None, skip=0):
    column = Column(name="value", type=str(DataType(kind, precision or 0, scale or 0)))
    return typed(pa.array(texts, pa.string())[skip:], column, table("things"))


def moment(rng):
    seconds, microseconds = rng.randrange(9998 * 365 * 86_400), rng.choice([0, 500_000, rng.randrange(10**6)])
    return dt.datetime.min + dt.timedelta(seconds=seconds, microseconds=microseconds)


def moment_text(value):
    return value.replace(tzinfo=None).isoformat(" ", "microseconds").rstrip("0").rstrip(".")


def integers(bits):
    limit = 2 ** (bits - 1)
    return lambda rng: rng.choice([-limit, limit - 1, rng.randrange(-limit, limit)])


def floats(code):
    def make(rng):
        [value] = struct.unpack(code, rng.randbytes(struct.calcsize(code)))
        return value if math.isfinite(value) else 0.0

    return make


# For each kind: its Arrow type, a random value, and the server's text for it.
KINDS = {
    Kind.BOOLEAN: (pa.bool_(), lambda rng: rng.random() < 0.5, lambda value: "t" if value else "f"),
    Kind.INT8: (pa.int8(), integers(8), str),
    Kind.TIME: (pa.time64("us"), lambda rng: moment(rng).time(), str),
    Kind.INT16: (pa.int16(), integers(16), str),
    Kind.INT32: (pa.int32(), integers(32), str),
    Kind.INT64: (pa.int64(), integers(64), str),
    Kind.FLOAT32: (pa.float32(), floats("f"), "{:.9g}".format),
    Kind.FLOAT64: (pa.float64(), floats("d"), repr),
    Kind.DECIMAL: (pa.decimal128(38, 9), lambda rng: Decimal(f"{rng.randrange(-(10**37), 10**38)}e-9"), "{:f}".format),
    Kind.DATE: (pa.date32(), lambda rng: moment(rng).date(), str),
    Kind.TIMESTAMP: (pa.timestamp("us"), moment, moment_text),
    Kind.INSTANT: (
        pa.timestamp("us", "UTC"),
        lambda rng: moment(rng).replace(tzinfo=dt.UTC),
        lambda value: moment_text(value) + "+00",
    ),
    Kind.BYTES: (pa.binary(), lambda rng: rng.randbytes(rng.randrange(5)), lambda value: "\\x" + value.hex()),
    Kind.TEXT: (pa.string(), awkward_text, str),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("count", "nulls", "skip"), [(200, 0.2, 0), (200, 0.2, 13), (20, 0, 3), (3, 1, 0), (0, 0, 0)])
def test_a_value_survives_its_text_form(kind, count, nulls, skip):
    arrow_type, make, text = KINDS[kind]
    rng = random.Random(kind.value)
    values = [None if rng.random() < nulls else make(rng) for _ in range(count)]
    result = convert([None if value is None else text(value) for value in values], kind, 38, 9, skip)
    result.validate(full=True)
    assert result.type == arrow_type
    assert result.to_pylist() == values[skip:]


@pytest.mark.parametrize("kind", [Kind.FLOAT32, Kind.FLOAT64])
def test_floats_keep_their_special_values(kind):
    result = convert(["NaN", "Infinity", "-Infinity", "-0"], kind)
    assert list(map(repr, result.to_pylist())) == ["nan", "inf", "-inf", "-0.0"]


@pytest.mark.parametrize(
    ("kind", "misfit"),
    [
        (Kind.DATE, "infinity"),
        (Kind.DATE, "0044-03-15 BC"),
        (Kind.DATE, "10000-01-01"),
        (Kind.TIMESTAMP, "-infinity"),
        (Kind.TIMESTAMP, "0044-03-15 12:00:00 BC"),
        (Kind.INSTANT, "0044-03-15 12:00:00+00 BC"),
        (Kind.DECIMAL, "NaN"),
        (Kind.DECIMAL, "0.0000000001"),
        (Kind.INT16, "32768"),
    ],
)
def test_a_value_that_does_not_fit_is_named_wherever_it_stands(kind, misfit):
    _, make, text = KINDS[kind]
    fitting = [text(make(random.Random(0))), None] * 3
    for place in range(len(fitting) + 1):
        with pytest.raises(TableFault) as raised:
            convert([*fitting[:place], misfit, *fitting[place:]], kind, 38, 9)
        assert f"public.things.value holds {misfit!r}" in raised.value.cause


def test_a_number_with_too_many_digits_is_refused():
    column = Column(name="value", type="decimal(38,18)")
    assert typed(pa.array(["1.50", None]), column, table("things")).to_pylist() == [Decimal("1.5"), None]
    with pytest.raises(TableFault, match="9" * 30):
        typed(pa.array(["1", "9" * 30]), column, table("things"))


def test_arrays_of_one_dimension_become_lists():
    column = Column(name="value", type="array<boolean>")
    texts = pa.array(["{t}", "{t,NULL,f}", None, "{}"])[1:]
    assert typed(texts, column, table("things")).to_pylist() == [[True, None, False], None, []]
    with pytest.raises(TableFault, match=r"\{\{t\},\{f\}\}"):
        typed(pa.array(["{t}", "{{t},{f}}"]), column, table("things"))
