import pytest

from seaway.bus.topics import Topic
from seaway.model.base import Problem
from seaway.model.messages import CatalogRefresh, TableLookup, TablesFound
from seaway.model.plans import Connector
from seaway.model.public import EventType
from seaway_catalog.lookups import Answered, Ask, Catalog, Fetched
from tests.unit.driver import Driver, sent
from tests.unit.samples import table

A, B = table("a", version="1"), table("b", version="1")
REFUSED = Problem(cause="The password is wrong.", fix="Correct it.")
SOURCE = Connector(plugin="Jdbc", options="{}")
LOOKUP = TableLookup(job_name="orders", pipeline="p", revision=3, source=SOURCE)
REFRESH = CatalogRefresh(command_id="c1", reply_in_json=True, source=SOURCE)


@pytest.fixture
def catalog():
    return Driver(Catalog())


def test_a_lookups_answer_goes_to_its_job(catalog):
    assert catalog.handle("e", LOOKUP).effects == [Ask("e", LOOKUP)]
    [send] = catalog.handle("e", Answered(LOOKUP, [B])).sends
    assert (send.key, send.message.revision, [entry.table for entry in send.message.tables]) == ("orders", 3, [B])
    assert sent(catalog.handle("e", Answered(LOOKUP, problem=REFUSED)), TablesFound)[0].problem == REFUSED


def test_a_refresh_is_answered_as_a_command(catalog):
    [good] = catalog.handle("e", Answered(REFRESH, [A, B])).sends
    [bad] = catalog.handle("e", Answered(REFRESH, problem=REFUSED)).sends
    assert (good.topic, good.as_json, good.message.message) == (Topic.EVENTS, True, "Read 2 tables of e.")
    assert (bad.message.type, bad.message.command_id, bad.message.fix) == (EventType.REJECTED, "c1", REFUSED.fix)


def test_a_tables_version_rises_only_when_it_changes(catalog):
    def published(*tables):
        catalog.restart()
        return {send.key: send.message and send.message.version for send in catalog.handle("e", Fetched(tables)).sends}

    assert published(A, B) == {"e/public.a": 1, "e/public.b": 1}
    assert published(A.but(estimated_rows=9), B) == {}
    assert published(A.but(version="2")) == {"e/public.a": 2, "e/public.b": None}
