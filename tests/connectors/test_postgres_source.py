"""Queries, views, splits and pushed-down conditions of the PostgreSQL source."""

import math
import operator
from decimal import Decimal

import pytest

from seaway.connectors.protocols import Condition, Selection
from seaway.errors import BadInput, TableFault, Transient
from tests.connectors.postgres_jobs import jdbc, read_splits, run, source_on, texts
from tests.support.database import Database

SHOP = """CREATE TABLE items (id int PRIMARY KEY, name varchar(20) NOT NULL UNIQUE, price numeric(8,2), kind int);
    INSERT INTO items SELECT n, 'item ' || n, n / 4.0, nullif(n % 5, 0) FROM generate_series(1, 3000) n;
    CREATE TABLE kinds (kind int PRIMARY KEY, label text); INSERT INTO kinds VALUES (1, 'one'), (2, 'two');
    CREATE VIEW dear AS SELECT id, name, kind FROM items WHERE price > 700; ANALYZE"""


@pytest.fixture(scope="module")
def shop(postgres_server):
    database = Database(postgres_server)
    database.run(SHOP)
    return database


@pytest.fixture
def database(postgres_server):
    return Database(postgres_server)


def as_the_server_says(database, query):
    return sorted((tuple(None if v is None else str(v) for v in row) for row in database.rows(query)), key=repr)


def together(splits):
    return sorted((row for split in splits for row in split), key=repr)


@pytest.mark.parametrize(
    ("query", "key", "is_split"),
    [
        ("select * from items; -- all of them", ("id",), True),
        ("SELECT i.id AS no, upper(name) FROM public.items i WHERE kind = 1 OR kind = 2 -- cheap", ("no",), True),
        ("select name, kind is distinct from 1 d from items where name <> 'a;b) where' /* /* ; */ */", (), True),
        ("select id + 0 id from items where kind in (select kind from kinds)", (), True),
        ("select id from items order by price desc", ("id",), False),
        ("select id, generate_series(1, 2) n from items", (), False),
        ("select id, rank() over (order by kind) from items", (), False),
        ("select max(id) from items", (), False),
        ("select distinct kind from items", (), False),
        ("select id from items order by id limit 7", (), False),
        ("select id, label from items join kinds using (kind)", (), False),
        ("select id from items, kinds", (), False),
        ("with few as (select id from items where id < 9) select * from few union all select 1", (), False),
        ("select $$;$$ a, E'\\';' b, row(1, 2) c", (), False),
    ],
)
def test_query_gives_its_own_rows_and_is_split_and_keyed_only_where_that_is_right(shop, settings, query, key, is_split):
    source = source_on(shop, settings, query=query, **{"split.size": 500})
    (table,) = source.tables()
    splits = read_splits(source)
    expected = as_the_server_says(shop, query)
    assert together(splits) == [tuple({"True": "t", "False": "f"}.get(v, v) for v in row) for row in expected]
    assert (table.key, len(splits) > 1, source.catalogued) == (key, is_split, False)


def test_query_keeps_types_names_and_unique_keys(shop, settings):
    query = "select name, id, price, (price * 2)::numeric(9,1) twice, price / 3 third, name::varchar(3) c from items"
    (table,) = source_on(shop, settings, query=query).tables()
    assert [(c.native_type, c.type, c.nullable) for c in table.columns] == [
        ("character varying(20)", "string", False),
        ("integer", "int", False),
        ("numeric(8,2)", "decimal(8,2)", True),
        ("numeric(9,1)", "decimal(9,1)", True),
        ("numeric", "decimal(38,18)", True),
        ("character varying(3)", "string", True),
    ]
    assert (table.path, table.unique_key) == (f"{shop.name}.public.items", ("name",))


def test_table_path_gives_a_query_its_name_and_key(shop, settings):
    query = "select id, label from kinds join items using (kind)"
    (table,) = source_on(shop, settings, table_path=f"{shop.name}.public.items", query=query).tables()
    assert (table.name, table.key, table.key_is_enforced) == ("items", ("id",), False)


def test_where_condition_filters_every_entry(shop, database, settings):
    entries = [{"table_path": "items"}, {"table_path": f"{shop.name}.dear"}, {"query": "select * from kinds"}]
    run(settings, jdbc(shop, table_list=entries, where_condition="WHERE kind = 2 -- only"), jdbc(database))
    for name in ("items", "dear", "kinds"):
        assert database.rows(f"TABLE {name} ORDER BY 1") == shop.rows(f"SELECT * FROM {name} WHERE kind = 2 ORDER BY 1")
    source = source_on(shop, settings, table_path="items", where_condition="where kind = 2 order by id desc limit 1")
    assert read_splits(source) == [[("2997", "item 2997", "749.25", "2")]]


def test_view_is_read_only_when_it_is_named(shop, settings):
    for options in ({}, {"table_path": "*"}, {"table_path": ".*", "use_regex": True}):
        assert [table.name for table in source_on(shop, settings, **options).tables()] == ["items", "kinds"]
    source = source_on(shop, settings, table_path="public.dear")
    assert source.catalogued
    assert together(read_splits(source)) == as_the_server_says(shop, "TABLE dear")


