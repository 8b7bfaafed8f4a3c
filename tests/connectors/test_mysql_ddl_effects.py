"""What Seaway takes a statement to do, against what the server does."""

import contextlib
import random
from collections import Counter
from decimal import Decimal

import pymysql
import pytest

from seaway.connectors.mysql import catalog
from seaway.connectors.mysql.column_kinds import base_type, details_of, text_form
from seaway.connectors.mysql.ddl.difference import difference
from seaway.connectors.mysql.ddl.effects import effect
from seaway.connectors.mysql.ddl.tokens import Session
from seaway.connectors.mysql.server import Server, ServerOptions
from seaway.model.evolution import ChangeKind
from seaway.settings import Settings
from tests.support.binlog import Binlog
from tests.support.mysql import MySqlDatabase
from tests.support.random_ddl import Writer

STRICT, LAX, ANSI_QUOTES, NO_BACKSLASH_ESCAPES = 1 << 21, 0, 1 << 2, 1 << 20


class Bench:
    """Runs statements on the table `t`, and holds Seaway's reading of each against the outcome."""

    def __init__(self, database, cursor, connection):
        self.database, self.cursor, self.connection = database, cursor, connection

    def table(self, name="t"):
        return catalog.described(self.connection, self.database.name, name)

    def rows(self, table):
        found = self.database.contents(table.name)[table.name]
        return [{c.name: _text(c, cell) for c, cell in zip(table.columns, row, strict=True)} for row in found]

    def run(self, *statements, mode=LAX):
        self.cursor.execute(f"SET sql_mode = {mode}")
        for statement in statements:
            self.cursor.execute(statement)

    def check(self, statement, mode=STRICT, exactly=True):
        """Returns the kind of change, if any."""
        before = self.table()
        old_rows = self.rows(before)
        self.run(statement, mode=mode)
        change = effect(statement, Session(self.database.name, mode, self.connection.is_mariadb), before)
        if change and change.kind is not ChangeKind.ALTER:
            return change.kind
        after = change.after if change else before
        kept, fills = (change.kept, change.fills) if change else ({c.name: c.name for c in before.columns}, {})
        found = self.table(after.name)
        context = f"{statement} under {mode} on {[(c.name, c.native_type, c.collation) for c in before.columns]}"
        assert _shape(after, found, exactly) == _shape(found, after, exactly), context
        assert (later := difference(after, found)) is None or later.kind is ChangeKind.ALTER, context
        expected = [{name: row[origin] for name, origin in kept.items()} | fills for row in old_rows]
        new_rows = self.rows(found)
        assert _values(found, new_rows) == _values(found, expected), context
        assert all(row[name] == fill for row in new_rows for name, fill in fills.items()), context
        return change and change.kind


def _text(column, cell):
    return cell if cell is None or column.type == "bytes" else text_form(column.native_type, cell)


def _values(table, rows):
    """Equal for a value before and after its type has gained digits."""

    def value(column, text):
        base = base_type(column.native_type)
        if text is not None and base in ("datetime", "timestamp"):
            return text[:19], text[19:].removesuffix("+00").rstrip("0.")
        return Decimal(text).as_integer_ratio() if text is not None and base == "decimal" else text

    return Counter(tuple(value(column, row[column.name]) for column in table.columns) for row in rows)


def _shape(table, other, exactly):
    """All but what the catalog is left to tell: expressions' spellings and, unless `exactly`, some indexes."""
    vague = {c.name for c in (*table.columns, *other.columns) if details_of(c).get("default")}
    columns = [
        (c.but(details="", default=None), details_of(c) | {"default": ""}) if c.name in vague else c
        for c in table.columns
    ]
    shapes = {c.name for c in table.columns if c.native_type == "point"}
    constraints = [c for c in table.constraints if exactly or (c.type != "INDEX_KEY" and not shapes & {*c.columns})]
    return columns, constraints, table.but(columns=(), constraints=(), estimated_rows=0)


@contextlib.contextmanager
def bench_on(server):
    database = MySqlDatabase(server)
    source = Server(ServerOptions(url=database.url), Settings.load(), "source")
    with database.session() as cursor, source.borrow() as connection:
        yield Bench(database, cursor, connection)


@pytest.fixture
def bench(either_mysql):
    with bench_on(either_mysql) as bench:
        yield bench


def alter_at_random(bench, seed):
    writer, outcomes = Writer(random.Random(seed)), Counter()
    bench.run("DROP TABLE IF EXISTS t")
    while not bench.table():
        with contextlib.suppress(pymysql.DatabaseError):
            bench.run(writer.creation())
    for statement in writer.filling(bench.table()):
        with contextlib.suppress(pymysql.DatabaseError):
            bench.run(statement)
    for _ in range(12):
        mode = writer.pick([STRICT, STRICT, LAX, LAX, ANSI_QUOTES | NO_BACKSLASH_ESCAPES])
        with contextlib.suppress(pymysql.DatabaseError):
            outcomes[bench.check(writer.alteration(bench.table()), mode, exactly=False)] += 1
    return outcomes


