"""What reaches a table from the binary log: whole committed transactions, in order, and nothing else."""

import time

import numpy as np
import pytest

from seaway.cache.frames import raw_payload
from seaway.connectors.mysql.binlog import packer, positions, reader
from seaway.connectors.mysql.binlog.decoder import decode_frames
from seaway.errors import TableFault
from seaway.model.evolution import ChangeKind
from tests.support.binlog import Binlog, Following, changes_in, decoded, prepare
from tests.support.mysql import MySqlDatabase


@pytest.fixture
def database(either_mysql):
    made = MySqlDatabase(either_mysql)
    made.run(
        "CREATE TABLE urns (id int PRIMARY KEY, note longtext)",
        "CREATE TABLE chalk (id int PRIMARY KEY, note text) ENGINE=MyISAM",
        "CREATE TABLE aside (id int PRIMARY KEY, note text)",
    )
    return made


@pytest.fixture
def binlog(database):
    with Binlog(database, "urns", "chalk", "fresh") as opened:
        yield opened


def put(*ids, table="urns", note="'n'"):
    return f"INSERT INTO {table} VALUES " + ", ".join(f"({number}, {note})" for number in ids)


def inserted(*ids, note="n"):
    return [("insert", str(number), note) for number in ids]


def stored(frames):
    return b"".join(map(raw_payload, frames))


def test_changes_and_truncates_come_in_order_with_rising_positions(database, binlog):
    began_s = time.time()
    database.run(put(1, 2), "BEGIN", put(3), put(3, table="aside"), "UPDATE urns SET note = 'm' WHERE id = 1", "COMMIT")
    database.run("DELETE FROM urns WHERE id = 2", "TRUNCATE aside", "TRUNCATE urns", "TRUNCATE urns", put(4))
    batches = binlog.items(binlog.table("urns"))
    middle = [("update", "1", "m"), ("delete", "2", "n"), ("truncate",), ("truncate",)]
    assert changes_in(batches) == inserted(1, 2, 3) + middle + inserted(4)
    order = [pair for batch in batches for pair in zip(batch.commits, batch.ordinals, strict=True)]
    assert order == sorted(set(order))
    assert [commit - order[0][0] for commit, _ in order] == [0, 0, 1, 1, 2, 3, 4, 5]
    times_s = np.concatenate([batch.commit_times_us for batch in batches]) / 1e6
    assert began_s - 1 <= times_s.min() <= times_s.max() <= time.time()
    assert batches[-1].transactions[0] == positions.Position.parse(binlog.present()).place


def test_only_what_lies_between_the_cut_and_the_stop_is_decoded(database, binlog):
    database.run(put(1), "TRUNCATE urns", "FLUSH BINARY LOGS", put(2))
    cut = positions.cut_at(binlog.present())
    database.run(put(3), "FLUSH BINARY LOGS", put(4))
    stop = binlog.present()
    database.run(put(5), "DROP TABLE chalk")
    assert changes_in(decoded(binlog.frames(), binlog.table("urns"), cut, stop)) == inserted(3, 4)


def test_a_change_of_schema_ends_a_table_and_its_cut_goes_on_after_it(database, binlog):
    urns, chalk, version = binlog.table("urns"), binlog.table("chalk"), binlog.log.catalog_version()
    database.run(put(1), "ALTER TABLE urns ADD depth int DEFAULT 8 AFTER id", "INSERT INTO urns VALUES (2, 9, 'n')")
    database.run(put(7, table="chalk"), "RENAME TABLE urns TO fresh", "DELETE FROM fresh WHERE id = 1")
    frames = binlog.frames()
    both = list(decode_frames(frames, {urns.id: urns, chalk.id: chalk}, {}))
    assert changes_in(item for key, item in both if key == chalk.id) == inserted(7)
    *batches, added = (item for key, item in both if key == urns.id)
    assert (changes_in(batches), added.kind, added.fills) == (inserted(1), ChangeKind.ALTER, {"depth": "8"})
    *batches, renamed = decoded(frames, added.after, added.cut)
    assert (changes_in(batches), renamed.after.name) == ([("insert", "2", "9", "n")], "fresh")
    assert changes_in(decoded(frames, renamed.after, renamed.cut)) == [("delete", "1", "8", "n")]
    changed = binlog.log.catalog_version()
    binlog.restart()
    assert version != changed == binlog.log.catalog_version()


