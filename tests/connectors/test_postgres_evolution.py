"""What a change of schema on PostgreSQL comes out as, with and without the event trigger."""

import pytest

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.details import ColumnDetails
from seaway.connectors.protocols import SchemaChanged, Selection
from seaway.errors import Transient
from seaway.model.evolution import ChangeKind
from tests.connectors.postgres_follower import Follower
from tests.support.database import Database
from tests.support.lab import settings_in

ALTER, RELOAD = ChangeKind.ALTER, ChangeKind.RELOAD
NO_TRIGGER = {"schema-changes.event-trigger": False}
JARS = """CREATE TYPE lid AS ENUM ('cork', 'a "b", c'); CREATE TYPE seal AS (lid lid, tight bool);
    CREATE TABLE jars(id int PRIMARY KEY, ml int NOT NULL, lid lid, lids lid[], seal seal, note varchar(9));
    INSERT INTO jars VALUES (1, 250, 'cork', '{cork}', '(cork,t)', 'plum'), (2, 500, NULL, '{}', NULL, 'fig')"""
READINGS = """CREATE TABLE readings(id int, day int, value int, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
    CREATE TABLE monday PARTITION OF readings FOR VALUES IN (1);
    CREATE TABLE tuesday PARTITION OF readings FOR VALUES IN (2);
    INSERT INTO readings VALUES (1, 1, 10), (2, 1, 20), (3, 2, 30)"""
TOUCH = "UPDATE jars SET id = id + 10 WHERE id % 10 = 1"
WEDNESDAY = "CREATE TABLE wednesday(value int, day int NOT NULL, id int NOT NULL)"
ATTACH = "ALTER TABLE readings ATTACH PARTITION wednesday FOR VALUES IN (3)"
BORN = "CREATE TABLE wednesday PARTITION OF readings FOR VALUES IN (3)"


def alter(*actions):
    return [action if action == TOUCH else f"ALTER TABLE jars {action}" for action in actions]


