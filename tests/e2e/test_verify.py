import itertools
import json
import random

import pytest

from tests.support.background import repeating
from tests.support.errands import outcome, verified

slow = pytest.mark.slow
RIGHT = (0, 0, 0, 0)


def plain_rows(database, *tables):
    return {table: sorted(database.rows(f"SELECT * FROM {table}"), key=repr) for table in tables}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("postgresql", "postgresql"),
        ("mysql", "mysql"),
        ("mariadb", "postgresql"),
    ],
)
@slow
def test_only_real_differences_show_while_the_source_is_written(lab_for, first, second):
    lab, chance, numbers = lab_for(first, second), random.Random(5), itertools.count(1000)
    lab.source.run(
        "CREATE TABLE cargo (id int PRIMARY KEY, flag int, tons int)",
        f"INSERT INTO cargo VALUES {', '.join(f'({n}, 0, 0)' for n in range(300))}",
        "CREATE TABLE pings (buoy int, tons int); INSERT INTO pings VALUES (-1, 0), (-1, 0)",
        *["ALTER TABLE pings REPLICA IDENTITY FULL"] * (first == "postgresql"),
    )
    lab.start()

    def write():
        n = next(numbers)
        writer.execute(f"UPDATE cargo SET flag = 1 - flag WHERE id < 100 AND id % 7 = {chance.randrange(7)}")
        writer.execute(f"UPDATE cargo SET tons = tons + 1 WHERE id = {100 + chance.randrange(5)}")
        writer.execute(f"INSERT INTO cargo VALUES ({n}, 0, 0)")
        writer.execute(f"DELETE FROM cargo WHERE id = {n - 3}")
        writer.execute(f"INSERT INTO pings VALUES ({n % 5}, 0)" if n % 3 else f"DELETE FROM pings WHERE buoy = {n % 5}")

    with lab.source.session() as writer, lab.source.session() as long_one, repeating(write, pause_s=0.002):
        long_one.execute("BEGIN")
        long_one.execute("UPDATE cargo SET tons = 7 WHERE id = 299")
        assert verified(lab) == {"cargo": RIGHT, "pings": RIGHT}
        lab.target.run(
            "UPDATE cargo SET tons = 1 WHERE id = 200",
            "DELETE FROM cargo WHERE id = 201",
            "INSERT INTO cargo VALUES (-1, 0, 0)",
        )
        assert verified(lab, repair=True, tables=["cargo"]) == {"cargo": (1, 1, 1, 3)}
        long_one.execute("COMMIT")
    lab.settle()
    assert plain_rows(lab.target, "cargo", "pings") == plain_rows(lab.source, "cargo", "pings")


@pytest.mark.slow
def test_the_command_reports_and_repairs_tables_with_and_without_a_key(lab):
    lab.source.run(
        "CREATE TABLE cargo (id int PRIMARY KEY, tons int); INSERT INTO cargo VALUES (1, 1), (2, 2)",
        "CREATE TABLE pings (buoy int); ALTER TABLE pings REPLICA IDENTITY FULL; INSERT INTO pings VALUES (1), (1)",
    )
    lab.start()
    lab.target.run("UPDATE cargo SET tons = 0 WHERE id = 2", "INSERT INTO pings VALUES (1)")
    output = lab.cli("verify", lab.name, code=1)
    assert "public.cargo: id=2: differs in tons" in output
    assert "2 rows are wrong" in output
    assert "match" in lab.cli("verify", lab.name, "--tables", "freight", code=2)
    report = json.loads(lab.cli("verify", lab.name, "--repair", "--json"))
    assert report["equal"]
    assert [(f["surplus"], f["different"], f["repaired"]) for f in report["findings"]] == [(0, 1, 1), (1, 0, 1)]
    lab.assert_replicated()


