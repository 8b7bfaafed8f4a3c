"""A writer that was replaced, or a batch that runs again, changes nothing twice."""

import contextlib
import json
import os
import signal
from dataclasses import replace

import psutil
import pytest

from seaway.connectors.protocols import Writer
from seaway.connectors.registry import open_sink
from seaway.errors import Fenced, Transient
from seaway.model.plans import Connector
from seaway.model.progress import Cursor
from tests.support.processes import local_ports, tree
from tests.support.tables import BINS, PINGS
from tests.support.waiting import wait_for


def test_target_refuses_an_old_epoch_and_an_old_position(lab):
    sink = open_sink(Connector(plugin="Jdbc", options=json.dumps({"url": lab.target.url})), lab.settings)
    old = Writer("pipeline", "job", epoch=1, endpoint="", follows=True, table_count=0)
    new = replace(old, epoch=2)
    start, first, second = (
        Cursor(topic_id="t", log_id="l", offset=n, sequence=n, position=f"0/{n}") for n in (1, 2, 3)
    )
    sink.claim(old)
    sink.save(old, start, {})
    assert sink.claim(new).cursor == start

    with pytest.raises(Fenced), sink.open_changes(old, start, 10) as changes:
        changes.finish(second, {})
    with pytest.raises(Fenced):
        sink.claim(old)
    with sink.open_changes(new, start, 10) as changes:
        changes.finish(first, {})
    with pytest.raises(Transient), sink.open_changes(new, start, 10) as changes:
        changes.finish(second, {})
    assert sink.claim(new).cursor == first


@pytest.mark.slow
def test_frozen_worker_is_replaced_and_cannot_commit_when_it_wakes(lab):
    lab.source.run(BINS, PINGS)
    lab.start()
    with lab.second("worker"):
        with contextlib.ExitStack() as frozen:
            with lab.target.gate("bins", on="UPDATE"):
                lab.source.run("INSERT INTO pings VALUES ('once', 1, NULL); UPDATE bins SET tag = 'older'")
                lab.target.held_at_gate()
                frozen.enter_context(lab.frozen("worker"))
            uncommitted = "SELECT 1 FROM pg_stat_activity WHERE state = 'idle in transaction'"
            wait_for(lambda: lab.target.rows(uncommitted))
            lab.source.run("UPDATE bins SET tag = 'newer'")
            lab.assert_replicated()
        lab.source.run("INSERT INTO pings VALUES ('awake', 2, NULL)")
        lab.assert_replicated()
    # The first worker has shown that it is awake once the job is back with it.
    lab.assert_replicated()


@pytest.mark.slow
def test_frozen_capture_is_replaced_and_adds_nothing_when_it_wakes(lab):
    lab.source.run(PINGS)
    lab.start()
    with lab.second("capture"):
        with lab.frozen("capture"):
            lab.source.run("INSERT INTO pings VALUES ('sent to both', 1, NULL)")
            lab.assert_replicated()
        lab.source.run("INSERT INTO pings VALUES ('awake', 2, NULL)")
        lab.assert_replicated()
    lab.source.run("INSERT INTO pings VALUES ('back with the first', 3, NULL)")
    lab.assert_replicated()


@pytest.mark.parametrize("victim", ["driver", "task"])
@pytest.mark.slow
def test_batch_that_committed_unheard_is_not_written_again(lab, victim):
    lab.source.run(PINGS)
    lab.start()
    with lab.target.gate("pings", deferred=True):
        lab.source.run("INSERT INTO pings VALUES ('once', 1, NULL)")
        (backend,) = lab.target.held_at_gate()
        port = lab.target.value("SELECT client_port FROM pg_stat_activity WHERE pid = %s", backend)
        (task,) = [p for p in tree(lab.pid("jvm")) if port in local_ports(p)]
        driver = psutil.Process(lab.pid("worker"))
        # Held still, so that it cannot end the server's transaction before that has committed.
        driver.suspend()
        task.kill()
    wait_for(lambda: lab.target.rows("SELECT 1 FROM pings WHERE host = 'once'"))
    os.kill(driver.pid, signal.SIGKILL if victim == "driver" else signal.SIGCONT)
    lab.source.run("INSERT INTO pings VALUES ('next', 2, NULL)")
    lab.assert_replicated()
