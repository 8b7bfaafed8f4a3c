"""MySQL's values in PostgreSQL, and rows that a target cannot take."""

import calendar
import itertools
import json
import random
import re

import pyarrow as pa
import pytest

from seaway.changes.batch import Op
from seaway.connectors.mysql.column_kinds import make_column
from seaway.connectors.mysql.table_kinds import PRIMARY, Part, make_index, make_table
from seaway.connectors.postgres.writing import replacing
from seaway.connectors.protocols import Alteration, DeadLetter
from seaway.errors import BadInput, BadValue, TableFault
from seaway.model.progress import Phase
from tests.connectors.postgres_mirror import (
    CURSOR,
    LIVE,
    SPLIT,
    UNCHANGED,
    Mirror,
    changes,
    inserts,
    shape,
    text_rows,
    wipe,
)
from tests.support.database import Database

# The type, a value's text, and the type and text that it gets.
MYSQL = [
    ("tinyint(1)", "7", "smallint", "7"),
    ("tinyint unsigned", "255", "smallint", "255"),
    ("smallint unsigned", "65535", "integer", "65535"),
    ("mediumint unsigned", "16777215", "integer", "16777215"),
    ("int(10) unsigned zerofill", "4294967295", "bigint", "4294967295"),
    ("bigint unsigned", "18446744073709551615", "numeric(20,0)", "18446744073709551615"),
    ("bit(12)", "2051", "integer", "2051"),
    ("bit(64)", "18446744073709551615", "numeric(20,0)", "18446744073709551615"),
    ("decimal(65,30)", "9" * 35 + "." + "1" * 30, "numeric(65,30)", "9" * 35 + "." + "1" * 30),
    ("float", "1.0000001", "real", "1.0000001"),
    ("double", "5e-324", "double precision", "5e-324"),
    ("year", "0", "smallint", "0"),
    ("date", "2032-02-29", "date", "2032-02-29"),
    ("datetime(3)", "2031-03-09 02:30:00.040", "timestamp(3) without time zone", "2031-03-09 02:30:00.04"),
    ("timestamp", "2031-03-09 02:30:00+00", "timestamp(0) with time zone", "2031-03-09 02:30:00+00"),
    ("time(2)", "-101:02:03.50", "interval", "-101:02:03.5"),
    ("time(2)", "-00:00:00.25", "interval", "-00:00:00.25"),
    ("char(3)", "é", "character varying(3)", "é"),
    ("char(0)", "", "text", ""),
    ("longtext", "a ", "text", "a "),
    ("binary(2)", "\\xab00", "bytea", "\\xab00"),
    ("point", "\\x000000000101", "bytea", "\\x000000000101"),
    ("enum('x(1)','unsigned')", "x(1)", "text", "x(1)"),
    ("set('n','w')", "", "text", ""),
    ("json", '{"a": 1.10}', "jsonb", '{"a": 1.10}'),
    ("uuid", "00000000-0000-0000-0000-0000000000ff", "uuid", "00000000-0000-0000-0000-0000000000ff"),
    ("inet6", "::ffff:1.2.3.4", "inet", "::ffff:1.2.3.4"),
]


@pytest.fixture(scope="module")
def database(postgres_server):
    return Database(postgres_server)


@pytest.fixture
def db(database):
    return wipe(database)


def mysql_table(*columns, key="int", indexes=(), database="shop"):
    primary = make_index(PRIMARY, [Part("id")])
    return make_table(database, "t", [make_column("id", key), *columns], [primary, *indexes], flavour="mysql")


def begun(db, settings, table, **options):
    mirror = Mirror(None, db, settings, **options)
    mirror.begin(table)
    return mirror


def texts(db, *columns):
    cells = ", ".join(f"CASE WHEN {column} IS NOT NULL THEN concat({column}) END" for column in columns)
    return db.rows(f"SET TimeZone = UTC; SELECT {cells} FROM t ORDER BY id")


