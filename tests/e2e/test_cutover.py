import pytest

from seaway.model.public import JobState
from tests.support.background import repeating
from tests.support.errands import outcome


def test_a_cutover_waits_for_the_writers_and_then_leaves_no_sequence_behind(lab):
    schema = """CREATE SEQUENCE ticket_no START 11;
        CREATE TABLE tickets (n bigint PRIMARY KEY DEFAULT nextval('ticket_no'))"""
    lab.source.run(schema, "CREATE TABLE hulls (n int GENERATED ALWAYS AS IDENTITY PRIMARY KEY)")
    lab.target.run(schema)
    lab.start()
    with repeating(lambda: lab.source.run("INSERT INTO tickets DEFAULT VALUES; INSERT INTO hulls DEFAULT VALUES")):
        assert "still being written" in lab.cli("cutover", lab.name, code=1)
    with lab.source.session() as open_one:
        open_one.execute("BEGIN; INSERT INTO hulls DEFAULT VALUES")
        assert "still being written" in outcome(lab, lab.client.cutover(lab.name)).problem.cause
        open_one.execute("COMMIT")
    assert lab.status().state is JobState.RUNNING

    assert "(sequence public.ticket_no)" in lab.cli("cutover", lab.name)
    assert lab.status().state is JobState.FINISHED
    assert lab.source.slots() == []
    for database in (lab.source, lab.target):
        database.run("INSERT INTO tickets DEFAULT VALUES; INSERT INTO hulls DEFAULT VALUES")
    assert lab.target.contents("tickets", "hulls") == lab.source.contents("tickets", "hulls")


@pytest.mark.slow
@pytest.mark.parametrize("second", ["mysql", "postgresql"])
def test_a_cutover_repairs_if_asked_and_carries_auto_increment_on(lab_for, second):
    lab = lab_for("mysql", second)
    lab.source.run("CREATE TABLE hulls (n int AUTO_INCREMENT PRIMARY KEY, v int)")
    lab.start()
    lab.source.run(*["INSERT INTO hulls (v) VALUES (0)"] * 5, "DELETE FROM hulls WHERE n > 2")
    lab.settle()
    lab.target.run("DELETE FROM hulls WHERE n = 1")
    assert "n=1: missing" in lab.cli("cutover", lab.name, code=1)
    assert "goes on at 6" in lab.cli("cutover", lab.name, "--repair")
    assert lab.status().state is JobState.FINISHED
    lab.target.run("INSERT INTO hulls (v) VALUES (1)")
    assert lab.target.rows("SELECT * FROM hulls ORDER BY n") == [(1, 0), (2, 0), (6, 1)]
