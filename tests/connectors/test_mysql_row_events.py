"""The decoder of rows events, against each server's own SELECT."""

import itertools
import json
import re
from random import Random

import numpy as np
import pytest

from seaway.connectors.mysql.binlog import charsets
from seaway.connectors.mysql.binlog.row_images import decode_rows
from seaway.connectors.mysql.binlog.table_map import Mismatch
from seaway.connectors.mysql.rows import present_rows
from seaway.connectors.protocols import Selection
from seaway.errors import TableFault
from seaway.rows.text_form import as_text
from seaway.values.columns import constants, slices
from tests.support import mysql_values as values
from tests.support.binlog import source_server
from tests.support.mysql import MySqlDatabase
from tests.support.mysql_values import LENIENT, text
from tests.support.row_events import as_dicts, decoded, described, events_in, events_of, logged, replayed
from tests.support.write_charsets import conversions

JSON_EDITS = 39


@pytest.fixture
def database(either_mysql):
    return MySqlDatabase(either_mysql)


@pytest.fixture
def mysql(mysql_server):
    return MySqlDatabase(mysql_server)


@pytest.fixture
def mariadb(mariadb_server):
    return MySqlDatabase(mariadb_server)


def comparable(column, value, is_selected):
    """Floats by their bits. SELECT pads some numbers with zeros, and names no zone."""
    kind = column.native_type
    if value is not None and kind.startswith(("float", "double")):
        return np.float32(value) if kind.startswith("float") else float(value)
    if value is not None and is_selected and ("zerofill" in kind or kind.startswith("year")):
        return re.sub(r"^0+(?=\d)", "", value)
    return value + "+00" if value and is_selected and kind.startswith("timestamp") else value


def assert_replays(database, name, log, **changes):
    table = described(database, name, **changes)
    rows = decoded(log, table)
    selected = values.selected(database, name)
    mirror = replayed(rows)
    assert sorted(mirror) == sorted(row["id"] for row in selected)
    assert selected
    for column in table.carried:
        found = [comparable(column, mirror[row["id"]][column.name], False) for row in selected]
        assert found == [comparable(column, row[column.name], True) for row in selected], column.native_type
    return rows


def churn(random, name, types):
    """Inserts, alone and together, and then updates, key changes and deletes."""
    alone, together = values.rows_of(random, types), values.rows_of(random, types, 1000)
    yield from (LENIENT, "BEGIN", f"INSERT INTO {name} VALUES {', '.join(together)}")
    yield from (f"INSERT INTO {name} VALUES {row}" for row in alone)
    for number, choices in random.sample(list(enumerate(types.values())), min(len(types), 8)):
        yield f"UPDATE {name} SET c{number} = {random.choice([*choices, 'NULL'])} WHERE id >= 1000 + {number % 9}"
    yield from (f"UPDATE {name} SET id = -id WHERE id % 3 = 1", f"DELETE FROM {name} WHERE id % 4 = 0 AND id > 999")
    yield "COMMIT"


@pytest.mark.parametrize(
    ("family", "image"), [*itertools.product(values.FAMILIES, ["FULL", "MINIMAL"]), ("string", "NOBLOB")]
)
def test_every_type_reads_as_select_gives_it(database, family, image):
    random = Random(f"{family} {image}")
    types = values.types_of(family, random, database.server.flavour)
    database.run(values.create("samples", types))
    log = logged(database, f"SET binlog_row_image = {image}", *churn(random, "samples", types))
    rows = assert_replays(database, "samples", log)
    assert rows.whole_old_rows == (image == "FULL")
    keyed = decoded(log, described(database, "samples", full_images=False))
    assert (keyed.before, keyed.after) == ({"id": rows.before["id"]}, rows.after)


@pytest.mark.parametrize("count", [1, 900, 60_000])
def test_narrow_rows_keep_their_order_and_their_events(database, count):
    database.run("CREATE TABLE ticks(id INT PRIMARY KEY, mark VARCHAR(3))")
    marks = [None, "", "x", "xyz"]
    rows = ", ".join(f"({n}, {'NULL' if n % 4 == 0 else repr(marks[n % 4])})" for n in range(count))
    events = events_of(logged(database, f"INSERT INTO ticks VALUES {rows}"), "ticks")
    found = decode_rows(*events, described(database, "ticks"))
    assert as_dicts(found.after) == [{"id": str(n), "mark": marks[n % 4]} for n in range(count)]
    assert np.array_equal(found.events, np.sort(found.events))
    assert np.array_equal(np.unique(found.events), np.arange(len(events[1])))