def test_rows_whose_split_column_is_null_are_read_once(database, settings):
    database.run("CREATE TABLE seeds (a int, b int, UNIQUE (a, b)); CREATE VIEW sown AS TABLE seeds")
    sources = [
        source_on(database, settings, **read, partition_column=column, partition_num=3)
        for read in ({"table_path": "seeds"}, {"table_path": "sown"}, {"query": "select distinct * from seeds"})
        for column in ("a", "B")
    ]
    assert [together(read_splits(source)) for source in sources] == [[]] * 6
    database.run("INSERT INTO seeds VALUES (NULL, 1), (1, NULL), (1, 1), (9, NULL), (9, 9)")
    assert [together(read_splits(source)) for source in sources] == [as_the_server_says(database, "TABLE seeds")] * 6
    assert len(read_splits(sources[2])) == 3


def test_bounds_filter_a_top_level_query(shop, settings):
    bounds = {"partition_column": "kind", "partition_lower_bound": 2, "partition_upper_bound": 3}
    for query in ("select id, kind from items", "select distinct id, kind from items"):
        found = together(read_splits(source_on(shop, settings, query=query, **bounds)))
        assert found == as_the_server_says(shop, "SELECT id, kind FROM items WHERE kind IN (2, 3)")


@pytest.mark.parametrize(
    ("columns", "values"),
    [
        ("a int, b int, PRIMARY KEY (a, b)", "CASE WHEN n % 100 = 0 THEN n ELSE 1 END, n"),
        ("a bigint PRIMARY KEY, b int", "CASE n WHEN 1 THEN 9e18 ELSE n END, n"),
        ("a text PRIMARY KEY, b int", "md5(n::text)::uuid, n"),
        ("a int, b int", "1, n"),
    ],
)
def test_skewed_sparse_and_text_keys_give_splits_of_similar_size(database, settings, columns, values):
    database.run(f"CREATE TABLE t ({columns}); INSERT INTO t SELECT {values} FROM generate_series(1, 20000) n; ANALYZE")
    database.run("CREATE VIEW v AS TABLE t")
    for options in ({"table_path": "t"}, {"query": "select * from t"}, {"table_path": "v", "partition_column": "b"}):
        splits = read_splits(source_on(database, settings, partition_num=1, **options, **{"split.size": 2000}))
        assert sorted(int(b) for split in splits for _, b in split) == list(range(1, 20001))
        assert 9 <= len(splits) <= 11
        assert max(map(len, splits)) < 2500


def test_keyless_partitioned_table_is_split_by_the_pages_of_its_partitions(database, settings):
    database.run(
        """CREATE TABLE t (n int) PARTITION BY RANGE (n);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (8000); CREATE TABLE high PARTITION OF t DEFAULT;
        INSERT INTO t SELECT generate_series(1, 20000); ANALYZE t"""
    )
    splits = read_splits(source_on(database, settings, query="select * from t", **{"split.size": 2000}))
    assert sorted(int(n) for split in splits for (n,) in split) == list(range(1, 20001))
    assert max(map(len, splits)) < 3000


def test_splits_that_are_not_by_key_refuse_a_later_snapshot(shop, settings):
    source = source_on(shop, settings, table_path="dear", partition_column="kind")
    (table,), first, second = source.tables(), source.snapshot(), source.snapshot()
    split = first.splits(table, whole=False)[0]
    with pytest.raises(TableFault, match="may have moved"):
        texts(source.read_split(table, split, second.token, "", Selection(("id",))))
    first.close()
    second.close()


def test_truncate_under_a_view_is_noticed(database, settings):
    database.run("CREATE TABLE t AS SELECT 1 n; CREATE VIEW v AS TABLE t")
    source = source_on(database, settings, table_path="v")
    (table,), snapshot = source.tables(), source.snapshot()
    (split,) = snapshot.splits(table, whole=False)
    database.run("TRUNCATE t; INSERT INTO t VALUES (2)")
    with pytest.raises(Transient, match="truncated"):
        texts(source.read_split(table, split, snapshot.token, "", Selection(("n",))))
    snapshot.close()


