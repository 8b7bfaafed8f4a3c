import base64
import json
import random
import time
from decimal import Decimal

import pytest

from seaway.errors import BadInput
from seaway.jobfiles import load_job_file, parse_variables


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content, name="job.conf", **variables):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_job_file(name, variables)

    return load


@pytest.fixture
def refusal(load):
    def refusal(*arguments, **variables):
        with pytest.raises(BadInput) as raised:
            load(*arguments, **variables)
        return str(raised.value)

    return refusal


def in_order(value):
    return json.dumps(value)


def test_plugins_become_lists_in_file_order_and_never_merge(load):
    file = load("""
        source {
          B { z = 1, a = 2 }
          A { source { kept = int } }
          B = { plugin_name = C }
        }
        transform {}
        sink = [{plugin_name = Console}]
    """)
    sources = [
        {"plugin_name": "B", "z": 1, "a": 2},
        {"plugin_name": "A", "source": {"kept": "int"}},
        {"plugin_name": "C"},
    ]
    assert in_order(file.job) == in_order({"source": sources, "transform": [], "sink": [{"plugin_name": "Console"}]})
    assert str(file.where(("source", 0, "a"))) == "job.conf:3:22"
    assert str(file.where(("source", 1, "absent"))) == "job.conf:4:11"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a = x\na.b = 1", {"a": "x", "a.b": 1}),
        ('a->b = 1, a->"c->d" : 2', {"a": {"b": 1, "c->d": 2}}),
        ('"a\\"b" = "\\\\d\\u0001"', {'a"b': "\\d\x01"}),
        ("a = NULL, b = null, c = True, d = true", {"a": "NULL", "b": None, "c": "True", "d": True}),
        ('a = "a"true"b", b = 1.50  of   x // why', {"a": "atrueb", "b": "1.50  of   x"}),
        (
            "a = 5652-5657, b = -3, c = 2.5e+3, d = 007, e = 1.2.3",
            {"a": "5652-5657", "b": -3, "c": 2500.0, "d": "007", "e": "1.2.3"},
        ),
        ('a = """one\n"two" \\n # three""""', {"a": 'one\n"two" \\n # three"'}),
        ('a = "http://host/#x" # comment', {"a": "http://host/#x"}),
        ("a = [\n{x = 1}\n{x = 2},\n]", {"a": [{"x": 1}, {"x": 2}]}),
        ("a {x = 1, y {p = 1}}\na {y {q = 2}, x = 3}", {"a": {"x": 3, "y": {"p": 1, "q": 2}}}),
        ("a {x = 1}\na = 5\na {y = 2}", {"a": {"y": 2}}),
        ("a = [1]\na += 2\nb += x\nc = [1] [2]", {"a": [1, 2], "b": ["x"], "c": [1, 2]}),
        ("a\n{\nb\n=\n1\n} c {d = array<int>}", {"a": {"b": 1}, "c": {"d": "array<int>"}}),
        ("include = 1, password = 1.50", {"include": 1, "password": "1.50"}),
        ("a = ${env->b}_t\nb = ${env->c}\nc = 1", {"a": "1_t", "b": 1, "c": 1}),
        ("a = x\na = ${env->a}y", {"a": "xy"}),
        ("a = 1\na = ${?unset}\nb = ${?unset}\nc = [${?unset}]", {"a": 1, "c": []}),
        ("a {x = 1, y = 2}\nb = ${env->a} {y = 3}", {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}}),
    ],
)
def test_the_dialect_is_read_as_seatunnel_reads_it(load, text, expected):
    assert in_order(load(f"env {{\n{text}\n}}").job["env"]) == in_order(expected)


def random_value(rng, depth):
    def text():
        return "".join(rng.choices('ab .#/"\\:=,{}[]\né\U0001f600->', k=rng.randrange(6)))

    shape = rng.randrange(4 if depth else 2)
    if shape == 2:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if shape == 3:
        return {text(): random_value(rng, depth - 1) for _ in range(rng.randrange(4))}
    return text() if shape else rng.choice([None, True, False, rng.getrandbits(90), -rng.random() * 1e-9, 0])


