"""Reading through a driver: values, tables and splits."""

import re
from collections import Counter
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from seaway.connectors.protocols import Condition, Selection
from seaway.errors import BadInput, TableFault
from seaway.model.progress import Split
from tests.connectors.jdbc.databases import job, read, read_splits, sync
from tests.support.in_process import bindings

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)"


def tables_of(settings, source):
    [binding] = bindings(job(source, {"plugin_name": "Console"}), settings)
    return binding.sources[0], [entry.table for entry in binding.plan.tables]


def test_values_leave_h2_exactly(settings, h2):
    h2.run("""
        CREATE TABLE t(b BOOLEAN, i8 TINYINT, i16 SMALLINT, i64 BIGINT, f REAL, d FLOAT, n DECIMAL(38, 20), s VARCHAR,
            old DATE, t TIME(9), gap TIMESTAMP, early TIMESTAMP, z TIMESTAMP WITH TIME ZONE, bin VARBINARY, u UUID,
            j JSON, big NUMERIC(60, 10), c CLOB, bl BLOB, e ENUM('x', 'y'), iv INTERVAL DAY, a INT ARRAY);
        INSERT INTO t VALUES (TRUE, -128, -32768, 9223372036854775807, 1.5, 0.30000000000000004,
            123456789012345678.00000000000000000001, 'é😀''', '1582-10-10', '23:59:59.123456', '2024-03-10 02:30:00',
            '0001-01-01 00:00:00.000001', '2024-01-31 10:15:00.5+05:30', X'00ff',
            '123e4567-e89b-12d3-a456-426614174000', JSON '{"a":1}', 1e45, 'long', X'01', 'y',
            INTERVAL '2' DAY, ARRAY[1, 2]);
        INSERT INTO t(b) VALUES (NULL)""")
    assert read(settings, h2.block(table_path="t")) == [
        (
            *(True, -128, -32768, 2**63 - 1, 1.5, 0.30000000000000004),
            *(Decimal("123456789012345678.00000000000000000001"), "é😀'", date(1582, 10, 10), time(23, 59, 59, 123456)),
            *(
                datetime(2024, 3, 10, 2, 30),
                datetime(1, 1, 1, 0, 0, 0, 1),
                datetime(2024, 1, 31, 4, 45, 0, 500000, UTC),
            ),
            *(b"\0\xff", "123e4567-e89b-12d3-a456-426614174000", '{"a":1}', "1" + "0" * 45 + "." + "0" * 10, "long"),
            *(b"\1", "y", "INTERVAL '2' DAY", "[1, 2]"),
        ),
        (None,) * 22,
    ]


def test_values_leave_sqlite_exactly(settings, sqlite):
    sqlite.run("""
        CREATE TABLE t(i INTEGER, small TINYINT, r FLOAT, s TEXT, b BLOB, flag BOOLEAN, n DECIMAL(10, 2), day DATE,
            at DATETIME, clock TIME, mixed, whole NUMERIC);
        INSERT INTO t VALUES (-9223372036854775808, 5000000000, 0.1 + 0.2, 'a' || char(0) || 'é😀', X'', 1, 19.99,
            '1582-10-10', '2024-03-10T02:30:00.25', '10:15', 0.5, 9007199254740993);
        INSERT INTO t(day, at, mixed, s) VALUES ('2024-01-31 00:00:00', '2024-01-31', 'x', '')""")
    assert read(settings, sqlite.block(table_path="main.t")) == [
        (
            *(-(2**63), 5_000_000_000, 0.1 + 0.2, "a\0é😀", b"", True, Decimal("19.99"), date(1582, 10, 10)),
            *(datetime(2024, 3, 10, 2, 30, 0, 250000), time(10, 15), "0.5", 2**53 + 1),
        ),
        (None, None, None, "", None, None, None, date(2024, 1, 31), datetime(2024, 1, 31), None, "x", None),
    ]
    query = "SELECT count(*) n, sum(r) AS total, max(day), sum(i) least FROM t; "
    assert read(settings, sqlite.block(query=query)) == [(2, 0.1 + 0.2, "2024-01-31 00:00:00", -(2**63))]


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ("INTEGER", "'12abc'"),
        ("INTEGER", "1.5"),
        ("REAL", "'n/a'"),
        ("TEXT", "X'FF'"),
        ("BOOLEAN", "2"),
        ("DATE", "1706659200000"),
        ("DATE", "'31.01.2024'"),
        ("DECIMAL(10,2)", "1.005"),
        ("DECIMAL(4,2)", "123.5"),
    ],
)
def test_a_sqlite_value_of_another_type_is_refused_by_name(settings, sqlite, declared, value):
    sqlite.run(f"CREATE TABLE t(ok INT, odd {declared}); INSERT INTO t VALUES (1, NULL), (2, {value})")
    with pytest.raises(TableFault, match=rf"t\.odd holds '?{re.escape(value.strip(chr(39)))}"):
        read(settings, sqlite.block(table_path="t"))


