"""A few changes of many tables, written together."""

import pytest

from seaway.changes.batch import Op
from seaway.connectors.protocols import FewChanges
from tests.connectors.postgres_mirror import CURSOR, LIVE, UNCHANGED, Mirror, changes, inserts, wipe
from tests.connectors.test_postgres_values import STORED
from tests.support.database import Database

TEXTS = ["it's", "back\\slash", "%s %b", "'; DROP TABLE t; --", "", None]


@pytest.fixture(scope="module")
def pair(postgres_server):
    return Database(postgres_server), Database(postgres_server)


@pytest.fixture
def mirror(pair, settings):
    return Mirror(*map(wipe, pair), settings)


def two_tables(mirror, columns="id int PRIMARY KEY, v varchar(5), w text"):
    mirror.source.run(f"""CREATE TABLE t ({columns}); CREATE TABLE "u's" ({columns})""")
    return mirror.copy("public.t").table, mirror.copy("public.u's").table


def together(mirror, *writes):
    with mirror.open() as writer:
        has_written = writer.write_together([FewChanges(*write) for write in writes])
        writer.finish(CURSOR, {})
    return has_written


def test_every_value_arrives_by_insert_and_by_update(mirror):
    kinds = STORED | {"varchar(30)": TEXTS}
    t, u = two_tables(mirror, "id int PRIMARY KEY, " + ", ".join(f"c{n} {kind}" for n, kind in enumerate(kinds)))
    rows = [(row, *(values[row % len(values)] for values in kinds.values())) for row in range(len(TEXTS))]
    with mirror.source.session() as cursor:
        for table in ("t", '"u\'s"'):
            cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows)
    empty = [(row[0], *[None] * len(kinds)) for row in rows]
    updates = changes(u, *((Op.UPDATE, old, new) for old, new in zip(empty, rows, strict=True)))
    assert together(mirror, (t, inserts(t, *rows)), (u, inserts(u, *empty)), (u, updates))
    mirror.assert_equal("public.t")
    mirror.assert_equal('public."u\'s"')


def test_changes_take_effect_in_order_and_keep_what_they_leave_out(mirror):
    t, u = two_tables(mirror)
    one, two = (1, "a", "long"), (2, "b", "long")
    later = changes(t, (Op.UPDATE, one, (1, "c", UNCHANGED)), (Op.DELETE, two, None), (Op.INSERT, None, (2, "d", None)))
    assert together(mirror, (t, inserts(t, one, two)), (u, inserts(u, two)), (t, later))
    assert mirror.target.rows("SELECT * FROM t ORDER BY id") == [(1, "c", "long"), (2, "d", None)]
    assert mirror.target.rows("""SELECT * FROM "u's" """) == [two]


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    ("damage", "event"),
    [
        ("", (Op.UPDATE, (9, None, None), (9, "a", "no such row"))),
        ("", (Op.INSERT, None, (9, "too long", None))),
        ("""INSERT INTO "u's" VALUES (9)""", (Op.INSERT, None, (9, "twice", None))),
        ("""DROP TABLE "u's" """, (Op.INSERT, None, (9, "a", None))),
        ("""ALTER TABLE "u's" DROP w""", (Op.INSERT, None, (9, "a", None))),
    ],
)
def test_one_that_needs_care_leaves_none_written_and_earlier_writes_whole(mirror, is_first, damage, event):
    t, u = two_tables(mirror)
    mirror.target.run(damage or "SELECT")
    earlier = [] if is_first else [(1, "early", None)]
    with mirror.open() as writer:
        assert is_first or writer.write_together([FewChanges(t, inserts(t, *earlier))])
        assert not writer.write_together([FewChanges(t, inserts(t, (2, "a", None))), FewChanges(u, changes(u, event))])
        writer.write(t, LIVE, inserts(t, (3, "late", None)))
        assert mirror.target.rows("SELECT * FROM t") == []
        writer.finish(CURSOR, {})
    assert mirror.target.rows("SELECT * FROM t ORDER BY id") == [*earlier, (3, "late", None)]
