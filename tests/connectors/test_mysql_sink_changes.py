"""Changes, the ledger and alterations in the MySQL sink."""

import contextlib
import itertools
import random

import pytest

from seaway.changes.batch import Op
from seaway.connectors.mysql.connection import Connection
from seaway.connectors.mysql.writing.row_writer import FEWEST_TO_REPLACE
from seaway.connectors.protocols import DeadLetter, SchemaChanged
from seaway.errors import BadInput, BadValue, Fenced, TableFault, Transient
from seaway.model.progress import Phase, Split
from tests.connectors.mysql_sinks import KEPT, Stream, change_batch, described
from tests.support.mysql import MySqlDatabase
from tests.support.waiting import wait_for

DEFAULT_COLLATION = " CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_ai_ci"  # MySQL shows it where a statement named it.
SEATS = "id int PRIMARY KEY, code int UNIQUE, note text"


@pytest.fixture
def source(either_mysql):
    return MySqlDatabase(either_mysql)


@pytest.fixture
def db(either_mysql):
    return MySqlDatabase(either_mysql)


@pytest.fixture
def stream(source, db, settings):
    """Its user has rights on the target's database alone."""
    _, url = db.new_user("ALL", on=f"{db.name}.*")

    def opened(columns, name="t", **options):
        source.run(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
        return Stream(url, settings, described(source, settings, name), **options)

    return opened


def rows(db, table="t"):
    return db.rows(f"SELECT * FROM {table} ORDER BY 1, 2")


def shape(db, table="t"):
    lines = db.rows(f"SHOW CREATE TABLE {table}")[0][1].replace(DEFAULT_COLLATION, "").splitlines()
    is_index = lambda line: "KEY " in line  # noqa: E731
    return [line.rstrip(",") for line in lines if not is_index(line)], {x.rstrip(",") for x in lines if is_index(x)}


def test_random_changes_with_moved_keys_moved_unique_values_and_values_left_out(db, stream):
    live, chance, held = stream(SEATS).start(), random.Random(5), {}
    for batch in range(40):
        changes = []
        for _ in range(chance.choice((2, 8, 60))):
            key, free = chance.randrange(30), chance.choice(sorted(set(range(31)) - held.keys()))
            code = chance.choice(sorted(set(range(32)) - {code for code, _ in held.values()}))
            note, roll = f"it's\t\\{chance.random()}", chance.random()
            if key not in held:
                changes.append((None, (key, code, note)))
                held[key] = code, note
            elif roll < 0.2:
                changes.append(((key,), None))
                del held[key]
            else:
                new, keeps = free if roll < 0.4 and free < 30 else key, batch % 2 and chance.random() < 0.5
                changes.append(((key,), (new, code, KEPT if keeps else note)))
                old_note = held.pop(key)[1]
                held[new] = code, old_note if keeps else note
        live.apply(*changes)
        assert rows(db) == sorted((key, *values) for key, values in held.items())


def test_upsert_never_hits_another_row_through_a_unique_index(db, stream):
    live = stream(SEATS).start((1, 11, "one"))
    live.state = live.state.but(exact=False)
    with pytest.raises(BadValue, match="id = '2': a row with another key"):
        live.apply((None, (3, 33, "x")), (None, (2, 11, "two")))
    assert rows(db) == [(1, 11, "one")]


@pytest.fixture
def many(db):
    """Enough keys for their updates to go by LOAD DATA."""
    with db.server_settings(local_infile=1):
        yield range(FEWEST_TO_REPLACE)


def test_many_updates_are_loaded_and_each_value_is_still_checked(db, stream, many):
    live = stream("id int PRIMARY KEY, n int, w varchar(9), b blob").start(*((k, 0, "", None) for k in many))
    db.run("DELETE FROM t WHERE id = 7")
    loads = lambda: int(db.rows("SHOW GLOBAL STATUS LIKE 'Com_load'")[0][1])  # noqa: E731
    before = loads()
    live.apply(*(((k,), (k, k, "\\N\t", "\\x00ff") if k % 2 else (k, 0, "", None)) for k in many))
    expected = [(k, k, "\\N\t", b"\0\xff") if k % 2 else (k, 0, "", None) for k in many]
    assert (rows(db), loads()) == (expected, before + 1)
    with pytest.raises(BadValue, match=r"t\.n cannot take the value '9999999999', in the row with id = '5'"):
        live.apply(*(((k,), (k, 10**10 - 1 if k == 5 else 1, "", None)) for k in many))
    assert rows(db) == expected


@pytest.mark.parametrize(
    "alteration",
    [
        "ADD UNIQUE (n)",
        "DROP PRIMARY KEY, ADD PRIMARY KEY (k(4))",
        "MODIFY k varchar(9) COLLATE utf8mb4_general_ci",
    ],
)
def test_many_updates_never_replace_a_row_with_another_key(db, stream, many, alteration):
    held = [*((f"{k:04}", k) for k in many), ("last", -1)]
    live = stream("k varchar(9) COLLATE utf8mb4_bin PRIMARY KEY, n int").start(*held)
    db.run(f"ALTER TABLE t {alteration}")
    live.state = live.state.but(exact=False)
    with pytest.raises(BadValue, match="a row with another key"):
        live.apply(*((row, row) for row in held[:-1]), (None, ("lasting" if "k(4)" in alteration else "LAST", -1)))
    assert rows(db) == held


def test_many_updates_keep_a_column_that_was_added_meanwhile(db, stream, many):
    live = stream("id int PRIMARY KEY, n int").start(*((k, 0) for k in many))
    live.apply(*(((k,), (k, 1)) for k in many))
    db.run("ALTER TABLE t ADD own int", "UPDATE t SET own = 4")
    live.apply(*(((k,), (k, 2)) for k in many))
    assert rows(db) == [(k, 2, 4) for k in many]


@pytest.mark.parametrize("grants", ["ALL", "SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER"])
def test_many_updates_fire_a_trigger_whether_or_not_the_user_sees_it(source, db, settings, many, grants):
    source.run("CREATE TABLE t (id int PRIMARY KEY, n int)")
    _, url = db.new_user(grants, on=f"{db.name}.*")
    live = Stream(url, settings, described(source, settings, "t")).start(*((k, 0) for k in many))
    db.run(
        "CREATE TABLE seen (id int, n int)",
        "CREATE TRIGGER note AFTER UPDATE ON t FOR EACH ROW INSERT INTO seen VALUES (NEW.id, NEW.n)",
    )
    live.apply(*(((k,), (k, 1)) for k in many))
    assert rows(db) == rows(db, "seen") == [(k, 1) for k in many]


def test_replay_over_an_inexact_copy_and_unique_indexes_only_when_live(source, db, stream):
    live = stream(SEATS).start((1, 7, "a"), (2, 7, "b"), exact=False)
    assert live.traits.resumable
    live.apply((None, (1, 8, "A")), ((5,), (5, 9, "e")), ((6,), None), ((7,), (7, 1, KEPT)), ((2,), (5, 3, KEPT)))
    assert rows(db) == [(1, 8, "A"), (5, 3, "b")]
    live.alter(live.table)()
    assert shape(db) == shape(source)
    with pytest.raises(TableFault, match="lacks a row"):
        live.apply(((7,), (7, 1, KEPT)))
    live.state = live.state.but(generation=2)
    assert live.copy((3, 7, "c"), (4, 7, "d"), exact=False).traits.resumable
    assert rows(db) == [(3, 7, "c"), (4, 7, "d")]


def test_keyless_delete_removes_one_row_that_is_equal_in_every_byte(db, stream):
    same, upper, padded = (("ab", None, 0.1), ("AB", None, 0.1), ("ab ", None, 0.1))
    near = ("ab", None, 0.10000001)
    live = stream("w varchar(9), j json, f float").start(upper, padded, near, same, same, same, ("z", '{"a": 1}', 2))
    live.apply((same, None), (same, ("ab", "[]", 0.1)), (("z", '{"a": 1}', 2), None))
    found = db.rows("SELECT w, j, f > 0.100000005 FROM t")
    assert sorted(found, key=repr) == [
        ("AB", None, 0),
        ("ab ", None, 0),
        ("ab", "[]", 0),
        ("ab", None, 0),
        ("ab", None, 1),
    ]
    with pytest.raises(TableFault, match="lacks a row"):
        live.apply((same, None), (same, None))


def test_keys_of_odd_types_find_their_rows(source, db, stream):
    columns = """b bit(64), e enum('2','1'), f float, d decimal(30,0), y year, x binary(2), w varchar(5),
        n int, PRIMARY KEY (b, e, f, d, y, x, w)"""
    one, two = ((2**64 - 1, "1", "0.1", 10**29 + n, 0, "\\xab00", "Bee") for n in (1, 2))
    live = stream(columns).start((*one, 1), (*two, 2))
    live.apply((one, (*one, 3)), (two, None))
    live.apply((one, (*one[:-1], "bee", KEPT)))
    source.run(f"INSERT INTO t VALUES (~0, '1', 0.1, {10**29 + 1}, 0, X'ab00', 'bee', 3)")
    assert db.contents("t") == source.contents("t")


def test_truncate_and_bad_rows_stay_inside_the_transaction(db, stream):
    live = stream(SEATS).start((1, 1, "a"))
    letter = DeadLetter("shop.t", "insert", '{"id": "9"}', "{}", "too large")
    for finishes in (False, True):
        with live.sink.open_changes(live.writer, live.cursor, 20) as writing:
            writing.write(live.table, live.state, change_batch(live.table, Op.TRUNCATE, (None, (2, 2, "b"))))
            with pytest.raises(
                BadValue, match=r"t\.code cannot take the value '99999999999', in the row with id = '9'"
            ):
                writing.write(
                    live.table, live.state, change_batch(live.table, ((2,), None), (None, (9, 10**11 - 1, "")))
                )
            writing.set_aside(live.table, [letter])
            if finishes:
                writing.finish(live.cursor, {})
        assert rows(db) == [(2, 2, "b") if finishes else (1, 1, "a")]
        assert live.sink.dead_letter_counts(live.writer) == ({live.table.id: 1} if finishes else {})
    assert [found.key for found in live.sink.dead_letters(live.writer, live.table, 0, 5)] == [letter.key]
    live.copy()
    assert live.sink.dead_letter_counts(live.writer) == {}


def test_frozen_writer_is_fenced_and_its_locks_are_freed(db, stream):
    old = stream(SEATS).start((1, 1, "a"))
    new = stream(SEATS, epoch=2, pipeline=old.writer.pipeline)
    with pytest.raises(Transient), old.sink.open_changes(old.writer, old.cursor, 20) as frozen:
        frozen.write(old.table, old.state, change_batch(old.table, ((1,), (1, 1, "old"))))
        stored = new.sink.claim(new.writer)
        new.apply(((1,), (1, 1, "new")))
        frozen.finish(old.cursor, {})
    assert (stored.cursor, stored.tables) == (old.cursor, {old.table.id: old.state})
    for late in (lambda: old.apply(((1,), None)), lambda: old.sink.claim(old.writer), old.copy):
        with pytest.raises(Fenced):
            late()
    new.cursor = new.cursor.but(turn=1)
    with pytest.raises(Transient, match="not the expected one"):
        new.apply(((1,), None))
    assert rows(db) == [(1, 1, "new")]


def test_copy_runs_beside_the_stream_and_each_split_commits_once(db, stream):
    live = stream(SEATS).start()
    other = stream(SEATS, "u", pipeline=live.writer.pipeline)
    sink, writer, table, splits = other.sink, other.writer, other.table, [Split(number=n, bounds="") for n in (0, 1)]
    with live.sink.open_changes(writer, live.cursor, 20) as writing:
        writing.write(live.table, live.state, change_batch(live.table, (None, (1, 1, "a"))))
        sink.prepare(writer, table, 1)
        sink.begin_load(writer, table, other.state, splits)
        with sink.open_split(writer, table, other.state, splits[0]) as first:
            first.write(other.rows((5, 5, "e")))
            for _ in range(2):
                assert sink.load_split(writer, table, other.state, splits[1], other.rows((6, 6, "f")), None).rows == 1
            writing.finish(live.cursor, {live.table.id: live.state})
    assert sink.unfinished_splits(writer, table) == splits[:1]
    assert sink.claim(writer).tables[table.id].rows_copied == 1
    assert (rows(db), rows(db, "u")) == ([(1, 1, "a")], [(6, 6, "f")])


def test_existing_table_keeps_values_despite_its_keys_counters_and_clocks(db, stream):
    columns = "id int AUTO_INCREMENT PRIMARY KEY, up int, at timestamp NULL ON UPDATE CURRENT_TIMESTAMP"
    db.run(
        f"CREATE TABLE t ({columns}, own int DEFAULT 4, FOREIGN KEY (up) REFERENCES t (id) ON DELETE CASCADE)",
        "CREATE TRIGGER stamp BEFORE UPDATE ON t FOR EACH ROW SET NEW.up = 0",
    )
    with pytest.raises(BadInput, match="trigger stamp"):
        stream(columns).start()
    db.run(
        "DROP TRIGGER stamp",
        "CREATE TRIGGER stamp BEFORE UPDATE ON t FOR EACH ROW IF @seaway IS NULL THEN SET NEW.up = 0; END IF",
    )
    at = "2031-03-09 02:30:00"
    live = stream(columns).start((0, 2, at + "+00"), (1, 2, at + "+00"), (2, None, None), (3, 2, None))
    live.apply(((0,), (0, 8, KEPT)), ((1,), (1, 9, at + "+00")), ((2,), None))
    assert db.contents("t")["t"] == [("0", "8", at, "4"), ("1", "9", at, "4"), ("3", "2", None, "4")]


@contextlib.contextmanager
def crashing_after(monkeypatch, count):
    """The process dies once the server has run so many statements that commit."""
    run, commits = Connection.run, itertools.count(1)

    def running(connection, statements):
        found = run(connection, statements)
        if statements[:6] in ("COMMIT", "ALTER ", "CREATE", "TRUNCA") and next(commits) == count:
            raise Transient("crashed")
        return found

    with monkeypatch.context() as patch, contextlib.suppress(Transient):
        patch.setattr(Connection, "run", running)
        yield


@pytest.mark.parametrize("commits", range(1, 7))
def test_creating_and_altering_can_be_repeated_after_a_crash(source, db, stream, settings, monkeypatch, commits):
    live = stream("id int PRIMARY KEY, a int, b int, gone int, n smallint, UNIQUE ag (a, gone), INDEX (n)")
    live.sink.claim(live.writer)
    with crashing_after(monkeypatch, commits):
        live.copy((1, 2, 3, 4, 5))
    live.start((1, 2, 3, 4, 5), (2, 2, 4, 5, 6))
    assert shape(db) == shape(source)
    source.run(
        """ALTER TABLE t DROP INDEX ag, CHANGE a b int, CHANGE b a int, DROP gone, MODIFY n bigint NOT NULL,
            ADD depth int NOT NULL DEFAULT 99 AFTER id, ADD words text, ADD UNIQUE (a), RENAME TO u"""
    )
    alter = live.alter(described(source, settings, "u"), {"a": "b", "b": "a"}, {"depth": "12", "words": "it's"})
    with crashing_after(monkeypatch, commits):
        alter()
    alter()
    alter()
    assert (db.tables(), shape(db, "u")) == (["u"], shape(source, "u"))
    assert db.rows("SELECT id, depth, a, b, n, words FROM u") == [(1, 12, 3, 2, 5, "it's"), (2, 12, 4, 2, 6, "it's")]
    assert live.sink.claim(live.writer).tables == {live.table.id: live.state}


def test_new_key_needs_a_new_copy_which_keeps_what_users_added(source, db, stream, settings):
    live = stream(SEATS).start((1, 1, "a"))
    db.run("ALTER TABLE t ADD own int DEFAULT 4")
    source.run("ALTER TABLE t DROP PRIMARY KEY, DROP note, MODIFY code varchar(5), ADD PRIMARY KEY (code)")
    with pytest.raises(SchemaChanged, match="its key changed"):
        live.alter(described(source, settings, "t"))()
    assert rows(db) == [(1, 1, "a", 4)]
    live.state = live.state.but(generation=2, phase=Phase.COPYING)
    live.copy((1, "x"), (1, "y"))
    assert rows(db) == [(1, "x", 4), (1, "y", 4)]
    live.sink.drop(live.writer, live.table)
    live.sink.drop(live.writer, live.table)
    assert (db.tables(), live.sink.claim(live.writer).tables) == ([], {})


def test_generated_columns_are_computed_by_the_target_and_follow_their_source(source, db, stream, settings):
    columns = (
        "id int PRIMARY KEY, kg int, g int AS (kg * 1000) STORED, tag varchar(20) AS (concat('it''s ', kg)), INDEX (g)"
    )
    live = stream(columns).start((1, 2))
    live.apply((None, (2, 3)), ((1,), (1, 4)))
    source.run(
        "INSERT INTO t (id, kg) VALUES (1, 4), (2, 3)", "ALTER TABLE t ADD half int AS (kg DIV 2), MODIFY kg bigint"
    )
    live.alter(described(source, settings, "t"))()
    assert (rows(db), shape(db)) == (rows(source), shape(source))


def test_new_stream_replaces_an_earlier_one_unless_others_have_written_since(db, stream):
    first = stream(SEATS).start((1, 1, "a"))
    first.sink.release(first.writer)
    second = stream(SEATS).start((2, 2, "b"))
    second.sink.release(second.writer)
    assert rows(db) == [(2, 2, "b")]
    wait_for(lambda: db.value("SELECT UNIX_TIMESTAMP() > MAX(last_write) + 1 FROM _seaway_positions"))
    db.run("UPDATE t SET note = 'theirs'")
    with pytest.raises(BadInput, match="already holds other rows"):
        stream(SEATS).start()