def test_nanoseconds_are_refused_and_not_cut_off(settings, h2):
    h2.run("CREATE TABLE t(at TIMESTAMP(9)); INSERT INTO t VALUES ('2024-01-31 10:15:00.123456789')")
    with pytest.raises(TableFault, match=r"T\.AT holds .*123456789"):
        read(settings, h2.block(table_path="t"))


@pytest.mark.parametrize("options", [{"partition_column": "a"}, {}], ids=["by a", "by the unique key"])
def test_rows_with_null_in_the_split_columns_are_read_once(settings, database, options):
    database.run("CREATE TABLE seeds(a INT, b INT, UNIQUE(a, b))")
    source = database.block(table_path="seeds", partition_num=3, **options)
    assert read(settings, source) == []
    database.run("INSERT INTO seeds VALUES (NULL, 1), (1, NULL), (1, 1), (9, NULL), (9, 9)")
    _, splits = read_splits(settings, source)
    assert len(splits) >= 3
    assert Counter(row for rows in splits for row in rows) == Counter([(None, 1), (1, None), (1, 1), (9, None), (9, 9)])


@pytest.mark.parametrize(
    ("columns", "values"),
    [
        ("a INT NOT NULL, b INT NOT NULL, PRIMARY KEY (a, b)", "CASE WHEN i <= 990 THEN 1 ELSE i END, i"),
        ("a BIGINT NOT NULL PRIMARY KEY, b INT", "CASE i WHEN 7 THEN 9000000000000000000 ELSE i END, i"),
        ("a VARCHAR(40) NOT NULL PRIMARY KEY, b INT", "'it''s \\ é' || (i * 7919 % 1009), i"),
    ],
    ids=["skewed", "sparse", "string"],
)
def test_splits_are_of_one_size_whatever_the_key(settings, database, columns, values):
    database.run(f"CREATE TABLE t({columns}); INSERT INTO t SELECT * FROM ({NUMBERS} SELECT {values} AS b FROM n) x")
    _, splits = read_splits(settings, database.block(table_path="t", **{"split.size": 250}))
    assert [len(rows) for rows in splits] == [250] * 4
    assert sorted((str(a), str(b)) for rows in splits for a, b in rows) == sorted(database.texts("SELECT * FROM t"))


def test_only_splits_cut_on_the_key_outlast_a_restart(settings, sqlite):
    sqlite.run("CREATE TABLE t(id INTEGER PRIMARY KEY, n INT)")
    stable = []
    for options in ({}, {"partition_column": "id"}, {"partition_column": "n"}, {"query": "SELECT * FROM t"}):
        source, [table] = tables_of(settings, sqlite.block(table_path="t", **options))
        snapshot = source.snapshot()
        stable.append(snapshot.has_stable_splits(table))
        snapshot.close()
    assert stable == [True, True, False, False]


def test_bounds_of_a_partitioned_query_filter_its_rows(settings, database):
    database.run("CREATE TABLE t(n INT); INSERT INTO t VALUES (NULL), (0), (1), (2), (3), (4), (5)")
    bounds = {"partition_column": "n", "partition_num": 2, "partition_lower_bound": 1, "partition_upper_bound": 4}
    _, splits = read_splits(settings, database.block(query="SELECT n FROM t -- all", **bounds))
    assert splits == [[(1,), (2,)], [(3,), (4,)], []]
    assert len(read(settings, database.block(table_path="t", **bounds))) == 7


