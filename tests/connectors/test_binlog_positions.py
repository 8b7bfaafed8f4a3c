"""Going on from a stored position in a binary log, and saying so when that is impossible."""

import copy
import random
import struct
import time
import uuid
import zlib

import pytest

from seaway.connectors.mysql.binlog import events, log, positions, stream
from seaway.connectors.mysql.binlog.choice import Choice
from seaway.connectors.mysql.binlog.gtids import MySqlGtids
from seaway.connectors.mysql.binlog.reader import Reader
from seaway.connectors.protocols import LogLost
from seaway.errors import BadInput, NeedsOperator, Transient
from seaway.settings import Settings
from tests.support.binlog import KINDS, Binlog, changes_in, decoded, has_gtids, own_server, purge
from tests.support.mysql import MySqlDatabase, ThrowawayMySql
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for


@pytest.fixture(scope="module", params=KINDS)
def server(request):
    with own_server(request.param) as started:
        yield started


@pytest.fixture
def database(server):
    made = MySqlDatabase(server)
    made.run("CREATE TABLE pegs (id int PRIMARY KEY)", "CREATE TABLE aside (id int)")
    return made


def put(*ids):
    return "; ".join(f"INSERT INTO pegs VALUES ({number})" for number in ids)


def ids_in(binlog, frames=None, cut=None):
    items = decoded(binlog.frames() if frames is None else frames, binlog.table("pegs"), cut)
    return [int(number) for _, number in changes_in(items)]


def gtids_of(position):
    return str(positions.Position.parse(position).gtid_state())


def reset(database):
    database.run("RESET MASTER" if database.server.flavour == "mariadb" else "RESET BINARY LOGS AND GTIDS")


def test_reading_goes_on_across_files_checksums_and_restarts(database):
    with Binlog(database, "pegs") as binlog:
        database.run(put(1), "FLUSH BINARY LOGS", "FLUSH BINARY LOGS", put(2))
        with database.server_settings(binlog_checksum="NONE"):
            database.run(put(3))
            assert ids_in(binlog) == [1, 2, 3]
            database.run(put(4))
        database.run(put(5))
        binlog.restart()
        assert ids_in(binlog) == [4, 5]
        assert gtids_of(binlog.position.boundary) == gtids_of(binlog.present())
        assert (positions.Position.parse(binlog.present()).gtids is not None) == has_gtids(database.server)


@pytest.mark.slow
def test_reading_goes_on_after_the_server_has_crashed(database):
    with Binlog(database, "pegs") as binlog:
        database.run(put(1))
        assert ids_in(binlog) == [1]
        database.server.stop(immediate=True)
        with pytest.raises(Transient):
            wait_for(binlog.poll, 10)
        database.server.start()
        database.run(put(2))
        binlog.restart()
        assert ids_in(binlog) == [2]


def test_the_position_advances_while_only_other_tables_change(database):
    with Binlog(database, "pegs") as binlog:
        database.run("INSERT INTO aside VALUES (1)", "FLUSH BINARY LOGS")
        assert binlog.frames() == []
        purge(database)
        binlog.restart()
        database.run(put(1))
        assert ids_in(binlog) == [1]


def test_a_purged_file_is_a_loss_unless_gtids_show_that_all_of_it_was_read(database):
    with Binlog(database, "pegs") as binlog:
        binlog.frames()
        binlog.log.close()
        database.run("FLUSH BINARY LOGS", put(1))
        purge(database)
        if has_gtids(database.server):
            binlog.restart()
            assert ids_in(binlog) == [1]
            binlog.log.close()
            database.run(put(2), "FLUSH BINARY LOGS")
            purge(database)
        with pytest.raises(LogLost, match=r"purged.*seaway resync"):
            binlog.restart()


def test_prepared_rows_that_were_purged_are_a_loss(database):
    with database.session() as session:
        session.execute(f"XA START 'old'; {put(1)}; XA END 'old'; XA PREPARE 'old'")
        while session.nextset():
            pass
        database.run("FLUSH BINARY LOGS")
        purge(database)
        with Binlog(database, "pegs") as binlog:
            session.execute("XA COMMIT 'old'")
            with pytest.raises(LogLost, match=r"XA transaction .* purged"):
                binlog.frames()
            with pytest.raises(LogLost, match=r"XA transaction .* purged"):
                binlog.restart()


