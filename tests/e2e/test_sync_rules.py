"""The options of `seaway sync` that choose, rename and shape a whole database, and set bad rows aside."""

import hmac
import json

from tests.support.tables import BINS, MANUALS

KEY = "a key for tests"


def sync(lab, *options, **more):
    arguments = "sync", lab.source.url, lab.target.url, "--name", lab.name, *options
    return lab.cli(*arguments, env={"SEAWAY_HASH_KEY": KEY}, **more)


def hashed(text):
    return hmac.digest(KEY.encode(), text.encode(), "sha256").hex()


def test_tables_are_excluded_renamed_and_merged(lab):
    shard = "CREATE TABLE orders_{0} (id int PRIMARY KEY, n int); INSERT INTO orders_{0} VALUES ({0}, 0)"
    lab.source.run(BINS, shard.format(1), shard.format(2), "CREATE TABLE tmp_a (keyless int)")
    sync(lab, "--follow", "--detach", "--exclude", "tmp_*", "--rename", "orders_*=orders,*=copy.old_*")

    def assert_merged():
        lab.settle()
        shards = [table for table in lab.source.tables() if table.startswith("orders_")]
        rows = sorted(row for found in lab.source.contents(*shards).values() for row in found)
        expected = {"orders": rows, "copy.old_bins": lab.source.contents("bins")["bins"]}
        assert lab.target.contents(*lab.target.tables()) == expected

    assert_merged()
    lab.source.run("UPDATE orders_1 SET n = 1; INSERT INTO orders_2 VALUES (7, 7)", "CREATE TABLE tmp_b (n int)")
    lab.source.run(shard.format(3))
    assert_merged()

    lab.source.run("ALTER TABLE orders_1 ADD note text DEFAULT 'x'")
    assert "differ in the column 'note'" in lab.cli("wait", lab.name, code=1)
    assert lab.target.value("SELECT count(*) FROM orders") == 4
    lab.source.run("ALTER TABLE orders_2 ADD note text; ALTER TABLE orders_3 ADD note text; TRUNCATE orders_2")
    assert_merged()


def test_columns_are_left_out_or_hashed_and_rows_filtered(lab):
    lab.source.run(
        MANUALS,
        BINS,
        "ALTER TABLE bins REPLICA IDENTITY FULL",
        "CREATE TABLE users (id int PRIMARY KEY, pin text); INSERT INTO users VALUES (1, '1234')",
    )
    rules = "--skip-columns", "pin", "--hash-columns", "manuals.body", "--where", "bins: tag <> 'tan'"
    assert "'pins' matches nothing" in sync(lab, "--follow", "--skip-columns", "pins", code=2)
    sync(lab, "--follow", "--detach", *rules)
    lab.settle()
    lab.source.run(
        "UPDATE manuals SET rev = 1; INSERT INTO manuals VALUES (2, 0, 'short'), (3, 0, NULL)",
        "UPDATE bins SET tag = CASE tag WHEN 'red' THEN 'tan' ELSE 'red' END; INSERT INTO users VALUES (2, '9')",
        "ALTER TABLE manuals ADD pages int DEFAULT 3",
    )
    lab.settle()
    manuals = [f"(1,1,{hashed('m' * 9000)},3)", f"(2,0,{hashed('short')},3)", "(3,0,,3)"]
    expected = {"bins": ["(2,red)"], "manuals": manuals, "users": ["(1)", "(2)"]}
    assert lab.target.contents(*lab.target.tables()) == expected

    lab.source.run("ALTER TABLE users RENAME pin TO code", "ALTER TABLE manuals RENAME body TO words")
    lab.cli("wait", lab.name, code=1)
    assert len(lab.status().problems) == 2
    assert lab.target.contents(*lab.target.tables()) == expected
    assert KEY not in lab.cli("logs", lab.name)


def test_deleted_rows_stay_with_their_marks(lab):
    lab.source.run(MANUALS, "INSERT INTO manuals VALUES (2, 0, 'b'), (3, 0, 'c'), (4, 0, 'd')")
    lab.source.run("CREATE UNIQUE INDEX ON manuals (md5(body))")
    sync(lab, "--follow", "--detach", "--soft-delete", "--change-columns")
    lab.settle()
    started = lab.source.value("SELECT clock_timestamp()")
    lab.source.run("DELETE FROM manuals WHERE id IN (1, 2)", "UPDATE manuals SET rev = 1 WHERE id = 3")
    lab.settle()
    lab.source.run(
        "INSERT INTO manuals VALUES (2, 9, 'back'), (5, 0, 'brief'), (6, 0, repeat('m', 9000))",
        "DELETE FROM manuals WHERE id = 5",
    )
    lab.settle()
    query = "SELECT id, rev, body, _deleted, _operation, _committed_at BETWEEN %s AND now() FROM manuals ORDER BY id"
    assert lab.target.rows(query, started) == [
        (1, 0, "m" * 9000, True, "delete", True),
        (2, 9, "back", False, "insert", True),
        (3, 1, "c", False, "update", True),
        (4, 0, "d", False, "copy", None),
        (5, 0, "brief", True, "delete", True),
        (6, 0, "m" * 9000, False, "insert", True),
    ]
    lab.cli("verify", lab.name)


def test_bad_rows_are_set_aside_in_the_copy_and_the_stream_and_replayed(lab):
    lab.source.run(
        "CREATE TABLE tags (id int PRIMARY KEY, tag text, pin text DEFAULT 'hidden')",
        "INSERT INTO tags SELECT n, 'ok' FROM generate_series(1, 900) n",
        "UPDATE tags SET tag = 'too long' WHERE id IN (7, 8, 700)",
    )
    lab.target.run("CREATE TABLE tags (id int PRIMARY KEY, tag text CONSTRAINT short CHECK (length(tag) < 5))")
    sync(lab, "--follow", "--detach", "--bad-rows", "set-aside", "--skip-columns", "pin")
    lab.settle()
    lab.source.run(
        "INSERT INTO tags VALUES (901, 'fine'), (902, 'far too long'), (903, 'good')",
        "UPDATE tags SET id = 904, tag = 'moved and long' WHERE id = 1; UPDATE tags SET tag = 'now' WHERE id = 8",
        "DELETE FROM tags WHERE id = 700",
    )
    assert lab.settle().tables[0].set_aside == 6
    rows = "SELECT id, tag FROM tags {} ORDER BY id"
    assert lab.target.rows(rows.format("WHERE id > 1")) == lab.source.rows(rows.format("WHERE length(tag) < 5"))
    letters = json.dumps(lab.target.rows("SELECT to_json(d) FROM _seaway.dead_letters d"))
    assert "short" in letters
    assert "far too long" in letters
    assert "hidden" not in letters
    assert "6 rows set aside" in lab.cli("status", lab.name)

    lab.target.run("ALTER TABLE tags DROP CONSTRAINT short")
    lab.cli("replay", lab.name)
    assert lab.settle().tables[0].set_aside == 0
    assert lab.target.rows(rows.format("")) == lab.source.rows(rows.format(""))


def test_a_copy_takes_the_same_rules_and_can_verify_itself(lab):
    lab.source.run(BINS, MANUALS)
    sync(lab, "--exclude", "manuals", "--hash-columns", "bins.tag", "--type", "bins.id=bigint", "--verify")
    assert lab.target.contents(*lab.target.tables()) == {"bins": [f"(1,{hashed('red')})", f"(2,{hashed('tan')})"]}
    assert lab.target.value("SELECT pg_typeof(id)::text FROM bins LIMIT 1") == "bigint"
