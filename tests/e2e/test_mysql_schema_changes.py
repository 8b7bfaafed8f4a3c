"""DDL in a binary log reaches the target at its place among the rows."""

import contextlib
from collections import Counter

import pytest

from tests.support.mysql import MySqlDatabase, quoted

WITNESS = 900
ODD = 'odd `one` "%s".é'
# For each table, what is done to it once it has been copied.
KEEPING = {
    "defaulted": [
        "ALTER TABLE {} ADD draught INT DEFAULT 7, ADD flag CHAR(2) NOT NULL, ADD toll DECIMAL(5,2) DEFAULT 1.5",
        "ALTER TABLE {} ALTER draught SET DEFAULT 64",
        "UPDATE {} SET tons = 0 WHERE id = 1",
        "INSERT INTO {} (id, flag) VALUES (3, 'SE')",
    ],
    "relabelled": [
        "INSERT INTO {} VALUES (3, 1, 'old', '4', '')",
        "ALTER TABLE {} MODIFY class ENUM('0','4','5','o''er'), MODIFY gear SET('oar','anchor','net','sail')",
        "INSERT INTO {} VALUES (4, 1, 'new', '5', 'anchor')",
    ],
    "renamed_column": ["ALTER TABLE {} RENAME COLUMN name TO title", "INSERT INTO {} (id, title) VALUES (3, 'new')"],
    "replaced_column": [
        "ALTER TABLE {} DROP name",
        "ALTER TABLE {} ADD name VARCHAR(9) AFTER tons",
        "INSERT INTO {} (id, name) VALUES (3, 'only')",
    ],
    "reordered": [
        "INSERT INTO {} (id, tons, name) VALUES (3, 30, 'before')",
        "ALTER TABLE {} ADD crew INT AFTER id",
        "SET binlog_row_image = MINIMAL",
        "UPDATE {} SET name = 'after' WHERE id < 9",
    ],
    "widened": [
        "ALTER TABLE {} MODIFY id BIGINT, CHANGE tons kilos DECIMAL(20,3), MODIFY name TEXT",
        "INSERT INTO {} (id, kilos, name) VALUES (1e12, 0.125, REPEAT('long', 99))",
    ],
    "reindexed": [
        "CREATE UNIQUE INDEX one_name ON {} (name)",
        "INSERT INTO {} (id, name) VALUES (3, 'twin')",
        "DROP INDEX one_name ON {}",
        "INSERT INTO {} (id, name) VALUES (4, 'twin')",
    ],
    ODD: [
        "ALTER TABLE {} ADD `a ``b`` \"c\" %` VARCHAR(9) DEFAULT 'it''s \\\\ é', RENAME COLUMN tons TO `Order`",
        "UPDATE {} SET `Order` = 5 WHERE id = 2",
    ],
    "bystander": [
        "FLUSH TABLES",
        "CREATE PROCEDURE scrap() DROP TABLE {}",
        "CREATE VIEW glimpse AS SELECT id FROM {}",
        "CREATE TEMPORARY TABLE {} (other INT)",
        "DROP TABLE {}",
        "OPTIMIZE TABLE {}",
        "INSERT INTO {} (id) VALUES (3)",
    ],
}
RELOADING = {
    "computed": ["ALTER TABLE {} ADD twice INT DEFAULT (tons * 2)", "INSERT INTO {} (id, tons) VALUES (3, 4)"],
    "narrowed": ["SET sql_mode = ''", "ALTER TABLE {} MODIFY tons TINYINT, MODIFY name CHAR(2)"],
    "unlogged": ["SET sql_log_bin = 0", "ALTER TABLE {} MODIFY class ENUM('4','5','o''er')"],
    "swapped": [
        "CREATE TABLE _swapped_gho LIKE {}",
        "ALTER TABLE _swapped_gho ADD cabins INT DEFAULT 6",
        "INSERT INTO _swapped_gho (id, tons, name, class, gear) SELECT * FROM {}",
        "RENAME TABLE {} TO _swapped_del, _swapped_gho TO {}",
        "INSERT INTO {} (id, cabins) VALUES (3, 11)",
        "DROP TABLE _swapped_del",
    ],
}


