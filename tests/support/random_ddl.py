"""Random tables, and random statements that alter them. The server refuses many."""

from tests.support.mysql import quoted

NUMBERS = ["0", "1", "-7", "127", "255", "'42'", "70000", "-2147483648", "18446744073709551615", "TRUE", "b'101'"]
FRACTIONS = ["0", "1.5", "-0.25", "'3.10'", "12.345", ".5", "0.1", "1.2345678", "1e3", "99999.99", "-0.0", "007"]
WORDS = [
    "''",
    "'a'",
    "'it''s'",
    "'pad  '",
    r"'back\\slash\n'",
    "'çé'",
    "'漢字'",
    "'🙂'",
    "12",
    "1.50",
    "N'n' 'm'",
    '"q"',
]
BYTES = ["''", "'ab'", "0x00ff", "x'41'", "0xf", "'z '", "'é'"]
MOMENTS = ["'2031-03-09'", "'2031-03-09 02:30:00'", "'2031-03-09 02:30:00.045'", "'0000-00-00 00:00:00'", "20310309"]
TIMES = ["'00:00:00'", "'-101:02:03.50'", "'12:30:00'", "'12:30'", "1230", "'-00:00:01'"]
LABELS = ["'1'", "'2'", "'red'", "'Red'", "'it''s'", "'é'", "'e'", "'x '", r"'a\\b'", "''"]
# Types among which a column moves, and literals for their values and defaults.
FAMILIES = [
    ("tinyint;bool;smallint unsigned;mediumint;int;int(5) zerofill;integer unsigned;bigint;int8 unsigned", NUMBERS),
    ("decimal;dec(7,2);numeric(9,3);decimal(12,2) unsigned;decimal(65,30);int;fixed(20)", FRACTIONS),
    ("float;double;real;float(30);float(7,2);double precision(9,3);decimal(9,3)", FRACTIONS),
    ("char;char(8);varchar(4);varchar(12);character varying(900);nchar(9);tinytext;text;text(70);long", WORDS),
    ("varchar(12);varchar(40);char(12);mediumtext;text", WORDS),
    ("binary(2);binary(4);varbinary(3);varbinary(9);tinyblob;blob(300);long varbinary;varchar(9)", BYTES),
    ("date;datetime;datetime(3);datetime(6);timestamp;timestamp(3)", [*MOMENTS, "CURRENT_TIMESTAMP", "now(3)"]),
    ("time;time(2);time(6)", TIMES),
    ("bit;bit(7);bit(64);year", ["0", "1", "b'11'", "0x1f", "2031", "'0'", "31"]),
    ("json;longtext;point;uuid;inet6", ["'[1]'", "'::1'", "(JSON_ARRAY())"]),
    ("enum;enum;enum;varchar(9)", LABELS),
    ("set", [*LABELS, "'red,1'", "'1,2'"]),
]
CHARSETS = ["CHARSET latin1", "CHARACTER SET utf8mb4", "CHARSET utf8", "COLLATE utf8mb4_bin", "CHARSET ascii"]
NAMES = ["a", "b", "c", "D", "d", "comment", "first", "two words", "ba`ck", "naïve", "1st", "key", "vector", "f", "g"]


