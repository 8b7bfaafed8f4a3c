"""Which PostgreSQL servers may continue a log that another began."""

import contextlib
import types
import uuid

import pytest

from seaway.cache.frames import assemble, to_records
from seaway.connectors import primaries
from seaway.connectors.postgres import timelines
from seaway.connectors.postgres.wal import standbys
from seaway.connectors.protocols import LogLost
from seaway.errors import Transient
from seaway.model.frames import Frame, FrameKind
from tests.connectors.postgres_jobs import source_on
from tests.support.background import repeating
from tests.support.database import Database
from tests.support.proxy import Proxy
from tests.support.standbys import (
    PostgresClone,
    PostgresStandby,
    await_replayed,
    detach,
    has_synced_slot,
    on,
    postgres_primary,
    promote,
    url_of,
)
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

MARKS = "CREATE TABLE marks (n int, pad text); ALTER TABLE marks REPLICA IDENTITY FULL; CREATE TABLE aside (pad text)"
LARGE = "INSERT INTO marks SELECT n, repeat('p', 1000) FROM generate_series(1000, 5000) n"
NOISE = "INSERT INTO aside SELECT repeat('n', 1000) FROM generate_series(1, 9000)"  # More log than LARGE.


class Capture:
    """Keeps frames and a position, as the cache does."""

    def __init__(self, url, settings):
        self.source = source_on(types.SimpleNamespace(url=url), settings, "Postgres-CDC", **{"table-names": ["marks"]})
        self.id, self.frames = uuid.uuid4().hex[:12], []
        self.log = self.source.open_log(self.id)
        self.server_id, self.position = self.log.create(30)
        (self.table,) = self.source.tables()
        self.log.publish([self.table])
        self.restart()

    def close(self):
        self.log.close()

    def restart(self):
        self.log.close()
        self.log = self.source.open_log(self.id)
        self.log.tail(self.server_id, self.position)

    def poll(self):
        for packet in self.log.poll():
            self._keep(packet)
        self.position = self.log.idle_position() or self.position
        return self.position

    def read(self, acknowledge=True):
        horizon = self.source.horizon()
        wait_for(lambda: self.source.has_reached(self.poll().boundary, horizon))
        if acknowledge:
            self.log.acknowledge(self.position)

    def read_half(self):
        """Stops at the first packet inside a transaction, though a poll may have given all. Needs a restart after."""
        while not self.position.open_transaction:
            for packet in wait_for(self.log.poll):
                if not self.position.open_transaction:
                    self._keep(packet)

    def assert_has_all_of(self, database):
        self.read()
        batches = [batch for _, batch in self.source.decode(self.frames, {self.table.id: self.table}, {})]
        captured = sorted(int(n) for batch in batches for n in batch.after["n"].to_pylist())
        assert captured == [n for (n,) in database.rows("SELECT n FROM marks ORDER BY n")]

    def _keep(self, packet):
        ids = {"topic_id": "topic", "log_id": "log", "server_id": "server", "sequence": 1, "previous": None}
        frame = Frame(kind=FrameKind.DATA, position=packet.position, schemas=packet.schemas, **ids)
        self.frames += [stored.frame for stored in assemble(enumerate(to_records(frame, packet.payload)))]
        self.position = packet.position


