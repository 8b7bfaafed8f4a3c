import pytest

from seaway.errors import BadInput, FailedAssertion, SeawayError, TableFault
from tests.support.in_process import run_job


@pytest.fixture
def run(settings):
    def run(source, rules):
        sink = {"plugin_name": "Assert", "rules": rules}
        return run_job({"source": [{"plugin_name": "FakeSource"} | source], "sink": [sink]}, settings).rows

    return run


def column(type_name, *values):
    return {"schema": {"table": "t", "fields": {"c": type_name}}, "rows": [{"fields": [value]} for value in values]}


def rule(name, bound=None):
    return {"field_value": [{"rule_type": name, "rule_value": bound}]}


def equals(value):
    return {"field_value": [{"equals_to": value}]}


@pytest.mark.parametrize(
    ("type_name", "field_rule", "good", "bad"),
    [
        ("string", rule("NOT_NULL"), ["", "a"], [None]),
        ("int", rule("null"), [None], [0]),
        ("bigint", rule("MIN", -5), [-5, 2**63 - 1], [-6, None]),
        ("double", rule("MAX", 1.5), [1.5, -1], [1.5000001, None, "NaN"]),
        ("decimal(38, 18)", rule("MAX", 9.33333), ["9.33333"], ["9.333331"]),
        ("string", rule("MIN_LENGTH", 2), ["ab", "\U0001f600"], ["é", None]),
        ("string", rule("MAX_LENGTH", 2), ["éé", None], ["abc"]),
        ("int", rule("MAX_LENGTH", 2), [99, -9], [100]),
        ("string", equals("a"), ["a", None], ["A", "a "]),
        ("string", equals(""), [""], [" "]),
        ("boolean", equals(False), [False], [True]),
        ("int", equals(0), [0], [1]),
        ("bigint", equals(2**63 - 1), [2**63 - 1], [2**63 - 2]),
        ("float", equals(3.1), [3.1], [3.1000003]),
        ("double", equals("NaN"), ["NaN"], [0]),
        ("decimal(30, 8)", equals("12345678901234567890.1"), ["12345678901234567890.1"], ["12345678901234567890.11"]),
        ("timestamp", equals("2024-01-31 10:15:00"), ["2024-01-31T10:15:00"], ["2024-01-31T10:15:00.000001"]),
        ("bytes", equals("YWI="), ["YWI="], ["YWM="]),
        ("array<int>", equals([1, None]), [[1, None]], [[None, 1], [1]]),
        (
            "map<string, int>",
            equals({"a": 1, "b": 2}),
            [{"a": 1, "b": 2}, {"b": 2, "a": 1}],
            [{"a": 1}, {"a": 2, "b": 1}],
        ),
        ({"a": "int", "b": "array<date>"}, equals([1, ["2024-01-31"]]), [[1, ["2024-01-31"]]], [[1, []]]),
        ("int", {"field_type": "bigint"}, [None], [1]),
        ("array<int>", {"field_type": "array<bigint>"}, [None], [[1]]),
        ({"a": "int"}, {"field_type": {"a": "string"}}, [None], [[1]]),
        ("decimal(10, 2)", {"field_type": "decimal(3, 2)"}, ["9.99"], ["10"]),
        ("decimal(10, 2)", {"field_type": "decimal(10, 3)"}, [None], [1]),
        ("string", rule("MIN", 0), [], ["1"]),
        ("decimal(10, 2)", equals("12.404"), [None], ["12.40"]),
        ("int", equals("many"), [None], [1]),
    ],
)
def test_a_field_rule_passes_good_values_and_fails_on_one_bad_one(run, type_name, field_rule, good, bad):
    rules = {"field_rules": [{"field_name": "c", "field_type": type_name} | field_rule]}
    assert run(column(type_name, *good), rules) == len(good)
    for value in bad:
        with pytest.raises(TableFault, match="Assert failed: the column 'c' of t "):
            run(column(type_name, *good, value, *good), rules)


def test_a_failure_names_the_value_and_the_rule(run):
    with pytest.raises(TableFault, match=r"holds 7, which breaks MAX 5\."):
        run(column("int", 1, 7, 9), {"field_rules": [{"field_name": "c"} | rule("MAX", 5)]})


def counted(low, high):
    return {"row_rules": [{"rule_type": "MIN_ROW", "rule_value": low}, {"rule_type": "MAX_ROW", "rule_value": high}]}


