"""Describing, splitting and reading the tables of MySQL and MariaDB."""

import json
import random
from types import SimpleNamespace

import pyarrow as pa
import pytest

from seaway.connectors.mysql import result_stream
from seaway.connectors.mysql.column_kinds import details_of
from seaway.connectors.mysql.table_kinds import constraints_of, make_table, table_id
from seaway.connectors.protocols import SchemaChanged
from seaway.errors import BadInput, TableFault, Transient
from seaway.model.tables import TableSchema
from tests.connectors.mysql_sources import all_rows, opened, reader, split_rows, table_named, text_rows
from tests.support.mysql import MySqlDatabase

POINT = "\\x000000000101000000000000000000f03f0000000000000040"
# A type, a literal, and the text form of that value.
VALUES = [
    ("TINYINT(1)", "-9", "-9"),
    ("SMALLINT(6) ZEROFILL", "42", "42"),
    ("MEDIUMINT UNSIGNED", "16777215", "16777215"),
    ("BIGINT UNSIGNED ZEROFILL", "18446744073709551615", "18446744073709551615"),
    ("BIT(10)", "b'1000000001'", "513"),
    ("BIT(64)", "0xFFFFFFFFFFFFFFFE", "18446744073709551614"),
    ("YEAR", "0", "0"),
    ("DECIMAL(7,3) ZEROFILL", "0.5", "0.500"),
    ("DECIMAL(65,30)", "-" + "8" * 35 + "." + "1" * 30, "-" + "8" * 35 + "." + "1" * 30),
    ("FLOAT", "1.2345678", "1.2345678"),
    ("FLOAT(9,2)", "7654.32", "7654.32"),
    ("DOUBLE", "-1.2345678901234567e-300", "-1.2345678901234568e-300"),
    ("DOUBLE(20,3)", "0.125", "0.125"),
    ("DATE", "'2044-00-09'", "2044-00-09"),
    ("DATE", "'2044-02-31'", "2044-02-31"),
    ("DATETIME(4)", "'9999-12-31 23:59:59.01'", "9999-12-31 23:59:59.0100"),
    ("TIMESTAMP(2)", "'2033-05-01 04:00:00.5'", "2033-05-01 00:30:00.50+00"),
    ("TIMESTAMP", "0", "0000-00-00 00:00:00+00"),
    ("TIME(1)", "'-800:01:02.5'", "-800:01:02.5"),
    ("CHAR(5)", "'a '", "a"),
    ("VARCHAR(5) CHARSET latin1", "_latin1 X'809D'", "€\x9d"),
    ("VARCHAR(5) CHARSET sjis", "'港'", "港"),
    ("VARCHAR(9)", "'🦭?\\0\\\\'''", "🦭?\0\\'"),
    ("VARCHAR(9)", "'NULL'", "NULL"),
    ("ENUM('3', '🦭', '?', 'o''c\\\\k')", "'🦭'", "🦭"),
    ("SET('🦭', '🐋', 'x') COLLATE utf8mb4_bin", "'🐋,x'", "🐋,x"),
    ("BINARY(4)", "0xFE0041", "\\xfe004100"),
    ("VARBINARY(4)", "''", "\\x"),
]
WITHOUT_DEFAULT = [
    ("MEDIUMTEXT", "REPEAT('é', 40000)", "é" * 40000),
    ("BLOB", "REPEAT(0xFB, 251)", "\\x" + "fb" * 251),
    ("JSON", "'{\"k\": [1, null]}'", '{"k": [1, null]}'),
    ("POINT", "POINT(1, 2)", POINT),
]
ONLY_MARIADB = [
    ("UUID", "'0a1b2c3d-0000-4000-8000-00000000ffff'", "0a1b2c3d-0000-4000-8000-00000000ffff"),
    ("INET6", "'2001:db8::7'", "2001:db8::7"),
]
HOSTILE = {"time_zone": "-09:30", "sql_mode": "ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH,NO_ZERO_DATE"}


@pytest.fixture
def database(either_mysql):
    return MySqlDatabase(either_mysql)


