import functools
import json
import re

import pytest

from seaway.verify import scanning
from seaway.verify.pair import Pair
from seaway_worker.errands import scanning as tasks
from seaway_worker.errands import table_check
from tests.connectors.errands import Copied
from tests.support.database import Database
from tests.support.mysql import MySqlDatabase

PAIRS = [
    ("postgres", "postgres"),
    ("postgres", "mysql"),
    ("mysql", "postgres"),
    ("mysql", "mysql"),
    ("mariadb", "mariadb"),
    ("mariadb", "mysql"),
    ("postgres", "mariadb"),
]
# A type, a value, and one that a careless comparison takes for it.
NEAR = {
    "postgres": [
        ("bigint", "4294967297", "0"),
        ("int", "0", "NULL"),
        ("numeric(9,3)", "12.5", "-12.5"),
        ("real", "1.0000001", "1.0000002"),
        ("float8", "0.1", "0.10000000000000002"),
        ("float8", "1e300", "1e-300"),
        ("boolean", "false", "NULL"),
        ("text", "''", "NULL"),
        ("text", "'Straße'", "'straße'"),
        ("varchar(9)", "'keel '", "'keel'"),
        ("char(6)", "'aft'", "' aft'"),
        ("bytea", "'\\x00'", "'\\x0000'"),
        ("date", "'2033-02-03'", "'2033-03-02'"),
        ("time", "'01:02:03.5'", "'01:02:03'"),
        ("timestamp", "'2033-02-03 04:05:00'", "'2033-02-03 04:05:00.000001'"),
        ("timestamptz", "'2033-02-03 04:05:06.7+02'", "'2033-02-03 04:05:06.7+00'"),
        ("uuid", f"'{'ab' * 16}'", f"'{'ab' * 15}ac'"),
        ("jsonb", """'{"bb": [1, 2.50], "a": "é"}'""", """'{"bb": [2.50, 1], "a": "é"}'"""),
        ("json", """'{"b":1,   "a":null}'""", """'{"b":1}'"""),
        ("interval", "'1 day'", "'24 hours'"),
        ("int[]", "'{1,NULL}'", "'{1,0}'"),
        ("inet", "'10.1.2.3/32'", "'10.1.2.3/31'"),
    ],
    "mysql": [
        ("bigint unsigned", "18446744073709551615", "18446744073709551614"),
        ("int", "0", "NULL"),
        ("decimal(50,20)", "1.5", "1.50000000000000000001"),
        ("float", "1.0000001", "1.0000002"),
        ("double", "1e20", "1.0000000000000002e20"),
        ("double", "-1.2345678901234567e-200", "-1.2345678901234569e-200"),
        ("tinyint(1)", "1", "2"),
        ("bit(9)", "5", "261"),
        ("text", "''", "NULL"),
        ("varchar(9)", "'Straße'", "'straße'"),
        ("varchar(9) charset latin1", "'é '", "'é'"),
        ("char(6)", "'aft'", "' aft'"),
        ("varbinary(4)", "x'00'", "x'0000'"),
        ("date", "'2033-02-03'", "'2033-03-02'"),
        ("time(3)", "'-101:02:03.5'", "'101:02:03.5'"),
        ("datetime(6)", "'2033-02-03 04:05:00'", "'2033-02-03 04:05:00.000001'"),
        ("timestamp(3) null", "'2033-02-03 04:05:06.7'", "'2033-02-03 04:05:06.07'"),
        ("year", "2033", "2034"),
        ("json", """'{"bb": [1, 2.5, 1e30], "a": "é"}'""", """'{"bb": [2.5, 1, 1e30], "a": "é"}'"""),
        ("enum('port','stern')", "'port'", "'stern'"),
        ("set('x','y')", "'x,y'", "'y'"),
    ],
}


@pytest.fixture
def database(request):
    def create(kind):
        return (Database if kind == "postgres" else MySqlDatabase)(request.getfixturevalue(f"{kind}_server"))

    return create