def test_a_table_of_many_columns_with_images_that_vary_by_session(database):
    random = Random(5)
    columns = ", ".join(f"c{n} {'SMALLINT' if n % 3 else 'VARCHAR(5)'} DEFAULT {n}" for n in range(300))
    database.run(f"CREATE TABLE broad(id INT PRIMARY KEY, {columns})")
    statements = ["BEGIN"]
    for row in range(40):
        statements += [f"SET binlog_row_image = {random.choice(['FULL', 'MINIMAL'])}"]
        statements += [f"INSERT INTO broad(id, c{random.randrange(300)}) VALUES ({row}, NULL)"]
        statements += [f"UPDATE broad SET c{random.randrange(300)} = {row} WHERE id = {random.randint(0, row)}"]
    assert_replays(database, "broad", logged(database, *statements, "COMMIT"))


@pytest.mark.parametrize("family", values.FAMILIES)
def test_the_copy_and_the_log_give_the_same_text(database, family):
    random = Random(family)
    types = values.types_of(family, random, database.server.flavour)
    database.run(values.create("samples", types))
    table, rows = described(database, "samples"), ", ".join(values.rows_of(random, types))
    after = decoded(logged(database, LENIENT, f"INSERT INTO samples VALUES {rows}"), table).after
    batches = list(present_rows(source_server(database.url), table, Selection(tuple(after)), []))
    for column in table.carried:
        copied = [value for batch in batches for value in as_text(batch[column.name]).to_pylist()]
        assert after[column.name].to_pylist() == copied, column.native_type


def test_what_a_minimal_insert_leaves_out_must_be_a_constant(database):
    database.run("CREATE TABLE jots(id INT PRIMARY KEY, n INT, e ENUM('p','q') NOT NULL, r DOUBLE DEFAULT (RAND()))")
    log = logged(database, "SET binlog_row_image = MINIMAL", "INSERT INTO jots(id, r) VALUES (1, 2)")
    table = described(database, "jots")
    assert as_dicts(decoded(log, table).after) == [{"id": "1", "n": None, "e": "p", "r": "2"}]
    unknown = table.columns[1].but(details=table.columns[3].details)
    with pytest.raises(TableFault, match=r"jots\.n out of a new row.*binlog_row_image"):
        decoded(log, table.but(columns=(table.columns[0], unknown, *table.columns[2:])))


def test_a_minimal_insert_of_no_column_is_never_lost(database):
    database.run("CREATE TABLE blanks(id INT DEFAULT 4 PRIMARY KEY)")
    log = logged(database, "SET binlog_row_image = MINIMAL", "INSERT INTO blanks VALUES ()")
    with pytest.raises(TableFault, match="rows cannot be counted"):
        decoded(log, described(database, "blanks"))


def test_invisible_columns_are_carried_and_generated_or_hidden_ones_are_not(database):
    index = "KEY ((n + 1)), KEY ((CAST(j AS UNSIGNED ARRAY)))" if database.server.flavour == "mysql" else "UNIQUE (t)"
    database.run(
        f"""CREATE TABLE veiled(id INT PRIMARY KEY, v VARCHAR(9) AS (CONCAT(n, 'v')), n INT, s INT AS (n * 2) STORED,
            h INT INVISIBLE DEFAULT 8, t TEXT, j JSON, {index})""",
        "ALTER TABLE veiled ADD last INT DEFAULT 6",
    )
    inserts = "INSERT INTO veiled(id, n, t, j) VALUES (1, 5, 'one', '[1]'), (2, NULL, NULL, NULL), (3, 1, '', '[]')"
    log = logged(database, inserts, "UPDATE veiled SET n = 7, h = id", "DELETE FROM veiled WHERE id = 3")
    assert list(assert_replays(database, "veiled", log).after) == ["id", "n", "h", "t", "j", "last"]


def test_an_enum_that_was_given_a_wrong_value_is_empty(database):
    database.run("CREATE TABLE moods(id INT PRIMARY KEY, e ENUM('calm'))")
    log = logged(database, LENIENT, "INSERT INTO moods VALUES (1, 'wild')")
    assert assert_replays(database, "moods", log).after["e"].to_pylist() == [""]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("ADD more INT", "it has 7 columns in the log, not 8"),
        ("DROP n", "it has 7 columns in the log, not 6"),
        ("MODIFY n BIGINT", "its column n is no bigint"),
        ("MODIFY d DECIMAL(6,3)", "its column d is no decimal(6,3)"),
        ("MODIFY t VARCHAR(8) CHARSET latin1", "its column t is no varchar(8)"),
        ("MODIFY w TIME(3)", "its column w is no time(3)"),
        ("MODIFY n INT UNSIGNED", "its column n has another sign"),
        ("RENAME COLUMN n TO m", "its column m is named n"),
        ("MODIFY e ENUM('a','b','c')", "its column e has 2 labels"),
    ],
)
def test_rows_of_another_shape_are_refused(database, change, reason):
    columns = "y YEAR, d DECIMAL(6,2), id INT UNSIGNED PRIMARY KEY, n INT, t VARCHAR(8), w TIME(4), e ENUM('a','b')"
    database.run(f"CREATE TABLE shapes({columns})")
    with database.server_settings(binlog_row_metadata="FULL"):
        log = logged(database, "INSERT INTO shapes VALUES (2040, 1, 2, 3, 'four', '05:00', 'b')")
    assert_replays(database, "shapes", log)
    database.run(f"ALTER TABLE shapes {change}")
    with pytest.raises(Mismatch) as refusal:
        decoded(log, described(database, "shapes"))
    assert refusal.value.reason.startswith(reason)


