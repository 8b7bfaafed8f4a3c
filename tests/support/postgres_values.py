"""A table with a column for each of PostgreSQL's built-in types, and one for an array of it."""

RANGES = {
    "int4": "[1,5)",
    "int8": "(,9223372036854775807)",
    "num": "(1.10,2]",
    "date": "[2030-01-01,infinity)",
    "ts": "(-infinity,2030-01-01 00:00:00.5]",
    "tstz": "[2030-01-01 05:45+05:45,infinity)",
}
BUILT_IN = {
    "aclitem": ["pg_monitor=r/pg_monitor"],
    "bit": ["1"],
    "bool": ["t", "f"],
    "box": ["(1.5,2),(0,0.1)"],
    "bpchar": ["a  ", ""],
    "bytea": ["\\x00ff", "", "\\x5c4e"],
    "char": ["a", "\\377", ""],
    "cid": ["4294967295"],
    "cidr": ["10.0.0.0/8", "::/0"],
    "circle": ["<(0.1,2),3>"],
    "date": ["1582-10-10", "9999-12-31"],
    "float4": ["3.4028233e38", "1.0000001", "1e-45"],
    "float8": ["0.1", "5e-324", "1.7976931348623157e308"],
    "inet": ["10.0.0.1/8", "::ffff:1.2.3.4"],
    "int2": ["-32768"],
    "int2vector": ["1 2"],
    "int4": ["-2147483648"],
    "int8": ["-9223372036854775808", "9223372036854775807"],
    "interval": ["-1 year 2 days -00:00:00.25", "178000000 years", "infinity"],
    "json": ['{"a":  1, "a": 2}', "null", '"\\u0000"'],
    "jsonb": ['{"a": [1.10, 1e40]}', "null"],
    "jsonpath": ["$.a[*] ? (@ > 1)"],
    "line": ["{1,-1,0.1}"],
    "lseg": ["[(0,0),(1,0.1)]"],
    "macaddr": ["08:00:2b:01:02:03"],
    "macaddr8": ["08:00:2b:01:02:03:04:05"],
    "money": ["-92233720368547758.08", "12.34"],
    "name": ["A name"],
    "numeric": ["1.1234567890123456789012345", "1" + "0" * 45 + "." + "0" * 29 + "1", "NaN", "-Infinity", "1.10"],
    "oid": ["4294967295"],
    "oidvector": ["1 2"],
    "path": ["[(0,0),(1,1)]", "((0,0),(1,1))"],
    "pg_lsn": ["FFFFFFFF/1"],
    "pg_snapshot": ["10:20:11,15"],
    "point": ["(1.5,NaN)"],
    "polygon": ["((0,0),(1,1),(2,0))"],
    "refcursor": ["a cursor"],
    "regclass": ["pg_class", "information_schema.tables"],
    "regcollation": ['"C"'],
    "regconfig": ["english"],
    "regdictionary": ["simple"],
    "regnamespace": ["information_schema"],
    "regoper": ["||/"],
    "regoperator": ["+(integer,integer)"],
    "regproc": ["now"],
    "regprocedure": ["sum(integer)"],
    "regrole": ["pg_monitor"],
    "regtype": ["integer[]"],
    "text": ["", "NULL", "\\N", "\\.", "tab\tline\nreturn\r", "'\"{},", "🚀 仓库 "],
    "tid": ["(4294967295,1)"],
    "time": ["12:34:56.789123", "24:00:00"],
    "timestamp": ["2031-03-09 02:30:00.045", "0001-01-01"],
    "timestamptz": ["2031-03-09 02:30+05:45", "9999-12-31 23:59:59.999999+00"],
    "timetz": ["12:00+05:30"],
    "tsquery": ["'it''s' & !b:*"],
    "tsvector": ["'a b':1A c"],
    "txid_snapshot": ["10:20:11,15"],
    "uuid": ["00000000-0000-0000-0000-0000000000ff"],
    "varbit": ["", "00101"],
    "varchar": ["a "],
    "xid": ["4294967295"],
    "xid8": ["18446744073709551615"],
    "xml": ["<a/>text"],
    **{f"{name}range": [value, "empty"] for name, value in RANGES.items()},
    **{f"{name}multirange": [f"{{{value}}}", "{}"] for name, value in RANGES.items()},
}
# The server's own statistics and the like. No statement can give one a value.
INTERNAL = {"gtsvector", "pg_brin_bloom_summary", "pg_brin_minmax_multi_summary", "pg_dependencies", "pg_mcv_list"}
INTERNAL |= {"pg_ndistinct", "pg_node_tree"}
USER_TYPES = """CREATE TYPE tone AS ENUM ('mint', 'x,y'); CREATE DOMAIN share AS int CHECK (VALUE <= 100);
    CREATE TYPE spot AS (tone tone, note text)"""