@pytest.fixture
def source(postgres_server):
    return Database(postgres_server)


@pytest.fixture
def target(postgres_server):
    return Database(postgres_server)


def pair_of(job):
    (target,) = job.binding.targets[0].values()
    return Pair(job.binding, 0, target, job.binding.writer(0, 1))


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_the_least_change_of_any_type_is_found_and_repaired(settings, database, first, second):
    source, target, cases = database(first), database(second), NEAR[first.replace("mariadb", "mysql")]
    columns, values = ", ".join(f"c{n} {c[0]}" for n, c in enumerate(cases)), ", ".join(case[1] for case in cases)
    rows = ", ".join(f"({n}, {values})" for n in range(len(cases)))
    source.run(f"CREATE TABLE near (id int PRIMARY KEY, {columns})", f"INSERT INTO near VALUES {rows}")
    job, count = Copied(settings, source, target), len(cases)
    assert job.counts() == {"near": (count, 0, 0, 0, 0)}
    pair = pair_of(job)
    assert pair.servers_can_checksum or first != second
    assert not pair.servers_can_checksum or pair.source_checksum(None) == pair.target_checksum(None)
    sums = {pair.source_checksum(None)}
    for n, (_, _, other) in enumerate(cases):
        source.run(f"UPDATE near SET c{n} = {other} WHERE id = {n}")
        sums.add(pair.source_checksum(None))
    assert len(sums) == count + 1

    found = job.findings(repair=True)["near"]
    assert (found.different, found.repaired, found.problem) == (count, count, None)
    assert len(found.examples) == 10
    assert set(found.examples) <= {f"id={n}: differs in c{n}" for n in range(count)}
    fresh = database(second)
    Copied(settings, source, fresh)
    assert target.contents("near") == fresh.contents("near")


@pytest.mark.parametrize(("first", "second"), PAIRS[:5])
def test_rows_are_matched_by_any_key_or_by_none(settings, database, first, second):
    source, target = database(first), database(second)
    source.run(
        "CREATE TABLE berths (pier varchar(9), code char(4), depth int, PRIMARY KEY (pier, code))",
        "INSERT INTO berths VALUES ('Öst', 'a', 1), ('alt', 'b', 2), ('Zee', 'c''', 3), ('_mid', 'd', 4)",
        "CREATE TABLE tides (day date PRIMARY KEY, height int)",
        "INSERT INTO tides VALUES ('2033-01-01', 1), ('2033-01-02', 2)",
        "CREATE TABLE calls (ship varchar(9), crew int)",
        "INSERT INTO calls VALUES ('ark', 1), ('ark', 1), ('ark', 1), (NULL, 2), ('tug', NULL)",
    )
    job = Copied(settings, source, target)
    before = target.contents("berths", "tides", "calls")
    target.run(
        "UPDATE berths SET pier = 'ALT' WHERE depth = 2",
        "UPDATE berths SET depth = 9 WHERE depth = 1",
        "DELETE FROM berths WHERE depth = 3",
        "UPDATE tides SET height = 3 - height",
        "DELETE FROM calls WHERE crew = 1",
        "INSERT INTO calls VALUES ('ark', 1), (NULL, 2), (NULL, 2)",
    )
    damaged = target.contents(*before)
    found = job.findings()
    assert [re.sub(r", code=.*:", ":", example) for example in found["berths"].examples] == [
        "pier=ALT: surplus",
        "pier=Zee: missing",
        "pier=alt: missing",
        "pier=Öst: differs in depth",
    ]
    assert "ship=ark, crew=1: 3 on the source, 1 on the target" in found["calls"].examples
    assert target.contents(*before) == damaged
    assert job.counts(tables=("ti*",)) == {"tides": (2, 0, 0, 2, 0)}
    assert job.counts(repair=True) == {"berths": (4, 2, 1, 1, 4), "tides": (2, 0, 0, 2, 2), "calls": (5, 2, 2, 0, 4)}
    assert target.contents(*before) == before


