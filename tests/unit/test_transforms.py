import subprocess
import sys
import time
from datetime import date, datetime
from decimal import Decimal

import pytest

from seaway.errors import BadInput
from seaway.rows.kinds import RowKind
from seaway.transforms.protocols import BadValue
from tests.unit.transforming import flows, table_of, through, transformed

ITEMS = table_of(key=("id",), id="int", name="string", price="decimal(6,2)")
ROWS = [(1, "red hat", Decimal("1.50")), (2, None, None), (3, "a b  c", Decimal("10.00"))]
DOCUMENTS = table_of(id="int", doc="string")
KINDS = list(RowKind)


def test_filter_keeps_the_listed_columns_in_the_list_s_order():
    expected = (["name", "id"], [("red hat", 1), (None, 2), ("a b  c", 3)])
    assert transformed("Filter", {"include_fields": ["name", "id"]}, ITEMS, ROWS) == expected
    assert transformed("filter", {"fields": "name, id"}, ITEMS, ROWS) == expected
    assert transformed("Filter", {"exclude_fields": ["price", "name"]}, ITEMS, ROWS) == (["id"], [(1,), (2,), (3,)])


def test_field_mapper_can_swap_names_and_the_key_follows():
    options = {"field_mapper": {"name": "id", "id": "name"}}
    assert transformed("FieldMapper", options, ITEMS, ROWS[:2]) == (["id", "name"], [("red hat", 1), (None, 2)])
    (flow,) = flows("FieldMapper", options, ITEMS)
    assert (flow.table.key, flow.table.key_is_enforced, flow.stages) == (("name",), True, ())


def test_copy_appends_or_replaces_in_place_and_keeps_the_native_type():
    options = {"fields": {"twin": "name", "name": "id"}}
    expected = (["id", "name", "price", "twin"], [(1, 1, Decimal("1.50"), "red hat")])
    assert transformed("Copy", options, ITEMS, ROWS[:1]) == expected
    native = ITEMS.but(columns=(ITEMS.columns[0].but(dialect="postgresql", native_type="oid"),))
    (flow,) = flows("Copy", {"src_field": "id", "dest_field": "twin"}, native)
    assert [(c.name, c.native_type) for c in flow.table.columns] == [("id", "oid"), ("twin", "oid")]
    assert flow.table.key == ("id",)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"pattern": " ", "replacement": "$1\\", "replace_first": True}, ["red$1\\hat", None, "a$1\\b$1\\$1\\c"]),
        ({"pattern": ".", "replacement": "x"}, ["red hat", None, "a b  c"]),
        ({"pattern": "", "replacement": "."}, [".r.e.d. .h.a.t.", None, ".a. .b. . .c."]),
        ({"pattern": r"(\w) +", "replacement": "$1_", "is_regex": True}, ["red_hat", None, "a_b_c"]),
        ({"pattern": " +", "replacement": "", "is_regex": "true", "replace_first": True}, ["redhat", None, "ab  c"]),
    ],
)
def test_replace_changes_the_column_in_place(options, names):
    expected = [(key, name, price) for (key, _, price), name in zip(ROWS, names, strict=True)]
    assert transformed("Replace", {"replace_field": "name", **options}, ITEMS, ROWS)[1] == expected


def test_a_key_that_replace_changes_may_come_twice():
    (flow,) = flows("Replace", {"replace_field": "id", "pattern": "1", "replacement": "2"}, ITEMS)
    assert (flow.table.key, flow.table.key_is_enforced) == (("id",), False)
    assert [row[0] for row in through(flow, ROWS)] == ["2", "2", "3"]


def test_split_gives_the_rest_to_the_last_column_and_null_for_missing_parts():
    options = {"split_field": "name", "separator": " ", "output_fields": ["name", "b", "c"]}
    names, rows = transformed("Split", options, ITEMS, ROWS)
    assert names == ["id", "name", "price", "b", "c"]
    assert [(row[1], *row[3:]) for row in rows] == [("red", "hat", None), (None, None, None), ("a", "b", " c")]
    options = {"split_field": "price", "separator": r"\.", "output_fields": "whole, cents"}
    assert [row[3:] for row in transformed("Split", options, ITEMS, ROWS)[1]] == [
        ("1", "50"),
        (None, None),
        ("10", "00"),
    ]


