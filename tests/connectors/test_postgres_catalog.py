"""A description holds what it takes to create the same table elsewhere."""

from seaway.connectors.postgres.details import NATIVE_INDEX, ColumnDetails, Counter, IndexDetails
from seaway.connectors.postgres.wal.widening import is_lossless
from tests.connectors.postgres_jobs import source_on
from tests.support.database import Database


def test_types_defaults_and_indexes_are_described(postgres_server, settings):
    database = Database(postgres_server)
    database.run(
        """CREATE EXTENSION citext; CREATE EXTENSION pg_trgm; CREATE TYPE knot AS ENUM ('reef', 'bow line');
        CREATE DOMAIN rig AS knot[] NOT NULL CONSTRAINT few CHECK (cardinality(VALUE) < 3);
        CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TYPE sail AS (rig rig, "Maker" text COLLATE loose, port citext);
        CREATE TYPE draft AS RANGE (subtype = float8, subtype_diff = float8mi);
        CREATE FUNCTION crew() RETURNS int RETURN 4;
        CREATE TABLE boats(id int GENERATED ALWAYS AS IDENTITY (INCREMENT 5) PRIMARY KEY, hull bigserial,
            knot knot DEFAULT 'reef', sails sail[], drafts draft_multirange, name text COLLATE "C" DEFAULT 'o''',
            crew int DEFAULT crew(), CONSTRAINT late UNIQUE (hull) DEFERRABLE);
        CREATE INDEX "a USING b" ON boats(knot DESC, crew); CREATE UNIQUE INDEX wide ON boats(crew) INCLUDE (knot);
        CREATE UNIQUE INDEX low ON boats(lower(name)) WHERE id > 3;
        CREATE INDEX near ON boats USING gin(name gin_trgm_ops)"""
    )
    [boats] = source_on(database, settings).tables()
    details = {column.name: ColumnDetails.of(column.details) for column in boats.columns}
    assert [(t.kind, t.name, t.definition) for name in ("sails", "drafts") for t in details[name].types] == [
        ("enum", "knot", ""),
        ("domain", "rig", "AS public.knot[] NOT NULL"),
        ("collation", "loose", "(PROVIDER = icu, LOCALE = 'und-u-ks-level2', DETERMINISTIC = false)"),
        ("extension", "citext", ""),
        ("composite", "sail", 'AS (rig public.rig, "Maker" text COLLATE public.loose, port public.citext)'),
        (
            "range",
            "draft",
            "AS RANGE (SUBTYPE = double precision, MULTIRANGE_TYPE_NAME = public.draft_multirange,"
            " SUBTYPE_DIFF = float8mi)",
        ),
    ]
    assert details["sails"].types[1].checks == {"few": "CHECK ((cardinality(VALUE) < 3))"}
    assert (boats.column("knot").labels, boats.column("name").collation) == (("reef", "bow line"), '"C"')
    assert {name: d.default for name, d in details.items() if d.default} == {
        "knot": "'reef'::public.knot",
        "name": "'o'''::text",
    }
    assert {name: d.counter for name, d in details.items() if d.counter} == {
        "id": Counter(kind="always", options="START 1 INCREMENT 5 MINVALUE 1"),
        "hull": Counter(kind="serial"),
    }
    assert [(c.type, c.columns, c.descending, IndexDetails.of(c.details)) for c in boats.constraints] == [
        (NATIVE_INDEX, ("hull",), (), IndexDetails(unique=True, constraint="UNIQUE (hull) DEFERRABLE")),
        ("INDEX_KEY", ("knot", "crew"), ("knot",), IndexDetails()),
        ("UNIQUE_KEY", ("crew",), (), IndexDetails(unique=True, definition="USING btree (crew) INCLUDE (knot)")),
        (
            NATIVE_INDEX,
            ("id", "name"),
            (),
            IndexDetails(unique=True, definition="USING btree (lower(name)) WHERE (id > 3)"),
        ),
        (
            NATIVE_INDEX,
            ("name",),
            (),
            IndexDetails(definition="USING gin (name public.gin_trgm_ops)", extensions=("pg_trgm",)),
        ),
    ]


def test_a_conversion_that_counts_as_lossless_keeps_the_text_of_extreme_values(postgres_server):
    samples = {
        "smallint": "-32768", "integer": "-2147483648", "bigint": "-9223372036854775808", "oid": "4294967295",
        "numeric(5,0)": "99999", "numeric(10,0)": "9999999999", "numeric(7,2)": "99999.99",
        "numeric(9,2)": "1234567.10", "numeric(8,3)": "99999.999", "numeric(2,-3)": "99000", "numeric": "1e30",
        "real": "0.1", "boolean": "t", "varchar(3)": "ab ", "varchar(5)": "abcd ", "char(4)": "a",
        "varchar": "abcdefgh ", "text": "abcdefgh ", "timestamp(2)": "2031-01-01 00:00:00.99",
        "timestamp": "2031-01-01 00:00:00.999999", "timestamptz": "2031-01-01", "varbit(2)": "11",
        "varbit(4)": "1111", "uuid": "00000000-0000-0000-0000-00000000000a",
    }  # fmt: skip
    with Database(postgres_server).session() as cursor:
        cursor.execute("SELECT t, to_regtype(t)::oid || ':' || to_regtypemod(t) FROM unnest(%s) t", [list(samples)])
        types = dict(cursor.fetchall())
        pairs = [(a, b) for a in types for b in types if a != b and is_lossless(types[a], types[b], rewritten=True)]
        for old, new in pairs:
            cursor.execute(f"SELECT concat(%(v)s::{old}), concat(%(v)s::{old}::{new})", {"v": samples[old]})
            before, after = cursor.fetchone()
            assert before == after, (old, new)
    assert {("integer", "bigint"), ("numeric(7,2)", "numeric(9,2)"), ("varchar(3)", "text")} < set(pairs)
