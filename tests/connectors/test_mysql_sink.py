"""Batch jobs into MySQL: types, keys, order, save modes and names."""

import re

import pytest

from seaway.connectors.mysql.writing.row_writer import FEWEST_TO_REPLACE
from seaway.errors import BadInput, BadValue
from tests.connectors.postgres_jobs import Load, fake, jdbc, run
from tests.connectors.test_postgres_sink import CHANGES, KEYED, PAIR, SPLITS
from tests.support.database import Database
from tests.support.in_process import run_job
from tests.support.mysql import MySqlDatabase, ThrowawayMySql

MIRROR = {"data_save_mode": "ERROR_WHEN_DATA_EXISTS"}
# Enough for LOAD DATA to be used.
COPIES = 25
TYPES = {
    "bigint unsigned": "18446744073709551615",
    "int(6) unsigned zerofill DEFAULT 7": "12",
    "tinyint(1)": "7",
    "bit(64)": "~0",
    "bit(12) DEFAULT b'11'": "2051",
    "decimal(65,30)": "-12345678901234567890123456789012345.123456789012345678901234567890",
    "float": "3.402823466e38",
    "float DEFAULT 0.5": "7.038531e-26",
    "double": "4.9e-324",
    "double(9,3)": "-0.07",
    "year": "0",
    "date": "'2031-00-15'",
    "datetime(6) DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6)": "'2031-03-09 02:30:00.000045'",
    "timestamp(3) NULL": "'0000-00-00 00:00:00'",
    "timestamp NULL DEFAULT '2031-03-09 02:30:00'": "'2038-01-19 03:14:07'",
    "time(2)": "'-101:02:03.50'",
    "char(4) COLLATE utf8mb4_bin DEFAULT 'a''b'": "'🚀'",
    "varchar(9) CHARSET latin1": "_latin1 X'80E981'",
    "varchar(9) CHARSET gbk COMMENT 'it''s'": "'仓库 '",
    "text": r"'\\N\t\n\r\0\\ '' \Z NULL'",
    "binary(4)": "X'AB12'",
    "longblob": "X'5c000a09ff27'",
    "enum('2','1','it''s')": "'1'",
    "enum('a')": "'wrong'",
    "set('n','e','w')": "'n,w'",
    "json": """'{"a": [1, 0.1, 18446744073709551615, "é\\\\n"]}'""",
    "point": "ST_GeomFromText('POINT(1 2)', 4326)",
    "int INVISIBLE": "5",
    "varchar(9) DEFAULT (concat('it''s', 'a'))": "'x'",
}


@pytest.fixture
def db(either_mysql):
    return MySqlDatabase(either_mysql)


@pytest.fixture(params=[0, 1], ids=["statements", "load data"])
def either_way(request, db):
    with db.server_settings(local_infile=request.param):
        yield db


def rows(db, table="t"):
    return db.rows(f"SELECT * FROM {table} ORDER BY 1, 2")


def definition(db, table="t"):
    return sorted(line.rstrip(",") for line in db.rows(f"SHOW CREATE TABLE {table}")[0][1].splitlines())


def with_every_type(server, more=None):
    source, types = MySqlDatabase(server), TYPES | (more or {})
    names = [f"c{number}" for number in range(len(types))]
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(names, types, strict=True))
    source.run(
        f"""SET sql_mode = ''; CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, {columns},
            UNIQUE (c2, id), INDEX start (c19(5), c0 DESC), FULLTEXT (c19)) COMMENT 'all'""",
        f"INSERT INTO t ({', '.join(names)}) VALUES ({', '.join(['NULL'] * len(names))})"
        + f", ({', '.join(types.values())})" * COPIES,
        "CREATE TABLE lone (v varchar(3)); INSERT INTO lone VALUES (NULL)" + ", ('')" * COPIES,
    )
    return source


def test_tables_of_the_same_kind_arrive_as_they_are(either_way, settings):
    db, source = either_way, with_every_type(either_way.server)
    for _ in range(2):
        run(settings, jdbc(source), jdbc(db, **MIRROR))
    assert db.contents("t", "lone") == source.contents("t", "lone")
    without_counter = lambda lines: [re.sub(r" AUTO_INCREMENT=\d+", "", line) for line in lines]  # noqa: E731
    assert without_counter(definition(db)) == without_counter(definition(source))


