"""The source's slot and the cache: nothing is skipped, and nothing piles up."""

import os
import signal

import pytest
from confluent_kafka import TopicPartition

from seaway.bus.admin import Admin
from seaway.bus.clients import new_consumer, new_producer
from seaway.cache.reader import CacheReader
from tests.support.database import Database
from tests.support.processes import tree
from tests.support.tables import BINS
from tests.support.waiting import wait_for

THE_SLOT = "FROM pg_replication_slots WHERE database = current_database()"


def offsets(lab):
    consumer = new_consumer(lab.settings)
    try:
        return consumer.get_watermark_offsets(TopicPartition(lab.cache().name, 0), 10)
    finally:
        consumer.close()


def assert_refused_until_resync(lab, cause):
    failure = lab.failure()
    assert cause in failure
    assert "seaway resync" in failure
    assert lab.target.rows("SELECT id FROM bins ORDER BY id") == [(1,), (2,)]
    lab.cli("resync", lab.name)
    lab.source.run("INSERT INTO bins VALUES (-1, 'after')")
    lab.assert_replicated("bins")


def test_slot_that_was_created_again_is_refused(lab):
    lab.source.run(BINS)
    lab.start()
    ((slot,),) = lab.source.slots()
    with lab.frozen("capture"):
        lab.source.run(
            f"SELECT pg_terminate_backend(active_pid, 10000) {THE_SLOT}",
            "INSERT INTO bins VALUES (3, 'gap'); DELETE FROM bins WHERE id = 1",
            f"SELECT pg_drop_replication_slot('{slot}')",
            f"SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')",
        )
    assert_refused_until_resync(lab, "created again")


def test_slot_that_lost_its_log_is_refused(lab):
    lab.source.run(BINS)
    lab.start()
    with lab.frozen("capture"), lab.source.server_settings(max_slot_wal_keep_size="1MB"):
        lab.source.run(f"SELECT pg_terminate_backend(active_pid, 10000) {THE_SLOT}", "DELETE FROM bins WHERE id = 1")
        for n in range(3, 7):
            lab.source.run(f"INSERT INTO bins VALUES ({n}, 'gap')", "SELECT pg_switch_wal()", "CHECKPOINT")
        assert lab.source.value(f"SELECT wal_status {THE_SLOT}") == "lost"
    assert_refused_until_resync(lab, "max_slot_wal_keep_size")


def test_transaction_that_began_first_and_commits_last_survives_a_restart(lab):
    lab.source.run(BINS)
    lab.start()
    with lab.source.session() as slow:
        slow.execute("BEGIN; INSERT INTO bins VALUES (30, 'a')")
        lab.source.run("INSERT INTO bins VALUES (31, 'b')")
        lab.assert_replicated()
        lab.kill("capture")
        slow.execute("COMMIT")
    lab.assert_replicated()


def test_capture_killed_inside_a_transaction_delivers_each_row_once(lab):
    lab.source.run("CREATE TABLE heap (n int, pad text); ALTER TABLE heap REPLICA IDENTITY FULL")
    capture, source_id = lab.pid("capture"), lab.start().pipelines[0].source_id
    # COPY logs many rows under one position.
    with lab.source.session() as cursor, CacheReader(lab.settings, source_id) as cache:
        cursor.execute("COPY heap FROM PROGRAM $$seq 200000 | sed 's/$/,%s/'$$ (FORMAT csv)" % ("p" * 200))
        wait_for(lambda: not cache.last().frame.at_boundary)
        os.kill(capture, signal.SIGKILL)
        assert not cache.last().frame.at_boundary
    lab.assert_replicated()


@pytest.mark.slow
def test_huge_transaction_outlasts_a_kill_in_bounded_memory_and_leaves_nothing_if_rolled_back(lab):
    def largest_task_mb():
        tasks = [p for p in tree(lab.pid("worker")) if "pyspark.worker" in p.cmdline()]
        return max(task.memory_full_info().uss for task in tasks) >> 20

    fill = "INSERT INTO bins SELECT n, repeat(md5(n::text), 30) FROM generate_series(3, 500000) n"  # 480 MB.
    lab.source.run(BINS)
    lab.start()
    with lab.source.server_settings(wal_sender_timeout="10s"):
        lab.source.run(f"BEGIN; {fill}; ROLLBACK")
        lab.assert_replicated()
        with lab.target.gate("bins", "NEW.id = 450000"):
            lab.source.run(fill)
            lab.target.held_at_gate()
            assert largest_task_mb() < 250
            lab.kill("worker")
            assert lab.target.value("SELECT count(*) FROM bins") == 2
        lab.settle()
    contents = "SELECT md5(string_agg(md5(t::text), '' ORDER BY id)) FROM bins t"
    assert lab.target.value(contents) == lab.source.value(contents)