def test_an_event_that_is_cut_short_is_refused(mysql):
    mysql.run("CREATE TABLE stubs(id INT PRIMARY KEY, t TEXT)")
    data, starts, ends, *rest = events_of(logged(mysql, "INSERT INTO stubs VALUES (1, 'whole')"), "stubs")
    for copies in (1, 50):
        bounds = starts.repeat(copies), ends.repeat(copies) - 1
        with pytest.raises(TableFault, match="stubs in the log runs past the end"):
            decode_rows(data, *bounds, rest[0].repeat(copies), rest[1], described(mysql, "stubs"))


@pytest.mark.slow
def test_every_character_converts_as_the_server_converts_it(database):
    known = {name: most for name, _, _, most in database.rows("SHOW CHARACTER SET")}
    assert known == {name: charsets.MOST_BYTES[name] for name in known}
    for charset in sorted(known.keys() & (charsets.SINGLE_BYTE | charsets.MULTI_BYTE)):
        characters = conversions(database, charset)
        Random(charset).shuffle(characters)
        _, stored, expected = zip(*characters, strict=True)
        ends = np.cumsum([0, *map(len, stored)])
        given = slices(np.frombuffer(b"".join(stored), np.uint8), ends[:-1], ends[1:])
        found = charsets.to_utf8(charset, given).to_pylist()
        assert [(s.hex(), f, e) for s, f, e in zip(stored, found, expected, strict=True) if f != e] == [], charset
        plain = sorted((s.decode(), e) for s, e in zip(stored, expected, strict=True) if s.isascii())
        assert charsets.to_utf8(charset, constants(*dict(plain))).to_pylist() == list(dict(plain).values())


def test_text_in_every_character_set_reads_as_select_gives_it(database):
    random = Random(11)
    points = [(0x20, 0x7F), (0xA0, 0x500), (0x3040, 0x3100), (0x4E00, 0x9FA0), (0x10000, 0x110000)]
    texts = ["".join(chr(random.randrange(*random.choice(points))) for _ in range(n % 7)) for n in range(60)]
    names = [row[0] for row in database.rows("SHOW CHARACTER SET") if row[0] != "binary"]
    types = {
        f"{kind}(6) CHARSET {name}": [f"CONVERT({text(value)} USING {name})" for value in texts]
        for name in names
        for kind in ("CHAR", "VARCHAR")
    }
    database.run(values.create("scripts", types))
    log = logged(database, LENIENT, f"INSERT INTO scripts VALUES {', '.join(values.rows_of(random, types))}")
    assert_replays(database, "scripts", log)


def test_half_a_surrogate_pair_is_refused_by_column_and_key(database):
    database.run("CREATE TABLE halves(id INT PRIMARY KEY, t VARCHAR(4) CHARSET ucs2)")
    log = logged(database, "INSERT INTO halves VALUES (6, NULL), (7, 'ok'), (8, _ucs2 X'D801')")
    with pytest.raises(TableFault, match=r"halves\.t holds text that is not valid Unicode, in the row with id = 8"):
        decoded(log, described(database, "halves"))


