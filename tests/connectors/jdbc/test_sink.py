"""Writing through a driver: values, names, keys and save modes."""

import pytest

from seaway.errors import BadInput, TableFault
from tests.connectors.jdbc.databases import fake, sync
from tests.support.in_process import run_job

PEOPLE = {"id": "int", "name": "string"}
KEYED = {"primaryKey": {"name": "pk", "columnNames": ["id"]}}
ALL = "SELECT id, name FROM t ORDER BY id, name"
VALUES = [
    ("boolean", True, "TRUE", 1),
    ("tinyint", -128, "-128", -128),
    ("bigint", 2**63 - 1, "9223372036854775807", 2**63 - 1),
    ("float", 1.5, "1.5", 1.5),
    ("double", 0.1 + 0.2, "0.30000000000000004", 0.1 + 0.2),
    ("decimal(10,2)", "19.99", "19.99", 19.99),
    ("decimal(38,20)", "1.00000000000000000001", "1.00000000000000000001", "1.00000000000000000001"),
    ("string", "'); é😀", "'); é😀", "'); é😀"),
    ("bytes", "YWI=", "ab", b"ab"),
    ("date", "1582-10-10", "1582-10-10", "1582-10-10"),
    ("time", "23:59:59.123456", "23:59:59.123456", "23:59:59.123456"),
    ("timestamp", "2024-03-10 02:30:00", "2024-03-10 02:30:00", "2024-03-10 02:30:00"),
    ("timestamp", "0001-01-01 00:00:00.5", "0001-01-01 00:00:00.5", "0001-01-01 00:00:00.5"),
    ("timestamp_tz", "2024-01-31T10:15:00+01:00", "2024-01-31 09:15:00+00", "2024-01-31 09:15:00+00:00"),
    ("array<int>", [1, 2], "[1,2]", "[1,2]"),
    ("null", None, None, None),
]


def test_values_arrive_exactly_and_survive_a_second_copy(settings, h2, sqlite, copy):
    types, given, in_h2, in_sqlite = zip(*VALUES, strict=True)
    source = fake({f"c{n}": spelling for n, spelling in enumerate(types)}, [list(given), [None] * len(types)])
    sync(settings, source, h2.block())
    assert h2.texts("SELECT * FROM t") == [in_h2, (None,) * len(types)]
    sync(settings, h2.block(table_path="t"), sqlite.block())
    sync(settings, sqlite.block(table_path="t"), copy.block())
    assert sqlite.rows("SELECT * FROM t") == copy.rows("SELECT * FROM t") == [in_sqlite, (None,) * len(types)]


@pytest.mark.parametrize(
    ("name", "column", "spelling", "fits", "misfit"),
    [
        ("h2", "DECIMAL(10, 2)", "decimal(10,4)", "1.2500", "1.2501"),
        ("h2", "TIME", "time", "10:15:00", "10:15:00.5"),
        ("h2", "DATE", "timestamp", "2024-01-31 00:00:00", "2024-01-31 00:00:01"),
        ("h2", "INT", "double", 10.0, 2.5),
        ("h2", "VARCHAR(3)", "string", "abc", "abcd"),
        ("sqlite", "DECIMAL(30, 2)", "decimal(30,2)", "1234567890123.45", "1234567890123456.78"),
        ("sqlite", "REAL", "double", 1.0, "NaN"),
    ],
)
def test_a_value_that_the_target_would_change_is_refused(settings, request, name, column, spelling, fits, misfit):
    database = request.getfixturevalue(name)
    database.run(f"CREATE TABLE t(odd {column})")
    sync(settings, fake({"odd": spelling}, [[fits]]), database.block())
    before = database.texts("SELECT * FROM t")
    with pytest.raises(TableFault, match=r"(?i)odd"):
        sync(settings, fake({"odd": spelling}, [[fits], [misfit]]), database.block())
    assert len(before) == 1 and database.texts("SELECT * FROM t") == before