@pytest.mark.parametrize(("first", "second"), [*PAIRS[:2], PAIRS[3]])
def test_counts_are_exact_over_many_ranges_and_buckets(settings, database, monkeypatch, first, second):
    monkeypatch.setattr(table_check, "parts", functools.partial(scanning.parts, range_bytes=50_000))
    monkeypatch.setattr(tasks, "scan", functools.partial(scanning.scan, max_suspects=400, held_rows=2000))
    source, target = database(first), database(second)
    for name, key in (("numbered", "n"), ("named", "word")):
        rows = ", ".join(f"({n}, '{'aB_é'[n % 4]}{n}', {n})" for n in range(3000))
        source.run(
            f"CREATE TABLE {name} (n int, word varchar(9), v int, PRIMARY KEY ({key}))",
            f"INSERT INTO {name} VALUES {rows}",
        )
    job = Copied(settings, source, target)
    before = target.contents("numbered", "named")
    for name in before:
        target.run(
            f"UPDATE {name} SET v = -1 WHERE n % 5 = 0",
            f"DELETE FROM {name} WHERE n % 5 = 1",
            f"INSERT INTO {name} VALUES (-7, '!', 0), (9000, 'zz', 0)",
            f"ANALYZE {'' if second == 'postgres' else 'TABLE'} {name}",
        )
    writer = job.binding.writer(0, 1)
    ranges = {
        t.table.name: len(table_check.parts(Pair(job.binding, 0, t, writer))) for t in job.binding.targets[0].values()
    }
    assert ranges["numbered"] > 1
    assert (ranges["named"] > 1) == (first == second)
    assert job.counts(repair=True) == dict.fromkeys(before, (3000, 600, 2, 600, 1202))
    assert target.contents(*before) == before


def test_transformed_rows_are_compared_as_the_flow_makes_them(settings, source, target):
    source.run(
        "CREATE TABLE crew (id int PRIMARY KEY, name text, secret text, age int)",
        "INSERT INTO crew SELECT n, 'hand ' || n, 'x', n FROM generate_series(1, 30) n",
    )
    query = {"plugin_name": "Sql", "query": "SELECT id * 2 AS id, UPPER(name) AS loud FROM crew WHERE age > 10"}
    job = Copied(settings, source, target, query, {"plugin_name": "Metadata", "metadata_fields": {"RowKind": "op"}})
    before = target.contents("crew")
    source.run("UPDATE crew SET secret = 'y'", "UPDATE crew SET name = 'unseen' WHERE age < 5")
    target.run("UPDATE crew SET op = 'other'")
    status = job.errand()
    assert status.succeeded
    assert status.notes == ("public.crew: op cannot be worked out again, and is not compared.",)
    target.run("UPDATE crew SET op = '+I'", "UPDATE crew SET loud = 'hush' WHERE id = 40")
    target.run("INSERT INTO crew VALUES (2, 'HAND 1', '+I')")
    assert job.counts(repair=True) == {"crew": (20, 0, 1, 1, 2)}
    assert target.contents("crew") == before


def test_a_target_of_other_types_is_compared_by_value(settings, source, target):
    source.run(
        "CREATE TABLE logs (id int PRIMARY KEY, miles numeric(6,1), doc text, ref text, ok boolean, day date)",
        f"""INSERT INTO logs VALUES (1, 2.0, '{{"b":1,"a":2}}', '{"AB" * 16}', true, '2033-01-01')""",
    )
    target.run(
        "CREATE TABLE logs (id bigint PRIMARY KEY, miles numeric(9,3), doc jsonb, ref uuid, ok int, day timestamp)"
    )
    job = Copied(settings, source, target, generate_sink_sql=True)
    assert job.counts() == {"logs": (1, 0, 0, 0, 0)}
    source.run("INSERT INTO logs (id, doc) VALUES (2, 'no json'), (3, '[]')")
    status = job.errand(repair=True)
    assert not status.succeeded
    assert (status.findings[0].missing, status.findings[0].repaired) == (2, 1)
    assert "could not be repaired" in status.notes[0]
    assert target.rows("SELECT id FROM logs ORDER BY 1") == [(1,), (3,)]


