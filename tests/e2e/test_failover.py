"""Jobs whose source is replaced by its standby: they go on with every row once, or fail and say why."""

import contextlib
import itertools
import random

import pytest

from seaway.model.progress import Phase
from seaway.verify.lookup import PAGE_KEYS
from tests.support.background import repeating
from tests.support.errands import outcome
from tests.support.proxy import Proxy
from tests.support.standbys import (
    PostgresStandby,
    await_applied,
    await_replayed,
    detach,
    has_synced_slot,
    mysql_pair,
    on,
    postgres_primary,
    promote,
    replicated_database,
    url_of,
)
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

URNS = "CREATE TABLE urns (id int PRIMARY KEY, a int, note text)"
MARKS = "CREATE TABLE marks (n int)"  # Without a key, a change that came twice would show.
ROWS = "INSERT INTO urns VALUES " + ", ".join(f"({n}, 0, 'copied')" for n in range(2000))
_numbers = itertools.count(10_000)


@pytest.fixture
def own():
    """Enters a context until the test's labs are closed, if it is asked for before them."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


def writing(database):
    chance = random.Random(next(_numbers))

    def write():
        one, two, three = (chance.randrange(1800) for _ in range(3))
        database.run(
            f"""BEGIN; UPDATE urns SET a = a + 1 WHERE id = {one};
            UPDATE urns SET id = {next(_numbers)} WHERE id = {two}; DELETE FROM urns WHERE id = {three};
            INSERT INTO marks VALUES ({one}); COMMIT"""
        )

    return repeating(write, 0.03)


def submit(lab, url, name=None, **job):
    job = lab.job(**job)
    job["source"][0]["url"] = url
    lab.client.submit(job, name or lab.name)


def await_problem(lab, words):
    lab.until(lambda status: any(words in problem.cause for problem in status.problems))


def await_synchronised(primary, standby):
    """Both servers would take these steps by themselves, within a minute."""

    def is_kept():
        primary.run("SELECT pg_current_xact_id()", "SELECT pg_log_standby_snapshot()")
        standby.run("SELECT pg_reload_conf()")
        return has_synced_slot(standby)

    wait_for(is_kept)


def postgres_lab(own, lab_for):
    first = own(postgres_primary(sync_replication_slots="on"))
    second = own(PostgresStandby(first))
    lab = lab_for(first, "postgresql")
    lab.source.run(URNS, ROWS, MARKS, "ALTER TABLE marks REPLICA IDENTITY FULL")
    return lab, lab.source, on(second, lab.source)


def assert_follows_on(lab):
    with writing(lab.source):
        lab.source.run("ALTER TABLE urns ADD shelf int DEFAULT 3", "CREATE TABLE lids (id int PRIMARY KEY)")
        lab.source.run("INSERT INTO lids VALUES (1)")
        wait_for(lambda: not lab.status().problems and "lids" in lab.target.tables())
    lab.assert_replicated()


def test_a_postgres_standby_takes_over_among_listed_hosts_from_a_stream_and_a_copy(own, lab_for):
    lab, primary, standby = postgres_lab(own, lab_for)
    copying = lab_for(primary.server, "postgresql")
    copying.source = primary
    copying.target.run(URNS)
    primary.run(f"ALTER SYSTEM SET synchronized_standby_slots = {standby.server.slot}", "SELECT pg_reload_conf()")
    url, versions = url_of(primary, standby), "SELECT id, xmin::text FROM urns WHERE id BETWEEN 1800 AND 1899"
    with copying.target.gate("urns", "NEW.id = 1950"):
        with writing(primary):
            submit(lab, url)
            lab.settle()
            await_synchronised(primary, standby)
            submit(copying, url, split_rows=250)
            copying.target.held_at_gate()
        untouched = lab.target.rows(versions)
        detach(standby)
        primary.run("INSERT INTO marks VALUES (-1)")  # Goes down with the primary, and is never sent.
        primary.server.stop(immediate=True)
        await_problem(lab, "is a standby")
        promote(standby)
    lab.source = copying.source = standby
    assert_follows_on(lab)
    wait_for(lambda: not copying.status().problems)
    copying.assert_replicated()
    assert lab.target.rows(versions) == untouched, "the table was copied again"
    lab.close()
    assert standby.traces() == []


def test_a_postgres_standby_that_lacks_delivered_rows_is_refused_until_a_resync(own, lab_for):
    lab, primary, standby = postgres_lab(own, lab_for)
    proxy = own(Proxy(primary.server))
    submit(lab, proxy.url(primary.name))
    lab.settle()
    await_synchronised(primary, standby)
    detach(standby)
    primary.run("INSERT INTO marks VALUES (1)")
    lab.assert_replicated()
    delivered = lab.target.contents("urns", "marks")
    promote(standby)
    standby.run("INSERT INTO marks VALUES (2)", "UPDATE urns SET a = 5")
    proxy.server = standby.server  # The old primary keeps its connections.
    failure = lab.failure()
    assert "lacks the log" in failure
    assert "seaway resync" in failure
    assert lab.target.contents("urns", "marks") == delivered
    lab.source = standby
    lab.cli("resync", lab.name)
    assert_follows_on(lab)


@pytest.mark.parametrize("flavour", ["mysql", "mariadb"])
def test_a_mysql_replica_takes_over_from_a_stream_and_a_copy_once_it_has_caught_up(own, lab_for, flavour):
    first, second = map(own, mysql_pair(flavour))
    proxy = own(Proxy(first))
    lab, copying = lab_for(first, "postgresql"), lab_for(first, "postgresql")
    primary, replica = replicated_database(first, second)
    lab.source = copying.source = primary
    primary.run(URNS, ROWS, MARKS)
    copying.target.run(URNS)
    versions = "SELECT id, xmin::text FROM urns WHERE id BETWEEN 1800 AND 1899"
    with copying.target.gate("urns", "NEW.id = 1850"), writing(primary):
        submit(lab, url_of(primary, replica))
        lab.settle()
        untouched = lab.target.rows(versions)
        replica.run("STOP REPLICA")
        submit(copying, proxy.url(primary.name), split_rows=250)
        copying.target.held_at_gate()
        primary.run("UPDATE urns SET note = 'not yet on the replica' WHERE id >= 1900")
        copying.await_cached()
        proxy.server = second
        proxy.disconnect()
    await_problem(copying, "replica")
    assert {table.state for table in copying.status().tables} != {Phase.LIVE}
    replica.run("START REPLICA")
    await_applied(primary, replica)
    first.stop(immediate=True)
    promote(replica)
    lab.source = copying.source = replica
    with writing(replica):
        wait_for(lambda: not lab.status().problems and not copying.status().problems)
    for each in (lab, copying):
        each.settle()
        for table, columns in (("urns", "id, a, note"), ("marks", "n")):
            query = f"SELECT {columns} FROM {table} ORDER BY 1"
            assert each.target.rows(query) == replica.rows(query)
    assert lab.target.rows(versions) == untouched, "the table was copied again"


@pytest.mark.parametrize("mode", ["DROP_DATA", "APPEND_DATA"])
def test_a_mysql_copy_whose_last_split_saw_a_lost_transaction_starts_over_or_is_refused(own, lab_for, mode):
    first, second = map(own, mysql_pair("mysql"))
    lab = lab_for(first, "postgresql")
    primary, replica = replicated_database(first, second)
    lab.source = primary
    primary.run(URNS, ROWS)
    await_applied(primary, replica)
    replica.run("STOP REPLICA")
    lab.target.run(
        URNS,
        "INSERT INTO urns VALUES (-1, 0, 'not from the source')",
        """CREATE FUNCTION gates() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(NEW.id); RETURN NEW; END';
        CREATE TRIGGER gates BEFORE INSERT ON urns FOR EACH ROW WHEN (NEW.id IN (1, 1999)) EXECUTE FUNCTION gates();
        ALTER TABLE urns ENABLE ALWAYS TRIGGER gates""",
    )
    is_held_at = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objid = %s AND NOT granted"
    with lab.target.session() as gates:
        gates.execute("SELECT pg_advisory_lock(1), pg_advisory_lock(1999)")
        submit(lab, url_of(primary, replica), split_rows=500, env={"parallelism": 1}, sink={"data_save_mode": mode})
        wait_for(lambda: lab.target.rows(is_held_at, 1))
        with lab.frozen("capture"):
            for (sender,) in primary.rows("SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog%'"):
                primary.run(f"KILL {sender}")
            primary.run("UPDATE urns SET note = 'lost' WHERE id >= 1900")
            gates.execute("SELECT pg_advisory_unlock(1)")
            wait_for(lambda: lab.target.rows(is_held_at, 1999))
            first.stop(immediate=True)
            promote(replica)
    lab.source = replica
    if mode == "APPEND_DATA":
        assert "neither go on nor take back its rows" in lab.paused_table().problem.cause
        assert lab.target.value("SELECT count(*) FROM urns WHERE note = 'lost'") == 100
        lab.target.run("TRUNCATE urns")
        lab.client.resync(lab.name)
    lab.until(lambda status: not status.problems and status.tables[0].state is Phase.LIVE)
    lab.settle()
    assert lab.target.rows("SELECT * FROM urns ORDER BY id") == replica.rows("SELECT * FROM urns ORDER BY id")


def test_a_repair_that_read_a_lost_transaction_is_made_again(own, lab_for):
    lab, primary, standby = postgres_lab(own, lab_for)
    submit(lab, url_of(primary, standby))
    lab.settle()
    await_synchronised(primary, standby)
    lab.target.run("UPDATE urns SET note = 'wrong' WHERE id = 1")
    # The stream takes a step after each page of deletes, and so has applied its change before that row is repaired.
    lab.target.run(f"INSERT INTO urns SELECT -n, 0, 'surplus' FROM generate_series(1, {4 * PAGE_KEYS}) n")
    note = "SELECT note FROM urns WHERE id = 1"
    with contextlib.ExitStack() as thawing:
        with lab.target.gate("urns", on="DELETE", deferred=True):  # The rows are judged, and deletes go first.
            reply = lab.client.verify(lab.name, repair=True)
            lab.target.held_at_gate()
            primary.run("UPDATE urns SET note = 'kept' WHERE id = 1")
            lab.await_cached()
            thawing.enter_context(lab.frozen("capture"))
            primary.run("SELECT pg_terminate_backend(active_pid, 10000) FROM pg_replication_slots WHERE failover")
            await_replayed(primary, standby)
            detach(standby)
            primary.run("UPDATE urns SET note = 'copied' WHERE id = 1")  # As it was judged.
        wait_for(lambda: lab.target.value(note) == "copied")
        primary.server.stop(immediate=True)
        promote(standby)
    lab.source = standby
    assert outcome(lab, reply).succeeded
    lab.assert_replicated()
    assert lab.target.value(note) == "kept"
