import json
from datetime import date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from seaway.connectors.registry import open_source
from seaway.errors import BadInput
from seaway.model.plans import Connector
from seaway.rows.arrow_types import arrow_type
from seaway.rows.kinds import ROW_KIND
from tests.support.in_process import run_job

TYPES = [
    *["null", "boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "string", "bytes"],
    *["decimal(1, 0)", "decimal(19, 2)", "decimal(20, 2)", "decimal(38, 18)", "date", "time", "timestamp"],
    *["timestamp_tz", "array<array<string>>", "map<boolean, {a = date}>", {"a": "int", "b": {"c": "bytes"}}],
    *["binary_vector", "float_vector", "float16_vector", "bfloat16_vector", "sparse_float_vector"],
]


@pytest.fixture
def fake(settings):
    return lambda options: open_source(Connector(plugin="FakeSource", options=json.dumps(options)), settings)


def read(source, place=0):
    table = source.tables()[place]
    return pa.Table.from_batches([batch for split in source.splits(table) for batch in source.read(table, split)])


def fields(**types):
    return {"schema": {"fields": types}}


def test_every_type_gets_varied_values_that_fit_it(fake):
    source = fake(fields(**{f"c{place}": name for place, name in enumerate(TYPES)}) | {"row.num": 500})
    rows = read(source)
    rows.validate(full=True)
    assert rows.schema.types == [arrow_type(column.data_type) for column in source.tables()[0].columns]
    for values in rows.columns[1:]:
        assert values.null_count == 0
        assert len(set(map(repr, values.to_pylist()))) > 1
    assert all(1 <= len(entries) == len(dict(entries)) for entries in rows["c19"].to_pylist())


def test_ranges_templates_and_sizes_shape_the_values(fake):
    types = {
        "i": "int",
        "b": "bigint",
        "t": "tinyint",
        "f": "float",
        "d": "double",
        "s": "string",
        "y": "bytes",
        "at": "timestamp",
    }
    options = {
        **fields(**types, list="array<smallint>", map="map<int, string>", vector="float_vector"),
        "row.num": 2000,
        "int.min": -1,
        "int.max": 2,
        "bigint.template": [2**63 - 1],
        "tinyint.max": 0,
        "float.min": 1,
        "float.max": 1.0000001,
        "double.min": -1.7e308,
        "string.template": "é,b",
        "bytes.length": 3,
        "array.size": 2,
        "smallint.template": 7,
        "map.size": 0,
        "vector.dimension": 3,
        "date.year.template": [2024],
        "date.month.template": [2],
        "date.day.template": [1, 31],
        "time.hour.template": [23],
        "time.minute.template": [59],
        "time.second.template": [0],
    }
    rows = read(fake(options)).to_pydict()
    assert {name: set(rows[name]) for name in ("i", "b", "t", "f", "s", "at")} == {
        "i": {-1, 0, 1},
        "b": {2**63 - 1},
        "t": {0},
        "f": {1.0},
        "s": {"é", "b"},
        "at": {datetime(2024, 2, 1, 23, 59), datetime(2024, 2, 29, 23, 59)},
    }
    assert -1.7e308 <= min(rows["d"]) < 0 < max(rows["d"]) < float("inf")
    assert all(len(value) == 3 and value.isalpha() for value in rows["y"])
    assert (rows["list"], rows["map"], set(map(len, rows["vector"]))) == ([[7, 7]] * 2000, [[]] * 2000, {3})


def test_a_column_has_its_own_length_and_default(fake):
    columns = [
        {"name": "code", "type": "string", "columnLength": 9},
        {"name": "price", "type": "decimal(4, 2)", "defaultValue": 1.5},
        {"name": "bits", "type": "binary_vector", "columnScale": 32},
    ]
    rows = read(fake({"schema": {"columns": columns}})).to_pylist()
    assert [(len(row["code"]), row["price"], len(row["bits"])) for row in rows] == [(9, Decimal("1.50"), 4)] * 5


def test_a_split_is_the_same_in_any_process_and_unlike_every_other(fake):
    options = fields(id="bigint") | {"row.num": 10, "split.num": 4, "parallelism": 3}
    planner, task = fake(options), fake(options)
    (table,) = planner.tables()
    ids = read(planner)["id"].to_pylist()
    assert len(planner.splits(table)) == 12
    assert [
        row["id"] for s in planner.splits(table) for batch in task.read(table, s) for row in batch.to_pylist()
    ] == ids
    assert len(set(ids)) == 30
    assert set(ids).isdisjoint(read(task)["id"].to_pylist())


def test_splits_and_batches_are_bounded(fake):
    source = fake(fields(text="string") | {"row.num": 1_000_003, "string.length": 1000})
    (table,) = source.tables()
    sizes = [source.split_bytes(table, split) for split in source.splits(table)]
    assert sum(sizes) == 1_000_003 * 1004
    assert max(sizes) <= 64 << 20
    assert next(source.read(table, source.splits(table)[0])).nbytes <= 4 << 20


def test_fixed_rows_come_once_for_each_split_and_keep_their_kinds(fake):
    rows = [
        {"kind": "insert", "fields": [1, "12345678901234567890.12", "10:15:00", [2, "CURRENT_DATE"]]},
        {"kind": "DELETE", "fields": [1, None]},
    ]
    types = {"id": "int", "sum": "decimal(22, 2)", "at": "time", "row": {"a": "int", "b": "string"}}
    source = fake(fields(**types) | {"rows": rows, "row.num": 9, "split.num": 2})
    first = {
        "id": 1,
        "sum": Decimal("12345678901234567890.12"),
        "at": time(10, 15),
        "row": {"a": 2, "b": "CURRENT_DATE"},
    }
    second = {"id": 1, "sum": None, "at": None, "row": None}
    assert source.tables()[0].changelog
    assert read(source).to_pylist() == [first | {ROW_KIND: 0}, second | {ROW_KIND: 3}] * 2


def test_the_current_moment_can_be_a_value(fake):
    before = datetime.now()
    source = fake(fields(day="date", at="timestamp") | {"rows": [{"fields": ["CURRENT_DATE", "CURRENT_TIMESTAMP"]}]})
    (row,) = read(source).to_pylist()
    assert before <= row["at"] <= datetime.now()
    assert before.date() <= row["day"] <= date.today()


def test_each_table_has_its_own_options(fake):
    tables = [{"schema": {"table": f"db.t{n}", "fields": {"id": "int"}}, "row.num": n} for n in (1, 2)]
    source = fake({"tables_configs": tables})
    assert [(table.path, len(read(source, place))) for place, table in enumerate(source.tables())] == [
        ("db.t1", 1),
        ("db.t2", 2),
    ]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"schema": None}, "without columns"),
        ({"tables_configs": [fields(a="int")]}, "both schema and tables_configs"),
        ({"schema": None, "tables_configs": [fields(a="int")] * 2}, "two tables named"),
        ({"int.min": 5, "int.max": 4}, "int.min is greater"),
        ({"tinyint.template": [128]}, "does not fit"),
        ({"string.fake.mode": "TEMPLATE"}, "string.template is required"),
        (fields(a="array<array<array<int>>>") | {"array.size": 1000}, "larger than 16 MiB"),
        ({"rows": [{"fields": [1]}, {"fields": ["x"]}]}, "column 'id', row 2: 'x' is not a valid int"),
    ],
)
def test_a_mistake_is_refused(settings, options, complaint):
    source = {"plugin_name": "FakeSource"} | fields(id="int") | options
    with pytest.raises(BadInput, match=complaint):
        run_job({"source": [source], "sink": [{"plugin_name": "Console"}]}, settings)