@pytest.mark.parametrize("afterwards", [(), (put(2, 3, 4), "FLUSH BINARY LOGS", put(5))], ids=["idle", "grown again"])
def test_a_log_that_was_reset_is_a_loss(database, monkeypatch, afterwards):
    reset(database)
    created_s = int(time.time())
    with Binlog(database, "pegs") as binlog:
        database.run(put(1))
        binlog.frames()
        wait_for(lambda: time.time() > created_s + 1.05)  # Files are told apart by the second of their creation.
        stored = binlog.position
        monkeypatch.setattr(log, "_VERIFY_AFTER_QUIET_S", 0)
        reset(database)
        database.run(*afterwards)
        with pytest.raises((LogLost, Transient)):  # MariaDB hangs up.
            wait_for(lambda: ids_in(binlog, binlog.poll()), 10)
        binlog.position = stored
        with pytest.raises(LogLost, match="reset"):
            binlog.restart()


def test_a_log_can_start_in_the_past(database):
    database.run("FLUSH BINARY LOGS", put(1))
    purge(database)
    with Binlog(database, "pegs", start=positions.earliest) as binlog:
        middle = positions.Position.parse(binlog.present())
        database.run(put(2))
        assert ids_in(binlog) == [1, 2]
        assert gtids_of(binlog.position.boundary) == gtids_of(binlog.present())
    with Binlog(database, start=lambda c: positions.position_at(c, middle.file, middle.offset)) as binlog:
        assert ids_in(binlog) == [2]
    with pytest.raises(BadInput, match="has no position"):
        Binlog(database, start=lambda c: positions.position_at(c, middle.file, 10**9))


def test_a_silent_connection_is_given_up_but_a_quiet_or_unread_one_is_not(database, monkeypatch):
    with Proxy(database.server) as proxy, Binlog(database, "pegs", url=proxy.url()) as binlog:
        monkeypatch.setattr(stream, "_HEARTBEAT_NS", 50_000_000)
        binlog.restart()
        monkeypatch.setattr(stream, "SILENCE_S", 0.7)
        until = time.monotonic() + 1
        wait_for(lambda: binlog.poll() or time.monotonic() > until)
        database.run(put(1))
        wait_for(lambda: time.monotonic() > until + 1)
        assert ids_in(binlog) == [1]
        proxy.freeze()
        database.run(put(2))
        with pytest.raises(Transient, match="has sent nothing"):
            binlog.frames(10)
        monkeypatch.undo()
        binlog.restart()
        assert ids_in(binlog) == [2]


@pytest.mark.slow
def test_the_server_waits_for_a_capture_that_does_not_read(database):
    database.run("CREATE TABLE bulk (body longtext)")
    with database.server_settings(net_write_timeout=1), Binlog(database, "pegs") as binlog:
        database.run(*["INSERT INTO bulk VALUES (REPEAT('b', 4000000))"] * 6, put(1))
        until = time.monotonic() + 2.5
        wait_for(lambda: time.monotonic() > until)
        assert ids_in(binlog) == [1]


def test_two_captures_read_side_by_side_unless_they_are_given_one_id(database):
    with Binlog(database) as one, Binlog(database) as other:
        database.run(put(1))
        assert ids_in(one) == ids_in(other) == [1]
    refusal = pytest.raises(Transient, match="server id 77")
    with Binlog(database, server_id=77) as one, Binlog(database, server_id=77), refusal:
        wait_for(one.poll, 10)


def test_a_user_who_may_not_read_the_log_is_told_the_grant(database):
    _, url = database.new_user("SELECT, REPLICATION CLIENT")
    with pytest.raises(NeedsOperator, match="REPLICATION SLAVE"):
        Binlog(database, url=url)


