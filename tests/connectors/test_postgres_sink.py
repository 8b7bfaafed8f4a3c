"""Keys, order, save modes and names of the PostgreSQL sink."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from seaway.connectors.postgres.writing import ledger
from seaway.errors import BadInput, TableFault
from tests.connectors.postgres_jobs import Load, fake, jdbc, run
from tests.support.database import Database
from tests.support.waiting import wait_for

PAIR = {"id": "int", "v": "string"}
KEYED = {"primaryKey": {"name": "pk", "columnNames": ["id"]}}
SPLITS = [
    [{"id": [1, 2, 3, 1], "v": ["a", "b", "c", "d"]}, {"id": [2], "v": ["e"]}],
    [{"id": [3, 4], "v": ["f", "g"]}],
    [{"id": [4], "v": ["h"]}],
]


@pytest.fixture
def db(postgres_server):
    return Database(postgres_server)


def rows(db, table="t"):
    return db.rows(f"SELECT * FROM {table} ORDER BY 1, 2")


def indexes(db, table="t"):
    found = db.rows(f"SELECT indexdef FROM pg_indexes WHERE tablename = '{table}'")
    return sorted(("UNIQUE" in text, text.partition("btree ")[2]) for (text,) in found)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0, 1)])
@pytest.mark.parametrize(
    ("existing", "options"),
    [
        ("", {}),
        ("", {"create_index": False}),
        ("id int PRIMARY KEY, v text", {}),
        ("id int PRIMARY KEY DEFERRABLE, v text", {}),
        ("id int, v text", {}),
    ],
)
def test_later_row_of_a_key_wins_in_whatever_order_splits_commit(db, settings, existing, options, order):
    if existing:
        db.run(f"CREATE TABLE t ({existing}); INSERT INTO t VALUES (1, 'old')")
    Load(db, settings, SPLITS, key=("id",), **options).begin().load(*order).finish()
    assert rows(db) == [(1, "d"), (2, "e"), (3, "f"), (4, "h")]
    assert db.rows("SELECT tablename FROM pg_tables WHERE tablename LIKE 'stage%'") == []
    if not existing:
        assert indexes(db) == ([] if options else [(True, "(id)")])


@pytest.mark.parametrize("options", [{"enable_upsert": False}, {"support_upsert_by_insert_only": True}])
def test_without_upserts_a_key_that_comes_twice_is_an_error(db, settings, options):
    with pytest.raises(TableFault, match=r"Key \(id\)=\(1\)"):
        run(settings, fake(PAIR, [1, "a"], [1, "b"], **KEYED), jdbc(db, **options))


def test_null_key_is_an_error_and_not_a_lost_row(db, settings):
    for table in ("t", "loose"):
        db.run("CREATE TABLE IF NOT EXISTS loose (id int, v text)")
        with pytest.raises(TableFault, match=rf"public\.{table}\.id cannot take the value NULL"):
            run(settings, fake(PAIR, [None, "a"], [None, "b"]), jdbc(db, table=table, primary_keys=["id"]))


CHANGES = [
    [1, "a"],
    [2, "b"],
    [3, "c"],
    ["UPDATE_BEFORE", 1, "a"],
    ["UPDATE_AFTER", 1, "A"],
    ["UPDATE_BEFORE", 2, "b"],
    ["UPDATE_AFTER", 5, "b"],
    ["DELETE", 3, "c"],
    ["DELETE", 6, "f"],
    [6, "f"],
    ["DELETE", 7, "old"],
]


@pytest.mark.parametrize("splits", [1, 2])
def test_changelog_is_applied_in_order_and_a_moved_key_leaves_no_old_row(db, settings, splits):
    source = fake(PAIR, *CHANGES, **KEYED) | {"split.num": splits}
    run(settings, source, jdbc(db))
    assert rows(db) == [(1, "A"), (5, "b"), (6, "f")]
    db.run("INSERT INTO t VALUES (7, 'old'), (8, 'theirs'), (2, 'old')")
    run(settings, source, jdbc(db))
    assert rows(db) == [(1, "A"), (5, "b"), (6, "f"), (8, "theirs")]


def test_keyless_delete_removes_one_row_if_there_is_one(db, settings):
    db.run("CREATE TABLE t (id int, v text); INSERT INTO t VALUES (7, 'old'), (7, 'old')")
    run(settings, fake(PAIR, *CHANGES, [9, None], [9, None]), jdbc(db))
    assert rows(db) == [(1, "A"), (5, "b"), (6, "f"), (7, "old"), (9, None), (9, None)]


def test_keys_come_from_the_options_or_the_schema(db, settings):
    def constraint(kind, name, **more):
        return {"constraintName": name, "constraintType": kind, "constraintColumns": [{"columnName": name} | more]}

    keys = {"constraintKeys": [constraint("UNIQUE_KEY", "v"), constraint("INDEX_KEY", "n", sortType="DESC")]}
    fields, values = PAIR | {"n": "int"}, [[1, "a", 1], [2, "a", 2]]
    run(settings, fake(fields, values[0], **KEYED, **keys), jdbc(db, table="all", primary_keys=["${primary_key}"]))
    assert indexes(db, "all") == [(False, "(n DESC)"), (True, "(id)"), (True, "(v)")]
    run(settings, fake(fields, *values, **keys), jdbc(db, table="by_unique"))
    run(settings, fake(fields, *values, **KEYED), jdbc(db, table="by_option", primary_keys=["V"]))
    assert rows(db, "by_unique") == rows(db, "by_option") == [(2, "a", 2)]
    with pytest.raises(BadInput, match="Did you mean id"):
        run(settings, fake(PAIR, [1, "a"]), jdbc(db, primary_keys=["idd"]))


def test_save_modes(db, settings):
    def load(number, **options):
        run(settings, fake(PAIR, [number, "v"]), jdbc(db, generate_sink_sql=True, **options))
        return [number for number, _ in rows(db)]

    for mode in ("ERROR_WHEN_SCHEMA_NOT_EXIST", "IGNORE"):
        with pytest.raises(BadInput, match="does not exist"):
            load(0, schema_save_mode=mode)
    assert load(1, data_save_mode="ERROR_WHEN_DATA_EXISTS") == [1]
    with pytest.raises(BadInput, match="already holds"):
        load(0, data_save_mode="ERROR_WHEN_DATA_EXISTS")
    assert load(2, schema_save_mode="IGNORE") == [1, 2]
    assert load(3, data_save_mode="CUSTOM_PROCESSING", custom_sql="delete from ${table_name} where id = 1;") == [2, 3]
    assert load(4, custom_sql="delete from t") == [2, 3, 4]
    assert load(5, data_save_mode="drop_data") == [5]
    db.run("ALTER TABLE t ADD extra int")
    assert load(6, schema_save_mode="RECREATE_SCHEMA") == [6]
    for options, says in (({}, "needs 'custom_sql'"), ({"custom_sql": "delete from t; commit"}, "transaction")):
        with pytest.raises(BadInput, match=says):
            load(0, data_save_mode="CUSTOM_PROCESSING", **options)


def test_custom_sql_runs_once_also_across_a_resume(db, settings):
    options = {"data_save_mode": "CUSTOM_PROCESSING", "custom_sql": "DELETE FROM t; INSERT INTO t VALUES (0, 'sql')"}
    Load(db, settings, SPLITS[1:], pipeline="j-1", **options).begin().load(0)
    resumed = Load(db, settings, SPLITS[1:], pipeline="j-1", epoch=2, **options)
    assert not resumed.prepare().emptiable
    resumed.load(0, 1).finish()
    assert rows(db) == [(0, "sql"), (3, "f"), (4, "g"), (4, "h")]


@pytest.mark.parametrize("key", [(), ("id",)])
def test_two_writers_of_one_job_may_both_append(db, settings, key):
    first = Load(db, settings, [[{"id": [n], "v": ["a"]}] for n in (1, 2)], key, pipeline="j-1.1").begin().load(0)
    Load(db, settings, [[{"id": [1, 3], "v": ["b", "b"]}]], key, pipeline="j-2").run()
    assert not first.prepare().emptiable
    first.load(1).finish()
    assert rows(db) == [*[(1, "a")] * (not key), (1, "b"), (2, "a"), (3, "b")]


@pytest.mark.parametrize("modes", [("DROP_DATA", "APPEND_DATA"), ("APPEND_DATA", "DROP_DATA")])
def test_two_writers_of_one_job_are_refused_unless_both_append(db, settings, modes):
    first = Load(db, settings, SPLITS[2:], pipeline="j-1", data_save_mode=modes[0]).begin()
    with pytest.raises(BadInput, match="Two sinks or pipelines"):
        Load(db, settings, SPLITS, pipeline="j-2", data_save_mode=modes[1]).run()
    first.load(0).finish()
    assert rows(db) == [(4, "h")]


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, 'app."Orders"'),
        ({"generate_sink_sql": True}, '"Orders"'),
        ({"generate_sink_sql": True, "table": "${table_full_name}", "field_ide": "lowercase"}, "app.orders"),
        ({"table": "copy", "field_ide": "UPPERCASE"}, '"COPY"'),
        ({"table": "${table_name}_2", "catalog": {"schema": "s", "tablePrefix": "p_"}}, 's."p_Orders_2"'),
        ({"table": "copy", "properties": {"currentSchema": "mine"}}, "mine.copy"),
    ],
)
def test_target_is_named_by_the_options(db, settings, options, name):
    run(settings, fake({"Id": "int"}, [1], table="shop.app.Orders"), jdbc(db, **options))
    column = {"lowercase": "id", "UPPERCASE": "ID"}.get(options.get("field_ide"), "Id")
    assert (db.tables(), db.rows(f'SELECT "{column}" FROM {name}')) == ([name], [(1,)])


def test_missing_databases_are_created_from_placeholders(db, settings):
    tables = [fake(PAIR, [number, name], table=f"{name}.t") for number, name in enumerate(("east", "west"))]
    source = {"plugin_name": "FakeSource", "tables_configs": [{k: t[k] for k in ("schema", "rows")} for t in tables]}
    sink = jdbc(db, database=db.name + "_${database_name}")
    with pytest.raises(BadInput, match="does not exist"):
        run(settings, source, sink | {"schema_save_mode": "IGNORE"})
    with pytest.raises(BadInput, match="CREATE DATABASE"):
        run(settings, source, sink | {"url": db.new_user()[1]})
    run(settings, source, sink)
    for number, name in enumerate(("east", "west")):
        with db.session(db.server.url(f"{db.name}_{name}")) as cursor:
            cursor.execute("TABLE t")
            assert cursor.fetchall() == [(number, name)]


def test_existing_table_keeps_its_defaults_triggers_and_foreign_keys(db, settings):
    db.run(
        """CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents VALUES (1);
        CREATE TABLE t (no serial PRIMARY KEY, v varchar(9), id bigint REFERENCES parents);
        CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.v = upper(NEW.v); RETURN NEW; END';
        CREATE TRIGGER shout BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION shout()"""
    )
    fields = {"ID": "string", "V": "string"}
    run(settings, fake(fields, ["1", "a"]), jdbc(db))
    assert rows(db) == [(1, "A", 1)]
    with pytest.raises(TableFault, match=r"Key \(id\)=\(2\) is not present"):
        run(settings, fake(fields, ["2", "a"]), jdbc(db))
    with pytest.raises(BadInput, match=r"no column idd.*Did you mean id"):
        run(settings, fake({"idd": "int"}, [1]), jdbc(db))


@pytest.mark.parametrize(
    "query",
    [
        "insert into t (id, v) values (?, upper(?)); -- ? :id",
        "INSERT INTO ${table_name} (v, id) SELECT upper(:v), :id::int WHERE '{\"?\": 1}'::jsonb ?? '?' RETURNING id",
        "select put(?, ?)",
        "call put_too(:id, ((array[:v, 'x'])[1:1])[1])",
    ],
)
def test_query_runs_for_every_row_of_any_kind(db, settings, query):
    body = "LANGUAGE sql AS 'INSERT INTO t VALUES ($1, upper($2))'"
    db.run(
        "CREATE TABLE t (id int, v text)",
        f"CREATE FUNCTION put(int, text) RETURNS void {body}; CREATE PROCEDURE put_too(int, text) {body}",
    )
    run(settings, fake(PAIR, [1, "it's \\"], [None, None], ["DELETE", 2, "b"]), jdbc(db, query=query))
    assert rows(db) == [(1, "IT'S \\"), (2, "B"), (None, None)]


def test_query_writes_a_split_once_and_all_or_nothing(db, settings):
    db.run("CREATE TABLE t (id int, v uuid, CHECK (id < 3))")
    one, query = "00000000-0000-0000-0000-000000000001", "insert into t values (?, ?)"
    load = Load(db, settings, [[{"id": [1], "v": [one]}], [{"id": [2, 3], "v": [None, one]}]], query=query)
    load.begin().load(0, 0)
    with pytest.raises(TableFault, match=f"check constraint.*for the row id='3' v='{one}'"):
        load.load(1)
    assert rows(db) == [(1, one)]


@pytest.mark.parametrize(
    ("query", "says"),
    [
        ("insert into t values (?)", "1 question marks, but t has 2 columns"),
        ("insert into t values (:idd)", "Did you mean id"),
        ("insert into nowhere values (?, ?)", '"nowhere" does not exist'),
        ("insert into t values (?, ?); commit", "2 statements"),
    ],
)
def test_mistaken_query_is_refused_before_anything_runs(db, settings, query, says):
    with pytest.raises(BadInput, match=says):
        run(settings, fake(PAIR, [1, "a"]), jdbc(db, query=query))
    assert db.traces() == []


def test_jobs_that_start_together_on_a_new_target_all_find_the_ledger(db, settings):
    waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    loads = [Load(db, settings, SPLITS[1:2], schema="fresh", tablePrefix=f"n{number}") for number in range(3)]
    with ThreadPoolExecutor(3) as threads, db.session() as holder:
        holder.execute(f"BEGIN; {ledger.LOCK}")
        ends = [threads.submit(lambda load=load: load.begin().load(0).finish()) for load in loads]
        wait_for(lambda: db.rows(waiting) == [(3,)], 20)
        holder.execute("COMMIT")
    for number, end in enumerate(ends):
        end.result()
        assert rows(db, f"fresh.n{number}t") == [(3, "f"), (4, "g")]