def test_values_that_a_policy_replaces_are_right_once_replaced(settings, mysql_server, target):
    source = MySqlDatabase(mysql_server)
    source.run(
        "SET sql_mode = ''; CREATE TABLE old (id varchar(5) PRIMARY KEY, day date, at datetime, note text)",
        r"INSERT INTO old VALUES ('a', '0000-00-00', '2033-00-05', 'x\0y'), ('b', '2033-01-01', NULL, '')",
    )
    job = Copied(settings, source, target, nul_characters="replace")
    assert job.counts() == {"old": (2, 0, 0, 0, 0)}
    before = target.contents("old")
    target.run("UPDATE old SET day = '1970-01-01'")
    assert job.counts(repair=True) == {"old": (2, 0, 0, 2, 2)}
    assert target.contents("old") == before


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_a_finished_jobs_dead_letters_are_replayed(settings, database, kind):
    source, target = database(kind), database(kind)
    source.run("CREATE TABLE cargo (id int PRIMARY KEY, tons int)")
    target.run("CREATE TABLE cargo (id int PRIMARY KEY, tons int CHECK (tons < 10))")
    job = Copied(settings, source, target)
    source.run("INSERT INTO cargo VALUES (1, 1), (2, 20), (5, 5)")
    operations = {1: "copy", 2: "copy", 3: "copy", 4: "delete", 5: "delete"}
    job.set_aside({json.dumps({"id": str(key)}): operation for key, operation in operations.items()})
    target.run("INSERT INTO cargo VALUES (4, 4), (5, 0)")
    assert "rows set aside (5)" in job.errand("cutover").problem.cause
    found = job.findings(kind="replay")["cargo"]
    assert (found.rows, found.repaired, [example[:5] for example in found.examples]) == (5, 4, ["id=2:"])
    assert target.rows("SELECT * FROM cargo ORDER BY id") == [(1, 1), (5, 5)]
    source.run("UPDATE cargo SET tons = 2 WHERE id = 2")
    assert job.counts(kind="replay") == {"cargo": (1, 1, 0, 0, 1)}
    assert job.findings(kind="replay") == {}
    assert target.contents("cargo") == source.contents("cargo")


def test_merged_shards_and_a_shared_target_lose_no_row(settings, source, target):
    source.run(
        "CREATE TABLE hold_1 (id int PRIMARY KEY, v text); INSERT INTO hold_1 VALUES (1, 'a'), (5, 'first')",
        "CREATE TABLE hold_2 (id int PRIMARY KEY, v text); INSERT INTO hold_2 VALUES (2, 'b'), (5, 'second')",
    )
    target.run("CREATE TABLE holds (id int PRIMARY KEY, v text); INSERT INTO holds VALUES (99, 'not ours')")
    job = Copied(settings, source, target, table="holds", data_save_mode="APPEND_DATA")
    assert job.counts() == {"hold_1 and 1 more": (4, 0, 0, 0, 0)}
    before = target.contents("holds")
    target.run("DELETE FROM holds WHERE id = 1", "UPDATE holds SET v = 'c' WHERE id = 2")
    assert job.counts(repair=True) == {"hold_1 and 1 more": (4, 1, 0, 1, 2)}
    assert target.contents("holds") == before


def test_a_filtered_source_is_compared_as_it_was_read(settings, source, target):
    source.run("CREATE TABLE buoys (id int PRIMARY KEY); INSERT INTO buoys SELECT generate_series(1, 9)")
    job = Copied(settings, source, target, tables=["buoys"], reading={"where_condition": "where id > 6"})
    assert job.counts() == {"buoys": (3, 0, 0, 0, 0)}
    target.run("INSERT INTO buoys VALUES (1)")
    assert job.counts() == {"buoys": (3, 0, 1, 0, 0)}