def test_row_rules_count_over_all_splits_and_include_their_bounds(run):
    source = {"schema": {"fields": {"c": "int"}}, "row.num": 10, "split.num": 3, "parallelism": 2}
    assert run(source, counted(20, 20)) == 20
    for rows, rules, complaint in [
        (10, counted(21, 30), "20 rows, which breaks MIN_ROW 21"),
        (10, counted(0, 19), "20 rows, which breaks MAX_ROW 19"),
        (0, counted(1, 1), "0 rows, which breaks MIN_ROW 1"),
    ]:
        with pytest.raises(TableFault, match=complaint):
            run(source | {"row.num": rows}, rules)


TWO_TABLES = {
    "tables_configs": [{"schema": {"table": f"db.t{n}", "fields": {"c": "int"}}, "row.num": n} for n in (1, 2)]
}


def test_each_table_meets_its_own_rules(run):
    own = [{"table_path": f"db.t{n}"} | counted(n, n) for n in (1, 2)]
    assert run(TWO_TABLES, {"table-names": ["db.t2", "db.t1"], "tables_configs": own}) == 3
    for rules, complaint in [
        ({"table-names": ["db.t1"]}, "table-names expects"),
        ({"table-names": ["db.t1", "db.t2", "db.t3"]}, "table-names expects"),
        ({"tables_configs": [own[0] | {"table_path": "db.t2"}]}, "db.t2 has 2 rows"),
        ({"tables_configs": [own[0] | {"table_path": "db.t3"}]}, "has rules for 'db.t3'"),
        ({"tables_configs": [own[0] | {"field_rules": [{"field_name": "c"} | rule("NULL")]}]}, "of db.t1 holds"),
    ]:
        with pytest.raises(SeawayError, match=f"Assert failed: .*{complaint}"):
            run(TWO_TABLES, rules)


DESCRIBED = {
    "schema": {
        "table": "db.t",
        "columns": [
            {"name": "id", "type": "bigint", "nullable": False, "defaultValue": 0, "comment": "the key"},
            {"name": "name", "type": "string", "columnLength": 8},
        ],
        "primaryKey": {"name": "pk", "columnNames": ["id"]},
        "constraintKeys": [
            {"constraintName": "u", "constraintType": "UNIQUE_KEY", "constraintColumns": [{"columnName": "name"}]}
        ],
    }
}


def catalog(**changes):
    given = (
        {
            "table": "db.t",
            "key": "id",
            "key_name": "pk",
            "constraint": "u",
            "kind": "UNIQUE_KEY",
            "order": "ASC",
            "other": "name",
            "length": 8,
        }
        | {"type": "long", "nullable": False, "default": 0, "comment": "the key"}
        | changes
    )
    part = {"constraint_key_column_name": "name", "constraint_key_sort_type": given["order"]}
    described = {name: given[name] for name in ("type", "nullable", "comment")}
    return {
        "table_identifier_rule": {"catalog_name": "any", "table": given["table"]},
        "primary_key_rule": {"primary_key_name": given["key_name"], "primary_key_columns": [given["key"]]},
        "constraint_key_rule": [
            {
                "constraint_key_name": given["constraint"],
                "constraint_key_type": given["kind"],
                "constraint_key_columns": [part],
            }
        ],
        "column_rule": [
            {"name": given["other"], "column_length": given["length"]},
            {"name": "id", "default_value": given["default"]} | described,
        ],
    }


def test_catalog_rules_pass_the_table_as_it_is_and_fail_on_any_difference(run):
    assert run(DESCRIBED, {"catalog_table_rule": catalog()}) == 5
    wrong = {
        "table": "t",
        "key": "name",
        "key_name": "k",
        "constraint": "v",
        "kind": "INDEX_KEY",
        "order": "DESC",
        "other": "x",
    }
    for name, value in (wrong | {"length": 0, "type": "int", "nullable": True, "default": 1, "comment": ""}).items():
        with pytest.raises(FailedAssertion, match=r"Assert failed: db\.t has .*, but catalog_table_rule expects"):
            run(DESCRIBED, {"catalog_table_rule": catalog(**{name: value})})


@pytest.mark.parametrize(
    ("rules", "complaint"),
    [
        ({}, "holds no rule"),
        ({"row_rule": []}, "holds no rule"),
        ({"field_rules": [{"field_name": "nmae"}]}, "no column 'nmae'. Fix: Did you mean name?"),
        ({"field_rules": [{"field_name": "id", "field_type": "integr"}]}, "no type 'integr'"),
        ({"field_rules": [{"field_name": "id"} | rule("MIN")]}, "MIN needs a rule_value"),
        ({"field_rules": [{"field_name": "id"} | rule("NOTNULL")]}, "rule_type' is not valid"),
    ],
)
def test_a_rule_that_could_check_nothing_is_refused(run, rules, complaint):
    with pytest.raises(BadInput, match=complaint):
        run(DESCRIBED, rules)
