"""The transforms other than Sql, chained in batch jobs between databases."""

import json
from decimal import Decimal

from seaway.model.public import JobState

ORDERS = """
    CREATE TABLE orders_1 (id int PRIMARY KEY, buyer text, sku text, extra jsonb, token uuid, secret text);
    CREATE TABLE orders_2 (LIKE orders_1 INCLUDING ALL);
    CREATE TABLE scratch (n int);
    INSERT INTO orders_1 VALUES
        (1, 'Ada  King Noel', 'hat-12', '{"net": 1.5}', '00000000-0000-0000-0000-0000000000ff', 'x'),
        (2, NULL, 'cap-7', '{"net": 2}', NULL, 'y');
    INSERT INTO orders_2 VALUES (3, 'Bo', 'none', '{}', NULL, 'z');
    INSERT INTO scratch VALUES (1);"""


def chained(job, *transforms):
    job["source"][0]["plugin_output"] = "0"
    job["transform"] = [
        {"plugin_name": plugin, "plugin_input": str(place), "plugin_output": str(place + 1), **options}
        for place, (plugin, options) in enumerate(transforms)
    ]
    job["sink"][0]["plugin_input"] = str(len(transforms))
    return job


def test_a_chain_of_transforms_reshapes_merges_and_validates_tables(lab):
    lab.source.run(ORDERS)
    net = {"src_field": "extra", "path": "$.net", "dest_field": "net", "dest_type": "decimal(6,2)"}
    item = {"regex_pattern": r"(\w+)-(\d+)", "output_fields": ["item", "size"], "default_values": ["?", "0"]}
    kept = ("id", "twin", "first", "rest", "item", "size", "net", "origin", "row_kind")
    job = chained(
        lab.job(follow=False),
        ("TableFilter", {"table_pattern": "scratch", "pattern_mode": "EXCLUDE"}),
        ("Metadata", {"metadata_fields": {"Table": "origin"}}),
        ("TableMerge", {"table_match_regex": r".*orders_\d", "schema": "public", "table": "orders"}),
        ("Filter", {"exclude_fields": ["secret"]}),
        ("FilterRowKind", {"include_kinds": ["INSERT"]}),
        ("RowKindExtractor", {}),
        ("Copy", {"fields": {"twin": "token"}}),
        ("Replace", {"replace_field": "buyer", "pattern": r"\s+", "replacement": " ", "is_regex": True}),
        ("Split", {"split_field": "buyer", "separator": " ", "output_fields": ["first", "rest"]}),
        ("RegexExtract", {"source_field": "sku", **item}),
        ("JsonPath", {"columns": [net | {"column_error_handle_way": "SKIP"}]}),
        ("FieldMapper", {"field_mapper": {name: name for name in kept} | {"id": "number"}}),
        ("FieldRename", {"prefix": "o_"}),
        ("TableRename", {"prefix": "all_"}),
        (
            "DataValidator",
            {
                "field_rules": [{"field_name": "o_first", "rule_type": "NOT_NULL"}],
                "row_error_handle_way": "ROUTE_TO_TABLE",
                "row_error_handle_way.error_table": "rejects",
            },
        ),
    )
    lab.client.submit(job, lab.name)
    lab.settle()
    assert lab.target.tables() == ["all_orders", "rejects"]
    assert lab.target.rows("SELECT * FROM all_orders ORDER BY o_number") == [
        (1, "00000000-0000-0000-0000-0000000000ff", "Ada", "King Noel", "hat", "12", Decimal("1.5"), "orders_1", "+I"),
        (3, None, "Bo", None, "?", "0", None, "orders_2", "+I"),
    ]
    assert lab.target.value("SELECT pg_typeof(o_twin)::text FROM all_orders") == "uuid"
    ((path, original, errors),) = lab.target.rows(
        "SELECT source_table_path, original_data, validation_errors FROM rejects"
    )
    assert path == "public.all_orders"
    assert list(json.loads(original).values()) == [2, None, None, None, "cap", "7", 2, "orders_1", "+I"]
    assert json.loads(errors) == [{"field_name": "o_first", "error_message": "must not be null"}]


def test_an_unknown_column_is_refused_and_a_broken_rule_stops_the_job_with_its_value(lab):
    lab.source.run(ORDERS)

    def validating(column):
        rules = [{"field_name": column, "rule_type": "REGEX", "pattern": r"\w+-\d\d"}]
        return chained(lab.job(tables=["orders_1"], follow=False), ("DataValidator", {"field_rules": rules}))

    lab.client.submit(validating("skus"), lab.name)
    assert "Did you mean sku" in lab.failure()
    assert lab.target.tables() == []
    lab.client.submit(validating("sku"), f"{lab.name}-again")
    status = lab.client.wait(f"{lab.name}-again", 120)
    assert status.state is JobState.FAILED
    assert "The sku 'cap-7' breaks a rule" in status.model_dump_json()
    assert lab.target.rows("SELECT id FROM orders_1 WHERE id = 2") == []
