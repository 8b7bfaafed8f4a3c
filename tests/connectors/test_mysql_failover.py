"""Which MySQL and MariaDB servers may continue a log, or a copy, that another began."""

import pytest

from seaway.connectors import primaries
from seaway.connectors.mysql import takeover
from seaway.connectors.protocols import LogLost, Selection
from seaway.errors import Transient
from tests.connectors.mysql_sources import opened, table_named, text_rows
from tests.support.binlog import Binlog
from tests.support.proxy import Proxy
from tests.support.standbys import await_applied, mysql_pair, promote, replicated_database, url_of
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["mysql", "mariadb"])
def servers(request):
    first, second = mysql_pair(request.param)
    with first, second:
        yield first, second


@pytest.fixture
def pair(servers):
    primary, replica = replicated_database(*servers)
    primary.run("CREATE TABLE marks (n int)")
    await_applied(primary, replica)
    return primary, replica


@pytest.fixture
def proxy(servers):
    with Proxy(servers[0]) as proxy:
        yield proxy


def put(*numbers):
    return [f"INSERT INTO marks VALUES ({n})" for n in numbers]


def arrived(binlog):
    return [int(n) for _, n in binlog.changes(binlog.table("marks"))]


def move(proxy, binlog, database):
    proxy.server, binlog.database = database.server, database
    proxy.disconnect()


def test_a_replica_that_is_behind_is_waited_for_and_not_copied_from(pair, proxy, settings):
    primary, replica = pair
    source = opened(settings, proxy.url(primary.name))
    with Binlog(primary, url=proxy.url()) as binlog:
        replica.run("STOP REPLICA")
        primary.run(*put(1))
        assert arrived(binlog) == [1]
        primary.run(*put(2))
        move(proxy, binlog, replica)
        with pytest.raises(Transient, match="does not yet have all"):
            binlog.restart()
        for look in (source.snapshot, source.horizon):
            with pytest.raises(Transient, match="may be behind"):
                look()
        replica.run("START REPLICA")
        await_applied(primary, replica)
        binlog.restart()
        assert source.snapshot().cut
        primary.run(*put(3))
        await_applied(primary, replica)
        promote(replica)
        replica.run(*put(4))
        assert arrived(binlog) == [2, 3, 4]


def test_a_promoted_replica_that_lacks_what_was_read_is_refused_however_much_it_has_written(pair, proxy):
    primary, replica = pair
    with Binlog(primary, url=proxy.url()) as binlog:
        promote(replica)
        primary.run(*put(1))
        assert arrived(binlog) == [1]
        replica.run(*put(2, 3, 4))
        move(proxy, binlog, replica)
        with pytest.raises(LogLost, match=r"lacks transactions.*seaway resume.*seaway resync"):
            binlog.restart()
        move(proxy, binlog, primary)
        primary.run(*put(5))
        binlog.restart()
        assert arrived(binlog) == [5]


def test_row_versions_rise_on_a_replica_whose_log_has_lower_positions(pair, proxy):
    primary, replica = pair

    def versions():
        batches = binlog.items(binlog.table("marks"))
        return [row for batch in batches for row in zip(batch.commits, batch.after["n"].to_pylist(), strict=True)]

    while len(primary.rows("SHOW BINARY LOGS")) <= len(replica.rows("SHOW BINARY LOGS")) + 1:
        primary.run("FLUSH LOCAL BINARY LOGS")
    with Binlog(primary, url=proxy.url()) as binlog:
        primary.run(*put(1))
        cached, stored = versions(), binlog.position
        primary.run(*put(2))
        assert arrived(binlog) == [2]
        binlog.position = stored  # The capture has died before it could cache that.
        await_applied(primary, replica)
        promote(replica)
        replica.run(*put(3))
        move(proxy, binlog, replica)
        binlog.restart()
        commits, numbers = zip(*cached, *versions(), strict=True)
    assert numbers == ("1", "2", "3")
    assert commits[0] < commits[1] < commits[2]


def test_a_replica_that_logs_statements_is_refused(pair, proxy):
    primary, replica = pair
    with Binlog(primary, url=proxy.url()) as binlog:
        promote(replica)
        move(proxy, binlog, replica)
        with replica.server_settings(binlog_format="MIXED"), pytest.raises(LogLost, match="binlog_format is MIXED"):
            binlog.restart()


def test_a_copy_neither_goes_on_on_another_server_nor_keeps_rows_that_it_lacks(pair, proxy, settings, monkeypatch):
    monkeypatch.setattr(takeover, "_ASK_AGAIN_AFTER_S", 0)
    primary, replica = pair
    source = opened(settings, proxy.url(primary.name))
    with Binlog(primary, url=proxy.url()) as binlog:
        table, kept = table_named(source, "marks"), source.horizon()
        replica.run("STOP REPLICA")
        primary.run(*put(1))
        snapshot = source.snapshot()
        storage, (split,) = snapshot.storage(table), snapshot.splits(table, True)
        rows = source.read_split(table, split, "", storage, Selection(("n",)))
        assert text_rows(rows) == [("1",)]
        lost = source.horizon()
        move(proxy, binlog, replica)
        binlog.restart()  # It had not read that row.
        assert arrived(binlog) == []
        assert not source.has_reached(binlog.position.boundary, lost)
        promote(replica)
        replica.run(*put(2, 3))
        assert arrived(binlog) == [2, 3]
        assert source.has_reached(binlog.position.boundary, kept)
        with pytest.raises(LogLost, match="a copy may hold their rows"):
            source.has_reached(binlog.position.boundary, lost)
        with pytest.raises(Transient, match="Another server now answers"):
            text_rows(rows)
        assert source.snapshot().storage(table) != storage


def test_listed_hosts_lead_to_the_one_that_accepts_writes(pair, monkeypatch):
    monkeypatch.setattr(primaries, "LOOK_INTERVAL_S", 0.2)
    primary, replica = pair
    with Binlog(primary, url=url_of(replica, primary)) as binlog:
        primary.run(*put(1))
        assert arrived(binlog) == [1]
        primary.run(*put(2), "SET GLOBAL read_only = ON")
        await_applied(primary, replica)
        with pytest.raises(Transient, match=r"No host .* is read-only"):
            binlog.server.group.identity()
        promote(replica)
        replica.run(*put(3))
        with pytest.raises(Transient, match=r"broke|Another server"):
            wait_for(lambda: binlog.log.poll() is None, 20)
        binlog.database = replica
        binlog.restart()
        assert arrived(binlog) == [2, 3]
        primary.run("SET GLOBAL read_only = OFF")
        with pytest.raises(Transient, match=r"Both .* accept writes"):
            binlog.server.group.identity()
