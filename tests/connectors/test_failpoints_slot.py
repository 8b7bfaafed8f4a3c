"""A capture is held as it changes the source, while its successor starts to read."""

import contextlib
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from seaway.errors import Transient
from seaway.failpoints import Mode
from tests.connectors.postgres_jobs import source_on
from tests.support.database import Database
from tests.support.failpoints import breaking, named
from tests.support.tables import BINS, PINGS
from tests.support.waiting import wait_for


def whole_life(source, log):
    log.create(30)
    log.serve([source])
    log.publish(source.tables())
    log.keep_only([])
    log.drop()


@breaking(*((point,) for point in named("slot")), modes=[Mode.HOLD])
def test_a_replaced_capture_keeps_no_lock_and_changes_nothing(failpoints, points, mode, postgres_server, settings):
    database, source_id = Database(postgres_server), uuid.uuid4().hex[:16]
    database.run(BINS, PINGS)
    source = source_on(database, settings, "Postgres-CDC")
    failpoints.arm(*points, mode)
    with (
        contextlib.closing(source.open_log(source_id)) as old,
        ThreadPoolExecutor(1) as thread,
        contextlib.ExitStack() as cleanup,
    ):
        replaced = thread.submit(whole_life, source, old)
        failpoints.await_fired(*points)
        try:
            new = cleanup.enter_context(contextlib.closing(source.open_log(source_id)))
            start = new.create(10)
            new.serve([source])
            new.publish(source.tables())
            database.run("SET lock_timeout = '10s'; ALTER TABLE bins ADD depth int")
        finally:
            outcome = failpoints.release(*points)
        with pytest.raises(Transient):
            replaced.result()
        assert outcome.startswith("refused")
        assert new.changed_tables(source.tables()) == [None, None]
        new.tail(*start)
        database.run("INSERT INTO pings VALUES ('after')")
        wait_for(lambda: any(packet.position.boundary for packet in new.poll()))
        new.close()
        with contextlib.closing(source.open_log(source_id)) as last:
            last.drop()
    assert database.traces() == []