def test_mysql_and_mariadb_take_each_others_tables(mysql_server, mariadb_server, settings):
    own = {"uuid": "'123e4567-e89b-12d3-a456-426614174000'", "inet6": "'::ffff:1.2.3.4'", "inet4": "'1.2.3.4'"}
    own["varchar(5) COLLATE utf8mb4_general_nopad_ci UNIQUE"] = "NULL"
    for source, db in (
        (with_every_type(mysql_server), MySqlDatabase(mariadb_server)),
        (with_every_type(mariadb_server, own), MySqlDatabase(mysql_server)),
    ):
        source.run("SET sql_mode = ''; ALTER TABLE t DROP c8")  # The two print a double's exponent differently.
        run(settings, jdbc(source), jdbc(db))
        assert db.contents("t") == source.contents("t")


FROM_POSTGRES = {
    "boolean": ("t", "tinyint(1)", "1"),
    "numeric": ("1" + "0" * 70 + ".5", "longtext", None),
    "numeric(50,25)": ("1.1234567890123456789012345", "decimal(50,25)", None),
    "numeric(3,-2)": ("12300", "decimal(5,0)", None),
    "real": ("0.5", "float", None),
    "date": ("0001-01-01", "date", None),
    "time": ("24:00:00", "time(6)", "24:00:00.000000"),
    "timetz": ("12:00:00+05:30", "varchar(32)", None),
    "timestamp(0)": ("9999-12-31 23:59:59", "datetime", None),
    "timestamptz": ("2041-03-09 02:30:00.045+05:45", "datetime(6)", "2041-03-08 20:45:00.045000"),
    "interval": ("-1 years -2 mons +3 days -04:05:06.789", "varchar(100)", None),
    "bytea": ("\\x00ff", "longblob", None),
    "char(3)": ("a  ", "varchar(3)", None),
    "uuid": ("123e4567-e89b-12d3-a456-426614174000", "char(36)", None),
    "jsonb": ('{"a": 1.10000000000000000000001}', "longtext", None),
    "int[]": ("[0:1]={8,NULL}", "longtext", None),
    "bit(3)": ("101", "varchar(3)", None),
}


def test_postgresql_tables_lose_nothing(either_way, postgres_server, settings):
    db, source = either_way, Database(postgres_server)
    columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate(FROM_POSTGRES))
    values = ", ".join(f"'{value}'" for value, _, _ in FROM_POSTGRES.values())
    wide = ", ".join([*(f"w{n} varchar(9000)" for n in range(5)), *(f"n{n} varchar(60)" for n in range(60))])
    source.run(
        f"""CREATE TABLE t ({columns}); INSERT INTO t SELECT {values} FROM generate_series(1, {COPIES});
        CREATE SCHEMA zoo; CREATE TABLE zoo.t (k text, n int, u text UNIQUE, {wide}, PRIMARY KEY (k, n));
        INSERT INTO zoo.t (k, n, u) SELECT k, 1, repeat('u', 900) || k FROM unnest('{{elk,ELK,"elk "}}'::text[]) k"""
    )
    run(settings, jdbc(source), jdbc(db, **MIRROR))
    assert list(db.columns("t").values()) == [kind for _, kind, _ in FROM_POSTGRES.values()]
    assert db.contents("t")["t"] == [tuple(stored or value for value, _, stored in FROM_POSTGRES.values())] * COPIES
    assert db.rows("SELECT k, LENGTH(u) FROM zoo_t ORDER BY 1") == [("ELK", 903), ("elk", 903), ("elk ", 904)]


def test_every_built_in_type_of_postgresql_has_a_column(mysql_server, postgres_server, settings):
    db, source = MySqlDatabase(mysql_server), Database(postgres_server)
    kinds = source.rows(
        """SELECT format_type(oid, -1) FROM pg_type WHERE oid < 10000 AND typtype IN ('b', 'r', 'm')
        AND typelem NOT IN (SELECT oid FROM pg_type WHERE typtype IN ('p', 'c')) AND typname !~ '^pg_(n|d|m|b)'"""
    )
    source.run(
        f"CREATE TABLE t ({', '.join(f'c{n} {kind}' for n, (kind,) in enumerate(kinds))}); INSERT INTO t DEFAULT VALUES"
    )
    run(settings, jdbc(source), jdbc(db))
    assert rows(db) == [(None,) * len(kinds)]