# Each case is a list of transactions.
NEVER_COPIED = {
    "replaced by a filled copy": [
        *alter("ADD g varchar(9)"),
        "UPDATE jars SET g = upper(note)",
        *alter("DROP note", "RENAME g TO note", TOUCH),
    ],
    "old rows keep the first default": alter("ADD g int DEFAULT 41", "ALTER g SET DEFAULT 77", TOUCH),
    "added without a row": alter("ADD g int[] DEFAULT '{4,NULL}'", "ADD at timestamptz DEFAULT now()"),
    "added twice": alter("ADD g int", TOUCH, "ADD h text NOT NULL DEFAULT ''", TOUCH),
    "filled, then required": [*alter("ADD g int", TOUCH), "UPDATE jars SET g = 1", *alter("ALTER g SET NOT NULL")],
    "generated": alter(
        "ADD g int GENERATED ALWAYS AS (ml * 2) STORED", TOUCH, "ADD h int GENERATED ALWAYS AS (id)", TOUCH
    ),
    "renamed twice": alter("RENAME note TO memo", TOUCH, 'RENAME memo TO "a ""b"".c"', TOUCH),
    "swapped": alter("RENAME ml TO x", "RENAME note TO ml", "RENAME x TO note", TOUCH),
    "dropped twice": alter("DROP ml", TOUCH, "DROP note", TOUCH),
    "dropped, another added": alter("DROP note", "ADD g int DEFAULT 3", TOUCH),
    "came and went unseen": alter("ADD g int", "DROP g", TOUCH),
    "widened": alter("ALTER note TYPE varchar(20)", "ALTER note TYPE text", TOUCH),
    "only moved": [
        "VACUUM FULL jars",
        "CLUSTER jars USING jars_pkey",
        "TRUNCATE jars",
        "INSERT INTO jars VALUES (7, 7)",
    ],
    "null for a while": [
        *alter("ALTER ml DROP NOT NULL"),
        "UPDATE jars SET ml = NULL",
        "UPDATE jars SET ml = 5",
        *alter("ALTER ml SET NOT NULL"),
    ],
    "indexes": [
        "CREATE UNIQUE INDEX ON jars(lower(note))",
        "CREATE INDEX ON jars(ml)",
        *alter("RENAME ml TO cl", TOUCH),
    ],
    "table renamed": [
        "CREATE SCHEMA cellar",
        *alter("RENAME TO pots"),
        "DELETE FROM pots WHERE id = 1",
        "ALTER TABLE pots SET SCHEMA cellar",
        "DELETE FROM cellar.pots",
        "ALTER SCHEMA cellar RENAME TO attic",
        "INSERT INTO attic.pots VALUES (7, 7)",
    ],
    "labels added": [
        "ALTER TYPE lid ADD VALUE 'tin' BEFORE 'cork'",
        "UPDATE jars SET lid = 'tin'",
        "ALTER TYPE lid ADD VALUE 'NULL'",
        """UPDATE jars SET lids = '{"NULL",NULL}'""",
    ],
    "within one transaction": [
        "; ".join([TOUCH, *alter("ADD g int DEFAULT 3", TOUCH, "RENAME note TO memo", TOUCH, "DROP ml", TOUCH)])
    ],
    "partition created": [BORN, "UPDATE readings SET day = 3 WHERE id = 1"],
    "partitions altered": [
        "ALTER TABLE readings ADD unit text DEFAULT 'kWh'",
        BORN,
        "UPDATE readings SET day = 3 WHERE id = 1",
    ],
    "empty partition attached": [WEDNESDAY, ATTACH],
}
COPIED_WITHOUT_TRIGGER = {
    "dropped and added": alter("DROP note", "ADD note varchar(9) DEFAULT 'new'", TOUCH),
    "dropped and added at once": alter("DROP note, ADD note varchar(9)", TOUCH),
    "renamed, dropped, added": alter("RENAME note TO memo", TOUCH, "DROP memo", "ADD memo varchar(9)"),
    "dropped, added, renamed": [
        *alter("DROP note", "ADD note varchar(9)"),
        "UPDATE jars SET note = id",
        *alter("RENAME note TO memo"),
    ],
    "came and went": alter("ADD g int DEFAULT 1", TOUCH, "DROP g", "ADD g int DEFAULT 2"),
    "converted": alter("ALTER id TYPE bigint, ALTER ml TYPE numeric", TOUCH),
    "partitions converted": ["ALTER TABLE readings ALTER value TYPE bigint"],
    "empty partition attached and written": [WEDNESDAY, ATTACH, "INSERT INTO readings VALUES (4, 3, 40)"],
}
ALWAYS_COPIED = {
    "volatile default": alter("ADD g float8 DEFAULT random()", TOUCH),
    "identity": alter("ADD g int GENERATED ALWAYS AS IDENTITY"),
    "default lost in a rewrite": [*alter("ADD g int DEFAULT 41", "ALTER g DROP DEFAULT"), "VACUUM FULL jars"],
    "converted by a function": ["DO $$BEGIN EXECUTE 'ALTER TABLE jars ALTER ml TYPE bigint US' || 'ING -ml'; END$$"],
    "converted with loss": alter("ALTER ml TYPE real", TOUCH),
    "computed": alter("ALTER ml TYPE int USING ml + 1", TOUCH),
    "computed where it was added": [
        "ALTER TABLE jars ADD g int; UPDATE jars SET g = 1; ALTER TABLE jars ALTER g TYPE int USING -g"
    ],
    "computed unseen, then converted": [
        "BEGIN ISOLATION LEVEL REPEATABLE READ; ALTER TABLE jars ALTER ml TYPE int USING -ml; COMMIT",
        *alter("ALTER ml TYPE bigint"),
    ],
    "key changed": alter("DROP CONSTRAINT jars_pkey, ADD PRIMARY KEY (ml)", TOUCH),
    "identity changed": alter("REPLICA IDENTITY FULL", TOUCH),
    "label renamed": ["ALTER TYPE lid RENAME VALUE 'cork' TO 'wax'", "ALTER TYPE lid ADD VALUE 'cork'"],
    "field added": ["ALTER TYPE seal ADD ATTRIBUTE since date", TOUCH],
    "full partition attached": [f"{WEDNESDAY}; INSERT INTO wednesday VALUES (40, 3, 4); {ATTACH}"],
    "partition detached": ["ALTER TABLE readings DETACH PARTITION monday"],
    "partition away for a while": [
        "ALTER TABLE readings DETACH PARTITION monday",
        "DELETE FROM monday",
        "ALTER TABLE readings ATTACH PARTITION monday FOR VALUES IN (1)",
    ],
    "partition truncated": ["TRUNCATE tuesday"],
    "new partition truncated": [BORN, "INSERT INTO readings VALUES (4, 3, 40)", "TRUNCATE wednesday"],
    "partition came and went": [BORN, "INSERT INTO readings VALUES (4, 3, 40)", "DROP TABLE wednesday"],
}
CASES = NEVER_COPIED | COPIED_WITHOUT_TRIGGER | ALWAYS_COPIED