def test_what_cannot_be_verified_says_why(settings, source, target, tmp_path):
    source.run(
        *(f"CREATE TABLE {name} (id int PRIMARY KEY, v int); INSERT INTO {name} VALUES (1, 1)" for name in "abc")
    )
    assert Copied(settings, source, tmp_path / "lake").findings()["a"].is_right
    assert (
        "not a plain folder of Parquet" in Copied(settings, source, tmp_path / "all.xlsx").findings()["a"].problem.cause
    )
    job = Copied(settings, source, target)
    source.run("ALTER TABLE a ALTER v TYPE text USING 'other'")
    target.run("DROP TABLE b")
    found = job.findings(repair=True)
    assert "schema has changed" in found["a"].problem.cause
    assert "no longer exists" in found["b"].problem.cause
    assert found["c"].is_right
    assert target.rows("SELECT * FROM a") == [(1, 1)]


def test_a_cutover_advances_every_kind_of_sequence(settings, source, target):
    schema = """CREATE SEQUENCE ticket_no; CREATE SEQUENCE spare; CREATE SEQUENCE ahead;
        CREATE TABLE tickets (n bigint PRIMARY KEY DEFAULT nextval('ticket_no'));
        CREATE TABLE "Serials" (n serial PRIMARY KEY);
        CREATE TABLE countdown (n int GENERATED ALWAYS AS IDENTITY (INCREMENT -2) PRIMARY KEY)"""
    tables = "tickets", '"Serials"', "countdown"
    source.run(schema, *[f"INSERT INTO {table} DEFAULT VALUES" for table in tables] * 3)
    source.run('INSERT INTO "Serials" VALUES (70)', "DELETE FROM tickets WHERE n = 3", "SELECT setval('spare', 500)")
    source.run("CREATE SEQUENCE unwanted")
    target.run(schema, "SELECT setval('ahead', 9)")
    job = Copied(settings, source, target)
    target.run("DELETE FROM tickets WHERE n = 1")
    assert "no cutover" in job.errand("cutover").problem.cause
    assert target.value("SELECT is_called FROM spare") is False

    status = job.errand("cutover", repair=True)
    assert status.succeeded
    assert "public.tickets.n goes on at 4 (sequence public.ticket_no)." in status.notes
    assert "The sequence public.unwanted is not on the target. It would go on at 1." in status.notes
    assert job.errand("cutover").notes == status.notes
    assert [target.value(f"INSERT INTO {table} DEFAULT VALUES RETURNING n") for table in tables] == [4, 71, -7]
    assert target.rows("SELECT nextval('spare'), nextval('ahead'), to_regclass('unwanted')") == [(501, 10, None)]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_a_created_table_counts_on_after_a_cutover(settings, database, first, second):
    source, target = database(first), database(second)
    source.run(
        f"CREATE TABLE hulls (n {'serial' if first == 'postgres' else 'int AUTO_INCREMENT'} PRIMARY KEY, v int)",
        "CREATE TABLE plain (n int PRIMARY KEY)",
        *["INSERT INTO hulls (v) VALUES (0)"] * 4,
        "DELETE FROM hulls WHERE n > 2",
    )
    status = Copied(settings, source, target).errand("cutover")
    assert status.succeeded
    assert len(status.notes) == 1
    target.run("INSERT INTO hulls (v) VALUES (1)")
    assert target.value("SELECT n FROM hulls WHERE v = 1") == 5


def test_mariadbs_sequences_are_advanced(settings, mariadb_server):
    source, target = MySqlDatabase(mariadb_server), MySqlDatabase(mariadb_server)
    for each in (source, target):
        each.run("CREATE SEQUENCE seq NOCACHE", "CREATE SEQUENCE spare NOCACHE")
        each.run("CREATE TABLE hulls (n int PRIMARY KEY DEFAULT NEXTVAL(seq))")
    source.run("INSERT INTO hulls VALUES (), (), ()", "DO SETVAL(spare, 40)")
    assert Copied(settings, source, target).errand("cutover").succeeded
    assert target.rows("SELECT NEXTVAL(seq), NEXTVAL(spare)") == [(4, 41)]
