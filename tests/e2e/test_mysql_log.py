"""Jobs that follow a binary log: nothing is skipped or doubled, and a loss is said once and can be repaired."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from seaway.cache.frames import raw_payload
from seaway.cache.reader import CacheReader
from seaway.connectors.mysql.binlog import positions
from seaway.model.progress import Phase
from tests.support.background import repeating
from tests.support.binlog import KINDS, own_server, prepare, present, purge
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for

URNS = "CREATE TABLE urns (id int PRIMARY KEY, a int, note text)", "INSERT INTO urns VALUES (1, 1, 'x'), (2, 2, 'y')"
MARKS = "CREATE TABLE marks (n int, note text)"  # Without a key, a change that came twice would show.


@pytest.fixture(scope="module", params=KINDS)
def server(request):
    with own_server(request.param) as started:
        yield started


@pytest.fixture
def lab(lab_for, server):
    return lab_for(server, server)


def cache_of(lab):
    return CacheReader(lab.settings, lab.status().pipelines[0].source_id)


def await_cached(lab):
    horizon = present(lab.source)
    with cache_of(lab) as cache:
        wait_for(lambda: positions.has_reached(cache.last().frame.position.boundary, horizon))


def hang_up(lab):
    for (number,) in lab.source.rows("SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'"):
        lab.source.run(f"KILL {number}")
        wait_for(lambda n=number: not lab.source.rows("SELECT 1 FROM information_schema.processlist WHERE id = %s", n))


def test_whatever_sessions_log_arrives_or_pauses_only_its_table(lab):
    source, is_mariadb = lab.source, lab.source.server.flavour == "mariadb"
    source.run(*URNS, MARKS, "CREATE TABLE aside (id int)")
    prepare(source, "'early'", "INSERT INTO marks VALUES (1, 'prepared before the job')")
    lab.start(tables=["urns", "marks"])
    source.run("XA COMMIT 'early'", "INSERT INTO urns VALUES (3, 3, 'z')", "TRUNCATE urns", URNS[1])
    with source.server_settings(**{"log_bin_compress" if is_mariadb else "binlog_transaction_compression": 1}):
        source.run("INSERT INTO marks VALUES " + ", ".join(f"({n}, REPEAT('c', 700))" for n in range(150)))
    lab.assert_replicated("urns", "marks")

    lab.pause()
    with cache_of(lab) as cache:
        offset = cache.last().offset
        source.run("CREATE USER IF NOT EXISTS visitor IDENTIFIED BY 'hush'", "FLUSH TABLES")
        source.run("CREATE PROCEDURE tidy() DELETE FROM urns", "ALTER TABLE aside ADD day date DEFAULT (CURRENT_DATE)")
        source.run("INSERT INTO urns VALUES (4, 4, 'old shape')", "ALTER TABLE urns ADD z int AFTER id")
        source.run("SET binlog_row_image = MINIMAL", "UPDATE urns SET a = a + 10")
        prepare(source, "'kept'", "INSERT INTO marks VALUES (2, 'kept')")
        prepare(source, "'undone'", "INSERT INTO marks VALUES (3, 'undone')")
        await_cached(lab)
        cached = b"".join(raw_payload(stored.frame) for stored in cache.after(offset) if stored.frame.raw_bytes)
    assert b"old shape" in cached
    assert not any(word in cached for word in (b"visitor", b"tidy", b"aside", b"undone"))
    hang_up(lab)
    source.run("XA ROLLBACK 'undone'", "XA COMMIT 'kept'")
    lab.client.resume(lab.name)
    lab.assert_replicated("urns", "marks")

    source.run("SET binlog_format = STATEMENT", "UPDATE urns SET a = 0")
    source.run("INSERT INTO marks VALUES (4, 'still flowing')")
    assert "binlog_format=ROW" in str(lab.paused_table().problem)
    wait_for(lambda: lab.target.contents("marks") == source.contents("marks"))
    lab.cli("resync", lab.name, "--tables", "urns")
    lab.assert_replicated("urns", "marks")


def test_a_purge_matters_only_if_its_files_were_not_read(lab):
    lab.source.run(*URNS, "CREATE TABLE aside (id int)")
    lab.start(tables=["urns"])
    lab.pause()
    lab.source.run("UPDATE urns SET a = 5", "INSERT INTO aside VALUES (1)", "FLUSH BINARY LOGS")
    await_cached(lab)
    purge(lab.source)
    hang_up(lab)
    lab.client.resume(lab.name)
    lab.assert_replicated("urns")

    with lab.frozen("capture"):
        hang_up(lab)
        lab.source.run("DELETE FROM urns WHERE id = 1", "FLUSH BINARY LOGS")
        purge(lab.source)
    failure = lab.failure()
    assert "purged" in failure
    assert "seaway resync" in failure
    lab.cli("resync", lab.name)
    lab.source.run("INSERT INTO urns VALUES (3, 3, 'after')")
    lab.assert_replicated("urns")


@pytest.mark.slow
@pytest.mark.parametrize("server", ["mysql"], indirect=True)
def test_a_new_copy_gets_past_a_commit_whose_rows_were_purged(lab):
    lab.source.run(*URNS)
    prepare(lab.source, "'old'", "DELETE FROM urns WHERE id = 1")
    lab.source.run("FLUSH BINARY LOGS")
    purge(lab.source)
    lab.start()
    lab.source.run("XA COMMIT 'old'")
    assert "XA transaction" in lab.failure()
    lab.cli("resync", lab.name)
    lab.assert_replicated("urns")


@pytest.mark.slow
def test_a_commit_that_is_logged_but_not_visible_when_the_copy_starts_arrives_once(lab):
    source = lab.source
    source.run(*URNS, MARKS)
    if source.server.flavour == "mariadb":
        source.run("SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC")
        waiting = {"rpl_semi_sync_master_timeout": 3000, "rpl_semi_sync_master_enabled": 1}
    else:
        source.run("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'")
        waiting = {"rpl_semi_sync_source_timeout": 3000, "rpl_semi_sync_source_enabled": 1}
    with source.server_settings(**waiting), ThreadPoolExecutor(1) as thread:
        late = thread.submit(source.run, "BEGIN; UPDATE urns SET a = 7; INSERT INTO marks VALUES (7, 'late'); COMMIT")
        wait_for(lambda: source.rows("SELECT 1 FROM information_schema.processlist WHERE state LIKE '%semi-sync%'"))
        lab.submit()
        late.result()
    lab.assert_replicated("urns", "marks")


@pytest.mark.slow
@pytest.mark.parametrize("server", ["mysql", "mysql with gtids"], indirect=True)
def test_a_capture_that_is_killed_under_load_loses_and_doubles_nothing(lab):
    source, chance, numbers = lab.source, random.Random(15), itertools.count(10_000)
    rows = ", ".join(f"({n}, 0, 'copied')" for n in range(3, 5000))
    source.run(*URNS, MARKS, f"INSERT INTO urns VALUES {rows}")

    def write():
        one, two, three = (chance.randrange(5000) for _ in range(3))
        source.run(
            f"""BEGIN; UPDATE urns SET a = a + 1 WHERE id = {one};
            UPDATE urns SET id = {next(numbers)} WHERE id = {two};
            DELETE FROM urns WHERE id = {three}; INSERT INTO urns VALUES ({three}, 0, 'again');
            INSERT INTO marks VALUES ({one}, 'm'); COMMIT"""
        )

    with repeating(write):
        lab.submit(split_rows=250)
        lab.until(lambda status: any(table.state is not Phase.WAITING for table in status.tables))
        lab.kill("capture")
        lab.settle()
        with cache_of(lab) as cache:
            offset = cache.last().offset
            without_locks = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
            source.run(without_locks, "INSERT INTO marks SELECT id, REPEAT('w', 6000) FROM urns")
            wait_for(lambda: any(not stored.frame.at_boundary for stored in cache.after(offset)))
        lab.kill("capture")
    lab.assert_replicated("urns", "marks")


@pytest.mark.slow
@pytest.mark.parametrize("server", ["mysql"], indirect=True)
def test_a_connection_that_has_died_in_silence_is_replaced(lab, server):
    lab.source.run(*URNS)
    with Proxy(server) as proxy:
        job = lab.job()
        job["source"][0]["url"] = proxy.url(lab.source.name)
        lab.client.submit(job, lab.name)
        lab.settle()
        proxy.freeze()
        lab.source.run("UPDATE urns SET a = 9")
        wait_for(lambda: lab.target.contents("urns") == lab.source.contents("urns"))
        proxy.disconnect()
        lab.close()
