import contextlib
import random
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from seaway.errors import BadInput
from seaway.transforms.protocols import BadValue
from seaway.transforms.sql.registry import FUNCTIONS
from tests.unit.sql.running import bind, run, sql
from tests.unit.sql.test_queries import TYPES

COLUMNS = {
    "z": ("null", [None, None]),
    "b": ("boolean", [True, None]),
    "i": ("tinyint", [-128, 2]),
    "l": ("bigint", [2**63 - 1, 0]),
    "f": ("float", [float("nan"), 1.5]),
    "d": ("double", [-1e300, None]),
    "n": ("decimal(38,18)", [Decimal("-1e19"), Decimal("0.5")]),
    "s": ("string", ["é(", ""]),
    "y": ("bytes", [b"\xff", None]),
    "day": ("date", [date(9999, 1, 1), None]),
    "tm": ("time", [time(1), None]),
    "ts": ("timestamp", [datetime(1, 2, 3), None]),
    "tz": ("timestamp_tz", [datetime(2024, 1, 1, tzinfo=UTC), None]),
    "arr": ("array<float>", [[], [1.0, None]]),
    "m": ("map<int,float>", [[(1, 2.0)], None]),
    "r": ("{x=int}", [{"x": 1}, None]),
}
OPERANDS = [*COLUMNS, "null", "1", "-2.5", "1e300", "'yyyy'", "'day'", "''"]
SHAPES = [f"{{}} {operator} {{}}" for operator in ["+", "-", "*", "/", "%", "=", "<>", "<", "||", "and", "like"]]
SHAPES += ["{} in ({}, {})", "{} between {} and {}", "case {} when {} then {} else {} end", "-{}", "{} at time zone {}"]
SHAPES += [f"try_cast({{}} as {type})" for type, _ in list(COLUMNS.values())[1:-3]] + ["extract(hour from {})"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select id,\n  name +, id from t", "syntax error at line 2, column 9: expected a value, but found ','"),
        ("select id, from t", "line 1, column 12: expected a value"),
        ("select id name day from t", "column 16: expected a comma or FROM"),
        ("select upper(name from t", "column 19: expected a comma or \\)"),
        ("select case when id = 1 2 end from t", "expected THEN"),
        ("select id from t where", "column 23: expected a value, but found the end"),
        ("select id from t where id = 1 id", "expected the end of the query"),
        ("select id,\n 'abc from t", "line 2, column 2: a quote or comment is never closed"),
        ("delete from t", "expected SELECT"),
        ("", "expected SELECT|0 statements"),
        ("select id from t; select id from t", "2 statements"),
        ("select id from t group by id", "GROUP BY at line 1, column 18, which is not supported"),
        ("select id from t order by id", "ORDER BY at"),
        ("select id from t where id > 1 limit 5", "LIMIT at"),
        ("select distinct id from t", "DISTINCT at"),
        ("select id from t left join u on a = b", "JOIN at"),
        ("select id from t, u", "a join at"),
        ("select id from t x", "a table alias"),
        ("select id from t as x where id = 1", "a table alias"),
        ("select id from (select id from t)", "a subquery"),
        ("select id from t where id in (select 1)", "a subquery"),
        ("select id & 1 from t", "not supported"),
        ("select count(*) from t", "count at line 1, column 8, but there is no such function.*one row at a time"),
        ("select uper(name) from t", "no such function.*Did you mean UPPER"),
        ("select left(name) from t", "LEFT takes 2 arguments, but the call at line 1, column 8 has 1"),
        ("select substr(name, 1, 2, 3) from t", "SUBSTR takes 2 or 3 arguments"),
        ("select multi_if(true, 1, false, 2) from t", "MULTI_IF takes 3, 5 or more"),
        ("select concat() from t", "CONCAT takes 1 or more"),
        ("select cast(id as strng) from t", "Did you mean STRING"),
        ("select cast(id as decimal(50, 2)) from t", "not possible"),
        ("select date '2024-02-30' from t", "malformed"),
        ("select 1e999 from t", "too large"),
        pytest.param("select " + "(" * 5000 + " from t", "deeper than 50", id="deep"),
        pytest.param("select " + "1 + " * 5000 + "1 from t", "more than 200", id="long"),
        pytest.param("select " + "x" * 200_000, "at most 200000", id="huge"),
    ],
)
def test_a_bad_query_is_refused_without_a_table(query, message):
    with pytest.raises(BadInput, match=message):
        sql(query)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select upper(nmae) from t", "no column 'nmae'.*Did you mean name"),
        ("select id from t where ID = 1", "no column 'ID'.*Did you mean id"),
        ("select name.first from t", "no field 'first'"),
        ("select name + 1 from t", r"In name \+ 1: name has the type string, but a number is needed"),
        ("select id from t where id = '1'", "int and string do not go together"),
        ("select id from t where id", "a condition is needed"),
        ("select case when true then id else name end from t", "do not go together"),
        ("select cast(day as int) from t", "cannot become int"),
        ("select dateadd(day, 1, 'MONHT') from t", "Did you mean MONTH"),
        ("select regexp_like(name, '(') from t", "regular expression"),
        ("select regexp_replace(name, 'a', '$1') from t", "no such group"),
        ("select formatdatetime(day, 'yyyy-ii') from t", "date pattern"),
        ("select id, name as id from t", "two columns the name 'id'"),
        ("select id from t lateral view explode(name) as x", "EXPLODE needs an array"),
    ],
)
def test_a_query_that_does_not_suit_the_table_is_refused_before_any_row(query, message):
    transform = sql(query)
    with pytest.raises(BadInput, match=message):
        transform.bind(bind("select * from t", **TYPES).table)


def test_any_operands_give_a_value_of_the_declared_type_or_a_plain_refusal():
    rng, shapes, worked = random.Random(1), list(SHAPES), 0
    for name in filter(str.isupper, FUNCTIONS):
        shapes += [f"{name}({', '.join(['{}'] * count)})" for count in range(len(FUNCTIONS[name].parameters) + 1)]
    for shape in shapes * 15:
        expression = shape.format(*rng.choices(rng.choice([OPERANDS, ["s", "i", "l", "ts", "null", "'day'"]]), k=6))
        with contextlib.suppress(BadInput, BadValue, OverflowError):  # Python cannot hold every year.
            run(f"select {expression} x from t", **COLUMNS)
            worked += 1
    assert worked > 500


def test_a_mangled_query_is_read_or_plainly_refused():
    rng, read = random.Random(2), 0
    words = "select i , cast ( s as decimal ( 5 , 2 ) ) x , case when i not in ( 1 ) then - 1 end from t"
    words += " lateral view explode ( arr ) as e where s like 'a' escape '!' and i between 1 and 2 or b is not null"
    spare = [
        *words.split(),
        *[
            ".",
            "*",
            ";",
            ":",
            "::",
            "[",
            "]",
            "{",
            "}",
            "@",
            "?",
            "#",
            "~",
            "!",
            "^",
            "&",
            "|",
            "\\",
            "`",
            "'",
            "/*",
            "--",
            "<=>",
            "||",
            "1e",
            "0x1",
            "1a",
            "with",
            "interval",
            "div",
        ],
    ]
    for _ in range(2000):
        mangled = words.split()
        for _ in range(rng.randint(1, 2)):
            place = rng.randrange(len(mangled))
            mangled[place : place + rng.randint(0, 2)] = rng.choices(spare, k=rng.randint(0, 2))
        with contextlib.suppress(BadInput, BadValue):
            run(" ".join(mangled), **COLUMNS)
            read += 1
    assert 100 < read < 1500