@slow
def test_a_row_that_is_marked_as_deleted_counts_as_absent(lab):
    lab.source.run("CREATE TABLE cargo (id int PRIMARY KEY); INSERT INTO cargo VALUES (1), (2), (3)")
    marks = {"plugin_name": "ChangeColumns", "soft_delete": "gone", "operation": "op", "commit_time": "at"}
    lab.client.submit(lab.job() | {"transform": [marks]}, lab.name)
    lab.settle()
    lab.source.run("DELETE FROM cargo WHERE id < 3")
    assert verified(lab) == {"cargo": RIGHT}
    lab.target.run("UPDATE cargo SET gone = NOT gone WHERE id > 1")
    assert verified(lab, repair=True) == {"cargo": (1, 1, 0, 2)}
    assert lab.target.rows("SELECT id, gone FROM cargo ORDER BY id") == [(1, True), (2, True), (3, False)]


@slow
def test_changes_of_schema_raise_no_alarm(lab):
    lab.source.run("CREATE TABLE cargo (id int PRIMARY KEY, c0 int, tons numeric(9,3))")
    lab.source.run("INSERT INTO cargo SELECT n, n, n / 7.0 FROM generate_series(1, 50000) n")
    lab.start()
    for change in ("RENAME c0 TO c1", "ALTER tons TYPE numeric(9,1)", "DROP c1, ADD c1 int DEFAULT 4"):
        reply = lab.client.verify(lab.name)
        lab.source.run(f"ALTER TABLE cargo {change}")
        status = outcome(lab, reply)
        assert status.succeeded, status
        assert [finding.rows for finding in status.findings] == [50000]
    lab.assert_replicated()


@slow
def test_one_cell_in_a_million_rows_is_found(lab):
    lab.source.run(
        "CREATE TABLE cargo (id bigint PRIMARY KEY, tons float8, mark text)",
        "INSERT INTO cargo SELECT n, n / 7.0, md5(n::text) FROM generate_series(1, 1000000) n",
    )
    lab.cli("sync", lab.source.url, lab.target.url, "--name", lab.name)
    lab.target.run("UPDATE cargo SET tons = tons * (1 + 3e-16::float8) WHERE id = 765432")
    output = lab.cli("verify", lab.name, code=1)
    assert "id=765432: differs in tons" in output
    assert "1,000,000" in output
    assert "1 row is wrong" in output


@pytest.mark.parametrize("kind", ["postgresql", pytest.param("mysql", marks=slow)])
def test_dead_letters_are_replayed_as_the_source_has_them_now(lab_for, kind):
    lab = lab_for(kind, kind)
    lab.source.run("CREATE TABLE cargo (id int PRIMARY KEY, tons int)", "INSERT INTO cargo VALUES (1, 1), (2, 20)")
    lab.target.run("CREATE TABLE cargo (id int PRIMARY KEY, tons int, CONSTRAINT light CHECK (tons < 10))")
    lab.start(env={"bad-rows": "set_aside"})
    lab.source.run("INSERT INTO cargo VALUES (3, 30), (4, 40)", "UPDATE cargo SET tons = 500 WHERE id = 1")
    lab.source.run("DELETE FROM cargo WHERE id = 4", "UPDATE cargo SET tons = 31 WHERE id = 3")
    lab.source.run("INSERT INTO cargo VALUES (5, 5)", "UPDATE cargo SET id = 6, tons = 60 WHERE id = 5")
    lab.settle()
    assert "rows set aside" in outcome(lab, lab.client.cutover(lab.name)).problem.cause

    lab.target.run("ALTER TABLE cargo DROP CONSTRAINT light", "ALTER TABLE cargo ADD CONSTRAINT most CHECK (tons < 99)")
    output = lab.cli("replay", lab.name, code=1)
    assert "id=1: " in output
    assert "1 row is still set aside" in output
    assert plain_rows(lab.target, "cargo") == {"cargo": [(1, 1), (2, 20), (3, 31), (6, 60)]}
    lab.target.run("ALTER TABLE cargo DROP CONSTRAINT most")
    assert outcome(lab, lab.client.replay(lab.name)).succeeded
    lab.until(lambda status: status.tables[0].set_aside == 0)
    lab.assert_replicated()
