"""The PostgreSQL sink creates tables as their sources are, and makes them follow changes of schema."""

from dataclasses import replace

import pytest

from seaway.changes.batch import Op
from seaway.connectors.protocols import Alteration, SchemaChanged
from seaway.errors import BadInput, BadValue, Fenced, TableFault, Transient
from tests.connectors.postgres_mirror import CURSOR, LIVE, Mirror, changes, inserts, shape, wipe
from tests.support.database import Database

PLAIN = "CREATE TABLE t (id int PRIMARY KEY, a varchar(5), b varchar(5))"
ROWS = "INSERT INTO t VALUES (1, 'a1', 'b1'), (2, 'a2', NULL)"
RICH = """CREATE EXTENSION citext; CREATE EXTENSION pg_trgm; CREATE EXTENSION btree_gist; CREATE SCHEMA "Kinds";
    CREATE TYPE "Kinds".mood AS ENUM ('calm', 'it''s'); CREATE DOMAIN share AS int NOT NULL CHECK (VALUE <= 100);
    CREATE TYPE spot AS (mood "Kinds".mood, shares share[]); CREATE TYPE span AS RANGE (subtype = float8);
    CREATE COLLATION bytewise (locale = 'C');
    CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, no bigserial, m "Kinds".mood DEFAULT 'calm',
        ms "Kinds".mood[], s share, p spot, r span, rs span_multirange, mail citext UNIQUE,
        word text COLLATE bytewise NOT NULL DEFAULT 'none', at timestamptz DEFAULT now(), n int,
        twice int GENERATED ALWAYS AS (n * 2) STORED, thrice int GENERATED ALWAYS AS (n * 3) VIRTUAL,
        UNIQUE (no) DEFERRABLE, EXCLUDE USING gist (n WITH =, r WITH &&));
    CREATE INDEX by_time ON t (at DESC, n); CREATE UNIQUE INDEX by_word ON t (lower(word)) WHERE n > 0;
    CREATE INDEX by_likeness ON t USING gin (word gin_trgm_ops); CREATE INDEX covering ON t (n) INCLUDE (s);
    INSERT INTO t (ms, s, p, r, rs, mail, n) VALUES ('{calm}', 7, '(calm,"{1,2}")', '[1,2)', '{[3,4]}', 'A@b', 1)"""


@pytest.fixture(scope="module")
def databases(postgres_server):
    return Database(postgres_server), Database(postgres_server)


@pytest.fixture
def mirror(databases, settings):
    return Mirror(*map(wipe, databases), settings)


@pytest.fixture(params=["created", "existing"])
def plain(mirror, request):
    mirror.source.run(PLAIN, ROWS)
    if request.param == "existing":
        mirror.target.run(PLAIN)
    return mirror.copy()


def storage(database):
    return database.value("SELECT pg_relation_filenode('t')")


def unique_indexes(database):
    return database.value(
        "SELECT count(*) FROM pg_index WHERE indrelid = 't'::regclass AND (indisunique OR indisexclusion)"
    )


def test_created_table_keeps_types_defaults_counters_and_indexes_also_through_a_new_copy(mirror):
    mirror.source.run(RICH)
    for _ in range(2):
        mirror.copy().assert_equal()
        assert mirror.traits.resumable
    assert mirror.output == []
    mirror.begin(mirror.described("public.t"))
    assert mirror.target.rows("SELECT FROM pg_index WHERE indrelid = 't'::regclass") == []
    assert mirror.target.rows("INSERT INTO t (s) VALUES (1) RETURNING id, no, m, word") == [(1, 1, "calm", "none")]
    with pytest.raises(Exception, match="share_check"):
        mirror.target.run("INSERT INTO t (s) VALUES (101)")


def test_unique_indexes_wait_until_the_table_is_exact_and_are_never_built_where_rows_may_repeat(mirror):
    mirror.source.run(RICH)
    mirror.copy(exact=False)
    assert unique_indexes(mirror.target) == 1
    same = Alteration(mirror.table, mirror.table, {c.name: c.name for c in mirror.table.columns}, {})
    mirror.sink.alter(mirror.writer, same, LIVE)
    mirror.assert_equal()
    mirror.copy(key_is_enforced=False)
    assert unique_indexes(mirror.target) == 1
    assert any("INDEX t_mail_key" in line for line in shape(mirror.target))