def test_values_and_defaults_have_their_text_form_whatever_the_servers_settings(database, settings):
    constants = VALUES + ONLY_MARIADB * (database.server.flavour == "mariadb")
    cases = constants + WITHOUT_DEFAULT
    columns = [f"c{n} {c[0]} NULL" + f" DEFAULT {c[1]}" * (c in constants) for n, c in enumerate(cases)]
    database.run(
        "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+03:30'",
        f"CREATE TABLE cargo ({', '.join(columns)})",
        f"INSERT INTO cargo VALUES ({', '.join(c[1] for c in cases)}), ({', '.join(['NULL'] * len(cases))})",
    )
    with database.server_settings(**HOSTILE):
        source = opened(settings, database.url, "Jdbc")
        (table,) = source.tables()
        filled, empty = all_rows(source, table)
    assert [(case[0], text) for case, text in zip(cases, filled, strict=True) if text != case[2]] == []
    assert set(empty) == {None}
    assert [json.loads(column.default) for column in table.columns[: len(constants)]] == [c[2] for c in constants]
    assert [column.labels for column in table.columns if column.labels] == [
        ("3", "🦭", "?", "o'c\\k"),
        ("🦭", "🐋", "x"),
    ]


def test_keys_indexes_and_hidden_columns_are_described(database, settings):
    database.run(
        "CREATE TABLE docks (id INT PRIMARY KEY)",
        """CREATE TABLE `odd ``name.x` (loose INT, code VARCHAR(20) NOT NULL COMMENT 'Its code', dock INT, note TEXT,
            secret INT INVISIBLE DEFAULT 3, loud VARCHAR(30) AS (CONCAT(code, 'é🦭''')) STORED,
            UNIQUE a (loose), UNIQUE b (code), KEY c (note(4)), FULLTEXT d (note), KEY e (dock DESC), KEY a2 (dock),
            CONSTRAINT f FOREIGN KEY (dock) REFERENCES docks (id) ON DELETE SET NULL) COMMENT 'Berths'""",
        "INSERT INTO `odd ``name.x` (code) VALUES ('k')",
        "CREATE VIEW seen AS SELECT 1 one; CREATE TABLE _seaway_own (n INT)",
    )
    _, url = database.new_user("SELECT", f"{database.name}.*")
    source = opened(settings, url)
    docks, table = source.tables()
    assert (table.name, table.key, table.primary_key, table.comment) == ("odd `name.x", ("code",), (), "Berths")
    assert "é🦭\\'" in table.column("loud").expression
    assert {c.name: (c.type, c.descending, details_of(c)) for c in table.constraints if c.name > "b"} == {
        "c": ("INDEX_KEY", (), {"parts": [{"column": "note", "length": 4}]}),
        "d": ("INDEX_KEY", (), {"kind": "fulltext", "parts": [{"column": "note"}]}),
        "e": ("INDEX_KEY", ("dock",), {}),
        "f": (
            "FOREIGN_KEY",
            (),
            {"parent": docks.id, "parent_columns": ["id"], "on_delete": "SET NULL", "on_update": "RESTRICT"},
        ),
    }
    assert all_rows(opened(settings, url, "Jdbc"), table) == [(None, "k", None, None, "3")]
    flavour = database.server.flavour
    assert make_table(database.name, "docks", docks.columns, constraints_of(docks), flavour=flavour).key == ("id",)


# A key's columns, its order, and how a row's number `n` makes it.
KEYS = {
    "dense": ("k INT", "k", "n - 60"),
    "sparse": ("k BIGINT UNSIGNED", "k", "IF(n % 2, 18446744073709551615 - n, n)"),
    "cased": ("k VARCHAR(9) COLLATE utf8mb4_general_ci", "k", "CONCAT(ELT(n % 4 + 1, 'a', 'B', 'ç', '''\\\\'), n)"),
    "unmapped": ("k VARCHAR(9) CHARSET cp1251", "k", "CONCAT(_cp1251 X'98', n)"),
    "wide": ("k CHAR(9) CHARSET utf16", "k", "CONCAT('🦭', n)"),
    "skewed": ("k INT, j DECIMAL(40,2)", "k, j DESC", "n > 3, 10000000000000000000000000 + n / 100"),
    "labelled": ("k ENUM('z', '9', '1', 'a'), j INT", "k, j", "n % 5, n"),
    "bytes": ("k BINARY(3)", "k", "CHAR(n * 2, 0)"),
    "bits": ("k BIT(64)", "k", "n << 57"),
    "floating": ("k FLOAT", "k", "1 + n / 1000000e0"),
    "dated": ("k DATE, j TIME(1)", "k, j", "CONCAT('0000-00-0', n % 3), SEC_TO_TIME(n * 9000.5 - 500000)"),
    "stamped": ("k YEAR, j TIMESTAMP(6)", "k DESC, j", "n % 2 * 1999, FROM_UNIXTIME(9 + n / 10)"),
}