def test_source_is_not_acknowledged_while_the_broker_is_away(lab):
    lab.source.run(BINS)
    lab.start()
    with lab.frozen("broker"):
        lab.source.run("INSERT INTO bins VALUES (3, 'waiting')")
        end, now = lab.source.rows("SELECT pg_current_wal_flush_lsn(), now()")[0]
        replies = set()

        def replied_twice():
            sender = f"pid = (SELECT active_pid {THE_SLOT}) AND sent_lsn >= '{end}'"
            replies.update(lab.source.rows(f"SELECT reply_time FROM pg_stat_replication WHERE {sender}"))
            return len({time for (time,) in replies if time > now}) >= 2

        wait_for(replied_twice)
        assert lab.source.value(f"SELECT confirmed_flush_lsn < '{end}' {THE_SLOT}")
    lab.assert_replicated()


def test_slot_advances_while_the_target_is_down(lab):
    lab.source.run(BINS)
    lab.start()
    lab.target.server.stop(immediate=True)
    lab.source.run(*(f"INSERT INTO bins VALUES ({n}, 'cached')" for n in range(3, 500)))
    lab.await_cached()
    lab.until(lambda status: any("unreachable" in problem.cause for problem in status.problems))
    lab.target.server.start()
    lab.assert_replicated()


def test_source_that_crashes_is_followed_on(lab):
    lab.source.run(BINS, "CREATE TABLE heap (n int); ALTER TABLE heap REPLICA IDENTITY FULL")
    lab.start()
    lab.source.run("INSERT INTO heap VALUES (1)")
    lab.settle()
    lab.source.server.stop(immediate=True)
    lab.source.server.start()
    lab.source.run("INSERT INTO heap VALUES (2)")
    lab.assert_replicated()


def test_idle_slot_keeps_no_log(lab):
    lab.source.run(BINS, "CREATE TABLE noise (pad text)")
    lab.start(tables=["bins"])
    other = Database(lab.source.server)
    other.run("CREATE TABLE noise (pad text)")
    for database in (lab.source, other):
        database.run("INSERT INTO noise SELECT repeat('n', 1000) FROM generate_series(1, 20000)")
        end = lab.source.value("SELECT pg_current_wal_flush_lsn()")
        # The server moves restart_lsn only to its own snapshot records, which it writes every 15 s.
        passed = f"SELECT restart_lsn >= '{end}', pg_log_standby_snapshot() {THE_SLOT}"
        wait_for(lambda passed=passed: lab.source.value(passed))
    assert lab.until(lambda status: status.pipelines[0].retained_bytes is not None)
    lab.cli("delete", lab.name)
    assert lab.source.traces() == []


def test_cache_is_trimmed_behind_its_slowest_reader(lab):
    lab.source.run(BINS)
    slow_target = Database(lab.target.server)
    lab.start()
    lab.start("slow", target=slow_target.url)
    lab.pause("slow")
    _, paused_at = offsets(lab)
    for n in range(3, 6):
        lab.source.run(f"INSERT INTO bins VALUES ({n}, 'kept')")
        lab.settle()
    low, end = offsets(lab)
    assert low < paused_at
    lab.client.resume("slow")
    lab.source.run("INSERT INTO bins VALUES (6, 'last')")
    lab.assert_replicated(target=slow_target, name="slow")
    wait_for(lambda: offsets(lab)[0] >= end)


def pause_and_change(lab):
    lab.source.run(BINS)
    lab.start()
    lab.pause()
    lab.source.run("INSERT INTO bins SELECT n, 'gap' FROM generate_series(3, 1002) n; DELETE FROM bins WHERE id = 1")
    lab.await_cached()


def test_changes_removed_from_the_cache_are_not_skipped(lab):
    pause_and_change(lab)
    _, end = offsets(lab)
    lab.source.run("INSERT INTO bins VALUES (2000, 'beyond')")
    lab.await_cached()
    Admin(lab.settings).trim(lab.cache().name, end)
    lab.client.resume(lab.name)
    assert_refused_until_resync(lab, "no longer holds")


def test_cache_that_was_created_again_is_refused(lab):
    pause_and_change(lab)
    admin, cache, (_, end) = Admin(lab.settings), lab.cache(), offsets(lab)
    admin.delete(cache.name)
    wait_for(lambda: admin.topic_id(cache.name) is None)
    admin.create([cache])
    producer = new_producer(lab.settings)
    for _ in range(end + 100):
        producer.produce(cache.name, b"filler")
    producer.flush()
    lab.client.resume(lab.name)
    assert_refused_until_resync(lab, "cache")