def test_type_that_may_not_be_created_becomes_text_and_says_so(mirror, settings):
    mirror.source.run("CREATE SCHEMA k; CREATE TYPE k.mood AS ENUM ('calm'); CREATE TABLE t AS SELECT 'calm'::k.mood m")
    user, url = mirror.target.new_user()
    mirror.target.run(f"CREATE SCHEMA _seaway AUTHORIZATION {user}; GRANT ALL ON SCHEMA public TO {user}")
    limited = Mirror(mirror.source, mirror.target, settings, url).copy()
    limited.assert_equal(shapes=False)
    assert limited.output == ["public.t.m is text, because the type k.mood could not be created on the target."]


def test_columns_are_added_dropped_renamed_and_retyped(plain):
    before = storage(plain.target)
    plain.alter("ALTER TABLE t ADD n int NOT NULL DEFAULT 12, ADD s text; ALTER TABLE t ALTER n SET DEFAULT 99", n="12")
    plain.assert_equal()
    plain.alter("ALTER TABLE t RENAME a TO c; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME c TO b")
    plain.assert_equal()
    plain.alter(
        "ALTER TABLE t ALTER b TYPE varchar(9), ALTER b SET NOT NULL, ALTER n DROP NOT NULL, DROP a, ADD a text"
    )
    plain.assert_equal()
    assert storage(plain.target) == before
    plain.alter("ALTER TABLE t ALTER id TYPE bigint, ADD g int GENERATED ALWAYS AS (n + 1) STORED")
    plain.alter("ALTER TABLE t RENAME n TO m; ALTER TABLE t RENAME id TO key")
    plain.source.run("INSERT INTO t (key, b, m) VALUES (5000000000, 'ninechars', NULL)")
    plain.write(inserts(plain.table, [5000000000, "ninechars", None, None, None]))
    plain.assert_equal()


def test_table_is_renamed_moved_and_dropped(plain):
    plain.alter("CREATE SCHEMA s; ALTER TABLE t SET SCHEMA s; ALTER TABLE s.t RENAME TO u", "s.u")
    plain.assert_equal("s.u")
    assert (plain.target.tables(), list(plain.sink.claim(plain.writer).tables)) == (["s.u"], [plain.table.id])
    plain.target.run("CREATE VIEW v AS TABLE s.u")
    with pytest.raises(TableFault, match="view v depends"):
        plain.sink.drop(plain.writer, plain.table)
    plain.target.run("DROP VIEW v")
    for _ in range(2):
        plain.sink.drop(plain.writer, plain.table)
    assert (plain.target.tables(), plain.sink.claim(plain.writer).tables) == ([], {})


def test_name_that_is_taken_asks_for_a_new_copy_which_fits_the_table(plain):
    plain.source.run("CREATE TABLE u (id int PRIMARY KEY, other date); INSERT INTO u VALUES (7, NULL)")
    first = plain.table
    plain.copy("public.u").table = first
    with pytest.raises(SchemaChanged, match=r"public\.u is taken"):
        plain.alter("DROP TABLE u; ALTER TABLE t RENAME TO u", "public.u")
    plain.copy("public.u").assert_equal("public.u", shapes=False)
    assert plain.target.tables() == ["t", "u"]


def test_new_copy_gives_the_table_its_sources_new_columns(plain):
    plain.target.run("ALTER TABLE t ADD mine text")
    plain.source.run("ALTER TABLE t DROP a, ALTER b TYPE int USING length(b), ADD r float8 NOT NULL DEFAULT random()")
    plain.copy()
    plain.target.run("ALTER TABLE t DROP mine")
    plain.assert_equal()


def test_what_the_user_has_already_changed_is_kept_and_filled(plain):
    plain.target.run("ALTER TABLE t ADD n bigint, ALTER a TYPE text; ALTER TABLE t RENAME b TO c")
    plain.alter("ALTER TABLE t ADD n int DEFAULT 3; ALTER TABLE t RENAME b TO c", n="3")
    plain.assert_equal(shapes=False)
    plain.target.run("ALTER TABLE t ADD d text")
    with pytest.raises(SchemaChanged, match="c is renamed to d, and it has both"):
        plain.alter("ALTER TABLE t RENAME c TO d")
    plain.copy().assert_equal(shapes=False)


@pytest.mark.parametrize("change", ["DROP a", "ALTER a TYPE text"])
def test_view_in_the_way_is_named_and_nothing_changes(plain, change):
    plain.target.run("CREATE VIEW v AS SELECT a FROM t")
    before = shape(plain.target)
    with pytest.raises(TableFault, match=r"view v.*Drop the view") as raised:
        plain.alter(f"ALTER TABLE t ADD n int, {change}")
    assert (type(raised.value), shape(plain.target)) == (TableFault, before)