def test_every_kind_of_key_is_cut_evenly_and_gives_each_row_once(database, settings):
    keys = KEYS | ({"uuids": ("k UUID", "k", "UUID()")} if database.server.flavour == "mariadb" else {})
    numbers = "WITH RECURSIVE s(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 119)"
    for name, (columns, order, values) in keys.items():
        database.run(
            "SET sql_mode = ''",
            f"CREATE TABLE {name} (n INT, {columns}, PRIMARY KEY ({order}))",
            f"INSERT INTO {name} {numbers} SELECT n, {values} FROM s",
        )
    source = opened(settings, database.url, "Jdbc", **{"split.size": 20})
    found = {table.name: split_rows(source, table) for table in source.tables()}
    assert {name: [len(rows) for rows in splits] for name, splits in found.items()} == {n: [20] * 6 for n in keys}
    for splits in found.values():
        assert sorted(int(row[0]) for rows in splits for row in rows) == list(range(120))


@pytest.mark.parametrize("block_bytes", [61, 5000])
def test_rows_are_found_in_any_block_even_if_values_look_like_rows(mysql_server, settings, monkeypatch, block_bytes):
    monkeypatch.setattr(result_stream, "BLOCK_BYTES", block_bytes)
    chance, database = random.Random(block_bytes), MySqlDatabase(mysql_server)
    pieces = [b"\x04\0\0\x07\x03\xfa\xf7\xf9", b"\xff\xff\xff\0\x03\xfa\xf7\xf9", b"\x05\0\0\x01\xfe\0\0\0\0", b"\xfb"]
    rows = [(n, b"".join(chance.choices(pieces, k=chance.choice([0, 1, 3, 40]))) or None) for n in range(600)]
    with database.session() as cursor:
        cursor.execute("CREATE TABLE packets (n INT PRIMARY KEY, body BLOB)")
        cursor.executemany("INSERT INTO packets VALUES (%s, %s)", rows)
    source = opened(settings, database.url, "Jdbc")
    assert all_rows(source, *source.tables()) == [(str(n), body and "\\x" + body.hex()) for n, body in rows]


def test_rows_that_fill_a_packet_or_more_arrive_whole(mysql_server, settings):
    sizes, database = [3, 0xFFFFFF - 10, 0xFFFFFF + 9, 70_000], MySqlDatabase(mysql_server)
    listed = " UNION ALL ".join(f"SELECT {n} n, {size} size" for n, size in enumerate(sizes))
    query = f"SELECT n, REPEAT(CHAR(250 + n), size) body FROM ({listed}) sizes"
    source = opened(settings, database.url, "Jdbc", query=query)
    (table,) = source.tables()
    (split,) = source.snapshot().splits(table, False)
    bodies = pa.Table.from_batches(reader(source, table, split).batches())["body"].to_pylist()
    assert [body == bytes([250 + n]) * sizes[n] for n, body in enumerate(bodies)] == [True] * 4


def test_a_result_that_breaks_off_is_an_error(database, settings):
    database.run(
        "CREATE TABLE tides (n INT PRIMARY KEY, t VARCHAR(5) CHARSET ucs2); INSERT INTO tides VALUES (1, 'a'), (2, 'b')"
    )
    failing = "SELECT n, (SELECT n FROM tides i WHERE i.n <= o.n) m FROM tides o"
    source = opened(settings, database.url, "Jdbc", query=failing)
    with pytest.raises(TableFault, match="more than 1 row"):
        all_rows(source, *source.tables())

    endless = "WITH RECURSIVE s(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 900) "
    source = opened(settings, database.url, "Jdbc", query=f"{endless} SELECT REPEAT('w', 900) w FROM s a, s b")
    (table,) = source.tables()
    batches = reader(source, table, *source.snapshot().splits(table, False)).batches()
    next(batches)
    reading = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'SELECT X%'"
    database.run(f"KILL {database.value(reading)}")
    with pytest.raises(Transient):
        list(batches)

    database.run("UPDATE tides SET t = _ucs2 X'D800' WHERE n = 2")
    source = opened(settings, database.url, "Jdbc")
    with pytest.raises(TableFault, match=r"tides\.t holds .* n = 2"):
        all_rows(source, *source.tables())


@pytest.mark.parametrize(
    "change", ["ALTER TABLE nets MODIFY mesh BIGINT", "ALTER TABLE nets ADD x INT", "DROP TABLE nets"]
)
def test_a_table_that_is_not_as_described_is_not_read(database, settings, change):
    database.run("CREATE TABLE nets (id INT PRIMARY KEY, mesh INT)")
    source = opened(settings, database.url)
    (table,), snapshot = source.tables(), source.snapshot()
    splits = snapshot.splits(table, False) + snapshot.splits(table, True)
    database.run(change)
    with pytest.raises(SchemaChanged):
        snapshot.storage(table)
    for split in splits:
        with pytest.raises(SchemaChanged):
            text_rows(reader(source, table, split))