def test_unique_index_on_a_computed_column_becomes_a_plain_one(settings, h2, sqlite):
    h2.run("CREATE TABLE t(id INT PRIMARY KEY, v INT UNIQUE); INSERT INTO t VALUES (1, 1), (2, -1)")
    transform = {"plugin_name": "Sql", "query": "select ID, abs(V) as V from t"}
    run_job({"source": [h2.block(table_path="t")], "transform": [transform], "sink": [sqlite.block()]}, settings, "job")
    assert sqlite.rows("SELECT * FROM t ORDER BY id") == [(1, 1), (2, 1)]


def test_the_later_row_of_a_key_wins_and_other_columns_stay(settings, database):
    database.run("CREATE TABLE t(id INT PRIMARY KEY, name VARCHAR(9), own INT); INSERT INTO t VALUES (1, 'old', 7)")
    rows = [[1, "a"], [2, "b"], [2, "c"], [1, "d"], [3, None]]
    sync(settings, fake(PEOPLE, rows), database.block(primary_keys=["ID"]))
    assert database.texts("SELECT * FROM t ORDER BY id") == [("1", "d", "7"), ("2", "c", None), ("3", None, None)]
    with pytest.raises(TableFault, match=r"refuses a row of db\.t"):
        sync(settings, fake(PEOPLE, [[4, "e"], [1, "f"]], **KEYED), database.block(enable_upsert=False))
    assert database.texts(ALL) == [("1", "d"), ("2", "c"), ("3", None)]


@pytest.mark.parametrize("schema", [KEYED, {}], ids=["keyed", "keyless"])
def test_row_kinds_are_applied_in_order(settings, database, schema):
    rows = [[1, "a"], [2, None], [3, "c"], [4, "d"], [4, "d"], ("UPDATE_BEFORE", [1, "a"]), ("UPDATE_AFTER", [1, "A"])]
    rows += [("DELETE", [2, None]), ("UPDATE_BEFORE", [3, "c"]), ("UPDATE_AFTER", [5, "c"]), ("DELETE", [4, "d"])]
    sync(settings, fake(PEOPLE, rows, **schema), database.block())
    assert database.texts(ALL) == [("1", "A"), *([] if schema else [("4", "d")]), ("5", "c")]


@pytest.mark.parametrize(
    "query",
    [
        "INSERT INTO t(id, name) VALUES (?, ? || ':x?');",
        "INSERT INTO ${table_name}(name, id) VALUES (:name || ':x?', :id)",
    ],
)
def test_a_users_statement_gets_each_row(settings, database, query):
    database.run("CREATE TABLE t(id INT, name VARCHAR(9)); INSERT INTO t VALUES (0, 'kept')")
    sync(settings, fake(PEOPLE, [[1, "a'"], [2, None]]), database.block(query=query, data_save_mode="DROP_DATA"))
    assert database.texts(ALL) == [("0", "kept"), ("1", "a':x?"), ("2", None)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [("1", "old"), ("2", "new")]),
        ({"data_save_mode": "DROP_DATA"}, [("2", "new")]),
        ({"schema_save_mode": "RECREATE_SCHEMA"}, [("2", "new")]),
        (
            {
                "data_save_mode": "CUSTOM_PROCESSING",
                "custom_sql": "UPDATE ${table_name} SET id = id + 10; INSERT INTO t VALUES (0, 'sql')",
            },
            [("0", "sql"), ("2", "new"), ("11", "old")],
        ),
    ],
)
def test_save_modes_decide_on_the_old_rows(settings, database, options, expected):
    database.run("CREATE TABLE t(id INT, name VARCHAR(9)); INSERT INTO t VALUES (1, 'old')")
    sync(settings, fake(PEOPLE, [[2, "new"]]), database.block(generate_sink_sql=True, database="main", **options))
    assert database.texts(ALL) == expected