def test_regex_extract_uses_defaults_only_without_a_match():
    options = {"source_field": "name", "regex_pattern": r"(x)?(h\w+)", "output_fields": ["x", "word"]}
    found = [row[3:] for row in transformed("RegexExtract", options, ITEMS, ROWS)[1]]
    assert found == [(None, "hat"), (None, None), (None, None)]
    found = [row[3:] for row in transformed("RegexExtract", options | {"default_values": [0, ""]}, ITEMS, ROWS)[1]]
    assert found == [(None, "hat"), ("0", ""), ("0", "")]


def path_column(path, name="out", source="doc", **options):
    return {"src_field": source, "path": path, "dest_field": name, **options}


def test_json_path_converts_what_it_finds():
    columns = [
        path_column("$.a", "text"),
        path_column("$.a.n", "n", dest_type="decimal(4, 1)"),
        path_column("$.a", "row", dest_type={"n": "double"}),
        path_column(["$.l[*]", "$.l[-1]"], ["all", "last"], dest_type=["array<date>", "date"]),
    ]
    rows = [(1, '{"a": {"n": "2.5"}, "l": ["2024-01-31"]}'), (2, "{a: {n: null}, 'l': [2024/02/01,]}"), (3, None)]
    names, found = transformed("JsonPath", {"columns": columns}, DOCUMENTS, rows)
    assert names == ["id", "doc", "text", "n", "row", "all", "last"]
    assert [row[2:] for row in found] == [
        ('{"n":"2.5"}', Decimal("2.5"), {"n": 2.5}, [date(2024, 1, 31)], date(2024, 1, 31)),
        ('{"n":null}', None, {"n": None}, [date(2024, 2, 1)], date(2024, 2, 1)),
        (None, None, None, None, None),
    ]


def test_json_path_reads_bytes_arrays_maps_and_rows():
    table = table_of(b="bytes", a="array<int>", m="map<string,timestamp>", r="{x=int,y=string}")
    paths = {"b": "$.k", "a": "$[1]", "m": "$.k", "r": "$[1]"}
    columns = [path_column(path, source, source) for source, path in paths.items()]
    rows = [(b'{"k":"v"}', [1, 2], [("k", datetime(2024, 1, 31))], {"x": None, "y": "z"}), (None,) * 4]
    found = transformed("JsonPath", {"columns": columns}, table, rows)[1]
    assert found == [("v", "2", "2024-01-31T00:00:00", "z"), (None,) * 4]


@pytest.mark.parametrize(
    ("row_way", "column_way", "expected"),
    [
        ("FAIL", "SKIP", [(1, "x"), (2, None), (3, None), (4, None)]),
        ("SKIP", "skip", [(1, "x"), (2, None), (3, None), (4, None)]),
        ("FAIL", "SKIP_ROW", [(1, "x"), (4, None)]),
        ("SKIP", None, [(1, "x"), (4, None)]),
    ],
)
def test_on_a_missing_path_the_column_s_setting_wins(row_way, column_way, expected):
    options = {
        "row_error_handle_way": row_way,
        "columns": [path_column("a", "doc", column_error_handle_way=column_way)],
    }
    rows = [(1, '{"a":"x"}'), (2, "{}"), (3, '{"a":'), (4, None)]
    assert transformed("JsonPath", options, DOCUMENTS, rows)[1] == expected
    assert flows("JsonPath", options, DOCUMENTS)[0].changes_rows == (len(expected) < len(rows))


def test_json_path_fails_on_a_missing_path_and_always_on_a_value_that_does_not_fit():
    options = {"row_error_handle_way": "SKIP", "columns": [path_column("$.a", column_error_handle_way="FAIL")]}
    with pytest.raises(BadValue, match=r"""public\.items: The doc '{"b":1}' has no \$\.a"""):
        transformed("JsonPath", options, DOCUMENTS, [(1, '{"a":1}'), (2, '{"b":1}')])
    options = {"columns": [path_column("$.a", dest_type="tinyint", column_error_handle_way="SKIP")]}
    with pytest.raises(BadValue, match="'300' is not a valid tinyint"):
        transformed("JsonPath", options, DOCUMENTS, [(1, '{"a":300}')])


