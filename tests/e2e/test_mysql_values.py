"""Every type of MySQL and MariaDB, through the copy and through the log, into each kind of database."""

import contextlib
from datetime import date
from random import Random

import pytest

from seaway.connectors.postgres.writing.copy_data import MANY_ROWS
from seaway.model.progress import Phase
from tests.support import mysql_values as values
from tests.support.mysql import MySqlDatabase
from tests.support.mysql_values import LENIENT, text

# Wider than any column of that kind, so that a value which the target has rounded stands out.
POSTGRES_TYPES = {
    **dict.fromkeys(("tinyint", "smallint", "mediumint", "int", "bigint", "bit", "year", "decimal"), "numeric"),
    "float": "float8",
    "double": "float8",
    "date": "date",
    "datetime": "timestamp",
    "timestamp": "timestamptz",
    "time": "interval",
    "json": "jsonb",
    "inet4": "inet",
    "inet6": "inet",
}


def is_a_day(value):
    with contextlib.suppress(ValueError):
        return bool(date.fromisoformat(value[:10]))
    return False


def assert_in_postgres(lab, name):
    """The source's own text, as PostgreSQL reads it. Days that its calendar lacks are null."""
    rows = values.selected(lab.source, name)
    with lab.target.session() as cursor:
        cursor.execute("SET TimeZone = 'UTC'")
        for column, kind in lab.source.columns(name).items():
            given = [row[column] for row in rows]
            wide = POSTGRES_TYPES.get(kind.split("(")[0].split()[0], "text")
            if wide.startswith(("date", "timestamp")):
                given = [value if value and is_a_day(value) else None for value in given]
            stored = f"SELECT {column}::{wide}::text FROM {name} t ORDER BY t.id"
            cursor.execute(f"SELECT ARRAY({stored}), %s::text[]::{wide}[]::text[]", [given])
            found, expected = cursor.fetchone()
            assert found == expected, kind


def assert_arrived(lab):
    lab.settle()
    for name in lab.source.tables():
        if not isinstance(lab.target, MySqlDatabase):
            assert_in_postgres(lab, name)
            continue
        found, expected = values.selected(lab.target, name), values.selected(lab.source, name)
        for column, kind in lab.source.columns(name).items():
            assert [row[column] for row in found] == [row[column] for row in expected], kind
        if lab.target.server.flavour == lab.source.server.flavour:
            # What follows in a comment is how MariaDB stores the values.
            types = {column: kind.partition(" /*")[0] for column, kind in lab.source.columns(name).items()}
            assert lab.target.columns(name) == types


@contextlib.contextmanager
def odd_time_zones(lab):
    with contextlib.ExitStack() as restoring:
        if isinstance(lab.target, MySqlDatabase):
            restoring.enter_context(lab.target.server_settings(time_zone="-09:30"))
        else:
            lab.target.run(f"ALTER DATABASE {lab.target.name} SET TimeZone = 'America/St_Johns'")
        restoring.enter_context(lab.source.server_settings(time_zone="+12:45"))
        yield


@pytest.mark.parametrize("target", ["mysql", "postgresql", "mariadb"])
@pytest.mark.parametrize("source", ["mysql", "mariadb"])
def test_every_type_arrives_unchanged_whatever_the_time_zones(lab_for, source, target):
    lab, random = lab_for(source, target), Random(source + target)
    tables = {f"{family}s": values.types_of(family, random, source, count=6) for family in values.FAMILIES}

    def insert(first_id):
        for name, types in tables.items():
            lab.source.run(LENIENT, f"INSERT INTO {name} VALUES {', '.join(values.rows_of(random, types, first_id))}")

    with odd_time_zones(lab):
        lab.source.run(*(values.create(name, types) for name, types in tables.items()))
        insert(0)
        lab.submit()
        assert_arrived(lab)
        insert(100)
        for image, remainder in (("FULL", 0), ("MINIMAL", 1)):
            session = LENIENT, f"SET binlog_row_image = {image}, time_zone = '-03:30'"
            lab.source.run(*session, *(f"UPDATE {n} SET id = id + 900 WHERE id % 3 = {remainder}" for n in tables))
        lab.source.run(*(f"DELETE FROM {name} WHERE id % 11 = 0" for name in tables))
        assert_arrived(lab)


