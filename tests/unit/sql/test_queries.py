import subprocess
import sys
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from seaway.connectors.protocols import Condition
from seaway.errors import BadInput
from seaway.model.tables import Column, TableSchema
from seaway.transforms.protocols import BadValue, Given
from tests.unit.sql.running import bind, run, sql, values_of

TYPES = {
    "id": "int",
    "name": "string",
    "price": "decimal(6,2)",
    "day": "date",
    "size": "double",
    "tags": "array<string>",
}


def test_plain_columns_are_copied_with_all_that_is_known_of_them():
    column = Column(name="id", type="int", dialect="postgresql", native_type="integer", nullable=False)
    (step,) = sql("SELECT *, t.id AS `my id` FROM db.t;").bind(TableSchema(id="t", name="t", columns=(column,)))
    assert step.table.columns == (column, column.but(name="my id"))
    assert (step.copied, step.compute, step.reads, step.filters) == ({"id": "id", "my id": "id"}, None, set(), False)


def test_a_step_reads_only_what_its_expressions_use():
    step = bind("select day, name, upper(name) u from dual where id % 2 = 0", **TYPES)
    assert (step.copied, step.reads) == ({"day": "day", "name": "name"}, {"name", "id"})
    assert (step.filters, step.repeats, step.volatile, step.only_conditions) == (True, False, False, False)


def test_an_expression_is_named_by_its_text_and_one_that_reuses_a_name_replaces_it():
    step = bind(
        "select *, id+1, Upper( name ), cast(id as string) id, (1), aes_encrypt(name, 'k') from t",
        id="int",
        name="string",
    )
    assert [column.name for column in step.table.columns] == [
        "id",
        "name",
        "id + 1",
        "Upper(name)",
        "1",
        "aes_encrypt(name, ***)",
    ]
    assert step.copied == {"name": "name"}


def test_words_that_other_dialects_reserve_are_plain_names():
    names = [
        "date",
        "values",
        "comment",
        "format",
        "limit",
        "left",
        "interval",
        "table",
        "show",
        "update",
        "名前",
        "_x1",
    ]
    step = bind(
        f'select {", ".join(names)}, `from`, "a b" -- c\n from table', **dict.fromkeys([*names, "from", "a b"], "int")
    )
    assert list(step.copied) == [*names, "from", "a b"]


def test_a_dot_reaches_into_rows_and_maps():
    nested = ("{inner={id=int,end=int},m=map<int,string>}", [{"inner": {"id": 7, "end": 8}, "m": [(1, "x")]}, {}, None])
    assert run(
        "select r.inner.id, r.inner.end, r.m.`1` one, t.m.k from t",
        r=nested,
        id=("int", [0] * 3),
        m=("map<string,int>", [[("k", 1)], [], None]),
    ) == {
        "id": ("int", [7, None, None]),
        "end": ("int", [8, None, None]),
        "one": ("string", ["x", None, None]),
        "k": ("int", [1, None, None]),
    }


def test_operators_bind_as_in_sql_and_a_backslash_is_plain():
    assert run(
        r"select 1 + 2 * 3 - -4 % 3 a, 'x' || 1 + 1 b, not 1 = 2 and false or true c, 'it''s \' d,"
        " 3000000000 e, .5e1 f from t"
    ) == {
        "a": ("int", [8]),
        "b": ("string", ["x2"]),
        "c": ("boolean", [True]),
        "d": ("string", ["it's \\"]),
        "e": ("bigint", [3_000_000_000]),
        "f": ("double", [5.0]),
    }


@pytest.mark.parametrize(
    ("query", "values"),
    [
        ("select 6 / a x from t where a <> 0", [3]),
        ("select a x from t where a <> 0 and 6 / a = 3", [2]),
        ("select a = 0 or 6 / a = 1 x from t", [True, False]),
        ("select (a <> 0 and 6 / a = 3) x from t", [False, True]),
        ("select case when a = 0 then -1 when 6 / a = 3 then 6 / a else 1 / 0 end x from t", [-1, 3]),
        ("select case a when 0 then -1 else 6 / a end x from t", [-1, 3]),
        ("select coalesce(nullif(a, 2), 6 / a, 1 / 0) x from t", [0, 3]),
        ("select 1 / 0 x from t where a > 2", []),
        ("select 6 / a x from t lateral view explode(array(6 / a)) as e where a <> 0", [3]),
    ],
)
def test_a_guard_keeps_rows_from_what_would_fail(query, values):
    assert run(query, a=("int", [0, 2]))["x"][1] == values


def test_a_failure_names_the_expression_and_the_first_value():
    with pytest.raises(BadValue) as failure:
        values_of("1 + cast(trim(a) as int)", a=("string", ["1"] * 500 + [None, " two", "three"]))
    assert failure.value.cause == "CAST(trim(a) AS int) fails where trim(a) = 'two': it is not a value of the type int."


@pytest.mark.parametrize(
    "expression",
    [
        "upper(aes_decrypt(a, 'hunter22')) + 1",
        "aes_decrypt(a, 'hunter22')",
        "aes_encrypt(a, 'base64:hunter22')",
        "aes_encrypt(a, 'k', 'hunter22')",
        "aes_encrypt(a, 'base64:' || a)",
        "des_decrypt('hunter22', a)",
        "aes_encrypt(a 'hunter22')",
        "aes_encrypt(a, 'hunter22)",
    ],
)
def test_no_failure_shows_a_key(expression):
    with pytest.raises((BadValue, BadInput)) as failure:
        values_of(expression, a=("string", ["hunter22"]))
    assert "hunter22" not in str(failure.value)


