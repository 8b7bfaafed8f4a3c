import pytest

SQL_JOB = """/* config
env { job.name = "from sql" }
*/
-- It's a comment; with a semicolon.
CREATE TABLE people WITH (
  'connector' = 'FakeSource', 'type' = 'source', 'row.num' = '${n:3}', 'password' = '{it''s;}',
  'schema' = '{ fields { id = int,
     "from" = string } }'
);
create table unused with ('connector' = 'FakeSource', 'type' = 'source');
CREATE TABLE shown WITH ('connector' = 'Console', 'type' = 'sink');
CREATE TABLE odd AS SELECT id, `from`, extract(year from now()) AS y /* why */ FROM people WHERE `from` <> 'a;  b';
INSERT INTO shown SELECT * FROM odd;
INSERT INTO shown SELECT people
"""


def test_the_sql_form_becomes_the_same_model(load):
    file = load(SQL_JOB, "JOB.SQL", n="7")
    query = "SELECT id, `from`, extract(year from now()) AS y FROM people WHERE `from` <> 'a;  b'"
    assert file.job == {
        "env": {"job.name": "from sql"},
        "source": [
            {
                "plugin_name": "FakeSource",
                "row.num": "7",
                "password": "{it's;}",
                "schema": {"fields": {"id": "int", "from": "string"}},
                "plugin_output": "people",
            }
        ],
        "transform": [
            {"plugin_name": "Sql", "plugin_input": "people", "plugin_output": "odd", "query": query},
            {
                "plugin_name": "Sql",
                "plugin_input": "odd",
                "plugin_output": "shown__insert_1",
                "query": "SELECT * FROM odd",
            },
        ],
        "sink": [
            {"plugin_name": "Console", "plugin_input": "shown__insert_1"},
            {"plugin_name": "Console", "plugin_input": "people"},
        ],
    }
    assert str(file.where(("env", "job.name"))) == "JOB.SQL:2:7"
    assert str(file.where(("source", 0, "schema", "fields", "id"))) == "JOB.SQL:7:26"


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("FROM odd", "FROM od", "13:33: There is no source or query named 'od'. Fix: Did you mean odd?"),
        ("shown SELECT people", "show SELECT people", "14:13: There is no sink named 'show'"),
        ("shown SELECT *", "shown (id) SELECT *", "13:19: A list of columns is not allowed"),
        ("FROM odd;", "FROM odd", "14:1: A semicolon is expected"),
        (", 'type' = 'sink'", "", "11:14: The table lacks its connector or its type"),
        ("'Console',", "'Console'", "11:50: A comma or ) is expected"),
        ("table unused", "table people", "10:14: The table 'people' is created twice"),
        ("'Console'", "\u2018Console\u2019", "11:40: This is a typographic"),
        ("create table", "drop table", "10:1: CREATE TABLE or INSERT INTO is expected"),
        ("job.name =", "job.name", "2:16: A key ends here"),
    ],
)
def test_a_mistake_in_the_sql_form_is_placed(refusal, right, wrong, complaint):
    assert refusal(SQL_JOB.replace(right, wrong), "job.sql").startswith(f"job.sql:{complaint}")