def test_every_mysql_type_has_one_mapping_for_the_copy_and_the_log(db, settings):
    kinds, values, types, arrivals = zip(*MYSQL, strict=True)
    names = [f"c{number}" for number in range(len(kinds))]
    mirror = begun(db, settings, mysql_table(*map(make_column, names, kinds)))
    mirror.load(text_rows(mirror.table, [1, *values], [2, *[None] * len(values)]))
    mirror.write(changes(mirror.table, (Op.UPDATE, [2, *values], [2, *values]), (Op.INSERT, None, [3, *values])))
    assert texts(db, *names) == [arrivals] * 3
    found = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 1"
    assert db.rows(f"{found} ORDER BY attnum") == [(spelling,) for spelling in types]


def test_job_may_choose_other_types_and_their_values_are_still_checked(db, settings):
    table = mysql_table(*map(make_column, "abcd", ("tinyint(1)", "bit(4)", "binary(16)", "date")))
    chosen = {"tinyint(1)": "boolean", "bit": "bit(4)", "t.c": "uuid", "*.d": "text"}
    mirror = begun(db, settings, table, column_types=chosen)
    mirror.load(text_rows(mirror.table, [1, 1, 10, "\\x" + "0" * 30 + "ff", "0000-00-00"]))
    assert texts(db, *"abcd") == [("t", "1010", "00000000-0000-0000-0000-0000000000ff", "0000-00-00")]
    with pytest.raises(BadValue, match=r"public\.t\.a cannot take the value '7'.*key is id = '2'"):
        mirror.write(inserts(mirror.table, [2, 7, None, None, None]))
    for spelling in ("nothing", "int primary key"):
        with pytest.raises(BadInput, match="no such type"):
            begun(db, settings, table, column_types={"date": spelling})


def test_mysql_table_gets_its_counter_defaults_and_the_indexes_that_can_hold_any_value(db, settings):
    columns = [
        make_column("n", "bigint", nullable=False, auto_increment=True),
        make_column("code", "varchar(9)", default="it's"),
        make_column("body", "text"),
        make_column("day", "date", nullable=False, default="0000-00-00"),
    ]
    indexes = [
        make_index("code", [Part("code")], unique=True),
        make_index("start", [Part("body", 20)], unique=True),
        make_index("words", [Part("body")], kind="fulltext"),
        make_index("sum", [Part(expression="`n` + 1")]),
    ]
    mirror = begun(db, settings, mysql_table(*columns, indexes=indexes))
    mirror.load(text_rows(mirror.table))
    mirror.write(inserts(mirror.table, [1, 5, "a", body := random.Random(1).randbytes(9000).hex(), "2031-01-01"]))
    db.run("INSERT INTO t (id) VALUES (2)")
    assert texts(db, "n", "code", "body") == [("5", "a", body), ("1", "it's", None)]
    assert [line for line in shape(db) if "INDEX" in line] == [
        "CREATE INDEX t_start ON public.t USING hash (body)",
        "CREATE UNIQUE INDEX t_code ON public.t USING btree (code)",
        "CREATE UNIQUE INDEX t_pkey ON public.t USING btree (id)",
    ]


def test_tables_of_two_mysql_databases_are_merged_only_when_asked(db, settings):
    def destinations(**options):
        sink = Mirror(None, db, settings, **options).sink
        return {sink.destination(mysql_table(database=name)).partition(".")[2] for name in ("east", "west")}

    with pytest.raises(BadInput, match=r"east\.t and west\.t would both go to public\.t"):
        destinations()
    assert destinations(schema="${database_name}") == {'"east"."t"', '"west"."t"'}
    assert destinations(table="${table_name}") == {'"public"."t"'}