def test_explode_repeats_a_row_for_each_element():
    columns = {
        "id": ("int", [1, 2, 3, 4]),
        "csv": ("string", ["a,b", "c", None, "d"]),
        "ns": ("array<int>", [[1, 2], [], [3], None]),
    }
    assert run(
        "select * from t lateral view explode(split(csv, ',')) as csv lateral view outer explode(ns) v as ns", **columns
    ) == {
        "id": ("int", [1, 1, 1, 1, 2, 4]),
        "csv": ("string", ["a", "a", "b", "b", "c", "d"]),
        "ns": ("int", [1, 2, 1, 2, None, None]),
    }
    assert run("select id from t lateral view explode(ns) as n", **columns) == {
        "id": ("int", [1, 1, 3]),
        "n": ("int", [1, 2, 3]),
    }
    assert run("select id + n x from t lateral view explode(ns) as n where n > 1 and id < 4", **columns) == {
        "x": ("int", [3, 6])
    }
    assert run("select n from t lateral view explode(ns) as n where id > 9", **columns) == {"n": ("int", [])}


@pytest.mark.parametrize(("outer", "filters"), [("outer", False), ("", True)])
def test_only_an_outer_explode_keeps_every_row(outer, filters):
    step = bind(f"select id from t lateral view {outer} explode(tags) as tag", **TYPES)
    assert (step.filters, step.repeats, step.reads) == (filters, True, {"tags"})


@pytest.mark.parametrize(
    ("where", "conditions", "only"),
    [
        (
            "id > 1 and (name <> 'x' and 2.50 >= price)",
            [("id", ">", "1"), ("name", "!=", "x"), ("price", "<=", "2.5")],
            True,
        ),
        ("id in (1, -2, 3e2) and tags is not null", [("id", "in", "1", "-2", "300"), ("tags", "is not null")], True),
        (
            "day between date '2024-01-01' and date '2024-02-01'",
            [("day", ">=", "2024-01-01"), ("day", "<=", "2024-02-01")],
            True,
        ),
        ("name is null and id + 1 = 2", [("name", "is null")], False),
        ("id = 1 or id = 2", [], False),
        ("id > 1.5 and id < 3000000000 and price = 0.001 and size > 1 and id <> null and id not in (1)", [], False),
    ],
)
def test_simple_tests_are_offered_to_the_source(where, conditions, only):
    step = bind(f"select name from t where {where}", **TYPES)
    assert step.conditions == tuple(
        Condition(column, operator, tuple(values)) for column, operator, *values in conditions
    )
    assert step.only_conditions is only
    assert not bind(f"select upper(name) from t where {where}", **TYPES).only_conditions


@pytest.mark.parametrize(
    ("expression", "volatile"),
    [("uuid()", True), ("rand()", True), ("year(now())", True), ("aes_encrypt('x', 'k')", True), ("rand(1)", False)],
)
def test_a_step_is_volatile_if_a_row_may_give_another_result(expression, volatile):
    assert bind(f"select {expression} from t", **TYPES).volatile is volatile
    assert bind(f"select id from t where {expression} is null", **TYPES).volatile is volatile


def test_a_random_value_is_drawn_once_for_each_row_and_use():
    rows = {"a": ("int", [0] * 300)}
    assert len(set(values_of("uuid()", **rows))) == 300
    assert set(values_of("case floor(rand() * 2) when 0 then 'a' when 1 then 'b' end", **rows)) == {"a", "b"}


def test_an_unbounded_number_is_not_padded_as_text():
    column = Column(name="n", type="decimal(38,18)", unbounded=True)
    (step,) = sql("select n || '' x from t").bind(TableSchema(id="t", name="t", columns=(column,)))
    values = pa.array([Decimal("1.5"), Decimal(100), Decimal(0)], pa.decimal128(38, 18))
    assert step.compute(Given({"n": values}, np.zeros(3, np.uint8))).columns["x"].to_pylist() == ["1.5", "100", "0"]


def test_a_sparse_vector_has_zeros_in_its_gaps():
    column = ("map<int,float>", [[(2, 3.0), (0, 4.0)], []])
    assert values_of("vector_reduce(a, 9, 'TRUNCATE')", a=column) == [[4.0, 0.0, 3.0], []]


def test_long_and_deep_queries_work_up_to_the_limits():
    rows = {"a": ("int", [1, 5000])}
    assert values_of(" or ".join(f"a = {n}" for n in range(2000)), **rows) == [True, False]
    assert values_of(f"a in ({', '.join(map(str, range(2, 9000)))})", **rows) == [False, True]
    assert values_of(" + ".join("a" * 199), **rows) == [199, 995_000]
    assert values_of(" + ".join("1" * 199), **rows) == [199, 199]
    assert values_of("a" + " * 1.0 / 1" * 99, **rows) == [1.0, 5000.0]
    assert values_of("nullif(" * 50 + "a" + ", 1)" * 50, **rows) == [None, 5000]


def test_checking_a_query_does_not_load_pandas():
    script = """
import sys
from tests.unit.sql.cases import CASES
from tests.unit.sql.running import bind
for expression, types, *_ in CASES:
    bind(f"select {expression} from t", **dict(zip("abcd", types)))
print("pandas" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