def test_rows_that_do_not_fit_the_table_ask_for_a_new_copy(database, binlog):
    urns = binlog.table("urns")
    database.run(put(1), "SET sql_log_bin = 0", "ALTER TABLE urns ADD depth int FIRST")
    database.run("INSERT INTO urns VALUES (5, 2, 'n')")
    *batches, change = binlog.items(urns)
    assert (changes_in(batches), change.kind) == (inserted(1), ChangeKind.RELOAD)


def test_a_table_made_from_a_query_has_its_rows(database, binlog):
    database.run(put(1, 2), "CREATE TABLE fresh (PRIMARY KEY (id)) SELECT * FROM urns", put(3, table="fresh"))
    frames, fresh = binlog.frames(), binlog.table("fresh")
    (created,) = decoded(frames, fresh)
    assert created.kind is ChangeKind.RELOAD
    assert changes_in(decoded(frames, fresh, created.cut)) == inserted(3)


@pytest.mark.parametrize("memory_bytes", [reader.MEMORY_BYTES, 1])
def test_what_was_rolled_back_is_left_out_unless_its_engine_kept_it(database, binlog, monkeypatch, memory_bytes):
    monkeypatch.setattr(reader, "MEMORY_BYTES", memory_bytes)
    database.run(
        *("BEGIN", put(1), "SAVEPOINT `Étape`", put(2), "SAVEPOINT b", put(3), put(1, table="chalk")),
        *("ROLLBACK TO b", put(4), "ROLLBACK TO etape", put(5), "SAVEPOINT b", put(6), "COMMIT"),
        *("BEGIN", "SAVEPOINT first", put(7), put(2, table="chalk"), "ROLLBACK TO first", put(8), "COMMIT"),
        *("BEGIN", put(9), "CREATE TEMPORARY TABLE passing (id int)", put(3, table="chalk"), "ROLLBACK", put(10)),
    )
    frames = binlog.frames()
    assert database.rows("SELECT id FROM urns") == [(1,), (5,), (6,), (8,), (10,)]
    assert changes_in(decoded(frames, binlog.table("urns"))) == inserted(1, 5, 6, 8, 10)
    assert changes_in(decoded(frames, binlog.table("chalk"))) == inserted(1, 2, 3)


def test_a_large_transaction_goes_on_after_each_restart(database, binlog, monkeypatch):
    monkeypatch.setattr(packer, "PACKET_BYTES", 2000)
    monkeypatch.setattr(reader, "MEMORY_BYTES", 5000)
    pairs = [put(number, table=table, note="REPEAT('w', 900)") for number in range(12) for table in ("aside", "urns")]
    database.run("BEGIN", *pairs, "COMMIT", put(50))
    frames, horizon = [], binlog.present()
    while not positions.has_reached(binlog.position.boundary, horizon):
        frames += binlog.poll()
        if binlog.position.open_transaction:
            binlog.sources = [Following(database.name)]  # Another job joins meanwhile.
            binlog.restart()
    assert sum(not frame.at_boundary for frame in frames) > 3
    batches = [batch for frame in frames for batch in decoded([frame], binlog.table("urns"))]
    assert changes_in(batches) == inserted(*range(12), note="w" * 900) + inserted(50)
    order = [pair for batch in batches for pair in zip(batch.commits, batch.ordinals, strict=True)]
    assert order == sorted(set(order))
    assert len({commit for commit, _ in order}) == 2