def test_alteration_waits_briefly_is_fenced_and_passes_an_open_stream(mirror):
    mirror.source.run(PLAIN, ROWS, "CREATE TABLE u (id int PRIMARY KEY)")
    other = mirror.copy("public.u").table
    alteration = mirror.copy().alteration("ALTER TABLE t ADD n int")
    with mirror.target.session() as reader:
        reader.execute("BEGIN; TABLE t")
        with pytest.raises(Transient, match="lock timeout"):
            mirror.sink.alter(mirror.writer, alteration, LIVE)
    mirror.sink.claim(newer := replace(mirror.writer, epoch=2))
    with pytest.raises(Fenced):
        mirror.sink.alter(mirror.writer, alteration, LIVE)
    assert mirror.target.rows("TABLE t LIMIT 1") == [(1, "a1", "b1")]
    mirror.writer = newer
    with mirror.open() as stream:
        stream.write(other, LIVE, inserts(other, [1]))
        mirror.sink.alter(newer, alteration, LIVE)
        mirror.copy()
        stream.finish(CURSOR, {other.id: LIVE})
    mirror.assert_equal()
    assert mirror.target.rows("TABLE u") == [(1,)]


def test_indexes_follow_and_those_of_users_stay(mirror):
    mirror.source.run(PLAIN, ROWS, "CREATE INDEX old ON t (b)")
    mirror.copy().target.run("CREATE INDEX mine ON t (a, b)")
    mirror.alter("DROP INDEX old; CREATE UNIQUE INDEX new ON t (a)")
    built = mirror.target.value("SELECT 'new'::regclass::oid")
    mirror.alter("ALTER TABLE t RENAME a TO c; CREATE INDEX mine ON t (c, b)")
    mirror.target.run("DROP INDEX t_mine")
    mirror.assert_equal()
    assert mirror.target.value("SELECT 'new'::regclass::oid") == built


def test_types_follow_their_labels_checks_and_fields(mirror):
    mirror.source.run(
        """CREATE TYPE mood AS ENUM ('b', 'd'); CREATE TYPE pair AS (x int); CREATE DOMAIN low AS int CHECK (VALUE < 9);
        CREATE TABLE t (id int PRIMARY KEY, m mood[], p pair, l low); INSERT INTO t VALUES (1, '{b}', '(1)', 1)"""
    )
    order = "SELECT enum_range(NULL::mood)::text"
    mirror.copy().source.run("ALTER TYPE mood ADD VALUE 'a' BEFORE 'b'")
    mirror.alter("ALTER TABLE t ADD n mood DEFAULT 'a'", n="a")
    assert mirror.target.value(order) == "{a,b,d}"
    mirror.source.run("ALTER TYPE mood ADD VALUE 'c' BEFORE 'd'; ALTER DOMAIN low DROP CONSTRAINT low_check")
    assert len(mirror.write(inserts(mirror.table, [2, "{c}", None, 10, "c"])).output) == 2
    mirror.alter("INSERT INTO t VALUES (2, '{c}', NULL, 10, 'c')")
    assert mirror.target.value(order) == "{a,b,c,d}"
    mirror.assert_equal()
    mirror.source.run("ALTER TYPE pair ADD ATTRIBUTE y text; ALTER TYPE mood RENAME VALUE 'b' TO 'bee'")
    mirror.copy().assert_equal()


def test_rules_that_the_source_has_dropped_give_way_to_its_rows_but_a_users_do_not(mirror):
    mirror.source.run("CREATE TABLE t (id int PRIMARY KEY, a text NOT NULL, b text UNIQUE, c text)")
    mirror.copy().target.run("CREATE UNIQUE INDEX ON t (c)")
    assert len(mirror.write(inserts(mirror.table, [1, None, "x", "y"], [2, "a", "x", None])).output) == 2
    with pytest.raises(BadValue, match=r"t_c_idx.*key is id = '4'"):
        mirror.write(inserts(mirror.table, [3, "a", "b", "c"], [4, "a", "b", "y"]))
    assert mirror.target.rows("TABLE t ORDER BY 1") == [(1, None, "x", "y"), (2, "a", "x", None)]


def test_identity_beside_the_key_takes_the_sources_values(mirror):
    for database in (mirror.source, mirror.target):
        database.run("CREATE TABLE t (k text PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY, v int)")
    table = mirror.copy().table
    mirror.write(inserts(table, ["a", 5, 1], ["b", 6, 1]))
    mirror.write(changes(table, (Op.UPDATE, ["a", 5, 1], ["a", 7, 2]), (Op.INSERT, None, ["c", 8, 3])))
    assert mirror.target.rows("TABLE t ORDER BY 1") == [("a", 7, 2), ("b", 6, 1), ("c", 8, 3)]