def make_barges(database, *names):
    for name in map(quoted, names):
        database.run(
            f"""CREATE TABLE {name} (id INT PRIMARY KEY, tons INT, name VARCHAR(9), class ENUM('5','4','o''er'),
                gear SET('oar','net','sail'))""",
            f"""INSERT INTO {name} VALUES (1, 300, 'Marigold', '4', 'oar,sail'), (2, NULL, 'Teal', 'o''er', ''),
                ({WITNESS}, 1, 'witness', NULL, NULL)""",
        )


def named(database, table):
    return quoted(table) if isinstance(database, MySqlDatabase) else '"' + table.replace('"', '""') + '"'


def rows_in(database, table):
    with database.session() as cursor:
        cursor.execute(f"SELECT * FROM {named(database, table)} WHERE id <> {WITNESS}")
        names = [column[0] for column in cursor.description]
        return Counter(frozenset(zip(names, row, strict=True)) for row in cursor.fetchall())


def remove_witnesses(lab, *tables):
    """Only a new copy brings a table's witness back to the target."""
    lab.target.run(*(f"DELETE FROM {named(lab.target, table)} WHERE id = {WITNESS}" for table in tables))


def copied_again(lab, *tables):
    return {t for t in tables if (WITNESS,) in lab.target.rows(f"SELECT id FROM {named(lab.target, t)}")}


def assert_equal(lab):
    lab.settle()
    tables = lab.source.tables()
    assert {t: rows_in(lab.target, t) for t in tables} == {t: rows_in(lab.source, t) for t in tables}


@pytest.mark.parametrize(
    ("source", "target", "is_paused"),
    [
        ("mysql", "mysql", True),
        ("mysql", "postgresql", False),
        pytest.param("mysql", "postgresql", True, marks=pytest.mark.slow),
        ("mariadb", "mariadb", False),
    ],
)
def test_columns_change_with_a_new_copy_only_where_values_may_have(lab_for, source, target, is_paused):
    lab, changes = lab_for(source, target), KEEPING | RELOADING
    make_barges(lab.source, *changes)
    lab.start()
    remove_witnesses(lab, *changes)
    with lab.one_batch() if is_paused else contextlib.nullcontext():
        for table, statements in changes.items():
            lab.source.run(*(statement.replace("{}", quoted(table)) for statement in statements))
    assert_equal(lab)
    assert copied_again(lab, *changes) == set(RELOADING)
    assert len(lab.target.tables()) == len(changes)


@pytest.mark.parametrize(
    ("source", "target", "is_paused"),
    [
        ("mysql", "postgresql", True),
        pytest.param("mysql", "mysql", False, marks=pytest.mark.slow),
        ("mariadb", "mysql", True),
    ],
)
def test_tables_come_go_and_trade_names(lab_for, source, target, is_paused):
    lab = lab_for(source, target)
    elsewhere = MySqlDatabase(lab.source.server)
    tables = "moves", "emptied", "dropped", "restored", "port", "starboard", "emigrates", "rotated"
    make_barges(lab.source, *tables)
    make_barges(elsewhere, "immigrates")
    lab.start()
    remove_witnesses(lab, "moves")
    left_behind = {table: rows_in(lab.target, table) for table in ("dropped", "emigrates")}
    with lab.one_batch() if is_paused else contextlib.nullcontext():
        make_barges(lab.source, "New one")
        lab.source.run(
            "INSERT INTO moves (id) VALUES (3); RENAME TABLE moves TO moved; INSERT INTO moved (id) VALUES (4)",
            "TRUNCATE emptied; INSERT INTO emptied (id) VALUES (1)",
            "DROP TABLE dropped, restored; CREATE TABLE restored (id INT PRIMARY KEY, other TEXT)",
            "INSERT INTO restored VALUES (7, 'from a dump')",
            "DELETE FROM port WHERE id = 1; RENAME TABLE port TO spare, starboard TO port, spare TO starboard",
            f"RENAME TABLE emigrates TO {elsewhere.name}.emigrates, {elsewhere.name}.immigrates TO immigrates",
            f"DELETE FROM {elsewhere.name}.emigrates; DELETE FROM immigrates WHERE id = 2",
            "CREATE TABLE fresh LIKE rotated; RENAME TABLE rotated TO archived, fresh TO rotated",
            "CREATE TABLE derived (PRIMARY KEY (id)) SELECT id, name FROM moved",
        )
    assert_equal(lab)
    assert not copied_again(lab, "moved")
    assert "moves" not in lab.target.tables()
    assert {table: rows_in(lab.target, table) for table in left_behind} == left_behind
