"""Large batches take other forms than small ones, and must leave the same values."""

import pytest

from seaway.changes.batch import Op
from seaway.connectors.postgres.connection import Connection
from seaway.errors import BadValue
from tests.connectors.postgres_mirror import Mirror, changes, inserts, wipe
from tests.connectors.test_postgres_values import STORED
from tests.support.database import Database

BINARY = STORED | {
    "numeric(4,1)": ["-0.5", "999.9"],
    "real": ["0.1", "NaN", "-0", "1e-45", "3.4028235e+38", "1.0000001", "Infinity"],
    "date": ["0001-01-01", "9999-12-31"],
    "time": ["00:00:00", "23:59:59.999999"],
    "timestamp(3)": ["1999-12-31 23:59:59.999"],
    "timestamp": ["1999-12-31 23:59:59.999999", "0001-01-01 00:00:00"],
    "timestamptz": ["2030-01-01 00:00:00.5+00", "1969-12-31 23:59:59.000001+00"],
}
for spelling in ("numeric(30,2)", "numeric", "inet", "int[]", "interval"):
    del BINARY[spelling]


@pytest.fixture(scope="module")
def pair(postgres_server):
    return Database(postgres_server), Database(postgres_server)


@pytest.fixture
def mirror(pair, settings, monkeypatch):
    for module in ("copy_data", "apply"):
        monkeypatch.setattr(f"seaway.connectors.postgres.writing.{module}.MANY_ROWS", 2)
    return Mirror(*map(wipe, pair), settings)


@pytest.fixture
def formats(monkeypatch):
    found, copy = [], Connection.copy
    monkeypatch.setattr(Connection, "copy", lambda self, sql, file: found.append(sql) or copy(self, sql, file))
    return found


def write_and_compare(mirror, kinds):
    columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate(kinds))
    mirror.source.run(f"DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, {columns})")
    table = mirror.copy().table
    rows = [(n, *([*values, None][n % (len(values) + 1)] for values in kinds.values())) for n in range(16)]
    with mirror.source.session() as cursor:
        cursor.executemany(f"INSERT INTO t VALUES ({', '.join(['%s'] * len(rows[0]))})", rows)
    empty = [(row[0], *[None] * len(kinds)) for row in rows[:8]]
    mirror.write(inserts(table, *empty))
    updates = [(Op.UPDATE, old, new) for old, new in zip(empty, rows, strict=False)]
    mirror.write(changes(table, *updates, *((Op.INSERT, None, row) for row in rows[8:])))
    query = "SELECT t::text FROM t ORDER BY id"
    assert mirror.target.rows(query) == mirror.source.rows(query)


def test_usual_values_go_as_binary(mirror, formats):
    write_and_compare(mirror, BINARY)
    assert formats[-1].endswith("(FORMAT binary)")


@pytest.mark.parametrize("kind", [kind for kind, values in STORED.items() if BINARY.get(kind) != values])
def test_values_that_only_the_server_can_read_arrive_too(mirror, kind):
    write_and_compare(mirror, {kind: STORED[kind]})


@pytest.mark.parametrize("text", ["", " ", "null", "1,2", "1e5"])
def test_text_that_is_no_number_is_refused_and_never_becomes_null(mirror, text):
    mirror.source.run("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2)")
    table = mirror.copy().table
    for count in (1, 2):
        with pytest.raises(BadValue):
            mirror.write(changes(table, *((Op.UPDATE, (n + 1, "1"), (n + 1, text)) for n in range(count))))
    assert mirror.target.rows("SELECT v FROM t ORDER BY id") == [(1,), (2,)]
