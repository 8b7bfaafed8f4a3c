"""Every built-in type of MySQL and MariaDB, each with its edge values and seeded random ones, as SQL."""

import json
import math
import struct

FAMILIES = ["number", "time", "string", "other"]
LENIENT = "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'"
_INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INT": 32, "BIGINT": 64}
_DECIMALS = [(1, 0), (1, 1), (4, 2), (9, 0), (9, 9), (10, 1), (12, 2), (18, 9), (20, 7), (38, 30), (65, 0), (65, 30)]
_LETTERS = "ab Z09'\"\\/,\t\n\r\b\f\x01\x1f\x7fé€ß仓\u2028🚲"
_SHAPES = {
    "POINT": "POINT(1.5 -2)",
    "LINESTRING": "LINESTRING(0 0,1 1e-9)",
    "POLYGON": "POLYGON((0 0,4 0,4 4,0 0))",
    "MULTIPOINT": "MULTIPOINT(0 0,2 3)",
    "MULTILINESTRING": "MULTILINESTRING((0 0,1 1),(2 2,3 3))",
    "MULTIPOLYGON": "MULTIPOLYGON(((0 0,4 0,4 4,0 0)))",
    "GEOMETRYCOLLECTION": "GEOMETRYCOLLECTION(POINT(7 8))",
}


def text(value):
    return f"_utf8mb4 X'{value.encode().hex()}'"


def words(random, most):
    return "".join(random.choices(_LETTERS, k=random.randint(0, most)))


def number_types(random, count):
    types = {"TINYINT(1)": [0, 1, 9, -3], "INT(7) ZEROFILL": [0, 42], "DECIMAL(8,2) ZEROFILL": [0, "3.10"]}
    for name, bits in _INTEGER_BITS.items():
        for suffix, least in (("", -(2 ** (bits - 1))), (" UNSIGNED", 0)):
            most = least + 2**bits - 1
            types[name + suffix] = [least, most, 0, *(random.randint(least, most) for _ in range(count))]
    for bits in (1, 7, 8, 9, 12, 33, 63, 64):
        types[f"BIT({bits})"] = [0, 2**bits - 1, *(random.getrandbits(bits) for _ in range(count))]
    for precision, scale in _DECIMALS:
        sizes = [0, 1, 10**precision - 1, *(random.randrange(10 ** random.randint(1, precision)) for _ in range(count))]
        types[f"DECIMAL({precision},{scale})"] = [_decimal(sign, size, scale) for size in sizes for sign in "+-"]
    types["FLOAT"] = ["0", "0.1", "16777216", "1e-37", "-3.4028e38", *(_float(random, "f") for _ in range(count))]
    types["DOUBLE"] = ["0", "0.1", "5e-324", "1.7976931348623157e308", *(_float(random, "d") for _ in range(count))]
    types["FLOAT(7,2)"] = types["DOUBLE(9,3)"] = ["1234.56", "-0.07"]
    return types


def time_types(random, count):
    def clock():
        return f"{random.randrange(60):02}:{random.randrange(60):02}.{random.randrange(10**6):06}"

    def day(first, last):
        return f"{random.randint(first, last):04}-{random.randint(1, 12):02}-{random.randint(1, 28):02}"

    odd = ["0000-00-00", "2044-00-09", "2044-07-00", "0000-01-01", "2044-02-31"]
    types = {"DATE": [*odd, "0001-01-01", "9999-12-31", "2044-02-29", *(day(1, 9999) for _ in range(count))]}
    for digits in range(7):
        nines, least = "." + "9" * digits if digits else "", f".{1:0{digits}}" if digits else ""
        moments = [f"{day(1971, 2037)} {random.randrange(24):02}:{clock()}" for _ in range(count)]
        moments += ["2033-03-13 02:15:00.5", "2032-11-07 01:30:00", "2032-02-29 00:00:00"]  # Where clocks change.
        types[f"DATETIME({digits})"] = [*odd, "0001-01-01", f"9999-12-31 23:59:59{nines}", *moments]
        types[f"TIMESTAMP({digits})"] = [*odd[:1], "1970-01-01 00:00:01", f"2038-01-19 03:14:07{nines}", *moments]
        spans = ["00:00:00", "838:59:59", f"00:00:00{least}", f"00:00:01{nines}", "24:00:00", "99:59:59", "100:00:00"]
        spans += [f"{random.randrange(838)}:{clock()}" for _ in range(count)]
        types[f"TIME({digits})"] = [sign + span for span in spans for sign in ("", "-")]
    return {"YEAR": [0, 1901, 2000, 2155]} | {
        name: [f"'{value}'" for value in values] for name, values in types.items()
    }