UNFIT = [
    ("int", "1", "1.5"),
    ("tinyint", "1", "300"),
    ("int NOT NULL", "1", None),
    ("int CHECK (v > 0)", "1", "-1"),
    ("int UNIQUE", None, "1"),
    ("bit(3)", "1", "8"),
    ("year", "2001", "31"),
    ("decimal(5,2)", "1.2500", "1.255"),
    ("decimal(5,2)", "1e-2", "NaN"),
    ("double", "1e308", "Infinity"),
    ("float", "0.1", "0.123456789"),
    ("date", "2031-01-02 00:00:00", "2031-01-02 00:00:01"),
    ("date", "0001-01-01", "0044-03-15 BC"),
    ("datetime(2)", "2031-01-02T03:04:05.120Z", "2031-01-02 03:04:05.125"),
    ("timestamp NULL", "2031-01-02", "2041-01-02"),
    ("time", "-100:00:00", "01:02:03.5"),
    ("char(3)", " a", "a "),
    ("varchar(3)", "abc", "abc "),
    ("tinytext", "a", "a" * 255 + " "),
    ("varchar(3) CHARSET latin1", "é", "仓"),
    ("binary(2)", "ab", "a"),
    ("enum('x','y')", "y", "2"),
    ("json", "[0.30000000000000004]", "{"),
]


def test_value_that_would_change_is_refused_with_its_column_and_key(either_way, settings):
    db = either_way
    only_mysql = [("json", "1", "[1.00000000000000000001]")] * (db.server.flavour == "mysql")
    for number, (kind, good, bad) in enumerate(UNFIT + only_mysql):
        db.run(f"CREATE TABLE t{number} (id int PRIMARY KEY, v {kind})")
        values = [bad if place in (17, 3 if "UNIQUE" in kind else 17) else good for place in range(COPIES)]
        load = Load(db, settings, [[{"id": range(COPIES), "v": values}]], key=("id",), table=None, pipeline="p-1")
        load.table = load.table.but(id=str(number), name=f"t{number}")
        with pytest.raises(BadValue, match=rf"\.t{number}\b.* with id = '17': ") as caught:
            load.run()
        assert f".t{number}.v " in caught.value.cause or re.search("CHECK|UNIQUE|json", kind)
        assert rows(db, f"t{number}") == []


@pytest.mark.parametrize(
    ("existing", "options"),
    [("", {}), ("", {"create_index": False}), ("id int PRIMARY KEY, v text", {}), ("id int, v text", {})],
)
def test_later_row_of_a_key_wins_in_whatever_order_splits_commit(db, settings, existing, options):
    if existing:
        db.run(f"CREATE TABLE t ({existing}); INSERT INTO t VALUES (1, 'old')")
    Load(db, settings, SPLITS, key=("id",), **options).begin().load(2, 1, 0, 1).finish()
    assert rows(db) == [(1, "d"), (2, "e"), (3, "f"), (4, "h")]
    assert db.rows("SELECT * FROM _seaway_staged") == []


def test_changelog_is_applied_in_order_with_a_key_and_without(db, settings):
    for table, key in (("keyed", "PRIMARY KEY"), ("loose", "")):
        db.run(f"CREATE TABLE {table} (id int {key}, v text); INSERT INTO {table} VALUES (7, 'old'), (8, 'theirs')")
    db.run("INSERT INTO loose VALUES (7, 'old')")
    run(settings, fake(PAIR, *CHANGES, **KEYED) | {"split.num": 2}, jdbc(db, table="keyed"))
    run(settings, fake(PAIR, *CHANGES), jdbc(db, table="loose"))
    assert rows(db, "keyed") == [(1, "A"), (5, "b"), (6, "f"), (8, "theirs")]
    assert rows(db, "loose") == [(1, "A"), (5, "b"), (6, "f"), (7, "old"), (8, "theirs")]


