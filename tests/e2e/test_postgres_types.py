"""Every type of PostgreSQL arrives exactly, and the same through the copy and through the log."""

import datetime as dt
import struct

import pytest

from tests.support.postgres_values import Probes

TYPES = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"""
CHANGES = (
    "UPDATE {} SET id = id + 100",
    "UPDATE {} SET n = 2 WHERE id <> 101",
    "DELETE FROM {} WHERE id IN (102, 110)",
)


def test_every_type_is_kept_whatever_the_databases_defaults(lab):
    probes, tables = Probes(lab.source, beyond_mysql=True), ("keyed", "keyless")
    for database, zone, dates in ((lab.source, "Asia/Kathmandu", "German"), (lab.target, "America/Denver", "SQL, MDY")):
        defaults = [f"TimeZone = '{zone}'", f"DateStyle = '{dates}'", "extra_float_digits = -3"]
        defaults += ["IntervalStyle = sql_standard", "bytea_output = escape"]
        database.run(*(f"ALTER DATABASE {database.name} SET {default}" for default in defaults))
    for table in tables:
        probes.create(table, keyed=table == "keyed")
        probes.insert(table, 0)
    lab.start()
    lab.assert_replicated()
    for table in tables:
        probes.insert(table, 10)
    lab.assert_replicated()
    lab.source.run(*(change.format(table) for table in tables for change in CHANGES))
    lab.assert_replicated()
    assert lab.target.rows(TYPES, "keyed") == lab.source.rows(TYPES, "keyed")


def test_every_type_passes_a_transform_of_another_column_and_an_enum_gains_a_label(lab):
    probes = Probes(lab.source, beyond_mysql=True)
    probes.create("probes")
    probes.insert("probes", 0)
    job = lab.job()
    job["source"][0]["plugin_output"], job["sink"][0]["plugin_input"] = "given", "doubled"
    query = "select *, n * 2 as twice from given"
    job["transform"] = [{"plugin_name": "Sql", "plugin_input": "given", "plugin_output": "doubled", "query": query}]
    job["env"]["schema-changes.policy"] = "evolve"
    lab.client.submit(job, lab.name)
    lab.settle()
    probes.insert("probes", 10)
    tone = next(name for name, kind in lab.source.rows(TYPES, "probes") if kind == "tone[]")
    lab.source.run("ALTER TYPE tone ADD VALUE 'rust'", f"UPDATE probes SET {tone} = '{{rust}}' WHERE id = 1")
    lab.source.run(*(change.format("probes") for change in CHANGES))
    lab.settle()
    expected = "(SELECT *, n * 2 FROM probes)"
    assert lab.target.contents("probes")["probes"] == lab.source.contents(expected)[expected]


def meaning(kind, text):
    """Where the two servers spell one value differently."""
    if text is None or kind.endswith("[]"):
        return text
    if kind.startswith("timestamp"):
        return dt.datetime.fromisoformat(text.removesuffix("+00"))
    spellings = {
        "boolean": lambda: text in ("t", "1"),
        "real": lambda: struct.pack("f", float(text)),
        "double precision": lambda: float(text),
        "time without time zone": lambda: text.removesuffix(".000000"),
    }
    return spellings.get(kind, lambda: text)()


def meanings(columns, rows):
    return {
        row[0]: {name: meaning(kind, text) for (name, kind), text in zip(columns, row, strict=True)} for row in rows
    }


def source_rows(database, columns):
    texts = ", ".join(f"CASE WHEN num_nonnulls({name}) = 1 THEN concat({name}) END" for name, _ in columns)
    return database.rows(f"SET TimeZone = UTC; SET lc_monetary = 'C'; SELECT {texts} FROM probes")


@pytest.mark.parametrize("flavour", ["mysql", "mariadb"])
def test_every_type_arrives_in_mysql(lab_for, flavour):
    lab = lab_for("postgresql", flavour)
    probes = Probes(lab.source, beyond_mysql=False)
    probes.create("probes")
    probes.insert("probes", 0)
    columns = lab.source.rows(TYPES, "probes")
    lab.start()
    probes.insert("probes", 10)
    for changes in ((), CHANGES):
        lab.source.run(*(change.format("probes") for change in changes))
        lab.settle()
        arrived = meanings(columns, lab.target.contents("probes")["probes"])
        assert arrived == meanings(columns, source_rows(lab.source, columns))