def test_json_reads_as_select_prints_it(mysql):
    random = Random(3)
    documents = [values.document(random, 4) for _ in range(1500)]
    documents += [[1, -70_000, 2**32 - 1, "x" * 70_000, {"k": None}], {"big": "y" * 70_000, "": 2**31, "\0": "\0"}]
    documents += [[float(f"{digits}e{n}") for n in range(-20, 21)] for digits in (1, -1.5, 1.2345678901234567)]
    documents += [-0.0, 2**64 - 1, json.loads("[" * 99 + "]" * 99)]
    typed = ["1.10", "-0.000", "CAST(0.5 AS DECIMAL(65,30))", "123456789012345678901234567890", "CAST(7 AS UNSIGNED)"]
    typed += ["DATE '2044-02-29'", "TIMESTAMP '2044-02-29 01:02:03.04'", "TIME '-838:59:59'", "TIME '01:02:03.5'"]
    typed += ["X''", "X'00ff'", "CAST(REPEAT('z', 57) AS BINARY)", "CAST(REPEAT('z', 200) AS BINARY)", "b'101'"]
    typed += ["CAST(2044 AS YEAR)", "POINT(1, 2)", "CAST(0.1 AS FLOAT)", "(SELECT t FROM stamps)"]
    given = [text(json.dumps(document)) for document in documents] + [f"JSON_ARRAY({', '.join(typed)})"]
    given += [f"JSON_EXTRACT(JSON_ARRAY({value}), '$[0]')" for value in typed]
    mysql.run("CREATE TABLE papers(id INT PRIMARY KEY, j JSON NOT NULL)", "CREATE TABLE stamps(t TIMESTAMP(2))")
    mysql.run("INSERT INTO stamps VALUES ('2033-01-02 03:04:05.06')")
    rows = ", ".join(f"({number}, {value})" for number, value in enumerate(given))
    log = logged(mysql, f"INSERT INTO papers VALUES {rows}", LENIENT, "INSERT INTO papers(id) VALUES (-1)")
    assert_replays(mysql, "papers", log)


def test_json_edits_are_applied_to_the_old_value(mysql):
    random = Random(8)
    mysql.run("CREATE TABLE drafts(id INT PRIMARY KEY, a JSON, n INT, b JSON)")
    first = {"pad": "p" * 400, "list": [1, "two words", [3.5, 4], {}], 'é "k"': {"x": "long enough"}, "s": "some text"}
    start = f"JSON_SET({text(json.dumps(first))}, '$.price', 1.10, '$.raw', CAST(REPEAT('z', 90) AS BINARY))"
    paths = ["$.list[0]", "$.list[last]", "$.list[last-1]", "$.list[2][1]", "$.list[9]", r'$."é \"k\"".x', "$.s"]
    paths += ["$.new", "$.s[0]", "$.list[last-7]", "$.price", "$[0].s", "$.ü"]
    statements = [f"INSERT INTO drafts VALUES ({row}, {start}, 0, {start})" for row in range(30)]
    for step in range(400):
        column, value = random.choice("ab"), random.choice(["7", "'é'", "NULL", "2.50", "JSON_OBJECT('q', 1)"])
        edit = column
        for _ in range(random.randint(1, 2)):
            function = random.choice(["SET", "REPLACE", "REMOVE"])
            edit = (
                f"JSON_{function}({edit}, {text(random.choice(paths))}{'' if function == 'REMOVE' else ', ' + value})"
            )
        statements += [f"UPDATE drafts SET {column} = {edit}, n = {step + 1} WHERE id % 15 = {random.randrange(15)}"]
    editing = "SET binlog_row_value_options = PARTIAL_JSON"
    log = logged(mysql, editing, "BEGIN", *statements, "COMMIT")
    assert sum(kind == JSON_EDITS for kind, *_ in events_in(log)) > 100
    assert_replays(mysql, "drafts", log)
    assert_replays(mysql, "drafts", log, full_images=False)

    edit = "UPDATE drafts SET b = JSON_SET(b, '$.pad', 'less') WHERE id = 4"
    log = logged(mysql, editing, "SET binlog_row_image = MINIMAL", edit)
    with pytest.raises(TableFault, match=r"drafts\.b is logged as an edit.*id = 4.*binlog_row_value_options"):
        decoded(log, described(mysql, "drafts"))


def test_times_in_the_old_formats(mariadb):
    random = Random(2)
    types = values.time_types(random, 30)
    with mariadb.server_settings(mysql56_temporal_format=0):
        mariadb.run(values.create("relics", types))
    assert "mariadb-5.3" in mariadb.columns("relics")["c2"]
    assert_replays(mariadb, "relics", logged(mariadb, *churn(random, "relics", types)))


def test_compressed_events(mariadb):
    random = Random(4)
    types = values.string_types(random, 5)
    mariadb.run(values.create("packed", types))
    with mariadb.server_settings(log_bin_compress=1):
        log = logged(mariadb, *churn(random, "packed", types))
    assert {166, 167, 168} <= {kind for kind, *_ in events_in(log)}
    assert_replays(mariadb, "packed", log)


def test_a_system_versioned_table_is_refused(mariadb):
    mariadb.run("CREATE TABLE annals(id INT PRIMARY KEY) WITH SYSTEM VERSIONING")
    with pytest.raises(TableFault, match="annals is system-versioned"):
        decoded(logged(mariadb, "INSERT INTO annals VALUES (1)"), described(mariadb, "annals"))
