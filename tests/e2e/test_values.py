"""Values and names arrive as they were, through the copy and through the log."""

import pytest

from tests.support.database import Database

VALUES = {
    "time": ["12:34:56.789123", "24:00:00"],
    "timetz": ["12:00+05:30"],
    "date": ["1582-10-10", "0044-03-15 BC", "infinity"],
    "timestamp": ["2031-03-09 02:30:00.045", "-infinity"],
    "timestamptz": ["0100-03-01 BC", "2031-03-09 02:30+05:45"],
    "interval": ["-1 year 2 days -00:00:00.25"],
    "numeric": ["1.1234567890123456789012345", "1e45", "NaN", "1.10"],
    "numeric(8,2)": ["NaN", "-0.5"],
    "float8": ["-Infinity", "NaN", "-0", "0.1", "5e-324"],
    "real": ["3.4028235e38"],
    "money": ["12.34"],
    "bytea": ["\\x00ff", ""],
    "text": ["", "NULL", "\\N", "\\.", "tab\tline\nreturn\r", "'\"{},", "🚀 仓库"],
    "char(3)": ["a"],
    "uuid": ["00000000-0000-0000-0000-0000000000ff"],
    "json": ['{"a":  1, "a": 2}', "null"],
    "jsonb": ['{"a": [1.10]}'],
    "xml": ["<a/>text"],
    "bit(3)": ["101"],
    "int[]": ["{{1,NULL},{3,4}}", "[0:1]={8,9}", "{}"],
    "text[]": ['{NULL,"NULL",""}'],
    "tstzrange": ["[2030-01-01,infinity)", "empty"],
    "point": ["(1.5,2)"],
    "inet": ["10.0.0.1/8"],
    "hue": ["a,b"],
    "hue[]": ['{teal,"a,b"}'],
}


@pytest.mark.parametrize("keyed", [True, False])
def test_every_type_arrives_unchanged_whatever_the_databases_defaults(lab, keyed):
    for database, zone, dates in ((lab.source, "Asia/Kathmandu", "German"), (lab.target, "America/Denver", "SQL, MDY")):
        defaults = [f"TimeZone = '{zone}'", f"DateStyle = '{dates}'", "extra_float_digits = -3"]
        defaults += ["IntervalStyle = sql_standard", "bytea_output = escape"]
        database.run("CREATE TYPE hue AS ENUM ('teal', 'a,b')")
        database.run(*(f"ALTER DATABASE {database.name} SET {default}" for default in defaults))
    columns = ", ".join(f"c{n} {kind}" for n, kind in enumerate(VALUES))
    lab.source.run(
        f"CREATE TABLE probes (id int {'PRIMARY KEY' * keyed}, {columns})",
        f"ALTER TABLE probes REPLICA IDENTITY {'DEFAULT' if keyed else 'FULL'}",
    )

    def insert(first_id):
        with lab.source.session() as cursor:
            for n in range(8):
                row = [values[n] if n < len(values) else None for values in VALUES.values()]
                cursor.execute(f"INSERT INTO probes VALUES (%s{', %s' * len(row)})", [first_id + n, *row])

    insert(0)
    lab.start()
    lab.assert_replicated()
    insert(10)
    lab.assert_replicated()
    lab.source.run("UPDATE probes SET id = id + 100", "UPDATE probes SET c0 = c0 WHERE id < 110")
    lab.assert_replicated()
    lab.source.run("UPDATE probes SET c0 = NULL", "DELETE FROM probes WHERE id >= 110")
    lab.assert_replicated()


def test_type_that_the_target_lacks_travels_as_text(lab):
    lab.source.run("CREATE TYPE hue AS ENUM ('teal', 'a,b'); CREATE TABLE swatch (id int PRIMARY KEY, h hue[])")
    lab.source.run("INSERT INTO swatch VALUES (1, '{teal}')")
    lab.start()
    lab.source.run("""INSERT INTO swatch VALUES (2, '{"a,b"}')""")
    lab.assert_replicated()


def test_names_stay_names(lab):
    table = '''"My. Schema"."x""; DROP TABLE y; --%s {}'"'''
    lab.source.run(
        f"""CREATE SCHEMA "My. Schema"; CREATE TABLE {table} ("select" text PRIMARY KEY, "a""b" text, d int, "$$" int);
        INSERT INTO {table} VALUES ('$$''', '%s', 1, 1)"""
    )
    lab.start()
    lab.source.run(f"""INSERT INTO {table} VALUES ('b', 'c', 2, 2); UPDATE {table} SET "select" = "select" || ';' """)
    lab.assert_replicated()


def test_generated_and_identity_columns_keep_their_values(lab):
    crates = """CREATE TABLE crates (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, kg int,
        g int GENERATED ALWAYS AS (kg * 1000) STORED)"""
    lab.source.run(crates, "INSERT INTO crates (kg) VALUES (2)")
    lab.target.run(crates)
    lab.start()
    lab.source.run("INSERT INTO crates (kg) VALUES (3); UPDATE crates SET kg = 4 WHERE id = 1")
    lab.assert_replicated()


def test_partitioned_table_arrives_as_one(lab):
    lab.source.run(
        """CREATE TABLE meter (id int, yr int, kwh int, PRIMARY KEY (id, yr)) PARTITION BY LIST (yr);
        CREATE TABLE meter_a PARTITION OF meter FOR VALUES IN (2030);
        CREATE TABLE meter_b (kwh int, yr int NOT NULL, id int NOT NULL);
        ALTER TABLE meter ATTACH PARTITION meter_b FOR VALUES IN (2031);
        INSERT INTO meter VALUES (1, 2030, 5), (2, 2031, 6)"""
    )
    lab.start()
    lab.source.run("UPDATE meter SET yr = 2031 WHERE id = 1; UPDATE meter SET kwh = 7 WHERE id = 2")
    lab.assert_replicated()


def test_text_of_a_database_in_another_encoding_is_converted(lab):
    lab.source = Database(lab.source.server, "TEMPLATE template0 ENCODING WIN1252 LOCALE_PROVIDER libc LOCALE 'C'")
    lab.source.run("CREATE TABLE signs (é text PRIMARY KEY); INSERT INTO signs VALUES ('€ café')")
    lab.start()
    lab.source.run("INSERT INTO signs VALUES ('œuf')")
    lab.assert_replicated()