def test_lists_patterns_and_a_condition_choose_tables_and_rows(settings, database, copy):
    for name in ("user_1", "user_22", "user_x", "orders"):
        database.run(f"CREATE TABLE {name}(id INT PRIMARY KEY, v INT); INSERT INTO {name} VALUES (1, 1), (2, 2)")
    entries = [
        {"table_path": r"(?i)user_\d+", "use_regex": True},
        {"table_path": "shop.orders", "query": "SELECT id, v * 10 AS v FROM orders"},
    ]
    sync(settings, database.block(table_list=entries, where_condition="WHERE id > 1", fetch_size=1), copy.block())
    names = [name for (name,) in copy.rows("SELECT name FROM sqlite_master WHERE type = 'table' AND name > '' ")]
    found = {name.lower(): copy.rows(f"SELECT * FROM {name}") for name in names if not name.startswith("_seaway")}
    assert found == {"user_1": [(2, 2)], "user_22": [(2, 2)], "orders": [(2, 20)]}
    assert copy.rows("SELECT lower(name) FROM pragma_table_info('orders') WHERE pk") == [("id",)]
    _, tables = tables_of(settings, copy.block())
    assert sorted(table.name.lower() for table in tables) == ["orders", "user_1", "user_22"]


def test_conditions_are_applied_only_where_the_database_is_exact(settings, database):
    database.run(
        "CREATE TABLE t(\"n\" BIGINT, \"s\" VARCHAR(9)); INSERT INTO t VALUES (NULL, NULL), (1, 'a'), (2, 'A')"
    )
    source, [table] = tables_of(settings, database.block(table_path="t"))
    assert not source.can_apply(table, Condition("s", "=", ("a",)))
    assert not source.can_apply(table, Condition("n", "=", ("1 OR 1 = 1",)))
    for condition, expected in [
        (Condition("n", "!=", ("1",)), [None, 2]),
        (Condition("n", "in", ("2", "3")), [2]),
        (Condition("n", "<=", ("1",)), [1]),
        (Condition("s", "is null"), [None]),
    ]:
        assert source.can_apply(table, condition)
        rows = source.read_split(table, Split(number=0, bounds=""), "", "", Selection(("n",), (condition,)))
        assert [value for batch in rows.batches() for value in batch["n"].to_pylist()] == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table_path": "ordres"}, r"(?i)matches no table"),
        ({"query": "SELECT nothing FROM orders"}, r"(?i)query cannot be read.*nothing"),
        ({"table_path": "orders", "partition_column": "idd"}, r"(?i)no column 'idd'.*Did you mean id"),
        ({"table_path": "orders", "where_condition": "id > 1"}, "must begin with `where`"),
        ({"table_list": [{"table_path": "orders"}] * 2}, "twice"),
    ],
)
def test_a_mistake_in_the_options_is_named(settings, database, options, message):
    database.run("CREATE TABLE orders(id INT)")
    with pytest.raises(BadInput, match=message):
        tables_of(settings, database.block(**options))


def test_a_missing_database_is_not_created_by_reading_it(settings, database, tmp_path):
    with pytest.raises(BadInput, match="does not exist"):
        tables_of(settings, database.block(table_path="t"))
    assert not list(tmp_path.glob("*.db"))


def test_a_query_that_fails_on_a_row_gives_the_databases_reason(settings, h2):
    h2.run("CREATE TABLE t(n INT); INSERT INTO t VALUES (0)")
    with pytest.raises(TableFault, match="Division by zero"):
        read(settings, h2.block(query="SELECT 1 / n AS r FROM t"))


def test_a_table_that_changed_since_its_lookup_is_not_read(settings, sqlite):
    sqlite.run("CREATE TABLE t(a INT, b TEXT)")
    source, [table] = tables_of(settings, sqlite.block(table_path="t"))
    sqlite.run("ALTER TABLE t DROP COLUMN b")
    snapshot = source.snapshot()
    with pytest.raises(TableFault, match="schema changed"):
        snapshot.storage(table)
    snapshot.close()