OTHERS = {
    "bit(3)": ["101"],
    "char(3)": ["a"],
    "numeric(8,2)": ["-0.5"],
    "numeric(3,-2)": ["12300"],
    "timestamp(0)": ["2031-03-09 02:30:01"],
    "interval day to second(1)": ["1 day 00:00:00.5"],
    "int[]": ["{{1,NULL},{3,4}}", "[0:1]={8,9}", "{}"],
    "text[]": ['{NULL,"NULL",""}'],
    "tone": ["x,y"],
    "share": ["7"],
    "spot": ['("x,y","a ""b""")', "(,)"],
}
BEYOND_MYSQL = {
    "date": ["0044-03-15 BC", "infinity", "5874897-12-31"],
    "timestamp": ["-infinity", "294276-12-31 23:59:59"],
    "timestamptz": ["0100-03-01 BC", "infinity"],
    "numeric(8,2)": ["NaN"],
    "float4": ["NaN", "-0"],
    "float8": ["-Infinity", "NaN", "-0"],
}


class Probes:
    def __init__(self, database, beyond_mysql):
        listed = database.rows(
            """SELECT typname FROM pg_type t WHERE typnamespace = 'pg_catalog'::regnamespace
            AND typtype NOT IN ('p', 'c') AND NOT EXISTS (SELECT FROM pg_type WHERE typarray = t.oid)"""
        )
        assert {name for (name,) in listed} - INTERNAL - BUILT_IN.keys() == set(), "These types have no sample."
        kinds = [(f'"{name}"', BUILT_IN[name]) for (name,) in listed if name not in INTERNAL]
        self._database, self._kinds = (
            database,
            [*kinds, *OTHERS.items(), *(BEYOND_MYSQL.items() if beyond_mysql else ())],
        )
        database.run(USER_TYPES)

    def create(self, table, keyed=True):
        columns = (f"c{n} {kind}, a{n} {kind.removesuffix('[]')}[]" for n, (kind, _) in enumerate(self._kinds))
        self._database.run(
            f"""CREATE TABLE {table} (id int {"PRIMARY KEY" * keyed}, n int, {", ".join(columns)});
            ALTER TABLE {table} REPLICA IDENTITY {"DEFAULT" if keyed else "FULL"}"""
        )

    def insert(self, table, first_id):
        """Each value once, and then a row of nulls."""
        with self._database.session() as cursor:
            for row in range(max(len(values) for _, values in self._kinds) + 1):
                chosen = [(kind, values[row] if row < len(values) else None) for kind, values in self._kinds]
                cells = [cell for kind, text in chosen for cell in (text, _array_of(kind, text))]
                cursor.execute(f"INSERT INTO {table} VALUES (%s, 1{', %s' * len(cells)})", [first_id + row, *cells])


def _array_of(kind, text):
    if text is None or kind.endswith("[]"):
        return None
    escaped, separator = text.replace("\\", "\\\\").replace('"', '\\"'), ";" if kind == '"box"' else ","
    return f'{{"{escaped}"{separator}NULL}}'