def test_dates_are_invalid_exactly_where_the_calendar_lacks_them():
    dates = list(itertools.product((0, 4, 1900, 1996, 2000, 2031, 2100, 2400), range(13), range(32)))
    valid = [bool(y and m and 0 < d <= calendar.monthrange(y, m)[1]) for y, m, d in dates]
    found = replacing.invalid_dates(pa.array([f"{y:04}-{m:02}-{d:02} 00:00:00" for y, m, d in dates]))
    assert (~found).tolist() == valid
    assert [replacing.invalid_dates(pa.array([f"{y:04}-{m:02}-{d:02}", None])) is None for y, m, d in dates] == valid
    assert replacing.invalid_dates(pa.array([-719_163, None, -719_162], pa.date32())).tolist() == [True, False, False]


def test_nul_is_found_in_json_exactly_where_a_string_has_it():
    rng = random.Random(3)
    strings = ["".join(rng.choices(["\\", "\0", "u0000", "a"], k=rng.randint(0, 5))) for _ in range(500)]
    documents = pa.array(map(json.dumps, strings))
    assert replacing.with_nul(documents, is_jsonb=True).tolist() == ["\0" in string for string in strings]
    replaced = replacing.without_nul(documents, is_jsonb=True, replacement="?").to_pylist()
    assert list(map(json.loads, replaced)) == [string.replace("\0", "?") for string in strings]


@pytest.mark.parametrize(
    ("kind", "value", "options", "arrives"),
    [
        ("date", "2031-00-15", {}, None),
        ("timestamp", "0000-00-00 00:00:00+00", {}, None),
        ("varchar(9)", "p\0q", {"nul_characters": "replace"}, "p\ufffdq"),
        ("json", '["p\\u0000q"]', {"nul_characters": "strip"}, '["pq"]'),
    ],
)
def test_policy_is_the_same_and_counted_on_every_path_and_spares_keys(db, settings, kind, value, options, arrives):
    column = make_column("v", kind, nullable=False)
    mirror = begun(db, settings, mysql_table(column), **options)
    table = mirror.table
    assert mirror.load(text_rows(table, [1, value], [2, value])).replaced == {table.id: 2}
    assert mirror.write(changes(table, (Op.UPDATE, [2, value], [3, value]))).replaced == {table.id: 1}
    after = mirror.given(mysql_table(column, column.but(name="w")))
    mirror.sink.alter(mirror.writer, Alteration(table, after, {"id": "id", "v": "v"}, {"w": value}), LIVE)
    assert texts(db, "id", "v", "w") == [("1", arrives, arrives), ("3", arrives, arrives)]
    strict = begun(wipe(db), settings, mysql_table(column), invalid_dates="error")
    says = rf"public\.t\.v cannot take the value {re.escape(repr(value))}.*key is id = '8'"
    with pytest.raises(BadValue, match=says):
        strict.load(text_rows(table, [7, None], [8, value]))
    with pytest.raises(BadValue, match=says):
        strict.write(inserts(table, [8, value]))
    keyed = begun(wipe(db), settings, mysql_table(key=kind), **options)
    with pytest.raises(BadValue, match="a key is never changed"):
        keyed.load(text_rows(keyed.table, [value]))


GUARDED = "CREATE TABLE t (id int PRIMARY KEY, n smallint NOT NULL CHECK (n <> 13), s varchar(2) UNIQUE)"
TABLE = mysql_table(make_column("n", "int"), make_column("s", "varchar(9)"))
BAD_ROWS = {
    r"t\.n cannot take the value '70000'": [70000, None],
    r"t\.n cannot take the value NULL": [None, None],
    r"t\.s cannot take the value 'long'": [1, "long"],
    "t_n_check": [13, None],
    "t_s_key": [1, "a"],
}


def letter(number):
    return DeadLetter("shop.t", "copy", json.dumps({"id": number}), json.dumps({"s": "it's\0"}), "why")


