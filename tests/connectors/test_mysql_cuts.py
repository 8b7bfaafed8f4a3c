"""A copy of a MySQL table holds just the transactions that its cut says."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from seaway.connectors.mysql import cuts
from seaway.connectors.mysql.binlog.positions import Cut
from seaway.connectors.protocols import RowsWithCut
from seaway.errors import Transient
from seaway.settings import Settings
from tests.connectors.mysql_sources import all_rows, opened, reader, table_named, text_rows
from tests.support.mysql import MySqlDatabase, ThrowawayMySql
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def gtid_server():
    with ThrowawayMySql(Settings.load(), "mysql", {"gtid_mode": "ON", "enforce_gtid_consistency": "ON"}) as server:
        yield server


@pytest.fixture(params=["mysql", "mariadb", pytest.param("gtid", marks=pytest.mark.slow)])
def database(request):
    database = MySqlDatabase(request.getfixturevalue(f"{request.param}_server"))
    database.run("CREATE TABLE knots (n INT, slack VARCHAR(500) INVISIBLE); CREATE TABLE noise (n INT)")
    return database


@contextlib.contextmanager
def writers(database, *statements):
    done = threading.Event()

    def write(statement, pause_s):
        with database.session() as cursor:
            while not done.wait(pause_s):
                cursor.execute(statement)
                cursor.nextset()

    with ThreadPoolExecutor(len(statements)) as threads:
        running = [threads.submit(write, *statement) for statement in statements]
        try:
            yield
        finally:
            done.set()
    for writer in running:
        writer.result()


def logged_inserts(database, file):
    """For each insert into `knots`, where its event ends and what the log says of its GTID."""
    found, gtid = [], ""
    for _, _, kind, _, offset, info in database.rows(f"SHOW BINLOG EVENTS IN '{file}'"):
        gtid = info if "Gtid" in kind else gtid
        if kind == "Table_map" and info.endswith(f"({database.name}.knots)"):
            found.append((offset, gtid))
    return found


def test_a_keyless_table_is_copied_at_an_exact_cut_while_it_is_written(database, settings, monkeypatch):
    monkeypatch.setattr(cuts, "_EVENTS_PER_PAGE", 7)
    source = opened(settings, database.url)
    table = table_named(source, "knots")
    (split,) = source.snapshot().splits(table, True)
    # Commits linger between the log and the engine, as they do on a slow disk.
    slow = {"binlog_group_commit_sync_delay": 2000} if database.server.flavour == "mysql" else {}
    compressed = "SET binlog_transaction_compression = ON;" if slow else ""
    statements = [(f"{first} INSERT INTO knots (n, slack) VALUES (1, SPACE(500))", 0.01) for first in ("", compressed)]
    statements += [("INSERT INTO noise VALUES (1)", 0.001)] * 2
    copies = []
    database.run("FLUSH BINARY LOGS")
    with database.server_settings(**slow), writers(database, *statements):
        while len({count for count, _ in copies}) < 25:
            rows = reader(source, table, split)
            assert isinstance(rows, RowsWithCut)
            copies.append((len(text_rows(rows)), Cut.parse(rows.cut).position))
    inserts = logged_inserts(database, copies[0][1].file)
    assert [count for count, _ in copies] == [sum(at <= cut.offset for at, _ in inserts) for _, cut in copies]
    if database.server.options.get("gtid_mode"):
        numbers = [int(gtid.rstrip("'").rpartition(":")[2]) for _, gtid in inserts]
        highest = [int(cut.gtids.rpartition("-")[2]) for _, cut in copies]
        assert [count for count, _ in copies] == [sum(number <= last for number in numbers) for last in highest]


def test_a_commit_that_is_logged_and_not_yet_visible_holds_up_the_copy(database, settings, monkeypatch):
    source = opened(settings, database.url)
    table = table_named(source, "knots")
    (split,) = source.snapshot().splits(table, True)
    before = source.horizon()
    with ThreadPoolExecutor(1) as thread, waiting_for_an_absent_replica(database):
        thread.submit(database.run, "INSERT INTO knots VALUES (7)")
        wait_for(lambda: source.horizon() != before)
        assert database.rows("SELECT * FROM knots") == []
        with monkeypatch.context() as patch:
            patch.setattr(cuts, "PATIENCE_S", 0.2)
            with pytest.raises(Transient, match="not yet visible"):
                source.snapshot()
            with contextlib.suppress(Transient):
                rows = reader(source, table, split)
                assert text_rows(rows) == []
                assert not source.has_reached(str(Cut.parse(rows.cut).position), source.horizon())
    assert all_rows(source, table) == [("7", None)]


@contextlib.contextmanager
def waiting_for_an_absent_replica(database):
    if database.server.flavour == "mariadb":
        with database.server_settings(rpl_semi_sync_master_wait_point="AFTER_SYNC", rpl_semi_sync_master_enabled=1):
            yield
        return
    database.run("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'")
    try:
        with database.server_settings(rpl_semi_sync_source_enabled=1):
            yield
    finally:
        database.run("UNINSTALL PLUGIN rpl_semi_sync_source")