@pytest.mark.slow
def test_every_type_arrives_unchanged_in_postgresql_among_many_rows(lab_for):
    """A table for each, since one column that has no binary form makes its whole table go as text."""
    lab, random = lab_for("mysql", "postgresql"), Random(1)
    kinds = [item for family in values.FAMILIES for item in values.types_of(family, random, "mysql", count=3).items()]
    tables = {f"t{number}": dict([kind]) for number, kind in enumerate(kinds)}

    def insert(first_id):
        for name, types in tables.items():
            rows = []
            while len(rows) < MANY_ROWS:
                rows += values.rows_of(random, types, first_id + len(rows))
            lab.source.run(LENIENT, f"INSERT INTO {name} VALUES {', '.join(rows)}")

    with odd_time_zones(lab):
        lab.source.run(*(values.create(name, types) for name, types in tables.items()))
        insert(0)
        lab.submit()
        assert_arrived(lab)
        insert(10 * MANY_ROWS)
        assert_arrived(lab)


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
def test_odd_values_find_their_rows_as_keys_and_in_tables_without_one(lab_for, kind):
    lab = lab_for(kind, kind)
    keys = {
        "BINARY(3)": ["X'7a0000'", "X'7a0100'"],
        "BIGINT UNSIGNED": [2**64 - 2, 2**64 - 1],
        "BIT(64)": [0, 2**64 - 1],
        "DATE": ["'0000-00-00'", "'2044-00-09'"],
        "TIME(1)": ["'-00:00:00.5'", "'00:00:00.5'"],
        "ENUM('2','1')": ["'1'", "'2'"],
        "VARCHAR(4) CHARSET latin1": [text("€"), text("\x81")],
        "FLOAT": ["0.1", "0.10000001"],
    }
    for number, (key, pair) in enumerate(keys.items()):
        lab.source.run(LENIENT, f"CREATE TABLE keyed{number}(k {key} PRIMARY KEY, id INT)")
        lab.source.run(LENIENT, f"INSERT INTO keyed{number} VALUES ({pair[0]}, 1), ({pair[1]}, 2)")
    random = Random(kind)
    for family in values.FAMILIES:
        types = values.types_of(family, random, kind, count=1)
        lab.source.run(values.create(f"{family}s", types).replace(" PRIMARY KEY", ""))
        lab.source.run(LENIENT, f"INSERT INTO {family}s VALUES {', '.join(values.rows_of(random, types) * 2)}")
    lab.start()
    for name in lab.source.tables():
        lab.source.run(LENIENT, f"DELETE FROM {name} WHERE id = 1 LIMIT 1", f"UPDATE {name} SET id = id + 50")
    lab.assert_replicated()


def test_invisible_columns_and_a_generated_key_are_carried(lab_for):
    lab = lab_for("mysql", "mysql")
    table = "CREATE TABLE slips(body TEXT, seen INT INVISIBLE DEFAULT 3)"
    lab.source.run("SET sql_generate_invisible_primary_key = ON", table, "INSERT INTO slips VALUES ('same'), ('same')")
    lab.start()
    lab.source.run("DELETE FROM slips ORDER BY my_row_id LIMIT 1", "INSERT INTO slips(body, seen) VALUES ('new', 4)")
    lab.settle()
    assert lab.target.rows("SELECT my_row_id, body, seen FROM slips ORDER BY 1") == [(2, "same", 3), (3, "new", 4)]


def test_a_nul_character_pauses_only_its_table_on_postgresql(lab_for):
    lab = lab_for("mysql", "postgresql")
    lab.source.run("CREATE TABLE tags(id INT PRIMARY KEY, word VARCHAR(9))", "CREATE TABLE tally(id INT PRIMARY KEY)")
    lab.start()
    lab.source.run(f"INSERT INTO tags VALUES (71, {text('a' + chr(0) + 'b')})", "INSERT INTO tally VALUES (1)")
    problem = str(lab.paused_table().problem)
    assert all(part in problem for part in ("tags.word", "71", "nul_characters"))
    lab.source.run("INSERT INTO tally VALUES (2)")
    status = lab.until(lambda _: lab.target.value("SELECT count(*) FROM tally") == 2)
    assert sorted(table.state for table in status.tables) == sorted([Phase.LIVE, Phase.PAUSED])


def test_nul_characters_are_replaced_and_counted_on_request(lab_for):
    lab = lab_for("mysql", "postgresql")
    word = text("a\0b")
    lab.source.run("CREATE TABLE tags(id INT PRIMARY KEY, word VARCHAR(9), j JSON)")
    lab.source.run(f"INSERT INTO tags VALUES (1, {word}, JSON_ARRAY({word}))")
    lab.start(sink={"nul_characters": "replace"})
    lab.source.run(f"INSERT INTO tags VALUES (2, {word}, JSON_ARRAY({word}))")
    lab.settle()
    assert lab.target.rows("SELECT word, j FROM tags") == [("a\ufffdb", ["a\ufffdb"])] * 2
    lab.until(lambda status: status.tables[0].replaced == 4)