def test_filter_row_kind_keeps_the_kinds_of_the_rows_that_pass():
    table, rows = table_of(id="int"), [(1,), (2,), (3,), (4,)]
    (flow,) = flows("FilterRowKind", {"include_kinds": ["insert", "DELETE"]}, table)
    assert through(flow, rows, KINDS) == [(RowKind.INSERT, 1), (RowKind.DELETE, 4)]
    (flow,) = flows("FilterRowKind", {"exclude_kinds": "INSERT,DELETE"}, table)
    assert through(flow, rows, KINDS) == [(RowKind.UPDATE_BEFORE, 2), (RowKind.UPDATE_AFTER, 3)]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["+I", "-U", "+U", "-D"]),
        ({"transform_type": "full"}, ["INSERT", "UPDATE_BEFORE", "UPDATE_AFTER", "DELETE"]),
    ],
)
def test_row_kind_extractor_makes_every_row_an_insert(options, names):
    (flow,) = flows("RowKindExtractor", options, table_of(key=("id",), id="int").but(changelog=True))
    assert through(flow, [(7,)] * 4, KINDS) == [(RowKind.INSERT, 7, name) for name in names]
    assert (flow.table.columns[-1].name, flow.table.changelog, flow.table.key_is_enforced) == ("row_kind", False, False)


def test_metadata_describes_the_table_and_the_change():
    keys = ("Database", "Table", "RowKind", "Partition", "EventTime", "Delay")
    (flow,) = flows("Metadata", {"metadata_fields": {key: key.lower() for key in keys}}, table_of(id="int"))
    assert through(flow, [(1,)]) == [(1, "shop", "items", "+I", None, None, None)]
    before = int(time.time() * 1000)
    ((*row, delay),) = through(flow, [(1,)], [RowKind.DELETE], commit_times_us=[5_000_999])
    assert row == [RowKind.DELETE, 1, "shop", "items", "-D", None, 5000]
    assert before <= delay + 5000 <= time.time() * 1000


@pytest.mark.parametrize(("key", "volatile"), [("Table", False), ("RowKind", True), ("EventTime", True)])
def test_metadata_of_a_change_cannot_identify_a_row(key, volatile):
    assert flows("Metadata", {"metadata_fields": {key: "m"}}, ITEMS)[0].stages[0].step.volatile is volatile


def test_field_rename_applies_the_last_matching_rule_to_the_original_name():
    rules = [("_", "-"), ("(?<=_)name", "$Nm"), ("USER", "never")]
    options = {
        "convert_case": "upper",
        "prefix": "p_",
        "suffix": "_s",
        "replacements_with_regex": [
            *({"replace_from": old, "replace_to": new} for old, new in rules),
            {"replace_from": "a.b", "replace_to": "ab", "is_regex": False},
        ],
        "specific": [{"field_name": "kept", "target_name": "Kept"}],
    }
    table = table_of(key=("a_b_c",), a_b_c="int", user_name="int", kept="int", **{"a.b": "int"})
    names = ["p_A-B-C_s", "p_USER_$Nm_s", "Kept", "p_ab_s"]
    assert transformed("FieldRename", options, table, [(1, 2, 3, 4)]) == (names, [(1, 2, 3, 4)])
    assert flows("FieldRename", options, table)[0].table.key == ("p_A-B-C_s",)
    assert transformed("FieldRename", {"specific": {"name": "n"}}, ITEMS, [])[0] == ["id", "n", "price"]


def paths_after(plugin, options):
    tables = [table_of(path, id="int") for path in ("a.s.user_1", "b.s.user_22", "b.t.orders")]
    return [flow.table.path for table in tables for flow in flows(plugin, options, table)]