@pytest.mark.parametrize("rounds", [1, pytest.param(50, marks=pytest.mark.slow)])
@pytest.mark.parametrize("phase", ["copy", "stream"])
def test_bad_rows_are_named_leave_nothing_and_are_set_aside_in_the_same_transaction(db, settings, phase, rounds):
    db.run(GUARDED)
    mirror = begun(db, settings, TABLE)
    sink, table, kept = mirror.sink, mirror.table, [[0, 1, "a"]]
    with sink.open_split(mirror.writer, table, mirror.state, SPLIT) if phase == "copy" else mirror.open() as writer:

        def write(*rows):
            return (
                writer.write(text_rows(table, *rows))
                if phase == "copy"
                else writer.write(table, LIVE, inserts(table, *rows))
            )

        write(*kept)
        for number, (says, values) in enumerate(list(BAD_ROWS.items()) * rounds, 1):
            with pytest.raises(BadValue, match=f"{says}.*key is id = '-{number}'"):
                write(good := [number, 1, None], [-number, *values], [1000, 1, None])
            write(good)
            kept.append(good)
        writer.set_aside(*[table] * (phase == "stream"), [letter(1), letter(2)])
        assert (db.rows("TABLE t"), sink.dead_letter_counts(mirror.writer)) == ([], {})
        assert writer.finish().rows == len(kept) if phase == "copy" else writer.finish(CURSOR, {})
    assert db.rows("TABLE t ORDER BY 1") == list(map(tuple, kept))
    first, second = sink.dead_letters(mirror.writer, table, 0, 10)
    assert (first.key, first.row, first.reason) == (letter(1).key, letter(1).row, "why")
    assert sink.dead_letters(mirror.writer, table, first.number, 1) == [second]
    with mirror.open() as writer:
        writer.forget(table, [first.number])
        writer.finish(CURSOR, {})
    assert db.rows("SELECT target_table, key->>'id', reason FROM _seaway.dead_letters") == [("public.t", "2", "why")]
    mirror.begin(TABLE)
    assert sink.dead_letter_counts(mirror.writer) == {}


def test_fault_of_the_table_is_not_blamed_on_a_row(db, settings):
    mirror = begun(db, settings, TABLE)
    mirror.load(text_rows(mirror.table))
    mirror.write(inserts(mirror.table, [1, 1, "a"]))
    db.run("ALTER TABLE t DROP n")
    with pytest.raises(TableFault, match="lost its column n") as raised:
        mirror.write(inserts(mirror.table, [2, 1, "a"]))
    assert not isinstance(raised.value, BadValue)


def test_row_that_was_passed_through_as_bytes_is_named_too(db, settings):
    db.run("CREATE TABLE s (id int PRIMARY KEY, n int); INSERT INTO s VALUES (1, 1), (2, NULL), (3, 1)")
    db.run("CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL)")
    with pytest.raises(BadValue, match=r"t\.n cannot take the value NULL.*key is id = '2'"):
        Mirror(db, db, settings, table="t").copy("public.s")


@pytest.mark.parametrize("new_key", [2, 3])
def test_partial_update_of_a_missing_row_is_passed_over_only_while_catching_up(db, settings, new_key):
    mirror = begun(db, settings, TABLE)
    mirror.load(text_rows(mirror.table))
    partial = changes(
        mirror.table, (Op.INSERT, None, [1, 1, "a"]), (Op.UPDATE, [2, None, None], [new_key, 5, UNCHANGED])
    )
    with pytest.raises(BadValue, match=f"lacks a row.*key is id = '{new_key}'"):
        mirror.write(partial, LIVE.but(exact=False))
    mirror.write(partial, LIVE.but(exact=False, phase=Phase.CATCHING_UP))
    assert db.rows("TABLE t") == [(1, 1, "a")]


def test_later_row_of_a_key_wins_also_in_a_split_that_comes_in_pieces(db, settings):
    mirror = begun(db, settings, TABLE.but(key_is_enforced=False))
    mirror.table = table = mirror.table.but(changelog=False)
    with mirror.sink.open_split(mirror.writer, table, mirror.state, SPLIT) as writer:
        writer.write(text_rows(table, [1, 1, "a"], [2, 1, "b"]))
        writer.write(text_rows(table, [1, 2, "c"]))
        assert writer.finish().rows == 3
    mirror.finish()
    assert db.rows("TABLE t ORDER BY 1") == [(1, 2, "c"), (2, 1, "b")]
