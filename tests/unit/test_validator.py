import json
from datetime import date, datetime
from decimal import Decimal

import pytest

from seaway.errors import BadInput
from seaway.rows.kinds import RowKind
from seaway.transforms.protocols import BadValue
from tests.unit.transforming import flows, table_of, through, transformed

PEOPLE = table_of(key=("id",), id="int", name="string", age="int")
RULES = [
    {"field_name": "name", "rule_type": "NOT_NULL", "custom_message": 'needs a "name"'},
    {"field_name": "age", "rules": [{"rule_type": "RANGE", "min_value": 0}, {"rule_type": "LENGTH", "max_length": 2}]},
]
ROUTED = {"field_rules": RULES, "row_error_handle_way": "ROUTE_TO_TABLE", "row_error_handle_way.error_table": "rejects"}


def between(least, most, **options):
    return {"rule_type": "RANGE", "min_value": least, "max_value": most, **options}


@pytest.mark.parametrize(
    ("spelling", "rule", "passing", "failing"),
    [
        ("string", {"rule_type": "not_null"}, [""], [None]),
        ("int", between(1, 3), [1, 3, None], [0, 4]),
        ("int", between(1, 3, min_inclusive=False, max_inclusive=False), [2], [1, 3]),
        ("int", between(0.5, 2.5), [1, 2], [0, 3]),
        ("int", between(-0.5, 2.5, min_inclusive=False, max_inclusive=False), [0, 2], [-1, 3]),
        ("tinyint", between(-1000, 1e30), [-128, 127], []),
        ("tinyint", between(1000, None), [None], [-128, 127]),
        ("bigint", between(None, 2**53), [2**53], [2**53 + 1]),
        ("decimal(4,2)", between("0.105", 500), [Decimal("0.11"), Decimal("99.99")], [Decimal("0.10")]),
        ("float", between(0.5, 1), [0.5, 1.0], [0.25, float("nan")]),
        ("date", between("2024-01-01", None), [date(2024, 1, 1)], [date(2023, 12, 31)]),
        ("string", between(2, 10), ["9", " 10.0"], ["11", "x", ""]),
        ("string", between("b", "d"), ["b", "cz"], ["a", "da"]),
        ("string", {"rule_type": "LENGTH", "min_length": 1, "max_length": 2}, ["é", "éé", None], ["", "abc"]),
        ("bytes", {"rule_type": "LENGTH", "exact_length": 2}, [b"ab"], [b"a", b"abc"]),
        ("array<int>", {"rule_type": "LENGTH", "min_length": 1}, [[10], None], [[]]),
        ("string", {"rule_type": "REGEX", "pattern": "[a-c]+"}, ["abc", None], ["abcd", "ABC"]),
        ("string", {"rule_type": "REGEX", "pattern": "[a-c]+", "case_sensitive": False}, ["ABC"], ["D"]),
        ("string", {"rule_type": "UDF", "function_name": "email"}, ["a.b+c@x.example"], ["a@b", "a..b@x.example", ""]),
    ],
)
def test_a_rule_lets_only_the_right_values_pass(spelling, rule, passing, failing):
    options = {"field_rules": [{"field_name": "v", **rule}], "row_error_handle_way": "SKIP"}
    rows = [(value,) for value in (*failing, *passing)]
    assert transformed("DataValidator", options, table_of(v=spelling), rows)[1] == rows[len(failing) :]


def test_by_default_a_broken_rule_fails_with_the_column_and_the_value():
    assert transformed("DataValidator", {"field_rules": RULES}, PEOPLE, [(1, "a", 5)])[1] == [(1, "a", 5)]
    with pytest.raises(BadValue, match="The age '-1' breaks a rule: must be at least 0"):
        transformed("DataValidator", {"field_rules": RULES}, PEOPLE, [(1, "a", 5), (2, "b", -1)])


@pytest.mark.parametrize("in_text_form", [False, True])
def test_routing_sends_each_row_to_exactly_one_table(in_text_form):
    passed, errors = flows("DataValidator", ROUTED, PEOPLE)
    rows, before = [(1, "a", 5), (2, None, -10), (3, "c", 100)], datetime.now()
    assert through(passed, rows, in_text_form=in_text_form) == rows[:1]
    assert through(errors, rows[:1], in_text_form=in_text_form) == []
    found = through(errors, rows, in_text_form=in_text_form)
    assert [row[:3] for row in found] == [
        ("shop.public.items", "shop.public.items", '{"id":2,"name":null,"age":-10}'),
        ("shop.public.items", "shop.public.items", '{"id":3,"name":"c","age":100}'),
    ]
    too_long = {"field_name": "age", "error_message": "must have a length of at most 2"}
    assert [json.loads(row[3]) for row in found] == [
        [
            {"field_name": "name", "error_message": 'needs a "name"'},
            {"field_name": "age", "error_message": "must be at least 0"},
            too_long,
        ],
        [too_long],
    ]
    assert all(before <= row[4] <= datetime.now() for row in found)
    assert (passed.table.key, errors.table.key, errors.table.path) == (("id",), (), "shop.public.rejects")


def test_the_error_table_only_grows():
    table = table_of(key=("create_time",), create_time="int", name="string", age="int").but(changelog=True)
    _, errors = flows("DataValidator", ROUTED, table)
    found = through(errors, [(kind, None, 1) for kind in range(4)], list(RowKind))
    assert [(row[0], json.loads(row[3])["create_time"]) for row in found] == [(0, 0), (0, 2), (0, 3)]
    assert (errors.table.key, errors.table.changelog) == ((), False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"field_rules": [{"field_name": "nam", "rule_type": "NOT_NULL"}]}, "Did you mean name"),
        ({"field_rules": [{"field_name": "age"}]}, "needs a rule_type"),
        ({"field_rules": [{"field_name": "age", "rule_type": "RANGE"}]}, "RANGE needs min_value or max_value"),
        ({"field_rules": [{"field_name": "age", **between("ten", None)}]}, "cannot be compared with 'ten'"),
        ({"field_rules": [{"field_name": "age", "rule_type": "UDF", "function_name": "PHONE"}]}, "EMAIL"),
        ({"field_rules": RULES, "error_handle_way": "ROUTE_TO_TABLE"}, "needs row_error_handle_way.error_table"),
        (ROUTED | {"row_error_handle_way.error_table": "public.items"}, "is the table that is checked"),
    ],
)
def test_mistakes_are_refused_before_any_row(options, message):
    with pytest.raises(BadInput, match=message):
        flows("DataValidator", options, PEOPLE)