def as_hocon(rng, value):
    def separated(parts):
        return "".join(part + rng.choice([",", "\n", " ,\n", " # note\n", "\n // note\n\n"]) for part in parts)

    if isinstance(value, list):
        return f"[{separated(as_hocon(rng, item) for item in value)}]"
    if isinstance(value, dict):
        marks = {key: rng.choice(["=", " : ", " "][: 2 + isinstance(item, dict)]) for key, item in value.items()}
        return "{" + separated(json.dumps(k) + marks[k] + as_hocon(rng, item) for k, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=rng.random() < 0.5)


def test_any_value_comes_back_from_hocon_and_json(load):
    rng = random.Random(1)
    for _ in range(200):
        job = {"env": {"value": random_value(rng, 4)}}
        assert in_order(load(as_hocon(rng, job)).job) == in_order(job)
        assert in_order(load(json.dumps(job, indent=1), "job.json").job) == in_order(job)


def test_a_damaged_file_is_read_or_refused_with_a_position(load):
    rng = random.Random(2)
    whole = {
        "job.conf": 'v = [1]\nenv { a->b = ${v} [2], c += "x\\n" }\nsource { A { q = """x""", r = ${?y}z } }',
        "job.sql": SQL_JOB,
        "job.json": '{"env": {"a": [1.5, "x"]}, "source": []}',
    }
    for name, text in list(whole.items()) * 400:
        at = rng.randrange(len(text))
        try:
            json.dumps(
                load(text[:at] + rng.choice(["", *"{}[]\"'$=,\n\\;(x"]) + text[at + rng.randrange(3) :], name).job
            )
        except BadInput as error:
            assert error.cause.startswith(f"{name}:") and error.cause[len(name) + 1].isdigit()


@pytest.mark.parametrize("name", ["job.conf", "job.json"])
def test_numbers_keep_their_digits_through_json(load, name):
    numbers = ["9223372036854775807", "9" * 60, "12345678901234567890.123456789012345678", "0.1", "1e999", "9" * 5000]
    job = json.loads(json.dumps(load(f'{{"env": {{"n": [{", ".join(numbers)}]}}}}', name).job))
    assert [Decimal(str(number)) for number in job["env"]["n"]] == list(map(Decimal, numbers))


def test_variables_are_looked_up_in_the_file_then_the_environment_then_the_command(load, monkeypatch):
    monkeypatch.setenv("own", "environment")
    monkeypatch.setenv("outer", "environment")
    text = """
        own = file
        env { bare = [${own}, ${outer}, ${given}], quoted = ["${own}", "${outer}", "${given}"], list = ${list} }
        source { A {
          entries = [{ path = "/${given:x}/${unset: y }/${unset:}/${empty:z}/${unset}", joined = ${list}"!" }]
        } }
    """
    job = load(text, outer="command", given="command", empty="", list="[a, b]").job
    assert job == {
        "env": {
            "bare": ["file", "environment", "command"],
            "quoted": ["${own}", "command", "command"],
            "list": ["a", "b"],
        },
        "source": [{"plugin_name": "A", "entries": [{"path": "/command/y//z/${unset}", "joined": "[a, b]!"}]}],
    }


def test_secret_references_and_table_placeholders_survive(load):
    options = {
        "password": "${env:PW}",
        "user": "${file:/run/user}",
        "url": "postgresql://u:${env:PW}@h/d",
        "table": "${schema_name:public}.${table_name}",
        "file_name_expression": "${transactionId}_${now}",
    }
    file = load(f'sink {{ A {json.dumps(options)}, B {{ token = ${{env:T}}, path = "/${{env:dev}}" }} }}', env="prod")
    assert file.job["sink"] == [
        {"plugin_name": "A"} | options,
        {"plugin_name": "B", "token": "${env:T}", "path": "/prod"},
    ]
    assert not file.warnings


