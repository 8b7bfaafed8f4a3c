import fnmatch
import random

import pytest

from seaway.errors import BadInput
from seaway.jobs.patterns import TableIndex, select_tables
from tests.unit.samples import table

NAMES = ["public.orders", "public.Orders", "public.order_lines", "sales.orders", "sales.stock", "sales.a*", "sales.a.b"]
TABLES = [table(name.partition(".")[2], namespace=name.partition(".")[0]) for name in NAMES]


def chosen(patterns=(), regexes=()):
    return [each.full_name for each in select_tables(TABLES, patterns, regexes)]


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        ([], NAMES),
        (["orders"], ["public.orders", "sales.orders"]),
        (["Orders"], ["public.Orders"]),
        (['"public"."Orders"'], ["public.Orders"]),
        (["SALES.STOCK"], ["sales.stock"]),
        (["shop.sales.orders"], ["sales.orders"]),
        (["public.*"], NAMES[:3]),
        (["*.orders"], ["public.orders", "sales.orders"]),
        (["s*"], ["sales.stock"]),
        (["a*"], ["sales.a*"]),
        (["a.b"], ["sales.a.b"]),
        (["stock", "order_?ines", "st*"], ["public.order_lines", "sales.stock"]),
    ],
    ids=lambda value: ",".join(value),
)
def test_patterns_choose_each_table_once_in_the_sources_order(patterns, names):
    assert chosen(patterns) == names


def test_a_regular_expression_must_match_a_whole_name():
    assert chosen(regexes=[r"shop\.public\.order."]) == ["public.orders"]


def test_globs_agree_with_fnmatch():
    rng = random.Random(0)
    names = sorted({"".join(rng.choices("ab+", k=rng.randint(1, 5))) for _ in range(60)})
    tables = [table(name) for name in names]
    for _ in range(200):
        pattern = "".join(rng.choices("ab+*?", [2, 2, 1, 3, 1], k=rng.randint(1, 6)))
        if matches := fnmatch.filter(names, pattern):
            assert [each.name for each in select_tables(tables, [pattern])] == matches
        else:
            with pytest.raises(BadInput, match="matches no table"):
                select_tables(tables, [pattern])


@pytest.mark.timeout(10)
def test_a_pattern_with_many_stars_is_decided_quickly():
    with pytest.raises(BadInput, match="matches no table"):
        select_tables([table("a" * 63)], ["*a" * 30 + "*b"])


def test_a_pattern_that_matches_nothing_is_refused_with_the_nearest_name():
    with pytest.raises(BadInput, match=r"'stok' matches no table.*Did you mean sales\.stock\?"):
        chosen(["orders", "stok"])


@pytest.mark.timeout(20)
def test_a_name_is_found_without_a_look_at_every_table():
    tables = TableIndex(table(f"t{n}") for n in range(10_000))
    for each in tables:
        assert select_tables(tables, [each.full_name]) == [each]
    assert select_tables(tables, ["T77", '"public"."t9"']) == [tables[9], tables[77]]
    with pytest.raises(BadInput, match=r"Did you mean public\.t5123\?"):
        select_tables(tables, ["t5123s"])


def test_a_broken_regular_expression_is_refused():
    with pytest.raises(BadInput, match="not a regular expression"):
        chosen(regexes=["*.orders"])


def test_an_empty_database_is_refused():
    with pytest.raises(BadInput, match="no tables"):
        select_tables([])