@pytest.fixture
def own():
    """Enters a context until the test ends."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def primary(own):
    database = Database(own(postgres_primary()))
    database.run(MARKS)
    return database


@pytest.fixture
def standby(own, primary):
    return standby_of(primary, own)


@pytest.fixture
def proxy(own, primary):
    return own(Proxy(primary.server))


@pytest.fixture
def capture(own, primary, proxy, settings):
    return own(contextlib.closing(Capture(proxy.url(primary.name), settings)))


def standby_of(primary, own):
    return on(own(PostgresStandby(primary.server)), primary)


def put(*numbers):
    return [f"INSERT INTO marks VALUES ({n})" for n in numbers]


def synchronise(capture, primary, standby):
    """A standby keeps its copy of a slot only once that needs nothing older than the standby has."""

    def is_kept():
        end = primary.value("SELECT pg_log_standby_snapshot()")
        # To flush it would take a transaction, which the slot would then be behind again.
        wait_for(lambda: primary.value("SELECT pg_current_wal_flush_lsn() >= %s", end))
        capture.read()
        await_replayed(primary, standby)
        standby.run("SELECT pg_sync_replication_slots()")
        return has_synced_slot(standby)

    wait_for(is_kept)


def move(proxy, database):
    proxy.server = database.server
    proxy.disconnect()


def test_each_change_arrives_once_across_two_promotions(own, primary, standby, proxy, capture):
    primary.run(*put(1))
    synchronise(capture, primary, standby)
    primary.run(*put(2, 3))
    capture.read()  # The standby's slot is now behind the cache.
    primary.run(LARGE, *put(4))
    capture.read_half()
    await_replayed(primary, standby)
    primary.server.stop(immediate=True)
    move(proxy, standby)
    with pytest.raises(Transient, match="is a standby"):
        capture.restart()
    promote(standby)
    standby.run(*put(5))
    capture.restart()
    capture.assert_has_all_of(standby)

    third = standby_of(standby, own)
    synchronise(capture, standby, third)
    standby.run(*put(6))
    capture.read()
    await_replayed(standby, third)
    detach(third)
    standby.run(NOISE)
    lost_horizon = capture.source.horizon()
    promote(third)
    move(proxy, third)
    third.run(*put(7))
    capture.restart()
    capture.assert_has_all_of(third)
    assert capture.source.has_reached(capture.position.boundary, lost_horizon)

    primary.server.start()
    primary.run(NOISE)
    move(proxy, primary)
    with pytest.raises(LogLost, match=r"does not descend from timeline 3.*seaway resume"):
        capture.restart()
    move(proxy, third)
    third.run(*put(8))
    capture.restart()
    capture.assert_has_all_of(third)


def test_a_standby_without_the_slot_is_refused(primary, standby, proxy, capture):
    capture.read()
    await_replayed(primary, standby)
    promote(standby)
    move(proxy, standby)
    with pytest.raises(LogLost, match=r"not synchronised.*resync.*sync_replication_slots"):
        capture.restart()


@pytest.mark.parametrize("half", [False, True])
def test_a_standby_that_lacks_what_was_read_is_refused_however_long_its_log_is(primary, standby, proxy, capture, half):
    synchronise(capture, primary, standby)
    detach(standby)
    primary.run(LARGE)
    capture.read_half() if half else capture.read()
    promote(standby)
    standby.run(*put(1), NOISE)
    move(proxy, standby)
    with pytest.raises(LogLost, match=r"was promoted at .* lacks the log.*synchronized_standby_slots"):
        capture.restart()


def test_a_synchronised_slot_that_is_ahead_of_the_cache_is_refused(primary, standby, proxy, capture):
    earlier = capture.position
    primary.run(*put(1))
    synchronise(capture, primary, standby)
    promote(standby)
    move(proxy, standby)
    capture.position = earlier
    with pytest.raises(LogLost, match="created again or moved"):
        capture.restart()


@pytest.mark.parametrize(("on_source", "on_clone"), [(put(2), put(3)), (put(2), []), ([], put(3))])
def test_a_clone_that_has_gone_its_own_way_is_refused(own, primary, proxy, capture, on_source, on_clone):
    primary.run(*put(1))
    capture.read()
    capture.log.close()
    primary.server.stop()
    clone = on(own(PostgresClone(primary.server)), primary)
    primary.server.start()
    capture.restart()
    primary.run(*on_source, NOISE)
    capture.assert_has_all_of(primary)
    clone.run(*on_clone, NOISE, NOISE)
    move(proxy, clone)
    with pytest.raises(LogLost, match="it is a clone"):
        capture.restart()


def test_another_server_is_refused_and_left_alone(own, primary, proxy, capture):
    other = postgres_primary()
    stranger = on(own(other), primary)
    stranger.on_server(f"CREATE DATABASE {primary.name}")
    stranger.run(f"SELECT pg_create_logical_replication_slot('seaway_{capture.id}', 'pgoutput')")
    stranger.run(f"ALTER ROLE postgres PASSWORD '{primary.server.password}'")
    other.password = primary.server.password
    move(proxy, stranger)
    with pytest.raises(LogLost, match="Another server now answers"):
        capture.restart()
    assert on(other, primary).rows("SELECT failover FROM pg_replication_slots") == [(False,)]


def test_listed_hosts_lead_to_the_latest_primary_even_while_the_old_one_runs(
    own, primary, standby, settings, monkeypatch
):
    monkeypatch.setattr(primaries, "LOOK_INTERVAL_S", 0.2)
    capture = own(contextlib.closing(Capture(url_of(primary, standby), settings)))
    primary.run(*put(1))
    synchronise(capture, primary, standby)
    capture.log.close()
    await_replayed(primary, standby)
    primary.server.stop()
    with pytest.raises(Transient, match=r"No host .* unreachable.* is a standby"):
        capture.restart()
    primary.server.start()
    capture.restart()
    capture.source.horizon()  # Leaves a connection in the pool.
    promote(standby)
    standby.run(*put(2))
    with pytest.raises(Transient, match=r"broke|ended the stream"):
        wait_for(lambda: not capture.poll(), 20)
    assert capture.source.horizon().endswith("@2")
    capture.restart()
    capture.assert_has_all_of(standby)


def test_a_snapshot_waits_until_the_standbys_or_the_cache_have_what_it_sees(primary, standby, capture, monkeypatch):
    primary.run(*put(1))
    capture.source.snapshot().close()
    detach(standby)
    primary.run(*put(2))
    with monkeypatch.context() as patch, pytest.raises(Transient, match="so that a failover is safe"):
        patch.setattr(standbys, "PATIENCE_S", 0.3)
        capture.source.snapshot()
    assert not primary.rows("SELECT 1 FROM pg_stat_activity WHERE state = 'idle in transaction'")
    with repeating(capture.read):
        capture.source.snapshot().close()


def test_a_source_that_holds_back_its_log_for_an_absent_standby_says_so(primary, standby, capture):
    with primary.server_settings(synchronized_standby_slots=standby.server.slot):
        primary.run(*put(1))
        capture.restart()
        capture.assert_has_all_of(primary)
        standby.server.stop()
        with pytest.raises(Transient, match=f"holds back .* {standby.server.slot}.*synchronized_standby_slots"):
            wait_for(lambda: not capture.poll(), 20)
        standby.server.start()
        wait_for(lambda: primary.value("SELECT active FROM pg_replication_slots WHERE slot_type = 'physical'"))
        primary.run(*put(2))
        capture.restart()
        capture.assert_has_all_of(primary)


def test_a_slot_and_a_position_from_before_failover_was_supported_gain_it(primary, standby, proxy, capture):
    primary.run(*put(1))
    capture.read(acknowledge=False)
    capture.log.close()
    wait_for(lambda: not primary.value("SELECT active FROM pg_replication_slots WHERE failover"))
    with primary.session(f"{primary.url}?replication=database") as cursor:
        cursor.execute(f"ALTER_REPLICATION_SLOT seaway_{capture.id} (FAILOVER false)")
    capture.position = capture.position.but(boundary=timelines.lsn_of(capture.position.boundary), memo="")
    capture.restart()
    synchronise(capture, primary, standby)
    promote(standby)
    move(proxy, standby)
    standby.run(*put(2))
    capture.restart()
    capture.assert_has_all_of(standby)
