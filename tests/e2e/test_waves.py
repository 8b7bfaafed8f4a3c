"""Many batch jobs on one worker."""

import pytest

from seaway.model.public import JobState
from tests.support.background import repeating
from tests.support.database import Database
from tests.support.processes import tree
from tests.support.proxy import Proxy
from tests.support.tables import BINS, small_tables
from tests.support.waiting import wait_for

MANY_BINS = "INSERT INTO bins SELECT n, repeat('b', 200) FROM generate_series(3, 150000) n; ANALYZE bins"


def copy_each(lab, tables):
    lab.submit_each(tables, follow=False)
    lab.await_jobs(tables, JobState.FINISHED)
    assert lab.target.contents(*tables) == lab.source.contents(*tables)


@pytest.mark.slow
def test_a_flood_runs_in_few_spark_jobs_on_few_connections_which_then_expire(lab):
    tables, waves = small_tables(lab.source, 60), lab.gauge("waves_total")
    with repeating(lambda: max(lab.source.connections(), lab.target.connections()), 0.1) as connections:
        copy_each(lab, tables)
    assert 1 <= max(connections) <= 10
    wait_for(lambda: lab.source.connections() == lab.target.connections() == 0, 20)
    assert 1 <= lab.gauge("waves_total") - waves < 30


@pytest.mark.slow
def test_the_cap_on_connections_holds_across_workers(lab):
    tables = small_tables(lab.source, 100)
    with lab.second("worker"):
        wait_for(lambda: [s.values.get("connection_share") for s in lab.client.metrics()].count(3) == 2)
        with repeating(lambda: max(lab.source.connections(), lab.target.connections()), 0.05) as connections:
            copy_each(lab, tables)
        wait_for(lambda: sum(s.values.get("splits_read_total", 0) > 0 for s in lab.client.metrics()) == 2)
    assert max(connections) <= 10
    wait_for(lambda: 7 in [sample.values.get("connection_share") for sample in lab.client.metrics()])


@pytest.mark.slow
def test_threads_files_and_classes_stay_flat_from_job_to_job(lab):
    def in_use(flood):
        copy_each(lab, small_tables(lab.source, 100, f"flood{flood}_"))
        wait_for(lambda: lab.source.connections() == lab.target.connections() == 0)
        processes = tree(lab.pid("worker"))
        return (
            sum(p.num_threads() for p in processes),
            sum(p.num_fds() for p in processes),
            lab.gauge("jvm_loaded_classes"),
        )

    first, _, third = (in_use(flood) for flood in range(3))
    assert all(later - earlier < 60 for earlier, later in zip(first, third, strict=True)), (first, third)


@pytest.mark.slow
def test_small_jobs_and_a_stream_pass_a_big_job_that_holds_every_copy_task(lab):
    lab.source.run(BINS, MANY_BINS)
    lab.target.run("CREATE TABLE bins (id int PRIMARY KEY, tag text)")
    *tables, live = small_tables(lab.source, 6)
    with lab.target.gate("bins"):
        lab.submit(follow=False, tables=["bins"], split_rows=20_000)
        wait_for(lambda: len(lab.target.held_at_gate()) == lab.settings.copy_tasks)
        copy_each(lab, tables)
        lab.start(live, tables=[live])
        lab.source.run(f"DELETE FROM {live} WHERE id = 3")
        lab.assert_replicated(live, name=live)
        lab.start("as big", follow=False, tables=["bins"], target=(other := Database(lab.target.server)).url)
    lab.assert_replicated("bins")
    assert other.contents("bins") == lab.source.contents("bins")


def test_jobs_that_hang_wait_for_a_lock_or_have_a_dead_database_hold_up_no_other(lab):
    hanging, locked, dead, *sound = small_tables(lab.source, 15)
    lab.target.run(*(f"CREATE TABLE {name} (id int PRIMARY KEY, tag text)" for name in (hanging, locked)))
    with lab.target.gate(hanging), lab.target.session() as holder, Proxy(lab.target.server) as proxy:
        holder.execute(f"BEGIN; LOCK {locked} IN SHARE MODE")
        proxy.answer_none()
        lab.submit(dead, follow=False, tables=[dead], target=proxy.url(lab.target.name))
        lab.submit_each([hanging, locked], follow=False)
        lab.target.held_at_gate()
        copy_each(lab, sound)
        assert lab.status(hanging).state is lab.status(locked).state is JobState.RUNNING
    lab.await_jobs([hanging, locked], JobState.FINISHED)
    assert lab.target.contents(hanging, locked) == lab.source.contents(hanging, locked)
    assert "target" in lab.failure(dead)


def test_jobs_that_begin_together_read_their_table_once(lab):
    lab.source.run(BINS, "INSERT INTO bins SELECT n, n FROM generate_series(3, 120000) n; ANALYZE bins")
    targets = {f"copy{number}": Database(lab.target.server) for number in range(3)}
    reads, deliveries = lab.gauge("splits_read_total"), lab.gauge("splits_delivered_total")
    with lab.frozen("worker"):
        lab.client.submit_all({name: lab.job(t.url, follow=False, split_rows=25_000) for name, t in targets.items()})
        wait_for(lambda: all(status.tables for status in lab.client.jobs()))
    lab.await_jobs(targets, JobState.FINISHED)
    for target in targets.values():
        assert target.contents("bins") == lab.source.contents("bins")
    wait_for(lambda: lab.gauge("splits_read_total") - reads >= 4)
    wait_for(
        lambda: lab.gauge("splits_delivered_total") - deliveries == 3 * (lab.gauge("splits_read_total") - reads), 5
    )