def test_events_larger_than_a_network_packet_arrive(database):
    with database.server_settings(max_allowed_packet=1 << 26), Binlog(database) as binlog:
        database.run(put(1))
        ((*_, start, _, _, end, _),) = [row for row in _last_events(database, binlog) if "Write_rows" in row[2]]
        exact = 0xFFFFFF - 1 - (end - start - 1)  # With its first byte, the event fills one packet to the brim.
        database.run(put(2, note=f"REPEAT('x', {exact})"), put(3, note="REPEAT('y', 17000000)"), put(4))
        expected = inserted(1) + inserted(2, note="x" * exact) + inserted(3, note="y" * 17_000_000) + inserted(4)
        is_equal = binlog.changes(binlog.table("urns")) == expected
        assert is_equal


def _last_events(database, binlog):
    at = positions.Position.parse(binlog.position.boundary)
    return database.rows(f"SHOW BINLOG EVENTS IN '{at.file}' FROM {at.offset}")


def test_compressed_events_are_read(database, binlog):
    is_mariadb = database.server.flavour == "mariadb"
    setting = {"log_bin_compress" if is_mariadb else "binlog_transaction_compression": 1}
    with database.server_settings(**setting):
        database.run(put(1), put(*range(2, 2000), note="REPEAT('z', 800)"), put(2000, note="REPEAT('v', 3000000)"))
        database.run("XA START 'c'", put(0), "XA END 'c'", "XA PREPARE 'c'", "XA COMMIT 'c'")
        database.run(f"TRUNCATE /* {'long ' * 100} */ urns")
    kinds = {row[2] for row in _last_events(database, binlog)}
    assert kinds >= ({"Query_compressed", "Write_rows_compressed_v1"} if is_mariadb else {"Transaction_payload"})
    expected = inserted(1) + inserted(*range(2, 2000), note="z" * 800) + inserted(2000, note="v" * 3_000_000)
    is_equal = binlog.changes(binlog.table("urns")) == [*expected, *inserted(0), ("truncate",)]
    assert is_equal


def test_prepared_rows_wait_for_their_outcome(database):
    prepare(database, "'again'", put(90))
    database.run("XA ROLLBACK 'again'")
    prepare(database, "'again'", put(1))
    prepare(database, "'early','branch',7", put(2))
    database.run("FLUSH BINARY LOGS")
    with Binlog(database, "urns") as binlog:
        urns = binlog.table("urns")
        prepare(database, "'kept'", put(3))
        prepare(database, "'undone'", put(91))
        assert binlog.changes(urns) == []
        binlog.restart()
        for number, name in enumerate(("'one'", "'two'", "'three'"), 4):
            prepare(database, name, put(number), put(number, table="aside"))
        database.run("XA ROLLBACK 'undone'", "XA COMMIT 'kept'", "XA COMMIT 'again'", "XA COMMIT 'two'")
        database.run("XA START 'quick'", put(7), "XA END 'quick'", "XA COMMIT 'quick' ONE PHASE")
        database.run("XA COMMIT 'early','branch',7", "XA COMMIT 'one'")
        assert binlog.changes(urns) == inserted(3, 1, 5, 7, 2, 4)
        binlog.log.serve([Following(database.name)])
        cut = positions.cut_at(binlog.present())
        database.run("XA COMMIT 'three'")
        assert changes_in(binlog.items(binlog.table("aside"), cut)) == inserted(6)


def test_other_statements_and_other_tables_stay_out_of_the_cache(database, binlog):
    user, _ = database.new_user("SELECT")
    database.run(
        f"ALTER USER {user} IDENTIFIED BY 'hush-hush'",
        f"CREATE ROLE role_{user}",
        "FLUSH TABLES",
        "ANALYZE TABLE urns",
        "CREATE PROCEDURE tidy() DELETE FROM urns",
        "CREATE TABLE later (day date DEFAULT (CURRENT_DATE + INTERVAL 2 DAY))",
        put(1, table="aside"),
        "SET binlog_format = STATEMENT",
        put(2, table="aside", note="CONCAT(RAND(), @x)"),
    )
    assert binlog.frames() == []