@pytest.fixture(scope="module", params=[False, True], ids=["catalog", "trigger"])
def shared(request, postgres_server, tmp_path_factory):
    options = {} if request.param else NO_TRIGGER
    with Follower(Database(postgres_server), settings_in(tmp_path_factory.mktemp("home")), **options) as follower:
        yield follower


@pytest.fixture
def follower(shared):
    shared.database.run("DROP SCHEMA IF EXISTS public, attic, cellar CASCADE; CREATE SCHEMA public")
    shared.tables.clear()
    shared.changes.clear()
    return shared


def started(follower, setup):
    follower.database.run(setup)
    return follower.start().database


@pytest.fixture(scope="module")
def outcomes(shared):
    """Each case has its own schema. All are read at once, long after they ran, and must end with equal rows."""
    ids = {}
    with shared.database.session() as cursor:
        for case in CASES:
            name, setup = ("readings", READINGS) if "partition" in case else ("jars", JARS)
            cursor.execute(
                f"""CREATE SCHEMA "{case}"; SET search_path = "{case}"; {setup}; SELECT '{name}'::regclass::oid"""
            )
            ids[case] = str(cursor.fetchone()[0])
        shared.start()
        for case, transactions in CASES.items():
            for statements in (f'SET search_path = "{case}"', *transactions):
                cursor.execute(statements)
    shared.settle()
    shared.database.run(f"DROP SCHEMA {', '.join(map(sql.name, CASES))} CASCADE")
    return {case: shared.changes[table_id] for case, table_id in ids.items()}


@pytest.mark.parametrize("case", CASES)
def test_a_table_is_copied_again_only_where_the_evidence_leaves_doubt(shared, outcomes, case):
    copied = case in ALWAYS_COPIED or (case in COPIED_WITHOUT_TRIGGER and not shared.source.allows_trigger)
    causes = [change.cause for change in outcomes[case] if change.kind is not ALTER]
    assert bool(causes) == copied, causes


def test_a_rewrite_that_forgets_a_default_which_is_already_known_is_no_change(follower):
    database = started(follower, f"{JARS}; ALTER TABLE jars ADD g int DEFAULT 41")
    version = follower.table("jars").version
    for statement in ("VACUUM FULL jars", "ALTER TABLE jars ALTER ml SET STATISTICS 5", "VACUUM FULL jars"):
        database.run(statement)
        follower.settle()
    assert (follower.kinds, follower.table("jars").version) == ({ALTER}, version)


def test_a_row_meets_its_new_labels_but_no_rule_that_came_after_it(follower):
    database = started(follower, JARS.replace(", seal seal", ", seal text"))
    database.run(
        "ALTER TYPE lid ADD VALUE 'tin'", "ALTER TABLE jars RENAME note TO memo", "UPDATE jars SET lids = '{tin}'"
    )
    follower.capture()
    database.run("CREATE UNIQUE INDEX ON jars(memo); ALTER TABLE jars ALTER memo SET NOT NULL")
    follower.apply()
    jars = follower.table("jars")
    assert ColumnDetails.of(jars.column("lids").details).types[0].labels == ("cork", 'a "b", c', "tin")
    assert (jars.column("memo").nullable, jars.constraints, follower.kinds) == (True, (), {ALTER})