@pytest.mark.parametrize("seeds", [range(6), pytest.param(range(24, 38), marks=pytest.mark.slow)], ids=["few", "more"])
def test_random_alterations_are_foreseen_exactly_or_reload_the_table(bench, seeds):
    outcomes = sum((alter_at_random(bench, seed) for seed in seeds), Counter())
    assert outcomes[ChangeKind.ALTER] > outcomes[ChangeKind.RELOAD] > 0


def make_ferries(bench):
    bench.run(
        """CREATE TABLE t (id INT PRIMARY KEY, berth SMALLINT, name VARCHAR(9), log TEXT, fare DECIMAL(6,2),
            deck ENUM('2','1','top'), crew SET('cook','mate'), due DATETIME) CHARSET latin1""",
        """INSERT INTO t VALUES (1, 300, 'Zoë  ', 'é', 9.95, '1', 'cook,mate', '2031-03-09 02:30:00'),
            (2, 4, 'Alba', NULL, NULL, NULL, '', NULL)""",
    )


def test_everyday_statements_need_no_new_copy(bench):
    make_ferries(bench)
    for clauses in [
        "ADD cars INT NOT NULL DEFAULT 40 AFTER id, ADD flag CHAR(2) DEFAULT 'NO' FIRST, ADD note TEXT",
        "ALTER cars SET DEFAULT 55",
        "ADD open BOOLEAN NOT NULL DEFAULT TRUE, ADD rate DECIMAL(5,2) DEFAULT 1.5, ADD knots FLOAT DEFAULT 0.1",
        "ADD (a INT NOT NULL, b VARCHAR(3) NOT NULL, c ENUM('x','y') NOT NULL, d BINARY(2) NOT NULL, e TIME NOT NULL)",
        "ADD seen TIMESTAMP(6) NULL, ADD since DATE DEFAULT '2031-01-02', ADD extra JSON, ADD hid INT INVISIBLE",
        "RENAME COLUMN a TO b, RENAME COLUMN b TO a, DROP c",
        "DROP d, ADD d INT",
        "CHANGE berth quay BIGINT NOT NULL COMMENT 'where' AFTER name",
        "MODIFY quay INT UNSIGNED, MODIFY fare DECIMAL(12,4), MODIFY due DATETIME(3)",
        "MODIFY deck ENUM('0','1','2','top','low'), MODIFY crew SET('boss','cook','mate')",
        "MODIFY name VARCHAR(300), ADD UNIQUE (name), ADD INDEX by_log (log(5), fare DESC)",
        "CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci",
        "DEFAULT CHARSET = ascii, ADD code VARCHAR(4)",
        "MODIFY due DATETIME(3) DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3)",
        "ADD twin INT, ADD KEY (twin), ADD FOREIGN KEY (twin) REFERENCES t (id) ON DELETE SET NULL",
        "RENAME COLUMN id TO number",
        "DROP FOREIGN KEY t_ibfk_1, DROP KEY name, RENAME INDEX by_log TO logged, ALGORITHM=INPLACE, LOCK=NONE",
        "/*!50100 PARTITION BY RANGE (number) (PARTITION low VALUES LESS THAN (9)) */",
    ]:
        assert bench.check(f"ALTER TABLE t {clauses}") is ChangeKind.ALTER, clauses
    for statement in [
        "CREATE UNIQUE INDEX pair USING BTREE ON t (number, name)",
        "DROP INDEX pair ON t",
        "RENAME TABLE t TO passing, passing TO u",
    ]:
        assert bench.check(statement) is ChangeKind.ALTER, statement
    assert bench.table("u")


def test_statements_that_leave_a_table_as_it_is_have_no_effect(bench):
    bench.run("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (9))")
    bench.run("INSERT INTO t VALUES (1), (8)")
    split = "PARTITION b VALUES LESS THAN (99), PARTITION z VALUES LESS THAN MAXVALUE"
    for statement in [
        "/*!40000 ALTER TABLE `t` DISABLE KEYS */",
        "ALTER TABLE t AUTO_INCREMENT = 90, ENGINE = InnoDB",
        "ALTER TABLE t ADD CONSTRAINT sane CHECK (id > 0)",
        "ALTER TABLE t ADD PARTITION (PARTITION z VALUES LESS THAN MAXVALUE)",
        f"ALTER TABLE t REORGANIZE PARTITION z INTO ({split})",
        "CREATE TABLE IF NOT EXISTS t (other TEXT)",
        "CREATE TABLE u LIKE t",
        "RENAME TABLE t TO aside, aside TO t",
        "DROP TEMPORARY TABLE IF EXISTS t",
    ]:
        assert bench.check(statement) is None, statement


