"""Values on their way between Arrow and PostgreSQL, with the server as the judge."""

import datetime as dt
import random
import re
import struct
from decimal import Decimal

import pyarrow as pa
import pytest

from seaway.connectors.postgres import binary_read
from seaway.connectors.protocols import Selection
from seaway.errors import TableFault
from seaway.rows.text_form import array_items, as_text
from tests.connectors.postgres_jobs import Load, read_splits, source_on
from tests.support.database import Database

STORED = {
    "boolean": ["t", "f"],
    "smallint": ["-32768", "32767"],
    "bigint": ["-9223372036854775808", "0"],
    "real": ["0.1", "NaN", "1.234567e+06", "-0"],
    "float8": ["1e-05", "-Infinity", "12345678901.5", "5e-324"],
    "numeric(18,7)": ["-99999999999.9999999", "0.0000001", "0.0000000", "10000.0000000"],
    "numeric(4,1)": ["NaN", "-0.5"],
    "numeric(30,2)": ["1234567890123456789012345678.90"],
    "numeric": ["1.1234567890123456789012345", "Infinity"],
    "date": ["0001-01-01", "0044-03-15 BC", "5874897-12-31", "infinity", "-infinity"],
    "time": ["24:00:00", "12:34:56.789123"],
    "timestamp": ["1999-12-31 23:59:59.999999", "294276-12-31 23:59:59", "-infinity"],
    "timestamptz": ["2030-01-01 00:00:00.5+00", "0100-03-01 00:00:00+00 BC", "infinity"],
    "bytea": ["\\x00ff", "\\x"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "text": ["", "\\N", "tab\tline\n仓", "x" * 3000],
    "char(3)": ["a  "],
    "jsonb": ['{"a": [1, null]}'],
    "inet": ["10.0.0.1"],
    "int[]": ["{1,NULL}", "{{1},{2}}", "{}"],
    "interval": ["1 year 00:00:01"],
}


@pytest.fixture(scope="module")
def db(postgres_server):
    return Database(postgres_server)


@pytest.fixture
def empty(db):
    db.run("DROP TABLE IF EXISTS t")
    return db


def server_text(db, *columns):
    texts = ", ".join(f"CASE WHEN num_nonnulls({c}) = 1 THEN concat({c}) END" for c in columns)
    return db.rows(f"SET TimeZone = UTC; SELECT {texts} FROM t ORDER BY ctid")


@pytest.mark.parametrize("block_bytes", [1, 300, 1 << 20])
def test_every_value_is_read_as_the_server_spells_it_wherever_blocks_end(empty, settings, block_bytes, monkeypatch):
    monkeypatch.setattr(binary_read, "_READ_BYTES", block_bytes)
    choices = random.Random(block_bytes)
    rows = [tuple(choices.choice([None, *values]) for values in STORED.values()) for _ in range(60)]
    empty.run(f"CREATE TABLE t ({', '.join(f'c{n} {kind}' for n, kind in enumerate(STORED))})")
    empty.rows(f"INSERT INTO t VALUES {', '.join(['%s'] * len(rows))} RETURNING 1", *rows)
    assert read_splits(source_on(empty, settings, table_path="t")) == [rows]


def test_columns_whose_values_fit_are_read_typed(empty, settings):
    empty.run("CREATE TABLE t AS SELECT 1 n, 1.5::numeric(4,2) d, date '2030-01-02' AS day, '{1,NULL}'::int[] a")
    source = source_on(empty, settings, table_path="t")
    (table,), snapshot = source.tables(), source.snapshot()
    (split,), selection = snapshot.splits(table, whole=True), Selection(("n", "d", "day"))
    (batch,) = source.read_split(table, split, snapshot.token, snapshot.storage(table), selection).batches()
    snapshot.close()
    assert batch.to_pylist() == [{"n": 1, "d": Decimal("1.50"), "day": dt.date(2030, 1, 2)}]
    assert table.column("a").type == "array<int>"


def random_columns(seed, count=400):
    rng = random.Random(seed)

    def column(kind, make):
        values = [None if seed % 2 and rng.random() < 0.2 else make() for _ in range(count + 1)]
        return pa.array(values, kind)[1:]

    def number(digits):
        return rng.randint(-1, 1) * rng.randrange(10 ** rng.randint(1, digits))

    def text():
        return "".join(rng.choices('ab "\\,{}\t\né', k=rng.randint(0, 4))) if rng.random() < 0.9 else "NULL"

    def single():
        return struct.unpack("f", struct.pack("f", number(5) * 10.0 ** rng.randint(-12, 2)))[0]

    scale = rng.randint(0, 17)
    return {
        "flag": column(pa.bool_(), lambda: rng.random() < 0.5),
        "tiny": column(pa.int8(), lambda: number(2)),
        "big": column(pa.int64(), lambda: number(18)),
        "single": column(pa.float32(), single),
        "wide": column(pa.float64(), lambda: number(12) * 10.0 ** rng.randint(-20, 3)),
        "money": column(pa.decimal128(18, scale), lambda: Decimal(number(18)).scaleb(-scale)),
        "day": column(pa.date32(), lambda: number(5)),
        "clock": column(pa.time64("us"), lambda: abs(number(10))),
        "moment": column(pa.timestamp("us"), lambda: number(16)),
        "instant": column(pa.timestamp("us", "UTC"), lambda: number(16)),
        "raw": column(pa.binary(), lambda: rng.randbytes(rng.randint(0, 3))),
        "words": column(pa.string(), text),
    } | (
        {
            "huge": column(pa.decimal128(38, 18), lambda: Decimal(f"{number(38)}e-18")),
            "far": column(pa.date32(), lambda: number(6)),
            "list": column(pa.list_(pa.string()), lambda: rng.choices([None, text(), text()], k=rng.randint(0, 3))),
        }
        if seed >= 4  # These make the batch go as text.
        else {}
    )


@pytest.mark.parametrize("seed", range(6))
def test_typed_values_arrive_exactly_and_their_text_form_is_the_servers(empty, settings, seed):
    columns = random_columns(seed)
    Load(empty, settings, [[columns]]).run()
    for name, values in columns.items():
        assert [text for (text,) in server_text(empty, name)] == as_text(values).to_pylist(), name
    for name in ("big", "wide", "money", "clock", "moment", "instant", "words"):
        assert [value for (value,) in empty.rows(f"SELECT {name} FROM t ORDER BY ctid")] == columns[name].to_pylist()
    if "list" in columns:
        assert array_items(as_text(columns["list"])).to_pylist() == columns["list"].to_pylist()


def test_nested_values_become_arrays_and_jsonb(empty, settings):
    columns = {
        "a": pa.array([[1, None]], pa.list_(pa.int32())),
        "m": pa.array([[("k", 1.5)]], pa.map_(pa.string(), pa.float64())),
        "r": pa.array([{"x": [1], "y": "é"}]),
        "aa": pa.array([[[1], [2, 3]]]),
        "nothing": pa.nulls(1),
    }
    Load(empty, settings, [[columns]]).run()
    assert empty.rows("TABLE t") == [([1, None], {"k": 1.5}, {"x": [1], "y": "é"}, [[1], [2, 3]], None)]


NOON = dt.datetime(2030, 1, 2, 12, 0, 0, 250000)
UUID = "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"


@pytest.mark.parametrize(
    ("kind", "fits", "arrives", "misfit"),
    [
        ("smallint", 5, "5", 70000),
        ("int", Decimal("5.00"), "5", Decimal("5.50")),
        ("int", "5.0", "5", "five"),
        ("int", 5.0, "5", 5.5),
        ("numeric(5,2)", 1.25, "1.25", 1.255),
        ("numeric(5,2)", "1.2500", "1.25", "1e-3"),
        ("numeric(5,2)", Decimal("1.250"), "1.25", Decimal("1.251")),
        ("numeric(5,2)", 999, "999.00", 1000),
        ("numeric(5,2)[]", [1.25], "{1.25}", [1.255]),
        ("real", 0.1, "0.1", 0.123456789),
        ("float8", 2**53, "9.007199254740992e+15", 2**53 + 1),
        ("varchar(3)", "äbc", "äbc", "abc "),
        ("varchar(3)", 123, "123", 1234),
        ("text", "a", "a", "a\0b"),
        ("date", dt.datetime(2030, 1, 2), "2030-01-02", NOON),
        ("date", "2030-01-02T00:00:00", "2030-01-02", "2030-01-02 00:00:01"),
        ("timestamp(1)", NOON.replace(microsecond=500000), "2030-01-02 12:00:00.5", NOON),
        ("timestamp", "2030-01-02 12:00:00+00:00", "2030-01-02 12:00:00", "2030-01-02 12:00:00+05:30"),
        ("timestamptz", "2030-01-02 12:00:00+01", "2030-01-02 11:00:00+00", "2030-01-02 12:00:00.1234567"),
        ("uuid", UUID, UUID.lower(), UUID.replace("A", "G")),
        ("jsonb", '{"a":1}', '{"a": 1}', "{a}"),
        ("int NOT NULL", True, "1", None),
    ],
)
def test_value_that_does_not_fit_an_existing_column_is_named_and_never_changed(
    empty, settings, kind, fits, arrives, misfit
):
    empty.run(f"CREATE TABLE t (n int, v {kind})")
    values = pa.array([fits, misfit])
    Load(empty, settings, [[{"n": [1], "V": values[:1]}]]).run()
    shown = as_text(values.flatten() if kind.endswith("[]") else values)[1].as_py()
    says = f"public.t.v cannot take the value {'NULL' if shown is None else repr(shown)}"
    load = Load(empty, settings, [[{"n": [1, 2], "V": values}]])
    with pytest.raises(TableFault, match=re.escape(says)):
        load.run()
    assert server_text(empty, "v") == [(arrives,)]


def test_values_take_the_form_that_their_column_calls_for(empty, settings):
    empty.run("CREATE TABLE t (a jsonb, b bytea, c text)")
    Load(empty, settings, [[{"a": [["x"]], "b": ["\\x41"], "c": [True]}]]).run()
    assert server_text(empty, "a", "encode(b, 'escape')", "c") == [('["x"]', "\\\\x41", "true")]