def test_tables_are_renamed_picked_and_merged():
    rename = {"convert_case": "UPPER", "replacements_with_regex": [{"replace_from": r"_\d+", "replace_to": "s"}]}
    assert paths_after("TableRename", rename) == ["a.s.USERs", "b.s.USERs", "b.t.ORDERS"]
    assert paths_after("TableFilter", {"table_pattern": r"user_\d"}) == ["a.s.user_1"]
    excluding = {"database_pattern": "b", "schema_pattern": "s", "pattern_mode": "exclude"}
    assert paths_after("TableFilter", excluding) == ["a.s.user_1", "b.t.orders"]
    merge = {"table_match_regex": r".*\.user_\d+", "database": "all", "table": "users"}
    assert paths_after("TableMerge", merge) == ["all.users", "all.users", "b.t.orders"]


@pytest.mark.parametrize(
    ("plugin", "options", "message"),
    [
        ("Filter", {"fields": ["nme"]}, "no column 'nme'.*Did you mean name"),
        ("Filter", {"exclude_fields": ["Name"]}, "no column 'Name'"),
        ("Filter", {"fields": ["id"], "exclude_fields": ["id"]}, "either include_fields or exclude_fields"),
        ("FieldMapper", {"field_mapper": {"id": "x", "name": "x"}}, "Two columns would be named 'x'"),
        ("Copy", {"fields": {"name": "twin"}}, "no column 'twin'"),
        ("Copy", {"src_field": "id"}, "both src_field and dest_field"),
        ("Replace", {"replace_field": "name", "pattern": "(", "replacement": "", "is_regex": True}, "not closed"),
        ("Replace", {"replace_field": "name", "pattern": "a", "replacement": "$1", "is_regex": True}, "no such group"),
        ("Split", {"split_field": "nam", "separator": ",", "output_fields": ["a"]}, "Did you mean name"),
        ("Split", {"split_field": "name", "separator": "*", "output_fields": ["a"]}, "nothing to repeat"),
        ("RegexExtract", {"source_field": "name", "regex_pattern": "(a)(b)", "output_fields": ["a"]}, "number 2"),
        ("JsonPath", {"columns": [path_column("$.a", source="id")]}, "holds no JSON"),
        ("JsonPath", {"columns": [path_column("$[?(@.a)]", source="name")]}, "Filters and functions"),
        ("JsonPath", {"columns": [path_column("$.a", source="name", dest_type="itn")]}, "no type 'itn'"),
        ("FilterRowKind", {"include_kinds": ["UPDATE"]}, "the kinds are INSERT, UPDATE_BEFORE"),
        ("RowKindExtractor", {"custom_field_name": "name"}, "already has a column 'name'"),
        ("Metadata", {"metadata_fields": {"Tabel": "t"}}, "Did you mean Table"),
        ("FieldRename", {"replacements_with_regex": [{"replace_from": ".+", "replace_to": "x"}]}, "Two columns"),
        ("TableRename", {"replacements_with_regex": [{"replace_from": ".+"}]}, "would have no name"),
        ("FieldRename", {"specific": [{"field_name": "id", "target": "n"}]}, "needs a field_name and a target_name"),
        ("TableMerge", {}, "'table' is required"),
    ],
)
def test_mistakes_are_refused_before_any_row(plugin, options, message):
    with pytest.raises(BadInput, match=message):
        flows(plugin, options, ITEMS)


def test_binding_does_not_import_pandas():
    script = """
import sys
from tests.unit.transforming import flows, table_of
table = table_of(s="string", n="decimal(4,1)", d="date")
flows("Split", {"split_field": "s", "separator": "a+", "output_fields": ["x"]}, table)
flows("TableFilter", {"table_pattern": "i.*"}, table)
flows("JsonPath", {"columns": [{"src_field": "s", "path": "$.a", "dest_field": "x"}]}, table)
bounds = {"n": 1.55, "d": "2024/1/31"}
rules = [{"field_name": name, "rule_type": "RANGE", "min_value": bound} for name, bound in bounds.items()]
flows("DataValidator", {"field_rules": rules}, table)
print("pandas" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
