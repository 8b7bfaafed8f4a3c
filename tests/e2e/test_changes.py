"""Changes that replication tools are known to get wrong."""

import pytest

MANUALS = """CREATE TABLE manuals (id int PRIMARY KEY, rev int, body text);
    ALTER TABLE manuals ALTER body SET STORAGE EXTERNAL;
    INSERT INTO manuals VALUES (1, 0, repeat('m', 9000));"""
BINS = "CREATE TABLE bins (id int PRIMARY KEY, tag text); INSERT INTO bins VALUES (1, 'red'), (2, 'tan');"


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_large_value_that_an_update_leaves_out_survives(lab, identity):
    lab.source.run(MANUALS, f"ALTER TABLE manuals REPLICA IDENTITY {identity}")
    lab.start()
    with lab.one_batch():
        lab.source.run(
            "UPDATE manuals SET rev = 1 WHERE id = 1",
            "INSERT INTO manuals VALUES (2, 0, repeat('n', 9000)); UPDATE manuals SET rev = 1 WHERE id = 2",
            """INSERT INTO manuals VALUES (3, 0, repeat('o', 9000)); UPDATE manuals SET body = NULL WHERE id = 3;
            UPDATE manuals SET rev = 1 WHERE id = 3""",
        )
    lab.assert_replicated()
    assert lab.target.rows("SELECT length(body) FROM manuals ORDER BY id") == [(9000,), (9000,), (None,)]