def test_a_write_that_was_logged_as_text_pauses_its_table(database, binlog):
    urns, chalk = binlog.table("urns"), binlog.table("chalk")
    database.run(put(1), "SET binlog_format = STATEMENT", "UPDATE urns SET note = 'private'")
    database.run(put(2), put(3, table="chalk"))
    frames = binlog.frames()
    *batches, fault = decoded(frames, urns)
    assert changes_in(batches) == inserted(1)
    assert isinstance(fault, TableFault)
    assert f"{database.name}.urns" in fault.cause
    assert "binlog_format=ROW" in fault.fix
    assert changes_in(decoded(frames, chalk)) == inserted(3)
    assert b"UPDATE" not in stored(frames)

    database.run("CREATE TRIGGER echo AFTER INSERT ON aside FOR EACH ROW INSERT INTO urns VALUES (NEW.id, 'n')")
    database.run("SET binlog_format = STATEMENT", put(4, table="aside"))
    (fault,) = binlog.items(urns)
    assert "may have written" in fault.cause


def test_statements_are_read_in_their_sessions_character_set_and_mode(database):
    database.run("CREATE TABLE `倉庫` (id int PRIMARY KEY)")
    with Binlog(database) as binlog:
        database.run("SET NAMES sjis, sql_mode = ANSI_QUOTES", 'TRUNCATE "倉庫"'.encode("sjis"))
        assert binlog.changes(binlog.table("倉庫")) == [("truncate",)]


def test_prepared_transactions_that_changed_nothing_pass(database, binlog):
    for statement in ("SELECT * FROM urns", put(1, table="chalk"), f"SAVEPOINT a; {put(2)}; ROLLBACK TO a"):
        database.run("XA START 'idle'", statement, "XA END 'idle'", "XA PREPARE 'idle'", "XA COMMIT 'idle'")
    database.run(put(3))
    assert binlog.changes(binlog.table("urns")) == inserted(3)


def test_a_partial_update_of_json_gives_the_whole_document(mysql_server):
    database = MySqlDatabase(mysql_server)
    database.run("CREATE TABLE docs (id int PRIMARY KEY, body json)")
    database.run("INSERT INTO docs VALUES (1, JSON_OBJECT('a', REPEAT('p', 300), 'b', 1))")
    with Binlog(database) as binlog:
        database.run("SET binlog_row_value_options = PARTIAL_JSON", "UPDATE docs SET body = JSON_SET(body, '$.b', 2)")
        assert "Update_rows_partial" in {row[2] for row in _last_events(database, binlog)}
        assert binlog.changes(binlog.table("docs")) == [("update", "1", database.value("SELECT body FROM docs"))]


def test_an_alter_that_is_logged_in_two_phases_counts_once(mariadb_server):
    database = MySqlDatabase(mariadb_server)
    database.run(
        "CREATE TABLE urns (id int PRIMARY KEY, note text, n int)", "INSERT INTO urns VALUES (1, '', 1), (2, '', 1)"
    )
    with Binlog(database) as binlog:
        urns = binlog.table("urns")
        with pytest.raises(Exception, match="Duplicate"):
            database.run("SET binlog_alter_two_phase = 1", "ALTER TABLE urns DROP note, ADD UNIQUE (n)")
        database.run("SET binlog_alter_two_phase = 1", "ALTER TABLE urns DROP n, ALGORITHM = COPY", put(3))
        frames = binlog.frames()
    (change,) = decoded(frames, urns)
    assert changes_in(decoded(frames, change.after, change.cut)) == inserted(3)


def test_the_log_tells_how_much_of_it_is_unread(database, binlog):
    database.run("INSERT INTO urns VALUES (1, 'a')")
    binlog.frames()
    database.run("INSERT INTO urns VALUES (2, REPEAT('b', 100000))")
    assert 100_000 < binlog.log.unread_bytes() < 110_000
    binlog.frames()
    assert binlog.log.unread_bytes() == 0