def test_query_has_the_users_search_path_and_cannot_write(database, settings):
    database.run(
        """CREATE SCHEMA app; CREATE TABLE app.t AS SELECT 1 n; CREATE TABLE t AS SELECT 2 n;
        CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM public.t RETURNING n'"""
    )
    assert read_splits(source_on(database, settings, query="select * from t")) == [[("2",)]]
    in_app = source_on(database, settings, query="select * from t", properties={"currentSchema": "app, public"})
    assert read_splits(in_app) == [[("1",)]]
    with pytest.raises(TableFault, match="read-only"):
        read_splits(source_on(database, settings, query="select wipe()"))
    assert database.rows("TABLE t") == [(2,)]


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"query": "select 1; drop table items"}, "2 statements"),
        ({"query": "select 1) x --"}, "parentheses"),
        ({"query": "select 'a"}, "not closed"),
        ({"query": "delete from items"}, "cannot be read"),
        ({"query": "select nmae from items"}, "nmae"),
        ({"query": "select id, id from items"}, "two columns named 'id'"),
        ({"query": "select id from items", "partition_column": "idd"}, "Did you mean id"),
        ({"query": "select true b", "cursor_column": "b"}, "of type boolean"),
        ({"query": "table items", "partition_column": "id", "partition_lower_bound": "1 or true"}, "not a number"),
        ({"table_path": "items", "where_condition": "id > 1"}, "must begin with where"),
        ({"table_path": "items", "table_list": [{"table_path": "kinds"}]}, "excludes"),
        ({"table_list": [{"table_path": "items"}, {"query": "select id from items"}]}, "Two entries"),
    ],
)
def test_mistakes_are_refused_with_their_cause(shop, settings, options, says):
    with pytest.raises(BadInput, match=says):
        source_on(shop, settings, **options).tables()


def test_query_may_not_write_to_a_table_that_it_reads(shop, settings):
    with pytest.raises(BadInput, match=r"the same table, public\.items"):
        run(settings, jdbc(shop, table_path="dear"), jdbc(shop, table="items", data_save_mode="DROP_DATA"))


COMPARISONS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@pytest.mark.parametrize(
    ("native_type", "stored", "probes", "meaning"),
    [
        ("smallint", ["1", "2", "-3"], ["2", "1.5", "-3", "99999999999999999999"], Decimal),
        ("numeric(5,2)", ["1.50", "NaN", "-2.00"], ["1.5", "1.499"], float),
        ("float8", ["0.1", "NaN", "Infinity", "-Infinity", "-0"], ["0.1", "0", "Infinity"], float),
        ("real", ["0.5", "NaN", "3"], ["0.5"], float),
        ("text COLLATE blind", ["a", "A", "B", "é", "z", "a ", "'"], ["a", "B", "é", "'"], str),
        ("date", ["2030-01-01", "2030-01-02"], ["2030-01-01"], str),
        ("timestamptz", ["2030-01-01 00:00:00+00", "2030-01-01 00:00:00.5+00"], ["2030-01-01 00:00:00.5+00"], str),
        ("boolean", ["t", "f"], ["t"], str),
    ],
)
def test_pushed_conditions_keep_exactly_the_rows_that_meet_them(
    database, settings, native_type, stored, probes, meaning
):
    database.run("CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
    database.run(f"CREATE TABLE t (v {native_type}); INSERT INTO t VALUES (NULL)")
    for value in stored:
        database.rows("INSERT INTO t VALUES (%s) RETURNING 1", value)
    source = source_on(database, settings)
    (table,) = source.tables()

    def kept(*condition):
        assert source.can_apply(table, Condition("v", *condition))
        return {value for (value,) in read_splits(source, table, (Condition("v", *condition),))[0]}

    for probe in probes:
        for sign, compare in COMPARISONS.items():
            assert kept(sign, (probe,)) == {v for v in stored if compare(meaning(v), meaning(probe))}, (sign, probe)
        assert kept("!=", (probe,)) == {None, *(v for v in stored if meaning(v) != meaning(probe))}
    assert kept("in", tuple(probes)) == {v for v in stored if any(meaning(v) == meaning(p) for p in probes)}
    assert (kept("is null"), kept("is not null")) == ({None}, set(stored))


def test_conditions_that_the_server_would_judge_differently_are_declined(database, settings):
    database.run("CREATE TABLE t (c char(3), r real, f float8, u uuid, d date, n int, s text)")
    source = source_on(database, settings)
    (table,) = source.tables()
    values = {"c": "a", "r": "0.1", "f": str(2**53 + 1), "u": "A", "d": "2030-02-30", "n": str(math.nan), "s": "\0"}
    assert not any(source.can_apply(table, Condition(name, "=", (value,))) for name, value in values.items())


def test_text_is_compared_by_code_point_in_any_encoding(postgres_server, settings):
    database = Database(postgres_server, "TEMPLATE template0 ENCODING 'WIN1252' LOCALE 'C' LOCALE_PROVIDER libc")
    database.run("CREATE TABLE t (v text); INSERT INTO t VALUES ('€'), ('é')")
    source = source_on(database, settings)
    assert read_splits(source, conditions=(Condition("v", ">", ("é",)), Condition("v", "!=", ("仓",)))) == [[("€",)]]


def test_log_source_takes_a_key_from_its_options(database, settings):
    database.run("CREATE TABLE t (a int, b int); CREATE VIEW v AS TABLE t")
    options = {"table-names-config": [{"table": f"{database.name}.public.t", "primaryKeys": ["b"]}]}
    with pytest.raises(BadInput, match="REPLICA IDENTITY FULL"):
        source_on(database, settings, "Postgres-CDC", **options).tables()
    database.run("ALTER TABLE t REPLICA IDENTITY FULL")
    (table,) = source_on(database, settings, "Postgres-CDC", **options).tables()
    assert (table.key, table.key_is_enforced) == (("b",), False)