def test_statements_that_may_change_values_reload_the_table(bench):
    for mode, clauses in [
        (LAX, "MODIFY berth TINYINT"),
        (LAX, "MODIFY fare DECIMAL(6,2) NOT NULL"),
        (STRICT, "MODIFY fare DECIMAL(6,1)"),
        (LAX, "MODIFY name VARCHAR(4)"),
        (STRICT, "MODIFY name CHAR(9)"),
        (STRICT, "MODIFY deck ENUM('2','top')"),
        (STRICT, "MODIFY crew SET('mate','cook')"),
        (STRICT, "ADD ticket SERIAL"),
        (STRICT, "ADD made DATETIME DEFAULT CURRENT_TIMESTAMP"),
        (STRICT, "ADD made TIMESTAMP NULL DEFAULT '2031-03-09 02:30:00'"),
        (STRICT, "ADD twice INT DEFAULT (id * 2)"),
        (STRICT, "DROP PRIMARY KEY, ADD PRIMARY KEY (berth)"),
    ]:
        make_ferries(bench)
        assert bench.check(f"ALTER TABLE t {clauses}", mode) is ChangeKind.RELOAD, clauses
        bench.run("DROP TABLE t")


def test_a_new_name_without_a_database_is_in_the_sessions(bench):
    other = MySqlDatabase(bench.database.server)
    other.run("CREATE TABLE t (id INT)")
    table, statement = catalog.described(bench.connection, other.name, "t"), f"ALTER TABLE {other.name}.t RENAME u"
    bench.run(statement)
    change = effect(statement, Session(bench.database.name), table)
    assert difference(change.after, bench.table("u")) is None


def test_what_the_log_did_not_show_reloads_the_table_only_if_rows_could_be_misread(bench):
    make_ferries(bench)
    for clauses, kind in [
        ("FORCE", None),
        ("ADD INDEX (berth), ALTER fare SET DEFAULT 2, COMMENT 'boats'", ChangeKind.ALTER),
        ("MODIFY berth SMALLINT(3), MODIFY name VARCHAR(9) COLLATE latin1_bin", ChangeKind.ALTER),
        ("MODIFY berth SMALLINT UNSIGNED", ChangeKind.RELOAD),
        ("MODIFY name VARCHAR(9) CHARSET utf8mb4", ChangeKind.RELOAD),
        ("MODIFY deck ENUM('1','2','top')", ChangeKind.RELOAD),
        ("MODIFY due DATETIME FIRST", ChangeKind.RELOAD),
        ("MODIFY log TEXT NOT NULL", ChangeKind.RELOAD),
        ("RENAME COLUMN log TO diary", ChangeKind.RELOAD),
        ("DROP PRIMARY KEY", ChangeKind.RELOAD),
    ]:
        known = bench.table()
        bench.run(f"ALTER TABLE t {clauses}")
        change = difference(known, bench.table())
        assert (change and change.kind) is kind, clauses


def test_a_statement_is_read_as_its_session_meant_it(bench):
    make_ferries(bench)
    with Binlog(bench.database) as binlog:

        def logged(*statements):
            before = bench.table()
            bench.database.run(*statements)
            (change,) = binlog.items(before)
            return change

        assert logged("ALTER TABLE t /*!999999 ADD a INT, */ /*!50100 ADD b INT */").fills == {"b": None}
        quoting = "SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'"
        assert logged(quoting, r"""ALTER TABLE "t" ADD "c" CHAR(2) DEFAULT 'x\'""").fills == {"c": "x\\"}
        latin = "ALTER TABLE t ADD é CHAR(1) DEFAULT 'ø'".encode("latin1")
        assert logged("SET NAMES latin1", latin).fills == {"é": "ø"}
        assert logged("ALTER TABLE t MODIFY id SMALLINT").kind is ChangeKind.ALTER
        assert logged("SET sql_mode = ''", "ALTER TABLE t MODIFY berth TINYINT").kind is ChangeKind.RELOAD
        assert logged("CREATE TEMPORARY TABLE u (i INT)", "ALTER TABLE t ADD d TIMESTAMP").fills == {"d": None}
        implicit = "SET explicit_defaults_for_timestamp = OFF"
        assert logged(implicit, "ALTER TABLE t ADD e TIMESTAMP FIRST").kind is ChangeKind.RELOAD
        shadowing = "SET binlog_format = STATEMENT", "CREATE TEMPORARY TABLE t (i INT)"
        assert logged(*shadowing, "ALTER TABLE t ADD f INT").kind is ChangeKind.RELOAD