def test_many_rows_that_come_again_do_not_cascade(either_way, settings):
    db, keys = either_way, range(FEWEST_TO_REPLACE)
    db.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'old')",
        "CREATE TABLE child (id int, up int, FOREIGN KEY (up) REFERENCES t (id) ON DELETE CASCADE)",
        "INSERT INTO child VALUES (5, 1)",
    )
    Load(db, settings, [[{"id": keys, "v": ["new"] * len(keys)}]], key=("id",)).run()
    assert (rows(db), rows(db, "child")) == ([(key, "new") for key in keys], [(5, 1)])


def test_existing_table_does_not_merge_keys_that_differ(db, postgres_server, settings):
    source = Database(postgres_server)
    source.run("CREATE TABLE t (k text PRIMARY KEY, n int); INSERT INTO t VALUES ('elk', 1), ('ELK', 2)")
    db.run("CREATE TABLE t (k varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY, n int)")
    with pytest.raises(BadValue, match="k = 'ELK': a row with another key"):
        run(settings, jdbc(source), jdbc(db))
    with pytest.raises(BadInput, match="utf8mb4_general_ci") as caught:
        run(settings, jdbc(source), jdbc(db, **MIRROR))
    db.run(caught.value.fix.removeprefix("Run on the target: "))
    run(settings, jdbc(source), jdbc(db, **MIRROR))
    assert rows(db) == [("ELK", 2), ("elk", 1)]


def test_key_that_is_longer_than_an_index_needs_a_type_from_the_job(db, settings):
    source = fake(PAIR, [1, "a" * 2400], [2, "b" * 2400])
    with pytest.raises(BadValue, match=r"too long for a varchar\(768\)"):
        run(settings, source, jdbc(db, table="short", primary_keys=["v"]))
    run(settings, source, jdbc(db, primary_keys=["v"], column_types={"t.v": "longtext"}))
    assert rows(db) == [(1, "a" * 2400), (2, "b" * 2400)]


def test_unique_index_on_a_computed_column_becomes_a_plain_one(db, settings):
    source = MySqlDatabase(db.server)
    source.run("CREATE TABLE t (id int PRIMARY KEY, v int UNIQUE, w int UNIQUE)")
    source.run("INSERT INTO t VALUES (1, 1, 1), (2, -1, 2)")
    transform = {"plugin_name": "Sql", "query": "select id, abs(v) as v, w from t"}
    run_job({"source": [jdbc(source)], "transform": [transform], "sink": [jdbc(db)]}, settings, "job")
    assert rows(db) == [(1, 1, 1), (2, 1, 2)]
    assert {"  KEY `v` (`v`)", "  UNIQUE KEY `w` (`w`)"} <= set(definition(db))


def test_mirror_replaces_its_own_copy_and_nothing_else(db, settings):
    source = MySqlDatabase(db.server)
    source.run("CREATE TABLE t (id int PRIMARY KEY, v int UNIQUE); INSERT INTO t VALUES (1, 1)")
    run(settings, jdbc(source), jdbc(db, **MIRROR))
    source.run("UPDATE t SET id = 2; ALTER TABLE t ADD w int DEFAULT 3")
    run(settings, jdbc(source), jdbc(db, **MIRROR))
    assert (rows(db), definition(db)) == ([(2, 1, 3)], definition(source))
    source.run("ALTER TABLE t DROP INDEX v; INSERT INTO t VALUES (3, 1, 3)")
    run(settings, jdbc(source), jdbc(db, **MIRROR))
    assert (rows(db), definition(db)) == (rows(source), definition(source))
    db.run("UPDATE t SET w = 4")
    with pytest.raises(BadInput, match="already holds other rows"):
        run(settings, jdbc(source), jdbc(db, **MIRROR))
    with pytest.raises(BadInput, match="the same table"):
        run(settings, jdbc(source), jdbc(source))


