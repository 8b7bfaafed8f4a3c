"""Many streams on one worker."""

import contextlib
import itertools
from urllib.parse import urlsplit

import psutil
import pytest

from seaway.model.public import JobState, LaneKind
from tests.support.background import repeating
from tests.support.tables import small_tables
from tests.support.waiting import wait_for


def follow_each(lab, count):
    tables = small_tables(lab.source, count)
    lab.submit_each(tables)
    lab.await_jobs(tables, JobState.RUNNING)
    assert_all_replicated(lab, tables)
    return tables


def assert_all_replicated(lab, tables):
    lab.cli("wait", *tables)
    assert lab.target.contents(*tables) == lab.source.contents(*tables)


@contextlib.contextmanager
def trickling(lab, table, pause_s=0.1):
    with lab.source.session() as session:
        keys = itertools.count(lab.source.value(f"SELECT max(id) + 1 FROM {table}"))
        with repeating(lambda: session.execute(f"INSERT INTO {table} VALUES ({next(keys)}, 'new')"), pause_s):
            yield


def await_changes(lab, table, count):
    rows = lab.source.value(f"SELECT count(*) FROM {table}")
    wait_for(lambda: lab.target.value(f"SELECT count(*) FROM {table}") >= rows + count)


def await_lane(lab, name, kind):
    lab.until(lambda status: status.pipelines[0].lane is kind, name)


@pytest.mark.slow
def test_quiet_streams_share_a_slot_a_lane_and_connections_and_write_nothing(lab):
    busy, *quiet = tables = follow_each(lab, 20)
    positions = "SELECT job, xmin::text FROM _seaway.positions WHERE job <> %s ORDER BY job"
    stored = lab.target.rows(positions, busy)
    with trickling(lab, busy, 0.02), repeating(lambda: lab.source.connections(), 0.2) as connections:
        await_changes(lab, busy, 200)
        assert wait_for(lambda: lab.gauge("lanes_in_use") == 1)
    assert_all_replicated(lab, tables)
    captures = psutil.Process(lab.pid("capture")).net_connections()
    assert sum(line.raddr.port == urlsplit(lab.source.url).port for line in captures if line.raddr) == 2
    assert lab.target.rows(positions, busy) == stored
    assert (len(lab.source.slots()), max(*connections, lab.target.connections()) <= 10) == (1, True)
    assert {status.pipelines[0].lane for status in lab.client.jobs() if status.name in quiet} == {LaneKind.SHARED}

    lab.source.run(*(f"UPDATE {table} SET tag = 'woken' WHERE id = 2" for table in quiet))
    wait_for(lambda: lab.target.contents(*tables) == lab.source.contents(*tables))


@pytest.mark.slow
def test_a_job_of_many_tables_follows_the_few_that_change(lab):
    tables = small_tables(lab.source, 60)
    lab.start()
    with trickling(lab, tables[7], 0.02), trickling(lab, tables[41], 0.02):
        await_changes(lab, tables[7], 30)
        lab.source.run(f"ALTER TABLE {tables[9]} ADD note text DEFAULT 'x'", f"DELETE FROM {tables[9]} WHERE id = 1")
        await_changes(lab, tables[41], 30)
    lab.assert_replicated()


@pytest.mark.slow
def test_a_stream_that_hangs_is_evicted_and_rejoins(lab):
    stuck, sound = tables = follow_each(lab, 2)
    with trickling(lab, sound), trickling(lab, stuck):
        await_changes(lab, stuck, 10)
        with lab.target.gate(stuck):
            lab.target.held_at_gate()
            await_lane(lab, stuck, LaneKind.EVICTED)
            await_changes(lab, sound, 10)
        await_lane(lab, stuck, LaneKind.SHARED)
    assert_all_replicated(lab, tables)


@pytest.mark.slow
def test_a_busy_stream_gets_its_own_lane_until_it_is_quiet(lab):
    busy, quiet = tables = follow_each(lab, 2)
    lab.target.run(
        f"""CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_sleep(0.06); RETURN NEW; END';
        CREATE TRIGGER dawdle BEFORE INSERT ON {busy} FOR EACH ROW EXECUTE FUNCTION dawdle();
        ALTER TABLE {busy} ENABLE ALWAYS TRIGGER dawdle"""
    )
    with trickling(lab, quiet):
        with trickling(lab, busy):
            await_lane(lab, busy, LaneKind.OWN)
            await_changes(lab, busy, 30)
            assert wait_for(lambda: lab.gauge("lanes_in_use") == 2)
            assert lab.status(quiet).pipelines[0].lane is LaneKind.SHARED
        await_lane(lab, busy, LaneKind.SHARED)
    assert_all_replicated(lab, tables)


@pytest.mark.slow
def test_a_lane_whose_process_is_killed_starts_again(lab):
    (table,) = tables = follow_each(lab, 1)
    with trickling(lab, table, 0.02):
        await_changes(lab, table, 20)
        processes = psutil.Process(lab.pid("worker")).children(recursive=True)
        for task in [process for process in processes if process.parent().parent().name() == "java"]:
            task.kill()
        await_changes(lab, table, 20)
        steps = lab.gauge("lane_steps_total")
        wait_for(lambda: lab.gauge("lane_steps_total") > steps + 20)
    assert_all_replicated(lab, tables)