def test_a_label_whose_name_went_to_another_is_not_taken_for_it(follower):
    database = started(follower, JARS.replace(", seal seal", ", seal text"))
    database.run("ALTER TYPE lid ADD VALUE 'tin'", "UPDATE jars SET lid = 'tin'")
    database.run("ALTER TYPE lid RENAME VALUE 'tin' TO 'zinc'", "ALTER TYPE lid ADD VALUE 'tin'")
    follower.settle()
    assert RELOAD in follower.kinds


def test_a_column_that_comes_back_between_the_inspection_and_the_log_keeps_its_values(follower):
    database = started(follower, JARS)
    database.run("ALTER TABLE jars DROP note")
    follower.inspect(lambda: database.run("ALTER TABLE jars ADD note varchar(9)", "UPDATE jars SET note = 'back'"))
    follower.settle()
    assert [row["note"] for row in follower.rows[follower.table("jars").id]] == ["back", "back"]


def test_a_table_that_inherits_has_its_own_rows_and_follows_its_parents_columns(follower):
    database = started(
        follower, f"{JARS}; CREATE TABLE crocks(PRIMARY KEY (id)) INHERITS (jars); INSERT INTO crocks VALUES (1, 9)"
    )
    database.run("ALTER TABLE jars ADD g int DEFAULT 41", TOUCH, "ALTER TABLE jars DROP ml", "TRUNCATE ONLY jars")
    follower.settle()
    assert (follower.kinds, [len(follower.rows[follower.table(n).id]) for n in ("jars", "crocks")]) == ({ALTER}, [0, 1])


def test_a_new_partition_needs_its_tables_replica_identity_by_its_first_row(follower):
    full = "ALTER TABLE {} REPLICA IDENTITY FULL".format
    database = started(follower, "; ".join([READINGS, *map(full, ("readings", "monday", "tuesday"))]))
    database.run(BORN, full("wednesday"), "UPDATE readings SET day = 3 WHERE id = 1")
    follower.settle()
    assert follower.kinds == {ALTER}
    database.run("ALTER TABLE monday REPLICA IDENTITY DEFAULT", "DELETE FROM monday", full("monday"))
    follower.settle()
    assert RELOAD in follower.kinds


def test_a_dropped_table_ends_with_a_drop(follower):
    started(follower, JARS).run("ALTER TABLE jars DROP ml", TOUCH, "DROP TABLE jars")
    follower.settle()
    assert (follower.tables, ChangeKind.DROP in follower.kinds) == ({}, True)


def test_a_key_from_the_options_follows_its_column(postgres_server, settings):
    database = Database(postgres_server)
    database.run(JARS, "ALTER TABLE jars REPLICA IDENTITY FULL")
    with Follower(database, settings, **{"table-names-config": [{"table": "jars", "primaryKeys": ["ml"]}]}) as follower:
        follower.start().database.run(*alter("RENAME ml TO cl", TOUCH))
        follower.read()
        assert (follower.kinds, follower.table("jars").key) == ({ALTER}, ("cl",))


def test_a_copy_does_not_read_columns_that_have_swapped_names_since_its_snapshot(follower):
    database, source = started(follower, "CREATE TABLE pairs(id int PRIMARY KEY, a int, b int)"), follower.source
    pairs, snapshot = follower.table("pairs"), source.snapshot()
    storage, [split] = snapshot.storage(pairs), snapshot.splits(pairs, whole=True)
    database.run("ALTER TABLE pairs RENAME a TO c; ALTER TABLE pairs RENAME b TO a; ALTER TABLE pairs RENAME c TO b")
    with pytest.raises(Transient, match="altered during its copy"):
        list(source.read_split(pairs, split, snapshot.token, storage, Selection(("a", "b"))).batches())
    snapshot.close()
    snapshot = source.snapshot()
    with pytest.raises(SchemaChanged, match=r"columns changed \(a, b\)"):
        snapshot.storage(pairs)
    snapshot.close()