def test_queries_views_and_filters(database, settings):
    database.run(
        "CREATE TABLE hauls (id INT UNSIGNED PRIMARY KEY, kg DECIMAL(6,2), fish VARCHAR(8), f FLOAT)",
        "INSERT INTO hauls VALUES (1, 2.5, 'cod', 1.2345678), (2, 7, 'ling', 0), (3, 9, NULL, NULL)",
        "CREATE VIEW heavy AS SELECT id, kg FROM hauls WHERE kg > 5",
    )

    def read(**options):
        source = opened(settings, f"jdbc:{database.url}", "Jdbc", **options)
        (table,) = source.tables()
        source.check([table], None)
        return table.name, table.key, [column.type for column in table.columns], all_rows(source, table)

    types = ["bigint", "decimal(6,2)", "string", "float"]
    first = [("1", "2.50", "cod", "1.2345678")]
    assert read(where_condition="where fish = 'cod' -- only") == ("hauls", ("id",), types, first)
    assert read(table_path=f"{database.name}.hauls", where_condition="WHERE kg < 8 LIMIT 1")[1:] == (
        ("id",),
        types,
        first,
    )
    assert read(query="SELECT * FROM hauls h ORDER BY id LIMIT 1;") == ("hauls", (), types, first)
    assert read(table_path="heavy") == ("heavy", (), types[:2], [("2", "7.00"), ("3", "9.00")])
    assert read(query="SELECT 1 + 1 two")[::3] == ("default", [("2",)])
    bounds = {"partition_column": "id", "partition_lower_bound": 2, "partition_upper_bound": 2}
    assert read(query="SELECT id FROM hauls", **bounds)[3] == [("2",)]
    with pytest.raises(BadInput, match="Unknown column 'weight'"):
        read(query="SELECT weight FROM hauls")


def test_rows_are_read_again_by_their_keys(database, settings):
    database.run(
        "CREATE TABLE buoys (b BINARY(2), f FLOAT, t TIMESTAMP, e ENUM('2', '1'), v TEXT, PRIMARY KEY (b, f, t, e))",
        "SET time_zone = '+00:00'; INSERT INTO buoys VALUES (0xFF00, 0.1, '2030-01-01', '1', 'lit')",
    )
    source = opened(settings, database.url)
    table, row = table_named(source, "buoys"), ("\\xff00", "0.1", "2030-01-01 00:00:00+00", "1", "lit")
    after = {name: pa.array([value, value]) for name, value in zip("bft", row, strict=False)}
    assert source.reread(table, SimpleNamespace(after=after | {"e": pa.array(["2", "1"])})) == [None, row]


KNOWN = ["port.ships", "port.Ships", "port._ships_gho", "port.crew", "yard.ships", "yard_2.hulls", "mysql.user"]


@pytest.mark.parametrize(
    ("home", "options", "expected"),
    [
        ("port", {}, "port.ships port.Ships port.crew"),
        ("", {}, "port.ships port.Ships port.crew yard.ships yard_2.hulls"),
        ("port", {"table_names": ["cr*", "yard*.*"]}, "port.crew yard.ships yard_2.hulls"),
        ("port", {"table_names": ["_ships_gho", "*ew"]}, "port._ships_gho port.crew"),
        ("port", {"table_pattern": ".*ships"}, "port.ships"),
        ("port", {"table_pattern": r".*\.ships"}, "port.ships yard.ships"),
        ("port", {"database_pattern": "yard.*", "exclude_tables": ["hulls"]}, "yard.ships"),
        ("", {"database_names": ["port"], "exclude_tables": ["Ships"]}, "port.ships port.crew"),
    ],
)
def test_tables_are_chosen_alike_from_the_catalog_and_by_name_alone(settings, home, options, expected):
    source = opened(settings, f"mysql://reader@localhost/{home}", **options)
    parts = [path.split(".") for path in KNOWN]
    tables = [TableSchema(id=table_id(*part), database=part[0], name=part[1], columns=()) for part in parts]
    assert [table.path for table in source.select(tables)] == expected.split()
    assert [table.path for table in tables if source.matching([table])] == expected.split()
    assert source.endpoint == "mysql://reader@localhost:3306"