def test_a_reference_that_may_be_meant_as_a_variable_earns_a_warning(load):
    file = load('source { A { query = "stage = ${env:dev}" } }')
    assert file.job["source"][0]["query"] == "stage = ${env:dev}"
    assert "job.conf:1:14: ${env:...} stays as written" in file.warnings[0]


def test_the_command_line_splits_at_commas_outside_quotes_and_brackets():
    variables = parse_variables(['a=1, b=[x,y],c="p,q"', "d=k=v", "e=", 'f="Orders"', "a=2"])
    assert variables == {"a": "2", "b": "[x,y]", "c": "p,q", "d": "k=v", "e": "", "f": '"Orders"'}
    for argument, complaint in [("pw=hun,ter2", "NAME=VALUE"), ("table_name=t", "table placeholder")]:
        with pytest.raises(BadInput, match=complaint) as raised:
            parse_variables([argument])
        assert "ter2" not in str(raised.value)


def test_includes_are_found_beside_the_file_that_names_them(load):
    load('host = db\nurl = "jdbc:"${host}', "parts/login.conf")
    load('{"user": "ann"}', "parts/user.json")
    load('A { include "login", include required(file("user.json"))\n host = other }', "parts/source.conf")
    file = load('source {\n include "parts/source.conf"\n B {} }\ninclude "absent.conf"')
    assert file.job["source"] == [
        {"plugin_name": "A", "host": "other", "url": "jdbc:other", "user": "ann"},
        {"plugin_name": "B"},
    ]
    assert str(file.where(("source", 0, "url"))) == "parts/login.conf:2:1"
    assert file.warnings == ("job.conf:4:1: There is no file absent.conf to include, so it is left out.",)


def test_a_section_that_replaces_another_earns_a_warning(load):
    file = load("sink { A {} }\nsink { B {} }")
    assert file.job == {"sink": [{"plugin_name": "B"}]}
    assert file.warnings == ("job.conf:2:1: This sink replaces the one at job.conf:1:1.",)


@pytest.mark.parametrize("env", ["shade.identifier = base64", "shade { identifier = BASE64 }"])
def test_shaded_values_are_decoded(load, env):
    code = base64.b64encode("pässword".encode()).decode()
    block = f'A {{ password = "{code}", username = "{code}", user = "{code}", token = "${{env:T}}" }}'
    job = load(f"env {{ {env} }}\nsource {{ {block} }}\nsink {{ {block} }}").job
    decoded = {"plugin_name": "A", "password": "pässword", "username": "pässword", "user": code, "token": "${env:T}"}
    assert job["source"] == job["sink"] == [decoded]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("env {\n  password = hunter2!\n}", "2:21: This character is only allowed inside quotes"),
        ('env {\n  password = "hunter2\n}', "2:14: This quoted string does not end"),
        ('env {\n  password = """hunter2\n}', "2:14: This triple-quoted string never ends"),
        ('env {\n  password = "hunter2\\d"\n}', "2:22: This backslash"),
        ("env {\n  password = a,hunter2\n}", "2:16: A key ends here"),
        ("env {\n  url = jdbc:hunter2\n}", "2:13: An = or : is not expected"),
        ("env {\n  password = \u201chunter2\u201d\n}", "2:14: This is a typographic"),
        ("env {\n  password = hunter2\u200b\n}", "2:21: There is an invisible character"),
        ("env {\n  a {\n  password = hunter2\n}", "1:5: This { is never closed"),
        ("env { a = [1 }", "1:14: This } does not match the [ at job.conf:1:11"),
        ("env { a = }", "1:9: The value is missing"),
        ("env { a = hunter2 [1] }", "1:7: This value joins"),
        ("env { a = 1, a += 2 }", "1:14: += adds to a list"),
        ("total = 1\nenv { a = ${totl} }", "2:11: The variable 'totl' is not set. Fix: Did you mean total?"),
        ("a = ${b}\nb = ${a}", "2:5: The substitution ${a} refers to itself"),
        ("source { url = hunter2 }", "1:10: This option stands outside any plug-in"),
        ('include url("file:///other.conf")', "1:1: Only files can be included"),
        ('include required("absent")', "1:1: There is no file absent"),
        ('include "./job.conf"', "1:1: Including job.conf here makes a cycle"),
        ("env { shade.identifier = aes }", "1:7: There is no codec 'aes'"),
        ('env { shade.identifier = base64 }\nsink { A { password = "hunter2!" } }', "2:12: The password is not base64"),
        ('env { password = "hunter2 é" }'.encode("cp1252"), "1:27: This character is not valid in the UTF-8"),
        (b"PK\3\4\0\0", " The file is not text"),
        ("# nothing\n", " The job file is empty"),
    ],
)
def test_a_mistake_is_placed_without_quoting_the_file(refusal, text, complaint):
    message = refusal(text)
    assert message.startswith(f"job.conf:{complaint}")
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"env": {\n "password": hunter2}}', "2:14: This is not valid JSON"),
        ('{"env": {},\n "env": {}}', "2:2: This key is in its object twice"),
        ("{\u201cenv\u201d: {}}", "1:2: This is a typographic"),
        ("[]", "1:1: The file is not a JSON object"),
        ("[" * 100_000, "1:1: The job is nested deeper"),
    ],
    ids=range(5),
)
def test_json_is_strict(refusal, text, complaint):
    assert refusal(text, "job.json").startswith(f"job.json:{complaint}")