@pytest.mark.slow
def test_a_promoted_replica_goes_on_by_gtid_once_it_has_caught_up(database, server):
    is_mariadb = server.flavour == "mariadb"
    options = server.options | {"server_id": 2, "log_slave_updates": "ON"}
    replica = ThrowawayMySql(Settings.load(), server.flavour, options)
    replica.password = server.password
    reset(database)
    database = MySqlDatabase(server)
    database.run("CREATE TABLE pegs (id int PRIMARY KEY)")
    with (
        replica,
        Proxy(server) as proxy,
        Binlog(database, "pegs", url=proxy.url()) as binlog,
    ):
        database.run(put(1))
        if "gtid_mode" in options:
            database.run("SET gtid_next = 'AUTOMATIC:night_run'", "INSERT INTO pegs VALUES (0)", "TRUNCATE pegs")
        binlog.frames()
        database.run(put(2))
        cut = positions.cut_at(binlog.present())
        database.run(put(3))
        horizon, stored = binlog.present(), binlog.position
        proxy.server = replica
        proxy.disconnect()
        with pytest.raises(LogLost, match="lacks transactions" if has_gtids(server) else "Another server"):
            binlog.restart()
        if not has_gtids(server):
            return
        promoted = copy.copy(database)
        promoted.server, promoted.url = replica, replica.url()
        promoted.run("FLUSH LOCAL BINARY LOGS", "FLUSH LOCAL BINARY LOGS")
        where = f"_HOST = '{server.host}', X_PORT = {server.port}, X_USER = 'root', X_PASSWORD = '{server.password}'"
        if is_mariadb:
            promoted.run(f"CHANGE MASTER TO MASTER{where}, X_USE_GTID = slave_pos".replace("X_", "MASTER_"))
        else:
            follow = f"CHANGE REPLICATION SOURCE TO SOURCE{where}, X_AUTO_POSITION = 1, X_SSL = 1"
            promoted.run(follow.replace("X_", "SOURCE_"))
        promoted.run("START REPLICA")
        binlog.database = promoted
        wait_for(lambda: positions.has_reached(binlog.present(), horizon))
        promoted.url = database.url.replace(f":{server.port}/", f":{replica.port}/")
        promoted.run("STOP REPLICA", put(4))
        binlog.restart()
        assert not positions.has_reached(stored.boundary, binlog.present())
        frames = binlog.frames()
        assert positions.has_reached(binlog.position.boundary, horizon)
        assert (ids_in(binlog, frames), ids_in(binlog, frames, cut)) == ([2, 3, 4], [3, 4])
        binlog.restart()
        promoted.run(put(5))
        assert ids_in(binlog) == [5]
        assert gtids_of(binlog.position.boundary) == gtids_of(binlog.present())


def test_a_set_of_gtids_holds_exactly_what_was_added():
    chance = random.Random(11)
    origins = [str(uuid.UUID(int=7)), f"{uuid.UUID(int=7)}:tag", str(uuid.UUID(int=2**100))]
    for _ in range(200):
        gtids, plain, used = MySqlGtids(), set(), chance.sample(origins, 2)
        for _ in range(chance.randrange(40)):
            origin, number = chance.choice(used), chance.randrange(1, 25)
            before = MySqlGtids(str(gtids))
            gtids.add(origin, number)
            assert gtids.includes(before)
            assert before.includes(gtids) == ((origin, number) in plain)
            plain.add((origin, number))
        assert {(o, n) for o in origins for first, last in gtids.spans(o) for n in range(first, last + 1)} == plain
        decoded_again = MySqlGtids()
        decoded_again.add_encoded(gtids.encoded())
        assert str(decoded_again) == str(gtids)


def event(kind, body=b"", end=0):
    whole = events.HEADER.pack(0, kind, 1, events.HEADER_BYTES + len(body) + 4, end % 2**32, 0) + body
    return whole + struct.pack("<I", zlib.crc32(whole))


def opened_reader(offset=4):
    reader = Reader(Choice(None))
    rotation = event(events.ROTATE, struct.pack("<Q", offset) + b"log.000009")
    list(reader.read([rotation, event(events.FORMAT, b"\1")]))
    return reader


@pytest.mark.parametrize(
    ("found", "error", "words"),
    [
        (event(99), NeedsOperator, "unknown type 99, after log.000009:4"),
        (event(events.INCIDENT, b"\1\0\x09disk full"), LogLost, "could not write some changes.*disk full"),
        (event(events.XID, bytes(8)), NeedsOperator, "does not start a transaction"),
    ],
)
def test_an_event_that_cannot_be_followed_stops_the_reader(found, error, words):
    with pytest.raises(error, match=words):
        list(opened_reader().read([found]))


@pytest.mark.parametrize("kind", [events.TABLE_MAP, events.QUERY])
def test_an_event_that_does_not_match_its_checksum_is_refused(kind):
    damaged = event(kind, bytes(30)).replace(bytes(30), b"\1" + bytes(29))
    with pytest.raises(Transient, match="checksum"):
        list(opened_reader().read([event(events.ANONYMOUS_GTID, bytes(60)), damaged]))


def test_offsets_go_on_past_four_gibibytes():
    transaction = [event(events.ANONYMOUS_GTID, bytes(60)), event(events.XID, bytes(8), end=2**32 + 50)]
    assert [found.end for found in opened_reader(2**32 - 70).read(transaction)] == [2**32 + 50]