class Writer:
    def __init__(self, chance):
        self.chance, self.pick = chance, chance.choice

    def sometimes(self, text, share=0.25):
        return text if self.chance.random() < share else ""

    def name(self, name=None):
        name = name or self.pick(NAMES)
        return name if name.isalnum() and name != "key" and self.sometimes("bare", 0.5) else quoted(name)

    def family_of(self, column):
        base = column.native_type.split("(")[0].split()[0]
        return self.pick([f for f in FAMILIES if base in f[0].replace("(", ";").split(";")] or FAMILIES)

    def definition(self, family=None, labels=()):
        types, literals = family or self.pick(FAMILIES)
        kind = self.pick(types.split(";"))
        if kind in ("enum", "set"):
            listed = ["'" + label.replace("\\", "\\\\").replace("'", "''") + "'" for label in labels]
            listed = listed[1:] if self.sometimes("loses one", 0.15) else listed
            for label in self.chance.sample(LABELS, 1 if listed else 3):
                listed.insert(self.chance.randint(0, len(listed)), label)
            kind += f"({', '.join(listed)})"
        is_text = any(word in kind for word in ("char", "text", "enum", "set"))
        charset = self.sometimes(self.pick([*CHARSETS, "BINARY", "CHARSET binary"]), 0.3 * is_text)
        attributes = [
            self.sometimes(self.pick(["NOT NULL", "NOT NULL", "NULL"]), 0.45),
            self.sometimes(f"DEFAULT {self.pick([*literals, 'NULL'])}", 0.5),
            self.sometimes("COMMENT 'first, after'", 0.1),
            self.sometimes(self.pick(["UNIQUE", "INVISIBLE", "AUTO_INCREMENT UNIQUE", "ON UPDATE now()"]), 0.12),
        ]
        self.chance.shuffle(attributes)
        return " ".join(filter(None, [kind, charset, *attributes]))

    def creation(self):
        columns = [f"{quoted(name)} {self.definition()}" for name in self.chance.sample(NAMES, 3)]
        options = self.sometimes(self.pick(CHARSETS), 0.4), self.sometimes("ENGINE MyISAM", 0.1)
        return f"CREATE TABLE t (id INT PRIMARY KEY, {', '.join(columns)}) {' '.join(options)}"

    def filling(self, table):
        """Statements for a lax session."""
        for key in range(6):
            yield f"INSERT IGNORE INTO t (id) VALUES ({key})"
            for column in table.columns[1:]:
                literals = self.family_of(column)[1]
                value = self.chance.randint(1, 3) if column.labels else self.pick([*literals, "NULL"])
                yield f"UPDATE IGNORE t SET {quoted(column.name)} = {value} WHERE id = {key}"

    def alteration(self, table):
        clauses = [self.clause(table) for _ in range(self.pick([1, 1, 1, 2, 2, 3]))]
        return "ALTER TABLE t " + self.pick([", ", " /* , DROP id */ ,\n"]).join(clauses)

    def clause(self, table):
        column = self.pick([c for c in table.columns if c.name != "id"] or table.columns[:1])
        old, word = self.name(column.name), self.sometimes("COLUMN", 0.5)
        maybe = self.sometimes("IF EXISTS", 0.2 * ("mariadb" in table.details))
        place = self.sometimes(self.pick(["FIRST", f"AFTER {self.name(self.pick(table.columns).name)}"]), 0.35)
        family = self.family_of(column)
        again = self.definition(self.sometimes(family, 0.9), column.labels)
        index = self.name(self.pick([*(c.name for c in table.constraints), "i"]))
        parts = f"({old}{self.sometimes('(2)')}{self.sometimes(' DESC')}{self.sometimes(', id', 0.5)})"
        clauses = [
            *[f"ADD {word} {maybe and 'IF NOT EXISTS'} {self.name()} {self.definition()} {place}"] * 6,
            *[f"MODIFY {word} {maybe} {old} {again} {place}"] * 7,
            *[f"CHANGE {word} {maybe} {old} {self.name()} {again} {place}"] * 2,
            f"ADD ({self.name()} {self.definition()}, {self.name()} {self.definition()})",
            f"DROP {word} {maybe} {self.name() if maybe else old}",
            f"RENAME COLUMN {old} TO {self.name()}",
            f"ALTER {word} {old} SET DEFAULT {self.pick(family[1])}",
            f"ALTER {old} DROP DEFAULT",
            f"ADD {self.pick(['INDEX', 'KEY i', 'UNIQUE', 'CONSTRAINT u UNIQUE KEY', 'FULLTEXT'])} {parts}",
            f"ADD UNIQUE INDEX {maybe and 'IF NOT EXISTS'} {self.sometimes(index)} {parts}",
            self.pick([f"DROP INDEX {maybe} {index}", f"RENAME KEY {index} TO j", f"DROP CONSTRAINT {index}"]),
            f"{self.pick(['CONVERT TO', 'DEFAULT', ''])} {self.pick(CHARSETS)}",
            self.pick(["FORCE", "ALGORITHM = COPY", "COMMENT 'x'", "ENGINE=InnoDB", "ROW_FORMAT=DYNAMIC"]),
        ]
        return self.pick(clauses)