def string_types(random, count):
    def texts(most):
        return ["''", "' a  '", text("🚲" * most), *(text(words(random, most)) for _ in range(count))]

    def octets(most):
        edges = [b"", b"\0", b"\xc1 \0", b"a ", b"\xff" * most]
        return [f"X'{v.hex()}'" for v in edges + [random.randbytes(random.randint(0, most)) for _ in range(count)]]

    types = {f"{name}({size})": texts(size) for name in ("CHAR", "VARCHAR") for size in (4, 63, 64, 255)}
    types |= {f"{name}({size})": octets(size) for name in ("BINARY", "VARBINARY") for size in (4, 255)}
    types |= {"VARBINARY(256)": octets(256), "CHAR(0)": ["''"]}
    for size, most in (("TINY", 63), ("", 300), ("MEDIUM", 300), ("LONG", 300)):
        types |= {f"{size}TEXT": texts(most), f"{size}BLOB": octets(most)}
    for charset, sample in {"latin1": "€\x81ÿ", "gbk": "港口x", "sjis": "ｱ表\\", "ucs2": "é仓", "utf16": "a🚲"}.items():
        for name in ("CHAR(8)", "VARCHAR(8)", "TEXT"):
            types[f"{name} CHARSET {charset}"] = ["''", "'plain'", text(sample), text(sample + " ")]
    return types


def other_types(random, count, flavour):
    many = ",".join(f"'v{number}'" for number in range(300))
    types = {
        "ENUM('3','1','o''clock','a,b','','é')": [1, 2, 3, 4, 5, 6],
        f"ENUM({many})": [1, 255, 256, 300],
        "SET('up','down','é')": range(8),
        f"SET({many.partition(',' + repr('v64'))[0]})": [0, 2**63, 2**64 - 1, random.getrandbits(64)],
        "JSON": [text(json.dumps(document(random, 3))) for _ in range(count)] + ["'null'", "'{}'", "'[]'", "'\"\"'"],
        "GEOMETRY": ["ST_GeomFromText('POINT(3 4)', 4326)", "ST_GeomFromText('LINESTRING(0 0,5 5)')"],
        **{name: [f"ST_GeomFromText('{shape}')"] for name, shape in _SHAPES.items()},
    }
    if flavour == "mariadb":

        def groups():
            return ":".join(f"{random.choice([0, 0, 0xFFFF, random.getrandbits(16)]):x}" for _ in range(8))

        ids = ["0" * 32, "f" * 32, "12345678123411ee8123456789ab0000", "1234567812347abc9123456789abcdef"]
        types["UUID"] = [f"'{value}'" for value in ids + [random.randbytes(16).hex() for _ in range(count)]]
        types["INET4"] = ["'0.0.0.0'", "'10.0.0.0'", "'255.255.255.255'", "'192.0.2.17'"]
        addresses = ["::", "::1", "1::", "::192.0.2.1", "::ffff:192.0.2.1", "::ffff:0:0", "1:0:2:3:4:5:6:7"]
        types["INET6"] = [f"'{value}'" for value in addresses + [groups() for _ in range(count)]]
        squeezed = ["''", "'short'", "REPEAT('é long', 40)"]
        types |= {f"{name} COMPRESSED": squeezed for name in ("TEXT", "BLOB", "VARCHAR(300)", "VARBINARY(255)")}
    return types


def types_of(family, random, flavour, count=30):
    if family == "other":
        return other_types(random, count, flavour)
    return {"number": number_types, "time": time_types, "string": string_types}[family](random, count)


def document(random, depth):
    kind = random.randrange(8 if depth else 5)
    if kind >= 5:
        items = [document(random, depth - 1) for _ in range(random.randrange(5))]
        return items if kind == 5 else {words(random, 4): item for item in items}
    if kind == 0:
        return random.choice([None, True, False])
    if kind == 1:
        return random.choice([-1, 1]) * (2 ** random.choice([0, 15, 16, 31, 32, 63]) - random.randrange(2))
    if kind == 2:
        return float(f"{random.uniform(-10, 10):.{random.randrange(17)}f}e{random.randint(-20, 20)}")
    return float(_float(random, "d")) if kind == 3 else words(random, random.choice([5, 150]))


def create(name, types):
    columns = ", ".join(f"c{number} {kind} NULL" for number, kind in enumerate(types))
    return f"CREATE TABLE {name}(id INT PRIMARY KEY, {columns})"


def rows_of(random, types, first_id=0):
    """Rows for VALUES, which hold each value at least once, among nulls."""
    count = max(map(len, types.values())) + 3
    columns = [[*values, *random.choices([*values, "NULL"], k=count - len(values))] for values in types.values()]
    for column in columns:
        column[-1] = "NULL"
        random.shuffle(column)
    rows = zip(range(first_id, first_id + count), *columns, strict=True)
    return [f"({', '.join(map(str, row))})" for row in rows]


def selected(database, name):
    """The rows in the order of their ids, as dicts of text. Floats are fetched as numbers: MySQL cuts their text."""
    columns = database.columns(name)
    rows = [dict(zip(columns, row, strict=True)) for row in database.contents(name)[name]]
    rows.sort(key=lambda row: int(row["id"]))
    for column in (column for column, kind in columns.items() if kind.startswith(("float", "double"))):
        numbers = database.rows(f"SELECT CAST({column} AS DOUBLE) FROM {name} ORDER BY id")
        for row, (number,) in zip(rows, numbers, strict=True):
            row[column] = None if number is None else repr(number)
    return rows


def _decimal(sign, size, scale):
    digits = f"{size:0{scale + 1}}"
    return f"{sign}{digits[:-scale]}.{digits[-scale:]}" if scale else sign + digits


def _float(random, code):
    while not math.isfinite(value := struct.unpack(code, random.randbytes(struct.calcsize(code)))[0]):
        pass
    return f"{value:.17e}"