def test_save_modes_names_types_and_statements(db, settings):
    def load(row, **options):
        run(settings, fake(PAIR, row), jdbc(db, **options))

    load([1, "a"])
    load([2, "b"])
    load([3, "c"], data_save_mode="CUSTOM_PROCESSING", custom_sql="DELETE FROM ${table_name} WHERE id = 1; -- Why not?")
    load([4, "it's"], query="INSERT INTO t VALUES (? * 2, CONCAT(?, '?')); # Why not?")
    load([5, None], query="UPDATE t SET v = :v WHERE id = :id - 3")
    assert rows(db) == [(2, None), (3, "c"), (8, "it's?")]
    load([6, "f"], data_save_mode="DROP_DATA")
    assert rows(db) == [(6, "f")]
    load([7, "g"], schema_save_mode="RECREATE_SCHEMA", column_types={"t.v": "varchar(3)"})
    assert (rows(db), db.columns("t")["v"]) == ([(7, "g")], "varchar(3)")
    load([8, "h"], database=f"{db.name}_new", tablePrefix="a `b", field_ide="UPPERCASE")
    assert db.rows(f"SELECT ID, V FROM {db.name}_new.`A ``BT`") == [(8, "h")]
    db.run("CREATE TABLE flat (id int, v text) ENGINE = MyISAM")
    for options, message in [
        ({"table": "flat"}, "ENGINE = InnoDB"),
        ({"table": "x" * 65}, "cannot hold the name"),
        ({"table": "absent", "schema_save_mode": "IGNORE"}, "does not exist"),
        ({"query": "INSERT INTO absent VALUES (?, ?)"}, "cannot be run"),
        ({"query": "DELETE FROM t; COMMIT"}, "not one statement"),
    ]:
        with pytest.raises(BadInput, match=message):
            load([9, "i"], **options)


def test_missing_privileges_are_named_with_the_statement_that_grants_them(db, settings):
    _, url = db.new_user("SELECT", on=f"{db.name}.*")
    for missing in ("INSERT, UPDATE, DELETE, CREATE", "DROP, ALTER"):
        with pytest.raises(BadInput, match=f"lacks the {missing} privilege") as caught:
            run(settings, fake(PAIR, [1, "a"]), jdbc(db, url=url, **MIRROR))
        db.run(caught.value.fix.removeprefix("Run on the target: "))
    run(settings, fake(PAIR, [1, "a"]), jdbc(db, url=url, **MIRROR))
    assert rows(db) == [(1, "a")]


def test_tables_of_one_name_are_not_merged_by_accident(db, settings):
    one, two = ({"table": f"{db.name}_{shard}.t", "fields": PAIR} for shard in (1, 2))
    listed = [
        {"schema": schema, "rows": [{"kind": "INSERT", "fields": [n, "a"]}]} for n, schema in enumerate((one, two))
    ]
    source = {"plugin_name": "FakeSource", "tables_configs": listed}
    with pytest.raises(BadInput, match="would both go to the table"):
        run(settings, source, jdbc(db))
    run(settings, source, jdbc(db, table="t"))
    run(settings, source, jdbc(db, url=db.server.url()))
    assert (rows(db), rows(db, f"{db.name}_2.t")) == ([(0, "a"), (1, "a")], [(1, "a")])


@pytest.mark.slow
def test_server_that_folds_names_and_takes_small_packets(mysql_server, settings):
    source = MySqlDatabase(mysql_server)
    source.run("CREATE TABLE Docs (id int PRIMARY KEY, v longtext); INSERT INTO Docs VALUES (1, REPEAT('a', 900000))")
    options = {"lower_case_table_names": 1, "max_allowed_packet": 1 << 20, "local_infile": 0}
    with ThrowawayMySql(settings, "mariadb", options) as server:
        db = MySqlDatabase(server)
        for _ in range(2):
            run(settings, jdbc(source), jdbc(db, **MIRROR))
        assert db.rows("SELECT LENGTH(v) FROM docs") == [(900000,)]
        source.run("INSERT INTO Docs VALUES (2, REPEAT('a', 2000000))")
        with pytest.raises(BadValue, match=r"id = '2'.*SET GLOBAL max_allowed_packet"):
            run(settings, jdbc(source), jdbc(db, **MIRROR))
        source.run("CREATE TABLE docs (id int)")
        with pytest.raises(BadInput, match="ignores letter case"):
            run(settings, jdbc(source), jdbc(db, **MIRROR))
