"""The transforms that take rules for a whole database, and the options of `sync` that make them."""

import pytest

from seaway.errors import BadInput
from seaway.jobs.from_urls import sync_job
from seaway.jobs.sync_rules import SyncRules
from tests.unit.transforming import flows, table_of, transformed

URLS = "postgresql://app@source.invalid/shop", "postgresql://app@target.invalid/copy"


@pytest.mark.parametrize(
    ("rule", "path", "expected"),
    [
        ("*=old_*", "shop.public.items", "shop.public.old_items"),
        ("items_*=items", "shop.public.items_07", "shop.public.items"),
        ("public.*=archive.*", "shop.public.items", "archive.items"),
        ("shard_*.*=*", "shard_3.items", "items"),
        ("*_*=*x*", "shop.public.a_b_c", "shop.public.axb_c"),
        ("ITEMS=things", "shop.public.items", "shop.public.things"),
        ("other=things", "shop.public.items", "shop.public.items"),
    ],
)
def test_a_table_is_renamed(rule, path, expected):
    (flow,) = flows("MapTables", {"rename": [rule]}, table_of(path, id="int"))
    assert flow.table.path == expected


def test_a_hash_is_the_same_for_a_value_and_its_text_and_depends_on_the_secret():
    table, rows = table_of(n="decimal(5,2)", at="date"), [(7, None), (7, None), (None, None)]
    _, (first, second, null) = transformed("HashColumns", {"columns": "N", "secret": "12345678"}, table, rows)
    _, (other, *_) = transformed("HashColumns", {"columns": "items.n", "secret": "87654321"}, table, rows)
    assert first == second != other
    assert null == (None, None)


def test_all_conditions_for_a_table_hold():
    rules = {"where": ["items: n > 1 OR n < 0", "it*: n IN (-1, 1, 2)", "other: n = 9"]}
    assert transformed("FilterRows", rules, table_of(n="int"), [(-1,), (1,), (2,), (3,)])[1] == [(-1,), (2,)]


@pytest.mark.parametrize(
    ("plugin", "options", "words"),
    [
        ("DropColumns", {"columns": "items.id"}, "part of the key"),
        ("DropColumns", {"columns": "items.nmae"}, "Did you mean name"),
        ("HashColumns", {"columns": "name"}, "'secret' is required"),
        ("FilterRows", {"where": "id > 1"}, "malformed"),
        ("FilterRows", {"where": "items: size > 1"}, "size"),
        ("MapTables", {"rename": "items=*"}, "no more"),
        ("ChangeColumns", {"operation": "name"}, "already has a column"),
        ("ChangeColumns", {}, "give soft_delete"),
    ],
)
def test_a_bad_rule_is_refused(plugin, options, words):
    with pytest.raises(BadInput, match=words):
        flows(plugin, options, table_of(key=("id",), id="int", name="string"))


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (SyncRules(soft_delete=True), "Add --follow"),
        (SyncRules(hash_columns=("a",)), "SEAWAY_HASH_KEY"),
        (SyncRules(column_types=("bigint",)), "--type is malformed"),
    ],
)
def test_sync_refuses_options_that_cannot_work(rules, words, monkeypatch):
    monkeypatch.delenv("SEAWAY_HASH_KEY", raising=False)
    with pytest.raises(BadInput, match=words):
        sync_job(*URLS, rules=rules)


def test_only_rules_that_are_given_change_a_job_and_its_name():
    plain = sync_job(*URLS)
    assert sync_job(*URLS, rules=SyncRules()) == plain
    assert sync_job(*URLS, rules=SyncRules(exclude=("a",)))["env"]["job.name"] != plain["env"]["job.name"]