def doubling(first, step):
    return f"v0 = {first}\n" + "".join(f"v{n + 1} = {step.replace('@', f'${{v{n}}}')}\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("#" * 600_000, "larger than 512 KiB"),
        ("a = " + "[" * 200_000, "nested deeper than 32"),
        ("a->" * 100_000 + "b = 1", "nested deeper than 32"),
        ("a { b = ${a} }", "nested deeper than 32"),
        (doubling("x", "@@"), "larger than 512 KiB"),
        (doubling("[1]", "@ @"), "larger than 512 KiB"),
        (doubling("[]", "[@, @, @]"), "larger than 512 KiB"),
        (doubling("{a = 1}", "@ @"), "larger than 512 KiB"),
        ('a = "' + "${big}" * 50_000 + '"', "larger than 512 KiB"),
        ("".join(f"v{n} = ${{v{n + 1}}}\n" for n in range(2000)), "more than 64 steps"),
        ('include "absent"\n' * 100, "more than 64 includes"),
    ],
    ids=range(11),
)
def test_a_file_beyond_a_limit_is_refused_quickly(refusal, text, complaint):
    started = time.process_time()
    assert complaint in refusal(text, big="x" * 100_000)
    assert time.process_time() - started < 2


def test_included_files_share_the_limits(load, refusal, tmp_path):
    load("a = 1\n" + "#" * 300_000, "large.conf")
    assert "larger than 512 KiB" in refusal('include "large"\ninclude "large"')
    for number in range(20):
        (tmp_path / f"{number}.conf").write_text(f'include "{number + 1}"')
    assert "nested deeper than 8" in refusal('include "0"')


SAVED = 'env {\n  # café\n  name = "é"\n  query = """a\nb"""\n}\n'


@pytest.mark.parametrize(
    "content",
    [
        *(SAVED.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *(SAVED.replace("\n", ending).encode() for ending in ("\r\n", "\r")),
        SAVED.replace("  ", "\u00a0\t").encode(),
        SAVED.encode().replace("café".encode(), "注释".encode("gbk")),
    ],
    ids=range(9),
)
def test_a_file_reads_the_same_however_it_was_saved(load, content):
    assert load(content, "JOB.CONF").job == {"env": {"name": "é", "query": "a\nb"}}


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