def test_a_refused_load_leaves_the_rows_that_it_was_to_replace(settings, database):
    database.run("CREATE TABLE t(id INT, name VARCHAR(9) NOT NULL); INSERT INTO t VALUES (1, 'old')")
    with pytest.raises(TableFault, match=r"(?i)null.*name"):
        sync(settings, fake(PEOPLE, [[2, "new"], [3, None]]), database.block(data_save_mode="DROP_DATA"))
    assert database.texts(ALL) == [("1", "old")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data_save_mode": "ERROR_WHEN_DATA_EXISTS"}, "already holds rows"),
        ({"table": "u", "schema_save_mode": "ERROR_WHEN_SCHEMA_NOT_EXIST"}, "does not exist"),
        ({"table": "u", "schema_save_mode": "IGNORE"}, "does not exist"),
        ({"table": "narrow"}, r"(?i)no column 'name'.*Did you mean names"),
        ({"primary_keys": "idd"}, "no column 'idd'"),
        ({"query": "INSERT INTO t VALUES (?)"}, r"has 1 \?.* 2 columns"),
        ({"query": "INSERT INTO t VALUES (:id, :nmae)"}, "no column 'nmae'"),
        ({"data_save_mode": "CUSTOM_PROCESSING"}, "needs `custom_sql`"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(settings, sqlite, options, message):
    sqlite.run("CREATE TABLE t(id INT, name TEXT); INSERT INTO t VALUES (1, 'old'); CREATE TABLE narrow(id, names)")
    before = sqlite.path.read_bytes()
    with pytest.raises(BadInput, match=message):
        sync(settings, fake(PEOPLE, [[2, "new"]]), sqlite.block(**options))
    assert sqlite.path.read_bytes() == before


def test_a_table_is_not_copied_onto_itself_but_may_be_beside_itself(settings, database):
    database.run("CREATE TABLE t(id INT, name VARCHAR(9)); INSERT INTO t VALUES (1, 'a')")
    for source, mode in (({"table_path": "t"}, "IGNORE"), ({"query": "select * from t"}, "RECREATE_SCHEMA")):
        with pytest.raises(BadInput, match="same table"):
            sync(settings, database.block(**source), database.block(table="T", schema_save_mode=mode))
    sync(settings, database.block(table_path="t"), database.block(tableSuffix="_copy"))
    assert database.texts("SELECT * FROM t") == database.texts("SELECT * FROM t_copy") == [("1", "a")]


@pytest.mark.parametrize(
    ("options", "name", "columns"),
    [
        ({"table": "${database_name}.x_${table_name}"}, ("DB", "X_T"), ["ID", 'say "it"']),
        ({"schema": "s", "tablePrefix": "p", "field_ide": "ORIGINAL"}, ("s", "pt"), ["Id", 'say "it"']),
        ({"table": "${schema_name:a.b}.T", "field_ide": "lowercase"}, ("a.b", "t"), ["id", 'say "it"']),
        ({"field_ide": "UPPERCASE"}, ("PUBLIC", "T"), ["ID", 'SAY "IT"']),
    ],
)
def test_a_created_table_is_named_as_asked_and_has_the_sources_keys(settings, h2, options, name, columns):
    unique = {"constraintName": "u", "constraintType": "UNIQUE_KEY", "constraintColumns": [{"columnName": 'say "it"'}]}
    keys = {"primaryKey": {"name": "pk", "columnNames": ["Id"]}, "constraintKeys": [unique]}
    for value in ("first", "second"):
        sync(settings, fake({"Id": "int", 'say "it"': "string"}, [[1, value]], **keys), h2.block(**options))
    assert h2.texts('SELECT * FROM "{}"."{}"'.format(*name)) == [("1", "second")]
    keyed = "SELECT column_name FROM information_schema.key_column_usage WHERE table_name = '{}' ORDER BY 1"
    assert [column for (column,) in h2.texts(keyed.format(name[1]))] == columns


@pytest.mark.parametrize("mode", [{"data_save_mode": "DROP_DATA"}, {"schema_save_mode": "RECREATE_SCHEMA"}])
def test_two_sinks_of_a_job_do_not_drop_each_others_rows(settings, sqlite, mode):
    sqlite.run("CREATE TABLE t(id INT, name TEXT); INSERT INTO t VALUES (0, 'old')")
    sources = [fake(PEOPLE, [[number, name]]) | {"plugin_output": name} for number, name in enumerate("ab", 1)]
    run_job({"source": sources, "sink": [sqlite.block(plugin_input=name, **mode) for name in "ab"]}, settings)
    assert sqlite.rows(ALL) == [(1, "a"), (2, "b")]
