"""Columns of many types with two values each, on which Seaway's messages are compared with Debezium's."""

POSTGRES_TYPES = "CREATE TYPE mood AS ENUM ('calm', 'wild'); CREATE DOMAIN score AS integer CHECK (VALUE >= 0)"
POSTGRES = {
    "boolean": ("true", "false"),
    "smallint": ("-32768", "7"),
    "integer NOT NULL DEFAULT 5": ("2147483647", "0"),
    "bigint": ("-9223372036854775808", "1"),
    "serial": ("1", "2"),
    "oid": ("4000000000", "1"),
    "real": ("1.5e-7", "'NaN'"),
    "double precision": ("0.1", "'-Infinity'"),
    "numeric(12,2)": ("-1234.5", "1.28"),
    "numeric(38,0)": ("99999999999999999999999999999999999999", "0"),
    "numeric(50,5)": ("-123456789012345678901234567890123456789012345.12345", "0"),
    "numeric": ("12.3400", "-128"),
    "money": ("1234.56", "-0.01"),
    "text DEFAULT 'none'": (r"E'é \"q\" \\ \n 漢'", "''"),
    "varchar(9)": ("'abc'", "' '"),
    "char(4)": ("'ab'", "'abcd'"),
    "bytea": (r"'\x00ff10'", "''"),
    "date": ("'2031-02-03'", "'0001-01-01'"),
    "time": ("'10:15:30.123456'", "'00:00'"),
    "time(3)": ("'23:59:59.999'", "'00:00:01'"),
    "timetz": ("'10:15:30.5+02'", "'00:30+01'"),
    "timestamp": ("'2031-02-03 04:05:06.789012'", "'infinity'"),
    "timestamp(3)": ("'1969-12-31 23:59:59.999'", "'-infinity'"),
    "timestamptz": ("'2031-02-03 04:05:06.7+02'", "'infinity'"),
    "timestamptz(0)": ("'2031-02-03 04:05:00Z'", "'1900-01-01 00:00Z'"),
    "interval": ("'1 year 2 months 3 days 04:05:06.5'", "'-1 day -00:00:01'"),
    "uuid": ("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "'00000000-0000-0000-0000-000000000000'"),
    "json": ("'{\"a\":  1}'", "'[]'"),
    "jsonb": ("'{\"a\":  [1, null]}'", "'3'"),
    "xml": ("'<a>b</a>'", "'c'"),
    "inet": ("'192.0.2.1/24'", "'2001:db8::1'"),
    "macaddr": ("'08:00:2b:01:02:03'", "'00:00:00:00:00:00'"),
    "int4range": ("'[1,5)'", "'empty'"),
    "bit(1)": ("B'1'", "B'0'"),
    "bit(11)": ("B'10000000011'", "B'00000000000'"),
    "varbit": ("B'101'", "B'1111111110'"),
    "point": ("'(1.5,-2)'", "'(0,0)'"),
    "mood": ("'calm'", "'wild'"),
    "score": ("3", "0"),
    "integer[]": ("'{1,NULL,3}'", "'{}'"),
    "text[]": ("ARRAY['a b', NULL, '\"']", "'{}'"),
    "numeric(5,1)[]": ("'{1.5,-2}'", "'{}'"),
    "date[]": ("'{2031-02-03}'", "'{}'"),
    "timestamptz[]": ("ARRAY['2031-02-03 04:05:06Z'::timestamptz]", "'{}'"),
    "uuid[]": ("'{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}'", "'{}'"),
}
MYSQL = {
    "tinyint(1)": ("1", "0"),
    "tinyint": ("-128", "7"),
    "tinyint unsigned": ("255", "0"),
    "smallint": ("-32768", "1"),
    "smallint unsigned": ("65535", "1"),
    "mediumint": ("-8388608", "1"),
    "int NOT NULL DEFAULT 5": ("2147483647", "0"),
    "int unsigned": ("4294967295", "1"),
    "bigint": ("-9223372036854775808", "1"),
    "bigint unsigned": ("9223372036854775807", "1"),
    "float": ("1.5", "-0.25"),
    "double": ("0.1", "1e300"),
    "decimal(12,2)": ("-1234.5", "1.28"),
    "decimal(50,5)": ("-123456789012345678901234567890123456789012345.12345", "0"),
    "bit(1)": ("b'1'", "b'0'"),
    "bit(11)": ("b'10000000011'", "b'0'"),
    "varchar(9) DEFAULT 'none'": ("'é \"漢\"'", "''"),
    "text": ("'abc'", "' '"),
    "varbinary(4)": ("x'00ff10'", "''"),
    "blob": ("x'01'", "''"),
    "date": ("'2031-02-03'", "'1000-01-01'"),
    "time(6)": ("'10:15:30.123456'", "'-100:00:01'"),
    "datetime": ("'2031-02-03 04:05:06'", "'1969-12-31 23:59:59'"),
    "datetime(6)": ("'2031-02-03 04:05:06.789012'", "'1000-01-01'"),
    "timestamp(3) NULL": ("'2031-02-03 04:05:06.7'", "'1971-01-01'"),
    "year": ("2031", "1901"),
    "enum('calm','wild')": ("'calm'", "'wild'"),
    "set('a','b')": ("'a,b'", "''"),
    "json": ("'{\"a\":  [1, null]}'", "'3'"),
    "point": ("ST_GeomFromText('POINT(1.5 -2)')", "ST_GeomFromText('POINT(0 0)')"),
    "geometry": ("ST_GeomFromText('LINESTRING(0 0,1 1)', 3857)", "ST_GeomFromText('POINT(1 2)')"),
}


def create(types):
    return f"CREATE TABLE kinds (id int PRIMARY KEY, {', '.join(f'c{n} {kind}' for n, kind in enumerate(types))})"


def inserts(types, first_id):
    """Both values, and a row of nulls where those are allowed."""
    rows = [[pair[place] for pair in types.values()] for place in (0, 1)]
    rows.append(["1" if "NOT NULL" in kind or kind == "serial" else "NULL" for kind in types])
    return [f"INSERT INTO kinds VALUES ({first_id + n}, {', '.join(row)})" for n, row in enumerate(rows)]