@pytest.mark.parametrize("guard", ["keys", "triggers"])
def test_foreign_keys_and_triggers_are_suspended_once_the_printed_grant_is_run(mirror, settings, guard):
    tables = "CREATE TABLE t (id int PRIMARY KEY, boss int, team int); CREATE TABLE u (id int PRIMARY KEY, lead int);"
    guards = {
        "keys": """ALTER TABLE t ADD FOREIGN KEY (boss) REFERENCES t, ADD FOREIGN KEY (team) REFERENCES u;
            ALTER TABLE u ADD FOREIGN KEY (lead) REFERENCES t ON DELETE CASCADE""",
        "triggers": """CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END';
            CREATE TRIGGER refuse BEFORE INSERT OR DELETE OR TRUNCATE ON t EXECUTE FUNCTION refuse()""",
    }
    mirror.source.run(tables, "INSERT INTO t VALUES (1, 2, 5), (2, 1, 5); INSERT INTO u VALUES (5, 1)")
    user, url = mirror.target.new_user()
    mirror.target.run(
        tables + guards[guard],
        f"GRANT ALL ON t, u TO {user}; GRANT ALL ON SCHEMA public TO {user}",
        f"CREATE SCHEMA _seaway AUTHORIZATION {user}",
    )
    with pytest.raises(BadInput, match=f"has .*{guard}") as raised:
        Mirror(mirror.source, mirror.target, settings, url).copy()
    mirror.target.run(raised.value.fix.removeprefix("Run on the target: "))
    limited = Mirror(mirror.source, mirror.target, settings, url).copy().copy("public.u").copy()
    limited.source.run("TRUNCATE t; INSERT INTO t VALUES (1, 3, 5), (3, 3, 5)")
    events = [(Op.TRUNCATE, None, None), (Op.INSERT, None, [1, 3, 5]), (Op.INSERT, None, [3, 3, 5])]
    limited.write(changes(limited.table, *events))
    limited.assert_equal()
    limited.assert_equal("public.u")


def test_sink_with_a_query_cannot_follow(mirror, settings):
    mirror.source.run(PLAIN)
    table, by_query = mirror.described("public.t"), Mirror(mirror.source, mirror.target, settings, query="select :id")
    with pytest.raises(TableFault, match="`query` cannot follow") as raised:
        by_query.sink.alter(by_query.writer, Alteration(table, table, {}, {}), LIVE)
    assert type(raised.value) is TableFault


def test_table_that_two_jobs_append_to_gains_a_column_once_and_loses_none(mirror, settings):
    mirror.source.run(PLAIN)
    mirror.target.run(PLAIN, ROWS)
    jobs = [Mirror(mirror.source, mirror.target, settings, data_save_mode="APPEND_DATA").copy() for _ in range(2)]
    jobs[0].alter("ALTER TABLE t DROP a, ADD n int DEFAULT 3", n="3")
    jobs[0].write(inserts(jobs[0].table, [3, "b3", 4]))
    jobs[1].alter("SELECT", n="3")
    with pytest.raises(TableFault, match="other rows too"):
        jobs[1].sink.drop(jobs[1].writer, jobs[1].table)
    assert mirror.target.rows("TABLE t ORDER BY 1") == [(1, "a1", "b1", 3), (2, "a2", None, 3), (3, None, "b3", 4)]


def test_column_is_replaced_by_its_like_once_although_the_version_stays(plain):
    same = Alteration(plain.table, plain.table, {"id": "id", "a": "a"}, {"b": "new"})
    plain.sink.alter(plain.writer, same, LIVE.but(cut="one"))
    plain.write(inserts(plain.table, [3, "a3", "b3"]))
    plain.sink.alter(plain.writer, same, LIVE.but(cut="one"))
    assert plain.target.rows("SELECT b FROM t ORDER BY id") == [("new",), ("new",), ("b3",)]
    plain.sink.alter(plain.writer, same, LIVE.but(cut="two"))
    assert plain.target.rows("SELECT b FROM t") == [("new",)] * 3


def test_new_copy_follows_a_new_key_and_a_counter_in_a_wider_type(mirror):
    mirror.source.run("CREATE TABLE t (id serial PRIMARY KEY, code text NOT NULL); INSERT INTO t (code) VALUES ('a')")
    mirror.copy().alter("ALTER TABLE t ALTER id TYPE bigint")
    mirror.assert_equal()
    mirror.source.run("ALTER TABLE t DROP CONSTRAINT t_pkey, ALTER id DROP NOT NULL, ADD PRIMARY KEY (code)")
    mirror.copy("public.t").assert_equal()
