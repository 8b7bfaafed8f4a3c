import json
import random

import pytest

from seaway.bus.topics import Topic
from seaway.model.base import Problem
from seaway.model.messages import TableLookup, TablesFound
from seaway.model.plans import Connector
from seaway_catalog.lookups import Catalog, Fetched
from tests.unit.driver import Driver, sent
from tests.unit.samples import job, table

A, B = table("a", version="1"), table("b", version="1")
REFUSED = Problem(cause="The password is wrong.")


def lookup(pipeline, password="right", **options):
    source = Connector(plugin="Jdbc", options=json.dumps(job(password=password, **options)["source"][0]))
    return TableLookup(job_name=f"job {pipeline}", pipeline=pipeline, revision=1, source=source)


@pytest.fixture
def catalog(settings):
    return Driver(Catalog(settings))


def tables(found):
    return tuple(entry.table for entry in found.tables)


def test_lookups_that_arrive_during_a_fetch_share_the_next_one(catalog):
    assert sum(len(catalog.handle("e", lookup(f"p{n}")).effects) for n in [0, *range(50), 7]) == 1
    first, second = catalog.handle("e", Fetched([A])), catalog.handle("e", Fetched([A, B]))
    assert (len(first.effects), len(second.effects)) == (1, 0)
    assert [(found.pipeline, tables(found)) for found in sent(first, TablesFound)] == [("p0", (A,))]
    assert [(f.pipeline, tables(f)) for f in sent(second, TablesFound)] == [(f"p{n}", (A, B)) for n in range(1, 50)]


def test_each_lookup_gets_its_own_choice_or_its_own_problem(catalog):
    for message in (lookup("first"), lookup("good", table_path="b"), lookup("bad", table_path="c"), Fetched([A, B])):
        catalog.handle("e", message)
    good, bad = catalog.handle("e", Fetched([A, B])).sends
    assert (good.key, tables(good.message), good.message.problem) == ("job good", (B,), None)
    assert bad.key == "job bad" and "matches no table" in bad.message.problem.cause and bad.message.problem.bad_input


@pytest.mark.parametrize("seed", range(15))
def test_a_lookup_is_answered_once_by_a_later_fetch_under_its_own_login(catalog, seed):
    rng, fetches, asked, answered = random.Random(seed), {}, {}, []

    def tell(endpoint, message, step):
        decision = catalog.handle(endpoint, message)
        for fetch in decision.effects:
            assert fetch.endpoint == endpoint and endpoint not in fetches
            fetches[endpoint] = (json.loads(fetch.source.options)["password"], step)
        return sent(decision, TablesFound)

    for step in range(100):
        if step < 50 and (not fetches or rng.random() < 0.7):
            endpoint, password = rng.choice("ef"), rng.choice(["right", "wrong", "also wrong"])
            asked[f"p{step}"] = (endpoint, password, step)
            for _ in range(rng.randint(1, 2)):
                assert tell(endpoint, lookup(f"p{step}", password), step) == []
        elif fetches:
            endpoint = rng.choice(list(fetches))
            password, began = fetches.pop(endpoint)
            for found in tell(endpoint, Fetched([A]) if password == "right" else Fetched([], REFUSED), step):
                assert asked[found.pipeline][:2] == (endpoint, password) and asked[found.pipeline][2] <= began
                assert (tables(found), found.problem) == (((A,), None) if password == "right" else ((), REFUSED))
                answered.append(found.pipeline)
    assert sorted(answered) == sorted(asked)


def test_a_restart_forgets_the_fetch_that_died_with_it(catalog):
    for message in (lookup("p"), lookup("q"), Fetched([A])):
        catalog.handle("e", message)
    catalog.restart()
    assert len(catalog.handle("e", lookup("q")).effects) == 1


def test_a_tables_version_rises_only_when_it_changes(catalog):
    def published(fetched):
        catalog.restart()
        catalog.handle("e", lookup("p"))
        sends = catalog.handle("e", fetched).sends
        return {s.key: s.message and s.message.version for s in sends if s.topic is Topic.CATALOG_TABLES}

    assert published(Fetched([A, B])) == {"e/public.a": 1, "e/public.b": 1}
    assert published(Fetched([], REFUSED)) == {}
    assert published(Fetched([A.but(estimated_rows=9), B])) == {}
    assert published(Fetched([A.but(version="2")])) == {"e/public.a": 2, "e/public.b": None}
