"""Names, generated values and encodings arrive as they were, through the copy and through the log."""

from tests.support.database import Database


def test_names_stay_names(lab):
    table = '''"My. Schema"."x""; DROP TABLE y; --%s {}'"'''
    lab.source.run(
        f"""CREATE SCHEMA "My. Schema"; CREATE TABLE {table} ("select" text PRIMARY KEY, "a""b" text, d int, "$$" int);
        INSERT INTO {table} VALUES ('$$''', '%s', 1, 1)"""
    )
    lab.start()
    lab.source.run(f"""INSERT INTO {table} VALUES ('b', 'c', 2, 2); UPDATE {table} SET "select" = "select" || ';' """)
    lab.assert_replicated()


def test_generated_identity_and_referring_columns_keep_their_values_in_created_and_existing_tables(lab):
    crates = """CREATE TABLE {} (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, kg int,
        g int GENERATED ALWAYS AS (kg * 1000) STORED)"""
    yard = """CREATE TABLE racks (id int PRIMARY KEY, above int REFERENCES racks, top int, stamps int DEFAULT 0);
        CREATE TABLE boxes (id int PRIMARY KEY, rack int REFERENCES racks ON DELETE CASCADE);
        ALTER TABLE racks ADD FOREIGN KEY (top) REFERENCES boxes DEFERRABLE INITIALLY DEFERRED;
        CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN NEW.stamps = NEW.stamps + 1; RETURN NEW; END';
        CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON racks FOR EACH ROW EXECUTE FUNCTION stamp()"""

    def stack(first):
        numbers = f"generate_series({first}, {first + 199}) n"
        return f"""INSERT INTO racks SELECT n, least(n + 1, {first + 199}), n FROM {numbers};
            INSERT INTO boxes SELECT n, n FROM {numbers};
            INSERT INTO crates (kg) VALUES (2); INSERT INTO made (kg) VALUES (3)"""

    lab.source.run(crates.format("crates"), crates.format("made"), yard, stack(1))
    lab.target.run(crates.format("crates"), yard)
    lab.start()
    lab.source.run(stack(201), "UPDATE crates SET kg = 4; UPDATE made SET kg = 5", "DELETE FROM racks WHERE id < 50")
    lab.assert_replicated()
    lab.source.run("TRUNCATE racks CASCADE", stack(1))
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
